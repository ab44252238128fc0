//! The nodeport updater: keeps the ports of one front Service in step with the Services that are exposed through it.
//!
//! A pass goes `exposure` (which ports are wanted) -> `plan` (the front's new list) -> `updater` (write it).

mod exposure;
mod options;
mod plan;
mod service;
#[cfg(test)]
mod tests;
mod updater;

use std::time::Duration;

use futures::FutureExt;

use self::options::Options;
use self::updater::Updater;
use crate::runtime::context::Context;
use crate::runtime::host::Host;
use crate::runtime::program::{Error, Program};

/// Everything that the updater reads is watched, so it has no drift to look for: this only caps its backoff.
const RETRY_DELAY_MAX: Duration = Duration::from_secs(30);

pub(crate) const PROGRAM: Program = Program {
    name: "nodeport",
    // Kubermatic's operator always starts the image's `/lb-updater`.
    alias: Some("lb-updater"),
    about: "Opens the ports of exposed Services on one shared Service, for Kubermatic's nodeport-proxy",
    flags: options::FLAGS,
    environment: "",
    parse: options::parse_command,
    run: |host| run(host).boxed(),
    unreleased: None,
};

async fn run(host: Host) -> Result<(), Error> {
    let options = Options::parse(&host.args).map_err(Error::usage)?;
    let context = Context::new(&host, RETRY_DELAY_MAX);
    let updater = Updater::new(&context, options);
    // Without a Lease, every replica acts.
    context.metrics.set_leader(true);
    context.run(vec![updater.watch().boxed()], vec![updater.run().boxed()]).await;
    Ok(())
}
