//! `served` and `no-leak`, for BGP: the project's settings, and each node's session, annotations and peers.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lbsim_fakecloud::providers::equinix::Backend;

use super::audit::{Audit, leak};
use super::elastic::{Standing, Standings};
use super::inventory::{Device, Neighbor};
use super::metallb::{Config, Peer, Session};
use super::nodes::candidates;
use crate::checks::nodes::unserved;
use crate::journal::Origin;
use crate::model::checks::SERVED;
use crate::model::objects::Node;
use crate::model::{ServiceName, Violation, listed, text};

/// The Services that a peer must name, and those that it may.
struct References {
    served: BTreeSet<ServiceName>,
    invalid: BTreeSet<ServiceName>,
}

pub fn check(audit: &Audit, config: &Config, standings: &Standings) -> Result<(), Violation> {
    let names = |is: fn(&Standing) -> bool| {
        standings.iter().filter(|(_, standing)| is(standing)).map(|(service, _)| service.name()).collect()
    };
    let references = References {
        served: names(|standing| matches!(standing, Standing::Served(_))),
        invalid: names(|standing| matches!(standing, Standing::Invalid(_))),
    };
    let is_needed =
        (audit.settings.is_packet || !references.served.is_empty()) && !audit.is_bgp_under_review();
    let mut by_node: BTreeMap<Option<&str>, Vec<&Peer>> = BTreeMap::new();
    for peer in &config.peers {
        let nodes =
            peer.nodes.iter().map(|node| Some(node.as_str())).chain(peer.nodes.is_empty().then_some(None));
        nodes.for_each(|node| by_node.entry(node).or_default().push(peer));
    }
    let for_all = Vec::from_iter(config.peers.iter().filter(|peer| peer.is_users && peer.nodes.is_empty()));
    check_project(audit)?;
    // A Service with no standing has its address from a pool of the user's, which peers may be there to announce.
    let is_allowed = !references.invalid.is_empty() || standings.len() < audit.services.len();
    for node in candidates(audit).filter(|_| is_needed || is_allowed) {
        let hostname = node.metadata.labels.get("kubernetes.io/hostname").unwrap_or(&node.metadata.name);
        // One that selects the Node's name where its label differs selects nothing, which `reachable` shows.
        let names = [hostname, &node.metadata.name].map(|name| by_node.remove(&Some(name.as_str())));
        let peers: Vec<&Peer> =
            names.into_iter().flatten().flatten().chain(for_all.iter().copied()).collect();
        // A node whose device cannot be read keeps what it has.
        if let Some(device) = audit.cloud.device_of(node).filter(|device| is_needed && device.is_usable()) {
            let neighbor = audit.cloud.neighbors.get(&device.id);
            let neighbor = neighbor.ok_or_else(|| unserved(node, "has a BGP session", "it has none"))?;
            check_annotations(audit, node, device, neighbor)?;
            if audit.settings.mode.uses_metallb() {
                check_peers(
                    node,
                    &sessions(audit, neighbor),
                    &peers,
                    config,
                    audit.settings.speakers.backend == Backend::OldFrr,
                )?;
                check_references(audit, node, &peers, &references)?;
            }
        }
    }
    match by_node.into_iter().find(|(_, peers)| peers.iter().any(|peer| !peer.is_users)) {
        Some((node, _)) => Err(leak("MetalLB peer", &format!("that of {}", listed(node)))),
        None => Ok(()),
    }
}

fn check_project(audit: &Audit) -> Result<(), Violation> {
    let (asn, password) = (audit.settings.local_asn, &audit.settings.password);
    let mut made = audit.view.resources("bgp-configs").filter(|config| config.origin == Origin::Controller);
    match made.find(|config| config.value["asn"] != asn || text(&config.value["md5"]) != password) {
        Some(config) => {
            let expected = format!("the project's BGP has the ASN {asn} and the password {password:?}");
            Err(Violation::new(SERVED, expected, &**config.value).about("bgp-config"))
        }
        None => Ok(()),
    }
}

fn check_annotations(
    audit: &Audit,
    node: &Node,
    device: &Device,
    neighbor: &Neighbor,
) -> Result<(), Violation> {
    for (key, value) in annotations(audit, device, neighbor) {
        let found = node.metadata.annotations.get(&key);
        if found != value.as_ref() {
            let expected = format!("has the annotation {key}: {}", listed(value));
            return Err(unserved(node, &expected, &listed(found)));
        }
    }
    Ok(())
}

