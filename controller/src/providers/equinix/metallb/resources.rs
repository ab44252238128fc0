//! The configuration of MetalLB from 0.13: custom resources. This plans the writes to each kind.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::wanted::{
    Obstacles, Peer, Wanted, holds, name_taken, same_selectors, selected_node, sole_address,
};
use crate::providers::equinix::elastic::ledger::Usage;
use crate::providers::equinix::objects::{AddressPool, Advertisement, BgpPeer, covers, items};
use crate::runtime::object::{Meta, Name};

const OURS: (&str, &str) = ("cloud-provider", "equinix-metal");
const ADVERTISEMENT: &str = "equinix-metal-bgp-adv";
const LABELS: &str = "matchLabels";
const LABEL_MAX: usize = 63;

/// Deletions go first, because MetalLB refuses overlapping pools and repeated peers.
pub struct Writes<'a, T> {
    pub delete: Vec<&'a T>,
    /// With the fields to set in the spec.
    pub patch: Vec<(&'a T, Value)>,
    pub create: Vec<Value>,
}

impl<T> Default for Writes<'_, T> {
    fn default() -> Self {
        Self { delete: Vec::new(), patch: Vec::new(), create: Vec::new() }
    }
}

pub fn is_ours(meta: &Meta) -> bool {
    meta.labels.get(OURS.0).is_some_and(|value| value == OURS.1)
}

fn object(name: &str, spec: Value) -> Value {
    json!({"metadata": {"name": name, "labels": {OURS.0: OURS.1}}, "spec": spec})
}

fn pool_name((namespace, name): &Name) -> String {
    format!("{namespace}.{name}")
}

fn pool_spec(ip: Ipv4Addr) -> Value {
    json!({"addresses": [format!("{ip}/32")], "autoAssign": false})
}

fn listed(advertisement: &Advertisement) -> Vec<&str> {
    items(&advertisement.body["spec"]["ipAddressPools"]).iter().filter_map(Value::as_str).collect()
}

fn has_selectors(advertisement: &Advertisement) -> bool {
    !items(&advertisement.body["spec"]["ipAddressPoolSelectors"]).is_empty()
}

/// The addresses of the users' pools that surely no router hears of.
pub fn unrouted(pools: &[AddressPool], advertisements: &[Advertisement]) -> Vec<Value> {
    let may_cover = |advertisement, name| {
        let names = listed(advertisement);
        has_selectors(advertisement) || names.is_empty() || names.contains(&name)
    };
    let theirs = pools.iter().filter(|pool| !is_ours(&pool.metadata));
    let unrouted =
        theirs.filter(|pool| !advertisements.iter().any(|own| may_cover(own, &*pool.metadata.name)));
    unrouted.flat_map(|pool| items(&pool.body["spec"]["addresses"])).cloned().collect()
}

/// The addresses that no pool of a user's holds.
pub fn needing_pools<'a>(present: &[AddressPool], wanted: &'a Wanted) -> BTreeMap<&'a Ipv4Addr, &'a Usage> {
    let theirs: Vec<_> = present.iter().filter(|pool| !is_ours(&pool.metadata)).collect();
    let is_held = |ip: Ipv4Addr| theirs.iter().any(|pool| holds(&pool.body["spec"]["addresses"], ip));
    wanted.addresses.iter().filter(|(ip, _)| !is_held(**ip)).collect()
}

