//! The right outcome with PaperLB.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use lbsim_fakecloud::providers::paperlb as fake;
use lbsim_fakecloud::providers::paperlb::BACKENDS;
use serde::Deserialize;
use serde_json::Value;

use super::inventory::Inventory;
use super::served::{self, Audit};
use super::{backends, objects, ports, targets};
use crate::checks::settled::Assessment;
use crate::checks::traffic::{self, Place, Restriction};
use crate::checks::{AddressRules, Check, Claims, Exemptions, Rules, TrafficRules};
use crate::journal::{Event, Origin, View};
use crate::model::checks::NO_LEAK;
use crate::model::objects::{Node, Service, ServicePort};
use crate::model::{Port, ServiceName, Violation, items, listed};

pub struct PaperlbRules {
    pub has_ip_mode: bool,
}

impl PaperlbRules {
    fn audits<'a>(&self, view: &'a View, inventory: &'a Inventory) -> impl Iterator<Item = Audit<'a>> {
        let live = |service: &&Arc<Service>| objects::claims(service) && !service.metadata.is_deleting();
        view.services.values().filter(live).map(|service| Audit {
            view,
            inventory,
            service,
            targets: targets::of(service, view),
        })
    }
}

impl Claims for PaperlbRules {
    fn claims(&self, service: &Service) -> bool {
        objects::claims(service)
    }

    fn cleans_up_unclaimed(&self, _: &Service) -> bool {
        false
    }

    fn initialises_nodes(&self) -> bool {
        false
    }

    fn server_may_exist(&self, _: &Node, _: &View) -> bool {
        true
    }
}

impl AddressRules for PaperlbRules {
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
}

impl TrafficRules for PaperlbRules {
    fn restriction(&self, service: &Service, view: &View) -> Restriction {
        Restriction::without_filter(service, view)
    }

    fn eligible<'a>(&self, service: &Service, mut nodes: Vec<&'a Node>, view: &View) -> Vec<&'a Node> {
        let targets = targets::of(service, view);
        let is_reachable = |node: &Node| {
            let internal = targets::address(node, "InternalIP", service);
            targets::address(node, "ExternalIP", service).is_some()
                || internal.is_some_and(|address| targets.contains_key(&address.to_string()))
        };
        nodes.retain(|node| node.may_carry(service) && is_reachable(node));
        nodes
    }

    /// A stranger's file that nginx refuses keeps it from loading any other, and the updater does not tell. Nor
    /// does any proxy stand behind an address that another controller has published.
    fn leaves_routing_to_user(&self, service: &Service, view: &View) -> bool {
        view.resources(BACKENDS).any(|own| own.origin == Origin::Foreign && own.value["serving"] == false)
            || !service.ingress().is_empty() && Inventory::read(view).is_anothers(service)
    }

    fn touched_by(&self, event: &Event, before: &View) -> Option<Vec<Place>> {
        let change = match event {
            Event::Cloud(change) => change,
            // Services share the proxy's address, and each has a backend of its own.
            Event::Object { change, .. }
                if [objects::BALANCER, "Service", "EndpointSlice"].contains(&change.kind.as_str()) =>
            {
                return Some(Vec::new());
            }
            _ => return traffic::touched_by(event),
        };
        let versions =
            change.resource.iter().chain(before.resource(BACKENDS, &change.id).map(|old| &old.value));
        let servers = versions.flat_map(|backend| items(&backend["upstreamServers"]));
        Some(
            servers
                .filter_map(|server| u16::deserialize(&server["port"]).ok())
                .map(Place::NodePort)
                .collect(),
        )
    }

    /// The status does not say which of its ports is which, so the backends have to: it is the one that leads to this
    /// node port, or else one that leads to no other of the Service's.
    fn front_port(&self, service: &Service, port: Port, view: &View) -> Option<u16> {
        let published = objects::published(service).into_iter().filter(|at| at.protocol == port.protocol);
        let published: Vec<u16> = published.map(|at| at.port).collect();
        let alike: Vec<_> = service.ports().filter(|(own, _)| own.protocol == port.protocol).collect();
        if alike.len() <= 1 && published.len() <= 1 {
            return published.first().copied();
        }
        let leads_to = |number: u16| {
            let backends = view.resources(BACKENDS).filter(|backend| backend.value["lbPort"] == number);
            let mut node_ports =
                backends.filter_map(|own| u16::deserialize(&own.value["upstreamServers"][0]["port"]).ok());
            node_ports
                .find_map(|found| alike.iter().find(|(_, own)| *own == Some(found)).map(|(own, _)| *own))
        };
        let find = |end: Option<Port>| published.iter().copied().find(|number| leads_to(*number) == end);
        find(Some(port)).or_else(|| find(None))
    }
}

