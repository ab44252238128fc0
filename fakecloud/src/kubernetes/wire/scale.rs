//! A workload's `scale` subresource.

use axum::response::Response;
use http::StatusCode;
use serde_json::{Value, json};

use super::respond;
use crate::kubernetes::cluster::{Cluster, Target};
use crate::kubernetes::error::Result;
use crate::kubernetes::json::Json;
use crate::kubernetes::patch::PatchType;

pub fn describe(plural: &str) -> Value {
    json!({
        "name": format!("{plural}/scale"), "singularName": "", "namespaced": true,
        "group": "autoscaling", "version": "v1", "kind": "Scale", "verbs": ["get", "patch", "update"],
    })
}

pub fn show(workload: &Value) -> Response {
    let mut metadata = json!({});
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        metadata.copy_from(&workload["metadata"], field);
    }
    let scale = json!({
        "apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata,
        "spec": {"replicas": workload["spec"]["replicas"]},
        "status": {"replicas": workload["status"]["replicas"].int()},
    });
    respond(StatusCode::OK, scale.to_string())
}

/// `scale` is a whole Scale or a merge patch of one, which leaves out a count of zero or an unchanged one.
pub fn write(cluster: &mut Cluster, target: Target, scale: &Value, is_whole: bool) -> Result<Response> {
    let mut patch = json!({"metadata": {}, "spec": {}});
    patch["metadata"].copy_from(&scale["metadata"], "resourceVersion");
    patch["spec"].set("replicas", scale["spec"].get("replicas").cloned().or(is_whole.then(|| 0.into())));
    Ok(show(&cluster.patch(target, PatchType::Merge, patch.to_string().as_bytes())?.object))
}
