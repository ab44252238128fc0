//! What the nodes would answer, whichever provider asks. Nothing here opens a socket.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::model::cloud::{Protocol, Route};
use crate::model::timeline::Timeline;

/// How a failure ends that lies behind a node port, where no load balancer can help it.
pub const POD_LOSS: &str = "sends some to a pod that does not listen";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Leads to a Service's pods. It is closed on nodes that are not ready.
    Traffic,
    /// A `healthCheckNodePort`. It is open on every node, and says over HTTP whether the node is ready.
    HealthCheck,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadyOn {
    AllNodes,
    Only(BTreeSet<String>),
}

impl ReadyOn {
    pub const NONE: Self = Self::Only(BTreeSet::new());

    fn has(&self, node: &str) -> bool {
        match self {
            Self::AllNodes => true,
            Self::Only(nodes) => nodes.contains(node),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodePort {
    pub role: Role,
    pub ready_on: ReadyOn,
    /// The nodes that send some connections to a pod which does not listen.
    pub lossy_on: ReadyOn,
    /// That of a Service with a single stack. The port is closed at a node's other addresses.
    pub only_in: Option<Family>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Ipv4,
    Ipv6,
}

/// What a node does with a packet for one port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The node is down.
    Silent,
    /// The node is up and the port is closed.
    Refused,
    /// A pod takes the connection.
    Served,
    /// The node's health check answers plain HTTP with this status.
    Health(u16),
}

/// The nodes and their ports, with their past, so that health monitors can lag. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Network(Arc<Mutex<History>>);

impl Network {
    /// Nodes that serve each port that is not set, where the default ones refuse it.
    pub fn serving_every_port() -> Self {
        Self(Arc::new(Mutex::new(History { serves_unset_ports: true, ..History::default() })))
    }

    /// A node is up unless told otherwise.
    pub fn set_node_up(&self, name: &str, up: bool) {
        let mut history = self.history();
        if history.down.entry(name.to_owned()).or_default().set(!up) {
            history.nodes_revision += 1;
        }
    }

    /// Opens a port on the nodes, or closes it with `None`. Returns whether that is a change.
    pub fn set_port(&self, port: u16, protocol: Protocol, node_port: Option<NodePort>) -> bool {
        self.history().ports.entry((port, protocol)).or_default().set(node_port)
    }

    /// `route` with a failure for each of its nodes that serves only some connections.
    pub(crate) fn with_losses(&self, mut route: Route, protocol: Protocol) -> Route {
        let history = self.history();
        let lossy = route.served.iter().filter(|(node, port)| {
            let open = history.ports.get(&(*port, protocol)).and_then(|own| own.latest().as_ref());
            open.is_some_and(|open| open.lossy_on.has(node))
        });
        route.failures.extend(lossy.map(|(node, _)| format!("{node} {POD_LOSS}")));
        route
    }

    /// What a node answers now, given that its server runs, at an address of whichever family suits the port.
    pub fn answer(&self, node: &str, port: u16, protocol: Protocol) -> Answer {
        self.history().answer_in(None, Instant::now(), node, (port, protocol))
    }

    /// The node and port that take a connection over IPv4, or why they do not.
    pub(crate) fn deliver(&self, node: &str, port: Port) -> Result<(String, u16), String> {
        self.deliver_in(Family::Ipv4, node, port)
    }

    pub(crate) fn deliver_in(&self, family: Family, node: &str, port: Port) -> Result<(String, u16), String> {
        match self.history().answer_in(Some(family), Instant::now(), node, port) {
            Answer::Served => Ok((node.to_owned(), port.0)),
            Answer::Silent => Err(format!("{node} is down")),
            Answer::Refused => Err(format!("{node} refuses {}", show(port))),
            Answer::Health(_) => Err(format!("{} on {node} is a health check", show(port))),
        }
    }

    pub(crate) fn is_up(&self, node: &str) -> bool {
        !self.history().is_down_at(Instant::now(), node)
    }

    pub(crate) fn history(&self) -> MutexGuard<'_, History> {
        self.0.lock()
    }
}

pub(crate) type Port = (u16, Protocol);

pub(crate) fn show((port, protocol): Port) -> String {
    match protocol {
        Protocol::Tcp => format!("{port}/tcp"),
        Protocol::Udp => format!("{port}/udp"),
    }
}

#[derive(Debug, Default)]
pub(crate) struct History {
    down: BTreeMap<String, Timeline<bool>>,
    ports: BTreeMap<Port, Timeline<Option<NodePort>>>,
    nodes_revision: u64,
    serves_unset_ports: bool,
}

impl History {
    fn is_down_at(&self, time: Instant, node: &str) -> bool {
        self.down.get(node).is_some_and(|down| *down.at(time))
    }

    /// Over IPv4.
    pub fn answer_at(&self, time: Instant, node: &str, port: Port) -> Answer {
        self.answer_in(Some(Family::Ipv4), time, node, port)
    }

    fn answer_in(&self, family: Option<Family>, time: Instant, node: &str, port: Port) -> Answer {
        if self.is_down_at(time, node) {
            return Answer::Silent;
        }
        let Some(open) = self.ports.get(&port).and_then(|port| port.at(time).as_ref()) else {
            return if self.serves_unset_ports { Answer::Served } else { Answer::Refused };
        };
        if family.zip(open.only_in).is_some_and(|(used, own)| used != own) {
            return Answer::Refused;
        }
        match (open.role, open.ready_on.has(node)) {
            (Role::Traffic, true) => Answer::Served,
            (Role::Traffic, false) => Answer::Refused,
            (Role::HealthCheck, true) => Answer::Health(200),
            (Role::HealthCheck, false) => Answer::Health(503),
        }
    }

    /// Each later moment at which this answer may have changed, in no order.
    pub fn changes_after(&self, time: Instant, node: &str, port: Port) -> impl Iterator<Item = Instant> {
        let of_node = self.down.get(node).into_iter().flat_map(move |down| down.changes_after(time));
        let of_port = self.ports.get(&port).into_iter().flat_map(move |port| port.changes_after(time));
        of_node.chain(of_port)
    }

    /// A number that grows whenever any node's answer on this port may have changed.
    pub fn revision(&self, port: Port) -> u64 {
        self.nodes_revision + self.ports.get(&port).map_or(0, Timeline::revision)
    }
}
