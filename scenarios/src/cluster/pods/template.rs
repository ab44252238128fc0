//! What a pod's spec says about where it may run, and about when it answers.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use lbsim_fakecloud::kubernetes::LabelSelector;
use serde::Deserialize;
use serde_json::Value;

use crate::model::assumed::{CONTAINER_START, PROCESS_START};
use crate::model::limits;
use crate::model::objects::{IntOrText, Labels, Node, ServicePort, Taint, has_labels};

pub struct Template {
    /// Tells one version from another.
    pub hash: String,
    pub labels: Labels,
    pub spec: PodSpec,
    /// The spec as it was written.
    pub source: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
    node_selector: Labels,
    pub affinity: Affinity,
    tolerations: Vec<Toleration>,
    pub topology_spread_constraints: Vec<Spread>,
    pub scheduling_gates: Vec<Value>,
    pub readiness_gates: Vec<Value>,
    host_network: bool,
    termination_grace_period_seconds: Option<u64>,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: Terms<Option<NodeSelector>, NodePreference>,
    pub pod_affinity: Terms<Vec<PodTerm>, PodPreference>,
    pub pod_anti_affinity: Terms<Vec<PodTerm>, PodPreference>,
}

#[derive(Default, Deserialize)]
pub struct Terms<Required, Preferred> {
    #[serde(default, rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Required,
    #[serde(default, rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    pub preferred: Vec<Preferred>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelector {
    node_selector_terms: Vec<NodeTerm>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerm {
    match_expressions: LabelSelector,
    match_fields: LabelSelector,
}

#[derive(Default, Deserialize)]
pub struct NodePreference {
    pub weight: i32,
    pub preference: NodeTerm,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodTerm {
    pub topology_key: String,
    label_selector: Option<LabelSelector>,
    match_label_keys: Vec<String>,
    mismatch_label_keys: Vec<String>,
    namespaces: Vec<String>,
    namespace_selector: Option<LabelSelector>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PodPreference {
    pub weight: i32,
    pub pod_affinity_term: PodTerm,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spread {
    #[serde(flatten)]
    pub term: PodTerm,
    pub max_skew: usize,
    pub min_domains: usize,
    pub when_unsatisfiable: String,
    pub node_affinity_policy: String,
    pub node_taints_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Toleration {
    key: String,
    operator: String,
    value: String,
    effect: String,
    pub toleration_seconds: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    ports: Vec<ContainerPort>,
    readiness_probe: Option<Probe>,
    startup_probe: Option<Probe>,
    lifecycle: Value,
    restart_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerPort {
    name: String,
    container_port: u16,
    host_port: u16,
    protocol: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Probe {
    initial_delay_seconds: u32,
    period_seconds: u32,
    success_threshold: u32,
}

impl Template {
    /// `pod` has a Pod's `metadata` and `spec`, and no `null`.
    pub fn read(pod: &Value) -> serde_json::Result<Self> {
        let mut hasher = DefaultHasher::new();
        pod.hash(&mut hasher);
        Ok(Self {
            hash: format!("{:010x}", hasher.finish() >> 24),
            labels: Option::deserialize(&pod["metadata"]["labels"])?.unwrap_or_default(),
            spec: Option::deserialize(&pod["spec"])?.unwrap_or_default(),
            source: pod["spec"].clone(),
        })
    }
}

impl PodSpec {
    pub fn selects(&self, node: &Node) -> bool {
        let required = self.affinity.node_affinity.required.as_ref();
        has_labels(&node.metadata.labels, &self.node_selector)
            && required.is_none_or(|own| own.node_selector_terms.iter().any(|term| term.matches(node)))
    }

    pub fn toleration_of(&self, taint: &Taint) -> Option<&Toleration> {
        self.tolerations.iter().find(|own| {
            (own.key.is_empty() || own.key == taint.key)
                && (own.effect.is_empty() || own.effect == taint.effect)
                && (own.operator == "Exists" || own.value == taint.value)
        })
    }

    pub fn host_ports(&self) -> impl Iterator<Item = (u16, &str)> {
        let ports = self.running().flat_map(|container| &container.ports);
        let on_host = ports
            .map(|own| (if self.host_network { own.container_port } else { own.host_port }, own.protocol()));
        on_host.filter(|(number, _)| *number != 0)
    }

    /// From when it is given a node. Without a probe that is before its process listens.
    pub fn ready_after(&self) -> Duration {
        let probes = self.running().flat_map(|own| own.readiness_probe.iter().chain(&own.startup_probe));
        CONTAINER_START + probes.map(Probe::passes_after).max().unwrap_or_default()
    }

    /// How long the container behind this port goes on after its pod is deleted. `None` if no port has that name.
    pub fn pause_at(&self, port: &ServicePort) -> Option<Duration> {
        let is_target = |own: &ContainerPort| {
            own.protocol() == port.protocol
                && match &port.target_port {
                    Some(IntOrText::Text(name)) => own.name == *name,
                    Some(IntOrText::Int(number)) => i64::from(own.container_port) == *number,
                    None => own.container_port == port.port,
                }
        };
        let declaring = self.running().find(|container| container.ports.iter().any(is_target));
        if declaring.is_none() && matches!(port.target_port, Some(IntOrText::Text(_))) {
            return None;
        }
        Some(
            declaring.or(self.containers.first()).map_or(Duration::ZERO, |own| own.pause().min(self.grace())),
        )
    }

    /// How long the pod lasts after it is deleted.
    pub fn longest_pause(&self) -> Duration {
        self.pauses().max().unwrap_or_default()
    }

    pub fn pauses(&self) -> impl Iterator<Item = Duration> {
        self.running().map(|own| own.pause().min(self.grace()))
    }

    pub fn grace(&self) -> Duration {
        Duration::from_secs(self.termination_grace_period_seconds.unwrap_or(30)).min(limits::DURATION)
    }

    /// Whether a `preStop` hook does something whose length the spec does not tell.
    pub fn has_opaque_hook(&self) -> bool {
        self.running().any(|own| own.lifecycle["preStop"].is_object() && own.pause().is_zero())
    }

    /// Sidecars run beside the containers.
    fn running(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(self.init_containers.iter().filter(|own| own.restart_policy == "Always"))
    }
}

impl ContainerPort {
    fn protocol(&self) -> &str {
        self.protocol.as_deref().unwrap_or("TCP")
    }
}

impl Container {
    /// Of a command, only its `sleep`s count.
    fn pause(&self) -> Duration {
        let hook = &self.lifecycle["preStop"];
        let arguments = crate::model::items(&hook["exec"]["command"]).map(crate::model::text);
        let words =
            arguments.flat_map(|own| own.split(|it: char| it.is_whitespace() || ";&|()'\"".contains(it)));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let sleeps = words.windows(2).filter(|pair| pair[0].rsplit('/').next() == Some("sleep"));
        let seconds = sleeps.filter_map(|pair| match pair[1].strip_suffix('m') {
            Some(minutes) => Some(60.0 * minutes.parse::<f64>().ok()?),
            None => pair[1].trim_end_matches('s').parse().ok(),
        });
        let seconds: f64 = seconds.chain(hook["sleep"]["seconds"].as_f64()).sum();
        Duration::try_from_secs_f64(seconds.clamp(0.0, limits::DURATION.as_secs_f64())).unwrap_or_default()
    }
}

impl Probe {
    /// From the container's start. A first probe that comes before the process listens is lost.
    fn passes_after(&self) -> Duration {
        let period =
            Duration::from_secs(if self.period_seconds == 0 { 10 } else { self.period_seconds.into() });
        let first = Duration::from_secs(self.initial_delay_seconds.into());
        let further = self.success_threshold.saturating_sub(1) + u32::from(first < PROCESS_START);
        first.saturating_add(period.saturating_mul(further)).min(limits::DURATION)
    }
}

impl NodeTerm {
    /// An empty one matches no node.
    pub fn matches(&self, node: &Node) -> bool {
        let fields = || Labels::from([("metadata.name".into(), node.metadata.name.clone())]);
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.matches(&node.metadata.labels)
            && (self.match_fields.is_empty() || self.match_fields.matches(&fields()))
    }
}

impl PodTerm {
    /// Whether this term of one pod is about another. Each is given by its namespace and labels.
    pub fn matches(
        &self,
        (namespace, labels): (&str, &Labels),
        (other_namespace, other): (&str, &Labels),
    ) -> bool {
        let name = || Labels::from([("kubernetes.io/metadata.name".into(), other_namespace.into())]);
        let is_in_scope = match &self.namespace_selector {
            _ if self.namespaces.iter().any(|own| own == other_namespace) => true,
            Some(selector) => selector.matches(&name()),
            None => self.namespaces.is_empty() && namespace == other_namespace,
        };
        let agrees = |key: &String| labels.get(key).map(|value| other.get(key) == Some(value));
        is_in_scope
            && self.label_selector.as_ref().is_some_and(|selector| selector.matches(other))
            && self.match_label_keys.iter().all(|key| agrees(key) != Some(false))
            && self.mismatch_label_keys.iter().all(|key| agrees(key) != Some(true))
    }
}
