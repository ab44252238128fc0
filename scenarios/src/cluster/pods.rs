//! Pods are modelled, not run. This works out where they would be ready, and so what each node port answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lbsim_fakecloud::model::cloud::Protocol;
use lbsim_fakecloud::model::network::{Family, Network, NodePort, ReadyOn, Role};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Notify;

use crate::journal::{Event, Reading};
use crate::model::ServiceName;
use crate::model::objects::{Labels, Node, Service, has_labels};

pub struct Pods {
    network: Network,
    services: BTreeMap<ServiceName, Arc<Service>>,
    /// The scenario's own nodes. A cluster's other Nodes have no server, so pods there would be out of reach.
    nodes: BTreeMap<String, Option<Arc<Node>>>,
    /// By kind, namespace and name.
    workloads: BTreeMap<(String, String, String), Workload>,
    /// From `service` steps. `None` is every node.
    placed: BTreeMap<ServiceName, Option<Vec<String>>>,
    /// The Services whose EndpointSlice may be out of date, and what tells of another.
    moved: (BTreeSet<ServiceName>, Arc<Notify>),
}

struct Workload {
    namespace: String,
    labels: Labels,
    spec: PodSpec,
    /// `None` is one on each node that fits.
    replicas: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: Option<String>,
    node_selector: Labels,
    tolerations: Vec<Toleration>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Toleration {
    key: String,
}

impl Workload {
    fn read(kind: &str, object: &Value) -> Option<Self> {
        let replicas = object["spec"]["replicas"].as_u64().and_then(|count| count.try_into().ok());
        let (pod, replicas) = match kind {
            // A real controller manager's Pods stand for a workload that is already counted.
            "Pod" if object["metadata"]["ownerReferences"].is_null() => (object, Some(1)),
            "Deployment" => (&object["spec"]["template"], replicas.or(Some(1))),
            "DaemonSet" => (&object["spec"]["template"], None),
            _ => return None,
        };
        Some(Self {
            namespace: object["metadata"]["namespace"].as_str()?.into(),
            labels: Labels::deserialize(&pod["metadata"]["labels"]).unwrap_or_default(),
            spec: PodSpec::deserialize(&pod["spec"]).unwrap_or_default(),
            replicas,
        })
    }

    fn fits(&self, node: &Node) -> bool {
        // Kubernetes' own taints come and go with a node's state, which readiness already covers.
        let is_tolerated = |key: &str| {
            key.starts_with("node.kubernetes.io/")
                || key.starts_with("node.cloudprovider.kubernetes.io/")
                || self
                    .spec
                    .tolerations
                    .iter()
                    .any(|toleration| toleration.key.is_empty() || toleration.key == key)
        };
        match &self.spec.node_name {
            Some(name) => *name == node.metadata.name,
            None => {
                has_labels(&node.metadata.labels, &self.spec.node_selector)
                    && node
                        .spec
                        .taints
                        .iter()
                        .all(|taint| taint.effect == "PreferNoSchedule" || is_tolerated(&taint.key))
            }
        }
    }
}

impl Pods {
    pub fn new(network: Network) -> Self {
        let (services, nodes, workloads, placed, moved) = Default::default();
        Self { network, services, nodes, workloads, placed, moved }
    }

    pub fn expect_node(&mut self, name: &str) {
        self.nodes.entry(name.into()).or_default();
    }

    pub fn ready(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.nodes.values().flatten().filter(|node| node.is_ready())
    }

    pub fn place(&mut self, service: &ServiceName, nodes: Option<Vec<String>>) {
        self.placed.insert(service.clone(), nodes);
        self.services.get(service).into_iter().for_each(|service| self.open_ports(service));
        self.mark_if_local(service);
    }

    /// From now on the Service's selector decides.
    pub fn unplace(&mut self, service: &ServiceName) {
        self.placed.remove(service);
    }

    pub(super) fn moved(&self) -> Arc<Notify> {
        self.moved.1.clone()
    }

    pub(super) fn next_moved(&mut self) -> Option<ServiceName> {
        self.moved.0.pop_first()
    }

    pub(super) fn mark_moved(&mut self, service: ServiceName) {
        self.moved.0.insert(service);
        self.moved.1.notify_one();
    }

    fn mark_if_local(&mut self, service: &ServiceName) {
        if self.services.get(service).is_some_and(|service| has_slice(service)) {
            self.mark_moved(service.clone());
        }
    }

    /// The Service and the nodes with a ready pod of it, if it is to have an EndpointSlice.
    pub(super) fn local_endpoints(&self, service: &ServiceName) -> Option<(Arc<Service>, Vec<String>)> {
        let service = self.services.get(service).filter(|service| has_slice(service))?;
        Some((service.clone(), self.hosts_behind(service)))
    }

    /// The scenario's Nodes that exist.
    pub fn joined(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.nodes.values().flatten()
    }

    /// Each Service that has a node port, with the nodes that have a ready pod of it.
    pub fn placements(&self) -> Vec<(Arc<Service>, Vec<String>)> {
        let exposed = self.services.values().filter(|service| node_ports(service).next().is_some());
        exposed.map(|service| (service.clone(), self.hosts_behind(service))).collect()
    }

