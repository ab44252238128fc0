//! What both loops see: the caches, what follows from them, and the queues that their changes feed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::allocator::{Claim, PortAllocator, Source};
use super::backend::{Backend, Intent};
use super::credentials::Credentials;
use super::resources::{Balancer, Config};
use super::service::Service;
use super::targets::Candidate;
use super::{place, range};
use crate::node::Node;
use crate::runtime::backoff::Backoff;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{Cluster, Selection};
use crate::runtime::lock::Lock;
use crate::runtime::object::{Name, Uid};
use crate::runtime::queue::Queue;
use crate::service::endpoints::Endpoints;

/// Node changes this close together cause one push.
const NODE_BURST: Duration = Duration::from_millis(300);

type FollowsPods = bool;

pub struct Stores {
    pub services: Cache<Service>,
    pub objects: Cache<Balancer>,
    pub configs: Cache<Config>,
    pub nodes: Cache<Node>,
    pub endpoints: Endpoints,
    pub index: Arc<Index>,
}

#[derive(Default)]
pub struct Index {
    /// Whether a hand-written object may have a DNS name as a target.
    pub allows_names: bool,
    pub service_queue: Queue<Uid>,
    /// By name, because an object and its later namesake have one backend.
    pub object_queue: Queue<Name>,
    pub node_queue: Queue<()>,
    pub ports: Lock<PortAllocator>,
    pub credentials: Lock<Credentials>,
    /// By object, what the plan for its Service asks.
    intents: Lock<BTreeMap<Uid, Intent>>,
    /// By object, what this process knows its updater to have accepted last.
    pub accepted: Lock<BTreeMap<Uid, Arc<Backend>>>,
    /// The Services that wait for a port or a name that another holds.
    pub waiting: Lock<BTreeSet<Uid>>,
    ours: Lock<BTreeMap<Name, (Uid, FollowsPods)>>,
    /// By Service, its objects.
    owned: Lock<BTreeMap<Uid, BTreeSet<Uid>>>,
}

impl Stores {
    pub fn new(cluster: &Arc<Cluster>, allows_names: bool) -> Self {
        let index = Arc::new(Index { allows_names, ..Index::default() });
        let [services, objects, configs, nodes, pods] = [(); 5].map(|()| index.clone());
        let stores = Self {
            services: Cache::new(cluster.clone()),
            objects: Cache::new(cluster.clone()),
            configs: Cache::within(cluster.clone(), Selection::namespace(range::NAMESPACE)),
            nodes: Cache::new(cluster.clone()),
            endpoints: Endpoints::new(cluster.clone(), move |service| pods.notice_pods(service)),
            index,
        };
        stores.services.subscribe(move |old, new| services.notice_service(old, new));
        stores.objects.subscribe(move |old, new| objects.notice_object(old, new));
        stores.configs.subscribe(move |old, new| configs.notice_config(old, new));
        stores.nodes.subscribe(move |old, new| {
            if old.map(Candidate::of) != new.map(Candidate::of) {
                nodes.node_queue.add_after((), NODE_BURST);
            }
        });
        stores
    }

    pub fn watches<'a>(&'a self, backoff: &'a Backoff) -> Vec<BoxFuture<'a, ()>> {
        vec![
            self.services.run(backoff).boxed(),
            self.objects.run(backoff).boxed(),
            self.configs.run(backoff).boxed(),
            self.nodes.run(backoff).boxed(),
            self.endpoints.watch(backoff).boxed(),
        ]
    }

    /// Waits until every claim on a port, and every credential, is known.
    pub async fn filled(&self) {
        self.configs.filled().await;
        self.services.filled().await;
        self.objects.filled().await;
    }

    /// If so the status is ours, and holds its ports while their objects are made again.
    pub fn shows_configured_host(&self, service: &Service) -> bool {
        let is_shown =
            |config: &Config| place::host(&config.spec.host).is_ok_and(|host| service.shows_host(&host));
        !self.configs.filter(is_shown).is_empty()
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
        self.ours.lock().values().for_each(|(uid, _)| self.service_queue.add(uid.clone()));
    }

    pub fn intent(&self, object: &Balancer) -> Option<Intent> {
        self.intents.lock().get(&object.metadata.uid).cloned()
    }

    pub fn instruct(&self, object: &Balancer, intent: Intent) {
        if self.intents.lock().insert(object.metadata.uid.clone(), intent.clone()) != Some(intent) {
            self.object_queue.add(object.metadata.full_name());
        }
    }

    pub fn accept(&self, object: &Balancer, backend: Option<Arc<Backend>>) {
        let (mut accepted, uid) = (self.accepted.lock(), &object.metadata.uid);
        let Some(backend) = backend else { return drop(accepted.remove(uid)) };
        if accepted.insert(uid.clone(), backend.clone()) != Some(backend) {
            object.owner().into_iter().for_each(|service| self.service_queue.add(service.clone()));
        }
    }

    /// Replaces the claims of `source`, and wakes whoever may gain or lose by that.
    pub fn claim(&self, source: Source, claims: Vec<Claim>) {
        let mut ports = self.ports.lock();
        for changed in ports.set(source, claims) {
            if !ports.on_port(changed.port).any(|claim| claim.covers(&changed)) {
                self.queue_waiting();
            }
            for claim in ports.on_port(changed.port) {
                claim.object().into_iter().for_each(|name| self.object_queue.add(name.clone()));
                let service = claim.service.iter().filter(|uid| Some(*uid) != changed.service.as_ref());
                service.for_each(|uid| self.service_queue.add(uid.clone()));
            }
        }
    }

    fn queue_waiting(&self) {
        self.waiting.lock().iter().for_each(|uid| self.service_queue.add(uid.clone()));
    }

    fn notice_pods(&self, service: &Name) {
        if let Some((uid, true)) = self.ours.lock().get(service) {
            self.service_queue.add(uid.clone());
        }
    }

    fn notice_config(&self, old: Option<&Config>, new: Option<&Config>) {
        let Some(config) = new.or(old) else { return };
        self.credentials.lock().notice_config(&config.metadata.uid, new);
        self.queue_all_services();
    }

    fn notice_service(&self, old: Option<&Service>, new: Option<&Service>) {
        let Some(service) = new.into_iter().chain(old).find(|service| service.is_of_our_class()) else {
            return;
        };
        let (uid, ours) = (&service.metadata.uid, new.filter(|new| new.is_of_our_class()));
        let name = service.metadata.full_name();
        match ours {
            Some(ours) => self.ours.lock().insert(name, (uid.clone(), ours.is_local())),
            None => self.ours.lock().remove(&name),
        };
        self.claim(Source::Status(uid.clone()), ours.map(Claim::of_status).unwrap_or_default());
        self.service_queue.add(uid.clone());
    }

    fn notice_object(&self, old: Option<&Balancer>, new: Option<&Balancer>) {
        let Some(meta) = new.or(old).map(|object| &object.metadata) else { return };
        let (before, after) = (old.and_then(Balancer::owner), new.and_then(Balancer::owner));
        if before != after {
            self.transfer(&meta.uid, before, after);
            self.intents.lock().remove(&meta.uid);
        }
        self.credentials.lock().notice_object(&meta.uid, new);
        if new.is_none() {
            self.accepted.lock().remove(&meta.uid);
            self.queue_waiting();
        }
        self.claim(
            Source::Object(meta.uid.clone()),
            new.map(|new| Claim::of_object(new, self.allows_names)).unwrap_or_default(),
        );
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
