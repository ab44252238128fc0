//! `served` and `no-leak`, for managed load balancers.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use lbsim_fakecloud::model::cloud::Protocol;
use lbsim_fakecloud::providers::equinix::lbaas_location;

use super::audit::{Audit, leak, quota, trouble, unserved};
use super::inventory::{Balancer, Made, Port};
use super::{nodes, tags};
use crate::checks::explained::{Cause, Reason, Trouble, forwarding, lack_of_ipv4};
use crate::checks::settled::Assessment;
use crate::checks::traffic::Restriction;
use crate::journal::Origin;
use crate::model::objects::{Node, Service};
use crate::model::{Violation, items, listed, text};

pub const ID_ANNOTATION: &str = "equinix.com/loadbalancerID";
const METRO_ANNOTATION: &str = "equinix.com/loadbalancerMetro";

struct WantedPort {
    number: u16,
    protocol: Protocol,
    node_port: u16,
}

struct Targets {
    must: BTreeSet<IpAddr>,
    may: BTreeSet<IpAddr>,
}

pub fn assess(audit: &Audit, metro: &str, assessment: &mut Assessment) {
    let addresses = |is_counted: &dyn Fn(&&Node) -> bool| -> BTreeSet<IpAddr> {
        let nodes = nodes::candidates(audit).filter(is_counted);
        nodes.flat_map(|node| node.addresses("ExternalIP")).filter(IpAddr::is_ipv4).collect()
    };
    // No health check takes a node out, so one that is not ready need not be an origin, and `reachable` minds if it is.
    let targets = Targets { must: addresses(&|node| node.is_ready()), may: addresses(&|_| true) };
    // The ids of the load balancers and pools that have a reason to be.
    let mut in_use: BTreeSet<&str> = BTreeSet::new();
    for &service in &audit.services {
        let closed = Restriction::without_filter(service, audit.view).reason_to_close();
        let ports = closed.or_else(|| lack_of_ipv4(service)).map_or_else(|| wanted_ports(service), Err);
        let local = service.is_local().then(|| local_targets(audit, service, &targets));
        let targets = local.as_ref().unwrap_or(&targets);
        assessment.troubles.extend(shortfalls(audit, service, targets));
        match ports.and_then(|ports| Ok((ports, linked(audit, service)?))) {
            Ok((ports, Some(balancer))) => {
                assessment.violations.extend(stray_port(audit, service, balancer, &ports));
                let verdict = check_balancer(audit, service, balancer, metro)
                    .and_then(|()| check_ports(audit, service, balancer, &ports, targets))
                    .and_then(|()| check_status(service, balancer));
                assessment.violations.extend(verdict.err());
                in_use.insert(&balancer.id);
                in_use.extend(
                    audit.cloud.ports(balancer).iter().flat_map(|port| &port.pool_ids).map(String::as_str),
                );
            }
            Ok((_, None)) => {
                match why_it_has_none(audit, service) {
                    Ok(trouble) => assessment.troubles.push(trouble),
                    Err(violation) => assessment.violations.push(violation),
                }
                in_use.extend(named_for(audit, service).filter(|id| audit.cloud.pools.contains_key(*id)));
            }
            Err(reason) => {
                // A port cannot be opened while it is unclear what the load balancer is to be.
                let balancer = named_for(audit, service).find_map(|id| audit.cloud.balancers.get(id));
                // What it has is still published.
                let own = linked(audit, service).ok().flatten();
                assessment.violations.extend(own.and_then(|own| check_status(service, own).err()));
                let is_built = |port: &crate::model::Port| {
                    let built = balancer
                        .into_iter()
                        .flat_map(|own| audit.cloud.ports(own))
                        .filter(|own| own.number == port.number);
                    built.flat_map(|own| audit.cloud.pools_of(own)).any(|pool| pool.protocol == port.protocol)
                };
                let unbuilt: Vec<_> =
                    service.ports().map(|(port, _)| port).filter(|port| !is_built(port)).collect();
                let others =
                    [wanted_ports(service).err(), lack_of_ipv4(service), linked(audit, service).err()]
                        .into_iter()
                        .flatten();
                let reasons = [reason].into_iter().chain(others).map(|own| own.stopping(unbuilt.clone()));
                assessment.troubles.extend(reasons.map(|reason| trouble(service, reason, Cause::Service)));
                // A controller may meet this obstacle first.
                assessment
                    .troubles
                    .extend(balancer.is_none().then(|| why_it_has_none(audit, service).ok()).flatten());
                in_use.extend(named_for(audit, service));
            }
        }
    }
    let balancers = audit.cloud.balancers.values().map(|own| ("load balancer", own.by, &own.id));
    let all = balancers.chain(audit.cloud.pools.values().map(|pool| ("pool", pool.by, &pool.id)));
    let strays = all.filter(|(_, by, id)| *by == Origin::Controller && !in_use.contains(id.as_str()));
    assessment.orphans.extend(strays.map(|(kind, _, id)| leak(kind, id)));
}

