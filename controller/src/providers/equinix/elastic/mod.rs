//! Elastic IPs as a [`Provider`] of load balancers, for every mode that announces over BGP.

mod choice;
mod ensure;
pub mod ledger;
mod removal;
mod wish;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use self::choice::Choice;
use self::ledger::Ledger;
use super::STAMP;
use super::api::metal::Reservation;
use super::bgp::Peering;
use super::config::Speaker;
use super::control_plane::is_mirror;
use super::metallb::Announcer;
use super::project::Project;
use super::tags::{self, Owner};
use crate::runtime::moment::{Horizon, Moment};
use crate::runtime::object::Uid;
use crate::service::{Candidates, Failure, Pass, Progress, Provider};

pub struct Elastic<'a> {
    pub project: &'a Project<'a>,
    pub speaker: &'a Speaker,
    pub ledger: &'a Ledger<'a>,
    pub announcer: &'a Announcer<'a>,
    pub peering: &'a Peering<'a>,
}

#[derive(Default)]
pub struct Memory {
    /// Set while the Service may have something.
    owner: Option<Owner>,
    horizon: Horizon,
    /// The addresses that it has had, and whose reservations it may be the last to use.
    former: BTreeSet<Ipv4Addr>,
    /// The last address that it both showed and had a claim to.
    shown: Option<Ipv4Addr>,
    /// When it gave up an address that may still be announced.
    left: Option<Moment>,
    /// The edit or resync for which it was last found to be over the prefix limit.
    refused: Option<Moment>,
}

impl Provider for Elastic<'_> {
    type Memory = Memory;

    const STAMP: (&'static str, &'static str) = STAMP;
    const RECORDS: &'static [&'static str] = &[wish::ASSIGNED];
    const DEFAULTS: &'static [&'static str] = &[];

    async fn ensure(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<Progress, Failure> {
        if is_mirror(&pass.service.metadata) {
            return Ok(Progress::Done);
        }
        self.converge(pass, memory).await
    }

    async fn release(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<Progress, Failure> {
        if is_mirror(&pass.service.metadata) {
            return Ok(Progress::Done);
        }
        self.remove_held(pass, memory).await.map(|()| Progress::Done)
    }

    async fn collect(&self, uid: &Uid, since: Moment, memory: &mut Memory) -> Result<Progress, Failure> {
        self.remove_orphans(uid, since, memory).await.map(|()| Progress::Done)
    }

    async fn owners(&self, since: Moment) -> Result<Vec<Uid>, Failure> {
        let all = self.project.reservations(since).await?;
        self.ledger.open().await;
        let mut owners = self.project.unclaimed(all.owners().cloned());
        owners.retain(|owner| all.of(owner).any(|reservation| self.is_orphan(reservation)));
        Ok(owners.iter().map(Owner::key).collect())
    }

    async fn preview(
        &self,
        uid: &Uid,
        nodes: Option<&Candidates>,
        since: Moment,
    ) -> Result<Vec<String>, Failure> {
        let all = self.project.reservations(since).await?;
        self.ledger.open().await;
        let release =
            |reservation: &Reservation| format!("release {} ({})", reservation.address, reservation.id);
        let Some(service) = self.project.services.cache.get(uid) else {
            let orphans =
                Owner::from_tag(uid).into_iter().flat_map(|owner| all.of(&owner).collect::<Vec<_>>());
            return Ok(orphans.filter(|reservation| self.is_orphan(reservation)).map(release).collect());
        };
        let (owner, mut steps, mut kept) = (Owner::of(&service.metadata), Vec::new(), None);
        if nodes.is_some() && !is_mirror(&service.metadata) {
            let choice = self.choose(&service, &owner, &all, &**self.project.identity().await?)?;
            let limit = self.project.prefix_limit(since).await?;
            kept = choice.address();
            steps = match self.ledger.claim(&service.metadata, kept, limit) {
                Some(_) => choice.describe(&service, &self.project.config.placement)?,
                None => return Err(Failure::Refused(ensure::over_limit(limit))),
            };
            if let Choice::Await(_) = choice {
                return Ok(steps);
            }
        }
        let spare = |reservation: &&Reservation| {
            !kept.is_some_and(|ip| reservation.contains(ip)) && !self.ledger.is_used(reservation, Some(uid))
        };
        steps.extend(all.of(&owner).filter(spare).map(release));
        Ok(steps)
    }
}

impl Elastic<'_> {
    /// Given that no Service has the name that it was made for.
    fn is_orphan(&self, reservation: &Reservation) -> bool {
        !tags::is_prepared(reservation) && !self.ledger.is_used(reservation, None)
    }
}
