//! Plans the writes to MetalLB's BGPPeers.
//!
//! Each Node has its own, with its source address. Up to 0.15, the FRR backends take only one for each router, so
//! there the Nodes share them.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde_json::{Map, Value, json};

use super::resources::{Writes, is_ours, object};
use super::wanted::{Peer, Wanted, selected_node};
use crate::providers::equinix::bgp::HOSTNAME;
use crate::providers::equinix::objects::{BgpPeer, items};

const LABELS: &str = "matchLabels";
const SELECTORS: &str = "nodeSelectors";
const MULTIHOP: &str = "ebgpMultiHop";
const SHARED_NAME: &str = "equinix-metal-router";

#[derive(Default)]
pub struct Plan<'a> {
    pub writes: Writes<'a, BgpPeer>,
    /// Whether a change waits until the sessions that these writes restart are up again.
    pub has_more: bool,
    /// Why some Node gets no session.
    pub shortfall: Option<String>,
}

fn router(object: &BgpPeer) -> Option<IpAddr> {
    object.body["spec"]["peerAddress"].as_str()?.parse().ok()
}

/// The hostnames in a shared peer's selector.
fn sharers(object: &BgpPeer) -> impl Iterator<Item = &str> {
    let term = &object.body["spec"][SELECTORS][0]["matchExpressions"][0];
    let is_list = term["key"] == HOSTNAME && term["operator"] == "In";
    items(&term["values"]).iter().filter(move |_| is_list).filter_map(Value::as_str)
}

fn ours(present: &[BgpPeer]) -> impl Iterator<Item = &BgpPeer> {
    present.iter().filter(|object| is_ours(&object.metadata))
}

pub fn are_shared(present: &[BgpPeer]) -> bool {
    ours(present).any(|object| sharers(object).next().is_some())
}

/// One of ours that has the router of another.
pub fn repeated(present: &[BgpPeer]) -> Option<&BgpPeer> {
    let mut seen = BTreeSet::new();
    ours(present).find(|object| !seen.insert(router(object)))
}

/// Whether MetalLB's webhook refused peers for different Nodes because they have one router.
pub fn asks_for_sharing(refusal: &str) -> bool {
    refusal.contains("duplicate BGPPeers") && !refusal.contains("same node")
}

/// With `may_restart`, one working session of each Node may be restarted to make its peer multihop.
pub fn for_each_node<'a>(present: &'a [BgpPeer], wanted: &Wanted, may_restart: bool) -> Plan<'a> {
    let mut missing: BTreeMap<_, _> =
        wanted.peers().into_iter().map(|peer| ((peer.hostname, peer.address), peer)).collect();
    let (mut plan, mut restarted) = (Plan::default(), BTreeSet::new());
    for object in ours(present) {
        let spec = &object.body["spec"];
        let node = selected_node(&spec[SELECTORS], LABELS);
        if let Some(peer) = node.zip(router(object)).and_then(|session| missing.remove(&session)) {
            let mut patch =
                changes(spec, &peer, wanted.new_selectors(&spec[SELECTORS], peer.hostname, LABELS));
            let is_only_multihop = patch.len() == 1 && patch.contains_key(MULTIHOP);
            if is_only_multihop && !(may_restart && restarted.insert(peer.hostname)) {
                (patch, plan.has_more) = (Map::new(), true);
            }
            plan.writes.patch.extend((!patch.is_empty()).then(|| (object, json!({"spec": patch}))));
        } else if !node.is_some_and(|node| wanted.is_unknown(node)) {
            plan.writes.delete.push(object);
        }
    }
    let mut names = Names::new(present, &plan.writes);
    let theirs = Vec::from_iter(present.iter().filter(|object| !is_ours(&object.metadata)));
    for peer in missing.values().filter(|peer| !theirs.iter().any(|object| stands_in_for(object, peer))) {
        let selectors = wanted.new_selectors(&Value::Null, peer.hostname, LABELS);
        plan.writes.create.push(new_object(&names.next(peer.node, peer.position), peer, selectors));
    }
    plan
}

/// A shared peer has no source address, so each Node needs a route to the router through its private network.
pub fn for_each_router<'a>(present: &'a [BgpPeer], wanted: &Wanted) -> Plan<'a> {
    let (mut plan, mut routers) = (Plan::default(), BTreeMap::<_, (Vec<Peer>, BTreeSet<&str>)>::new());
    for peer in wanted.peers() {
        routers.entry(peer.address).or_default().0.push(Peer { source: None, ..peer });
    }
    for (object, router) in ours(present).filter_map(|object| Some((object, router(object)?))) {
        let nodes = selected_node(&object.body["spec"][SELECTORS], LABELS).into_iter().chain(sharers(object));
        for unknown in nodes.filter(|node| wanted.is_unknown(node)) {
            routers.entry(router).or_default().1.insert(unknown);
        }
    }
    let mut missing = BTreeMap::new();
    for (router, (peers, mut nodes)) in routers {
        let settings = |peer: &Peer| (peer.local_asn, peer.peer_asn, peer.password.map(String::from));
        let mut counts = BTreeMap::<_, usize>::new();
        peers.iter().for_each(|peer| *counts.entry(settings(peer)).or_default() += 1);
        if counts.len() > 1 {
            plan.shortfall = Some(format!(
                "the Nodes' sessions with {router} differ in an ASN or the password, and FRR takes one peer for all"
            ));
        }
        nodes.extend(peers.iter().map(|peer| peer.hostname));
        let selectors = wanted.shared_selectors(&nodes);
        missing.insert(router, (peers.into_iter().max_by_key(|peer| counts.get(&settings(peer))), selectors));
    }
    for object in ours(present) {
        let spec = &object.body["spec"];
        let Some((usual, selectors)) = router(object).and_then(|router| missing.remove(&router)) else {
            plan.writes.delete.push(object);
            continue;
        };
        let selectors = Some(selectors).filter(|new| *new != spec[SELECTORS]);
        // With no answer about any of its Nodes, a peer waits as it is.
        let patch = usual.map(|peer| changes(spec, &peer, selectors)).unwrap_or_default();
        plan.writes.patch.extend((!patch.is_empty()).then(|| (object, json!({"spec": patch}))));
    }
    let mut names = Names::new(present, &plan.writes);
    let is_users =
        |peer: &Peer| present.iter().any(|object| !is_ours(&object.metadata) && stands_in_for(object, peer));
    for (usual, selectors) in missing.into_values() {
        if let Some(peer) = usual.filter(|peer| !is_users(peer)) {
            plan.writes.create.push(new_object(
                &names.next(SHARED_NAME, peer.position),
                &peer,
                Some(selectors),
            ));
        }
    }
    plan
}