/// `None` is one that must be absent.
fn annotations(audit: &Audit, device: &Device, neighbor: &Neighbor) -> Vec<(String, Option<String>)> {
    let settings = audit.settings;
    let mut routers: Vec<String> = neighbor.peer_ips.iter().map(ToString::to_string).collect();
    routers.sort();
    if settings.is_packet {
        let values = [settings.local_asn.to_string(), settings.peer_asn.to_string(), routers.join(",")];
        return settings.packet_annotations.iter().cloned().zip(values.map(Some)).collect();
    }
    let block = device.private_address().map(|own| &own.parent_block);
    let network = block.map(|block| format!("{}/{}", block.network, block.cidr));
    let mut wanted = vec![(settings.network_annotation.clone(), network)];
    let keys = &settings.peer_annotations;
    let numbered = |key: &str, index: usize| key.replace("{{n}}", &index.to_string());
    for (index, router) in routers.iter().enumerate() {
        let values = [
            (&keys.local_asn, neighbor.customer_as.to_string()),
            (&keys.peer_asn, neighbor.peer_as.to_string()),
            (&keys.peer_ip, router.clone()),
            (&keys.source_ip, neighbor.customer_ip.to_string()),
            (&keys.password, BASE64_STANDARD.encode(neighbor.md5_password.as_deref().unwrap_or_default())),
        ];
        // A key without a number has room for only one peer's value, and nothing says whose.
        let values = values.into_iter().filter(|(key, _)| key.contains("{{n}}"));
        wanted.extend(values.map(|(key, value)| (numbered(key, index), Some(value))));
    }
    wanted.extend(keys.peer_ip.contains("{{n}}").then(|| (numbered(&keys.peer_ip, routers.len()), None)));
    wanted
}

fn sessions(audit: &Audit, neighbor: &Neighbor) -> BTreeSet<Session> {
    let settings = audit.settings;
    let (asns, source) = match settings.is_packet {
        true => ([settings.local_asn, settings.peer_asn], None),
        false => ([neighbor.customer_as, neighbor.peer_as], Some(neighbor.customer_ip)),
    };
    let session = |router: &_| Session {
        router: Some(*router),
        asns: asns.map(|asn| Some(asn.into())),
        source,
        password: neighbor.md5_password.clone().unwrap_or_default(),
    };
    neighbor.peer_ips.iter().map(session).collect()
}

fn check_peers(
    node: &Node,
    wanted: &BTreeSet<Session>,
    peers: &[&Peer],
    config: &Config,
    must_share: bool,
) -> Result<(), Violation> {
    let mut missing = wanted.clone();
    let opened = |peer: &Peer| {
        let mut session = peer.session.clone();
        if let Some(any) = wanted.first() {
            if peer.has_secret && session.password.is_empty() {
                session.password.clone_from(&any.password);
            }
            // One that may be for several nodes leaves the source address to each node's routes.
            if must_share || peer.is_users {
                session.source = session.source.or(any.source);
            }
        }
        session
    };
    let surplus = peers.iter().filter(|peer| !peer.is_users).find(|peer| !missing.remove(&opened(peer)));
    missing.retain(|session| !peers.iter().any(|peer| opened(peer) == *session));
    let is_in_the_way = |peer: &&Peer| {
        peer.is_users && (0..wanted.len()).any(|index| peer.name == format!("{}-{index}", node.metadata.name))
    };
    if surplus.is_none() && missing.len() <= config.peers.iter().filter(is_in_the_way).count() {
        return Ok(());
    }
    let found = listed(peers.iter().map(|peer| describe(&peer.session)));
    Err(unserved(node, &format!("has the MetalLB peers {}", listed(wanted.iter().map(describe))), &found))
}

fn describe(Session { router, asns, source, password }: &Session) -> String {
    let asns = listed(asns.iter().flatten());
    format!("{} (ASNs {asns}; from {}; password {password:?})", listed(router), listed(source))
}

/// Upstream deletes a peer with the last Service that it names, so one that takes over needs them all, or else
/// one that there never is.
fn check_references(
    audit: &Audit,
    node: &Node,
    peers: &[&Peer],
    wanted: &References,
) -> Result<(), Violation> {
    let is_right = |peer: &Peer| {
        peer.references.difference(&wanted.invalid).eq(&wanted.served)
            || peer.references.iter().any(|name| audit.view.ports_seen(name).is_none())
    };
    match peers.iter().find(|peer| !audit.settings.is_packet && !peer.is_users && !is_right(peer)) {
        Some(peer) => {
            let expected = format!("has peers that name the Services {}", listed(&wanted.served));
            Err(unserved(node, &expected, &listed(&peer.references)))
        }
        None => Ok(()),
    }
}
