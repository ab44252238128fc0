//! Deletes what was made for a Service.

use super::inventory::Holdings;
use super::{BALANCER_ID, Managed, Memory};
use crate::providers::equinix::api::lbaas::{Balancer, Kind};
use crate::providers::equinix::tags::Owner;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
use crate::service::{Failure, Pass};

const RELEASED: &str = ":released";

pub fn is_released(balancer: &Balancer) -> bool {
    balancer.name.ends_with(RELEASED)
}

impl Managed<'_> {
    pub(super) async fn remove_held(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<(), Failure> {
        let owner = Owner::of(&pass.service.metadata);
        if !self.is_spared(&owner) {
            let inventory = self.inventory(pass.since, memory).await?;
            let held = inventory.of(&owner);
            if !held.balancers.is_empty() || !held.pools.is_empty() {
                pass.withdraw().await?;
                // The annotation would lead a Service that comes back to a load balancer that is going.
                pass.annotate(&[(BALANCER_ID, None)]).await?;
                pass.confirm().await?;
                pass.announce();
                self.remove(held, memory).await?;
            }
        }
        (memory.owner, memory.polls) = (None, 0);
        Ok(())
    }

    pub(super) async fn remove_orphans(
        &self,
        uid: &Uid,
        since: Moment,
        memory: &mut Memory,
    ) -> Result<(), Failure> {
        let owner = memory.owner.clone().or_else(|| Owner::from_tag(uid));
        let Some(owner) = owner.filter(|owner| !self.is_spared(owner)) else { return Ok(()) };
        let inventory = self.inventory(since, memory).await?;
        self.project.services.cache.refresh(inventory.began).await.map_err(Failure::Cluster)?;
        let held = inventory.of(&owner);
        if self.project.rebind(&owner, held.newest()).await?
            || self.project.unclaimed([owner.clone()]).is_empty()
        {
            return Ok(());
        }
        self.remove(held, memory).await
    }

    async fn remove(&self, held: &Holdings, memory: &mut Memory) -> Result<(), Failure> {
        self.condemned.lock().extend(held.balancers.iter().map(|balancer| balancer.id.clone()));
        for balancer in &held.balancers {
            self.retire(balancer, memory).await?;
        }
        for pool in &held.pools {
            memory.horizon.past(self.api.delete(Kind::Pool, &pool.id)).await?;
        }
        Ok(())
    }

    /// The new name goes first. A delete can land long after it timed out, and by then nobody, not even another
    /// replica, may have taken the load balancer up again.
    pub(super) async fn retire(&self, balancer: &Balancer, memory: &mut Memory) -> Result<(), Failure> {
        tracing::info!(id = balancer.id, "deleting a load balancer");
        if !is_released(balancer) {
            memory
                .horizon
                .past(self.api.rename(&balancer.id, &format!("{}{RELEASED}", balancer.name)))
                .await?;
        }
        Ok(memory.horizon.past(self.api.delete(Kind::Balancer, &balancer.id)).await?)
    }
}
