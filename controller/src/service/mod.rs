//! The life cycle of a LoadBalancer Service, which cloud providers share: class, finalizer, nodes, status, Events,
//! backoff and drift repair. A provider implements [`LoadBalancers`]: it observes, and decides on a [`Plan`].
//! `planner` checks the plan's premises, `reconcile` takes its steps, and `dry_run` prints them.

mod annotations;
mod candidates;
mod dry_run;
pub mod endpoints;
pub mod ignored;
mod inbox;
mod object;
mod operation;
mod orphans;
mod plan;
mod planner;
mod provider;
mod reconcile;
mod reconciler;
mod restriction;
mod scope;
mod services;
mod status;

pub use candidates::Candidates;
pub use dry_run::print_plans;
pub use object::{Ingress, Port, PortStatus, SOURCE_RANGES, Service};
pub use orphans::{ORPHAN_TAG, Orphan, OrphanMark};
pub use plan::{Action, Next, Plan, Risk, Step};
pub use provider::{Desired, Goal, LoadBalancers};
pub use reconciler::Reconciler;
pub use restriction::{Restriction, misspelling, parse_network};
pub use scope::unreleased;
pub use services::Services;
pub use status::LastStatus;
use tokio::time::Instant;

use crate::runtime::host::BoxError;
use crate::runtime::{cluster, rest};

/// The reason of a Warning about anything that keeps a Service from being served as it asks.
pub const SYNC_FAILED: &str = "SyncLoadBalancerFailed";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Nothing is left to do until something changes.
    Done,
    /// The provider needs time. Come back then.
    Waiting(Instant),
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The Service cannot be served as it stands, so only a change or the next resync is worth another attempt.
    #[error("{0}")]
    Refused(String),
    #[error("the Service has changed")]
    Stale,
    #[error("{0} exists, although the provider's list lacks it")]
    Unlisted(String),
    /// Not a fault: the reconcile is to be repeated then.
    #[error("another program has just undone our write")]
    TooSoon(Instant),
    #[error(transparent)]
    Cluster(cluster::Error),
    #[error(transparent)]
    Provider(BoxError),
}

impl From<cluster::Error> for Failure {
    fn from(error: cluster::Error) -> Self {
        if error.is_stale() { Self::Stale } else { Self::Cluster(error) }
    }
}

impl From<rest::Error> for Failure {
    fn from(error: rest::Error) -> Self {
        Self::Provider(error.into())
    }
}
