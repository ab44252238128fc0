//! What a decision about a managed load balancer knows, and how that is read.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::inventory::{self, Holdings, RELEASED};
use super::{BALANCER_ID, Managed, State};
use crate::providers::equinix::api::lbaas::Balancer;
use crate::providers::equinix::config::{Location, Mode, is_id};
use crate::providers::equinix::tags::Owner;
use crate::runtime::selector::Selector;
use crate::service::endpoints::PodNodes;
use crate::service::{Desired, Failure, Goal};

#[derive(Default)]
pub struct Observed {
    /// Our name for the Service's load balancer.
    pub name: String,
    /// `None` in a mode that makes none.
    pub location: Option<Location>,
    pub selector: Selector,
    /// The ID of the load balancer that the user lent to this Service.
    pub lent: Option<String>,
    /// What was made for the Service.
    pub own: Holdings,
    /// The load balancer that the Service names, if it is not its own, and the other pools that ports lead to.
    pub others: Holdings,
    /// The load balancers on record for which the API has answered 404.
    pub missing: Vec<String>,
    /// The Nodes with its pods, for a Service with the policy `Local`. `None` if the role may not list them.
    pub pods: Option<PodNodes>,
    /// Those of its own that are being deleted.
    pub releasing: BTreeSet<String>,
}

impl Observed {
    /// When each of the Service's own was made.
    pub fn created(&self) -> impl Iterator<Item = Option<Timestamp>> {
        let balancers = self.own.balancers.iter().map(|balancer| balancer.created_at);
        balancers.chain(self.own.pools.iter().map(|pool| pool.created_at))
    }

    pub fn is_usable(&self, balancer: &Balancer) -> bool {
        !balancer.name.ends_with(RELEASED) && !self.releasing.contains(&balancer.id)
    }
}

impl Managed<'_> {
    /// `None` if nothing is to be done. The mirror is made again when it is deleted, and the API servers must stay
    /// reachable meanwhile.
    pub async fn observe(
        &self,
        desired: &Desired,
        owner: &Owner,
        state: &State,
    ) -> Result<Option<Observed>, Failure> {
        let (config, lent) = (self.project.config, self.lent_to(owner));
        if lent.is_some() && !matches!(desired.goal, Goal::Serve(_)) {
            return Ok(None);
        }
        let (identity, service) = (self.project.identity().await?, desired.service());
        let named = lent.or_else(|| service?.metadata.annotation(BALANCER_ID)).filter(|id| is_id(id));
        let held = if let State::Holding(id) = state { Some(&**id) } else { None };
        let mut all = self.inventory(&owner.key(), desired.since()).await?;
        // With no id to ask for, a second list is all that can speak against the first.
        let is_published = service.is_some_and(|service| !service.ingress().is_empty());
        if is_published && held.is_none() && lent.is_none() && all.of(owner).balancers.is_empty() {
            all = self.inventory(&owner.key(), all.began).await?;
        }
        let mut observed = Observed {
            name: identity.balancer_name(owner),
            location: if let Mode::Managed(location) = config.mode { Some(location) } else { None },
            selector: config.bgp.selector.clone(),
            lent: lent.map(String::from),
            own: all.of(owner).clone(),
            ..Observed::default()
        };
        if let Goal::Serve(service) = &desired.goal
            && service.is_local()
        {
            observed.pods = match self.endpoints.of(&service.metadata.full_name()).await {
                Err(error) if error.code() == Some(403) => None,
                other => Some(other.map_err(Failure::Cluster)?),
            };
        }
        for id in BTreeSet::from_iter(named.into_iter().chain(held)) {
            if observed.own.balancers.iter().any(|balancer| balancer.id == id) {
                continue;
            }
            let found = match all.balancer(id) {
                Some(listed) => Some(listed.clone()),
                None => self.api.balancer(id).await?,
            };
            let is_own = |balancer: &Balancer| {
                inventory::owner(balancer, &identity, config.control_plane_balancer()).as_ref() == Some(owner)
                    || held == Some(id) && !inventory::bears_marks(balancer)
            };
            match found {
                Some(balancer) if is_own(&balancer) => observed.own.balancers.push(balancer),
                Some(balancer) => observed.others.balancers.push(balancer),
                None => observed.missing.push(id.into()),
            }
        }
        let served =
            observed.own.balancers.iter().chain(observed.others.balancers.iter().filter(|_| lent.is_some()));
        let mut linked: BTreeSet<_> = served
            .flat_map(|it| (0..it.ports.len()).flat_map(|position| it.pools_at(position)))
            .map(String::from)
            .collect();
        observed.own.pools.iter().for_each(|pool| _ = linked.remove(&pool.id));
        for id in linked.into_iter().filter(|id| is_id(id)) {
            let found = match all.pool(&id) {
                Some(listed) => Some(listed.clone()),
                None => self.api.pool(&id).await?,
            };
            let is_own =
                found.as_ref().is_some_and(|it| identity.owner_by_name(&it.name).as_ref() == Some(owner));
            if is_own { &mut observed.own } else { &mut observed.others }.pools.extend(found);
        }
        let releasing = self.releasing.lock();
        let ids = observed.own.balancers.iter().map(|balancer| &balancer.id);
        observed.releasing = ids.filter(|id| releasing.contains(*id)).cloned().collect();
        Ok(Some(observed))
    }
}
