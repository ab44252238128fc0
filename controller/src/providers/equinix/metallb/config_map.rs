//! The configuration of MetalLB up to 0.12: one YAML text. It is edited as a tree, so unknown keys survive.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use serde_json::{Value, json};

use super::wanted::{
    NO_MATCH, Obstacles, Peer, Wanted, holds, name_taken, same_selectors, selected_node, sole_address,
};
use super::yaml::Unreadable;
use crate::providers::equinix::objects::items;
use crate::runtime::names::is_subdomain;
use crate::runtime::object::Meta;

/// An annotation of the ConfigMap. A peer in packet-ccm's form has no mark, and its Node may go while we are down.
pub const ROUTERS_KEY: &str = "lbsim.dev/routers";
const POOLS: &str = "address-pools";
const PEERS: &str = "peers";
const SELECTORS: &str = "node-selectors";
const LABELS: &str = "match-labels";
const USUAL_ROUTERS: [Ipv4Addr; 2] = [Ipv4Addr::new(169, 254, 255, 1), Ipv4Addr::new(169, 254, 255, 2)];

#[derive(Debug)]
pub struct Edit {
    /// The new text, unless the old one is right.
    pub text: Option<String>,
    pub obstacles: Obstacles,
    /// The value of `ROUTERS_KEY` that goes with the text.
    pub routers: Option<String>,
}

pub fn edit(mut config: Value, wanted: &Wanted) -> Result<Edit, Unreadable> {
    let (pools, obstacles) = pools(items(&config[POOLS]), wanted);
    let peers = peers(items(&config[PEERS]), wanted);
    let routers = routers_to_record(&peers, wanted);
    let mut changed = false;
    for (key, entries) in [(POOLS, pools), (PEERS, peers)] {
        if entries != items(&config[key]) {
            (config[key], changed) = (entries.into(), true);
        }
    }
    let text =
        changed.then(|| serde_saphyr::to_string(&config)).transpose().map_err(|_| Unreadable::Unwritable)?;
    Ok(Edit { text, obstacles, routers })
}

pub fn recorded_routers(map: &Meta) -> impl Iterator<Item = IpAddr> {
    map.annotation(ROUTERS_KEY).unwrap_or_default().split(',').filter_map(|text| text.trim().parse().ok())
}

/// The routers without which a later process would take one of our peers for a user's.
fn routers_to_record(peers: &[Value], wanted: &Wanted) -> Option<String> {
    let unusual = |peer: &&Value| our_session(peer, wanted, &BTreeSet::new()).is_none();
    let sessions = peers.iter().filter(unusual).filter_map(|peer| our_session(peer, wanted, &wanted.routers));
    let routers: BTreeSet<_> = sessions.map(|(_, router)| router.to_string()).collect();
    (!routers.is_empty()).then(|| Vec::from_iter(routers).join(","))
}

/// The addresses of the pools that MetalLB announces on layer 2, and so to no router.
pub fn unrouted(config: &Value) -> Vec<Value> {
    let pools = items(&config[POOLS]).iter().filter(|pool| pool["protocol"] == "layer2");
    pools.flat_map(|pool| items(&pool["addresses"])).cloned().collect()
}

fn pools(present: &[Value], wanted: &Wanted) -> (Vec<Value>, Obstacles) {
    let theirs: Vec<_> = present.iter().filter(|pool| our_address(pool, wanted).is_none()).collect();
    let (mut names, mut obstacles) = (BTreeMap::new(), Obstacles::new());
    for (ip, usage) in &wanted.addresses {
        let services: Vec<_> =
            usage.services.iter().map(|(namespace, name)| format!("{namespace}/{name}")).collect();
        let name = services.join(",");
        if theirs.iter().any(|pool| holds(&pool["addresses"], *ip)) {
            continue;
        } else if theirs.iter().any(|pool| pool["name"] == name) {
            obstacles.insert(*ip, name_taken(&name));
        } else {
            names.insert(*ip, name);
        }
    }
    let complete = |mut pool: Value, ip: Ipv4Addr, name: String| {
        (pool["name"], pool["addresses"]) = (name.into(), json!([format!("{ip}/32")]));
        pool
    };
    let mut pools = Vec::new();
    for pool in present {
        match our_address(pool, wanted) {
            Some(ip) => pools.extend(names.remove(&ip).map(|name| complete(pool.clone(), ip, name))),
            None => pools.push(pool.clone()),
        }
    }
    let new =
        names.into_iter().filter(|(ip, _)| wanted.addresses.get(ip).is_some_and(|usage| usage.confirmed));
    pools.extend(new.map(|(ip, name)| complete(json!({"protocol": "bgp", "auto-assign": false}), ip, name)));
    (pools, obstacles)
}

