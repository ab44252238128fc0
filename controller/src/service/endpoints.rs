//! Which nodes have a Service's pods. Under the policy `Local`, a load balancer without health checks needs this.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::runtime::backoff::Backoff;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{Cluster, Error};
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::{Meta, Name, Object, Uid};

const SERVICE_NAME: &str = "kubernetes.io/service-name";

/// The best that any pod on a node does, the best last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readiness {
    /// It is terminating and still answers. kube-proxy uses it when the node has no other.
    Draining,
    Ready,
}

/// By the node's name.
pub type PodNodes = BTreeMap<Arc<str>, Readiness>;

#[derive(Clone, Deserialize)]
struct EndpointSlice {
    metadata: Meta,
    endpoints: Option<Vec<Endpoint>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Endpoint {
    node_name: Option<Arc<str>>,
    #[serde(default)]
    conditions: Conditions,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Conditions {
    ready: Option<bool>,
    serving: Option<bool>,
}

type BySlice = BTreeMap<Uid, Vec<Endpoint>>;

pub struct Endpoints {
    slices: Cache<EndpointSlice>,
    by_service: Arc<Lock<BTreeMap<Name, BySlice>>>,
    /// Nothing is listed until a Service needs it.
    needed: CancellationToken,
}

impl Endpoints {
    /// `changed` is told the name of each Service whose pods have moved.
    pub fn new(cluster: Arc<Cluster>, changed: impl Fn(&Name) + Send + Sync + 'static) -> Self {
        let this =
            Self { slices: Cache::new(cluster), by_service: Arc::default(), needed: Default::default() };
        let by_service = this.by_service.clone();
        this.slices.subscribe(move |old, new| {
            if old.map(|old| (old.service(), &old.endpoints))
                == new.map(|new| (new.service(), &new.endpoints))
            {
                return;
            }
            for (slice, is_new) in [(old, false), (new, true)] {
                let Some((slice, service)) = slice.and_then(|slice| Some((slice, slice.service()?))) else {
                    continue;
                };
                let mut all = by_service.lock();
                let slices = all.entry(service.clone()).or_default();
                if is_new {
                    slices.insert(slice.metadata.uid.clone(), slice.endpoints.clone().unwrap_or_default());
                } else if slices.remove(&slice.metadata.uid).is_some() && slices.is_empty() {
                    all.remove(&service);
                }
                changed(&service);
            }
        });
        this
    }

    pub async fn watch(&self, backoff: &Backoff) {
        self.needed.cancelled().await;
        self.slices.run(backoff).await;
    }

    /// Makes a request only until the first list has succeeded.
    pub async fn of(&self, service: &Name) -> Result<PodNodes, Error> {
        self.needed.cancel();
        if self.slices.filled().now_or_never().is_none() {
            self.slices.refresh(Moment::now()).await?;
        }
        let (all, mut nodes) = (self.by_service.lock(), PodNodes::new());
        for endpoint in all.get(service).into_iter().flat_map(BTreeMap::values).flatten() {
            if let (Some(node), Some(readiness)) = (&endpoint.node_name, endpoint.conditions.readiness()) {
                nodes
                    .entry(node.clone())
                    .and_modify(|best| *best = readiness.max(*best))
                    .or_insert(readiness);
            }
        }
        Ok(nodes)
    }
}

impl Conditions {
    /// The API defines an unset `ready` as true.
    fn readiness(&self) -> Option<Readiness> {
        match (self.ready, self.serving) {
            (None | Some(true), _) => Some(Readiness::Ready),
            (_, Some(true)) => Some(Readiness::Draining),
            _ => None,
        }
    }
}

impl EndpointSlice {
    fn service(&self) -> Option<Name> {
        Some((self.metadata.namespace.clone(), self.metadata.labels.get(SERVICE_NAME)?.as_str().into()))
    }
}

impl Object for EndpointSlice {
    const API_VERSION: &str = "discovery.k8s.io/v1";
    const KIND: &str = "EndpointSlice";
    const PLURAL: &str = "endpointslices";

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn trim(&mut self) {
        self.metadata.labels.retain(|key, _| key == SERVICE_NAME);
        self.metadata.annotations.clear();
        self.metadata.owner_references = Vec::new();
        if let Some(endpoints) = &mut self.endpoints {
            endpoints.sort();
            endpoints.dedup();
            endpoints.shrink_to_fit();
        }
    }
}
