//! The checks that judge by where a client's connection would end up, as the fake's data path has it.

mod meter;
mod outage;
pub mod reachable;
pub mod restricted;
mod restriction;
mod watch;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::net::IpAddr;

use lbsim_fakecloud::model::cloud::{Cloud, Connection, Forward, Route};
use lbsim_fakecloud::model::network::{Answer, Network};
pub use meter::{Loss, Meter};
pub use restriction::{Restriction, client_of, misspelling};
use tokio::time::Instant;
pub use watch::{Changes, Place, Watch, touched_by};

use crate::checks::Rules;
use crate::journal::View;
pub use crate::model::Health;
use crate::model::Port;
use crate::model::objects::{Node, Service};

/// How many reasons a failure shows.
const REASONS_SHOWN: usize = 3;

pub struct DataPath<'a> {
    pub view: &'a View,
    pub rules: &'a dyn Rules,
    pub cloud: &'a dyn Cloud,
    network: &'a Network,
    forwards: OnceCell<BTreeSet<Forward>>,
}

/// A route, as one port of one Service experiences it.
#[derive(Clone, Default)]
pub struct Delivery {
    /// Those that would answer for this port.
    pub nodes: BTreeSet<String>,
    /// Why a connection would fail, for each way that it might.
    pub failures: Vec<String>,
    pub gone: Vec<String>,
    pub steady_until: Option<Instant>,
}

impl Delivery {
    /// A stale address or target may lead to another Service's port, which is a failure too.
    pub fn new(
        Route { served, mut failures, gone, steady_until, .. }: Route,
        node_port: Option<u16>,
    ) -> Self {
        let (own, astray): (Vec<_>, _) =
            served.into_iter().partition(|(_, port)| node_port.is_none_or(|own| own == *port));
        failures.extend(
            astray.iter().map(|(node, port)| format!("{node}:{port} is not this Service's node port")),
        );
        Self { nodes: own.into_iter().map(|(node, _)| node).collect(), failures, gone, steady_until }
    }

    pub fn refused(why: impl Into<String>) -> Self {
        Self { failures: vec![why.into()], ..Self::default() }
    }

    pub fn health(&self) -> Health {
        match (self.nodes.is_empty(), self.failures.is_empty()) {
            (true, _) => Health::Down,
            (false, false) => Health::Degraded,
            (false, true) => Health::Up,
        }
    }

    pub fn why(&self) -> String {
        self.failures[..self.failures.len().min(REASONS_SHOWN)].join("; ")
    }
}

impl<'a> DataPath<'a> {
    pub fn new(view: &'a View, rules: &'a dyn Rules, cloud: &'a dyn Cloud, network: &'a Network) -> Self {
        Self { view, rules, cloud, network, forwards: OnceCell::new() }
    }

    fn restriction(&self, service: &Service) -> Restriction {
        self.rules.restriction(service, self.view)
    }

    fn forwards(&self) -> &BTreeSet<Forward> {
        self.forwards.get_or_init(|| self.cloud.forwards(None))
    }

    /// From a client that the Service admits, to each address at which it publishes the port.
    fn welcome_connections(
        &self,
        service: &Service,
        restriction: &Restriction,
        addresses: &[IpAddr],
        port: Port,
    ) -> Vec<Connection> {
        let Some(front) = self.rules.front_port(service, port, self.view) else { return Vec::new() };
        let connection = |to: &IpAddr| {
            let from = restriction.guest(*to, self.rules.is_public(*to, self.view))?;
            Some(Connection { from, to: *to, port: front, protocol: port.protocol })
        };
        addresses.iter().filter_map(connection).collect()
    }

    /// Whether a connection that was sent to this node would be answered.
    fn answers(&self, node: &Node, port: Port, node_port: Option<u16>) -> bool {
        let name = &node.metadata.name;
        node.is_ready()
            && node_port.is_none_or(|own| self.network.answer(name, own, port.protocol) == Answer::Served)
            && self.cloud.runs(name)
    }
}
