//! The one writer of MetalLB's configuration, which it derives from all Services and Nodes.
//!
//! It reads afresh for each sync: upstream's role cannot watch MetalLB's resources, and only a read proves that an
//! address is no longer announced.

mod config_map;
mod peers;
mod pools;
mod resources;
mod splice;
mod wanted;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use self::config_map::Edit;
#[cfg(test)]
pub use self::pools::Pool;
pub use self::pools::Pools;
use self::resources::Writes;
use self::wanted::{Obstacles, Wanted, sole_address};
use super::bgp::{Peering, withheld};
use super::config::Speaker;
use super::elastic::allocator::AddressAllocator;
use super::objects::{AddressPool, Advertisement, BgpPeer, ConfigMap};
use super::project::Project;
use crate::runtime::cluster::{self, Cluster, Part, Selection};
use crate::runtime::listing::Listing;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::{Meta, Object};
use crate::runtime::shared::{Shared, Snapshot};
use crate::service::Failure;

/// Lets the answers for several Nodes arrive before one write.
const LULL: Duration = Duration::from_millis(100);
/// How long a session takes to come up again after its peer has changed, with time to spare.
const SESSION_RESTART: Duration = Duration::from_secs(15);
/// An annotation of the ConfigMap, or of a user's advertisement, that lists the pools which we put there.
const POOLS_KEY: &str = "lbsim.dev/pools";
/// The configuration is read and written as a whole.
const ALL: &str = "";
const NO_DEFINITIONS: &str = "MetalLB's custom resource definitions are not installed";

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("MetalLB's configuration changed while it was edited")]
    Stale,
    #[error("{0}")]
    Failed(String),
}

impl From<cluster::Error> for Error {
    fn from(error: cluster::Error) -> Self {
        if error.code() == Some(409) { Self::Stale } else { Self::Failed(error.to_string()) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Stale => Self::Stale,
            Error::Failed(_) => Self::Provider(error.into()),
        }
    }
}

/// How a sync ended. No pool of ours is left for an address that no Service claims, except in a configuration that
/// cannot be read. That holds up no deletion: MetalLB announces only what a Service has, and the pool goes later.
#[derive(Default)]
pub struct Outcome {
    /// Why nothing at all can be configured.
    absent: Option<String>,
    obstacles: Obstacles,
    /// The pools that could not be written this time.
    failed: BTreeMap<Ipv4Addr, Error>,
    /// Why the peers are not as they should be.
    peers: Option<Error>,
}

impl Outcome {
    /// Fails unless the address has its pool.
    fn check(&self, ip: Ipv4Addr) -> Result<(), Error> {
        let obstacle = self.absent.as_ref().or(self.obstacles.get(&ip)).cloned().map(Error::Failed);
        self.failed.get(&ip).cloned().or(obstacle).map_or(Ok(()), Err)
    }

    fn problem(&self) -> Option<&Error> {
        self.peers.as_ref().or(self.failed.values().next())
    }

    fn absent(why: String) -> Self {
        Self { absent: Some(why), ..Self::default() }
    }
}

pub struct Announcer<'a> {
    project: &'a Project<'a>,
    pub speaker: &'a Speaker,
    allocator: &'a AddressAllocator<'a>,
    peering: &'a Peering<'a>,
    latest: Shared<Outcome, Error>,
    pools: Listing<Arc<Pools>, Error>,
    unfinished: Lock<bool>,
    peer_failure: Lock<Option<String>>,
    routers: Lock<BTreeSet<IpAddr>>,
    peers: Lock<PeerProgress>,
}

/// What one sync of the BGPPeers leaves for the next.
#[derive(Default)]
struct PeerProgress {
    /// Whether the webhook has refused a peer for each Node.
    must_share: bool,
    /// When it is next asked about the stored ones. Writes that come close together can get past it.
    review_due: Option<Instant>,
    /// When the sessions that we last restarted are up again.
    settled: Option<Instant>,
    /// When another sync has something to do.
    follow_up: Option<Instant>,
}

impl<'a> Announcer<'a> {
    pub fn new(
        project: &'a Project<'a>,
        speaker: &'a Speaker,
        allocator: &'a AddressAllocator<'a>,
        peering: &'a Peering<'a>,
    ) -> Self {
        let (latest, pools, unfinished, peer_failure, routers, peers) = Default::default();
        Self { project, speaker, allocator, peering, latest, pools, unfinished, peer_failure, routers, peers }
    }

    /// The pools as of `since` or later, and after our last write. This writes nothing.
    pub async fn pools(&self, since: Moment) -> Result<Arc<Pools>, Error> {
        let inspect = || async { self.inspect().await.map(Arc::new) };
        Ok(Arc::clone(&**self.pools.read(ALL, since, inspect).await?))
    }

