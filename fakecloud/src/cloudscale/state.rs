//! The project, and what changes it later.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use super::Options;
use super::addresses::PublicAddresses;
use super::balancers::Balancer;
use super::floating_ips::FloatingIp;
use super::health::Hosts;
use super::listeners::Listener;
use super::monitors::Monitor;
use super::networks::PrivateNetwork;
use super::pools::Pool;
use super::resource::{Meta, Resource, Tags};
use super::servers::Server;
use super::subnets::Subnet;
use super::table::Table;
use crate::clock::Clock;
use crate::cloud::{Actor, Change, Observer, Settings};
use crate::network::Network;

pub struct State {
    pub balancers: Table<Balancer>,
    pub pools: Table<Pool>,
    pub listeners: Table<Listener>,
    pub monitors: Table<Monitor>,
    pub floating_ips: Table<FloatingIp>,
    pub servers: Table<Server>,
    pub networks: Table<PrivateNetwork>,
    pub subnets: Table<Subnet>,
    /// Each VIP with its load balancer. Two private networks may use the same address.
    pub vips: BTreeSet<(IpAddr, Uuid)>,
    /// Floating IPs by the first address of their network.
    pub floating_ids: BTreeMap<IpAddr, Uuid>,
    pub public: PublicAddresses,
    pub hosts: Hosts,
    pub network: Network,
    pub settings: Settings,
    pub base_url: String,
    pub overlapping_writes: u64,
    /// When the last queued write is due.
    pub queued_until: Instant,
    pending_effects: usize,
    serial: u64,
    random: ChaCha8Rng,
    clock: Clock,
    observer: Option<Observer>,
    this: Weak<Mutex<State>>,
}

impl State {
    pub fn new(options: Options, this: Weak<Mutex<State>>) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(options.seed);
        // Other fakes may be given the same seed, and must not draw the same ids.
        random.set_stream(u64::from_be_bytes(*b"cloudsca"));
        Self {
            balancers: Table::default(),
            pools: Table::default(),
            listeners: Table::default(),
            monitors: Table::default(),
            floating_ips: Table::default(),
            servers: Table::default(),
            networks: Table::default(),
            subnets: Table::default(),
            vips: BTreeSet::new(),
            floating_ids: BTreeMap::new(),
            public: PublicAddresses::new(|| random_uuid(&mut random)),
            hosts: Hosts::default(),
            network: options.network,
            settings: options.settings,
            base_url: options.base_url.trim_end_matches('/').to_owned(),
            overlapping_writes: 0,
            queued_until: Instant::now(),
            pending_effects: 0,
            serial: 0,
            random,
            clock: options.clock,
            observer: options.observer,
            this,
        }
    }

    /// The identity of a new resource in the collection at this path.
    pub fn new_meta(&mut self, collection: &str, tags: Tags) -> Meta {
        self.serial += 1;
        let uuid = random_uuid(&mut self.random);
        Meta {
            uuid,
            created_at: format!("{:.6}", self.clock.now()),
            tags,
            serial: self.serial,
            path: format!("{collection}/{uuid}"),
            deleting: false,
        }
    }

    /// Runs `effect` once `delay` has passed, or now if it is zero.
    pub fn after(&mut self, delay: Duration, effect: impl FnOnce(&mut State) + Send + 'static) {
        if delay.is_zero() {
            return effect(self);
        }
        self.pending_effects += 1;
        let (this, due) = (self.this.clone(), from_now(delay));
        tokio::spawn(async move {
            sleep_until(due).await;
            if let Some(state) = this.upgrade() {
                let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
                state.pending_effects -= 1;
                effect(&mut state);
            }
        });
    }

    pub fn is_busy(&self) -> bool {
        self.pending_effects > 0 || self.queued_until > Instant::now()
    }

    pub fn announce<R: Resource>(&self, resource: &R, actor: Actor) {
        if let Some(observer) = &self.observer {
            let (id, resource) = (resource.id().to_owned(), Some(Arc::new(self.value(resource))));
            observer(Change { collection: R::COLLECTION, id, actor, resource });
        }
    }

    pub fn announce_gone<R: Resource>(&self, resource: &R, actor: Actor) {
        if let Some(observer) = &self.observer {
            observer(Change {
                collection: R::COLLECTION,
                id: resource.id().to_owned(),
                actor,
                resource: None,
            });
        }
    }

    pub fn values<'a, R: Resource + 'a>(&self, resources: impl IntoIterator<Item = &'a R>) -> Vec<Value> {
        resources.into_iter().map(|resource| self.value(resource)).collect()
    }

    fn value(&self, resource: &impl Resource) -> Value {
        serde_json::to_value(resource.view(self, &self.base_url)).expect("a view has only string keys")
    }
}

/// The moment after `delay`, which is capped so that no setting can overflow the clock.
pub fn from_now(delay: Duration) -> Instant {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    Instant::now() + delay.min(YEAR)
}

fn random_uuid(random: &mut ChaCha8Rng) -> Uuid {
    uuid::Builder::from_random_bytes(random.random()).into_uuid()
}
