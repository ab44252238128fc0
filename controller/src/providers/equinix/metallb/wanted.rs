//! What MetalLB should be told, whichever way it is configured.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use crate::providers::equinix::api::metal::Neighbor;
use crate::providers::equinix::bgp::{BgpNode, HOSTNAME};
use crate::providers::equinix::config::{Bgp, PeerStyle};
use crate::providers::equinix::elastic::allocator::Usage;
use crate::providers::equinix::objects::items;
use crate::runtime::object::Name;

/// No Node has labels under this prefix. Upstream counts a peer's Services in selectors made of them.
pub const NO_MATCH: &str = "nomatch.metal.equinix.com/";
/// Our peers count this one in place of all, as no namespace can have its name. Upstream, taking over, then never
/// finds them unused. And they stay as they are when Services come and go: MetalLB restarts the session of a peer that
/// has changed in any way, and a ConfigMap would grow with Nodes times Services.
const EVERY_SERVICE: (&str, &str) = ("lbsim.dev", "all");

/// The addresses that get no pool, and why.
pub type Obstacles = BTreeMap<Ipv4Addr, String>;

pub struct Wanted<'a> {
    pub addresses: BTreeMap<Ipv4Addr, Usage>,
    /// The addresses that Services have given up, and whose pools may still be there.
    pub former: BTreeMap<Ipv4Addr, Usage>,
    /// By the value of their hostname label.
    pub nodes: BTreeMap<String, BgpNode>,
    /// Every router that a Node has had since the start, or that the ConfigMap has on record.
    pub routers: BTreeSet<IpAddr>,
    pub bgp: &'a Bgp,
    pub style: PeerStyle,
}

/// One session of one Node.
pub struct Peer<'a> {
    pub node: &'a str,
    pub hostname: &'a str,
    /// Its place among the Node's peers.
    pub position: usize,
    pub address: IpAddr,
    pub local_asn: u32,
    pub peer_asn: u32,
    pub source: Option<&'a str>,
    pub password: Option<&'a str>,
    pub multihop: bool,
}

impl Wanted<'_> {
    fn has_peers(&self) -> bool {
        self.style == PeerStyle::Static || !self.addresses.is_empty()
    }

    pub fn peers(&self) -> Vec<Peer<'_>> {
        let known = self.nodes.iter().filter(|_| self.has_peers());
        let peers = known.filter_map(|(hostname, node)| {
            Some(self.peers_of(&node.name, hostname, node.neighbor.as_deref()?))
        });
        peers.flatten().collect()
    }

    fn peers_of<'a>(
        &self,
        node: &'a str,
        hostname: &'a str,
        neighbor: &'a Neighbor,
    ) -> impl Iterator<Item = Peer<'a>> + use<'a> {
        let given = |text: &'a String| Some(text.as_str()).filter(|text| !text.is_empty());
        let (local_asn, peer_asn, source) = match self.style {
            PeerStyle::PerService => (neighbor.customer_as, neighbor.peer_as, given(&neighbor.customer_ip)),
            PeerStyle::Static => (self.bgp.local_asn, self.bgp.peer_asn, None),
        };
        let (ips, password) = (&neighbor.peer_ips, given(&neighbor.md5_password));
        let distinct =
            ips.iter().copied().enumerate().filter(|(position, ip)| !ips[..*position].contains(ip));
        distinct.map(move |(position, address)| Peer {
            node,
            hostname,
            position,
            address,
            local_asn,
            peer_asn,
            source,
            password,
            // MetalLB refuses it for a peer in the local AS.
            multihop: neighbor.multihop && local_asn != peer_asn,
        })
    }

    /// Whether the Node should have peers, but the API has not said which.
    pub fn is_unknown(&self, hostname: &str) -> bool {
        self.has_peers() && self.nodes.get(hostname).is_some_and(|node| node.neighbor.is_none())
    }

    /// A peer's node selectors, unless the `present` ones will do. `key` is how this form of configuration spells
    /// "match labels".
    pub fn new_selectors(&self, present: &Value, hostname: &str, key: &str) -> Option<Value> {
        let selectors = |services: &mut dyn Iterator<Item = (&str, &str)>| -> Value {
            let counted =
                services.filter(|_| self.style == PeerStyle::PerService).map(|name| reference(name, key));
            std::iter::once(json!({key: {HOSTNAME: hostname}})).chain(counted).collect()
        };
        let own = selectors(&mut [EVERY_SERVICE].into_iter());
        let upstreams = || {
            let services: BTreeSet<&Name> =
                self.addresses.values().flat_map(|usage| &usage.services).collect();
            selectors(&mut services.into_iter().map(|(namespace, name)| (&**namespace, &**name)))
        };
        (!same_selectors(present, &own, key) && !same_selectors(present, &upstreams(), key)).then_some(own)
    }

    /// The selectors of a BGPPeer that these Nodes share.
    pub fn shared_selectors(&self, hostnames: &BTreeSet<&str>) -> Value {
        let nodes = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": hostnames}]});
        json!([nodes, reference(EVERY_SERVICE, "matchLabels")])
    }
}

fn reference((namespace, name): (&str, &str), key: &str) -> Value {
    json!({key: {format!("{NO_MATCH}service-namespace"): namespace, format!("{NO_MATCH}service-name"): name}})
}

/// The Services that a peer's selectors name.
pub fn referenced<'a>(selectors: &'a Value, key: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let (namespace, name) = (format!("{NO_MATCH}service-namespace"), format!("{NO_MATCH}service-name"));
    items(selectors)
        .iter()
        .filter_map(move |selector| selector[key][&namespace].as_str().zip(selector[key][&name].as_str()))
}

pub fn selected_node<'a>(selectors: &'a Value, key: &str) -> Option<&'a str> {
    items(selectors).iter().find_map(|selector| selector[key][HOSTNAME].as_str())
}

/// Whether two lists of selectors say the same, in whatever order and with whatever empty fields.
fn same_selectors(actual: &Value, wanted: &Value, key: &str) -> bool {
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
        let node = |name: &str, neighbor| (name.into(), BgpNode { name: name.into(), neighbor });
        let nodes = [node("n1", serde_json::from_value(neighbor).unwrap()), node("silent", None)].into();
        Wanted {
            addresses,
            former: BTreeMap::new(),
            nodes,
            routers: BTreeSet::new(),
            bgp: &config.bgp,
            style: config.profile.peers,
        }
    }
}
