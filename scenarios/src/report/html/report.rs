//! The runs that an HTML report holds: failures first, and no more than a browser opens at once.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use miniz_oxide::deflate::compress_to_vec_zlib;
use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Diagrams, ReportModel, report_page};
use crate::report::{Record, Status, Summary, drill, explain, traffic};
use crate::runner::Outcome;

/// These hold for failures and for the other runs apart, so that those cannot crowd a failure out.
const RUNS_MAX: usize = 300;
const RUNS_OF_A_SCENARIO_MAX: usize = 3;
const BYTES_MAX: usize = 8 << 20;
const COMPRESSION_LEVEL: u8 = 3;

pub struct HtmlReport {
    catalog: &'static dyn Diagrams,
    failed: Mutex<Section>,
    passed: Mutex<Section>,
}

#[derive(Default)]
struct Section {
    entries: Vec<ReportEntry>,
    bytes: usize,
    by_scenario: BTreeMap<String, usize>,
}

impl Section {
    fn has_room_for(&self, scenario: &str) -> bool {
        self.entries.len() < RUNS_MAX
            && self.bytes < BYTES_MAX
            && self.by_scenario.get(scenario).is_none_or(|count| *count < RUNS_OF_A_SCENARIO_MAX)
    }
}

#[derive(Default, Serialize)]
pub struct ReportEntry {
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
    drill: Option<Value>,
    /// Each a check, a cause and a count.
    exemptions: Vec<(&'static str, &'static str, usize)>,
}

impl ReportEntry {
    fn of(outcome: &Outcome, catalog: &'static dyn Diagrams) -> Self {
        let film =
            compress_to_vec_zlib(ReportModel::recording(outcome, catalog).as_bytes(), COMPRESSION_LEVEL);
        Self {
            description: outcome.run.loaded.scenario.description.clone(),
            check: outcome.run.loaded.scenario.expect_failure.clone(),
            film: Some(BASE64_STANDARD.encode(film)),
            message: outcome
                .measured
                .broken
                .as_ref()
                .map(|violation| explain(outcome, violation))
                .unwrap_or_default(),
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
            Status::Passed | Status::Skipped(_) => (false, self.check, self.message),
        };
        Self {
            scenario: record.scenario.clone(),
            seed: record.seed.to_string(),
            failed,
            known: matches!(record.status, Status::Known { .. }),
            check,
            message,
            drill: record.drill.as_ref().map(drill::json),
            ..self
        }
    }
}

impl HtmlReport {
    pub fn new(catalog: &'static dyn Diagrams) -> Self {
        Self { catalog, failed: Mutex::default(), passed: Mutex::default() }
    }

    /// One cause of the failures of a search. The record's message has its shrunk scenario.
    pub fn add_cause(&self, first: &Record, count: usize, shrunk: Option<&Outcome>) {
        let entry = shrunk.map(|outcome| ReportEntry::of(outcome, self.catalog)).unwrap_or_default();
        let seed = shrunk.map_or(first.seed, |outcome| outcome.run.seed).to_string();
        self.add(ReportEntry { seed, count: Some(count), ..entry.told_as(first) });
    }

    /// Does the costly part, on any thread, unless it is clear already that there will be no room.
    pub fn prepare(&self, outcome: &Outcome, record: &Record) -> Option<ReportEntry> {
        let failed = match record.status {
            Status::Skipped(_) => return None,
            Status::Passed | Status::Known { .. } => false,
            Status::Failed { .. } | Status::Broken(_) => true,
        };
        let has_room = self.section(failed).has_room_for(&record.scenario);
        has_room.then(|| ReportEntry::of(outcome, self.catalog).told_as(record))
    }

    /// Call it in the order of the runs, so that the number of threads does not show.
    pub fn add(&self, entry: ReportEntry) {
        let mut section = self.section(entry.failed && !entry.known);
        // Causes differ, although they all bear their provider's name.
        if section.has_room_for(if entry.count.is_some() { "" } else { &entry.scenario }) {
            *section.by_scenario.entry(entry.scenario.clone()).or_default() += 1;
            section.bytes += entry.film.as_ref().map_or(0, String::len) + entry.message.len();
            section.entries.push(entry);
        }
    }

    pub fn html(&self, summary: &Summary) -> String {
        let (failed, passed) = (self.section(true), self.section(false));
        let shown: usize = failed.entries.iter().map(|entry| entry.count.unwrap_or(1)).sum();
        let unwell = summary.records.len() - summary.passed() - summary.skipped() - summary.known();
        let shown_known = passed.entries.iter().filter(|entry| entry.known).count();
        report_page(&json!({
            "passed": summary.passed(), "failed": unwell, "skipped": summary.skipped(),
            "known": summary.known(), "waived": summary.waived,
            "left_out": {
                "failed": unwell.saturating_sub(shown),
                "passed": summary.passed().saturating_sub(passed.entries.len() - shown_known),
                "known": summary.known().saturating_sub(shown_known),
            },
            "runs": Vec::from_iter(failed.entries.iter().chain(&passed.entries)),
        }))
    }

    fn section(&self, failed: bool) -> MutexGuard<'_, Section> {
        (if failed { &self.failed } else { &self.passed }).lock()
    }
}
