//! The loop over Services: it keeps their `LoadBalancer` objects as planned, and publishes what is accepted.

mod decide;
mod ports;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use self::decide::{Action, Failed, Observed, Plan, decide};
use self::ports::Assigned;
use super::allocator::{Claim, Source};
use super::attempts::{Attempts, COMPONENT};
use super::place::Place;
use super::range::Range;
use super::resources::{Balancer, FINALIZER, PLACES, SERVICE_PORT};
use super::service::{Ingress, Service};
use super::stores::Stores;
use super::targets::Candidate;
use crate::runtime::cluster::Part;
use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::lock::Lock;
use crate::runtime::object::{Object, Uid};
use crate::service::endpoints::PodNodes;
use crate::service::{Failure, LastStatus, SYNC_FAILED};

/// How long a Service waits for its predecessor's object to go before it is warned.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Services<'a> {
    context: &'a Context,
    stores: &'a Stores,
    /// As of the last burst of changes.
    nodes: Lock<Vec<Candidate>>,
    attempts: Lock<BTreeMap<Uid, Attempts>>,
    /// For each Service that waits, when its patience ends.
    overdue_at: Lock<BTreeMap<Uid, Instant>>,
    last_statuses: Lock<BTreeMap<Uid, LastStatus>>,
}

/// What one reconcile has come to so far.
#[derive(Default)]
struct Outcome {
    warnings: BTreeSet<Event>,
    failed: Failed,
    /// A write met a newer version, so the rest of the plan may be wrong too.
    is_stale: bool,
    /// Whether the API server has the Service as cached, once it has been asked.
    is_confirmed: Option<bool>,
}

impl<'a> Services<'a> {
    pub fn new(context: &'a Context, stores: &'a Stores) -> Self {
        let (nodes, attempts, overdue_at, last_statuses) = Default::default();
        Self { context, stores, nodes, attempts, overdue_at, last_statuses }
    }

    /// Workers are not limited, or one slow namespace could occupy them all. The client bounds the requests.
    pub async fn run(&self) {
        let (stores, shutdown) = (self.stores, &self.context.shutdown);
        shutdown.run_until_cancelled(futures::future::join(stores.filled(), stores.nodes.filled())).await;
        self.follow_nodes();
        let nodes = stores.index.node_queue.run(1, shutdown, async |()| self.follow_nodes());
        let services = stores.index.service_queue.run(usize::MAX, shutdown, |uid| self.process(uid));
        futures::future::join(nodes, services).await;
    }

    fn follow_nodes(&self) {
        *self.nodes.lock() =
            self.stores.nodes.filter(|_| true).iter().map(|node| Candidate::of(node)).collect();
        self.stores.index.queue_all_services();
    }

    async fn process(&self, uid: Uid) {
        let (index, began) = (&self.stores.index, Instant::now());
        let mut attempts = self.attempts.lock().remove(&uid).unwrap_or_default();
        index.waiting.lock().remove(&uid);
        // The garbage collector sees to the objects of a Service that is gone.
        let Some(service) = self.stores.services.get(&uid).filter(|service| !service.is_orphaning()) else {
            self.last_statuses.lock().remove(&uid);
            self.overdue_at.lock().remove(&uid);
            return index.claim(Source::Picking(uid), Vec::new());
        };
        let outcome = self.reconcile(&service).await;
        let has_failed = outcome.is_stale || !outcome.failed.is_empty();
        self.context.metrics.reconciled("service", !has_failed, began.elapsed());
        for warning in attempts.news(outcome.warnings, self.context) {
            self.context.events.record(COMPONENT, &*service, warning);
        }
        if let Some(due) = attempts.next_due(has_failed, self.context) {
            self.attempts.lock().insert(uid.clone(), attempts);
            index.service_queue.add_at(uid, due);
        }
    }

    /// Each write to an object queues another reconcile, which lets go of the picked ports and publishes.
    async fn reconcile(&self, service: &Service) -> Outcome {
        let pods = if service.wants_serving() && service.is_local() {
            Some(
                self.stores
                    .endpoints
                    .of(&service.metadata.full_name())
                    .await
                    .map_err(|error| error.to_string()),
            )
        } else {
            None
        };
        let mut outcome = Outcome::default();
        let plan = self.plan(service, pods.as_ref(), &outcome.failed);
        outcome.warnings = plan.warnings;
        self.execute(service, plan.actions, &mut outcome).await;
        let is_unchanged =
            |now: Arc<Service>| now.metadata.resource_version == service.metadata.resource_version;
        if !outcome.failed.is_empty()
            && !outcome.is_stale
            && self.stores.services.get(&service.metadata.uid).is_some_and(is_unchanged)
        {
            let rest = self.plan(service, pods.as_ref(), &outcome.failed);
            self.execute(service, rest.actions, &mut outcome).await;
        }
        outcome
    }

