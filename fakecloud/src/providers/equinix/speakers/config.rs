//! MetalLB's configuration, and the rules that hold whichever way it was written.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Subnets, Ipv6Subnets};
use jiff::SignedDuration;
use serde_json::Value;

use super::inventory::Inventory;
use super::selector::{Labelled, Selector, any_matches};

pub const BGP_PORT: u16 = 179;
const DEFAULT_HOLD_SECONDS: i64 = 90;

/// By node.
pub type Peers = BTreeMap<String, Vec<Arc<Peer>>>;

/// A peer as it was written. Zero and the empty string mean that a field is not set.
#[derive(Default)]
pub struct PeerFields<'a> {
    pub name: &'a str,
    pub my_asn: u32,
    pub peer_asn: u32,
    pub takes_any_asn: bool,
    pub address: &'a str,
    pub port: u16,
    pub source: &'a str,
    pub router_id: &'a str,
    pub hold_time: &'a str,
    pub keepalive_time: &'a str,
    pub password: &'a str,
    pub bfd_profile: &'a str,
    pub is_multihop: bool,
    pub nodes: Vec<Selector>,
}

pub struct Peer {
    name: String,
    pub my_asn: u32,
    /// `None` takes any.
    pub peer_asn: Option<u32>,
    pub address: IpAddr,
    pub port: u16,
    pub source: Option<IpAddr>,
    pub password: String,
    pub router_id: Option<IpAddr>,
    pub is_multihop: bool,
    pub needs_frr: bool,
    /// Settings that only tell one peer from another.
    tuning: (i64, i64, String),
    nodes: Vec<Selector>,
}

impl Peer {
    pub fn new(fields: PeerFields) -> Result<Self, String> {
        if fields.my_asn == 0 {
            return Err("a peer has no local ASN".into());
        }
        if (fields.peer_asn == 0) != fields.takes_any_asn {
            return Err("a peer needs exactly one peer ASN".into());
        }
        if fields.my_asn == fields.peer_asn && fields.is_multihop {
            return Err("a peer in the local AS cannot be multihop".into());
        }
        let hold = seconds("hold time", fields.hold_time)?.unwrap_or(DEFAULT_HOLD_SECONDS);
        let keepalive = seconds("keepalive time", fields.keepalive_time)?.unwrap_or(hold / 3);
        if hold != 0 && hold < 3 || keepalive > hold {
            return Err(
                "a peer's hold time must be 0 or at least 3s, and no less than its keepalive time".into()
            );
        }
        let router_id = address("router id", fields.router_id)?;
        Ok(Self {
            name: fields.name.to_owned(),
            my_asn: fields.my_asn,
            peer_asn: Some(fields.peer_asn).filter(|asn| *asn != 0),
            address: address("peer address", fields.address)?.ok_or("a peer has no address")?,
            port: if fields.port == 0 { BGP_PORT } else { fields.port },
            source: address("source address", fields.source)?,
            password: fields.password.to_owned(),
            router_id,
            is_multihop: fields.is_multihop,
            needs_frr: fields.takes_any_asn
                || !fields.bfd_profile.is_empty()
                || !fields.keepalive_time.is_empty(),
            tuning: (hold, keepalive, fields.bfd_profile.to_owned()),
            nodes: fields.nodes,
        })
    }

    fn identity(&self) -> impl Ord {
        (
            self.address,
            self.source,
            self.port,
            self.my_asn,
            self.peer_asn,
            &self.password,
            (self.router_id, self.is_multihop, &self.tuning),
            &self.nodes,
        )
    }
}

fn address(field: &str, text: &str) -> Result<Option<IpAddr>, String> {
    let parse = || text.parse().map_err(|_| format!("{text:?} is not a valid {field}"));
    (!text.is_empty()).then(parse).transpose()
}

