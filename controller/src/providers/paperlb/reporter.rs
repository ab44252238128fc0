//! What the passes over one key leave for the next: the failures in a row, and the Warnings already given.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use crate::runtime::context::Context;
use crate::runtime::events::Event;

pub const COMPONENT: &str = "paperlb";

#[derive(Default)]
pub struct Reporter {
    failures: u32,
    /// The Warnings of the last pass, and when all of them were last given.
    warned: Option<(BTreeSet<Event>, Instant)>,
}

impl Reporter {
    /// The Warnings to give now: new ones at once, and the others once in each `period`, as Events expire.
    pub fn news(&mut self, warnings: BTreeSet<Event>, period: Duration) -> Vec<Event> {
        let recent = self.warned.take().filter(|(_, at)| at.elapsed() < period);
        let (known, at) = recent.unwrap_or_else(|| (BTreeSet::new(), Instant::now()));
        let news = warnings.difference(&known).cloned().collect();
        self.warned = (!warnings.is_empty()).then_some((warnings, at));
        news
    }

    /// When a pass is next due, to try again or to repeat the Warnings.
    pub fn next_pass(&mut self, has_failed: bool, context: &Context) -> Option<Instant> {
        if has_failed {
            return Some(Instant::now() + context.backoff.fail(&mut self.failures));
        }
        self.failures = 0;
        self.warned.as_ref().map(|(_, at)| *at + context.resync_period)
    }
}
