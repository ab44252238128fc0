//! The next step for a `LoadBalancer` object's backend. Pure: it has no await, lock or clock.
//!
//! An updater cannot be read. So an object records a place before anything is pushed there, and forgets it only
//! when the backend is known to have left; and what this process has not itself seen accepted, it pushes.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::state::{Remote, State};
use crate::providers::paperlb::allocator::PortAllocator;
use crate::providers::paperlb::backend::{Backend, Intent};
use crate::providers::paperlb::credentials;
use crate::providers::paperlb::place::{Invalid, Place};
use crate::providers::paperlb::resources::{Balancer, BalancerStatus, PLACES, Phase};
use crate::providers::paperlb::service::Service;
use crate::providers::paperlb::updater::{Server, Updater};

/// How long a former updater holds up an object's deletion. Its URL may have been a mistake, or its machine be gone.
const FORMER_UPDATER_PATIENCE: Duration = Duration::from_secs(3600);

pub struct Desired<'a> {
    pub object: &'a Balancer,
    /// For a Service's object, once the Service has been planned. Whoever else may edit the spec has no say.
    pub intent: Option<&'a Intent>,
}

pub struct Observed<'a> {
    pub service: Option<&'a Service>,
    pub ports: &'a PortAllocator,
    /// Whether some config names the object's updater.
    pub is_updater_configured: bool,
    /// Whether the Service's status shows the host of some config.
    pub shows_configured_host: bool,
    pub allows_names: bool,
    pub now: Instant,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Writes the record, with the finalizer.
    Record(Vec<Place>),
    Push(Arc<Backend>),
    Delete(Updater),
    Show(BalancerStatus),
    /// Removes the finalizer.
    Release,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the spec is not pushed: {0}")]
    Invalid(Invalid),
    #[error("the spec is not pushed: port {0} is held by {1}")]
    Taken(u16, String),
}

#[derive(Debug, PartialEq)]
pub enum Decision {
    /// Take this step, and decide again.
    Act(Action),
    /// Nothing more can be done now.
    Rest(Option<Refusal>),
}

/// `desired` is `None` once the object is gone.
pub fn decide(desired: Option<Desired>, observed: &Observed, state: &State) -> Decision {
    let (mut steps, refusal, own) = match desired {
        None => (Vec::new(), None, Vec::new()),
        Some(Desired { object, intent }) => {
            let view = View::new(object, observed, state);
            let (steps, refusal) = view.steps(intent);
            (steps, refusal, view.places)
        }
    };
    let abandoned =
        state.abandoned.iter().filter(|updater| own.iter().all(|place| place.updater != **updater));
    steps.extend(abandoned.cloned().map(Action::Delete));
    steps.into_iter().find(|step| !state.failed.contains(step)).map_or(Decision::Rest(refusal), Decision::Act)
}

/// Each method returns the steps that could be taken now, the most urgent first.
struct View<'a> {
    object: &'a Balancer,
    observed: &'a Observed<'a>,
    state: &'a State,
    recorded: Vec<Place>,
    /// Everywhere that the backend may be, oldest first.
    places: Vec<Place>,
}

impl<'a> View<'a> {
    fn new(object: &'a Balancer, observed: &'a Observed<'a>, state: &'a State) -> Self {
        let recorded = Place::recorded(object);
        // `kubectl replace` drops the record, and then only this process knows where the backend is.
        let accepted = state.remotes.keys().filter_map(|updater| state.accepted(updater));
        let lost =
            accepted.map(|backend| backend.place.for_record(object)).filter(|at| !recorded.contains(at));
        let places = lost.chain(recorded.iter().cloned()).collect();
        Self { object, observed, state, recorded, places }
    }

