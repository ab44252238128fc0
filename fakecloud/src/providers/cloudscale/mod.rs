//! A fake of the cloudscale.ch API.
//!
//! `api` speaks HTTP and `routes` picks a handler. Each resource has a file with its data, its view and its
//! handlers, which check everything before they change anything. `health` and `traffic` are the data plane.

mod addresses;
mod api;
mod balancers;
mod call;
mod catalog;
mod error;
mod fields;
mod floating_ips;
mod health;
mod http_check;
mod layout;
mod listeners;
mod members;
mod monitors;
mod networks;
mod pools;
mod resource;
mod routes;
mod servers;
mod state;
mod subnets;
mod table;
mod traffic;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

pub use self::routes::route_patterns;
use self::state::State;
use self::traffic::Health;
use crate::model::clock::Clock;
use crate::model::cloud::{
    Actor, Cloud, Connection, Fake, Forward, Observer, Route, Server, ServerError, ServerSpec, Settings,
    Standalone,
};
use crate::model::layout::Layout;
use crate::model::network::Network;

pub const TOKEN: &str = "lbsim-cloudscale-token";
pub const READ_ONLY_TOKEN: &str = "lbsim-cloudscale-read-only-token";

/// What [`Cloud::list`] knows.
pub const COLLECTIONS: [&str; 9] = [
    "load-balancers",
    "pools",
    "members",
    "listeners",
    "health-monitors",
    "floating-ips",
    "servers",
    "networks",
    "subnets",
];

pub const FAKE: Fake = Fake {
    name: "cloudscale",
    hosts: &["api.cloudscale.ch"],
    paths: &["/v1/"],
    collections: &COLLECTIONS,
    start: |Standalone { seed, clock, settings, network, url }| {
        Arc::new(Cloudscale::new(Options { seed, clock, settings, network, observer: None, base_url: url }))
    },
    client_variables: |url| {
        let tokens = ["CLOUDSCALE_API_TOKEN", "CLOUDSCALE_ACCESS_TOKEN"].map(|name| (name, TOKEN.into()));
        [("CLOUDSCALE_API_URL", format!("{url}/v1"))].into_iter().chain(tokens).collect()
    },
};

pub struct Options {
    pub seed: u64,
    pub clock: Clock,
    pub settings: Settings,
    pub network: Network,
    pub observer: Option<Observer>,
    /// The origin in the hrefs of [`Cloud::list`] and of changes, such as `https://api.cloudscale.ch`.
    pub base_url: String,
}

/// One project. Clones share it.
#[derive(Clone)]
pub struct Cloudscale(Arc<Mutex<State>>);

impl Cloudscale {
    pub fn new(options: Options) -> Self {
        Self(Arc::new_cyclic(|this| Mutex::new(State::new(options, this.clone()))))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

impl Cloud for Cloudscale {
    fn router(&self) -> axum::Router {
        axum::Router::new().fallback(api::handle).with_state(self.clone())
    }

    fn list(&self, collection: &str) -> Vec<Value> {
        let state = self.state();
        match collection {
            "load-balancers" => state.values(state.balancers.iter()),
            "pools" => state.values(state.pools.iter()),
            "members" => state.values(state.all_members()),
            "listeners" => state.values(state.listeners.iter()),
            "health-monitors" => state.values(state.monitors.iter()),
            "floating-ips" => state.values(state.floating_ips.iter()),
            "servers" => state.values(state.servers.iter()),
            "networks" => state.values(state.networks.iter()),
            "subnets" => state.values(state.subnets.iter()),
            _ => Vec::new(),
        }
    }

    fn is_busy(&self) -> bool {
        self.state().is_busy()
    }

    fn overlapping_writes(&self) -> Option<u64> {
        Some(self.state().overlapping_writes)
    }

    fn add_server(&self, spec: &ServerSpec) -> Result<Server, ServerError> {
        self.state().add_node_server(spec)
    }

    fn set_server_running(&self, id: &str, running: bool) -> Result<(), ServerError> {
        let mut state = self.state();
        let id = state.server_id(id)?;
        state.set_server_running(id, running, Actor::Scenario);
        Ok(())
    }

    fn remove_server(&self, id: &str) -> Result<(), ServerError> {
        let mut state = self.state();
        let id = state.server_id(id)?;
        state.remove_server(id, Actor::Scenario);
        Ok(())
    }

    fn runs(&self, name: &str) -> bool {
        self.state().servers.iter().any(|server| server.running_name() == Some(name))
    }

    fn route(&self, connection: Connection) -> Route {
        self.state().route(connection, Health::Now)
    }

    fn steady_route(&self, connection: Connection) -> Route {
        self.state().route(connection, Health::Steady)
    }

    fn forwards(&self, at: Option<IpAddr>) -> BTreeSet<Forward> {
        self.state().forwards(at)
    }

    fn layout(&self) -> Layout {
        self.state().layout()
    }
}
