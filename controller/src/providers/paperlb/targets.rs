//! Which nodes get a Service's traffic, and at which address.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use super::service::Service;
use crate::node::Node;
use crate::service::endpoints::{PodNodes, Readiness};

/// All that matters of a Node.
#[derive(Clone, PartialEq)]
pub struct Candidate {
    name: Arc<str>,
    /// The proxy has no health checks, so readiness counts.
    is_eligible: bool,
    /// A node that is being scaled down still serves its own pods.
    is_eligible_with_pod: bool,
    external: Vec<IpAddr>,
    internal: Vec<IpAddr>,
}

impl Candidate {
    pub fn of(node: &Node) -> Self {
        let addresses = |kind: &str| {
            let of_kind = node.status.addresses.iter().filter(|address| address.kind == kind);
            of_kind.filter_map(|address| address.address.parse().ok()).collect()
        };
        Self {
            name: node.metadata.name.clone(),
            is_eligible: node.is_ready() && node.may_be_balanced(),
            is_eligible_with_pod: node.is_ready() && !node.is_excluded(),
            external: addresses("ExternalIP"),
            internal: addresses("InternalIP"),
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = &IpAddr> {
        self.external.iter().chain(&self.internal)
    }
}

/// The addresses of the eligible nodes.
pub fn hosts(service: &Service, nodes: &[Candidate]) -> Vec<Arc<str>> {
    addresses(service, nodes.iter().filter(|node| node.is_eligible))
}

/// Those of the nodes with a ready pod, or else with a draining one. kube-proxy drops what arrives at any other.
pub fn local_hosts(service: &Service, nodes: &[Candidate], pods: &PodNodes) -> Option<Vec<Arc<str>>> {
    let with = |readiness| {
        let has_pod =
            move |node: &&Candidate| node.is_eligible_with_pod && pods.get(&node.name) == Some(&readiness);
        addresses(service, nodes.iter().filter(has_pod))
    };
    [Readiness::Ready, Readiness::Draining].into_iter().map(with).find(|hosts| !hosts.is_empty())
}

/// Internal ones serve only where no node has an external one, since the proxy may be outside. They are sorted, so
/// that the same nodes always give the same spec.
fn addresses<'a>(service: &Service, nodes: impl Iterator<Item = &'a Candidate> + Clone) -> Vec<Arc<str>> {
    let first = |all: &'a [IpAddr]| all.iter().find(|address| service.has_node_ports_at(address));
    let mut found: BTreeSet<_> = nodes.clone().filter_map(|node| first(&node.external)).collect();
    if found.is_empty() {
        found.extend(nodes.filter_map(|node| first(&node.internal)));
    }
    found.iter().map(|address| address.to_string().into()).collect()
}
