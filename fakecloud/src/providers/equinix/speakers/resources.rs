//! Reads MetalLB's custom resources. Their schemas are the API server's business; this is what lies beyond them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::config::{Advertisement, Part, Peer, PeerFields, Pool, repeated};
use super::history::Read;
use super::selector::{Expression, Selector};
use crate::kubernetes::json::Json;

pub fn reader(kind: &str) -> Option<Read> {
    match kind {
        "IPAddressPool" => Some(pool),
        "BGPPeer" => Some(peer),
        "BGPAdvertisement" => Some(advertisement),
        _ => None,
    }
}

fn pool(object: &Value) -> Result<Part, String> {
    let addresses: Vec<_> = field(&object["spec"], "addresses")?;
    let pool = Pool::new(object.name(), object["metadata"]["labels"].clone(), &addresses)?;
    let pool =
        pool.with_options(field(&object["spec"], "autoAssign")?, field(&object["spec"], "avoidBuggyIPs")?);
    Ok(Part { pools: vec![Arc::new(pool)], ..Part::default() })
}

fn peer(object: &Value) -> Result<Part, String> {
    let spec = &object["spec"];
    if !spec["password"].text().is_empty() && !spec["passwordSecret"]["name"].text().is_empty() {
        return Err("a peer cannot have both a password and a Secret for it".into());
    }
    peer_for_webhook(object)
}

/// The webhook does not look at a peer's Secret.
pub fn peer_for_webhook(object: &Value) -> Result<Part, String> {
    let spec = &object["spec"];
    let text = |key: &str| spec[key].text();
    // Go clients write this for a timer that they leave unset.
    let timer = |key: &str| Some(text(key)).filter(|it| *it != "0s").unwrap_or_default();
    if !text("interface").is_empty() && text("peerAddress").is_empty() {
        // Valid, but the provider's routers are never reached this way.
        return Ok(Part::default());
    }
    let peer = Peer::new(PeerFields {
        name: object.name(),
        my_asn: field(spec, "myASN")?,
        peer_asn: field(spec, "peerASN")?,
        takes_any_asn: !text("dynamicASN").is_empty(),
        address: text("peerAddress"),
        port: field(spec, "peerPort")?,
        source: text("sourceAddress"),
        router_id: text("routerID"),
        hold_time: timer("holdTime"),
        keepalive_time: timer("keepaliveTime"),
        password: text("password"),
        bfd_profile: text("bfdProfile"),
        is_multihop: field(spec, "ebgpMultiHop")?,
        nodes: selectors(spec, "nodeSelectors")?,
    })?;
    Ok(Part { peers: vec![Arc::new(peer)], ..Part::default() })
}

fn advertisement(object: &Value) -> Result<Part, String> {
    let spec = &object["spec"];
    names(spec, "communities")?;
    let advertisement = Advertisement {
        pools: names(spec, "ipAddressPools")?,
        pool_selectors: selectors(spec, "ipAddressPoolSelectors")?,
        peers: names(spec, "peers")?,
        nodes: selectors(spec, "nodeSelectors")?,
        aggregation: [field(spec, "aggregationLength")?, field(spec, "aggregationLengthV6")?],
    };
    Ok(Part { advertisements: vec![Arc::new(advertisement)], ..Part::default() })
}

fn names(spec: &Value, key: &str) -> Result<BTreeSet<String>, String> {
    let names: Vec<String> = field(spec, key)?;
    match repeated(&names, |name| name) {
        Some(name) => Err(format!("{key} has {name} twice")),
        None => Ok(names.into_iter().collect()),
    }
}

fn selectors(spec: &Value, key: &str) -> Result<Vec<Selector>, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry {
        match_labels: Option<BTreeMap<String, String>>,
        match_expressions: Option<Vec<Expression>>,
    }
    let entries = field::<Vec<Entry>>(spec, key)?.into_iter();
    let selectors: Vec<_> =
        entries.map(|it| Selector::new(it.match_labels, it.match_expressions)).collect::<Result<_, _>>()?;
    match repeated(&selectors, |selector| selector) {
        Some(_) => Err(format!("{key} has the same selector twice")),
        None => Ok(selectors),
    }
}

fn field<T: DeserializeOwned + Default>(spec: &Value, key: &str) -> Result<T, String> {
    Option::deserialize(&spec[key]).map(Option::unwrap_or_default).map_err(|error| format!("{key}: {error}"))
}
