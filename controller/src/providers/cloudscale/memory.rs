//! What is remembered about one Service between passes, and how long to wait for the next.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;
use uuid::Uuid;

use super::plan::Children;
use crate::runtime::moment::{Horizon, Moment};
use crate::service::Progress;

const POLL_MIN: Duration = Duration::from_millis(500);
const POLL_MAX: Duration = Duration::from_secs(5);

/// The children of a load balancer as last read, with our creates since. A Node change then costs no read.
pub struct Known {
    pub balancer: Uuid,
    pub read: Moment,
    pub children: Children,
}

#[derive(Default)]
pub struct Memory {
    pub balancers: Horizon,
    pub children: Horizon,
    pub floating_ips: Horizon,
    pub known: Option<Known>,
    /// Children that may still be listed, and when we deleted them.
    pub deleted: BTreeMap<Uuid, Instant>,
    /// When we first deleted each child that is still listed, and what to call it.
    pub lingering: BTreeMap<Uuid, (Instant, String)>,
    /// Since when we have been waiting with nothing to do.
    idle_since: Option<Instant>,
}

impl Memory {
    pub fn waited(&self) -> Duration {
        self.idle_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn stop_waiting(&mut self) {
        self.idle_since = None;
    }

    /// Notes a write to the load balancer itself, whether or not it succeeded.
    pub fn wrote_balancer(&mut self) {
        self.balancers.advance(Moment::now());
        self.stop_waiting();
    }

    /// Asks for a pass with a newer list of load balancers than the one that began at `seen`. Counting from that
    /// list makes all the Services that saw it come back together, and share the next.
    pub fn await_balancers(&mut self, seen: Moment, resync_period: Duration) -> Progress {
        self.balancers.advance(seen);
        self.poll(self.balancers.or_later(seen).instant(), resync_period)
    }

    pub fn await_children(&mut self, resync_period: Duration) -> Progress {
        self.known = None;
        self.children.advance(Moment::now());
        self.poll(Instant::now(), resync_period)
    }

    /// The longer a wait has lasted, the less often it is polled.
    fn poll(&mut self, from: Instant, resync_period: Duration) -> Progress {
        let waited = self.idle_since.get_or_insert_with(Instant::now).elapsed();
        Progress::Waiting(from + (waited / 10).clamp(POLL_MIN, POLL_MAX).min(resync_period / 8))
    }
}
