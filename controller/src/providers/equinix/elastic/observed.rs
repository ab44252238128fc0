//! What a decision about an Elastic IP knows, and how that is read.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::sync::Arc;

use uuid::Uuid;

use super::allocator::{Capacity, Claims};
use super::request::{self, RequestedAddress};
use super::{Elastic, State};
use crate::providers::equinix::api::metal::{BgpConfig, Reservation};
use crate::providers::equinix::api::unless_not_found;
use crate::providers::equinix::config::Speaker;
use crate::providers::equinix::project::Reservations;
use crate::providers::equinix::tags::{self, Identity, Owner};
use crate::runtime::object::Uid;
use crate::service::{Desired, Failure, Goal, Service};

pub struct Observed {
    pub identity: Identity,
    pub owner: Owner,
    pub speaker: Option<Speaker>,
    pub uses_metallb: bool,
    /// Those made for the Service, those that it records, and those whose address it has or asks for.
    pub reservations: Vec<Reservation>,
    /// Those on record for which the API has answered 404.
    pub missing: Vec<Uuid>,
    /// Those that another Service has or asks for.
    pub in_use: BTreeSet<Uuid>,
    pub claims: Arc<Claims>,
    /// Read only for a Service that is to be served.
    pub routing: Option<Routing>,
    /// Whether the address in the status is in a MetalLB pool of a user's, or may be.
    pub is_shown_by_users_pool: bool,
}

pub struct Routing {
    pub bgp: BgpConfig,
    pub capacity: Capacity,
    /// Where a new address would be reserved, or why nothing says.
    pub place: Result<(&'static str, String), String>,
    /// Those of the Nodes that can peer, in lower case. `None` while that is not known.
    pub metros: Option<BTreeSet<String>>,
    pub peer_failure: Option<String>,
    /// The names of the annotations for a metro and for a facility.
    pub place_keys: [String; 2],
}

impl Routing {
    /// Whether Nodes peer, but only in other metros. A global address has none.
    pub fn lacks_nodes_in(&self, metro: &str) -> bool {
        let is_elsewhere = |own: &String| !own.is_empty() && !own.eq_ignore_ascii_case(metro);
        !metro.is_empty()
            && self.metros.as_ref().is_some_and(|all| !all.is_empty() && all.iter().all(is_elsewhere))
    }
}

impl Observed {
    pub fn containing(&self, ip: Ipv4Addr) -> Option<&Reservation> {
        self.reservations.iter().find(|reservation| reservation.contains(ip))
    }

    pub fn is_usable(&self, reservation: &Reservation) -> bool {
        !tags::is_released(reservation) && !self.claims.releasing.contains(&reservation.id)
    }
}

impl Elastic<'_> {
    pub async fn observe(&self, desired: &Desired, owner: &Owner, state: State) -> Result<Observed, Failure> {
        self.allocator.open().await;
        let identity = Identity::clone(&*self.project.identity().await?);
        let routing = match &desired.goal {
            Goal::Serve(service) => self.routing(desired, service).await?,
            _ => None,
        };
        let service = desired.service().map(|service| &**service);
        let recorded: BTreeSet<_> =
            service.and_then(request::recorded).into_iter().chain(state.reservation()).collect();
        let mut all = self.project.reservations_for(&owner.key(), desired.edited).await?;
        // With no id to ask for, a second list is all that can speak against the first.
        if recorded.is_empty() && service.is_some_and(|service| self.misses_address(desired, service, &all)) {
            all = self.project.reservations(all.began).await?;
        }
        let addresses = service.into_iter().flat_map(|service| self.addresses(service));
        let mut found: Vec<_> =
            all.of(owner).chain(addresses.filter_map(|ip| all.containing(ip))).cloned().collect();
        let mut missing = Vec::new();
        for id in recorded {
            match all.get(id) {
                Some(listed) => found.push(listed.clone()),
                None => match unless_not_found(self.project.metal.reservation(id).await)? {
                    Some(unlisted) => found.push(unlisted),
                    None => missing.push(id),
                },
            }
        }
        let mut seen = BTreeSet::new();
        found.retain(|reservation| seen.insert(reservation.id));
        // The usual case needs no walk over all Services.
        let is_served = |reservation: &Reservation| {
            matches!(&desired.goal, Goal::Serve(service) if request::is_assigned(service)
                && request::published(service).is_some_and(|ip| reservation.contains(ip))
                && self.addresses(service).all(|ip| reservation.contains(ip)))
        };
        let in_use = found.iter().filter(|it| !is_served(it) && self.is_wanted(it, Some(&desired.owner)));
        let pools = match (&routing, self.speakers, service.and_then(request::published)) {
            (_, None, _) | (_, _, None) => None,
            (Some(routing), _, Some(ip)) => Some((routing.capacity.pools.clone(), ip)),
            (None, Some((announcer, _)), Some(ip)) => Some((announcer.pools(desired.edited).await?, ip)),
        };
        Ok(Observed {
            is_shown_by_users_pool: pools.is_some_and(|(pools, ip)| pools.may_be_users(ip)),
            speaker: self.speakers.map(|(announcer, _)| announcer.speaker.clone()),
            in_use: in_use.map(|reservation| reservation.id).collect(),
            identity,
            owner: owner.clone(),
            uses_metallb: self.uses_metallb,
            reservations: found,
            missing,
            claims: self.allocator.claims(),
            routing,
        })
    }

