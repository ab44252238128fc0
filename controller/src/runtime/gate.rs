//! What every request to a server passes: a bound on requests in flight, a timeout, and `Retry-After`.

use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use jiff::fmt::rfc2822::DateTimeParser;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until, timeout};

use super::lock::Lock;
use crate::host::{BoxError, Clock};

/// A server cannot silence the controller for longer than this with one reply.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// No reply came. The request may have been applied, or may be yet.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("no reply within {0:?}")]
    Timeout(Duration),
    #[error("{0}")]
    Transport(String),
}

pub struct Gate {
    slots: Semaphore,
    timeout: Duration,
    paused_until: Lock<Instant>,
    clock: Clock,
}

impl Gate {
    pub fn new(in_flight: usize, timeout: Duration, clock: Clock) -> Self {
        Self { slots: Semaphore::new(in_flight), timeout, paused_until: Lock::new(Instant::now()), clock }
    }

    /// Awaits `exchange` when the server may be asked. Also returns how long the exchange itself took.
    pub async fn pass(
        &self,
        exchange: impl Future<Output = Result<Response<Bytes>, BoxError>>,
    ) -> (Result<Response<Bytes>, Unanswered>, Duration) {
        let _slot = self.slots.acquire().await;
        while let Some(until) = self.pause() {
            sleep_until(until).await;
        }
        let sent = Instant::now();
        let reply = match timeout(self.timeout, exchange).await {
            Ok(reply) => reply.map_err(|error| Unanswered::Transport(with_causes(&*error))),
            Err(_) => Err(Unanswered::Timeout(self.timeout)),
        };
        if let Some(delay) = reply.as_ref().ok().and_then(|reply| self.retry_after(reply)) {
            let mut until = self.paused_until.lock();
            *until = (*until).max(Instant::now() + delay.min(LONGEST_PAUSE));
        }
        (reply, sent.elapsed())
    }

    fn pause(&self) -> Option<Instant> {
        Some(*self.paused_until.lock()).filter(|until| *until > Instant::now())
    }

    fn retry_after(&self, reply: &Response<Bytes>) -> Option<Duration> {
        if !matches!(reply.status(), StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            return None;
        }
        let text = reply.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
        if let Ok(seconds) = text.parse() {
            return Some(Duration::from_secs(seconds));
        }
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        self.clock.now().duration_until(date).try_into().ok()
    }
}

/// Transport errors tend to keep the useful part, such as "connection refused", in their sources.
fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).take(8) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// A reply's text as one short line, fit for a log or an Event.
pub fn excerpt(text: &str) -> String {
    text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1).take(300).collect()
}
