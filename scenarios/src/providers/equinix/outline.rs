//! What a Service has been given, in words, with nodes by name and nothing that is allocated.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::audit::Audit;
use super::balancers;
use super::inventory::Port;
use super::metallb::Config;
use super::settings::Mode;
use crate::model::listed;
use crate::model::objects::Service;

pub fn describe(audit: &Audit, config: &Config, service: &Service) -> Vec<String> {
    if !matches!(audit.settings.mode, Mode::Managed { .. }) {
        return service.addresses().flat_map(|address| describe_address(audit, config, address)).collect();
    }
    let Ok(Some(balancer)) = balancers::linked(audit, service) else { return Vec::new() };
    let mut ports: Vec<_> = audit.cloud.ports(balancer).iter().collect();
    ports.sort_by_key(|port| port.number);
    let ports = ports.into_iter().map(|port| describe_port(audit, port));
    [format!("load balancer in {}", balancer.location.name)].into_iter().chain(ports).collect()
}

fn describe_address(audit: &Audit, config: &Config, address: IpAddr) -> Vec<String> {
    let mut lines = vec![match audit.cloud.reservation_of(address).map(|reservation| &reservation.metro) {
        Some(Some(metro)) => format!("Elastic IP in {}", metro.code),
        Some(None) => "global Elastic IP".into(),
        None => "an address that is not reserved".into(),
    }];
    if let Some(pool) = config.pools.iter().find(|pool| pool.covers(address)) {
        let nodes: BTreeSet<_> = config.peers.iter().flat_map(|peer| &peer.nodes).collect();
        let whose = if pool.is_users { "a user's" } else { "its own" };
        lines.push(format!("  MetalLB: {whose} pool; peers on {}", listed(nodes)));
    }
    lines
}

fn describe_port(audit: &Audit, port: &Port) -> String {
    let name_of = |address: IpAddr| {
        let mut devices = audit.cloud.devices.values();
        let device = devices.find(|device| device.own_addresses().any(|own| own.address == address));
        device.map_or("an unknown server", |device| &device.hostname)
    };
    let mut origins: Vec<&str> = audit.cloud.targets_of(port).map(|own| name_of(own.target)).collect();
    origins.sort_unstable();
    let protocols = audit.cloud.pools_of(port).map(|pool| format!("{:?}", pool.protocol).to_lowercase());
    format!("  port {}: {}; origins {}", port.number, listed(protocols), listed(origins))
}
