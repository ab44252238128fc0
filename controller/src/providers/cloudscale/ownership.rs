//! Whose a load balancer is, by its tags, its name and the cached Services.

use std::collections::BTreeMap;
use std::sync::Arc;

use uuid::Uuid;

use super::action::Tags;
use super::desired::{keys, named_balancer};
use super::wire::Balancer;
use crate::runtime::lock::Lock;
use crate::runtime::object::Uid;
use crate::service::{Failure, ORPHAN_TAG, Service, Services};

pub const SERVICE_TAG: &str = "lbsim-service-uid";
pub const CLUSTER_TAG: &str = "lbsim-cluster";
/// Only with a load balancer class. It keeps two installations in one cluster apart.
pub const CLASS_TAG: &str = "lbsim-class";
/// On a load balancer that no controller made. It is given back, and never deleted.
pub const LENT_TAG: &str = "lbsim-lent";
const NAME_PREFIX: &str = "k8s-service-";

pub fn default_name(uid: &str) -> String {
    format!("{NAME_PREFIX}{uid}")
}

impl Balancer {
    /// The UID that it bears: in its tag or, if upstream built it, in its name.
    pub fn marked_uid(&self) -> Option<&str> {
        let named = || self.name.strip_prefix(NAME_PREFIX).filter(|rest| Uuid::try_parse(rest).is_ok());
        self.tag(SERVICE_TAG).or_else(named)
    }

    /// Whether the load balancer itself says that it is this Service's.
    pub fn is_marked_for(&self, service: &Service) -> bool {
        self.marked_uid() == Some(&service.metadata.uid)
    }

    pub fn is_tagged(&self) -> bool {
        self.tag(SERVICE_TAG).is_some()
    }

    pub fn is_published_by(&self, service: &Service) -> bool {
        let mut shown = service.ingress().iter().filter_map(|ingress| ingress.ip.as_ref()?.parse().ok());
        shown.any(|ip: std::net::IpAddr| self.vip_addresses.iter().any(|vip| vip.address == ip))
    }

    /// Whether nothing shows that a controller made it. Upstream leaves a name: its default, or the one that the
    /// Service which it serves asks for.
    pub fn is_lent(&self, service: Option<&Service>) -> bool {
        let is_upstreams = |service: &Service| {
            service.metadata.annotation(keys::NAME) == Some(&self.name)
                && !service.ingress().is_empty()
                && (self.is_published_by(service) || service.ingress().iter().all(|one| one.ip.is_none()))
        };
        self.tag(LENT_TAG).is_some() || self.marked_uid().is_none() && !service.is_some_and(is_upstreams)
    }

    /// Its tags without ours.
    pub fn foreign_tags(&self) -> Tags {
        let mut tags = self.tags.clone();
        tags.retain(|key, _| {
            ![SERVICE_TAG, CLUSTER_TAG, CLASS_TAG, LENT_TAG, ORPHAN_TAG].contains(&key.as_str())
        });
        tags
    }
}

/// What tells this installation's load balancers from those of others.
#[derive(Clone)]
pub struct Installation {
    pub cluster: Uid,
    pub class: Option<String>,
}

impl Installation {
    /// The tags that a load balancer of this Service should have.
    pub fn tags(&self, service: &Service, balancer: Option<&Balancer>) -> Tags {
        let mut tags = balancer.map(Balancer::foreign_tags).unwrap_or_default();
        tags.insert(SERVICE_TAG.into(), service.metadata.uid.to_string());
        tags.insert(CLUSTER_TAG.into(), self.cluster.to_string());
        tags.extend(self.class.clone().map(|class| (CLASS_TAG.into(), class)));
        let is_lent = balancer.is_some_and(|balancer| balancer.is_lent(Some(service)));
        tags.extend(is_lent.then(|| (LENT_TAG.into(), "true".into())));
        tags
    }

    pub fn has_tagged(&self, balancer: &Balancer) -> bool {
        balancer.tag(CLUSTER_TAG) == Some(&self.cluster)
    }
}

#[derive(Clone, Debug)]
pub enum Holder {
    Service(Arc<Service>),
    /// Another cluster, or the controller of another class, as this tag shows.
    Elsewhere(&'static str),
    Nobody,
}

impl Holder {
    pub fn is(&self, service: &Service) -> bool {
        matches!(self, Self::Service(holder) if holder.metadata.uid == service.metadata.uid)
    }
}

pub struct Ownership<'a> {
    services: &'a Services,
    /// Changes of holder that the tags in a list may not show yet.
    claims: Lock<BTreeMap<Uuid, Uid>>,
}

impl<'a> Ownership<'a> {
    pub fn new(services: &'a Services) -> Self {
        Self { services, claims: Lock::default() }
    }

