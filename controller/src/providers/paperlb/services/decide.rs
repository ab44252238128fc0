//! What to do for a Service. Pure: it has no await, lock or clock.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use super::ports::{Assigned, Assignment, Slot};
use crate::providers::paperlb::allocator::PortAllocator;
use crate::providers::paperlb::backend::{Backend, Intent};
use crate::providers::paperlb::place::Place;
use crate::providers::paperlb::range::{Range, Unusable};
use crate::providers::paperlb::resources::Balancer;
use crate::providers::paperlb::service::{Ingress, Service};
use crate::providers::paperlb::targets::Candidate;
use crate::runtime::events::Event;
use crate::runtime::object::Uid;
use crate::service::endpoints::PodNodes;

pub struct Observed<'a> {
    pub range: Result<Range, Unusable>,
    pub nodes: &'a [Candidate],
    /// Only under the policy `Local`. The error says why it is not known.
    pub pods: Option<&'a Result<PodNodes, String>>,
    /// The Service's objects that are not being deleted, in order of name.
    pub objects: Vec<Arc<Balancer>>,
    /// Those that are.
    pub terminating: Vec<Arc<Balancer>>,
    /// Finds any object by name, in the Service's namespace.
    pub named: &'a dyn Fn(&str) -> Option<Arc<Balancer>>,
    pub ports: &'a PortAllocator,
    /// By object, what its updater has accepted.
    pub accepted: &'a BTreeMap<Uid, Arc<Backend>>,
    /// Whether the status shows the host of some config.
    pub shows_configured_host: bool,
    /// Whether the Service has waited for longer than an object takes to be deleted.
    pub is_overdue: bool,
}

/// The writes that have failed during this reconcile, by their [`Action`]'s text. A plan goes on without them.
pub type Failed = BTreeSet<String>;

pub enum Action {
    Create(String, Assigned),
    Update(Arc<Balancer>, Assigned),
    /// Tells the loop over objects what to push. It takes no request, so no refusal can hold it up.
    Instruct(Arc<Balancer>, Intent),
    Publish(Vec<Ingress>),
    Delete(Arc<Balancer>),
}

pub struct Plan {
    pub actions: Vec<Action>,
    /// The places to hold from now on, as they are being written into objects.
    pub picked: Vec<Place>,
    pub warnings: BTreeSet<Event>,
    /// Another holds a port or a name that the Service needs.
    pub waits: bool,
}

pub fn decide(service: &Service, observed: &Observed, failed: &Failed) -> Plan {
    let Assignment { assigned, surplus, warnings, waits, holds_status } = Assignment::of(service, observed);
    let shown: BTreeSet<_> = service.published().collect();
    let shown_ports: BTreeSet<_> = shown.iter().map(|(_, port, _)| *port).collect();
    let is_shown = |place: &Place| shown.contains(&place.front());

    let closed =
        assigned.iter().filter(|(_, port)| port.backend.is_none()).filter_map(|(slot, _)| slot.object());
    let mut actions: Vec<_> =
        closed.chain(&surplus).map(|object| Action::Instruct(object.clone(), Intent::Closed)).collect();
    let (mut picked, mut due, mut is_ready) = (Vec::new(), Vec::new(), !holds_status);
    for (slot, port) in &assigned {
        let write = match slot {
            Slot::New(name) => Some(Action::Create(name.clone(), port.clone())),
            Slot::Existing(object) if port.is_stored_in(object) => None,
            Slot::Existing(object) => Some(Action::Update(object.clone(), port.clone())),
        };
        let is_refused = write.as_ref().is_some_and(|write| write.is_in(failed));
        picked.extend(write.as_ref().map(|_| port.place.clone()));
        actions.extend(write);
        match (slot, &port.backend) {
            (_, None) => due.extend(Some(&port.place).filter(|place| is_shown(place))),
            // The others are published without it, unless the status is what remembers its port.
            (Slot::New(_), _) => is_ready &= is_refused && !shown_ports.contains(&port.place.port),
            (Slot::Existing(object), Some(backend)) => {
                actions.push(Action::Instruct(object.clone(), Intent::Open(backend.clone())));
                is_ready &=
                    observed.accepted.get(&object.metadata.uid).is_some_and(|own| own.stands_for(backend));
                due.push(&port.place);
            }
        }
    }
    // Until every port is accepted the status stays, and holds the ports that it shows.
    if is_ready && service.is_of_our_class() {
        let ingress = ingress(service, observed, due, is_shown);
        actions.extend(ingress.filter(|ingress| !service.shows(ingress)).map(Action::Publish));
    }
    actions.extend(surplus.into_iter().map(Action::Delete));
    actions.retain(|action| !action.is_in(failed));
    Plan { actions, picked, warnings, waits }
}

/// `None` leaves the status as it is.
fn ingress(
    service: &Service,
    observed: &Observed,
    mut due: Vec<&Place>,
    is_shown: impl Fn(&Place) -> bool,
) -> Option<Vec<Ingress>> {
    if due.iter().any(|place| observed.ports.is_published_by_another(place, &service.metadata.uid)) {
        // The other Service may in turn be waiting for a port that this one shows and does not have.
        due.retain(|place| is_shown(place));
        if due.len() >= service.published().count() {
            return None;
        }
    }
    (!due.is_empty() || is_our_status(service, observed)).then(|| Ingress::of(due.into_iter()))
}

/// A Service with no class may be another controller's, whatever its status looks like.
fn is_our_status(service: &Service, observed: &Observed) -> bool {
    let objects = observed.objects.iter().chain(&observed.terminating);
    let mut places = objects.flat_map(|own| Place::recorded(own).into_iter().chain(Place::of(&own.spec)));
    observed.shows_configured_host || places.any(|place| service.shows_host(&place.host))
}

impl Action {
    fn is_in(&self, failed: &Failed) -> bool {
        !failed.is_empty() && failed.contains(&self.to_string())
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Create(name, port) => write!(f, "create {name} for {port}"),
            Self::Update(object, port) => write!(f, "update {} for {port}", object.metadata.name),
            Self::Instruct(object, Intent::Closed) => write!(f, "close {}", object.metadata.name),
            Self::Instruct(object, Intent::Open(backend)) => {
                write!(f, "lead {} to", object.metadata.name)?;
                backend.servers.iter().try_for_each(|server| write!(f, " {}:{}", server.host, server.port))
            }
            Self::Publish(ingress) if ingress.is_empty() => f.write_str("empty the status"),
            Self::Publish(ingress) => {
                f.write_str("publish")?;
                ingress
                    .iter()
                    .flat_map(Ingress::fronts)
                    .try_for_each(|(host, port, _)| write!(f, " {host}:{port}"))
            }
            Self::Delete(object) => write!(f, "delete {}", object.metadata.name),
        }
    }
}
