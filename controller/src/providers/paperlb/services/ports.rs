//! Gives each port of a Service an object, a place on a proxy, and targets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use super::decide::Observed;
use crate::providers::paperlb::backend::Backend;
use crate::providers::paperlb::place::{self, Place};
use crate::providers::paperlb::range::Range;
use crate::providers::paperlb::resources::{Balancer, BalancerSpec, HttpUpdater, SERVICE_PORT, Target};
use crate::providers::paperlb::service::Service;
use crate::providers::paperlb::targets::{self, Candidate};
use crate::providers::paperlb::updater::Protocol;
use crate::runtime::events::Event;
use crate::service::Port;

#[derive(Default)]
pub struct Assignment {
    /// In the order of the Service's ports.
    pub assigned: Vec<(Slot, Assigned)>,
    pub surplus: Vec<Arc<Balancer>>,
    pub warnings: BTreeSet<Event>,
    /// Another holds a port or a name that the Service needs.
    pub waits: bool,
    /// The status holds the port of an object that is about to go and be made again.
    pub holds_status: bool,
}

pub enum Slot {
    Existing(Arc<Balancer>),
    /// The name to create.
    New(String),
}

#[derive(Clone)]
pub struct Assigned {
    /// The Service's port, as [`SERVICE_PORT`] has it.
    pub label: String,
    pub place: Place,
    pub spec: BalancerSpec,
    /// `None` while the port is closed. It keeps its place meanwhile.
    pub backend: Option<Arc<Backend>>,
}

/// A port of the Service that a proxy can carry.
struct Wanted {
    label: String,
    protocol: Protocol,
    node_port: u16,
    object: Option<Arc<Balancer>>,
}

struct Assigner<'a> {
    service: &'a Service,
    observed: &'a Observed<'a>,
    outcome: Assignment,
    hosts: Vec<Arc<str>>,
    is_restricted: bool,
    /// The places given so far, by port number.
    given: BTreeMap<u16, Vec<Place>>,
    /// The names of the Service's objects, and those given so far.
    names: BTreeSet<String>,
    /// No name with a lower suffix is free.
    suffix: u32,
    /// The ports to try for a new object, by protocol, the best first. Each is tried once.
    untried: BTreeMap<Protocol, Box<dyn Iterator<Item = u16> + 'a>>,
    /// An object that is about to give back a published port. Only their order says which of those ports is whose,
    /// so none is picked until all are back.
    replaced: Option<&'a Arc<Balancer>>,
}

impl Assignment {
    pub fn of(service: &Service, observed: &Observed) -> Self {
        let mut outcome = Self { surplus: observed.objects.clone(), ..Self::default() };
        if !service.wants_serving() {
            return outcome;
        }
        if let Err(unusable) = &observed.range {
            outcome.warn("NoUsableConfig", &unusable.to_string());
        }
        let unenforceable = service.restriction().unenforceable();
        unenforceable.iter().for_each(|why| outcome.warn("SourceRangesUnsupported", why));
        service.idle_settings().for_each(|why| outcome.warn("FieldIgnored", &why));
        let mut wanted: Vec<_> = service.spec.ports.iter().filter_map(|port| outcome.carried(port)).collect();
        pair(&mut wanted, &mut outcome.surplus);
        let is_replaced = |object: &&Arc<Balancer>| {
            object.other_finalizers().next().is_none()
                && place::port(object.spec.port).is_ok_and(|port| service.shows_port(port))
        };
        let mut assigner = Assigner {
            service,
            observed,
            hosts: outcome.hosts(service, observed),
            outcome,
            is_restricted: unenforceable.is_some(),
            given: BTreeMap::new(),
            names: observed.objects.iter().map(|object| object.metadata.name.to_string()).collect(),
            suffix: 1,
            untried: BTreeMap::new(),
            replaced: observed.terminating.iter().find(is_replaced),
        };
        for port in wanted {
            match assigner.assign(&port) {
                Some(assigned) => assigner.outcome.assigned.push(assigned),
                None => assigner.outcome.surplus.extend(port.object),
            }
        }
        assigner.outcome
    }

    fn warn(&mut self, reason: &'static str, message: &str) {
        self.warnings.insert(Event::warning(reason, message));
    }

    fn carried(&mut self, port: &Port) -> Option<Wanted> {
        let label = format!("{}/{}", port.port, port.protocol);
        match (Protocol::parse(&port.protocol), port.node_port) {
            (None, _) => self.warn("UnsupportedPort", &format!("port {label} is neither TCP nor UDP")),
            (_, 0) => self.warn("UnsupportedPort", &format!("port {label} has no node port")),
            (Some(protocol), node_port) => return Some(Wanted { label, protocol, node_port, object: None }),
        }
        None
    }

