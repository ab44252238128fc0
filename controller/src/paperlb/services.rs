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
use crate::service::{Failure, SYNC_FAILED};

const WORKERS: usize = 64;

pub struct Services<'a> {
    context: &'a Context,
    board: &'a Board,
    /// The nodes' addresses, as of the last burst of changes.
    hosts: Lock<Arc<[Arc<str>]>>,
    reporters: Lock<BTreeMap<Uid, Reporter>>,
}

impl<'a> Services<'a> {
    pub fn new(context: &'a Context, board: &'a Board) -> Self {
        Self { context, board, hosts: Lock::default(), reporters: Lock::default() }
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
            return index.claim(Source::Picking(uid), Vec::new());
        };
        let mut plan = self.plan(&service);
        let result = self.apply(&service, &plan).await;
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
        let mut objects = board.objects_of(service);
        objects.retain(|object| !object.metadata.is_deleting());
        let plan = Situation {
            service,
            range: Range::select(service, &board.configs),
            hosts: &self.hosts.lock(),
            objects,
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
        // A stale Service would get objects for the garbage collector to delete, over and over.
        let creates = plan.served.iter().any(|served| matches!(served.slot, Slot::New(_)));
        if creates && !self.board.services.confirm(service).await? {
            return Err(Failure::Stale);
        }
        for served in plan.served.iter().filter(|served| served.unchanged().is_none()) {
            match &served.slot {
                Slot::New(name) => {
                    let object = new_object(service, name, served);
                    self.board.objects.create(&service.metadata.namespace, object).await?
                }
                Slot::Existing(object) => {
                    self.board.objects.patch(object, Part::Main, edit(object, served)).await?
                }
            };
        }
        if self.may_publish(service, plan) {
            self.publish(service, &Ingress::of(plan.served.iter().map(|served| &served.place))).await?;
        }
        for object in &plan.surplus {
            self.board.objects.delete(object).await?;
            self.board.objects.confirm(object).await?;
        }
        Ok(())
    }

    /// Until then the status stays as it is, and holds the ports that it shows.
    fn may_publish(&self, service: &Service, plan: &Plan) -> bool {
        let (accepted, ledger) = (self.board.index.accepted.lock(), self.board.index.ledger.lock());
        let is_ready = |served: &Served| {
            let backend = served.unchanged().and_then(|object| accepted.get(&object.metadata.uid));
            backend.is_some_and(|backend| served.is_met_by(backend))
                && !ledger.is_published_by_another(&served.place, &service.metadata.uid)
        };
        service.is_of_our_class() && !plan.is_replacing && plan.served.iter().all(is_ready)
    }

    async fn publish(&self, service: &Service, ingress: &[Ingress]) -> Result<(), Failure> {
        if service.shows(ingress) {
            return Ok(());
        }
        let ingress = (!ingress.is_empty()).then_some(ingress);
        let status = json!({"status": {"loadBalancer": {"ingress": ingress}}});
        self.board.services.patch(service, Part::Status, status).await?;
        if ingress.is_some() {
            self.context.events.record(
                COMPONENT,
                service,
                Event::normal("EnsuredLoadBalancer", "Ensured load balancer"),
            );
        }
        Ok(())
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
