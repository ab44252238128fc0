//! Taking over from packet-ccm, which put no cluster's tag on a reservation and no mark on a peer.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};

use serde_json::Value;

use super::api::metal::Reservation;
use super::config::{Bgp, PACKET};
use super::tags::{self, CLUSTER, Identity, Owner};
use crate::runtime::object::Meta;

const UID: &str = "service-uid=";
const USUAL_ROUTERS: [Ipv4Addr; 2] = [Ipv4Addr::new(169, 254, 255, 1), Ipv4Addr::new(169, 254, 255, 2)];

/// Under packet-ccm's role the cluster's ID can change, so a reservation also names the very Service that it is for.
fn uid_tag(identity: &Identity, service: &Meta) -> Option<String> {
    (!identity.profile.reads_namespaces).then(|| format!("{UID}{}", service.uid))
}

/// The tags of a new reservation.
pub fn new_tags(identity: &Identity, service: &Meta) -> Vec<String> {
    let common = [identity.profile.usage_tag.into(), Owner::of(service).tag(), identity.cluster_tag()];
    common.into_iter().chain(uid_tag(identity, service)).collect()
}

/// Whether a reservation whose address the Service has is ours, although it lacks this cluster's tag: packet-ccm made
/// it for a Service of this name, or we made it for this very Service.
pub fn is_adoptable(identity: &Identity, reservation: &Reservation, service: &Meta) -> bool {
    let has_cluster = reservation.tags.iter().any(|tag| tag.starts_with(CLUSTER));
    tags::made_for(reservation) == Some(Owner::of(service))
        && !identity.is_control_planes(reservation)
        && (!has_cluster && reservation.has_tag(PACKET.usage_tag)
            || reservation.has_tag(&format!("{UID}{}", service.uid)) && identity.has_own_class(reservation))
}

/// The tags that one of the Service's reservations should have.
pub fn tags_for(identity: &Identity, reservation: &Reservation, service: &Meta) -> Vec<String> {
    let (mut tags, uid) = (reservation.tags.clone(), uid_tag(identity, service));
    tags.retain(|tag| tags::orphan_mark(tag).is_none());
    if identity.owner(reservation).is_none() {
        tags.push(identity.cluster_tag());
    }
    if let Some(uid) = uid.filter(|uid| !tags.contains(uid)) {
        tags.retain(|tag| !tag.starts_with(UID));
        tags.push(uid);
    }
    tags
}

/// Whether a peer for one Node in MetalLB's ConfigMap is just as packet-ccm wrote them. That makes it ours only under
/// packet-ccm's profile. `routers` are those that Nodes are known to have had.
pub fn is_packet_peer(peer: &Value, router: IpAddr, bgp: &Bgp, routers: &BTreeSet<IpAddr>) -> bool {
    peer["source-address"].as_str().is_none_or(str::is_empty)
        && peer["my-asn"] == bgp.local_asn
        && peer["peer-asn"] == bgp.peer_asn
        && (routers.contains(&router) || USUAL_ROUTERS.map(IpAddr::V4).contains(&router))
}
