//! PaperLB: each port of a Service gets a port on a shared proxy, which is programmed through an HTTP updater.
//!
//! Service + `LoadBalancerConfig` -> (`services`) -> `LoadBalancer` objects -> (`backends`) -> updater.
//! Both loops ask the `allocator` who holds a port, and the `stores` tell them when to look again.

mod allocator;
mod attempts;
mod backend;
mod backends;
mod crds;
mod credentials;
#[cfg(test)]
mod fixtures;
mod options;
mod pacer;
mod place;
mod range;
mod resources;
mod service;
mod services;
mod stores;
mod targets;
pub mod updater;

use std::collections::BTreeSet;

use futures::FutureExt;

use self::backends::Backends;
use self::options::Options;
use self::resources::Balancer;
use self::service::Service;
use self::services::Services;
use self::stores::Stores;
use self::updater::Client;
use crate::runtime::cluster::{self, Cluster, Selection};
use crate::runtime::context::Context;
use crate::runtime::host::Host;
use crate::runtime::program::{Error, Program, lead};

pub(crate) const PROGRAM: Program = Program {
    name: "paperlb",
    alias: None,
    about: "Gives Services ports on a proxy that is programmed over HTTP",
    flags: options::FLAGS,
    environment: "",
    parse: options::parse_command,
    run: |host| run(host).boxed(),
    unreleased: Some(|cluster, _| unreleased(cluster).boxed()),
};

async fn run(host: Host) -> Result<(), Error> {
    let options = Options::parse(&host.args, host.kube.default_namespace()).map_err(Error::usage)?;
    let context = Context::new(&host, options.resync_period);
    let client = Client::new(host.http.clone(), host.clock.clone(), host.metrics.clone());
    let work = async {
        let stores = Stores::new(&context.cluster, options.allows_names);
        let (services, backends) =
            (Services::new(&context, &stores), Backends::new(&context, &stores, &client));
        context
            .run(stores.watches(&context.watch_backoff), vec![services.run().boxed(), backends.run().boxed()])
            .await;
    };
    lead(&host, options.leader.as_ref(), work).await
}

/// The objects whose backends have yet to be deleted: those that are going, and those whose Service has gone.
async fn unreleased(cluster: &Cluster) -> Result<Vec<String>, cluster::Error> {
    let balancers = cluster.list::<Balancer>(&Selection::default()).await?.items;
    let services = cluster.list::<Service>(&Selection::default()).await?.items;
    let owners = BTreeSet::from_iter(
        services.iter().filter(|service| service.wants_serving()).map(|own| &own.metadata.uid),
    );
    let is_leaving = |object: &&Balancer| {
        object.metadata.is_deleting() || object.owner().is_some_and(|uid| !owners.contains(uid))
    };
    let leaving = balancers.iter().filter(|object| object.has_finalizer()).filter(is_leaving);
    Ok(leaving.map(|object| format!("LoadBalancer {}", object.metadata)).collect())
}
