//! Equinix Metal's managed load balancers. The API has no tags, so names say what is ours.

mod action;
mod apply;
mod decide;
mod inventory;
mod observed;
mod routes;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::Notify;

pub use self::action::{Action, State};
pub use self::decide::decide;
use self::inventory::Inventory;
pub use self::observed::Observed;
use super::api::lbaas::Lbaas;
use super::control_plane::mirror;
use super::project::Project;
use super::tags::Owner;
use crate::runtime::listing::Listing;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::{Name, Uid};
use crate::runtime::shared::Snapshot;
use crate::service::endpoints::Endpoints;
use crate::service::{Failure, Orphan, Service};

pub const BALANCER_ID: &str = "equinix.com/loadbalancerID";
pub const BALANCER_METRO: &str = "equinix.com/loadbalancerMetro";

pub struct Managed<'a> {
    project: &'a Project<'a>,
    pub api: Lbaas,
    listed: Listing<Inventory>,
    /// The load balancers that are being deleted, and that no Service may take up.
    releasing: Lock<BTreeSet<String>>,
    endpoints: Endpoints,
    /// The Services whose pods have moved, and the signal that there are any.
    moved: Arc<(Lock<BTreeSet<Name>>, Notify)>,
}

impl<'a> Managed<'a> {
    pub fn new(project: &'a Project<'a>, api: Lbaas) -> Self {
        let moved = Arc::<(Lock<BTreeSet<Name>>, Notify)>::default();
        let subscriber = moved.clone();
        let endpoints = Endpoints::new(project.context.cluster.clone(), move |service| {
            subscriber.0.lock().insert(service.clone());
            subscriber.1.notify_one();
        });
        Self { project, api, listed: Listing::default(), releasing: Lock::default(), endpoints, moved }
    }

    /// Calls `wake` for each Service with the policy `Local` whose pods move, without end.
    pub async fn follow_pods(&self, wake: impl Fn(Uid)) {
        let follow = async {
            loop {
                self.moved.1.notified().await;
                let moved = std::mem::take(&mut *self.moved.0.lock());
                let is_moved =
                    |service: &Service| service.is_local() && moved.contains(&service.metadata.full_name());
                self.project
                    .services
                    .cache
                    .filter(is_moved)
                    .iter()
                    .for_each(|it| wake(it.metadata.uid.clone()));
            }
        };
        futures::future::join(self.endpoints.watch(&self.project.context.watch_backoff), follow).await;
    }

    /// Newer than the last write for `key`.
    async fn inventory(&self, key: &str, since: Moment) -> Result<Arc<Snapshot<Inventory>>, Failure> {
        let identity = self.project.identity().await?;
        let list = || async {
            let (balancers, pools) = futures::join!(self.api.balancers(), self.api.pools());
            Ok(Inventory::new(balancers?, pools?, &identity, self.project.config.control_plane_balancer()))
        };
        Ok(self.listed.read(key, since, list).await?)
    }

    /// The ID of the user's load balancer, if this is the Service that it serves.
    fn lent_to(&self, owner: &Owner) -> Option<&'a str> {
        let config = self.project.config;
        config.control_plane_balancer().filter(|_| *owner == Owner::of(&mirror(config.profile)))
    }

    pub async fn has_any(&self, since: Moment) -> Result<bool, Failure> {
        Ok(self.inventory("", since).await?.owners().next().is_some())
    }

    pub async fn orphans(&self, since: Moment) -> Result<Vec<Orphan>, Failure> {
        let inventory = self.inventory("", since).await?;
        let owners = inventory.owners().filter(|owner| self.lent_to(owner).is_none());
        let describe = |owner: Owner| {
            let held = inventory.of(&owner);
            let balancers = held
                .balancers
                .iter()
                .map(|it| format!("the load balancer {} ({})", it.id, it.ips.join(", ")));
            let pools = held
                .pools
                .iter()
                .filter(|_| held.balancers.is_empty())
                .map(|it| format!("the pool {}", it.id));
            Orphan {
                owner: owner.key(),
                what: balancers.chain(pools).collect::<Vec<_>>().join(" and "),
                remedy: "To adopt it, create its Service again. To release it, delete it and its pools, or end the \
                         load balancer's name with lbsim-orphaned=release in place of its mark"
                    .into(),
                mark: held.balancers.iter().filter_map(inventory::orphan_mark).max(),
            }
        };
        Ok(self.project.unclaimed(owners.cloned()).into_iter().map(describe).collect())
    }
}
