//! `served`, for the control plane: the mirror of `default/kubernetes`, and who holds its Elastic IP.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde_json::Value;

use super::audit::{Audit, unserved};
use super::balancers::ID_ANNOTATION;
use super::inventory::{Reservation, device_id};
use crate::journal::View;
use crate::model::checks::SERVED;
use crate::model::objects::{Node, Service};
use crate::model::{ServiceName, Violation, items, listed, text};

const ROLES: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];
const POOL_ANNOTATION: &str = "metallb.universe.tf/address-pool";
const NO_POOL: &str = "disabled-metallb-do-not-use-any-address-pool";

/// The control plane's Elastic IP.
pub fn reservation<'a>(audit: &'a Audit) -> Option<&'a Reservation> {
    let tag = audit.settings.eip_tag.as_ref()?;
    audit.cloud.reservations.iter().map(|own| &**own).find(|own| own.has_tag(tag) && own.address.is_some())
}

pub fn check(audit: &Audit) -> Result<(), Violation> {
    let (settings, reservation) = (audit.settings, reservation(audit));
    let has_endpoint = reservation.is_some() || settings.control_plane_balancer.is_some();
    let Some(name) = settings.mirror().filter(|_| has_endpoint) else { return Ok(()) };
    let service = audit.view.services.get(&name).filter(|service| !service.metadata.is_deleting());
    let service =
        service.ok_or_else(|| wrong(&name, format_args!("service {name} exists"), "it does not"))?;
    check_service(audit, service)?;
    check_endpoints(audit.view, &name)?;
    match reservation {
        Some(reservation) => {
            check_address(service, reservation).and_then(|()| check_holder(audit, reservation))
        }
        None if service.annotation(ID_ANNOTATION) == settings.control_plane_balancer.as_deref() => Ok(()),
        None => Err(unserved(service, format_args!("the configured {ID_ANNOTATION}"), "another, or none")),
    }
}

fn check_service(audit: &Audit, service: &Service) -> Result<(), Violation> {
    let first_port =
        |namespace, name| find(audit.view, "Service", namespace, name)["spec"]["ports"][0].clone();
    let target = first_port("default", "kubernetes")["targetPort"].take();
    let port = audit.settings.api_server_port.map_or(target.clone(), Value::from);
    let found = first_port(&service.metadata.namespace, &service.metadata.name);
    if found["port"] != port || found["targetPort"] != target {
        return Err(unserved(service, format_args!("port {port}, which leads to {target}"), found));
    }
    if !service.is_load_balancer() || !service.spec.selector.is_empty() {
        let found = format!("a {} that selects {:?}", service.spec.kind, service.spec.selector);
        return Err(unserved(service, "the type LoadBalancer and no selector", found));
    }
    Ok(())
}

fn check_endpoints(view: &View, mirror: &ServiceName) -> Result<(), Violation> {
    let of_endpoints = |namespace, name| {
        let subsets = items(&find(view, "Endpoints", namespace, name)["subsets"]);
        BTreeSet::from_iter(subsets.flat_map(|own| pairs(items(&own["addresses"]).map(|it| &it["ip"]), own)))
    };
    let slices = view.objects("EndpointSlice").filter(|slice| {
        let metadata = &slice["metadata"];
        metadata["namespace"] == mirror.namespace
            && metadata["labels"]["kubernetes.io/service-name"] == mirror.name
    });
    let of_slices = slices.flat_map(|slice| {
        let ready = items(&slice["endpoints"]).filter(|endpoint| endpoint["conditions"]["ready"] != false);
        pairs(ready.flat_map(|endpoint| items(&endpoint["addresses"])), slice)
    });
    let source = of_endpoints("default", "kubernetes");
    let copies =
        [("Endpoints", of_endpoints(&mirror.namespace, &mirror.name)), ("slices", of_slices.collect())];
    match copies.into_iter().find(|(_, copy)| *copy != source) {
        Some((kind, copy)) => {
            let expected = format!("the {kind} of {mirror} are those of kubernetes: {}", listed(source));
            Err(wrong(mirror, expected, listed(copy)))
        }
        None => Ok(()),
    }
}

/// Each address with each port of the subset or slice that holds it.
fn pairs<'a>(addresses: impl Iterator<Item = &'a Value>, holder: &Value) -> Vec<String> {
    let with_ports =
        |address| items(&holder["ports"]).map(move |port| format!("{}:{}", text(address), port["port"]));
    addresses.flat_map(with_ports).collect()
}

fn check_address(service: &Service, reservation: &Reservation) -> Result<(), Violation> {
    let address = listed(reservation.address);
    let is_external = service.ingress().is_empty() && service.spec.external_ips == [address.clone()];
    if service.spec.load_balancer_ip != address
        || !(is_external || service.addresses().eq(reservation.address))
    {
        let found = format!("{:?} and {}", service.spec.load_balancer_ip, listed(service.ingress()));
        return Err(unserved(
            service,
            format_args!("{address} as its loadBalancerIP, and as its status or external IP"),
            found,
        ));
    }
    match service.annotation(POOL_ANNOTATION) {
        Some(NO_POOL) => Ok(()),
        found => Err(unserved(service, "the annotation that keeps MetalLB away", listed(found))),
    }
}

fn check_holder(audit: &Audit, reservation: &Reservation) -> Result<(), Violation> {
    let is_healthy = |node: &&Node| {
        let device = audit.cloud.device_of(node).filter(|device| device.state == "active");
        ROLES.iter().any(|role| node.metadata.labels.contains_key(*role))
            && node.is_ready()
            && !node.metadata.is_deleting()
            && device.is_some_and(|it| reservation.metro.as_ref().is_none_or(|own| own.code == it.metro.code))
    };
    let mut fit: Vec<&Node> = audit.view.nodes.values().map(AsRef::as_ref).filter(is_healthy).collect();
    if fit.iter().any(|node| !node.spec.unschedulable) {
        fit.retain(|node| !node.spec.unschedulable);
    }
    // The other addresses of a block are the user's to assign.
    let holders: Vec<&str> = (reservation.assignments.iter())
        .filter(|own| Some(own.address) == reservation.address)
        .map(|own| own.assigned_to.id())
        .collect();
    let hostnames = |ids: &[&str]| {
        listed(ids.iter().filter_map(|id| audit.cloud.devices.get(*id)).map(|own| &own.hostname))
    };
    let placed = &audit.history.assigned_by_controller;
    let made =
        reservation.assignments.iter().filter(|own| placed.contains(&own.id)).map(|own| own.assigned_to.id());
    if let made @ [_, _, ..] = &Vec::from_iter(made)[..] {
        let expected = "the control plane's reservation is assigned once";
        return Err(Violation::new(SERVED, expected, format_args!("to {}", hostnames(made))).about("/ips"));
    }
    if fit.is_empty() || fit.iter().any(|node| device_id(node) == holders.first().copied()) {
        return Ok(());
    }
    let names = listed(fit.iter().map(|node| &node.metadata.name));
    let expected = format!("the control plane's address is assigned to one of {names}");
    Err(Violation::new(SERVED, expected, hostnames(&holders)).about("/ips").about("/healthz"))
}

fn find<'a>(view: &'a View, kind: &str, namespace: &str, name: &str) -> &'a Value {
    let is_it = |metadata: &Value| metadata["namespace"] == namespace && metadata["name"] == name;
    view.objects(kind).find(|object| is_it(&object["metadata"])).map_or(&Value::Null, AsRef::as_ref)
}

fn wrong(mirror: &ServiceName, expected: impl Display, found: impl Display) -> Violation {
    Violation::new(SERVED, expected, found).about(&mirror.name)
}
