//! A Node, as far as the controllers read it.

use serde::{Deserialize, Serialize};

use crate::runtime::flags::parse_bool;
use crate::runtime::object::{Meta, Object};

pub const UNINITIALISED: &str = "node.cloudprovider.kubernetes.io/uninitialized";
pub const SHUTDOWN: &str = "node.cloudprovider.kubernetes.io/shutdown";
pub const PROVIDED_IP: &str = "alpha.kubernetes.io/provided-node-ip";
const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
const SCALING_DOWN: &str = "ToBeDeletedByClusterAutoscaler";

#[derive(Clone, Debug, Deserialize)]
pub struct Node {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Spec {
    #[serde(rename = "providerID")]
    pub provider_id: String,
    pub taints: Vec<Taint>,
    pub unschedulable: bool,
}

/// Keeps its other fields, because a patch replaces the whole list of taints.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Taint {
    pub key: String,
    #[serde(flatten)]
    pub rest: serde_json::Map<String, serde_json::Value>,
}

/// Has no heartbeat times, so a heartbeat leaves it equal.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Status {
    pub addresses: Vec<Address>,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Address {
    #[serde(rename = "type")]
    pub kind: String,
    pub address: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
}

impl Node {
    pub fn has_taint(&self, key: &str) -> bool {
        self.spec.taints.iter().any(|taint| taint.key == key)
    }

    pub fn is_uninitialised(&self) -> bool {
        self.has_taint(UNINITIALISED)
    }

    /// Whether Kubernetes lets a load balancer use it.
    pub fn may_be_balanced(&self) -> bool {
        !self.is_excluded() && !self.has_taint(SCALING_DOWN)
    }

    /// Whether all that speaks against it is that the autoscaler is moving its pods away.
    pub fn is_only_draining(&self) -> bool {
        !self.is_excluded() && self.has_taint(SCALING_DOWN)
    }

    pub fn is_excluded(&self) -> bool {
        self.metadata.labels.get(EXCLUDED).is_some_and(|value| parse_bool(value) != Some(false))
            || self.metadata.is_deleting()
    }

    pub fn is_ready(&self) -> bool {
        self.status.conditions.iter().any(|condition| condition.kind == "Ready" && condition.status == "True")
    }
}

impl Object for Node {
    const KIND: &str = "Node";
    const PLURAL: &str = "nodes";

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn trim(&mut self) {
        self.metadata.drop_last_applied();
        self.status.conditions.retain(|condition| condition.kind == "Ready");
        self.status.conditions.shrink_to_fit();
    }
}
