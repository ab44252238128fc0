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
