//! From Nodes to the addresses that should be members.

use std::collections::BTreeSet;
use std::net::IpAddr;

use uuid::Uuid;

use crate::node::Node;
use crate::providers::cloudscale::desired::{Settings, keys, quote};
use crate::providers::cloudscale::instances::server_id;
use crate::providers::cloudscale::observed::NodeServers;
use crate::providers::cloudscale::state::Children;
use crate::providers::cloudscale::wire::{Health, Server};
use crate::runtime::events::Event;
use crate::service::{Candidates, SYNC_FAILED, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub address: IpAddr,
    pub subnet: Uuid,
}

#[derive(Debug)]
pub struct Targets {
    /// `None` if nothing usable was found. Members that may still work are better than none.
    pub wanted: Option<Vec<Target>>,
    /// The addresses of Nodes that exist. Any other may be a stranger's by now, so no member stays there.
    pub alive: BTreeSet<IpAddr>,
}

/// The servers of the Nodes that a Service selects.
pub struct Selection<'a> {
    service: &'a Service,
    settings: &'a Settings,
    servers: Vec<(&'a Node, &'a Server)>,
    has_eligible: bool,
    skipped: Vec<String>,
    /// The addresses of selected Nodes whose servers are neither seen nor proven gone.
    in_doubt: BTreeSet<IpAddr>,
    alive: BTreeSet<IpAddr>,
}

impl<'a> Selection<'a> {
    pub fn new(
        service: &'a Service,
        settings: &'a Settings,
        nodes: &'a Candidates,
        all: &'a NodeServers,
    ) -> Self {
        let (servers, has_eligible, skipped, in_doubt, alive) = Default::default();
        let mut selection = Self { service, settings, servers, has_eligible, skipped, in_doubt, alive };
        nodes.all.iter().for_each(|node| selection.consider(node, all));
        selection
    }

    fn consider(&mut self, node: &'a Node, all: &'a NodeServers) {
        // Under Local the monitor tells when the last pod has left, and no other Node can stand in until then.
        let is_eligible = node.may_be_balanced() || self.service.is_local() && node.is_only_draining();
        let is_selected = is_eligible && self.settings.selector.matches(&node.metadata.labels);
        self.has_eligible |= is_eligible;
        let id = server_id(&node.spec.provider_id);
        let why = match all.listed.of(node).map(|listed| listed.or_else(|| all.unlisted.get(&id?))) {
            Ok(Some(server)) => {
                self.alive.extend(private_addresses(server).map(|target| target.address));
                return self.servers.extend(is_selected.then_some((node, server)));
            }
            Ok(None) => "it has no server".into(),
            Err(why) => why.to_string(),
        };
        if !id.is_some_and(|id| all.gone.contains(&id)) {
            let addresses = node.status.addresses.iter().filter_map(|one| one.address.parse::<IpAddr>().ok());
            self.alive.extend(addresses.clone());
            self.in_doubt.extend(addresses.filter(|_| is_selected));
        }
        self.skipped.extend(is_selected.then(|| format!("{} ({why})", node.metadata)));
    }

    /// Where to create the load balancer, or why that is not known.
    pub fn zone(&self) -> Result<&'a str, String> {
        let has_lasting = self.servers.iter().any(|(node, _)| node.may_be_balanced());
        let lasting = self.servers.iter().filter(|(node, _)| node.may_be_balanced() == has_lasting);
        let zones: BTreeSet<&str> = lasting.map(|(_, server)| server.zone.slug.as_str()).collect();
        let why = match (&self.settings.zone, Vec::from_iter(zones).as_slice()) {
            // What we wrote for an earlier load balancer yields once all Nodes are elsewhere.
            (Some(_), [zone]) if self.settings.is_zone_defaulted => return Ok(zone),
            (Some(zone), _) => return Ok(zone),
            (None, [zone]) => return Ok(zone),
            (None, []) => "no selected node has a server".into(),
            (None, several) => format!("the selected nodes are in {}", several.join(" and ")),
        };
        Err(format!(
            "the zone for the load balancer is unknown, because {why}: set annotation {}",
            keys::ZONE
        ))
    }

    /// Set when no Node is eligible, or the selector leaves none.
    pub fn lack_of_nodes(&self) -> Option<Event> {
        if !self.has_eligible {
            return Some(Event::warning(
                "UnAvailableLoadBalancer",
                "no node is available, so no member is added",
            ));
        }
        (self.servers.is_empty() && self.skipped.is_empty()).then(|| {
            let selector = quote(self.service, keys::NODE_SELECTOR).unwrap_or_default();
            Event::warning("NoValidNodes", &format!("{selector} matches no node, so nothing can get traffic"))
        })
    }

    pub fn targets(mut self, zone: &str, children: &Children) -> (Targets, Vec<Event>) {
        if let Some(warning) = self.lack_of_nodes() {
            return (Targets { wanted: self.has_eligible.then(Vec::new), alive: self.alive }, vec![warning]);
        }
        let members = || children.backends.values().flat_map(|backend| &backend.members);
        let mut wanted = Vec::new();
        for (node, server) in &self.servers {
            if server.zone.slug == zone {
                wanted.extend(private_addresses(server).filter(|target| self.allows(target)));
            } else {
                self.skipped
                    .push(format!("{} (it is in zone {}, not {zone})", node.metadata, server.zone.slug));
            }
        }
        let in_doubt = members().filter(|member| self.in_doubt.contains(&member.address));
        wanted.extend(in_doubt.map(|member| Target { address: member.address, subnet: member.subnet.uuid }));
        let mut seen = BTreeSet::new();
        wanted.retain(|target| seen.insert(target.address));
        // Nobody knows which new Nodes were meant, so they join only when no member can serve.
        if self.settings.is_invalid(keys::NODE_SELECTOR) || self.settings.is_invalid(keys::ALLOWED_SUBNETS) {
            let present: BTreeSet<_> = members().map(|member| member.address).collect();
            if members().any(|member| member.monitor_status != Health::Down && seen.contains(&member.address))
            {
                wanted.retain(|target| present.contains(&target.address));
            }
        }
        let mut warnings = Vec::new();
        if !self.skipped.is_empty() {
            let message = format!("these nodes cannot be members: {}", self.skipped.join(", "));
            warnings.push(Event::warning(SYNC_FAILED, &message));
        }
        warnings.extend(wanted.is_empty().then(|| self.nothing_usable()));
        (Targets { wanted: (!wanted.is_empty()).then_some(wanted), alive: self.alive }, warnings)
    }

    fn allows(&self, target: &Target) -> bool {
        self.settings.allowed_subnets.is_empty() || self.settings.allowed_subnets.contains(&target.subnet)
    }

    fn nothing_usable(&self) -> Event {
        let subnets = quote(self.service, keys::ALLOWED_SUBNETS);
        let within = subnets.map(|subnets| format!(" within {subnets}")).unwrap_or_default();
        Event::warning(
            SYNC_FAILED,
            &format!("no selected node has a private address{within}, so no member is added"),
        )
    }
}

fn private_addresses(server: &Server) -> impl Iterator<Item = Target> {
    let private = server.interfaces.iter().filter(|interface| !interface.is_public());
    let addresses = private.flat_map(|interface| &interface.addresses);
    addresses.filter_map(|address| Some(Target { address: address.address, subnet: address.subnet?.uuid }))
}
