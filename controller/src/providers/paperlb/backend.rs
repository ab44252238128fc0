//! A `LoadBalancer` object that is fit to push. One that nginx rejects would block every other on its proxy.

use std::net::Ipv4Addr;

use super::place::{self, Invalid, Place};
use super::resources::{BalancerSpec, Target};
use super::updater::Server;

#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    pub place: Place,
    pub servers: Vec<Server>,
}

impl Backend {
    pub fn of(spec: &BalancerSpec) -> Result<Self, Invalid> {
        let place = Place::of(spec)?;
        let servers: Vec<_> = spec.targets.iter().map(server).collect::<Result<_, _>>()?;
        if servers.is_empty() { Err(Invalid::NoTarget) } else { Ok(Self { place, servers }) }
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
