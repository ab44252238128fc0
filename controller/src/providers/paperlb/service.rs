//! A Service, as far as PaperLB reads it. Unlike a cloud's, its status names ports.

use std::net::IpAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::place::{Front, Place};
use super::updater::Protocol;
use crate::runtime::object::{Meta, Object};
use crate::service::{Port, Restriction, ignored};

const CLASS: &str = "lb.paperlb.com/paperlb-class";
/// Keeps kube-proxy from capturing the address, which other Services and the updater share.
const IP_MODE: &str = "Proxy";

#[derive(Clone, Debug, Deserialize)]
pub struct Service {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    #[serde(rename = "type")]
    kind: String,
    external_traffic_policy: String,
    ip_families: Vec<String>,
    ip_family_policy: String,
    session_affinity: String,
    #[serde(rename = "loadBalancerIP")]
    load_balancer_ip: String,
    load_balancer_class: Option<String>,
    load_balancer_source_ranges: Vec<String>,
    pub ports: Vec<Port>,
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

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ingress {
    #[serde(skip_serializing_if = "Option::is_none")]
    ip: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hostname: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ip_mode: Option<String>,
    ports: Vec<PortStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct PortStatus {
    port: i64,
    protocol: String,
}

impl Service {
    pub fn is_of_our_class(&self) -> bool {
        self.spec.kind == "LoadBalancer"
            && self.spec.load_balancer_class.as_ref().is_none_or(|class| class == CLASS)
    }

    pub fn wants_serving(&self) -> bool {
        self.is_of_our_class() && !self.metadata.is_deleting()
    }

    /// Whether it is being deleted in the way that leaves its objects behind.
    pub fn is_orphaning(&self) -> bool {
        self.metadata.is_deleting() && self.metadata.finalizers.iter().any(|finalizer| finalizer == "orphan")
    }

    pub fn restriction(&self) -> Restriction {
        Restriction::of(&self.metadata, &self.spec.load_balancer_source_ranges)
    }

    /// A Warning for each field and annotation that it sets to no effect.
    pub fn idle_settings(&self) -> impl Iterator<Item = String> {
        let (address, shown) = (&self.spec.load_balancer_ip, &self.status.load_balancer.ingress);
        let fields = [
            (self.spec.session_affinity == "ClientIP", ignored::AFFINITY),
            (
                self.spec.ip_family_policy == "RequireDualStack" && shown.iter().any(|it| it.ip.is_some()),
                ignored::SECOND_FAMILY,
            ),
            (
                !address.is_empty() && !self.shows_host(address),
                "spec.loadBalancerIP has no effect: the config sets the host",
            ),
        ];
        let unknown = ignored::unknown_annotations(&self.metadata, &["lb.paperlb.com/"], |key| {
            key.ends_with("/config-name")
        });
        fields.into_iter().filter(|(is_set, _)| *is_set).map(|(_, why)| why.into()).chain(unknown)
    }

    pub fn has_node_ports_at(&self, address: &IpAddr) -> bool {
        let (families, own) = (&self.spec.ip_families, if address.is_ipv4() { "IPv4" } else { "IPv6" });
        families.is_empty() || families.iter().any(|family| family == own)
    }

    pub fn is_local(&self) -> bool {
        self.spec.external_traffic_policy == "Local"
    }

    pub fn shows_port(&self, port: u16) -> bool {
        self.published().any(|(_, shown, _)| shown == port)
    }

    pub fn shows_host(&self, host: &str) -> bool {
        self.status.load_balancer.ingress.iter().any(|entry| entry.host().is_some_and(|own| **own == *host))
    }

    pub fn published(&self) -> impl Iterator<Item = Front<'_>> {
        self.status.load_balancer.ingress.iter().flat_map(Ingress::fronts)
    }

    /// Whether the status is `ingress`. An API server before 1.30 drops `ipMode`; a later one never leaves it empty.
    pub fn shows(&self, ingress: &[Ingress]) -> bool {
        let shown = &self.status.load_balancer.ingress;
        let same = |(new, old): (&Ingress, &Ingress)| {
            (&new.ip, &new.hostname, &new.ports) == (&old.ip, &old.hostname, &old.ports)
                && (old.ip_mode.is_none() || old.ip_mode == new.ip_mode)
        };
        ingress.len() == shown.len() && ingress.iter().zip(shown).all(same)
    }
}

impl Ingress {
    /// One entry for each host, with its ports in the order given.
    pub fn of<'a>(places: impl Iterator<Item = &'a Place>) -> Vec<Self> {
        let mut entries: Vec<Self> = Vec::new();
        for place in places {
            let port = PortStatus { port: place.port.into(), protocol: place.protocol.to_string() };
            match entries.iter_mut().find(|entry| entry.host() == Some(&place.host)) {
                Some(entry) => entry.ports.push(port),
                None => entries.push(Self::at(place.host.clone(), port)),
            }
        }
        entries
    }

    pub fn fronts(&self) -> impl Iterator<Item = Front<'_>> {
        self.ports.iter().filter_map(|PortStatus { port, protocol }| {
            Some((self.host()?, u16::try_from(*port).ok()?, Protocol::parse(protocol)?))
        })
    }

    fn at(host: Arc<str>, port: PortStatus) -> Self {
        let ports = vec![port];
        match host.parse::<IpAddr>() {
            Ok(_) => Self { ip: Some(host), hostname: None, ip_mode: Some(IP_MODE.into()), ports },
            Err(_) => Self { ip: None, hostname: Some(host), ip_mode: None, ports },
        }
    }

    fn host(&self) -> Option<&Arc<str>> {
        self.ip.as_ref().or(self.hostname.as_ref())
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
        if !self.is_of_our_class() {
            self.spec.ports = Vec::new();
        }
    }
}
