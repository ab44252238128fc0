//! The reconciles of one key: when the next is due, and which Warnings to record.

use std::collections::BTreeSet;

use tokio::time::Instant;

use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::moment::Moment;
use crate::runtime::retry::Retry;

pub const COMPONENT: &str = "paperlb";

#[derive(Default)]
pub struct Attempts {
    retry: Retry,
    /// When all Warnings were last recorded, while there are any.
    warned: Option<Moment>,
}

impl Attempts {
    /// The Warnings to record now: new ones at once, and the others once in each resync period, as Events expire.
    pub fn news(&mut self, warnings: BTreeSet<Event>, context: &Context) -> Vec<Event> {
        let recent = self.warned.filter(|at| at.instant().elapsed() < context.resync_period);
        let epoch = recent.unwrap_or_else(Moment::now);
        self.warned = (!warnings.is_empty()).then_some(epoch);
        self.retry.news(epoch, warnings)
    }

    /// When to try again, or to repeat the Warnings.
    pub fn next_due(&mut self, has_failed: bool, context: &Context) -> Option<Instant> {
        if has_failed {
            return Some(self.retry.failed(&context.backoff));
        }
        self.retry.succeeded();
        self.warned.map(|at| at.instant() + context.resync_period)
    }
}
