//! Everything that a decision knows about the project, and which load balancer that makes the primary.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ipnet::IpNet;
use tokio::time::Instant;
use uuid::Uuid;

use super::desired::{Settings, keys, named_balancer, quote, retired_balancers};
use super::instances::Servers;
use super::ownership::{CLASS_TAG, Holder, Installation};
use super::wire::{Balancer, Pool, Server};
use crate::runtime::deletes::PendingDelete;
use crate::service::Service;

pub struct Observed {
    pub installation: Installation,
    /// When the list of load balancers began.
    pub listed: Instant,
    /// Load balancers that are on record, and not in that list.
    pub missing: Vec<Uuid>,
    /// What the Service holds and has no use for, or what it left.
    pub surplus: Vec<Surplus>,
    /// Only for a Service that wants a load balancer.
    pub serving: Option<Serving>,
}

pub struct Surplus {
    pub balancer: Arc<Balancer>,
    pub delete: Option<PendingDelete>,
    /// Another Service that names it.
    pub new_owner: Option<Arc<Service>>,
    /// Read only if it is lent.
    pub pools: Vec<Pool>,
}

pub struct Serving {
    pub settings: Settings,
    /// The load balancer to serve from. Its children are in the state.
    pub primary: Option<Arc<Balancer>>,
    pub obstacle: Option<Obstacle>,
    pub servers: NodeServers,
    pub floating_ips: BTreeMap<IpNet, Placement>,
    pub kubernetes: (u32, u32),
    /// When this controller took the lead.
    pub leading_since: Instant,
}

/// Why the load balancer in the `uuid` annotation is not used.
pub struct Obstacle {
    pub named: Arc<Balancer>,
    /// `None` if the Service's invalid settings are the reason.
    pub why: Option<String>,
    pub holder: Option<Arc<Service>>,
}

#[derive(Default)]
pub struct NodeServers {
    pub listed: Servers,
    /// Those that the list lacks, and that exist.
    pub unlisted: BTreeMap<Uuid, Server>,
    /// Those for which the API has answered 404.
    pub gone: BTreeSet<Uuid>,
}

/// Where a floating IP is.
pub enum Placement {
    Unlisted,
    /// On a server, or on nothing.
    Free,
    On(Arc<Balancer>, Holder),
    OnUnlisted(Uuid),
}

/// What a Service holds, split into the one to serve from and those to let go.
pub struct Choice {
    pub primary: Option<Arc<Balancer>>,
    pub surplus: Vec<Arc<Balancer>>,
    pub obstacle: Option<Obstacle>,
}

impl Choice {
    /// The annotation wins, then the status. `taken` is what the annotation names, if another holds it.
    pub fn new(
        service: &Service,
        settings: &Settings,
        mut held: Vec<Arc<Balancer>>,
        taken: Option<(Arc<Balancer>, Holder)>,
        is_being_deleted: impl Fn(Uuid) -> bool,
    ) -> Self {
        let (named, retired) = (named_balancer(service), retired_balancers(service));
        let is_usable = |one: &Balancer| !retired.contains(&one.uuid) && !is_being_deleted(one.uuid);
        held.sort_by_key(|one| {
            (!is_usable(one), named != Some(one.uuid), !one.is_published_by(service), one.created_at)
        });
        let mut obstacle = taken.map(|(named, holder)| Obstacle::taken(service, named, holder));
        if let Some((first, rest)) = held.split_first()
            && named == Some(first.uuid)
            && is_usable(first)
            && let Some(found) = Obstacle::to_moving(service, settings, first, rest)
        {
            obstacle = Some(found);
            held.remove(0);
        }
        let primary = held.first().is_some_and(|first| is_usable(first)).then(|| held.remove(0));
        Self { primary, surplus: held, obstacle }
    }
}

impl Obstacle {
    fn taken(service: &Service, named: Arc<Balancer>, holder: Holder) -> Self {
        let (whose, holder) = match holder {
            Holder::Service(holder) => (format!("Service {}", holder.metadata), Some(holder)),
            Holder::Elsewhere(tag) => {
                let other = if tag == CLASS_TAG { "load balancer class" } else { "cluster" };
                let remedy = "If it is no longer used there, remove its tag lbsim-cluster";
                (format!("another {other}, as its tag {tag} says. {remedy}"), None)
            }
            Holder::Nobody => ("nobody".into(), None),
        };
        let annotation = quote(service, keys::UUID).unwrap_or_default();
        Self {
            named,
            why: Some(format!("{annotation} names a load balancer that belongs to {whose}")),
            holder,
        }
    }

    /// A Service neither adopts nor moves while it is invalid, and does not move to a zone where it may have no Nodes.
    fn to_moving(
        service: &Service,
        settings: &Settings,
        named: &Arc<Balancer>,
        rest: &[Arc<Balancer>],
    ) -> Option<Self> {
        if named.is_published_by(service) {
            return None;
        }
        let (zone, leaves) = (&named.zone.slug, rest.iter().any(|one| one.is_published_by(service)));
        let why = if leaves && settings.zone.as_ref().is_some_and(|wanted| wanted != zone) {
            let [uuid, wanted] = [keys::UUID, keys::ZONE].map(|key| quote(service, key).unwrap_or_default());
            Some(format!("{uuid} names a load balancer in zone {zone}, which contradicts {wanted}"))
        } else {
            let is_served_by_it =
                named.is_marked_for(service) || rest.is_empty() && !service.ingress().is_empty();
            if settings.invalid.is_empty() || !leaves && is_served_by_it {
                return None;
            }
            None
        };
        Some(Self { named: named.clone(), why, holder: None })
    }
}