    pub fn installation(&self) -> Result<Installation, Failure> {
        Ok(Installation { cluster: self.services.cluster_id()?, class: self.services.scope.class.clone() })
    }

    pub fn claim(&self, balancer: Uuid, owner: &Uid) {
        self.claims.lock().insert(balancer, owner.clone());
    }

    /// Whether a Service other than `owner` has taken the load balancer up, and still names it.
    pub fn is_claimed_by_another(&self, balancer: Uuid, owner: &Uid) -> bool {
        let claimant = self.claims.lock().get(&balancer).filter(|uid| *uid != owner).cloned();
        let claimant = claimant.and_then(|uid| self.services.cache.get(&uid));
        claimant.is_some_and(|one| self.services.scope.covers(&one) && named_balancer(&one) == Some(balancer))
    }

    pub fn forget(&self, balancer: Uuid) {
        self.claims.lock().remove(&balancer);
    }

    pub fn holder(&self, balancer: &Balancer) -> Holder {
        let Services { cache, scope, .. } = self.services;
        let (tag, cluster) = (balancer.tag(SERVICE_TAG), balancer.tag(CLUSTER_TAG));
        if cluster.is_some() && balancer.tag(CLASS_TAG) != scope.class.as_deref() {
            let is_local = self.services.cluster_id().is_ok_and(|ours| cluster == Some(&ours));
            return Holder::Elsewhere(if is_local { CLASS_TAG } else { CLUSTER_TAG });
        }
        let names_it = |service: &Service| named_balancer(service) == Some(balancer.uuid);
        let claimant = self.claims.lock().get(&balancer.uuid).and_then(|uid| cache.get(uid));
        if let Some(claimant) = claimant.filter(|service| scope.covers(service) && names_it(service)) {
            return Holder::Service(claimant);
        }
        // A Service of another class may be upstream's, which holds by name and annotation alone.
        let may_hold = |service: &Service| {
            scope.covers(service) || scope.is_foreign(service) && tag != Some(&service.metadata.uid)
        };
        let marked = balancer.marked_uid().and_then(|uid| cache.get(uid)).filter(|one| may_hold(one));
        // A UID is unique, so our tag for it holds even if the cluster's id has changed.
        let is_remote =
            cluster.is_some_and(|theirs| !self.services.cluster_id().is_ok_and(|ours| *ours == *theirs));
        if is_remote && !(tag.is_some() && marked.is_some()) {
            return Holder::Elsewhere(CLUSTER_TAG);
        }
        let by_annotation = || self.first_to_name(balancer, may_hold);
        // Upstream before 1.1.2 does not rename, so the name may be that of a Service that has handed it on.
        let new_owner =
            marked.as_ref().filter(|first| tag.is_none() && !names_it(first)).and_then(|_| by_annotation());
        let new_owner = new_owner.filter(|service| balancer.is_published_by(service));
        new_owner.or(marked).or_else(by_annotation).map_or(Holder::Nobody, Holder::Service)
    }

    /// The Service that is to have the load balancer once `holder` lets it go.
    pub fn new_owner(&self, balancer: &Balancer, holder: &str) -> Option<Arc<Service>> {
        self.first_to_name(balancer, |service| {
            *service.metadata.uid != *holder && self.services.scope.wants(service)
        })
    }

    fn first_to_name(&self, balancer: &Balancer, counts: impl Fn(&Service) -> bool) -> Option<Arc<Service>> {
        let names_it = |service: &Service| named_balancer(service) == Some(balancer.uuid) && counts(service);
        let all = self.services.cache.filter(names_it).into_iter();
        all.min_by_key(|one| (!balancer.is_published_by(one), one.metadata.creation_timestamp))
    }

    pub fn holds(&self, service: &Service, balancer: &Balancer) -> bool {
        // What is not tagged may be the work of the controller that the Service has moved to.
        let has_moved = self.services.scope.is_foreign(service);
        (!has_moved || balancer.tag(SERVICE_TAG) == Some(&service.metadata.uid))
            && self.holder(balancer).is(service)
    }

    pub fn is_abandoned(&self, balancer: &Balancer) -> bool {
        matches!(self.holder(balancer), Holder::Nobody)
    }

    /// One that another Service is about to adopt counts too: it is among those that were left together.
    pub fn is_orphan(&self, balancer: &Balancer) -> bool {
        match self.holder(balancer) {
            Holder::Nobody => true,
            Holder::Service(_) => {
                balancer.marked_uid().is_some_and(|uid| self.services.cache.get(uid).is_none())
            }
            Holder::Elsewhere(_) => false,
        }
    }
}
