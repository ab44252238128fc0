//! The Equinix Metal cloud controller manager.
//!
//! Services get either an Elastic IP (`elastic`), which Nodes announce (`bgp`, `metallb`), or a managed load balancer
//! (`emlb`). Beside that, `control_plane` gives the API servers one address, and `instances` describes Nodes.

pub mod api;
mod bgp;
pub mod config;
mod control_plane;
mod elastic;
mod emlb;
mod instances;
mod metallb;
mod objects;
mod project;
mod tags;

use futures::FutureExt;
use futures::future::BoxFuture;

use self::api::lbaas::Lbaas;
use self::api::metal::Metal;
use self::bgp::Peering;
use self::config::{Config, Front, Mode, Speaker};
use self::control_plane::{Failover, Mirror};
use self::elastic::Elastic;
use self::elastic::ledger::Ledger;
use self::emlb::Managed;
use self::metallb::Announcer;
use self::project::Project;
use crate::host::Host;
use crate::node::{self, Node};
use crate::program::{Error, dry_run, lead};
use crate::runtime::cache::Cache;
use crate::runtime::ccm::Options;
use crate::runtime::context::Context;
use crate::service::{self, Provider, Services};

const STAMP: (&str, &str) = ("lbsim.dev/equinix", "1");

type Loops<'a> = Vec<BoxFuture<'a, ()>>;

pub(crate) async fn run(host: Host) -> Result<(), Error> {
    let values = config::flags::FLAGS.parse(&host.args).map_err(Error::usage)?;
    let options = Options::read(&values).map_err(Error::usage)?;
    let config = Config::load(&values, &host.env).map_err(Error::usage)?;
    let metal = Metal::new(&config, host.http.clone(), host.clock.clone(), host.metrics.clone());
    let context = Context::new(&host, options.resync_period);
    let services = Services::new(context.cluster.clone(), options.load_balancer_class.clone(), STAMP);
    let project = Project::new(&config, &context, &services, metal.map_err(Error::usage)?);
    let program = Program {
        host: &host,
        options: &options,
        project: &project,
        nodes: &Cache::new(context.cluster.clone()),
    };
    match &config.mode {
        Mode::Elastic(speaker) if options.controllers.service => {
            program.with_elastic_ips(speaker).boxed().await
        }
        Mode::Managed(location) if options.controllers.service => {
            let api = Lbaas::new(&config, host.http.clone(), host.clock.clone(), host.metrics.clone());
            program
                .serve(&Managed::new(&project, api.map_err(Error::usage)?, *location), Vec::new())
                .boxed()
                .await
        }
        _ if options.dry_run => {
            (host.output)("dry run: Services are not handled with these settings");
            Ok(())
        }
        _ => program.lead(Vec::new()).boxed().await,
    }
}

struct Program<'a> {
    host: &'a Host,
    options: &'a Options,
    project: &'a Project<'a>,
    nodes: &'a Cache<Node>,
}

impl Program<'_> {
    async fn with_elastic_ips(&self, speaker: &Speaker) -> Result<(), Error> {
        let project = self.project;
        let peering = Peering::new(project, self.nodes);
        let ledger = Ledger::new(project.services, speaker, &peering);
        let announcer = Announcer::new(project, speaker, &ledger, &peering);
        let provider =
            Elastic { project, speaker, ledger: &ledger, announcer: &announcer, peering: &peering };
        self.serve(&provider, vec![peering.run().boxed(), self.until_shutdown(announcer.run())]).await
    }

    async fn serve(&self, provider: &impl Provider, loops: Loops<'_>) -> Result<(), Error> {
        let Project { context, services, .. } = self.project;
        if self.options.dry_run {
            return dry_run(self.host, services, self.nodes, provider).await;
        }
        let controller = service::Controller::new(context, services, self.nodes, provider);
        let mut loops: Loops = loops;
        loops.push(controller.run(self.options.service_workers).boxed());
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
