//! Which Services need a reconcile, and how fresh its reads must be.

use std::collections::{BTreeMap, BTreeSet};

use super::Service;
use super::scope::Scope;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
use crate::runtime::queue::Queue;

/// When a Service last changed in what it asks for, and at all.
#[derive(Clone, Copy)]
pub struct Seen {
    pub edited: Moment,
    pub touched: Moment,
    /// When one that it waited for last changed.
    pub woken: Option<Moment>,
}

impl Seen {
    pub fn first(at: Moment) -> Self {
        Self { edited: at, touched: at, woken: None }
    }
}

#[derive(Default)]
pub struct Inbox {
    pub queue: Queue<Uid>,
    pub seen: Lock<BTreeMap<Uid, Seen>>,
    /// For each Service, those that wait for something that it holds.
    waiters: Lock<BTreeMap<Uid, BTreeSet<Uid>>>,
}

impl Inbox {
    pub fn notice(
        &self,
        scope: &Scope,
        is_ours: fn(&str) -> bool,
        old: Option<&Service>,
        new: Option<&Service>,
    ) {
        let edited = old.zip(new).is_none_or(|(old, new)| is_edit(old, new, is_ours));
        if let Some(old) = old.filter(|_| edited) {
            self.wake_waiters_of(&old.metadata.uid);
        }
        let Some(service) = new.into_iter().chain(old).find(|service| scope.covers(service)) else { return };
        let (uid, now) = (&service.metadata.uid, Moment::now());
        if new.is_some_and(|new| scope.covers(new)) {
            let mut all = self.seen.lock();
            let seen = all.entry(uid.clone()).or_insert(Seen::first(now));
            seen.touched = now;
            if edited {
                seen.edited = now;
            }
        }
        self.queue.add(uid.clone());
    }

    pub fn enlist(&self, waiter: &Uid, holder: &Uid) {
        self.waiters.lock().entry(holder.clone()).or_default().insert(waiter.clone());
    }

    pub fn wake_waiters_of(&self, holder: &Uid) {
        let waiters = self.waiters.lock().remove(holder);
        waiters.into_iter().flatten().for_each(|uid| self.wake(uid));
    }

    pub fn wake(&self, uid: Uid) {
        if let Some(seen) = self.seen.lock().get_mut(&uid) {
            seen.woken = Some(Moment::now());
            self.queue.add(uid);
        }
    }
}

pub fn is_edit(old: &Service, new: &Service, is_ours: fn(&str) -> bool) -> bool {
    let [before, after] =
        [old, new].map(|s| s.metadata.annotations.iter().filter(move |(key, _)| !is_ours(key)));
    old.spec != new.spec || old.metadata.is_deleting() != new.metadata.is_deleting() || before.ne(after)
}
