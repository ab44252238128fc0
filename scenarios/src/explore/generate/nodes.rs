//! Nodes: joining, leaving, failing, and being labelled and tainted.

use serde_json::{Value, json};

use super::Draft;
use crate::explore::Topic;
use crate::model::{
    CloudAction, CloudStep, NodeAction, NodeChange, NodeSpec, ObjectRef, Step, Taint, TaintEffect,
};

const NAMES: [&str; 4] = ["node-1", "node-2", "node-3", "node-4"];
const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
const SCALED_DOWN: &str = "ToBeDeletedByClusterAutoscaler";
/// Generators' node selectors use `pool`.
const LABELS: [(&str, &str); 5] =
    [("pool", "a"), ("pool", "a"), ("pool", "b"), (EXCLUDED, ""), (EXCLUDED, "false")];

#[derive(Clone, Copy, PartialEq)]
pub enum Server {
    Present,
    Never,
    Deleted,
}

#[derive(Clone, Copy)]
pub struct NodeState {
    server: Server,
    is_ready: bool,
    has_provider_id: bool,
}

pub fn set_up(draft: &mut Draft) {
    let count =
        if draft.has(Topic::Nodes) { draft.rng.pick([0, 1, 1, 2, 2, 3]) } else { draft.rng.between(1, 3) };
    draft.scenario.nodes = NAMES.iter().take(count).map(|name| join(draft, name)).collect();
    // Some clusters leave their Nodes to the kubelets.
    if !draft.recipe.topics.contains(&Topic::Nodes) || draft.has(Topic::Nodes) && draft.rng.chance(0.15) {
        draft.scenario.controller.args.push("--controllers=service".into());
    }
}

pub fn change(draft: &mut Draft) {
    let present: Vec<String> = draft.nodes.keys().cloned().collect();
    let name = draft.rng.any(&present).filter(|_| draft.rng.chance(0.5));
    let name = name.as_deref().unwrap_or_else(|| draft.rng.pick(NAMES));
    let Some(mut state) = draft.nodes.remove(name) else {
        let node = join(draft, name);
        return draft.push(Step::Node(NodeAction::Add(node)));
    };
    // The controller may have deleted a Node that is not ready and has lost its server.
    let may_be_gone = state.server == Server::Deleted && !state.is_ready;
    let step = |change| Step::Node(NodeAction::Change(change, name.into()));
    let object = ObjectRef { kind: "node".into(), namespace: None, name: name.into() };
    match if may_be_gone { 0 } else { draft.rng.between(0, 9) } {
        0 | 1 => {
            draft.push(step(NodeChange::Remove));
            if draft.rng.chance(0.3) {
                let node = join(draft, name);
                draft.push(Step::Node(NodeAction::Add(node)));
            }
            return;
        }
        2 | 3 if state.server == Server::Present => {
            state.is_ready ^= true;
            draft.push(step(if state.is_ready { NodeChange::Start } else { NodeChange::Stop }));
        }
        2..=4 => {
            state.is_ready ^= true;
            draft.push(step(if state.is_ready { NodeChange::Ready } else { NodeChange::NotReady }));
        }
        5 if let Some(collection) =
            draft.recipe.generator.servers().filter(|_| state.server == Server::Present) =>
        {
            if draft.rng.chance(0.7) {
                state.is_ready = false;
                draft.push(step(NodeChange::NotReady));
            }
            state.server = Server::Deleted;
            let action =
                CloudAction::Delete { matches: json!({ draft.recipe.generator.server_name(): name }) };
            draft.push(Step::Cloud(CloudStep {
                collection: collection.into(),
                action,
                save: None,
                optional: false,
            }));
        }
        6 => {
            // Replacing the list would lift the taint of a node that is not initialised yet.
            draft.push(Step::Settle { within: None });
            let taints =
                draft.rng.pick([json!([{ "key": SCALED_DOWN, "effect": "NoSchedule" }]), Value::Null]);
            draft.patch(object, json!({ "spec": { "taints": taints } }));
        }
        7 => {
            let is_cordoned = draft.rng.chance(0.7);
            draft.patch(object, json!({ "spec": { "unschedulable": is_cordoned } }));
        }
        _ => {
            let (key, value) = draft.rng.pick(LABELS);
            let value = draft.rng.chance(0.7).then_some(value);
            draft.patch(object, json!({ "metadata": { "labels": { key: value } } }));
        }
    }
    draft.nodes.insert(name.into(), state);
}

/// A new node joins, and then each of the old ones leaves.
pub fn roll(draft: &mut Draft) {
    let old: Vec<String> = draft.nodes.keys().cloned().collect();
    let Some(name) = NAMES.into_iter().find(|name| !draft.nodes.contains_key(*name)) else { return };
    let node = join(draft, name);
    draft.push(Step::Node(NodeAction::Add(node)));
    let pause = draft.time([20, 5_000, 30_000]);
    for name in old {
        draft.push(Step::Wait(pause));
        draft.nodes.remove(&name);
        draft.push(Step::Node(NodeAction::Change(NodeChange::Remove, name)));
    }
}

pub fn has_named_server(draft: &Draft) -> bool {
    draft.nodes.values().any(|node| node.server == Server::Present && node.has_provider_id)
}

fn join(draft: &mut Draft, name: &str) -> NodeSpec {
    let mut node = NodeSpec::named(name);
    if draft.has(Topic::Settings) && draft.rng.chance(0.4) {
        node.labels.insert("pool".into(), draft.rng.pick(["a", "b"]).into());
    }
    let quirks = if draft.has(Topic::Nodes) { draft.rng.pick([0, 0, 0, 1, 2]) } else { 0 };
    for _ in 0..quirks {
        match draft.rng.between(0, 10) {
            0 | 1 => node.zone = draft.rng.any(draft.recipe.generator.other_zones()).map(String::from),
            2 => node.private_networks = draft.rng.pick([0, 2, 2]),
            3 => node.control_plane = true,
            4 => node.server = false,
            5 => (node.server, node.provider_id) = (false, Some(format!("elsewhere://{name}"))),
            6 => {
                let key = draft.rng.pick([SCALED_DOWN, "dedicated"]).into();
                node.taints = vec![Taint { key, value: None, effect: TaintEffect::NoSchedule }];
            }
            7 | 8 => _ = node.provider_id.get_or_insert_default(),
            9 => drop(node.labels.insert("kubernetes.io/hostname".into(), format!("{name}-host"))),
            _ => {
                let (key, value) = draft.rng.pick(LABELS);
                node.labels.insert(key.into(), value.into());
            }
        }
    }
    let server = if node.server { Server::Present } else { Server::Never };
    draft.nodes.insert(
        name.into(),
        NodeState { server, is_ready: true, has_provider_id: node.provider_id.is_none() },
    );
    node
}
