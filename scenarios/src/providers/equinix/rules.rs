//! The right outcome on Equinix Metal, under one scenario's controller settings.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde_json::Value;

use super::audit::Audit;
use super::balancers::{self, ID_ANNOTATION};
use super::dangling::DanglingRoutes;
use super::history::History;
use super::inventory::{Reservation, device_id};
use super::metallb::Config;
use super::settings::{Mode, Settings, parse_address};
use super::{control_plane, elastic, foreign, nodes, outline};
use crate::checks::names::SERVED;
use crate::checks::settled::Assessment;
use crate::checks::{Check, Violation};
use crate::cluster::{items, text};
use crate::format::{Scenario, ServiceName};
use crate::journal::{Entry, View};
use crate::objects::{Node, Service};
use crate::providers::Rules;
use crate::providers::ccm::Duties;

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
        let history = &mut *lock(&self.history);
        history.take_in(entry, before);
        foreign::check(entry, before, history)?;
        self.routes.check(entry, before, history)
    }

    fn forget_all_but(&mut self, now: &View, uids: &BTreeSet<String>) {
        lock(&self.history).forget_all_but(now, uids);
        self.routes.forget_all_but(now, uids);
    }
}

fn lock(history: &Mutex<History>) -> MutexGuard<'_, History> {
    history.lock().unwrap_or_else(PoisonError::into_inner)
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
    }
}

impl Rules for EquinixRules {
    fn claims(&self, service: &Service) -> bool {
        self.duties.claims(service) || self.settings.is_mirror(service)
    }

    fn cleans_up_unclaimed(&self, service: &Service) -> bool {
        self.duties.cleans_up_unclaimed(service)
    }

    fn initialises_nodes(&self) -> bool {
        self.duties.initialises_nodes
    }

    fn selects_another_address(&self, before: &Service, after: &Service) -> bool {
        match self.settings.mode {
            Mode::Managed { .. } => {
                after.annotation(ID_ANNOTATION).is_some_and(|id| before.annotation(ID_ANNOTATION) != Some(id))
            }
            _ => self.settings.address_fields(before) != self.settings.address_fields(after),
        }
    }

    fn asks_for(&self, service: &Service, address: IpAddr) -> bool {
        self.settings.mode.uses_bgp() && lock(&self.history).has_named(&service.metadata.uid, address)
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

    fn server_may_exist(&self, node: &Node, view: &View) -> bool {
        device_id(node).is_none_or(|id| view.resource("devices", id).is_some())
    }

    fn own_checks(&self) -> Vec<Box<dyn Check>> {
        vec![Box::new(Historian { history: self.history.clone(), routes: DanglingRoutes::default() })]
    }

    fn assess(&self, view: &View) -> Assessment {
        let history = &mut *lock(&self.history);
        let rejection = history.speakers.rejection().filter(|_| !history.was_broken_by_user);
        let mut assessment = Assessment::default();
        self.check_all(&self.audit(view, history), &mut assessment);
        let refused = |reason| Violation::new(SERVED, "MetalLB accepts its configuration", reason);
        assessment.violations.extend(rejection.map(refused));
        assessment
    }

    fn outline(&self, view: &View) -> BTreeMap<ServiceName, Vec<String>> {
        let history = &*lock(&self.history);
        let (audit, config) = (self.audit(view, history), Config::read(view, history).unwrap_or_default());
        let describe =
            |service: &&Arc<Service>| (service.name(), outline::describe(&audit, &config, service));
        audit.services.iter().map(describe).collect()
    }
}
