//! A value and its recent past.

use std::collections::VecDeque;

use tokio::time::Instant;

/// How many changes are kept. The last value to drop out counts as having always held.
const REMEMBERED: usize = 32;

#[derive(Debug, Default)]
pub struct Timeline<T> {
    oldest: T,
    changes: VecDeque<(Instant, T)>,
    revision: u64,
}

impl<T: PartialEq> Timeline<T> {
    /// Sets the value from now on, and tells whether that is a change.
    pub fn set(&mut self, value: T) -> bool {
        let now = Instant::now();
        if *self.at(now) == value {
            return false;
        }
        // A value that held for no time was never seen, and must not crowd out those that were.
        self.changes.pop_back_if(|(at, _)| *at == now);
        self.changes.push_back((now, value));
        if self.changes.len() > REMEMBERED
            && let Some((_, forgotten)) = self.changes.pop_front()
        {
            self.oldest = forgotten;
        }
        self.revision += 1;
        true
    }

    pub fn at(&self, time: Instant) -> &T {
        self.changes.iter().rev().find(|(at, _)| *at <= time).map_or(&self.oldest, |(_, value)| value)
    }

    pub fn changes_after(&self, time: Instant) -> impl Iterator<Item = Instant> {
        self.changes.iter().map(|(at, _)| *at).filter(move |at| *at > time)
    }

    /// How often the value has changed.
    pub fn revision(&self) -> u64 {
        self.revision
    }
}
