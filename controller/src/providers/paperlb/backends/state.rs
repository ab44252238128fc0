//! What this process knows of one backend name. An updater cannot be read, so a restart forgets all of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::decide::Action;
use crate::providers::paperlb::backend::Backend;
use crate::providers::paperlb::pacer::Write;
use crate::providers::paperlb::resources::{Balancer, Phase};
use crate::providers::paperlb::updater::Updater;

/// The backend at one updater. With no entry, it may be anything that the object records.
pub enum Remote {
    /// At `due` it is pushed again, in case the updater has lost it.
    Accepted {
        backend: Arc<Backend>,
        due: Instant,
    },
    PendingDelete {
        since: Instant,
    },
    Deleted,
}

#[derive(Default)]
pub struct State {
    pub remotes: BTreeMap<Updater, Remote>,
    /// Where an object that is gone may have left the backend, with credentials.
    pub abandoned: Vec<Updater>,
    /// What has failed during this reconcile.
    pub failed: Vec<Action>,
    /// Whether this process has sent a push for the object.
    has_pushed: bool,
}

impl State {
    pub fn accepted(&self, updater: &Updater) -> Option<&Arc<Backend>> {
        match self.remotes.get(updater)? {
            Remote::Accepted { backend, .. } => Some(backend),
            _ => None,
        }
    }

    pub fn is_deleted(&self, updater: &Updater) -> bool {
        matches!(self.remotes.get(updater), Some(Remote::Deleted))
    }

    /// The updater that the action writes to, if any, and what is at stake.
    pub fn write<'a>(&self, action: &'a Action, object: Option<&Balancer>) -> Option<(&'a Updater, Write)> {
        let backend = match action {
            Action::Push(backend) => backend,
            Action::Delete(updater) => return Some((updater, Write::Harmless)),
            Action::Record(_) | Action::Show(_) | Action::Release => return None,
        };
        let updater = &backend.place.updater;
        let write = match (self.remotes.get(updater), object.and_then(|object| object.status)) {
            (Some(Remote::Accepted { backend: known, .. }), _) if known == backend => Write::Repair,
            (Some(Remote::Deleted), _) => Write::Harmless,
            (None, None) if !self.has_pushed => Write::Harmless,
            (None, Some(status)) if !self.has_pushed && status.phase == Phase::Ready => Write::Repair,
            _ => Write::Change,
        };
        Some((updater, write))
    }

    /// Forgets what `action` makes uncertain.
    pub fn begin(&mut self, action: &Action, now: Instant) {
        match action {
            Action::Push(backend) => {
                self.has_pushed = true;
                let updater = &backend.place.updater;
                if !self.accepted(updater).is_some_and(|accepted| accepted.is_identical(backend)) {
                    self.remotes.remove(updater);
                }
            }
            Action::Delete(updater) => {
                if !matches!(self.remotes.get(updater), Some(Remote::PendingDelete { .. })) {
                    self.remotes.insert(updater.clone(), Remote::PendingDelete { since: now });
                }
                // Two URLs may lead to one updater, which is then about to lose the backend.
                for remote in self.remotes.values_mut() {
                    if let Remote::Accepted { due, .. } = remote {
                        *due = now;
                    }
                }
            }
            Action::Record(_) | Action::Show(_) | Action::Release => {}
        }
    }

    pub fn succeed(&mut self, action: Action, now: Instant, resync_period: Duration) {
        let (updater, remote) = match action {
            Action::Push(backend) => {
                (backend.place.updater.clone(), Remote::Accepted { backend, due: now + resync_period })
            }
            Action::Delete(updater) => (updater, Remote::Deleted),
            Action::Record(_) | Action::Show(_) | Action::Release => return,
        };
        self.abandoned.retain(|abandoned| *abandoned != updater);
        self.remotes.insert(updater, remote);
    }

    /// When the next push is due.
    pub fn next_due(&self, now: Instant) -> Option<Instant> {
        let dues = self.remotes.values().filter_map(|remote| match remote {
            Remote::Accepted { due, .. } if *due > now => Some(*due),
            _ => None,
        });
        dues.min()
    }
}