    async fn routing(&self, desired: &Desired, service: &Service) -> Result<Option<Routing>, Failure> {
        let Some((announcer, peering)) = self.speakers else { return Ok(None) };
        let bgp = BgpConfig::clone(&*self.project.bgp(desired.resynced).await?);
        // MetalLB empties the status when a pool goes, which is all that tells us of that.
        let has_lost_pool = service.ingress().is_empty() && self.allocator.claims().was_shown(&desired.owner);
        let since = if has_lost_pool { desired.touched.max(desired.edited) } else { desired.edited };
        let placement = &self.project.config.placement;
        Ok(Some(Routing {
            capacity: Capacity { limit: bgp.prefix_limit(), pools: announcer.pools(since).await? },
            bgp,
            place: request::place(service, placement),
            metros: peering.metros(desired.resynced.max(desired.nodes.changed)).await,
            peer_failure: announcer.peer_failure(),
            place_keys: [placement.metro_annotation.clone(), placement.facility_annotation.clone()],
        }))
    }

    /// Whether the list lacks an address that the Service has, so that it would get another or leave this one behind.
    fn misses_address(&self, desired: &Desired, service: &Service, all: &Reservations) -> bool {
        let is_named = matches!(desired.goal, Goal::Serve(_))
            && !matches!(
                RequestedAddress::of(service, self.uses_metallb),
                Ok(RequestedAddress::Any | RequestedAddress::Assigned(_))
            );
        !is_named && request::held(service).any(|ip| all.containing(ip).is_none())
    }

    /// The addresses that the Service asks for, has or had.
    fn addresses<'s>(&self, service: &'s Service) -> impl Iterator<Item = Ipv4Addr> + use<'s> {
        let requested = RequestedAddress::of(service, self.uses_metallb).ok();
        requested.and_then(RequestedAddress::address).into_iter().chain(request::held(service))
    }

    /// One that a Service asks for and does not show yet counts too: it is among those that were left together.
    pub(super) fn is_orphan(&self, reservation: &Reservation) -> bool {
        let shows =
            |service: &Service| request::published(service).is_some_and(|ip| reservation.contains(ip));
        !self.is_wanted(reservation, None) || self.project.services.cache.filter(shows).is_empty()
    }

    /// Whether a Service that is staying, of any class, has or asks for the reservation.
    pub(super) fn is_wanted(&self, reservation: &Reservation, except: Option<&Uid>) -> bool {
        let wants = |service: &Service| {
            service.is_load_balancer()
                && !service.metadata.is_deleting()
                && Some(&service.metadata.uid) != except
                && (request::recorded(service) == Some(reservation.id)
                    || self.addresses(service).any(|ip| reservation.contains(ip)))
        };
        !self.project.services.cache.filter(wants).is_empty()
    }
}