/// Only the nodes with a pod must be origins. One that is being scaled down may stay for the sake of its own.
fn local_targets(audit: &Audit, service: &Service, all: &Targets) -> Targets {
    let slices = audit.view.objects("EndpointSlice").filter(|slice| {
        slice["metadata"]["namespace"] == service.metadata.namespace
            && slice["metadata"]["labels"]["kubernetes.io/service-name"] == service.metadata.name
    });
    let names =
        slices.flat_map(|slice| items(&slice["endpoints"])).map(|endpoint| text(&endpoint["nodeName"]));
    let nodes: Vec<_> = names.filter_map(|name| audit.view.nodes.get(name)).collect();
    let addresses = |nodes: &mut dyn Iterator<Item = &&Arc<Node>>| -> BTreeSet<IpAddr> {
        nodes.flat_map(|node| node.addresses("ExternalIP")).collect()
    };
    let draining =
        addresses(&mut nodes.iter().filter(|node| node.has_taint("ToBeDeletedByClusterAutoscaler")));
    let may = if all.may.is_empty() { BTreeSet::new() } else { &all.may | &draining };
    Targets { must: &all.must & &addresses(&mut nodes.iter()), may }
}

fn wanted_ports(service: &Service) -> Result<Vec<WantedPort>, Reason> {
    let mut wanted: Vec<WantedPort> = Vec::new();
    for port in &service.spec.ports {
        let number = port.port;
        let (protocol, node_port) = forwarding(port)?;
        if wanted.iter().any(|other| other.number == number) {
            return Err(Reason::new(
                format_args!("port {number} is both TCP and UDP"),
                [format!("port {number}"), format!("{number}/")],
            ));
        }
        wanted.push(WantedPort { number, protocol, node_port });
    }
    Ok(wanted)
}

fn name_for(audit: &Audit, service: &Service) -> String {
    format!("{}:{}:{}", tags::USAGE, tags::service(&service.name()), audit.cluster_tag)
}

/// A name that goes on in any other way has another class in it, and is another controller's.
fn bears(name: &str, prefix: &str) -> bool {
    let is_suffix = |rest: &str| [":", "-pool-", "-port-"].iter().any(|start| rest.starts_with(start));
    name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || is_suffix(rest))
}

/// The ids of the load balancers and pools that bear the Service's name.
fn named_for<'a>(audit: &'a Audit, service: &Service) -> impl Iterator<Item = &'a str> + use<'a> {
    let prefix = name_for(audit, service);
    let balancers =
        audit.cloud.balancers.values().filter(|own| is_made_for(audit, own, &prefix)).map(|own| &own.id);
    let pools = audit.cloud.pools.values().filter(|pool| bears(&pool.name, &prefix)).map(|pool| &pool.id);
    Vec::from_iter(balancers.chain(pools).map(String::as_str)).into_iter()
}

/// One that a controller made stays the Service's under any name, for as long as its ports say whose it is.
fn is_made_for(audit: &Audit, balancer: &Made<Balancer>, prefix: &str) -> bool {
    bears(&balancer.name, prefix)
        || balancer.by == Origin::Controller
            && audit.cloud.ports(balancer).iter().any(|port| bears(&port.name, prefix))
}

/// The load balancer that the Service's annotation names, or why it may not have that one.
pub fn linked<'a>(audit: &'a Audit, service: &Service) -> Result<Option<&'a Made<Balancer>>, Reason> {
    if audit.settings.is_mirror(service) {
        return Ok(audit
            .settings
            .control_plane_balancer
            .as_ref()
            .and_then(|id| audit.cloud.balancers.get(id)));
    }
    match service.annotation(ID_ANNOTATION).and_then(|id| audit.cloud.balancers.get(id)) {
        Some(balancer) if !is_made_for(audit, balancer, &name_for(audit, service)) => {
            Err(Reason::new(format_args!("the load balancer {} is not its own", balancer.id), [&balancer.id]))
        }
        balancer => Ok(balancer),
    }
}

fn why_it_has_none(audit: &Audit, service: &Arc<Service>) -> Result<Trouble, Violation> {
    let has_unlinked = named_for(audit, service).any(|id| audit.cloud.balancers.contains_key(id));
    let reason = match audit.settings.is_mirror(service) {
        true => Reason::new("the control plane's load balancer does not exist", ["load balancer"]),
        false if audit.is_quota_used_up() && !has_unlinked => quota(),
        false => {
            return Err(unserved(service, format_args!("a load balancer, named by {ID_ANNOTATION}"), "none"));
        }
    };
    match service.ingress() {
        [] => Ok(trouble(service, reason, Cause::World)),
        stale => Err(unserved(service, format_args!("an empty status, as {}", reason.text), listed(stale))),
    }
}

