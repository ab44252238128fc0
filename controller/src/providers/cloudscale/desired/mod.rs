//! What a Service asks for. An invalid value stops only what it governs.

mod idle;
mod inherit;
pub mod keys;
mod read;
#[cfg(test)]
pub mod tests;
mod values;

use std::net::IpAddr;

use ipnet::IpNet;
use serde::Serialize;
use uuid::Uuid;

use super::wire::{Balancer, HttpCheck};
use crate::runtime::selector::Selector;
use crate::service::{Ingress, Service, ignored};

const ALGORITHMS: &[&str] = &["round_robin", "least_connections", "source_ip"];
const POOL_PROTOCOLS: &[&str] = &["tcp", "proxy", "proxyv2"];
const MONITOR_TYPES: &[&str] = &["ping", "tcp", "http", "https", "tls-hello", "udp-connect"];

#[derive(Clone, Debug, thiserror::Error)]
pub enum Invalid {
    #[error("annotation {key} has the invalid value '{value}': {why}")]
    Annotation { key: &'static str, value: String, why: String },
    /// Source ranges that cannot be read, or a key that looks like a restriction.
    #[error("{0}")]
    Restriction(String),
    #[error("spec.ports: port {port} has the protocol {protocol}, and only TCP and UDP are supported")]
    Protocol { port: u16, protocol: String },
    #[error("spec.ports: port {0} has no nodePort, which the load balancer needs to reach it")]
    NoNodePort(u16),
    #[error("spec.healthCheckNodePort is not set, which externalTrafficPolicy Local needs")]
    NoHealthCheckPort,
    #[error("{}", ignored::ONLY_IPV6)]
    OnlyIpv6,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Each has its default in its place.
    pub invalid: Vec<Invalid>,
    pub name: String,
    pub flavor: String,
    pub zone: Option<String>,
    /// Whether it is we who wrote `zone`.
    pub is_zone_defaulted: bool,
    /// Empty for a public load balancer.
    pub vips: Vec<Vip>,
    pub floating_ips: Vec<IpNet>,
    pub algorithm: &'static str,
    pub ports: Vec<Port>,
    pub listener: Listener,
    pub monitor: Monitor,
    pub allowed_subnets: Vec<Uuid>,
    pub selector: Selector,
    pub exposure: Exposure,
}

#[derive(Clone, Debug, Serialize)]
pub struct Vip {
    pub subnet: Uuid,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
}

/// One Service port, under upstream's names, so that either controller can take over from the other.
#[derive(Clone, Debug)]
pub struct Port {
    pub pool_name: String,
    pub pool_protocol: &'static str,
    pub listener_name: String,
    /// `tcp` or `udp`.
    pub protocol: &'static str,
    pub number: u16,
    pub node_port: u16,
    pub monitor_port: u16,
}

#[derive(Clone, Debug)]
pub struct Listener {
    /// Empty admits all.
    pub allowed_cidrs: Vec<IpNet>,
    pub timeout_client_data_ms: u64,
    pub timeout_member_connect_ms: u64,
    pub timeout_member_data_ms: u64,
}

#[derive(Clone, Debug)]
pub struct Monitor {
    /// `None` leaves it to the port's protocol.
    pub kind: Option<&'static str>,
    pub delay_s: u64,
    pub timeout_s: u64,
    pub up_threshold: u64,
    pub down_threshold: u64,
    /// Present exactly for the types `http` and `https`.
    pub http: Option<HttpCheck>,
}

/// What the status shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Exposure {
    Hostname(String),
    Addresses { ip_mode: &'static str },
}

/// Leaves room in an Event for the reason.
fn shorten(value: &str) -> String {
    value.char_indices().nth(500).map_or_else(|| value.into(), |(end, _)| format!("{}...", &value[..end]))
}

impl Settings {
    pub fn is_invalid(&self, annotation: &str) -> bool {
        self.invalid.iter().any(|one| matches!(one, Invalid::Annotation { key, .. } if *key == annotation))
    }

    /// Why `balancer` must answer nobody: the Service wants to be restricted, and it cannot be as it asks.
    pub fn reason_to_close(&self, service: &Service, balancer: &Balancer) -> Option<String> {
        let is_unclear = |invalid: &&Invalid| match invalid {
            Invalid::Restriction(_) => true,
            Invalid::Annotation { key, .. } => [keys::ALLOWED_CIDRS, keys::VIP_ADDRESSES].contains(key),
            _ => false,
        };
        let is_exposed = !self.vips.is_empty() && balancer.is_public();
        let private = quote(service, keys::VIP_ADDRESSES).filter(|_| is_exposed);
        let private = private
            .map(|asked| format!("{asked} asks for a private address, and the load balancer is public"));
        // The API reads an empty list as everyone.
        let admits_none = !self.listener.allowed_cidrs.is_empty() && self.cidrs_for(balancer).is_empty();
        let unmatched = admits_none.then(|| {
            format!(
                "the load balancer has no IPv6 address, and the source ranges or {} have no other",
                keys::ALLOWED_CIDRS
            )
        });
        self.invalid.iter().find(is_unclear).map(ToString::to_string).or(private).or(unmatched)
    }

