//! What every fake provider offers a testbed, beside its HTTP API.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use crate::model::clock::Clock;
use crate::model::document::Document;
use crate::model::layout::Layout;
use crate::model::network::Network;

/// Who caused a change. A fake reads it from the request's extensions; without one it is the `Controller`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Actor {
    #[default]
    Controller,
    /// Another user of the API, played by the scenario.
    Scenario,
    /// The provider itself, as when provisioning ends.
    Provider,
}

/// One resource was created, changed or removed. What a delete takes along is charged to whoever asked for it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Change {
    #[serde(deserialize_with = "super::names::intern")]
    pub collection: super::names::Name,
    pub id: String,
    pub actor: Actor,
    /// The resource as a GET shows it now, or `None` once it is gone.
    pub resource: Option<Arc<Document>>,
}

impl Change {
    /// `resource`, parsed.
    pub fn value(&self) -> Option<&Value> {
        self.resource.as_ref().map(|document| &***document)
    }
}

/// Hears every change in order, as it happens. It must not call back into the fake.
pub type Observer = Arc<dyn Fn(Change) + Send + Sync>;

#[derive(Clone, Debug)]
pub struct Settings {
    pub provisioning: Duration,
    pub delete_lag: Duration,
    /// How long a write to a load balancer's child marks it as changing.
    pub child_changing: Duration,
    /// How many public IPv4 addresses the project may hold for load balancers and movable addresses.
    pub address_quota: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct ServerSpec {
    pub name: String,
    /// `None` is the provider's default zone.
    pub zone: Option<String>,
    /// The server joins the first this many private networks of its zone.
    pub private_networks: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Server {
    pub id: String,
    pub public_ip: IpAddr,
    pub private_ip: Option<IpAddr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Tcp,
    Udp,
}

/// A new connection from a client.
#[derive(Clone, Copy, Debug)]
pub struct Connection {
    pub from: IpAddr,
    pub to: IpAddr,
    pub port: u16,
    pub protocol: Protocol,
}

/// Where a connection may end up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// Each server that may be picked and would serve it, by name, with the port it arrives on.
    pub served: BTreeSet<(String, u16)>,
    /// Why it would fail, for each way that it might: no listener, a refused source, a dead member in rotation.
    pub failures: Vec<String>,
    /// The targets in rotation at which the project has no server any more. Whoever gets one next gets the traffic.
    pub gone: Vec<String>,
    /// When the next health check is due that may change this, although nothing else happens.
    pub steady_until: Option<Instant>,
    /// Whether the client's address decides which is picked. Otherwise they take turns.
    pub is_by_source: bool,
}

/// An address and port at which the provider sends connections on to a node port, from whichever clients it admits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Forward {
    pub address: IpAddr,
    pub port: u16,
    pub protocol: Protocol,
    pub node_port: u16,
}

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("there is no zone {zone:?}; the zones are {known}")]
    UnknownZone { zone: String, known: String },
    #[error("there is no server {0:?}")]
    UnknownServer(String),
    #[error("no address is left for another server")]
    OutOfAddresses,
}

pub trait Cloud: Send + Sync {
    /// The provider's API. Requests may carry an absolute URL or a `Host` header.
    fn router(&self) -> axum::Router;
    /// Every resource of a collection as a GET shows it now, oldest first.
    fn list(&self, collection: &str) -> Vec<Value>;
    /// Whether something is still being provisioned, or a delete has yet to take effect.
    fn is_busy(&self) -> bool;
    /// Where a load balancer takes one write at a time: how many had to wait for an earlier one.
    fn overlapping_writes(&self) -> Option<u64> {
        None
    }
    fn add_server(&self, spec: &ServerSpec) -> Result<Server, ServerError>;
    fn set_server_running(&self, id: &str, running: bool) -> Result<(), ServerError>;
    fn remove_server(&self, id: &str) -> Result<(), ServerError>;
    /// Whether a server of this name runs.
    fn runs(&self, name: &str) -> bool;
    fn route(&self, connection: Connection) -> Route;
    /// The route once health checks have caught up with the nodes as they are now.
    fn steady_route(&self, connection: Connection) -> Route {
        self.route(connection)
    }
    /// Those at one address, or at all, whether or not a Service publishes them.
    fn forwards(&self, at: Option<IpAddr>) -> BTreeSet<Forward>;
    /// The machines and load balancers, for real proxies to play.
    fn layout(&self) -> Layout;
}

/// A provider's fake, as a server that has no cluster runs it.
pub struct Fake {
    pub name: &'static str,
    /// The real API's names.
    pub hosts: &'static [&'static str],
    /// How its paths begin. On an address that the fakes share, the longest match decides.
    pub paths: &'static [&'static str],
    /// What [`Cloud::list`] knows.
    pub collections: &'static [&'static str],
    pub start: fn(Standalone) -> Arc<dyn Cloud>,
    /// What leads the provider's own clients to the fake at a URL.
    pub client_variables: fn(&str) -> Vec<(&'static str, String)>,
}

pub struct Standalone {
    pub seed: u64,
    pub clock: Clock,
    pub settings: Settings,
    pub network: Network,
    /// Where it is served.
    pub url: String,
}
