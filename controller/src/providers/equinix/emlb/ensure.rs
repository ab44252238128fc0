//! Gives a Service its load balancer.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;

use super::inventory::Inventory;
use super::plan::{self, Link, Listener, Plan, Route};
use super::removal::is_released;
use super::{BALANCER_ID, BALANCER_METRO, Managed, Memory};
use crate::providers::equinix::api::Error;
use crate::providers::equinix::api::lbaas::Balancer;
use crate::providers::equinix::config::is_id;
use crate::providers::equinix::tags::Owner;
use crate::runtime::moment::Moment;
use crate::service::{Candidates, Failure, Ingress, Pass, Progress, Service, restricts_sources};

const POLL_FIRST: Duration = Duration::from_millis(250);
const POLL_LONGEST: Duration = Duration::from_secs(5);
/// After this many polls, about five minutes, the wait for an address is worth a Warning.
const PATIENCE: u32 = 60;

impl Managed<'_> {
    pub(super) async fn converge(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
    ) -> Result<Progress, Failure> {
        let owner = memory.owner.get_or_insert_with(|| Owner::of(&pass.service.metadata)).clone();
        let listeners = plan::listeners(&pass.service)?;
        let name = self.project.identity().await?.balancer_name(&owner);
        let inventory = self.inventory(pass.since, memory).await?;
        let balancer = match self.find(&pass.service, &owner, &inventory).await? {
            Some(balancer) => balancer,
            None => self.create(pass, memory, &name).await?,
        };
        pass.annotate(&[(BALANCER_ID, Some(&balancer.id)), (BALANCER_METRO, Some(self.location.metro))])
            .await?;
        let targets = self.targets(&pass.nodes);
        warn_of_limits(pass, &targets);
        let borrowed = self.borrowed(&pass.service.metadata).is_some();
        let plan = Plan::new(&inventory.observe(&owner, &name, &balancer, borrowed), &listeners, &targets);
        if !plan.is_empty() {
            pass.confirm().await?;
            pass.announce();
            memory.horizon.past(self.apply(&plan, &balancer.id, &name)).await?;
        }
        let ingress: Vec<_> =
            balancer.ips.iter().map(|ip| Ingress { ip: Some(ip.clone()), ..Ingress::default() }).collect();
        pass.publish(&ingress).await?;
        for twin in inventory.of(&owner).balancers.iter().filter(|other| other.id != balancer.id) {
            pass.confirm().await?;
            self.retire(twin, memory).await?;
        }
        if ingress.is_empty() {
            return Ok(await_address(pass, memory, &balancer));
        }
        memory.polls = 0;
        Ok(Progress::Done)
    }

    /// The annotated load balancer, else one that bears the Service's name.
    pub(super) async fn find(
        &self,
        service: &Service,
        owner: &Owner,
        inventory: &Inventory,
    ) -> Result<Option<Balancer>, Failure> {
        let borrowed = self.borrowed(&service.metadata);
        let id = borrowed.or(service.metadata.annotation(BALANCER_ID)).filter(|id| is_id(id));
        let annotated = match id.map(|id| (id, inventory.balancer(owner, id))) {
            Some((_, Some(listed))) => Some(listed.clone()),
            Some((id, None)) => self.api.balancer(id).await?,
            None => None,
        };
        let identity = self.project.identity().await?;
        let is_own = |balancer: &Balancer| {
            identity.owner_by_name(&balancer.name).as_ref() == Some(owner)
                && Some(&*balancer.id) != self.project.config.control_plane_balancer()
        };
        let is_usable =
            |balancer: &Balancer| !is_released(balancer) && !self.condemned.lock().contains(&balancer.id);
        match (annotated, borrowed) {
            (annotated, Some(_)) => Ok(annotated),
            (Some(balancer), None) if !is_own(&balancer) => Err(Failure::Refused(format!(
                "{BALANCER_ID} is {:?}, a load balancer that was not made for this Service",
                balancer.id
            ))),
            (Some(balancer), None) if is_usable(&balancer) => Ok(Some(balancer)),
            _ => {
                let usable = inventory.of(owner).balancers.iter().filter(|own| is_usable(own));
                let shown = |balancer: &&Balancer| {
                    service
                        .ingress()
                        .iter()
                        .filter_map(|ingress| ingress.ip.as_ref())
                        .any(|ip| balancer.ips.contains(ip))
                };
                Ok(usable.min_by_key(|balancer| !shown(balancer)).cloned())
            }
        }
    }

    /// Nothing can take the place of the control plane's load balancer, as clients know its address.
    pub(super) fn check_may_create(&self, service: &Service) -> Result<(), Failure> {
        self.borrowed(&service.metadata).map_or(Ok(()), |id| {
            Err(Failure::Refused(format!("the load balancer {id:?} in loadBalancerID does not exist")))
        })
    }

    async fn create(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
        name: &str,
    ) -> Result<Balancer, Failure> {
        pass.withdraw().await?;
        self.check_may_create(&pass.service)?;
        pass.confirm().await?;
        pass.announce();
        let mut balancer = Balancer::default();
        balancer.id =
            memory.horizon.past(self.api.create_balancer(name, self.location.id)).await.map_err(|error| {
                if error.is_refusal() { Failure::Refused(error.to_string()) } else { error.into() }
            })?;
        Ok(balancer)
    }

    pub(super) fn targets(&self, candidates: &Candidates) -> BTreeSet<Ipv4Addr> {
        let selected = candidates
            .nodes
            .iter()
            .filter(|node| self.project.config.bgp.selector.matches(&node.metadata.labels));
        let addresses =
            selected.flat_map(|node| &node.status.addresses).filter(|address| address.kind == "ExternalIP");
        addresses.filter_map(|address| address.address.parse().ok()).collect()
    }

    /// Adds before it removes, so that traffic always has somewhere to go.
    async fn apply(&self, plan: &Plan, balancer: &str, name: &str) -> Result<(), Error> {
        let built = join_all(plan.routes.iter().map(|route| self.build(route, balancer, name))).await;
        built.into_iter().collect::<Result<(), _>>()?;
        for same_kind in plan.surplus.chunk_by(|(one, _), (next, _)| one == next) {
            let deleted = join_all(same_kind.iter().map(|(kind, id)| self.api.delete(*kind, id))).await;
            deleted.into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }

    async fn build(&self, route: &Route, balancer: &str, name: &str) -> Result<(), Error> {
        let Listener { number, protocol, node_port } = route.listener;
        let pool = match &route.pool {
            Some(id) => id.clone(),
            None => self.api.create_pool(&plan::pool_name(name, number), protocol).await?,
        };
        let origins = route
            .origins
            .iter()
            .map(|(name, target)| self.api.create_origin(&pool, name, *target, node_port));
        join_all(origins).await.into_iter().try_for_each(|created| created.map(drop))?;
        match &route.link {
            Link::Present => Ok(()),
            Link::Attach(port) => self.api.attach(port, &pool).await,
            Link::NewPort => {
                self.api.create_port(balancer, &plan::port_name(name, number), number, &pool).await.map(drop)
            }
        }
    }
}