/// Renaming a pool would interrupt its address, so a shared one keeps its name, and a new one takes a number.
pub fn pools<'a>(present: &'a [AddressPool], wanted: &Wanted) -> (Writes<'a, AddressPool>, Obstacles) {
    let (ours, theirs): (Vec<_>, Vec<_>) = present.iter().partition(|pool| is_ours(&pool.metadata));
    let mut missing = needing_pools(present, wanted);
    let mut taken: BTreeSet<String> = present.iter().map(|pool| pool.metadata.name.to_string()).collect();
    let (mut writes, mut obstacles) = (Writes::default(), Obstacles::new());
    for pool in ours {
        let spec = &pool.body["spec"];
        match sole_address(&spec["addresses"]).filter(|ip| missing.remove(ip).is_some()).map(pool_spec) {
            Some(right) if covers(spec, &right) => {}
            Some(right) => writes.patch.push((pool, right)),
            None => {
                taken.remove(&*pool.metadata.name);
                writes.delete.push(pool);
            }
        }
    }
    for (ip, usage) in missing.into_iter().filter(|(_, usage)| usage.confirmed) {
        let Some(service) = usage.services.first() else { continue };
        let name = pool_name(service);
        if theirs.iter().any(|pool| *pool.metadata.name == name) {
            obstacles.insert(*ip, name_taken(&name));
            continue;
        }
        let mut names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
        let Some(name) = names.find(|name| taken.insert(name.clone())) else { continue };
        let mut pool = object(&name, pool_spec(*ip));
        let (key, value) = (format!("service-{}", service.1), format!("namespace-{}", service.0));
        if key.len().max(value.len()) <= LABEL_MAX {
            pool["metadata"]["labels"][key] = value.into();
        }
        writes.create.push(pool);
    }
    (writes, obstacles)
}

/// `pools` says of each existing pool whether it is ours. An advertisement without pools would announce all of them,
/// so no list is ever emptied.
pub fn advertisements<'a>(
    present: &'a [Advertisement],
    pools: &BTreeMap<String, bool>,
) -> Result<Writes<'a, Advertisement>, String> {
    let own = present.iter().find(|object| &*object.metadata.name == ADVERTISEMENT);
    let users =
        present.iter().find(|object| is_ours(&object.metadata) && &*object.metadata.name != ADVERTISEMENT);
    let ours = pools.iter().filter(|(_, ours)| **ours).map(|(name, _)| name.as_str());
    let (mut names, mut writes): (BTreeSet<&str>, _) = (ours.collect(), Writes::default());
    let spec = |names: &BTreeSet<&str>| json!({"ipAddressPools": names});
    let mut update = |object: &'a Advertisement, names: &BTreeSet<&str>| {
        let mut before = listed(object);
        before.sort_unstable();
        if !names.is_empty() && !before.iter().eq(names) {
            writes.patch.push((object, spec(names)));
        }
    };
    match (users, own) {
        (Some(users), _) if listed(users).is_empty() && !has_selectors(users) => {}
        (Some(users), _) => {
            let looks_like_ours = |name: &str| name.matches('.').count() == 1;
            names.extend(
                listed(users).into_iter().filter(|name| pools.contains_key(*name) || !looks_like_ours(name)),
            );
            update(users, &names);
        }
        (None, Some(own)) if is_ours(&own.metadata) => update(own, &names),
        (None, _) if names.is_empty() => {}
        (None, Some(_)) => {
            return Err(format!(
                "the BGPAdvertisement {ADVERTISEMENT} lacks the label {}={}",
                OURS.0, OURS.1
            ));
        }
        (None, None) => writes.create.push(object(ADVERTISEMENT, spec(&names))),
    }
    writes.delete.extend(own.filter(|own| is_ours(&own.metadata) && (users.is_some() || names.is_empty())));
    Ok(writes)
}

pub fn peers<'a>(present: &'a [BgpPeer], wanted: &Wanted) -> Writes<'a, BgpPeer> {
    let mut missing: BTreeMap<_, _> =
        wanted.peers().into_iter().map(|peer| ((peer.node, peer.address), peer)).collect();
    let mut taken: BTreeSet<String> = present.iter().map(|object| object.metadata.name.to_string()).collect();
    let mut writes = Writes::default();
    for object in present.iter().filter(|object| is_ours(&object.metadata)) {
        let spec = &object.body["spec"];
        let node = selected_node(&spec["nodeSelectors"], LABELS);
        let router = spec["peerAddress"].as_str().and_then(|text| text.parse().ok());
        if let Some(peer) = node.zip(router).and_then(|session| missing.remove(&session)) {
            let mut right = peer_spec(&peer);
            // An empty text and an absent one mean the same.
            right.retain(|key, value| !(value.is_null() && spec[key] == "" || spec[key] == *value));
            let selectors = wanted.selectors(peer.node, LABELS);
            if !same_selectors(&spec["nodeSelectors"], &selectors, LABELS) {
                right.insert("nodeSelectors".into(), selectors);
            }
            writes.patch.extend((!right.is_empty()).then(|| (object, right.into())));
        } else if !node.is_some_and(|node| wanted.is_unknown(node)) {
            taken.remove(&*object.metadata.name);
            writes.delete.push(object);
        }
    }
    for peer in missing.values() {
        let mut spec = peer_spec(peer);
        spec.retain(|_, value| !value.is_null());
        spec.extend([
            ("peerPort".into(), 179.into()),
            ("nodeSelectors".into(), wanted.selectors(peer.node, LABELS)),
        ]);
        let mut names = (peer.position..).map(|number| format!("{}-{number}", peer.node));
        writes
            .create
            .extend(names.find(|name| taken.insert(name.clone())).map(|name| object(&name, spec.into())));
    }
    writes
}

