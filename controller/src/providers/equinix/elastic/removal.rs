//! Takes addresses back. An address is withdrawn from the status and from MetalLB before it is released.

use std::net::Ipv4Addr;

use serde_json::json;

use super::ensure::record;
use super::{Elastic, Memory, wish};
use crate::providers::equinix::api::metal::Reservation;
use crate::providers::equinix::config::Speaker;
use crate::providers::equinix::project::Reservations;
use crate::providers::equinix::tags::{self, Owner};
use crate::runtime::cluster::Part;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
use crate::service::{Failure, Pass, Service, Services};

impl Elastic<'_> {
    /// Notes what the Service has, before this pass changes that.
    pub(super) fn recall(&self, pass: &Pass<'_>, memory: &mut Memory) -> Owner {
        let meta = &pass.service.metadata;
        let claimed = self.ledger.address(&meta.uid);
        memory.former.extend(wish::held(&pass.service).chain(claimed));
        if wish::published(&pass.service) == claimed {
            memory.shown = claimed;
        }
        memory.owner.get_or_insert_with(|| Owner::of(meta)).clone()
    }

    pub(super) async fn remove_held(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<(), Failure> {
        self.ledger.open().await;
        let owner = self.recall(pass, memory);
        let identity = self.project.identity().await?;
        let mut all = self.project.reservations(memory.horizon.or_later(pass.since)).await?;
        let named = pass.service.spec.load_balancer_ip.trim().parse().ok();
        if let Some(legacy) =
            named.and_then(|ip| all.containing(ip)).filter(|found| tags::is_legacy(found, &owner))
        {
            memory.horizon.past(self.project.metal.retag(legacy.id, &identity.adopting(legacy))).await?;
            all = self.project.reservations(memory.horizon.or_later(pass.since)).await?;
        }
        pass.withdraw().await?;
        // Left in place, the address would be taken for the user's own if the Service came back.
        let meta = &pass.service.metadata;
        let lapses = named.and_then(|ip| all.containing(ip)).is_some_and(|reservation| {
            identity.owner(reservation).is_some_and(|made_for| {
                made_for == owner || meta.is_deleting() || !self.ledger.is_used(reservation, Some(&meta.uid))
            })
        });
        // kube-vip announces whatever this field names, for as long as the Service exists.
        let lapses = lapses || named.is_some() && meta.is_deleting() && *self.speaker == Speaker::External;
        if lapses && !wish::is_assigned(&pass.service) {
            pass.write(Part::Main, json!({"spec": {"loadBalancerIP": null}})).await?;
        }
        // After a restart the ledger has no claim for this Service, though its pool may be there.
        memory.left.get_or_insert_with(Moment::now);
        self.vacate(pass, memory).await?;
        self.release_spare(pass, memory, &owner, &all, |_| true).await?;
        *memory = Memory { horizon: memory.horizon, ..Memory::default() };
        Ok(())
    }

    /// Leaves the Service without an address.
    pub(super) async fn vacate(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<(), Failure> {
        pass.withdraw().await?;
        record(pass, None).await?;
        let uid = pass.service.metadata.uid.clone();
        if self.ledger.address(&uid).is_some() {
            pass.confirm().await?;
            memory.left = Some(Moment::now());
        }
        self.ledger.leave(&uid);
        self.unannounce(memory).await
    }

    pub(super) async fn unannounce(&self, memory: &mut Memory) -> Result<(), Failure> {
        if let Some(left) = memory.left {
            self.announcer.sync(left).await?;
        }
        memory.left = None;
        Ok(())
    }

    /// Releases those of the Service's reservations, and of the ones it shared, that are `spare` and that no other
    /// Service uses. Returns whether there were any.
    pub(super) async fn release_spare(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
        owner: &Owner,
        all: &Reservations,
        spare: impl Fn(&Reservation) -> bool,
    ) -> Result<bool, Failure> {
        let (identity, uid) = (self.project.identity().await?, pass.service.metadata.uid.clone());
        let shared = memory.former.iter().filter_map(|ip| all.containing(*ip));
        let shared = shared.filter(|reservation| {
            identity.owner(reservation).is_some_and(|other| other != *owner)
                && !tags::is_prepared(reservation)
        });
        let candidates: Vec<_> =
            all.of(owner).chain(shared).filter(|reservation| spare(reservation)).collect();
        let mut released = false;
        for reservation in candidates {
            if self.ledger.is_used(reservation, Some(&uid)) {
                continue;
            }
            pass.confirm().await?;
            pass.announce();
            if let Some(ip) = reservation.ip() {
                self.ledger.begin_parting(ip, pass.service.metadata.full_name());
            }
            let retired = self.retire(reservation, Some(&uid), memory).await;
            if let Some(ip) = reservation.ip() {
                self.ledger.end_parting(ip);
            }
            released |= retired?;
        }
        memory.former.clear();
        Ok(released)
    }

    /// While a Service has the name, a release that was begun under it is no orphan's, and only its passes can finish
    /// that. Returns how this pass is to end.
    pub(super) async fn finish_releases(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
        owner: &Owner,
        all: &Reservations,
        refusal: Failure,
    ) -> Failure {
        let is_begun = |reservation: &Reservation| {
            !self.is_usable(reservation) && !self.ledger.is_used(reservation, None)
        };
        if !all.of(owner).any(is_begun) {
            return refusal;
        }
        match self.release_spare(pass, memory, owner, all, is_begun).await {
            Ok(_) => refusal,
            Err(failure) => {
                pass.warn_that(&refusal.to_string());
                failure
            }
        }
    }

    pub(super) async fn remove_orphans(
        &self,
        uid: &Uid,
        since: Moment,
        memory: &mut Memory,
    ) -> Result<(), Failure> {
        self.ledger.open().await;
        if self.ledger.leave(uid) {
            memory.left = Some(Moment::now());
        }
        self.unannounce(memory).await?;
        let Some(owner) = memory.owner.clone().or_else(|| Owner::from_tag(uid)) else { return Ok(()) };
        let all = self.project.reservations(memory.horizon.or_later(since)).await?;
        let orphans: Vec<_> = all.of(&owner).filter(|reservation| self.is_orphan(reservation)).collect();
        if !orphans.is_empty() {
            self.project.services.cache.refresh(all.began).await.map_err(Failure::Cluster)?;
        }
        let made = all.of(&owner).filter_map(|reservation| reservation.created_at).max();
        if self.project.rebind(&owner, made).await? {
            return Ok(());
        }
        for reservation in orphans {
            if !self.project.unclaimed([owner.clone()]).is_empty() {
                self.retire(reservation, None, memory).await?;
            }
        }
        Ok(())
    }

    /// The new tag goes first. A delete can land long after it timed out, and by then nobody, not even another
    /// replica, may have taken the reservation up again.
    async fn retire(
        &self,
        reservation: &Reservation,
        user: Option<&Uid>,
        memory: &mut Memory,
    ) -> Result<bool, Failure> {
        if self.ledger.is_used(reservation, user) {
            return Ok(false);
        }
        self.ledger.condemn(reservation);
        self.withdraw_from_leavers(reservation).await?;
        self.announcer.sync(Moment::now()).await?;
        let metal = &self.project.metal;
        if !tags::is_released(reservation) {
            match memory.horizon.past(metal.retag(reservation.id, &tags::releasing(reservation))).await {
                Err(error) if error.is_not_found() => return Ok(true),
                other => other?,
            }
        }
        // A user may have named the address meanwhile.
        if self.ledger.is_used(reservation, user) {
            return Ok(false);
        }
        tracing::info!(address = reservation.address, id = %reservation.id, "releasing an address");
        for id in
            reservation.assignments.iter().filter_map(|assignment| assignment.id()).chain([reservation.id])
        {
            memory.horizon.past(metal.delete_ip(id)).await?;
        }
        Ok(true)
    }

    /// A Service that is being deleted without our finalizer gets no pass. It is announced all the same, for as long
    /// as another finalizer keeps it.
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
            if inside(wish::published(&service)) {
                let patch = json!({"status": {"loadBalancer": {"ingress": null}}});
                service = cache.patch(&service, Part::Status, patch).await?;
            }
            if inside(service.spec.load_balancer_ip.trim().parse().ok()) {
                cache.patch(&service, Part::Main, json!({"spec": {"loadBalancerIP": null}})).await?;
            }
        }
        Ok(())
    }
}