    fn steps(&self, intent: Option<&Intent>) -> (Vec<Action>, Option<Refusal>) {
        let object = self.object;
        if object.metadata.is_deleting() {
            return (self.finalize(), None);
        }
        let pending =
            self.show(BalancerStatus { phase: Phase::Pending, ..object.status.unwrap_or_default() });
        let backend = match (object.owner(), intent) {
            (Some(_), None) => return (Vec::new(), None),
            (Some(_), Some(Intent::Closed)) => return (self.close(), None),
            (Some(_), Some(Intent::Open(backend))) => backend.clone(),
            (None, _) => match Backend::of(&object.spec, self.observed.allows_names) {
                Ok(backend) => Arc::new(backend),
                Err(invalid) => {
                    let steps = self.amend(self.places.clone()).into_iter().chain(pending);
                    return (steps.collect(), Some(Refusal::Invalid(invalid)));
                }
            },
        };
        if Place::of(&object.spec).as_ref() != Ok(&backend.place) {
            return (self.follow(&backend.servers, |_| true), None);
        }
        let Some(rival) = self.observed.ports.rival(object, &backend.place) else {
            return (self.serve(&backend, pending), None);
        };
        // A Service's object that loses is given another port. A hand-written one leaves, so that two can swap ports.
        let mut steps = match object.owner() {
            Some(_) => self.follow(&backend.servers, |_| true),
            None => self.deletes(|_| true).chain(self.amend(self.remaining(None))).collect(),
        };
        steps.extend(pending);
        let holder = rival.object().map(|(namespace, name)| format!("the LoadBalancer {namespace}/{name}"));
        (steps, Some(Refusal::Taken(backend.place.port, holder.unwrap_or_else(|| "a Service".into()))))
    }

    fn serve(&self, backend: &Arc<Backend>, pending: Option<Action>) -> Vec<Action> {
        let (place, own) = (&backend.place, backend.place.for_record(self.object));
        let is_accepted =
            self.state.accepted(&place.updater).is_some_and(|known| known.is_identical(backend));
        let mut places = self.remaining(Some(place));
        // The push has replaced whatever else the backend was at its own updater.
        places.retain(|other| other == place || !is_accepted || other.updater != place.updater);
        match places.iter_mut().find(|other| *other == place) {
            // Its credentials may be new.
            Some(other) => *other = own,
            None => places.push(own),
        }
        let record = self.record(places);
        let may_push = self.object.has_finalizer() && self.places.contains(place);
        let mut steps = Vec::from_iter(record.clone().filter(|_| !may_push || self.recorded != self.places));
        steps.extend(self.push(backend.clone()).filter(|_| may_push));
        // The old is let go only once the new serves, and clients have been told.
        let is_needed =
            |former: &Place| !is_accepted || self.is_published(former) && former.front() != place.front();
        steps.extend(
            self.follow(&backend.servers, |other| other.updater != place.updater && is_needed(other)),
        );
        let target_count = backend.servers.len().try_into().unwrap_or(i64::MAX);
        steps.extend(if is_accepted {
            self.show(BalancerStatus { phase: Phase::Ready, target_count })
        } else {
            pending
        });
        steps.extend(self.deletes(|updater| {
            *updater != place.updater && !self.places.iter().any(|at| at.updater == *updater && is_needed(at))
        }));
        steps.extend(record);
        steps
    }

    /// Keeps the targets current wherever clients are still sent. An updater has one backend of a name.
    fn follow(&self, servers: &[Server], is_wanted: impl Fn(&Place) -> bool) -> Vec<Action> {
        let is_free = |place: &Place| self.observed.ports.rival(self.object, place).is_none();
        let live = |updater: Updater| {
            let mut there = self.recorded.iter().rev().filter(|place| place.updater == updater);
            there.find(|place| self.is_published(place) && is_wanted(place) && is_free(place))
        };
        let backend = |place: &Place| Arc::new(Backend { place: place.clone(), servers: servers.into() });
        self.updaters().into_iter().filter_map(live).filter_map(|place| self.push(backend(place))).collect()
    }

