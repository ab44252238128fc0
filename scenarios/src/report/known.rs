//! `--known-failures`: failures that are reported and fail nothing, for as long as they happen.

use super::{Record, Status};
use crate::model::KnownFailure;
use crate::runner::Outcome;

/// What a run fails when a listed failure no longer happens.
const KNOWN_FAILURES: &str = "known-failures";

#[derive(Clone, Default)]
pub struct KnownFailures {
    pub path: String,
    pub entries: Vec<KnownFailure>,
}

impl KnownFailures {
    /// Turns the failure of a listed run into a known one. `is_explored` is for a run of `explore` or `sweep`.
    pub fn excuse(&self, record: &mut Record, outcome: &Outcome, is_explored: bool) {
        if let (Status::Failed { check, message }, Some(entry)) =
            (&record.status, self.find(outcome, is_explored))
        {
            record.status = Status::Known { check, message: message.clone(), line: entry.line };
        }
    }

    pub fn find(&self, outcome: &Outcome, is_explored: bool) -> Option<&KnownFailure> {
        let (violation, name) = (outcome.violation()?, outcome.run.loaded.name.as_str());
        let text = format!("{}\n{}", violation.expected, violation.found);
        // A sweep names a run after its scenario and what it added.
        let name = if is_explored { name.split(", ").next() } else { Some(name) };
        let covers = |entry: &&KnownFailure| {
            let is_listed = Some(entry.scenario.as_str()) == name
                || is_explored && entry.explored == Some(outcome.run.loaded.scenario.provider);
            is_listed
                && entry.check == violation.check
                && entry.message.as_ref().is_none_or(|part| text.contains(part))
        };
        self.entries.iter().find(covers)
    }

    /// Fails one run for each entry whose scenario ran and never failed that way. Returns their places in `records`.
    pub fn fail_mended(&self, records: &mut [Record], waived: &[&str]) -> Vec<usize> {
        let judged = self.entries.iter().filter(|entry| !entry.sometimes && !waived.contains(&&*entry.check));
        let fail = |entry: &KnownFailure| {
            let is_met =
                |own: &Record| matches!(own.status, Status::Known { line, .. } if line == entry.line);
            let has_run = |own: &Record| {
                own.scenario == entry.scenario && matches!(own.status, Status::Passed | Status::Known { .. })
            };
            let place = records.iter().position(has_run).filter(|_| !records.iter().any(is_met))?;
            let message = format!(
                "expected: {} fails, as {}:{} lists\n   found: it does not; remove that entry",
                entry.check, self.path, entry.line
            );
            records[place].status = Status::Failed { check: KNOWN_FAILURES, message };
            Some(place)
        };
        judged.filter_map(fail).collect()
    }
}
