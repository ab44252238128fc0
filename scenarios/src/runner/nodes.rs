//! A scenario's nodes: a Node object as a kubelet would register it, and a fake server behind it.

use lbsim_fakecloud::model::cloud::{ServerError, ServerSpec};
use serde_json::{Map, Value, json};

use super::Halt;
use super::world::World;
use crate::model::checks::STEP;
use crate::model::objects::Node;
use crate::model::{NodeAction, NodeChange, NodeSpec, Violation};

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
            (NodeChange::Stop | NodeChange::Start, server) => {
                let id = server.ok_or_else(|| ServerError::UnknownServer(name.clone())).map_err(refused)?;
                self.cloud.fake.set_server_running(&id, change == NodeChange::Start).map_err(refused)?;
            }
            (NodeChange::Ready | NodeChange::NotReady, _) => {}
        }
        let is_ready = matches!(change, NodeChange::Ready | NodeChange::Start);
        Ok(self.cluster.editor.patch(&path, &json!({ "status": self.readiness(is_ready) })).await?)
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
            // A removed node stays there, so that a step can expect its address to be gone.
            memory.variables.set_field("nodes", name, facts);
        }
        self.cluster.pods().expect_node(name);
        self.apply(&self.node_object(node)).await
    }

    fn node_object(&self, node: &NodeSpec) -> Value {
        let mut labels = Map::from_iter([("kubernetes.io/hostname".into(), node.name.as_str().into())]);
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