/// Whether a user's peer opens the session that ours would. FRR refuses both together.
fn stands_in_for(object: &BgpPeer, peer: &Peer) -> bool {
    let spec = &object.body["spec"];
    let text = |key: &str| spec[key].as_str().filter(|text| !text.is_empty());
    let selects = items(&spec[SELECTORS]).is_empty()
        || items(&spec[SELECTORS])
            .iter()
            .any(|selector| selector[LABELS] == json!({HOSTNAME: peer.hostname}))
        || sharers(object).any(|node| node == peer.hostname);
    router(object) == Some(peer.address)
        && selects
        && (&spec["myASN"], &spec["peerASN"]) == (&json!(peer.local_asn), &json!(peer.peer_asn))
        && (text("password") == peer.password || has_secret(spec))
}

fn has_secret(spec: &Value) -> bool {
    spec["passwordSecret"]["name"].as_str().is_some_and(|name| !name.is_empty())
}

/// The fields of `spec` that are not as they should be.
fn changes(spec: &Value, peer: &Peer, selectors: Option<Value>) -> Map<String, Value> {
    let fields = [
        ("myASN", json!(peer.local_asn)),
        ("peerASN", json!(peer.peer_asn)),
        ("peerAddress", json!(peer.address)),
        ("sourceAddress", json!(peer.source)),
        // MetalLB rejects its whole configuration for a peer that has both.
        ("password", json!(peer.password.filter(|_| !has_secret(spec)))),
    ];
    // Without it FRR opens no session. A user may set it where the API does not ask for that.
    let multihop = (peer.multihop || peer.local_asn == peer.peer_asn && spec[MULTIHOP] == true)
        .then(|| (MULTIHOP, json!(peer.multihop)));
    // An empty text and an absent one mean the same.
    let differs = |(key, value): &(&str, Value)| !(value.is_null() && spec[key] == "" || spec[key] == *value);
    let changed =
        fields.into_iter().chain(multihop).filter(differs).chain(selectors.map(|new| (SELECTORS, new)));
    changed.map(|(key, value)| (key.into(), value)).collect()
}

fn new_object(name: &str, peer: &Peer, selectors: Option<Value>) -> Value {
    let mut spec = changes(&Value::Null, peer, selectors);
    spec.insert("peerPort".into(), 179.into());
    object(name, spec.into())
}

/// Those that are taken.
struct Names(BTreeSet<String>);

impl Names {
    fn new(present: &[BgpPeer], writes: &Writes<BgpPeer>) -> Self {
        let mut taken: BTreeSet<_> = present.iter().map(|object| object.metadata.name.to_string()).collect();
        writes.delete.iter().for_each(|object| _ = taken.remove(&*object.metadata.name));
        Self(taken)
    }

    fn next(&mut self, stem: &str, first: usize) -> String {
        (first..)
            .map(|number| format!("{stem}-{number}"))
            .find(|name| self.0.insert(name.clone()))
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::super::resources::tests::{counts, stored};
    use super::super::wanted::fixtures::{config, wanted};
    use super::*;

    #[test]
    fn peers_follow_the_nodes_and_outlast_a_silent_api() {
        let config = config("");
        let (one, two) = (
            wanted(&config, &[("a", "192.0.2.1")]),
            wanted(&config, &[("a", "192.0.2.1"), ("b", "192.0.2.2")]),
        );
        let made = for_each_node(&[], &one, true).writes.create.remove(0);
        assert_eq!(made["metadata"]["name"], "n1-0");
        let on = |node: &str| stored(serde_json::from_str(&made.to_string().replace("n1", node)).unwrap());
        let plan = |present: &[BgpPeer], wanted| counts(&for_each_node(present, wanted, true).writes);
        assert_eq!(plan(&[on("n1"), on("silent")], &one), [0, 0, 0]);
        assert_eq!(plan(&[on("n1"), on("departed")], &two), [1, 0, 0]);
        assert_eq!(plan(&[on("n1"), on("silent")], &wanted(&config, &[])), [2, 0, 0]);

        let present = [on("n1"), on("silent"), on("departed")];
        let merged = for_each_router(&present, &one).writes;
        assert_eq!(counts(&merged), [2, 1, 0]);
        let selectors = one.shared_selectors(&["n1", "silent"].into());
        assert_eq!(merged.patch[0].1, json!({"spec": {"sourceAddress": null, SELECTORS: selectors}}));
    }
}
