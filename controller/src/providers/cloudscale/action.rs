//! One write to a load balancer's pools, members, monitors or listeners.

use std::fmt;
use std::net::IpAddr;

use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::api::Collection;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PoolRef {
    Existing(Uuid),
    /// The one that the plan created last.
    New,
}

/// A resource that exists.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub collection: Collection,
    pub id: Uuid,
    /// Its name, or for a monitor its type.
    pub label: String,
}

/// Far smaller than as JSON, and all plans together may hold one for each Node and port.
#[derive(Debug, PartialEq, Serialize)]
pub struct NewMember {
    pub name: String,
    pub address: IpAddr,
    pub subnet: Uuid,
    pub protocol_port: u16,
    pub monitor_port: u16,
}

/// The bodies of creates lack the parent, which may not exist yet.
#[derive(Debug, PartialEq)]
pub enum Action {
    CreatePool(Value),
    CreateMember(PoolRef, NewMember),
    CreateMonitor(PoolRef, Value),
    CreateListener(PoolRef, Value),
    Patch(Subject, &'static str, Value),
    Delete(Subject),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self.collection {
            Collection::Balancers => "load balancer",
            Collection::Pools => "pool",
            Collection::Members(_) => "member",
            Collection::Listeners => "listener",
            Collection::Monitors => "monitor",
            Collection::FloatingIps => "floating IP",
            Collection::Servers => "server",
        };
        write!(f, "{noun} {}", self.label)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, label) = match self {
            Self::CreatePool(body) => ("pool", &body["name"]),
            Self::CreateMember(_, member) => return write!(f, "create member {}", member.name),
            Self::CreateMonitor(_, body) => ("monitor", &body["type"]),
            Self::CreateListener(_, body) => ("listener", &body["name"]),
            Self::Patch(subject, attribute, value) => {
                return write!(f, "set {attribute} of {subject} to {value}");
            }
            Self::Delete(subject) => return write!(f, "delete {subject}"),
        };
        write!(f, "create {noun} {}", label.as_str().unwrap_or_default())
    }
}