/// Reads a Go duration.
fn seconds(field: &str, text: &str) -> Result<Option<i64>, String> {
    let is_compact = text.bytes().all(|byte| b"0123456789.hmsun".contains(&byte));
    match (text, text.parse::<SignedDuration>()) {
        ("", _) => Ok(None),
        ("0", _) => Ok(Some(0)),
        (_, Ok(duration)) if is_compact => Ok(Some(duration.as_secs())),
        _ => Err(format!("{text:?} is not a valid {field}")),
    }
}

pub struct Pool {
    pub name: String,
    pub auto_assigns: bool,
    /// Whether it leaves out the addresses that end in .0 and .255.
    avoids_buggy: bool,
    labels: Value,
    /// The blocks of each entry of `addresses`.
    entries: Vec<Vec<IpNet>>,
}

impl Pool {
    pub fn new(name: &str, labels: Value, addresses: &[String]) -> Result<Self, String> {
        if name.is_empty() {
            return Err("a pool has no name".into());
        }
        if addresses.is_empty() {
            return Err(format!("the pool {name} has no addresses"));
        }
        let entry = |text: &String| {
            blocks(text).ok_or_else(|| format!("{text:?} in the pool {name} is neither a CIDR nor a range"))
        };
        Ok(Self {
            name: name.to_owned(),
            auto_assigns: true,
            avoids_buggy: false,
            labels,
            entries: addresses.iter().map(entry).collect::<Result<_, _>>()?,
        })
    }

    pub fn with_options(self, auto_assigns: Option<bool>, avoids_buggy: Option<bool>) -> Self {
        Self { auto_assigns: auto_assigns != Some(false), avoids_buggy: avoids_buggy == Some(true), ..self }
    }

    pub fn addresses(&self, is_ipv4: bool) -> impl Iterator<Item = IpAddr> {
        let blocks = self.entries.iter().flatten().filter(move |block| block.addr().is_ipv4() == is_ipv4);
        let all = blocks.flat_map(|block| block.subnets(block.max_prefix_len()).into_iter().flatten());
        all.map(|single| single.addr()).filter(|address| !self.avoids(*address))
    }

    fn avoids(&self, address: IpAddr) -> bool {
        self.avoids_buggy && matches!(address, IpAddr::V4(own) if [0, 255].contains(&own.octets()[3]))
    }
}

fn blocks(text: &str) -> Option<Vec<IpNet>> {
    let Some((first, last)) = text.split_once('-') else {
        return Some(vec![text.parse::<IpNet>().ok()?.trunc()]);
    };
    let blocks: Vec<_> = match (first.trim().parse().ok()?, last.trim().parse().ok()?) {
        (IpAddr::V4(first), IpAddr::V4(last)) => Ipv4Subnets::new(first, last, 0).map(IpNet::V4).collect(),
        (IpAddr::V6(first), IpAddr::V6(last)) => Ipv6Subnets::new(first, last, 0).map(IpNet::V6).collect(),
        _ => return None,
    };
    (!blocks.is_empty()).then_some(blocks)
}

/// An empty list restricts nothing.
#[derive(Default)]
pub struct Advertisement {
    pub pools: BTreeSet<String>,
    pub pool_selectors: Vec<Selector>,
    pub peers: BTreeSet<String>,
    pub nodes: Vec<Selector>,
    /// For IPv4 and for IPv6.
    pub aggregation: [Option<u8>; 2],
}

impl Advertisement {
    fn covers(&self, pool: &Pool) -> bool {
        self.pools.contains(&pool.name)
            || self.pool_selectors.iter().any(|selector| selector.matches(&pool.labels))
            || self.pools.is_empty() && self.pool_selectors.is_empty()
    }

    /// Whether it goes from a node with these labels to this peer.
    pub fn goes(&self, labels: &Value, peer: &Peer) -> bool {
        any_matches(&self.nodes, labels) && (self.peers.is_empty() || self.peers.contains(&peer.name))
    }

    fn check_aggregation(&self, pool: &Pool) -> Result<(), String> {
        for widest in pool.entries.iter().filter_map(|blocks| blocks.iter().min_by_key(|it| it.prefix_len()))
        {
            let length = self.aggregation[usize::from(widest.addr().is_ipv6())];
            if length.is_some_and(|it| !(widest.prefix_len()..=widest.max_prefix_len()).contains(&it)) {
                return Err(format!("an aggregation length does not fit {widest} in the pool {}", pool.name));
            }
        }
        Ok(())
    }
}

