//! The one writer of MetalLB's configuration, which it derives from all Services and Nodes.
//!
//! It reads afresh for each sync: upstream's role cannot watch MetalLB's resources, and only a read proves that an
//! address is no longer announced.

mod config_map;
mod resources;
mod wanted;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use self::config_map::{Edit, ROUTERS_KEY};
use self::resources::Writes;
pub use self::wanted::holds;
use self::wanted::{Obstacles, Wanted, sole_address};
use super::bgp::Peering;
use super::config::Speaker;
use super::elastic::ledger::Ledger;
use super::objects::{AddressPool, Advertisement, BgpPeer, ConfigMap};
use super::project::Project;
use crate::runtime::cluster::{self, Cluster, Part, Selection};
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::Object;
use crate::runtime::shared::{Shared, Snapshot};
use crate::service::Failure;

/// Lets the answers for several Nodes arrive before one write.
const LULL: Duration = Duration::from_millis(100);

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

/// How a sync ended. No pool of ours is left for an address that is not in the ledger, except in a configuration that
/// cannot be read. That holds up no deletion: MetalLB announces only what a Service has, and the pool goes later.
#[derive(Default)]
pub struct Outcome {
    /// Why nothing at all can be configured.
    absent: Option<String>,
    obstacles: Obstacles,
    /// The pools that could not be written this time.
    failed: BTreeMap<Ipv4Addr, Error>,
    /// Why the peers are not as they should be.
    pub peers: Option<Error>,
}

impl Outcome {
    /// What only the user can clear away for this address.
    pub fn obstacle(&self, ip: Ipv4Addr) -> Result<Option<&String>, Error> {
        self.failed.get(&ip).cloned().map_or(Ok(self.absent.as_ref().or(self.obstacles.get(&ip))), Err)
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
    speaker: &'a Speaker,
    ledger: &'a Ledger<'a>,
    peering: &'a Peering<'a>,
    latest: Shared<Outcome, Error>,
    unfinished: Lock<bool>,
    routers: Lock<BTreeSet<IpAddr>>,
}

impl<'a> Announcer<'a> {
    pub fn new(
        project: &'a Project<'a>,
        speaker: &'a Speaker,
        ledger: &'a Ledger<'a>,
        peering: &'a Peering<'a>,
    ) -> Self {
        let (latest, unfinished, routers) = Default::default();
        Self { project, speaker, ledger, peering, latest, unfinished, routers }
    }

    /// Brings the configuration in line with the ledger as of `since` or later. Callers share one sync.
    pub async fn sync(&self, since: Moment) -> Result<Arc<Snapshot<Outcome>>, Error> {
        self.latest.get(since, || self.reconcile()).await
    }

