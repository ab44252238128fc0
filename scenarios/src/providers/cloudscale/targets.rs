//! Which addresses a Service's pools must hold, and which they may, worked out node by node.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::inventory::{Inventory, Server};
use super::nodes::server_of;
use super::wanted::Wanted;
use crate::checks::explained::Reason;
use crate::model::objects::{Node, Service};

/// The nodes that Kubernetes and the Service's selector allow, each with its server.
pub struct Selection<'a> {
    nodes: Vec<(&'a Node, Option<&'a Server>)>,
    /// The selector rules out every node that could have served.
    is_emptied: bool,
}

/// What must be there, and what may.
pub type Bounds = (BTreeSet<IpAddr>, BTreeSet<IpAddr>);

pub struct Targets {
    /// `None` where there is nothing better than the members that are there.
    pub bounds: Option<Bounds>,
    /// What the Service's owner should be told.
    pub reasons: Vec<Reason>,
}

impl<'a> Selection<'a> {
    pub fn new(
        nodes: impl Iterator<Item = &'a Node>,
        cloud: &'a Inventory,
        service: &Service,
        wanted: &Wanted,
    ) -> Self {
        let allowed = nodes.filter(|node| node.may_carry(service)).map(|node| (node, server_of(node, cloud)));
        let (nodes, others): (Vec<_>, Vec<_>) =
            allowed.partition(|(node, _)| wanted.selector.matches(&node.metadata.labels));
        let has_server = |(_, server): &(&Node, Option<&Server>)| server.is_some();
        Self { is_emptied: !nodes.iter().any(has_server) && others.iter().any(has_server), nodes }
    }

    pub fn only_zone(&self) -> Option<&'a str> {
        let has_lasting = self.nodes.iter().any(|(node, server)| node.may_be_balanced() && server.is_some());
        let lasting = self.nodes.iter().filter(|(node, _)| node.may_be_balanced() == has_lasting);
        let zones: BTreeSet<&str> =
            lasting.filter_map(|(_, server)| Some((*server)?.zone.slug.as_str())).collect();
        zones.first().copied().filter(|_| zones.len() == 1)
    }

    /// Each node with the addresses at which a load balancer in `zone` can reach it.
    pub fn within_reach(&self, zone: &str, wanted: &Wanted) -> impl Iterator<Item = (&'a Node, Vec<IpAddr>)> {
        let subnets = &wanted.allowed_subnets;
        self.nodes.iter().map(move |(node, server)| {
            let own =
                server.iter().filter(|own| own.zone.slug == zone).flat_map(|own| own.private_addresses());
            let allowed = own.filter(|own| subnets.is_empty() || subnets.contains(&own.subnet.uuid));
            (*node, allowed.map(|own| own.address).collect())
        })
    }

    pub fn targets(&self, zone: &str, wanted: &Wanted) -> Targets {
        let (mut must, mut may) = (BTreeSet::new(), BTreeSet::new());
        for (node, addresses) in self.within_reach(zone, wanted) {
            must.extend(addresses.iter().filter(|_| node.may_be_balanced()));
            may.extend(addresses);
        }
        // With no id to ask for, a controller cannot learn that such a Node's server is gone.
        let in_doubt =
            self.nodes.iter().filter(|(node, server)| server.is_none() && node.spec.provider_id.is_empty());
        may.extend(in_doubt.flat_map(|(node, _)| node.addresses("InternalIP")).filter(|_| !must.is_empty()));
        let astray = self.nodes.iter().filter(|(_, server)| server.is_none_or(|own| own.zone.slug != zone));
        let skipped = astray.map(|(node, _)| {
            let name = &node.metadata.name;
            let reason =
                Reason::new(format_args!("node {name} has no server in zone {zone}"), [name, "node"]);
            // A Node that names no server may be a stranger to this provider, and one that is drained hardly matters.
            if node.spec.provider_id.is_empty() || !node.may_be_balanced() {
                reason.optional()
            } else {
                reason
            }
        });
        let mut reasons: Vec<Reason> = skipped.collect();
        if must.is_empty() {
            let why = if self.is_emptied {
                "its node selector matches no node"
            } else {
                "no node can take traffic"
            };
            let reason = Reason::new(why, ["node", "selector", "subnet", "private address"]);
            reasons.insert(0, if may.is_empty() { reason.stopping_everything() } else { reason.optional() });
        }
        let is_certain = !must.is_empty() || self.is_emptied && self.nodes.is_empty();
        Targets { bounds: is_certain.then_some((must, may)), reasons }
    }
}
