//! A scenario's nodes: a Node object as a kubelet would register it, and a fake server behind it.

use std::time::Duration;

use lbsim_fakecloud::model::cloud::{ServerError, ServerSpec};
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use super::Halt;
use super::world::World;
use crate::model::checks::STEP;
use crate::model::objects::Node;
use crate::model::{NodeAction, NodeChange, NodeSpec, Violation, assumed};

const KUBELET_LABELS: [(&str, &str); 4] = [
    ("kubernetes.io/os", "linux"),
    ("kubernetes.io/arch", "amd64"),
    ("beta.kubernetes.io/os", "linux"),
    ("beta.kubernetes.io/arch", "amd64"),
];
const EVICTION_RETRY: Duration = Duration::from_secs(5);

impl World<'_> {
    pub async fn change_nodes(&self, action: &NodeAction) -> Result<(), Halt> {
        let (change, name) = match action {
            NodeAction::Add(node) => return self.add_node(node).await,
            NodeAction::Change(change, name) => (*change, name),
        };
        let path = node_path(name);
        let server = self.memory.borrow().servers.get(name).map(|server| server.id.clone());
        let has_node = self.cluster.editor.client.get(&path).await?.is_some();
        match (change, server) {
            (_, None) if !has_node => {
                return Err(Violation::new(STEP, format!("a node {name}"), "none").into());
            }
            (NodeChange::Remove, server) => {
                if has_node {
                    self.cluster.editor.delete(&path).await?;
                }
                self.memory.borrow_mut().servers.remove(name);
                // The scenario may have deleted the server already, through the provider's API.
                let _ = server.map(|id| self.cloud.fake.remove_server(&id));
                return Ok(());
            }
            (NodeChange::Stop | NodeChange::Start | NodeChange::Crash, server) => {
                let id = server.ok_or_else(|| ServerError::UnknownServer(name.clone())).map_err(refused)?;
                self.cloud.fake.set_server_running(&id, change == NodeChange::Start).map_err(refused)?;
                self.cluster.pods.lock().set_server_running(name, change == NodeChange::Start);
                if change == NodeChange::Crash {
                    sleep(assumed::node_monitor_grace(self.scenario().kubernetes.minor)).await;
                }
            }
            (NodeChange::Cordon | NodeChange::Uncordon | NodeChange::Drain, _) => {
                let merge = json!({ "spec": { "unschedulable": change != NodeChange::Uncordon } });
                self.cluster.editor.patch(&path, &merge).await?;
                return if change == NodeChange::Drain { Ok(self.drain(name).await??) } else { Ok(()) };
            }
            (NodeChange::Ready | NodeChange::NotReady, _) => {}
        }
        let is_ready = matches!(change, NodeChange::Ready | NodeChange::Start);
        Ok(self.cluster.editor.patch(&path, &json!({ "status": self.readiness(is_ready) })).await?)
    }

    /// Evicts a cordoned node's pods, and tries again as kubectl does. The inner error is why that never ends.
    pub async fn drain(&self, node: &str) -> Result<Result<(), Violation>, Halt> {
        self.cluster.catch_up_pods().await?;
        let (mut stuck_since, deadline) = (Instant::now(), self.deadline_for_pods());
        loop {
            let evicted = self.cluster.pods.lock().evict_from(node);
            self.cluster.pods.catch_up();
            let (why, pause) = match evicted {
                Ok(0) => return Ok(Ok(())),
                Ok(left) => {
                    (format!("{left} of its pods never stop, as no kubelet confirms that"), self.pace.tick)
                }
                Err(refusal) => (refusal.to_string(), EVICTION_RETRY),
            };
            if self.cluster.pods.lock().is_busy() && Instant::now() < deadline {
                stuck_since = Instant::now();
            } else if stuck_since.elapsed() > 2 * EVICTION_RETRY {
                return Ok(Err(Violation::new(STEP, format_args!("node {node} is drained"), why)));
            }
            sleep(pause).await;
        }
    }

    pub async fn add_node(&self, node: &NodeSpec) -> Result<(), Halt> {
        let name = &node.name;
        if self.cluster.editor.client.get(&node_path(name)).await?.is_some() {
            return Err(
                Violation::new(STEP, format!("{name} is a new node"), "the cluster has it already").into()
            );
        }
        let has_server = self.memory.borrow().servers.contains_key(name);
        if node.server && !has_server {
            let spec = ServerSpec {
                name: name.clone(),
                zone: node.zone.clone(),
                private_networks: node.private_networks,
            };
            let server = self.cloud.fake.add_server(&spec).map_err(refused)?;
            let memory = &mut *self.memory.borrow_mut();
            let facts =
                json!({ "id": server.id, "public-ip": server.public_ip, "private-ip": server.private_ip });
            memory.servers.insert(name.clone(), server);
            self.cluster.pods.lock().set_server_running(name, true);
            // A removed node stays there, so that a step can expect its address to be gone.
            memory.variables.set_field("nodes", name, facts);
        }
        self.cluster.pods.lock().expect_node(name);
        self.apply(&self.node_object(node)).await
    }

    fn node_object(&self, node: &NodeSpec) -> Value {
        let mut labels = Map::from_iter(KUBELET_LABELS.map(|(key, value)| (key.into(), value.into())));
        labels.insert("kubernetes.io/hostname".into(), node.name.as_str().into());
        labels
            .extend(node.control_plane.then(|| ("node-role.kubernetes.io/control-plane".into(), "".into())));
        labels.extend(node.labels.iter().map(|(key, value)| (key.clone(), value.as_str().into())));
        let taints = node.taints.iter();
        let mut taints: Vec<Value> = taints
            .map(
                |taint| json!({ "key": taint.key, "value": taint.value, "effect": taint.effect.to_string() }),
            )
            .collect();
        let (mut provider_id, mut status) = (node.provider_id.clone(), self.readiness(true));
        if self.judges.rules.initialises_nodes() {
            taints.push(json!({ "key": Node::UNINITIALIZED, "value": "true", "effect": "NoSchedule" }));
        } else if let Some(server) = self.memory.borrow().servers.get(&node.name) {
            provider_id.get_or_insert_with(|| self.provider.provider_id(&server.id));
            let addresses = [("InternalIP", server.private_ip), ("ExternalIP", Some(server.public_ip))];
            let addresses =
                addresses.into_iter().filter_map(|(kind, ip)| Some(json!({ "type": kind, "address": ip? })));
            status["addresses"] =
                addresses.chain([json!({ "type": "Hostname", "address": node.name })]).collect();
        }
        let mut object = json!({ "apiVersion": "v1", "kind": "Node" });
        // Merging drops the nulls.
        let content = json!({
            "metadata": { "name": node.name, "labels": labels },
            "spec": { "providerID": provider_id, "taints": taints },
            "status": status,
        });
        json_patch::merge(&mut object, &content);
        object
    }

    fn readiness(&self, is_ready: bool) -> Value {
        let now = format!("{:.0}", self.clock.now());
        let (status, reason) =
            if is_ready { ("True", "KubeletReady") } else { ("Unknown", "NodeStatusUnknown") };
        json!({ "conditions": [{
            "type": "Ready", "status": status, "reason": reason, "lastHeartbeatTime": now, "lastTransitionTime": now,
        }] })
    }
}

fn node_path(name: &str) -> String {
    format!("/api/v1/nodes/{name}")
}

fn refused(error: ServerError) -> Violation {
    Violation::new(STEP, "the cloud accepts the step", error)
}
