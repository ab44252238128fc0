//! Follows the traffic of every port through a run, and looks again only where something has changed.
//!
//! A fake cannot be asked for a route while it reports a change. So [`Changes`] notes in the journal's fold what was
//! touched, and [`Watch`] looks there before any time passes.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use lbsim_fakecloud::model::cloud::Actor;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::restricted::Trial;
use super::{DataPath, Delivery, Health, Loss, Meter, Restriction, outage};
use crate::checks::exemptions::{Exemption, Exemptions};
use crate::checks::{Check, Rules};
use crate::journal::{Entry, Event, Reading, View};
use crate::model::checks::{NO_OUTAGE, RESTRICTED};
use crate::model::objects::Service;
use crate::model::{Port, ServiceName, Violation};

/// One end of a connection's way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// These two stand for all ports of each Service that is there.
    Address(IpAddr),
    NodePort(u16),
    /// These two stand for the one port, which clients dial by its own number.
    Front(IpAddr, u16),
    Target(u16),
}

/// By Service, the numbers of the ports or node ports to look at. `None` is all of them.
#[derive(Default)]
struct Due(BTreeMap<ServiceName, Option<BTreeSet<u16>>>);

impl Due {
    fn add(&mut self, name: &ServiceName, port: Option<u16>) {
        match (self.0.get_mut(name), port) {
            (None, _) => drop(self.0.insert(name.clone(), port.map(|port| [port].into()))),
            (Some(Some(ports)), Some(port)) => drop(ports.insert(port)),
            (Some(ports), _) => *ports = None,
        }
    }
}

/// Where an event may change routes, as far as that can be told without knowing the provider. `None` is anywhere.
pub fn touched_by(event: &Event) -> Option<Vec<Place>> {
    match event {
        Event::Object { read: Reading::Service(service), .. } => {
            Some(service.addresses().map(Place::Address).collect())
        }
        _ => None,
    }
}

#[derive(Default)]
struct Touched {
    is_everything: bool,
    places: BTreeSet<Place>,
    services: BTreeSet<ServiceName>,
    /// Something changed that the controller may have written.
    has_write: bool,
    has_step: bool,
    has_settled: bool,
}

/// What has been touched since the last look. Clones share it.
#[derive(Clone)]
pub struct Changes {
    rules: Arc<dyn Rules>,
    touched: Arc<Mutex<Touched>>,
}

impl Changes {
    pub fn new(rules: Arc<dyn Rules>) -> Self {
        Self { rules, touched: Arc::default() }
    }
}

impl Check for Changes {
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        let touched = &mut *self.touched.lock();
        match &entry.event {
            Event::Object { change, .. } if matches!(change.kind.as_str(), "Lease" | "Event") => {
                return Ok(());
            }
            Event::Object { read, .. } => {
                touched.has_write = true;
                if let Reading::Service(service) = read {
                    touched.services.insert(service.name());
                }
            }
            Event::Cloud(change) => {
                touched.has_write |= change.actor == Actor::Controller;
                touched.has_step |= change.actor == Actor::Scenario;
            }
            Event::Edit { after, .. } => {
                // A step may move a Service's pods, and leave the object as it is.
                let name = |key: &str| after["metadata"][key].as_str().unwrap_or_default().to_owned();
                touched.services.insert(ServiceName { namespace: name("namespace"), name: name("name") });
                touched.has_step = true;
                return Ok(());
            }
            Event::Pods { services, .. } => {
                touched.services.extend(services.iter().cloned());
                touched.has_step |= !services.is_empty();
                return Ok(());
            }
            event => {
                touched.has_step |= matches!(event, Event::Drift | Event::Restore(_) | Event::Tampering(_));
                touched.has_settled |= matches!(event, Event::Settled { .. });
                return Ok(());
            }
        }
        match self.rules.touched_by(&entry.event, before) {
            Some(places) => touched.places.extend(places),
            None => touched.is_everything = true,
        }
        Ok(())
    }
}

pub struct Watch {
    changes: Changes,
    exemptions: Exemptions,
    services: BTreeMap<ServiceName, Watched>,
    /// The Services that have been seen at each place.
    index: BTreeMap<Place, BTreeSet<ServiceName>>,
    /// Those whose routes change as health checks go on, by when the next is due.
    unsteady: BTreeMap<Instant, Due>,
    /// Of each port that has served.
    meters: BTreeMap<ServiceName, BTreeMap<Port, Meter>>,
    /// The changes in them that the journal has yet to hear of.
    pub news: Vec<Event>,
}

