//! Which device stands behind a Node, and what the Node should say of it.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::audit::Audit;
use super::inventory::{Device, Inventory, device_id};
use crate::checks::Violation;
use crate::objects::{Node, listed};
use crate::providers::nodes::{self, Fate, PROVIDED_ADDRESS, sole, unserved};

/// The nodes that take traffic, over BGP or from a managed load balancer.
pub fn candidates<'a>(audit: &'a Audit) -> impl Iterator<Item = &'a Node> {
    audit.view.nodes.values().map(AsRef::as_ref).filter(|node: &&Node| {
        (audit.settings.is_packet || node.may_be_balanced())
            && device_id(node).is_some()
            && audit.settings.node_selector.matches(&node.metadata.labels)
    })
}

pub fn check_initialised(node: &Node, cloud: &Inventory) -> Result<(), Violation> {
    let Some(device) = device_for(node, cloud).filter(|device| device.is_usable()) else { return Ok(()) };
    nodes::check_initialised(node, &device.id, device_id(node).is_some())?;
    if node.metadata.annotations.contains_key(PROVIDED_ADDRESS) {
        return Ok(());
    }
    let labels = [
        ("node.kubernetes.io/instance-type", &device.plan.slug),
        ("topology.kubernetes.io/region", &device.metro.code),
    ];
    for (key, value) in labels {
        let found = node.metadata.labels.get(key);
        if found != Some(value) {
            return Err(unserved(node, &format!("has the label {key}: {value}"), &listed(found)));
        }
    }
    check_addresses(node, device, cloud)
}

fn check_addresses(node: &Node, device: &Device, cloud: &Inventory) -> Result<(), Violation> {
    let elastic = cloud.reservations.iter().flat_map(|reservation| &reservation.assignments);
    let all = device.own_addresses().chain(elastic.filter(|own| own.assigned_to.id() == device.id));
    let (public, private): (Vec<_>, Vec<_>) = all.partition(|own| own.public);
    for (kind, own) in [("ExternalIP", public), ("InternalIP", private)] {
        let wanted: BTreeSet<IpAddr> = own.iter().map(|own| own.address).collect();
        if wanted != node.addresses(kind).collect() {
            return Err(unserved(
                node,
                &format!("has the {kind} {}", listed(wanted)),
                &listed(node.addresses(kind)),
            ));
        }
    }
    Ok(())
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

fn device_for<'a>(node: &Node, cloud: &'a Inventory) -> Option<&'a Device> {
    if !node.spec.provider_id.is_empty() {
        return cloud.device_of(node);
    }
    sole(cloud.devices.values().filter(|device| device.hostname == node.metadata.name))
        .map(|device| &**device)
}
