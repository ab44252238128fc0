//! The project.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde_json::Value;

use super::Options;
use super::addresses::Addresses;
use super::lbaas::balancers::Balancer;
use super::lbaas::origins::Origin;
use super::lbaas::pools::Pool;
use super::lbaas::ports::Port;
use super::metal::assignments::Assignment;
use super::metal::bgp::{BgpConfig, Session};
use super::metal::devices::Device;
use super::metal::management::SharedBlock;
use super::metal::reservations::Reservation;
use super::peering::SharedPeering;
use super::resource::{Meta, Resource, Table};
use crate::model::clock::Clock;
use crate::model::cloud::{Actor, Change, Observer, Settings};
use crate::model::later::{Later, Pending};
use crate::model::network::Network;
use crate::model::random::{self, random_uuid};

pub struct State {
    pub devices: Table<Device>,
    pub reservations: Table<Reservation>,
    pub assignments: Table<Assignment>,
    pub sessions: Table<Session>,
    pub bgp_config: Option<BgpConfig>,
    pub balancers: Table<Balancer>,
    pub ports: Table<Port>,
    pub pools: Table<Pool>,
    pub origins: Table<Origin>,
    /// The ids of Elastic IP reservations, by their first address.
    pub elastic_ids: BTreeMap<IpAddr, String>,
    /// The ids of assignments, by their first address.
    pub assignment_ids: BTreeMap<IpAddr, String>,
    pub balancer_ids: BTreeMap<IpAddr, String>,
    pub private_blocks: Vec<SharedBlock>,
    pub addresses: Addresses,
    pub peering: SharedPeering,
    pub network: Network,
    pub settings: Settings,
    pub max_prefix: usize,
    pub peer_asn: u32,
    pub token_mark: String,
    pub clock: Clock,
    pending: Pending<State>,
    serial: u64,
    random: ChaCha8Rng,
    observer: Option<Observer>,
}

impl State {
    pub fn new(options: Options, peering: SharedPeering, this: Weak<Mutex<State>>) -> Self {
        let mut random = random::stream(options.seed, b"equinix ");
        Self {
            devices: Table::default(),
            reservations: Table::default(),
            assignments: Table::default(),
            sessions: Table::default(),
            bgp_config: None,
            balancers: Table::default(),
            ports: Table::default(),
            pools: Table::default(),
            origins: Table::default(),
            elastic_ids: BTreeMap::new(),
            assignment_ids: BTreeMap::new(),
            balancer_ids: BTreeMap::new(),
            private_blocks: Vec::new(),
            addresses: Addresses::default(),
            peering,
            network: options.network,
            settings: options.settings,
            max_prefix: options.max_prefix,
            peer_asn: options.peer_asn,
            token_mark: random_uuid(&mut random).to_string(),
            clock: options.clock,
            pending: Pending::new(this),
            serial: 0,
            random,
            observer: options.observer,
        }
    }

    /// The identity of a new resource of the Metal API.
    pub fn new_meta(&mut self) -> Meta {
        let id = random_uuid(&mut self.random).to_string();
        self.meta_with(id)
    }

    /// The identity of a new resource of the load balancer API.
    pub fn new_prefixed_meta(&mut self, prefix: &str) -> Meta {
        let characters = URL_SAFE_NO_PAD.encode(self.random.random::<[u8; 16]>());
        self.meta_with(format!("{prefix}-{characters:.21}"))
    }

    fn meta_with(&mut self, id: String) -> Meta {
        self.serial += 1;
        Meta { id, created_at: self.now(), updated_at: self.now(), serial: self.serial }
    }

    pub fn now(&self) -> String {
        format!("{:.0}", self.clock.now())
    }

    /// Whether the project may hold this many more public IPv4 addresses.
    pub fn is_within_quota(&self, more: usize) -> bool {
        let held = self.addresses.elastic.in_use() + self.addresses.balancers.in_use();
        self.settings.address_quota.is_none_or(|quota| held + more <= quota)
    }

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn announce<R: Resource>(&self, resource: &R, actor: Actor) {
        if let Some(observer) = &self.observer {
            let (id, resource) = (resource.meta().id.clone(), Some(Arc::new(resource.record(self).into())));
            observer(Change { collection: R::COLLECTION, id, actor, resource });
        }
    }

    pub fn announce_gone<R: Resource>(&self, resource: &R, actor: Actor) {
        if let Some(observer) = &self.observer {
            observer(Change {
                collection: R::COLLECTION,
                id: resource.meta().id.clone(),
                actor,
                resource: None,
            });
        }
    }

    pub fn views<'a, R: Resource + 'a>(&self, resources: impl IntoIterator<Item = &'a R>) -> Vec<Value> {
        resources.into_iter().map(|resource| resource.view(self)).collect()
    }

    pub fn records<'a, R: Resource + 'a>(&self, resources: impl IntoIterator<Item = &'a R>) -> Vec<Value> {
        resources.into_iter().map(|resource| resource.record(self)).collect()
    }
}

impl Later for State {
    fn pending(&mut self) -> &mut Pending<Self> {
        &mut self.pending
    }
}
