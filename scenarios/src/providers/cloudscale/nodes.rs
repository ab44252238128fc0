//! `served`, for Nodes. Without it a controller could leave every Node ineligible and call its pools complete.

use super::inventory::{Inventory, Server, server_uuid};
use crate::checks::Violation;
use crate::checks::names::SERVED;
use crate::objects::Node;

pub fn check_initialised(node: &Node, cloud: &Inventory) -> Result<(), Violation> {
    // With this annotation, initialisation fails by design unless the cloud lists the addresses in it.
    let has_given_address = node.metadata.annotations.contains_key("alpha.kubernetes.io/provided-node-ip");
    match server_of(node, cloud) {
        Some(server) if node.has_taint(Node::UNINITIALIZED) && !has_given_address => {
            Err(unserved(node, &format!("is initialised from server {}", server.uuid), "it is still tainted"))
        }
        Some(server) if !node.has_taint(Node::UNINITIALIZED) && server_uuid(node).is_none() => {
            Err(unserved(node, &format!("names server {}", server.uuid), "it has no provider ID"))
        }
        _ => Ok(()),
    }
}

pub fn check_life_cycle(node: &Node, cloud: &Inventory) -> Result<(), Violation> {
    let is_tainted = node.has_taint(Node::SHUTDOWN);
    match server_uuid(node).map(|uuid| cloud.servers.get(&uuid)) {
        Some(Some(_)) if node.is_ready() && is_tainted => {
            Err(unserved(node, "loses the shutdown taint", "it has it"))
        }
        _ if node.is_ready() || node.metadata.is_deleting() => Ok(()),
        Some(None) => Err(unserved(node, "is deleted, as its server is gone", "it is still there")),
        Some(Some(server)) if server.status == "stopped" && !is_tainted => {
            Err(unserved(node, "gets the shutdown taint", "it lacks it"))
        }
        _ => Ok(()),
    }
}

fn server_of<'a>(node: &Node, cloud: &'a Inventory) -> Option<&'a Server> {
    if !node.spec.provider_id.is_empty() {
        return cloud.servers.get(&server_uuid(node)?);
    }
    let mut namesakes = cloud.servers.values().filter(|server| server.name == node.metadata.name);
    namesakes.next().filter(|_| namesakes.next().is_none())
}

fn unserved(node: &Node, expected: &str, found: &str) -> Violation {
    let name = &node.metadata.name;
    Violation::new(SERVED, format_args!("node {name} {expected}"), found).about(name).about("/servers")
}
