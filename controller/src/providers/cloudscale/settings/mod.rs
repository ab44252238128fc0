//! What a Service asks for. All of it is validated here, before anything is written.

pub mod keys;
#[cfg(test)]
pub mod tests;
mod values;

use std::net::IpAddr;

use ipnet::IpNet;
use serde::Serialize;
use uuid::Uuid;

use super::custody::default_name;
use super::wire::{Balancer, HttpCheck};
use crate::runtime::selector::Selector;
use crate::service::{self, Ingress, Service};

const MONITOR_TYPES: &[&str] = &["ping", "tcp", "http", "https", "tls-hello", "udp-connect"];

#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("annotation {key} has the invalid value '{value}': {why}")]
    Annotation { key: &'static str, value: String, why: String },
    #[error("spec.loadBalancerSourceRanges is invalid: {0}")]
    SourceRanges(String),
    #[error("spec.ports: port {port} has the protocol {protocol}, and only TCP and UDP are supported")]
    Protocol { port: u16, protocol: String },
    #[error("spec.ports: port {0} has no nodePort, which the load balancer needs to reach it")]
    NoNodePort(u16),
    #[error("spec.healthCheckNodePort is not set, which externalTrafficPolicy Local needs")]
    NoHealthCheckPort,
}

#[derive(Debug)]
pub struct Settings {
    pub uuid: Option<Uuid>,
    pub name: String,
    pub flavor: String,
    pub zone: Option<String>,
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

#[derive(Debug, Serialize)]
pub struct Vip {
    pub subnet: Uuid,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
}

/// One Service port, under upstream's names, so that either controller can take over from the other.
#[derive(Debug)]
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

#[derive(Debug)]
pub struct Listener {
    /// Empty admits all.
    pub allowed_cidrs: Vec<IpNet>,
    pub timeout_client_data_ms: u64,
    pub timeout_member_connect_ms: u64,
    pub timeout_member_data_ms: u64,
}

#[derive(Debug)]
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
#[derive(Debug, PartialEq)]
pub enum Exposure {
    Hostname(String),
    Addresses { ip_mode: &'static str },
}

/// Reads the annotations of one Service.
struct Reader<'a>(&'a Service);

impl Reader<'_> {
    fn get<T>(
        &self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Invalid> {
        let Some(value) = self.0.metadata.annotation(key) else { return Ok(None) };
        parse(value).map(Some).map_err(|why| Invalid::Annotation { key, value: shorten(value), why })
    }

    /// For the keys whose empty value means "unset".
    fn filled<T>(
        &self,
        key: &'static str,
        parse: fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Invalid> {
        Ok(self.get(key, |text| (!text.is_empty()).then(|| parse(text)).transpose())?.flatten())
    }

    fn integer(&self, key: &'static str, default: u64) -> Result<u64, Invalid> {
        Ok(self.get(key, values::integer)?.unwrap_or(default))
    }

    /// The first choice is the default.
    fn choice(&self, key: &'static str, choices: &[&'static str]) -> Result<&'static str, Invalid> {
        Ok(self.get(key, |text| values::choice(text, choices))?.unwrap_or(choices[0]))
    }

