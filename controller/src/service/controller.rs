//! The loop over Services. Its key is the UID, so a Service and its later namesake never meet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::candidates::Changes;
use super::inbox::{Inbox, Seen, is_edit};
use super::pass::{COMPONENT, Errand};
use super::{Candidates, Failure, LastStatus, Pass, Progress, Provider, Service, Services};
use crate::node::Node;
use crate::runtime::cache::Cache;
use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::{Uid, Version};

/// Everything that a pass depends on, apart from time and the provider.
#[derive(Clone, Copy, PartialEq)]
struct Inputs {
    version: Option<Version>,
    nodes: Moment,
    resynced: Moment,
    /// When a Service that it waits for last changed.
    woken: Option<Moment>,
}

/// What the passes over one Service leave for the next.
#[derive(Default)]
struct History<M> {
    memory: M,
    failures: u32,
    /// What the last pass ended with, and when it asked to be followed.
    last: Option<(Inputs, Option<Instant>)>,
    announced: Option<Errand>,
    last_status: LastStatus,
    /// The Warnings of the last pass, which need no repeat before the next edit or resync.
    warned: Option<(Moment, BTreeSet<Event>)>,
}

pub struct Controller<'a, P: Provider> {
    context: &'a Context,
    services: &'a Services,
    nodes: &'a Cache<Node>,
    provider: &'a P,
    inbox: Arc<Inbox>,
    node_changes: Arc<Changes>,
    candidates: Lock<Arc<Candidates>>,
    resynced: Lock<Moment>,
    histories: Lock<BTreeMap<Uid, History<P::Memory>>>,
}

impl<'a, P: Provider> Controller<'a, P> {
    pub fn new(
        context: &'a Context,
        services: &'a Services,
        nodes: &'a Cache<Node>,
        provider: &'a P,
    ) -> Self {
        let inbox = Arc::new(Inbox::default());
        let (subscriber, scope) = (inbox.clone(), services.scope.clone());
        services.cache.subscribe(move |old, new| subscriber.notice(&scope, is_written_by::<P>, old, new));
        Self {
            context,
            services,
            nodes,
            provider,
            inbox,
            node_changes: Changes::subscribe(nodes, false),
            candidates: Lock::new(Arc::new(Candidates::of(nodes, Moment::now()))),
            resynced: Lock::new(Moment::now()),
            histories: Lock::default(),
        }
    }

    pub async fn run(&self, workers: usize) {
        let shutdown = &self.context.shutdown;
        let start = async {
            self.services.cache.filled().await;
            self.nodes.filled().await;
            *self.candidates.lock() = Arc::new(self.node_changes.settled(self.nodes).await);
        };
        shutdown.run_until_cancelled(start).await;
        // Boxed into a set, so that each is polled only when it has something to do.
        let parts: [BoxFuture<'_, ()>; 3] = [
            shutdown.run_until_cancelled(self.resync()).map(drop).boxed(),
            shutdown.run_until_cancelled(self.follow_nodes()).map(drop).boxed(),
            self.inbox.queue.run(workers, shutdown, |uid| self.process(uid)).boxed(),
        ];
        FuturesUnordered::from_iter(parts).collect::<()>().await;
    }

    async fn resync(&self) {
        loop {
            let (began, next) = (Moment::now(), Instant::now() + self.context.resync_period);
            *self.resynced.lock() = began;
            self.queue_all();
            if timeout_at(next, self.queue_orphans(began)).await.is_ok() {
                sleep_until(next).await;
            }
        }
    }

    async fn queue_orphans(&self, since: Moment) {
        let mut failures = 0;
        let owners = loop {
            match self.provider.owners(since).await {
                Ok(owners) => break owners,
                Err(error) => tracing::warn!(%error, "could not look for orphans"),
            }
            sleep(self.context.backoff.fail(&mut failures)).await;
        };
        let seen = self.inbox.seen.lock();
        owners.into_iter().filter(|uid| !seen.contains_key(uid)).for_each(|uid| self.inbox.queue.add(uid));
    }

    async fn follow_nodes(&self) {
        loop {
            let current = self.candidates.lock().clone();
            self.node_changes.after(&current).await;
            *self.candidates.lock() = Arc::new(self.node_changes.settled(self.nodes).await);
            self.queue_all();
        }
    }

    fn queue_all(&self) {
        self.inbox.seen.lock().keys().for_each(|uid| self.inbox.queue.add(uid.clone()));
    }

