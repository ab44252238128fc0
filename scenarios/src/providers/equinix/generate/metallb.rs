//! What users do to MetalLB's configuration.

use serde_json::json;

use crate::explore::Draft;
use crate::providers::equinix::metallb::{ADVERTISEMENT, OWN_ADVERTISEMENT, PEER, POOL};
use crate::providers::equinix::options;
use crate::providers::equinix::settings::Settings;

const CONFIGS: [&str; 5] = [
    "",
    "address-pools: [{name: office, protocol: layer2, addresses: [203.0.113.252/30]}]",
    "bgp-communities: {quiet: '65535:65282'}\npeers: [{my-asn: 64512, peer-asn: 64513, peer-address: 192.0.2.253}]",
    "address-pools: [{name: mine, protocol: bgp, addresses: ['${mine.address}/32']}]",
    "peers: [",
];

/// Each edit replaces the whole text, and so takes the controller's entries away too.
pub fn edit_config_map(draft: &mut Draft, namespace: &str, name: &str) {
    let object = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "namespace": namespace, "name": name },
        "data": { "config": draft.rng.pick(CONFIGS) },
    });
    let is_deleted = draft.rng.chance(0.15);
    draft.apply(object, is_deleted);
}

pub fn edit_resources(draft: &mut Draft, namespace: &str) {
    // FRR takes only one local ASN, so a user who has it gives theirs the controller's.
    let is_native = draft
        .scenario
        .cloud
        .options
        .get(options::METALLB_BACKEND)
        .is_some_and(|word| word == options::NATIVE);
    let asn = if is_native { 64512 } else { Settings::read(&draft.scenario).local_asn };
    let peer = json!({ "myASN": asn, "peerASN": 64513, "peerAddress": "192.0.2.253" });
    let (kind, name, is_labelled, spec) = draft.rng.pick([
        (POOL, "office", false, json!({ "addresses": ["203.0.113.252/31"] })),
        (POOL, "mine", false, json!({ "addresses": ["${mine.address}/32"] })),
        (POOL, "default.web", true, json!({ "addresses": ["203.0.113.254/32"], "autoAssign": true })),
        (PEER, "office", false, peer.clone()),
        (PEER, "node-1-0", true, peer),
        (ADVERTISEMENT, "office", false, json!({ "ipAddressPools": ["office"] })),
        (ADVERTISEMENT, "tuned", true, json!({ "ipAddressPools": ["office"], "localPref": 50 })),
        (
            ADVERTISEMENT,
            "tuned",
            true,
            json!({ "ipAddressPoolSelectors": [{ "matchLabels": { "site": "office" } }] }),
        ),
        (ADVERTISEMENT, OWN_ADVERTISEMENT, true, json!({ "ipAddressPools": ["default.gone"] })),
    ]);
    let mut metadata = json!({ "namespace": namespace, "name": name });
    if is_labelled {
        metadata["labels"] = json!({ "cloud-provider": "equinix-metal" });
    }
    let version = if kind == PEER { "metallb.io/v1beta2" } else { "metallb.io/v1beta1" };
    let is_deleted = draft.rng.chance(0.3);
    draft.apply(
        json!({ "apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec }),
        is_deleted,
    );
}
