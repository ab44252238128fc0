//! What a provider of load balancers implements, and what it is told.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{Action, Candidates, Failure, Orphan, OrphanMark, Plan, Service};
use crate::node::Instances;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
use crate::runtime::rest;

const POLL_MIN: Duration = Duration::from_millis(500);
const POLL_MAX: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Goal {
    /// Give the Service what it asks for, and publish it.
    Serve(Arc<Service>),
    /// Remove what the Service has. A plan that is done, and all of whose steps succeed, frees the finalizer.
    Release(Arc<Service>),
    /// The Service is gone, and what it left stays. If there is a mark, store it on what it left.
    Keep(Option<OrphanMark>),
    /// The Service is gone or no longer ours: remove what it left.
    Collect,
}

/// All that a decision knows apart from the provider, the time included.
#[derive(Clone)]
pub struct Desired {
    /// The Service's UID, or the owner of an [`Orphan`].
    pub owner: Uid,
    pub goal: Goal,
    pub nodes: Arc<Candidates>,
    /// When the current resync period began. Drift is repaired by reading nothing older.
    pub resynced: Moment,
    /// When the Service, or one that it waited for, last changed in what it asks for, or `resynced` if that is later.
    pub edited: Moment,
    /// When the Service last changed at all.
    pub touched: Moment,
    /// When the provider was last observed, if that ended in a wait or a failure.
    pub unsettled: Option<Moment>,
    pub now: Instant,
    /// For how long plans have waited with nothing to do.
    pub waited: Duration,
    pub resync_period: Duration,
    /// The actions that the provider has refused during this reconcile, by their text, and the Warning for each.
    pub refused: BTreeMap<String, String>,
}

impl Desired {
    pub fn service(&self) -> Option<&Arc<Service>> {
        match &self.goal {
            Goal::Serve(service) | Goal::Release(service) => Some(service),
            Goal::Keep(_) | Goal::Collect => None,
        }
    }

    /// A list that began before this has nothing new to say.
    pub fn since(&self) -> Moment {
        self.unsettled.map_or(self.edited, |unsettled| unsettled.max(self.edited))
    }

    /// The Warning, if the provider has just refused this action. A plan that leaves it out can go on without it.
    pub fn refusal(&self, action: &impl Display) -> Option<&str> {
        if self.refused.is_empty() { None } else { self.refused.get(&action.to_string()).map(String::as_str) }
    }

    /// When to look again after a look at `seen`. The longer a wait has lasted, the less often it is polled.
    pub fn next_poll(&self, seen: Instant) -> Instant {
        seen + (self.waited / 10).clamp(POLL_MIN, POLL_MAX).min(self.resync_period / 8)
    }

    #[cfg(test)]
    pub fn for_test(owner: &str, goal: Goal, nodes: Vec<Arc<crate::node::Node>>) -> Self {
        let now = Moment::now();
        Self::first(owner.into(), goal, Arc::new(Candidates::new(nodes, now)), now, Duration::from_secs(300))
    }

    /// With no history, and nothing older than `since` to be read.
    pub(super) fn first(
        owner: Uid,
        goal: Goal,
        nodes: Arc<Candidates>,
        since: Moment,
        resync_period: Duration,
    ) -> Self {
        Self {
            owner,
            goal,
            nodes,
            resynced: since,
            edited: since,
            touched: since,
            unsettled: None,
            now: Instant::now(),
            waited: Duration::ZERO,
            resync_period,
            refused: BTreeMap::new(),
        }
    }
}

/// A source of load balancers. Calls for one Service never overlap, and only `apply` writes.
pub trait LoadBalancers: Sync {
    /// Kept for each Service between reconciles. A restart loses it.
    type State: Default + Send + Sync;
    type Observed: Send;
    type Action: Action;

    /// Written with the finalizer and removed with it. It tells our use of the standard finalizer from another's.
    const STAMP: (&str, &str);
    /// The other annotations that the provider writes and that go with the finalizer.
    const RECORDS: &[&str];
    /// The annotations that the provider, or a program beside it, fills in for the user.
    const DEFAULTS: &[&str];
    /// Whether a Node's readiness changes the targets, as it must where there is no health check.
    const FOLLOWS_READINESS: bool = false;

    fn observe(
        &self,
        desired: &Desired,
        state: &mut Self::State,
    ) -> impl Future<Output = Result<Self::Observed, Failure>> + Send;

    /// Pure: it has no await, lock or clock.
    fn decide(desired: &Desired, observed: &Self::Observed, state: &Self::State) -> Plan<Self::Action>;

    /// [`Failure::Refused`] means that the provider found the request invalid, and did nothing.
    fn apply(
        &self,
        desired: &Desired,
        action: Self::Action,
        state: &mut Self::State,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Asks for one resource by its id, and passes the API's error on as it is.
    fn probe(
        &self,
        resource: &<Self::Action as Action>::Resource,
    ) -> impl Future<Output = Result<(), rest::Error>> + Send;

    /// What was made for Services that, by the cache, are gone or no longer ours, as of `since` or later.
    fn orphans(&self, since: Moment) -> impl Future<Output = Result<Vec<Orphan>, Failure>> + Send;

    /// The owner that an [`Orphan`] of this Service would have.
    fn owner(service: &Service) -> Uid {
        service.metadata.uid.clone()
    }

    /// The cluster's servers, which show that the credentials are for the right project.
    fn instances(&self) -> &impl Instances;

    /// Whether the project holds anything with this cluster's mark. It is asked only while the cluster has no Node.
    fn has_marked_resources(&self, since: Moment) -> impl Future<Output = Result<bool, Failure>> + Send;
}
