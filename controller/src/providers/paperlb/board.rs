//! What both loops see: the caches, what follows from them, and the queues that their changes feed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::backend::Backend;
use super::ledger::{Claim, Ledger, Source};
use super::resources::{Balancer, Config};
use super::service::Service;
use super::{range, targets};
use crate::node::Node;
use crate::runtime::backoff::Backoff;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{Cluster, Selection};
use crate::runtime::lock::Lock;
use crate::runtime::object::{Name, Uid};
use crate::runtime::queue::Queue;

/// Node changes this close together cause one push.
const NODE_BURST: Duration = Duration::from_millis(300);

pub struct Board {
    pub services: Cache<Service>,
    pub objects: Cache<Balancer>,
    pub configs: Cache<Config>,
    pub nodes: Cache<Node>,
    pub index: Arc<Index>,
}

#[derive(Default)]
pub struct Index {
    pub service_queue: Queue<Uid>,
    /// By name, because an object and its later namesake have one backend.
    pub object_queue: Queue<Name>,
    pub node_queue: Queue<()>,
    pub ledger: Lock<Ledger>,
    /// By object, what this process knows its updater to have accepted last.
    pub accepted: Lock<BTreeMap<Uid, Arc<Backend>>>,
    /// The Services that wait for a port or a name that another holds.
    pub waiting: Lock<BTreeSet<Uid>>,
    ours: Lock<BTreeSet<Uid>>,
    /// By Service, its objects.
    owned: Lock<BTreeMap<Uid, BTreeSet<Uid>>>,
}

impl Board {
    pub fn new(cluster: &Arc<Cluster>) -> Self {
        let board = Self {
            services: Cache::new(cluster.clone()),
            objects: Cache::new(cluster.clone()),
            configs: Cache::within(cluster.clone(), Selection::namespace(range::NAMESPACE)),
            nodes: Cache::new(cluster.clone()),
            index: Arc::default(),
        };
        let [services, objects, configs, nodes] = [(); 4].map(|()| board.index.clone());
        board.services.subscribe(move |old, new| services.notice_service(old, new));
        board.objects.subscribe(move |old, new| objects.notice_object(old, new));
        board.configs.subscribe(move |_, _| configs.queue_all_services());
        board.nodes.subscribe(move |old, new| {
            if old.and_then(targets::address) != new.and_then(targets::address) {
                nodes.node_queue.add_after((), NODE_BURST);
            }
        });
        board
    }

    pub fn watches<'a>(&'a self, backoff: &'a Backoff) -> Vec<BoxFuture<'a, ()>> {
        vec![
            self.services.run(backoff).boxed(),
            self.objects.run(backoff).boxed(),
            self.configs.run(backoff).boxed(),
            self.nodes.run(backoff).boxed(),
        ]
    }

    /// Waits until the ledger knows every claim.
    pub async fn knows_claims(&self) {
        self.services.filled().await;
        self.objects.filled().await;
    }

    /// In order of name.
    pub fn objects_of(&self, service: &Service) -> Vec<Arc<Balancer>> {
        let owned = self.index.owned.lock();
        let uids = owned.get(&service.metadata.uid).into_iter().flatten();
        let mut objects: Vec<_> = uids.filter_map(|uid| self.objects.get(uid)).collect();
        objects.retain(|object| object.metadata.namespace == service.metadata.namespace);
        objects.sort_by(|a, b| a.metadata.name.cmp(&b.metadata.name));
        objects
    }
}

impl Index {
    pub fn queue_all_services(&self) {
        self.ours.lock().iter().for_each(|uid| self.service_queue.add(uid.clone()));
    }

    /// Replaces the claims of `source`, and wakes whoever may gain or lose by that.
    pub fn claim(&self, source: Source, claims: Vec<Claim>) {
        let mut ledger = self.ledger.lock();
        for changed in ledger.set(source, claims) {
            if !ledger.on_port(changed.port).any(|claim| claim.covers(&changed)) {
                self.queue_waiting();
            }
            for claim in ledger.on_port(changed.port) {
                claim.object().into_iter().for_each(|name| self.object_queue.add(name.clone()));
                let service = claim.service.iter().filter(|uid| Some(*uid) != changed.service.as_ref());
                service.for_each(|uid| self.service_queue.add(uid.clone()));
            }
        }
    }

    fn queue_waiting(&self) {
        self.waiting.lock().iter().for_each(|uid| self.service_queue.add(uid.clone()));
    }

    fn notice_service(&self, old: Option<&Service>, new: Option<&Service>) {
        let Some(service) = new.into_iter().chain(old).find(|service| service.is_of_our_class()) else {
            return;
        };
        let (uid, ours) = (&service.metadata.uid, new.filter(|new| new.is_of_our_class()));
        match ours {
            Some(_) => self.ours.lock().insert(uid.clone()),
            None => self.ours.lock().remove(uid),
        };
        self.claim(Source::Status(uid.clone()), ours.map(Claim::of_status).unwrap_or_default());
        self.service_queue.add(uid.clone());
    }

    fn notice_object(&self, old: Option<&Balancer>, new: Option<&Balancer>) {
        let Some(meta) = new.or(old).map(|object| &object.metadata) else { return };
        let (before, after) = (old.and_then(Balancer::owner), new.and_then(Balancer::owner));
        if before != after {
            self.transfer(&meta.uid, before, after);
        }
        if new.is_none() {
            self.accepted.lock().remove(&meta.uid);
            self.queue_waiting();
        }
        self.claim(Source::Object(meta.uid.clone()), new.map(Claim::of_object).unwrap_or_default());
        self.object_queue.add(meta.full_name());
        before.into_iter().chain(after).for_each(|uid| self.service_queue.add(uid.clone()));
    }

    fn transfer(&self, object: &Uid, from: Option<&Uid>, to: Option<&Uid>) {
        let mut owned = self.owned.lock();
        if let Some(from) = from
            && owned.get_mut(from).is_some_and(|objects| objects.remove(object) && objects.is_empty())
        {
            owned.remove(from);
        }
        if let Some(to) = to {
            owned.entry(to.clone()).or_default().insert(object.clone());
        }
    }
}