/// Pools have no labels, so ours are known by their shape.
fn our_address(pool: &Value, wanted: &Wanted) -> Option<Ipv4Addr> {
    let ip = sole_address(&pool["addresses"])
        .filter(|_| pool["protocol"] == "bgp" && pool["auto-assign"] == false)?;
    let is_single = pool["addresses"][0].as_str()?.ends_with("/32");
    let (usage, parting) = (wanted.addresses.get(&ip), wanted.parting.get(&ip));
    let users = || usage.iter().flat_map(|usage| &usage.services);
    let is_service = |part: &str| match part.split_once('/') {
        Some((namespace, name)) if is_single => is_subdomain(namespace) && is_subdomain(name),
        // Upstream writes the prefix length of the whole reservation.
        Some(full) => users().chain(parting).any(|(namespace, name)| (&**namespace, &**name) == full),
        // Its old releases left the namespace out, and so may any user.
        None => {
            let chosen_for = users().filter(|_| usage.is_some_and(|usage| usage.chosen));
            chosen_for.chain(parting).any(|(_, name)| **name == *part)
        }
    };
    pool["name"].as_str()?.split(',').all(is_service).then_some(ip)
}

fn peers(present: &[Value], wanted: &Wanted) -> Vec<Value> {
    let mut missing: BTreeMap<_, _> =
        wanted.peers().into_iter().map(|peer| ((peer.node, peer.address), peer)).collect();
    let mut peers = Vec::new();
    for entry in present {
        match our_session(entry, wanted, &wanted.routers) {
            Some((node, _)) if wanted.is_unknown(node) => peers.push(entry.clone()),
            Some(session) => {
                peers.extend(missing.remove(&session).map(|peer| complete(entry.clone(), &peer, wanted)))
            }
            None => peers.push(entry.clone()),
        }
    }
    peers.extend(missing.values().map(|peer| complete(json!({}), peer, wanted)));
    peers
}

/// The Node and router of a peer that is ours: one that counts Services, or looks just as packet-ccm wrote them.
fn our_session<'a>(
    entry: &'a Value,
    wanted: &Wanted,
    routers: &BTreeSet<IpAddr>,
) -> Option<(&'a str, IpAddr)> {
    let node = selected_node(&entry[SELECTORS], LABELS)?;
    let router = entry["peer-address"].as_str()?.parse().ok()?;
    let selectors = items(&entry[SELECTORS]);
    let mut labels = selectors.iter().filter_map(|selector| selector[LABELS].as_object()).flatten();
    let only_hostname = matches!(selectors, [only] if items(&only["match-expressions"]).is_empty())
        && labels.clone().count() == 1;
    let from_packet_ccm = only_hostname
        && entry["source-address"].as_str().is_none_or(str::is_empty)
        && entry["my-asn"] == wanted.bgp.local_asn
        && entry["peer-asn"] == wanted.bgp.peer_asn
        && (routers.contains(&router) || USUAL_ROUTERS.map(IpAddr::V4).contains(&router));
    (from_packet_ccm || labels.any(|(key, _)| key.starts_with(NO_MATCH))).then_some((node, router))
}

