//! `foreign-untouched`, for the cloud.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use lbsim_fakecloud::model::cloud::{Actor, Change};
use serde::Deserialize;

use super::inventory::{Balancer, parent_of};
use super::wanted;
use crate::checks::Check;
use crate::checks::duties::Duties;
use crate::checks::foreign::touched;
use crate::journal::{Entry, Event, Origin, Reading, View};
use crate::model::{Violation, text};

pub struct ForeignResources {
    duties: Duties,
    /// Floating IPs that a Service of the controller's has asked for since things last settled.
    asked_for: BTreeSet<IpNet>,
    /// The load balancers that a user made and lent, by id, until a Service asks for the name that one came with.
    lent: BTreeMap<String, String>,
}

impl ForeignResources {
    pub fn new(duties: Duties) -> Self {
        Self { duties, asked_for: BTreeSet::new(), lent: BTreeMap::new() }
    }

    fn is_allowed(&self, change: &Change, before: &View) -> bool {
        let old = before.resource(change.collection, &change.id);
        let latest = change.resource.as_ref().or(old.map(|old| &old.value));
        // What hangs on a load balancer shares its fate, whoever put it there.
        if let Some(parent) = latest.and_then(|child| parent_of(change.collection, child)) {
            return before
                .resource("load-balancers", &parent)
                .is_none_or(|own| own.origin != Origin::Foreign);
        }
        match (change.collection, old, &change.resource) {
            ("floating-ips", Some(old), Some(new)) if old.origin == Origin::Foreign => {
                let only_moved = ["tags", "reverse_ptr"].iter().all(|key| old.value[key] == new[key]);
                let network = new["network"].as_str().and_then(|network| network.parse().ok());
                let holder = before.resource("load-balancers", text(&old.value["load_balancer"]["uuid"]));
                let serves_elsewhere = holder.is_some_and(|holder| {
                    holder.origin == Origin::Foreign
                        && Balancer::deserialize(&**holder.value).is_ok_and(|own| own.is_marked())
                });
                only_moved
                    && !serves_elsewhere
                    && network.is_some_and(|network| self.asked_for.contains(&network))
                    || only_moved && new["load_balancer"].is_null() && new["server"].is_null()
            }
            ("load-balancers", _, None) if self.lent.contains_key(&change.id) => false,
            (_, old, _) => old.is_none_or(|old| old.origin != Origin::Foreign),
        }
    }
}

impl Check for ForeignResources {
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Object { read: Reading::Service(service), .. } if self.duties.claims(service) => {
                self.asked_for.extend(wanted::floating_ips(service));
                // Upstream gives its own load balancer that name.
                self.lent.retain(|_, name| wanted::annotation(service, "name") != Some(name));
            }
            Event::HandOver { collection, id } if collection == "load-balancers" => {
                let balancer =
                    before.resource(collection, id).and_then(|own| Balancer::deserialize(&**own.value).ok());
                self.lent.extend(balancer.filter(|own| !own.is_marked()).map(|own| (id.clone(), own.name)));
            }
            Event::Settled { .. } => {
                let services = before.services.values().filter(|service| self.duties.claims(service));
                self.asked_for = services.flat_map(|service| wanted::floating_ips(service)).collect();
            }
            Event::Cloud(change) if change.actor == Actor::Controller && !self.is_allowed(change, before) => {
                return Err(touched(change));
            }
            _ => {}
        }
        Ok(())
    }
}
