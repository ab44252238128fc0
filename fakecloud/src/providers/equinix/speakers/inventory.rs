//! The cluster's Nodes and LoadBalancer Services.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use serde::Deserialize;
use serde_json::Value;

use crate::kubernetes::ObjectChange;
use crate::kubernetes::json::Json;
use crate::model::cloud::{Forward, Protocol};
use crate::model::network::Port;

const CONTROL_PLANE_LABELS: [&str; 2] =
    ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];
const DEFAULT_API_SERVER_PORT: u16 = 6443;

#[derive(Default)]
pub struct Inventory {
    nodes: BTreeMap<String, Arc<Value>>,
    /// By `namespace/name`.
    services: BTreeMap<String, Service>,
    /// The Services that ask for each address, in the order in which they began to.
    claimants: BTreeMap<IpAddr, Vec<String>>,
    /// The Service behind each Endpoints and EndpointSlice that holds an address, by its kind and name.
    backed: BTreeMap<(String, String), String>,
    /// By Service and EndpointSlice, the nodes with an endpoint.
    hosts: BTreeMap<String, BTreeMap<String, BTreeSet<String>>>,
    api_server_port: Option<u16>,
}

pub struct Service {
    name: String,
    /// The addresses that the speakers announce for it.
    claim: BTreeSet<IpAddr>,
    published: Vec<IpAddr>,
    external: Vec<IpAddr>,
    ports: Vec<ServicePort>,
    has_selector: bool,
    is_local: bool,
}

pub struct ServicePort {
    pub port: Port,
    pub node_port: Option<u16>,
    /// From `spec.loadBalancerSourceRanges`. kube-proxy does not read the annotation.
    source_ranges: Vec<IpNet>,
}

impl Inventory {
    /// Tells whether its labels or annotations changed.
    pub fn take_node(&mut self, change: &ObjectChange) -> bool {
        if change.deleted {
            return self.nodes.remove(&change.name).is_some();
        }
        let before = self.nodes.insert(change.name.clone(), change.object.clone());
        let differs = |before: &Value, key| before["metadata"][key] != change.object["metadata"][key];
        before.is_none_or(|before| differs(&before, "labels") || differs(&before, "annotations"))
    }

    /// Tells whether its claim or its traffic policy changed. A Service that is being deleted keeps its claim until it is gone.
    pub fn take_service(&mut self, change: &ObjectChange, claim: BTreeSet<IpAddr>) -> bool {
        let (name, spec) = (qualified(change, &change.name), &change.object["spec"]);
        if name == "default/kubernetes" {
            self.api_server_port = number(&spec["ports"][0]["targetPort"]);
        }
        let was_local = self.services.get(&name).is_some_and(|service| service.is_local);
        let before = self.services.remove(&name).map(|service| service.claim).unwrap_or_default();
        let is_wanted = !change.deleted && spec["type"] == "LoadBalancer";
        self.move_claim(&name, &before, &claim);
        let is_local = spec["externalTrafficPolicy"] == "Local";
        let has_changed = before != claim || was_local != is_local;
        if is_wanted {
            let ports =
                spec["ports"].items().iter().filter_map(|port| ServicePort::read(port, spec)).collect();
            let has_selector = spec["selector"].entries().next().is_some();
            let published = published(&change.object).collect();
            let external =
                spec["externalIPs"].items().iter().filter_map(|it| it.text().parse().ok()).collect();
            self.services.insert(
                name.clone(),
                Service { name, claim, published, external, ports, has_selector, is_local },
            );
        }
        has_changed
    }

    /// Tells whether they are those of a Service with the policy `Local`.
    pub fn take_endpoints(&mut self, change: &ObjectChange) -> bool {
        let object = &change.object;
        let (service, groups) = match change.kind.as_str() {
            "Endpoints" => (change.name.as_str(), &object["subsets"]),
            _ => (object["metadata"]["labels"]["kubernetes.io/service-name"].text(), &object["endpoints"]),
        };
        let key = (change.kind.clone(), qualified(change, &change.name));
        // A slice that only tells where the network's pods are opens no port by itself.
        let is_modelled =
            object["metadata"]["labels"]["endpointslice.kubernetes.io/managed-by"] == "lbsim.dev";
        if !change.deleted
            && !is_modelled
            && groups.items().iter().any(|group| !group["addresses"].items().is_empty())
        {
            self.backed.insert(key, qualified(change, service));
        } else {
            self.backed.remove(&key);
        }
        let service = qualified(change, service);
        if change.kind == "EndpointSlice" {
            let slices = self.hosts.entry(service.clone()).or_default();
            let nodes =
                groups.items().iter().filter(|_| !change.deleted).filter_map(|it| it["nodeName"].as_str());
            slices.insert(change.name.clone(), nodes.map(String::from).collect());
            slices.retain(|_, nodes| !nodes.is_empty());
            if slices.is_empty() {
                self.hosts.remove(&service);
            }
        }
        self.services.get(&service).is_some_and(|service| service.is_local)
    }

