//! `reachable`: once settled, each published address and port leads to a node that serves it, and to no dead one.
//!
//! Not judged: SCTP, what kube-proxy does behind a node port that answers, and whether every eligible node gets its share, which `served` asks.

use lbsim_fakecloud::model::network::POD_LOSS;

use super::{DataPath, Delivery, Health};
use crate::checks::exemptions::Exemption;
use crate::checks::explained::Trouble;
use crate::model::checks::REACHABLE;
use crate::model::objects::{Node, Service};
use crate::model::{Port, Violation, listed};

/// Returns an exemption for each port that falls short with cause.
pub fn check(path: &DataPath, service: &Service, troubles: &[&Trouble]) -> Result<Vec<Exemption>, Violation> {
    if service.ingress().is_empty() {
        return Ok(Vec::new());
    }
    let (restriction, addresses) = (path.restriction(service), path.rules.dialled(service, path.view));
    let mut exemptions = Vec::new();
    for (port, node_port) in service.ports() {
        let connections = path.welcome_connections(service, &restriction, &addresses, port);
        let deliveries = connections.into_iter().map(|own| {
            let mut delivery = Delivery::new(path.cloud.steady_route(own), node_port);
            delivery.failures.retain(|why| !why.ends_with(POD_LOSS));
            delivery
        });
        let nowhere = addresses.is_empty().then(|| Delivery::refused("nothing stands behind its hostname"));
        let Some(delivery) = deliveries.chain(nowhere).find(|own| own.health() != Health::Up) else {
            continue;
        };
        let failed = |expected: &str, found: String| {
            let expected = format!("port {port} of service {} leads {expected}", service.name());
            Violation::new(REACHABLE, expected, found).about(&service.metadata.name)
        };
        // No Warning makes up for traffic that is handed to a stranger.
        if let Some(gone) = delivery.gone.iter().find(|target| !is_a_nodes(path, target)) {
            return Err(failed("to no deleted node", format!("{gone} is still a target")));
        }
        match excuse(path, service, (port, node_port), &delivery, troubles) {
            Some(cause) => exemptions.push(cause),
            None if delivery.nodes.is_empty() => {
                return Err(failed("to a node that serves it", delivery.why()));
            }
            None => {
                let found = format!("beside {}: {}", listed(&delivery.nodes), delivery.why());
                return Err(failed("to no dead target", found));
            }
        }
    }
    Ok(exemptions)
}

fn is_a_nodes(path: &DataPath, target: &str) -> bool {
    let target = target.trim_matches(['[', ']']).parse().ok();
    let nodes = path.view.nodes.values();
    nodes
        .flat_map(|node| node.addresses("ExternalIP").chain(node.addresses("InternalIP")))
        .any(|own| Some(own) == target)
}

fn excuse(
    path: &DataPath,
    service: &Service,
    (port, node_port): (Port, Option<u16>),
    delivery: &Delivery,
    troubles: &[&Trouble],
) -> Option<Exemption> {
    let nodes: Vec<&Node> = path.view.nodes.values().map(AsRef::as_ref).collect();
    let looks_ready = |node: &&Node| {
        let has_address = node.addresses("ExternalIP").chain(node.addresses("InternalIP")).next().is_some();
        node.is_ready() && has_address && !path.cloud.runs(&node.metadata.name)
    };
    if troubles.iter().any(|trouble| trouble.reason.stops(port) && trouble.is_told(path.view)) {
        Some(Exemption::Warned)
    } else if path.rules.leaves_routing_to_user(service, path.view) {
        Some(Exemption::UsersRouting)
    } else if !delivery.nodes.is_empty() && nodes.iter().any(looks_ready) {
        Some(Exemption::NodeLooksReady)
    } else {
        let mut eligible = path.rules.eligible(service, nodes, path.view).into_iter();
        (!eligible.any(|node| path.answers(node, port, node_port))).then_some(Exemption::NoNodeCanServe)
    }
}
