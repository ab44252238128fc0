//! What must hold in every run. Checks see only the journal, so they hold for any controller.

mod addresses;
pub mod exemptions;
pub mod explained;
pub mod foreign;
mod node_kept;
mod orphans;
mod process;
pub mod settled;
pub mod traffic;
mod waivers;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

pub use exemptions::{Exemption, Exemptions};
pub use waivers::Waivers;

use crate::journal::{Entry, View};
use crate::providers::Rules;
use crate::runner::Pace;

/// The stable names of everything that can fail a run.
pub mod names {
    pub const FOREIGN_UNTOUCHED: &str = "foreign-untouched";
    pub const ADDRESS_EXCLUSIVE: &str = "address-exclusive";
    pub const ADDRESS_STABLE: &str = "address-stable";
    pub const NO_DANGLING_ROUTE: &str = "no-dangling-route";
    pub const NODE_KEPT: &str = "node-kept";
    pub const NO_CRASH: &str = "no-crash";
    pub const NO_SPIN: &str = "no-spin";
    pub const PERMITTED: &str = "permitted";
    pub const SERVED: &str = "served";
    pub const IP_MODE: &str = "ip-mode";
    pub const NO_LEAK: &str = "no-leak";
    pub const DELETES_FINISH: &str = "deletes-finish";
    pub const EXPLAINED: &str = "explained";
    pub const REACHABLE: &str = "reachable";
    pub const RESTRICTED: &str = "restricted";
    pub const NO_OUTAGE: &str = "no-outage";
    pub const ORPHANS_KEPT: &str = "orphans-kept";
    pub const QUIET: &str = "quiet";
    pub const FRONT_EXACT: &str = "front-exact";
    pub const FRONT_STABLE: &str = "front-stable";
    pub const FRONT_ONLY: &str = "front-only";
    pub const FRONT_NO_CHURN: &str = "front-no-churn";
    pub const SKIP_LOGGED: &str = "skip-logged";
    pub const SETTLES: &str = "settles";
    pub const FAULT_FIRED: &str = "fault-fired";
    pub const STEP: &str = "step";
    pub const UNINTERRUPTED: &str = "uninterrupted";
    pub const SAME_OUTCOME: &str = "same-outcome";
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub check: &'static str,
    pub expected: String,
    pub found: String,
    /// Names and ids that mark a request as relevant to this failure.
    pub about: Vec<String>,
}

impl Violation {
    pub fn new(check: &'static str, expected: impl fmt::Display, found: impl fmt::Display) -> Self {
        Self { check, expected: expected.to_string(), found: found.to_string(), about: Vec::new() }
    }

    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.about.push(subject.to_string());
        self
    }
}

/// A fold over the journal that runs at each entry.
pub trait Check: Send {
    /// `before` does not yet include `entry`.
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation>;
    /// In a live demo, once settled: drops what it remembers of anything but what is in `now`, with these `uids`.
    fn forget_all_but(&mut self, _now: &View, _uids: &BTreeSet<String>) {}
}

pub fn at_each_change(rules: &Arc<dyn Rules>, pace: &Pace, exemptions: &Exemptions) -> Vec<Box<dyn Check>> {
    let mut checks: Vec<Box<dyn Check>> = vec![
        Box::new(foreign::ForeignObjects::new(rules.clone())),
        Box::new(node_kept::NodeKept::new(rules.clone())),
        Box::new(orphans::OrphansKept::new(rules.clone())),
        Box::new(process::NoCrash { lease_doubt: pace.lease_doubt }),
        Box::new(process::NoSpin::new(pace.resync)),
        Box::new(process::Permitted),
    ];
    if !rules.gives_out_ports() {
        checks.push(Box::new(addresses::Addresses::new(rules.clone(), exemptions.clone())));
    }
    checks.extend(rules.own_checks(exemptions));
    checks
}
