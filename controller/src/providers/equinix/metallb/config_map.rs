//! The configuration of MetalLB up to 0.12: one YAML text, in which only our entries are ever changed.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use serde_json::{Value, json};

use super::pools::{Pool, Pools};
use super::splice::{ListEdit, splice};
use super::wanted::{Obstacles, Peer, Wanted, holds, name_taken, referenced, selected_node, sole_address};
use super::yaml::{Unreadable, parse};
use super::{POOLS_KEY, recorded};
use crate::providers::equinix::adopt;
use crate::providers::equinix::config::PeerStyle;
use crate::providers::equinix::objects::items;
use crate::runtime::object::Meta;

/// An annotation of the ConfigMap. A peer in packet-ccm's form has no mark, and its Node may go while we are down.
const ROUTERS_KEY: &str = "lbsim.dev/routers";
/// What Kubernetes lets a ConfigMap hold.
pub const TEXT_BYTES_MAX: usize = 1 << 20;
const POOLS: &str = "address-pools";
const PEERS: &str = "peers";
const SELECTORS: &str = "node-selectors";
const LABELS: &str = "match-labels";

pub struct Edit {
    /// The new text, unless the old one is right.
    pub text: Option<String>,
    pub obstacles: Obstacles,
    /// The annotations that go with the text.
    pub records: [(&'static str, Option<String>); 2],
    /// Whether the text holds a password, before or after.
    pub has_secret: bool,
}

pub fn edit(map: &Meta, text: &str, wanted: &Wanted) -> Result<Edit, Unreadable> {
    let mut config = parse(text)?;
    let (pools, obstacles, own_pools) = pools(map, &config, wanted);
    let peers = peers(items(&config[PEERS]), wanted);
    let routers = routers_to_record(peers.entries(), wanted);
    let has_password = |peer: &Value| peer["password"].as_str().is_some_and(|text| !text.is_empty());
    let has_secret = items(&config[PEERS]).iter().chain(peers.entries()).any(has_password);
    let (mut spliced, mut changed) = (Some(text.to_owned()), false);
    for (key, list) in [(PEERS, peers), (POOLS, pools)] {
        if !list.entries().eq(items(&config[key])) {
            spliced = spliced.and_then(|text| splice(&text, key, items(&config[key]), &list));
            (config[key], changed) = (list.entries().cloned().collect(), true);
        }
    }
    let text = changed.then(|| checked(spliced, config)).transpose()?;
    let joined = |all: BTreeSet<String>, by| (!all.is_empty()).then(|| Vec::from_iter(all).join(by));
    let records = [(POOLS_KEY, joined(own_pools, " ")), (ROUTERS_KEY, joined(routers, ","))];
    Ok(Edit { text, obstacles, records, has_secret })
}

/// The spliced text if it says what it should. One that cannot be spliced, such as with a list behind an alias, is
/// written anew.
fn checked(spliced: Option<String>, config: Value) -> Result<String, Unreadable> {
    let plain = |mut config: Value| {
        for key in [POOLS, PEERS] {
            config[key] = items(&config[key]).into();
        }
        config
    };
    let expected = Ok(plain(config.clone()));
    match spliced.filter(|text| parse(text).map(plain) == expected) {
        Some(text) => Ok(text),
        None => {
            tracing::warn!(
                "MetalLB's ConfigMap cannot be edited in place, so it loses its layout and comments"
            );
            serde_saphyr::to_string(&config).map_err(|_| Unreadable::Unwritable)
        }
    }
}

pub fn recorded_routers(map: &Meta) -> impl Iterator<Item = IpAddr> {
    map.annotation(ROUTERS_KEY).unwrap_or_default().split(',').filter_map(|text| text.trim().parse().ok())
}

/// The routers without which a later process would take one of our peers for a user's.
fn routers_to_record<'a>(peers: impl Iterator<Item = &'a Value>, wanted: &Wanted) -> BTreeSet<String> {
    let unusual = peers.filter(|peer| our_session(peer, wanted, &BTreeSet::new()).is_none());
    let sessions = unusual.filter_map(|peer| our_session(peer, wanted, &wanted.routers));
    sessions.map(|(_, router)| router.to_string()).collect()
}

pub fn inspect(text: &str) -> Result<Pools, Unreadable> {
    let describe = |pool: &Value| Pool {
        name: pool["name"].as_str().unwrap_or_default().into(),
        addresses: pool["addresses"].clone(),
        is_managed: shaped_address(pool).is_some() && is_single(pool),
        is_routed: pool["protocol"] != "layer2",
    };
    Ok(Pools::new(items(&parse(text)?[POOLS]).iter().map(describe).collect(), '/', None))
}

/// Also returns the record of our pools as they are then.
fn pools(map: &Meta, config: &Value, wanted: &Wanted) -> (ListEdit, Obstacles, BTreeSet<String>) {
    let (present, evidence) = (items(&config[POOLS]), Evidence::new(map, config, wanted));
    let ours: Vec<_> = present.iter().map(|pool| evidence.our_address(pool)).collect();
    let theirs: Vec<_> =
        present.iter().zip(&ours).filter(|(_, ip)| ip.is_none()).map(|(pool, _)| pool).collect();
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
    let mut record = BTreeSet::new();
    let mut complete = |mut pool: Value, ip: Ipv4Addr, name: String| {
        record.insert(format!("{name}={ip}"));
        (pool["name"], pool["addresses"]) = (name.into(), json!([format!("{ip}/32")]));
        pool
    };
    let kept = present.iter().zip(ours).map(|(pool, ip)| match ip {
        Some(ip) => names.remove(&ip).map(|name| complete(pool.clone(), ip, name)),
        None => Some(pool.clone()),
    });
    let kept = kept.collect();
    let new =
        names.into_iter().filter(|(ip, _)| wanted.addresses.get(ip).is_some_and(|usage| usage.confirmed));
    let added = new.map(|(ip, name)| complete(json!({"protocol": "bgp", "auto-assign": false}), ip, name));
    (ListEdit { kept, added: added.collect() }, obstacles, record)
}

/// The address of a pool that is shaped as ours are. So may a user's be.
fn shaped_address(pool: &Value) -> Option<Ipv4Addr> {
    sole_address(&pool["addresses"]).filter(|_| pool["protocol"] == "bgp" && pool["auto-assign"] == false)
}

fn is_single(pool: &Value) -> bool {
    pool["addresses"][0].as_str().is_some_and(|block| block.ends_with("/32"))
}

/// What shows that a pool is ours: our record of it, or upstream's name for a Service that we or upstream serve.
struct Evidence<'a> {
    recorded: BTreeSet<&'a str>,
    services: BTreeSet<(&'a str, &'a str)>,
    wanted: &'a Wanted<'a>,
}

