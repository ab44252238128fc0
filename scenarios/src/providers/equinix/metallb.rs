//! MetalLB's configuration in either form, and whose each entry is.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;
use serde_json::Value;

use super::history::History;
use super::settings::{Mode, Settings};
use crate::cluster::{items, text};
use crate::format::{self, ServiceName};
use crate::journal::View;

pub const POOL: &str = "IPAddressPool";
pub const PEER: &str = "BGPPeer";
pub const ADVERTISEMENT: &str = "BGPAdvertisement";
pub const KINDS: [&str; 3] = [POOL, PEER, ADVERTISEMENT];
pub const OWN_ADVERTISEMENT: &str = "equinix-metal-bgp-adv";

const POOLS: &str = "address-pools";
const PEERS: &str = "peers";
/// MetalLB reads what is below these as text, even if it looks like a number.
const TEXT_KEYS: &[&str] =
    &["name", "password", "bfd-profile", "node-selectors", "communities", "bgp-communities"];
const USUAL_ROUTERS: [Ipv4Addr; 2] = [Ipv4Addr::new(169, 254, 255, 1), Ipv4Addr::new(169, 254, 255, 2)];

#[derive(Default)]
pub struct Config {
    pub pools: Vec<Pool>,
    pub peers: Vec<Peer>,
    pub advertisements: Vec<Advertisement>,
    /// A user's advertisement has the name that the controller's needs, and none is labelled for its use.
    pub is_advertisement_taken: bool,
}

pub struct Pool {
    pub name: String,
    pub ranges: Vec<RangeInclusive<IpAddr>>,
    pub auto_assigns: bool,
    is_layer2: bool,
    pub is_users: bool,
}

impl Pool {
    fn read(name: &Value, fields: &Value, is_users: bool) -> Self {
        let range = |text: &str| match text.split_once('-') {
            Some((first, last)) => Some(first.trim().parse().ok()?..=last.trim().parse().ok()?),
            None => text.parse::<IpNet>().ok().map(|block| block.network()..=block.broadcast()),
        };
        Self {
            name: text(name).into(),
            ranges: items(&fields["addresses"]).filter_map(|own| range(text(own))).collect(),
            auto_assigns: either(fields, "auto-assign", "autoAssign") != false,
            is_layer2: fields["protocol"] == "layer2",
            is_users,
        }
    }

    pub fn covers(&self, address: IpAddr) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }

    pub fn sole_address(&self) -> Option<IpAddr> {
        match &self.ranges[..] {
            [only] if only.start() == only.end() => Some(*only.start()),
            _ => None,
        }
    }
}

/// What a node's speaker needs to open one session.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Session {
    pub router: Option<IpAddr>,
    pub asns: [Option<u64>; 2],
    pub source: Option<IpAddr>,
    pub password: String,
}

pub struct Peer {
    /// Empty in a ConfigMap.
    pub name: String,
    pub node: Option<String>,
    pub session: Session,
    /// The Services that its `nomatch` selectors stand for.
    pub references: BTreeSet<ServiceName>,
    pub is_users: bool,
    selector_count: usize,
}

impl Peer {
    fn read(name: &Value, fields: &Value, is_users: bool) -> Self {
        let selectors = items(either(fields, "node-selectors", "nodeSelectors"));
        let labels: Vec<&Value> = selectors.map(|own| either(own, "match-labels", "matchLabels")).collect();
        let reference = |labels: &&Value| {
            let part = |part| labels[format!("nomatch.metal.equinix.com/service-{part}")].as_str();
            Some(ServiceName { namespace: part("namespace")?.into(), name: part("name")?.into() })
        };
        let address = |old, new| text(either(fields, old, new)).parse().ok();
        Self {
            name: text(name).into(),
            node: labels
                .iter()
                .find_map(|labels| labels["kubernetes.io/hostname"].as_str())
                .map(String::from),
            session: Session {
                router: address("peer-address", "peerAddress"),
                asns: [either(fields, "my-asn", "myASN"), either(fields, "peer-asn", "peerASN")]
                    .map(Value::as_u64),
                source: address("source-address", "sourceAddress"),
                password: text(&fields["password"]).into(),
            },
            references: labels.iter().filter_map(reference).collect(),
            is_users,
            selector_count: labels.len(),
        }
    }
}

pub struct Advertisement {
    pub name: String,
    pub pools: Vec<String>,
    has_selectors: bool,
    pub is_users: bool,
}

impl Advertisement {
    pub fn names(&self, pool: &Pool) -> bool {
        self.pools.contains(&pool.name) || self.pools.is_empty() && !self.has_selectors
    }
}

