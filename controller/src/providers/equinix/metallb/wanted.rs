//! What MetalLB should be told, whichever way it is configured.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use crate::providers::equinix::api::metal::Neighbor;
use crate::providers::equinix::bgp::Neighbors;
use crate::providers::equinix::config::{Bgp, Generation};
use crate::providers::equinix::elastic::ledger::Usage;
use crate::providers::equinix::objects::items;
use crate::runtime::object::Name;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
/// No Node has labels under this prefix. Upstream counts a peer's Services in selectors made of them.
pub const NO_MATCH: &str = "nomatch.metal.equinix.com/";

/// The addresses that get no pool, and why.
pub type Obstacles = BTreeMap<Ipv4Addr, String>;

pub struct Wanted<'a> {
    pub addresses: BTreeMap<Ipv4Addr, Usage>,
    /// Addresses that are being released, and the Service of each.
    pub parting: BTreeMap<Ipv4Addr, Name>,
    pub neighbors: Neighbors,
    /// Every router that a Node has had since the start, or that the ConfigMap has on record.
    pub routers: BTreeSet<IpAddr>,
    pub bgp: &'a Bgp,
    pub generation: Generation,
}

/// One session of one Node.
pub struct Peer<'a> {
    pub node: &'a str,
    /// Its place among the Node's peers.
    pub position: usize,
    pub address: IpAddr,
    pub local_asn: u32,
    pub peer_asn: u32,
    pub source: Option<&'a str>,
    pub password: Option<&'a str>,
}

impl Wanted<'_> {
    fn has_peers(&self) -> bool {
        self.generation == Generation::Packet || !self.addresses.is_empty()
    }

    pub fn peers(&self) -> Vec<Peer<'_>> {
        let known =
            self.neighbors.iter().filter_map(|(node, neighbor)| Some((&**node, neighbor.as_deref()?)));
        known
            .filter(|_| self.has_peers())
            .flat_map(|(node, neighbor)| self.peers_of(node, neighbor))
            .collect()
    }

    fn peers_of<'a>(&self, node: &'a str, neighbor: &'a Neighbor) -> impl Iterator<Item = Peer<'a>> {
        let given = |text: &'a String| Some(text.as_str()).filter(|text| !text.is_empty());
        let (local_asn, peer_asn, source) = match self.generation {
            Generation::Metal => (neighbor.customer_as, neighbor.peer_as, given(&neighbor.customer_ip)),
            Generation::Packet => (self.bgp.local_asn, self.bgp.peer_asn, None),
        };
        let (ips, password) = (&neighbor.peer_ips, given(&neighbor.md5_password));
        let distinct =
            ips.iter().copied().enumerate().filter(|(position, ip)| !ips[..*position].contains(ip));
        distinct.map(move |(position, address)| Peer {
            node,
            position,
            address,
            local_asn,
            peer_asn,
            source,
            password,
        })
    }

    /// Whether the Node should have peers, but the API has not said which.
    pub fn is_unknown(&self, node: &str) -> bool {
        self.has_peers() && self.neighbors.get(node).is_some_and(Option::is_none)
    }

    /// A peer's node selectors. `key` is how this form of configuration spells "match labels".
    pub fn selectors(&self, node: &str, key: &str) -> Value {
        let counted = self.addresses.values().filter(|_| self.generation == Generation::Metal);
        let mut services: Vec<&Name> = counted.flat_map(|usage| &usage.services).collect();
        services.sort();
        services.dedup();
        let references = services.into_iter().map(|(namespace, name)| {
            json!({key: {format!("{NO_MATCH}service-namespace"): namespace, format!("{NO_MATCH}service-name"): name}})
        });
        std::iter::once(json!({key: {HOSTNAME: node}})).chain(references).collect()
    }

    /// An API server that refuses a peer may quote it.
    pub fn without_passwords(&self, text: String) -> String {
        let passwords = self.neighbors.values().flatten().map(|neighbor| &neighbor.md5_password);
        passwords
            .filter(|password| !password.is_empty())
            .fold(text, |text, password| text.replace(password, "[secret]"))
    }
}

pub fn selected_node<'a>(selectors: &'a Value, key: &str) -> Option<&'a str> {
    items(selectors).iter().find_map(|selector| selector[key][HOSTNAME].as_str())
}

/// Whether two lists of selectors say the same, in whatever order and with whatever empty fields.
pub fn same_selectors(actual: &Value, wanted: &Value, key: &str) -> bool {
    let (actual, wanted) = (items(actual), items(wanted));
    let found = |(position, selector): (usize, &Value)| {
        actual.iter().cycle().skip(position).take(actual.len()).any(|other| other[key] == selector[key])
    };
    actual.len() == wanted.len() && wanted.iter().enumerate().all(found)
}

/// The address of a pool that has just one entry, as ours do.
pub fn sole_address(addresses: &Value) -> Option<Ipv4Addr> {
    let [entry] = items(addresses) else { return None };
    entry.as_str()?.parse::<Ipv4Net>().ok().map(|net| net.addr())
}

/// Whether a pool with these entries, each a CIDR or a range, holds the address.
pub fn holds(addresses: &Value, ip: Ipv4Addr) -> bool {
    items(addresses).iter().filter_map(Value::as_str).any(|entry| match entry.split_once('-') {
        Some((first, last)) => {
            let bound = |text: &str| text.trim().parse::<Ipv4Addr>().ok();
            bound(first).zip(bound(last)).is_some_and(|(first, last)| (first..=last).contains(&ip))
        }
        None => entry.trim().parse::<Ipv4Net>().is_ok_and(|net| net.contains(&ip)),
    })
}

pub fn name_taken(name: &str) -> String {
    format!("the MetalLB pool {name:?} was not made by this controller, which needs that name")
}

#[cfg(test)]
pub mod fixtures {
    use super::*;
    use crate::providers::equinix::config::Config;

    pub fn config(provider: &str) -> Config {
        Config::new(provider, &BTreeMap::new(), r#"{"apiKey": "k", "projectId": "p"}"#).unwrap()
    }

    /// Services of the namespace `default` with their addresses, on the Nodes `n1` and `silent`, whose peers are unknown.
    pub fn wanted<'a>(config: &'a Config, services: &[(&str, &str)]) -> Wanted<'a> {
        let mut addresses = BTreeMap::<_, Usage>::new();
        for (name, ip) in services {
            let usage = addresses.entry(ip.parse().unwrap()).or_default();
            usage.services.insert(("default".into(), (*name).into()));
            usage.confirmed = true;
        }
        let neighbor = json!({"customer_as": 65000, "customer_ip": "10.0.0.3", "peer_as": 65530, "peer_ips": ["169.254.255.1"]});
        let neighbors =
            [("n1".into(), serde_json::from_value(neighbor).unwrap()), ("silent".into(), None)].into();
        Wanted {
            addresses,
            parting: BTreeMap::new(),
            neighbors,
            routers: BTreeSet::new(),
            bgp: &config.bgp,
            generation: config.generation,
        }
    }
}
