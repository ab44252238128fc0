//! Which `LoadBalancer` objects a Service should have. This only decides.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::backend::Backend;
use super::ledger::Ledger;
use super::place::{self, Place};
use super::range::{Range, Unusable};
use super::resources::{Balancer, BalancerSpec, HttpUpdater, SERVICE_PORT, Target};
use super::service::Service;
use super::updater::Protocol;
use crate::runtime::events::Event;
use crate::service::Port;

pub struct Situation<'a> {
    pub service: &'a Service,
    pub range: Result<Range, Unusable>,
    pub hosts: &'a [Arc<str>],
    /// The Service's objects that are not being deleted.
    pub objects: Vec<Arc<Balancer>>,
    /// Those that are.
    pub leaving: Vec<Arc<Balancer>>,
    pub ledger: &'a Ledger,
    /// Finds any object by name, in the Service's namespace.
    pub named: &'a dyn Fn(&str) -> Option<Arc<Balancer>>,
}

#[derive(Default)]
pub struct Plan {
    /// In the order of the Service's ports.
    pub served: Vec<Served>,
    pub surplus: Vec<Arc<Balancer>>,
    pub warnings: BTreeSet<Event>,
    /// Another holds a port or a name that the Service needs.
    pub waits: bool,
    /// The status is another controller's, or holds the port of an object that is about to go and be made again.
    pub keeps_status: bool,
}

pub struct Served {
    /// The Service's port, as [`SERVICE_PORT`] has it.
    pub label: String,
    pub slot: Slot,
    pub place: Place,
    pub spec: BalancerSpec,
}

impl Served {
    /// The object, if it is as planned already.
    pub fn unchanged(&self) -> Option<&Balancer> {
        let Slot::Existing(object) = &self.slot else { return None };
        (object.spec == self.spec && object.metadata.annotation(SERVICE_PORT) == Some(&self.label))
            .then_some(object)
    }

    /// Whether clients of this place reach the right node port.
    pub fn is_met_by(&self, backend: &Backend) -> bool {
        let node_port = backend.servers.first().map(|server| server.port.into());
        backend.place == self.place && node_port == self.spec.targets.first().map(|target| target.port)
    }
}

pub enum Slot {
    Existing(Arc<Balancer>),
    /// The name to create.
    New(String),
}

/// A port of the Service that a proxy can carry.
struct Wanted {
    label: String,
    protocol: Protocol,
    node_port: u16,
    object: Option<Arc<Balancer>>,
}

