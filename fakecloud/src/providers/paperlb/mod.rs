//! A fake of nginx-lb-updater, with the nginx behind it. Each URL is an updater of its own.
//!
//! `api` speaks HTTP, `proxy` is one updater's files and what nginx has loaded of them, and `hosts` says what is
//! behind an address.

mod api;
mod backend;
mod hosts;
mod proxy;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use http::{Method, Uri};
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

pub use self::backend::Backend;
use self::hosts::Hosts;
pub use self::hosts::address_of;
use self::proxy::{Proxy, RELOAD};
use crate::model::cloud::{
    Actor, Cloud, Connection, Fake, Forward, Observer, Route, Server, ServerError, ServerSpec, Standalone,
};
use crate::model::later::{Later, Pending};
use crate::model::layout::{Frontend, Layout};
use crate::model::network::{Family, Network, Port};

/// The one collection: each backend's last accepted request, with its `updater` and whether it is `serving`.
pub const BACKENDS: &str = "backends";
/// Where an updater answers, unless [`Paperlb::point`] has named another path.
pub const PATH: &str = "/api/v1/lb";

pub const FAKE: Fake = Fake {
    name: "paperlb",
    hosts: &[],
    paths: &[PATH],
    collections: &[BACKENDS],
    start: |Standalone { network, .. }| Arc::new(Paperlb::new(network, None)),
    client_variables: |url| vec![("PAPERLB_UPDATER_URL", format!("{url}{PATH}"))],
};

pub fn route_patterns() -> Vec<(Method, String)> {
    vec![(Method::POST, PATH.into()), (Method::DELETE, PATH.into())]
}

/// An updater's one name: its URL without user, default port or query.
pub fn updater_at(url: &Uri) -> Option<String> {
    let (scheme, default_port) = match url.scheme_str()?.to_ascii_lowercase().as_str() {
        "http" => ("http", 80),
        "https" => ("https", 443),
        _ => return None,
    };
    let port = url.port_u16().filter(|port| *port != default_port).map(|port| format!(":{port}"));
    Some(format!("{scheme}://{}{}{}", url.host()?.to_ascii_lowercase(), port.unwrap_or_default(), url.path()))
}

/// The id of a backend in a [`Change`](crate::model::cloud::Change).
pub fn id_of(updater: &str, backend: &str) -> String {
    format!("{backend} at {updater}")
}

/// Every updater of one world. Clones share them.
#[derive(Clone)]
pub struct Paperlb(Arc<Mutex<State>>);

struct State {
    proxies: BTreeMap<String, Proxy>,
    /// By the address that clients dial, the updaters whose proxies have it, the latest last.
    fronts: BTreeMap<IpAddr, Vec<String>>,
    /// Which of those an address and port lead to, should several listen there.
    preferred: BTreeMap<(IpAddr, u16), String>,
    hosts: Hosts,
    network: Network,
    observer: Option<Observer>,
    pending: Pending<Self>,
}

impl Later for State {
    fn pending(&mut self) -> &mut Pending<Self> {
        &mut self.pending
    }
}

impl Paperlb {
    pub fn new(network: Network, observer: Option<Observer>) -> Self {
        let (proxies, fronts, preferred, hosts) = Default::default();
        Self(Arc::new_cyclic(|this| {
            let pending = Pending::new(this.clone());
            Mutex::new(State { proxies, fronts, preferred, hosts, network, observer, pending })
        }))
    }

    /// Says that an updater runs at `url`, and that clients who dial `host` reach its proxy.
    pub fn point(&self, host: &str, url: &str) {
        let Some(updater) = url.parse().ok().as_ref().and_then(updater_at) else { return };
        let mut state = self.state();
        state.proxy(&updater);
        let behind = state.fronts.entry(address_of(host)).or_default();
        behind.retain(|known| *known != updater);
        behind.push(updater);
    }

    /// Says which proxy a port of `host` is forwarded to, where that host has been said to have several.
    pub fn prefer(&self, host: &str, port: u16, url: &str) {
        let updater = url.parse().ok().as_ref().and_then(updater_at);
        self.state().preferred.extend(updater.map(|updater| ((address_of(host), port), updater)));
    }