    fn hosts_behind(&self, service: &Service) -> Vec<String> {
        let everywhere = || self.ready().map(|node| node.metadata.name.clone()).collect();
        self.ready_nodes(service).map_or_else(everywhere, Vec::from_iter)
    }

    pub fn take_in(&mut self, event: &Event) {
        let Event::Object { change, read } = event else { return };
        match read {
            Reading::Service(service) => return self.take_service(service, change.deleted),
            Reading::Node(node) => {
                let Some(known) = self.nodes.get_mut(&change.name) else { return };
                *known = (!change.deleted).then(|| node.clone());
                self.network.set_node_up(&change.name, !change.deleted && node.is_ready());
            }
            // A restore puts an old one back.
            Reading::Other if change.kind == "EndpointSlice" => {
                let Some(name) = change.name.strip_suffix(super::slices::SUFFIX) else { return };
                let namespace = change.namespace.clone().unwrap_or_default();
                return self.mark_moved(ServiceName { namespace, name: name.into() });
            }
            Reading::Other => {
                let Some(workload) = Workload::read(&change.kind, &change.object) else { return };
                let key = (change.kind.clone(), workload.namespace.clone(), change.name.clone());
                match change.deleted {
                    true => self.workloads.remove(&key),
                    false => self.workloads.insert(key, workload),
                };
            }
        }
        let may_have_moved = |(name, _): &(&ServiceName, _)| self.placed.get(name) != Some(&None);
        self.services.iter().filter(may_have_moved).for_each(|(_, service)| self.open_ports(service));
        let local =
            self.services.iter().filter(|(_, service)| has_slice(service)).map(|(name, _)| name.clone());
        Vec::from_iter(local).into_iter().for_each(|name| self.mark_moved(name));
    }

    fn take_service(&mut self, service: &Arc<Service>, deleted: bool) {
        let kept = if deleted { BTreeSet::new() } else { node_ports(service).collect() };
        self.mark_if_local(&service.name());
        let before = self.services.remove(&service.name());
        for (port, protocol, _) in
            before.iter().flat_map(|before| node_ports(before)).filter(|port| !kept.contains(port))
        {
            self.network.set_port(port, protocol, None);
        }
        if !deleted {
            self.open_ports(service);
            self.services.insert(service.name(), service.clone());
            self.mark_if_local(&service.name());
        }
    }

    fn open_ports(&self, service: &Service) {
        let ready_on = match self.ready_nodes(service) {
            // Every node forwards, as long as there is a pod to forward to.
            Some(nodes) if service.is_local() || nodes.is_empty() => ReadyOn::Only(nodes),
            _ => ReadyOn::AllNodes,
        };
        let only_in = match &service.spec.ip_families[..] {
            [only] => Some(if only == "IPv6" { Family::Ipv6 } else { Family::Ipv4 }),
            _ => None,
        };
        for (port, protocol, is_health_check) in node_ports(service) {
            let role = if is_health_check { Role::HealthCheck } else { Role::Traffic };
            self.network.set_port(
                port,
                protocol,
                Some(NodePort { role, ready_on: ready_on.clone(), only_in }),
            );
        }
    }

    /// `None` is every node.
    fn ready_nodes(&self, service: &Service) -> Option<BTreeSet<String>> {
        let name = |node: &Arc<Node>| node.metadata.name.clone();
        if let Some(placed) = self.placed.get(&service.name()) {
            let placed = placed.as_ref()?;
            return Some(self.ready().map(name).filter(|name| placed.contains(name)).collect());
        }
        let selector = &service.spec.selector;
        let selected = self.workloads.values().filter(|workload| {
            workload.namespace == service.metadata.namespace
                && !selector.is_empty()
                && has_labels(&workload.labels, selector)
        });
        Some(selected.flat_map(|workload| self.hosts(workload)).map(name).collect())
    }

    /// The nodes on which a Deployment, DaemonSet or Pod has a ready pod.
    pub fn hosts_of(&self, object: &Value) -> Vec<String> {
        let workload = Workload::read(crate::model::text(&object["kind"]), object);
        workload
            .iter()
            .flat_map(|workload| self.hosts(workload))
            .map(|node| node.metadata.name.clone())
            .collect()
    }

    fn hosts(&self, workload: &Workload) -> impl Iterator<Item = &Arc<Node>> {
        self.ready().filter(|node| workload.fits(node)).take(workload.replicas.unwrap_or(usize::MAX))
    }
}

fn has_slice(service: &Service) -> bool {
    service.is_load_balancer() && service.is_local() && !service.metadata.is_deleting()
}

/// Each with whether it is the health check port.
fn node_ports(service: &Service) -> impl Iterator<Item = (u16, Protocol, bool)> {
    let traffic =
        service.spec.ports.iter().filter_map(|port| Some((port.node_port?, port.carried()?, false)));
    traffic.chain(service.spec.health_check_node_port.map(|port| (port, Protocol::Tcp, true)))
}
