//! The requests behind `cloud` steps.

use http::Method;
use lbsim_fakecloud::providers::equinix::{LBAAS_PROVIDER, PROJECT_ID, lbaas_location};
use serde_json::{Value, json};

use crate::model::{items, text};
use crate::runner::CloudCall;

pub fn create(collection: &str, with: &Value) -> Result<CloudCall, String> {
    let mut body = with.as_object().cloned().unwrap_or_default();
    let mut parent = |key: &str| match body.remove(key) {
        Some(Value::String(id)) => Ok(id),
        _ => Err(format!("`with` needs `{key}`, the id of what it belongs to")),
    };
    let path = match collection {
        "bgp-sessions" => format!("/metal/v1/devices/{}/bgp/sessions", parent("device")?),
        "ports" => format!("/v1/loadbalancers/{}/ports", parent("loadbalancer_id")?),
        "origins" => format!("/v1/loadbalancers/pools/{}/origins", parent("pool_id")?),
        "pools" => format!("/v1/projects/{PROJECT_ID}/loadbalancers/pools"),
        "load-balancers" => {
            if let Some(metro) = body.remove("metro") {
                let location = lbaas_location(text(&metro));
                let location = location.ok_or_else(|| format!("the metro {metro} has no load balancers"))?;
                body.insert("location_id".into(), location.into());
            }
            body.entry("provider_id").or_insert(LBAAS_PROVIDER.into());
            format!("/v1/projects/{PROJECT_ID}/loadbalancers")
        }
        _ => format!("/metal/v1/projects/{PROJECT_ID}/{collection}"),
    };
    Ok(CloudCall { method: Method::POST, path, body: Some(body.into()) })
}

pub fn update(collection: &str, resource: &Value, with: &Value) -> Vec<CloudCall> {
    let mut body = with.as_object().cloned().unwrap_or_default();
    let holder = (collection == "ips").then(|| body.remove("assigned_to")).flatten();
    let mut calls = holder.map(|device| reassign(resource, &device)).unwrap_or_default();
    if !body.is_empty() {
        let method = if collection == "devices" { Method::PUT } else { Method::PATCH };
        calls.push(CloudCall { method, path: path_of(collection, resource), body: Some(body.into()) });
    }
    calls
}

pub fn delete(collection: &str, resource: &Value) -> CloudCall {
    CloudCall { method: Method::DELETE, path: path_of(collection, resource), body: None }
}

/// To the device with this id, or with `null` to none.
fn reassign(reservation: &Value, device: &Value) -> Vec<CloudCall> {
    let assignments = items(&reservation["assignments"]);
    let assign = device.as_str().map(|device| CloudCall {
        method: Method::POST,
        path: format!("/metal/v1/devices/{device}/ips"),
        body: Some(json!({ "address": reservation["address"] })),
    });
    assignments.map(|assignment| delete("ips", assignment)).chain(assign).collect()
}

fn path_of(collection: &str, resource: &Value) -> String {
    let id = text(&resource["id"]);
    match collection {
        "bgp-sessions" => format!("/metal/v1/bgp/sessions/{id}"),
        "load-balancers" => format!("/v1/loadbalancers/{id}"),
        "pools" | "ports" => format!("/v1/loadbalancers/{collection}/{id}"),
        "origins" => format!("/v1/loadbalancers/pools/origins/{id}"),
        _ => format!("/metal/v1/{collection}/{id}"),
    }
}
