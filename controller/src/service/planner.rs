//! From a goal to a plan that may be acted on. It only reads, so a dry run and a real run share all of it.

use tokio::time::Instant;

use super::{Desired, Failure, Goal, LoadBalancers, Orphan, Plan, Risk, Services};
use crate::node::{Node, ProjectError};
use crate::runtime::cache::Cache;
use crate::runtime::context::Context;
use crate::runtime::moment::Moment;

pub(super) struct Planner<'a, P> {
    pub context: &'a Context,
    pub services: &'a Services,
    pub nodes: &'a Cache<Node>,
    pub provider: &'a P,
}

impl<P: LoadBalancers> Planner<'_, P> {
    /// In a cluster without Nodes, a Service that `is_leaving` may go on: that touches only what bears its own marks,
    /// and whatever it leaves in another project is found there as an orphan.
    pub async fn verify_project(&self, since: Moment, is_leaving: bool) -> Result<(), Failure> {
        let guard = &self.context.project;
        match guard.verify(self.provider.instances(), self.nodes, since).await {
            Err(ProjectError::NoNodes) if self.provider.has_marked_resources(since).await? => guard.accept(),
            Err(ProjectError::NoNodes) if is_leaving => {}
            other => other.map_err(|error| Failure::Provider(error.into()))?,
        }
        Ok(())
    }

    /// Returns a plan whose premises have been checked.
    pub async fn plan(
        &self,
        desired: &mut Desired,
        state: &mut P::State,
    ) -> Result<Plan<P::Action>, Failure> {
        let mut plan = self.decide(desired, state).await?;
        // Only the API server can say that a Service is gone, and that no other has asked for what it left.
        if plan.needs_all_services || desired.service().is_none() && plan.has(Risk::Irreversible) {
            self.services.cache.refresh(Moment::now()).await.map_err(Failure::Cluster)?;
            self.check_current(desired)?;
            plan = self.decide(desired, state).await?;
        }
        for resource in &plan.presumed_gone {
            match self.provider.probe(resource).await {
                Err(error) if error.is_not_found() => {}
                Err(error) => return Err(error.into()),
                Ok(()) => return Err(Failure::Unlisted(resource.to_string())),
            }
        }
        Ok(plan)
    }

    async fn decide(&self, desired: &mut Desired, state: &mut P::State) -> Result<Plan<P::Action>, Failure> {
        let observed = self.provider.observe(desired, state).await?;
        desired.now = Instant::now();
        Ok(P::decide(desired, &observed, state))
    }

    /// Fails if the cache has learnt of a change to the Service. This costs no request.
    pub fn check_current(&self, desired: &Desired) -> Result<(), Failure> {
        let cached = self.services.cache.get(&desired.owner);
        let is_current = match &desired.goal {
            Goal::Serve(service) | Goal::Release(service) => {
                cached.is_some_and(|now| now.metadata.resource_version == service.metadata.resource_version)
            }
            Goal::Keep(_) | Goal::Collect => cached.is_none_or(|now| !self.services.scope.covers(&now)),
        };
        if is_current { Ok(()) } else { Err(Failure::Stale) }
    }

    /// The provider's orphans, less those whose Service is ours after all.
    pub async fn orphans(&self, since: Moment) -> Result<Vec<Orphan>, Failure> {
        let mut found = self.provider.orphans(since).await?;
        let Services { cache, scope, .. } = self.services;
        found.retain(|orphan| cache.get(&orphan.owner).is_none_or(|service| !scope.covers(&service)));
        Ok(found)
    }
}