impl<'a> Evidence<'a> {
    fn new(map: &'a Meta, config: &'a Value, wanted: &'a Wanted) -> Self {
        let usages = wanted.addresses.values().chain(wanted.former.values());
        let claiming =
            usages.flat_map(|usage| &usage.services).map(|(namespace, name)| (&**namespace, &**name));
        let counted = items(&config[PEERS]).iter().flat_map(|peer| referenced(&peer[SELECTORS], LABELS));
        Self { recorded: recorded(map), services: claiming.chain(counted).collect(), wanted }
    }

    fn our_address(&self, pool: &Value) -> Option<Ipv4Addr> {
        let (ip, name) = (shaped_address(pool)?, pool["name"].as_str()?);
        let usages = || self.wanted.addresses.get(&ip).into_iter().chain(self.wanted.former.get(&ip));
        let is_service = |part: &str| match part.split_once('/') {
            Some(full) if is_single(pool) => self.services.contains(&full),
            // Upstream writes the prefix length of the whole reservation.
            Some(full) => usages()
                .flat_map(|usage| &usage.services)
                .any(|(namespace, name)| (&**namespace, &**name) == full),
            // Its old releases left the namespace out, and so may any user.
            None => usages()
                .filter(|usage| usage.chosen)
                .flat_map(|usage| &usage.services)
                .any(|(_, name)| **name == *part),
        };
        (self.recorded.contains(&*format!("{name}={ip}")) || name.split(',').all(is_service)).then_some(ip)
    }
}