    /// Fails unless the address, which a Service has claimed, has its pool then.
    pub async fn announce(&self, ip: Ipv4Addr) -> Result<(), Error> {
        let outcome = self.sync(Moment::now()).await?;
        if outcome.absent.is_some() || outcome.obstacles.contains_key(&ip) {
            self.pools.expire(ALL);
        }
        outcome.check(ip)
    }

    /// Why the last sync could not write the peers.
    pub fn peer_failure(&self) -> Option<String> {
        self.peer_failure.lock().clone()
    }

    async fn inspect(&self) -> Result<Pools, Error> {
        Ok(match self.speaker {
            Speaker::ConfigMap { namespace, name } => match self.cluster().find(namespace, name).await? {
                Some(map) => config_map::inspect(text(&map))
                    .unwrap_or_else(|why| Pools::Unusable(unreadable(&map, &why))),
                None => Pools::Unusable(missing(namespace, name)),
            },
            Speaker::Resources { namespace, .. } => match self.list_pools(namespace).await? {
                Some((pools, advertisements)) => resources::inspect(&pools, &advertisements),
                None => Pools::Unusable(NO_DEFINITIONS.into()),
            },
            Speaker::KubeVip | Speaker::External => Pools::Unneeded,
        })
    }

    /// `None` if MetalLB is not installed.
    async fn list_pools(
        &self,
        namespace: &str,
    ) -> Result<Option<(Vec<AddressPool>, Vec<Advertisement>)>, Error> {
        let (cluster, selection) = (self.cluster(), Selection::namespace(namespace));
        match futures::join!(cluster.list(&selection), cluster.list(&selection)) {
            (Err(error), _) if error.code() == Some(404) => Ok(None),
            (pools, advertisements) => Ok(Some((pools?.items, advertisements?.items))),
        }
    }

    /// Brings the configuration in line with the claims as of `since` or later. Callers share one sync.
    pub async fn sync(&self, since: Moment) -> Result<Arc<Snapshot<Outcome>>, Error> {
        self.latest.get(since, || self.reconcile()).await
    }

    /// Follows Nodes and claims, and repairs drift, without end.
    pub async fn run(&self) {
        let (context, mut failures) = (self.project.context, 0);
        loop {
            let problem = match self.sync(Moment::now()).await {
                Ok(outcome) => outcome.problem().cloned().or(outcome.absent.clone().map(Error::Failed)),
                Err(error) => Some(error),
            };
            let pause = if let Some(error) = problem {
                tracing::warn!(%error, "could not configure MetalLB");
                context.backoff.fail(&mut failures)
            } else {
                failures = 0;
                let follow_up = self.peers.lock().follow_up;
                follow_up.map_or(context.resync_period, |at| at.saturating_duration_since(Instant::now()))
            };
            if timeout(pause, self.peering.changed.notified()).await.is_ok() {
                sleep(LULL).await;
            }
        }
    }

    async fn reconcile(&self) -> Result<Outcome, Error> {
        let began = Instant::now();
        self.peers.lock().follow_up.take_if(|at| *at <= began);
        self.allocator.open().await;
        let result = match self.speaker {
            Speaker::ConfigMap { namespace, name } => self.write_config_map(namespace, name).await,
            Speaker::Resources { namespace, .. } => self.write_resources(namespace).await,
            Speaker::KubeVip | Speaker::External => return Ok(Outcome::default()),
        };
        self.project.context.metrics.reconciled("metallb", result.is_ok(), began.elapsed());
        if let Ok(outcome) = &result {
            *self.peer_failure.lock() = match &outcome.peers {
                Some(Error::Failed(why)) => Some(why.clone()),
                _ => None,
            };
        }
        // A Service's reconcile retries only what holds that Service up, so the loop takes over the rest.
        let unfinished = result.as_ref().ok().is_none_or(|outcome| outcome.problem().is_some());
        if !std::mem::replace(&mut *self.unfinished.lock(), unfinished) && unfinished {
            self.peering.changed.notify_one();
        }
        result
    }

