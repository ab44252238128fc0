//! All Services of the cluster, and our part in them.

use std::sync::Arc;

use serde_json::json;

use super::scope::Scope;
use super::{Failure, Goal, Service};
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{Cluster, Part};
use crate::runtime::object::Uid;

pub struct Services {
    pub cache: Cache<Service>,
    pub scope: Scope,
    stamp: (&'static str, &'static str),
}

impl Services {
    pub fn new(cluster: Arc<Cluster>, class: Option<String>, stamp: (&'static str, &'static str)) -> Self {
        let (cache, scope) = (Cache::new(cluster), Scope::new(class, stamp.0));
        let subscriber = scope.clone();
        cache.subscribe(move |old, new| subscriber.notice(old, new));
        Self { cache, scope, stamp }
    }

    /// Serves nothing, and only frees the finalizer of a Service that no longer asks for a load balancer.
    pub fn only_releasing(mut self) -> Self {
        self.scope.only_releases = true;
        self
    }

    /// Puts the finalizer back on a Service that may yet ask us for a load balancer again, so that what it left is
    /// released in the orderly way. Returns whether there is such a Service.
    ///
    /// What it left also shows that a finalizer in doubt is ours. The stamp keeps that known once the rest is gone.
    pub async fn rebind(&self, uid: &str) -> Result<bool, Failure> {
        if let Some(service) = self.cache.get(uid).filter(|service| self.scope.is_in_doubt(service)) {
            let patch = json!({"metadata": {"annotations": {self.stamp.0: self.stamp.1}}});
            self.cache.patch(&service, Part::Main, patch).await?;
            return Ok(true);
        }
        let lapsed = |service: &Arc<Service>| !service.is_load_balancer() && !service.metadata.is_deleting();
        let Some(service) = self.cache.get(uid).filter(lapsed) else { return Ok(false) };
        if !self.scope.is_bound(&service) {
            let finalizers: Vec<_> =
                service.metadata.finalizers.iter().chain([&self.scope.finalizer]).collect();
            self.cache.patch(&service, Part::Main, json!({"metadata": {"finalizers": finalizers}})).await?;
        }
        Ok(true)
    }

    /// Given that the scope covers the Service.
    pub(super) fn goal_for(&self, service: Arc<Service>) -> Goal {
        if self.scope.wants(&service) { Goal::Serve(service) } else { Goal::Release(service) }
    }

    /// The Service that every cluster has. It gets the Events that concern no other.
    pub(super) fn anchor(&self) -> Option<Arc<Service>> {
        self.cache.named("default", "kubernetes")
    }

    /// Tells this cluster from others. Upstream's RBAC cannot read the customary `kube-system` Namespace.
    pub fn cluster_id(&self) -> Result<Uid, Failure> {
        let service = self.anchor();
        let missing = || {
            Failure::Provider("the Service default/kubernetes, which names the cluster, is missing".into())
        };
        service.map(|service| service.metadata.uid.clone()).ok_or_else(missing)
    }
}
