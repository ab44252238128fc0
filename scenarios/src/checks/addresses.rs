//! `address-exclusive` and `address-stable`: what Services publish.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::names::{ADDRESS_EXCLUSIVE, ADDRESS_STABLE};
use super::{Check, Violation};
use crate::journal::{Entry, Event, Reading, View};
use crate::objects::{Service, listed};
use crate::providers::Rules;

pub struct Addresses {
    rules: Arc<dyn Rules>,
    /// By UID, for the live Services that the controller is to serve.
    tenants: BTreeMap<String, Tenant>,
    /// The UIDs whose `published` holds each address.
    users: BTreeMap<IpAddr, BTreeSet<String>>,
    /// Addresses that the scenario took away or wrote into a status itself.
    disturbed: BTreeSet<IpAddr>,
}

struct Tenant {
    service: Arc<Service>,
    /// The last addresses that it showed, remembered while it shows a hostname or nothing.
    published: BTreeSet<IpAddr>,
    /// Each edit that selects an address allows one move.
    moves_allowed: usize,
}

impl Addresses {
    pub fn new(rules: Arc<dyn Rules>) -> Self {
        Self { rules, tenants: BTreeMap::new(), users: BTreeMap::new(), disturbed: BTreeSet::new() }
    }

    fn take_service(&mut self, service: &Arc<Service>, deleted: bool) -> Result<(), Violation> {
        let uid = &service.metadata.uid;
        let previous = self.tenants.remove(uid);
        for address in previous.iter().flat_map(|tenant| &tenant.published) {
            self.users.entry(*address).or_default().remove(uid);
        }
        if deleted || service.metadata.is_deleting() || !self.rules.claims(service) {
            return Ok(());
        }
        let shown: BTreeSet<IpAddr> = service.addresses().collect();
        let new = || Tenant { service: service.clone(), published: BTreeSet::new(), moves_allowed: 0 };
        let mut tenant = previous.unwrap_or_else(new);
        // The run may go on after a violation, and a Service that moved may also have moved in with another.
        let verdict = self.check_stable(&mut tenant, service, &shown);
        let verdict = self.check_exclusive(service, &shown).and(verdict);
        tenant.service = service.clone();
        if !shown.is_empty() {
            tenant.published = shown;
        }
        for address in &tenant.published {
            self.users.entry(*address).or_default().insert(uid.clone());
        }
        self.tenants.insert(uid.clone(), tenant);
        verdict
    }

    fn check_stable(
        &self,
        tenant: &mut Tenant,
        now: &Service,
        shown: &BTreeSet<IpAddr>,
    ) -> Result<(), Violation> {
        let withdrawn = now.ingress().is_empty() && !tenant.service.ingress().is_empty();
        let moved = !shown.is_empty() && !tenant.published.is_subset(shown);
        let undisturbed = !tenant.published.is_empty() && tenant.published.is_disjoint(&self.disturbed);
        if !(undisturbed && (withdrawn || moved)) {
            return Ok(());
        }
        if tenant.moves_allowed > 0 {
            tenant.moves_allowed -= usize::from(moved);
            return Ok(());
        }
        let expected = format!("service {} keeps {}", now.name(), listed(&tenant.published));
        let found = format!("its status now shows {}", listed(now.ingress()));
        Err(Violation::new(ADDRESS_STABLE, expected, found).about(&now.metadata.name))
    }

    fn check_exclusive(&self, service: &Service, shown: &BTreeSet<IpAddr>) -> Result<(), Violation> {
        for address in shown.difference(&self.disturbed) {
            let others =
                self.users.get(address).into_iter().flatten().filter_map(|uid| self.tenants.get(uid));
            for other in others.map(|tenant| &tenant.service).filter(|o| o.addresses().any(|a| a == *address))
            {
                let shared = service.spec.ports.iter().find(|port| {
                    other
                        .spec
                        .ports
                        .iter()
                        .any(|theirs| (theirs.port, &theirs.protocol) == (port.port, &port.protocol))
                });
                let is_asked_for = || [service, other].iter().any(|own| self.rules.asks_for(own, *address));
                if let Some(port) = shared.filter(|_| !is_asked_for()) {
                    let expected = format!("one Service on {address} port {}/{}", port.port, port.protocol);
                    let found = format!("both {} and {}", other.name(), service.name());
                    return Err(
                        Violation::new(ADDRESS_EXCLUSIVE, expected, found).about(&service.metadata.name)
                    );
                }
            }
        }
        Ok(())
    }

    fn take_edit(&mut self, before: &Value, after: &Value) {
        let (Ok(before), Ok(after)) = (Service::deserialize(before), Service::deserialize(after)) else {
            return;
        };
        if let Some(tenant) = self.tenants.get_mut(&after.metadata.uid) {
            tenant.moves_allowed += usize::from(self.rules.selects_another_address(&before, &after));
        }
    }
}

impl Check for Addresses {
    fn forget_all_but(&mut self, _: &View, _: &BTreeSet<String>) {
        self.users.retain(|_, users| !users.is_empty());
        self.disturbed.retain(|address| self.users.contains_key(address));
    }

    fn observe(&mut self, entry: &Entry, _: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Object { change, read: Reading::Service(service) } => {
                self.take_service(service, change.deleted)?
            }
            Event::Edit { before: Some(before), after } if after["kind"] == "Service" => {
                self.take_edit(before, after)
            }
            Event::Tampering(addresses) => self.disturbed.extend(addresses),
            _ => {}
        }
        Ok(())
    }
}
