//! The one loop, which derives the front Service's ports from all Services.
//!
//! Only the watch feeds the cache, and a write replaces only the version of the front that the cache shows. So the
//! sources are known at least as of that version, and however far the watch lags, no port is closed for want of news.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::Instant;
use tracing::{debug, info, warn};

use super::exposure::Exposure;
use super::options::Options;
use super::plan;
use super::service::{Port, Service};
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{Error, Selection};
use crate::runtime::context::Context;
use crate::runtime::lock::Lock;
use crate::runtime::object::{Object, Uid};
use crate::runtime::queue::Queue;

/// Changes this close together make one write, and so one round of work for the cloud.
const GATHER: Duration = Duration::from_millis(100);

pub struct Updater<'a> {
    context: &'a Context,
    options: Arc<Options>,
    services: Cache<Service>,
    queue: Arc<Queue<()>>,
    memory: Lock<Memory>,
}

#[derive(Default)]
struct Memory {
    failures: u32,
    /// What the last pass found, so that each thing is logged once.
    skipped: BTreeSet<(Uid, String)>,
    lacked_front: bool,
}

impl<'a> Updater<'a> {
    pub fn new(context: &'a Context, options: Options) -> Self {
        let (options, queue) = (Arc::new(options), Arc::new(Queue::default()));
        let selection = Selection::namespace(if options.is_namespaced { &options.namespace } else { "" });
        let narrowing = options.clone();
        let services = Cache::within(context.cluster.clone(), selection)
            .narrowed_by(move |service: &mut Service| service.narrow(&narrowing));
        let (judging, waking) = (options.clone(), queue.clone());
        services.subscribe(move |old, new| {
            let takes_part = |service: &Service| {
                judging.is_front(&service.metadata)
                    || service.metadata.annotation(&judging.expose_key).is_some()
            };
            if old.into_iter().chain(new).any(takes_part) {
                waking.add_after((), GATHER);
            }
        });
        Self { context, options, services, queue, memory: Lock::default() }
    }

    pub async fn watch(&self) {
        self.services.run(&self.context.watch_backoff).await;
    }

    pub async fn run(&self) {
        self.context.shutdown.run_until_cancelled(self.services.filled()).await;
        self.queue.add(());
        self.queue.run(1, &self.context.shutdown, |()| self.reconcile()).await;
    }

    async fn reconcile(&self) {
        let began = Instant::now();
        let outcome = self.pass().await;
        self.context.metrics.reconciled("nodeport", outcome.is_ok(), began.elapsed());
        let failures = &mut self.memory.lock().failures;
        match outcome {
            Ok(()) => *failures = 0,
            Err(error) => {
                if error.is_stale() {
                    debug!(%error, "the front Service changed meanwhile");
                } else {
                    warn!(%error, "cannot update the front Service");
                }
                self.queue.add_after((), self.context.backoff.fail(failures));
            }
        }
    }

    async fn pass(&self) -> Result<(), Error> {
        let sources =
            self.services.filter(|service| service.metadata.annotation(&self.options.expose_key).is_some());
        let exposure = Exposure::of(&self.options, sources.iter().map(Arc::as_ref));
        self.report(&exposure);
        let Some(front) = self.front() else { return Ok(()) };
        let Some(next) = plan::next_ports(&exposure.ports, &front.spec.ports) else { return Ok(()) };
        let written = self.write(&front, &next).await;
        // A server that is out of node ports, or of quota, allocates before it releases. Closing first makes room.
        if written.as_ref().is_err_and(|error| matches!(error.code(), Some(403 | 422 | 500)))
            && let Some(fewer) = plan::only_closing(&next, &front.spec.ports)
        {
            self.write(&front, &fewer).await?;
        }
        written
    }

    fn front(&self) -> Option<Arc<Service>> {
        let Options { namespace, name, .. } = &*self.options;
        let front = self.services.named(namespace, name).filter(|front| !front.metadata.is_deleting());
        let lacked_it = std::mem::replace(&mut self.memory.lock().lacked_front, front.is_none());
        if front.is_none() && !lacked_it {
            warn!(namespace, name, "waiting for the front Service to be created");
        }
        front
    }

    fn report(&self, exposure: &Exposure) {
        let mut memory = self.memory.lock();
        let known = std::mem::take(&mut memory.skipped);
        for (service, skip) in &exposure.skipped {
            let fact = (service.metadata.uid.clone(), skip.to_string());
            if !known.contains(&fact) {
                warn!(service = %service.metadata, "skipped: {skip}");
            }
            memory.skipped.insert(fact);
        }
        self.context.metrics.front_ports(exposure.ports.len(), exposure.skipped.len());
    }

    /// Upstream's RBAC allows no patch, so the whole object goes back as it came, with fields that we do not know.
    async fn write(&self, front: &Service, ports: &[Port]) -> Result<(), Error> {
        let (cluster, path) = (&self.context.cluster, front.path());
        let mut whole: Value = cluster.send(Method::GET, &path, None).await?;
        let is_as_cached =
            whole["metadata"]["resourceVersion"] == front.metadata.resource_version.to_string();
        let Some(spec) = whole.get_mut("spec").and_then(Value::as_object_mut).filter(|_| is_as_cached) else {
            debug!("waiting for the watch to show the front Service as it is");
            return Ok(());
        };
        spec.insert("ports".into(), json!(ports));
        cluster.send::<IgnoredAny>(Method::PUT, &path, Some(&whole)).await?;
        let (before, after) = (numbers(&front.spec.ports), numbers(ports));
        let (opened, closed) = (after.difference(&before), before.difference(&after));
        info!(opened = ?Vec::from_iter(opened), closed = ?Vec::from_iter(closed), "updated the front Service");
        Ok(())
    }
}

fn numbers(ports: &[Port]) -> BTreeSet<u16> {
    ports.iter().map(|port| port.port).collect()
}
