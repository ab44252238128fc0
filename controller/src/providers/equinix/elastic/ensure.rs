//! Gives a Service its address: a place under the prefix limit, the reservation, the pool, and then the status.

use std::net::Ipv4Addr;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::choice::{Choice, Source, unapproved};
use super::wish::{self, ASSIGNED};
use super::{Elastic, Memory};
use crate::providers::equinix::api::metal::Reservation;
use crate::providers::equinix::metallb;
use crate::providers::equinix::project::Reservations;
use crate::providers::equinix::tags::{self, Identity, Owner};
use crate::runtime::cluster::Part;
use crate::runtime::events::Event;
use crate::runtime::moment::Moment;
use crate::service::{Failure, Ingress, Pass, Progress};

/// How often a Service looks for a free place. It costs no request.
const LIMIT_POLL: Duration = Duration::from_secs(5);

pub fn over_limit(limit: usize) -> String {
    format!(
        "waiting for a free address: the project's BGP prefix limit of {limit} is reached, and one more would break peering"
    )
}

impl Elastic<'_> {
    pub(super) async fn converge(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
    ) -> Result<Progress, Failure> {
        self.ledger.open().await;
        let owner = self.recall(pass, memory);
        let identity = self.project.identity().await?;
        let bgp = self.project.enable_bgp(pass.resynced).await?;
        if bgp.awaits_review() {
            pass.warn_that(
                "the project's BGP awaits Equinix's review, and until then no Node can announce an address",
            );
        }
        if self.peering.lacks_nodes() {
            pass.warn_that("no Node is eligible to peer over BGP, so none announces the address");
        }
        let limit = bgp.prefix_limit();
        if self.ledger.is_crowded(limit) {
            // Only MetalLB's configuration tells which addresses take no place.
            self.announcer.sync(pass.resynced).await?;
        }
        let all = self.project.reservations(memory.horizon.or_later(pass.since)).await?;
        pass.check_current()?;
        let choice = match self.choose(&pass.service, &owner, &all, &identity) {
            Ok(choice) => choice,
            Err(refusal) => {
                self.uphold(pass, memory, &all, limit).await;
                return Err(self.finish_releases(pass, memory, &owner, &all, refusal).await);
            }
        };
        let (ip, source) = match choice {
            Choice::Use { ip, source } => (ip, source),
            Choice::Await(reservation) => {
                self.vacate(pass, memory).await?;
                let refusal = Failure::Refused(unapproved(reservation));
                return Err(self.finish_releases(pass, memory, &owner, &all, refusal).await);
            }
            Choice::Reserve => match self.reserve(pass, memory, &owner, &identity, limit).await? {
                Some(ip) => (ip, Source::Ours),
                None => return self.wait_for_place(pass, memory, &owner, limit).await,
            },
        };
        let Some(claimed) = self.ledger.claim(&pass.service.metadata, Some(ip), limit) else {
            return self.wait_for_place(pass, memory, &owner, limit).await;
        };
        let is_chosen = matches!(source, Source::Ours | Source::Legacy(_));
        self.ledger.note_chosen(&pass.service.metadata.uid, is_chosen);
        if let Source::Legacy(reservation) = source {
            pass.announce();
            memory
                .horizon
                .past(self.project.metal.retag(reservation.id, &identity.adopting(reservation)))
                .await?;
        }
        if matches!(source, Source::User) && all.containing(ip).is_none() {
            let message =
                format!("{ip} is in no IP reservation of the project, so only global BGP would route it");
            pass.warn(Event::warning("AddressNotReserved", &message));
        }
        match source {
            Source::Disowned => pass.annotate(&[(ASSIGNED, None)]).await?,
            _ => record(pass, is_chosen.then_some(ip)).await?,
        }
        let served = self.serve(pass, memory, ip, claimed).await;
        if matches!(served, Ok(Progress::Done) | Err(Failure::Refused(_))) {
            self.release_spare(pass, memory, &owner, &all, |reservation| !reservation.contains(ip)).await?;
        }
        served
    }

    /// An invalid Service keeps the address that it shows, so a pool that went missing comes back for it too.
    async fn uphold(&self, pass: &Pass<'_>, memory: &Memory, all: &Reservations, limit: usize) {
        let meta = &pass.service.metadata;
        let changed = match self.still_held(&pass.service, all) {
            // An earlier pass began a move to another address.
            Some(ip) if memory.shown == Some(ip) && self.ledger.address(&meta.uid) != Some(ip) => {
                self.ledger.claim(meta, Some(ip), limit).or_else(|| Some(Moment::now()))
            }
            Some(ip) => self.ledger.vouch(&meta.uid, ip, limit),
            None => None,
        };
        // A pass that made a claim may have ended before MetalLB heard of it.
        if let Some(since) = changed.or_else(|| self.ledger.confirmed(&meta.uid)) {
            // The announcer retries by itself, and the Service's owner needs to hear of the refusal above all.
            let _ = self.announcer.sync(since.max(pass.resynced)).await;
        }
    }

    /// Returns `None` if there is no place for another address.
    async fn reserve(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
        owner: &Owner,
        identity: &Identity,
        limit: usize,
    ) -> Result<Option<Ipv4Addr>, Failure> {
        let service = pass.service.clone();
        if wish::held(&service).next().is_some() {
            pass.withdraw().await?;
            record(pass, None).await?;
        }
        let had_address = self.ledger.address(&service.metadata.uid).is_some();
        let admitted = self.ledger.claim(&service.metadata, None, limit).is_some();
        if had_address {
            memory.left = Some(Moment::now());
        }
        if !admitted {
            return Ok(None);
        }
        let reserved = self.request(pass, memory, owner, identity).await;
        if let Err(Failure::Refused(_)) = reserved {
            self.vacate(pass, memory).await?;
            let all = self.project.reservations(memory.horizon.or_later(pass.since)).await?;
            // A reservation that the Service has given up may be what fills the quota.
            if self.release_spare(pass, memory, owner, &all, |reservation| reservation.ip().is_some()).await?
            {
                return Err(Failure::Stale);
            }
        }
        reserved.map(Some)
    }

    async fn request(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
        owner: &Owner,
        identity: &Identity,
    ) -> Result<Ipv4Addr, Failure> {
        let service = pass.service.clone();
        let place = wish::place(&service, &self.project.config.placement)?;
        self.unannounce(memory).await?;
        pass.confirm().await?;
        pass.announce();
        let (details, tags) = identity.label(owner);
        match memory.horizon.past(self.project.metal.reserve(place, details, &tags)).await {
            Ok(reservation) => reservation.ip().ok_or_else(|| Failure::Refused(unapproved(&reservation))),
            Err(error) if error.is_refusal() => Err(Failure::Refused(format!(
                "cannot reserve an address in {} {:?}: {error}",
                place.0, place.1
            ))),
            Err(error) => Err(error.into()),
        }
    }

    async fn wait_for_place(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
        owner: &Owner,
        limit: usize,
    ) -> Result<Progress, Failure> {
        pass.warn_that(&over_limit(limit));
        // A refused claim is gone from the ledger already, but its pool may not be.
        if memory.refused != Some(pass.since) {
            memory.left = Some(Moment::now());
        }
        pass.withdraw().await?;
        self.unannounce(memory).await?;
        memory.refused = Some(pass.since);
        let all = self.project.reservations(memory.horizon.or_later(pass.since)).await?;
        let named = wish::Wish::of(&pass.service, self.speaker)?.address();
        let spare = |reservation: &Reservation| {
            !tags::is_prepared(reservation) && !named.is_some_and(|ip| reservation.contains(ip))
        };
        self.release_spare(pass, memory, owner, &all, spare).await?;
        Ok(Progress::Waiting(Instant::now() + LIMIT_POLL.min(self.project.context.resync_period)))
    }

    async fn serve(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
        ip: Ipv4Addr,
        claimed: Moment,
    ) -> Result<Progress, Failure> {
        memory.refused = None;
        let outcome = self.announcer.sync(claimed.max(pass.resynced)).await?;
        if let Some(obstacle) = outcome.obstacle(ip)? {
            // MetalLB goes on announcing by the last configuration that it had.
            if wish::published(&pass.service) != Some(ip) {
                pass.withdraw().await?;
            }
            return Err(Failure::Refused(obstacle.clone()));
        }
        if let Some(metallb::Error::Failed(why)) = &outcome.peers {
            pass.warn_that(&format!("MetalLB's peers are incomplete: {why}"));
        }
        pass.publish(&[Ingress { ip: Some(ip.to_string()), ..Ingress::default() }]).await?;
        Ok(Progress::Done)
    }
}

/// Writes the address that we chose into `loadBalancerIP`, or takes back the one we wrote.
pub(super) async fn record(pass: &mut Pass<'_>, chosen: Option<Ipv4Addr>) -> Result<(), Failure> {
    let (service, text) = (&pass.service, chosen.map(|ip| ip.to_string()));
    let is_assigned = wish::is_assigned(service);
    if service.metadata.annotation(ASSIGNED) == text.as_deref() && is_assigned == text.is_some() {
        return Ok(());
    }
    let mut patch = json!({"metadata": {"annotations": {ASSIGNED: text}}});
    if text.is_some() || is_assigned {
        patch["spec"] = json!({"loadBalancerIP": text});
    }
    pass.write(Part::Main, patch).await
}
