use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{KubernetesVersion, Step};

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub description: String,
    pub tags: Vec<String>,
    pub provider: Provider,
    pub controller: ControllerSettings,
    /// The nodeport updater's arguments, if it runs too.
    pub nodeport: Option<Vec<String>>,
    pub cloud: CloudSettings,
    pub kubernetes: KubernetesVersion,
    pub nodes: Vec<NodeSpec>,
    pub requires: BTreeSet<Requirement>,
    pub expect_failure: Option<String>,
    pub steps: Vec<Step>,
}

impl Scenario {
    /// A scenario with every setting at its default.
    pub fn new(provider: Provider, steps: Vec<Step>) -> Self {
        Self {
            description: String::new(),
            tags: Vec::new(),
            provider,
            controller: ControllerSettings::default(),
            nodeport: None,
            cloud: CloudSettings::default(),
            kubernetes: KubernetesVersion::default(),
            nodes: NodeSpec::numbered(3),
            requires: BTreeSet::new(),
            expect_failure: None,
            steps,
        }
    }
}

keywords! {
    Provider { Cloudscale = "cloudscale", Equinix = "equinix", Paperlb = "paperlb" }
}

keywords! {
    Requirement { Sim = "sim", LbsimController = "lbsim-controller" }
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
    pub max_prefix: Option<usize>,
    pub bgp_under_review: bool,
    pub metallb_backend: Option<MetalLbBackend>,
    pub speakers_only: bool,
}

keywords! {
    MetalLbBackend { Frr = "frr", OldFrr = "frr-0.15", Native = "native" }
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
    TaintEffect { NoSchedule = "NoSchedule", PreferNoSchedule = "PreferNoSchedule", NoExecute = "NoExecute" }
}