    /// Under the policy `Local`, a node announces an address only for a pod of its own.
    pub fn has_cause_to_announce(&self, node: &str, address: IpAddr) -> bool {
        let has_pod = |service: &Service| {
            self.hosts
                .get(&service.name)
                .is_some_and(|slices| slices.values().any(|nodes| nodes.contains(node)))
        };
        self.services_at(address).any(|service| !service.is_local || has_pod(service))
    }

    fn move_claim(&mut self, name: &str, before: &BTreeSet<IpAddr>, after: &BTreeSet<IpAddr>) {
        for address in before.difference(after) {
            let claimants = self.claimants.entry(*address).or_default();
            claimants.retain(|other| other != name);
            if claimants.is_empty() {
                self.claimants.remove(address);
            }
        }
        for address in after.difference(before) {
            self.claimants.entry(*address).or_default().push(name.to_owned());
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.nodes.iter().map(|(name, node)| (name, &**node))
    }

    pub fn addresses(&self) -> impl ExactSizeIterator<Item = IpAddr> {
        self.claimants.keys().copied()
    }

    pub fn forwards(&self, is_asked: impl Fn(&IpAddr) -> bool) -> BTreeSet<Forward> {
        let forward = |address, &ServicePort { port: (port, protocol), node_port, .. }: &ServicePort| {
            Some(Forward { address, port, protocol, node_port: node_port? })
        };
        let at = |address| {
            let services =
                self.services_at(address).filter(move |service| service.published.contains(&address));
            let ports = services.flat_map(|service| &service.ports);
            ports.filter_map(move |port| forward(address, port))
        };
        self.addresses().filter(is_asked).flat_map(at).collect()
    }

    pub fn services_at(&self, address: IpAddr) -> impl Iterator<Item = &Service> {
        self.claimants.get(&address).into_iter().flatten().filter_map(|name| self.services.get(name))
    }

    /// What kube-proxy serves at an announced address. It reads the status, whatever the speakers were told.
    pub fn port_at(&self, address: IpAddr, port: Port) -> Option<&ServicePort> {
        let services = self.services_at(address).filter(|service| service.published.contains(&address));
        services.flat_map(|service| &service.ports).find(|it| it.port == port)
    }

    /// What it serves at an address that is on the node.
    pub fn proxied_at(&self, address: IpAddr, port: Port) -> Option<&ServicePort> {
        let has_it = |it: &&Service| it.published.contains(&address) || it.external.contains(&address);
        self.services.values().filter(has_it).flat_map(|service| &service.ports).find(|it| it.port == port)
    }

    /// Whether this is a node port of a Service that has endpoints and no selector.
    pub fn has_own_endpoints_behind(&self, (node_port, protocol): Port) -> bool {
        let services = self.backed.values().filter_map(|name| self.services.get(name));
        let mut ports = services.filter(|service| !service.has_selector).flat_map(|service| &service.ports);
        ports.any(|it| it.node_port == Some(node_port) && it.port.1 == protocol)
    }

    pub fn is_control_plane(&self, node: &str) -> bool {
        let has_role = |node: &Value| {
            CONTROL_PLANE_LABELS.iter().any(|key| node["metadata"]["labels"].get(key).is_some())
        };
        self.nodes.get(node).is_some_and(|node| has_role(node))
    }

    pub fn api_server_port(&self) -> u16 {
        self.api_server_port.unwrap_or(DEFAULT_API_SERVER_PORT)
    }
}

impl ServicePort {
    fn read(port: &Value, spec: &Value) -> Option<Self> {
        let protocol = match port["protocol"].text() {
            "" | "TCP" => Protocol::Tcp,
            "UDP" => Protocol::Udp,
            _ => return None,
        };
        let ranges = spec["loadBalancerSourceRanges"].items().iter();
        Some(Self {
            port: (number(&port["port"])?, protocol),
            node_port: number(&port["nodePort"]),
            source_ranges: ranges.filter_map(|range| range.text().trim().parse().ok()).collect(),
        })
    }

    /// kube-proxy's filter. It looks at the ranges of the client's family alone, and without any it admits all.
    pub fn admit(&self, client: IpAddr) -> Result<(), String> {
        let ranges = || self.source_ranges.iter().filter(|range| range.addr().is_ipv4() == client.is_ipv4());
        match ranges().next().is_none() || ranges().any(|range| range.contains(&client)) {
            true => Ok(()),
            false => Err(format!("kube-proxy drops {client}, which is outside the source ranges")),
        }
    }
}

pub fn published(service: &Value) -> impl Iterator<Item = IpAddr> {
    service["status"]["loadBalancer"]["ingress"].items().iter().filter_map(|it| it["ip"].text().parse().ok())
}

fn number(port: &Value) -> Option<u16> {
    u16::deserialize(port).ok()
}

pub fn qualified(change: &ObjectChange, name: &str) -> String {
    [change.namespace.as_deref().unwrap_or_default(), "/", name].concat()
}
