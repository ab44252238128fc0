//! A loopback socket for each TCP port of a Service. It answers HTTP with the node that the model chooses.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use axum::Router;
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use lbsim_fakecloud::faults::{BoxError, backend};
use lbsim_fakecloud::model::cloud::Route;
use lbsim_fakecloud::proxy::Listening;
use lbsim_fakecloud::standalone::Guard;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep};

use super::calls::{Call, Caller};
use crate::model::{ServiceName, printable};
use crate::report::html::Socket;

/// Well below the 1,024 open files that many systems allow a process.
const OPEN_MAX: usize = 500;
/// A new socket holds its connections for so long, while the load balancer is being built.
const GRACE: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_millis(100);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listener {
    pub service: ServiceName,
    pub port: u16,
}

impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "service {} port {}", self.service, self.port)
    }
}

/// Where one connection goes.
#[derive(Debug, PartialEq)]
pub enum Turn {
    Node(String),
    Failed(String),
    /// It would fail, but the listener has not had its chance yet.
    TooSoon,
}

pub struct Sockets {
    caller: Caller,
    /// `None` if it could not be opened.
    open: BTreeMap<Listener, Option<Open>>,
    /// The ports of the first that were opened, which they get again when they come back.
    ports: BTreeMap<Listener, u16>,
}

struct Open {
    address: SocketAddr,
    connections: usize,
    /// Until when it holds connections. The first that is served ends that.
    grace: Option<Instant>,
    _listening: Listening,
}

impl Sockets {
    pub fn new(caller: Caller) -> Self {
        Self { caller, open: BTreeMap::new(), ports: BTreeMap::new() }
    }

    /// Returns a line about each that is new. One that stays keeps its port, also across a reset.
    pub fn keep_only(&mut self, wanted: BTreeSet<Listener>) -> Vec<String> {
        self.open.retain(|listener, _| wanted.contains(listener));
        let mut lines = Vec::new();
        for listener in wanted {
            if !self.open.contains_key(&listener) {
                let opened = self.listen(listener.clone());
                lines.push(match &opened {
                    Ok(open) => format!("{listener} answers at http://{}", open.address),
                    Err(error) => format!("{listener} gets no socket: {error}"),
                });
                if let Some(open) = opened.as_ref().ok().filter(|_| self.ports.len() < OPEN_MAX) {
                    self.ports.insert(listener.clone(), open.address.port());
                }
                self.open.insert(listener, opened.ok());
            }
        }
        lines
    }

    /// For a new world, whose load balancers are yet to be built.
    pub fn renew_grace(&mut self) {
        self.open.values_mut().flatten().for_each(|open| open.grace = Some(Instant::now() + GRACE));
    }

    pub fn list(&self, answers: impl Fn(&Listener) -> bool) -> Vec<Socket> {
        let socket = |(listener @ Listener { service, port }, open): (&Listener, &Option<Open>)| {
            let (service, local) =
                (format!("{}/{}", service.namespace, service.name), open.as_ref()?.address);
            Some(Socket { service, port: *port, local: local.to_string(), answers: answers(listener) })
        };
        self.open.iter().filter_map(socket).collect()
    }

    /// A dead node that is still in rotation takes its turn, as it would at the provider.
    pub fn choose(&mut self, listener: &Listener, route: Result<Route, String>, may_wait: bool) -> Turn {
        let Some(Some(open)) = self.open.get_mut(listener) else {
            return Turn::Failed("it is closed".into());
        };
        let route = route.unwrap_or_else(|why| Route { failures: vec![why], ..Route::default() });
        if may_wait && route.served.is_empty() && open.grace.is_some_and(|end| Instant::now() < end) {
            return Turn::TooSoon;
        }
        let nodes = route.served.into_iter().map(|(node, _)| Turn::Node(node));
        let turns: Vec<Turn> = nodes.chain(route.failures.into_iter().map(Turn::Failed)).collect();
        // Every connection comes from the same address.
        let turn = if route.is_by_source { 0 } else { open.connections % turns.len().max(1) };
        (open.connections, open.grace) = (open.connections.wrapping_add(1), None);
        turns.into_iter().nth(turn).unwrap_or_else(|| Turn::Failed("it leads nowhere".into()))
    }

    fn listen(&self, listener: Listener) -> Result<Open, BoxError> {
        if self.open.values().flatten().count() >= OPEN_MAX {
            return Err(format!("the demo opens at most {OPEN_MAX}").into());
        }
        let ports = Vec::from_iter(
            self.ports
                .get(&listener)
                .into_iter()
                .chain(&[0])
                .map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, *port))),
        );
        let socket = std::net::TcpListener::bind(&ports[..])?;
        socket.set_nonblocking(true)?;
        let (address, caller) = (socket.local_addr()?, self.caller.clone());
        let server = backend(Router::new().fallback(move || answer(caller, listener)));
        let server = Guard::new(address).protect(server, |denial| plain(denial.status(), denial));
        let _listening = Listening::plain(TcpListener::from_std(socket)?, server)?;
        Ok(Open { address, connections: 0, grace: Some(Instant::now() + GRACE), _listening })
    }
}

async fn answer(caller: Caller, listener: Listener) -> Response {
    let unserved = |why: String| plain(StatusCode::SERVICE_UNAVAILABLE, format!("{listener} fails: {why}"));
    loop {
        match caller.ask(|reply| Call::Connect(listener.clone(), reply)).await {
            Ok(Turn::Node(node)) => return plain(StatusCode::OK, node),
            Ok(Turn::Failed(why)) => return unserved(why),
            Ok(Turn::TooSoon) => sleep(RETRY).await,
            Err(error) => return unserved(error.to_string()),
        }
    }
}

/// It closes the connection, so that the next request is balanced anew.
fn plain(status: StatusCode, text: impl fmt::Display) -> Response {
    let headers = [(header::CONNECTION, "close"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (status, headers, printable(&format!("{text}\n"))).into_response()
}
