//! Which reservations go: those of a Service that leaves or is gone, and those that it has no use for.

use serde_json::{Value, json};

use super::{Action, Decision, Observed, without_mark};
use crate::providers::equinix::api::metal::Reservation;
use crate::providers::equinix::elastic::allocator::Claim;
use crate::providers::equinix::elastic::request::{
    self, ASSIGNED, KUBE_VIP_KEY, METALLB_KEYS, RESERVATION, RequestedAddress, is_assigned, published,
};
use crate::providers::equinix::provider::Plan;
use crate::providers::equinix::tags;
use crate::service::{Desired, OrphanMark, Step};

/// Drops the claim of a Service that is gone, and returns its reservations that nobody wants.
pub(super) fn left_behind<'a>(
    desired: &Desired,
    observed: &'a Observed,
    plan: &mut Plan,
) -> Vec<&'a Reservation> {
    if observed.claims.contains(&desired.owner) {
        plan.act(Action::Leave.into());
    }
    let is_left = |reservation: &&Reservation| {
        observed.identity.owner(reservation).as_ref() == Some(&observed.owner)
            && !tags::is_prepared(reservation)
            && !observed.in_use.contains(&reservation.id)
    };
    observed.reservations.iter().filter(is_left).collect()
}

pub(super) fn store_mark(orphan: &Reservation, mark: &OrphanMark, plan: &mut Plan) {
    let stored = || orphan.tags.iter().filter_map(|tag| tags::orphan_mark(tag));
    if !stored().any(|stored| stored == *mark || stored == OrphanMark::Release) {
        let mut tags = without_mark(orphan);
        tags.push(tags::orphan_tag(mark));
        plan.act(Action::Retag(orphan.clone(), tags).into());
    }
}

impl<'a> Decision<'a, '_> {
    pub(super) fn release(&mut self) {
        let Self { observed, service, .. } = *self;
        // Once `loadBalancerIP` is cleared, nothing would show that it is ours.
        let adopted = self.usable().filter(|it| self.is_own(it) && observed.identity.owner(it).is_none());
        for reservation in adopted.collect::<Vec<_>>() {
            self.act(Action::Retag(reservation.clone(), self.tags_for(reservation)));
        }
        let named = request::field(service);
        let reservation = named.and_then(|ip| observed.containing(ip)).filter(|it| self.is_ours(it));
        let is_deleting = service.metadata.is_deleting();
        // Left in place, the address would be taken for the user's own if the Service came back.
        let lapses =
            reservation.is_some_and(|it| self.is_own(it) || is_deleting || !observed.in_use.contains(&it.id));
        let shown = published(service).filter(|ip| !(observed.uses_metallb && self.is_in_users_pool(*ip)));
        // MetalLB and kube-vip serve whatever a Service asks for, for as long as it exists.
        let stops_asking = is_deleting && (shown.is_some() || !observed.uses_metallb);
        let keys = METALLB_KEYS.into_iter().chain([KUBE_VIP_KEY]);
        let keys =
            Vec::from_iter(keys.filter(|key| stops_asking && service.metadata.annotation(key).is_some()));
        self.show_nothing();
        if lapses || is_assigned(service) || named.is_some() && stops_asking || !keys.is_empty() {
            let record = reservation.map(|it| it.id.to_string());
            let record = record.as_deref().or(service.metadata.annotation(RESERVATION));
            let mut annotations = json!({ASSIGNED: null, RESERVATION: record});
            keys.into_iter().for_each(|key| annotations[key] = Value::Null);
            let patch = json!({"metadata": {"annotations": annotations}, "spec": {"loadBalancerIP": null}});
            self.plan.steps.push(Step::Patch(patch));
        }
        if let Some(ip) = shown.filter(|_| self.plan.shares_status) {
            let is_own = observed.containing(ip).is_some_and(|it| self.is_own(it));
            self.plan.steps.push(if is_own || lapses && shown == named {
                Step::Reclaim
            } else {
                Step::Withdraw
            });
        }
        let address = observed.claims.address(&self.desired.owner).or(request::held(service).next());
        if observed.uses_metallb && address.is_some() {
            self.act(Action::Withdraw(Claim::new(service, address, reservation.is_some())));
        } else {
            self.leave();
        }
        self.release_all(|_| true);
    }

    /// For a Service with no address that is known to work: releases only duplicates, and what is on its way out.
    pub(super) fn release_unused(&mut self, wanted: Option<&Reservation>) {
        let Self { observed, service, .. } = *self;
        let wanted_own = wanted.filter(|it| self.is_own(it));
        let kept = [wanted, wanted_own.or_else(|| self.fallback())].map(|kept| kept.map(|it| it.id));
        let requested =
            RequestedAddress::of(service, observed.uses_metallb).ok().and_then(RequestedAddress::address);
        self.release_all(|it| {
            let is_held = request::held(service).chain(requested).any(|ip| it.contains(ip));
            let is_duplicate = it.ip().is_some() && !tags::is_prepared(it) && !kept.contains(&Some(it.id));
            !is_held && (is_duplicate || !observed.is_usable(it))
        });
    }

    /// The one reservation that the Service keeps while it has no other address that works.
    pub(super) fn fallback(&self) -> Option<&'a Reservation> {
        let candidates = self.usable().filter(|it| it.ip().is_some() && self.may_release(it));
        candidates.min_by_key(|it| {
            let is_held = request::held(self.service).any(|ip| it.contains(ip));
            (self.observed.in_use.contains(&it.id), !self.is_on_record(it), !is_held)
        })
    }

    /// Releases those that are `spare`, and that no other Service uses. Returns whether there are any.
    pub(super) fn release_all(&mut self, spare: impl Fn(&Reservation) -> bool) -> bool {
        let (observed, before) = (self.observed, self.plan.steps.len());
        for reservation in &observed.reservations {
            if self.may_release(reservation)
                && !observed.in_use.contains(&reservation.id)
                && spare(reservation)
            {
                let retagged = self.plan.steps.iter().find_map(|step| match step {
                    Step::Act(action) => action.new_tags(reservation.id),
                    _ => None,
                });
                let tags = retagged.unwrap_or(&reservation.tags).to_vec();
                self.act(Action::Release(Reservation { tags, ..reservation.clone() }));
            }
        }
        self.plan.steps.len() > before
    }

    /// Its own, or another Service's that it has shared. A mere copy of that Service has no say, and an orphan has
    /// its grace.
    pub(super) fn may_release(&self, reservation: &Reservation) -> bool {
        let is_copied = is_assigned(self.service)
            && request::field(self.service).is_some_and(|ip| reservation.contains(ip));
        self.is_own(reservation)
            || self.is_ours(reservation)
                && !is_copied
                && !tags::is_prepared(reservation)
                && reservation.tags.iter().all(|tag| tags::orphan_mark(tag).is_none())
    }
}
