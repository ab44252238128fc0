//! From candidate Nodes to the addresses that should be members.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use uuid::Uuid;

use super::instances::Servers;
use super::settings::{Settings, keys, quote};
use super::wire::Server;
use crate::node::Node;
use crate::runtime::events::Event;
use crate::service::{SYNC_FAILED, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub address: IpAddr,
    pub subnet: Uuid,
}

#[derive(Debug, PartialEq)]
pub enum Targets {
    Exactly(Vec<Target>),
    /// Nothing usable was found. Members that may still work are better than none.
    Unchanged,
}

/// The servers of the Nodes that a Service selects.
pub struct Selection<'a> {
    service: &'a Service,
    settings: &'a Settings,
    servers: Vec<(&'a Node, &'a Server)>,
    has_candidates: bool,
    has_selected: bool,
    skipped: Vec<String>,
}

impl<'a> Selection<'a> {
    pub fn new(
        service: &'a Service,
        settings: &'a Settings,
        nodes: &'a [Arc<Node>],
        servers: &'a Servers,
    ) -> Self {
        let (mut found, mut skipped) = (Vec::new(), Vec::new());
        for node in nodes.iter().filter(|node| settings.selector.matches(&node.metadata.labels)) {
            match servers.of(node) {
                Ok(Some(server)) => found.push((&**node, server)),
                Ok(None) => skipped.push(format!("{} (it has no server)", node.metadata)),
                Err(why) => skipped.push(format!("{} ({why})", node.metadata)),
            }
        }
        let has_selected = !found.is_empty() || !skipped.is_empty();
        Self { service, settings, servers: found, has_candidates: !nodes.is_empty(), has_selected, skipped }
    }

    /// Where to create the load balancer, or why that is not known.
    pub fn zone(&self) -> Result<&'a str, String> {
        if let Some(zone) = &self.settings.zone {
            return Ok(zone);
        }
        let zones: BTreeSet<&str> =
            self.servers.iter().map(|(_, server)| server.zone.slug.as_str()).collect();
        let why = match Vec::from_iter(zones).as_slice() {
            [zone] => return Ok(zone),
            [] => "no selected node has a server".into(),
            several => format!("the selected nodes are in {}", several.join(" and ")),
        };
        Err(format!(
            "the zone for the load balancer is unknown, because {why}: set annotation {}",
            keys::ZONE
        ))
    }

    /// Set when the selector leaves no Node of some.
    pub fn no_match(&self) -> Option<Event> {
        (self.has_candidates && !self.has_selected).then(|| {
            let selector = quote(self.service, keys::NODE_SELECTOR).unwrap_or_default();
            Event::warning("NoValidNodes", &format!("{selector} matches no node, so nothing can get traffic"))
        })
    }

    pub fn targets(mut self, zone: &str) -> (Targets, Vec<Event>) {
        if let Some(warning) = self.no_match() {
            return (Targets::Exactly(Vec::new()), vec![warning]);
        }
        let (mut targets, mut seen) = (Vec::new(), BTreeSet::new());
        for (node, server) in &self.servers {
            if server.zone.slug == zone {
                let allowed = private_addresses(server).filter(|target| self.allows(target));
                targets.extend(allowed.filter(|target| seen.insert(target.address)));
            } else {
                self.skipped
                    .push(format!("{} (it is in zone {}, not {zone})", node.metadata, server.zone.slug));
            }
        }
        let mut warnings = Vec::new();
        if !self.skipped.is_empty() {
            let message = format!("these nodes cannot be members: {}", self.skipped.join(", "));
            warnings.push(Event::warning(SYNC_FAILED, &message));
        }
        if targets.is_empty() {
            warnings.push(self.nothing_usable());
            return (Targets::Unchanged, warnings);
        }
        (Targets::Exactly(targets), warnings)
    }

    fn allows(&self, target: &Target) -> bool {
        self.settings.allowed_subnets.is_empty() || self.settings.allowed_subnets.contains(&target.subnet)
    }

    fn nothing_usable(&self) -> Event {
        if !self.has_candidates {
            return Event::warning(
                "UnAvailableLoadBalancer",
                "no node is available, so the members stay as they are",
            );
        }
        let subnets = quote(self.service, keys::ALLOWED_SUBNETS);
        let within = subnets.map(|subnets| format!(" within {subnets}")).unwrap_or_default();
        let message =
            format!("no selected node has a private address{within}, so the members stay as they are");
        Event::warning(SYNC_FAILED, &message)
    }
}

fn private_addresses(server: &Server) -> impl Iterator<Item = Target> {
    let private = server.interfaces.iter().filter(|interface| !interface.is_public());
    let addresses = private.flat_map(|interface| &interface.addresses);
    addresses.filter_map(|address| Some(Target { address: address.address, subnet: address.subnet?.uuid }))
}
