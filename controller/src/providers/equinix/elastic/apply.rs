//! Carries out one action. An address is withdrawn from the status and from MetalLB before it is released.

use std::net::Ipv4Addr;

use serde_json::json;
use tokio::time::Instant;

use super::allocator::Verdict;
use super::{Action, Elastic, State, request};
use crate::providers::equinix::api::metal::Reservation;
use crate::providers::equinix::api::unless_not_found;
use crate::providers::equinix::refusal;
use crate::providers::equinix::tags::{self, Owner};
use crate::runtime::cluster::Part;
use crate::runtime::moment::Moment;
use crate::service::{Desired, Failure, Service, Services};

impl Elastic<'_> {
    pub async fn apply(
        &self,
        desired: &Desired,
        owner: &Owner,
        action: Action,
        state: &mut State,
    ) -> Result<(), Failure> {
        let (project, metal) = (self.project, &self.project.metal);
        match action {
            Action::Enter(next) => *state = next,
            Action::Claim(claim, capacity, verdict) => {
                let granted = self.allocator.claim(&desired.owner, &claim, &capacity) == Verdict::Granted;
                if granted != (verdict == Verdict::Granted) {
                    return Err(Failure::Stale);
                }
            }
            Action::Leave => self.allocator.leave(&desired.owner),
            Action::EnableBgp => project.enable_bgp(Moment::now()).await?,
            Action::Reserve { place: (field, code), tags } => {
                let reserve = metal.reserve((field, &code), project.config.profile.details, &tags);
                let made = project.listed.write(&owner.key(), reserve).await.map_err(refusal)?;
                *state = State::Holding(made.id);
            }
            Action::TakeUp(seen) => drop(self.reread(owner, &seen).await?.ok_or(Failure::Stale)?),
            Action::Retag(seen, tags) => {
                self.reread(owner, &seen).await?.ok_or(Failure::Stale)?;
                project.listed.write(&owner.key(), metal.retag(seen.id, &tags)).await?;
            }
            Action::Announce(ip) => {
                if let Some((announcer, _)) = self.speakers {
                    announcer.announce(ip).await?;
                }
            }
            Action::Seed(ip) => {
                let Some(service) = desired.service() else { return Ok(()) };
                let patch = json!({"status": {"loadBalancer": {"ingress": [{"ip": ip}]}}});
                project.services.cache.patch(service, Part::Status, patch).await?;
                self.allocator.set_seeded(&desired.owner, Some(Instant::now()));
            }
            Action::ForgetSeed => self.allocator.set_seeded(&desired.owner, None),
            Action::Withdraw(claim) => {
                self.allocator.leave(&desired.owner);
                self.allocator.remember(&claim);
                self.sync().await?;
            }
            Action::Release(seen) => self.release(desired, owner, &seen, state).await?,
        }
        Ok(())
    }

    async fn sync(&self) -> Result<(), Failure> {
        if let Some((announcer, _)) = self.speakers {
            announcer.sync(Moment::now()).await?;
        }
        Ok(())
    }

    /// The reservation by its id, or `None` if it is gone. Fails if a list has shown tags that it does not have.
    async fn reread(&self, owner: &Owner, seen: &Reservation) -> Result<Option<Reservation>, Failure> {
        let found = unless_not_found(self.project.metal.reservation(seen.id).await)?;
        let is_same = |now: &Reservation| {
            now.tags.len() == seen.tags.len() && seen.tags.iter().all(|tag| now.has_tag(tag))
        };
        if found.as_ref().is_some_and(is_same) {
            return Ok(found);
        }
        self.project.listed.expire(&owner.key());
        found.map_or(Ok(None), |_| Err(Failure::Stale))
    }

    /// The new tag goes first. A delete can land long after it timed out, and by then nobody, not even another
    /// replica, may have taken the reservation up again.
    async fn release(
        &self,
        desired: &Desired,
        owner: &Owner,
        seen: &Reservation,
        state: &mut State,
    ) -> Result<(), Failure> {
        let (metal, listed, key) = (&self.project.metal, &self.project.listed, owner.key());
        let Some(reservation) = self.reread(owner, seen).await? else { return Ok(()) };
        self.withdraw_from_leavers(&reservation).await?;
        self.sync().await?;
        if self.is_used(desired, owner, &reservation) {
            return Ok(());
        }
        self.allocator.begin_release(reservation.id);
        *state = State::Releasing(reservation.id);
        if !tags::is_released(&reservation) {
            let marked =
                listed.write(&key, metal.retag(reservation.id, &tags::releasing(&reservation))).await;
            // A user may have named the address meanwhile.
            if unless_not_found(marked)?.is_none() || self.is_wanted(&reservation, Some(&desired.owner)) {
                return Ok(());
            }
        }
        let assignments = reservation.assignments.iter().filter_map(|assignment| assignment.id());
        for id in assignments.chain([reservation.id]) {
            listed.write(&key, metal.delete_ip(id)).await?;
        }
        *state = State::Idle;
        Ok(())
    }

    /// Whether another Service stands in the way of a release. One that is itself leaving takes the release over.
    fn is_used(&self, desired: &Desired, owner: &Owner, reservation: &Reservation) -> bool {
        let Services { cache, scope, .. } = self.project.services;
        let still_has = |service: &Service| {
            service.metadata.uid != desired.owner
                && service.is_load_balancer()
                && scope.is_bound(service)
                && request::held(service).any(|ip| reservation.contains(ip))
        };
        let has_namesake = desired.service().is_none() && self.project.unclaimed([owner.clone()]).is_empty();
        has_namesake
            || self.is_wanted(reservation, Some(&desired.owner))
            || self.allocator.claims().addresses_of_others(&desired.owner).any(|ip| reservation.contains(ip))
            || !cache.filter(still_has).is_empty()
    }

    /// A Service that is being deleted without our finalizer is not reconciled. It is announced all the same, for as
    /// long as another finalizer keeps it.
    async fn withdraw_from_leavers(&self, reservation: &Reservation) -> Result<(), Failure> {
        let Services { cache, scope, .. } = self.project.services;
        let inside = |ip: Option<Ipv4Addr>| ip.is_some_and(|ip| reservation.contains(ip));
        let is_leaving = |service: &Service| {
            service.is_load_balancer()
                && service.metadata.is_deleting()
                && !scope.is_bound(service)
                && !scope.is_foreign(service)
        };
        for mut service in cache.filter(is_leaving) {
            // The request goes first, or the speaker's program would fill the status again.
            if inside(request::field(&service)) {
                service =
                    cache.patch(&service, Part::Main, json!({"spec": {"loadBalancerIP": null}})).await?;
            }
            if inside(request::published(&service)) {
                let patch = json!({"status": {"loadBalancer": {"ingress": null}}});
                cache.patch(&service, Part::Status, patch).await?;
            }
        }
        Ok(())
    }
}
