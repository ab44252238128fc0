//! The project-wide lists. Each is fetched once for everyone who needs it, and indexed.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use uuid::Uuid;

use super::api::{Api, Collection, Error};
use super::instances::Servers;
use super::wire::{Balancer, FloatingIp, Listener, Monitor, Pool, Server};
use crate::runtime::listing::Listing;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::shared::{Shared, Snapshot};
use crate::service::Failure;

const SINGLE_POLLS_MAX: usize = 4;
const POLL_MEMORY: Duration = Duration::from_secs(60);

pub type Listed<T> = Arc<Snapshot<Index<T>>>;

/// The items of a list that could be read, and the text of the others.
pub struct Index<T> {
    items: T,
    unreadable: Vec<String>,
}

impl<T> Deref for Index<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.items
    }
}

impl<T> Index<T> {
    /// An unreadable item matters only to those whom it mentions.
    pub fn check_readable(&self, id: impl ToString) -> Result<(), Failure> {
        match self.unreadable.iter().any(|item| item.contains(&id.to_string())) {
            true => Err(Failure::Provider(
                format!("cloudscale lists an unreadable item of {}", id.to_string()).into(),
            )),
            false => Ok(()),
        }
    }
}

pub struct Balancers {
    by_id: BTreeMap<Uuid, Arc<Balancer>>,
    by_mark: BTreeMap<String, Vec<Arc<Balancer>>>,
}

impl Balancers {
    fn new(balancers: Vec<Balancer>) -> Self {
        let mut all = Self { by_id: BTreeMap::new(), by_mark: BTreeMap::new() };
        for balancer in balancers.into_iter().map(Arc::new) {
            if let Some(uid) = balancer.marked_uid() {
                all.by_mark.entry(uid.into()).or_default().push(balancer.clone());
            }
            all.by_id.insert(balancer.uuid, balancer);
        }
        all
    }

    pub fn get(&self, id: Uuid) -> Option<&Arc<Balancer>> {
        self.by_id.get(&id)
    }

    pub fn marked(&self, uid: &str) -> &[Arc<Balancer>] {
        self.by_mark.get(uid).map_or(&[], Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Balancer>> {
        self.by_id.values()
    }
}

/// Resources by the UUID of their parent.
pub struct ByParent<T>(BTreeMap<Uuid, Vec<T>>);

impl<T> ByParent<T> {
    fn new(items: Vec<T>, parent: fn(&T) -> Option<Uuid>) -> Self {
        let mut groups = BTreeMap::<_, Vec<T>>::new();
        for item in items {
            if let Some(parent) = parent(&item) {
                groups.entry(parent).or_default().push(item);
            }
        }
        Self(groups)
    }

    pub fn of(&self, parent: Uuid) -> &[T] {
        self.0.get(&parent).map_or(&[], Vec::as_slice)
    }
}

/// The load balancer, if any, that each floating IP is on.
pub type FloatingIps = BTreeMap<IpNet, Option<Uuid>>;
type Lookup = Arc<Shared<Option<Server>, Error>>;

/// Each method returns a list that began after `since`, and after the last write of `owner`.
pub struct Inventory {
    pub api: Api,
    pub balancers: Listing<Index<Balancers>>,
    pools: Listing<Index<ByParent<Pool>>>,
    listeners: Listing<Index<ByParent<Listener>>>,
    monitors: Listing<Index<ByParent<Monitor>>>,
    pub floating_ips: Listing<Index<FloatingIps>>,
    servers: Listing<Index<Servers>>,
    /// The requests for servers that the latest list lacks.
    lookups: Lock<BTreeMap<Uuid, Lookup>>,
    /// When the server of each unready Node was last asked about.
    polled: Lock<BTreeMap<Uuid, Instant>>,
}

impl Inventory {
    pub fn new(api: Api) -> Self {
        let (balancers, pools, listeners, monitors, floating_ips, servers, lookups, polled) =
            Default::default();
        Self { api, balancers, pools, listeners, monitors, floating_ips, servers, lookups, polled }
    }

    pub async fn balancers(&self, owner: &str, since: Moment) -> Result<Listed<Balancers>, Error> {
        self.balancers.read(owner, since, || self.fetch(Collection::Balancers, Balancers::new)).await
    }

    pub async fn pools(&self, owner: &str, since: Moment) -> Result<Listed<ByParent<Pool>>, Error> {
        let index = |pools| ByParent::new(pools, |pool: &Pool| Some(pool.load_balancer.uuid));
        self.pools.read(owner, since, || self.fetch(Collection::Pools, index)).await
    }

    /// By pool, or by load balancer for those that have lost their pool.
    pub async fn listeners(&self, owner: &str, since: Moment) -> Result<Listed<ByParent<Listener>>, Error> {
        let index = |all| ByParent::new(all, |one: &Listener| Some(one.pool.or(one.load_balancer)?.uuid));
        self.listeners.read(owner, since, || self.fetch(Collection::Listeners, index)).await
    }

    pub async fn monitors(&self, owner: &str, since: Moment) -> Result<Listed<ByParent<Monitor>>, Error> {
        let index = |monitors| ByParent::new(monitors, |monitor: &Monitor| Some(monitor.pool.uuid));
        self.monitors.read(owner, since, || self.fetch(Collection::Monitors, index)).await
    }

    /// A write to one child can change the others: a pool takes its listeners and monitor with it.
    pub fn expire_children(&self, owner: &str) {
        self.pools.expire(owner);
        self.listeners.expire(owner);
        self.monitors.expire(owner);
    }

    pub async fn floating_ips(&self, owner: &str, since: Moment) -> Result<Listed<FloatingIps>, Error> {
        let index = |all: Vec<FloatingIp>| {
            all.into_iter().map(|ip| (ip.network.trunc(), ip.load_balancer.map(|stub| stub.uuid))).collect()
        };
        self.floating_ips.read(owner, since, || self.fetch(Collection::FloatingIps, index)).await
    }

    pub async fn servers(&self, since: Moment) -> Result<Listed<Servers>, Error> {
        let fetch = || {
            self.lookups.lock().clear();
            self.fetch(Collection::Servers, Servers::new)
        };
        self.servers.read_any(since, fetch).await
    }

    /// Asks for one server, once for each list. `None` is the API's own 404.
    pub async fn server(&self, id: Uuid, since: Moment) -> Result<Option<Server>, Error> {
        let lookup = self.lookups.lock().entry(id).or_default().clone();
        Ok(Option::clone(&**lookup.get(since, || self.api.get(Collection::Servers, id)).await?))
    }

    /// Whether to ask for the server of an unready Node by its id. For many such Nodes, one list costs less.
    pub fn polls_singly(&self, id: Uuid) -> bool {
        let mut polled = self.polled.lock();
        polled.insert(id, Instant::now());
        polled.retain(|_, at| at.elapsed() < POLL_MEMORY);
        polled.len() <= SINGLE_POLLS_MAX
    }

    async fn fetch<T: DeserializeOwned, I>(
        &self,
        collection: Collection,
        index: fn(Vec<T>) -> I,
    ) -> Result<Index<I>, Error> {
        let list = self.api.list(collection).await?;
        Ok(Index { items: index(list.items), unreadable: list.unreadable })
    }
}
