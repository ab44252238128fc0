//! One attempt to bring a `LoadBalancer` object's backend in line with it.
//!
//! An updater cannot be read. So an object records a place before anything is pushed there, and forgets it only
//! when the backend is known to have left; and what this process has not itself seen accepted, it pushes.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use serde_json::json;
use tokio::time::Instant;

use super::backend::Backend;
use super::board::Board;
use super::ledger::{Claim, Source};
use super::place::{Invalid, Place};
use super::reporter::{COMPONENT, Reporter};
use super::resources::{Balancer, BalancerStatus, Config, FINALIZER, PLACES, Phase};
use super::updater::{self, Client, Updater};
use crate::runtime::cluster::{self, Part};
use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::object::Version;
use crate::service::SYNC_FAILED;

/// How long a former updater is asked to delete a backend. Its URL may have been a mistake, or its machine be gone.
const FORMER_UPDATER_PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the spec is not pushed: {0}")]
    Invalid(#[from] Invalid),
    #[error("the spec is not pushed: port {0} is held by {1}")]
    Taken(u16, String),
    #[error(transparent)]
    Updater(#[from] updater::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

impl Failure {
    fn warning(&self) -> Option<Event> {
        let reason = match self {
            Self::Invalid(_) => "InvalidSpec",
            Self::Taken(..) => "PortTaken",
            Self::Updater(_) => "UpdaterFailed",
            Self::Cluster(error) if error.is_stale() => return None,
            Self::Cluster(_) => SYNC_FAILED,
        };
        Some(Event::warning(reason, &self.to_string()))
    }
}

/// What the passes over one object leave for the next.
#[derive(Default)]
pub struct Memory {
    reporter: Reporter,
    /// When an unchanged backend is pushed again, in case the updater has lost it.
    push_due: Option<Instant>,
    /// Since when a former updater has failed to delete the backend.
    former_failing: Option<Instant>,
    /// The version that a pass failed on, and when to try that again.
    backing_off: Option<(Version, Instant)>,
}

pub struct Pass<'a> {
    pub context: &'a Context,
    pub board: &'a Board,
    pub client: &'a Client,
    pub object: Arc<Balancer>,
    pub memory: Memory,
}

impl Pass<'_> {
    /// Returns when the next pass is due.
    pub async fn attempt(&mut self) -> Option<Instant> {
        if let Some((failed, due)) = self.memory.backing_off
            && failed == self.object.metadata.resource_version
            && due > Instant::now()
        {
            return Some(due);
        }
        let (context, began) = (self.context, Instant::now());
        let result =
            if self.object.metadata.is_deleting() { self.finalize().await } else { self.ensure().await };
        context.metrics.reconciled("loadbalancer", result.is_ok(), began.elapsed());
        let warnings = result.as_ref().err().and_then(Failure::warning).into_iter().collect();
        self.memory
            .reporter
            .news(warnings, context.resync_period)
            .into_iter()
            .for_each(|event| self.tell(event));
        let has_failed = matches!(result, Err(Failure::Updater(_) | Failure::Cluster(_)));
        let due = self.memory.reporter.next_pass(has_failed, context);
        self.memory.backing_off =
            due.filter(|_| has_failed).map(|due| (self.object.metadata.resource_version, due));
        due.or(self.memory.push_due)
    }

    /// Tells the Service too, which is where its owner looks.
    fn tell(&self, event: Event) {
        let Self { context, board, .. } = *self;
        if let Some(service) = self.object.owner().and_then(|uid| board.services.get(uid)) {
            context.events.record(COMPONENT, &*service, event.clone());
        }
        context.events.record(COMPONENT, &*self.object, event);
    }

    async fn ensure(&mut self) -> Result<(), Failure> {
        let backend = match self.serve().await {
            Ok(backend) => backend,
            Err(failure @ Failure::Cluster(_)) => return Err(failure),
            Err(failure) => {
                if !matches!(failure, Failure::Updater(_)) || self.accepted().is_none() {
                    self.show(BalancerStatus {
                        phase: Phase::Pending,
                        ..self.object.status.unwrap_or_default()
                    })
                    .await?;
                }
                return Err(failure);
            }
        };
        let target_count = backend.servers.len().try_into().unwrap_or(i64::MAX);
        self.show(BalancerStatus { phase: Phase::Ready, target_count }).await?;
        self.leave_former_places(&backend).await
    }

    async fn serve(&mut self) -> Result<Arc<Backend>, Failure> {
        self.restore_record().await?;
        let backend = Arc::new(Backend::of(&self.object.spec)?);
        self.check_rank(&backend.place).await?;
        let mut places = Place::recorded(&self.object);
        match places.iter_mut().find(|place| **place == backend.place) {
            // Its credentials may be new.
            Some(place) => *place = backend.place.clone(),
            None => places.push(backend.place.clone()),
        }
        self.record(&places).await?;
        let is_same = |accepted: Arc<Backend>| {
            accepted == backend && accepted.place.updater.is_identical(&backend.place.updater)
        };
        if !self.accepted().is_some_and(is_same) {
            self.forget_accepted();
        }
        if self.memory.push_due.is_none_or(|due| due <= Instant::now()) {
            self.push(&backend).await?;
        }
        Ok(backend)
    }

    /// `kubectl replace` drops the record, and then only this process knows where the backend is.
    async fn restore_record(&mut self) -> Result<(), Failure> {
        let Some(accepted) = self.accepted() else { return Ok(()) };
        let mut places = Place::recorded(&self.object);
        if places.contains(&accepted.place) {
            return Ok(());
        }
        places.insert(0, accepted.place.clone());
        self.record(&places).await
    }

    /// A Service's object that loses is given another port. A hand-written one leaves, so that two can swap ports.
    async fn check_rank(&mut self, place: &Place) -> Result<(), Failure> {
        let index = &self.board.index;
        let Some(rival) = index.ledger.lock().rival(&self.object, place).cloned() else { return Ok(()) };
        index.claim(Source::Recording(self.object.metadata.full_name()), Vec::new());
        if self.object.owner().is_none() && !Place::recorded(&self.object).is_empty() {
            self.delete_everywhere().await?;
            self.record(&[]).await?;
        }
        let holder = rival.object().map(|(namespace, name)| format!("the LoadBalancer {namespace}/{name}"));
        Err(Failure::Taken(place.port, holder.unwrap_or_else(|| "a Service".into())))
    }

    async fn push(&mut self, backend: &Arc<Backend>) -> Result<(), Failure> {
        let Self { context, board, client, .. } = *self;
        let (place, meta) = (&backend.place, &self.object.metadata);
        self.memory.push_due = None;
        client
            .push(&place.updater, &self.object.backend_name(), (place.port, place.protocol), &backend.servers)
            .await?;
        self.memory.push_due = Some(Instant::now() + context.resync_period);
        let exists = board.objects.get(&meta.uid).is_some();
        if exists && board.index.accepted.lock().insert(meta.uid.clone(), backend.clone()).is_none() {
            self.object.owner().into_iter().for_each(|uid| board.index.service_queue.add(uid.clone()));
        }
        Ok(())
    }

    /// The push has replaced the backend at its own updater. Any other has to be told.
    async fn leave_former_places(&mut self, backend: &Arc<Backend>) -> Result<(), Failure> {
        let mut places = Place::recorded(&self.object);
        let mut former = updaters(&places);
        former.retain(|updater| *updater != backend.place.updater);
        places.retain(|place| *place == backend.place || former.contains(&place.updater));
        let mut outcome = Ok(());
        for updater in &former {
            match self.delete_from_former(updater).await {
                Ok(()) => places.retain(|place| place.updater != *updater),
                Err(failure) => outcome = Err(failure),
            }
        }
        if !former.is_empty() {
            // Two URLs may lead to one updater, which has then just lost the backend.
            self.push(backend).await?;
        }
        self.memory.former_failing = self.memory.former_failing.filter(|_| outcome.is_err());
        self.record(&places).await.and(outcome)
    }

    async fn delete_from_former(&mut self, updater: &Updater) -> Result<(), Failure> {
        let name = self.object.backend_name();
        let Err(error) = self.client.delete(updater, &name).await else { return Ok(()) };
        if self.memory.former_failing.get_or_insert_with(Instant::now).elapsed() < FORMER_UPDATER_PATIENCE {
            return Err(error.into());
        }
        let message = format!("the backend {name} may be left at a former updater: {error}");
        self.tell(Event::warning("UpdaterAbandoned", &message));
        Ok(())
    }

    async fn finalize(&mut self) -> Result<(), Failure> {
        self.board.index.claim(Source::Recording(self.object.metadata.full_name()), Vec::new());
        self.forget_accepted();
        if !self.object.has_finalizer() {
            return Ok(());
        }
        self.delete_everywhere().await?;
        let finalizers: Vec<_> = self.object.other_finalizers().collect();
        let patch = json!({"metadata": {"finalizers": finalizers, "annotations": {PLACES: null}}});
        let objects = &self.board.objects;
        objects.patch(&self.object, Part::Main, patch).await?;
        // The reply does not say that the object is gone, and its port and name may be waited for.
        objects.confirm(&self.object).await?;
        Ok(())
    }

    async fn delete_everywhere(&mut self) -> Result<(), Failure> {
        self.forget_accepted();
        let name = self.object.backend_name();
        let current = Updater::parse(&self.object.spec.http_updater.url).ok();
        let mut updaters = updaters(&Place::recorded(&self.object));
        if updaters.is_empty() && self.object.metadata.annotation(PLACES).is_none() {
            // Upstream pushes even a port that is no place.
            updaters.extend(current.clone());
        }
        let mut outcome = Ok(());
        for updater in updaters {
            let deleted = match current.as_ref().filter(|current| **current == updater) {
                Some(current) if self.is_retired(current) => self.delete_from_former(current).await,
                Some(current) => self.client.delete(current, &name).await.map_err(Failure::from),
                None => self.delete_from_former(&updater).await,
            };
            outcome = outcome.and(deleted);
        }
        outcome
    }

    /// A Service's object that is being deleted no longer follows its config, so its own URL can be a former one.
    fn is_retired(&self, updater: &Updater) -> bool {
        let configs = &self.board.configs;
        let names_it = |config: &Config| Updater::parse(&config.spec.url).is_ok_and(|url| url == *updater);
        self.object.owner().is_some()
            && configs.filled().now_or_never().is_some()
            && configs.filter(names_it).is_empty()
    }

    /// Writes the record, with the finalizer. Its places count as recorded from now, though the reply may be lost.
    async fn record(&mut self, places: &[Place]) -> Result<(), Failure> {
        let (index, record) = (&self.board.index, Place::record(places));
        let source = Source::Recording(self.object.metadata.full_name());
        if !self.object.has_finalizer() || self.object.metadata.annotation(PLACES) != Some(&record) {
            index.claim(
                source.clone(),
                places.iter().map(|place| Claim::recorded(&self.object, place)).collect(),
            );
            let finalizers: Vec<_> = self.object.other_finalizers().chain([FINALIZER]).collect();
            let patch = json!({"metadata": {"finalizers": finalizers, "annotations": {PLACES: record}}});
            self.object = self.board.objects.patch(&self.object, Part::Main, patch).await?;
        }
        index.claim(source, Vec::new());
        Ok(())
    }

    async fn show(&mut self, status: BalancerStatus) -> Result<(), Failure> {
        if self.object.status != Some(status) {
            let patch = json!({"status": status});
            self.object = self.board.objects.patch(&self.object, Part::Status, patch).await?;
        }
        Ok(())
    }

    fn accepted(&self) -> Option<Arc<Backend>> {
        self.board.index.accepted.lock().get(&self.object.metadata.uid).cloned()
    }

    fn forget_accepted(&mut self) {
        self.memory.push_due = None;
        self.board.index.accepted.lock().remove(&self.object.metadata.uid);
    }
}

/// Each once, by its newest URL.
fn updaters(places: &[Place]) -> Vec<Updater> {
    let mut updaters = Vec::new();
    for place in places.iter().rev() {
        if !updaters.contains(&place.updater) {
            updaters.push(place.updater.clone());
        }
    }
    updaters
}
