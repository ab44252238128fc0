//! Whose a load balancer is. Nothing is written to one without asking here first.

use std::collections::BTreeMap;
use std::sync::Arc;

use uuid::Uuid;

use super::settings::{named_balancer, retired_balancers};
use super::wire::Balancer;
use crate::runtime::lock::Lock;
use crate::runtime::object::Uid;
use crate::service::{Failure, Service, Services};

const SERVICE_TAG: &str = "lbsim-service-uid";
const CLUSTER_TAG: &str = "lbsim-cluster";
/// Only with a load balancer class. It keeps two installations in one cluster apart.
const CLASS_TAG: &str = "lbsim-class";
const NAME_PREFIX: &str = "k8s-service-";

pub fn default_name(uid: &str) -> String {
    format!("{NAME_PREFIX}{uid}")
}

/// The UID that a load balancer bears: in its tag or, if upstream built it, in its name.
fn marked_uid(balancer: &Balancer) -> Option<&str> {
    balancer.tag(SERVICE_TAG).or_else(|| balancer.name.strip_prefix(NAME_PREFIX))
}

/// All load balancers of the project.
pub struct Balancers {
    by_id: BTreeMap<Uuid, Arc<Balancer>>,
    by_mark: BTreeMap<String, Vec<Arc<Balancer>>>,
}

impl Balancers {
    pub fn new(balancers: Vec<Balancer>) -> Self {
        let mut all = Self { by_id: BTreeMap::new(), by_mark: BTreeMap::new() };
        for balancer in balancers.into_iter().map(Arc::new) {
            if let Some(uid) = marked_uid(&balancer) {
                all.by_mark.entry(uid.into()).or_default().push(balancer.clone());
            }
            all.by_id.insert(balancer.uuid, balancer);
        }
        all
    }

    pub fn get(&self, id: Uuid) -> Option<&Arc<Balancer>> {
        self.by_id.get(&id)
    }

    /// Whether the Service shows addresses that no load balancer has any more, or only another Service's.
    pub fn have_released(&self, service: &Service) -> bool {
        let may_be_its = |one: &Balancer| {
            !Custody::is_tagged_for_another(one, service) || named_balancer(service) == Some(one.uuid)
        };
        service.ingress().iter().any(|ingress| ingress.ip.is_some())
            && !self.by_id.values().any(|one| is_published(one, service) && may_be_its(one))
    }

    fn marked(&self, uid: &str) -> &[Arc<Balancer>] {
        self.by_mark.get(uid).map_or(&[], Vec::as_slice)
    }
}

pub enum Holder {
    Service(Arc<Service>),
    /// Another cluster, or the controller of another class.
    Elsewhere,
    Nobody,
}

/// A load balancer that must never be used again, because a delete has been or is about to be sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Doom {
    Decided,
    /// The API has accepted the delete.
    Accepted(tokio::time::Instant),
}

pub struct Custody<'a> {
    services: &'a Services,
    /// Adoptions under way, which the tags in a list may not show yet.
    claims: Lock<BTreeMap<Uuid, Uid>>,
    pub doomed: Lock<BTreeMap<Uuid, Doom>>,
}

impl<'a> Custody<'a> {
    pub fn new(services: &'a Services) -> Self {
        Self { services, claims: Lock::default(), doomed: Lock::default() }
    }

