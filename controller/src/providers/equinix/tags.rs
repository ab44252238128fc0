//! The tags and names that say which cluster and Service a resource belongs to.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::digest::{SHA256, digest};

use super::api::metal::Reservation;
use super::config::Generation;
use crate::runtime::object::{Meta, Uid};

pub const METAL_USAGE: &str = "usage=cloud-provider-equinix-metal-auto";
const PACKET_USAGE: &str = "usage=packet-ccm-auto";
const METAL_DETAILS: &str = "Equinix Metal Kubernetes CCM auto-generated for Load Balancer";
const PACKET_DETAILS: &str = "Packet Kubernetes CCM auto-generated for Load Balancer";
const SERVICE: &str = "service=";
/// Takes the place of `service=` before a reservation is deleted.
const RELEASED: &str = "released=";
const CLUSTER: &str = "cluster=";

/// A Service as the cloud knows it: a hash of its namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner(String);

impl Owner {
    pub fn of(service: &Meta) -> Self {
        Self(STANDARD.encode(digest(&SHA256, service.to_string().as_bytes())))
    }

    pub fn from_tag(tag: &str) -> Option<Self> {
        tag.strip_prefix(SERVICE).or_else(|| tag.strip_prefix(RELEASED)).map(|hash| Self(hash.into()))
    }

    pub fn tag(&self) -> String {
        format!("{SERVICE}{}", self.0)
    }

    /// Stands in for the UID of a Service that is gone, which nothing in the cloud records.
    pub fn key(&self) -> Uid {
        self.tag().into()
    }
}

/// This controller, as its resources name it.
pub struct Identity {
    generation: Generation,
    /// New resources get the first.
    cluster_tags: Vec<String>,
    control_plane_tag: Option<String>,
}

impl Identity {
    /// Controllers of different classes in one cluster must not collect each other's resources.
    pub fn new(generation: Generation, cluster_ids: &[Uid], class: Option<&str>) -> Self {
        let class = class.map(|class| format!("/{class}")).unwrap_or_default();
        Self {
            generation,
            cluster_tags: cluster_ids.iter().map(|id| format!("{CLUSTER}{id}{class}")).collect(),
            control_plane_tag: None,
        }
    }

    /// A reservation with this tag is the user's, whatever other tags it has.
    pub fn sparing(self, control_plane_tag: Option<&str>) -> Self {
        Self { control_plane_tag: control_plane_tag.map(String::from), ..self }
    }

    fn cluster_tag(&self) -> String {
        self.cluster_tags.first().cloned().unwrap_or_default()
    }

    /// The description and tags of a new reservation.
    pub fn label(&self, owner: &Owner) -> (&'static str, [String; 3]) {
        let (details, usage) = match self.generation {
            Generation::Metal => (METAL_DETAILS, METAL_USAGE),
            Generation::Packet => (PACKET_DETAILS, PACKET_USAGE),
        };
        (details, [usage.into(), owner.tag(), self.cluster_tag()])
    }

    /// The Service that the reservation was made for, if it is this cluster's.
    pub fn owner(&self, reservation: &Reservation) -> Option<Owner> {
        let ours = (reservation.has_tag(METAL_USAGE) || reservation.has_tag(PACKET_USAGE))
            && self.cluster_tags.iter().any(|tag| reservation.has_tag(tag))
            && !self.control_plane_tag.as_ref().is_some_and(|tag| reservation.has_tag(tag));
        reservation.tags.iter().filter(|_| ours).find_map(|tag| Owner::from_tag(tag))
    }

    /// The tags that make a reservation of packet-ccm this cluster's.
    pub fn adopting(&self, reservation: &Reservation) -> Vec<String> {
        reservation.tags.iter().cloned().chain([self.cluster_tag()]).collect()
    }

    /// The name of the Service's load balancer, and the start of the names of its parts.
    pub fn balancer_name(&self, owner: &Owner) -> String {
        format!("{METAL_USAGE}:{}:{}", owner.tag(), self.cluster_tag())
    }

    /// The Service that a load balancer, pool or port of this name was made for, if it is this cluster's.
    pub fn owner_by_name(&self, name: &str) -> Option<Owner> {
        let (service, rest) = name.strip_prefix(METAL_USAGE)?.strip_prefix(':')?.split_once(':')?;
        let ends = |end: &str| {
            end.is_empty() || [":", "-pool-", "-port-"].iter().any(|start| end.starts_with(start))
        };
        let ours = self.cluster_tags.iter().any(|tag| rest.strip_prefix(tag.as_str()).is_some_and(ends));
        Owner::from_tag(service).filter(|_| ours)
    }
}

/// Whether packet-ccm, which wrote no cluster tag, made the reservation for a Service of this name.
pub fn is_legacy(reservation: &Reservation, owner: &Owner) -> bool {
    reservation.has_tag(PACKET_USAGE)
        && reservation.has_tag(&owner.tag())
        && !reservation.tags.iter().any(|tag| tag.starts_with(CLUSTER))
}

pub fn is_for_another(reservation: &Reservation, owner: &Owner) -> bool {
    reservation.tags.iter().filter_map(|tag| Owner::from_tag(tag)).any(|other| other != *owner)
}

pub fn is_released(reservation: &Reservation) -> bool {
    reservation.tags.iter().any(|tag| tag.starts_with(RELEASED))
}

pub fn releasing(reservation: &Reservation) -> Vec<String> {
    let release = |tag: &String| {
        tag.strip_prefix(SERVICE).map_or_else(|| tag.clone(), |hash| format!("{RELEASED}{hash}"))
    };
    reservation.tags.iter().map(release).collect()
}

/// Whether a user tagged the reservation for a Service that may be yet to come.
pub fn is_prepared(reservation: &Reservation) -> bool {
    ![METAL_DETAILS, PACKET_DETAILS].contains(&&*reservation.details) && !is_released(reservation)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(namespace: &str, name: &str) -> Owner {
        Owner::of(&Meta { namespace: namespace.into(), name: name.into(), ..Meta::default() })
    }

    fn identity(cluster: &str, class: Option<&str>) -> Identity {
        Identity::new(Generation::Metal, &[cluster.into()], class)
    }

    #[test]
    fn the_service_tag_is_upstreams() {
        assert_eq!(owner("default", "web").tag(), "service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=");
        assert_eq!(owner("shop", "frontend").tag(), "service=GTHSP8+t6TSQmy4R3i4x6nyFuY8ELvD+/PEHcDgyyVI=");
    }

    #[test]
    fn only_the_cluster_and_class_that_made_a_resource_own_it() {
        let (ours, web) = (identity("c1", None), owner("default", "web"));
        let mut reservation = Reservation { tags: ours.label(&web).1.into(), ..Reservation::default() };
        reservation.tags = releasing(&reservation);
        assert!(is_released(&reservation) && !reservation.has_tag(&web.tag()));
        assert_eq!(ours.owner(&reservation).as_ref(), Some(&web));
        assert_eq!(ours.owner_by_name(&format!("{}-pool-80", ours.balancer_name(&web))).as_ref(), Some(&web));
        for other in [identity("c12", None), identity("c1", Some("internal"))] {
            assert_eq!(other.owner(&reservation), None);
            assert_eq!(ours.owner_by_name(&other.balancer_name(&web)), None);
        }
    }
}
