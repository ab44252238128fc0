//! One answer, such as a project-wide list, shared by everyone for whom it is fresh enough.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::lock::Lock;
use super::moment::Moment;

/// After this many fetches in close succession, each further one keeps [`SPACING`] from the last. A stream of new
/// Services, each of which needs a later answer than the one before, would otherwise fetch without a break.
const BURST: u32 = 4;
const SPACING: Duration = Duration::from_millis(150);

/// An answer, and when the request for it began.
pub struct Snapshot<T> {
    pub began: Moment,
    value: T,
}

impl<T> Deref for Snapshot<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

pub struct Shared<T, E> {
    latest: Lock<Option<Arc<Snapshot<T>>>>,
    /// Held during a fetch. It keeps the last failure and when that happened.
    flight: tokio::sync::Mutex<Option<(Moment, E)>>,
    /// When the last fetch began, and how many in a row were wanted within [`SPACING`] of the one before.
    pace: Lock<Option<(Instant, u32)>>,
}

impl<T, E> Default for Shared<T, E> {
    fn default() -> Self {
        Self { latest: Lock::new(None), flight: tokio::sync::Mutex::new(None), pace: Lock::new(None) }
    }
}

impl<T, E: Clone> Shared<T, E> {
    /// Returns an answer whose request began after `since`. `fetch` runs only if there is none, and never beside
    /// another. Those who waited through a failed fetch share its error, rather than time out one after another.
    pub async fn get<F>(&self, since: Moment, fetch: impl FnOnce() -> F) -> Result<Arc<Snapshot<T>>, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        if let Some(snapshot) = self.fresh(since) {
            return Ok(snapshot);
        }
        let arrived = Moment::now();
        let mut failure = self.flight.lock().await;
        if let Some(snapshot) = self.fresh(since) {
            return Ok(snapshot);
        }
        if let Some((_, error)) = failure.as_ref().filter(|(failed, _)| *failed > arrived) {
            return Err(error.clone());
        }
        self.keep_pace().await;
        let began = Moment::now();
        let fetched = Box::pin(fetch()).await;
        let value = fetched.inspect_err(|error| *failure = Some((Moment::now(), error.clone())))?;
        let snapshot = Arc::new(Snapshot { began, value });
        *self.latest.lock() = Some(snapshot.clone());
        Ok(snapshot)
    }

    async fn keep_pace(&self) {
        let recent = self.pace.lock().filter(|(last, _)| last.elapsed() < SPACING);
        if let Some((last, _)) = recent.filter(|(_, streak)| *streak >= BURST) {
            sleep_until(last + SPACING).await;
        }
        *self.pace.lock() = Some((Instant::now(), recent.map_or(1, |(_, streak)| streak.saturating_add(1))));
    }

    fn fresh(&self, since: Moment) -> Option<Arc<Snapshot<T>>> {
        self.latest.lock().as_ref().filter(|snapshot| snapshot.began > since).cloned()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::future::join_all;

    use super::*;

    async fn count(fetches: &Cell<u32>) -> u32 {
        fetches.set(fetches.get() + 1);
        tokio::time::sleep(Duration::from_secs(1)).await;
        fetches.get()
    }

    #[tokio::test(start_paused = true)]
    async fn an_answer_serves_only_those_whose_write_came_before_it() {
        let (shared, fetches) = (Shared::<u32, ()>::default(), Cell::new(0));
        let fetch = || async { Ok(count(&fetches).await) };
        let before = Moment::now();
        let (first, sharing, during) = tokio::join!(biased;
            shared.get(before, fetch),
            shared.get(before, fetch),
            async { shared.get(Moment::now(), fetch).await },
        );
        assert_eq!([first, sharing, during].map(|answer| **answer.unwrap()), [1, 1, 2]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_stream_of_readers_shares_its_fetches() {
        let (shared, fetches) = (&Shared::<u32, ()>::default(), &Cell::new(0));
        let read = async |number: u64| {
            tokio::time::sleep(Duration::from_millis(10 * number)).await;
            shared.get(Moment::now(), || async { Ok(fetches.replace(fetches.get() + 1)) }).await.is_ok()
        };
        assert!(join_all((0..150).map(read)).await.into_iter().all(|is_ok| is_ok));
        assert_eq!(fetches.get(), BURST + 10);
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_reaches_its_waiters_and_nobody_later() {
        let (shared, fetches) = (Shared::<(), u32>::default(), Cell::new(0));
        let fetch = || async { Err(count(&fetches).await) };
        let since = Moment::now();
        let answers = join_all((0..5).map(|_| shared.get(since, fetch))).await;
        assert!(answers.iter().all(|answer| matches!(answer, Err(1))));
        assert!(matches!(shared.get(since, fetch).await, Err(2)));
    }
}
