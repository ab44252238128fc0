//! The entry point: picks a program by name.

use crate::host::Host;
use crate::{cloudscale, equinix, nodeport, paperlb};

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
}

impl Error {
    pub(crate) fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }
}

/// Runs `program` until `host.shutdown` is cancelled. Dropping the future stops all of its work.
pub async fn run(program: &str, host: Host) -> Result<(), Error> {
    match program {
        "cloudscale" => Box::pin(cloudscale::run(host)).await,
        "equinix" => Box::pin(equinix::run(host)).await,
        "paperlb" => Box::pin(paperlb::run(host)).await,
        "nodeport" => Box::pin(nodeport::run(host)).await,
        _ => Err(Error::Usage(format!(
            "unknown program {program:?}: expected cloudscale, equinix, paperlb or nodeport"
        ))),
    }
}
