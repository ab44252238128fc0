//! The cloudscale.ch cloud controller manager: managed load balancers, and Nodes.
//!
//! A reconcile goes `desired` (what the Service asks for), `observe` (what exists), `decide` (what to change) and
//! `apply` (one request for each action).

mod action;
pub mod api;
mod apply;
mod decide;
mod desired;
mod instances;
mod inventory;
mod observe;
mod observed;
mod ownership;
mod provider;
mod state;
pub mod wire;

use futures::FutureExt;

use self::api::Api;
use self::inventory::Inventory;
use self::provider::Cloudscale;
use crate::node;
use crate::runtime::cache::Cache;
use crate::runtime::ccm::{Options, table};
use crate::runtime::context::Context;
use crate::runtime::host::Host;
use crate::runtime::program::{Error, Program, lead, parse_cloud_controller_manager};
use crate::service::{self, LoadBalancers, Services, print_plans};

pub(crate) const PROGRAM: Program = Program {
    name: "cloudscale",
    alias: None,
    about: "The cloud controller manager for cloudscale.ch",
    flags: table::FLAGS,
    environment: "CLOUDSCALE_ACCESS_TOKEN (required), CLOUDSCALE_API_URL, CLOUDSCALE_API_TIMEOUT",
    parse: |args| parse_cloud_controller_manager(&table::FLAGS, args),
    run: |host| run(host).boxed(),
    unreleased: Some(|cluster, class| service::unreleased(cluster, class).boxed()),
};

async fn run(host: Host) -> Result<(), Error> {
    let options = Options::parse(&host.args).map_err(Error::usage)?;
    let api = Api::new(&host.env, host.http.clone(), host.clock.clone(), host.metrics.clone());
    let inventory = Inventory::new(api.map_err(Error::usage)?);
    let context = Context::new(&host, options.resync_period);
    let nodes = Cache::new(context.cluster.clone());
    let services =
        Services::new(context.cluster.clone(), options.load_balancer_class.clone(), Cloudscale::STAMP);
    if options.dry_run {
        let provider = Cloudscale::new(&context, &inventory, &services);
        return print_plans(&host, &context, &options, &services, &nodes, &provider).await;
    }
    let work = async {
        // It counts from here how long an earlier leader's requests may still land.
        let provider = Cloudscale::new(&context, &inventory, &services);
        let node_controller = node::Controller::new(&context, &options, &nodes, &inventory);
        let service_controller = service::Reconciler::new(&context, &options, &services, &nodes, &provider);
        let mut watches = vec![nodes.run(&context.watch_backoff).boxed()];
        let mut loops = vec![node_controller.run().boxed()];
        if options.controllers.service {
            watches.push(services.cache.run(&context.watch_backoff).boxed());
            loops.push(service_controller.run().boxed());
        }
        context.run(watches, loops).await;
    };
    lead(&host, options.leader.as_ref(), work).await
}
