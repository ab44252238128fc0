//! A scenario that somebody wrote, and the trials that add faults to it.

use std::sync::Arc;
use std::time::Duration;

use super::blockers::Blockers;
use super::generate::{FaultMix, Rng};
use super::routes::{self, Site};
use super::{Generator, Search, Trial, scaled};
use crate::model::{
    CloudAction, Connect, Expect, Expectation, Fault, FaultKind, Loaded, NodeAction, NodeChange, Process,
    Project, Scenario, Step, Times, WatchEffect,
};
use crate::runner::{Outcome, Snapshot, Verdict};

/// Comes before the fault that a sweep added. A sweep of a file that has it tries that one fault again.
const ADDED_FAULT: &str = "added-fault";

const ADDED_SNAPSHOT: &str = "added-snapshot";

/// What a sweep adds to a scenario, before one of its steps.
#[derive(Clone)]
pub enum Addition {
    Fault(Fault),
    /// A snapshot, which is restored at the end.
    Restore,
    /// A while with the token of another project.
    OtherProject,
}

/// A scenario that passed as it is, and what it did then.
pub struct Baseline {
    plain: Trial,
    generator: &'static dyn Generator,
    sites: Vec<Site>,
    watched_changes: Vec<(Process, (usize, String))>,
    end: Option<Arc<Snapshot>>,
    is_simulated: bool,
    marked: Option<(usize, Fault)>,
}

/// The run without added faults, and the fault that was taken out for it.
pub(super) struct Plain {
    pub trial: Trial,
    marked: Option<(usize, Fault)>,
}

impl Plain {
    pub fn new(loaded: &Loaded, seed: u64, search: &Search) -> Self {
        let mut scenario = tolerant(&loaded.scenario, search.default_within(&loaded.scenario));
        let marked = marked_fault(&scenario);
        if let Some((step, _)) = marked {
            scenario.steps.drain(step..step + 2);
        }
        let written = scenario.steps.clone();
        Self { trial: Trial { name: loaded.name.clone(), seed, written, scenario, end: None }, marked }
    }
}

impl Baseline {
    pub(super) fn new(Plain { trial, marked }: Plain, outcome: &Outcome, search: &Search) -> Option<Self> {
        // A run that is meant to fail has no end to compare with.
        if !matches!(outcome.verdict, Verdict::Passed) || trial.scenario.expect_failure.is_some() {
            return None;
        }
        let watched_by = |process| {
            routes::watched_changes(process, outcome).into_iter().map(move |change| (process, change))
        };
        Some(Self {
            generator: search.catalog.generator(trial.scenario.provider),
            sites: routes::sites(outcome),
            watched_changes: trial.scenario.processes().flat_map(watched_by).collect(),
            end: outcome.measured.snapshots.last().cloned().map(Arc::new),
            is_simulated: search.is_simulated(),
            plain: trial,
            marked,
        })
    }

    /// Each effect at each request, or only at the first of each route in each step. Each comes with its step.
    pub fn additions(&self, at_every_request: bool) -> Vec<(usize, Addition)> {
        if let Some((step, fault)) = &self.marked {
            return vec![(*step, Addition::Fault(fault.clone()))];
        }
        let time = |millis| scaled(millis, self.is_simulated);
        let sites = self.sites.iter().filter(|site| site.is_first || at_every_request && !site.was_faulted);
        let on_requests = sites.zip([500, 502, 503, 504].into_iter().cycle()).flat_map(|(site, status)| {
            let fits =
                |effect: &_| routes::may_meet(self.generator, site.route.api, &site.route.pattern(), *effect);
            let effects = routes::effects(status, time(10_000), time(45_000)).into_iter();
            let effects = effects.chain(routes::wrong_answers(time(20_000))).filter(fits);
            effects.map(|effect| (site.step, site.fault(effect))).collect::<Vec<_>>()
        });
        let on_watches = self.watched_changes.iter().flat_map(|(process, (step, resource))| {
            [WatchEffect::Lag(time(3_000)), WatchEffect::Drop, WatchEffect::Expire, WatchEffect::Silent].map(
                |effect| {
                    let kind = FaultKind::Watch { resource: resource.clone(), effect };
                    (*step, Fault { process: *process, optional: true, ..Fault::once(kind) })
                },
            )
        });
        let faults = on_requests.chain(on_watches).map(|(step, fault)| (step, Addition::Fault(fault)));
        faults.chain(self.detours()).collect()
    }

