//! Which server stands behind a Node.

use super::inventory::{Inventory, Server, server_uuid};
use crate::checks::nodes::{self, Fate, sole};
use crate::model::Violation;
use crate::model::objects::Node;

pub fn check_initialised(node: &Node, cloud: &Inventory) -> Result<(), Violation> {
    let Some(server) = server_of(node, cloud) else { return Ok(()) };
    // Whoever lifts the taint from a Node that no controller has touched yet gives up its initialisation.
    let is_untouched =
        node.spec.provider_id.is_empty() && !node.metadata.labels.contains_key("topology.kubernetes.io/zone");
    if is_untouched && !node.has_taint(Node::UNINITIALIZED) {
        return Ok(());
    }
    nodes::check_initialised(node, &server.uuid.to_string(), server_uuid(node).is_some())?;
    let zone = server.zone.slug.as_str();
    let labels = [
        ("node.kubernetes.io/instance-type", server.flavor.slug.as_str()),
        ("topology.kubernetes.io/zone", zone),
        ("topology.kubernetes.io/region", zone.trim_end_matches(char::is_numeric)),
    ];
    nodes::check_facts(node, &labels, &Vec::from_iter(server.addresses()))
}

pub fn check_life_cycle(node: &Node, cloud: &Inventory) -> Result<(), Violation> {
    let Some(uuid) = server_uuid(node) else { return Ok(()) };
    let fate = match cloud.servers.get(&uuid) {
        Some(server) if server.status == "stopped" => Fate::Stopped,
        Some(_) => Fate::Running,
        None => Fate::Gone,
    };
    nodes::check_life_cycle(node, fate)
}

/// The one that its provider ID names or, if it has none, the only one of its name.
pub fn server_of<'a>(node: &Node, cloud: &'a Inventory) -> Option<&'a Server> {
    if !node.spec.provider_id.is_empty() {
        return cloud.servers.get(&server_uuid(node)?);
    }
    sole(cloud.servers.values().filter(|server| server.name == node.metadata.name))
}