    async fn wanted(&self) -> Wanted<'a> {
        let (config, nodes) = (self.project.config, self.peering.nodes().await);
        let (mut routers, claims) = (self.routers.lock(), self.allocator.claims());
        let neighbors = nodes.values().filter_map(|node| node.neighbor.as_ref());
        routers.extend(neighbors.flat_map(|neighbor| &neighbor.peer_ips));
        Wanted {
            routers: routers.clone(),
            addresses: claims.addresses(),
            former: self.allocator.former(),
            nodes,
            bgp: &config.bgp,
            style: config.profile.peers,
        }
    }

    fn cluster(&self) -> &Cluster {
        &self.project.context.cluster
    }

    async fn write_config_map(&self, namespace: &str, name: &str) -> Result<Outcome, Error> {
        let Some(map) = self.cluster().find::<ConfigMap>(namespace, name).await? else {
            return Ok(Outcome::absent(missing(namespace, name)));
        };
        self.routers.lock().extend(config_map::recorded_routers(&map.metadata));
        let wanted = self.wanted().await;
        let Edit { text, obstacles, records, has_secret } =
            match config_map::edit(&map.metadata, text(&map), &wanted) {
                Ok(edit) => edit,
                Err(why) => return Ok(Outcome::absent(unreadable(&map, &why))),
            };
        if let Some(bytes) =
            text.as_ref().map(String::len).filter(|bytes| *bytes > config_map::TEXT_BYTES_MAX)
        {
            return Ok(Outcome::absent(format!(
                "MetalLB's ConfigMap {} stays as it is, as it would take {bytes} bytes and Kubernetes allows 1 MiB: \
                 let fewer Nodes peer with bgpNodeSelector, or use crdConfiguration=true",
                map.metadata
            )));
        }
        let mut patch = text.map(|text| json!({"data": {"config": text}}));
        for (key, value) in records {
            if value.as_deref() != map.metadata.annotation(key) {
                patch.get_or_insert_default()["metadata"]["annotations"][key] = value.into();
            }
        }
        if let Some(patch) = patch {
            tracing::info!(object = %map.metadata, "updating MetalLB's ConfigMap");
            let patched = self.pools.write(ALL, self.cluster().patch(&map, Part::Main, patch)).await;
            patched.map_err(|error| redacted(error, has_secret, "MetalLB's ConfigMap"))?;
        }
        self.allocator.forget(&wanted.former);
        Ok(Outcome { obstacles, ..Outcome::default() })
    }

    async fn write_resources(&self, namespace: &str) -> Result<Outcome, Error> {
        let selection = Selection::namespace(namespace);
        let (listed, peers) =
            futures::join!(self.list_pools(namespace), self.cluster().list::<BgpPeer>(&selection));
        let Some((pools, advertisements)) = listed? else {
            return Ok(Outcome::absent(NO_DEFINITIONS.into()));
        };
        let (peers, wanted) = (peers?.items, self.wanted().await);
        let (mut outcome, existing) = self.write_pools(namespace, &pools, &wanted).await?;
        if let Some(why) = resources::name_clash(&advertisements) {
            let blocked = resources::needing_pools(&pools, &wanted).into_keys();
            outcome.obstacles.extend(blocked.map(|ip| (*ip, why.clone())));
        } else {
            let names = pools.iter().map(|pool| pool.metadata.name.to_string());
            let deleted = names.filter(|name| !existing.contains_key(name)).collect();
            // Ours gives its pools up only once the user's has taken them over.
            let Writes { delete, patch, create } =
                resources::advertisements(&advertisements, &existing, &deleted);
            for one in patch {
                self.write(namespace, Writes { patch: vec![one], ..Writes::default() }).await?;
            }
            self.write(namespace, Writes { delete, create, ..Writes::default() }).await?;
        }
        let has_secret = wanted.peers().iter().any(|peer| peer.password.is_some())
            || peers
                .iter()
                .any(|peer| peer.body["spec"]["password"].as_str().is_some_and(|it| !it.is_empty()));
        let mut written = self.write_peers(namespace, &peers, &wanted).await;
        if written.as_ref().is_err_and(|error| peers::asks_for_sharing(&error.to_string()))
            && !std::mem::replace(&mut self.peers.lock().must_share, true)
        {
            tracing::info!("MetalLB takes one BGPPeer for each router, so the Nodes share them");
            let present = self.cluster().list(&selection).await?.items;
            written = self.write_peers(namespace, &present, &wanted).await;
        }
        outcome.peers = match written {
            Ok(shortfall) => shortfall.map(Error::Failed),
            Err(error) => Some(redacted(error, has_secret, "a BGPPeer")),
        };
        self.allocator.forget(&wanted.former);
        Ok(outcome)
    }

    /// Returns why some Node gets no session.
    async fn write_peers(
        &self,
        namespace: &str,
        present: &[BgpPeer],
        wanted: &Wanted<'_>,
    ) -> Result<Option<String>, cluster::Error> {
        let (now, period) = (Instant::now(), self.project.context.resync_period);
        let soon = now + SESSION_RESTART.min(period / 20);
        let (plan, suspect) = {
            let mut progress = self.peers.lock();
            let is_shared = progress.must_share
                || matches!(self.speaker, Speaker::Resources { shares_peers: true, .. })
                || peers::are_shared(present);
            let may_restart = progress.settled.is_none_or(|at| at <= now);
            let plan = match is_shared {
                true => peers::for_each_router(present, wanted),
                false => peers::for_each_node(present, wanted, may_restart),
            };
            let is_due = !is_shared && progress.review_due.is_none_or(|at| at <= now);
            let suspect = peers::repeated(present).filter(|_| is_due);
            if !is_shared && !plan.writes.create.is_empty() {
                progress.review_due = Some(soon);
            } else if suspect.is_some() {
                progress.review_due = Some(now + period / 2);
            }
            if !plan.writes.patch.is_empty() {
                progress.settled = Some(soon);
            }
            let review = progress.review_due.filter(|at| now < *at && *at <= soon);
            let follow_up = progress.settled.filter(|_| plan.has_more).into_iter().chain(review).min();
            if std::mem::replace(&mut progress.follow_up, follow_up).is_none() && follow_up.is_some() {
                self.peering.changed.notify_one();
            }
            (plan, suspect)
        };
        // Any other answer says nothing about sharing, and must not hold up the writes.
        if let Some(suspect) = suspect
            && let Err(error) = self.cluster().review(suspect).await
            && peers::asks_for_sharing(&error.to_string())
        {
            return Err(error);
        }
        self.write(namespace, plan.writes).await.map(|()| plan.shortfall)
    }

    /// A pool that cannot be created holds up only its own Services. Also returns the pools that exist afterwards,
    /// and whether each is ours.
    async fn write_pools(
        &self,
        namespace: &str,
        present: &[AddressPool],
        wanted: &Wanted<'_>,
    ) -> Result<(Outcome, BTreeMap<String, bool>), Error> {
        let (mut writes, obstacles) = resources::pools(present, wanted);
        let entry = |pool: &AddressPool| (pool.metadata.name.to_string(), resources::is_ours(&pool.metadata));
        let mut existing: BTreeMap<_, _> = present.iter().map(entry).collect();
        for pool in &writes.delete {
            existing.remove(&*pool.metadata.name);
        }
        let new = std::mem::take(&mut writes.create);
        self.write(namespace, writes).await?;
        let mut outcome = Outcome { obstacles, ..Outcome::default() };
        let create = |pool: &Value| self.pools.write(ALL, self.cluster().create(namespace, pool.clone()));
        let created = join_all(new.iter().map(create)).await;
        for (pool, result) in new.iter().zip(created) {
            match result {
                Ok(created) => existing.extend([entry(&created)]),
                Err(error) => outcome
                    .failed
                    .extend(sole_address(&pool["spec"]["addresses"]).map(|ip| (ip, error.into()))),
            }
        }
        Ok((outcome, existing))
    }

    /// Tries every write, and returns the first error.
    async fn write<T: Object>(&self, namespace: &str, writes: Writes<'_, T>) -> Result<(), cluster::Error> {
        let (cluster, Writes { delete, patch, create }) = (self.cluster(), writes);
        let is_idle = delete.is_empty() && patch.is_empty() && create.is_empty();
        let mut results = join_all(delete.into_iter().map(|object| cluster.delete(object))).await;
        results.retain(|result| result.as_ref().is_err_and(|error| error.code() != Some(404)));
        let patches = patch.into_iter().map(|(object, patch)| cluster.patch(object, Part::Main, patch));
        let creates = create.into_iter().map(|object| cluster.create::<T>(namespace, object));
        let (patched, created) = futures::join!(join_all(patches), join_all(creates));
        results.extend(patched.into_iter().chain(created).map(|result| result.map(drop)));
        if !is_idle {
            self.pools.expire(ALL);
        }
        results.into_iter().collect()
    }
}

fn text(map: &ConfigMap) -> &str {
    map.body["data"]["config"].as_str().unwrap_or_default()
}

fn missing(namespace: &str, name: &str) -> String {
    format!("MetalLB's ConfigMap {namespace}/{name} does not exist")
}

fn unreadable(map: &ConfigMap, why: &yaml::Unreadable) -> String {
    format!("cannot use the key config of MetalLB's ConfigMap {}: {why}", map.metadata)
}

fn recorded(object: &Meta) -> BTreeSet<&str> {
    object.annotation(POOLS_KEY).unwrap_or_default().split_whitespace().collect()
}

fn redacted(error: cluster::Error, has_secret: bool, what: &str) -> Error {
    match withheld(&error, what).filter(|_| has_secret && error.code() != Some(409)) {
        Some(text) => Error::Failed(text),
        None => error.into(),
    }
}
