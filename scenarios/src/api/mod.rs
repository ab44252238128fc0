//! The crate's public API. Whatever is here must keep working in every later release.

mod explore;
mod named;
mod scenario;
mod simulation;

pub use explore::{Exploration, Finding, Report};
pub use scenario::{Scenario, ScenarioError};
pub use simulation::{Failure, Outcome, Simulation};

pub use crate::explore::Topic;
pub use crate::launcher::{Body, BoxError, Context, Transport};
