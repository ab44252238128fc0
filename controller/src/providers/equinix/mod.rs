//! The Equinix Metal cloud controller manager.
//!
//! Services get either an Elastic IP (`elastic`), which Nodes announce (`bgp`, `metallb`), or a managed load balancer
//! (`emlb`); `provider` joins the two. Beside that, `control_plane` gives the API servers one address, and `instances` describes Nodes.

mod adopt;
pub mod api;
mod bgp;
pub mod config;
mod control_plane;
mod elastic;
mod emlb;
#[cfg(test)]
mod fixtures;
mod idle;
mod instances;
mod metallb;
mod objects;
mod project;
mod provider;
mod source_ranges;
mod tags;

use futures::FutureExt;
use futures::future::BoxFuture;

use self::api::lbaas::Lbaas;
use self::api::metal::Metal;
use self::bgp::Peering;
use self::config::{Config, Front, Mode, Speaker};
use self::control_plane::{Failover, Mirror};
use self::elastic::Elastic;
use self::elastic::allocator::AddressAllocator;
use self::emlb::Managed;
use self::metallb::Announcer;
use self::project::Project;
use self::provider::Equinix;
use crate::node::{self, Node};
use crate::runtime::cache::Cache;
use crate::runtime::ccm::Options;
use crate::runtime::context::Context;
use crate::runtime::host::Host;
use crate::runtime::program::{Error, Program, lead, parse_cloud_controller_manager};
use crate::service::{self, Failure, Reconciler, Services, print_plans};

const STAMP: (&str, &str) = ("lbsim.dev/equinix", "1");

type Loops<'a> = Vec<BoxFuture<'a, ()>>;

pub(crate) const PROGRAM: Program = Program {
    name: "equinix",
    alias: None,
    about: "The cloud controller manager for Equinix Metal",
    flags: config::flags::FLAGS,
    environment: "METAL_API_KEY, METAL_PROJECT_ID, METAL_LOAD_BALANCER and upstream's other METAL_ and PACKET_ \
                  variables\n  METAL_API_URL, METAL_LBAAS_URL, METAL_IAM_URL",
    parse: |args| parse_cloud_controller_manager(&config::flags::FLAGS, args),
    run: |host| run(host).boxed(),
    unreleased: Some(|cluster, class| service::unreleased(cluster, class).boxed()),
};

async fn run(host: Host) -> Result<(), Error> {
    let values = config::flags::FLAGS.parse(&host.args).map_err(Error::usage)?;
    let options = Options::read(&values).map_err(Error::usage)?;
    let config = Config::load(&values, &host.env).map_err(Error::usage)?;
    let metal = Metal::new(&config, host.http.clone(), host.clock.clone(), host.metrics.clone());
    let context = Context::new(&host, options.resync_period);
    let mut services = Services::new(context.cluster.clone(), options.load_balancer_class.clone(), STAMP);
    if config.mode == Mode::Off {
        services = services.only_releasing();
    }
    let nodes = &Cache::new(context.cluster.clone());
    let project = Project::new(&config, &context, &services, nodes, metal.map_err(Error::usage)?);
    let program = Parts { host: &host, options: &options, project: &project, nodes };
    match options.controllers.service {
        true => program.serve().boxed().await,
        false if options.dry_run => {
            (host.output)("dry run: Services are not handled with these settings");
            Ok(())
        }
        false => program.lead(Vec::new()).boxed().await,
    }
}

/// Tells a request that the API found invalid from one that failed.
fn refusal(error: api::Error) -> Failure {
    if error.is_refusal() { Failure::Refused(error.to_string()) } else { error.into() }
}

struct Parts<'a> {
    host: &'a Host,
    options: &'a Options,
    project: &'a Project<'a>,
    nodes: &'a Cache<Node>,
}

impl Parts<'_> {
    async fn serve(&self) -> Result<(), Error> {
        let Self { host, options, project, nodes } = *self;
        let Project { config, context, services, .. } = *project;
        let speaker = if let Mode::Elastic(speaker) = &config.mode { Some(speaker) } else { None };
        let uses_metallb = speaker.is_some_and(Speaker::is_metallb);
        let peering = speaker.map(|_| Peering::new(project, nodes));
        let allocator = &AddressAllocator::new(services, uses_metallb, peering.as_ref());
        let announcer = speaker
            .zip(peering.as_ref())
            .map(|(speaker, peering)| Announcer::new(project, speaker, allocator, peering));
        let speakers = announcer.as_ref().zip(peering.as_ref());
        let api = Lbaas::new(config, host.http.clone(), host.clock.clone(), host.metrics.clone());
        let provider = Equinix {
            project,
            elastic: Elastic { project, allocator, uses_metallb, speakers },
            managed: Managed::new(project, api.map_err(Error::usage)?),
        };
        if options.dry_run {
            return print_plans(host, context, options, services, nodes, &provider).await;
        }
        let reconciler = Reconciler::new(context, options, services, nodes, &provider);
        let pods = provider.managed.follow_pods(|uid| reconciler.wake(uid));
        let mut loops = vec![reconciler.run().boxed(), self.until_shutdown(pods)];
        if let Some((announcer, peering)) = speakers {
            loops.extend([peering.run().boxed(), self.until_shutdown(announcer.run())]);
        }
        self.lead(loops).await
    }

    /// Runs `loops`, and those that every mode has, while this replica holds the Lease.
    async fn lead(&self, loops: Loops<'_>) -> Result<(), Error> {
        let Self { host, options, project, nodes } = *self;
        let (context, settings) = (project.context, project.config.control_plane.as_ref());
        let node_controller = node::Controller::new(context, options, nodes, project);
        let mirror = settings.map(|settings| Mirror::new(project, settings));
        let failover = match (&mirror, settings.map(|settings| &settings.front)) {
            (Some(mirror), Some(Front::ElasticIp { tag, probe_host })) => {
                let period = options.node_monitor_period.min(options.resync_period);
                Some(Failover {
                    project,
                    nodes,
                    mirror,
                    http: host.http.clone(),
                    tag,
                    probe_host: *probe_host,
                    period,
                })
            }
            _ => None,
        };
        let mut watches = vec![nodes.run(&context.watch_backoff).boxed()];
        if !loops.is_empty() || mirror.is_some() {
            watches.push(project.services.cache.run(&context.watch_backoff).boxed());
        }
        let mut loops: Loops = loops;
        loops.push(node_controller.run().boxed());
        watches.extend(mirror.as_ref().map(|mirror| mirror.source.run(&context.watch_backoff).boxed()));
        loops.extend(mirror.as_ref().map(|mirror| self.until_shutdown(mirror.run())));
        loops.extend(failover.as_ref().map(|failover| failover.run().boxed()));
        lead(host, options.leader.as_ref(), context.run(watches, loops)).await
    }

    fn until_shutdown<'f>(&'f self, work: impl Future<Output = ()> + Send + 'f) -> BoxFuture<'f, ()> {
        self.host.shutdown.run_until_cancelled(work).map(drop).boxed()
    }
}
