//! The provider's side of a run.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use axum::body::Body;
use http::Request;
use lbsim_fakecloud::faults::{Backend, BoxError, backend};
use lbsim_fakecloud::kubernetes;
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::cloud::{self, Actor, Change, Cloud};
use lbsim_fakecloud::model::network::Network;
use lbsim_fakecloud::proxy::Proxy;
use tokio::net::TcpListener;
use tower::{ServiceExt, service_fn};

use super::{CloudSetup, Halt, Provider, Run, StartedCloud};
use crate::cluster::Neighbour;
use crate::journal::{Event, Journal};
use crate::model::seeds::derive;

pub struct CloudSide {
    pub fake: Arc<dyn Cloud>,
    pub network: Network,
    /// What `${cloud.url}` stands for.
    pub url: String,
    pub neighbour: Option<Arc<dyn Neighbour>>,
    pub cluster_observer: Option<kubernetes::Observer>,
    provider: &'static dyn Provider,
    settings: cloud::Settings,
    _listener: Option<Proxy>,
}

impl CloudSide {
    pub fn start(run: &Run, settings: cloud::Settings, clock: Clock, journal: Journal) -> Self {
        let (provider, network) = (run.provider(), Network::default());
        let StartedCloud { cloud: fake, cluster_observer, neighbour } = provider.start_cloud(CloudSetup {
            scenario: &run.loaded.scenario,
            seed: derive(run.seed, "cloud"),
            clock,
            settings: settings.clone(),
            network: network.clone(),
            observer: Arc::new(move |change| journal.record(Event::Cloud(change))),
        });
        Self {
            fake,
            network,
            url: provider.url().into(),
            neighbour,
            cluster_observer,
            provider,
            settings,
            _listener: None,
        }
    }

    /// Gives `server` a loopback URL that lasts the whole run.
    pub async fn listen(&mut self, server: Backend) -> Result<(), Halt> {
        let open = async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            Ok::<_, BoxError>(Proxy::open(listener, move |_: &str| Some(server.clone()))?)
        };
        let proxy =
            open.await.map_err(|error| Halt::Broken(format!("cannot listen on loopback: {error}")))?;
        (self.url, self._listener) = (proxy.url().into(), Some(proxy));
        Ok(())
    }

    pub fn own_project(&self) -> Backend {
        cloud_proxy(self.provider, &*self.fake, &*self.fake)
    }

    /// It is empty, and new each time.
    pub fn other_project(&self, run: &Run, clock: Clock, journal: Journal) -> Backend {
        let observer = move |change: Change| {
            if change.actor == Actor::Controller {
                journal.record(Event::Trespass(change));
            }
        };
        let other = self.provider.start_cloud(CloudSetup {
            scenario: &run.loaded.scenario,
            seed: derive(run.seed, "other project"),
            clock,
            settings: self.settings.clone(),
            network: Network::default(),
            observer: Arc::new(observer),
        });
        cloud_proxy(self.provider, &*other.cloud, &*self.fake)
    }
}

/// The proxy in process: a request for any host but the provider's, or its own, goes nowhere.
/// `project` answers the API. A bare address is a machine, which needs no token, and so is always in `machines`.
fn cloud_proxy(provider: &'static dyn Provider, project: &dyn Cloud, machines: &dyn Cloud) -> Backend {
    let (api, machines) = (backend(project.router()), backend(machines.router()));
    Backend::new(service_fn(move |request: Request<Body>| {
        let host = request.uri().host().filter(|host| host.parse() != Ok(Ipv4Addr::LOCALHOST));
        let server = match host {
            Some(host) if !provider.answers_at(host) => {
                Err(BoxError::from(format!("no route to host {host}")))
            }
            Some(host) if host.parse::<IpAddr>().is_ok() => Ok(machines.clone()),
            _ => Ok(api.clone()),
        };
        async move { server?.oneshot(request).await }
    }))
}
