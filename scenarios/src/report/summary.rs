//! The totals of many runs, which keeps nothing of their journals.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Secrets, drill, explain, junit, traffic};
use crate::checks::exemptions::Counts;
use crate::drill::Findings;
use crate::model::printable_line;
use crate::runner::{Outcome, PortLoss, Verdict};

#[derive(Clone)]
pub struct Record {
    pub scenario: String,
    pub seed: u64,
    pub requests: usize,
    /// On the run's own clock.
    pub duration: Duration,
    pub status: Status,
    pub traffic: Vec<PortLoss>,
    pub exemptions: Counts,
    pub drill: Option<Findings>,
}

#[derive(Clone)]
pub enum Status {
    Passed,
    Failed {
        check: &'static str,
        message: String,
    },
    /// A failure that this line of the known failures lists.
    Known {
        check: &'static str,
        message: String,
        line: usize,
    },
    Skipped(String),
    Broken(String),
}

impl Record {
    /// `replay` is the command that plays this run again.
    pub fn new(outcome: &Outcome, replay: &str) -> Self {
        let hide =
            |text: &str| Secrets::of(&outcome.run.loaded.scenario, outcome.run.setup.catalog).hide(text);
        let status = match &outcome.verdict {
            Verdict::Passed => Status::Passed,
            Verdict::Failed(violation) => Status::Failed {
                check: violation.check,
                message: format!(
                    "{}\nreplay: {}",
                    explain(outcome, violation),
                    printable_line(&hide(replay))
                ),
            },
            Verdict::Skipped(reason) => Status::Skipped(hide(reason)),
            Verdict::Broken(error) => Status::Broken(hide(error)),
        };
        let (requests, duration) = (outcome.totals().requests, outcome.totals().duration);
        let (traffic, exemptions) = (outcome.measured.traffic.clone(), outcome.measured.exemptions.clone());
        Self {
            scenario: outcome.run.loaded.name.clone(),
            seed: outcome.run.seed,
            requests,
            duration,
            status,
            traffic,
            exemptions,
            drill: None,
        }
    }
}

#[derive(Default)]
pub struct Summary {
    pub records: Vec<Record>,
    pub waived: Vec<&'static str>,
}

impl Summary {
    pub fn count(&self, is_it: impl Fn(&Status) -> bool) -> usize {
        self.records.iter().filter(|record| is_it(&record.status)).count()
    }

    pub fn passed(&self) -> usize {
        self.count(|status| matches!(status, Status::Passed))
    }

    pub fn failed(&self) -> usize {
        self.count(|status| matches!(status, Status::Failed { .. }))
    }

    pub fn known(&self) -> usize {
        self.count(|status| matches!(status, Status::Known { .. }))
    }

    /// `passed, failed, skipped`, with `about_failures` after the second.
    pub fn totals(&self, about_failures: &str) -> String {
        let known =
            if self.known() > 0 { format!(", {} known to fail", self.known()) } else { String::new() };
        format!(
            "{} passed, {} failed{about_failures}, {} skipped{known}",
            self.passed(),
            self.failed(),
            self.skipped()
        )
    }

    /// By check and by the name of the cause, how often an exemption was used.
    pub fn exemptions(&self) -> BTreeMap<&'static str, BTreeMap<&'static str, usize>> {
        let mut all = BTreeMap::<_, BTreeMap<_, _>>::new();
        for ((check, cause), count) in self.records.iter().flat_map(|record| &record.exemptions) {
            *all.entry(*check).or_default().entry(cause.name()).or_default() += count;
        }
        all
    }

    pub fn skipped(&self) -> usize {
        self.count(|status| matches!(status, Status::Skipped(_)))
    }

    pub fn requests(&self) -> usize {
        self.records.iter().map(|record| record.requests).sum()
    }

    /// How the environment failed, if it did.
    pub fn error(&self) -> Option<&str> {
        self.records.iter().find_map(|record| match &record.status {
            Status::Broken(error) => Some(error.as_str()),
            _ => None,
        })
    }

    pub fn json(&self) -> Value {
        let failure = |Record { scenario, seed, status, .. }: &Record| match status {
            Status::Failed { check, message } => {
                Some(json!({ "scenario": scenario, "seed": seed, "check": check, "message": message }))
            }
            _ => None,
        };
        let known = |Record { scenario, seed, status, .. }: &Record| match status {
            Status::Known { check, line, .. } => {
                Some(json!({ "scenario": scenario, "seed": seed, "check": check, "line": line }))
            }
            _ => None,
        };
        let traffic = self.records.iter().flat_map(|record| {
            record.traffic.iter().map(|loss| {
                let mut port = traffic::json(loss);
                (port["scenario"], port["seed"]) = (json!(record.scenario), json!(record.seed));
                port
            })
        });
        let drills = self.records.iter().filter_map(|record| {
            let mut found = drill::json(record.drill.as_ref()?);
            (found["seed"], found["passed"]) =
                (json!(record.seed), json!(matches!(record.status, Status::Passed)));
            Some(found)
        });
        json!({
            "drills": drills.collect::<Value>(),
            "known": self.known(),
            "known_failures": self.records.iter().filter_map(known).collect::<Value>(),
            "traffic": traffic.collect::<Value>(),
            "exemptions": self.exemptions(),
            "runs": self.records.len(),
            "passed": self.passed(),
            "failed": self.failed(),
            "skipped": self.skipped(),
            "requests": self.requests(),
            "failures": self.records.iter().filter_map(failure).collect::<Value>(),
            "waived": self.waived,
            "error": self.error(),
        })
    }

    pub fn junit(&self) -> String {
        junit::render(&self.records, &self.waived)
    }
}
