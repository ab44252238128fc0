//! The loop over Services: it keeps their `LoadBalancer` objects as planned, and publishes what is accepted.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::board::Board;
use super::ledger::{Claim, Source};
use super::place::Place;
use super::plan::{Plan, Served, Situation, Slot};
use super::range::Range;
use super::reporter::{COMPONENT, Reporter};
use super::resources::{Balancer, FINALIZER, PLACES, SERVICE_PORT};
use super::service::{Ingress, Service};
use super::targets;
use crate::runtime::cluster::Part;
use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::lock::Lock;
use crate::runtime::object::{Object, Uid};
use crate::service::{Failure, LastStatus, SYNC_FAILED};

const WORKERS: usize = 64;

pub struct Services<'a> {
    context: &'a Context,
    board: &'a Board,
    /// The nodes' addresses, as of the last burst of changes.
    hosts: Lock<Arc<[Arc<str>]>>,
    reporters: Lock<BTreeMap<Uid, Reporter>>,
    last_statuses: Lock<BTreeMap<Uid, LastStatus>>,
}

impl<'a> Services<'a> {
    pub fn new(context: &'a Context, board: &'a Board) -> Self {
        let (hosts, reporters, last_statuses) = Default::default();
        Self { context, board, hosts, reporters, last_statuses }
    }

    pub async fn run(&self) {
        let (board, shutdown) = (self.board, &self.context.shutdown);
        let filled = async {
            board.knows_claims().await;
            board.configs.filled().await;
            board.nodes.filled().await;
        };
        shutdown.run_until_cancelled(filled).await;
        self.follow_nodes();
        let nodes = board.index.node_queue.run(1, shutdown, async |()| self.follow_nodes());
        let services = board.index.service_queue.run(WORKERS, shutdown, |uid| self.process(uid));
        futures::future::join(nodes, services).await;
    }

    fn follow_nodes(&self) {
        let hosts = targets::hosts(&self.board.nodes);
        if std::mem::replace(&mut *self.hosts.lock(), hosts.clone()) != hosts {
            self.board.index.queue_all_services();
        }
    }

    async fn process(&self, uid: Uid) {
        let (index, began) = (&self.board.index, Instant::now());
        let mut reporter = self.reporters.lock().remove(&uid).unwrap_or_default();
        index.waiting.lock().remove(&uid);
        // The garbage collector sees to the objects of a Service that is gone.
        let Some(service) = self.board.services.get(&uid).filter(|service| !service.is_orphaning()) else {
            self.last_statuses.lock().remove(&uid);
            return index.claim(Source::Picking(uid), Vec::new());
        };
        let mut plan = self.plan(&service);
        let mut result = self.apply(&service, &plan).await;
        if let Err(Failure::TooSoon(until)) = result {
            index.service_queue.add_at(uid.clone(), until);
            result = Ok(());
        }
        self.context.metrics.reconciled("service", result.is_ok(), began.elapsed());
        if let Err(Failure::Cluster(error)) = &result {
            plan.warnings.insert(Event::warning(SYNC_FAILED, &error.to_string()));
        }
        for warning in reporter.news(plan.warnings, self.context.resync_period) {
            self.context.events.record(COMPONENT, &*service, warning);
        }
        if let Some(due) = reporter.next_pass(result.is_err(), self.context) {
            self.reporters.lock().insert(uid.clone(), reporter);
            index.service_queue.add_at(uid, due);
        }
    }

    /// Plans and claims in one go, so that no other pass can pick the same port.
    fn plan(&self, service: &Service) -> Plan {
        let (board, uid) = (self.board, &service.metadata.uid);
        let (leaving, objects) =
            board.objects_of(service).into_iter().partition(|object| object.metadata.is_deleting());
        let plan = Situation {
            service,
            range: Range::select(service, &board.configs),
            hosts: &self.hosts.lock(),
            objects,
            leaving,
            ledger: &board.index.ledger.lock(),
            named: &|name| board.objects.named(&service.metadata.namespace, name),
        }
        .plan();
        if plan.waits {
            board.index.waiting.lock().insert(uid.clone());
        }
        let picked = plan.served.iter().filter(|served| served.unchanged().is_none());
        let claims = picked.map(|served| Claim::picked(uid, &served.place)).collect();
        board.index.claim(Source::Picking(uid.clone()), claims);
        plan
    }

