//! What one phase took, read from the journal.

use std::collections::BTreeSet;
use std::time::Duration;

use lbsim_fakecloud::faults::Api;
use lbsim_fakecloud::model::cloud::Actor;
use serde::Serialize;

use super::Phase;
use crate::journal::{Entry, Event, Request, Subscriber, View};
use crate::model::Process;

#[derive(Serialize)]
pub struct Figures {
    pub phase: Phase,
    pub seconds: f64,
    pub provider_reads: usize,
    pub provider_writes: usize,
    /// Writes that had to wait for another to the same load balancer, where the provider takes one at a time.
    pub overlapping_writes: Option<u64>,
    pub kubernetes_requests: usize,
    pub cpu_seconds: Option<f64>,
    pub peak_bytes: Option<u64>,
}

/// Counts one process's requests during one phase.
pub struct Tally {
    process: Process,
    figures: Figures,
    began: Duration,
    last_change: Duration,
    pub last_to_provider: Option<Duration>,
    restart: Restart,
}

impl Tally {
    pub fn new(phase: Phase, process: Process, began: Duration) -> Self {
        let figures = Figures {
            phase,
            seconds: 0.0,
            provider_reads: 0,
            provider_writes: 0,
            overlapping_writes: None,
            kubernetes_requests: 0,
            cpu_seconds: None,
            peak_bytes: None,
        };
        Self {
            process,
            figures,
            began,
            last_change: began,
            last_to_provider: None,
            restart: Restart::default(),
        }
    }

    pub fn figures(&self, now: Duration) -> Figures {
        let time = match self.figures.phase {
            Phase::Restart => self.restart.span.map_or(Duration::ZERO, |(first, last)| last - first),
            Phase::Idle => now - self.began,
            Phase::Serve | Phase::Node | Phase::Nodes => self.last_change - self.began,
        };
        Figures { seconds: time.as_secs_f64(), ..self.figures }
    }
}

impl Subscriber for Tally {
    fn observe(&mut self, entry: &Entry, _: &View) {
        if changes_the_outcome(entry) {
            self.last_change = entry.at;
        }
        let Some(request) = entry.request().filter(|own| own.from.process == self.process) else { return };
        *match request.api {
            Api::Kubernetes => &mut self.figures.kubernetes_requests,
            Api::Cloud if request.is_write() => &mut self.figures.provider_writes,
            Api::Cloud => &mut self.figures.provider_reads,
        } += 1;
        if request.api == Api::Cloud {
            self.last_to_provider = Some(entry.at);
        }
        if self.figures.phase == Phase::Restart {
            self.restart.take_in(request);
        }
    }
}

/// The settled checks hold at the end of each phase, so they have held since the last of these.
fn changes_the_outcome(entry: &Entry) -> bool {
    match &entry.event {
        Event::Cloud(change) => change.actor != Actor::Scenario,
        Event::Object { change, .. } => !matches!(change.kind.as_str(), "Lease" | "Event"),
        _ => false,
    }
}

/// A restart changes nothing, so it is over with the last request that the new process had not made before. It
/// begins with the first after it took the Lease, since waiting for a dead holder says nothing of the controller.
#[derive(Default)]
struct Restart {
    has_won: bool,
    seen: BTreeSet<String>,
    span: Option<(Duration, Duration)>,
}

impl Restart {
    fn take_in(&mut self, request: &Request) {
        if request.is_for_lease() && request.is_write() && !self.has_won {
            *self = Self { has_won: true, ..Self::default() };
        }
        let is_event = request.kubernetes_target().is_some_and(|(kind, _)| kind == "events");
        // A query to Kubernetes holds a version or a timeout, and so differs each time.
        let target = if request.api == Api::Cloud { request.target() } else { request.uri.path() };
        if !is_event && !request.is_for_lease() && self.seen.insert(format!("{} {target}", request.method)) {
            self.span = Some((self.span.map_or(request.at, |(first, _)| first), request.at));
        }
    }
}
