//! The attempts at one object: when the next is due after a failure, and which Warnings need no repeat.

use std::collections::BTreeSet;

use tokio::time::Instant;

use super::backoff::Backoff;
use super::events::Event;
use super::moment::Moment;

#[derive(Default)]
pub struct Retry {
    failures: u32,
    warned: Option<(Moment, BTreeSet<Event>)>,
}

impl Retry {
    /// Counts a failure, and returns when to try again.
    pub fn failed(&mut self, backoff: &Backoff) -> Instant {
        Instant::now() + backoff.fail(&mut self.failures)
    }

    pub fn succeeded(&mut self) {
        self.failures = 0;
    }

    /// How many attempts in a row have failed.
    pub fn failures(&self) -> u32 {
        self.failures
    }

    /// Those of this attempt's `warnings` that the last did not give. A new `epoch`, such as an edit or a resync,
    /// makes all of them news.
    pub fn news(&mut self, epoch: Moment, warnings: BTreeSet<Event>) -> Vec<Event> {
        let news = match &self.warned {
            Some((last, known)) if *last == epoch => warnings.difference(known).cloned().collect(),
            _ => warnings.iter().cloned().collect(),
        };
        self.warned = Some((epoch, warnings));
        news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_is_news_once_in_each_epoch() {
        let (mut retry, first, second) = (Retry::default(), Moment::now(), Moment::now());
        let mut news = |epoch, messages: &[&str]| {
            retry.news(epoch, messages.iter().map(|text| Event::warning("Test", text)).collect()).len()
        };
        assert_eq!([news(first, &["a"]), news(first, &["a", "b"]), news(second, &["a", "b"])], [1, 1, 2]);
    }
}