    async fn process(&self, uid: Uid) {
        let mut history = self.histories.lock().remove(&uid).unwrap_or_default();
        let service = self.services.cache.get(&uid).filter(|service| self.services.scope.covers(service));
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
        let covered = self.services.cache.get(&uid).is_some_and(|now| self.services.scope.covers(&now));
        let released = service.is_none_or(|service| !self.services.scope.wants(&service));
        if due.is_none() && released && !covered {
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
        self.services.scope.wants(service)
            && self.node_changes.latest() > nodes.changed
            && seen.is_some_and(|seen| seen.edited > nodes.taken)
    }

    /// Runs a pass, and returns when the next is due.
    async fn attempt(
        &self,
        uid: &Uid,
        service: Option<Arc<Service>>,
        nodes: Arc<Candidates>,
        mut inputs: Inputs,
        history: &mut History<P::Memory>,
    ) -> Option<Instant> {
        let began = Instant::now();
        let seen = self.inbox.seen.lock().get(uid).copied().unwrap_or(Seen::first(inputs.resynced));
        let result = match service {
            Some(service) => self.pass(service, nodes, seen, &mut inputs, history).await,
            None => {
                let collected = self.provider.collect(uid, inputs.resynced, &mut history.memory).await;
                collected
                    .inspect_err(|error| tracing::warn!(%uid, %error, "could not clean up after a Service"))
            }
        };
        self.context.metrics.reconciled("service", result.is_ok(), began.elapsed());
        let due = match result {
            Ok(Progress::Waiting(until)) => Some(until),
            Ok(Progress::Done) | Err(Failure::Refused(_)) => {
                history.failures = 0;
                None
            }
            Err(_) => Some(Instant::now() + self.context.backoff.fail(&mut history.failures)),
        };
        history.last = Some((inputs, due));
        due
    }

    async fn pass(
        &self,
        service: Arc<Service>,
        nodes: Arc<Candidates>,
        seen: Seen,
        inputs: &mut Inputs,
        history: &mut History<P::Memory>,
    ) -> Result<Progress, Failure> {
        let only_nodes = |(last, due): (Inputs, Option<Instant>)| {
            due.is_none() && last.version == inputs.version && last.nodes != inputs.nodes
        };
        let errand = match self.services.scope.wants(&service) {
            true if history.last.is_some_and(only_nodes) => Errand::FollowNodes,
            true => Errand::Ensure,
            false => Errand::Delete,
        };
        // An earlier leader may have died between the status and the Event that people wait for.
        if history.last.is_none() && errand == Errand::Ensure && !service.ingress().is_empty() {
            history.announced = Some(errand);
        }
        let mut pass = Pass {
            service,
            nodes,
            resynced: inputs.resynced,
            since: inputs.resynced.max(seen.edited).max(seen.woken.unwrap_or(seen.edited)),
            touched: seen.touched,
            context: self.context,
            services: self.services,
            errand,
            announced: &mut history.announced,
            last_status: &mut history.last_status,
            warnings: BTreeSet::new(),
            awaited: Vec::new(),
            confirmed: false,
        };
        let result = match errand {
            Errand::Delete => self.release(&mut pass, &mut history.memory).await,
            _ => self.ensure(&mut pass, &mut history.memory).await,
        };
        let result = match result {
            Err(Failure::TooSoon(until)) => Ok(Progress::Waiting(until)),
            other => other,
        };
        inputs.version = Some(pass.service.metadata.resource_version);
        self.await_holders(&pass);
        self.report(pass, &result, &mut history.warned);
        result
    }

    fn await_holders(&self, pass: &Pass<'_>) {
        for holder in &pass.awaited {
            let uid = &holder.metadata.uid;
            self.inbox.enlist(&pass.service.metadata.uid, uid);
            // It may have changed since the pass saw it.
            if self.services.cache.get(uid).is_none_or(|now| is_edit(holder, &now, is_written_by::<P>)) {
                self.inbox.wake_waiters_of(uid);
            }
        }
    }

    async fn ensure(&self, pass: &mut Pass<'_>, memory: &mut P::Memory) -> Result<Progress, Failure> {
        pass.bind(true, &[(P::STAMP.0, Some(P::STAMP.1))]).await?;
        self.provider.ensure(pass, memory).await
    }

    async fn release(&self, pass: &mut Pass<'_>, memory: &mut P::Memory) -> Result<Progress, Failure> {
        let progress = self.provider.release(pass, memory).await?;
        if progress == Progress::Done {
            pass.withdraw().await?;
            let keys = std::iter::once(&P::STAMP.0).chain(P::RECORDS);
            let removals: Vec<_> = keys.map(|key| (*key, None)).collect();
            pass.bind(false, &removals).await?;
        }
        Ok(progress)
    }

    fn report(
        &self,
        mut pass: Pass<'_>,
        result: &Result<Progress, Failure>,
        warned: &mut Option<(Moment, BTreeSet<Event>)>,
    ) {
        let mut closing = None;
        match result {
            Ok(Progress::Done) => closing = pass.announced.take().map(Errand::closing),
            Ok(Progress::Waiting(_)) => {}
            Err(Failure::Stale) => {
                tracing::debug!(service = %pass.service.metadata, "changed during the pass")
            }
            Err(failure) => pass.warn_that(&failure.to_string()),
        }
        let known = warned.take().filter(|(since, _)| *since == pass.since).map(|(_, known)| known);
        let news = pass.warnings.iter().filter(|warning| known.as_ref().is_none_or(|k| !k.contains(warning)));
        for event in news.cloned().chain(closing) {
            self.context.events.record(COMPONENT, &*pass.service, event);
        }
        *warned = Some((pass.since, pass.warnings));
    }
}

fn is_written_by<P: Provider>(annotation: &str) -> bool {
    annotation == P::STAMP.0 || P::RECORDS.contains(&annotation) || P::DEFAULTS.contains(&annotation)
}