    /// Follows Nodes and repairs drift, without end.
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
                context.resync_period
            };
            if timeout(pause, self.peering.changed.notified()).await.is_ok() {
                sleep(LULL).await;
            }
        }
    }

    async fn reconcile(&self) -> Result<Outcome, Error> {
        let began = Instant::now();
        self.ledger.open().await;
        let result = match self.speaker {
            Speaker::ConfigMap { namespace, name } => self.write_config_map(namespace, name).await,
            Speaker::Resources { namespace } => self.write_resources(namespace).await,
            Speaker::External => return Ok(Outcome::default()),
        };
        self.project.context.metrics.reconciled("metallb", result.is_ok(), began.elapsed());
        // A Service's pass retries only what holds that Service up, so the loop takes over the rest.
        let unfinished = result.as_ref().ok().is_none_or(|outcome| outcome.problem().is_some());
        if !std::mem::replace(&mut *self.unfinished.lock(), unfinished) && unfinished {
            self.peering.changed.notify_one();
        }
        result
    }

    async fn wanted(&self) -> Wanted<'a> {
        let (config, neighbors) = (self.project.config, self.peering.neighbors().await);
        let mut routers = self.routers.lock();
        routers.extend(neighbors.values().flatten().flat_map(|neighbor| &neighbor.peer_ips));
        Wanted {
            routers: routers.clone(),
            addresses: self.ledger.addresses(),
            parting: self.ledger.parting(),
            neighbors,
            bgp: &config.bgp,
            generation: config.generation,
        }
    }

    fn cluster(&self) -> &Cluster {
        &self.project.context.cluster
    }

    async fn write_config_map(&self, namespace: &str, name: &str) -> Result<Outcome, Error> {
        let Some(map) = self.cluster().find::<ConfigMap>(namespace, name).await? else {
            return Ok(Outcome::absent(format!("MetalLB's ConfigMap {namespace}/{name} does not exist")));
        };
        self.routers.lock().extend(config_map::recorded_routers(&map.metadata));
        let wanted = self.wanted().await;
        let edited =
            yaml::parse(map.body["data"]["config"].as_str().unwrap_or_default()).and_then(|config| {
                self.ledger.exempt(config_map::unrouted(&config));
                config_map::edit(config, &wanted)
            });
        let Edit { text, obstacles, routers } = match edited {
            Ok(edited) => edited,
            Err(why) => {
                return Ok(Outcome::absent(format!(
                    "cannot use the key config of ConfigMap {namespace}/{name}: {why}"
                )));
            }
        };
        let mut patch = text.map(|text| json!({"data": {"config": text}}));
        if routers.as_deref() != map.metadata.annotation(ROUTERS_KEY) {
            patch.get_or_insert_default()["metadata"] = json!({"annotations": {ROUTERS_KEY: routers}});
        }
        if let Some(patch) = patch {
            tracing::info!(object = %map.metadata, "updating MetalLB's ConfigMap");
            let patched = self.cluster().patch(&map, Part::Main, patch).await;
            patched.map_err(|error| redacted(error, &wanted))?;
        }
        Ok(Outcome { obstacles, ..Outcome::default() })
    }

    async fn write_resources(&self, namespace: &str) -> Result<Outcome, Error> {
        let (cluster, selection) = (self.cluster(), Selection::namespace(namespace));
        let (pools, advertisements, peers) = futures::join!(
            cluster.list::<AddressPool>(&selection),
            cluster.list::<Advertisement>(&selection),
            cluster.list::<BgpPeer>(&selection),
        );
        if pools.as_ref().is_err_and(|error| error.code() == Some(404)) {
            return Ok(Outcome::absent("MetalLB's custom resource definitions are not installed".into()));
        }
        let (pools, advertisements, peers) = (pools?.items, advertisements?.items, peers?.items);
        self.ledger.exempt(resources::unrouted(&pools, &advertisements));
        let wanted = self.wanted().await;
        let (mut outcome, existing) = self.write_pools(namespace, &pools, &wanted).await?;
        match resources::advertisements(&advertisements, &existing) {
            // Ours goes only once the user's has taken its pools over.
            Ok(Writes { delete, patch, create }) => {
                self.write(namespace, Writes { patch, create, ..Writes::default() }).await?;
                self.write(namespace, Writes { delete, ..Writes::default() }).await?;
            }
            Err(why) => {
                let blocked = resources::needing_pools(&pools, &wanted).into_keys();
                outcome.obstacles.extend(blocked.map(|ip| (*ip, why.clone())));
            }
        }
        let written = self.write(namespace, resources::peers(&peers, &wanted)).await;
        outcome.peers = written.err().map(|error| redacted(error, &wanted));
        Ok(outcome)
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
        let created = join_all(new.iter().map(|pool| self.cluster().create(namespace, pool.clone()))).await;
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
        let mut results = join_all(delete.into_iter().map(|object| cluster.delete(object))).await;
        results.retain(|result| result.as_ref().is_err_and(|error| error.code() != Some(404)));
        let patches =
            patch.into_iter().map(|(object, spec)| cluster.patch(object, Part::Main, json!({"spec": spec})));
        let creates = create.into_iter().map(|object| cluster.create::<T>(namespace, object));
        let (patched, created) = futures::join!(join_all(patches), join_all(creates));
        results.extend(patched.into_iter().chain(created).map(|result| result.map(drop)));
        results.into_iter().collect()
    }
}

fn redacted(error: cluster::Error, wanted: &Wanted) -> Error {
    match error.into() {
        Error::Failed(text) => Error::Failed(wanted.without_passwords(text)),
        stale => stale,
    }
}
