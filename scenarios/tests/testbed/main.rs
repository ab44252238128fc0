//! The testbed, through its command line and its public API.
#![allow(clippy::unwrap_used)]

mod authoring;
mod bench;
mod checks;
mod determinism;
mod equinix;
mod equinix_dry_run;
mod explore;
mod nodeport;
mod other;
mod paperlb;
mod reports;
mod run;
mod wrong;
