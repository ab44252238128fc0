//! Runs trials side by side, and boils their failures down to causes. The number of threads never shows.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use super::baseline::Plain;
use super::cause::{self, Cause, Symptom};
use super::{Baseline, Coverage, Generators, Trial, same_outcome, shrink};
use crate::model::{Loaded, Pace, Scenario};
use crate::report::html::{HtmlReport, ReportEntry};
use crate::report::{KnownFailures, Record, Status, Summary};
use crate::runner::{Outcome, Run, Setup, Testbed, Verdict, in_order};

pub struct Search<'a> {
    pub catalog: &'static dyn Generators,
    pub testbed: &'a Testbed,
    pub setup: Setup,
    pub jobs: usize,
    pub stops_at_failure: bool,
    /// These are neither shrunk nor counted as failures.
    pub known: KnownFailures,
}

/// What a search has come to so far.
#[derive(Default)]
pub struct Findings {
    pub summary: Summary,
    pub coverage: Coverage,
    /// Gets the runs that no check failed. The others are shown once they are shrunk.
    pub html_report: Option<Arc<HtmlReport>>,
    /// In the order of their first appearance.
    symptoms: Vec<Sighting>,
    has_ended: bool,
}

struct Sighting {
    symptom: Symptom,
    first: Trial,
    /// Places in the summary.
    records: Vec<usize>,
}

pub struct Progress {
    pub runs: usize,
    pub failed: usize,
}

/// One run, boiled down on its own thread so that its journal need not be kept.
struct Tried {
    record: Record,
    coverage: Coverage,
    failure: Option<(Symptom, Trial)>,
    report_entry: Option<ReportEntry>,
}

impl Tried {
    fn new(trial: Trial, outcome: &Outcome, html_report: Option<&HtmlReport>, search: &Search) -> Self {
        // Thousands of unrelated stories have no figure in common.
        let mut record = Record { traffic: Vec::new(), ..Record::new(outcome, "") };
        search.known.excuse(&mut record, outcome, true);
        let violation = outcome.violation().filter(|_| matches!(record.status, Status::Failed { .. }));
        let failure = violation.map(|violation| (Symptom::new(violation, outcome), trial));
        let report_entry = html_report
            .filter(|_| failure.is_none())
            .and_then(|html_report| html_report.prepare(outcome, &record));
        Self {
            record,
            coverage: Coverage::of(outcome, search.catalog.generator(outcome.run.loaded.scenario.provider)),
            failure,
            report_entry,
        }
    }
}

impl Search<'_> {
    pub fn is_simulated(&self) -> bool {
        matches!(self.testbed, Testbed::Simulated)
    }

    /// How long a step may wait, unless it says.
    pub fn default_within(&self, scenario: &Scenario) -> Duration {
        let pace = if self.is_simulated() { Pace::SIMULATED } else { Pace::REAL };
        self.setup.pace(pace, scenario).within
    }

    /// Runs each scenario without added faults, and returns those that passed.
    pub fn survey(&self, scenarios: &[Arc<Loaded>], seed: u64, findings: &mut Findings) -> Vec<Baseline> {
        let html_report = findings.html_report.clone();
        let work = |loaded: &Arc<Loaded>| {
            let plain = Plain::new(loaded, seed, self);
            let outcome = self.play_taking(&plain.trial, true);
            (
                Tried::new(plain.trial.clone(), &outcome, html_report.as_deref(), self),
                Baseline::new(plain, &outcome, self),
            )
        };
        let mut passed = Vec::new();
        in_order(self.jobs, scenarios.iter(), work, |(tried, baseline)| {
            passed.extend(baseline);
            self.take_in(tried, findings)
        });
        passed
    }

    /// Each trial is made on the thread that runs it.
    pub fn run<Item>(
        &self,
        items: impl Iterator<Item = Item> + Send,
        trial: impl Fn(Item) -> Trial + Sync,
        findings: &mut Findings,
        mut show: impl FnMut(Progress),
    ) {
        if findings.has_ended {
            return;
        }
        let html_report = findings.html_report.clone();
        let work = |item| {
            let trial = trial(item);
            let outcome = self.play(&trial);
            Tried::new(trial, &outcome, html_report.as_deref(), self)
        };
        let mut runs = 0;
        in_order(self.jobs, items, work, |tried| {
            let flow = self.take_in(tried, findings);
            runs += 1;
            show(Progress { runs, failed: findings.symptoms.iter().map(|seen| seen.records.len()).sum() });
            flow
        });
    }

    /// Shrinks the first failure with each symptom. Those that shrink to the same story have one cause.
    pub fn causes(&self, findings: &Findings) -> Vec<Cause> {
        let work = |seen: &Sighting| {
            let shrunk = shrink::shrink(self, &seen.first, seen.symptom.check);
            Cause::new(seen.symptom.check, &seen.first, shrunk, seen.records.clone())
        };
        let mut causes = Vec::new();
        in_order(self.jobs, findings.symptoms.iter(), work, |cause| {
            cause::merge(&mut causes, cause);
            ControlFlow::Continue(())
        });
        causes
    }

    pub(super) fn play(&self, trial: &Trial) -> Outcome {
        self.play_taking(trial, trial.end.is_some())
    }

    fn play_taking(&self, trial: &Trial, takes_snapshots: bool) -> Outcome {
        let loaded = Loaded::named(&trial.name, trial.scenario.clone());
        let run = Run { takes_snapshots, ..Run::new(loaded.into(), trial.seed, self.setup.clone()) };
        let mut outcome = self.testbed.run(&run);
        if let (Verdict::Passed, Some(plain), Some(end)) =
            (&outcome.verdict, &trial.end, outcome.measured.snapshots.last())
            && let Err(violation) = same_outcome::check(plain, end)
            && !self.setup.waived.contains(&violation.check)
        {
            outcome.verdict = Verdict::Failed(violation);
        }
        outcome
    }

    fn take_in(
        &self,
        Tried { record, coverage, failure, report_entry }: Tried,
        findings: &mut Findings,
    ) -> ControlFlow<()> {
        findings.has_ended =
            matches!(record.status, Status::Broken(_)) || self.stops_at_failure && failure.is_some();
        let place = findings.summary.records.len();
        findings.summary.records.push(record);
        findings.coverage.add(coverage);
        if let Some((html_report, report_entry)) = findings.html_report.as_ref().zip(report_entry) {
            html_report.add(report_entry);
        }
        if let Some((symptom, first)) = failure {
            match findings.symptoms.iter_mut().find(|seen| seen.symptom == symptom) {
                Some(seen) => seen.records.push(place),
                None => findings.symptoms.push(Sighting { symptom, first, records: vec![place] }),
            }
        }
        if findings.has_ended { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
