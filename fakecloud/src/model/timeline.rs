//! A value and its past.

use tokio::time::Instant;

/// Nothing is forgotten: the status of a member that flaps can depend on probes of any age.
#[derive(Debug, Default)]
pub struct Timeline<T> {
    initial: T,
    changes: Vec<(Instant, T)>,
}

impl<T: PartialEq> Timeline<T> {
    /// Sets the value from now on, and tells whether that is a change.
    pub fn set(&mut self, value: T) -> bool {
        let now = Instant::now();
        let changed = *self.at(now) != value;
        if changed {
            self.changes.push((now, value));
        }
        changed
    }

    pub fn at(&self, time: Instant) -> &T {
        self.split(time).0.last().map_or(&self.initial, |(_, value)| value)
    }

    pub fn latest(&self) -> &T {
        self.changes.last().map_or(&self.initial, |(_, value)| value)
    }

    pub fn changes_after(&self, time: Instant) -> impl Iterator<Item = Instant> {
        self.split(time).1.iter().map(|(at, _)| *at)
    }

    /// How often the value has changed.
    pub fn revision(&self) -> u64 {
        self.changes.len() as u64
    }

    /// The changes up to `time`, and those after it.
    fn split(&self, time: Instant) -> (&Changes<T>, &Changes<T>) {
        self.changes.split_at(self.changes.partition_point(|(at, _)| *at <= time))
    }
}

type Changes<T> = [(Instant, T)];
