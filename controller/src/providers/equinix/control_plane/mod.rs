//! One address for the API servers: a mirror of the Service `default/kubernetes`, behind a managed load balancer or
//! on an Elastic IP that follows a healthy Node.

mod failover;
mod mirror;
mod objects;

pub use self::failover::Failover;
pub use self::mirror::Mirror;
use super::config::{PROFILES, Profile};
use crate::runtime::object::Meta;

const NAMESPACE: &str = "kube-system";

/// The namespace and name of the mirror.
pub fn mirror(profile: &Profile) -> Meta {
    Meta { namespace: NAMESPACE.into(), name: profile.mirror.into(), ..Meta::default() }
}

/// True also for one that the other profile left behind.
pub fn is_mirror(service: &Meta) -> bool {
    &*service.namespace == NAMESPACE && PROFILES.iter().any(|profile| profile.mirror == &*service.name)
}
