//! Writing a Service's annotations without racing a program that keeps removing them.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

const FIRST_PAUSE: Duration = Duration::from_secs(2);

/// What we have written to one Service, and how often we have had to write it again.
#[derive(Default)]
pub(super) struct Rewrites {
    written: BTreeMap<&'static str, String>,
    /// When we last restored annotations, and the pause that follows.
    last: Option<(Instant, Duration)>,
}

impl Rewrites {
    pub fn restores(&self, changes: &[(&'static str, Option<String>)]) -> bool {
        changes.iter().any(|(key, value)| value.is_some() && self.written.get(key) == value.as_ref())
    }

    /// Takes a turn to restore annotations, or says when the next is. The pause doubles while the contest lasts.
    pub fn take_turn(&mut self, now: Instant, longest: Duration) -> Result<(), Instant> {
        let pause = match self.last {
            Some((at, pause)) if now < at + pause => return Err(at + pause),
            Some((at, pause)) if now < at + pause * 2 => pause * 2,
            _ => FIRST_PAUSE,
        };
        self.last = Some((now, pause.min(longest)));
        Ok(())
    }

    pub fn wrote(&mut self, changes: Vec<(&'static str, Option<String>)>) {
        for (key, value) in changes {
            match value {
                Some(value) => self.written.insert(key, value),
                None => self.written.remove(key),
            };
        }
    }
}
