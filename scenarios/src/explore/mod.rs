//! Finding failures that nobody wrote a scenario for.
//!
//! ```text
//! generate, vary or sweep -> trials -> search (runs, coverage, symptoms) -> shrink -> causes
//! ```
//!
//! A provider takes part by implementing [`Generator`].

mod baseline;
mod blockers;
mod cause;
mod coverage;
mod generate;
mod routes;
mod same_outcome;
mod search;
mod shrink;
mod simplify;
mod topic;

use std::sync::Arc;
use std::time::Duration;

pub use baseline::Baseline;
pub use blockers::service_ref;
pub use cause::Cause;
pub use coverage::Coverage;
pub use generate::{CompanionGenerator, Draft, Generator, Generators, Recipe, Setting};
pub use search::{Findings, Progress, Search};
pub use topic::Topic;

use crate::model::{Scenario, Step};
use crate::runner::Snapshot;

/// How much sooner things happen on a real cluster, where waiting costs time.
const HASTE: u64 = 20;

/// One run to be made.
#[derive(Clone)]
pub struct Trial {
    pub name: String,
    pub seed: u64,
    pub scenario: Scenario,
    /// The steps that somebody wrote, among those that were added.
    written: Vec<Step>,
    /// How the run has to end.
    end: Option<Arc<Snapshot>>,
}

impl Trial {
    pub fn generated(recipe: &Recipe, seed: u64) -> Self {
        let scenario = recipe.scenario(seed);
        let name = scenario.companion.as_ref().map_or(recipe.provider.0, |own| own.name).into();
        Self { name, seed, scenario, written: Vec::new(), end: None }
    }
}

fn scaled(millis: u64, is_simulated: bool) -> Duration {
    Duration::from_millis(if is_simulated { millis } else { millis / HASTE })
}
