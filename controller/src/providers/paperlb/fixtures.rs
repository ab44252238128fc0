//! Objects for the tests of this program. Each takes a merge patch.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::resources::{Balancer, Config, FINALIZER, PLACES, SERVICE_PORT};
use super::service::Service;
use crate::node::Node;

pub const URL: &str = "http://a.invalid/";
pub const HOST: &str = "192.0.2.10";

pub fn merged(mut base: Value, patch: &Value) -> Value {
    let Some(fields) = patch.as_object() else { return patch.clone() };
    if !base.is_object() {
        base = json!({});
    }
    for (key, value) in fields {
        match base.as_object_mut() {
            Some(base) if value.is_null() => drop(base.remove(key)),
            _ => base[key] = merged(base[key].take(), value),
        }
    }
    base
}

fn build<T: DeserializeOwned>(name: &str, base: Value, patch: &Value) -> T {
    let meta = json!({"metadata": {"namespace": "shop", "name": name, "uid": name, "resourceVersion": "1"}});
    serde_json::from_value(merged(merged(meta, &base), patch)).unwrap()
}

pub fn config(spec: Value) -> Config {
    let base =
        json!({"spec": {"httpUpdaterURL": URL, "host": HOST, "portRange": {"low": 9000, "high": 9002}}});
    build("edge", base, &json!({"spec": spec}))
}

/// `web`, with port 80.
pub fn service(patch: Value) -> Service {
    let ports = json!([{"port": 80, "protocol": "TCP", "nodePort": 30080}]);
    build(
        "web",
        json!({"metadata": {"uid": "service"}, "spec": {"type": "LoadBalancer", "ports": ports}}),
        &patch,
    )
}

/// `node-N`, which is Ready at 198.51.100.N.
pub fn node(number: u8, patch: Value) -> Node {
    let status = json!({
        "addresses": [{"type": "ExternalIP", "address": format!("198.51.100.{number}")}],
        "conditions": [{"type": "Ready", "status": "True"}],
    });
    build(&format!("node-{number}"), json!({"status": status}), &patch)
}

/// The annotation's text.
pub fn places(places: &[(&str, &str, u16)]) -> String {
    let place = |(url, host, port): &_| json!({"url": url, "host": host, "port": port, "protocol": "TCP"});
    Value::from_iter(places.iter().map(place)).to_string()
}

/// An object that serves port 80 of [`service`] at port 9000, through node 1.
pub fn owned(name: &str, patch: Value) -> Balancer {
    let base = json!({
        "metadata": {
            "finalizers": [FINALIZER],
            "ownerReferences": [{"apiVersion": "v1", "kind": "Service", "uid": "service", "controller": true}],
            "annotations": {SERVICE_PORT: "80/TCP", PLACES: places(&[(URL, HOST, 9000)])},
        },
        "spec": {
            "configName": "edge", "httpUpdater": {"url": URL}, "host": HOST, "port": 9000, "protocol": "TCP",
            "targets": [{"host": "198.51.100.1", "port": 30080}],
        },
        "status": {"phase": "READY", "targetCount": 1},
    });
    build(name, base, &patch)
}
