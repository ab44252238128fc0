//! Which nodes get traffic, and at which address.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use crate::node::Node;
use crate::runtime::cache::Cache;

/// Sorted, so that the same nodes always give the same spec.
pub fn hosts(nodes: &Cache<Node>) -> Arc<[Arc<str>]> {
    let addresses: BTreeSet<IpAddr> =
        nodes.filter(|_| true).iter().filter_map(|node| address(node)).collect();
    addresses.iter().map(|address| address.to_string().into()).collect()
}

/// `None` for a node that gets no traffic. The proxy has no health checks, so readiness counts.
pub fn address(node: &Node) -> Option<IpAddr> {
    let first = |kind: &str| {
        let of_kind = node.status.addresses.iter().filter(|address| address.kind == kind);
        of_kind.filter_map(|address| address.address.parse().ok()).next()
    };
    if node.is_ready() && node.may_be_balanced() {
        first("ExternalIP").or_else(|| first("InternalIP"))
    } else {
        None
    }
}
