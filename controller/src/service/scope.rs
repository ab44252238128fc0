//! Which Services are this controller's.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Service;
use crate::runtime::cluster::{self, Cluster, Selection};
use crate::runtime::lock::Lock;
use crate::runtime::names::fnv1a;
use crate::runtime::object::Uid;

const STANDARD_FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";

#[derive(Clone)]
pub struct Scope {
    pub class: Option<String>,
    pub finalizer: String,
    /// Whether Services that ask for a load balancer are left alone, and only those that are leaving are handled.
    pub(super) only_releases: bool,
    /// The key of the provider's [`STAMP`](super::LoadBalancers::STAMP).
    stamp: &'static str,
    /// The Services that someone has taken the stamp from, and that have kept the finalizer since.
    unstamped: Arc<Lock<BTreeSet<Uid>>>,
}

impl Scope {
    /// Each class has its own finalizer: a stock controller strips the standard one from any Service.
    pub(super) fn new(class: Option<String>, stamp: &'static str) -> Self {
        let finalizer = match &class {
            Some(class) => format!("lbsim.dev/load-balancer-cleanup-{:08x}", fnv1a(class)),
            None => STANDARD_FINALIZER.into(),
        };
        Self { class, finalizer, only_releases: false, stamp, unstamped: Arc::default() }
    }

    /// Must see each change before anyone else asks about it.
    pub(super) fn notice(&self, old: Option<&Service>, new: Option<&Service>) {
        let Some(Service { metadata: old, .. }) = old else { return };
        let was_ours = self.unstamped.lock().remove(&old.uid) || old.annotations.contains_key(self.stamp);
        let is_unmarked = new.is_some_and(|Service { metadata: new, .. }| {
            new.uid == old.uid
                && [old, new].iter().all(|meta| meta.finalizers.contains(&self.finalizer))
                && !new.annotations.contains_key(self.stamp)
        });
        if was_ours && is_unmarked {
            self.unstamped.lock().insert(old.uid.clone());
        }
    }

    /// Whether the Service asks us for a load balancer.
    pub fn wants(&self, service: &Service) -> bool {
        service.is_load_balancer() && !service.metadata.is_deleting() && !self.is_foreign(service)
    }

    /// Whether the Service asks another controller.
    pub fn is_foreign(&self, service: &Service) -> bool {
        service.is_load_balancer() && service.spec.load_balancer_class != self.class
    }

    /// Whether the Service bears our finalizer. Controllers of other classes may use the standard one as well.
    pub fn is_bound(&self, service: &Service) -> bool {
        let may_be_theirs = self.class.is_none() && self.is_foreign(service);
        let meta = &service.metadata;
        meta.finalizers.contains(&self.finalizer)
            && (!may_be_theirs
                || meta.annotations.contains_key(self.stamp)
                || self.unstamped.lock().contains(&meta.uid))
    }

    /// Whether the Service bears a finalizer that may as well be another controller's.
    pub fn is_in_doubt(&self, service: &Service) -> bool {
        service.metadata.finalizers.contains(&self.finalizer) && !self.is_bound(service)
    }

    /// One that has lost our finalizer while another's holds it is still released, or it would go on asking an
    /// announcer for an address that is gone.
    pub fn covers(&self, service: &Service) -> bool {
        let meta = &service.metadata;
        let is_held_by_others = meta.is_deleting()
            && meta.annotations.contains_key(self.stamp)
            && service.is_load_balancer()
            && !self.is_foreign(service);
        if self.wants(service) { !self.only_releases } else { self.is_bound(service) || is_held_by_others }
    }
}

/// The Services that the shared life cycle has yet to release.
pub async fn unreleased(cluster: &Cluster, class: Option<String>) -> Result<Vec<String>, cluster::Error> {
    let (scope, services) = (Scope::new(class, ""), cluster.list::<Service>(&Selection::default()).await?);
    let leaving = services.items.iter().filter(|service| scope.is_bound(service) && !scope.wants(service));
    Ok(leaving.map(|service| format!("Service {}", service.metadata)).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn service(class: &str, finalizer: &str, annotation: &str) -> Service {
        let mut metadata =
            json!({"name": "web", "uid": "u", "resourceVersion": "1", "finalizers": [finalizer]});
        metadata["annotations"] = json!({annotation: "1"});
        let spec = json!({"type": "LoadBalancer", "loadBalancerClass": class});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    #[test]
    fn the_standard_finalizer_on_another_class_is_ours_only_with_the_stamp() {
        let scope = Scope::new(None, "stamp");
        assert!(!scope.covers(&service("other", STANDARD_FINALIZER, "note")));
        assert!(scope.is_bound(&service("other", STANDARD_FINALIZER, "stamp")));
    }

    #[test]
    fn a_class_has_a_finalizer_of_its_own() {
        let scope = Scope::new(Some("a".into()), "stamp");
        assert_eq!(scope.finalizer, "lbsim.dev/load-balancer-cleanup-e40c292c");
        assert!(scope.wants(&service("a", "", "note")));
        assert!(!scope.covers(&service("b", STANDARD_FINALIZER, "stamp")));
    }
}
