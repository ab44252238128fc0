//! The project-wide lists. Each is fetched once for everyone who needs it, and indexed.

use std::collections::BTreeMap;
use std::sync::Arc;

use ipnet::IpNet;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::api::{Api, Collection, Error};
use super::custody::Balancers;
use super::instances::Servers;
use super::wire::{FloatingIp, Listener, Monitor, Pool};
use crate::runtime::moment::Moment;
use crate::runtime::shared::{Shared, Snapshot};

type Listed<T> = Result<Arc<Snapshot<T>>, Error>;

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

/// Each method returns a list whose request began after `since`.
pub struct Inventory {
    pub api: Api,
    balancers: Shared<Balancers, Error>,
    pools: Shared<ByParent<Pool>, Error>,
    listeners: Shared<ByParent<Listener>, Error>,
    monitors: Shared<ByParent<Monitor>, Error>,
    floating_ips: Shared<FloatingIps, Error>,
    servers: Shared<Servers, Error>,
}

impl Inventory {
    pub fn new(api: Api) -> Self {
        let (balancers, pools, listeners, monitors, floating_ips, servers) = Default::default();
        Self { api, balancers, pools, listeners, monitors, floating_ips, servers }
    }

    pub async fn balancers(&self, since: Moment) -> Listed<Balancers> {
        self.balancers.get(since, || self.fetch(Collection::Balancers, Balancers::new)).await
    }

    pub async fn pools(&self, since: Moment) -> Listed<ByParent<Pool>> {
        let index = |pools| ByParent::new(pools, |pool: &Pool| Some(pool.load_balancer.uuid));
        self.pools.get(since, || self.fetch(Collection::Pools, index)).await
    }

    /// By pool, or by load balancer for those that have lost their pool.
    pub async fn listeners(&self, since: Moment) -> Listed<ByParent<Listener>> {
        let index = |all| ByParent::new(all, |one: &Listener| Some(one.pool.or(one.load_balancer)?.uuid));
        self.listeners.get(since, || self.fetch(Collection::Listeners, index)).await
    }

    pub async fn monitors(&self, since: Moment) -> Listed<ByParent<Monitor>> {
        let index = |monitors| ByParent::new(monitors, |monitor: &Monitor| Some(monitor.pool.uuid));
        self.monitors.get(since, || self.fetch(Collection::Monitors, index)).await
    }

    pub async fn floating_ips(&self, since: Moment) -> Listed<FloatingIps> {
        let index = |all: Vec<FloatingIp>| {
            all.into_iter().map(|ip| (ip.network.trunc(), ip.load_balancer.map(|stub| stub.uuid))).collect()
        };
        self.floating_ips.get(since, || self.fetch(Collection::FloatingIps, index)).await
    }

    pub async fn servers(&self, since: Moment) -> Listed<Servers> {
        self.servers.get(since, || self.fetch(Collection::Servers, Servers::new)).await
    }

    async fn fetch<T: DeserializeOwned, I>(
        &self,
        collection: Collection,
        index: fn(Vec<T>) -> I,
    ) -> Result<I, Error> {
        self.api.list(collection).await.map(index)
    }
}
