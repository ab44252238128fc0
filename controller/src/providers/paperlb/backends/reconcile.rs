//! One attempt at one backend name: it takes each step that is decided, and goes on past those that fail.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout};

use super::decide::{Action, Decision, Desired, Observed, Refusal, decide};
use super::state::State;
use crate::providers::paperlb::allocator::{Claim, Source};
use crate::providers::paperlb::pacer::{Pacer, Turn, Write};
use crate::providers::paperlb::place::Place;
use crate::providers::paperlb::resources::{self, Balancer, FINALIZER, PLACES};
use crate::providers::paperlb::stores::Stores;
use crate::providers::paperlb::updater::{self, Client, Updater};
use crate::runtime::cluster::{self, Part};
use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::object::{Name, Uid};
use crate::service::SYNC_FAILED;

/// More steps in a row than this mean that something undoes them, such as a mutating webhook.
const STEPS_MAX: usize = 64;
/// How often a write that waits for its turn is checked against what has changed meanwhile.
const SECOND_LOOK: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Updater(#[from] updater::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

/// What the reconciles of one name leave for the next.
#[derive(Default)]
pub struct Tracked {
    pub state: State,
    /// The object that `state` is about, and the updaters on its record, with credentials.
    pub object: Option<(Uid, Vec<Updater>)>,
}

pub struct Reconcile<'a> {
    pub context: &'a Context,
    pub stores: &'a Stores,
    pub client: &'a Client,
    pub pacer: &'a Pacer,
    pub name: &'a Name,
    pub tracked: &'a mut Tracked,
    pub warnings: BTreeSet<Event>,
}

