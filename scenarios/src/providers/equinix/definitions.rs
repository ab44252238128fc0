//! Just enough of MetalLB's custom resources: the fields that a controller needs, and room for a user's others.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::metallb::{ADVERTISEMENT, PEER, POOL};

pub static METALLB: LazyLock<[Value; 3]> = LazyLock::new(|| {
    let text = json!({ "type": "string" });
    let texts = json!({ "type": "array", "items": text });
    let asn = json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX });
    let pool = json!({ "addresses": texts, "autoAssign": { "type": "boolean", "default": true } });
    let peer = json!({
        "myASN": asn, "peerASN": asn, "peerAddress": text, "sourceAddress": text, "password": text,
        "peerPort": { "type": "integer", "default": 179 },
    });
    [
        definition(POOL, &["v1beta1"], &["addresses"], &pool),
        definition(ADVERTISEMENT, &["v1beta1"], &[], &json!({ "ipAddressPools": texts })),
        definition(PEER, &["v1beta2", "v1beta1"], &["myASN"], &peer),
    ]
});

/// The first version is the stored one.
fn definition(kind: &str, versions: &[&str], required: &[&str], fields: &Value) -> Value {
    let spec = json!({
        "type": "object", "required": required, "properties": fields, "x-kubernetes-preserve-unknown-fields": true,
    });
    let schema = json!({ "openAPIV3Schema": { "type": "object", "properties": { "spec": spec } } });
    let version =
        |(index, name)| json!({ "name": name, "served": true, "storage": index == 0, "schema": schema });
    let singular = kind.to_lowercase();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{singular}s.metallb.io") },
        "spec": {
            "group": "metallb.io",
            "scope": "Namespaced",
            "names": { "kind": kind, "plural": format!("{singular}s"), "singular": singular },
            "versions": Vec::from_iter(versions.iter().enumerate().map(version)),
        },
    })
}