fn warn_of_limits(pass: &mut Pass<'_>, targets: &BTreeSet<Ipv4Addr>) {
    let service = pass.service.clone();
    if targets.is_empty() {
        pass.warn_that(
            "no eligible Node has an IPv4 ExternalIP, so the load balancer keeps the targets it has",
        );
    }
    if restricts_sources(&service.metadata, &service.spec.load_balancer_source_ranges) {
        pass.warn_that(
            "spec.loadBalancerSourceRanges is not enforced: the load balancer cannot filter by source",
        );
    }
    if !service.spec.load_balancer_ip.is_empty() {
        pass.warn_that("spec.loadBalancerIP has no effect: the load balancer gets an address of its own");
    }
    if service.is_local() {
        pass.warn_that("spec.externalTrafficPolicy is Local, but the load balancer has no health checks: Nodes without a pod get traffic too");
    }
}

fn await_address(pass: &mut Pass<'_>, memory: &mut Memory, balancer: &Balancer) -> Progress {
    if memory.polls >= PATIENCE {
        pass.warn_that(&format!("the load balancer {} still has no address", balancer.id));
    }
    let pause = POLL_FIRST.saturating_mul(2u32.saturating_pow(memory.polls)).min(POLL_LONGEST);
    memory.polls = memory.polls.saturating_add(1);
    memory.horizon.advance(Moment::now());
    Progress::Waiting(Instant::now() + pause)
}
