//! A simulation-first testbed for Kubernetes LoadBalancer controllers.

// The demo shares a controller with the example, which names this crate as any user would.
extern crate self as lbsim;

mod api;
mod bench;
mod checks;
mod cli;
mod cluster;
mod demo;
mod explore;
mod format;
mod journal;
mod launcher;
mod library;
mod objects;
mod providers;
mod report;
mod runner;
mod seeds;
mod view;

pub use api::{
    Body, BoxError, Context, Exploration, Failure, Finding, Outcome, Report, Scenario, ScenarioError,
    Simulation, Topic, Transport,
};

/// The `lbsim` binary. Not part of the API.
#[doc(hidden)]
pub use cli::main as cli_main;
