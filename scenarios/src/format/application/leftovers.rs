//! What a dump of a cluster or a rendered chart holds, and nobody would install.

use serde_json::Value;

use super::{has_all, modelled_kind, namespace_of, pod_labels};
use crate::model::{WorkloadKind, items, text};

/// Each object is as it was written, with its status and owners.
pub fn remove(objects: &mut Vec<Value>) {
    let is_left_over = Vec::from_iter(objects.iter().map(|object| is_left_over(object, objects)));
    let mut is_left_over = is_left_over.into_iter();
    objects.retain(|_| is_left_over.next() == Some(false));
    let dumped =
        objects.iter_mut().filter(|object| object["kind"] == "Pod" && object["status"]["phase"].is_string());
    dumped.filter_map(|pod| pod["spec"].as_object_mut()).for_each(|spec| drop(spec.remove("nodeName")));
}

fn is_left_over(object: &Value, all: &[Value]) -> bool {
    let (metadata, name) = (&object["metadata"], text(&object["metadata"]["name"]));
    let hook = text(&metadata["annotations"]["helm.sh/hook"]);
    let mut nearby = all.iter().filter(|other| namespace_of(other) == namespace_of(object));
    let is_owned = items(&metadata["ownerReferences"]).next().is_some();
    match text(&object["kind"]) {
        _ if hook.contains("test") || hook.contains("delete") => true,
        "Node" | "Event" | "Lease" | "ControllerRevision" => true,
        "Service" => (namespace_of(object), name) == ("default", "kubernetes"),
        "Endpoints" => nearby.any(|other| {
            other["kind"] == "Service"
                && other["metadata"]["name"] == name
                && other["spec"]["selector"].is_object()
        }),
        "EndpointSlice" => {
            text(&metadata["labels"]["endpointslice.kubernetes.io/managed-by"]).ends_with("controller.k8s.io")
        }
        "Pod" if !hook.is_empty() || matches!(text(&object["status"]["phase"]), "Succeeded" | "Failed") => {
            true
        }
        kind @ ("Pod" | "ReplicaSet") if is_owned => nearby.any(|other| {
            let may_own = |own| own == WorkloadKind::Deployment || kind == "Pod" && own != WorkloadKind::Pod;
            let is_old_version = items(&metadata["ownerReferences"])
                .any(|owner| owner["kind"] == other["kind"] && owner["name"] == other["metadata"]["name"]);
            modelled_kind(other).is_some_and(may_own)
                && (is_old_version || has_all(pod_labels(object), pod_labels(other)))
        }),
        _ => false,
    }
}
