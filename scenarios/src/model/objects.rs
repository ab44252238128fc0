//! The testbed's own reading of Services and Nodes. It shares no types with the controller.

use std::collections::BTreeMap;
use std::net::IpAddr;

use lbsim_fakecloud::model::cloud::Protocol;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{Port, ServiceName};

pub const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

pub type Labels = BTreeMap<String, String>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub labels: Labels,
    pub annotations: Labels,
    pub finalizers: Vec<String>,
    pub creation_timestamp: Option<String>,
    pub deletion_timestamp: Option<String>,
}

impl Meta {
    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Service {
    pub metadata: Meta,
    pub spec: ServiceSpec,
    status: ServiceStatus,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceSpec {
    #[serde(rename = "type")]
    pub kind: String,
    pub ports: Vec<ServicePort>,
    pub selector: Labels,
    #[serde(rename = "loadBalancerIP")]
    pub load_balancer_ip: String,
    pub load_balancer_class: Option<String>,
    pub load_balancer_source_ranges: Vec<String>,
    pub external_traffic_policy: String,
    pub health_check_node_port: Option<u16>,
    pub session_affinity: String,
    pub ip_families: Vec<String>,
    pub ip_family_policy: String,
    #[serde(rename = "externalIPs")]
    pub external_ips: Vec<String>,
    pub publish_not_ready_addresses: bool,
}

#[derive(Clone, Debug, Default, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServicePort {
    pub name: String,
    pub port: u16,
    pub protocol: String,
    pub node_port: Option<u16>,
    pub target_port: Option<IntOrText>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum IntOrText {
    Int(i64),
    Text(String),
}

impl IntOrText {
    /// The number, or this percentage of `whole`.
    pub fn share_of(&self, whole: usize) -> f64 {
        match self {
            Self::Int(number) => *number as f64,
            Self::Text(text) => {
                text.trim_end_matches('%').parse::<f64>().unwrap_or(0.0) * whole as f64 / 100.0
            }
        }
    }
}

/// A new name asks nothing new of a load balancer.
impl PartialEq for ServicePort {
    fn eq(&self, other: &Self) -> bool {
        (self.port, &self.protocol, self.node_port) == (other.port, &other.protocol, other.node_port)
    }
}

impl ServicePort {
    /// `None` for SCTP, which no provider carries.
    pub fn carried(&self) -> Option<Protocol> {
        match self.protocol.as_str() {
            "TCP" => Some(Protocol::Tcp),
            "UDP" => Some(Protocol::Udp),
            _ => None,
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServiceStatus {
    load_balancer: LoadBalancerStatus,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct LoadBalancerStatus {
    ingress: Vec<Ingress>,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ingress {
    pub ip: Option<IpAddr>,
    pub hostname: Option<String>,
    pub ip_mode: Option<String>,
    pub ports: Vec<ServicePort>,
}

impl std::fmt::Display for Ingress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mode = self.ip_mode.as_ref().map(|mode| format!("({mode})"));
        let parts = [self.ip.map(|ip| ip.to_string()), self.hostname.clone(), mode];
        let ports = self.ports.iter().map(|port| format!("{}/{}", port.port, port.protocol));
        f.write_str(&parts.into_iter().flatten().chain(ports).collect::<Vec<_>>().join(" "))
    }
}

impl Service {
    pub fn name(&self) -> ServiceName {
        ServiceName { namespace: self.metadata.namespace.clone(), name: self.metadata.name.clone() }
    }

    pub fn is_load_balancer(&self) -> bool {
        self.spec.kind == "LoadBalancer"
    }

    pub fn spec_of(&self, port: Port) -> Option<&ServicePort> {
        self.spec.ports.iter().find(|own| own.port == port.number && own.carried() == Some(port.protocol))
    }

    pub fn is_local(&self) -> bool {
        self.spec.external_traffic_policy == "Local"
    }

    pub fn has_ipv4(&self) -> bool {
        self.spec.ip_families != ["IPv6"]
    }

    pub fn requires_both_families(&self) -> bool {
        self.spec.ip_family_policy == "RequireDualStack"
    }

    /// Those that a provider can carry, each with its node port.
    pub fn ports(&self) -> impl Iterator<Item = (Port, Option<u16>)> {
        let ports = self.spec.ports.iter();
        ports.filter_map(|own| Some((Port { number: own.port, protocol: own.carried()? }, own.node_port)))
    }

    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        self.spec == other.spec
            && self.metadata.annotations == other.metadata.annotations
            && self.metadata.is_deleting() == other.metadata.is_deleting()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    pub fn ingress(&self) -> &[Ingress] {
        &self.status.load_balancer.ingress
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.ingress().iter().filter_map(|ingress| ingress.ip)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    pub spec: NodeSpec,
    status: NodeStatus,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    #[serde(rename = "providerID")]
    pub provider_id: String,
    pub taints: Vec<Taint>,
    pub unschedulable: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct NodeStatus {
    conditions: Vec<Condition>,
    addresses: Vec<NodeAddress>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct NodeAddress {
    #[serde(rename = "type")]
    kind: String,
    address: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
}

impl Node {
    pub const UNINITIALIZED: &str = "node.cloudprovider.kubernetes.io/uninitialized";
    pub const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
    pub const SHUTDOWN: &str = "node.cloudprovider.kubernetes.io/shutdown";

    pub fn is_ready(&self) -> bool {
        self.status.conditions.iter().any(|condition| condition.kind == "Ready" && condition.status == "True")
    }

    /// Those of one type, such as `ExternalIP`.
    pub fn addresses(&self, kind: &str) -> impl Iterator<Item = IpAddr> {
        let of_kind = self.status.addresses.iter().filter(move |address| address.kind == kind);
        of_kind.filter_map(|address| address.address.parse().ok())
    }

    pub fn has_taint(&self, key: &str) -> bool {
        self.spec.taints.iter().any(|taint| taint.key == key)
    }

    /// Whether Kubernetes lets a load balancer use it. Readiness is left to the health check.
    pub fn may_be_balanced(&self) -> bool {
        !self.is_excluded() && !self.has_taint("ToBeDeletedByClusterAutoscaler")
    }

    /// Under `Local`, a node that the autoscaler is about to drain may still have the only pod.
    pub fn may_carry(&self, service: &Service) -> bool {
        self.may_be_balanced() || service.is_local() && !self.is_excluded()
    }

    fn is_excluded(&self) -> bool {
        let exclude = self.metadata.labels.get(Self::EXCLUDED);
        exclude.is_some_and(|value| go_bool(value) != Some(false)) || self.metadata.is_deleting()
    }
}

/// As Go's `strconv.ParseBool` reads it.
pub fn go_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    }
}

pub fn is_dns_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(crate::model::is_dns_label)
}

/// Whether `labels` has every pair of `wanted`.
pub fn has_labels(labels: &Labels, wanted: &Labels) -> bool {
    wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Holds the object of a modelled pod until the pod has stopped, as a kubelet would.
pub const KUBELET_FINALIZER: &str = "lbsim.dev/kubelet";
