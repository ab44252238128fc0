//! The one ordered stream of what happens in a run. Checks, steps and reports subscribe to it, and it knows none of them.

mod activity;
mod dialect;
mod entry;
mod log;
mod recent;
mod requests;
mod subscriber;
mod view;

use std::sync::{Arc, Weak};

use bytes::Bytes;
pub use dialect::{Configuration, Dialect};
pub use entry::{Entry, Event, Life, Reading, Request, Start};
use http::StatusCode;
use lbsim_fakecloud::faults::Sent;
use lbsim_fakecloud::model::clock::Clock;
pub use log::{Log, Overflow, Totals};
use parking_lot::{Mutex, MutexGuard};
use requests::Requests;
pub use subscriber::{Subscriber, Subscription, Tap};
use tokio::sync::Notify;
pub use view::{Origin, View, Warning, finalizers};

/// A controller that logs in a hot loop must not fill the disk before it is caught.
const LOGS_IN_A_ROW_MAX: usize = 100_000;

#[derive(Clone, Default)]
pub struct Journal(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    /// `None` before the run begins and after it ends, when nothing is recorded.
    clock: Option<Clock>,
    logs_in_a_row: usize,
    requests: Requests,
    subscribers: Vec<Weak<Mutex<dyn Subscriber>>>,
    view: View,
    log: Log,
}

impl Journal {
    pub fn new(overflow: Overflow) -> Self {
        let journal = Self::default();
        journal.lock().log = Log::new(overflow);
        journal
    }

    pub fn begin(&self, clock: Clock, dialect: &'static dyn Dialect) {
        let mut state = self.lock();
        (state.clock, state.view.dialect) = (Some(clock), Some(dialect));
    }

    /// Stops recording, so that tearing the run down is no part of it.
    pub fn end(&self) {
        self.lock().clock = None;
    }

    /// It hears of each later entry, until the subscription is dropped.
    pub fn subscribe<T: Subscriber + 'static>(&self, subscriber: T) -> Subscription<T> {
        let shared = Arc::new(Mutex::new(subscriber));
        self.lock().subscribers.push(Arc::downgrade(&shared) as _);
        shared
    }

    /// Records something after the end.
    pub fn add_afterword(&self, event: Event) {
        let log = &mut self.lock().log;
        log.push(Entry { seq: log.totals.entries, at: log.totals.duration, event });
    }

    pub fn record(&self, event: Event) {
        self.append(&mut self.lock(), event);
    }

    /// Returns the request's place in the journal.
    pub fn record_request(&self, from: Start, sent: Sent<'_>) -> usize {
        let state = &mut *self.lock();
        let seq = state.log.totals.entries;
        if let Some((clock, dialect)) = state.clock.zip(state.view.dialect) {
            let request = state.requests.sent(dialect, (seq, clock.elapsed()), from, sent);
            self.append(state, Event::Request(request));
        }
        seq
    }

    pub fn record_reply(&self, request: usize, status: StatusCode, body: &Bytes) {
        let state = &mut *self.lock();
        let Some(request) = state.requests.answered(request) else { return };
        let body = if request.is_write() || !status.is_success() { body.clone() } else { Bytes::new() };
        self.append(state, Event::Reply { request, status, body });
    }

    fn append(&self, State { clock, logs_in_a_row, subscribers, view, log, .. }: &mut State, event: Event) {
        *logs_in_a_row = if matches!(event, Event::Log(..)) { *logs_in_a_row + 1 } else { 0 };
        let Some(clock) = clock.filter(|_| *logs_in_a_row <= LOGS_IN_A_ROW_MAX) else { return };
        let entry = Entry { seq: log.totals.entries, at: clock.elapsed(), event };
        subscribers.retain(|own| own.upgrade().map(|own| own.lock().observe(&entry, view)).is_some());
        if view.take_in(&entry) {
            self.0.changed.notify_waiters();
        }
        log.push(entry);
    }

    /// Drops what is known of objects that are gone. Things must have settled, or news of them may yet come.
    pub fn forget_what_is_gone(&self) {
        let State { view, subscribers, requests, .. } = &mut *self.lock();
        let uids = view.uids();
        view.forget_all_but(&uids);
        subscribers.iter().filter_map(Weak::upgrade).for_each(|own| own.lock().forget_all_but(view, &uids));
        requests.forget_pushes_but(|subject| view.has_resource(subject));
    }

    /// Looks at the present state. `look` must not record anything.
    pub fn view<T>(&self, look: impl FnOnce(&View) -> T) -> T {
        look(&self.lock().view)
    }

    pub fn log<T>(&self, look: impl FnOnce(&mut Log) -> T) -> T {
        look(&mut self.lock().log)
    }

    /// Completes at the next change of an object, a cloud resource or a process, counted from this call.
    pub fn changed(&self) -> impl Future<Output = ()> + '_ {
        self.0.changed.notified()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }
}