    fn hosts(&mut self, service: &Service, observed: &Observed) -> Vec<Arc<str>> {
        match observed
            .pods
            .map(|pods| pods.as_ref().map(|pods| targets::local_hosts(service, observed.nodes, pods)))
        {
            None => {}
            Some(Ok(Some(hosts))) => return hosts,
            Some(Ok(None)) => self.warn(
                "NoLocalEndpoints",
                "externalTrafficPolicy is Local, and no node that may get traffic has a ready pod",
            ),
            Some(Err(error)) => self.warn(
                "LocalPolicyIgnored",
                &format!("externalTrafficPolicy is Local, but nodes without a pod get traffic too: {error}"),
            ),
        }
        let hosts = targets::hosts(service, observed.nodes);
        if hosts.is_empty() {
            self.warn(
                "NoTargets",
                "no node is Ready, has an address of the Service's IP family and may get traffic; the last targets stay while their Nodes exist",
            );
        }
        hosts
    }
}

impl<'a> Assigner<'a> {
    fn assign(&mut self, port: &Wanted) -> Option<(Slot, Assigned)> {
        let targets = self.targets(port);
        let is_open = !self.is_restricted && !targets.is_empty();
        let slot = match &port.object {
            Some(object) => Slot::Existing(object.clone()),
            None if is_open && self.observed.range.is_ok() => Slot::New(self.free_name()?),
            None => return None,
        };
        let in_range = self.observed.range.as_ref().ok().and_then(|range| {
            let place = self.outside(range, port).or_else(|| self.pick(range, port));
            if place.is_none() {
                self.outcome.waits = true;
                self.outcome
                    .warn("NoFreePort", &format!("port {} waits for a free port in {range}", port.label));
            }
            Some((place?, range.config.metadata.name.to_string()))
        });
        let (place, config_name) = in_range.or_else(|| self.stay(port))?;
        let spec = BalancerSpec {
            config_name,
            http_updater: HttpUpdater { url: place.updater.to_string() },
            host: place.host.to_string(),
            port: place.port.into(),
            protocol: place.protocol.to_string(),
            targets,
        };
        self.given.entry(place.port).or_default().push(place.clone());
        if let Slot::New(name) = &slot {
            self.names.insert(name.clone());
        }
        let backend = Backend::at(place.clone(), &spec.targets).ok().filter(|_| is_open).map(Arc::new);
        Some((slot, Assigned { label: port.label.clone(), place, spec, backend }))
    }

    /// With no eligible node the last ones stay, as the control plane may merely have lost sight of them. The address
    /// of a deleted Node goes to a stranger next.
    fn targets(&self, port: &Wanted) -> Vec<Target> {
        let target = |host: &Arc<str>| Target { host: host.clone(), port: port.node_port.into() };
        if !self.hosts.is_empty() {
            return self.hosts.iter().map(target).collect();
        }
        let existing: BTreeSet<&IpAddr> = self.observed.nodes.iter().flat_map(Candidate::addresses).collect();
        let last = port.object.iter().flat_map(|object| &object.spec.targets).map(|last| &last.host);
        last.filter(|host| host.parse::<IpAddr>().is_ok_and(|address| existing.contains(&address)))
            .map(target)
            .collect()
    }

    /// The Service's name, as upstream; then `name.2` and so on, which no Service can have.
    fn free_name(&mut self) -> Option<String> {
        let base = &self.service.metadata.name;
        let name_with = |suffix| if suffix == 1 { base.to_string() } else { format!("{base}.{suffix}") };
        self.suffix = (self.suffix..).find(|suffix| !self.names.contains(&name_with(*suffix)))?;
        let name = name_with(self.suffix);
        let Some(holder) = (self.observed.named)(&name).or(self.replaced.cloned()) else { return Some(name) };
        let is_own = holder.owner() == Some(&self.service.metadata.uid);
        self.outcome.waits = true;
        self.outcome.holds_status |=
            is_own && self.observed.shows_configured_host && holder.other_finalizers().next().is_none();
        let why =
            if holder.metadata.is_deleting() { "is still being deleted" } else { "is not this Service's" };
        // That of a Service which has just been deleted and made again is about to go.
        if holder.owner().is_none() || self.observed.is_overdue {
            self.outcome.warn("NameTaken", &format!("the LoadBalancer {} {why}", holder.metadata));
        }
        None
    }

    /// A port that clients use stays where it is when only the range has changed.
    fn outside(&mut self, range: &Range, port: &Wanted) -> Option<Place> {
        let object =
            port.object.as_ref().filter(|object| *object.spec.config_name == *range.config.metadata.name)?;
        let number = place::port(object.spec.port).ok().filter(|number| !range.ports.contains(number))?;
        let (place, ports) = (range.place(number, port.protocol), self.observed.ports);
        let is_in_use = Place::of(&object.spec).is_ok_and(|own| own == place)
            && ports.is_published_by(&place, &self.service.metadata.uid)
            && ports.rival(object, &place).is_none()
            && !self.given.contains_key(&number);
        is_in_use.then(|| {
            let (label, name) = (&port.label, &object.metadata);
            let message = format!(
                "port {label} stays at {number}, outside the range {range}; delete the LoadBalancer {name} to move it"
            );
            self.outcome.warn("PortOutOfRange", &message);
            place
        })
    }

