//! Elastic IPs and managed load balancers as one source of load balancers. The mode says which of the two serves.
//! Either is released with its Service, so that a change of mode leaves nothing to pay for.

use std::fmt;
use std::sync::Arc;

use uuid::Uuid;

use super::config::Mode;
use super::control_plane::is_mirror;
use super::elastic::{self, Elastic, request};
use super::emlb::{self, BALANCER_ID, BALANCER_METRO, Managed};
use super::project::Project;
use super::tags::Owner;
use super::{STAMP, idle, source_ranges};
use crate::node::Instances;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
use crate::runtime::rest;
use crate::service::{self, Desired, Failure, Goal, LoadBalancers, Next, Orphan, Risk, Service};

pub type Plan = service::Plan<Action>;

pub struct Equinix<'a> {
    pub project: &'a Project<'a>,
    pub elastic: Elastic<'a>,
    pub managed: Managed<'a>,
}

#[derive(Default)]
pub struct State {
    /// Outlasts a Service that vanishes, whose UID says nothing to the cloud.
    owner: Option<Owner>,
    address: elastic::State,
    balancer: emlb::State,
}

/// Each part is read only where it may have a say.
#[derive(Default)]
pub struct Observed {
    /// Whether the Service's clients come straight to kube-proxy.
    pub is_direct: bool,
    /// The Warnings for annotations that have no effect.
    pub idle: Vec<String>,
    pub addresses: Option<elastic::Observed>,
    pub balancers: Option<emlb::Observed>,
    /// The Service that what is left belongs to, if it has lost its finalizer or its stamp along with its type.
    pub lapsed: Option<Arc<Service>>,
}

pub enum Action {
    Address(elastic::Action),
    Balancer(emlb::Action),
    /// Makes the Service ours again, so that its references are cleared before what they name goes.
    Rebind(Arc<Service>),
}

pub enum Resource {
    Reservation(Uuid),
    Balancer(String),
}

