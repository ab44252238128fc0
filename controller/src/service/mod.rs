//! The life cycle of a LoadBalancer Service, which cloud providers share: class, finalizer, nodes, status, Events,
//! backoff and drift repair. A [`Provider`] supplies the load balancers.

mod annotations;
mod candidates;
mod controller;
mod dry_run;
mod inbox;
mod object;
mod operation;
mod orphans;
mod pass;
mod plan;
mod planner;
mod preview;
mod provider;
mod reconcile;
mod reconciler;
mod restriction;
mod scope;
mod services;
mod status;

pub use candidates::Candidates;
pub use controller::Controller;
pub use dry_run::dry_run;
pub use object::{Ingress, Port, SOURCE_RANGES, Service, restricts_sources};
pub use orphans::{ORPHAN_TAG, Orphan, OrphanMark};
pub use pass::Pass;
pub use plan::{Action, Next, Plan, Risk, Step};
pub use preview::preview;
pub use provider::{Desired, Goal, LoadBalancers};
pub use reconciler::Reconciler;
pub use restriction::{Restriction, misspelling, parse_network};
pub use services::Services;
pub use status::LastStatus;
use tokio::time::Instant;

use crate::host::BoxError;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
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

/// A source of load balancers. Calls for one Service never overlap.
pub trait Provider: Sync {
    /// Kept for each Service between calls. It only saves requests: a restart loses it.
    type Memory: Default + Send;

    /// Written with the finalizer and removed with it. It tells our use of the standard finalizer from another's.
    const STAMP: (&str, &str);
    /// The other annotations that the provider writes and that go with the finalizer.
    const RECORDS: &[&str];
    /// The annotations that the provider fills in for the user, and that stay.
    const DEFAULTS: &[&str];

    /// Moves toward the load balancer that the Service asks for, and publishes it. The finalizer is in place.
    fn ensure(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Self::Memory,
    ) -> impl Future<Output = Result<Progress, Failure>> + Send;

    /// Removes what the Service has. `Done` means that it is proven gone, and frees the finalizer.
    fn release(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Self::Memory,
    ) -> impl Future<Output = Result<Progress, Failure>> + Send;

    /// Removes what was made for a Service that, by the cache, is gone or no longer ours.
    fn collect(
        &self,
        uid: &Uid,
        since: Moment,
        memory: &mut Self::Memory,
    ) -> impl Future<Output = Result<Progress, Failure>> + Send;

    /// The Services for which something exists, as of `since` or later.
    fn owners(&self, since: Moment) -> impl Future<Output = Result<Vec<Uid>, Failure>> + Send;

    /// What `ensure` or, without `nodes`, `release` and `collect` would do, one line each. Writes nothing.
    fn preview(
        &self,
        uid: &Uid,
        nodes: Option<&Candidates>,
        since: Moment,
    ) -> impl Future<Output = Result<Vec<String>, Failure>> + Send;
}
