//! What every request to a server passes: the [`Limit`] on requests in flight, a timeout, and `Retry-After`.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use jiff::fmt::rfc2822::DateTimeParser;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::limit::Limit;
use super::lock::Lock;
use crate::runtime::host::{BoxError, Clock};

/// A server cannot silence the controller for longer than this with one reply.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// After a 429 that names no time.
const DEFAULT_PAUSE: Duration = Duration::from_secs(1);
/// A request that has had no reply for this long stops holding up other lanes.
const STALLED: Duration = Duration::from_secs(1);

/// No reply came. The request may have been applied, or may be yet.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("no reply within {0:?}")]
    Timeout(Duration),
    #[error("{0}")]
    Transport(String),
}

pub struct Gate {
    limit: Limit,
    timeout: Duration,
    paused_until: Lock<Instant>,
    clock: Clock,
}

impl Gate {
    pub fn new(most_in_flight: usize, timeout: Duration, clock: Clock) -> Self {
        Self { limit: Limit::new(most_in_flight), timeout, paused_until: Lock::new(Instant::now()), clock }
    }

    /// Awaits `exchange` when the server may be asked. Also returns how long the exchange itself took.
    /// Requests that are likely to hang together share a `lane`.
    pub async fn pass(
        &self,
        lane: &str,
        exchange: impl Future<Output = Result<Response<Bytes>, BoxError>>,
    ) -> (Result<Response<Bytes>, Unanswered>, Duration) {
        let mut permit = self.limit.acquire(lane).await;
        while let Some(until) = self.pause() {
            sleep_until(until).await;
        }
        let (sent, mut exchange) = (Instant::now(), pin!(exchange));
        let mut outcome = timeout_at(sent + STALLED.min(self.timeout), &mut exchange).await;
        if outcome.is_err() {
            permit.stall();
            outcome = timeout_at(sent + self.timeout, exchange).await;
        }
        let reply = match outcome {
            Ok(reply) => reply.map_err(|error| Unanswered::Transport(with_causes(&*error))),
            Err(_) => Err(Unanswered::Timeout(self.timeout)),
        };
        match reply.as_ref().ok().map(|reply| self.overload(reply)) {
            Some(Some(pause)) => {
                let mut until = self.paused_until.lock();
                *until = (*until).max(Instant::now() + pause.min(LONGEST_PAUSE));
                permit.overloaded();
            }
            Some(None) => permit.answered(),
            None => {}
        }
        (reply, sent.elapsed())
    }

    fn pause(&self) -> Option<Instant> {
        Some(*self.paused_until.lock()).filter(|until| *until > Instant::now())
    }

    /// If `reply` tells of an overload, how long to send nothing.
    fn overload(&self, reply: &Response<Bytes>) -> Option<Duration> {
        let unstated = match reply.status() {
            StatusCode::TOO_MANY_REQUESTS => DEFAULT_PAUSE,
            status if status.is_server_error() => Duration::ZERO,
            _ => return None,
        };
        Some(self.retry_after(reply).unwrap_or(unstated))
    }

    fn retry_after(&self, reply: &Response<Bytes>) -> Option<Duration> {
        let text = reply.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
        if let Ok(seconds) = text.parse() {
            return Some(Duration::from_secs(seconds));
        }
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        self.clock.now().duration_until(date).try_into().ok()
    }
}

/// Transport errors tend to keep the useful part, such as "connection refused", in their sources.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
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

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn gate() -> Gate {
        Gate::new(2, Duration::from_secs(15), Clock::new(|| Timestamp::UNIX_EPOCH))
    }

    async fn seconds_until_sent(gate: &Gate, lane: &str) -> u64 {
        let asked = Instant::now();
        gate.pass(lane, async { Ok(Response::default()) }).await.0.unwrap();
        asked.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn one_reply_pauses_every_lane() {
        for (status, retry_after, pause) in [
            (429, "7", 7),
            (429, "soon", 1),
            (503, "Thu, 01 Jan 1970 00:00:09 GMT", 9),
            (502, "99999999999999", 300),
            (500, "", 0),
            (404, "7", 0),
        ] {
            let (gate, reply) = (gate(), Response::builder().status(status).header(RETRY_AFTER, retry_after));
            gate.pass("a", async { Ok(reply.body(Bytes::new())?) }).await.0.unwrap();
            assert_eq!(seconds_until_sent(&gate, "b").await, pause, "{status} {retry_after}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_lane_that_hangs_delays_another_by_a_second() {
        let gate = gate();
        let hanging = futures::future::join_all((0..9).map(|_| gate.pass("a", std::future::pending())));
        assert_eq!(tokio::join!(biased; hanging, seconds_until_sent(&gate, "b")).1, 1);
    }
}
