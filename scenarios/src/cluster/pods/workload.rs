//! The objects that make pods, and those that bound their number.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use lbsim_fakecloud::kubernetes::LabelSelector;
use serde::Deserialize;
use serde_json::Value;

use super::template::Template;
use crate::model::objects::IntOrText;
use crate::model::{DEFAULT_NAMESPACE, ObjectRef, WorkloadKind, limits, text};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub namespace: String,
    pub name: String,
    pub kind: WorkloadKind,
}

impl Key {
    pub fn reference(&self) -> ObjectRef {
        let namespace = (self.namespace != DEFAULT_NAMESPACE).then(|| self.namespace.clone());
        ObjectRef { kind: self.kind.to_string().to_lowercase(), namespace, name: self.name.clone() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reference().fmt(f)
    }
}

pub struct Workload {
    pub key: Key,
    pub template: Arc<Template>,
    pub spec: WorkloadSpec,
    /// A Pod is made only once.
    pub has_run: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadSpec {
    replicas: Option<usize>,
    min_ready_seconds: u32,
    #[serde(alias = "updateStrategy")]
    pub strategy: Strategy,
    pub pod_management_policy: String,
    pub paused: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Strategy {
    #[serde(rename = "type")]
    pub kind: String,
    pub rolling_update: RollingUpdate,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RollingUpdate {
    pub max_surge: Option<IntOrText>,
    pub max_unavailable: Option<IntOrText>,
    pub partition: usize,
}

/// A PodDisruptionBudget's spec.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Budget {
    pub selector: Option<LabelSelector>,
    pub min_available: Option<IntOrText>,
    pub max_unavailable: Option<IntOrText>,
    pub unhealthy_pod_eviction_policy: String,
}

/// A HorizontalPodAutoscaler's spec. There is no load, so only its bounds act.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Autoscaler {
    scale_target_ref: Value,
    min_replicas: Option<usize>,
    max_replicas: usize,
}

impl Workload {
    pub fn read(key: Key, object: &Value) -> serde_json::Result<Self> {
        let spec = spec_of(object);
        let (mut template, spec) = match key.kind {
            WorkloadKind::Pod => {
                let pod = serde_json::json!({ "metadata": { "labels": object["metadata"]["labels"] }, "spec": spec });
                (Template::read(&pod)?, WorkloadSpec::default())
            }
            _ => (Template::read(&spec["template"])?, WorkloadSpec::deserialize(&spec)?),
        };
        let revision = match key.kind {
            WorkloadKind::Deployment => Some("pod-template-hash"),
            WorkloadKind::StatefulSet | WorkloadKind::DaemonSet => Some("controller-revision-hash"),
            _ => None,
        };
        template.labels.extend(revision.map(|label| (label.into(), template.hash.clone())));
        Ok(Self { key, template: template.into(), spec, has_run: false })
    }

    /// An autoscaler leaves alone what has been scaled to none.
    pub fn replicas<'a>(&self, mut autoscalers: impl Iterator<Item = &'a Autoscaler>) -> usize {
        let replicas = self.spec.replicas.unwrap_or(1);
        let is_own = |own: &&Autoscaler| {
            let target = &own.scale_target_ref;
            text(&target["name"]) == self.key.name && target["kind"] == self.key.kind.to_string()
        };
        let bounded = |own: &Autoscaler| replicas.max(own.min_replicas.unwrap_or(1)).min(own.max_replicas);
        autoscalers.find(is_own).filter(|_| replicas > 0).map_or(replicas, bounded).min(limits::PODS)
    }

    pub fn min_ready(&self) -> Duration {
        Duration::from_secs(self.spec.min_ready_seconds.into()).min(limits::DURATION)
    }

    /// Whether a new template replaces the pods that there are.
    pub fn rolls(&self) -> bool {
        matches!(
            self.key.kind,
            WorkloadKind::Deployment | WorkloadKind::StatefulSet | WorkloadKind::DaemonSet
        ) && self.spec.strategy.kind != "OnDelete"
            && !self.spec.paused
    }
}

/// Without the `null`s that charts write for what is not set.
pub fn spec_of(object: &Value) -> Value {
    fn prune(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.retain(|_, field| {
                prune(field);
                !field.is_null()
            }),
            Value::Array(items) => items.iter_mut().for_each(prune),
            _ => {}
        }
    }
    let mut spec = object.get("spec").cloned().unwrap_or_else(|| serde_json::json!({}));
    prune(&mut spec);
    spec
}
