//! Which Service has which address. Services are reconciled side by side, and this is where they meet: over the
//! prefix limit, over sharing, and over what is being released.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use tokio::time::Instant;
use uuid::Uuid;

use super::request::{RequestedAddress, is_assigned, published, sharing_key};
use crate::providers::equinix::bgp::Peering;
use crate::providers::equinix::control_plane::is_mirror;
use crate::providers::equinix::metallb::Pools;
use crate::runtime::lock::Lock;
use crate::runtime::object::{Name, Uid};
use crate::service::{Service, Services};

#[derive(Clone, Default, PartialEq)]
pub struct Usage {
    pub services: BTreeSet<Name>,
    /// False while the address is only known from before this start, or has just been passed on. Its pool is then kept, but none is made.
    pub confirmed: bool,
    /// Whether it is known to be the controller's choice, and not a user's.
    pub chosen: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub service: Name,
    /// `None` while one is being reserved.
    pub address: Option<Ipv4Addr>,
    pub chosen: bool,
    /// Served under `externalTrafficPolicy: Local`. Only some Nodes announce it, and the limit is for each server, so
    /// our count is no reason to withdraw it.
    is_pinned: bool,
    is_shown: bool,
    is_leaving: bool,
    sharing_key: Option<String>,
    ports: BTreeSet<(u16, String)>,
}

impl Claim {
    pub fn new(service: &Service, address: Option<Ipv4Addr>, chosen: bool) -> Self {
        let is_shown = address.is_some() && address == published(service);
        Self {
            is_shown,
            is_leaving: service.metadata.is_deleting(),
            service: service.metadata.full_name(),
            address,
            chosen,
            is_pinned: service.is_local() && is_shown,
            sharing_key: sharing_key(service).map(String::from),
            ports: service.spec.ports.iter().map(|port| (port.port, port.protocol.clone())).collect(),
        }
    }

    /// Why the two cannot both be served, if they are for one address.
    fn clash(&self, holder: &Self, needs_key: bool) -> Option<String> {
        let (ip, (namespace, name)) =
            (self.address.filter(|_| self.address == holder.address)?, &holder.service);
        // A Service that vanished may not have left yet.
        if self.service == holder.service {
            None
        } else if needs_key && (self.sharing_key.is_none() || self.sharing_key != holder.sharing_key) {
            Some(format!(
                "{ip} is the address of the Service {namespace}/{name}: to share it, give both the same metallb.io/allow-shared-ip"
            ))
        } else {
            let (port, protocol) = self.ports.intersection(&holder.ports).next()?;
            Some(format!("port {port}/{protocol} of {ip} is taken by the Service {namespace}/{name}"))
        }
    }
}

/// What limits the claims.
#[derive(Clone)]
pub struct Capacity {
    /// How many addresses a server may announce.
    pub limit: usize,
    pub pools: Arc<Pools>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Granted,
    /// The prefix limit is reached.
    Full,
    /// It cannot share the address, for this reason.
    Taken(String),
}

#[derive(Clone)]
struct Entry {
    claim: Claim,
    seniority: u64,
    /// One that is not granted waits its turn.
    granted: bool,
    confirmed: bool,
    /// When we last wrote the address into the status ourselves, for MetalLB to keep.
    seeded: Option<Instant>,
}

impl Entry {
    /// Between Services that ask for one address, MetalLB has the last word, and the status shows it.
    fn rank(&self, follows_status: bool) -> (bool, bool, u64) {
        (follows_status && !self.claim.is_shown, !self.granted, self.seniority)
    }
}

#[derive(Clone, Default)]
pub struct Claims {
    by_service: BTreeMap<Uid, Entry>,
    count: u64,
    /// The reservations that are being released, and that no Service may take up.
    pub releasing: BTreeSet<Uuid>,
}

impl Claims {
    /// The Service's entry as it would be with this claim.
    fn entry(&self, uid: &Uid, claim: &Claim) -> Entry {
        let old = self.by_service.get(uid);
        Entry {
            claim: claim.clone(),
            seniority: old.map_or(self.count, |old| old.seniority),
            granted: old.is_some_and(|old| {
                old.granted && old.claim.address.is_none_or(|ip| Some(ip) == claim.address)
            }),
            confirmed: true,
            seeded: old.filter(|old| old.claim.address == claim.address).and_then(|old| old.seeded),
        }
    }

    /// Those who have their address come first, and then the others in the order in which they asked.
    fn ahead_of(&self, uid: &Uid, own: &Entry, follows_status: bool) -> Vec<&Entry> {
        let others = self
            .by_service
            .iter()
            .filter(|(other, entry)| *other != uid && entry.rank(follows_status) < own.rank(follows_status));
        let mut ahead: Vec<_> = others.map(|(_, entry)| entry).collect();
        ahead.sort_by_key(|entry| entry.rank(follows_status));
        ahead
    }

