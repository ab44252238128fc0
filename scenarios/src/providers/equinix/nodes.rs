//! Which device stands behind a Node, and what the Node should say of it.

use super::audit::Audit;
use super::inventory::{Device, Inventory, device_id};
use super::settings::{Mode, Settings};
use crate::checks::nodes::{self, Fate, sole};
use crate::model::Violation;
use crate::model::objects::Node;

/// The nodes that take traffic, over BGP or from a managed load balancer.
pub fn candidates<'a>(audit: &'a Audit) -> impl Iterator<Item = &'a Node> {
    audit.view.nodes.values().map(AsRef::as_ref).filter(|node| is_candidate(node, audit.settings))
}

pub fn is_candidate(node: &Node, settings: &Settings) -> bool {
    // MetalLB ignores the value of this label.
    let is_silent = matches!(settings.mode, Mode::Resources { .. })
        && node.metadata.labels.contains_key("node.kubernetes.io/exclude-from-external-load-balancers");
    !is_silent
        && (settings.is_packet || node.may_be_balanced())
        && device_id(node).is_some()
        && settings.node_selector.matches(&node.metadata.labels)
}

pub fn check_initialised(node: &Node, cloud: &Inventory) -> Result<(), Violation> {
    let Some(device) = device_for(node, cloud).filter(|device| device.is_usable()) else { return Ok(()) };
    nodes::check_initialised(node, &device.id, device_id(node).is_some())?;
    let labels = [
        ("node.kubernetes.io/instance-type", device.plan.slug.as_str()),
        ("topology.kubernetes.io/region", device.metro.code.as_str()),
    ];
    let elastic = cloud.reservations.iter().flat_map(|reservation| &reservation.assignments);
    let all = device.own_addresses().chain(elastic.filter(|own| own.assigned_to.id() == device.id));
    nodes::check_facts(node, &labels, &Vec::from_iter(all.map(|own| (own.address, own.public))))
}

pub fn check_life_cycle(node: &Node, cloud: &Inventory) -> Result<(), Violation> {
    let Some(id) = device_id(node) else { return Ok(()) };
    match cloud.devices.get(id).map(|device| device.state.as_str()) {
        // The API answers 403, which says nothing.
        Some("failed") => Ok(()),
        Some("inactive") => nodes::check_life_cycle(node, Fate::Stopped),
        Some(_) => nodes::check_life_cycle(node, Fate::Running),
        None => nodes::check_life_cycle(node, Fate::Gone),
    }
}

/// Whether a device shows that the project is the cluster's. Names count only where no Node has an ID.
pub fn prove_project(audit: &Audit) -> bool {
    let nodes = || audit.view.nodes.values();
    let has_ids = nodes().any(|node| device_id(node).is_some());
    nodes()
        .filter(|node| !has_ids || device_id(node).is_some())
        .any(|node| device_for(node, &audit.cloud).is_some())
}

fn device_for<'a>(node: &Node, cloud: &'a Inventory) -> Option<&'a Device> {
    if !node.spec.provider_id.is_empty() {
        return cloud.device_of(node);
    }
    sole(cloud.devices.values().filter(|device| device.hostname == node.metadata.name))
        .map(|device| &**device)
}
