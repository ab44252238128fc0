//! Who holds which port, on every proxy. It makes no request and reads no clock.
//!
//! A port is held from the moment it is picked until no spec asks for it, no updater may have it, and no status
//! shows it. A late write or a user can still put one port into two specs, so claims are ranked as well, and only
//! the first in rank is ever pushed.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::backend::Backend;
use super::place::Place;
use super::resources::Balancer;
use super::service::Service;
use super::updater::{Protocol, Updater};
use crate::runtime::object::{Name, Uid};

/// Where a set of claims comes from. Each is replaced as a whole.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A `LoadBalancer` object's spec and record.
    Object(Uid),
    /// An object's record that is being written.
    Recording(Name),
    /// A Service's status.
    Status(Uid),
    /// What a Service's objects are being given.
    Picking(Uid),
}

/// The strongest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Basis {
    Recorded,
    Published,
    Asked,
    Picked,
}

#[derive(Clone, PartialEq)]
pub struct Claim {
    /// A status does not say.
    updater: Option<Updater>,
    host: Arc<str>,
    pub port: u16,
    protocol: Protocol,
    basis: Basis,
    /// The object that claims, by age and name.
    object: Option<(Option<Timestamp>, Name)>,
    pub service: Option<Uid>,
}

impl Claim {
    pub fn of_object(object: &Balancer, allows_names: bool) -> Vec<Self> {
        let mut claims: Vec<_> =
            Place::recorded(object).iter().map(|place| Self::recorded(object, place)).collect();
        // A Service's object keeps its port while it has no target.
        let is_valid = object.owner().is_some() || Backend::of(&object.spec, allows_names).is_ok();
        let asked = Place::of(&object.spec).ok().filter(|_| is_valid && !object.metadata.is_deleting());
        claims.extend(asked.map(|place| Self { basis: Basis::Asked, ..Self::recorded(object, &place) }));
        claims
    }

    pub fn recorded(object: &Balancer, place: &Place) -> Self {
        Self {
            object: Some((object.metadata.creation_timestamp, object.metadata.full_name())),
            ..Self::at(place, Basis::Recorded, object.owner())
        }
    }

    pub fn picked(service: &Uid, place: &Place) -> Self {
        Self::at(place, Basis::Picked, Some(service))
    }

    pub fn of_status(service: &Service) -> Vec<Self> {
        let claim = |(host, port, protocol): (&Arc<str>, _, _)| Self {
            updater: None,
            host: host.clone(),
            port,
            protocol,
            basis: Basis::Published,
            object: None,
            service: Some(service.metadata.uid.clone()),
        };
        service.published().map(claim).collect()
    }

    fn at(place: &Place, basis: Basis, service: Option<&Uid>) -> Self {
        let Place { updater, host, port, protocol } = place.clone();
        Self { updater: Some(updater), host, port, protocol, basis, object: None, service: service.cloned() }
    }

    pub fn object(&self) -> Option<&Name> {
        self.object.as_ref().map(|(_, name)| name)
    }

    /// Whether it keeps from others all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        (&self.host, self.port, &self.service) == (&other.host, other.port, &other.service)
            && (other.updater.is_none() || self.updater == other.updater)
    }

    /// One proxy may have several hosts, and one host several URLs.
    fn is_on(&self, updater: Option<&Updater>, host: &str) -> bool {
        (updater.is_some() && self.updater.as_ref() == updater) || (*self.host == *host && !host.is_empty())
    }

    fn shares_proxy(&self, place: &Place) -> bool {
        self.is_on(Some(&place.updater), &place.host)
    }

    /// Whether two claims on one port number exclude each other.
    fn contends_with(&self, other: &Self) -> bool {
        self.protocol == other.protocol && self.is_on(other.updater.as_ref(), &other.host)
    }

    /// Whether it is the Service's own, as opposed to that of one of its objects.
    fn is_by(&self, service: Option<&Uid>) -> bool {
        self.object.is_none() && self.service.as_ref() == service
    }

    fn rank(&self) -> impl Ord {
        (self.basis, &self.object)
    }
}

#[derive(Default)]
pub struct PortAllocator {
    by_source: BTreeMap<Source, BTreeMap<u16, Vec<Claim>>>,
    by_port: BTreeMap<u16, Vec<(Source, Claim)>>,
}

impl PortAllocator {
    /// Returns the claims that came or went.
    pub fn set(&mut self, source: Source, claims: Vec<Claim>) -> Vec<Claim> {
        let before = self.by_source.remove(&source).unwrap_or_default();
        let mut after = BTreeMap::<u16, Vec<Claim>>::new();
        claims.into_iter().for_each(|claim| after.entry(claim.port).or_default().push(claim));
        let mut changed = Vec::new();
        for (own, other) in [(&before, &after), (&after, &before)] {
            let is_in_both = |claim: &&Claim| other.get(&claim.port).is_some_and(|all| all.contains(claim));
            changed.extend(own.values().flatten().filter(|claim| !is_in_both(claim)).cloned());
        }
        for claim in &changed {
            let held = self.by_port.entry(claim.port).or_default();
            held.retain(|(from, _)| *from != source);
            held.extend(
                after.get(&claim.port).into_iter().flatten().map(|own| (source.clone(), own.clone())),
            );
        }
        if !after.is_empty() {
            self.by_source.insert(source, after);
        }
        changed
    }

