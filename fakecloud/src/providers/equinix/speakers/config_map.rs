//! Reads MetalLB's ConfigMap as version 0.12 does: one unknown key spoils the whole file, and `null` is unset.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::config::{Advertisement, Part, Peer, PeerFields, Pool, is_community, repeated};
use super::selector::{Expression, Selector};
use crate::kubernetes::json::Json;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    peers: Option<Vec<PeerEntry>>,
    address_pools: Option<Vec<PoolEntry>>,
    bgp_communities: Option<BTreeMap<String, String>>,
    bfd_profiles: Option<Vec<BfdProfile>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct PeerEntry {
    my_asn: Option<u32>,
    peer_asn: Option<u32>,
    peer_address: Option<String>,
    peer_port: Option<u16>,
    source_address: Option<String>,
    hold_time: Option<String>,
    keepalive_time: Option<String>,
    router_id: Option<String>,
    password: Option<String>,
    bfd_profile: Option<String>,
    ebgp_multihop: Option<bool>,
    node_selectors: Option<Vec<SelectorEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct SelectorEntry {
    match_labels: Option<BTreeMap<String, String>>,
    match_expressions: Option<Vec<Expression>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct PoolEntry {
    name: String,
    protocol: Protocol,
    addresses: Option<Vec<String>>,
    bgp_advertisements: Option<Vec<AdvertisementEntry>>,
    auto_assign: Option<bool>,
    avoid_buggy_ips: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Protocol {
    Bgp,
    Layer2,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct AdvertisementEntry {
    aggregation_length: Option<u8>,
    aggregation_length_v6: Option<u8>,
    localpref: Option<u32>,
    communities: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct BfdProfile {
    name: String,
    receive_interval: Option<u32>,
    transmit_interval: Option<u32>,
    echo_interval: Option<u32>,
    detect_multiplier: Option<u32>,
    minimum_ttl: Option<u32>,
    #[serde(rename = "echo-mode")]
    _echo_mode: Option<bool>,
    #[serde(rename = "passive-mode")]
    _passive_mode: Option<bool>,
}

pub fn read(config_map: &Value) -> Result<Part, String> {
    let mut options = serde_saphyr::Options::default();
    options.with_snippet = false;
    let file: Option<File> =
        serde_saphyr::from_str_with_options(config_map["data"]["config"].text(), options)
            .map_err(|error| error.to_string())?;
    let file = file.unwrap_or_default();

    let (profiles, communities) =
        (file.bfd_profiles.unwrap_or_default(), file.bgp_communities.unwrap_or_default());
    check_profiles(&profiles)?;
    if let Some(value) = communities.values().find(|value| !is_community(value)) {
        return Err(format!("{value:?} is not a valid community"));
    }
    let mut part = Part::default();
    for entry in file.peers.into_iter().flatten() {
        part.peers.push(Arc::new(peer(entry, &profiles)?));
    }
    for entry in file.address_pools.into_iter().flatten() {
        let pool = Pool::new(&entry.name, Value::Null, entry.addresses.as_deref().unwrap_or_default())?;
        part.pools.push(Arc::new(pool.with_options(entry.auto_assign, entry.avoid_buggy_ips)));
        part.advertisements.extend(advertisements(entry, &communities)?.into_iter().map(Arc::new));
    }
    Ok(part)
}

fn check_profiles(profiles: &[BfdProfile]) -> Result<(), String> {
    const INTERVAL: RangeInclusive<u32> = 10..=60_000;
    if repeated(profiles, |profile| &profile.name).is_some() {
        return Err("two BFD profiles have one name".into());
    }
    for profile in profiles {
        let numbers = [
            (profile.receive_interval, INTERVAL),
            (profile.transmit_interval, INTERVAL),
            (profile.echo_interval, INTERVAL),
            (profile.detect_multiplier, 2..=255),
            (profile.minimum_ttl, 1..=254),
        ];
        if profile.name.is_empty()
            || numbers.iter().any(|(it, range)| it.is_some_and(|it| !range.contains(&it)))
        {
            return Err(format!("the BFD profile {:?} has no name, or a number out of range", profile.name));
        }
    }
    Ok(())
}

fn peer(entry: PeerEntry, profiles: &[BfdProfile]) -> Result<Peer, String> {
    fn text(field: &Option<String>) -> &str {
        field.as_deref().unwrap_or_default()
    }
    let bfd_profile = text(&entry.bfd_profile);
    if !bfd_profile.is_empty() && profiles.iter().all(|profile| profile.name != bfd_profile) {
        return Err(format!("there is no BFD profile {bfd_profile:?}"));
    }
    let selectors = entry.node_selectors.into_iter().flatten();
    Peer::new(PeerFields {
        my_asn: entry.my_asn.unwrap_or_default(),
        peer_asn: entry.peer_asn.unwrap_or_default(),
        address: text(&entry.peer_address),
        port: entry.peer_port.unwrap_or_default(),
        source: text(&entry.source_address),
        router_id: text(&entry.router_id),
        hold_time: text(&entry.hold_time),
        keepalive_time: text(&entry.keepalive_time),
        password: text(&entry.password),
        bfd_profile,
        is_multihop: entry.ebgp_multihop.unwrap_or_default(),
        nodes: selectors
            .map(|it| Selector::new(it.match_labels, it.match_expressions))
            .collect::<Result<_, _>>()?,
        ..PeerFields::default()
    })
}

fn advertisements(pool: PoolEntry, named: &BTreeMap<String, String>) -> Result<Vec<Advertisement>, String> {
    let (name, entries) = (pool.name, pool.bgp_advertisements.unwrap_or_default());
    let entries = match (pool.protocol, entries.is_empty()) {
        (Protocol::Layer2, false) => return Err(format!("the layer 2 pool {name} has BGP advertisements")),
        (Protocol::Bgp, true) => vec![AdvertisementEntry::default()],
        _ => entries,
    };
    if repeated(&entries, |entry| entry).is_some() {
        return Err(format!("the pool {name} has the same advertisement twice"));
    }
    let advertisement = |entry: &AdvertisementEntry| {
        let communities = entry.communities.as_deref().unwrap_or_default();
        let unknown = communities.iter().find(|it| !named.contains_key(*it) && !is_community(it));
        if let Some(community) = unknown.or_else(|| repeated(communities, |it| it)) {
            return Err(format!(
                "the community {community:?} of the pool {name} is not valid, or is there twice"
            ));
        }
        let aggregation = [entry.aggregation_length, entry.aggregation_length_v6];
        Ok(Advertisement { pools: [name.clone()].into(), aggregation, ..Advertisement::default() })
    };
    entries.iter().map(advertisement).collect()
}