    /// Decides and claims in one go, so that no other reconcile can pick the same port.
    fn plan(&self, service: &Service, pods: Option<&Result<PodNodes, String>>, failed: &Failed) -> Plan {
        let (stores, uid) = (self.stores, &service.metadata.uid);
        let (terminating, objects): (Vec<_>, _) =
            stores.objects_of(service).into_iter().partition(|object| object.metadata.is_deleting());
        // Whether one may go can depend on the Service and the configs.
        terminating.iter().for_each(|object| stores.index.object_queue.add(object.metadata.full_name()));
        let (now, overdue_at) = (Instant::now(), self.overdue_at.lock().remove(uid));
        let overdue_at = overdue_at.unwrap_or(now + PATIENCE);
        let plan = {
            let observed = Observed {
                range: Range::select(service, &stores.configs),
                nodes: &self.nodes.lock(),
                pods,
                objects,
                terminating,
                named: &|name| stores.objects.named(&service.metadata.namespace, name),
                ports: &stores.index.ports.lock(),
                accepted: &stores.index.accepted.lock(),
                is_overdue: overdue_at <= now,
                shows_configured_host: stores.shows_configured_host(service),
            };
            decide(service, &observed, failed)
        };
        if plan.waits {
            stores.index.waiting.lock().insert(uid.clone());
            self.overdue_at.lock().insert(uid.clone(), overdue_at);
            if overdue_at > now {
                stores.index.service_queue.add_at(uid.clone(), overdue_at);
            }
        }
        let claims = plan.picked.iter().map(|place| Claim::picked(uid, place)).collect();
        stores.index.claim(Source::Picking(uid.clone()), claims);
        plan
    }

    /// A write that fails holds up no other.
    async fn execute(&self, service: &Service, actions: Vec<Action>, outcome: &mut Outcome) {
        for action in actions {
            if outcome.is_stale && !matches!(action, Action::Instruct(..)) {
                continue;
            }
            match self.apply(service, &action, outcome).await {
                Ok(()) => {}
                Err(Failure::Stale) => outcome.is_stale = true,
                Err(Failure::TooSoon(until)) => {
                    self.stores.index.service_queue.add_at(service.metadata.uid.clone(), until);
                }
                Err(failure) => {
                    outcome.failed.insert(action.to_string());
                    outcome.warnings.insert(Event::warning(SYNC_FAILED, &failure.to_string()));
                }
            }
        }
    }

    async fn apply(&self, service: &Service, action: &Action, outcome: &mut Outcome) -> Result<(), Failure> {
        let Stores { services, objects, index, .. } = self.stores;
        match action {
            Action::Create(name, port) => {
                // A stale Service would get objects for the garbage collector to delete, over and over.
                if outcome.is_confirmed.is_none() {
                    let answer = services.confirm(service).await;
                    outcome.is_confirmed = Some(matches!(answer, Ok(true)));
                    if !answer? {
                        return Err(Failure::Stale);
                    }
                }
                if outcome.is_confirmed == Some(true) {
                    objects.create(&service.metadata.namespace, new_object(service, name, port)).await?;
                } else {
                    outcome.failed.insert(action.to_string());
                }
            }
            Action::Update(object, port) => {
                drop(objects.patch(object, Part::Main, edit(object, port)).await?)
            }
            Action::Instruct(object, intent) => {
                if objects.get(&object.metadata.uid).is_some_and(|now| now.owner() == object.owner()) {
                    index.instruct(object, intent.clone());
                }
            }
            Action::Publish(ingress) => self.publish(service, ingress).await?,
            Action::Delete(object) => {
                objects.delete(object).await?;
                objects.confirm(object).await?;
            }
        }
        Ok(())
    }

    async fn publish(&self, service: &Service, ingress: &[Ingress]) -> Result<(), Failure> {
        let uid = &service.metadata.uid;
        let patch = self.last_statuses.lock().entry(uid.clone()).or_default().patch_for(ingress)?;
        self.stores.services.patch(service, Part::Status, patch.clone()).await?;
        self.last_statuses.lock().insert(uid.clone(), LastStatus::written(&patch));
        if !ingress.is_empty() {
            let ensured = Event::normal("EnsuredLoadBalancer", "Ensured load balancer");
            self.context.events.record(COMPONENT, service, ensured);
        }
        Ok(())
    }
}

fn new_object(service: &Service, name: &str, port: &Assigned) -> Value {
    let owner = json!({
        "apiVersion": Service::API_VERSION,
        "kind": Service::KIND,
        "name": service.metadata.name,
        "uid": service.metadata.uid,
        "controller": true,
        "blockOwnerDeletion": true,
    });
    json!({
        "metadata": {
            "name": name,
            "ownerReferences": [owner],
            "finalizers": [FINALIZER],
            "annotations": {SERVICE_PORT: port.label, PLACES: Place::record(&[])},
        },
        "spec": port.spec,
    })
}

/// It writes the record too: where upstream made the object, only the old spec says where the backend is.
fn edit(object: &Balancer, port: &Assigned) -> Value {
    let annotations = json!({SERVICE_PORT: port.label, PLACES: Place::record(&Place::recorded(object))});
    json!({"metadata": {"annotations": annotations}, "spec": port.spec})
}
