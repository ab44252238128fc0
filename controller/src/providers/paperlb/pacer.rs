//! Takes turns at each updater.
//!
//! nginx-lb-updater empties a file before it writes it, and each write makes nginx read all files a moment later. A
//! port whose file is read while it is empty closes. So a file that may be in use is written only once the reload
//! before it is over.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep_until, timeout};

use super::updater::Updater;
use crate::runtime::lock::Lock;

/// A request that takes longer than this no longer holds up the others.
const TURN_MAX: Duration = Duration::from_secs(1);

/// Each kind of write gives way to those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// It deletes a file or makes a new one, which closes no port that should be open.
    Harmless,
    Change,
    /// It most likely says what the file says already.
    Repair,
}

impl Write {
    /// For how long the updater must have been left alone.
    fn gap(self) -> Duration {
        Duration::from_millis(match self {
            Self::Harmless => 0,
            Self::Change => 100,
            Self::Repair => 250,
        })
    }
}

/// The locks are fair, and a write takes those of its own kind and of each more urgent one.
#[derive(Clone, Default)]
struct Lanes {
    repairs: Arc<Mutex<()>>,
    changes: Arc<Mutex<()>>,
    last_write: Arc<Mutex<Option<Instant>>>,
}

#[derive(Default)]
pub struct Pacer(Lock<BTreeMap<Updater, Lanes>>);

pub struct Turn {
    last_write: OwnedMutexGuard<Option<Instant>>,
    _lanes: Vec<OwnedMutexGuard<()>>,
}

impl Pacer {
    pub async fn turn(&self, updater: &Updater, write: Write) -> Turn {
        let Lanes { repairs, changes, last_write } =
            self.0.lock().entry(updater.public()).or_default().clone();
        let mut lanes = Vec::new();
        if write == Write::Repair {
            lanes.push(repairs.lock_owned().await);
        }
        if write != Write::Harmless {
            lanes.push(changes.lock_owned().await);
        }
        let last_write = last_write.lock_owned().await;
        if let Some(due) = last_write.map(|at| at + write.gap()).filter(|due| *due > Instant::now()) {
            sleep_until(due).await;
        }
        Turn { last_write, _lanes: lanes }
    }
}

impl Turn {
    pub async fn spend<T>(mut self, request: impl Future<Output = T>) -> T {
        let mut request = std::pin::pin!(request);
        let prompt = timeout(TURN_MAX, &mut request).await;
        *self.last_write = Some(Instant::now());
        drop(self);
        match prompt {
            Ok(reply) => reply,
            Err(_) => request.await,
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn rewrites_keep_their_distance_and_repairs_give_way() {
        let (pacer, updater, start) =
            (Pacer::default(), Updater::parse("http://a/").unwrap(), Instant::now());
        let send = async |write| {
            pacer.turn(&updater, write).await.spend(async { start.elapsed().as_millis() }).await
        };
        let writes = [Write::Repair, Write::Repair, Write::Repair, Write::Change, Write::Harmless];
        assert_eq!(join_all(writes.map(send)).await, [0, 250, 600, 350, 250]);
    }
}
