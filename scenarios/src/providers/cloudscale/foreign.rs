//! `foreign-untouched`, for the cloud.

use std::collections::BTreeSet;

use ipnet::IpNet;
use lbsim_fakecloud::cloud::{Actor, Change};
use serde_json::Value;

use super::wanted;
use crate::checks::foreign::touched;
use crate::checks::{Check, Violation};
use crate::journal::{Entry, Event, Origin, Reading, View};
use crate::providers::ccm::Duties;

pub struct ForeignResources {
    duties: Duties,
    /// Floating IPs that a Service of the controller's has asked for. A write that was on its way may outlast the asking.
    asked_for: BTreeSet<IpNet>,
}

impl ForeignResources {
    pub fn new(duties: Duties) -> Self {
        Self { duties, asked_for: BTreeSet::new() }
    }

    fn is_allowed(&self, change: &Change, before: &View) -> bool {
        let old = before.resource(change.collection, &change.id);
        let is_foreign = |balancer: &Value| {
            let balancer = balancer["uuid"].as_str().and_then(|uuid| before.resource("load-balancers", uuid));
            balancer.is_some_and(|balancer| balancer.origin == Origin::Foreign)
        };
        match (change.collection, old, change.resource.as_deref()) {
            // What hangs on a load balancer shares its fate, whoever put it there.
            ("pools" | "members" | "listeners" | "health-monitors", old, new) => !new
                .or(old.map(|old| old.value.as_ref()))
                .is_some_and(|child| is_foreign(&child["load_balancer"])),
            ("floating-ips", Some(old), Some(new)) if old.origin == Origin::Foreign => {
                let only_moved = ["tags", "reverse_ptr"].iter().all(|key| old.value[key] == new[key]);
                let network = new["network"].as_str().and_then(|network| network.parse().ok());
                only_moved && network.is_some_and(|network| self.asked_for.contains(&network))
                    || only_moved && new["load_balancer"].is_null() && new["server"].is_null()
            }
            (_, old, _) => old.is_none_or(|old| old.origin != Origin::Foreign),
        }
    }
}

impl Check for ForeignResources {
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Object { read: Reading::Service(service), .. } if self.duties.claims(service) => {
                self.asked_for.extend(wanted::floating_ips(service))
            }
            Event::Cloud(change) if change.actor == Actor::Controller && !self.is_allowed(change, before) => {
                return Err(touched(change));
            }
            _ => {}
        }
        Ok(())
    }
}