    /// `existing` with our tags for this Service laid over it.
    pub fn tags(
        &self,
        uid: &str,
        existing: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>, Failure> {
        let mut tags = existing.clone();
        tags.insert(SERVICE_TAG.into(), uid.into());
        tags.insert(CLUSTER_TAG.into(), self.services.cluster_id()?.to_string());
        tags.extend(self.services.scope.class.clone().map(|class| (CLASS_TAG.into(), class)));
        Ok(tags)
    }

    /// Whether the load balancer itself says that it is this Service's.
    pub fn is_marked_for(balancer: &Balancer, service: &Service) -> bool {
        marked_uid(balancer) == Some(&service.metadata.uid)
    }

    pub fn is_tagged_for_another(balancer: &Balancer, service: &Service) -> bool {
        balancer.tag(SERVICE_TAG).is_some_and(|uid| *uid != *service.metadata.uid)
    }

    pub fn claim(&self, balancer: Uuid, service: &Service) {
        self.claims.lock().insert(balancer, service.metadata.uid.clone());
    }

    pub fn is_doomed(&self, balancer: Uuid) -> bool {
        self.doomed.lock().contains_key(&balancer)
    }

    /// Forgets the load balancers that are gone.
    pub fn prune(&self, all: &Balancers) {
        self.claims.lock().retain(|id, _| all.get(*id).is_some());
        self.doomed.lock().retain(|id, _| all.get(*id).is_some());
    }

    /// Judges by the cached Services.
    pub fn holder(&self, balancer: &Balancer) -> Holder {
        let (scope, tag) = (&self.services.scope, balancer.tag(SERVICE_TAG));
        if tag.is_some() && balancer.tag(CLASS_TAG) != scope.class.as_deref() {
            return Holder::Elsewhere;
        }
        let names_it = |service: &Service| named_balancer(service) == Some(balancer.uuid);
        let claimant = self.claims.lock().get(&balancer.uuid).and_then(|uid| self.services.cache.get(uid));
        if let Some(claimant) = claimant.filter(|service| scope.covers(service) && names_it(service)) {
            return Holder::Service(claimant);
        }
        // A Service of another class may be upstream's, which holds by name and annotation alone.
        let may_hold = |service: &Service| {
            scope.covers(service) || scope.is_foreign(service) && tag != Some(&service.metadata.uid)
        };
        let marked =
            marked_uid(balancer).and_then(|uid| self.services.cache.get(uid)).filter(|one| may_hold(one));
        // A UID is unique, so our tag for it holds even if the cluster's id has changed.
        let tagged = tag.is_some() || balancer.tag(CLUSTER_TAG).is_some();
        if !(tag.is_some() && marked.is_some()) && tagged && !self.is_of_this_cluster(balancer) {
            return Holder::Elsewhere;
        }
        let by_annotation = || {
            let namers = self.services.cache.filter(|service| may_hold(service) && names_it(service));
            namers
                .into_iter()
                .min_by_key(|one| (!is_published(balancer, one), one.metadata.creation_timestamp))
        };
        // Upstream before 1.1.2 does not rename, so the name may be that of a Service that has handed it on.
        let heir =
            marked.as_ref().filter(|first| tag.is_none() && !names_it(first)).and_then(|_| by_annotation());
        let heir = heir.filter(|heir| is_published(balancer, heir));
        heir.or(marked).or_else(by_annotation).map_or(Holder::Nobody, Holder::Service)
    }

    fn is_of_this_cluster(&self, balancer: &Balancer) -> bool {
        self.services.cluster_id().is_ok_and(|cluster| balancer.tag(CLUSTER_TAG) == Some(&cluster))
    }

    /// The load balancers that `service` holds.
    pub fn held_by(&self, service: &Service, all: &Balancers) -> Vec<Arc<Balancer>> {
        let uid = &service.metadata.uid;
        let named = named_balancer(service)
            .and_then(|id| all.get(id))
            .filter(|one| !Self::is_marked_for(one, service));
        // What is not tagged may be the work of the controller that the Service has moved to.
        let moved = self.services.scope.is_foreign(service);
        let holds = |balancer: &&Arc<Balancer>| {
            (!moved || balancer.tag(SERVICE_TAG) == Some(uid))
                && matches!(self.holder(balancer), Holder::Service(holder) if holder.metadata.uid == *uid)
        };
        all.marked(uid).iter().chain(named).filter(holds).cloned().collect()
    }

    /// Splits what `service` holds into the one to use and the rest. The annotation wins, then the status.
    pub fn choose(&self, service: &Service, all: &Balancers) -> (Option<Arc<Balancer>>, Vec<Arc<Balancer>>) {
        let (mut held, named, retired) =
            (self.held_by(service, all), named_balancer(service), retired_balancers(service));
        let usable = held.iter().filter(|one| !retired.contains(&one.uuid) && !self.is_doomed(one.uuid));
        let rank =
            |one: &&Arc<Balancer>| (named != Some(one.uuid), !is_published(one, service), one.created_at);
        let keeper = usable.min_by_key(rank).cloned();
        held.retain(|one| keeper.as_ref().is_none_or(|keeper| keeper.uuid != one.uuid));
        (keeper, held)
    }

    /// Whether `service` is served by one of `surplus`, and has yet to move to `keeper`.
    pub fn is_moving(service: &Service, keeper: &Balancer, surplus: &[Arc<Balancer>]) -> bool {
        let retired = retired_balancers(service);
        !service.ingress().is_empty()
            && !is_published(keeper, service)
            && surplus.iter().any(|one| !retired.contains(&one.uuid))
    }

    /// What `service` holds and surely has no use for: it shows the address of another, and does not name these.
    pub fn spares(&self, service: &Service, all: &Balancers) -> Vec<Arc<Balancer>> {
        let (published, mut rest): (Vec<_>, _) =
            self.held_by(service, all).into_iter().partition(|one| is_published(one, service));
        rest.retain(|one| !published.is_empty() && named_balancer(service) != Some(one.uuid));
        rest
    }

    /// What was made for the Service with this UID, and is nobody's now.
    pub fn left_by(&self, uid: &str, all: &Balancers) -> Vec<Arc<Balancer>> {
        let abandoned = |one: &&Arc<Balancer>| matches!(self.holder(one), Holder::Nobody);
        all.marked(uid).iter().filter(abandoned).cloned().collect()
    }

    /// The UIDs in this cluster's tags.
    pub fn owners(&self, all: &Balancers) -> Vec<Uid> {
        let ours = all.by_id.values().filter(|balancer| self.is_of_this_cluster(balancer));
        ours.filter_map(|balancer| balancer.tag(SERVICE_TAG)).map(Uid::from).collect()
    }
}

pub fn is_published(balancer: &Balancer, service: &Service) -> bool {
    let mut shown = service.ingress().iter().filter_map(|ingress| ingress.ip.as_ref()?.parse().ok());
    shown.any(|ip: std::net::IpAddr| balancer.vip_addresses.iter().any(|vip| vip.address == ip))
}
