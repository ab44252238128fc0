//! `address-exclusive` and `address-stable`, where an address is a host and a port. Only what the controller itself
//! writes into a status is judged.
//!
//! A controller may act on any state since things last settled, so an edit excuses a move until then.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::Value;

use super::objects::{self, BALANCER, Balancer, CONFIG, Config, Endpoint};
use crate::checks::Check;
use crate::checks::exemptions::{Exemption, Exemptions};
use crate::journal::{Entry, Event, Reading, View};
use crate::model::checks::{ADDRESS_EXCLUSIVE, ADDRESS_STABLE, SERVED};
use crate::model::objects::Service;
use crate::model::{Violation, listed, text};

#[derive(Default)]
pub struct Ports {
    exemptions: Exemptions,
    /// By UID.
    tenants: BTreeMap<String, Tenant>,
    /// The UID of the Service that the controller gave each to, while that shows it.
    given: BTreeMap<Endpoint, String>,
    /// Every version of every config since things last settled.
    configs: Vec<Config>,
    /// The port of each object that the scenario wrote or deleted, and the UID of its Service.
    contested: BTreeSet<u16>,
    meddled_with: BTreeSet<String>,
    /// Each range that a config has had, and each port that the scenario has put into an object.
    ever_offered: Vec<RangeInclusive<u16>>,
}

#[derive(Default)]
struct Tenant {
    version: u64,
    shown: BTreeSet<Endpoint>,
    /// What it had been given, and lost with this version.
    lost: Vec<Endpoint>,
    config_name: Option<String>,
    /// Those of its ports that have a node port.
    ports: BTreeSet<(u16, String)>,
    /// It has dropped a port, named another config or stopped asking.
    may_move: bool,
}

impl Ports {
    pub fn new(exemptions: Exemptions) -> Self {
        Self { exemptions, ..Self::default() }
    }

    /// A Service that waits for a port may still have to move for an old edit.
    fn end_exemptions(&mut self, troubled: &BTreeSet<String>, view: &View) {
        let configs: Vec<Config> = view.objects(CONFIG).filter_map(|object| Config::read(object)).collect();
        let in_doubt = |tenant: &Tenant| tenant.shown.iter().any(|at| self.was_in_doubt(tenant, at));
        let in_doubt: BTreeSet<String> =
            troubled.iter().filter(|uid| self.tenants.get(*uid).is_some_and(in_doubt)).cloned().collect();
        for (uid, tenant) in &mut self.tenants {
            tenant.may_move = in_doubt.contains(uid) || tenant.may_move && troubled.contains(uid);
        }
        self.meddled_with.retain(|uid| troubled.contains(uid));
        self.contested.clear();
        self.configs = configs;
    }

    /// The watch and the replies both report versions, in either order. Returns whether this is the latest.
    fn take_service(&mut self, service: &Service, object: &Value, is_gone: bool) -> bool {
        let (uid, version) =
            (&service.metadata.uid, text(&object["metadata"]["resourceVersion"]).parse().unwrap_or(0));
        let tenant = self.tenants.entry(uid.clone()).or_default();
        if version <= tenant.version && !is_gone {
            return version == tenant.version;
        }
        let asks = objects::claims(service) && !service.metadata.is_deleting() && !is_gone;
        let shown = if asks { objects::published(service) } else { BTreeSet::new() };
        let lost: Vec<_> =
            tenant.shown.difference(&shown).filter(|at| self.given.get(at) == Some(uid)).cloned().collect();
        lost.iter().for_each(|endpoint| drop(self.given.remove(endpoint)));
        let ports = service.spec.ports.iter().filter(|port| port.node_port.is_some());
        let ports: BTreeSet<_> = ports.map(|port| (port.port, port.protocol.clone())).collect();
        let config_name = objects::config_name(service).map(String::from);
        let is_edited =
            tenant.version > 0 && (tenant.config_name != config_name || !tenant.ports.is_subset(&ports));
        *tenant = Tenant {
            version,
            shown,
            lost,
            config_name,
            ports,
            may_move: tenant.may_move || is_edited || !asks,
        };
        true
    }