    /// The object's own place stays on record, and so keeps its rank.
    fn close(&self) -> Vec<Action> {
        let own = Place::of(&self.object.spec).ok();
        let status = self.show(BalancerStatus { phase: Phase::Pending, target_count: 0 });
        self.deletes(|_| true).chain(self.amend(self.remaining(own.as_ref()))).chain(status).collect()
    }

    fn finalize(&self) -> Vec<Action> {
        let (object, observed) = (self.object, self.observed);
        if !object.has_finalizer() {
            return Vec::new();
        }
        let current = Updater::parse(&object.spec.http_updater.url).ok();
        let mut updaters = self.updaters();
        if updaters.is_empty() && object.metadata.annotation(PLACES).is_none() {
            // Upstream pushes even a port that is no place.
            updaters.extend(current.clone());
        }
        updaters.retain(|updater| !self.state.is_deleted(updater));
        // A Service's object that is being deleted no longer follows its config, so its own URL can be a former one.
        let is_retired = object.owner().is_some() && !observed.is_updater_configured;
        let is_given_up = |updater: &Updater| {
            let is_overdue = matches!(self.state.remotes.get(updater),
                Some(Remote::PendingDelete { since }) if observed.now - *since >= FORMER_UPDATER_PATIENCE);
            is_overdue && (is_retired || current.as_ref() != Some(updater))
        };
        // Without the object, nothing would show that the Service's status is ours to withdraw.
        let is_evidence = !observed.shows_configured_host
            && observed.service.is_some_and(Service::wants_serving)
            && object.other_finalizers().next().is_none()
            && self.places.iter().any(|place| self.is_published(place));
        let last = if updaters.iter().all(is_given_up) && !is_evidence {
            Some(Action::Release)
        } else {
            self.amend(self.recorded.clone()).filter(|_| !self.recorded.is_empty())
        };
        updaters.into_iter().map(Action::Delete).chain(last).collect()
    }

    fn push(&self, backend: Arc<Backend>) -> Option<Action> {
        let is_fresh = matches!(self.state.remotes.get(&backend.place.updater),
            Some(Remote::Accepted { backend: known, due }) if known.is_identical(&backend) && *due > self.observed.now);
        (!is_fresh).then_some(Action::Push(backend))
    }

    fn deletes(&self, is_unwanted: impl Fn(&Updater) -> bool) -> impl Iterator<Item = Action> {
        let updaters = self.updaters().into_iter();
        updaters
            .filter(move |updater| is_unwanted(updater) && !self.state.is_deleted(updater))
            .map(Action::Delete)
    }

    fn show(&self, status: BalancerStatus) -> Option<Action> {
        (self.object.status != Some(status)).then_some(Action::Show(status))
    }

    fn record(&self, places: Vec<Place>) -> Option<Action> {
        let is_stored = self.object.metadata.annotation(PLACES) == Some(&Place::record(&places));
        (!is_stored || !self.object.has_finalizer()).then_some(Action::Record(places))
    }

    /// Like `record`, but it leaves an object alone that has nothing to record and no secret to lose.
    fn amend(&self, places: Vec<Place>) -> Option<Action> {
        (places != self.recorded || !credentials::exposed(self.object).is_empty())
            .then_some(Action::Record(places))
    }

    /// The places that the backend is not known to have left, and `kept`.
    fn remaining(&self, kept: Option<&Place>) -> Vec<Place> {
        let remains = |place: &&Place| Some(*place) == kept || !self.state.is_deleted(&place.updater);
        self.places.iter().filter(remains).cloned().collect()
    }

    /// Each once, by its newest URL.
    fn updaters(&self) -> Vec<Updater> {
        let mut updaters = Vec::new();
        for place in self.places.iter().rev() {
            if !updaters.contains(&place.updater) {
                updaters.push(place.updater.clone());
            }
        }
        updaters
    }

    fn is_published(&self, place: &Place) -> bool {
        self.object.owner().is_some_and(|service| self.observed.ports.is_published_by(place, service))
    }
}