fn complete(mut entry: Value, peer: &Peer, wanted: &Wanted) -> Value {
    (entry["my-asn"], entry["peer-asn"]) = (peer.local_asn.into(), peer.peer_asn.into());
    entry["peer-address"] = json!(peer.address);
    for (key, value) in [("source-address", peer.source), ("password", peer.password)] {
        if entry[key].as_str().filter(|text| !text.is_empty()) != value {
            entry[key] = value.unwrap_or_default().into();
        }
    }
    let selectors = wanted.selectors(peer.node, LABELS);
    if !same_selectors(&entry[SELECTORS], &selectors, LABELS) {
        entry[SELECTORS] = selectors;
    }
    entry
}

#[cfg(test)]
mod tests {
    use super::super::wanted::fixtures::{config, wanted};
    use super::super::yaml::parse;
    use super::*;

    const USERS: &str = "
bgp-communities: {no-export: '65535:65281'}
peers:
- {my-asn: 1, peer-asn: 2, peer-address: 10.0.0.1, password: '0123', node-selectors: [{match-labels: {kubernetes.io/hostname: edge}}]}
address-pools:
- {name: mine, protocol: bgp, addresses: [198.51.100.1-198.51.100.9]}
";
    const PACKET_CCM: &str = "
peers:
- {my-asn: 65000, peer-asn: 65530, peer-address: 169.254.255.1, peer-port: 0, password: '', node-selectors: [{match-labels: {kubernetes.io/hostname: n1}, match-expressions: []}]}
- {my-asn: 65000, peer-asn: 65530, peer-address: 169.254.255.1, node-selectors: [{match-labels: {kubernetes.io/hostname: silent}}]}
address-pools:
- {name: default/web, protocol: bgp, addresses: [192.0.2.1/32], auto-assign: false, avoid-buggy-ips: false}
";

    fn edited(provider: &str, text: &str, services: &[(&str, &str)]) -> Option<String> {
        edit(parse(text).unwrap(), &wanted(&config(provider), services)).unwrap().text
    }

    #[test]
    fn our_entries_come_and_go_and_the_users_stay() {
        let services = [("b", "192.0.2.1"), ("a", "192.0.2.1"), ("covered", "198.51.100.2")];
        let text = edited("", USERS, &services).unwrap();
        let config = parse(&text).unwrap();
        let pool = json!({"name": "default/a,default/b", "protocol": "bgp", "addresses": ["192.0.2.1/32"], "auto-assign": false});
        assert_eq!(items(&config[POOLS])[1..], [pool]);
        assert_eq!(
            (&config[PEERS][1]["source-address"], items(&config[PEERS][1][SELECTORS]).len()),
            (&json!("10.0.0.3"), 4)
        );
        assert_eq!(edited("", &text, &services), None);
        assert_eq!(parse(&edited("", &text, &[]).unwrap()), parse(USERS));
    }

    #[test]
    fn what_packet_ccm_wrote_is_adopted_without_duplicates() {
        let web = [("web", "192.0.2.1")];
        assert_eq!(edited("packet", PACKET_CCM, &web), None);
        let upgraded = parse(&edited("", PACKET_CCM, &web).unwrap()).unwrap();
        assert_eq!((items(&upgraded[PEERS]).len(), items(&upgraded[POOLS]).len()), (2, 1));
        let departed = edited("packet", &PACKET_CCM.replace("silent", "departed"), &[]).unwrap();
        assert_eq!(items(&parse(&departed).unwrap()[PEERS]).len(), 1);
    }

    #[test]
    fn a_users_pool_keeps_its_name() {
        let text = USERS.replace("mine", "default/web");
        let Edit { obstacles, .. } =
            edit(parse(&text).unwrap(), &wanted(&config(""), &[("web", "192.0.2.1")])).unwrap();
        assert_eq!(obstacles.into_values().collect::<Vec<_>>(), [name_taken("default/web")]);
    }

    #[test]
    fn an_empty_text_is_a_start() {
        for text in ["", "# nothing yet\n", "peers: null"] {
            assert_eq!(edited("", text, &[]), None);
            assert!(edited("", text, &[("web", "192.0.2.1")]).is_some());
        }
    }
}
