//! The crate's public API. Whatever is here must keep working in every later release.

mod context;
mod explore;
mod scenario;
mod simulation;

pub use context::{Body, BoxError, Context, Transport};
pub use explore::{Exploration, Finding, Report, Topic};
pub use scenario::{Scenario, ScenarioError};
pub use simulation::{Failure, Outcome, Simulation};