    fn list<T: PartialEq>(
        &self,
        key: &'static str,
        item: fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, Invalid> {
        Ok(self.get(key, |text| values::list(text, item))?.unwrap_or_default())
    }

    fn ports(&self) -> Result<Vec<Port>, Invalid> {
        let tcp_pool = self.choice(keys::POOL_PROTOCOL, &["tcp", "proxy", "proxyv2"])?;
        let tcp_listener = self.choice(keys::LISTENER_PROTOCOL, &["tcp"])?;
        let health_port = self.0.is_local().then_some(self.0.spec.health_check_node_port);
        let port = |port: &service::Port| {
            let (protocol, pool_protocol) = match port.protocol.as_str() {
                "TCP" => (tcp_listener, tcp_pool),
                "UDP" => ("udp", "udp"),
                other => return Err(Invalid::Protocol { port: port.port, protocol: other.into() }),
            };
            match (port.node_port, health_port) {
                (0, _) => Err(Invalid::NoNodePort(port.port)),
                (_, Some(0)) => Err(Invalid::NoHealthCheckPort),
                (node_port, _) => Ok(Port {
                    pool_name: if port.name.is_empty() {
                        protocol.into()
                    } else {
                        format!("{protocol}/{}", port.name)
                    },
                    pool_protocol,
                    listener_name: format!("{protocol}/{}", port.port),
                    protocol,
                    number: port.port,
                    node_port,
                    monitor_port: health_port.unwrap_or(node_port),
                }),
            }
        };
        self.0.spec.ports.iter().map(port).collect()
    }

    fn listener(&self) -> Result<Listener, Invalid> {
        Ok(Listener {
            allowed_cidrs: self.allowed_cidrs()?,
            timeout_client_data_ms: self.integer(keys::TIMEOUT_CLIENT_DATA, 50_000)?,
            timeout_member_connect_ms: self.integer(keys::TIMEOUT_MEMBER_CONNECT, 5_000)?,
            timeout_member_data_ms: self.integer(keys::TIMEOUT_MEMBER_DATA, 50_000)?,
        })
    }

    fn allowed_cidrs(&self) -> Result<Vec<IpNet>, Invalid> {
        if self.0.metadata.annotations.contains_key(keys::ALLOWED_CIDRS) {
            return self.list(keys::ALLOWED_CIDRS, values::network);
        }
        // To Kubernetes 0.0.0.0/0 is everyone, but the API would shut out IPv6.
        let ranges = self.source_ranges()?;
        let is_everyone = ranges.iter().all(|range| range.addr().is_ipv4())
            && ranges.iter().any(|range| range.prefix_len() == 0);
        Ok(if is_everyone { Vec::new() } else { ranges })
    }

    fn source_ranges(&self) -> Result<Vec<IpNet>, Invalid> {
        let field = &self.0.spec.load_balancer_source_ranges;
        if !field.is_empty() {
            return values::each(field.iter().map(|range| range.trim()), values::network)
                .map_err(Invalid::SourceRanges);
        }
        let ranges = |text: &str| match text.trim() {
            "" => Ok(Vec::new()),
            text => values::each(text.split(',').map(str::trim), values::network),
        };
        Ok(self.get(keys::SOURCE_RANGES, ranges)?.unwrap_or_default())
    }

    fn monitor(&self) -> Result<Monitor, Invalid> {
        let kind = self.get(keys::MONITOR_TYPE, |text| values::choice(text, MONITOR_TYPES))?;
        let http = self.get(keys::MONITOR_HTTP, values::http_check)?.flatten();
        let kube_proxy =
            || HttpCheck { url_path: "/livez".into(), version: "1.0".into(), ..HttpCheck::default() };
        let (kind, http) = match kind {
            _ if self.0.is_local() => (Some("http"), Some(http.unwrap_or_else(kube_proxy))),
            Some("http" | "https") => (kind, Some(http.unwrap_or_default())),
            _ => (kind, None),
        };
        Ok(Monitor {
            kind,
            delay_s: self.integer(keys::MONITOR_DELAY, 2)?,
            timeout_s: self.integer(keys::MONITOR_TIMEOUT, 1)?,
            up_threshold: self.integer(keys::MONITOR_UP_THRESHOLD, 2)?,
            down_threshold: self.integer(keys::MONITOR_DOWN_THRESHOLD, 3)?,
            http,
        })
    }

    fn exposure(&self) -> Result<Exposure, Invalid> {
        Ok(match self.filled(keys::FORCE_HOSTNAME, values::hostname)? {
            Some(hostname) => Exposure::Hostname(hostname),
            None => Exposure::Addresses { ip_mode: self.choice(keys::IP_MODE, &["Proxy", "VIP"])? },
        })
    }
}

/// Leaves room in an Event for the reason.
fn shorten(value: &str) -> String {
    value.char_indices().nth(500).map_or_else(|| value.into(), |(end, _)| format!("{}...", &value[..end]))
}

impl Settings {
    pub fn parse(service: &Service) -> Result<Self, Invalid> {
        let read = Reader(service);
        let selector = |text: &str| text.parse::<Selector>().map_err(|error| error.to_string());
        Ok(Self {
            uuid: read.filled(keys::UUID, values::uuid)?,
            name: read.get(keys::NAME, values::text)?.unwrap_or_else(|| default_name(&service.metadata.uid)),
            flavor: read.get(keys::FLAVOR, values::text)?.unwrap_or_else(|| "lb-standard".into()),
            zone: read.get(keys::ZONE, values::text)?,
            vips: read.get(keys::VIP_ADDRESSES, values::vips)?.unwrap_or_default(),
            floating_ips: read.list(keys::FLOATING_IPS, values::network)?,
            algorithm: read
                .choice(keys::POOL_ALGORITHM, &["round_robin", "least_connections", "source_ip"])?,
            ports: read.ports()?,
            listener: read.listener()?,
            monitor: read.monitor()?,
            allowed_subnets: read.list(keys::ALLOWED_SUBNETS, values::uuid)?,
            selector: read.get(keys::NODE_SELECTOR, selector)?.unwrap_or_default(),
            exposure: read.exposure()?,
        })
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
        let addresses = || actual.iter().map(|vip| vip.address.to_string()).collect::<Vec<_>>().join(", ");
        let (flavor, zone) = (&balancer.flavor.slug, &balancer.zone.slug);
        let unmet = [
            (self.flavor != *flavor).then(|| (keys::FLAVOR, flavor.clone())),
            self.zone.as_ref().is_some_and(|wanted| wanted != zone).then(|| (keys::ZONE, zone.clone())),
            (!vips_met).then(|| (keys::VIP_ADDRESSES, addresses())),
        ];
        let describe = |(key, actual)| {
            let asked = quote(service, key).unwrap_or_else(|| format!("the default of {key}"));
            format!(
                "{asked} cannot apply: the load balancer has {actual}, which only recreating the Service changes"
            )
        };
        unmet.into_iter().flatten().map(describe).collect()
    }

    /// The status for `balancer`. Kubernetes knows `ipMode` from 1.30.
    pub fn ingress(&self, balancer: &Balancer, kubernetes: (u32, u32)) -> Vec<Ingress> {
        match &self.exposure {
            Exposure::Hostname(name) => vec![Ingress { hostname: Some(name.clone()), ..Ingress::default() }],
            Exposure::Addresses { ip_mode } => {
                let ip_mode = (kubernetes >= (1, 30)).then(|| ip_mode.to_string());
                let ips = balancer.vip_addresses.iter().map(|vip| Some(vip.address.to_string()));
                ips.map(|ip| Ingress { ip, hostname: None, ip_mode: ip_mode.clone() }).collect()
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
    Reader(service).list(keys::FLOATING_IPS, values::network).ok().is_none_or(|items| items.contains(&ip))
}
