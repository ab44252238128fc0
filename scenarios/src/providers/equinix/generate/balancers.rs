//! What others do to managed load balancers. Nothing is renamed, as a name is all that marks an owner.

use serde_json::{Value, json};

use super::{elastic, find};
use crate::explore::Draft;
use crate::model::CloudAction;
use crate::providers::equinix::balancers::ID_ANNOTATION;

const BALANCERS: &str = "load-balancers";

pub fn of_another_cluster() -> Value {
    json!({ "name": elastic::another_clusters_tags().join(":"), "metro": "da" })
}

pub fn meddle(draft: &mut Draft) {
    match draft.rng.between(0, 10) {
        0..=2 => {
            let (collection, matches, with) = draft.rng.pick([
                ("origins", json!({}), json!({ "active": false })),
                ("origins", json!({}), json!({ "port_number": 1 })),
                ("origins", json!({}), json!({ "target": "192.0.2.253" })),
                ("pools", json!({ "name": { "$not": "by-hand" } }), json!({ "protocol": "udp" })),
                ("ports", json!({ "number": 80 }), json!({ "number": 8080 })),
                ("ports", json!({}), json!({ "clear_pools": true })),
            ]);
            draft.attempt(collection, CloudAction::Update { matches, with }, None);
        }
        3..=6 => {
            let collection = draft.rng.pick([BALANCERS, "pools", "ports", "origins"]);
            let matches = draft.rng.pick([json!({}), json!({ "name": { "$not": "front" } })]);
            draft.attempt(collection, CloudAction::Delete { matches }, None);
        }
        7 => {
            find(draft, BALANCERS, controllers(), "stranger");
            let number = draft.rng.pick([80, 443, 8080]);
            let with = json!({
                "loadbalancer_id": "${stranger.id}", "name": "by-hand", "number": number, "pool_ids": ["${pool.id}"],
            });
            draft.attempt("ports", CloudAction::Create { with, owner: None }, None);
        }
        8 => _ = draft.needs("namesake"),
        _ => {
            // A manifest copied from a running Service.
            find(draft, BALANCERS, controllers(), "stranger");
            let id = draft.rng.pick(["${stranger.id}", "${namesake.id}", "loadbal-gone"]);
            draft.annotate(ID_ANNOTATION.into(), id);
        }
    }
}

/// The controller's load balancers are those that get ports.
fn controllers() -> Value {
    json!({ "name": { "$not": "front" }, "ports": [{}] })
}
