//! The entry point: picks a program by name. Also the ways of running that programs share.

use crate::host::Host;
use crate::node::Node;
use crate::providers::{cloudscale, equinix, nodeport, paperlb};
use crate::runtime::cache::Cache;
use crate::runtime::ccm::Options;
use crate::runtime::cluster::Cluster;
use crate::runtime::context::Context;
use crate::runtime::leader::{self, LeaseLost};
use crate::service::{self, LoadBalancers, Services, pre_delete};

/// Why a program ended without being asked to.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad arguments or environment. Starting again will not help.
    #[error("{0}")]
    Usage(String),
    /// Another replica may be leading now, so this one has stopped writing.
    #[error("lost the leader Lease")]
    LeaseLost,
    /// A dry run could not read what it needs.
    #[error("the dry run is incomplete: {0}")]
    DryRun(String),
    #[error(transparent)]
    PreDelete(#[from] pre_delete::Error),
}

impl Error {
    pub(crate) fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }
}

/// Runs `work` while this replica holds the Lease.
pub(crate) async fn lead(
    host: &Host,
    lease: Option<&leader::Settings>,
    work: impl Future<Output = ()>,
) -> Result<(), Error> {
    leader::lead(host, lease, work).await.map(drop).map_err(|LeaseLost| Error::LeaseLost)
}

/// Prints what `provider` would do, unless shutdown comes first.
pub(crate) async fn print_plans(
    host: &Host,
    context: &Context,
    options: &Options,
    services: &Services,
    nodes: &Cache<Node>,
    provider: &impl LoadBalancers,
) -> Result<(), Error> {
    let plans = service::dry_run(context, options, services, nodes, provider, &host.output);
    let outcome = host.shutdown.run_until_cancelled(plans).await.transpose();
    outcome.map(drop).map_err(|failure| Error::DryRun(failure.to_string()))
}

/// Runs `program` until `host.shutdown` is cancelled. Dropping the future stops all of its work.
pub async fn run(program: &str, host: Host) -> Result<(), Error> {
    match program {
        "cloudscale" => Box::pin(cloudscale::run(host)).await,
        "equinix" => Box::pin(equinix::run(host)).await,
        "paperlb" => Box::pin(paperlb::run(host)).await,
        "nodeport" => Box::pin(nodeport::run(host)).await,
        "pre-delete" => Box::pin(stop_in_order(host)).await,
        _ => Err(Error::Usage(format!(
            "unknown program {program:?}: expected cloudscale, equinix, paperlb or nodeport"
        ))),
    }
}

async fn stop_in_order(host: Host) -> Result<(), Error> {
    let (options, cluster) =
        (pre_delete::Options::parse(&host.args).map_err(Error::usage)?, Cluster::new(&host));
    let namespace = host.kube.default_namespace();
    match options.program.as_str() {
        "cloudscale" | "equinix" => {
            let unreleased = || pre_delete::unreleased(&cluster, options.class.clone());
            Ok(pre_delete::run(&cluster, namespace, &options, unreleased).await?)
        }
        "paperlb" => {
            Ok(pre_delete::run(&cluster, namespace, &options, || paperlb::unreleased(&cluster)).await?)
        }
        _ => Err(Error::usage("--program must be cloudscale, equinix or paperlb")),
    }
}
