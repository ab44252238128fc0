//! One address for the API servers: a mirror of the Service `default/kubernetes`, behind a managed load balancer or
//! on an Elastic IP that follows a healthy Node.

mod failover;
mod mirror;
mod objects;

pub use self::failover::Failover;
pub use self::mirror::Mirror;
use super::config::Generation;
use crate::runtime::object::Meta;

const NAMESPACE: &str = "kube-system";
const METAL_NAME: &str = "cloud-provider-equinix-metal-kubernetes-external";
const PACKET_NAME: &str = "packet-ccm-kubernetes-external";

/// The namespace and name of the mirror.
pub fn mirror(generation: Generation) -> Meta {
    let name = if generation == Generation::Packet { PACKET_NAME } else { METAL_NAME };
    Meta { namespace: NAMESPACE.into(), name: name.into(), ..Meta::default() }
}

/// True also for one that the other generation left behind.
pub fn is_mirror(service: &Meta) -> bool {
    &*service.namespace == NAMESPACE && [METAL_NAME, PACKET_NAME].contains(&&*service.name)
}
