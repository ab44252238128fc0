//! Decides which address a Service gets.

use std::net::Ipv4Addr;

use super::Elastic;
use super::wish::{self, Wish};
use crate::providers::equinix::api::metal::Reservation;
use crate::providers::equinix::config::Placement;
use crate::providers::equinix::project::Reservations;
use crate::providers::equinix::tags::{self, Identity, Owner};
use crate::service::{Failure, Service};

pub enum Choice<'a> {
    Use {
        ip: Ipv4Addr,
        source: Source<'a>,
    },
    /// The Service's reservation has no address yet.
    Await(&'a Reservation),
    Reserve,
}

/// Where an address comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// We chose it, so `loadBalancerIP` is ours to set and clear.
    Ours,
    /// As `Ours`, once this reservation of packet-ccm has the cluster's tag.
    Legacy(&'a Reservation),
    /// We chose it, but its reservation is not this cluster's now, so it becomes the user's.
    Disowned,
    User,
}

impl Choice<'_> {
    pub fn address(&self) -> Option<Ipv4Addr> {
        if let Self::Use { ip, .. } = self { Some(*ip) } else { None }
    }

    pub fn describe(&self, service: &Service, placement: &Placement) -> Result<Vec<String>, Failure> {
        let mut steps = Vec::new();
        match self {
            Self::Reserve => {
                let (field, code) = wish::place(service, placement)?;
                steps.push(format!("reserve an address in {field} {code}, and announce it"));
            }
            Self::Await(reservation) => steps.push(format!("wait: {}", unapproved(reservation))),
            Self::Use { ip, source } => {
                if let Source::Legacy(reservation) = source {
                    steps.push(format!("tag {ip} ({}) with this cluster", reservation.id));
                }
                steps.extend((wish::published(service) != Some(*ip)).then(|| format!("announce {ip}")));
            }
        }
        Ok(steps)
    }
}

pub fn unapproved(reservation: &Reservation) -> String {
    format!(
        "the IP reservation {} has no address: its state is {:?}, and it needs approval",
        reservation.id, reservation.state
    )
}

impl Elastic<'_> {
    pub(super) fn choose<'r>(
        &self,
        service: &Service,
        owner: &Owner,
        all: &'r Reservations,
        identity: &Identity,
    ) -> Result<Choice<'r>, Failure> {
        let wish = Wish::of(service, self.speaker)?;
        let Some(ip) = wish.address() else { return Ok(self.pick(service, owner, all)) };
        let reservation = all.containing(ip);
        if reservation.is_some_and(|reservation| self.is_control_planes(reservation, ip)) {
            return Err(Failure::Refused(format!(
                "the address {ip} in spec.loadBalancerIP or its annotation is the control plane's"
            )));
        }
        let made_for = reservation.and_then(|reservation| identity.owner(reservation));
        let source = match (wish, reservation) {
            (Wish::Annotated(_), _) => Source::User,
            (_, Some(reservation)) if tags::is_legacy(reservation, owner) => Source::Legacy(reservation),
            (Wish::Assigned(_), Some(reservation)) if made_for.is_some() && self.is_usable(reservation) => {
                Source::Ours
            }
            (Wish::Assigned(_), Some(reservation))
                if self.is_usable(reservation) && !tags::is_for_another(reservation, owner) =>
            {
                Source::Disowned
            }
            // Someone has released it, or its release is on the way.
            (Wish::Assigned(_), _) => return Ok(self.pick(service, owner, all)),
            // Upstream wrote it.
            (_, Some(reservation)) if made_for.as_ref() == Some(owner) && self.is_usable(reservation) => {
                Source::Ours
            }
            _ => Source::User,
        };
        Ok(Choice::Use { ip, source })
    }

    /// The reservation that the Service had, else one of its own that no other Service uses.
    fn pick<'r>(&self, service: &Service, owner: &Owner, all: &'r Reservations) -> Choice<'r> {
        let uid = &service.metadata.uid;
        let own = || all.of(owner).filter(|reservation| self.is_usable(reservation));
        let mut held = self.ledger.address(uid).into_iter().chain(wish::held(service));
        let free = || {
            own().filter(|reservation| !self.ledger.is_used(reservation, Some(uid))).find_map(Reservation::ip)
        };
        match held.find(|ip| own().any(|reservation| reservation.contains(*ip))).or_else(free) {
            Some(ip) => Choice::Use { ip, source: Source::Ours },
            None => {
                own().find(|reservation| reservation.ip().is_none()).map_or(Choice::Reserve, Choice::Await)
            }
        }
    }

    /// The address in the Service's status, unless it has been released or is not a Service's to have.
    pub(super) fn still_held(&self, service: &Service, all: &Reservations) -> Option<Ipv4Addr> {
        wish::published(service).filter(|ip| match all.containing(*ip) {
            Some(reservation) => self.is_usable(reservation) && !self.is_control_planes(reservation, *ip),
            // Only a user's own address can be without a reservation.
            None => service.metadata.annotation(wish::ASSIGNED).is_none(),
        })
    }

    fn is_control_planes(&self, reservation: &Reservation, ip: Ipv4Addr) -> bool {
        let tag = self.project.config.control_plane_tag();
        tag.is_some_and(|tag| reservation.has_tag(tag)) && reservation.ip() == Some(ip)
    }

    pub(super) fn is_usable(&self, reservation: &Reservation) -> bool {
        !tags::is_released(reservation) && !self.ledger.is_condemned(reservation)
    }
}