fn peers(present: &[Value], wanted: &Wanted) -> ListEdit {
    let mut missing: BTreeMap<_, _> =
        wanted.peers().into_iter().map(|peer| ((peer.hostname, peer.address), peer)).collect();
    // Two peers for one session would take turns to reset it.
    for entry in present.iter().filter(|entry| our_session(entry, wanted, &wanted.routers).is_none()) {
        if let Some(session) = session(entry)
            && missing.get(&session).is_some_and(|peer| stands_in_for(entry, peer))
        {
            missing.remove(&session);
        }
    }
    let kept = present.iter().map(|entry| match our_session(entry, wanted, &wanted.routers) {
        Some((hostname, _)) if wanted.is_unknown(hostname) => Some(entry.clone()),
        Some(session) => missing.remove(&session).map(|peer| complete(entry.clone(), &peer, wanted)),
        None => Some(entry.clone()),
    });
    let kept = kept.collect();
    ListEdit { kept, added: missing.values().map(|peer| complete(json!({}), peer, wanted)).collect() }
}

/// The hostname and router of a peer that is for one Node.
fn session(entry: &Value) -> Option<(&str, IpAddr)> {
    Some((selected_node(&entry[SELECTORS], LABELS)?, entry["peer-address"].as_str()?.parse().ok()?))
}

fn our_session<'a>(
    entry: &'a Value,
    wanted: &Wanted,
    routers: &BTreeSet<IpAddr>,
) -> Option<(&'a str, IpAddr)> {
    session(entry).filter(|(_, router)| {
        referenced(&entry[SELECTORS], LABELS).next().is_some()
            || wanted.style == PeerStyle::Static
                && selects_only_hostname(entry)
                && adopt::is_packet_peer(entry, *router, wanted.bgp, routers)
    })
}

fn selects_only_hostname(entry: &Value) -> bool {
    matches!(items(&entry[SELECTORS]), [only] if items(&only["match-expressions"]).is_empty()
        && only[LABELS].as_object().is_some_and(|labels| labels.len() == 1))
}

/// Whether a user's peer for the same Node and router opens the session that ours would.
fn stands_in_for(entry: &Value, peer: &Peer) -> bool {
    let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
    selects_only_hostname(entry)
        && entry["my-asn"] == peer.local_asn
        && entry["peer-asn"] == peer.peer_asn
        && text("password") == peer.password
        && text("source-address").is_none_or(|source| Some(source) == peer.source)
}

fn complete(mut entry: Value, peer: &Peer, wanted: &Wanted) -> Value {
    (entry["my-asn"], entry["peer-asn"]) = (peer.local_asn.into(), peer.peer_asn.into());
    entry["peer-address"] = json!(peer.address);
    for (key, value) in [("source-address", peer.source), ("password", peer.password)] {
        if entry.get(key).and_then(Value::as_str).filter(|text| !text.is_empty()) != value {
            entry[key] = value.unwrap_or_default().into();
        }
    }
    if let Some(selectors) = wanted.new_selectors(&entry[SELECTORS], peer.hostname, LABELS) {
        entry[SELECTORS] = selectors;
    }
    entry
}

#[cfg(test)]
mod tests {
    use super::super::wanted::fixtures::{config, wanted};
    use super::*;
    use crate::providers::equinix::bgp::BgpNode;