    pub fn verdict(&self, uid: &Uid, claim: &Claim, Capacity { limit, pools }: &Capacity) -> Verdict {
        let own = self.entry(uid, claim);
        let (mut served, mut places) = (BTreeMap::<_, Vec<&Claim>>::new(), 0);
        let mut verdict = Verdict::Granted;
        for Entry { claim, seniority, granted, .. } in
            self.ahead_of(uid, &own, pools.are_needed()).into_iter().chain([&own])
        {
            let holders = served.entry(claim.address.ok_or(seniority)).or_default();
            let needs_place = holders.is_empty() && !claim.address.is_some_and(|ip| pools.is_unrouted(ip));
            verdict = match holders.iter().find_map(|holder| claim.clash(holder, pools.are_needed())) {
                Some(why) => Verdict::Taken(why),
                None if needs_place && places >= *limit && !(*granted && claim.is_pinned) => Verdict::Full,
                None => {
                    places += usize::from(needs_place);
                    holders.push(claim);
                    Verdict::Granted
                }
            };
        }
        verdict
    }

    /// The claims as they will be once the Services that are being deleted have gone.
    pub fn staying(&self) -> Self {
        let mut staying = self.clone();
        staying.by_service.retain(|_, entry| !entry.claim.is_leaving);
        staying
    }

    /// Whether `enter` would change nothing.
    pub fn has(&self, uid: &Uid, claim: &Claim, granted: bool) -> bool {
        self.by_service
            .get(uid)
            .is_some_and(|own| own.confirmed && own.granted == granted && own.claim == *claim)
    }

    pub fn enter(&mut self, uid: &Uid, claim: &Claim, granted: bool) {
        self.by_service.insert(uid.clone(), Entry { granted, ..self.entry(uid, claim) });
        self.count += 1;
    }

    /// Grants an address that nobody has any more to the first who waits for it, until that one is judged again.
    fn pass_on(&mut self, ip: Ipv4Addr) {
        let asking = self.by_service.values_mut().filter(|entry| entry.claim.address == Some(ip));
        if let Some(heir) = asking.min_by_key(|entry| entry.rank(false)).filter(|first| !first.granted) {
            (heir.granted, heir.confirmed) = (true, false);
        }
    }

    pub fn service(&self, uid: &Uid) -> Option<&Name> {
        Some(&self.by_service.get(uid)?.claim.service)
    }

    pub fn was_shown(&self, uid: &Uid) -> bool {
        self.by_service.get(uid).is_some_and(|entry| entry.claim.is_shown)
    }

    pub fn seeded(&self, uid: &Uid) -> Option<Instant> {
        self.by_service.get(uid)?.seeded
    }

    pub fn set_seeded(&mut self, uid: &Uid, at: Option<Instant>) {
        self.by_service.entry(uid.clone()).and_modify(|entry| entry.seeded = at);
    }

    pub fn contains(&self, uid: &Uid) -> bool {
        self.by_service.contains_key(uid)
    }

    /// The address that the Service is granted.
    pub fn address(&self, uid: &Uid) -> Option<Ipv4Addr> {
        self.by_service.get(uid).filter(|entry| entry.granted)?.claim.address
    }

    pub fn addresses_of_others(&self, uid: &Uid) -> impl Iterator<Item = Ipv4Addr> {
        let others = self.by_service.iter().filter(move |(other, _)| *other != uid);
        others.filter_map(|(_, entry)| entry.claim.address)
    }

    /// The addresses that are to be announced.
    pub fn addresses(&self) -> BTreeMap<Ipv4Addr, Usage> {
        // A Service that vanished may not have left yet. Its namesake needs the pool's name.
        let mut latest: Vec<_> = self.by_service.values().filter(|entry| entry.granted).collect();
        latest.sort_by_key(|entry| entry.seniority);
        let latest: BTreeMap<_, _> = latest.into_iter().map(|entry| (&entry.claim.service, entry)).collect();
        let mut all = BTreeMap::<_, Usage>::new();
        for (address, entry) in latest.values().filter_map(|entry| Some((entry.claim.address?, entry))) {
            let usage = all.entry(address).or_default();
            usage.services.insert(entry.claim.service.clone());
            usage.confirmed |= entry.confirmed;
            usage.chosen |= entry.claim.chosen;
        }
        all
    }
}

pub struct AddressAllocator<'a> {
    services: &'a Services,
    uses_metallb: bool,
    /// `None` in a mode that announces nothing.
    peering: Option<&'a Peering<'a>>,
    opened: Lock<bool>,
    claims: Lock<Arc<Claims>>,
    /// The addresses that Services have given up, until their pools are known to be gone.
    former: Lock<BTreeMap<Ipv4Addr, Usage>>,
}

impl<'a> AddressAllocator<'a> {
    pub fn new(services: &'a Services, uses_metallb: bool, peering: Option<&'a Peering<'a>>) -> Self {
        let (opened, claims, former) = Default::default();
        Self { services, uses_metallb, peering, opened, claims, former }
    }

