//! What a check lets pass for a stated cause. Each use is counted, so that a run can show how much it did not judge.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// The names are stable, and docs/checks.md explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exemption {
    /// An edit asked for another address or port.
    AskedToMove,
    /// The Service, or this port of it, was edited away or changed.
    Edited,
    /// The scenario changed what the controller had built.
    Drift,
    /// The provider's API has no way to make this change without a gap.
    ForcedByApi,
    /// The port was closed, or its filter changed, to honour a restriction.
    Restriction,
    /// No eligible node has a pod to answer with, or none has had one all along.
    NoNodeCanServe,
    /// A Node is Ready although its server is not running.
    NodeLooksReady,
    /// The user's own health check or announcement decides where traffic goes.
    UsersRouting,
    /// A Warning gives the cause, and no controller could mend it.
    Warned,
    /// A fault or a refusal may have been the cause.
    Fault,
    /// Several Services vanished together, so what they left is kept.
    HeldOrphan,
    /// No Node's server exists, so the project looks like another's.
    UnprovenProject,
}

impl Exemption {
    pub fn name(self) -> &'static str {
        match self {
            Self::AskedToMove => "asked-to-move",
            Self::Edited => "edited",
            Self::Drift => "drift",
            Self::ForcedByApi => "forced-by-api",
            Self::Restriction => "restriction",
            Self::NoNodeCanServe => "no-node-can-serve",
            Self::NodeLooksReady => "node-looks-ready",
            Self::UsersRouting => "users-routing",
            Self::Warned => "warned",
            Self::Fault => "fault",
            Self::HeldOrphan => "held-orphan",
            Self::UnprovenProject => "unproven-project",
        }
    }
}

/// By check and cause.
pub type Counts = BTreeMap<(&'static str, Exemption), usize>;

/// Of one run. Clones share the counts.
#[derive(Clone, Default)]
pub struct Exemptions(Arc<Mutex<Counts>>);

impl Exemptions {
    pub fn grant(&self, check: &'static str, cause: Exemption) {
        *self.0.lock().entry((check, cause)).or_default() += 1;
    }

    pub fn counts(&self) -> Counts {
        self.0.lock().clone()
    }
}
