//! The smallest scenario that fails the same check: steps are dropped, then what is left is simplified.

use super::blockers::Blockers;
use super::cause::Symptom;
use super::{Search, Trial, simplify};
use crate::format::{self, NoFiles};
use crate::model::checks::{SAME_OUTCOME, STEP, UNINTERRUPTED};
use crate::model::{Scenario, Step};
use crate::runner::Outcome;

/// Counted in runs and not in time, so that the result is the same on any machine.
const SIMULATED_RUNS: usize = 1500;
const REAL_RUNS: usize = 30;
/// Timing shifts when a step goes, so a failure may move to another seed.
const OTHER_SEEDS: u64 = 3;

struct Shrinker<'a> {
    search: &'a Search<'a>,
    symptom: Symptom,
    best: Trial,
    outcome: Outcome,
    other_seeds: u64,
    runs_left: usize,
}

/// `None` if the trial does not fail that check again.
pub fn shrink(search: &Search, trial: &Trial, check: &str) -> Option<(Trial, Outcome)> {
    let outcome = search.play(trial);
    let symptom = Symptom::new(outcome.violation().filter(|violation| violation.check == check)?, &outcome);
    let runs_left = if search.is_simulated() { SIMULATED_RUNS } else { REAL_RUNS };
    let mut shrinker = Shrinker { search, symptom, best: trial.clone(), outcome, other_seeds: 0, runs_left };
    // A sweep adds one fault, and the rest is what the end is compared by.
    if check != SAME_OUTCOME {
        shrinker.best.end = None;
        shrinker.shrink();
    }
    Some((shrinker.best, shrinker.outcome))
}

impl Shrinker<'_> {
    fn shrink(&mut self) {
        self.drop_steps_never_reached();
        for other_seeds in [0, OTHER_SEEDS] {
            self.other_seeds = other_seeds;
            while self.drop_steps() | self.simplify() {}
        }
        // `lbsim run` plays seed 0 unless told otherwise, which makes the file a test as it is.
        let _ = self.best.seed == 0 || self.fails(Trial { seed: 0, ..self.best.clone() });
    }

    fn drop_steps_never_reached(&mut self) {
        let Some((Some(last), _)) = self.outcome.totals().step else { return };
        let mut trial = self.best.clone();
        trial.scenario.steps.truncate(last + 1);
        trial.written.truncate(written_in(&trial.written, &trial.scenario.steps));
        let _ = self.reads_back(&trial.scenario) && self.fails(trial);
    }

    /// Halves first, down to single steps. Then any two, as a step often needs another.
    fn drop_steps(&mut self) -> bool {
        let before = self.best.scenario.steps.len();
        let mut size = before.next_power_of_two() / 2;
        while size > 0 {
            let mut end = self.best.scenario.steps.len();
            while end > 0 {
                let start = end.saturating_sub(size);
                self.attempt(self.without(|index| (start..end).contains(&index)));
                end = start;
            }
            size /= 2;
        }
        let count = self.best.scenario.steps.len();
        let mut pairs = (0..count).flat_map(|first| (first + 1..count).map(move |second| [first, second]));
        count < before
            || count <= 12 && pairs.any(|pair| self.attempt(self.without(|index| pair.contains(&index))))
    }

    fn without(&self, is_dropped: impl Fn(usize) -> bool) -> Scenario {
        let kept = self.best.scenario.steps.iter().enumerate().filter(|(index, _)| !is_dropped(*index));
        Scenario { steps: kept.map(|(_, step)| step.clone()).collect(), ..self.best.scenario.clone() }
    }

    fn simplify(&mut self) -> bool {
        let (mut next, mut has_changed) = (0, false);
        let mut candidates = simplify::candidates(&self.best.scenario, &self.outcome);
        while let Some(candidate) = candidates.get(next).filter(|_| self.runs_left > 0) {
            if self.attempt(candidate.clone()) {
                candidates = simplify::candidates(&self.best.scenario, &self.outcome);
                has_changed = true;
            } else {
                next += 1;
            }
        }
        has_changed
    }

    fn attempt(&mut self, scenario: Scenario) -> bool {
        let seeds =
            [self.best.seed].into_iter().chain((0..self.other_seeds).filter(|seed| *seed != self.best.seed));
        let seeds: Vec<u64> = seeds.collect();
        self.runs_left > 0
            && self.is_fair(&scenario)
            && self.reads_back(&scenario)
            && seeds
                .into_iter()
                .any(|seed| self.fails(Trial { seed, scenario: scenario.clone(), ..self.best.clone() }))
    }

    /// It is easy to fail any controller: stop it and wait for it, or assert what no step brings about.
    fn is_fair(&self, candidate: &Scenario) -> bool {
        let Trial { scenario, written, .. } = &self.best;
        let keeps_what_was_written = !written.is_empty()
            && written_in(written, &candidate.steps) == written.len()
            && *scenario == Scenario { steps: scenario.steps.clone(), ..candidate.clone() };
        let is_assertion = !written.is_empty() && [STEP, UNINTERRUPTED].contains(&self.symptom.check);
        let has_no_blocker = || !is_assertion && Blockers::are_absent_from(&candidate.steps);
        !candidate.steps.is_empty() && (keeps_what_was_written || has_no_blocker())
    }

    /// A step may name a node that a dropped one added, and then the file would be refused.
    fn reads_back(&self, scenario: &Scenario) -> bool {
        format::parse("shrunk", scenario.to_yaml().as_bytes(), &NoFiles, self.search.catalog.vocabulary())
            .is_ok()
    }

    /// Keeps the trial if it does.
    fn fails(&mut self, trial: Trial) -> bool {
        let Some(runs_left) = self.runs_left.checked_sub(1) else { return false };
        self.runs_left = runs_left;
        let outcome = self.search.play(&trial);
        // Many things can make a step fail, so there the check's name is not enough.
        let is_same = outcome.violation().is_some_and(|violation| match violation.check {
            STEP => Symptom::new(violation, &outcome) == self.symptom,
            check => check == self.symptom.check,
        });
        // A new failure must not shrink into one that is known.
        let is_same = is_same && self.search.known.find(&outcome, true).is_none();
        if is_same {
            (self.best, self.outcome) = (trial, outcome);
        }
        is_same
    }
}

/// How many of the written steps, from the first, are among `steps` in their order.
fn written_in(written: &[Step], steps: &[Step]) -> usize {
    steps.iter().fold(0, |found, step| found + usize::from(written.get(found) == Some(step)))
}