struct Watched {
    uid: String,
    /// Each that it has had since things last settled, the present one last.
    restrictions: Vec<Restriction>,
}

impl Watch {
    pub fn new(changes: Changes, exemptions: Exemptions) -> Self {
        let (services, index, unsteady, meters, news) = Default::default();
        Self { changes, exemptions, services, index, unsteady, meters, news }
    }

    /// When it has to look again although nothing happens.
    pub fn next_look(&self) -> Option<Instant> {
        self.unsteady.keys().next().copied()
    }

    pub fn losses(&self, now: Duration) -> impl Iterator<Item = (&ServiceName, Port, Loss)> {
        self.meters
            .iter()
            .flat_map(move |(name, ports)| ports.iter().map(move |(port, own)| (name, *port, own.loss(now))))
    }

    /// `step_may_show` says that a step's effect may only now have reached the journal, as on a real cluster.
    pub fn look(&mut self, path: &DataPath, now: Duration, step_may_show: bool) -> Vec<Violation> {
        let touched = std::mem::take(&mut *self.changes.touched.lock());
        let is_controllers = touched.has_write && !touched.has_step && !step_may_show;
        let is_steps = touched.has_step || step_may_show;
        let due = self.due(path, touched);
        let mut violations = Vec::new();
        for (name, ports) in due.0 {
            let Some(service) = path.view.services.get(&name).filter(|own| path.rules.serves(own)) else {
                self.services.remove(&name);
                self.pause(&name, now, |_| true);
                continue;
            };
            // A change of the Service makes all of it due.
            let known = self
                .services
                .get(&name)
                .filter(|_| ports.is_some())
                .and_then(|own| own.restrictions.last().cloned());
            let restriction = known.unwrap_or_else(|| self.take_in(path, service, now));
            violations.extend(self.guard(path, service, is_steps).err());
            violations.extend(self.measure(path, service, &restriction, ports, now, is_controllers));
        }
        violations
    }

    fn due(&mut self, path: &DataPath, touched: Touched) -> Due {
        let Touched { is_everything, mut places, services, has_settled, .. } = touched;
        if has_settled {
            self.services
                .values_mut()
                .for_each(|own| drop(own.restrictions.drain(..own.restrictions.len() - 1)));
            self.index.retain(|_, names| names.iter().any(|name| self.services.contains_key(name)));
        }
        let mut due = Due::default();
        for (name, ports) in
            self.unsteady.extract_if(..=Instant::now(), |_, _| true).flat_map(|(_, due)| due.0)
        {
            match ports {
                Some(ports) => ports.into_iter().for_each(|port| due.add(&name, Some(port))),
                None => due.add(&name, None),
            }
        }
        services.iter().for_each(|name| due.add(name, None));
        if is_everything {
            self.services.keys().for_each(|name| due.add(name, None));
            return due;
        }
        // An address that no Service publishes yet may already lead to one.
        let unknown = places.iter().filter_map(|place| match place {
            Place::Address(address) if !self.index.contains_key(place) => Some(*address),
            _ => None,
        });
        let forwards: Vec<_> = unknown.flat_map(|address| path.cloud.forwards(Some(address))).collect();
        places.extend(forwards.into_iter().map(|forward| Place::NodePort(forward.node_port)));
        for place in places {
            let (indexed, port) = match place {
                Place::Front(address, port) => (Place::Address(address), Some(port)),
                Place::Target(port) => (Place::NodePort(port), Some(port)),
                whole => (whole, None),
            };
            self.index.get(&indexed).into_iter().flatten().for_each(|name| due.add(name, port));
        }
        due
    }

    /// Returns its present restriction.
    fn take_in(&mut self, path: &DataPath, service: &Service, now: Duration) -> Restriction {
        let (name, restriction) = (service.name(), path.restriction(service));
        if self.services.get(&name).is_none_or(|known| known.uid != service.metadata.uid) {
            self.pause(&name, now, |_| true);
            let versions = path.view.recent.versions_of(service).iter().filter(|own| own.is_load_balancer());
            let mut restrictions: Vec<_> = versions.map(|own| path.restriction(own)).collect();
            // What an earlier Service left behind may lead to the same node port, and the controller needs time for it.
            let is_led_to = |own: u16| path.forwards().iter().any(|forward| forward.node_port == own);
            if !restriction.admits_all() && service.ports().filter_map(|(_, own)| own).any(is_led_to) {
                restrictions.insert(0, Restriction::default());
            }
            self.services.insert(name.clone(), Watched { uid: service.metadata.uid.clone(), restrictions });
        }
        if let Some(Watched { restrictions, .. }) = self.services.get_mut(&name) {
            restrictions.retain(|own| *own != restriction);
            restrictions.push(restriction.clone());
        }
        restriction
    }

