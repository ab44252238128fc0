//! The steps by which a managed load balancer is built and taken down.

use std::fmt;
use std::net::Ipv4Addr;

use crate::providers::equinix::api::lbaas::Kind;
use crate::providers::equinix::config::Location;
use crate::service::Risk;

/// What this process knows of a Service's load balancer, beyond what the Service records.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Idle,
    /// We made it or took it up for the Service, whatever its name is by now.
    Holding(String),
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Enter(State),
    Create {
        name: String,
        location: Location,
    },
    Rename {
        id: String,
        name: String,
    },
    Route(Route),
    /// A port that is not to answer.
    Close {
        id: String,
        number: u16,
    },
    /// Takes others' pools off a port, where they would get a share of the Service's connections. They are not deleted.
    Detach {
        port: String,
        pools: Vec<String>,
    },
    /// Parts that nothing leads to, or that others replace.
    Remove(Kind, Vec<String>),
    /// Reads it first, and does nothing unless its name is `seen`. It is renamed to `released` before it goes.
    Delete {
        id: String,
        seen: String,
        released: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listener {
    pub number: u16,
    pub protocol: &'static str,
    pub node_port: u16,
}

/// The way from one port to the Nodes, as far as it is missing.
#[derive(Debug, PartialEq)]
pub struct Route {
    pub balancer: String,
    /// Our name for the load balancer, which starts the names of its parts.
    pub prefix: String,
    pub listener: Listener,
    /// The pool's ID, if it exists.
    pub pool: Option<String>,
    /// The name and target of each new origin.
    pub origins: Vec<(String, Ipv4Addr)>,
    pub link: Link,
}

#[derive(Debug, PartialEq)]
pub enum Link {
    Present,
    /// The port with this ID lacks the pool.
    Attach(String),
    NewPort,
}

impl Action {
    pub fn risk(&self) -> Risk {
        match self {
            Self::Enter(_) => Risk::Internal,
            Self::Rename { .. } | Self::Route(_) | Self::Close { .. } => Risk::Routine,
            Self::Detach { .. } | Self::Remove(..) => Risk::Removal,
            Self::Create { .. } | Self::Delete { .. } => Risk::Irreversible,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Enter(state) => write!(f, "enter the state {state:?}"),
            Self::Create { location, .. } => write!(f, "create a load balancer in {}", location.metro),
            Self::Rename { id, name } => write!(f, "rename load balancer {id} to {name}"),
            Self::Route(Route { listener, origins, link, .. }) => {
                let verb = if *link == Link::NewPort { "create" } else { "update" };
                let Listener { number, protocol, node_port } = listener;
                let targets: Vec<_> =
                    origins.iter().map(|(_, target)| format!("{target}:{node_port}")).collect();
                write!(f, "{verb} port {number}/{protocol}, adding origins [{}]", targets.join(", "))
            }
            Self::Close { id, number } => write!(f, "delete port {number} ({id})"),
            Self::Detach { port, pools } => write!(f, "detach pool {} from port {port}", pools.join(", ")),
            Self::Remove(kind, ids) => write!(f, "delete {kind} {}", ids.join(", ")),
            Self::Delete { id, .. } => write!(f, "delete load balancer {id}"),
        }
    }
}