fn peer_spec(peer: &Peer) -> serde_json::Map<String, Value> {
    let fields = [
        ("myASN", json!(peer.local_asn)),
        ("peerASN", json!(peer.peer_asn)),
        ("peerAddress", json!(peer.address)),
        ("sourceAddress", json!(peer.source)),
        ("password", json!(peer.password)),
    ];
    fields.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;

    use super::super::wanted::fixtures::{config, wanted};
    use super::*;

    fn stored<T: DeserializeOwned>(mut object: Value) -> T {
        (object["metadata"]["uid"], object["metadata"]["resourceVersion"]) = (json!("u"), json!("1"));
        serde_json::from_value(object).unwrap()
    }

    fn counts<T>(writes: &Writes<T>) -> [usize; 3] {
        [writes.delete.len(), writes.patch.len(), writes.create.len()]
    }

    #[test]
    fn a_shared_pool_keeps_its_name() {
        let (config, present) = (config(""), [stored(object("default.a", pool_spec([192, 0, 2, 1].into())))]);
        let plan = |services| counts(&pools(&present, &wanted(&config, services)).0);
        assert_eq!(plan(&[("b", "192.0.2.1")]), [0, 0, 0]);
        assert_eq!(plan(&[("b", "192.0.2.1"), ("a", "192.0.2.2")]), [0, 0, 1]);
        assert_eq!(plan(&[("a", "192.0.2.2")]), [1, 0, 1]);
        assert_eq!(plan(&[]), [1, 0, 0]);
    }

    #[test]
    fn no_advertisement_is_left_without_pools() {
        let advertisement = |name| [stored(object(name, json!({"ipAddressPools": ["default.gone"]})))];
        let (own, users, none) = (advertisement(ADVERTISEMENT), advertisement("tuned"), BTreeMap::new());
        assert_eq!(counts(&advertisements(&own, &none).unwrap()), [1, 0, 0]);
        assert_eq!(counts(&advertisements(&users, &none).unwrap()), [0, 0, 0]);
        let pools = [("default.web".into(), true), ("theirs".into(), false)].into();
        let writes = advertisements(&users, &pools).unwrap();
        assert_eq!(
            (counts(&writes), &writes.patch[0].1),
            ([0, 1, 0], &json!({"ipAddressPools": ["default.web"]}))
        );
    }

    #[test]
    fn peers_follow_the_services_and_outlast_a_silent_api() {
        let config = config("");
        let (one, two) = (
            wanted(&config, &[("a", "192.0.2.1")]),
            wanted(&config, &[("a", "192.0.2.1"), ("b", "192.0.2.2")]),
        );
        let made = peers(&[], &one).create.remove(0);
        assert_eq!(made["metadata"]["name"], "n1-0");
        let on = |node: &str| stored(serde_json::from_str(&made.to_string().replace("n1", node)).unwrap());
        assert_eq!(counts(&peers(&[on("n1"), on("silent")], &one)), [0, 0, 0]);
        assert_eq!(counts(&peers(&[on("n1"), on("departed")], &two)), [1, 1, 0]);
        assert_eq!(counts(&peers(&[on("n1"), on("silent")], &wanted(&config, &[]))), [2, 0, 0]);
    }
}
