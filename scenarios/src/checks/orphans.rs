//! `orphans-kept`: when several Services vanish at once, as in a restore of the cluster, their addresses are not released.
//!
//! Not judged: how long a single orphan is kept, and whether it is reported.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use lbsim_fakecloud::model::cloud::{Actor, Change};

use super::Check;
use crate::checks::Rules;
use crate::journal::{Entry, Event, Life, Reading, View};
use crate::model::checks::ORPHANS_KEPT;
use crate::model::{ServiceName, Violation};

/// This many look like a restored backup, and not like a slip with one finalizer.
pub const TOGETHER: usize = 3;

pub struct OrphansKept {
    rules: Arc<dyn Rules>,
    /// The Services that went while no controller ran, with what they published.
    unseen: Vec<(ServiceName, Vec<IpAddr>)>,
    kept: BTreeMap<IpAddr, ServiceName>,
}

impl OrphansKept {
    pub fn new(rules: Arc<dyn Rules>) -> Self {
        Self { rules, unseen: Vec::new(), kept: BTreeMap::new() }
    }
}

impl Check for OrphansKept {
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Object { change, read: Reading::Service(service) } if self.rules.claims(service) => {
                let (name, addresses) = (service.name(), Vec::from_iter(service.addresses()));
                if !change.deleted {
                    // A Service that takes an orphan up decides its fate from then on.
                    self.kept.retain(|address, former| *former != name && !addresses.contains(address));
                    self.unseen.retain(|(former, _)| *former != name);
                } else if !before.activity.has_controller() && !service.metadata.is_deleting() {
                    let is_own = addresses.iter().any(|address| !self.rules.asks_for(service, *address));
                    self.unseen.extend(is_own.then_some((name, addresses)));
                }
            }
            Event::Tampering(lost) => self.unseen.retain(|(_, own)| !own.iter().any(|it| lost.contains(it))),
            Event::Process { change: Life::Started, .. } => {
                let unseen = std::mem::take(&mut self.unseen);
                let are_many = unseen.len() >= TOGETHER;
                for (name, addresses) in unseen.into_iter().filter(|_| are_many) {
                    self.kept.extend(addresses.into_iter().map(|address| (address, name.clone())));
                }
            }
            // An operator who edits an orphan, such as its tags, may be letting it go.
            Event::Cloud(change @ Change { actor: Actor::Scenario, resource: Some(now), .. })
                if before
                    .resource(change.collection, &change.id)
                    .is_some_and(|old| **old.value != ***now) =>
            {
                self.rules
                    .addresses_of(change.collection, now)
                    .iter()
                    .for_each(|own| _ = self.kept.remove(own));
            }
            Event::Cloud(change) if change.resource.is_none() && !self.kept.is_empty() => {
                let old = before.resource(change.collection, &change.id);
                let lost = old.iter().flat_map(|old| self.rules.addresses_of(change.collection, &old.value));
                let lost: Vec<_> = lost.filter_map(|address| self.kept.remove_entry(&address)).collect();
                if let Some((address, name)) = lost.first().filter(|_| change.actor == Actor::Controller) {
                    let expected =
                        format!("{address} is kept, as service {name} vanished together with others");
                    let found = format!("the controller deleted {}/{}", change.collection, change.id);
                    return Err(Violation::new(ORPHANS_KEPT, expected, found).about(&change.id));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