impl LoadBalancers for Equinix<'_> {
    type State = State;
    type Observed = Observed;
    type Action = Action;

    const STAMP: (&'static str, &'static str) = STAMP;
    const RECORDS: &'static [&'static str] =
        &[request::ASSIGNED, request::RESERVATION, BALANCER_ID, BALANCER_METRO];
    const DEFAULTS: &'static [&'static str] = &[
        "metallb.io/ip-allocated-from-pool",
        "metallb.universe.tf/ip-allocated-from-pool",
        "kube-vip.io/vipHost",
    ];
    const FOLLOWS_READINESS: bool = true;

    async fn observe(&self, desired: &Desired, state: &mut State) -> Result<Observed, Failure> {
        let service = desired.service();
        if state.owner.is_none() {
            // A Service can have a claim from the start, and vanish before its first plan.
            let claimed = || self.elastic.allocator.claims().service(&desired.owner).map(Owner::named);
            let named = service.map(|service| Owner::of(&service.metadata));
            state.owner = named.or_else(|| Owner::from_tag(&desired.owner)).or_else(claimed);
        }
        let (mut observed, config) = (Observed::default(), self.project.config);
        let Some(owner) = &state.owner else { return Ok(observed) };
        let is_managed = matches!(config.mode, Mode::Managed(_));
        let (addresses, balancers) = match &desired.goal {
            Goal::Serve(service) if is_mirror(&service.metadata) => {
                (false, config.control_plane_balancer().is_some())
            }
            Goal::Release(service) if is_mirror(&service.metadata) => (false, is_managed),
            Goal::Serve(_) => (!is_managed, is_managed),
            // A project may have no access to load balancers at all.
            Goal::Release(service) => {
                (true, is_managed || service.metadata.annotation(BALANCER_ID).is_some())
            }
            Goal::Keep(_) | Goal::Collect => (true, is_managed),
        };
        if let Goal::Serve(service) = &desired.goal
            && !is_mirror(&service.metadata)
        {
            observed.idle = idle::annotations(&service.metadata, config);
        }
        if let Goal::Serve(service) = &desired.goal
            && addresses
        {
            observed.is_direct = true;
            // A restriction must not wait for the provider's API.
            if !source_ranges::is_in_force(service) {
                return Ok(observed);
            }
        }
        if addresses {
            observed.addresses = Some(self.elastic.observe(desired, owner, state.address).await?);
        }
        if balancers {
            observed.balancers = self.managed.observe(desired, owner, &state.balancer).await?;
        }
        if service.is_none() {
            let reservations = observed.addresses.iter().flat_map(|it| &it.reservations);
            let made = reservations
                .map(|it| it.created_at)
                .chain(observed.balancers.iter().flat_map(|it| it.created()));
            observed.lapsed = made.max().and_then(|newest| self.project.lapsed(owner, newest));
            if self.project.unclaimed([owner.clone()]).is_empty() {
                // It is all a namesake's now.
                observed.addresses.iter_mut().for_each(|it| it.reservations.clear());
                observed.balancers = None;
            }
        }
        Ok(observed)
    }

    fn decide(desired: &Desired, observed: &Observed, state: &State) -> Plan {
        let mut plan = Plan::default();
        if let Some(service) = &observed.lapsed {
            plan.act(Action::Rebind(service.clone()));
            return plan;
        }
        if let Goal::Serve(service) = &desired.goal
            && observed.is_direct
            && source_ranges::enforce(service, &mut plan)
        {
            // Nothing is announced until the restriction is in force.
            plan.next = Next::Again;
            return plan;
        }
        observed.idle.iter().for_each(|why| plan.warn(why));
        if let Goal::Release(service) = &desired.goal
            && observed.balancers.is_some()
            && observed.addresses.is_none()
        {
            plan.publish(service, Vec::new());
        }
        if let Some(addresses) = &observed.addresses {
            elastic::decide(desired, addresses, state.address, &mut plan);
        }
        if let Some(balancers) = &observed.balancers {
            emlb::decide(desired, balancers, &state.balancer, &mut plan);
        }
        plan
    }

    async fn apply(&self, desired: &Desired, action: Action, state: &mut State) -> Result<(), Failure> {
        let owner = state.owner.as_ref().ok_or(Failure::Stale)?;
        match action {
            Action::Address(action) => self.elastic.apply(desired, owner, action, &mut state.address).await,
            Action::Balancer(action) => self.managed.apply(desired, owner, action, &mut state.balancer).await,
            Action::Rebind(service) => self.project.services.rebind(&service.metadata.uid).await.map(drop),
        }
    }

    async fn probe(&self, resource: &Resource) -> Result<(), rest::Error> {
        match resource {
            Resource::Reservation(id) => self.project.metal.reservation(*id).await.map(drop),
            Resource::Balancer(id) => self.managed.api.probe(id).await,
        }
    }

    async fn orphans(&self, since: Moment) -> Result<Vec<Orphan>, Failure> {
        Ok(match self.project.config.mode {
            Mode::Off => Vec::new(),
            Mode::Elastic(_) => self.elastic.orphans(since).await?,
            Mode::Managed(_) => {
                let mut all = self.managed.orphans(since).await?;
                all.extend(self.elastic.orphans(since).await?);
                all
            }
        })
    }

    fn owner(service: &Service) -> Uid {
        Owner::of(&service.metadata).key()
    }

    fn instances(&self) -> &impl Instances {
        self.project
    }

    async fn has_marked_resources(&self, since: Moment) -> Result<bool, Failure> {
        let is_managed = matches!(self.project.config.mode, Mode::Managed(_));
        Ok(self.project.reservations(since).await?.owners().next().is_some()
            || is_managed && self.managed.has_any(since).await?)
    }
}

impl service::Action for Action {
    type Resource = Resource;

    fn risk(&self) -> Risk {
        match self {
            Self::Address(action) => action.risk(),
            Self::Balancer(action) => action.risk(),
            Self::Rebind(_) => Risk::Routine,
        }
    }
}

impl Action {
    /// The tags that it gives this reservation.
    pub fn new_tags(&self, reservation: Uuid) -> Option<&[String]> {
        match self {
            Self::Address(elastic::Action::Retag(it, tags)) if it.id == reservation => Some(tags),
            _ => None,
        }
    }
}

impl From<elastic::Action> for Action {
    fn from(action: elastic::Action) -> Self {
        Self::Address(action)
    }
}

impl From<emlb::Action> for Action {
    fn from(action: emlb::Action) -> Self {
        Self::Balancer(action)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(action) => action.fmt(f),
            Self::Balancer(action) => action.fmt(f),
            Self::Rebind(service) => {
                write!(f, "take the Service {} back, to release what it left", service.metadata)
            }
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reservation(id) => write!(f, "the IP reservation {id}"),
            Self::Balancer(id) => write!(f, "the load balancer {id}"),
        }
    }
}
