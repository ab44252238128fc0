//! The runs that an HTML report holds: failures first, and no more than a browser opens at once.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use miniz_oxide::deflate::compress_to_vec_zlib;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Record, Status, Summary, traffic};
use crate::runner::Outcome;
use crate::view::{Film, report_page};

/// These hold for failures and for the other runs apart, so that those cannot crowd a failure out.
const RUNS_MAX: usize = 300;
const RUNS_OF_A_SCENARIO_MAX: usize = 3;
const BYTES_MAX: usize = 8 << 20;
const COMPRESSION_LEVEL: u8 = 3;

#[derive(Default)]
pub struct Gallery {
    failed: Mutex<Wall>,
    passed: Mutex<Wall>,
}

#[derive(Default)]
struct Wall {
    exhibits: Vec<Exhibit>,
    bytes: usize,
    by_scenario: BTreeMap<String, usize>,
}

impl Wall {
    fn has_room_for(&self, scenario: &str) -> bool {
        self.exhibits.len() < RUNS_MAX
            && self.bytes < BYTES_MAX
            && self.by_scenario.get(scenario).is_none_or(|count| *count < RUNS_OF_A_SCENARIO_MAX)
    }
}

#[derive(Default, Serialize)]
pub struct Exhibit {
    scenario: String,
    description: String,
    /// JavaScript's numbers are too small for a seed.
    seed: String,
    failed: bool,
    /// Whether its failure is a known one.
    known: bool,
    /// The check that failed, or that the scenario expects to.
    check: Option<String>,
    /// As the terminal shows it.
    message: String,
    /// How many runs failed in this way, if this one was shrunk from them.
    count: Option<usize>,
    /// Deflated, in base64. A failure that did not happen again has none.
    film: Option<String>,
    traffic: Vec<Value>,
    /// Each a check, a cause and a count.
    exemptions: Vec<(&'static str, &'static str, usize)>,
}

impl Exhibit {
    /// One cause of the failures of a search. `message` has its shrunk scenario.
    pub fn of_cause(first: &Record, count: usize, shrunk: Option<&Outcome>) -> Self {
        let exhibit = shrunk.map(Self::of).unwrap_or_default();
        let seed = shrunk.map_or(first.seed, |outcome| outcome.seed).to_string();
        Self { seed, count: Some(count), ..exhibit.told_as(first) }
    }

    fn of(outcome: &Outcome) -> Self {
        let film = compress_to_vec_zlib(Film::recording(outcome).as_bytes(), COMPRESSION_LEVEL);
        Self {
            description: outcome.loaded.scenario.description.clone(),
            check: outcome.loaded.scenario.expect_failure.clone(),
            film: Some(BASE64_STANDARD.encode(film)),
            traffic: outcome.measured.traffic.iter().map(traffic::json).collect(),
            exemptions: (outcome.measured.exemptions.iter())
                .map(|((check, cause), count)| (*check, cause.name(), *count))
                .collect(),
            ..Self::default()
        }
    }

    fn told_as(self, record: &Record) -> Self {
        let (failed, check, message) = match &record.status {
            Status::Failed { check, message } | Status::Known { check, message, .. } => {
                (true, Some((*check).into()), message.clone())
            }
            Status::Broken(error) => (true, None, error.clone()),
            Status::Passed | Status::Skipped(_) => (false, self.check, String::new()),
        };
        Self {
            scenario: record.scenario.clone(),
            seed: record.seed.to_string(),
            failed,
            known: matches!(record.status, Status::Known { .. }),
            check,
            message,
            ..self
        }
    }
}

impl Gallery {
    /// Does the costly part, on any thread, unless it is clear already that there will be no room.
    pub fn prepare(&self, outcome: &Outcome, record: &Record) -> Option<Exhibit> {
        let failed = match record.status {
            Status::Skipped(_) => return None,
            Status::Passed | Status::Known { .. } => false,
            Status::Failed { .. } | Status::Broken(_) => true,
        };
        let has_room = self.wall(failed).has_room_for(&record.scenario);
        has_room.then(|| Exhibit::of(outcome).told_as(record))
    }

    /// Call it in the order of the runs, so that the number of threads does not show.
    pub fn hang(&self, exhibit: Exhibit) {
        let mut wall = self.wall(exhibit.failed && !exhibit.known);
        // Causes differ, although they all bear their provider's name.
        if wall.has_room_for(if exhibit.count.is_some() { "" } else { &exhibit.scenario }) {
            *wall.by_scenario.entry(exhibit.scenario.clone()).or_default() += 1;
            wall.bytes += exhibit.film.as_ref().map_or(0, String::len) + exhibit.message.len();
            wall.exhibits.push(exhibit);
        }
    }

    pub fn html(&self, summary: &Summary) -> String {
        let (failed, passed) = (self.wall(true), self.wall(false));
        let shown: usize = failed.exhibits.iter().map(|exhibit| exhibit.count.unwrap_or(1)).sum();
        let unwell = summary.records.len() - summary.passed() - summary.skipped() - summary.known();
        let shown_known = passed.exhibits.iter().filter(|exhibit| exhibit.known).count();
        report_page(&json!({
            "passed": summary.passed(), "failed": unwell, "skipped": summary.skipped(),
            "known": summary.known(), "waived": summary.waived,
            "left_out": {
                "failed": unwell.saturating_sub(shown),
                "passed": summary.passed().saturating_sub(passed.exhibits.len() - shown_known),
                "known": summary.known().saturating_sub(shown_known),
            },
            "runs": Vec::from_iter(failed.exhibits.iter().chain(&passed.exhibits)),
        }))
    }

    fn wall(&self, failed: bool) -> MutexGuard<'_, Wall> {
        (if failed { &self.failed } else { &self.passed }).lock().unwrap_or_else(PoisonError::into_inner)
    }
}
