//! What the loops of one program share, and how they run together.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio_util::sync::CancellationToken;

use super::backoff::Backoff;
use super::cluster::Cluster;
use super::events::Recorder;
use super::metrics::Metrics;
use crate::runtime::host::{Clock, Host};

/// How long running work may take to finish at shutdown. Kubernetes allows a pod 30 seconds.
const GRACE: Duration = Duration::from_secs(20);
/// A watch that is down hides every change, so it is retried sooner than other work.
const WATCH_BACKOFF_MAX: Duration = Duration::from_secs(15);

pub struct Context {
    pub cluster: Arc<Cluster>,
    pub clock: Clock,
    pub project: ProjectGuard,
    pub events: Recorder,
    pub metrics: Metrics,
    pub backoff: Backoff,
    pub watch_backoff: Backoff,
    pub resync_period: Duration,
    pub shutdown: CancellationToken,
}

impl Context {
    pub fn new(host: &Host, resync_period: Duration) -> Self {
        let cluster = Arc::new(Cluster::new(host));
        Self {
            events: Recorder::new(cluster.clone(), host.clock.clone()),
            cluster,
            clock: host.clock.clone(),
            project: ProjectGuard::default(),
            metrics: host.metrics.clone(),
            backoff: Backoff::new(host.seed, resync_period),
            watch_backoff: Backoff::new(!host.seed, resync_period.min(WATCH_BACKOFF_MAX)),
            resync_period,
            shutdown: host.shutdown.clone(),
        }
    }

    /// Runs all of a program in the caller's task, so that dropping the future stops everything. At shutdown the
    /// `loops` get some time to finish what they have begun; the `watches` are dropped after them.
    pub async fn run<'a>(&'a self, watches: Vec<BoxFuture<'a, ()>>, mut loops: Vec<BoxFuture<'a, ()>>) {
        loops.push(self.events.run(&self.backoff, &self.shutdown).boxed());
        let overdue = async {
            self.shutdown.cancelled().await;
            tokio::time::sleep(GRACE).await;
            tracing::warn!("stopping with work unfinished; the next start resumes it");
        };
        let background = watches.into_iter().map(|watch| watch.then(|()| std::future::pending()).boxed());
        let mut all: FuturesUnordered<_> = background.collect();
        all.push(overdue.boxed());
        all.push(FuturesUnordered::from_iter(loops).collect::<()>().boxed());
        all.next().await;
    }
}

/// Whether the credentials are known to be for the cluster's own project.
/// They are read once, so what has been proven holds until the program ends.
#[derive(Default)]
pub struct ProjectGuard(pub AtomicBool);
