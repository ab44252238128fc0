//! Which nodes get a Service's traffic, and at which address.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use super::endpoints::{PodNodes, Readiness};
use crate::node::Node;

/// All that matters of a Node.
#[derive(Clone, PartialEq)]
pub struct Candidate {
    name: Arc<str>,
    /// The proxy has no health checks, so readiness counts.
    is_eligible: bool,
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
            external: addresses("ExternalIP"),
            internal: addresses("InternalIP"),
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = &IpAddr> {
        self.external.iter().chain(&self.internal)
    }
}

/// The addresses of the eligible nodes. They are sorted, so that the same nodes always give the same spec.
pub fn hosts<'a>(nodes: impl IntoIterator<Item = &'a Candidate>) -> Vec<Arc<str>> {
    let eligible = nodes.into_iter().filter(|node| node.is_eligible);
    let addresses: BTreeSet<_> = eligible.filter_map(|node| node.addresses().next()).collect();
    addresses.iter().map(|address| address.to_string().into()).collect()
}

/// Those of the nodes with a ready pod, or else with a draining one. kube-proxy drops what arrives at any other.
pub fn local_hosts(nodes: &[Candidate], pods: &PodNodes) -> Option<Vec<Arc<str>>> {
    let with = |readiness| hosts(nodes.iter().filter(|node| pods.get(&node.name) == Some(&readiness)));
    [Readiness::Ready, Readiness::Draining].into_iter().map(with).find(|hosts| !hosts.is_empty())
}
