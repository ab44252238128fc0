//! The loop over Services. Its key is the UID, so a Service and its later namesake never meet.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::candidates::Changes;
use super::inbox::{Inbox, Seen, is_edit};
use super::operation::{COMPONENT, Operation};
use super::orphans::Orphans;
use super::planner::Planner;
use super::reconcile::{Reconcile, Record};
use super::{Candidates, Desired, Failure, Goal, LoadBalancers, OrphanMark, Progress, Service, Services};
use crate::node::Node;
use crate::runtime::cache::Cache;
use crate::runtime::ccm::Options;
use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::{Uid, Version};
use crate::runtime::retry::Retry;

/// A list may lag behind a request by id for a moment, which is worth no Warning before this many attempts.
const UNLISTED_ATTEMPTS: u32 = 3;

/// Everything that a reconcile depends on, apart from time and the provider.
#[derive(Clone, Copy, PartialEq)]
struct Inputs {
    version: Option<Version>,
    nodes: Moment,
    resynced: Moment,
    /// When a Service that it waits for last changed.
    woken: Option<Moment>,
}

#[derive(Default)]
struct History<S> {
    record: Record<S>,
    retry: Retry,
    /// What the last reconcile ended with, and when it asked to be followed.
    last: Option<(Inputs, Option<Instant>)>,
    unsettled: Option<Moment>,
}

pub struct Reconciler<'a, P: LoadBalancers> {
    planner: Planner<'a, P>,
    workers: usize,
    inbox: Arc<Inbox>,
    orphans: Arc<Lock<Orphans>>,
    node_changes: Arc<Changes>,
    candidates: Lock<Arc<Candidates>>,
    resynced: Lock<Moment>,
    histories: Lock<BTreeMap<Uid, History<P::State>>>,
}

impl<'a, P: LoadBalancers> Reconciler<'a, P> {
    pub fn new(
        context: &'a Context,
        options: &Options,
        services: &'a Services,
        nodes: &'a Cache<Node>,
        provider: &'a P,
    ) -> Self {
        let inbox = Arc::new(Inbox::default());
        let orphans = Arc::new(Lock::new(Orphans::new(options.orphan_grace, context.resync_period)));
        witness_deletions(services, &orphans, &inbox, P::owner);
        let (subscriber, scope, is_ours) =
            (inbox.clone(), services.scope.clone(), is_written_by::<P> as fn(&str) -> bool);
        services.cache.subscribe(move |old, new| subscriber.notice(&scope, is_ours, old, new));
        Self {
            planner: Planner { context, services, nodes, provider },
            workers: options.service_workers,
            inbox,
            orphans,
            node_changes: Changes::subscribe(nodes, P::FOLLOWS_READINESS),
            candidates: Lock::new(Arc::new(Candidates::of(nodes, Moment::now()))),
            resynced: Lock::new(Moment::now()),
            histories: Lock::default(),
        }
    }

    pub async fn run(&self) {
        let Planner { context, services, nodes, .. } = self.planner;
        let shutdown = &context.shutdown;
        let start = async {
            services.cache.filled().await;
            nodes.filled().await;
            *self.candidates.lock() = Arc::new(self.node_changes.settled(nodes).await);
        };
        shutdown.run_until_cancelled(start).await;
        // Boxed into a set, so that each is polled only when it has something to do.
        let parts: [BoxFuture<'_, ()>; 3] = [
            shutdown.run_until_cancelled(self.resync()).map(drop).boxed(),
            shutdown.run_until_cancelled(self.follow_nodes()).map(drop).boxed(),
            self.inbox.queue.run(self.workers, shutdown, |uid| self.process(uid)).boxed(),
        ];
        FuturesUnordered::from_iter(parts).collect::<()>().await;
    }

    /// Brings a new plan for the Service, as something has changed that only the provider follows.
    pub fn wake(&self, uid: Uid) {
        self.inbox.wake(uid);
    }

    async fn resync(&self) {
        let context = self.planner.context;
        loop {
            let (began, next) = (Moment::now(), Instant::now() + context.resync_period);
            *self.resynced.lock() = began;
            self.queue_all();
            let scan = async {
                let mut failures = 0;
                while let Err(error) = self.queue_orphans(began).await {
                    tracing::warn!(%error, "could not look for orphans");
                    sleep(context.backoff.fail(&mut failures)).await;
                }
            };
            if timeout_at(next, scan).await.is_ok() {
                sleep_until(next).await;
            }
        }
    }

