//! The one ordered record of a run. Checks, trace and reports are all folds over it.

mod activity;
mod entry;
mod live;
mod recent;
mod view;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
pub use entry::{Entry, Event, Life, Reading, Request, Start};
use http::StatusCode;
use lbsim_fakecloud::faults::Sent;
use lbsim_fakecloud::model::clock::Clock;
use tokio::sync::Notify;
pub use view::{Origin, View, Warning, finalizers};

use crate::checks::{Check, Violation};
use crate::providers::Rules;

/// A controller that logs in a hot loop must not fill the memory before it is caught.
const LOGS_IN_A_ROW_MAX: usize = 100_000;

#[derive(Clone, Default)]
pub struct Journal(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Notify,
    broken: Notify,
}

#[derive(Default)]
struct State {
    /// `None` before the run begins and after it ends, when nothing is recorded.
    clock: Option<Clock>,
    entries: Vec<Entry>,
    /// How many came before `entries`. Only a live journal drops any.
    forgotten: usize,
    /// Only in a live journal: the first violation of each check since they were last taken.
    untaken: Option<Vec<Violation>>,
    progress: usize,
    logs_in_a_row: usize,
    view: View,
    checks: Vec<Box<dyn Check>>,
    violation: Option<Violation>,
    rules: Option<Arc<dyn Rules>>,
    /// By subject, the body of the last push.
    pushed: BTreeMap<String, Bytes>,
}

impl Journal {
    pub fn begin(&self, clock: Clock, rules: Arc<dyn Rules>, checks: Vec<Box<dyn Check>>) {
        let mut state = self.lock();
        state.clock = Some(clock);
        state.rules = Some(rules);
        state.checks = checks;
    }

    /// Stops recording, so that tearing the run down is no part of it.
    pub fn end(&self) {
        self.lock().clock = None;
    }

    /// Records something after the end.
    pub fn add_afterword(&self, event: Event) {
        let entries = &mut self.lock().entries;
        let at = entries.last().map_or(Duration::ZERO, |last| last.at);
        entries.push(Entry { seq: entries.len(), at, event });
    }

    pub fn record(&self, event: Event) {
        self.append(|_, _, _| Some(event));
    }

    /// Returns the request's place in the journal.
    pub fn record_request(&self, from: Start, sent: Sent<'_>) -> usize {
        let repeats = {
            let State { rules, pushed, .. } = &mut *self.lock();
            let subject = rules.as_ref().and_then(|rules| rules.subject_of_push(&sent));
            subject.filter(|subject| {
                pushed.insert(subject.clone(), sent.body.clone()).as_ref() == Some(sent.body)
            })
        };
        self.append(|_, seq, at| {
            let (method, uri, body) = (sent.method.clone(), sent.uri.clone(), sent.body.clone());
            let request =
                Request { seq, at, from, api: sent.api, method, uri, body, fault: sent.effect, repeats };
            Some(Event::Request(request.into()))
        })
    }

    pub fn record_reply(&self, request: usize, status: StatusCode, body: &Bytes) {
        self.append(|entries, next, _| {
            let index = (request + entries.len()).checked_sub(next)?;
            let Event::Request(request) = &entries.get(index)?.event else { return None };
            let body = if request.is_write() || !status.is_success() { body.clone() } else { Bytes::new() };
            Some(Event::Reply { request: request.clone(), status, body })
        });
    }

    fn append(&self, event: impl FnOnce(&[Entry], usize, Duration) -> Option<Event>) -> usize {
        let State {
            clock,
            entries,
            forgotten,
            untaken,
            progress,
            logs_in_a_row,
            view,
            checks,
            violation,
            ..
        } = &mut *self.lock();
        let seq = *forgotten + entries.len();
        let Some(at) = clock.map(|clock| clock.elapsed()) else { return seq };
        let Some(event) = event(entries, seq, at) else { return seq };
        let is_log = matches!(event, Event::Log(..));
        *progress += usize::from(!is_log);
        *logs_in_a_row = if is_log { *logs_in_a_row + 1 } else { 0 };
        if *logs_in_a_row > LOGS_IN_A_ROW_MAX {
            return seq;
        }
        let entry = Entry { seq, at, event };
        if violation.is_none() || untaken.is_some() {
            for found in checks.iter_mut().filter_map(|check| check.observe(&entry, view).err()) {
                violation.get_or_insert_with(|| found.clone());
                self.0.broken.notify_one();
                if let Some(untaken) =
                    untaken.as_mut().filter(|all| all.iter().all(|it| it.check != found.check))
                {
                    untaken.push(found);
                }
            }
        }
        if view.take_in(&entry) {
            self.0.changed.notify_waiters();
        }
        entries.push(entry);
        seq
    }

    /// Looks at the present state. `look` must not record anything.
    pub fn view<T>(&self, look: impl FnOnce(&View) -> T) -> T {
        look(&self.lock().view)
    }

    pub fn entries<T>(&self, look: impl FnOnce(&[Entry]) -> T) -> T {
        look(&self.lock().entries)
    }

    /// Grows with every entry but a log line, which a loop that gets nowhere may well write.
    pub fn progress(&self) -> usize {
        self.lock().progress
    }

    pub fn take_entries(&self) -> Vec<Entry> {
        std::mem::take(&mut self.lock().entries)
    }

    /// Completes at the next change of an object, a cloud resource or a process, counted from this call.
    pub fn changed(&self) -> impl Future<Output = ()> + '_ {
        self.0.changed.notified()
    }

    /// Completes when a check that runs at each change first fails.
    pub async fn violation(&self) -> Violation {
        loop {
            if let Some(violation) = self.violation_so_far() {
                return violation;
            }
            self.0.broken.notified().await;
        }
    }

    pub fn violation_so_far(&self) -> Option<Violation> {
        self.lock().violation.clone()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
