//! The loop that gives each Node a BGP session, annotates it, and remembers its peers.

mod annotations;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::api::metal::{Device, Neighbor};
use super::config::{Mode, PeerStyle, Speaker};
use super::instances::device_id;
use super::project::Project;
use crate::node::Node;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{self, Part};
use crate::runtime::events::Event;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
use crate::runtime::queue::Queue;
use crate::service::Failure;

const WORKERS: usize = 32;
const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
const RETRY: Duration = Duration::from_secs(5);
const COMPONENT: &str = "bgp-controller";

pub const HOSTNAME: &str = "kubernetes.io/hostname";

/// A Node that should peer.
pub struct BgpNode {
    pub name: Arc<str>,
    /// `None` until the API has answered, so that what is configured must stay.
    pub neighbor: Option<Arc<Neighbor>>,
}

/// Stands in for the API server's refusal of an object with a BGP password. It may quote that in any encoding, or in part.
pub fn withheld(error: &cluster::Error, what: &str) -> Option<String> {
    let code = error.code()?;
    Some(format!(
        "Kubernetes answered {code} to a write of {what}; its words are left out, as they may quote a BGP password"
    ))
}

#[derive(Clone)]
struct Tracked {
    since: Moment,
    /// The last answer, and when the next is due.
    known: Option<(Arc<Neighbor>, Instant)>,
    hostname: String,
    failures: u32,
}

pub struct Peering<'a> {
    project: &'a Project<'a>,
    nodes: &'a Cache<Node>,
    queue: Arc<Queue<Uid>>,
    tracked: Lock<BTreeMap<Uid, Tracked>>,
    needed: Lock<bool>,
    started: Moment,
    /// Signals that MetalLB's configuration may have to change.
    pub changed: Notify,
}

impl<'a> Peering<'a> {
    pub fn new(project: &'a Project<'a>, nodes: &'a Cache<Node>) -> Self {
        let queue = Arc::new(Queue::default());
        let subscriber = queue.clone();
        nodes.subscribe(move |old, new| {
            let same = old.zip(new).is_some_and(|(old, new)| {
                let (before, after) = (&old.metadata, &new.metadata);
                old.spec == new.spec
                    && (&before.labels, &before.annotations) == (&after.labels, &after.annotations)
                    && before.is_deleting() == after.is_deleting()
            });
            if let Some(node) = new.or(old).filter(|_| !same) {
                subscriber.add(node.metadata.uid.clone());
            }
        });
        let (tracked, needed, changed) = Default::default();
        Self { project, nodes, queue, tracked, needed, started: Moment::now(), changed }
    }

    /// Sessions wait for the first Service, except under packet-ccm's rules.
    pub fn set_needed(&self, needed: bool) {
        if !std::mem::replace(&mut *self.needed.lock(), needed) && needed {
            self.nodes.filter(|_| true).iter().for_each(|node| self.queue.add(node.metadata.uid.clone()));
        }
    }

    /// By the value of the hostname label, which is what a peer can select.
    pub async fn nodes(&self) -> BTreeMap<String, BgpNode> {
        self.nodes.filled().await;
        let tracked = self.tracked.lock();
        let known = |node: &Node| Some(tracked.get(&node.metadata.uid)?.known.as_ref()?.0.clone());
        let nodes = self.nodes.filter(|node| self.device(node).is_some());
        let entry = |node: &Arc<Node>| {
            (hostname(node).into(), BgpNode { name: node.metadata.name.clone(), neighbor: known(node) })
        };
        nodes.iter().map(entry).collect()
    }

