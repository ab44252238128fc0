//! The nodes that a proxy without health checks may send a Service's traffic to.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use crate::journal::View;
use crate::model::objects::{Node, Service};
use crate::model::{items, text};

/// The name of each, by the address that it is to be reached at.
pub type Targets = BTreeMap<String, String>;

pub fn of(service: &Service, view: &View) -> Targets {
    let ready = || view.nodes.values().map(AsRef::as_ref).filter(|node: &&Node| node.is_ready());
    let pods = if service.is_local() { nodes_with_pods(service, view) } else { BTreeSet::new() };
    let local = ready().filter(|node| node.may_carry(service) && pods.contains(node.metadata.name.as_str()));
    let groups: [Vec<&Node>; 2] = [local.collect(), ready().filter(|node| node.may_be_balanced()).collect()];
    // A proxy that needs some nodes' external addresses cannot be assumed to reach others' internal ones.
    let choices = groups.iter().flat_map(|nodes| ["ExternalIP", "InternalIP"].map(|kind| (nodes, kind)));
    let mut choices = choices.map(|(nodes, kind)| {
        let target =
            |node: &&Node| Some((address(node, kind, service)?.to_string(), node.metadata.name.clone()));
        Targets::from_iter(nodes.iter().filter_map(target))
    });
    choices.find(|targets| !targets.is_empty()).unwrap_or_default()
}

/// Node ports exist only in the Service's own IP families.
pub fn address(node: &Node, kind: &str, service: &Service) -> Option<IpAddr> {
    let families = &service.spec.ip_families;
    let family = |address: &IpAddr| if address.is_ipv4() { "IPv4" } else { "IPv6" };
    node.addresses(kind).find(|own| families.is_empty() || families.iter().any(|it| it == family(own)))
}

fn nodes_with_pods<'a>(service: &Service, view: &'a View) -> BTreeSet<&'a str> {
    let slices = view.objects("EndpointSlice").filter(|slice| {
        slice["metadata"]["namespace"] == service.metadata.namespace
            && slice["metadata"]["labels"]["kubernetes.io/service-name"] == service.metadata.name
    });
    let endpoints = slices.flat_map(|slice| items(&slice["endpoints"]));
    endpoints.filter(|own| own["conditions"]["ready"] != false).map(|own| text(&own["nodeName"])).collect()
}
