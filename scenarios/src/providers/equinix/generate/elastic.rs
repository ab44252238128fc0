//! Addresses that users name and share, and what others do to reservations and BGP sessions.

use serde_json::{Value, json};

use super::{ENDPOINT_TAG, UNRESERVED, find};
use crate::explore::Draft;
use crate::model::{CloudAction, ServiceName};
use crate::providers::equinix::settings::Settings;
use crate::providers::equinix::tags;

const FIELD: &str = "loadBalancerIP";
const IN_USERS_POOL: &str = "203.0.113.252";

pub fn reservation(tags: &[&str]) -> Value {
    json!({ "type": "public_ipv4", "quantity": 1, "metro": "da", "tags": tags })
}

/// Those of a Service `web` in another cluster of the same project.
pub fn another_clusters_tags() -> [String; 3] {
    let namesake = tags::service(&ServiceName { namespace: "default".into(), name: "web".into() });
    [tags::USAGE.into(), namesake, "cluster=00000000-0000-4000-8000-000000000003".into()]
}

pub fn of_another_cluster() -> Value {
    reservation(&another_clusters_tags().each_ref().map(String::as_str))
}

pub fn meddle(draft: &mut Draft, settings: &Settings) {
    // Only the controller's have a description.
    let controllers = json!({ "details": { "$not": null } });
    match draft.rng.between(0, 12) {
        0..=2 => {
            find(draft, "ips", controllers, "found");
            draft.specify(FIELD, Some("${found.address}"));
        }
        3 | 4 => {
            let address = draft.rng.pick([
                "${mine.address}",
                "${mine.address}",
                UNRESERVED,
                IN_USERS_POOL,
                "x",
                "2001:db8::9",
            ]);
            draft.specify(FIELD, Some(address));
        }
        5 => draft.specify(FIELD, None),
        6 | 7 => draft.attempt("ips", CloudAction::Delete { matches: controllers }, None),
        8 => _ = draft.needs("other-cluster"),
        9 => {
            find(draft, "ips", controllers, "found");
            assign(draft, json!({ "id": "${found.id}" }));
        }
        10 => draft.attempt("bgp-sessions", CloudAction::Delete { matches: json!({}) }, None),
        11 => draft.attempt(
            "ips",
            CloudAction::Update { matches: controllers, with: json!({ "tags": [] }) },
            None,
        ),
        _ => {
            let routers = json!({ "peer_ips": ["169.254.255.2"] });
            let with = draft.rng.pick([json!({ "md5_password": "Changed12345" }), routers]);
            // packet-ccm takes the ASNs from its own settings.
            let with =
                if settings.is_packet { with } else { draft.rng.pick([with, json!({ "peer_as": 65531 })]) };
            draft.attempt("bgp-sessions", CloudAction::Update { matches: json!({}), with }, None);
        }
    }
}

pub fn disturb_endpoint(draft: &mut Draft) {
    match draft.rng.chance(0.8) {
        true => assign(draft, json!({ "tags": [ENDPOINT_TAG] })),
        false => draft.specify(FIELD, Some("${endpoint.address}")),
    }
}

/// To one of the first nodes' devices, or to none.
fn assign(draft: &mut Draft, matches: Value) {
    let nodes = draft.scenario.nodes.iter().filter(|node| node.server);
    let mut devices: Vec<Value> = nodes.map(|node| format!("${{nodes.{}.id}}", node.name).into()).collect();
    devices.push(Value::Null);
    let with = json!({ "assigned_to": draft.rng.any(&devices) });
    draft.attempt("ips", CloudAction::Update { matches, with }, None);
}