impl Rules for PaperlbRules {
    fn idle_settings(&self, service: &Service, _: &View) -> Vec<String> {
        let keys = service.metadata.annotations.keys().filter(|key| key.starts_with("lb.paperlb.com/"));
        keys.filter(|key| !key.ends_with("/config-name")).cloned().collect()
    }

    fn own_checks(&self, exemptions: &Exemptions) -> Vec<Box<dyn Check>> {
        vec![Box::new(backends::Backends::default()), Box::new(ports::Ports::new(exemptions.clone()))]
    }

    fn assess(&self, view: &View) -> Assessment {
        let inventory = &Inventory::read(view);
        let (mut assessment, mut in_use) = (Assessment::default(), BTreeSet::new());
        for audit in self.audits(view, inventory) {
            let serving = audit.service.spec.ports.iter().filter_map(|port| audit.object_for(port));
            in_use.extend(serving.chain(audit.parked()).map(|(object, _)| &object.uid));
            match audit.run() {
                Ok(troubles) => assessment.troubles.extend(troubles),
                Err(violation) => assessment.violations.push(violation),
            }
            if self.has_ip_mode {
                assessment.violations.extend(audit.check_ip_mode().err());
            }
        }
        for object in &inventory.objects {
            assessment.violations.extend(match object.owner {
                None => served::check_hand_written(inventory, view, object).err(),
                Some(_) if in_use.contains(&object.uid) => None,
                Some(_) => Some(leak("LoadBalancer of a Service serves one of its ports", &object.name)),
            });
        }
        assessment.violations.extend(leaked_backends(inventory));
        assessment
    }

    fn outline(&self, view: &View) -> BTreeMap<ServiceName, Vec<String>> {
        let inventory = &Inventory::read(view);
        let describe = |audit: &Audit, port: &ServicePort| {
            let (_, requested) = audit.object_for(port)?;
            let nodes: BTreeSet<_> =
                requested.targets.iter().filter_map(|(host, _)| audit.targets.get(host)).collect();
            Some(format!(
                "backend for {}/{} at {}: targets {}",
                port.port,
                port.protocol,
                requested.updater,
                listed(nodes)
            ))
        };
        let lines = |audit: Audit| {
            audit.service.spec.ports.iter().filter_map(|port| describe(&audit, port)).collect()
        };
        self.audits(view, inventory).map(|audit| (audit.service.name(), lines(audit))).collect()
    }
}

/// An object that has become invalid may keep what it had.
fn leaked_backends(inventory: &Inventory) -> Vec<Violation> {
    let requested: BTreeMap<_, _> =
        inventory.objects.iter().map(|object| (&object.name, &object.requested)).collect();
    let leaked = inventory.backends.iter().filter(|((name, updater), (_, origin))| {
        let is_wanted = requested.get(name).is_some_and(|requested| {
            requested
                .as_ref()
                .is_none_or(|requested| requested.updater == *updater && !requested.targets.is_empty())
        });
        *origin == Origin::Controller && !is_wanted
    });
    leaked
        .map(|((name, updater), _)| leak("backend belongs to a LoadBalancer", &fake::id_of(updater, name)))
        .collect()
}

fn leak(rule: &str, name: &str) -> Violation {
    Violation::new(NO_LEAK, format_args!("each {rule}"), format_args!("{name} does not")).about("/api/v1/lb")
}
