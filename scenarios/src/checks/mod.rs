//! What must hold in every run. Checks see only the journal, so they hold for any controller.

mod addresses;
mod checker;
pub mod duties;
pub mod exemptions;
pub mod explained;
pub mod foreign;
mod node_kept;
pub mod nodes;
mod orphans;
mod process;
mod rules;
pub mod settled;
pub mod traffic;
mod waivers;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use checker::Checker;
pub use exemptions::{Exemption, Exemptions};
pub use rules::{AddressRules, Claims, Rules, TrafficRules};
pub use waivers::Waivers;

use crate::journal::{Entry, View};
use crate::model::{Pace, Violation};

/// A fold over the journal that runs at each entry.
pub trait Check: Send {
    /// `before` does not yet include `entry`.
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation>;
    /// What has to hold besides, once things have settled.
    fn check_settled(&self, _now: &View) -> Result<(), Violation> {
        Ok(())
    }
    /// As for a [`Subscriber`](crate::journal::Subscriber).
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
