//! Which Service has which address. Passes over different Services run side by side, and this is where they meet:
//! the prefix limit, sharing and release are each decided in one step, with no request in between.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use serde_json::Value;
use uuid::Uuid;

use super::wish::{Wish, published};
use crate::providers::equinix::api::metal::Reservation;
use crate::providers::equinix::bgp::Peering;
use crate::providers::equinix::config::Speaker;
use crate::providers::equinix::control_plane::is_mirror;
use crate::providers::equinix::metallb::holds;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::{Meta, Name, Uid};
use crate::service::{Service, Services};

#[derive(Default)]
pub struct Usage {
    pub services: BTreeSet<Name>,
    /// False while the address is only known from before this start. Its pool is then kept, but none is made.
    pub confirmed: bool,
    /// Whether it is known to be the controller's choice, and not a user's.
    pub chosen: bool,
}

struct Claim {
    service: Name,
    /// `None` while one is being reserved.
    address: Option<Ipv4Addr>,
    seniority: u64,
    /// Since when a pass has vouched for the address.
    confirmed: Option<Moment>,
    chosen: bool,
}

#[derive(Default)]
struct Claims {
    by_service: BTreeMap<Uid, Claim>,
    count: u64,
    /// Addresses that take no place, as a MetalLB pool lists them.
    exempt: Value,
}

impl Claims {
    fn enter(&mut self, service: &Meta, address: Option<Ipv4Addr>) {
        self.count += 1;
        let claim = Claim {
            service: service.full_name(),
            address,
            seniority: self.count,
            confirmed: None,
            chosen: false,
        };
        self.by_service.insert(service.uid.clone(), claim);
    }

    /// Returns since when the claim has stood as it is. One that is refused is dropped.
    fn claim(&mut self, service: &Meta, address: Option<Ipv4Addr>, limit: usize) -> Option<Moment> {
        match self.by_service.get_mut(&service.uid) {
            Some(claim) if claim.address == address => {}
            Some(claim) if claim.address.is_none() => (claim.address, claim.confirmed) = (address, None),
            _ => self.enter(service, address),
        }
        if !self.is_within(&service.uid, limit) {
            self.by_service.remove(&service.uid);
        }
        Some(*self.by_service.get_mut(&service.uid)?.confirmed.get_or_insert_with(Moment::now))
    }

    fn is_within(&self, uid: &Uid, limit: usize) -> bool {
        let counts = |claim: &&Claim| !claim.address.is_some_and(|ip| holds(&self.exempt, ip));
        if self.by_service.len() <= limit || self.by_service.get(uid).is_some_and(|own| !counts(&own)) {
            return true;
        }
        let place = |claim: &Claim| claim.address.ok_or(claim.seniority);
        let mut line: Vec<_> = self.by_service.values().filter(counts).collect();
        line.sort_by_key(|claim| claim.seniority);
        let mut places = BTreeSet::new();
        let mut served = line.into_iter().map(place).filter(|place| places.insert(*place)).take(limit);
        self.by_service.get(uid).map(place).is_some_and(|own| served.any(|place| place == own))
    }
}

pub struct Ledger<'a> {
    services: &'a Services,
    speaker: &'a Speaker,
    peering: &'a Peering<'a>,
    opened: Lock<bool>,
    claims: Lock<Claims>,
    /// Reservations that are being released, and that no Service may take up.
    condemned: Lock<BTreeSet<Uuid>>,
    /// Addresses that are being released, and the Service of each. After a restart no claim says whose they were.
    parting: Lock<BTreeMap<Ipv4Addr, Name>>,
}

impl<'a> Ledger<'a> {
    pub fn new(services: &'a Services, speaker: &'a Speaker, peering: &'a Peering<'a>) -> Self {
        let (opened, claims, condemned, parting) = Default::default();
        Self { services, speaker, peering, opened, claims, condemned, parting }
    }

    /// Goes before any other use. The first call enters what Services had before this start, the served ones first.
    pub async fn open(&self) {
        self.services.cache.filled().await;
        if std::mem::replace(&mut *self.opened.lock(), true) {
            return;
        }
        let wish = |service: &Service| Wish::of(service, self.speaker).ok();
        let mut wanting = self
            .services
            .cache
            .filter(|service| self.services.scope.wants(service) && !is_mirror(&service.metadata));
        wanting.sort_by_key(|service| {
            let assigned = matches!(wish(service), Some(Wish::Assigned(_)));
            (published(service).is_none(), !assigned, service.metadata.creation_timestamp)
        });
        self.change(|claims| {
            for service in &wanting {
                if let Some(address) = published(service).or_else(|| wish(service)?.address()) {
                    claims.enter(&service.metadata, Some(address));
                }
            }
        });
    }

    /// Takes one of the `limit` places for an address, or for one that is yet to be reserved.
    pub fn claim(&self, service: &Meta, address: Option<Ipv4Addr>, limit: usize) -> Option<Moment> {
        self.change(|claims| claims.claim(service, address, limit))
    }

    /// Whether one more claim could be refused.
    pub fn is_crowded(&self, limit: usize) -> bool {
        self.claims.lock().by_service.len() >= limit
    }

