//! The right outcome on Equinix Metal, under one scenario's controller settings.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::audit::{Audit, trouble};
use super::balancers::{self, ID_ANNOTATION};
use super::dangling::DanglingRoutes;
use super::history::History;
use super::inventory::{Inventory, Reservation, device_id};
use super::metallb::Config;
use super::settings::{Mode, Settings, parse_address};
use super::{control_plane, elastic, foreign, nodes, outline};
use crate::checks::duties::{Duties, STANDARD_FINALIZER};
use crate::checks::explained::{Cause, Reason, Trouble};
use crate::checks::settled::Assessment;
use crate::checks::traffic::{self, Place, Restriction};
use crate::checks::{AddressRules, Check, Claims, Exemption, Exemptions, Rules, TrafficRules};
use crate::journal::{Entry, Event, View};
use crate::model::checks::SERVED;
use crate::model::objects::{Node, Service};
use crate::model::{Scenario, ServiceName, Violation, items, text};

pub struct EquinixRules {
    duties: Duties,
    settings: Arc<Settings>,
    history: Arc<Mutex<History>>,
}

/// Keeps the history, and runs the checks that need it at each change.
struct Historian {
    history: Arc<Mutex<History>>,
    routes: DanglingRoutes,
}

impl Check for Historian {
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        let history = &mut *self.history.lock();
        history.take_in(entry, before);
        foreign::check(entry, before, history)?;
        self.routes.check(entry, before, history)
    }

    fn forget_all_but(&mut self, now: &View, uids: &BTreeSet<String>) {
        self.history.lock().forget_all_but(now, uids);
        self.routes.forget_all_but(now, uids);
    }
}

impl EquinixRules {
    pub fn new(scenario: &Scenario) -> Self {
        let settings = Arc::new(Settings::read(scenario));
        let mut duties = Duties::read(&scenario.controller.args);
        duties.serves_services &= !matches!(settings.mode, Mode::Off);
        Self { duties, history: Arc::new(History::new(settings.clone()).into()), settings }
    }

    /// The mirror is among them only behind a managed load balancer.
    fn audit<'a>(&self, view: &'a View, history: &'a History) -> Audit<'a> {
        let services = view.services.values().filter(|service| {
            self.duties.claims(service)
                && !service.metadata.is_deleting()
                && !(self.settings.eip_tag.is_some() && self.settings.is_mirror(service))
        });
        Audit::new(view, history, services.collect())
    }

    fn check_all(&self, audit: &Audit, assessment: &mut Assessment) {
        for node in audit.view.nodes.values() {
            if self.duties.initialises_nodes {
                assessment.violations.extend(nodes::check_initialised(node, &audit.cloud).err());
            }
            if self.duties.retires_nodes {
                assessment.violations.extend(nodes::check_life_cycle(node, &audit.cloud).err());
            }
        }
        match &self.settings.mode {
            Mode::Managed { metro } => balancers::assess(audit, metro, assessment),
            mode if mode.uses_bgp() && self.duties.serves_services => elastic::assess(audit, assessment),
            _ => {}
        }
        assessment.violations.extend(control_plane::check(audit).err());
        if !nodes::prove_project(audit) {
            // A controller may rightly write nothing, if it says why.
            let reason = Reason::new("no node's device is in the project", ["node"]).stopping_everything();
            // One that has seen a device before goes on, and then owes only the Warnings that it did.
            let told: Vec<_> = (audit.services.iter())
                .map(|service| {
                    let is_owed =
                        service.ingress().is_empty() || service.addresses().any(|own| audit.is_lost(own));
                    trouble(
                        service,
                        if is_owed { reason.clone() } else { reason.clone().optional() },
                        Cause::World,
                    )
                })
                .collect();
            let mirror = audit.view.services.values().filter(|service| self.settings.is_mirror(service));
            assessment
                .troubles
                .extend(mirror.map(|own| trouble(own, reason.clone().optional(), Cause::World)));
            let is_published = |own: &&mut Trouble| !own.service.ingress().is_empty();
            assessment.troubles.iter_mut().filter(is_published).for_each(|own| own.reason.is_optional = true);
            assessment.troubles.extend(told);
            (assessment.violations, assessment.is_unproven) = (Vec::new(), true);
        }
    }
}