    async fn queue_orphans(&self, since: Moment) -> Result<(), Failure> {
        let Planner { context, services, .. } = self.planner;
        let mut found = self.planner.orphans(since).await?;
        if found.iter().any(|orphan| !self.orphans.lock().knows(&orphan.owner)) {
            services.cache.refresh(Moment::now()).await.map_err(Failure::Cluster)?;
            found = self.planner.orphans(since).await?;
        }
        let (mut orphans, date) = (self.orphans.lock(), context.clock.now());
        orphans.review_with(services, &found, date);
        let (mut kept, mut held) = (0, 0);
        for orphan in &found {
            self.inbox.queue.add(orphan.owner.clone());
            let Goal::Keep(Some(mark)) = orphans.goal(&orphan.owner, date) else { continue };
            *(if matches!(mark, OrphanMark::Held(_)) { &mut held } else { &mut kept }) += 1;
            let message = orphans.describe(orphan, mark);
            match services.anchor() {
                Some(anchor) => {
                    context.events.record(
                        COMPONENT,
                        &*anchor,
                        Event::warning("OrphanedLoadBalancer", &message),
                    );
                }
                None => tracing::warn!("{message}"),
            }
        }
        context.metrics.orphans(kept, held);
        Ok(())
    }

    async fn follow_nodes(&self) {
        loop {
            let current = self.candidates.lock().clone();
            self.node_changes.after(&current).await;
            *self.candidates.lock() = Arc::new(self.node_changes.settled(self.planner.nodes).await);
            self.queue_all();
        }
    }

    fn queue_all(&self) {
        self.inbox.seen.lock().keys().for_each(|uid| self.inbox.queue.add(uid.clone()));
    }

    async fn process(&self, uid: Uid) {
        let Services { cache, scope, .. } = self.planner.services;
        let mut history = self.histories.lock().remove(&uid).unwrap_or_default();
        let service = cache.get(&uid).filter(|service| scope.covers(service));
        let nodes = self.candidates.lock().clone();
        let version = service.as_ref().map(|service| service.metadata.resource_version);
        let woken = self.inbox.seen.lock().get(&uid).and_then(|seen| seen.woken);
        let inputs = Inputs { version, nodes: nodes.changed, resynced: *self.resynced.lock(), woken };
        let due = match history.last {
            // Only our own writes have come back.
            Some((last, due)) if last == inputs && due.is_none_or(|due| due > Instant::now()) => due,
            None if service.as_ref().is_some_and(|service| self.awaits_nodes(service, &nodes)) => None,
            _ => self.attempt(&uid, service.clone(), nodes, inputs, &mut history).await,
        };
        let mut seen = self.inbox.seen.lock();
        let covered = cache.get(&uid).is_some_and(|now| scope.covers(&now));
        if due.is_none() && !covered && service.is_none_or(|service| !scope.wants(&service)) {
            seen.remove(&uid);
            return;
        }
        self.histories.lock().insert(uid.clone(), history);
        if let Some(due) = due {
            self.inbox.queue.add_at(uid, due);
        }
    }

    /// A new Service waits once for a burst of Node changes, whose end queues it again.
    fn awaits_nodes(&self, service: &Service, nodes: &Candidates) -> bool {
        let seen = self.inbox.seen.lock().get(&service.metadata.uid).copied();
        self.planner.services.scope.wants(service)
            && self.node_changes.latest() > nodes.changed
            && seen.is_some_and(|seen| seen.edited > nodes.taken)
    }

