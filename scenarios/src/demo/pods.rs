//! Shows the modelled pods to kubectl, as Pods and in the status of workloads and budgets.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use crate::cluster::pods::{Allowance, Key, Pod, Pods, Progress, SERIAL};
use crate::cluster::{ApiError, Client, pod_address};
use crate::model::objects::KUBELET_FINALIZER;
use crate::model::{Keyword, WorkloadKind, items, text};
use crate::runner::World;

/// One request of a kubelet's or a controller's.
enum Write {
    /// The object, and then its status.
    Create(Value, Value),
    Patch(Arc<Value>, Value),
    Status(Arc<Value>, Value),
    Delete(Arc<Value>),
}

/// What the server refuses, as in a namespace that is being deleted, is tried again at the next change.
pub async fn show(world: &World<'_>) {
    let objects = |kind: &str| world.journal.view(|view| Vec::from_iter(view.objects(kind).cloned()));
    let (mut workloads, mut shown) = (BTreeMap::new(), BTreeMap::new());
    for (kind, object) in
        WorkloadKind::ALL.iter().flat_map(|kind| objects(kind.word()).into_iter().map(|own| (*kind, own)))
    {
        let (namespace, name) = name_of(&object);
        match object["metadata"]["annotations"][SERIAL].as_str().and_then(|serial| serial.parse::<u64>().ok())
        {
            Some(serial) if kind == WorkloadKind::Pod => shown.insert(serial, object),
            _ => workloads.insert(Key { namespace: namespace.into(), name: name.into(), kind }, object),
        };
    }
    let (budgets, nodes) = (objects("PodDisruptionBudget"), objects("Node"));
    let kubelet = json!({
        "nodeInfo": { "kubeletVersion": format!("v1.{}.0", world.scenario().kubernetes.minor) },
        "capacity": { "cpu": "4", "memory": "4Gi", "pods": "110" },
    });
    world.cluster.pods.catch_up();
    let writes = {
        let pods = world.cluster.pods.lock();
        let mut writes = pod_writes(&pods, &workloads, shown);
        writes.extend(workloads.into_iter().filter_map(|(key, object)| {
            let progress = pods.progress(&key)?;
            match key.kind {
                WorkloadKind::Pod => {
                    pods.existing().all(|pod| pod.owner != key).then_some(Write::Delete(object))
                }
                kind => Some(Write::Status(object.clone(), workload_status(kind, &object, &progress))),
            }
        }));
        writes.extend(budgets.into_iter().filter_map(|budget| {
            let (namespace, name) = name_of(&budget);
            let Allowance { expected, needed, ready } = pods.allowance(namespace, name)?;
            let status = json!({
                "observedGeneration": budget["metadata"]["generation"], "expectedPods": expected, "desiredHealthy": needed,
                "currentHealthy": ready, "disruptionsAllowed": ready.saturating_sub(needed),
            });
            Some(Write::Status(budget, status))
        }));
        writes
    };
    for write in writes.into_iter().chain(nodes.into_iter().map(|node| Write::Status(node, kubelet.clone())))
    {
        let _ = send(&world.cluster.editor.client, write).await;
    }
}

/// Those that remove come first, as a StatefulSet's next pod has the name of its last.
fn pod_writes(
    pods: &Pods,
    workloads: &BTreeMap<Key, Arc<Value>>,
    mut shown: BTreeMap<u64, Arc<Value>>,
) -> Vec<Write> {
    let mut writes = Vec::new();
    for pod in pods.existing() {
        let bare = workloads.get(&pod.owner).filter(|_| pod.owner.kind == WorkloadKind::Pod);
        match (shown.remove(&pod.serial).or(bare.cloned()), workloads.get(&pod.owner)) {
            (Some(object), _) => {
                if pod.node.is_some() && object["spec"]["nodeName"].is_null() {
                    writes.push(Write::Patch(object.clone(), json!({ "spec": { "nodeName": pod.node } })));
                }
                if !pod.is_active() && object["metadata"]["deletionTimestamp"].is_null() {
                    writes.push(Write::Delete(object.clone()));
                }
                writes.push(Write::Status(object, pod_status(pod)));
            }
            (None, Some(owner)) if pod.is_active() => {
                writes.push(Write::Create(pod_object(pod, owner), pod_status(pod)))
            }
            (None, _) => {}
        }
    }
    let remove = |gone: Arc<Value>| {
        [Write::Delete(gone.clone()), Write::Patch(gone, json!({ "metadata": { "finalizers": null } }))]
    };
    shown.into_values().flat_map(remove).chain(writes).collect()
}

