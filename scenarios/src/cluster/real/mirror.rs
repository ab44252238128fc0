//! Watches a real cluster, and reports its changes as the in-memory server would.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures::StreamExt;
use http::{Method, Request};
use lbsim_fakecloud::faults::{Backend, BoxError};
use lbsim_fakecloud::kubernetes::{ObjectChange, Observer};
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tower::ServiceExt;

use crate::cluster::WatchedKind;
use crate::cluster::client::{ApiError, Client};
use crate::model::text;

/// What the checks compare with the cloud, beside a provider's own kinds.
const COMPARED: [WatchedKind; 2] = [("Service", "/api/v1/services"), ("Node", "/api/v1/nodes")];
const OTHERS: [WatchedKind; 11] = [
    ("Event", "/api/v1/events"),
    ("Pod", "/api/v1/pods"),
    ("Deployment", "/apis/apps/v1/deployments"),
    ("DaemonSet", "/apis/apps/v1/daemonsets"),
    ("StatefulSet", "/apis/apps/v1/statefulsets"),
    ("ReplicaSet", "/apis/apps/v1/replicasets"),
    ("ReplicationController", "/api/v1/replicationcontrollers"),
    ("PodDisruptionBudget", "/apis/policy/v1/poddisruptionbudgets"),
    ("HorizontalPodAutoscaler", "/apis/autoscaling/v2/horizontalpodautoscalers"),
    ("Endpoints", "/api/v1/endpoints"),
    ("EndpointSlice", "/apis/discovery.k8s.io/v1/endpointslices"),
];
const RETRY: Duration = Duration::from_millis(20);
/// A cluster that never stands still cannot be caught up with, and fails to settle anyway.
const CATCH_UP_TRIES: usize = 100;

type Objects = BTreeMap<String, Arc<Value>>;

pub struct Mirror {
    feeds: Vec<Arc<Feed>>,
    first_compared: usize,
    tasks: JoinSet<()>,
}

struct Feed {
    kind: &'static str,
    path: &'static str,
    client: Client,
    observer: Observer,
    /// By UID.
    known: Mutex<Objects>,
}

impl Mirror {
    /// Returns once what is there has been reported, but for Events, which belong to earlier runs.
    pub async fn start(server: Backend, observer: Observer, own: &[WatchedKind]) -> Result<Self, ApiError> {
        let others = OTHERS.iter().filter(|kind| !own.contains(kind));
        let mut mirror =
            Self { feeds: Vec::new(), first_compared: others.clone().count(), tasks: JoinSet::new() };
        for &(kind, path) in others.chain(&COMPARED).chain(own) {
            let client = Client::new(server.clone());
            let feed =
                Arc::new(Feed { kind, path, client, observer: observer.clone(), known: Mutex::default() });
            let (objects, version) = feed.list().await?;
            if kind == "Event" {
                *feed.known() = objects;
            } else {
                feed.replace(objects);
            }
            mirror.run_beside(feed.clone().follow(version));
            mirror.feeds.push(feed);
        }
        Ok(mirror)
    }

    /// Runs `task` for as long as the mirror lasts.
    pub fn run_beside(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    /// With `has_workloads`, also for what pods are modelled from.
    pub async fn catch_up(&self, has_workloads: bool) -> Result<(), ApiError> {
        for feed in &self.feeds[if has_workloads { 1 } else { self.first_compared }..] {
            for _ in 0..CATCH_UP_TRIES {
                let (objects, _) = feed.list().await?;
                if objects.values().map(version_of).eq(feed.known().values().map(version_of)) {
                    break;
                }
                sleep(RETRY).await;
            }
        }
        Ok(())
    }
}

impl Feed {
    async fn follow(self: Arc<Self>, mut version: String) {
        loop {
            // However the watch ends, a list makes up for what it missed.
            let _ = self.watch(&version).await;
            sleep(RETRY).await;
            if let Ok((objects, listed_at)) = self.list().await {
                self.replace(objects);
                version = listed_at;
            }
        }
    }

    async fn list(&self) -> Result<(Objects, String), ApiError> {
        let mut list = self.client.call(Method::GET, self.path, None).await?;
        let items =
            list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
        let objects = items.into_iter().map(|item| (text(&item["metadata"]["uid"]).into(), Arc::new(item)));
        Ok((objects.collect(), text(&list["metadata"]["resourceVersion"]).into()))
    }

    async fn watch(&self, version: &str) -> Result<(), BoxError> {
        let request =
            Request::get(format!("{}?watch=true&resourceVersion={version}", self.path)).body(Body::empty())?;
        let mut chunks = self.client.server().oneshot(request).await?.into_body().into_data_stream();
        let mut buffer = Vec::new();
        while let Some(chunk) = chunks.next().await {
            buffer.extend(chunk?);
            while let Some(end) = buffer.iter().position(|byte| *byte == b'\n') {
                let mut event: Value = serde_json::from_slice(buffer.drain(..=end).as_slice())?;
                let object = Arc::new(event.get_mut("object").map(Value::take).unwrap_or_default());
                match text(&event["type"]) {
                    "ADDED" | "MODIFIED" => self.report(object, false),
                    "DELETED" => self.report(object, true),
                    _ => return Ok(()),
                }
            }
        }
        Ok(())
    }

    fn replace(&self, objects: Objects) {
        let before = self.known().clone();
        for (_, gone) in before.iter().filter(|(uid, _)| !objects.contains_key(*uid)) {
            self.report(gone.clone(), true);
        }
        for (uid, object) in objects {
            if before.get(&uid).map(version_of) != Some(version_of(&object)) {
                self.report(object, false);
            }
        }
    }

    fn report(&self, object: Arc<Value>, deleted: bool) {
        let metadata = &object["metadata"];
        let uid = text(&metadata["uid"]).to_owned();
        match deleted {
            true => self.known().remove(&uid),
            false => self.known().insert(uid, object.clone()),
        };
        let (name, namespace) =
            (text(&metadata["name"]).into(), metadata["namespace"].as_str().map(String::from));
        (self.observer)(ObjectChange { kind: self.kind.into(), namespace, name, object, deleted });
    }

    fn known(&self) -> MutexGuard<'_, Objects> {
        self.known.lock()
    }
}

fn version_of(object: &Arc<Value>) -> &str {
    text(&object["metadata"]["resourceVersion"])
}
