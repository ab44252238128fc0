//! `served`, for Nodes. Without it a controller could leave every Node ineligible and call its work complete.

use std::collections::BTreeSet;
use std::net::IpAddr;

use crate::model::checks::SERVED;
use crate::model::objects::Node;
use crate::model::{Violation, listed};

/// With this annotation, initialisation fails by design unless the cloud lists the addresses in it.
pub const PROVIDED_ADDRESS: &str = "alpha.kubernetes.io/provided-node-ip";

/// What the cloud says of the server that a Node's provider ID names.
#[derive(Clone, Copy)]
pub enum Fate {
    Running,
    Stopped,
    Gone,
}

/// `server` is the one that the Node can be initialised from.
pub fn check_initialised(node: &Node, server: &str, names_it: bool) -> Result<(), Violation> {
    match node.has_taint(Node::UNINITIALIZED) {
        true if !node.metadata.annotations.contains_key(PROVIDED_ADDRESS) => {
            Err(unserved(node, &format!("is initialised from server {server}"), "it is still tainted"))
        }
        false if !names_it => Err(unserved(node, &format!("names server {server}"), "it has no provider ID")),
        _ => Ok(()),
    }
}

/// What an initialised Node has to say of its server. Each address comes with whether it is public.
pub fn check_facts(
    node: &Node,
    labels: &[(&str, &str)],
    addresses: &[(IpAddr, bool)],
) -> Result<(), Violation> {
    if node.metadata.annotations.contains_key(PROVIDED_ADDRESS) {
        return Ok(());
    }
    for (key, value) in labels {
        let found = node.metadata.labels.get(*key);
        if found.is_none_or(|found| found != value) {
            return Err(unserved(node, &format!("has the label {key}: {value}"), &listed(found)));
        }
    }
    for (kind, is_public) in [("ExternalIP", true), ("InternalIP", false)] {
        let wanted: BTreeSet<IpAddr> =
            addresses.iter().filter(|own| own.1 == is_public).map(|own| own.0).collect();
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

pub fn check_life_cycle(node: &Node, fate: Fate) -> Result<(), Violation> {
    let is_tainted = node.has_taint(Node::SHUTDOWN);
    match fate {
        Fate::Running | Fate::Stopped if node.is_ready() && is_tainted => {
            Err(unserved(node, "loses the shutdown taint", "it has it"))
        }
        _ if node.is_ready() || node.metadata.is_deleting() => Ok(()),
        Fate::Gone => Err(unserved(node, "is deleted, as its server is gone", "it is still there")),
        Fate::Stopped if !is_tainted => Err(unserved(node, "gets the shutdown taint", "it lacks it")),
        _ => Ok(()),
    }
}

/// The only item, as when a Node without a provider ID is looked up by name.
pub fn sole<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

pub fn unserved(node: &Node, expected: &str, found: &str) -> Violation {
    let name = &node.metadata.name;
    let violation = Violation::new(SERVED, format_args!("node {name} {expected}"), found);
    violation.about(name).about("/servers").about("/devices")
}
