//! PaperLB: each port of a Service gets a port on a shared proxy, which is programmed through an HTTP updater.
//!
//! Service + `LoadBalancerConfig` -> (`services`, by a `plan`) -> `LoadBalancer` objects -> (`backends`) -> updater.
//! Both loops ask the `ledger` who holds a port, and the `board` tells them when to look again.

mod backend;
mod backends;
mod board;
pub(crate) mod crds;
mod ledger;
pub(crate) mod options;
mod pass;
mod place;
mod plan;
mod range;
mod reporter;
mod resources;
mod service;
mod services;
mod targets;
pub mod updater;

use futures::FutureExt;

use self::backends::Backends;
use self::board::Board;
use self::options::Options;
use self::services::Services;
use self::updater::Client;
use crate::host::Host;
use crate::program::{Error, lead};
use crate::runtime::context::Context;

pub(crate) async fn run(host: Host) -> Result<(), Error> {
    let options = Options::parse(&host.args, host.kube.default_namespace()).map_err(Error::usage)?;
    let context = Context::new(&host, options.resync_period);
    let client = Client::new(host.http.clone(), host.clock.clone(), host.metrics.clone());
    let work = async {
        let board = Board::new(&context.cluster);
        let (services, backends) =
            (Services::new(&context, &board), Backends::new(&context, &board, &client));
        context
            .run(board.watches(&context.watch_backoff), vec![services.run().boxed(), backends.run().boxed()])
            .await;
    };
    lead(&host, options.leader.as_ref(), work).await
}
