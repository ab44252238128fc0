//! Shows the modelled pods to kubectl, as Pods and in their workload's status. Traffic follows the model, not these.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use crate::cluster::{ApiError, Client};
use crate::model::{items, text};
use crate::runner::World;

/// For one workload. Its status counts them all.
const SHOWN_MAX: usize = 20;

/// What the server refuses, as in a namespace that is being deleted, is tried again at the next change.
pub async fn show(world: &World<'_>) {
    let objects = |kind| world.journal.view(|view| view.objects(kind).cloned().collect::<Vec<_>>());
    let mut pods: BTreeMap<String, Vec<Arc<Value>>> = BTreeMap::new();
    for pod in objects("Pod") {
        pods.entry(text(&pod["metadata"]["ownerReferences"][0]["uid"]).into()).or_default().push(pod);
    }
    let client = &world.cluster.editor.client;
    for workload in [objects("Deployment"), objects("DaemonSet")].concat() {
        if workload["metadata"]["deletionTimestamp"].is_null() {
            let hosts = world.cluster.pods().hosts_of(&workload);
            let own = pods.remove(text(&workload["metadata"]["uid"])).unwrap_or_default();
            let _ = show_workload(client, &workload, &hosts, &own).await;
        }
    }
    for pod in pods.remove("").unwrap_or_default() {
        let is_placed = !world.cluster.pods().hosts_of(&pod).is_empty();
        let _ = set_status(client, &pod, pod_status(&pod, is_placed)).await;
    }
    let kubelet = json!({
        "nodeInfo": { "kubeletVersion": format!("v1.{}.0", world.scenario().kubernetes.minor) },
        "capacity": { "cpu": "4", "memory": "4Gi", "pods": "110" },
    });
    for node in objects("Node") {
        let _ = set_status(client, &node, kubelet.clone()).await;
    }
}

async fn show_workload(
    client: &Client,
    workload: &Value,
    hosts: &[String],
    pods: &[Arc<Value>],
) -> Result<(), ApiError> {
    let is_deployment = workload["kind"] == "Deployment";
    let replicas = workload["spec"]["replicas"].as_u64().and_then(|count| count.try_into().ok());
    let desired = if is_deployment { replicas.unwrap_or(0) } else { hosts.len() };
    let mut wanted: Vec<Value> = (0..desired.min(SHOWN_MAX))
        .map(|index| pod(workload, index, hosts.iter().cycle().nth(index)))
        .collect();
    for pod in pods {
        let is_it = |wanted: &Value| {
            ["/metadata/name", "/spec/nodeName"].iter().all(|at| wanted.pointer(at) == pod.pointer(at))
        };
        match wanted.iter().position(is_it) {
            Some(index) => drop(wanted.remove(index)),
            None => drop(client.call(Method::DELETE, &path(client, pod).await?, None).await?),
        }
    }
    for pod in wanted {
        let collection = client.kind_of(&pod).await?.collection(pod["metadata"]["namespace"].as_str());
        let pod = client.call(Method::POST, &collection, Some(&pod)).await?;
        set_status(client, &pod, pod_status(&pod, !hosts.is_empty())).await?;
    }
    let (ready, generation) =
        (if hosts.is_empty() { 0 } else { desired }, &workload["metadata"]["generation"]);
    let status = match is_deployment {
        true => json!({
            "observedGeneration": generation, "replicas": desired, "updatedReplicas": desired,
            "readyReplicas": ready, "availableReplicas": ready, "conditions": [condition("Available", ready == desired)],
        }),
        false => json!({
            "observedGeneration": generation, "desiredNumberScheduled": desired, "currentNumberScheduled": desired,
            "updatedNumberScheduled": desired, "numberReady": ready, "numberAvailable": ready,
        }),
    };
    set_status(client, workload, status).await
}

fn pod(workload: &Value, index: usize, node: Option<&String>) -> Value {
    let (metadata, template) = (&workload["metadata"], &workload["spec"]["template"]);
    let owner = json!({
        "apiVersion": workload["apiVersion"], "kind": workload["kind"],
        "name": metadata["name"], "uid": metadata["uid"], "controller": true,
    });
    let name = format!("{}-{:.5}-{index}", text(&metadata["name"]), text(&metadata["uid"]));
    let mut pod = json!({
        "apiVersion": "v1", "kind": "Pod", "spec": template["spec"],
        "metadata": {
            "name": name, "namespace": metadata["namespace"], "labels": template["metadata"]["labels"],
            "ownerReferences": [owner],
        },
    });
    json_patch::merge(&mut pod["spec"], &json!({ "nodeName": node }));
    pod
}

fn pod_status(pod: &Value, is_ready: bool) -> Value {
    let state = if is_ready {
        json!({ "running": { "startedAt": pod["metadata"]["creationTimestamp"] } })
    } else {
        json!({})
    };
    let status = |container: &Value| json!({ "name": container["name"], "ready": is_ready, "restartCount": 0, "state": state });
    let containers: Value = items(&pod["spec"]["containers"]).map(status).collect();
    json!({
        "phase": if is_ready { "Running" } else { "Pending" },
        "conditions": [condition("Ready", is_ready)], "containerStatuses": containers,
    })
}

fn condition(name: &str, holds: bool) -> Value {
    json!({ "type": name, "status": if holds { "True" } else { "False" } })
}

async fn set_status(client: &Client, object: &Value, status: Value) -> Result<(), ApiError> {
    let mut merged = object["status"].clone();
    json_patch::merge(&mut merged, &status);
    if merged != object["status"] {
        let path = format!("{}/status", path(client, object).await?);
        client.call(Method::PATCH, &path, Some(&json!({ "status": status }))).await?;
    }
    Ok(())
}

async fn path(client: &Client, object: &Value) -> Result<String, ApiError> {
    let (kind, metadata) = (client.kind_of(object).await?, &object["metadata"]);
    Ok(format!("{}/{}", kind.collection(metadata["namespace"].as_str()), text(&metadata["name"])))
}