    /// The claims on this port number, on any proxy.
    pub fn on_port(&self, port: u16) -> impl Iterator<Item = &Claim> {
        self.by_port.get(&port).into_iter().flatten().map(|(_, claim)| claim)
    }

    /// Tells whether a port of the proxy at `proxy` may be given to `object`, or to a new object, of `service`. The
    /// protocol plays no part. It is asked about every port that is taken, so it copies nothing.
    pub fn free_ports(
        &self,
        proxy: Place,
        service: &Uid,
        object: Option<&Balancer>,
    ) -> impl Fn(&u16) -> bool {
        let own = object.map(|object| object.metadata.full_name());
        move |port| {
            let is_own = |claim: &Claim| {
                claim.is_by(Some(service)) || (own.is_some() && claim.object() == own.as_ref())
            };
            self.on_port(*port).filter(|claim| claim.shares_proxy(&proxy)).all(is_own)
        }
    }

    /// The strongest claim that keeps `object` from listening at `place`.
    pub fn rival(&self, object: &Balancer, place: &Place) -> Option<&Claim> {
        let name = object.metadata.full_name();
        let own: Vec<_> = self.on_port(place.port).filter(|claim| claim.object() == Some(&name)).collect();
        // An object that moves keeps its rank against those that it kept waiting, and against no others.
        let is_outranked =
            |other: &Claim| own.iter().any(|own| own.contends_with(other) && own.rank() <= other.rank());
        self.clashing(place)
            .filter(|other| other.object() != Some(&name) && !other.is_by(object.owner()))
            .filter(|other| !is_outranked(other))
            .min_by_key(|other| other.rank())
    }

    pub fn is_published_by(&self, place: &Place, service: &Uid) -> bool {
        self.clashing(place).any(|claim| claim.basis == Basis::Published && claim.is_by(Some(service)))
    }

    pub fn is_published_by_another(&self, place: &Place, service: &Uid) -> bool {
        self.clashing(place).any(|claim| claim.basis == Basis::Published && !claim.is_by(Some(service)))
    }

    fn clashing<'a>(&'a self, place: &Place) -> impl Iterator<Item = &'a Claim> {
        self.on_port(place.port).filter(|claim| claim.protocol == place.protocol && claim.shares_proxy(place))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::providers::paperlb::resources::FINALIZER;

    fn object(name: &str, year: u32, host: &str, protocol: &str) -> Balancer {
        serde_json::from_value(json!({
            "metadata": {
                "name": name, "uid": name, "resourceVersion": "1", "creationTimestamp": format!("{year}-01-01T00:00:00Z"),
            },
            "spec": {
                "httpUpdater": {"url": format!("http://{name}.invalid/")}, "host": host, "port": 9000,
                "protocol": protocol, "targets": [{"host": "192.0.2.1", "port": 80}],
            },
        }))
        .unwrap()
    }

    fn winners(objects: &[&Balancer]) -> Vec<String> {
        let mut ports = PortAllocator::default();
        for object in objects {
            ports.set(Source::Object(object.metadata.uid.clone()), Claim::of_object(object, false));
        }
        let wins = |object: &&&Balancer| ports.rival(object, &Place::of(&object.spec).unwrap()).is_none();
        objects.iter().filter(wins).map(|object| object.metadata.name.to_string()).collect()
    }

    #[test]
    fn the_older_object_wins_unless_only_the_younger_may_be_in_force() {
        let (old, mut young) = (object("z", 2020, "lb", "TCP"), object("a", 2021, "LB", "tcp"));
        assert_eq!(winners(&[&old, &young]), ["z"]);
        young.metadata.finalizers.push(FINALIZER.into());
        assert_eq!(winners(&[&old, &young]), ["a"]);
    }

    #[test]
    fn another_proxy_or_protocol_is_no_rival() {
        let all = [
            object("a", 2020, "lb", "TCP"),
            object("b", 2020, "lb", "UDP"),
            object("c", 2020, "other", "TCP"),
        ];
        assert_eq!(winners(&all.each_ref()), ["a", "b", "c"]);
    }

    #[test]
    fn a_picked_port_is_free_only_for_its_service_until_it_is_let_go() {
        let place = Place::of(&object("a", 2020, "lb", "TCP").spec).unwrap();
        let (mut ports, [first, second]) = (PortAllocator::default(), ["first", "second"].map(Uid::from));
        ports.set(Source::Picking(first.clone()), vec![Claim::picked(&first, &place)]);
        let is_free = |ports: &PortAllocator, service: &Uid| {
            ports.free_ports(place.clone(), service, None)(&place.port)
        };
        assert!(is_free(&ports, &first) && !is_free(&ports, &second));
        ports.set(Source::Picking(first), Vec::new());
        assert!(is_free(&ports, &second));
    }
}