    const USERS: &str = "
bgp-communities: {no-export: '65535:65281'}
peers: # to the office
- {my-asn: 1, peer-asn: 2, peer-address: 10.0.0.1, password: '0123', node-selectors: [{match-labels: {kubernetes.io/hostname: edge}}]}
address-pools:
# Allow-listed at the bank.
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
        edit(&Meta::default(), text, &wanted(&config(provider), services)).unwrap().text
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
            (&json!("10.0.0.3"), 2)
        );
        assert_eq!(edited("", &text, &services), None);
        let record = [(POOLS_KEY.into(), "default/a,default/b=192.0.2.1".into())];
        let map = Meta { annotations: record.into_iter().collect(), ..Meta::default() };
        assert_eq!(edit(&map, &text, &wanted(&self::config(""), &[])).unwrap().text.unwrap(), USERS);
    }

    #[test]
    fn what_packet_ccm_wrote_is_adopted_without_duplicates() {
        let web = [("web", "192.0.2.1")];
        assert_eq!(edited("packet", PACKET_CCM, &web), None);
        let departed = edited("packet", &PACKET_CCM.replace("silent", "departed"), &[]).unwrap();
        assert_eq!(items(&parse(&departed).unwrap()[PEERS]).len(), 1);
    }

    #[test]
    fn shape_alone_makes_no_entry_ours() {
        assert_eq!(edited("", PACKET_CCM, &[]), None);
        assert_eq!(edited("", PACKET_CCM, &[("web", "192.0.2.1")]), None, "nor is a session opened twice");
    }

    #[test]
    fn a_pool_on_record_goes_though_nothing_names_its_service() {
        let config = config("packet");
        let first = edit(&Meta::default(), "", &wanted(&config, &[("web", "192.0.2.1")])).unwrap();
        let annotations = first.records.into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
        let map = Meta { annotations: annotations.collect(), ..Meta::default() };
        let second = edit(&map, &first.text.unwrap(), &wanted(&config, &[])).unwrap();
        assert_eq!(parse(&second.text.unwrap()).unwrap().get(POOLS), None);
    }

    #[test]
    fn a_users_pool_keeps_its_name() {
        let text = USERS.replace("mine", "default/web");
        let Edit { obstacles, .. } =
            edit(&Meta::default(), &text, &wanted(&config(""), &[("web", "192.0.2.1")])).unwrap();
        assert_eq!(obstacles.into_values().collect::<Vec<_>>(), [name_taken("default/web")]);
    }

    #[test]
    fn five_hundred_nodes_take_under_half_of_a_config_map_however_many_services_there_are() {
        let (config, services) =
            (config(""), Vec::from_iter((1..=100).map(|n| (format!("web-{n}"), format!("192.0.2.{n}")))));
        let mut wanted = wanted(&config, &Vec::from_iter(services.iter().map(|(name, ip)| (&**name, &**ip))));
        let neighbor = json!({
            "customer_as": 65000, "customer_ip": "10.100.100.100", "peer_as": 65530, "md5_password": "Password12345678",
            "peer_ips": ["169.254.255.1", "169.254.255.2"],
        });
        let node = |number| {
            let name = format!("production-workers-c3-medium-x86-{number}.example.com");
            (
                name.clone(),
                BgpNode { name: name.into(), neighbor: serde_json::from_value(neighbor.clone()).unwrap() },
            )
        };
        wanted.nodes = (0..500).map(node).collect();
        let text = edit(&Meta::default(), "", &wanted).unwrap().text.unwrap();
        assert_eq!(items(&parse(&text).unwrap()[PEERS]).len(), 1000);
        assert!(text.len() < TEXT_BYTES_MAX / 2, "{}", text.len());
    }

    #[test]
    fn an_empty_text_is_a_start() {
        for text in ["", "# nothing yet\n", "peers: null"] {
            assert_eq!(edited("", text, &[]), None);
            assert!(edited("", text, &[("web", "192.0.2.1")]).is_some());
        }
    }
}
