//! The testbed's own reading of PaperLB's objects.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use lbsim_fakecloud::model::cloud::Protocol;
use lbsim_fakecloud::providers::paperlb as fake;
use serde::Deserialize;
use serde_json::Value;

use crate::model::objects::Service;
use crate::model::{items, text};

pub const CONFIG: &str = "LoadBalancerConfig";
pub const BALANCER: &str = "LoadBalancer";
pub const NAMESPACE: &str = "paperlb-system";
pub const CLASS: &str = "lb.paperlb.com/paperlb-class";
pub const CONFIG_NAME: &str = "lb.paperlb.com/config-name";

pub fn claims(service: &Service) -> bool {
    service.is_load_balancer()
        && service.spec.load_balancer_class.as_deref().is_none_or(|class| class == CLASS)
}

pub fn config_name(service: &Service) -> Option<&str> {
    service.annotation(CONFIG_NAME).filter(|name| !name.is_empty())
}

/// What a client dials.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    pub protocol: Protocol,
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} port {}/{}",
            self.host,
            self.port,
            if self.protocol == Protocol::Tcp { "TCP" } else { "UDP" }
        )
    }
}

pub fn published(service: &Service) -> BTreeSet<Endpoint> {
    let endpoints = service.ingress().iter().flat_map(|entry| {
        let host = entry.ip.map(|ip| ip.to_string()).or(entry.hostname.clone()).unwrap_or_default();
        let ports = entry.ports.iter();
        ports.filter_map(move |port| {
            Some(Endpoint { host: host.clone(), port: port.port, protocol: port.carried()? })
        })
    });
    endpoints.collect()
}

#[derive(Clone, PartialEq)]
pub struct Config {
    pub name: String,
    pub created: String,
    pub is_default: bool,
    /// `None` if no controller could use it.
    pub offer: Option<Offer>,
}

#[derive(Clone, PartialEq)]
pub struct Offer {
    pub config_name: String,
    pub updater: String,
    pub host: String,
    pub ports: RangeInclusive<u16>,
}

impl Config {
    /// `None` outside the one namespace that counts.
    pub fn read(object: &Value) -> Option<Self> {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let offer = || {
            let ports = port(&spec["portRange"]["low"])?..=port(&spec["portRange"]["high"])?;
            let offer = Offer {
                config_name: text(&metadata["name"]).into(),
                updater: updater(&spec["httpUpdaterURL"])?,
                host: host(text(&spec["host"]))?,
                ports,
            };
            (!offer.ports.is_empty()).then_some(offer)
        };
        (metadata["namespace"] == NAMESPACE).then(|| Self {
            name: text(&metadata["name"]).into(),
            created: text(&metadata["creationTimestamp"]).into(),
            is_default: spec["default"] == true,
            offer: offer(),
        })
    }
}

pub struct Balancer {
    /// Its namespace and name, joined as its backend's name.
    pub name: String,
    pub uid: String,
    pub created: String,
    /// The UID of its Service.
    pub owner: Option<String>,
    pub config_name: String,
    pub is_ready: bool,
    pub target_count: usize,
    /// `None` if nginx could not serve it.
    pub requested: Option<Requested>,
}

pub struct Requested {
    pub updater: String,
    pub endpoint: Endpoint,
    /// Empty only for a Service's object, which holds its port while no node is left.
    pub targets: BTreeSet<(String, u16)>,
}

impl Balancer {
    pub fn read(object: &Value) -> Self {
        let (metadata, status) = (&object["metadata"], &object["status"]);
        let mut owners = items(&metadata["ownerReferences"]);
        let owner = owners.find(|owner| owner["kind"] == "Service" && owner["controller"] == true);
        // A controller may refuse a name, since it cannot know that the proxy resolves it.
        let has_addresses =
            |requested: &Requested| requested.targets.iter().all(|(host, _)| host.parse::<IpAddr>().is_ok());
        let is_usable = |requested: &Requested| {
            !requested.targets.is_empty() && (has_addresses(requested) || status["phase"] == "READY")
        };
        Self {
            name: format!("{}_{}", text(&metadata["namespace"]), text(&metadata["name"])),
            uid: text(&metadata["uid"]).into(),
            created: text(&metadata["creationTimestamp"]).into(),
            owner: owner.map(|owner| text(&owner["uid"]).into()),
            config_name: text(&object["spec"]["configName"]).into(),
            is_ready: status["phase"] == "READY",
            target_count: usize::deserialize(&status["targetCount"]).unwrap_or(0),
            requested: Requested::read(&object["spec"])
                .filter(|requested| owner.is_some() || is_usable(requested)),
        }
    }
}

impl Requested {
    fn read(spec: &Value) -> Option<Self> {
        let protocol = match text(&spec["protocol"]).to_uppercase().as_str() {
            "TCP" | "" => Protocol::Tcp,
            "UDP" => Protocol::Udp,
            _ => return None,
        };
        let target = |target: &Value| Some((host(text(&target["host"]))?, port(&target["port"])?));
        let targets: BTreeSet<_> = items(&spec["targets"]).map(target).collect::<Option<_>>()?;
        let dialled = host(text(&spec["host"])).unwrap_or_else(|| text(&spec["host"]).into());
        let endpoint = Endpoint { host: dialled, port: port(&spec["port"])?, protocol };
        let updater = updater(&spec["httpUpdater"]["url"])?;
        Some(Self { updater, endpoint, targets })
    }

    pub fn is_on(&self, updater: &str, host: &str) -> bool {
        self.updater == updater || (self.endpoint.host == host && !host.is_empty())
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.endpoint.port, self.endpoint.protocol) == (other.endpoint.port, other.endpoint.protocol)
            && self.is_on(&other.updater, &other.endpoint.host)
    }

    pub fn is_met_by(&self, backend: &fake::Backend) -> bool {
        let servers: Option<BTreeSet<_>> =
            backend.servers().map(|(at, port)| Some((host(at)?, port))).collect();
        backend.listens_on() == (self.endpoint.port, self.endpoint.protocol)
            && servers.as_ref() == Some(&self.targets)
    }
}

fn port(number: &Value) -> Option<u16> {
    u16::deserialize(number).ok().filter(|port| *port > 0)
}

fn updater(url: &Value) -> Option<String> {
    fake::updater_at(&url.as_str()?.parse().ok()?)
}

/// An IP address or a DNS name, spelt as a Service's status would have it.
fn host(given: &str) -> Option<String> {
    if let Ok(address) = given.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Some(address.to_string());
    }
    let name = given.trim_end_matches('.').to_lowercase();
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    (name.split('.').all(is_label) && name.contains(|c: char| !c.is_ascii_digit() && c != '.'))
        .then_some(name)
}
