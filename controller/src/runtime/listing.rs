//! A provider's project-wide list. It is fetched once for everyone who needs it, and nobody is shown one that began
//! before their own last write.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::lock::Lock;
use super::moment::Moment;
use super::rest;
use super::shared::{Shared, Snapshot};

pub struct Listing<T, E = rest::Error> {
    shared: Shared<T, E>,
    /// For each writer, its last write that the latest list may not show.
    last_writes: Lock<BTreeMap<Box<str>, Moment>>,
}

impl<T, E> Default for Listing<T, E> {
    fn default() -> Self {
        Self { shared: Shared::default(), last_writes: Lock::default() }
    }
}

impl<T, E: Clone> Listing<T, E> {
    /// A list that began after `since`, and after the last write of `key`.
    pub async fn read<F>(
        &self,
        key: &str,
        since: Moment,
        fetch: impl FnOnce() -> F,
    ) -> Result<Arc<Snapshot<T>>, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let last_write = self.last_writes.lock().get(key).copied();
        self.read_any(last_write.map_or(since, |write| write.max(since)), fetch).await
    }

    /// A list that began after `since`, for a reader that never writes to it.
    pub async fn read_any<F>(&self, since: Moment, fetch: impl FnOnce() -> F) -> Result<Arc<Snapshot<T>>, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let fetch = || async {
            let began = Moment::now();
            let list = fetch().await?;
            self.last_writes.lock().retain(|_, write| *write > began);
            Ok(list)
        };
        self.shared.get(since, fetch).await
    }

    /// Awaits a write to what is listed. Whatever its outcome, it may have taken effect.
    pub async fn write<R>(&self, key: &str, write: impl Future<Output = R>) -> R {
        let outcome = write.await;
        self.expire(key);
        outcome
    }

    /// Makes every list so far too old for `key`.
    pub fn expire(&self, key: &str) {
        self.last_writes.lock().insert(key.into(), Moment::now());
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_write_outdates_the_list_for_its_writer_alone() {
        let (listing, fetches, since) = (Listing::<u32, ()>::default(), Cell::new(0), Moment::now());
        let fetch = || async { Ok(fetches.replace(fetches.get() + 1)) };
        let read = async |key| **listing.read(key, since, fetch).await.unwrap();
        assert_eq!(read("a").await, 0);
        listing.write("a", async { Err::<(), _>("timeout") }).await.unwrap_err();
        assert_eq!([read("b").await, read("a").await, read("a").await, read("b").await], [0, 1, 1, 1]);
    }
}