impl Claims for EquinixRules {
    fn claims(&self, service: &Service) -> bool {
        self.duties.claims(service) || self.settings.is_mirror(service)
    }

    fn cleans_up_unclaimed(&self, service: &Service) -> bool {
        // What an earlier mode served has to be let go when it leaves.
        let is_left_over = matches!(self.settings.mode, Mode::Off)
            && (service.metadata.is_deleting() || !service.is_load_balancer())
            && service.metadata.finalizers.iter().any(|own| own == STANDARD_FINALIZER);
        is_left_over || self.duties.cleans_up_unclaimed(service)
    }

    fn initialises_nodes(&self) -> bool {
        self.duties.initialises_nodes
    }

    fn server_may_exist(&self, node: &Node, view: &View) -> bool {
        device_id(node).is_none_or(|id| view.resource("devices", id).is_some())
    }
}

impl AddressRules for EquinixRules {
    fn selects_another_address(&self, before: &Service, after: &Service) -> bool {
        match self.settings.mode {
            Mode::Managed { .. } => {
                after.annotation(ID_ANNOTATION).is_some_and(|id| before.annotation(ID_ANNOTATION) != Some(id))
            }
            _ => {
                let asked =
                    |service| (self.settings.address_fields(service), self.settings.asked_pool(service));
                let is_dual =
                    |service: &Service| (service.spec.ip_families.len(), service.requires_both_families());
                asked(before) != asked(after)
                    || self.settings.mode.uses_metallb() && is_dual(before) != is_dual(after)
            }
        }
    }

    fn neighbours_cause(&self, before: &Service, now: &Service, view: &View) -> Option<Exemption> {
        let (history, uid) = (&*self.history.lock(), &now.metadata.uid);
        let names = |service: &Service, address| {
            self.settings
                .address_fields(service)
                .into_iter()
                .flatten()
                .any(|text| parse_address(text) == Some(address))
        };
        let is_contested = |address| {
            let mut others = view.services.values().filter(|other| other.metadata.uid != *uid);
            others.any(|other| names(other, address) || other.addresses().any(|own| own == address))
        };
        let is_withdrawn = now.ingress().is_empty();
        if before.addresses().any(|address| history.was_auto_assigned(uid, address)) {
            Some(Exemption::UsersRouting)
        } else if is_withdrawn
            && self.settings.mode.uses_metallb()
            && history.config_edited > view.recent.since
        {
            Some(Exemption::Drift)
        } else {
            // The Service that came last, or that was edited into a clash, gives way.
            let has_lost = is_withdrawn
                && view.service_edited(uid) > view.recent.since
                && before.addresses().any(is_contested);
            has_lost.then_some(Exemption::Edited)
        }
    }

    fn has_lost_a_clash(&self, service: &Service, view: &View) -> bool {
        let named = |own: &Service| self.settings.address_fields(own).map(|text| parse_address(text?));
        let clashes = |other: &Service| {
            let has_port = |(port, _)| service.ports().any(|(own, _)| own == port);
            other.addresses().any(|address| named(service).contains(&Some(address)))
                && other.ports().any(has_port)
        };
        service.ingress().is_empty()
            && view.service_edited(&service.metadata.uid) > view.recent.since
            && view.services.values().any(|other| clashes(other))
    }

    /// The mirror's status may be MetalLB's, and kube-proxy serves an external IP just the same.
    fn dialled(&self, service: &Service, _: &View) -> Vec<IpAddr> {
        let external = service.spec.external_ips.iter().filter(|_| self.settings.is_mirror(service));
        let mut addresses =
            Vec::from_iter(service.addresses().chain(external.filter_map(|it| parse_address(it))));
        addresses.dedup();
        addresses
    }

    fn asks_for(&self, service: &Service, address: IpAddr) -> bool {
        self.settings.mode.uses_bgp() && self.history.lock().has_named(&service.metadata.uid, address)
    }

