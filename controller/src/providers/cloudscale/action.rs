//! One write to the cloudscale API.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::api::Collection;
use crate::service::{self, Risk, Service};

pub type Tags = BTreeMap<String, String>;

/// The pool that something is made in.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolRef {
    /// `None` for the one that the plan created last.
    pub id: Option<Uuid>,
    pub name: Arc<str>,
    /// The type of its monitor.
    pub monitor: &'static str,
}

/// A resource that exists.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub collection: Collection,
    pub id: Uuid,
    pub label: String,
}

/// Something that the API can be asked for.
#[derive(Debug, PartialEq)]
pub enum Resource {
    Balancer(Uuid),
    FloatingIp(IpNet),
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
#[derive(Debug)]
pub enum Action {
    CreateBalancer(Value),
    /// Tags a load balancer that does not serve the Service yet.
    Adopt(Uuid, Tags),
    Tag(Uuid, Tags),
    Rename(Uuid, String),
    /// Tags a load balancer for the Service that has asked for it.
    HandOver(Uuid, Tags, Arc<Service>),
    /// Takes our tags off a lent load balancer.
    GiveBack(Uuid, Tags),
    DeleteBalancer(Uuid, String),
    /// Drops the record of load balancers that are proven gone.
    Forget(Vec<Uuid>),
    /// `from` is where the plan saw it.
    AssignFloatingIp {
        ip: IpNet,
        from: Option<Uuid>,
        to: Uuid,
    },
    CreatePool(Value),
    CreateMember(PoolRef, NewMember),
    CreateMonitor(PoolRef, Value),
    CreateListener(PoolRef, Value),
    Patch(Subject, &'static str, Value),
    Delete(Subject),
    /// Deletes a listener that must not answer.
    Close(Subject),
    /// Deletes a pool of a lent load balancer.
    Vacate(Subject),
}

impl service::Action for Action {
    type Resource = Resource;

    fn risk(&self) -> Risk {
        match self {
            Self::Forget(_) => Risk::Internal,
            Self::Tag(..) | Self::Rename(..) | Self::Patch(..) | Self::Close(_) => Risk::Routine,
            Self::CreatePool(_) | Self::CreateMember(..) => Risk::Routine,
            Self::CreateMonitor(..) | Self::CreateListener(..) => Risk::Routine,
            Self::Delete(_) => Risk::Removal,
            Self::CreateBalancer(_) | Self::Adopt(..) | Self::AssignFloatingIp { .. } => Risk::Irreversible,
            Self::HandOver(..) | Self::GiveBack(..) | Self::Vacate(_) => Risk::Irreversible,
            Self::DeleteBalancer(..) => Risk::Irreversible,
        }
    }

    fn prerequisite(&self) -> Option<String> {
        let first = match self {
            Self::CreateListener(pool, _) => Self::CreateMonitor(pool.clone(), json!({"type": pool.monitor})),
            Self::CreateMember(pool, _) | Self::CreateMonitor(pool, _) if pool.id.is_none() => {
                Self::CreatePool(json!({"name": pool.name}))
            }
            _ => return None,
        };
        Some(first.to_string())
    }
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

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Balancer(id) => write!(f, "load balancer {id}"),
            Self::FloatingIp(ip) => write!(f, "floating IP {ip}"),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |body: &Value, key| body[key].as_str().unwrap_or_default().to_owned();
        match self {
            Self::CreateBalancer(body) => {
                write!(f, "create load balancer {} in {}", text(body, "name"), text(body, "zone"))
            }
            Self::Adopt(id, tags) => write!(f, "adopt load balancer {id}, with the tags {}", json!(tags)),
            Self::Tag(id, tags) => write!(f, "set tags of load balancer {id} to {}", json!(tags)),
            Self::Rename(id, name) => write!(f, "set name of load balancer {id} to {}", json!(name)),
            Self::HandOver(id, _, to) => write!(f, "hand load balancer {id} over to Service {}", to.metadata),
            Self::GiveBack(id, _) => write!(f, "give back load balancer {id}"),
            Self::DeleteBalancer(id, name) => write!(f, "delete load balancer {id} ({name})"),
            Self::Forget(ids) => write!(f, "forget load balancers {ids:?}"),
            Self::AssignFloatingIp { ip, .. } => write!(f, "assign floating IP {ip}"),
            Self::CreatePool(body) => write!(f, "create pool {}", text(body, "name")),
            Self::CreateMember(pool, member) => write!(f, "create member {} in {}", member.name, pool.name),
            Self::CreateMonitor(pool, body) => {
                let numbers = match body.get("delay_s").is_some() && body.get("up_threshold").is_none() {
                    true => ", with the API's own thresholds",
                    false => "",
                };
                write!(f, "create monitor {} in {}{numbers}", text(body, "type"), pool.name)
            }
            Self::CreateListener(_, body) => write!(f, "create listener {}", text(body, "name")),
            Self::Patch(subject, attribute, value) => write!(f, "set {attribute} of {subject} to {value}"),
            Self::Delete(subject) | Self::Vacate(subject) => write!(f, "delete {subject}"),
            Self::Close(subject) => write!(f, "delete {subject}, to close its port"),
        }
    }
}
