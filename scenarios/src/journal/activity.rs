//! Which processes run, which of them leads, and when they last did anything. Read from their requests alone.

use std::collections::BTreeMap;
use std::time::Duration;

use lbsim_fakecloud::model::cloud::Actor;

use super::{Entry, Event, Life, Start};
use crate::model::{Process, Project};

#[derive(Default)]
pub struct Activity {
    running: BTreeMap<Start, Running>,
    /// Who wrote the Lease last, and since when it has been them.
    holder: Option<(Start, Duration)>,
    /// When a write, other than to a Lease or an Event, last succeeded, or a pod last changed.
    pub last_work: Duration,
    pub last_pod_change: Option<Duration>,
    pub last_fault: Option<Duration>,
    pub last_start: Duration,
    pub is_in_other_project: bool,
}

#[derive(Default)]
struct Running {
    first_request: Option<Duration>,
    elects: bool,
    /// When it sent its last write to the Lease that it can know to have succeeded.
    renewed: Option<Duration>,
    has_led: bool,
}

impl Activity {
    pub(super) fn take_in(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Process { start, change: Life::Started } => {
                self.running.insert(*start, Running::default());
                self.last_start = entry.at;
            }
            Event::Process { start, .. } => drop(self.running.remove(start)),
            // A write takes effect a moment before its reply, and the run must not settle in between.
            Event::Cloud(change) if change.actor == Actor::Controller => self.last_work = entry.at,
            Event::Pods { .. } => (self.last_work, self.last_pod_change) = (entry.at, Some(entry.at)),
            Event::WatchFault { .. } => self.last_fault = Some(entry.at),
            Event::Token(project) => {
                (self.last_fault, self.is_in_other_project) = (Some(entry.at), *project == Project::Other)
            }
            Event::Request(request) => {
                if request.fault.is_some() {
                    self.last_fault = Some(entry.at);
                }
                if let Some(process) = self.running.get_mut(&request.from) {
                    process.first_request.get_or_insert(entry.at);
                    process.elects |= request.is_for_lease();
                }
            }
            Event::Reply { request, status, .. } => {
                if request.fault.is_some() {
                    self.last_fault = Some(entry.at);
                }
                if !status.is_success() || !request.is_write() {
                    return;
                }
                if request.is_work() {
                    self.last_work = entry.at;
                } else if request.is_for_lease() && request.is_from_controller() {
                    self.holder = self.holder.filter(|(holder, _)| *holder == request.from);
                    self.holder.get_or_insert((request.from, entry.at));
                    if let Some(process) = self.running.get_mut(&request.from) {
                        process.has_led = true;
                        process.renewed = request.fault.map_or(Some(request.at), |_| process.renewed);
                    }
                }
            }
            _ => {}
        }
    }

    /// The running controller that holds the Lease, or one that works without a Lease, and since when.
    pub fn leader(&self) -> Option<(Start, Duration)> {
        let without_lease = || {
            let mut processes = self.controllers().filter(|(_, process)| !process.elects);
            processes.find_map(|(start, process)| Some((*start, process.first_request?)))
        };
        self.holder.filter(|(holder, _)| self.running.contains_key(holder)).or_else(without_lease)
    }

    pub fn has_controller(&self) -> bool {
        self.controllers().next().is_some()
    }

    /// The running companion, and when it sent its first request.
    pub fn companion(&self) -> Option<(Start, Duration)> {
        let mut others = self.running.iter().filter(|(start, _)| start.process != Process::Controller);
        others.find_map(|(start, process)| Some((*start, process.first_request?)))
    }

    fn controllers(&self) -> impl Iterator<Item = (&Start, &Running)> {
        self.running.iter().filter(|(start, _)| start.process == Process::Controller)
    }

    /// Whether `start` led, and has had no renewal confirmed since `doubtful_before`, or was replaced.
    pub fn may_have_lost_lease(&self, start: Start, doubtful_before: Duration) -> bool {
        let is_holder = self.holder.is_some_and(|(holder, _)| holder == start);
        self.running.get(&start).is_some_and(|process| {
            process.has_led && (!is_holder || process.renewed.is_none_or(|at| at <= doubtful_before))
        })
    }

    /// The scenario tampered with the Lease.
    pub(super) fn forget_holder(&mut self) {
        self.holder = None;
    }
}
