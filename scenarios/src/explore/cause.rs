//! Failures with one cause, told apart first by how they read and then by what they shrink to.

use std::collections::BTreeSet;
use std::sync::Arc;

use lbsim_fakecloud::faults::{Distortion, Effect};

use super::Trial;
use crate::journal::Event;
use crate::model::checks::{NO_OUTAGE, REACHABLE, SAME_OUTCOME, STEP};
use crate::model::{FaultKind, Loaded, NodeAction, Step, Violation};
use crate::report::{self, Status, Summary};
use crate::runner::Outcome;

/// A failure's wording, without names, numbers, addresses and ids, and what last misled the controller.
#[derive(PartialEq)]
pub struct Symptom {
    pub check: &'static str,
    words: BTreeSet<String>,
    deception: Option<Deception>,
}

#[derive(PartialEq)]
enum Deception {
    Answer(Distortion),
    Token,
    Restore,
}

impl Deception {
    /// The last one that had not settled when the run ended.
    fn last_in(outcome: &Outcome) -> Option<Self> {
        let mut unsettled =
            outcome.entries().rev().take_while(|own| !matches!(own.event, Event::Settled { .. }));
        unsettled.find_map(|entry| match &entry.event {
            Event::Request(request) => match request.fault {
                Some(Effect::Distort(distortion)) => Some(Self::Answer(distortion)),
                _ => None,
            },
            Event::Token(_) => Some(Self::Token),
            Event::Restore(_) => Some(Self::Restore),
            _ => None,
        })
    }
}

impl Symptom {
    pub fn new(violation: &Violation, outcome: &Outcome) -> Self {
        let scenario = &outcome.run.loaded.scenario;
        let is_name = |word: &str| {
            scenario
                .steps
                .iter()
                .any(|step| matches!(step, Step::Service(service) if word.ends_with(&service.name.name)))
        };
        // These expect the same of every step and every port, so only what they find tells failures apart.
        let found =
            if [STEP, REACHABLE, NO_OUTAGE].contains(&violation.check) { &violation.found } else { "" };
        let words = [&violation.expected, found]
            .into_iter()
            .flat_map(str::split_whitespace)
            .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let words =
            words.filter(|word| *word != "none" && !word.contains(char::is_numeric) && !is_name(word));
        let deception = Deception::last_in(outcome);
        Self { check: violation.check, words: words.map(String::from).collect(), deception }
    }
}

pub struct Cause {
    pub check: &'static str,
    /// As small as it would get; or as it was, if it did not fail again.
    pub trial: Trial,
    /// The run of `trial`, unless it did not fail again.
    pub outcome: Option<Outcome>,
    /// The failed runs, by their places in the summary.
    pub records: Vec<usize>,
}

impl Cause {
    pub(super) fn new(
        check: &'static str,
        first: &Trial,
        shrunk: Option<(Trial, Outcome)>,
        records: Vec<usize>,
    ) -> Self {
        let (trial, outcome) = shrunk.unzip();
        let mut trial = trial.unwrap_or_else(|| first.clone());
        trial.scenario.tags.clear();
        let when = if outcome.is_some() { "with" } else { "once, and not again, with" };
        trial.scenario.description = format!("Failed {check} {when} seed {}.", trial.seed);
        Self { check, trial, outcome, records }
    }

    pub fn repeats(&self) -> bool {
        self.outcome.is_some()
    }

    /// Whether it takes a sweep to see this failure, as it lies in the difference between two runs.
    pub fn needs_sweep(&self) -> bool {
        self.check == SAME_OUTCOME
    }

    /// The failure in full, with places in `file` if it was written to one.
    pub fn explain(&mut self, file: Option<Loaded>, summary: &Summary) -> String {
        if let (Some(outcome), Some(file)) = (&mut self.outcome, file) {
            outcome.run.loaded = Arc::new(file);
        }
        let again =
            self.outcome.as_ref().and_then(|outcome| Some(report::explain(outcome, outcome.violation()?)));
        again.unwrap_or_else(|| {
            let first = match &summary.records[self.records[0]].status {
                Status::Failed { message, .. } => message.trim_end_matches("\nreplay: "),
                _ => "",
            };
            format!("{first}\nIt did not fail again, so it is not shrunk.")
        })
    }

    /// What happens, without pauses and without the names and values that are left to chance.
    fn story(&self) -> BTreeSet<String> {
        let act = |step: &Step| match step {
            Step::Wait(_) | Step::Settle { .. } => None,
            Step::Service(service) => {
                Some(format!("{:?}", Vec::from_iter(service.annotations.keys().chain(service.spec.keys()))))
            }
            Step::Delete(object) => Some(object.kind.clone()),
            Step::Patch { merge, .. } => Some(merge.to_string()),
            Step::Node(NodeAction::Add(_)) => Some("add".into()),
            Step::Node(NodeAction::Change(change, _)) => Some(change.to_string()),
            Step::Fault(fault) => match &fault.kind {
                FaultKind::Request { request, .. } => request.as_ref().map(ToString::to_string),
                FaultKind::Watch { resource, .. } => Some(resource.clone()),
            },
            _ => Some(step.to_string()),
        };
        self.trial.scenario.steps.iter().filter_map(act).collect()
    }
}

pub fn merge(causes: &mut Vec<Cause>, cause: Cause) {
    let is_same = |known: &&mut Cause| {
        known.repeats() && cause.repeats() && known.check == cause.check && known.story() == cause.story()
    };
    match causes.iter_mut().find(is_same) {
        Some(known) => known.records.extend(cause.records),
        None => causes.push(cause),
    }
}
