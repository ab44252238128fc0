//! A fake of Equinix Metal: the Metal, load balancer and token APIs, and the routers that nodes peer with.
//!
//! ```text
//! api -> routes -> metal, lbaas, token -> state --sessions--> peering <-- speakers <-- cluster changes
//!   '--> probes                             '------> traffic <---'
//! ```
//!
//! Handlers check everything before they change anything. `peering` has a lock of its own, which is never held
//! while the state's is taken or the observer is called.

mod addresses;
mod api;
mod call;
mod error;
mod lbaas;
mod metal;
mod peering;
mod places;
mod probes;
mod resource;
mod routes;
mod speakers;
mod state;
mod token;
mod traffic;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use self::metal::devices::Power;
use self::peering::SharedPeering;
pub use self::places::{lbaas_location, metro_of};
pub use self::routes::route_patterns;
pub use self::speakers::{Announcer, Backend, PeerAnnotations, Setup, Speakers, StatusWrite};
use self::state::State;
use crate::kubernetes::ObjectChange;
use crate::model::clock::Clock;
use crate::model::cloud::{
    Actor, Cloud, Connection, Fake, Forward, Observer, Route, Server, ServerError, ServerSpec, Settings,
    Standalone,
};
use crate::model::layout::Layout;
use crate::model::network::Network;

pub const API_KEY: &str = "lbsim-equinix-api-key";
pub const PROJECT_ID: &str = "1b51a000-0000-4000-8000-000000000001";
/// The only provider of managed load balancers.
pub const LBAAS_PROVIDER: &str = "loadpvd-gOB_-byp5ebFo7A3LHv2B";
/// The usual [`Options::peer_asn`].
pub const PEER_ASN: u32 = 65530;
/// The usual [`Options::max_prefix`].
pub const MAX_PREFIX: usize = 10;

/// The real APIs' names. The fake tells the APIs apart by path, so any one origin serves them all.
pub const HOSTS: [&str; 4] = ["api.equinix.com", "api.packet.net", "iam.metalctrl.io", "lb.metalctrl.io"];

/// What [`Cloud::list`] knows. `ips` leaves out management blocks.
pub const COLLECTIONS: [&str; 8] =
    ["ips", "devices", "bgp-sessions", "bgp-configs", "load-balancers", "pools", "ports", "origins"];

pub const FAKE: Fake = Fake {
    name: "equinix",
    hosts: &HOSTS,
    paths: &[
        "/metal/",
        "/api-keys/",
        "/v1/projects/",
        "/v1/loadbalancers/",
        "/projects/",
        "/devices/",
        "/ips/",
        "/bgp/",
    ],
    collections: &COLLECTIONS,
    start: |Standalone { seed, clock, settings, network, .. }| {
        let (max_prefix, peer_asn, announcer, setup) =
            (MAX_PREFIX, PEER_ASN, Announcer::None, Setup::default());
        let options = Options {
            seed,
            clock,
            settings,
            network,
            observer: None,
            max_prefix,
            peer_asn,
            announcer,
            setup,
        };
        Arc::new(Equinix::new(options))
    },
    client_variables: |url| {
        vec![
            ("METAL_API_URL", format!("{url}/metal/v1")),
            ("METAL_LBAAS_URL", url.into()),
            ("METAL_IAM_URL", url.into()),
            ("METAL_API_KEY", API_KEY.into()),
            ("METAL_AUTH_TOKEN", API_KEY.into()),
            ("METAL_PROJECT_ID", PROJECT_ID.into()),
        ]
    },
};

pub struct Options {
    pub seed: u64,
    pub clock: Clock,
    pub settings: Settings,
    pub network: Network,
    /// Hears of the resource that a write names, and not of the parents whose views embed it.
    pub observer: Option<Observer>,
    /// How many addresses one device may announce.
    pub max_prefix: usize,
    /// The routers' own AS number.
    pub peer_asn: u32,
    pub announcer: Announcer,
    pub setup: Setup,
}

/// One project. Clones share it.
#[derive(Clone)]
pub struct Equinix {
    state: Arc<Mutex<State>>,
    peering: SharedPeering,
}

impl Equinix {
    pub fn new(options: Options) -> Self {
        let peering = SharedPeering::new(
            Speakers::new(options.announcer.clone(), options.setup.clone()),
            options.max_prefix,
        );
        let state = Arc::new_cyclic(|this| Mutex::new(State::new(options, peering.clone(), this.clone())));
        Self { state, peering }
    }

    /// As the project's owner would. The provider's review of it never ends.
    pub fn request_global_bgp(&self, asn: u32) {
        self.state().request_global_bgp(asn);
    }

    /// The next write that MetalLB or kube-vip would make.
    pub fn take_write(&self) -> Option<StatusWrite> {
        self.peering.lock().speakers.take_write()
    }

    /// Why MetalLB's webhook would refuse a write that results in this BGPPeer, if it would.
    pub fn admit(&self, peer: &Value) -> Result<(), String> {
        self.peering.lock().speakers.admit(peer)
    }

    /// Takes in a change in the cluster. It never calls the observer.
    pub fn observe(&self, change: &ObjectChange) {
        self.peering.lock().observe(change);
    }

    /// The nodes that offer this address over a working BGP session, wherever its Service's pods are.
    /// An observer may call this.
    pub fn announcers(&self, address: IpAddr) -> BTreeSet<String> {
        self.peering.lock().announcers(address)
    }

    /// Why MetalLB refuses its latest configuration. An observer may call this.
    pub fn rejection(&self) -> Option<String> {
        self.peering.lock().speakers.rejection()
    }

    /// The nodes whose session was shut down for announcing too many addresses. An observer may call this.
    pub fn over_prefix_limit(&self) -> BTreeSet<String> {
        self.peering.lock().over_prefix_limit()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl Cloud for Equinix {
    fn router(&self) -> axum::Router {
        axum::Router::new().fallback(api::handle).with_state(self.clone())
    }

    fn list(&self, collection: &str) -> Vec<Value> {
        let state = self.state();
        match collection {
            "ips" => state.records(state.reservations.iter().filter(|block| !block.is_management)),
            "devices" => state.records(state.devices.iter()),
            "bgp-sessions" => state.records(state.sessions.iter()),
            "bgp-configs" => state.records(&state.bgp_config),
            "load-balancers" => state.records(state.balancers.iter()),
            "pools" => state.records(state.pools.iter()),
            "ports" => state.records(state.ports.iter()),
            "origins" => state.records(state.origins.iter()),
            _ => Vec::new(),
        }
    }

    fn is_busy(&self) -> bool {
        self.state().is_busy()
    }

    fn add_server(&self, spec: &ServerSpec) -> Result<Server, ServerError> {
        self.state().add_node_device(spec)
    }

    fn set_server_running(&self, id: &str, running: bool) -> Result<(), ServerError> {
        let power = if running { Power::Active } else { Power::Inactive };
        self.state().set_power(id, power, Actor::Scenario).map_err(|_| ServerError::UnknownServer(id.into()))
    }

    fn remove_server(&self, id: &str) -> Result<(), ServerError> {
        self.state().remove_device(id, Actor::Scenario).map_err(|_| ServerError::UnknownServer(id.into()))
    }

    fn runs(&self, name: &str) -> bool {
        self.state().devices.iter().any(|device| device.hostname == name && device.power == Power::Active)
    }

    fn route(&self, connection: Connection) -> Route {
        self.state().route(connection)
    }

    fn forwards(&self, at: Option<IpAddr>) -> BTreeSet<Forward> {
        self.state().forwards(at)
    }

    fn layout(&self) -> Layout {
        self.state().layout()
    }
}