    /// The port that it has; else one that the Service has shown to clients; else the lowest.
    fn pick(&mut self, range: &'a Range, port: &Wanted) -> Option<Place> {
        let (Self { service, observed, .. }, object) = (&*self, port.object.as_deref());
        let (service, ports, given) = (*service, observed.ports, &self.given);
        let at = |number| range.place(number, port.protocol);
        let is_not_given = |place: &Place| {
            let mut others = given.get(&place.port).into_iter().flatten();
            !others.any(|other| other.host == place.host || other.updater == place.updater)
        };
        let kept = object.and_then(|object| {
            let number = place::port(object.spec.port).ok().filter(|number| range.ports.contains(number))?;
            Some(at(number)).filter(|place| ports.rival(object, place).is_none())
        });
        if let Some(kept) = kept.filter(is_not_given) {
            return Some(kept);
        }
        let protocol = port.protocol;
        let candidates = move || {
            let shown = service.published().filter(move |(_, _, own)| *own == protocol);
            shown
                .map(|(_, number, _)| number)
                .filter(|number| range.ports.contains(number))
                .chain(range.ports.clone())
        };
        let is_free = ports.free_ports(at(*range.ports.start()), &service.metadata.uid, object);
        let untried = self.untried.entry(protocol).or_insert_with(|| Box::new(candidates()));
        // What an object itself holds is free for it alone, so another may have passed that over.
        let held = object.into_iter().flat_map(Place::recorded).map(|place| place.port);
        let held = held.filter(|number| range.ports.contains(number));
        held.chain(untried).filter(is_free).map(at).find(is_not_given)
    }

    /// Where the config offers nothing, an object goes on serving where it is.
    fn stay(&self, port: &Wanted) -> Option<(Place, String)> {
        let object = port.object.as_ref()?;
        let places = Place::of(&object.spec).into_iter().chain(Place::recorded(object).into_iter().rev());
        let mut places =
            places.map(|place| Place { protocol: port.protocol, updater: place.updater.public(), ..place });
        let place = places
            .find(|at| place::host(&at.host).is_ok() && self.observed.ports.rival(object, at).is_none())?;
        Some((place, object.spec.config_name.clone()))
    }
}

/// Gives each port the object that was made for it, or else one that is left over, so that clients keep their port.
fn pair(wanted: &mut [Wanted], objects: &mut Vec<Arc<Balancer>>) {
    // A create that lands late can leave a port with two objects. The one in force goes first.
    objects.sort_by_cached_key(|object| Place::recorded(object).is_empty());
    let protocol = |object: &Balancer| Protocol::parse(&object.spec.protocol);
    let label = |object: &Balancer| object.metadata.annotation(SERVICE_PORT).map(String::from);
    let node_port = |object: &Balancer| Some((protocol(object)?, object.spec.targets.first()?.port));
    pair_by(wanted, objects, |port| port.label.clone(), label);
    pair_by(wanted, objects, |port| (port.protocol, port.node_port.into()), node_port);
    pair_by(wanted, objects, |port| port.protocol, protocol);
    pair_by(wanted, objects, |_| (), |_| Some(()));
}

fn pair_by<K: Ord>(
    wanted: &mut [Wanted],
    objects: &mut Vec<Arc<Balancer>>,
    of_port: impl Fn(&Wanted) -> K,
    of_object: impl Fn(&Balancer) -> Option<K>,
) {
    let mut unpaired = BTreeMap::<K, VecDeque<&mut Wanted>>::new();
    for port in wanted.iter_mut().filter(|port| port.object.is_none()) {
        unpaired.entry(of_port(port)).or_default().push_back(port);
    }
    objects.retain(|object| {
        let port = of_object(object).and_then(|key| unpaired.get_mut(&key)?.pop_front());
        port.map(|port| port.object = Some(object.clone())).is_none()
    });
}

impl Slot {
    pub fn object(&self) -> Option<&Arc<Balancer>> {
        match self {
            Self::Existing(object) => Some(object),
            Self::New(_) => None,
        }
    }
}

impl Assigned {
    pub fn is_stored_in(&self, object: &Balancer) -> bool {
        object.spec == self.spec && object.metadata.annotation(SERVICE_PORT) == Some(&self.label)
    }
}

impl fmt::Display for Assigned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}:{} of {}", self.label, self.spec.host, self.spec.port, self.spec.http_updater.url)
    }
}
