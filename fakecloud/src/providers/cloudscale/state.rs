//! The project, and what changes it later.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rand::rngs::ChaCha8Rng;
use serde_json::Value;
use tokio::time::Instant;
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
use crate::model::clock::Clock;
use crate::model::cloud::{Actor, Change, Observer, Settings};
use crate::model::document::Document;
use crate::model::later::{Later, Pending};
use crate::model::network::{Network, Port};
use crate::model::random::{self, random_uuid};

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
    /// Each listener, by its load balancer and what it listens on.
    pub listening: BTreeMap<(Uuid, Port), Uuid>,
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
    pending: Pending<State>,
    serial: u64,
    random: ChaCha8Rng,
    clock: Clock,
    observer: Option<Observer>,
}

impl State {
    pub fn new(options: Options, this: Weak<Mutex<State>>) -> Self {
        let mut random = random::stream(options.seed, b"cloudsca");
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
            listening: BTreeMap::new(),
            floating_ids: BTreeMap::new(),
            public: PublicAddresses::new(|| random_uuid(&mut random)),
            hosts: Hosts::default(),
            network: options.network,
            settings: options.settings,
            base_url: options.base_url.trim_end_matches('/').to_owned(),
            overlapping_writes: 0,
            queued_until: Instant::now(),
            pending: Pending::new(this),
            serial: 0,
            random,
            clock: options.clock,
            observer: options.observer,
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

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty() || self.queued_until > Instant::now()
    }

    /// Returns what the observer was shown, if there is one.
    pub fn announce<R: Resource>(&self, resource: &R, actor: Actor) -> Option<Arc<Document>> {
        let observer = self.observer.as_ref()?;
        let shown = Arc::new(Document::of(&resource.view(self, &self.base_url)));
        observer(Change {
            collection: R::COLLECTION,
            id: resource.id().into(),
            actor,
            resource: Some(shown.clone()),
        });
        Some(shown)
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

impl Later for State {
    fn pending(&mut self) -> &mut Pending<Self> {
        &mut self.pending
    }
}
