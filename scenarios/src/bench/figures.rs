//! What one phase took, read from the journal.

use std::collections::BTreeSet;
use std::time::Duration;

use lbsim_fakecloud::faults::Api;
use lbsim_fakecloud::model::cloud::Actor;
use serde::Serialize;

use super::{Phase, Span};
use crate::format::Process;
use crate::journal::{Entry, Event, Request};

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

impl Figures {
    pub fn of(span: &Span, journal: &[Entry], process: Process) -> Self {
        let entries = journal.get(span.entries.clone()).unwrap_or_default();
        let requests =
            || entries.iter().filter_map(Entry::request).filter(|request| request.from.process == process);
        let to_provider = || requests().filter(|request| request.api == Api::Cloud);
        let time = match span.phase {
            Phase::Restart => time_to_look_at_everything(requests()),
            Phase::Idle => between(entries.first(), entries.last()),
            Phase::Serve | Phase::Node | Phase::Nodes => {
                between(entries.first(), entries.iter().rfind(|entry| changes_the_outcome(entry)))
            }
        };
        Self {
            phase: span.phase,
            seconds: time.as_secs_f64(),
            provider_reads: to_provider().filter(|request| !request.is_write()).count(),
            provider_writes: to_provider().filter(|request| request.is_write()).count(),
            overlapping_writes: span.overlapping_writes,
            kubernetes_requests: requests().filter(|request| request.api == Api::Kubernetes).count(),
            cpu_seconds: span.usage.map(|usage| usage.cpu.as_secs_f64()),
            peak_bytes: span.usage.map(|usage| usage.peak_bytes),
        }
    }
}

fn between(first: Option<&Entry>, last: Option<&Entry>) -> Duration {
    first.zip(last).map_or(Duration::ZERO, |(first, last)| last.at.saturating_sub(first.at))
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
fn time_to_look_at_everything<'a>(requests: impl Iterator<Item = &'a Request>) -> Duration {
    let requests: Vec<_> = requests.collect();
    let won = requests.iter().position(|request| request.is_for_lease() && request.is_write());
    let mut seen = BTreeSet::new();
    let mut working = requests[won.unwrap_or(0)..].iter().filter(|request| {
        let is_event = request.kubernetes_target().is_some_and(|(kind, _)| kind == "events");
        // A query to Kubernetes holds a version or a timeout, and so differs each time.
        let target = if request.api == Api::Cloud { request.target() } else { request.uri.path() };
        !is_event && !request.is_for_lease() && seen.insert((request.method.as_str(), target))
    });
    working.next().zip(working.last()).map_or(Duration::ZERO, |(first, last)| last.at - first.at)
}
