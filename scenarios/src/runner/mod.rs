//! Plays one scenario from one seed, and many of those side by side.

mod cloud;
mod cloud_steps;
mod expect;
mod faults;
mod judges;
mod nodes;
mod outcome;
mod packets;
mod parallel;
mod probe;
mod processes;
mod provider;
mod restore;
mod settle;
mod setup;
mod simulated;
mod steps;
mod testbed;
mod traffic;
mod world;

use std::sync::Arc;

use futures::future::LocalBoxFuture;
pub use outcome::{Measurements, Outcome, PortLoss, ServiceSnapshot, Snapshot, Verdict};
pub use parallel::{default_jobs, in_order};
pub use processes::own_program;
pub use provider::*;
pub use setup::{Setup, Windows};
pub use simulated::{refusal_of_set_up, simulate};
pub use steps::record_tampering;
pub use testbed::Testbed;
pub use traffic::Stretch;
pub use world::{Stage, World};

use crate::cluster::{ApiError, real};
use crate::model::checks::STEP;
use crate::model::{Loaded, Pace, Violation};

/// What is found when the check that a scenario expects to fail does not.
pub const NOTHING_BROKE: &str = "every check held";

#[derive(Clone)]
pub struct Run {
    pub loaded: Arc<Loaded>,
    pub seed: u64,
    pub setup: Setup,
    pub takes_snapshots: bool,
    pub ending: Option<Arc<dyn Ending>>,
}

/// What is played after the steps, in place of the implied end.
pub trait Ending: Send + Sync {
    fn play<'a>(&'a self, world: &'a World) -> LocalBoxFuture<'a, Result<(), Halt>>;
}

/// Why a run ends early.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("expected: {}; found: {}", .0.expected, .0.found)]
    Failed(Violation),
    #[error("{0}")]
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

impl From<lbsim_fakecloud::real::packets::Error> for Halt {
    fn from(error: lbsim_fakecloud::real::packets::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

impl Run {
    pub fn new(loaded: Arc<Loaded>, seed: u64, setup: Setup) -> Self {
        Self { loaded, seed, setup, takes_snapshots: false, ending: None }
    }

    pub fn provider(&self) -> &'static dyn Provider {
        self.setup.catalog.provider(self.loaded.scenario.provider)
    }

    pub fn reason_to_skip(&self, pace: &Pace) -> Option<Verdict> {
        self.setup.reason_to_skip(&self.loaded.scenario, pace).map(Verdict::Skipped)
    }

    pub fn verdict(&self, ended: Result<(), Halt>) -> Verdict {
        match (ended, &self.loaded.scenario.expect_failure) {
            (Ok(()), None) => Verdict::Passed,
            (Ok(()), Some(check)) => {
                Verdict::Failed(Violation::new(STEP, format!("{check} fails"), NOTHING_BROKE))
            }
            (Err(Halt::Failed(violation)), Some(check)) if violation.check == check => Verdict::Passed,
            (Err(Halt::Failed(violation)), _) => Verdict::Failed(violation),
            (Err(Halt::Broken(error)), _) => Verdict::Broken(error),
        }
    }
}