    /// Where kube-proxy is the filter, a step can open a port by itself, before any controller has had its turn.
    fn guard(&mut self, path: &DataPath, service: &Service, is_steps: bool) -> Result<(), Violation> {
        let binding = self.services.get(&service.name()).map_or(&[][..], |own| &own.restrictions);
        if binding.iter().any(Restriction::admits_all) {
            return Ok(());
        }
        let trial = Trial { path, service, binding, former: &[] };
        match trial.run(path.forwards(), |connection| path.cloud.route(connection)) {
            Ok(Some(until)) => self.unsteady.entry(until).or_default().add(&service.name(), None),
            Ok(None) => {}
            Err(_) if is_steps || path.view.recent.has_drift(service) => {
                self.exemptions
                    .grant(RESTRICTED, if is_steps { Exemption::Edited } else { Exemption::Drift });
                // Once is enough: it is judged again when things have settled.
                self.services
                    .entry(service.name())
                    .and_modify(|own| own.restrictions.insert(0, Restriction::default()));
            }
            Err(violation) => return Err(violation),
        }
        Ok(())
    }

    fn measure(
        &mut self,
        path: &DataPath,
        service: &Service,
        restriction: &Restriction,
        only: Option<BTreeSet<u16>>,
        now: Duration,
        is_controllers: bool,
    ) -> Vec<Violation> {
        let (name, addresses) = (service.name(), path.rules.dialled(service, path.view));
        let is_due = |(port, node_port): &(Port, Option<u16>)| {
            only.as_ref()
                .is_none_or(|due| due.iter().any(|own| *own == port.number || Some(*own) == *node_port))
        };
        let ports = Vec::from_iter(service.ports().filter(is_due));
        let node_ports = ports.iter().filter_map(|(_, own)| *own).map(Place::NodePort);
        for place in addresses.iter().copied().map(Place::Address).chain(node_ports) {
            let names = self.index.entry(place).or_default();
            if !names.contains(&name) {
                names.insert(name.clone());
            }
        }
        if only.is_none() {
            let wanted = BTreeSet::from_iter(ports.iter().map(|(port, _)| *port));
            self.pause(&name, now, |port| !wanted.contains(&port));
        }
        let is_closed = |to: &IpAddr| restriction.guest(*to, path.rules.is_public(*to, path.view)).is_none();
        let is_closed = !addresses.is_empty() && addresses.iter().all(is_closed);
        let mut violations = Vec::new();
        for (port, node_port) in ports {
            let delivery = match path.welcome_connections(service, restriction, &addresses, port).first() {
                Some(connection) => Delivery::new(path.cloud.route(*connection), node_port),
                None => Delivery::refused("it is no longer published"),
            };
            if let Some(until) = delivery.steady_until {
                self.unsteady.entry(until).or_default().add(&name, Some(port.number));
            }
            let health = (!is_closed).then(|| delivery.health());
            let has_meter = self.meters.get(&name).is_some_and(|ports| ports.contains_key(&port));
            if !has_meter && health.is_none_or(|health| health == Health::Down) {
                continue;
            }
            let before =
                self.meters.entry(name.clone()).or_default().entry(port).or_default().record(health, now);
            if before != health && (before.is_some() || health != Some(Health::Down)) {
                self.news.push(Event::Traffic { service: name.clone(), port, health, why: delivery.why() });
            }
            if is_controllers && health == Some(Health::Down) && before.is_some_and(|own| own != Health::Down)
            {
                match outage::judge(path, service, (port, node_port), &delivery.why()) {
                    Ok(cause) => self.exemptions.grant(NO_OUTAGE, cause),
                    Err(violation) => violations.push(violation),
                }
            }
        }
        violations
    }

    fn pause(&mut self, name: &ServiceName, now: Duration, is_unwanted: impl Fn(Port) -> bool) {
        let meters = self.meters.get_mut(name).into_iter().flatten();
        for (&port, meter) in meters.filter(|(port, _)| is_unwanted(**port)) {
            let paused = |_| Event::Traffic { service: name.clone(), port, health: None, why: String::new() };
            self.news.extend(meter.record(None, now).map(paused));
        }
    }
}
