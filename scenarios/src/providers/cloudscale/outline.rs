//! A Service's load balancer in words, with nodes by name and nothing that is allocated.

use std::collections::BTreeMap;
use std::net::IpAddr;

use super::inventory::{Balancer, Inventory, Listener};
use super::served::label;
use crate::model::listed;
use crate::model::objects::Service;

pub fn describe(service: &Service, cloud: &Inventory) -> Vec<String> {
    let names = cloud.server_names();
    let mut lines = Vec::new();
    for balancer in cloud.balancers_of(service) {
        lines.push(describe_balancer(service, balancer, cloud));
        let mut listeners: Vec<&Listener> = cloud.listeners(balancer).iter().collect();
        listeners.sort_by_key(|listener| (listener.protocol_port, listener.protocol));
        lines.extend(listeners.into_iter().flat_map(|listener| describe_listener(listener, cloud, &names)));
    }
    lines
}

fn describe_balancer(service: &Service, balancer: &Balancer, cloud: &Inventory) -> String {
    let name = balancer.name.replace(&service.metadata.uid, "<uid>");
    let reach =
        if balancer.vip_addresses.iter().any(|vip| cloud.is_public(vip)) { "public" } else { "private" };
    let holders = cloud.floating_ips.iter().filter_map(|ip| ip.load_balancer.as_ref());
    let floating = match holders.filter(|holder| holder.uuid == balancer.uuid).count() {
        0 => String::new(),
        count => format!(", floating IPs: {count}"),
    };
    format!("load balancer {name}: {} in {}, {reach}{floating}", balancer.flavor.slug, balancer.zone.slug)
}

fn describe_listener(listener: &Listener, cloud: &Inventory, names: &BTreeMap<IpAddr, &str>) -> Vec<String> {
    let mut sources = listener.allowed_cidrs.clone();
    sources.sort();
    let sources = if sources.is_empty() { "anywhere".into() } else { listed(sources) };
    let label = label(listener.protocol, listener.protocol_port);
    let mut lines =
        vec![format!("  listener {label}: from {sources}; timeouts {} ms", listed(listener.timeouts()))];
    let Some(pool) = cloud.pool_of(listener) else { return lines };
    let name_of = |address: IpAddr| names.get(&address).copied().unwrap_or("an unknown server");
    let mut members: Vec<&str> = cloud.members(pool).iter().map(|member| name_of(member.address)).collect();
    members.sort_unstable();
    lines.push(format!(
        "    pool {}: {}, {}; members {}",
        pool.name,
        pool.protocol,
        pool.algorithm,
        listed(members)
    ));
    lines.extend(cloud.monitor(pool).map(|monitor| {
        let [delay, timeout, up, down] = monitor.numbers();
        let http = monitor.http.as_ref().map(|http| format!(" ({http})")).unwrap_or_default();
        format!(
            "    monitor {}{http}: every {delay}s, timeout {timeout}s, up after {up}, down after {down}",
            monitor.kind
        )
    }));
    lines
}