    /// Leaves out those of a family that `balancer` has no address of, which the API may refuse.
    pub fn cidrs_for(&self, balancer: &Balancer) -> Vec<IpNet> {
        let has_family = |cidr: &IpNet| {
            balancer.vip_addresses.iter().any(|vip| vip.address.is_ipv4() == cidr.addr().is_ipv4())
        };
        self.listener
            .allowed_cidrs
            .iter()
            .copied()
            .filter(|it| it.addr().is_ipv4() || has_family(it))
            .collect()
    }

    /// Describes each setting that is fixed at creation, and that `balancer` does not meet.
    pub fn unmet_by(&self, service: &Service, balancer: &Balancer) -> Vec<String> {
        let actual = &balancer.vip_addresses;
        let meets = |(wanted, actual): (&Vip, &super::wire::Address)| {
            actual.subnet.is_some_and(|subnet| subnet.uuid == wanted.subnet)
                && wanted.address.is_none_or(|address| address == actual.address)
        };
        let vips_met = match self.vips.len() {
            0 => balancer.is_public(),
            count => count == actual.len() && self.vips.iter().zip(actual).all(meets),
        };
        let (flavor, zone) = (&balancer.flavor.slug, &balancer.zone.slug);
        let unmet = [
            (self.flavor != *flavor).then(|| (keys::FLAVOR, flavor.clone())),
            self.zone
                .as_ref()
                .is_some_and(|wanted| wanted != zone && !self.is_zone_defaulted)
                .then(|| (keys::ZONE, zone.clone())),
            (!vips_met).then(|| (keys::VIP_ADDRESSES, balancer.addresses())),
        ];
        let describe = |(key, actual)| {
            let asked = quote(service, key).unwrap_or_else(|| format!("the default of {key}"));
            format!(
                "{asked} cannot apply: the load balancer has {actual}, which only recreating the Service changes"
            )
        };
        let unmet = unmet.into_iter().flatten().filter(|(key, _)| !self.is_invalid(key)).map(describe);
        unmet.collect()
    }

    /// The status for `balancer`. Kubernetes knows `ipMode` from 1.30.
    pub fn ingress(&self, service: &Service, balancer: &Balancer, kubernetes: (u32, u32)) -> Vec<Ingress> {
        let shows_hostname = service.ingress().iter().any(|ingress| ingress.hostname.is_some());
        let is_unclear = self.is_invalid(keys::FORCE_HOSTNAME) || self.is_invalid(keys::IP_MODE);
        if is_unclear && (shows_hostname || balancer.is_published_by(service)) {
            return service.ingress().to_vec();
        }
        match &self.exposure {
            Exposure::Hostname(name) => vec![Ingress { hostname: Some(name.clone()), ..Ingress::default() }],
            Exposure::Addresses { ip_mode } => {
                let ip_mode = (kubernetes >= (1, 30)).then(|| ip_mode.to_string());
                let ips = balancer.vip_addresses.iter().map(|vip| Some(vip.address.to_string()));
                ips.map(|ip| Ingress { ip, ip_mode: ip_mode.clone(), ..Ingress::default() }).collect()
            }
        }
    }
}

/// An annotation with its value, for a message.
pub fn quote(service: &Service, key: &str) -> Option<String> {
    service.metadata.annotation(key).map(|value| format!("annotation {key} '{}'", shorten(value)))
}

// What follows ignores the other annotations, because deletion and conflicts must not depend on their validity.

pub fn named_balancer(service: &Service) -> Option<Uuid> {
    values::uuid(service.metadata.annotation(keys::UUID)?).ok()
}

pub fn retired_balancers(service: &Service) -> Vec<Uuid> {
    let listed = service.metadata.annotation(keys::RETIRED).into_iter().flat_map(|text| text.split(','));
    listed.filter_map(|text| text.parse().ok()).collect()
}

/// A list that cannot be read gives nothing up.
pub fn may_list_floating_ip(service: &Service, ip: IpNet) -> bool {
    let listed = service.metadata.annotation(keys::FLOATING_IPS).unwrap_or_default();
    values::list(listed, values::network).ok().is_none_or(|items| items.contains(&ip))
}

pub fn is_zone_defaulted(service: &Service) -> bool {
    let [zone, defaulted] = [keys::ZONE, keys::DEFAULTED_ZONE].map(|key| service.metadata.annotation(key));
    zone.is_some() && zone == defaulted
}