    /// These addresses are not announced over BGP, so the prefix limit is not about them.
    pub fn exempt(&self, addresses: Vec<Value>) {
        self.claims.lock().exempt = addresses.into();
    }

    pub fn note_chosen(&self, uid: &Uid, chosen: bool) {
        self.claims.lock().by_service.entry(uid.clone()).and_modify(|claim| claim.chosen = chosen);
    }

    /// Confirms a claim that stands already, and returns since when it is confirmed. It never makes or drops one.
    pub fn vouch(&self, uid: &Uid, address: Ipv4Addr, limit: usize) -> Option<Moment> {
        let mut claims = self.claims.lock();
        let is_within = claims.is_within(uid, limit);
        let claim =
            claims.by_service.get_mut(uid).filter(|claim| is_within && claim.address == Some(address))?;
        Some(*claim.confirmed.get_or_insert_with(Moment::now))
    }

    /// Since when the Service's claim is confirmed.
    pub fn confirmed(&self, uid: &Uid) -> Option<Moment> {
        self.claims.lock().by_service.get(uid)?.confirmed
    }

    pub fn address(&self, uid: &Uid) -> Option<Ipv4Addr> {
        self.claims.lock().by_service.get(uid)?.address
    }

    /// Returns whether the Service had a claim.
    pub fn leave(&self, uid: &Uid) -> bool {
        self.change(|claims| claims.by_service.remove(uid).is_some())
    }

    pub fn addresses(&self) -> BTreeMap<Ipv4Addr, Usage> {
        let claims = self.claims.lock();
        // A Service that vanished may not have left yet. Its namesake needs the pool's name.
        let mut latest: Vec<_> = claims.by_service.values().collect();
        latest.sort_by_key(|claim| claim.seniority);
        let latest: BTreeMap<_, _> = latest.into_iter().map(|claim| (&claim.service, claim)).collect();
        let mut all = BTreeMap::<_, Usage>::new();
        for (address, claim) in latest.values().filter_map(|claim| Some((claim.address?, claim))) {
            let usage = all.entry(address).or_default();
            usage.services.insert(claim.service.clone());
            usage.confirmed |= claim.confirmed.is_some();
            usage.chosen |= claim.chosen;
        }
        all
    }

    /// Whether any Service but `except` has, or asks for, an address of the reservation.
    pub fn is_used(&self, reservation: &Reservation, except: Option<&Uid>) -> bool {
        let inside = |address: Option<Ipv4Addr>| address.is_some_and(|ip| reservation.contains(ip));
        let names_it = |service: &Service| {
            let meta = &service.metadata;
            service.is_load_balancer()
                && Some(&meta.uid) != except
                && (!meta.is_deleting() || self.services.scope.is_bound(service))
                && (inside(published(service))
                    || inside(Wish::of(service, self.speaker).ok().and_then(Wish::address)))
        };
        let claimed = self
            .claims
            .lock()
            .by_service
            .iter()
            .any(|(uid, claim)| Some(uid) != except && inside(claim.address));
        claimed || !self.services.cache.filter(names_it).is_empty()
    }

    pub fn condemn(&self, reservation: &Reservation) {
        self.condemned.lock().insert(reservation.id);
    }

    pub fn is_condemned(&self, reservation: &Reservation) -> bool {
        self.condemned.lock().contains(&reservation.id)
    }

    pub fn begin_parting(&self, address: Ipv4Addr, service: Name) {
        self.parting.lock().insert(address, service);
    }

    pub fn end_parting(&self, address: Ipv4Addr) {
        self.parting.lock().remove(&address);
    }

    pub fn parting(&self) -> BTreeMap<Ipv4Addr, Name> {
        self.parting.lock().clone()
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Claims) -> T) -> T {
        let mut claims = self.claims.lock();
        let result = edit(&mut claims);
        self.peering.set_needed(!claims.by_service.is_empty());
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(claims: &mut Claims, uid: &str, last_byte: Option<u8>, limit: usize) -> bool {
        let service = Meta { uid: uid.into(), ..Meta::default() };
        claims.claim(&service, last_byte.map(|byte| Ipv4Addr::new(192, 0, 2, byte)), limit).is_some()
    }

    #[test]
    fn a_place_is_kept_from_before_the_reservation_and_a_shared_address_takes_one() {
        let claims = &mut Claims::default();
        assert!(admits(claims, "a", None, 2) && admits(claims, "b", Some(2), 2));
        assert!(!admits(claims, "c", None, 2) && admits(claims, "a", Some(1), 2));
        assert!(admits(claims, "c", Some(1), 2));
        assert!(!admits(claims, "a", Some(3), 2), "leaving a shared address frees no place");
        assert!(admits(claims, "b", Some(4), 2), "leaving an address of its own does");
    }

    #[test]
    fn over_the_limit_the_newest_gives_way() {
        let claims = &mut Claims::default();
        assert!(admits(claims, "old", Some(1), 2) && admits(claims, "new", Some(2), 2));
        assert!(admits(claims, "old", Some(1), 1) && !admits(claims, "new", Some(2), 1));
    }
}