    /// Runs a reconcile, and returns when the next is due.
    async fn attempt(
        &self,
        uid: &Uid,
        service: Option<Arc<Service>>,
        nodes: Arc<Candidates>,
        mut inputs: Inputs,
        history: &mut History<P::State>,
    ) -> Option<Instant> {
        let (context, began) = (self.planner.context, Instant::now());
        let goal = match service {
            Some(service) => self.planner.services.goal_for(service),
            None => self.orphans.lock().goal(uid, context.clock.now()),
        };
        let operation = operation(&goal, inputs, history);
        let seen = self.inbox.seen.lock().get(uid).copied().unwrap_or(Seen::first(inputs.resynced));
        let desired = Desired {
            edited: inputs.resynced.max(seen.edited).max(seen.woken.unwrap_or(seen.edited)),
            touched: seen.touched,
            unsettled: history.unsettled,
            ..Desired::first(uid.clone(), goal, nodes, inputs.resynced, context.resync_period)
        };
        let mut reconcile = Reconcile::new(&self.planner, &mut history.record, operation, desired);
        let result = reconcile.run().await;
        match &result {
            Ok(_) | Err(Failure::Stale) => {}
            Err(Failure::Unlisted(_)) if history.retry.failures() < UNLISTED_ATTEMPTS => {}
            Err(failure) => reconcile.warn(&failure.to_string()),
        }
        let Reconcile { desired, warnings, awaited, .. } = reconcile;
        inputs.version = desired.service().map(|service| service.metadata.resource_version);
        self.await_holders(uid, &awaited);
        let ended = history.record.operation.take_if(|_| matches!(result, Ok(Progress::Done)));
        let news = history.retry.news(desired.edited, warnings);
        match desired.service() {
            Some(service) => (news.into_iter().chain(ended.map(Operation::end_event)))
                .for_each(|event| context.events.record(COMPONENT, &**service, event)),
            None => news.iter().for_each(|warning| {
                tracing::warn!(%uid, error = warning.message(), "could not clean up after a Service");
            }),
        }
        context.metrics.reconciled("service", result.is_ok(), began.elapsed());
        let due = match result {
            Ok(Progress::Waiting(until)) => Some(until),
            Ok(Progress::Done) | Err(Failure::Refused(_)) => {
                history.retry.succeeded();
                None
            }
            Err(_) => Some(history.retry.failed(&context.backoff)),
        };
        if !matches!(result, Err(Failure::Stale)) {
            history.unsettled = due.map(|_| Moment::now());
        }
        history.last = Some((inputs, due));
        due
    }

    fn await_holders(&self, waiter: &Uid, holders: &[Arc<Service>]) {
        for holder in holders {
            let uid = &holder.metadata.uid;
            self.inbox.enlist(waiter, uid);
            // It may have changed since the plan saw it.
            let now = self.planner.services.cache.get(uid);
            if now.is_none_or(|now| is_edit(holder, &now, is_written_by::<P>)) {
                self.inbox.wake_waiters_of(uid);
            }
        }
    }
}

fn operation<S>(goal: &Goal, inputs: Inputs, history: &mut History<S>) -> Operation {
    let Goal::Serve(service) = goal else { return Operation::Delete };
    match history.last {
        Some((last, None)) if last.version == inputs.version && last.nodes != inputs.nodes => {
            return Operation::FollowNodes;
        }
        // An earlier leader may have died between the status and the Event that people wait for.
        None if !service.ingress().is_empty() => history.record.operation = Some(Operation::Ensure),
        _ => {}
    }
    Operation::Ensure
}

/// A Service that a new list merely lacks has not been seen to go.
fn witness_deletions(
    services: &Services,
    orphans: &Arc<Lock<Orphans>>,
    inbox: &Arc<Inbox>,
    owner: fn(&Service) -> Uid,
) {
    let keys = move |service: &Service| [service.metadata.uid.clone(), owner(service)];
    let (all, scope) = (orphans.clone(), services.scope.clone());
    services.cache.subscribe(move |old, new| match (old.filter(|old| scope.covers(old)), new) {
        (_, Some(new)) if scope.covers(new) => keys(new).iter().for_each(|key| all.lock().forget(key)),
        (Some(old), new) if new.is_some() || old.metadata.is_deleting() => {
            keys(old).into_iter().for_each(|key| all.lock().witness(key, Instant::now()));
        }
        _ => {}
    });
    let (all, scope, inbox) = (orphans.clone(), services.scope.clone(), inbox.clone());
    services.cache.on_deletion(move |service| {
        if scope.covers(service) {
            keys(service).into_iter().for_each(|key| all.lock().witness(key, Instant::now()));
            inbox.queue.add(service.metadata.uid.clone());
        }
    });
}

fn is_written_by<P: LoadBalancers>(annotation: &str) -> bool {
    annotation == P::STAMP.0 || P::RECORDS.contains(&annotation) || P::DEFAULTS.contains(&annotation)
}