impl Config {
    /// The error says why nothing can be written.
    pub fn read(view: &View, history: &History) -> Result<Self, &'static str> {
        let settings = &history.settings;
        match &settings.mode {
            Mode::ConfigMap { .. } => {
                let object =
                    view.objects("ConfigMap").find(|object| is_config_map(settings, "ConfigMap", object));
                let object = object.ok_or("MetalLB's ConfigMap is missing")?;
                let content = content(object).ok_or("MetalLB's ConfigMap cannot be parsed")?;
                Ok(Self::of_config_map(&content, history))
            }
            Mode::Resources { namespace } => Ok(Self::of_resources(view, namespace, history)),
            _ => Ok(Self::default()),
        }
    }

    /// Whether the address is in a pool of a user's that is not for BGP.
    pub fn is_unrouted(&self, address: IpAddr, mode: &Mode) -> bool {
        let is_for_bgp = |pool: &Pool| match mode {
            Mode::Resources { .. } => {
                self.advertisements.iter().any(|own| own.has_selectors || own.names(pool))
            }
            _ => !pool.is_layer2,
        };
        self.pools.iter().any(|pool| pool.is_users && pool.covers(address) && !is_for_bgp(pool))
    }

    fn of_config_map(content: &Value, history: &History) -> Self {
        let theirs = users_content(history);
        let is_users = |key: &str, entry| items(&theirs[key]).any(|own| format::matches(own, entry).is_ok());
        let pools = items(&content[POOLS]).map(|pool| Pool::read(&pool["name"], pool, is_users(POOLS, pool)));
        let peers = items(&content[PEERS]).map(|peer| Peer::read(&Value::Null, peer, is_users(PEERS, peer)));
        Self { pools: pools.collect(), peers: peers.collect(), ..Self::default() }
    }

    fn of_resources(view: &View, namespace: &str, history: &History) -> Self {
        // The label hands a pool or a peer over. An advertisement under a name of the user's is only lent.
        let all = |kind: &'static str| {
            let objects =
                view.objects(kind).filter(move |object| object["metadata"]["namespace"] == namespace);
            objects.map(move |object| {
                let is_labelled = history.users_objects.get(text(&object["metadata"]["uid"]));
                let is_lent = kind == ADVERTISEMENT && object["metadata"]["name"] != OWN_ADVERTISEMENT;
                let is_users = is_labelled.is_some_and(|is_labelled| !is_labelled || is_lent);
                (&object["metadata"]["name"], &object["spec"], is_users)
            })
        };
        let advertisements = all(ADVERTISEMENT).map(|(name, spec, is_users)| Advertisement {
            name: text(name).into(),
            pools: items(&spec["ipAddressPools"]).map(|pool| text(pool).into()).collect(),
            has_selectors: items(&spec["ipAddressPoolSelectors"]).next().is_some(),
            is_users,
        });
        let advertisements: Vec<_> = advertisements.collect();
        let mut in_namespace =
            view.objects(ADVERTISEMENT).filter(|own| own["metadata"]["namespace"] == namespace);
        Self {
            pools: all(POOL).map(|(name, spec, is_users)| Pool::read(name, spec, is_users)).collect(),
            peers: all(PEER).map(|(name, spec, is_users)| Peer::read(name, spec, is_users)).collect(),
            is_advertisement_taken: advertisements
                .iter()
                .any(|own| own.is_users && own.name == OWN_ADVERTISEMENT)
                && !in_namespace.any(|own| is_labelled(own)),
            advertisements,
        }
    }
}

/// The ConfigMap as the scenario last left it, without the entries that look like a controller's. Nothing but
/// their shape marks those.
pub fn users_content(history: &History) -> Value {
    let mut content = history.users_config.1.clone();
    if let Some(Value::Array(pools)) = content.get_mut(POOLS) {
        pools.retain(|pool| !is_controllers_pool(pool, history));
    }
    if let Some(Value::Array(peers)) = content.get_mut(PEERS) {
        peers.retain(|peer| !is_controllers_peer(peer, &history.settings));
    }
    if let Some(keys) = content.as_object_mut() {
        keys.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
    }
    content
}

fn is_controllers_pool(fields: &Value, history: &History) -> bool {
    let pool = Pool::read(&fields["name"], fields, false);
    let Some(address) = pool.sole_address() else { return false };
    let is_service = |name: &str| match name.contains('/') {
        true => name.parse::<ServiceName>().is_ok(),
        false => history.namesake_was_given(name, address),
    };
    fields["protocol"] == "bgp" && !pool.auto_assigns && pool.name.split(',').all(is_service)
}

fn is_controllers_peer(fields: &Value, settings: &Settings) -> bool {
    let Peer { node, session, references, selector_count, .. } = Peer::read(&Value::Null, fields, false);
    let is_packets = node.is_some()
        && selector_count == 1
        && session.source.is_none()
        && session.asns == [settings.local_asn, settings.peer_asn].map(|asn| Some(asn.into()))
        && USUAL_ROUTERS.iter().any(|router| session.router == Some((*router).into()));
    is_packets || !references.is_empty()
}

pub fn is_config_map(settings: &Settings, kind: &str, object: &Value) -> bool {
    let metadata = &object["metadata"];
    matches!(&settings.mode, Mode::ConfigMap { namespace, name }
        if kind == "ConfigMap" && metadata["name"] == *name && metadata["namespace"] == *namespace)
}

/// `None` if it is not a YAML map.
pub fn content(config_map: &Value) -> Option<Value> {
    format::read_keeping_text(text(&config_map["data"]["config"]), TEXT_KEYS)
        .filter(|content| content.is_object() || content.is_null())
}

pub fn version(object: &Value) -> u64 {
    text(&object["metadata"]["resourceVersion"]).parse().unwrap_or_default()
}

pub fn is_labelled(object: &Value) -> bool {
    object["metadata"]["labels"]["cloud-provider"] == "equinix-metal"
}

/// A field as the ConfigMap or as a custom resource spells it.
fn either<'a>(fields: &'a Value, old: &str, new: &str) -> &'a Value {
    fields.get(old).unwrap_or(&fields[new])
}
