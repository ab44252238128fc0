//! Points in time that are never equal, so that "this read began after that write" always has an answer.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::Instant;

/// Only the order of its values is ever seen, so programs that share it still replay.
static SEQUENCE: AtomicU64 = AtomicU64::new(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    instant: Instant,
    sequence: u64,
}

impl Moment {
    pub fn now() -> Self {
        Self { instant: Instant::now(), sequence: SEQUENCE.fetch_add(1, Ordering::Relaxed) }
    }

    pub fn ago(age: Duration) -> Self {
        let now = Instant::now();
        Self { instant: now.checked_sub(age).unwrap_or(now), sequence: 0 }
    }

    pub fn instant(self) -> Instant {
        self.instant
    }
}

/// The moment after which a list must have begun to tell us anything new: our last write to it, or our last look.
#[derive(Clone, Copy, Default)]
pub struct Horizon(Option<Moment>);

impl Horizon {
    pub fn advance(&mut self, to: Moment) {
        self.0 = self.0.max(Some(to));
    }

    /// Awaits a write, and advances past it whatever its outcome.
    pub async fn past<T>(&mut self, write: impl Future<Output = T>) -> T {
        let outcome = write.await;
        self.advance(Moment::now());
        outcome
    }

    pub fn or_later(self, since: Moment) -> Moment {
        self.0.map_or(since, |horizon| horizon.max(since))
    }
}
