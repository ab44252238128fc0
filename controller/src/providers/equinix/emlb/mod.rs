//! Equinix Metal's managed load balancers as a [`Provider`]. The API has no tags, so names say what is ours.

mod ensure;
mod inventory;
mod plan;
mod removal;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::inventory::Inventory;
use self::plan::Plan;
use super::STAMP;
use super::api::Error;
use super::api::lbaas::{Balancer, Kind, Lbaas};
use super::config::Location;
use super::control_plane::is_mirror;
use super::project::Project;
use super::tags::Owner;
use crate::runtime::lock::Lock;
use crate::runtime::moment::{Horizon, Moment};
use crate::runtime::object::{Meta, Uid};
use crate::runtime::shared::{Shared, Snapshot};
use crate::service::{Candidates, Failure, Pass, Progress, Provider};

pub const BALANCER_ID: &str = "equinix.com/loadbalancerID";
const BALANCER_METRO: &str = "equinix.com/loadbalancerMetro";

pub struct Managed<'a> {
    project: &'a Project<'a>,
    api: Lbaas,
    location: Location,
    inventory: Shared<Inventory, Error>,
    /// The load balancers that are being deleted, and that no Service may take up.
    condemned: Lock<BTreeSet<String>>,
}

#[derive(Default)]
pub struct Memory {
    /// Set while the Service may have something.
    owner: Option<Owner>,
    horizon: Horizon,
    /// How often the load balancer has been found without an address.
    polls: u32,
}

impl<'a> Managed<'a> {
    pub fn new(project: &'a Project<'a>, api: Lbaas, location: Location) -> Self {
        Self { project, api, location, inventory: Shared::default(), condemned: Lock::default() }
    }

    async fn inventory(&self, since: Moment, memory: &Memory) -> Result<Arc<Snapshot<Inventory>>, Failure> {
        let identity = self.project.identity().await?;
        let list = || async {
            let (balancers, pools) = futures::join!(self.api.balancers(), self.api.pools());
            Ok(Inventory::new(balancers?, pools?, &identity, self.project.config.control_plane_balancer()))
        };
        Ok(self.inventory.get(memory.horizon.or_later(since), list).await?)
    }

    /// The ID of the user's load balancer, if this Service is the one that it serves.
    fn borrowed(&self, service: &Meta) -> Option<&'a str> {
        self.project.config.control_plane_balancer().filter(|_| is_mirror(service))
    }

    /// The mirror is made again when it is deleted, and the API servers must stay reachable meanwhile.
    fn is_spared(&self, owner: &Owner) -> bool {
        let config = self.project.config;
        config.control_plane_balancer().is_some()
            && *owner == Owner::of(&super::control_plane::mirror(config.generation))
    }
}

impl Provider for Managed<'_> {
    type Memory = Memory;

    const STAMP: (&'static str, &'static str) = STAMP;
    const RECORDS: &'static [&'static str] = &[BALANCER_ID, BALANCER_METRO];
    const DEFAULTS: &'static [&'static str] = &[];

    async fn ensure(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<Progress, Failure> {
        let meta = &pass.service.metadata;
        if is_mirror(meta) && self.borrowed(meta).is_none() {
            return Ok(Progress::Done);
        }
        self.converge(pass, memory).await
    }

    async fn release(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<Progress, Failure> {
        self.remove_held(pass, memory).await.map(|()| Progress::Done)
    }

    async fn collect(&self, uid: &Uid, since: Moment, memory: &mut Memory) -> Result<Progress, Failure> {
        self.remove_orphans(uid, since, memory).await.map(|()| Progress::Done)
    }

    async fn owners(&self, since: Moment) -> Result<Vec<Uid>, Failure> {
        let inventory = self.inventory(since, &Memory::default()).await?;
        let owners =
            self.project.unclaimed(inventory.owners().filter(|owner| !self.is_spared(owner)).cloned());
        Ok(owners.iter().map(Owner::key).collect())
    }

    async fn preview(
        &self,
        uid: &Uid,
        nodes: Option<&Candidates>,
        since: Moment,
    ) -> Result<Vec<String>, Failure> {
        let inventory = self.inventory(since, &Memory::default()).await?;
        let service = self.project.services.cache.get(uid);
        let owner =
            service.as_ref().map(|service| Owner::of(&service.metadata)).or_else(|| Owner::from_tag(uid));
        let Some(owner) = owner else { return Ok(Vec::new()) };
        let held = inventory.of(&owner);
        let delete = |kind: Kind, id: &str| format!("delete {kind} {id}");
        let Some((service, nodes)) = service.zip(nodes) else {
            let balancers = held.balancers.iter().map(|balancer| delete(Kind::Balancer, &balancer.id));
            let pools = held.pools.iter().map(|pool| delete(Kind::Pool, &pool.id));
            return Ok(balancers.chain(pools).filter(|_| !self.is_spared(&owner)).collect());
        };
        let borrowed = self.borrowed(&service.metadata).is_some();
        if is_mirror(&service.metadata) && !borrowed {
            return Ok(Vec::new());
        }
        let (listeners, name) =
            (plan::listeners(&service)?, self.project.identity().await?.balancer_name(&owner));
        let found = self.find(&service, &owner, &inventory).await?;
        let mut steps = Vec::new();
        if found.is_none() {
            self.check_may_create(&service)?;
            steps.push(format!("create a load balancer in {}", self.location.metro));
        }
        let balancer: Balancer = found.unwrap_or_default();
        steps.extend(
            Plan::new(
                &inventory.observe(&owner, &name, &balancer, borrowed),
                &listeners,
                &self.targets(nodes),
            )
            .describe(),
        );
        steps.extend(
            held.balancers
                .iter()
                .filter(|other| other.id != balancer.id)
                .map(|other| delete(Kind::Balancer, &other.id)),
        );
        Ok(steps)
    }
}
