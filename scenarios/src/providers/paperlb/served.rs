//! `served`: each port of a Service, and each hand-written object, is in force or has a reason not to be.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use super::inventory::Inventory;
use super::objects::{self, Balancer, Offer, Requested};
use super::targets::Targets;
use crate::checks::explained::{Cause, Reason, Trouble, forwarding};
use crate::checks::traffic::Restriction;
use crate::journal::View;
use crate::model::checks::{EXPLAINED, IP_MODE, SERVED};
use crate::model::objects::{Service, ServicePort};
use crate::model::{Port, Violation, listed};

pub struct Audit<'a> {
    pub view: &'a View,
    pub inventory: &'a Inventory,
    pub service: &'a Arc<Service>,
    pub targets: Targets,
}

impl<'a> Audit<'a> {
    pub fn run(&self) -> Result<Vec<Trouble>, Violation> {
        let offer = self.inventory.offer_for(self.service);
        let trouble = |reason| Trouble { service: self.service.clone(), reason, cause: Cause::World };
        let mut reasons = Vec::from_iter(self.no_targets().map(Reason::optional));
        reasons.extend(offer.as_ref().err().map(|why| Reason::new(why, ["config"]).optional()));
        // Which of several Services gets the last port is not settled at once.
        let is_full = offer.as_ref().is_ok_and(|own| self.inventory.free_port(own, None).is_none());
        reasons.extend(is_full.then(|| Reason::new("no port is free", ["free"]).optional()));
        // `restricted` sees to it that it is closed, and `address-stable` that it keeps its ports.
        if let Some(reason) = Restriction::without_filter(self.service, self.view).reason_to_close() {
            let ports = self.service.spec.ports.iter();
            let others =
                ports.filter_map(|port| self.check_port(port, self.object_for(port), &offer).ok()?);
            return Ok([reason].into_iter().chain(reasons).chain(others).map(trouble).collect());
        }
        let mut endpoints = BTreeSet::new();
        for port in &self.service.spec.ports {
            let served = self.object_for(port);
            if let Some((object, requested)) = served {
                check_in_force(self.inventory, object, requested)?;
                self.check_targets(requested)?;
                endpoints.insert(requested.endpoint.clone());
            }
            reasons.extend(self.check_port(port, served, &offer)?);
        }
        // A move that finds no room leaves ports on two hosts. `reachable` would try each port on both.
        if BTreeSet::from_iter(endpoints.iter().map(|endpoint| &endpoint.host)).len() > 1 {
            reasons = reasons.into_iter().map(Reason::stopping_everything).collect();
        }
        let published = objects::published(self.service);
        let parked = self.parked().map(|(_, requested)| &requested.endpoint);
        endpoints.extend(parked.filter(|endpoint| published.contains(endpoint)).cloned());
        let is_stray = endpoints.is_empty() && !self.service.ingress().is_empty();
        if (published != endpoints || is_stray) && !self.inventory.is_anothers(self.service) {
            return Err(
                self.unserved(format!("publishes {}", listed(endpoints)), listed(self.service.ingress()))
            );
        }
        Ok(reasons.into_iter().map(trouble).collect())
    }

