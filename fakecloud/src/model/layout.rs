//! What a provider has set up, in the terms of a real proxy. It holds settings, and no verdict on where traffic goes.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

use crate::model::cloud::Protocol;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// By the name of its node.
    pub machines: BTreeMap<String, Machine>,
    pub frontends: Vec<Frontend>,
    /// Whether the provider's own proxy is nginx. Otherwise haproxy takes TCP.
    pub is_nginx: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    pub addresses: BTreeSet<IpAddr>,
    pub is_running: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frontend {
    pub address: SocketAddr,
    pub protocol: Protocol,
    /// Empty admits everyone.
    pub allowed: Vec<IpNet>,
    pub pool: Pool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pool {
    /// Under it the targets keep their health while other settings change.
    pub id: String,
    pub algorithm: Algorithm,
    pub proxy_protocol: Option<ProxyProtocol>,
    /// Without one, every target is in rotation.
    pub check: Option<HealthCheck>,
    pub targets: Vec<Target>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Algorithm {
    #[default]
    RoundRobin,
    LeastConnections,
    SourceAddress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProxyProtocol {
    V1,
    V2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub address: SocketAddr,
    pub check_port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HealthCheck {
    pub interval_seconds: u32,
    pub timeout_seconds: u32,
    pub rise: u32,
    pub fall: u32,
    /// Without it, the check only connects.
    pub http: Option<HttpRequest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HttpRequest {
    pub method: String,
    pub path: String,
    pub version: String,
    pub host: Option<String>,
    /// Codes such as `200`, and ranges such as `200-299`.
    pub statuses: Vec<String>,
}

impl Layout {
    pub(crate) fn add_machine(
        &mut self,
        name: &str,
        is_running: bool,
        addresses: impl IntoIterator<Item = IpAddr>,
    ) {
        let machine = self.machines.entry(name.into()).or_default();
        machine.is_running |= is_running;
        machine.addresses.extend(addresses);
    }
}

impl Frontend {
    /// One that takes turns among `targets`, and has no other setting.
    pub(crate) fn plain(
        address: SocketAddr,
        protocol: Protocol,
        targets: impl IntoIterator<Item = SocketAddr>,
    ) -> Self {
        let targets = targets.into_iter().map(|address| Target { address, check_port: None }).collect();
        Self {
            address,
            protocol,
            allowed: Vec::new(),
            pool: Pool { id: address.to_string(), targets, ..Pool::default() },
        }
    }
}
