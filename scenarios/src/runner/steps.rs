//! Which code takes each step, and the steps on Kubernetes objects.

use std::time::Duration;

use lbsim_fakecloud::model::cloud::Protocol;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Halt;
use super::world::World;
use crate::checks::Rules;
use crate::cluster::{ApiError, Applied};
use crate::journal::{Event, Journal};
use crate::model::checks::{DELETES_FINISH, STEP};
use crate::model::objects::Service;
use crate::model::{
    DEFAULT_NAMESPACE, ObjectRef, Port, ServiceName, ServiceStep, Step, Timing, Violation, text,
};

impl World<'_> {
    pub async fn take_step(&self, step: &Step) -> Result<(), Halt> {
        let step = step.interpolated(&self.memory.borrow().variables);
        let step = step.map_err(|error| Violation::new(STEP, "each variable has a value", error))?;
        let edits_cluster = matches!(
            step,
            Step::Service(_) | Step::Apply(_) | Step::Patch { .. } | Step::Delete(_) | Step::Node(_)
        );
        if edits_cluster {
            self.memory.borrow_mut().edited_until = Duration::MAX;
        }
        let taken = self.dispatch(&step).await;
        if edits_cluster {
            self.cluster.pods.catch_up();
            self.memory.borrow_mut().edited_until = self.clock.elapsed() + self.pace.watch_lag;
        }
        taken
    }

    async fn dispatch(&self, step: &Step) -> Result<(), Halt> {
        match step {
            Step::Service(service) => {
                self.cluster.pods.lock().place(&service.name, service.pods.clone());
                self.apply(&service_object(service)).await?;
            }
            Step::Apply(objects) => self.apply_all(objects).await?,
            Step::Patch { object, .. } | Step::Delete(object) if self.was_never_applied(object).await? => {}
            Step::Patch { object, merge } => self.patch(object, merge).await?,
            Step::Delete(object) => {
                self.cluster.editor.delete(&self.cluster.editor.client.path_of(object).await?).await?
            }
            Step::Node(action) => self.change_nodes(action).await?,
            Step::Cloud(step) => self.change_cloud(step).await?,
            Step::Process(process, action) => self.control(*process, *action).await?,
            Step::Token(project) => self.change_token(*project),
            Step::Snapshot(name) => self.take_snapshot(name)?,
            Step::Restore(name) => self.restore(name),
            Step::HandOver(object) => self.hand_over(object).await?,
            Step::Fault(fault) => self.arm(fault)?,
            Step::Heal => self.heal(),
            Step::Wait(duration) => tokio::time::sleep(*duration).await,
            Step::Settle { within } => {
                self.settle(*within).await?;
                self.compare_model_with_packets().await?;
            }
            Step::Mark(name) => {
                self.memory
                    .borrow_mut()
                    .marks
                    .insert(name.clone(), self.journal.log(|log| log.totals.entries));
            }
            Step::Expect(expect) => self.expect(expect).await?,
            Step::Connect(connect) => self.connect(connect).await?,
            Step::Keep(keep) => self.keep(keep).await?,
            Step::Release => self.release()?,
        }
        Ok(())
    }

    async fn apply_all(&self, objects: &[Value]) -> Result<(), Halt> {
        for object in objects {
            let (kind, metadata) = (text(&object["kind"]), &object["metadata"]);
            if let Err(lack @ ApiError::UnknownKind(_)) = self.kind_is_served(object, objects).await {
                self.journal.record(Event::Note(format!("skipped {}: {lack}", text(&metadata["name"]))));
                continue;
            }
            if kind == "Service" && object["spec"]["selector"].is_object() {
                let namespace = metadata["namespace"].as_str().unwrap_or(DEFAULT_NAMESPACE).into();
                self.cluster
                    .pods
                    .lock()
                    .unplace(&ServiceName { namespace, name: text(&metadata["name"]).into() });
            }
            self.apply(&self.cluster.harmless(object)).await?;
        }
        Ok(())
    }

    /// A real API server takes a moment to serve a kind that was only just defined.
    async fn kind_is_served(&self, object: &Value, batch: &[Value]) -> Result<(), ApiError> {
        let is_defined_here = batch.iter().any(|other| other["spec"]["names"]["kind"] == object["kind"]);
        for _ in 0..if is_defined_here { 50 } else { 0 } {
            if self.cluster.editor.client.kind_of(object).await.is_ok() {
                break;
            }
            tokio::time::sleep(self.pace.tick).await;
        }
        self.cluster.editor.client.kind_of(object).await.map(drop)
    }

    pub async fn apply(&self, object: &Value) -> Result<(), Halt> {
        let attempt = async || match self.cluster.editor.apply(object).await? {
            Applied::Done => Ok(Ok(())),
            // No controller may finish a deletion in a project that shows none of the cluster's servers.
            Applied::NotYet if self.journal.view(|view| self.judges.rules.assess(view).is_unproven) => {
                let name = text(&object["metadata"]["name"]);
                self.journal.record(Event::Note(format!(
                    "skipped {name}: the earlier one cannot go while no Node has a server"
                )));
                self.memory.borrow_mut().has_skipped_apply = true;
                Ok(Ok(()))
            }
            Applied::NotYet => {
                let name = text(&object["metadata"]["name"]);
                let expected = format!("the earlier {name} is gone, so that it can be applied again");
                Ok(Err(Violation::new(DELETES_FINISH, expected, "it is still terminating").about(name)))
            }
        };
        self.until(Timing::default(), attempt).await
    }

    async fn was_never_applied(&self, object: &ObjectRef) -> Result<bool, Halt> {
        let (client, has_skipped) = (&self.cluster.editor.client, self.memory.borrow().has_skipped_apply);
        Ok(has_skipped && client.get(&client.path_of(object).await?).await?.is_none())
    }

    async fn hand_over(&self, object: &ObjectRef) -> Result<(), Halt> {
        let client = &self.cluster.editor.client;
        let live = client.call(http::Method::GET, &client.path_of(object).await?, None).await?;
        let (collection, id) = (text(&live["kind"]).into(), text(&live["metadata"]["uid"]).into());
        self.journal.record(Event::HandOver { collection, id });
        Ok(())
    }

    async fn patch(&self, object: &ObjectRef, merge: &Value) -> Result<(), Halt> {
        let editor = &self.cluster.editor;
        let path = editor.client.path_of(object).await?;
        if merge.get("status").is_some() {
            let live = editor.client.get(&path).await?.unwrap_or_default();
            record_tampering(
                &self.journal,
                &*self.judges.rules,
                [&live, &json!({ "status": merge["status"] })],
            );
        }
        Ok(editor.patch(&path, merge).await?)
    }
}

/// Tells the checks that the scenario is about to write the status of a Service, which is as given before and after.
pub fn record_tampering(journal: &Journal, rules: &dyn Rules, versions: [&Value; 2]) {
    let services = versions.map(Service::deserialize);
    let services = || services.iter().flatten();
    let mut addresses: Vec<_> = services().flat_map(Service::addresses).collect();
    journal.view(|view| {
        addresses.extend(services().flat_map(|service| rules.addresses_behind_hostname(service, view)))
    });
    journal.record(Event::Tampering(addresses));
}

fn service_object(step: &ServiceStep) -> Value {
    let port = |Port { number, protocol }: &Port| {
        let protocol = if *protocol == Protocol::Udp { "UDP" } else { "TCP" };
        json!({ "name": format!("{}-{number}", protocol.to_lowercase()), "port": number, "protocol": protocol })
    };
    let mut spec = json!({ "type": "LoadBalancer", "ports": step.ports.iter().map(port).collect::<Value>() });
    json_patch::merge(&mut spec, &step.spec.clone().into());
    let metadata =
        json!({ "name": step.name.name, "namespace": step.name.namespace, "annotations": step.annotations });
    json!({ "apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec })
}
