//! The right outcome with PaperLB.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use lbsim_fakecloud::faults::{Api, Sent};
use lbsim_fakecloud::paperlb::{self as fake, BACKENDS};
use serde::Deserialize;
use serde_json::Value;

use super::served::{self, Audit};
use super::world::World;
use super::{backends, objects, ports};
use crate::checks::names::NO_LEAK;
use crate::checks::settled::Assessment;
use crate::checks::{Check, Violation};
use crate::format::ServiceName;
use crate::journal::{Origin, View};
use crate::objects::{Node, Service, ServicePort, listed};
use crate::providers::Rules;

pub struct PaperlbRules {
    pub has_ip_mode: bool,
}

impl PaperlbRules {
    fn audits<'a>(&self, view: &'a View, world: &'a World) -> impl Iterator<Item = Audit<'a>> {
        let live = |service: &&Arc<Service>| objects::claims(service) && !service.metadata.is_deleting();
        view.services.values().filter(live).map(|service| Audit { world, service })
    }
}

impl Rules for PaperlbRules {
    fn claims(&self, service: &Service) -> bool {
        objects::claims(service)
    }

    fn cleans_up_unclaimed(&self, _: &Service) -> bool {
        false
    }

    fn initialises_nodes(&self) -> bool {
        false
    }

    fn gives_out_ports(&self) -> bool {
        true
    }

    fn selects_another_address(&self, before: &Service, after: &Service) -> bool {
        objects::config_name(before) != objects::config_name(after)
    }

    fn addresses_of(&self, _: &str, _: &Value) -> Vec<IpAddr> {
        Vec::new()
    }

    fn addresses_behind_hostname(&self, service: &Service, _: &View) -> Vec<IpAddr> {
        service.ingress().iter().filter_map(|entry| entry.hostname.as_deref()).map(fake::address_of).collect()
    }

    fn server_may_exist(&self, _: &Node, _: &View) -> bool {
        true
    }

    fn own_checks(&self) -> Vec<Box<dyn Check>> {
        vec![Box::new(backends::Backends::default()), Box::new(ports::Ports::default())]
    }

    /// The status does not say which of its ports is which, but only one of them leads to this node port.
    fn front_port(&self, service: &Service, port: &ServicePort, view: &View) -> Option<u16> {
        let published = objects::published(service);
        let published: Vec<u16> =
            published.iter().filter(|at| Some(at.protocol) == port.carried()).map(|at| at.port).collect();
        let leads_there = |number: &u16| {
            view.resources(BACKENDS).any(|backend| {
                backend.value["lbPort"] == *number
                    && backend.value["upstreamServers"][0]["port"].as_u64() == port.node_port.map(u64::from)
            })
        };
        published.iter().copied().find(leads_there).or(published.first().copied())
    }

    fn subject_of_push(&self, request: &Sent<'_>) -> Option<String> {
        let body = (request.api == Api::Cloud).then_some(request.body)?;
        let backend = fake::Backend::deserialize(&mut serde_json::Deserializer::from_slice(body)).ok()?;
        Some(fake::id_of(&fake::updater_at(request.uri)?, &backend.backend_name))
    }

    fn assess(&self, view: &View) -> Assessment {
        let world = &World::read(view);
        let (mut assessment, mut in_use) = (Assessment::default(), BTreeSet::new());
        for audit in self.audits(view, world) {
            let serving = audit.service.spec.ports.iter().filter_map(|port| audit.object_for(port));
            in_use.extend(serving.map(|(object, _)| &object.uid));
            match audit.run() {
                Ok(trouble) => assessment.troubles.extend(trouble),
                Err(violation) => assessment.violations.push(violation),
            }
            if self.has_ip_mode {
                assessment.violations.extend(audit.check_ip_mode().err());
            }
        }
        for object in &world.objects {
            assessment.violations.extend(match object.owner {
                None => served::check_hand_written(world, view, object).err(),
                Some(_) if in_use.contains(&object.uid) => None,
                Some(_) => Some(leak("LoadBalancer of a Service serves one of its ports", &object.name)),
            });
        }
        assessment.violations.extend(leaked_backends(world));
        assessment
    }

    fn outline(&self, view: &View) -> BTreeMap<ServiceName, Vec<String>> {
        let world = &World::read(view);
        let describe = |audit: &Audit, port: &ServicePort| {
            let (_, wish) = audit.object_for(port)?;
            let nodes: BTreeSet<_> =
                wish.targets.iter().filter_map(|(host, _)| world.targets.get(host)).collect();
            Some(format!(
                "backend for {}/{} at {}: targets {}",
                port.port,
                port.protocol,
                wish.updater,
                listed(nodes)
            ))
        };
        let lines = |audit: Audit| {
            audit.service.spec.ports.iter().filter_map(|port| describe(&audit, port)).collect()
        };
        self.audits(view, world).map(|audit| (audit.service.name(), lines(audit))).collect()
    }
}

/// An object that has become invalid may keep what it had.
fn leaked_backends(world: &World) -> Vec<Violation> {
    let wishes: BTreeMap<_, _> = world.objects.iter().map(|object| (&object.name, &object.wish)).collect();
    let leaked = world.backends.iter().filter(|((name, updater), (_, origin))| {
        let is_wanted =
            wishes.get(name).is_some_and(|wish| wish.as_ref().is_none_or(|wish| wish.updater == *updater));
        *origin == Origin::Controller && !is_wanted
    });
    leaked
        .map(|((name, updater), _)| leak("backend belongs to a LoadBalancer", &fake::id_of(updater, name)))
        .collect()
}

fn leak(rule: &str, name: &str) -> Violation {
    Violation::new(NO_LEAK, format_args!("each {rule}"), format_args!("{name} does not")).about("/api/v1/lb")
}
