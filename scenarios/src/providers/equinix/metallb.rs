//! MetalLB's configuration in either form, and whose each entry is.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use serde_json::Value;

use super::history::History;
use super::settings::{Mode, Settings};
use crate::checks::explained::Reason;
use crate::format;
use crate::journal::View;
use crate::model::{ServiceName, items, text};

pub const POOL: &str = "IPAddressPool";
pub const PEER: &str = "BGPPeer";
pub const ADVERTISEMENT: &str = "BGPAdvertisement";
pub const KINDS: [&str; 3] = [POOL, PEER, ADVERTISEMENT];
pub const OWN_ADVERTISEMENT: &str = "equinix-metal-bgp-adv";

const HOSTNAME: &str = "kubernetes.io/hostname";
const POOLS: &str = "address-pools";
const PEERS: &str = "peers";
/// MetalLB reads what is below these as text, even if it looks like a number.
const TEXT_KEYS: &[&str] =
    &["name", "password", "bfd-profile", "node-selectors", "communities", "bgp-communities"];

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
    /// The hostnames that it selects.
    pub nodes: Vec<String>,
    pub session: Session,
    /// The Services that its `nomatch` selectors stand for.
    pub references: BTreeSet<ServiceName>,
    /// Its password is in a Secret of the user's, and MetalLB takes no other beside that.
    pub has_secret: bool,
    pub is_users: bool,
}

impl Peer {
    fn read(name: &Value, fields: &Value, is_users: bool) -> Self {
        let selectors = || items(either(fields, "node-selectors", "nodeSelectors"));
        let terms = selectors().flat_map(|own| items(either(own, "match-expressions", "matchExpressions")));
        let terms = terms.filter(|term| term["key"] == HOSTNAME && term["operator"] == "In");
        let listed = terms.flat_map(|term| items(&term["values"]));
        let labels: Vec<&Value> = selectors().map(|own| either(own, "match-labels", "matchLabels")).collect();
        let reference = |labels: &&Value| {
            let part = |part| labels[format!("nomatch.metal.equinix.com/service-{part}")].as_str();
            Some(ServiceName { namespace: part("namespace")?.into(), name: part("name")?.into() })
        };
        let address = |old, new| text(either(fields, old, new)).parse().ok();
        Self {
            name: text(name).into(),
            nodes: (labels.iter().map(|labels| &labels[HOSTNAME]).chain(listed))
                .filter_map(|name| Some(name.as_str()?.into()))
                .collect(),
            session: Session {
                router: address("peer-address", "peerAddress"),
                asns: [either(fields, "my-asn", "myASN"), either(fields, "peer-asn", "peerASN")]
                    .map(Value::as_u64),
                source: address("source-address", "sourceAddress"),
                password: text(&fields["password"]).into(),
            },
            has_secret: !text(&fields["passwordSecret"]["name"]).is_empty(),
            references: labels.iter().filter_map(reference).collect(),
            is_users,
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
    pub fn read(view: &View, history: &History) -> Result<Self, Reason> {
        let settings = &history.settings;
        let unusable = |how| Reason::new(format_args!("MetalLB's ConfigMap {how}"), ["configmap"]);
        match &settings.mode {
            Mode::ConfigMap { .. } => {
                let object =
                    view.objects("ConfigMap").find(|object| is_config_map(settings, "ConfigMap", object));
                let object = object.ok_or_else(|| unusable("is missing"))?;
                let content = content(object).ok_or_else(|| unusable("cannot be parsed"))?;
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
        let theirs = &history.users_config.1;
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

/// What is the user's after an edit that turned `before` into `after`: all but the entries that a controller had
/// written, and those that bear upstream's marks. `theirs` is what was the user's until then.
pub fn users_part(before: Option<&Value>, after: &Value, theirs: &Value) -> Value {
    let (before, mut part) =
        (before.and_then(content).unwrap_or_default(), content(after).unwrap_or_default());
    for key in [POOLS, PEERS] {
        let holds = |config: &Value, entry: &Value| items(&config[key]).any(|own| own == entry);
        let was_theirs = |entry: &Value| items(&theirs[key]).any(|own| format::matches(own, entry).is_ok());
        if let Some(Value::Array(entries)) = part.get_mut(key) {
            entries.retain(|entry| (was_theirs(entry) || !holds(&before, entry)) && !bears_marks(entry));
        }
    }
    if let Some(keys) = part.as_object_mut() {
        keys.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
    }
    part
}

/// Upstream names a pool of one address `namespace/service`, and lists Services in a peer's selectors.
fn bears_marks(entry: &Value) -> bool {
    let pool = Pool::read(&entry["name"], entry, false);
    let is_service = |name: &str| name.contains('/') && name.parse::<ServiceName>().is_ok();
    pool.sole_address().is_some() && pool.name.split(',').all(is_service)
        || !Peer::read(&Value::Null, entry, false).references.is_empty()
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