    fn requested(&self) -> impl Iterator<Item = (&'a Balancer, &'a Requested)> + use<'a> {
        self.inventory
            .objects_of(self.service)
            .filter_map(|object| Some((object, object.requested.as_ref()?)))
    }

    /// While no node can take traffic, each port that is not served may have an object without targets.
    pub fn parked(&self) -> impl Iterator<Item = (&'a Balancer, &'a Requested)> + use<'a> {
        let ports = self.service.spec.ports.iter().filter(|port| forwarding(port).is_ok());
        let unserved = ports.filter(|port| self.targets.is_empty() && self.object_for(port).is_none());
        self.requested().filter(|(_, requested)| requested.targets.is_empty()).take(unserved.count())
    }

    pub fn object_for(&self, port: &ServicePort) -> Option<(&'a Balancer, &'a Requested)> {
        self.requested().filter(|(_, requested)| !requested.targets.is_empty()).find(|(_, requested)| {
            Some(requested.endpoint.protocol) == port.carried()
                && requested.targets.iter().all(|(_, target)| Some(*target) == port.node_port)
        })
    }

    /// Returns why the port cannot be served as it should.
    fn check_port(
        &self,
        port: &ServicePort,
        served: Option<(&Balancer, &Requested)>,
        offer: &Result<&Offer, String>,
    ) -> Result<Option<Reason>, Violation> {
        let label = format!("port {}/{}", port.port, port.protocol);
        let (own, offer) = match (forwarding(port), offer) {
            (Err(reason), _) => return Ok(Some(reason)),
            (_, Err(why)) => return Ok(Some(Reason::new(why, ["config"]))),
            (Ok((protocol, _)), Ok(offer)) => (Port { number: port.port, protocol }, offer),
        };
        let no_targets = self.no_targets().map(|reason| reason.stopping([own]));
        let is_on_proxy = |requested: &Requested| {
            requested.updater == offer.updater && requested.endpoint.host == offer.host
        };
        let found = match served {
            Some((_, requested))
                if is_on_proxy(requested) && offer.ports.contains(&requested.endpoint.port) =>
            {
                return Ok(no_targets);
            }
            // Clients use it. `Ports` sees to it that it was once on offer.
            Some((object, requested))
                if is_on_proxy(requested) && object.config_name == offer.config_name =>
            {
                return Ok(
                    no_targets.or(Some(Reason::new(format_args!("{label} is out of range"), ["range"])))
                );
            }
            Some((_, requested)) => format!("it is at {} of {}", requested.endpoint, requested.updater),
            None if no_targets.is_some() => return Ok(no_targets),
            None if self.inventory.is_name_taken(self.service)
                && self.inventory.free_port(offer, None).is_some() =>
            {
                return Ok(Some(Reason::new("another object has its name", ["name"])));
            }
            None => "no LoadBalancer of its own leads to its node port".into(),
        };
        match self.inventory.free_port(offer, served.map(|(object, _)| object)) {
            Some(free) => {
                Err(self.unserved(format!("has {label} on {}, where {free} is free", offer.host), found))
            }
            None => {
                // A controller may meet either obstacle first.
                let clues = ["free", "range"]
                    .into_iter()
                    .chain(self.inventory.is_name_taken(self.service).then_some("name"));
                Ok(Some(Reason::new(format_args!("no port is free for {label}"), clues)))
            }
        }
    }

    fn no_targets(&self) -> Option<Reason> {
        self.targets.is_empty().then(|| Reason::new("no node can take traffic", ["node", "target"]))
    }

    /// With no eligible node, any targets will do.
    fn check_targets(&self, requested: &Requested) -> Result<(), Violation> {
        let (wanted, found) = (&self.targets, requested.targets.iter().map(|(host, _)| host));
        if wanted.is_empty() || wanted.keys().eq(found.clone()) {
            return Ok(());
        }
        Err(self.unserved(format!("has the targets {}", listed(wanted.keys())), listed(found)))
    }

    /// A check of its own, so that it can be waived for a controller that is older than the field.
    pub fn check_ip_mode(&self) -> Result<(), Violation> {
        let mut addresses = self
            .service
            .ingress()
            .iter()
            .filter(|entry| entry.ip.is_some() && !self.inventory.is_anothers(self.service));
        match addresses.find(|entry| entry.ip_mode.as_deref() != Some("Proxy")) {
            Some(entry) => {
                let violation = self.unserved("publishes the ipMode Proxy".into(), entry);
                Err(Violation { check: IP_MODE, ..violation })
            }
            None => Ok(()),
        }
    }

    fn unserved(&self, expected: String, found: impl Display) -> Violation {
        Violation::new(SERVED, format_args!("service {} {expected}", self.service.name()), found)
            .about(&self.service.metadata.name)
    }
}

pub fn check_hand_written(inventory: &Inventory, view: &View, object: &Balancer) -> Result<(), Violation> {
    let (reason, clues) = match &object.requested {
        None => ("its spec is invalid", &["invalid", "port", "target", "url", "protocol"][..]),
        Some(requested)
            if inventory.backend_of(object, requested).is_none()
                && has_rival(inventory, object, requested) =>
        {
            ("its port is taken", &["port"][..])
        }
        Some(requested) => return check_in_force(inventory, object, requested),
    };
    let name = &object.name;
    if object.is_ready {
        return Err(Violation::new(
            SERVED,
            format!("LoadBalancer {name} is not READY, as {reason}"),
            "it is",
        )
        .about(name));
    }
    let expected = format!("a Warning Event on LoadBalancer {name}, because {reason}");
    let reason = Reason::new(reason, clues);
    match view.warnings(&object.uid) {
        all if all.iter().any(|warning| reason.is_named_in(warning)) => Ok(()),
        all => Err(Violation::new(EXPLAINED, expected, listed(all.iter().map(|own| &own.text))).about(name)),
    }
}

/// Another object keeps the port by having it, or by being older.
fn has_rival(inventory: &Inventory, object: &Balancer, requested: &Requested) -> bool {
    let is_rival = |other: &Balancer| {
        let clashing = other
            .requested
            .as_ref()
            .filter(|theirs| other.uid != object.uid && theirs.clashes_with(requested));
        clashing.is_some_and(|theirs| {
            inventory.backend_of(other, theirs).is_some()
                || (&other.created, &other.name) < (&object.created, &object.name)
        })
    };
    let port = (requested.endpoint.port, requested.endpoint.protocol);
    inventory.objects.iter().any(is_rival)
        || inventory.left_behind().any(|backend| backend.listens_on() == port)
}

fn check_in_force(inventory: &Inventory, object: &Balancer, requested: &Requested) -> Result<(), Violation> {
    let found = match inventory.backend_of(object, requested) {
        None => "the updater has no such backend".into(),
        Some(backend) if !requested.is_met_by(backend) => {
            format!("the updater has {}", serde_json::json!(backend))
        }
        Some(_) if !object.is_ready => "it is not READY".into(),
        Some(backend) if object.target_count != backend.servers().count() => {
            format!("its targetCount is {}", object.target_count)
        }
        Some(_) => return Ok(()),
    };
    let targets = listed(requested.targets.iter().map(|(host, port)| format!("{host}:{port}")));
    let expected = format!(
        "{} at {} is READY and leads from {} to {targets}",
        object.name, requested.updater, requested.endpoint
    );
    Err(Violation::new(SERVED, expected, found).about(&object.name).about("/api/v1/lb"))
}
