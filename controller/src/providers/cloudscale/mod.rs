//! The cloudscale.ch cloud controller manager: managed load balancers, and Nodes.
//!
//! A pass over a Service goes `settings` (parse) -> `custody` (which load balancer) -> `targets` (which members)
//! -> `plan` (what to change) -> `children` (change it), and `ensure` ties those together.

mod action;
pub mod api;
mod children;
mod custody;
mod ensure;
mod floating;
mod instances;
mod inventory;
mod memory;
mod plan;
mod preview;
mod provider;
mod removal;
mod settings;
mod targets;
pub mod wire;

use futures::FutureExt;

use self::api::Api;
use self::inventory::Inventory;
use self::provider::Cloudscale;
use crate::host::Host;
use crate::program::{Error, dry_run, lead};
use crate::runtime::cache::Cache;
use crate::runtime::ccm::Options;
use crate::runtime::context::Context;
use crate::service::{Provider, Services};
use crate::{node, service};

pub(crate) async fn run(host: Host) -> Result<(), Error> {
    let options = Options::parse(&host.args).map_err(Error::usage)?;
    let api = Api::new(&host.env, host.http.clone(), host.clock.clone(), host.metrics.clone());
    let inventory = Inventory::new(api.map_err(Error::usage)?);
    let context = Context::new(&host, options.resync_period);
    let nodes = Cache::new(context.cluster.clone());
    let services =
        Services::new(context.cluster.clone(), options.load_balancer_class.clone(), Cloudscale::STAMP);
    if options.dry_run {
        let provider = Cloudscale::new(&context, &inventory, &services);
        return dry_run(&host, &services, &nodes, &provider).await;
    }
    let work = async {
        // It counts from here how long an earlier leader's requests may still land.
        let provider = Cloudscale::new(&context, &inventory, &services);
        let node_controller = node::Controller::new(&context, &options, &nodes, &inventory);
        let service_controller = service::Controller::new(&context, &services, &nodes, &provider);
        let mut watches = vec![nodes.run(&context.watch_backoff).boxed()];
        let mut loops = vec![node_controller.run().boxed()];
        if options.controllers.service {
            watches.push(services.cache.run(&context.watch_backoff).boxed());
            loops.push(service_controller.run(options.service_workers).boxed());
        }
        context.run(watches, loops).await;
    };
    lead(&host, options.leader.as_ref(), work).await
}