    /// Each write to an object queues another pass, which lets go of the picked ports and publishes.
    async fn apply(&self, service: &Service, plan: &Plan) -> Result<(), Failure> {
        let (objects, mut refusals) = (&self.board.objects, Refusals::default());
        // A stale Service would get objects for the garbage collector to delete, over and over.
        let creates = plan.served.iter().any(|served| matches!(served.slot, Slot::New(_)));
        let confirmed =
            if creates { refusals.note(self.board.services.confirm(service).await)? } else { None };
        if confirmed == Some(false) {
            return Err(Failure::Stale);
        }
        let mut due = Vec::new();
        for served in &plan.served {
            match &served.slot {
                Slot::New(_) if confirmed.is_none() => {}
                Slot::New(name) => {
                    let object = new_object(service, name, served);
                    let created = refusals.note(objects.create(&service.metadata.namespace, object).await)?;
                    // The others are published without it, unless the status is what remembers its port.
                    if created.is_none() && !service.shows_port(served.place.port) {
                        continue;
                    }
                }
                Slot::Existing(_) if served.unchanged().is_some() => {}
                Slot::Existing(object) => {
                    refusals.note(objects.patch(object, Part::Main, edit(object, served)).await)?;
                }
            }
            due.push(served);
        }
        if !plan.keeps_status
            && let Some(ingress) = self.ingress(service, &due)
        {
            refusals.note(self.publish(service, &ingress).await)?;
        }
        for object in &plan.surplus {
            if refusals.note(objects.delete(object).await)?.is_some() {
                refusals.note(objects.confirm(object).await)?;
            }
        }
        refusals.first.map_or(Ok(()), Err)
    }

    /// What to publish, once all of `due` is accepted. Until then the status stays, and holds the ports that it shows.
    fn ingress(&self, service: &Service, due: &[&Served]) -> Option<Vec<Ingress>> {
        let (accepted, ledger) = (self.board.index.accepted.lock(), self.board.index.ledger.lock());
        let is_accepted = |served: &&Served| {
            let backend = served.unchanged().and_then(|object| accepted.get(&object.metadata.uid));
            backend.is_some_and(|backend| served.is_met_by(backend))
        };
        if !service.is_of_our_class() || !due.iter().all(is_accepted) {
            return None;
        }
        let places = due.iter().map(|served| &served.place);
        if !places.clone().any(|place| ledger.is_published_by_another(place, &service.metadata.uid)) {
            return Some(Ingress::of(places));
        }
        // The other Service may in turn be waiting for a port that this one shows and does not have.
        let kept: Vec<_> = places
            .filter(|place| {
                service.published().any(|shown| shown == (&place.host, place.port, place.protocol))
            })
            .collect();
        (kept.len() < service.published().count()).then(|| Ingress::of(kept.into_iter()))
    }

    async fn publish(&self, service: &Service, ingress: &[Ingress]) -> Result<(), Failure> {
        if service.shows(ingress) {
            return Ok(());
        }
        let uid = &service.metadata.uid;
        let patch = self.last_statuses.lock().entry(uid.clone()).or_default().patch_for(ingress)?;
        self.board.services.patch(service, Part::Status, patch.clone()).await?;
        self.last_statuses.lock().insert(uid.clone(), LastStatus::written(&patch));
        if !ingress.is_empty() {
            self.context.events.record(
                COMPONENT,
                service,
                Event::normal("EnsuredLoadBalancer", "Ensured load balancer"),
            );
        }
        Ok(())
    }
}

/// Lets a pass go on after a failed request, so that one port does not hold up the others.
#[derive(Default)]
struct Refusals {
    first: Option<Failure>,
}

impl Refusals {
    /// Only a stale view ends the pass, as the rest of the plan may then be wrong too.
    fn note<T>(&mut self, result: Result<T, impl Into<Failure>>) -> Result<Option<T>, Failure> {
        match result.map_err(Into::into) {
            Ok(value) => Ok(Some(value)),
            Err(Failure::Stale) => Err(self.first.take().unwrap_or(Failure::Stale)),
            Err(failure) => {
                self.first.get_or_insert(failure);
                Ok(None)
            }
        }
    }
}

fn new_object(service: &Service, name: &str, served: &Served) -> Value {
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
            "annotations": {SERVICE_PORT: served.label, PLACES: Place::record(&[])},
        },
        "spec": served.spec,
    })
}

/// It writes the record too: where upstream made the object, only the old spec says where the backend is.
fn edit(object: &Balancer, served: &Served) -> Value {
    let annotations = json!({SERVICE_PORT: served.label, PLACES: Place::record(&Place::recorded(object))});
    json!({"metadata": {"annotations": annotations}, "spec": served.spec})
}
