//! What to write to a Node, given its machine.

use std::net::IpAddr;

use serde_json::{Map, Value, json};

use super::Instance;
use super::object::{Address, Node, PROVIDED_IP, SHUTDOWN, Taint, UNINITIALISED};

/// Instance type, zone and region: each label with its older name.
const LABELS: [(&str, &str); 3] = [
    ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"),
    ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"),
    ("topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"),
];

#[derive(Debug, thiserror::Error)]
#[error("annotation {PROVIDED_IP} names {0:?}, which is not an address of the server")]
pub struct UnknownProvidedIp(String);

pub fn initialise(node: &Node, instance: &Instance) -> Value {
    let values = [&instance.kind, &instance.zone, &instance.region];
    let known = LABELS.into_iter().zip(values).filter(|(_, value)| !value.is_empty());
    let labels: Map<_, _> =
        known.flat_map(|((key, older), value)| [key, older].map(|key| (key.into(), json!(value)))).collect();
    let mut patch = without_taint(node, UNINITIALISED);
    patch["metadata"]["labels"] = labels.into();
    if node.spec.provider_id.is_empty() {
        patch["spec"]["providerID"] = json!(instance.provider_id);
    }
    patch
}

/// Copies the older labels, which old kubelets set, over the current ones.
pub fn labels(node: &Node) -> Option<Value> {
    let labels = &node.metadata.labels;
    let older = LABELS.into_iter().filter_map(|(key, older)| Some((key, labels.get(older)?)));
    let differing = older.filter(|(key, value)| labels.get(*key) != Some(value));
    let changes: Map<_, _> = differing.map(|(key, value)| (key.into(), json!(value))).collect();
    (!changes.is_empty()).then(|| json!({"metadata": {"labels": changes}}))
}

pub fn without_taint(node: &Node, key: &str) -> Value {
    let taints: Vec<&Taint> = node.spec.taints.iter().filter(|taint| taint.key != key).collect();
    json!({"spec": {"taints": (!taints.is_empty()).then_some(taints)}})
}

pub fn with_shutdown_taint(node: &Node) -> Value {
    let others = node.spec.taints.iter().map(|taint| json!(taint));
    let taints: Vec<Value> = others.chain([json!({"key": SHUTDOWN, "effect": "NoSchedule"})]).collect();
    json!({"spec": {"taints": taints}})
}

/// Addresses that the kubelet was given come first, and displace the others of their type.
pub fn addresses(node: &Node, instance: &Instance) -> Result<Option<Value>, UnknownProvidedIp> {
    let ips = instance.addresses.iter().map(|address| Address {
        kind: if address.public { "ExternalIP" } else { "InternalIP" }.into(),
        address: address.ip.to_string(),
    });
    let hostname = Address { kind: "Hostname".into(), address: instance.hostname.clone() };
    let all: Vec<Address> = std::iter::once(hostname).chain(ips).collect();
    let mut wanted = Vec::new();
    let provided = node.metadata.annotation(PROVIDED_IP).unwrap_or_default();
    for text in provided.split(',').map(str::trim).filter(|text| !text.is_empty()) {
        let ip = text.parse::<IpAddr>().map(|ip| ip.to_string());
        let found = all.iter().find(|address| ip.as_ref() == Ok(&address.address));
        wanted.push(found.ok_or_else(|| UnknownProvidedIp(text.into()))?);
    }
    wanted.dedup();
    let displaced: Vec<&String> = wanted.iter().map(|address| &address.kind).collect();
    for address in &all {
        if !displaced.contains(&&address.kind) && !wanted.contains(&address) {
            wanted.push(address);
        }
    }
    let differ = !wanted.iter().copied().eq(&node.status.addresses);
    Ok(differ.then(|| json!({"status": {"addresses": wanted}})))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::node::InstanceAddress;

    fn node(provided_ip: &str) -> Node {
        let annotations = json!({PROVIDED_IP: provided_ip});
        serde_json::from_value(json!({
            "metadata": {"name": "n", "uid": "u", "resourceVersion": "1", "annotations": annotations},
            "spec": {"taints": [{"key": UNINITIALISED}, {"key": "gpu", "value": "x", "effect": "NoExecute"}]},
        }))
        .unwrap()
    }

    fn instance() -> Instance {
        let ips = [("192.0.2.1", true), ("10.0.0.1", false), ("10.1.0.1", false)];
        Instance {
            provider_id: "p://1".into(),
            hostname: "n".into(),
            kind: String::new(),
            zone: "rma1".into(),
            region: "rma".into(),
            addresses: ips.map(|(ip, public)| InstanceAddress { ip: ip.parse().unwrap(), public }).into(),
            stopped: false,
        }
    }

    #[test]
    fn initialising_keeps_other_taints_whole_and_skips_empty_labels() {
        let patch = initialise(&node(""), &instance());
        let taints = json!([{"key": "gpu", "value": "x", "effect": "NoExecute"}]);
        assert_eq!(patch["spec"], json!({"providerID": "p://1", "taints": taints}));
        assert_eq!(patch["metadata"]["labels"].as_object().unwrap().len(), 4);
    }

    #[test]
    fn a_provided_address_leads_and_displaces_its_type() {
        let patch = addresses(&node("10.1.0.1"), &instance()).unwrap().unwrap();
        let listed = patch["status"]["addresses"].as_array().unwrap();
        assert_eq!(listed.iter().map(|a| &a["address"]).collect::<Vec<_>>(), ["10.1.0.1", "n", "192.0.2.1"]);
        assert!(addresses(&node("10.9.9.9"), &instance()).is_err());
    }
}
