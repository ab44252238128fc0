//! Plays one scenario from one seed, and many of those side by side.

mod cloud_steps;
mod expect;
mod faults;
mod nodes;
mod outcome;
mod pace;
mod parallel;
mod probe;
mod processes;
mod settle;
mod simulated;
mod steps;
mod testbed;
mod world;

use std::sync::Arc;

pub use faults::to_fault;
pub use outcome::{Outcome, ServiceSnapshot, Snapshot, Verdict};
pub use pace::Pace;
pub use parallel::{default_jobs, in_order};
pub use simulated::simulate;
pub use testbed::Testbed;

use crate::checks::Violation;
use crate::checks::names::STEP;
use crate::cluster::{ApiError, real};
use crate::format::{Loaded, ProcessAction, Requirement, Step};
use crate::journal::Journal;
use crate::launcher::Subject;

#[derive(Clone)]
pub struct Run {
    pub loaded: Arc<Loaded>,
    pub seed: u64,
    pub subject: Subject,
    /// The nodeport updater, for a scenario that has one.
    pub updater: Subject,
    pub takes_snapshots: bool,
}

/// Why a run ends early.
enum Halt {
    Failed(Violation),
    Broken(String),
}

impl From<Violation> for Halt {
    fn from(violation: Violation) -> Self {
        Self::Failed(violation)
    }
}

impl From<ApiError> for Halt {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::Unreachable(_) => Self::Broken(error.to_string()),
            _ => Self::Failed(Violation::new(STEP, "the cluster accepts the step", error)),
        }
    }
}

impl From<real::Error> for Halt {
    fn from(error: real::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

impl Run {
    pub fn new(loaded: Arc<Loaded>, seed: u64, subject: Subject) -> Self {
        Self { loaded, seed, subject, updater: Subject::Bundled, takes_snapshots: false }
    }

    fn reason_to_skip(&self, pace: &Pace) -> Option<Verdict> {
        let unmet = self.loaded.scenario.requires.iter().find_map(|requirement| match requirement {
            Requirement::Sim if !pace.is_simulated => Some("it needs simulated time"),
            Requirement::LbsimController if !matches!(self.subject, Subject::Bundled) => {
                Some("only lbsim-controller promises this behaviour")
            }
            _ => None,
        });
        let hands_over = self
            .loaded
            .scenario
            .steps
            .iter()
            .any(|step| matches!(step, Step::Process(_, ProcessAction::UseOther)));
        unmet
            .or(hands_over.then_some("it hands over to another controller, and there is none"))
            .map(|reason| Verdict::Skipped(reason.into()))
    }

    fn verdict(&self, ended: Result<(), Halt>) -> Verdict {
        match (ended, &self.loaded.scenario.expect_failure) {
            (Ok(()), None) => Verdict::Passed,
            (Ok(()), Some(check)) => {
                Verdict::Failed(Violation::new(STEP, format!("{check} fails"), "every check held"))
            }
            (Err(Halt::Failed(violation)), Some(check)) if violation.check == check => Verdict::Passed,
            (Err(Halt::Failed(violation)), _) => Verdict::Failed(violation),
            (Err(Halt::Broken(error)), _) => Verdict::Broken(error),
        }
    }

    fn outcome(&self, verdict: Verdict, journal: &Journal, snapshots: Vec<Snapshot>) -> Outcome {
        journal.end();
        Outcome {
            loaded: self.loaded.clone(),
            seed: self.seed,
            verdict,
            entries: journal.take_entries(),
            snapshots,
        }
    }
}