    /// A snapshot at the start and wherever the run has settled, and the wrong token at the end.
    fn detours(&self) -> impl Iterator<Item = (usize, Addition)> {
        let Scenario { steps, nodes, .. } = &self.plain.scenario;
        let has_settled = move |step: &usize| *step == 0 || matches!(steps[step - 1], Step::Settle { .. });
        let can_restore = self.is_simulated && self.generator.allows_restore();
        let snapshots = (0..steps.len()).filter(move |step| can_restore && has_settled(step));
        // Only its servers tell a controller which project is the cluster's.
        let keeps_servers = nodes.iter().any(|node| node.server) && !steps.iter().any(may_take_a_server);
        let other_project = keeps_servers && self.generator.has_projects();
        let other_project = other_project.then_some((steps.len(), Addition::OtherProject));
        snapshots.map(|step| (step, Addition::Restore)).chain(other_project)
    }

    /// The scenario with one addition. A fault must not change how it ends.
    pub fn with(&self, step: usize, addition: Addition) -> Trial {
        let mut trial = Trial { end: self.end.clone(), ..self.plain.clone() };
        let added = match addition {
            Addition::Fault(fault) => vec![Step::Mark(ADDED_FAULT.into()), Step::Fault(fault)],
            Addition::Restore => {
                trial.scenario.steps.extend([Step::Release, Step::Restore(ADDED_SNAPSHOT.into())]);
                trial.end = None;
                vec![Step::Snapshot(ADDED_SNAPSHOT.into())]
            }
            Addition::OtherProject => {
                let stay = Step::Wait(scaled(90_000, self.is_simulated));
                trial.end = None;
                vec![Step::Token(Project::Other), stay, Step::Token(Project::Own)]
            }
        };
        let shown = added.iter().find(|own| !matches!(own, Step::Mark(_))).map(ToString::to_string);
        trial.name = format!("{}, step {}, {}", self.plain.name, step + 1, shown.unwrap_or_default());
        trial.scenario.steps.splice(step..step, added);
        trial
    }

    /// The scenario with this seed's faults and pauses among its steps.
    pub fn varied(&self, seed: u64) -> Trial {
        let rng = &mut Rng::new(seed);
        let mix = FaultMix::new(rng, self.generator, self.is_simulated).with_wrong_answers(rng);
        let mut trial = Trial { seed, ..self.plain.clone() };
        let mut added = Vec::new();
        // Lease renewals would outnumber everything else.
        let distinct: Vec<&Site> = self.sites.iter().filter(|site| site.is_first).collect();
        for _ in 0..rng.between(1, 4) {
            let sites = if rng.chance(0.7) { distinct.clone() } else { self.sites.iter().collect() };
            let Some(site) = rng.any(&sites) else { break };
            let fault = if rng.chance(0.15) {
                Fault { process: site.process, ..mix.on_watch(rng) }
            } else {
                let effect = mix.effect(rng, site.route.api, &site.route.pattern());
                Fault { times: Times::Count(rng.pick([1, 1, 2, 3])), ..site.fault(effect) }
            };
            added.push((site.step, Step::Fault(fault)));
        }
        for _ in 0..rng.between(0, 2) {
            let pause = scaled(rng.pick([10, 50, 200, 1_000]), self.is_simulated);
            added.push((rng.between(0, trial.scenario.steps.len() - 1), Step::Wait(pause)));
        }
        added.sort_by_key(|(step, _)| std::cmp::Reverse(*step));
        added.into_iter().for_each(|(index, step)| trial.scenario.steps.insert(index, step));
        trial
    }
}

fn may_take_a_server(step: &Step) -> bool {
    match step {
        Step::Node(NodeAction::Change(change, _)) => *change == NodeChange::Remove,
        Step::Cloud(step) => matches!(step.action, CloudAction::Delete { .. }),
        Step::Delete(object) => object.kind == "node",
        _ => false,
    }
}

fn marked_fault(scenario: &Scenario) -> Option<(usize, Fault)> {
    scenario.steps.windows(2).enumerate().find_map(|(index, pair)| match pair {
        [Step::Mark(name), Step::Fault(fault)] if name == ADDED_FAULT => Some((index, fault.clone())),
        _ => None,
    })
}

