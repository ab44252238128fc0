//! Elastic IPs, for every mode that announces over BGP. The other modes only release them.

mod action;
pub mod allocator;
mod apply;
mod decide;
mod observed;
pub mod request;
#[cfg(test)]
mod tests;

pub use self::action::{Action, State};
use self::allocator::AddressAllocator;
pub use self::decide::decide;
pub use self::observed::Observed;
use super::api::metal::Reservation;
use super::bgp::Peering;
use super::metallb::Announcer;
use super::project::Project;
use super::tags::{self, Owner};
use crate::runtime::moment::Moment;
use crate::service::{Failure, ORPHAN_TAG, Orphan, OrphanMark};

pub struct Elastic<'a> {
    pub project: &'a Project<'a>,
    pub allocator: &'a AddressAllocator<'a>,
    pub uses_metallb: bool,
    /// `None` in a mode that announces nothing.
    pub speakers: Option<(&'a Announcer<'a>, &'a Peering<'a>)>,
}

impl Elastic<'_> {
    pub async fn orphans(&self, since: Moment) -> Result<Vec<Orphan>, Failure> {
        let all = self.project.reservations(since).await?;
        let describe = |owner: &Owner, reservation: &Reservation| Orphan {
            owner: owner.key(),
            what: format!("the Elastic IP {reservation}"),
            remedy: format!(
                "To adopt it, create its Service again, or name the address in a Service's loadBalancerIP. \
                 To release it, change its {ORPHAN_TAG} tag to {}",
                tags::orphan_tag(&OrphanMark::Release)
            ),
            mark: reservation.tags.iter().filter_map(|tag| tags::orphan_mark(tag)).min(),
        };
        let mut orphans = Vec::new();
        for owner in self.project.unclaimed(all.owners().cloned()) {
            let left = all.of(&owner).filter(|it| !tags::is_prepared(it) && self.is_orphan(it));
            orphans.extend(left.map(|reservation| describe(&owner, reservation)));
        }
        Ok(orphans)
    }
}