    /// Gives a node an address or a DNS name, beside those of its server.
    pub fn name_node(&self, node: &str, host: &str) {
        self.state().hosts.alias(node, address_of(host));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

impl State {
    fn proxy(&mut self, updater: &str) -> &mut Proxy {
        self.proxies.entry(updater.into()).or_insert_with(|| Proxy::new(updater, self.observer.clone()))
    }

    fn write(&mut self, updater: String, name: &str, backend: Option<Backend>, actor: Actor) {
        if self.proxy(&updater).write(name, backend, actor) {
            self.after(RELOAD, move |state| state.proxy(&updater).read_again());
        }
    }

    fn listener(&self, to: IpAddr, (port, protocol): Port) -> Option<&Backend> {
        let behind = self.fronts.get(&to).map_or(&[][..], Vec::as_slice);
        let preferred = self.preferred.get(&(to, port)).filter(|name| behind.contains(name));
        let mut proxies =
            preferred.into_iter().chain(behind.iter().rev()).filter_map(|name| self.proxies.get(name));
        proxies.find_map(|proxy| proxy.listener((port, protocol)))
    }

    fn route(&self, Connection { to, port, protocol, .. }: Connection) -> Route {
        let mut route = Route::default();
        let Some(backend) = self.listener(to, (port, protocol)) else {
            route.failures.push(format!("no proxy at {to} listens on port {port}"));
            return route;
        };
        for (host, port) in backend.servers() {
            let node = self.hosts.running_at(address_of(host));
            let family = if host.starts_with('[') { Family::Ipv6 } else { Family::Ipv4 };
            match node.map(|node| self.network.deliver_in(family, node, (port, protocol))) {
                Some(Ok(served)) => drop(route.served.insert(served)),
                Some(Err(failure)) => route.failures.push(failure),
                None => route.failures.push(format!("no running node has the address {host}")),
            }
            route.gone.extend((!self.hosts.has(address_of(host))).then(|| host.to_owned()));
        }
        self.network.with_losses(route, protocol)
    }

    fn forwards(&self, at: Option<IpAddr>) -> BTreeSet<Forward> {
        let mut forwards = BTreeSet::new();
        for (&address, updaters) in self.fronts.iter().filter(|(own, _)| at.is_none_or(|at| at == **own)) {
            for backend in updaters.iter().filter_map(|name| self.proxies.get(name)).flat_map(Proxy::loaded) {
                let (port, protocol) = backend.listens_on();
                let node_ports = backend.servers().map(|(_, node_port)| node_port);
                forwards.extend(node_ports.map(|node_port| Forward { address, port, protocol, node_port }));
            }
        }
        forwards
    }

    fn layout(&self) -> Layout {
        let mut layout = Layout { is_nginx: true, ..Layout::default() };
        self.hosts.lay_out(&mut layout);
        let ports = BTreeSet::from_iter(
            self.forwards(None).into_iter().map(|own| (own.address, own.port, own.protocol)),
        );
        for (address, port, protocol) in ports {
            let servers = self.listener(address, (port, protocol)).into_iter().flat_map(Backend::servers);
            let targets = servers.map(|(host, port)| (self.hosts.resolve(host), port).into());
            layout.frontends.push(Frontend::plain((address, port).into(), protocol, targets));
        }
        layout
    }
}

impl Cloud for Paperlb {
    fn router(&self) -> axum::Router {
        axum::Router::new().fallback(api::handle).with_state(self.clone())
    }

    fn list(&self, collection: &str) -> Vec<Value> {
        self.state().proxies.values().filter(|_| collection == BACKENDS).flat_map(Proxy::views).collect()
    }

    fn is_busy(&self) -> bool {
        !self.state().pending.is_empty()
    }

    fn add_server(&self, spec: &ServerSpec) -> Result<Server, ServerError> {
        self.state().hosts.add(spec)
    }

    fn set_server_running(&self, id: &str, running: bool) -> Result<(), ServerError> {
        self.state().hosts.set_running(id, running)
    }

    fn remove_server(&self, id: &str) -> Result<(), ServerError> {
        self.state().hosts.remove(id)
    }

    fn runs(&self, name: &str) -> bool {
        self.state().hosts.runs(name)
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