    /// The metros of the devices that can peer, as of `since` or later. `None` if the API does not say, or if a Node
    /// is about to get the provider ID that it would need.
    pub async fn metros(&self, since: Moment) -> Option<BTreeSet<String>> {
        let devices = self.project.devices(since).await.ok()?;
        let nodes = self.nodes.filter(|_| true);
        let peering = nodes.iter().filter_map(|node| devices.get(self.device(node)?));
        let is_able = |device: &Device| device.state != "failed" && device.private_address().is_some();
        let able = peering.filter(|device| is_able(device));
        let metros: BTreeSet<_> = able.map(|device| device.metro.code.to_lowercase()).collect();
        let is_joining = |node: &Arc<Node>| {
            node.is_uninitialised() && devices.of(node).is_ok_and(|found| found.is_some_and(is_able))
        };
        (!nodes.iter().any(is_joining)).then_some(metros)
    }

    pub async fn run(&self) {
        let shutdown = &self.project.context.shutdown;
        let nodes = self.queue.run(WORKERS, shutdown, |uid| self.process(uid));
        futures::join!(shutdown.run_until_cancelled(self.enable()), nodes);
    }

    async fn enable(&self) {
        let mut failures = 0;
        while let Err(error) = self.project.enable_bgp(self.started).await {
            tracing::warn!(%error, "could not enable BGP for the project");
            sleep(self.project.context.backoff.fail(&mut failures)).await;
        }
    }

    /// The Node's device, if the Node should peer.
    fn device(&self, node: &Node) -> Option<Uuid> {
        let config = self.project.config;
        // MetalLB's speaker falls silent for this label whatever its value, even `false`.
        let is_silent = matches!(config.mode, Mode::Elastic(Speaker::Resources { .. }))
            && node.metadata.labels.contains_key(EXCLUDED);
        let eligible = !is_silent && (config.profile.peers == PeerStyle::Static || node.may_be_balanced());
        device_id(&node.spec.provider_id)
            .filter(|_| eligible && config.bgp.selector.matches(&node.metadata.labels))
    }

    async fn process(&self, uid: Uid) {
        let Some((device, node)) = self.nodes.get(&uid).and_then(|node| Some((self.device(&node)?, node)))
        else {
            if self.tracked.lock().remove(&uid).is_some() {
                self.changed.notify_one();
            }
            return self.remove_annotations(uid).await;
        };
        let fresh = || Tracked { since: Moment::now(), known: None, hostname: String::new(), failures: 0 };
        let tracked = {
            let mut all = self.tracked.lock();
            let tracked = all.entry(uid.clone()).or_insert_with(fresh);
            if tracked.hostname != hostname(&node) {
                tracked.hostname = hostname(&node).into();
                self.changed.notify_one();
            }
            tracked.clone()
        };
        if !*self.needed.lock() && self.project.config.profile.peers != PeerStyle::Static {
            return;
        }
        let (context, began) = (self.project.context, Instant::now());
        let result = self.reconcile(&node, device, tracked).await;
        context.metrics.reconciled("bgp", result.is_ok(), began.elapsed());
        let mut all = self.tracked.lock();
        let Some(tracked) = all.get_mut(&uid) else { return };
        match result {
            Ok(due) => {
                tracked.failures = 0;
                self.queue.add_at(uid, due);
            }
            Err(failure) => {
                if !matches!(failure, Failure::Stale) {
                    context.events.record(
                        COMPONENT,
                        &*node,
                        Event::warning("SyncBGPFailed", &failure.to_string()),
                    );
                }
                self.queue.add_after(uid, context.backoff.fail(&mut tracked.failures));
            }
        }
    }

    async fn remove_annotations(&self, uid: Uid) {
        let (context, Some(node)) = (self.project.context, self.nodes.get(&uid)) else { return };
        let changes = annotations::removal(&node.metadata, &self.project.config.bgp.annotations);
        let patch = (!changes.is_empty()).then(|| json!({"metadata": {"annotations": changes}}));
        if let Some(patch) = patch
            && let Err(error) = self.nodes.patch(&node, Part::Main, patch).await
        {
            let what = "the Node's annotations";
            let error = withheld(&error, what).unwrap_or_else(|| error.to_string());
            tracing::warn!(node = %node.metadata, error, "could not remove {what}");
            self.queue.add_after(uid, RETRY.min(context.resync_period));
        }
    }

