//! The two custom resources. The doc comments on their fields are the descriptions in the CRDs.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runtime::object::{Meta, Name, Object, Uid};

const API_VERSION: &str = "lb.paperlb.com/v1alpha1";
pub const FINALIZER: &str = "lb.paperlb.com/lb-finalizer";
/// Which port of its Service an object serves, such as `80/TCP`.
pub const SERVICE_PORT: &str = "lbsim.dev/service-port";
/// Each place where the object's backend may be in force, as a JSON list. It is written before any push.
pub const PLACES: &str = "lbsim.dev/places";

#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: ConfigSpec,
}

/// A proxy, and the ports on it that Services may be given.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigSpec {
    /// Serves the Services that name no config. If several do, the oldest counts.
    pub default: bool,
    /// The complete URL of the proxy's updater.
    #[serde(rename = "httpUpdaterURL")]
    pub url: String,
    /// The IP address or DNS name that clients dial.
    pub host: String,
    /// The ports to give out, both ends included.
    pub port_range: PortRange,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PortRange {
    /// The first port.
    #[schemars(range(min = 1))]
    pub low: i64,
    /// The last port.
    #[schemars(range(max = 65535))]
    pub high: i64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Balancer {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: BalancerSpec,
    pub status: Option<BalancerStatus>,
}

/// One port on a proxy, and where it leads.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BalancerSpec {
    /// The LoadBalancerConfig that this object was made from.
    pub config_name: String,
    /// What programs the proxy.
    pub http_updater: HttpUpdater,
    /// The IP address or DNS name that clients dial.
    pub host: String,
    /// The port that clients dial.
    pub port: i64,
    /// TCP or UDP.
    pub protocol: String,
    /// Where connections go.
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct HttpUpdater {
    /// The complete URL.
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Target {
    /// An IP address or DNS name.
    #[schemars(with = "String")]
    pub host: Arc<str>,
    /// The port on that host.
    pub port: i64,
}

/// What the updater has accepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BalancerStatus {
    /// READY once the updater has accepted the spec.
    pub phase: Phase,
    /// The number of targets in the last accepted push.
    pub target_count: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Phase {
    #[default]
    Pending,
    Ready,
}

impl Balancer {
    /// The Service that the object was made for. A hand-written object has none.
    pub fn owner(&self) -> Option<&Uid> {
        let mut owners = self.metadata.owner_references.iter();
        let service =
            owners.find(|owner| owner.controller && owner.kind == "Service" && owner.api_version == "v1");
        service.map(|service| &service.uid)
    }

    pub fn has_finalizer(&self) -> bool {
        self.metadata.finalizers.iter().any(|finalizer| finalizer == FINALIZER)
    }

    pub fn other_finalizers(&self) -> impl Iterator<Item = &str> {
        self.metadata.finalizers.iter().map(String::as_str).filter(|finalizer| *finalizer != FINALIZER)
    }
}

pub fn backend_name((namespace, name): &Name) -> String {
    format!("{namespace}_{name}")
}

impl Object for Config {
    const API_VERSION: &str = API_VERSION;
    const KIND: &str = "LoadBalancerConfig";
    const PLURAL: &str = "loadbalancerconfigs";

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn trim(&mut self) {
        self.metadata.annotations.clear();
    }
}

impl Object for Balancer {
    const API_VERSION: &str = API_VERSION;
    const KIND: &str = "LoadBalancer";
    const PLURAL: &str = "loadbalancers";

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn trim(&mut self) {
        self.metadata.labels.clear();
        self.metadata.annotations.retain(|key, _| key == SERVICE_PORT || key == PLACES);
    }
}