impl Situation<'_> {
    pub fn plan(&self) -> Plan {
        let mut plan = Plan { surplus: self.objects.clone(), ..Plan::default() };
        // A Service with no class may be another controller's. A status of ours always has ports.
        plan.keeps_status =
            self.range.is_err() && self.objects.is_empty() && self.service.published().next().is_none();
        if !self.service.wants_serving() {
            return plan;
        }
        self.warn_of_all_ports(&mut plan);
        let mut wanted: Vec<_> =
            self.service.spec.ports.iter().filter_map(|port| plan.carried(port)).collect();
        pair(&mut wanted, &mut plan.surplus);
        for port in wanted {
            match self.serve(&port, &mut plan) {
                Some(served) => plan.served.push(served),
                None => plan.surplus.extend(port.object),
            }
        }
        plan
    }

    fn warn_of_all_ports(&self, plan: &mut Plan) {
        if let Err(unusable) = &self.range {
            plan.warn("NoUsableConfig", &unusable.to_string());
        }
        if self.hosts.is_empty() {
            plan.warn(
                "NoTargets",
                "no node is Ready, has an IP address and may get traffic; any last targets stay",
            );
        }
        if self.service.restricts_sources() {
            plan.warn(
                "SourceRangesIgnored",
                "the updater cannot restrict sources, so every client may connect",
            );
        }
        if self.service.is_local() {
            plan.warn(
                "LocalPolicyIgnored",
                "externalTrafficPolicy is Local, but the proxy has no health checks: nodes without a pod get traffic too",
            );
        }
    }

    fn serve(&self, port: &Wanted, plan: &mut Plan) -> Option<Served> {
        let targets = self.targets(port)?;
        let slot = match &port.object {
            Some(object) => Slot::Existing(object.clone()),
            None => Slot::New(self.new_name(plan)?),
        };
        let in_range = self.range.as_ref().ok().and_then(|range| {
            let place = self.pick(range, port, plan);
            if place.is_none() {
                plan.waits = true;
                plan.warn("NoFreePort", &format!("port {} waits for a free port in {range}", port.label));
            }
            Some((place?, range.config.metadata.name.to_string()))
        });
        let (place, config_name) = in_range.or_else(|| self.stay(port))?;
        let spec = BalancerSpec {
            config_name,
            http_updater: HttpUpdater { url: place.updater.clone().into() },
            host: place.host.to_string(),
            port: place.port.into(),
            protocol: place.protocol.to_string(),
            targets,
        };
        Some(Served { label: port.label.clone(), slot, place, spec })
    }

    /// With no eligible node the last ones stay: the control plane may merely have lost sight of them.
    fn targets(&self, port: &Wanted) -> Option<Vec<Target>> {
        let target = |host: &Arc<str>| Target { host: host.clone(), port: port.node_port.into() };
        if !self.hosts.is_empty() {
            return Some(self.hosts.iter().map(target).collect());
        }
        let last = &port.object.as_ref()?.spec;
        Backend::of(last).ok().map(|_| last.targets.iter().map(|last| target(&last.host)).collect())
    }

    /// The Service's name, as upstream; then `name.2` and so on, which no Service can have.
    fn new_name(&self, plan: &mut Plan) -> Option<String> {
        let base = &self.service.metadata.name;
        let is_planned =
            |name: &String| plan.served.iter().any(|s| matches!(&s.slot, Slot::New(new) if new == name));
        let is_used = |name: &String| self.objects.iter().any(|object| *object.metadata.name == **name);
        let mut names =
            std::iter::once(base.to_string()).chain((2..).map(|number| format!("{base}.{number}")));
        let name = names.find(|name| !is_used(name) && !is_planned(name))?;
        let Some(holder) = (self.named)(&name).or_else(|| self.replaced()) else { return Some(name) };
        let is_own = holder.owner() == Some(&self.service.metadata.uid);
        plan.waits = true;
        plan.keeps_status |= is_own && holder.other_finalizers().next().is_none();
        let why =
            if holder.metadata.is_deleting() { "is still being deleted" } else { "is not this Service's" };
        plan.warn("NameTaken", &format!("the LoadBalancer {} {why}", holder.metadata));
        None
    }

    /// An object that is about to give back a published port. Only their order says which of those ports is whose,
    /// so none is picked until all are back.
    fn replaced(&self) -> Option<Arc<Balancer>> {
        let is_replaced = |object: &&Arc<Balancer>| {
            object.other_finalizers().next().is_none()
                && place::port(object.spec.port).is_ok_and(|port| self.service.shows_port(port))
        };
        self.leaving.iter().find(is_replaced).cloned()
    }

    /// The port that it has; else one that the Service has shown to clients; else the lowest.
    fn pick(&self, range: &Range, port: &Wanted, plan: &Plan) -> Option<Place> {
        let object = port.object.as_deref();
        let at = |number| range.place(number, port.protocol);
        let is_unplanned = |place: &Place| {
            let shares_proxy = |other: &Place| other.host == place.host || other.updater == place.updater;
            !plan.served.iter().any(|served| served.place.port == place.port && shares_proxy(&served.place))
        };
        let kept = object.and_then(|object| {
            let number = place::port(object.spec.port).ok().filter(|number| range.ports.contains(number))?;
            Some(at(number)).filter(|place| self.ledger.rival(object, place).is_none())
        });
        kept.filter(is_unplanned).or_else(|| {
            let shown = self.service.published().filter(|(_, _, protocol)| *protocol == port.protocol);
            let shown = shown.map(|(_, number, _)| number).filter(|number| range.ports.contains(number));
            let is_free =
                self.ledger.free_ports(at(*range.ports.start()), &self.service.metadata.uid, object);
            shown.chain(range.ports.clone()).filter(is_free).map(at).find(is_unplanned)
        })
    }

    /// Where the config offers nothing, an object goes on serving where it is.
    fn stay(&self, port: &Wanted) -> Option<(Place, String)> {
        let object = port.object.as_ref()?;
        let places = Place::of(&object.spec).into_iter().chain(Place::recorded(object).into_iter().rev());
        let mut places = places.map(|place| Place { protocol: port.protocol, ..place });
        let place =
            places.find(|at| place::host(&at.host).is_ok() && self.ledger.rival(object, at).is_none())?;
        Some((place, object.spec.config_name.clone()))
    }
}

impl Plan {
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
}

/// Gives each port the object that was made for it, or else one that is left over, so that clients keep their port.
fn pair(wanted: &mut [Wanted], objects: &mut Vec<Arc<Balancer>>) {
    // A create that lands late can leave a port with two objects. The one in force goes first.
    objects.sort_by_cached_key(|object| Place::recorded(object).is_empty());
    let likenesses: [fn(&Wanted, &Balancer) -> bool; 4] = [
        |port, object| object.metadata.annotation(SERVICE_PORT) == Some(&port.label),
        |port, object| {
            has_protocol(port, object)
                && object.spec.targets.iter().any(|to| to.port == i64::from(port.node_port))
        },
        has_protocol,
        |_, _| true,
    ];
    for is_like in likenesses {
        for port in wanted.iter_mut().filter(|port| port.object.is_none()) {
            port.object =
                objects.iter().position(|object| is_like(port, object)).map(|at| objects.remove(at));
        }
    }
}

fn has_protocol(port: &Wanted, object: &Balancer) -> bool {
    Protocol::parse(&object.spec.protocol) == Some(port.protocol)
}
