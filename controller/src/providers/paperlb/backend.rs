//! A `LoadBalancer` object that is fit to push. One that nginx rejects would block every other on its proxy.

use std::net::Ipv4Addr;
use std::sync::Arc;

use super::place::{self, Invalid, Place};
use super::resources::{BalancerSpec, Target};
use super::updater::Server;

#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    pub place: Place,
    pub servers: Vec<Server>,
}

/// What the plan for a Service asks of one of its objects' backend.
#[derive(Clone, Debug)]
pub enum Intent {
    Open(Arc<Backend>),
    /// The proxy has no filter and takes no empty list of servers, so a closed port has no backend.
    Closed,
}

impl Backend {
    /// Only the proxy knows whether a name resolves there, and it does not tell.
    pub fn of(spec: &BalancerSpec, allows_names: bool) -> Result<Self, Invalid> {
        let backend = Self::at(Place::of(spec)?, &spec.targets)?;
        let is_name =
            |server: &&Server| !server.host.starts_with('[') && server.host.parse::<Ipv4Addr>().is_err();
        match backend.servers.iter().find(is_name).filter(|_| !allows_names) {
            Some(server) => Err(Invalid::TargetName(server.host.to_string())),
            None => Ok(backend),
        }
    }

    pub fn at(place: Place, targets: &[Target]) -> Result<Self, Invalid> {
        let servers: Vec<_> = targets.iter().map(server).collect::<Result<_, _>>()?;
        if servers.is_empty() { Err(Invalid::NoTarget) } else { Ok(Self { place, servers }) }
    }

    /// Whether the updater's credentials are the same too.
    pub fn is_identical(&self, other: &Self) -> bool {
        self == other && self.place.updater.is_identical(&other.place.updater)
    }

    /// Whether clients of `other`'s place reach the right node port, if not yet on the right nodes.
    pub fn stands_for(&self, other: &Self) -> bool {
        let node_port = |backend: &Self| backend.servers.first().map(|server| server.port);
        self.place == other.place && node_port(self) == node_port(other)
    }
}

impl PartialEq for Intent {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Open(own), Self::Open(other)) => own.is_identical(other),
            (Self::Closed, Self::Closed) => true,
            _ => false,
        }
    }
}

fn server(target: &Target) -> Result<Server, Invalid> {
    let host = match target.host.parse::<Ipv4Addr>() {
        Ok(_) => target.host.clone(),
        Err(_) => place::host(&target.host)?,
    };
    let host = if host.contains(':') { format!("[{host}]").into() } else { host };
    Ok(Server { host, port: place::port(target.port)? })
}
