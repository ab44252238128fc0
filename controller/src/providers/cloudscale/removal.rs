//! Deleting load balancers. That needs their identity only, never valid settings, and is over only when a list
//! no longer shows them.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::time::Instant;

use super::api::Collection;
use super::children::LINGER_MAX;
use super::custody::{Custody, Doom};
use super::memory::Memory;
use super::provider::Cloudscale;
use super::settings::{keys, named_balancer};
use super::wire::Balancer;
use crate::runtime::moment::Moment;
use crate::service::{Failure, Pass, Progress};

impl Cloudscale<'_> {
    pub async fn remove_held(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<Progress, Failure> {
        let all = self.inventory.balancers(memory.balancers.or_later(pass.since)).await?;
        let named = named_balancer(&pass.service).and_then(|id| all.get(id));
        let by_annotation = named.filter(|balancer| !Custody::is_marked_for(balancer, &pass.service));
        if by_annotation.is_some_and(|balancer| !self.custody.is_doomed(balancer.uuid)) {
            // It is ours only if no other Service has a better right to it.
            self.services.cache.refresh(all.began).await.map_err(Failure::Cluster)?;
            pass.check_current()?;
        }
        let held = self.custody.held_by(&pass.service, &all);
        if let Some(balancer) = by_annotation.filter(|named| held.iter().any(|one| one.uuid == named.uuid)) {
            self.custody.claim(balancer.uuid, &pass.service);
        }
        if !held.is_empty() {
            pass.withdraw().await?;
        }
        self.retire(pass, &held, all.began, memory).await
    }

    pub async fn remove_spares(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<Progress, Failure> {
        if pass.service.ingress().is_empty() {
            return Ok(Progress::Done);
        }
        let all = self.inventory.balancers(memory.balancers.or_later(pass.since)).await?;
        if all.have_released(&pass.service) {
            pass.withdraw().await?;
        }
        let spares = self.custody.spares(&pass.service, &all);
        self.retire(pass, &spares, all.began, memory).await
    }

    /// Deletes load balancers of a Service that still exists. `seen` is when the list that shows them began.
    pub async fn retire(
        &self,
        pass: &mut Pass<'_>,
        balancers: &[Arc<Balancer>],
        seen: Moment,
        memory: &mut Memory,
    ) -> Result<Progress, Failure> {
        let Some(first) = balancers.first() else { return Ok(Progress::Done) };
        pass.announce();
        // Deletion is final, but a Service that has only changed may change back.
        if !pass.service.metadata.is_deleting() {
            let ids: Vec<_> = balancers.iter().map(|balancer| balancer.uuid.to_string()).collect();
            pass.annotate(&[(keys::RETIRED, Some(&ids.join(",")))]).await?;
        }
        self.destroy(balancers, memory).await?;
        Ok(self.await_change(pass, first, seen, memory))
    }

    pub async fn remove_orphans(
        &self,
        uid: &str,
        since: Moment,
        memory: &mut Memory,
    ) -> Result<Progress, Failure> {
        let all = self.inventory.balancers(memory.balancers.or_later(since)).await?;
        if self.custody.left_by(uid, &all).iter().any(|balancer| !self.custody.is_doomed(balancer.uuid)) {
            // Only the API server can say that the Service is gone, and that no other has asked for what it left.
            self.services.cache.refresh(Moment::now()).await.map_err(Failure::Cluster)?;
        }
        let orphans = self.custody.left_by(uid, &all);
        if orphans.is_empty() || self.services.rebind(uid).await? {
            return Ok(Progress::Done);
        }
        self.destroy(&orphans, memory).await?;
        Ok(memory.await_balancers(all.began, self.context.resync_period))
    }

    async fn destroy(&self, balancers: &[Arc<Balancer>], memory: &mut Memory) -> Result<(), Failure> {
        // `spared` is what no delete can be on its way to.
        let (mut due, mut spared) = (Vec::new(), BTreeSet::new());
        // The API refuses to delete what it is still creating.
        for balancer in balancers.iter().filter(|balancer| !balancer.is_changing()) {
            spared.extend((!self.custody.is_doomed(balancer.uuid)).then_some(balancer.uuid));
            match self.custody.doomed.lock().entry(balancer.uuid).or_insert(Doom::Decided) {
                Doom::Accepted(at) if at.elapsed() < LINGER_MAX => {}
                _ => due.push(balancer.uuid),
            }
        }
        for uuid in due {
            let deleted = self.inventory.api.delete(Collection::Balancers, uuid).await;
            memory.wrote_balancer();
            if !deleted
                .as_ref()
                .is_err_and(|error| matches!(error.status(), Some(400..=403 | 409 | 422 | 429)))
            {
                spared.remove(&uuid);
            }
            if let Err(error) = deleted {
                self.custody.doomed.lock().retain(|id, _| !spared.contains(id));
                return Err(error.into());
            }
            tracing::info!(%uuid, "deleted the load balancer");
            self.custody.doomed.lock().insert(uuid, Doom::Accepted(Instant::now()));
        }
        Ok(())
    }
}
