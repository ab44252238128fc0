//! What kubectl and an API server would refuse in one object, with its place.

use k8s_openapi::api::{apps, autoscaling, core, networking, policy, rbac};
use lbsim_fakecloud::kubernetes::{Admission, LabelSelector};
use serde::Deserialize;
use serde_json::Value;

use crate::format::error::Result;
use crate::format::yaml::{Entry, Kind, Language, Node};
use crate::model::objects::Labels;
use crate::model::{Keyword, WorkloadKind, limits, listed, text};

/// `object` is `node` without the fields that a server writes.
pub fn check(node: &Node, object: &Value, admission: &mut Admission) -> Result<()> {
    check_types(node, object)?;
    if let Some(kind) = super::modelled_kind(object) {
        check_workload(node, object, kind)?;
    }
    admission.review(object).map_err(|refusal| {
        node.nearest(&refusal.field).problem(refusal.message).help("an API server would refuse this too")
    })
}

fn check_types(node: &Node, object: &Value) -> Result<()> {
    let language = Language { extra_keys: &[], describe: |_, _| String::new(), is_strict: true };
    let is_given = |entry: &&Entry| &*entry.name != "status";
    let node =
        Node { kind: Kind::Map(node.entries()?.iter().filter(is_given).cloned().collect()), ..node.clone() };
    macro_rules! read_as_one_of {
        ($($type:ty),+) => {$(
            if object["kind"] == <$type as k8s_openapi::Resource>::KIND
                && object["apiVersion"] == <$type as k8s_openapi::Resource>::API_VERSION
            {
                language.read::<$type>(&node)?;
            }
        )+};
    }
    read_as_one_of!(
        core::v1::Service,
        core::v1::Pod,
        core::v1::ReplicationController,
        core::v1::ServiceAccount,
        apps::v1::Deployment,
        apps::v1::StatefulSet,
        apps::v1::DaemonSet,
        apps::v1::ReplicaSet,
        policy::v1::PodDisruptionBudget,
        autoscaling::v2::HorizontalPodAutoscaler,
        networking::v1::Ingress,
        rbac::v1::Role,
        rbac::v1::RoleBinding
    );
    Ok(())
}

fn check_workload(node: &Node, object: &Value, kind: WorkloadKind) -> Result<()> {
    let (spec, is_pod) = (&object["spec"], kind == WorkloadKind::Pod);
    let pod = node.nearest(if is_pod { "spec" } else { "spec.template.spec" });
    if pod.get("containers").is_none_or(|list| list.items().is_ok_and(<[Node]>::is_empty)) {
        let help = "add `containers`; a patch has to be rendered first, with `kubectl kustomize`";
        return Err(pod.problem(format!("this {kind} has no containers")).help(help));
    }
    node.at("spec").get("replicas").map(|count| count.number(0, limits::PODS)).transpose()?;
    let words = [
        ("spec.strategy.type", &spec["strategy"]["type"], ["RollingUpdate", "Recreate"]),
        ("spec.updateStrategy.type", &spec["updateStrategy"]["type"], ["RollingUpdate", "OnDelete"]),
        ("spec.podManagementPolicy", &spec["podManagementPolicy"], ["OrderedReady", "Parallel"]),
    ];
    for (path, _, choices) in words.iter().filter(|(_, value, _)| !text(value).is_empty()) {
        node.nearest(path).one_of("value", choices)?;
    }
    if spec["strategy"]["type"] == "Recreate" && spec["strategy"]["rollingUpdate"].is_object() {
        let limits = node.nearest("spec.strategy.rollingUpdate");
        return Err(limits.problem("`rollingUpdate` cannot be used with `Recreate`").help("remove it"));
    }
    if is_pod || kind == WorkloadKind::ReplicationController {
        return Ok(());
    }
    let labels = Labels::deserialize(&spec["template"]["metadata"]["labels"]).unwrap_or_default();
    match LabelSelector::deserialize(&spec["selector"]) {
        Ok(selector) if !selector.is_empty() && selector.matches(&labels) => Ok(()),
        _ => {
            let labels = listed(labels.iter().map(|(key, value)| format!("{key}={value}")));
            let problem = node
                .nearest("spec.selector")
                .problem(format!("the selector of this {} does not select its own pods", kind.word()));
            Err(problem.help(format!(
                "`selector.matchLabels` must be among the template's labels, which are: {labels}"
            )))
        }
    }
}