    fn addresses_of(&self, collection: &str, resource: &Value) -> Vec<IpAddr> {
        match collection {
            "ips" => {
                let reservation = Reservation::deserialize(resource).ok().filter(|own| own.public);
                reservation.and_then(|own| own.address).into_iter().collect()
            }
            "load-balancers" => items(&resource["ips"]).filter_map(|own| parse_address(text(own))).collect(),
            _ => Vec::new(),
        }
    }

    fn addresses_behind_hostname(&self, _: &Service, _: &View) -> Vec<IpAddr> {
        Vec::new()
    }
}

impl TrafficRules for EquinixRules {
    fn restriction(&self, service: &Service, view: &View) -> Restriction {
        match self.settings.mode {
            Mode::Managed { .. } => Restriction::without_filter(service, view),
            _ => elastic::restriction(service, view),
        }
    }

    fn eligible<'a>(&self, service: &Service, mut nodes: Vec<&'a Node>, view: &View) -> Vec<&'a Node> {
        let cloud = Inventory::read(view);
        let metro = service.addresses().find_map(|own| cloud.reservation_of(own)?.metro.as_ref());
        nodes.retain(|node| {
            let device =
                cloud.device_of(node).filter(|own| own.is_usable() || !self.settings.mode.uses_bgp());
            nodes::is_candidate(node, &self.settings)
                && device.is_some_and(|device| metro.is_none_or(|metro| metro.code == device.metro.code))
        });
        nodes
    }

    fn leaves_routing_to_user(&self, service: &Service, view: &View) -> bool {
        let history = &mut *self.history.lock();
        let is_frozen = history.was_broken_by_user && history.speakers.rejection().is_some();
        let config = Config::read(view, history).unwrap_or_default();
        let is_in_users_pool =
            |address| config.pools.iter().any(|pool| pool.is_users && pool.covers(address));
        is_frozen || service.addresses().any(is_in_users_pool)
    }

    fn touched_by(&self, event: &Event, before: &View) -> Option<Vec<Place>> {
        let Event::Cloud(change) = event else { return traffic::touched_by(event) };
        let old = before.resource(change.collection, &change.id).map(|old| &old.value);
        let versions = change.resource.iter().chain(old);
        let of_balancer = |id: &Value| {
            let balancer = before.resource("load-balancers", text(id));
            balancer.map(|own| self.addresses_of("load-balancers", &own.value)).unwrap_or_default()
        };
        let places = match change.collection {
            "origins" => {
                let node_ports = versions.filter_map(|own| u16::deserialize(&own["port_number"]).ok());
                return Some(node_ports.map(Place::NodePort).collect());
            }
            "pools" if old.is_none() => Vec::new(),
            "ports" => versions.flat_map(|own| of_balancer(&own["loadbalancer_id"])).collect(),
            "ips" | "load-balancers" => {
                versions.flat_map(|own| self.addresses_of(change.collection, own)).collect()
            }
            _ => return None,
        };
        Some(places.into_iter().map(Place::Address).collect())
    }
}

impl Rules for EquinixRules {
    fn idle_settings(&self, service: &Service, _: &View) -> Vec<String> {
        self.settings.idle_keys(service)
    }

    fn own_checks(&self, _: &Exemptions) -> Vec<Box<dyn Check>> {
        vec![Box::new(Historian { history: self.history.clone(), routes: DanglingRoutes::default() })]
    }

    fn assess(&self, view: &View) -> Assessment {
        let history = &mut *self.history.lock();
        let rejection = history.speakers.rejection().filter(|_| !history.was_broken_by_user);
        let mut assessment = Assessment::default();
        self.check_all(&self.audit(view, history), &mut assessment);
        let refused = |reason| Violation::new(SERVED, "MetalLB accepts its configuration", reason);
        assessment.violations.extend(rejection.map(refused));
        assessment
    }

    fn outline(&self, view: &View) -> BTreeMap<ServiceName, Vec<String>> {
        let history = &*self.history.lock();
        let (audit, config) = (self.audit(view, history), Config::read(view, history).unwrap_or_default());
        let describe =
            |service: &&Arc<Service>| (service.name(), outline::describe(&audit, &config, service));
        audit.services.iter().map(describe).collect()
    }
}
