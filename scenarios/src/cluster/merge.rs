//! The patch that `kubectl apply` would send: what others wrote survives, and what the last apply set and this
//! one omits goes.

use serde_json::{Map, Value};

use crate::journal::finalizers;

/// A JSON merge patch. It holds the live object's resource version, as it is worked out from that object.
pub fn apply_patch(last: &Value, live: &Value, wanted: &Value) -> Value {
    let mut patch = with_removals(last, wanted);
    let was_applied = |name: &str| finalizers(last).any(|applied| applied == name);
    let mut kept: Vec<&str> = finalizers(live).filter(|name| !was_applied(name)).collect();
    for name in finalizers(wanted) {
        if !kept.contains(&name) {
            kept.push(name);
        }
    }
    if let Some(metadata) = patch.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.insert("finalizers".into(), kept.into());
        metadata.insert("resourceVersion".into(), live["metadata"]["resourceVersion"].clone());
    }
    if wanted["kind"] == "Service"
        && matches!(wanted["spec"]["type"].as_str(), Some("LoadBalancer" | "NodePort"))
    {
        keep_node_ports(&mut patch, last, live);
    }
    patch
}

fn with_removals(last: &Value, wanted: &Value) -> Value {
    let (Some(last), Some(wanted)) = (last.as_object(), wanted.as_object()) else { return wanted.clone() };
    let mut patch = Map::new();
    for (key, value) in last.iter().filter(|(key, _)| !wanted.contains_key(*key)) {
        // Others keep their own keys in these maps.
        let is_shared = matches!(key.as_str(), "annotations" | "labels");
        patch.insert(
            key.clone(),
            if is_shared { with_removals(value, &Map::new().into()) } else { Value::Null },
        );
    }
    for (key, value) in wanted {
        patch.insert(key.clone(), with_removals(last.get(key).unwrap_or(&Value::Null), value));
    }
    patch.into()
}

/// kubectl merges ports by number, so a port keeps its allocated node port even when it is renamed.
fn keep_node_ports(patch: &mut Value, last: &Value, live: &Value) {
    let key = |port: &Value| (port["port"].clone(), port["protocol"].as_str().unwrap_or("TCP").to_owned());
    let node_port_in = |service: &Value, port: &Value| {
        let same = service["spec"]["ports"].as_array()?.iter().find(|other| key(other) == key(port))?;
        same.get("nodePort").cloned()
    };
    for port in patch.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten() {
        let allocated = node_port_in(live, port).filter(|_| node_port_in(last, port).is_none());
        if let (Some(node_port), Some(port)) = (allocated, port.as_object_mut()) {
            port.entry("nodePort").or_insert(node_port);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_others_wrote_survives_and_what_was_dropped_goes() {
        let service = |metadata, spec| json!({ "kind": "Service", "metadata": metadata, "spec": spec });
        let last = service(
            json!({ "annotations": { "mine": "1" }, "finalizers": ["hold"] }),
            json!({ "type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": [{ "name": "a", "port": 80 }] }),
        );
        let mut live = service(
            json!({ "annotations": { "mine": "1", "theirs": "2" }, "finalizers": ["hold", "cleanup"], "resourceVersion": "7" }),
            json!({ "type": "LoadBalancer", "externalTrafficPolicy": "Local", "clusterIP": "10.0.0.1",
                    "ports": [{ "name": "a", "port": 80, "protocol": "TCP", "nodePort": 31000 }] }),
        );
        let wanted =
            service(json!({}), json!({ "type": "LoadBalancer", "ports": [{ "name": "b", "port": 80 }] }));
        let patch = apply_patch(&last, &live, &wanted);
        json_patch::merge(&mut live, &patch);
        let expected = service(
            json!({ "annotations": { "theirs": "2" }, "finalizers": ["cleanup"], "resourceVersion": "7" }),
            json!({ "type": "LoadBalancer", "clusterIP": "10.0.0.1", "ports": [{ "name": "b", "port": 80, "nodePort": 31000 }] }),
        );
        assert_eq!(live, expected);
    }
}
