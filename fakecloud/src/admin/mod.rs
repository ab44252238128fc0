//! The fake providers without a cluster, for any client, with admin routes under `/_lbsim/` to steer them.

mod guard;
mod request_log;
mod routes;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Body;
use axum::response::IntoResponse;
use http::{Request, Uri};
use serde_json::Value;
use tower::{Layer, ServiceExt, service_fn};

pub use self::guard::{Denial, Guard};
use self::request_log::RequestLog;
use crate::clock::Clock;
use crate::cloud::{Cloud, ServerError, ServerSpec, Settings};
use crate::cloudscale::{self, Cloudscale};
use crate::equinix::{self, Announcer, Equinix};
use crate::faults::{Api, Backend, Fault, Faults, Latency, Link, backend};
use crate::network::Network;
use crate::paperlb::{self, Paperlb};

const CLOUDSCALE_HOST: &str = "api.cloudscale.ch";
/// What goes to Equinix on the server's own address, which the providers share.
const EQUINIX_PATHS: [&str; 8] = [
    "/metal/",
    "/api-keys/",
    "/v1/projects/",
    "/v1/loadbalancers/",
    "/projects/",
    "/devices/",
    "/ips/",
    "/bgp/",
];

/// Reads the JSON form of a scenario's `fault` step, or says what is wrong with it.
pub type ReadFault = fn(&Value) -> Result<Fault, String>;

pub struct Options {
    /// Where the front door listens.
    pub address: SocketAddr,
    pub seed: u64,
    pub clock: Clock,
    pub settings: Settings,
    /// How many servers exist at the start and after a reset.
    pub nodes: usize,
    pub read_fault: ReadFault,
}

/// Clones share one state.
#[derive(Clone)]
pub struct Standalone {
    options: Arc<Options>,
    world: Arc<Mutex<World>>,
}

/// Everything that a reset replaces.
struct World {
    cloudscale: Cloudscale,
    equinix: Equinix,
    paperlb: Paperlb,
    faults: Faults,
    requests: Arc<RequestLog>,
    /// The clouds behind the fault layer.
    cloudscale_api: Backend,
    equinix_api: Backend,
    paperlb_api: Backend,
}

impl Standalone {
    pub fn new(options: Options) -> Result<Self, ServerError> {
        Ok(Self { world: Arc::new(Mutex::new(World::new(&options)?)), options: Arc::new(options) })
    }

    /// The routes of a [`FrontDoor`](crate::front_door::FrontDoor): its own address, and the real APIs' names.
    pub fn into_routes(self) -> impl Fn(&str) -> Option<Backend> + Send + Sync + 'static {
        let (this, admin) = (self.clone(), backend(routes::router(self.clone())));
        let service = Backend::new(service_fn(move |request: Request<Body>| {
            let is_admin = request.uri().path().starts_with(routes::PREFIX);
            // The front door has seen to the host, which may be a real API's.
            let verdict = this.guard().check_origin(&request);
            let server = if is_admin { admin.clone() } else { this.world().api_for(request.uri()) };
            async move {
                match verdict {
                    Ok(()) => server.oneshot(request).await,
                    Err(denial) => Ok(routes::Refusal::from(denial).into_response()),
                }
            }
        }));
        move |host| {
            let is_served =
                host == CLOUDSCALE_HOST || equinix::HOSTS.contains(&host) || self.guard().is_own_host(host);
            is_served.then(|| service.clone())
        }
    }

    fn guard(&self) -> Guard {
        Guard::new(self.options.address)
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl World {
    fn new(options: &Options) -> Result<Self, ServerError> {
        let cloudscale = Cloudscale::new(cloudscale::Options {
            seed: options.seed,
            clock: options.clock,
            settings: options.settings.clone(),
            // No cluster says which ports are open.
            network: Network::serving_every_port(),
            observer: None,
            base_url: format!("http://{}", options.address),
        });
        let equinix = Equinix::new(equinix::Options {
            seed: options.seed,
            clock: options.clock,
            settings: options.settings.clone(),
            network: Network::serving_every_port(),
            observer: None,
            max_prefix: equinix::MAX_PREFIX,
            peer_asn: equinix::PEER_ASN,
            announcer: Announcer::None,
            setup: equinix::Setup::default(),
        });
        for number in 1..=options.nodes {
            let spec = ServerSpec { name: format!("node-{number}"), zone: None, private_networks: 1 };
            cloudscale.add_server(&spec)?;
            equinix.add_server(&spec)?;
        }
        let (faults, requests) = (Faults::new(options.seed), Arc::new(RequestLog::default()));
        let latency = Latency::Fixed(Duration::ZERO);
        let link = Link { api: Api::Cloud, faults: faults.clone(), latency, witness: requests.clone() };
        let (cloudscale_api, equinix_api) = (link.layer(cloudscale.router()), link.layer(equinix.router()));
        let paperlb = Paperlb::new(Network::serving_every_port(), None);
        let paperlb_api = link.layer(paperlb.router());
        Ok(Self { cloudscale, equinix, paperlb, faults, requests, cloudscale_api, equinix_api, paperlb_api })
    }

    fn api_for(&self, uri: &Uri) -> Backend {
        if uri.path() == paperlb::PATH {
            return self.paperlb_api.clone();
        }
        let is_host = |name: &str| uri.host().is_some_and(|host| host.eq_ignore_ascii_case(name));
        let is_equinix = equinix::HOSTS.into_iter().any(is_host)
            || !is_host(CLOUDSCALE_HOST) && EQUINIX_PATHS.iter().any(|start| uri.path().starts_with(start));
        if is_equinix { self.equinix_api.clone() } else { self.cloudscale_api.clone() }
    }
}