    /// Goes before any other use. The first call enters what Services had before this start, the served ones first.
    pub async fn open(&self) {
        self.services.cache.filled().await;
        if std::mem::replace(&mut *self.opened.lock(), true) || self.peering.is_none() {
            return;
        }
        let Services { cache, scope, .. } = self.services;
        let mut all = cache.filter(|service| scope.covers(service) && !is_mirror(&service.metadata));
        all.sort_by_key(|service| {
            (published(service).is_none(), !is_assigned(service), service.metadata.creation_timestamp)
        });
        for service in &all {
            let requested = || RequestedAddress::of(service, self.uses_metallb).ok()?.address();
            let Some(address) = published(service).or_else(requested) else { continue };
            let (uid, claim) =
                (&service.metadata.uid, Claim::new(service, Some(address), is_assigned(service)));
            // One that is leaving keeps its pool for as long as it shows the address.
            if !scope.wants(service) && published(service).is_none() {
                self.remember(&claim);
                continue;
            }
            // MetalLB may serve an address that is in no status yet.
            self.change(uid, |claims| {
                claims.enter(uid, &claim, true);
                claims.by_service.entry(uid.clone()).and_modify(|entry| entry.confirmed = false);
            });
        }
    }

    pub fn claims(&self) -> Arc<Claims> {
        self.claims.lock().clone()
    }

    /// Enters the claim as it is to be judged now, and returns that verdict.
    pub fn claim(&self, uid: &Uid, claim: &Claim, capacity: &Capacity) -> Verdict {
        self.change(uid, |claims| {
            let verdict = claims.verdict(uid, claim, capacity);
            claims.enter(uid, claim, verdict == Verdict::Granted);
            verdict
        })
    }

    pub fn set_seeded(&self, uid: &Uid, at: Option<Instant>) {
        self.change(uid, |claims| claims.set_seeded(uid, at));
    }

    pub fn leave(&self, uid: &Uid) {
        self.change(uid, |claims| claims.by_service.remove(uid));
    }

    /// Notes an address whose pool is to go.
    pub fn remember(&self, claim: &Claim) {
        if let Some(address) = claim.address.filter(|_| self.uses_metallb) {
            let mut former = self.former.lock();
            let usage = former.entry(address).or_default();
            usage.services.insert(claim.service.clone());
            usage.chosen |= claim.chosen;
        }
    }

    pub fn former(&self) -> BTreeMap<Ipv4Addr, Usage> {
        self.former.lock().clone()
    }

    /// MetalLB's configuration has been written with these in mind.
    pub fn forget(&self, handled: &BTreeMap<Ipv4Addr, Usage>) {
        self.former.lock().retain(|address, usage| handled.get(address) != Some(usage));
    }

    pub fn begin_release(&self, reservation: Uuid) {
        Arc::make_mut(&mut self.claims.lock()).releasing.insert(reservation);
    }

    fn change<T>(&self, uid: &Uid, edit: impl FnOnce(&mut Claims) -> T) -> T {
        let mut shared = self.claims.lock();
        let claims = Arc::make_mut(&mut shared);
        let (before, old) =
            (claims.address(uid), claims.by_service.get(uid).map(|entry| entry.claim.clone()));
        let result = edit(claims);
        // MetalLB gives a freed address at once to a Service that asks for it, so its pool must not go in between.
        let asked = claims.by_service.get(uid).and_then(|entry| entry.claim.address);
        if let Some(freed) = before.filter(|ip| self.uses_metallb && asked != Some(*ip)) {
            claims.pass_on(freed);
        }
        if let Some(peering) = self.peering {
            peering.set_needed(!claims.by_service.is_empty());
            if claims.address(uid) != before {
                old.iter().for_each(|claim| self.remember(claim));
                peering.changed.notify_one();
            }
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(claims: &mut Claims, name: &str, last_byte: Option<u8>, limit: usize) -> bool {
        let claim = Claim {
            service: ("default".into(), name.into()),
            address: last_byte.map(|byte| Ipv4Addr::new(192, 0, 2, byte)),
            chosen: false,
            is_pinned: false,
            is_shown: false,
            is_leaving: false,
            sharing_key: None,
            ports: BTreeSet::new(),
        };
        let capacity = Capacity { limit, pools: Arc::new(Pools::Unneeded) };
        let granted = claims.verdict(&name.into(), &claim, &capacity) == Verdict::Granted;
        claims.enter(&name.into(), &claim, granted);
        granted
    }

    #[test]
    fn a_place_is_kept_from_before_the_reservation_and_a_shared_address_takes_one() {
        let claims = &mut Claims::default();
        assert!(admits(claims, "a", None, 2) && admits(claims, "b", Some(2), 2));
        assert!(!admits(claims, "c", None, 2) && admits(claims, "a", Some(1), 2));
        assert!(admits(claims, "c", Some(1), 2));
        assert!(admits(claims, "b", Some(4), 2), "leaving an address of its own frees a place");
        assert!(!admits(claims, "a", Some(3), 2), "leaving a shared one does not");
    }

    #[test]
    fn over_the_limit_the_newest_gives_way_and_a_free_place_goes_to_the_first_in_line() {
        let claims = &mut Claims::default();
        assert!(admits(claims, "old", Some(1), 2) && admits(claims, "new", Some(2), 2));
        assert!(admits(claims, "old", Some(1), 1) && !admits(claims, "new", Some(2), 1));
        assert!(!admits(claims, "newer", None, 2) && admits(claims, "new", Some(2), 2));
    }
}
