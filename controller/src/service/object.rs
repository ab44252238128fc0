//! A Service, as far as the life cycle and its providers read it.

use serde::{Deserialize, Serialize};

use crate::runtime::object::{Meta, Object};

pub const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

#[derive(Clone, Debug, Deserialize)]
pub struct Service {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    #[serde(rename = "type")]
    kind: String,
    pub load_balancer_class: Option<String>,
    #[serde(rename = "loadBalancerIP")]
    pub load_balancer_ip: String,
    pub ports: Vec<Port>,
    external_traffic_policy: String,
    pub health_check_node_port: u16,
    pub load_balancer_source_ranges: Vec<String>,
    session_affinity: String,
    ip_families: Vec<String>,
    ip_family_policy: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub name: String,
    pub protocol: String,
    pub port: u16,
    /// Zero if there is none.
    pub node_port: u16,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    load_balancer: LoadBalancerStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct LoadBalancerStatus {
    ingress: Vec<Ingress>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ingress {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip_mode: Option<String>,
    /// Written for announcers that need it, and never read.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<PortStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PortStatus {
    pub port: u16,
    pub protocol: String,
}

impl Service {
    pub fn is_load_balancer(&self) -> bool {
        self.spec.kind == "LoadBalancer"
    }

    /// Whether only nodes with a pod may get traffic.
    pub fn is_local(&self) -> bool {
        self.spec.external_traffic_policy == "Local"
    }

    pub fn has_affinity(&self) -> bool {
        self.spec.session_affinity == "ClientIP"
    }

    /// Without it, the node ports are closed at the Nodes' IPv4 addresses.
    pub fn has_ipv4(&self) -> bool {
        self.spec.ip_families != ["IPv6"]
    }

    pub fn is_dual_stack(&self) -> bool {
        self.spec.ip_families.len() > 1
    }

    pub fn requires_dual_stack(&self) -> bool {
        self.spec.ip_family_policy == "RequireDualStack"
    }

    pub fn ingress(&self) -> &[Ingress] {
        &self.status.load_balancer.ingress
    }

    /// Whether the status is `ingress`, allowing for the API server's default of `ipMode`.
    pub fn shows(&self, ingress: &[Ingress]) -> bool {
        let same = |(new, old): (&Ingress, &Ingress)| {
            new.ip == old.ip
                && new.hostname == old.hostname
                && (new.ip_mode.is_none() || new.ip_mode == old.ip_mode)
        };
        ingress.len() == self.ingress().len() && ingress.iter().zip(self.ingress()).all(same)
    }
}

impl Object for Service {
    const KIND: &str = "Service";
    const PLURAL: &str = "services";

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn trim(&mut self) {
        self.metadata.labels.clear();
        self.metadata.drop_last_applied();
        if !self.is_load_balancer() {
            self.spec.ports = Vec::new();
        }
    }
}
