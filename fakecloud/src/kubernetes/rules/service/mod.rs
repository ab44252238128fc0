//! The rules for Services, on a dual-stack cluster whose first family is IPv4.

mod addresses;
mod node_ports;
mod validate;

use std::collections::BTreeSet;
use std::net::IpAddr;

use rand::rngs::ChaCha8Rng;
use serde_json::{Value, json};

pub use self::validate::{validate, validate_status};
use crate::kubernetes::error::{Causes, Result};
use crate::kubernetes::json::{Json, each_mut};
use crate::kubernetes::kinds::Kind;

/// What stored Services hold. It changes only with the store, so a refused write leaks nothing.
#[derive(Default)]
pub struct Allocations {
    addresses: BTreeSet<IpAddr>,
    node_ports: BTreeSet<i64>,
}

impl Allocations {
    pub fn update(&mut self, before: Option<&Value>, after: Option<&Value>) {
        if let Some(spec) = before.map(|service| &service["spec"]) {
            addresses::held_by(spec).for_each(|address| _ = self.addresses.remove(&address));
            node_ports::held_by(spec).for_each(|port| _ = self.node_ports.remove(&port));
        }
        if let Some(spec) = after.map(|service| &service["spec"]) {
            self.addresses.extend(addresses::held_by(spec));
            self.node_ports.extend(node_ports::held_by(spec));
        }
    }
}

pub fn set_defaults(service: &mut Value) {
    let spec = &mut service["spec"];
    spec.set_default("type", "ClusterIP");
    spec.set_default("sessionAffinity", "None");
    if spec["sessionAffinity"] == "None" {
        spec.unset("sessionAffinityConfig");
    } else if spec["sessionAffinity"] == "ClientIP" {
        spec["sessionAffinityConfig"]["clientIP"].set_default("timeoutSeconds", 10_800);
    }
    for port in each_mut(spec, "ports") {
        port.set_default("protocol", "TCP");
        port.set_default("targetPort", port["port"].clone());
    }
    if is_external(spec) {
        spec.set_default("externalTrafficPolicy", "Cluster");
    }
    if has_cluster_ip(spec) {
        spec.set_default("internalTrafficPolicy", "Cluster");
    } else {
        spec.unset("internalTrafficPolicy");
    }
    if is_load_balancer(spec) {
        spec.set_default("allocateLoadBalancerNodePorts", true);
        for ingress in ingress_mut(service).iter_mut().filter(|ingress| ingress["ip"].is_string()) {
            ingress.set_default("ipMode", "VIP");
        }
    }
}

/// As servers before 1.30 do.
pub fn drop_ip_mode(service: &mut Value) {
    ingress_mut(service).iter_mut().for_each(|ingress| ingress.unset("ipMode"));
}

/// Gives a Service the address and ports that it needs, and takes away what its new type has no use for.
pub fn allocate(
    kind: &Kind,
    service: &mut Value,
    old: Option<&Value>,
    taken: &Allocations,
    rng: &mut ChaCha8Rng,
) -> Result<()> {
    let name = service.name().to_owned();
    let (spec, old) = (&mut service["spec"], old.map(|old| &old["spec"]));
    let mut causes = Causes::default();
    addresses::allocate(spec, old, &taken.addresses, rng, &mut causes)?;
    if causes.is_empty() {
        node_ports::allocate(spec, old, &taken.node_ports, rng, &mut causes)?;
    }
    causes.finish(kind, &name)?;
    if let Some(old) = old {
        drop_leftovers(spec, old);
    }
    if !is_load_balancer(spec) {
        service["status"].set("loadBalancer", json!({}));
    }
    Ok(())
}

/// Clears the fields that only the old type could have, unless the same request changed them.
fn drop_leftovers(spec: &mut Value, old: &Value) {
    type Applies = fn(&Value) -> bool;
    const FIELDS: [(Applies, &[&str]); 7] = [
        (has_cluster_ip, &["clusterIP", "clusterIPs"]),
        (has_cluster_ip, &["ipFamilies"]),
        (has_cluster_ip, &["ipFamilyPolicy"]),
        (has_health_check, &["healthCheckNodePort"]),
        (is_load_balancer, &["allocateLoadBalancerNodePorts"]),
        (is_load_balancer, &["loadBalancerClass"]),
        (is_external, &["externalTrafficPolicy"]),
    ];
    for (applies, fields) in FIELDS {
        if applies(old) && !applies(spec) && fields.iter().all(|field| spec[field] == old[field]) {
            fields.iter().for_each(|field| spec.unset(field));
        }
    }
    let had = |port| node_ports::of_ports(old).any(|held| held == port);
    if has_node_ports(old) && !has_node_ports(spec) && node_ports::of_ports(spec).all(had) {
        each_mut(spec, "ports").iter_mut().for_each(|port| port.unset("nodePort"));
    }
}

fn ingress_mut(service: &mut Value) -> &mut [Value] {
    each_mut(&mut service["status"]["loadBalancer"], "ingress")
}

fn is_load_balancer(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

fn is_headless(spec: &Value) -> bool {
    spec["clusterIP"] == "None"
}

/// Whether traffic can arrive from outside the cluster.
fn is_external(spec: &Value) -> bool {
    has_node_ports(spec) || spec["type"] == "ClusterIP" && spec["externalIPs"].is_array()
}

fn has_cluster_ip(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

fn has_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort" || is_load_balancer(spec)
}

fn has_health_check(spec: &Value) -> bool {
    is_load_balancer(spec) && spec["externalTrafficPolicy"] == "Local"
}
