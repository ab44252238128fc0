//! A simulation-first testbed for Kubernetes LoadBalancer controllers.

// The demo shares a controller with the example, which names this crate as any user would.
extern crate self as lbsim;

// In layers: each imports only from those above it.
#[macro_use]
mod model;

mod format;
mod journal;

mod checks;

mod cluster;
mod launcher;

mod runner;

mod bench;
mod drill;

mod report;

mod explore;

mod providers;

mod api;
mod demo;

mod cli;

pub use api::{
    Body, BoxError, Context, Exploration, Failure, Finding, Outcome, Report, Scenario, ScenarioError,
    Simulation, Topic, Transport,
};

/// The `lbsim` binary. Not part of the API.
#[doc(hidden)]
pub use cli::main as cli_main;