/// Without what an added fault may rightly change: counts of requests, deadlines, and whether the scenario's own faults
/// still get their turn. The implied last `settle` is spelt out, so that faults can strike during it too.
fn tolerant(scenario: &Scenario, default_within: Duration) -> Scenario {
    // It gets no added fault.
    if scenario.expect_failure.is_some() {
        return scenario.clone();
    }
    // A sweep has dealt with the races of a file that it wrote, and its own pauses would pass for more.
    let may_race = marked_fault(scenario).is_none();
    let (mut steps, settle) = (Vec::new(), Step::Settle { within: None });
    for (index, mut step) in scenario.steps.iter().cloned().enumerate() {
        if may_race
            && judges_a_race(&step, &scenario.steps[..index])
            && Blockers::after(&steps).remedies(&settle).is_empty()
        {
            step = settle.clone();
        }
        // A `within` that is longer than the default is no deadline, but time that the step needs.
        let relax = |within: &mut Option<Duration>| *within = within.filter(|own| *own > default_within);
        let mut hold = None;
        match &mut step {
            Step::Expect(Expect { what: Expectation::Requests { .. }, .. }) => continue,
            Step::Expect(Expect { timing, .. }) | Step::Connect(Connect { timing, .. }) => {
                relax(&mut timing.within);
                hold = timing.hold.take();
            }
            Step::Settle { within } => relax(within),
            Step::Fault(fault) => fault.optional = true,
            _ => {}
        }
        steps.push(step);
        steps.extend(hold.map(Step::Wait));
    }
    if !matches!(steps.last(), Some(Step::Settle { .. })) {
        steps.extend(Blockers::after(&steps).remedies(&settle).into_iter().chain([settle]));
    }
    Scenario { steps, ..scenario.clone() }
}

/// Whether this is the first assertion after a change that was timed by a `wait`. What it sees depends on how far the
/// controller had got.
fn judges_a_race(step: &Step, earlier: &[Step]) -> bool {
    let is_assertion = match step {
        Step::Expect(Expect { what, save, .. }) => {
            save.is_none() && !matches!(what, Expectation::Requests { .. })
        }
        Step::Connect(_) => true,
        _ => false,
    };
    let is_blind = |step: &&Step| !matches!(step, Step::Settle { .. } | Step::Expect(_) | Step::Connect(_));
    let changes_nothing = |step: &&Step| {
        matches!(step, Step::Wait(_) | Step::Mark(_) | Step::Keep(_) | Step::Release | Step::Fault(_))
    };
    let mut before_the_change = earlier.iter().rev().take_while(is_blind).skip_while(changes_nothing);
    is_assertion && before_the_change.any(|step| matches!(step, Step::Wait(_)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api;

    const WEB: &str = "service: {name: web, ports: [80]}";
    const NONE_YET: &str = "expect: {cloud: load-balancers, count: 0}";

    #[track_caller]
    fn assert_becomes(written: &str, expected: &str) {
        let [written, expected] = [written, expected].map(|steps| {
            api::Scenario::from_yaml(&format!("{{provider: cloudscale, steps: [{steps}]}}")).unwrap()
        });
        assert_eq!(tolerant(&written.0.scenario, Duration::from_mins(15)), expected.0.scenario);
    }

    #[test]
    fn healing_after_a_wait_makes_the_next_assertion_a_race() {
        assert_becomes(
            &format!("{WEB}, wait: 1s, heal, {NONE_YET}"),
            &format!("{WEB}, wait: 1s, heal, settle"),
        );
    }

    #[test]
    fn a_fault_of_many_strikes_is_healed_at_the_end_unless_the_run_has_settled_since() {
        let fault = |times| format!("fault: {{effect: 503, times: {times}, optional: true}}");
        let (brief, long) = (fault(3), fault(4));
        assert_becomes(&format!("{long}, {WEB}"), &format!("{long}, {WEB}, heal, settle"));
        assert_becomes(&format!("{brief}, {WEB}"), &format!("{brief}, {WEB}, settle"));
        assert_becomes(&format!("{long}, settle, {WEB}"), &format!("{long}, settle, {WEB}, settle"));
    }
}
