//! A work queue: each key is held once, runs at its earliest due time, and never runs beside itself.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::lock::Lock;

pub struct Queue<K> {
    state: Lock<State<K>>,
    added: Notify,
}

/// The due time, and a counter that makes ties first come, first served.
type Turn = (Instant, u64);

struct State<K> {
    turns: BTreeMap<K, Turn>,
    /// The keys of `turns` that are not running.
    line: BTreeMap<Turn, K>,
    running: BTreeSet<K>,
    count: u64,
}

impl<K> Default for Queue<K> {
    fn default() -> Self {
        let state =
            State { turns: BTreeMap::new(), line: BTreeMap::new(), running: BTreeSet::new(), count: 0 };
        Self { state: Lock::new(state), added: Notify::new() }
    }
}

impl<K: Ord + Clone> Queue<K> {
    pub fn add(&self, key: K) {
        self.add_at(key, Instant::now());
    }

    pub fn add_after(&self, key: K, delay: Duration) {
        self.add_at(key, Instant::now() + delay);
    }

    pub fn add_at(&self, key: K, due: Instant) {
        self.state.lock().add(key, due);
        self.added.notify_one();
    }

    /// Runs `work` for due keys, `workers` at a time. After `stop` it starts no more, and ends with the last.
    pub async fn run<F>(&self, workers: usize, stop: &CancellationToken, work: impl Fn(K) -> F)
    where
        F: Future<Output = ()>,
    {
        let mut running = FuturesUnordered::new();
        let mut stopped = pin!(stop.cancelled());
        while !stop.is_cancelled() {
            while running.len() < workers {
                let Some(key) = self.state.lock().start_next() else { break };
                running.push(work(key.clone()).map(|()| key));
            }
            let due = self.state.lock().next_due().filter(|_| running.len() < workers);
            tokio::select! { biased;
                Some(key) = running.next() => self.state.lock().finish(key),
                () = self.added.notified() => {}
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
                () = &mut stopped => {}
            }
        }
        while running.next().await.is_some() {}
    }
}

impl<K: Ord + Clone> State<K> {
    fn add(&mut self, key: K, due: Instant) {
        if let Some(turn) = self.turns.get(&key) {
            if turn.0 <= due {
                return;
            }
            self.line.remove(turn);
        }
        self.count += 1;
        if !self.running.contains(&key) {
            self.line.insert((due, self.count), key.clone());
        }
        self.turns.insert(key, (due, self.count));
    }

    fn next_due(&self) -> Option<Instant> {
        self.line.first_key_value().map(|(turn, _)| turn.0)
    }

    fn start_next(&mut self) -> Option<K> {
        let key = self.line.first_entry().filter(|first| first.key().0 <= Instant::now())?.remove();
        self.turns.remove(&key);
        self.running.insert(key.clone());
        Some(key)
    }

    fn finish(&mut self, key: K) {
        self.running.remove(&key);
        if let Some(turn) = self.turns.get(&key) {
            self.line.insert(*turn, key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_key_added_while_it_runs_waits_and_runs_once_more() {
        let (queue, stop, start) = (Queue::default(), CancellationToken::new(), Instant::now());
        let started = Lock::new(Vec::new());
        queue.add_after("b", Duration::from_secs(9));
        queue.add_after("b", Duration::from_secs(1));
        queue.add("a");
        let work = async |key| {
            started.lock().push((key, start.elapsed().as_secs()));
            if start.elapsed().is_zero() {
                queue.add(key);
                queue.add(key);
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        };
        tokio::time::timeout(Duration::from_secs(60), queue.run(4, &stop, work)).await.unwrap_err();
        assert_eq!(*started.lock(), [("a", 0), ("b", 1), ("a", 2)]);
    }
}