impl Reconcile<'_> {
    /// Returns whether nothing failed.
    pub async fn run(&mut self) -> bool {
        self.tracked.state.failed.clear();
        for _ in 0..STEPS_MAX {
            if self.context.shutdown.is_cancelled() {
                return true;
            }
            let object = self.stores.objects.named(&self.name.0, &self.name.1);
            self.track(object.as_deref());
            let action = match self.decide(object.as_deref()) {
                Decision::Act(action) => action,
                Decision::Rest(refusal) => return self.conclude(refusal),
            };
            let mut turn = None;
            if let Some((updater, write)) = self.tracked.state.write(&action, object.as_deref()) {
                turn = self.await_turn(&action, updater, write).await;
                if turn.is_none() {
                    continue;
                }
            }
            self.tracked.state.begin(&action, Instant::now());
            self.share_accepted(object.as_deref());
            match self.apply(&action, object.as_ref(), turn).await {
                Ok(()) => self.tracked.state.succeed(action, Instant::now(), self.context.resync_period),
                Err(failure) => self.fail(action, &failure),
            }
            self.share_accepted(object.as_deref());
        }
        false
    }

    /// `None` if the action is no longer the one to take.
    async fn await_turn(&self, action: &Action, updater: &Updater, write: Write) -> Option<Turn> {
        let mut turn = std::pin::pin!(self.pacer.turn(updater, write));
        loop {
            let granted = timeout(SECOND_LOOK, &mut turn).await.ok();
            let object = self.stores.objects.named(&self.name.0, &self.name.1);
            let is_tracked =
                object.as_ref().map(|it| &it.metadata.uid) == self.tracked.object.as_ref().map(|it| &it.0);
            let is_due = is_tracked
                && matches!(self.decide(object.as_deref()), Decision::Act(next) if next == *action);
            if granted.is_some() || !is_due || self.context.shutdown.is_cancelled() {
                return granted.filter(|_| is_due);
            }
        }
    }

    /// An object that goes without having deleted its backend leaves that to be tried for as long as we run.
    fn track(&mut self, object: Option<&Balancer>) {
        let Tracked { state, object: tracked } = &mut *self.tracked;
        if let Some((_, mut updaters)) =
            tracked.take_if(|(uid, _)| Some(&*uid) != object.map(|it| &it.metadata.uid))
        {
            updaters.retain(|updater| !state.is_deleted(updater) && !state.abandoned.contains(updater));
            state.abandoned.extend(updaters);
            state.remotes.clear();
        }
        let Some(object) = object else { return };
        let (uid, credentials) = (&object.metadata.uid, self.stores.index.credentials.lock());
        let recorded = Place::recorded(object).into_iter().rev().map(|place| place.updater);
        let mut updaters = Vec::new();
        for updater in recorded.chain(state.remotes.keys().cloned()) {
            if !updaters.contains(&updater) {
                updaters.push(credentials.complete(&updater, uid));
            }
        }
        *tracked = Some((uid.clone(), updaters));
    }

    fn decide(&self, object: Option<&Balancer>) -> Decision {
        let Stores { services, index, .. } = self.stores;
        let intent = object.and_then(|object| index.intent(object));
        let service = object.and_then(Balancer::owner).and_then(|uid| services.get(uid));
        let deleting = object.filter(|object| object.metadata.is_deleting()).map(|object| &object.spec);
        let updater = deleting.and_then(|spec| Updater::parse(&spec.http_updater.url).ok());
        let observed = Observed {
            service: service.as_deref(),
            is_updater_configured: updater.is_some_and(|it| index.credentials.lock().is_configured(&it)),
            shows_configured_host: deleting
                .and(service.as_deref())
                .is_some_and(|it| self.stores.shows_configured_host(it)),
            ports: &index.ports.lock(),
            allows_names: index.allows_names,
            now: Instant::now(),
        };
        decide(
            object.map(|object| Desired { object, intent: intent.as_ref() }),
            &observed,
            &self.tracked.state,
        )
    }

    async fn apply(
        &mut self,
        action: &Action,
        object: Option<&Arc<Balancer>>,
        turn: Option<Turn>,
    ) -> Result<(), Failure> {
        let Stores { objects, index, .. } = self.stores;
        let name = resources::backend_name(self.name);
        let uid = object.map(|object| object.metadata.uid.clone()).unwrap_or_default();
        let complete = |updater| index.credentials.lock().complete(updater, &uid);
        match (action, object) {
            (Action::Push(backend), _) => {
                // A hand-written object could open any port to any target, so it has to bring its own credentials.
                let (place, is_planned) =
                    (&backend.place, object.is_some_and(|object| object.owner().is_some()));
                let updater = if is_planned { complete(&place.updater) } else { place.updater.clone() };
                self.client
                    .push(&updater, &name, (place.port, place.protocol), &backend.servers, turn)
                    .await?;
            }
            (Action::Delete(updater), _) => self.client.delete(&complete(updater), &name, turn).await?,
            (Action::Record(places), Some(object)) => self.record(object, places).await?,
            (Action::Show(status), Some(object)) => {
                objects.patch(object, Part::Status, json!({"status": status})).await?;
            }
            (Action::Release, Some(object)) => {
                let finalizers: Vec<_> = object.other_finalizers().collect();
                let patch = json!({"metadata": {"finalizers": finalizers, "annotations": {PLACES: null}}});
                objects.patch(object, Part::Main, patch).await?;
                for place in
                    Place::recorded(object).iter().filter(|at| !self.tracked.state.is_deleted(&at.updater))
                {
                    let message =
                        format!("the backend {name} may be left at the former updater {}", place.updater);
                    self.warnings.insert(Event::warning("UpdaterAbandoned", &message));
                }
                // The reply does not say that the object is gone, and its port and name may be waited for.
                objects.confirm(object).await?;
            }
            (Action::Record(_) | Action::Show(_) | Action::Release, None) => {}
        }
        Ok(())
    }

    /// The places count as recorded from now, though the reply may be lost.
    async fn record(&self, object: &Balancer, places: &[Place]) -> Result<(), Failure> {
        let (index, source) = (&self.stores.index, Source::Recording(self.name.clone()));
        index.claim(source.clone(), places.iter().map(|place| Claim::recorded(object, place)).collect());
        let mut patch = json!({"metadata": {"annotations": {PLACES: Place::record(places)}}});
        if !object.has_finalizer() {
            patch["metadata"]["finalizers"] = object.other_finalizers().chain([FINALIZER]).collect();
        }
        let exposed = Updater::parse(&object.spec.http_updater.url).ok().filter(Updater::has_secret);
        if let Some(updater) = exposed.filter(|_| object.owner().is_some()) {
            patch["spec"] = json!({"httpUpdater": {"url": updater.to_string()}});
        }
        self.stores.objects.patch(object, Part::Main, patch).await?;
        index.claim(source, Vec::new());
        Ok(())
    }

    fn fail(&mut self, action: Action, failure: &Failure) {
        let state = &mut self.tracked.state;
        let reason = match (failure, &action) {
            // Whoever has the name now is not to blame.
            (_, Action::Delete(updater)) if state.abandoned.contains(updater) => {
                tracing::warn!(
                    backend = resources::backend_name(self.name),
                    "cannot delete it yet: {failure}"
                );
                None
            }
            (Failure::Updater(_), _) => Some("UpdaterFailed"),
            (Failure::Cluster(error), _) => (!error.is_stale()).then_some(SYNC_FAILED),
        };
        self.warnings.extend(reason.map(|reason| Event::warning(reason, &failure.to_string())));
        state.failed.push(action);
    }

    fn conclude(&mut self, refusal: Option<Refusal>) -> bool {
        let failed = &self.tracked.state.failed;
        if refusal.is_some() || !failed.iter().any(|action| matches!(action, Action::Record(_))) {
            self.stores.index.claim(Source::Recording(self.name.clone()), Vec::new());
        }
        self.warnings.extend(refusal.map(|refusal| {
            let reason = if matches!(refusal, Refusal::Invalid(_)) { "InvalidSpec" } else { "PortTaken" };
            Event::warning(reason, &refusal.to_string())
        }));
        failed.is_empty()
    }

    /// Tells the loop over Services what the object's own updater has accepted.
    fn share_accepted(&self, object: Option<&Balancer>) {
        let Some(object) = object.and_then(|object| self.stores.objects.get(&object.metadata.uid)) else {
            return;
        };
        let updater = Updater::parse(&object.spec.http_updater.url).ok();
        self.stores.index.accept(&object, updater.and_then(|it| self.tracked.state.accepted(&it)).cloned());
    }
}