    fn judge(&mut self, service: &Service, view: &View) -> Result<(), Violation> {
        let uid = &service.metadata.uid;
        let Some(tenant) = self.tenants.get(uid) else { return Ok(()) };
        let is_free_to_move = tenant.may_move || self.meddled_with.contains(uid);
        if let Some(lost) =
            tenant.lost.iter().find(|lost| !is_free_to_move && !self.was_in_doubt(tenant, lost))
        {
            let found = format!("its status now shows {}", listed(service.ingress()));
            return Err(Violation::new(
                ADDRESS_STABLE,
                format_args!("service {} keeps {lost}", service.name()),
                found,
            ));
        }
        if !tenant.lost.is_empty() {
            self.exemptions.grant(ADDRESS_STABLE, Exemption::AskedToMove);
        }
        for endpoint in &tenant.shown {
            if !self.ever_offered.iter().any(|range| range.contains(&endpoint.port)) {
                let expected = format!("service {} has a port that a config offered", service.name());
                return Err(Violation::new(SERVED, expected, format_args!("it is at {endpoint}")));
            }
            if let Some(other) = self.given.insert(endpoint.clone(), uid.clone()).filter(|other| other != uid)
            {
                let other = view.services.values().filter(|service| service.metadata.uid == other);
                let found =
                    format!("both {} and {}", listed(other.map(|other| other.name())), service.name());
                return Err(Violation::new(
                    ADDRESS_EXCLUSIVE,
                    format_args!("one Service on {endpoint}"),
                    found,
                ));
            }
        }
        Ok(())
    }

    /// Whether an object was put on its port by hand, or a config that the Service could use did not offer it.
    fn was_in_doubt(&self, tenant: &Tenant, endpoint: &Endpoint) -> bool {
        let usable = |config: &&Config| {
            tenant.config_name.as_ref().map_or(config.is_default, |name| *name == config.name)
        };
        let offers: Vec<_> =
            self.configs.iter().filter(usable).filter_map(|config| config.offer.as_ref()).collect();
        self.contested.contains(&endpoint.port)
            || offers.iter().any(|offer| {
                offer.host != endpoint.host
                    || !offer.ports.contains(&endpoint.port)
                    || offer.updater != offers[0].updater
            })
    }
}

/// A host alone tells clients nothing, and would pass for another controller's.
fn check_has_ports(service: &Service) -> Result<(), Violation> {
    let Some(entry) = service.ingress().iter().find(|entry| entry.ports.is_empty()) else { return Ok(()) };
    Err(Violation::new(
        SERVED,
        format_args!("service {} publishes each host with its ports", service.name()),
        entry,
    ))
}

impl Check for Ports {
    fn forget_all_but(&mut self, _: &View, uids: &BTreeSet<String>) {
        self.tenants.retain(|uid, _| uids.contains(uid));
        self.meddled_with.retain(|uid| uids.contains(uid));
    }

    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Object { change, read: Reading::Service(service) } => {
                self.take_service(service, &change.object, change.deleted);
            }
            Event::Object { change, .. } if change.kind == CONFIG => {
                let config = Config::read(&change.object);
                self.ever_offered
                    .extend(config.iter().filter_map(|own| Some(own.offer.as_ref()?.ports.clone())));
                self.configs.extend(config);
            }
            Event::Settled { troubled, .. } => self.end_exemptions(troubled, before),
            Event::Restore(_) => self.meddled_with.extend(self.tenants.keys().cloned()),
            Event::Edit { after, .. } if after["kind"] == BALANCER => {
                let port = u16::deserialize(&after["spec"]["port"]).ok();
                self.contested.extend(port);
                self.ever_offered.extend(port.map(|port| port..=port));
                self.meddled_with.extend(Balancer::read(after).owner);
            }
            Event::Reply { request, status, body }
                if status.is_success()
                    && request.is_write()
                    && matches!(request.kubernetes_target(), Some(("services", _))) =>
            {
                let object: Value = serde_json::from_slice(body).unwrap_or_default();
                if let Ok(service) = Service::deserialize(&object)
                    && self.take_service(&service, &object, false)
                {
                    let is_status = request.uri.path().ends_with("/status");
                    self.judge(&service, before)
                        .and_then(|()| if is_status { check_has_ports(&service) } else { Ok(()) })
                        .map_err(|violation| violation.about(&service.metadata.name))?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
