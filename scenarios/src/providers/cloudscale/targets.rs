//! Which addresses a Service's pools should hold.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::inventory::{Inventory, Server, server_uuid};
use super::wanted::Wanted;
use crate::journal::View;
use crate::objects::Node;

pub struct Selection<'a> {
    has_candidates: bool,
    nodes: Vec<(&'a Node, Option<&'a Server>)>,
}

pub struct Targets {
    /// `None` where the members that are there are to be kept.
    pub addresses: Option<BTreeSet<IpAddr>>,
    /// What the Service's owner should be told.
    pub trouble: Option<String>,
}

impl<'a> Selection<'a> {
    pub fn new(view: &'a View, cloud: &'a Inventory, wanted: &Wanted) -> Self {
        let is_candidate = |node: &&Node| node.may_be_balanced() && !node.spec.provider_id.is_empty();
        let candidates: Vec<&Node> = view.nodes.values().map(AsRef::as_ref).filter(is_candidate).collect();
        let selected = candidates.iter().filter(|node| wanted.selector.matches(&node.metadata.labels));
        let nodes = selected
            .map(|node| (*node, server_uuid(node).and_then(|uuid| cloud.servers.get(&uuid))))
            .collect();
        Self { has_candidates: !candidates.is_empty(), nodes }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn only_zone(&self) -> Option<&'a str> {
        let zones: BTreeSet<&str> =
            self.nodes.iter().filter_map(|(_, server)| Some((*server)?.zone.slug.as_str())).collect();
        zones.first().copied().filter(|_| zones.len() == 1)
    }

    pub fn targets(&self, zone: &str, wanted: &Wanted) -> Targets {
        let troubled = |addresses, trouble: &str| Targets { addresses, trouble: Some(trouble.into()) };
        if !self.has_candidates {
            return troubled(None, "no node is eligible");
        }
        if self.nodes.is_empty() {
            return troubled(Some(BTreeSet::new()), "its node selector matches no node");
        }
        let in_zone = |server: &&Server| server.zone.slug == zone;
        let addresses: BTreeSet<IpAddr> =
            (self.nodes.iter().filter_map(|(_, server)| server.filter(in_zone)))
                .flat_map(Server::private_addresses)
                .filter(|address| {
                    wanted.allowed_subnets.is_empty() || wanted.allowed_subnets.contains(&address.subnet.uuid)
                })
                .map(|address| address.address)
                .collect();
        if addresses.is_empty() {
            return troubled(None, "no selected node has a usable private address");
        }
        let skipped = self.nodes.iter().find(|(_, server)| server.filter(in_zone).is_none());
        let trouble =
            skipped.map(|(node, _)| format!("node {} has no server in zone {zone}", node.metadata.name));
        Targets { addresses: Some(addresses), trouble }
    }
}