fn pod_object(pod: &Pod, owner: &Value) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"],
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true,
    });
    let mut spec = pod.template.source.clone();
    json_patch::merge(&mut spec, &json!({ "nodeName": pod.node }));
    json!({
        "apiVersion": "v1", "kind": "Pod", "spec": spec,
        "metadata": {
            "name": pod.name, "namespace": pod.owner.namespace, "labels": pod.template.labels, "ownerReferences": [reference],
            "annotations": { SERIAL: pod.serial.to_string() }, "finalizers": [KUBELET_FINALIZER],
        },
    })
}

fn pod_status(pod: &Pod) -> Value {
    let (is_ready, runs) = (pod.ready_since.is_some(), pod.has_address());
    let state =
        if runs { json!({ "running": {} }) } else { json!({ "waiting": { "reason": "ContainerCreating" } }) };
    let container =
        |own: &Value| json!({ "name": own["name"], "ready": is_ready, "restartCount": 0, "state": state });
    let mut scheduled = condition("PodScheduled", pod.node.is_some());
    if pod.node.is_none() {
        (scheduled["reason"], scheduled["message"]) = (json!("Unschedulable"), json!(pod.unschedulable));
    }
    let address = runs.then(|| pod_address(pod.serial, false));
    json!({
        "phase": if runs { "Running" } else { "Pending" }, "podIP": address, "podIPs": address.as_ref().map(|ip| [json!({ "ip": ip })]),
        "conditions": [scheduled, condition("Ready", is_ready)],
        "containerStatuses": Value::from_iter(items(&pod.template.source["containers"]).map(container)),
    })
}

fn workload_status(kind: WorkloadKind, workload: &Value, progress: &Progress) -> Value {
    let (&Progress { wanted, existing, updated, ready, available, is_complete }, generation) =
        (progress, &workload["metadata"]["generation"]);
    if kind == WorkloadKind::DaemonSet {
        return json!({
            "observedGeneration": generation, "desiredNumberScheduled": wanted, "currentNumberScheduled": existing,
            "updatedNumberScheduled": updated, "numberReady": ready, "numberAvailable": available, "numberMisscheduled": 0,
        });
    }
    let mut status = json!({
        "observedGeneration": generation, "replicas": existing, "readyReplicas": ready, "availableReplicas": available,
    });
    let mut progressing = condition("Progressing", true);
    progressing["reason"] = json!(if is_complete && available == wanted {
        "NewReplicaSetAvailable"
    } else {
        "ReplicaSetUpdated"
    });
    let own = match kind {
        WorkloadKind::Deployment => {
            json!({ "updatedReplicas": updated, "conditions": [condition("Available", available >= wanted), progressing] })
        }
        WorkloadKind::StatefulSet => json!({
            "updatedReplicas": updated, "currentReplicas": existing, "updateRevision": "new",
            "currentRevision": if updated == existing { "new" } else { "old" },
        }),
        _ => json!({ "fullyLabeledReplicas": existing }),
    };
    json_patch::merge(&mut status, &own);
    status
}

fn condition(name: &str, holds: bool) -> Value {
    json!({ "type": name, "status": if holds { "True" } else { "False" } })
}

async fn send(client: &Client, write: Write) -> Result<Value, ApiError> {
    let (object, status) = match write {
        Write::Create(object, status) => (
            client.call(Method::POST, &collection(client, &object).await?, Some(&object)).await?.into(),
            status,
        ),
        Write::Status(object, status) => (object, status),
        Write::Patch(object, merge) => {
            return client.call(Method::PATCH, &path(client, &object).await?, Some(&merge)).await;
        }
        Write::Delete(object) => {
            return client.call(Method::DELETE, &path(client, &object).await?, None).await;
        }
    };
    let mut merged = object["status"].clone();
    json_patch::merge(&mut merged, &status);
    if merged == object["status"] {
        return Ok(merged);
    }
    client
        .call(
            Method::PATCH,
            &format!("{}/status", path(client, &object).await?),
            Some(&json!({ "status": status })),
        )
        .await
}

fn name_of(object: &Value) -> (&str, &str) {
    (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

async fn collection(client: &Client, object: &Value) -> Result<String, ApiError> {
    Ok(client.kind_of(object).await?.collection(object["metadata"]["namespace"].as_str()))
}

async fn path(client: &Client, object: &Value) -> Result<String, ApiError> {
    Ok(format!("{}/{}", collection(client, object).await?, name_of(object).1))
}
