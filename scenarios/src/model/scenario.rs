use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use super::{KubernetesVersion, Process, Step};

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub description: String,
    pub tags: Vec<String>,
    pub provider: ProviderName,
    pub controller: ControllerSettings,
    pub companion: Option<CompanionSettings>,
    pub cloud: CloudSettings,
    pub kubernetes: KubernetesVersion,
    pub nodes: Vec<NodeSpec>,
    pub requires: BTreeSet<Requirement>,
    pub expect_failure: Option<String>,
    pub steps: Vec<Step>,
}

impl Scenario {
    /// A scenario with every setting at its default.
    pub fn new(provider: ProviderName, steps: Vec<Step>) -> Self {
        Self {
            description: String::new(),
            tags: Vec::new(),
            provider,
            controller: ControllerSettings::default(),
            companion: None,
            cloud: CloudSettings::default(),
            kubernetes: KubernetesVersion::default(),
            nodes: NodeSpec::numbered(3),
            requires: BTreeSet::new(),
            expect_failure: None,
            steps,
        }
    }

    /// Those that take part, the controller first.
    pub fn processes(&self) -> impl Iterator<Item = Process> + use<> {
        [Process::Controller]
            .into_iter()
            .chain(self.companion.as_ref().map(|own| Process::Companion(own.name)))
    }
}

/// The name of a provider that the registry has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProviderName(pub &'static str);

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// A second program under test, which runs beside any provider's controller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompanionSettings {
    pub name: &'static str,
    pub args: Vec<String>,
}

keywords! {
    Requirement is "requirement" { Sim = "sim", LbsimController = "lbsim-controller" }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ControllerSettings {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub replicas: usize,
}

impl Default for ControllerSettings {
    fn default() -> Self {
        Self { args: Vec::new(), env: BTreeMap::new(), replicas: 1 }
    }
}

/// `None` leaves a setting to the runner, whose default depends on whether time is simulated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CloudSettings {
    pub provisioning: Option<Duration>,
    pub delete_lag: Option<Duration>,
    pub child_changing: Option<Duration>,
    pub latency: Option<Duration>,
    pub address_quota: Option<usize>,
    /// Those that only one provider reads. Each is a [`CloudOption`](super::CloudOption).
    pub options: BTreeMap<&'static str, serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSpec {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub zone: Option<String>,
    pub control_plane: bool,
    pub server: bool,
    pub private_networks: usize,
    /// Set on the Node from the start, as a kubelet flag would.
    pub provider_id: Option<String>,
}

impl NodeSpec {
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            labels: BTreeMap::new(),
            taints: Vec::new(),
            zone: None,
            control_plane: false,
            server: true,
            private_networks: 1,
            provider_id: None,
        }
    }

    /// `node-1`, `node-2` and so on.
    pub fn numbered(count: usize) -> Vec<Self> {
        (1..=count).map(|number| Self::named(format!("node-{number}"))).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Taint {
    pub key: String,
    pub value: Option<String>,
    pub effect: TaintEffect,
}

keywords! {
    TaintEffect is "taint effect" { NoSchedule = "NoSchedule", PreferNoSchedule = "PreferNoSchedule", NoExecute = "NoExecute" }
}

#[derive(Clone, Debug)]
pub struct Loaded {
    /// The file's name, without its folder and extension, or the name of its case.
    pub name: String,
    pub path: String,
    /// Whether it is one case of a matrix.
    pub is_case: bool,
    pub scenario: Scenario,
    /// The line on which each step starts. Empty for a scenario that came from no file.
    pub lines: Vec<usize>,
}

impl Loaded {
    /// For a scenario that came from no file.
    pub fn named(name: impl Into<String>, scenario: Scenario) -> Self {
        let name = name.into();
        Self { path: name.clone(), name, is_case: false, scenario, lines: Vec::new() }
    }

    /// What reads it again.
    pub fn argument(&self) -> String {
        if self.is_case { format!("{}#{}", self.path, self.name) } else { self.path.clone() }
    }

    /// `file:line` of a step.
    pub fn place(&self, step: usize) -> String {
        match self.lines.get(step) {
            Some(line) => format!("{}:{line}", self.path),
            None => self.path.clone(),
        }
    }
}

keywords! {
    WorkloadKind is "kind of workload" {
        Deployment = "Deployment", StatefulSet = "StatefulSet", DaemonSet = "DaemonSet", ReplicaSet = "ReplicaSet",
        ReplicationController = "ReplicationController", Pod = "Pod",
    }
}
