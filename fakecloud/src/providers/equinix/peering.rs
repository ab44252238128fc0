//! Where the cluster's BGP speakers meet the provider's routers.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::places::Place;
use super::speakers::{BGP_PORT, Peer, Speakers};
use crate::kubernetes::ObjectChange;

/// What a device's routers expect of it.
#[derive(Clone)]
pub struct Neighbor {
    pub customer_as: u32,
    pub customer_ip: IpAddr,
    pub peer_as: u32,
    pub peer_ips: Vec<IpAddr>,
    /// Empty for none.
    pub password: String,
}

impl Neighbor {
    fn admit(&self, peer: &Peer, needs_multihop: bool) -> Result<(), &'static str> {
        let faults = [
            (!self.peer_ips.contains(&peer.address) || peer.port != BGP_PORT, "is not one of its routers"),
            (peer.my_asn != self.customer_as, "has the wrong local ASN"),
            (peer.peer_asn.is_some_and(|asn| asn != self.peer_as), "has the wrong peer ASN"),
            (peer.source.is_some_and(|source| source != self.customer_ip), "has the wrong source address"),
            (peer.password != self.password, "has the wrong password"),
            (
                needs_multihop && !peer.is_multihop && self.customer_as != self.peer_as,
                "is not multihop, which FRR needs",
            ),
        ];
        faults.into_iter().find(|(is_there, _)| *is_there).map_or(Ok(()), |(_, fault)| Err(fault))
    }
}

/// The provider's end of one device's IPv4 session.
pub struct Router {
    /// The Node is the one that bears the device's hostname.
    pub node: String,
    pub place: Place,
    pub is_running: bool,
    pub neighbor: Neighbor,
}

#[derive(Clone)]
pub struct SharedPeering(Arc<Mutex<Peering>>);

impl SharedPeering {
    pub fn new(speakers: Speakers, max_prefix: usize) -> Self {
        let (routers, shut_down) = Default::default();
        Self(Arc::new(Mutex::new(Peering { speakers, routers, shut_down, max_prefix })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Peering> {
        self.0.lock()
    }
}

pub struct Peering {
    pub speakers: Speakers,
    /// By the id of the device.
    routers: BTreeMap<String, Router>,
    /// The devices that went over the prefix limit. Announcing less does not bring a session back.
    shut_down: BTreeSet<String>,
    max_prefix: usize,
}

/// What becomes of each node's offer of an address: the place that it reaches, or why it reaches none.
pub type Offers = BTreeMap<String, Result<Place, String>>;

impl Peering {
    pub fn observe(&mut self, change: &ObjectChange) {
        if self.speakers.observe(change) {
            self.enforce_prefix_limit();
        }
    }

    pub fn set_router(&mut self, device: &str, router: Option<Router>) {
        match router {
            Some(router) => drop(self.routers.insert(device.to_owned(), router)),
            None => drop((self.routers.remove(device), self.shut_down.remove(device))),
        }
        self.enforce_prefix_limit();
    }

    pub fn announcers(&mut self, address: IpAddr) -> BTreeSet<String> {
        self.offers(address)
            .into_iter()
            .flatten()
            .filter_map(|(node, offer)| offer.ok().map(|_| node))
            .collect()
    }

    pub fn over_prefix_limit(&self) -> BTreeSet<String> {
        self.shut_down.iter().filter_map(|device| Some(self.routers.get(device)?.node.clone())).collect()
    }

    /// The error says why no node even tries.
    pub fn offers(&mut self, address: IpAddr) -> Result<Offers, String> {
        let advertisers = self.speakers.peers_that_hear(address)?;
        let mut offers: Offers = advertisers
            .keys()
            .map(|node| (node.clone(), Err(format!("{node} has no BGP session"))))
            .collect();
        for (device, router) in &self.routers {
            let Some((peers, offer)) = advertisers.get(&router.node).zip(offers.get_mut(&router.node)) else {
                continue;
            };
            if offer.is_err() {
                *offer = self.hear(device, router, peers).map_err(|why| format!("{}: {why}", router.node));
            }
        }
        Ok(offers)
    }

    fn hear(&self, device: &str, router: &Router, peers: &[Arc<Peer>]) -> Result<Place, String> {
        if !router.is_running {
            return Err("its device is not running".into());
        }
        if self.shut_down.contains(device) {
            return Err(format!("its session was shut down for going over {} prefixes", self.max_prefix));
        }
        let mut faults = Vec::new();
        for peer in peers {
            match router.neighbor.admit(peer, self.speakers.needs_multihop()) {
                Ok(()) => return Ok(router.place),
                Err(fault) => faults.push(format!("its peer {} {fault}", peer.address)),
            }
        }
        Err(faults.join(", "))
    }

    fn enforce_prefix_limit(&mut self) {
        if self.speakers.addresses().len() <= self.max_prefix || self.shut_down.len() == self.routers.len() {
            return;
        }
        let mut counts = BTreeMap::<_, usize>::new();
        for address in Vec::from_iter(self.speakers.addresses()) {
            for node in self.announcers(address) {
                let is_announced = self.speakers.cluster().has_cause_to_announce(&node, address);
                *counts.entry(node).or_default() += usize::from(is_announced);
            }
        }
        let is_over =
            |router: &Router| counts.get(&router.node).is_some_and(|count| *count > self.max_prefix);
        self.shut_down
            .extend(self.routers.iter().filter(|(_, it)| is_over(it)).map(|(device, _)| device.clone()));
    }
}
