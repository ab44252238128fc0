//! What only a live demo knows, and the page needs for its buttons.

use serde::Serialize;

#[derive(Clone, Default, Serialize)]
pub struct Controls {
    pub sockets: Vec<Socket>,
    /// Shell commands to try.
    pub commands: Vec<String>,
    pub cloud_broken: bool,
    /// Whether the faulty example controller runs, or `None` if the provider has none.
    pub faulty: Option<bool>,
    pub scenarios: Vec<Offer>,
    pub playing: Option<Playing>,
}

/// Where a port of a Service answers on this machine.
#[derive(Clone, Serialize)]
pub struct Socket {
    /// `namespace/name`.
    pub service: String,
    pub port: u16,
    pub local: String,
    /// Whether a connection would reach a node.
    pub answers: bool,
}

/// A library scenario that can be played.
#[derive(Clone, Serialize)]
pub struct Offer {
    pub name: String,
    pub description: String,
}

#[derive(Clone, Serialize)]
pub struct Playing {
    pub name: String,
    pub steps: Vec<String>,
    /// The index of the step that is under way if `busy`, or else of the one to come.
    pub next: usize,
    pub busy: bool,
    /// How it ended, once it has.
    pub outcome: Option<String>,
}
