//! The testbed, through its command line and its public API.
#![allow(clippy::unwrap_used)]

mod authoring;
mod bench;
mod checks;
mod cloudscale_dry_run;
mod determinism;
mod drills;
mod equinix;
mod equinix_dry_run;
mod explore;
mod fields;
mod known_failures;
mod manifests;
mod nodeport;
mod other;
mod paperlb;
mod reports;
mod run;
mod secrets;
mod traffic;
mod wrong;
mod wrong_answers;
