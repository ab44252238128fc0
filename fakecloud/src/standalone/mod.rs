//! The fake providers without a cluster, for any client, with admin routes under `/_lbsim/` to steer them.

mod guard;
mod request_log;
mod routes;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::IntoResponse;
use http::{Request, Uri};
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tower::{Layer, ServiceExt, service_fn};

pub use self::guard::{Denial, Guard};
use self::request_log::RequestLog;
use crate::faults::{Api, Backend, Fault, Faults, Latency, Link, backend};
use crate::model::clock::Clock;
use crate::model::cloud::{self, Cloud, Fake, ServerError, ServerSpec, Settings};
use crate::model::network::Network;
use crate::providers;

/// Reads the JSON form of a scenario's `fault` step, or says what is wrong with it.
pub type ReadFault = fn(&Value) -> Result<Fault, String>;

pub struct Options {
    /// Where the proxy listens.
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
    fakes: Arc<Mutex<Fakes>>,
}

/// Everything that a reset replaces.
struct Fakes {
    all: Vec<Served>,
    faults: Faults,
    requests: Arc<RequestLog>,
}

struct Served {
    fake: &'static Fake,
    cloud: Arc<dyn Cloud>,
    /// Behind the fault layer.
    api: Backend,
}

impl Standalone {
    pub fn new(options: Options) -> Result<Self, ServerError> {
        Ok(Self { fakes: Arc::new(Mutex::new(Fakes::new(&options)?)), options: Arc::new(options) })
    }

    /// The routes of a [`Proxy`](crate::proxy::Proxy): its own address, and the real APIs' names.
    pub fn into_routes(self) -> impl Fn(&str) -> Option<Backend> + Send + Sync + 'static {
        let (this, admin) = (self.clone(), backend(routes::router(self.clone())));
        let service = Backend::new(service_fn(move |request: Request<Body>| {
            let is_admin = request.uri().path().starts_with(routes::PREFIX);
            // The proxy has seen to the host, which may be a real API's.
            let verdict = this.guard().check_origin(&request);
            let server = if is_admin { Some(admin.clone()) } else { this.fakes().api_for(request.uri()) };
            async move {
                match (verdict, server) {
                    (Ok(()), Some(server)) => server.oneshot(request).await,
                    (Ok(()), None) => Ok(routes::Refusal::NoApi.into_response()),
                    (Err(denial), _) => Ok(routes::Refusal::from(denial).into_response()),
                }
            }
        }));
        move |host| {
            let is_served = providers::ALL.iter().any(|fake| fake.hosts.contains(&host))
                || self.guard().is_own_host(host);
            is_served.then(|| service.clone())
        }
    }

    fn guard(&self) -> Guard {
        Guard::new(self.options.address)
    }

    fn fakes(&self) -> MutexGuard<'_, Fakes> {
        self.fakes.lock()
    }
}

impl Fakes {
    fn new(options: &Options) -> Result<Self, ServerError> {
        let (faults, requests) = (Faults::new(options.seed), Arc::new(RequestLog::default()));
        let latency = Latency::Fixed(Duration::ZERO);
        let link = Link { api: Api::Cloud, faults: faults.clone(), latency, witness: requests.clone() };
        let serve = |fake: &'static Fake| {
            let cloud = (fake.start)(cloud::Standalone {
                seed: options.seed,
                clock: options.clock,
                settings: options.settings.clone(),
                // No cluster says which ports are open.
                network: Network::serving_every_port(),
                url: format!("http://{}", options.address),
            });
            for number in 1..=options.nodes {
                cloud.add_server(&ServerSpec {
                    name: format!("node-{number}"),
                    zone: None,
                    private_networks: 1,
                })?;
            }
            Ok(Served { fake, api: link.layer(cloud.router()), cloud })
        };
        Ok(Self { all: providers::ALL.iter().map(serve).collect::<Result<_, _>>()?, faults, requests })
    }

    fn named(&self, name: &str) -> Result<Arc<dyn Cloud>, routes::Refusal> {
        let served = self.all.iter().find(|served| served.fake.name == name);
        served.map(|served| served.cloud.clone()).ok_or_else(|| routes::Refusal::NoProvider(name.into()))
    }

    fn api_for(&self, uri: &Uri) -> Option<Backend> {
        let is_host = |name: &&str| uri.host().is_some_and(|host| host.eq_ignore_ascii_case(name));
        let by_path =
            self.all.iter().flat_map(|served| served.fake.paths.iter().map(move |start| (start, served)));
        let by_path =
            by_path.filter(|(start, _)| uri.path().starts_with(*start)).max_by_key(|(start, _)| start.len());
        let served = self.all.iter().find(|served| served.fake.hosts.iter().any(is_host));
        served.or(by_path.map(|(_, served)| served)).map(|served| served.api.clone())
    }
}
