//! The middle of the diagram: whatever a provider puts between clients and nodes.

use std::net::IpAddr;

use lbsim_fakecloud::model::cloud::Protocol;
use serde::Serialize;

use crate::journal::{Entry, View};
use crate::model::Scenario;
use crate::model::objects::Service;
use crate::runner::Catalog;

pub trait Diagrams: Catalog {
    fn diagram(&self, scenario: &Scenario) -> Box<dyn DiagramSource>;
}

/// Draws one provider's cloud.
pub trait DiagramSource: Send {
    /// Sees every entry, for what the present state does not tell.
    fn take_in(&mut self, _entry: &Entry) {}
    fn fronts(&mut self, view: &View) -> Vec<Front>;
}

/// A load balancer, an announced address, or a proxy's backend.
#[derive(Default, Serialize)]
pub struct Front {
    pub id: String,
    /// What the provider calls it.
    pub kind: &'static str,
    pub name: String,
    pub addresses: Vec<String>,
    /// What it waits for, if it is not ready.
    pub awaits: Option<&'static str>,
    /// Why it serves no Service, if that is no leak.
    pub excuse: Option<&'static str>,
    /// Those that it is for, as [`Front::key_of`] names them.
    pub services: Vec<String>,
    pub listeners: Vec<Listener>,
}

impl Front {
    pub const FOREIGN: &str = "someone else's";

    pub fn key_of(service: &Service) -> String {
        format!("{}/{}", service.metadata.namespace, service.metadata.name)
    }
}

#[derive(Serialize)]
pub struct Listener {
    pub port: u16,
    pub protocol: Protocol,
    /// How it picks a target.
    pub method: String,
    /// The address that any client may dial, if there is one.
    #[serde(skip)]
    pub open_at: Option<IpAddr>,
    pub targets: Vec<Target>,
}

#[derive(Serialize)]
pub struct Target {
    /// A node's name, or the address if no node has it.
    pub node: String,
    pub(super) health: Health,
}

impl Target {
    pub fn new(node: impl ToString) -> Self {
        Self { node: node.to_string(), health: Health::Up }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Health {
    Up,
    /// Its node is up, but a connection would not get through this way.
    Idle,
    Down,
}