fn check_balancer(
    audit: &Audit,
    service: &Service,
    balancer: &Made<Balancer>,
    metro: &str,
) -> Result<(), Violation> {
    if balancer.by == Origin::Controller && Some(balancer.location.id.as_str()) != lbaas_location(metro) {
        return Err(unserved(service, format_args!("a load balancer in {metro}"), &balancer.location.name));
    }
    if !audit.settings.is_mirror(service) && service.annotation(METRO_ANNOTATION).is_none() {
        return Err(unserved(service, format_args!("the annotation {METRO_ANNOTATION}"), "none"));
    }
    Ok(())
}

fn check_status(service: &Service, balancer: &Balancer) -> Result<(), Violation> {
    if !balancer.ips.is_empty() && service.addresses().eq(balancer.ips.iter().copied()) {
        return Ok(());
    }
    let expected = format!("its load balancer's addresses ({}) in its status", listed(&balancer.ips));
    Err(unserved(service, expected, listed(service.ingress())).about(&balancer.id))
}

fn stray_port(
    audit: &Audit,
    service: &Service,
    balancer: &Balancer,
    wanted: &[WantedPort],
) -> Option<Violation> {
    let may_stay = |port: &&Made<Port>| {
        wanted.iter().any(|own| own.number == port.number)
            || audit.settings.is_mirror(service) && port.by == Origin::Foreign
    };
    let stray = audit.cloud.ports(balancer).iter().find(|port| !may_stay(port))?;
    Some(leak("port", &format!("{} of {}", stray.number, balancer.id)).about(&stray.id))
}

fn check_ports(
    audit: &Audit,
    service: &Service,
    balancer: &Balancer,
    wanted: &[WantedPort],
    targets: &Targets,
) -> Result<(), Violation> {
    let is_lent = audit.settings.is_mirror(service);
    let ports = audit.cloud.ports(balancer);
    for own in wanted {
        let wrong = |expected: String, found: String| {
            unserved(service, format_args!("port {} {expected}", own.number), found).about(&balancer.id)
        };
        let port = ports.iter().find(|port| port.number == own.number);
        let port = port.ok_or_else(|| wrong("on its load balancer".into(), "no such port".into()))?;
        let protocols: Vec<Protocol> = audit.cloud.pools_of(port).map(|pool| pool.protocol).collect();
        if protocols != [own.protocol] && !(is_lent && protocols.contains(&own.protocol)) {
            return Err(wrong(format!("with one {:?} pool", own.protocol), format!("{protocols:?}")));
        }
        check_targets(audit, port, own.node_port, targets, is_lent).map_err(|found| {
            wrong(format!("with origins at {} on port {}", listed(&targets.must), own.node_port), found)
        })?;
    }
    Ok(())
}

/// With no eligible node, any origins will do. The error lists them all.
fn check_targets(
    audit: &Audit,
    port: &Port,
    node_port: u16,
    wanted: &Targets,
    is_lent: bool,
) -> Result<(), String> {
    let all = || audit.cloud.targets_of(port);
    let working = || all().filter(|own| own.active && own.port_number == node_port);
    let mut seen = BTreeSet::new();
    let are_right = all().filter(|own| !(is_lent && own.by == Origin::Foreign)).all(|own| {
        own.port_number == node_port
            && (wanted.may.is_empty() || wanted.may.contains(&own.target))
            && seen.insert(own.target)
    });
    if are_right && wanted.must.is_subset(&working().map(|own| own.target).collect()) {
        return Ok(());
    }
    let state = |is_active| if is_active { "" } else { " (inactive)" };
    Err(listed(all().map(|own| format!("{}:{}{}", own.target, own.port_number, state(own.active)))))
}

/// What a Service asks for that a working load balancer does not give it.
fn shortfalls(audit: &Audit, service: &Arc<Service>, targets: &Targets) -> Vec<Trouble> {
    let local =
        Reason::new("managed load balancers have no health checks", ["externalTrafficPolicy", "local"])
            .optional();
    let no_node =
        Reason::new("no eligible node is ready, with a public address", ["node"]).stopping_everything();
    // Under `Local`, a node that is being scaled down still serves its pods.
    let no_node = if targets.may.is_empty() && !service.is_local() { no_node } else { no_node.optional() };
    let reasons = [
        (service.is_local(), local, Cause::Service),
        (targets.must.is_empty(), no_node, Cause::World),
        (audit.is_quota_used_up() && service.ingress().is_empty(), quota().optional(), Cause::World),
    ];
    reasons
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, own, cause)| trouble(service, own, cause))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::bears;

    #[test]
    fn a_class_that_begins_like_ours_is_another() {
        let ours = "cluster=1/example.com/lb";
        assert!(["", ":80", "-pool-80", "-port-80"].iter().all(|rest| bears(&format!("{ours}{rest}"), ours)));
        assert!(["2", "-internal", "/b"].iter().all(|rest| !bears(&format!("{ours}{rest}"), ours)));
    }
}
