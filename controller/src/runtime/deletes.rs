//! What is being deleted. A delete can land long after it timed out, so its subject must never be used again.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use super::lock::Lock;
use super::rest;

/// What is still listed this long after its delete is deleted again.
pub const LINGER_MAX: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PendingDelete {
    /// A delete is about to be sent, or its outcome is unknown.
    Begun,
    Accepted(Instant),
}

impl PendingDelete {
    /// Whether to send the delete again.
    pub fn is_due(self, now: Instant) -> bool {
        match self {
            Self::Begun => true,
            Self::Accepted(at) => now.duration_since(at) >= LINGER_MAX,
        }
    }
}

pub struct PendingDeletes<Id>(Lock<BTreeMap<Id, PendingDelete>>);

impl<Id> Default for PendingDeletes<Id> {
    fn default() -> Self {
        Self(Lock::default())
    }
}

impl<Id: Ord + Clone> PendingDeletes<Id> {
    /// Returns whether this is news.
    pub fn begin(&self, id: Id) -> bool {
        let mut all = self.0.lock();
        let is_new = !all.contains_key(&id);
        all.entry(id).or_insert(PendingDelete::Begun);
        is_new
    }

    /// Awaits `delete`. If it is the first, and the API surely did nothing, the resource may be used again.
    pub async fn send(
        &self,
        id: Id,
        delete: impl Future<Output = Result<(), rest::Error>>,
    ) -> Result<(), rest::Error> {
        let is_first = self.begin(id.clone());
        let outcome = delete.await;
        match &outcome {
            Ok(()) => drop(self.0.lock().insert(id, PendingDelete::Accepted(Instant::now()))),
            Err(error) if is_first && matches!(error.status(), Some(400..=403 | 409 | 422 | 429)) => {
                self.0.lock().remove(&id);
            }
            Err(_) => {}
        }
        outcome
    }

    pub fn get(&self, id: &Id) -> Option<PendingDelete> {
        self.0.lock().get(id).copied()
    }

    pub fn retain(&self, keep: impl Fn(&Id) -> bool) {
        self.0.lock().retain(|id, _| keep(id));
    }
}
