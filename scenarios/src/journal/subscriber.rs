//! Following the journal as it is written.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Entry, Journal, View};

/// It is called with the journal locked, so it must not use that.
pub trait Subscriber: Send {
    /// `before` does not yet include `entry`.
    fn observe(&mut self, entry: &Entry, before: &View);
    /// In a live demo, once settled: drops what it remembers of anything but what is in `now`, with these `uids`.
    fn forget_all_but(&mut self, _now: &View, _uids: &BTreeSet<String>) {}
}

/// Nothing may be recorded while it is locked.
pub type Subscription<T> = Arc<Mutex<T>>;

/// Collects what it picks from the entries.
pub struct Tap<T> {
    pick: fn(&Entry) -> Option<T>,
    pub picked: Vec<T>,
}

impl<T: Send> Subscriber for Tap<T> {
    fn observe(&mut self, entry: &Entry, _: &View) {
        self.picked.extend((self.pick)(entry));
    }
}

impl Journal {
    pub fn tap<T: Send + 'static>(&self, pick: fn(&Entry) -> Option<T>) -> Subscription<Tap<T>> {
        self.subscribe(Tap { pick, picked: Vec::new() })
    }
}