/// What one object contributes.
#[derive(Default)]
pub struct Part {
    pub peers: Vec<Arc<Peer>>,
    pub pools: Vec<Arc<Pool>>,
    pub advertisements: Vec<Arc<Advertisement>>,
}

#[derive(Default)]
pub struct Config {
    peers: Vec<Arc<Peer>>,
    pools: Vec<Arc<Pool>>,
    /// Each pool's blocks, by their first address.
    blocks: BTreeMap<IpAddr, (IpNet, Arc<Pool>)>,
    advertisements: Vec<Arc<Advertisement>>,
}

impl Config {
    pub fn assemble(parts: &[&Part]) -> Result<Self, String> {
        let mut config = Self {
            peers: parts.iter().flat_map(|part| &part.peers).cloned().collect(),
            advertisements: parts.iter().flat_map(|part| &part.advertisements).cloned().collect(),
            pools: parts.iter().flat_map(|part| &part.pools).cloned().collect(),
            blocks: BTreeMap::new(),
        };
        if let Some(peer) = repeated(&config.peers, |peer| peer.identity()) {
            return Err(format!("the peer {} is there twice, with the same settings", peer.address));
        }
        let pools = || parts.iter().flat_map(|part| &part.pools);
        if let Some(pool) = repeated(pools(), |pool| &pool.name) {
            return Err(format!("there are two pools named {}", pool.name));
        }
        pools().try_for_each(|pool| config.add_pool(pool))?;
        Ok(config)
    }

    fn add_pool(&mut self, pool: &Arc<Pool>) -> Result<(), String> {
        self.advertisements_of(pool).try_for_each(|it| it.check_aggregation(pool))?;
        for block in pool.entries.iter().flatten() {
            let below = self.blocks.range(..=block.broadcast()).next_back();
            if let Some((_, (other, owner))) =
                below.filter(|(_, (other, _))| other.broadcast() >= block.network())
            {
                return Err(format!("{block} in the pool {} overlaps {other} in {}", pool.name, owner.name));
            }
            self.blocks.insert(block.network(), (*block, pool.clone()));
        }
        Ok(())
    }

    pub fn pool_covering(&self, address: IpAddr) -> Option<&Pool> {
        let (_, (block, pool)) = self.blocks.range(..=address).next_back()?;
        (block.contains(&address) && !pool.avoids(address)).then_some(pool)
    }

    pub fn pools(&self) -> impl Iterator<Item = &Pool> {
        self.pools.iter().map(Arc::as_ref)
    }

    pub fn peers(&self) -> &[Arc<Peer>] {
        &self.peers
    }

    pub fn advertisements_of(&self, pool: &Pool) -> impl Iterator<Item = &Advertisement> {
        self.advertisements.iter().map(|it| &**it).filter(|it| it.covers(pool))
    }

    pub fn peers_by_node<'a>(&'a self, cluster: &'a Inventory) -> Peers {
        let labels = |(name, node): (&'a String, &'a Value)| (name, &node["metadata"]["labels"]);
        let nodes = Labelled::new(cluster.nodes().map(labels));
        let mut peers = Peers::new();
        for peer in &self.peers {
            for node in nodes.selected_by(&peer.nodes) {
                peers.entry(node.clone()).or_default().push(peer.clone());
            }
        }
        peers
    }
}

/// The first item whose key an earlier one has.
pub fn repeated<'a, T, K: Ord>(
    items: impl IntoIterator<Item = &'a T>,
    key: impl Fn(&'a T) -> K,
) -> Option<&'a T> {
    let mut seen = BTreeSet::new();
    items.into_iter().find(|item| !seen.insert(key(item)))
}

pub fn is_community(text: &str) -> bool {
    text.split_once(':').is_some_and(|(high, low)| [high, low].iter().all(|half| half.parse::<u16>().is_ok()))
}
