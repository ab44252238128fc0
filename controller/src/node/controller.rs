//! The loop over Nodes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::object::{Node, SHUTDOWN};
use super::{Instance, Instances, ProjectError, patches};
use crate::runtime::cache::Cache;
use crate::runtime::ccm::Options;
use crate::runtime::cluster::{self, Part};
use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::host::BoxError;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
use crate::runtime::queue::Queue;

const WORKERS: usize = 32;
const INITIALISER: &str = "cloud-node-controller";
const MONITOR: &str = "cloud-node-lifecycle-controller";

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Provider(#[from] BoxError),
    #[error(transparent)]
    ProvidedIp(#[from] patches::UnknownProvidedIp),
    #[error(transparent)]
    Project(#[from] ProjectError),
    #[error("no server matches the Node")]
    NoInstance,
}

#[derive(Clone, Copy)]
struct Tracked {
    /// What the provider said before this is too old to act on.
    since: Moment,
    failures: u32,
}

#[derive(Default)]
struct Inbox {
    queue: Queue<Uid>,
    tracked: Lock<BTreeMap<Uid, Tracked>>,
}

pub struct Controller<'a, P> {
    context: &'a Context,
    options: &'a Options,
    nodes: &'a Cache<Node>,
    provider: &'a P,
    inbox: Arc<Inbox>,
}

impl<'a, P: Instances> Controller<'a, P> {
    pub fn new(context: &'a Context, options: &'a Options, nodes: &'a Cache<Node>, provider: &'a P) -> Self {
        let inbox = Arc::new(Inbox::default());
        let subscriber = inbox.clone();
        nodes.subscribe(move |old, new| subscriber.notice(old, new));
        Self { context, options, nodes, provider, inbox }
    }

    pub async fn run(&self) {
        self.inbox.queue.run(WORKERS, &self.context.shutdown, |uid| self.process(uid)).await;
    }

    async fn process(&self, uid: Uid) {
        let tracked = self.inbox.tracked.lock().get(&uid).copied();
        let (Some(node), Some(tracked)) = (self.nodes.get(&uid), tracked) else { return };
        let (began, period) = (Moment::now(), self.period(&node));
        let result = self.reconcile(node.clone(), tracked.since.max(Moment::ago(period / 2))).await;
        self.context.metrics.reconciled("node", result.is_ok(), began.instant().elapsed());
        let mut all = self.inbox.tracked.lock();
        let Some(tracked) = all.get_mut(&uid) else { return };
        let delay = match result {
            Ok(()) => {
                tracked.failures = 0;
                period
            }
            Err(error) => {
                if !matches!(&error, Error::Cluster(error) if error.is_stale()) {
                    tracing::warn!(node = %node.metadata, %error, "could not sync the Node");
                }
                tracked.since = tracked.since.max(began);
                self.context.backoff.fail(&mut tracked.failures).min(period)
            }
        };
        self.inbox.queue.add_at(uid, Instant::now() + delay);
    }

    /// How often the Node is compared with its machine.
    fn period(&self, node: &Node) -> Duration {
        let monitored = self.options.controllers.node_lifecycle && !node.is_ready();
        let period = match monitored {
            true => self.options.node_monitor_period,
            false => self.options.node_status_update_frequency,
        };
        period.min(self.options.resync_period)
    }

    async fn reconcile(&self, mut node: Arc<Node>, since: Moment) -> Result<(), Error> {
        let enabled = self.options.controllers;
        if enabled.node_lifecycle && node.is_ready() && node.has_taint(SHUTDOWN) {
            node = self.nodes.patch(&node, Part::Main, patches::without_taint(&node, SHUTDOWN)).await?;
        }
        let known = self.provider.recognises(&node.spec.provider_id);
        let initialise = enabled.node && node.is_uninitialised();
        let monitor = enabled.node_lifecycle && known && !node.is_ready();
        if !(initialise || monitor || enabled.node && known) {
            return Ok(());
        }
        let Some(instance) = self.provider.find(&node, since).await? else {
            return match (monitor, initialise) {
                (true, _) => self.delete_if_gone(&node, since).await,
                (_, true) => Err(Error::NoInstance),
                _ => Ok(()),
            };
        };
        if known {
            self.context.project.accept();
        } else if initialise {
            // A stale list may show the server that had this name before, and a provider ID cannot be changed.
            let mut matched = Node::clone(&node);
            matched.spec.provider_id.clone_from(&instance.provider_id);
            if self.provider.is_gone(&matched).await? {
                return Err(Error::NoInstance);
            }
        }
        if monitor && instance.stopped && !node.has_taint(SHUTDOWN) {
            node = self.nodes.patch(&node, Part::Main, patches::with_shutdown_taint(&node)).await?;
        }
        if enabled.node {
            self.describe(node, &instance).await?;
        }
        Ok(())
    }

    /// The taint goes last, so that no pod starts on a Node without addresses.
    async fn describe(&self, mut node: Arc<Node>, instance: &Instance) -> Result<(), Error> {
        if let Some(patch) = patches::addresses(&node, instance)? {
            node = self.nodes.patch(&node, Part::Status, patch).await?;
        }
        if node.is_uninitialised() {
            self.nodes.patch(&node, Part::Main, patches::initialise(&node, instance)).await?;
            self.context.events.record(
                INITIALISER,
                &*node,
                Event::normal("Synced", "The Node is initialised"),
            );
        } else if let Some(patch) = patches::labels(&node) {
            self.nodes.patch(&node, Part::Main, patch).await?;
        }
        Ok(())
    }

    async fn delete_if_gone(&self, node: &Node, since: Moment) -> Result<(), Error> {
        self.context.project.verify(self.provider, self.nodes, since).await?;
        if node.metadata.is_deleting() || !self.provider.is_gone(node).await? {
            return Ok(());
        }
        let record = |event| self.context.events.record(MONITOR, node, event);
        record(Event::normal("DeletingNode", "Deleting the Node, because its server no longer exists"));
        let deleted = self.nodes.delete(node).await;
        if let Some(error) = deleted.as_ref().err().filter(|error| !error.is_stale()) {
            record(Event::warning("DeletingNodeFailed", &error.to_string()));
        }
        Ok(deleted?)
    }
}

impl Inbox {
    fn notice(&self, old: Option<&Node>, new: Option<&Node>) {
        let mut all = self.tracked.lock();
        let Some(new) = new else {
            all.retain(|uid, _| old.is_none_or(|old| old.metadata.uid != *uid));
            return;
        };
        let (meta, now) = (&new.metadata, Moment::now());
        let tracked = all.entry(meta.uid.clone()).or_insert(Tracked { since: now, failures: 0 });
        if let Some(old) = old {
            let same_meta =
                old.metadata.labels == meta.labels && old.metadata.annotations == meta.annotations;
            if same_meta && old.spec == new.spec && old.status == new.status {
                return;
            }
            // Only these hint at a change in the machine. Our own writes do not.
            if old.is_ready() && !new.is_ready() || !old.is_uninitialised() && new.is_uninitialised() {
                tracked.since = now;
            }
        }
        self.queue.add(meta.uid.clone());
    }
}
