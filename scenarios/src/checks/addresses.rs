//! `address-exclusive` and `address-stable`: what Services publish.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use lbsim_fakecloud::model::cloud::{Actor, Change};
use serde::Deserialize;
use serde_json::Value;

use super::Check;
use super::exemptions::{Exemption, Exemptions};
use crate::checks::Rules;
use crate::journal::{Entry, Event, Reading, View};
use crate::model::checks::{ADDRESS_EXCLUSIVE, ADDRESS_STABLE};
use crate::model::objects::Service;
use crate::model::{Violation, listed};

pub struct Addresses {
    rules: Arc<dyn Rules>,
    exemptions: Exemptions,
    /// By UID, for the live Services that the controller is to serve.
    tenants: BTreeMap<String, Tenant>,
    /// The UIDs whose `published` holds each address.
    users: BTreeMap<IpAddr, BTreeSet<String>>,
    /// Addresses that the scenario took away or wrote into a status itself, until that has settled.
    disturbed: BTreeSet<IpAddr>,
    /// Addresses whose resource has been deleted. A restore can put one back into a status.
    released: BTreeSet<IpAddr>,
}

struct Tenant {
    service: Arc<Service>,
    /// The last addresses that it showed or had behind its hostname, remembered while it shows nothing.
    published: BTreeSet<IpAddr>,
    /// Each edit that selects an address allows one move, until it has settled.
    moves_allowed: usize,
}

impl Addresses {
    pub fn new(rules: Arc<dyn Rules>, exemptions: Exemptions) -> Self {
        Self {
            rules,
            exemptions,
            tenants: BTreeMap::new(),
            users: BTreeMap::new(),
            disturbed: BTreeSet::new(),
            released: BTreeSet::new(),
        }
    }

    fn take_service(&mut self, service: &Arc<Service>, deleted: bool, view: &View) -> Result<(), Violation> {
        let uid = &service.metadata.uid;
        let previous = self.tenants.remove(uid);
        for address in previous.iter().flat_map(|tenant| &tenant.published) {
            self.users.entry(*address).or_default().remove(uid);
        }
        if deleted || service.metadata.is_deleting() || !self.rules.claims(service) {
            return Ok(());
        }
        let shown: BTreeSet<IpAddr> = service.addresses().collect();
        let dialled = BTreeSet::from_iter(self.rules.dialled(service, view));
        let new = || Tenant { service: service.clone(), published: BTreeSet::new(), moves_allowed: 0 };
        let mut tenant = previous.unwrap_or_else(new);
        // The run may go on after a violation, and a Service that moved may also have moved in with another.
        let verdict = self.check_stable(&mut tenant, service, &dialled, view);
        let verdict = self.check_exclusive(service, &shown).and(verdict);
        tenant.service = service.clone();
        if !dialled.is_empty() {
            tenant.published = dialled;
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
        view: &View,
    ) -> Result<(), Violation> {
        let withdrawn = now.ingress().is_empty() && !tenant.service.ingress().is_empty();
        let moved = !shown.is_empty() && !tenant.published.is_subset(shown);
        if tenant.published.is_empty() || !(withdrawn || moved) {
            return Ok(());
        }
        if let Some(cause) = self.rules.neighbours_cause(&tenant.service, now, view) {
            self.exemptions.grant(ADDRESS_STABLE, cause);
            if cause == Exemption::UsersRouting {
                tenant.published.clear();
            }
            return Ok(());
        }
        let mut found = format!("its status now shows {}", listed(now.ingress()));
        if moved && now.addresses().next().is_none() {
            found += &format!(", in front of {}", listed(shown));
        }
        self.excuse_loss(tenant, found)?;
        tenant.moves_allowed = tenant.moves_allowed.saturating_sub(moved.into());
        Ok(())
    }

    fn excuse_loss(&self, tenant: &Tenant, found: String) -> Result<(), Violation> {
        let cause = if !tenant.published.is_disjoint(&self.disturbed) {
            Exemption::Drift
        } else if tenant.moves_allowed > 0 {
            Exemption::AskedToMove
        } else {
            let expected = format!("service {} keeps {}", tenant.service.name(), listed(&tenant.published));
            return Err(Violation::new(ADDRESS_STABLE, expected, found).about(&tenant.service.metadata.name));
        };
        self.exemptions.grant(ADDRESS_STABLE, cause);
        Ok(())
    }

    /// A hostname stays as it is in the status, so only the cloud shows that the address behind it is lost.
    fn take_deletion(&mut self, change: &Change, before: &View) -> Result<(), Violation> {
        let old = before.resource(change.collection, &change.id);
        let lost = old.map(|old| self.rules.addresses_of(change.collection, &old.value)).unwrap_or_default();
        self.released.extend(&lost);
        let users = lost.iter().filter_map(|address| self.users.get(address)).flatten();
        let mut tenants = users.filter_map(|uid| self.tenants.get(uid));
        let hidden = tenants.find(|tenant| tenant.service.ingress().iter().any(|entry| entry.ip.is_none()));
        hidden.map_or(Ok(()), |tenant| {
            let found =
                format!("the controller deleted {}/{}, behind its hostname", change.collection, change.id);
            self.excuse_loss(tenant, found)
        })
    }

    fn end_exemptions(&mut self, troubled: &BTreeSet<String>) {
        for (_, tenant) in self.tenants.iter_mut().filter(|(uid, _)| !troubled.contains(*uid)) {
            tenant.moves_allowed = 0;
        }
        self.users.retain(|_, users| !users.is_empty());
        self.disturbed
            .retain(|address| self.users.get(address).is_some_and(|users| !users.is_disjoint(troubled)));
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
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Object { change, read: Reading::Service(service) } => {
                self.take_service(service, change.deleted, before)?
            }
            Event::Edit { before: Some(before), after } if after["kind"] == "Service" => {
                self.take_edit(before, after)
            }
            Event::Restore(reversals) => {
                let versions = reversals.iter().filter_map(|it| it.now.as_ref().zip(it.then.as_ref()));
                for (now, then) in versions {
                    self.take_edit(now, then);
                    let restored = Service::deserialize(&**then);
                    let shown = restored.iter().flat_map(Service::addresses);
                    self.disturbed.extend(shown.filter(|address| self.released.contains(address)));
                }
            }
            Event::Cloud(change) if change.actor == Actor::Controller && change.resource.is_none() => {
                self.take_deletion(change, before)?
            }
            Event::Tampering(addresses) => self.disturbed.extend(addresses),
            Event::Settled { troubled, .. } => self.end_exemptions(troubled),
            _ => {}
        }
        Ok(())
    }
}