    async fn reconcile(&self, node: &Node, device: Uuid, tracked: Tracked) -> Result<Instant, Failure> {
        let (config, period) = (self.project.config, self.project.context.resync_period);
        let (neighbor, due) = match tracked.known.filter(|(_, due)| *due > Instant::now()) {
            Some(known) => known,
            None => self.remember(node, self.read(device).await?, Instant::now() + period),
        };
        if neighbor.peer_ips.is_empty() {
            return Ok(due);
        }
        let mut devices = self.project.devices(self.started).await?;
        if devices.get(device).is_none() {
            devices = self.project.devices(tracked.since).await?;
        }
        let Some(node) = self.nodes.get(&node.metadata.uid) else { return Ok(due) };
        let names = &config.bgp.annotations;
        let changes =
            annotations::changes(&node.metadata, &neighbor, devices.get(device), names, config.profile.peers);
        if !changes.is_empty() {
            let patch = json!({"metadata": {"annotations": changes}});
            self.nodes.patch(&node, Part::Main, patch).await.map_err(|error| {
                match withheld(&error, "the Node's annotations") {
                    Some(text) if !error.is_stale() && !neighbor.md5_password.is_empty() => {
                        Failure::Provider(text.into())
                    }
                    _ => error.into(),
                }
            })?;
        }
        Ok(due)
    }

    fn remember(&self, node: &Node, neighbor: Neighbor, due: Instant) -> (Arc<Neighbor>, Instant) {
        let known = (Arc::new(neighbor), due);
        if let Some(tracked) = self.tracked.lock().get_mut(&node.metadata.uid)
            && tracked.known.replace(known.clone()).is_none_or(|(old, _)| old != known.0)
        {
            self.changed.notify_one();
        }
        known
    }

    /// Creates the session if there is none. Only a device that is proven gone has no peers.
    async fn read(&self, device: Uuid) -> Result<Neighbor, Failure> {
        let metal = &self.project.metal;
        self.project.enable_bgp(self.started).await?;
        match metal.neighbor(device).await {
            Ok(Some(neighbor)) => return Ok(neighbor),
            Ok(None) => self.check_can_peer(device).await?,
            Err(error) if error.is_not_found() && self.is_gone(device).await? => {
                return Ok(Neighbor::default());
            }
            Err(error) => return Err(error.into()),
        }
        tracing::info!(%device, "creating a BGP session");
        // The create is refused if an earlier one has landed meanwhile.
        let created = metal.create_session(device).await;
        match metal.neighbor(device).await? {
            Some(neighbor) => Ok(neighbor),
            None => Err(created.map_or_else(Failure::from, |()| {
                Failure::Provider("the BGP session has no neighbor yet".into())
            })),
        }
    }

    async fn is_gone(&self, device: Uuid) -> Result<bool, Failure> {
        let is_listed = self.project.devices(Moment::now()).await?.get(device).is_some();
        Ok(!is_listed && self.project.metal.device(device).await?.is_none())
    }

    /// Spares the API a create that it would refuse each time.
    async fn check_can_peer(&self, device: Uuid) -> Result<(), Failure> {
        let recently = Moment::ago(self.project.context.resync_period);
        if self.project.bgp(self.started).await?.awaits_review()
            && self.project.bgp(recently).await?.awaits_review()
        {
            return Err(Failure::Refused("the project's BGP awaits Equinix's review".into()));
        }
        let mut devices = self.project.devices(self.started).await?;
        if devices.get(device).and_then(Device::private_address).is_none() {
            let since = if devices.get(device).is_some() { recently } else { devices.began };
            devices = self.project.devices(since).await?;
        }
        match devices.get(device).map(Device::private_address) {
            Some(None) => Err(Failure::Refused(format!(
                "the device {device} has no private IPv4 address, which a BGP session needs"
            ))),
            _ => Ok(()),
        }
    }
}

fn hostname(node: &Node) -> &str {
    node.metadata.labels.get(HOSTNAME).map_or(&node.metadata.name, |label| label)
}
