//! The tags and names that say which cluster and Service a resource belongs to.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::digest::{SHA256, digest};

use super::api::metal::Reservation;
use super::config::{METAL, PROFILES, Profile};
use crate::runtime::object::{Meta, Name, Uid};
use crate::service::{ORPHAN_TAG, OrphanMark};

const SERVICE: &str = "service=";
/// Takes the place of `service=` before a reservation is deleted.
const RELEASED: &str = "released=";
pub const CLUSTER: &str = "cluster=";

/// A Service as the cloud knows it: a hash of its namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner(String);

impl Owner {
    pub fn of(service: &Meta) -> Self {
        Self::named(&service.full_name())
    }

    pub fn named((namespace, name): &Name) -> Self {
        Self(STANDARD.encode(digest(&SHA256, format!("{namespace}/{name}").as_bytes())))
    }

    pub fn from_tag(tag: &str) -> Option<Self> {
        tag.strip_prefix(SERVICE).or_else(|| tag.strip_prefix(RELEASED)).map(|hash| Self(hash.into()))
    }

    pub fn tag(&self) -> String {
        format!("{SERVICE}{}", self.0)
    }

    /// Stands in for the Service's UID, which the cloud does not record.
    pub fn key(&self) -> Uid {
        self.tag().into()
    }
}

/// This controller, as its resources name it.
#[derive(Clone)]
pub struct Identity {
    pub profile: &'static Profile,
    /// New resources get the first.
    cluster_ids: Vec<Uid>,
    /// Ends the cluster's tag, as controllers of different classes must not collect each other's resources.
    class: String,
    control_plane_tag: Option<String>,
}

impl Identity {
    pub fn new(profile: &'static Profile, cluster_ids: Vec<Uid>, class: Option<&str>) -> Self {
        let class = class.map(|class| format!("/{class}")).unwrap_or_default();
        Self { profile, cluster_ids, class, control_plane_tag: None }
    }

    /// A reservation with this tag is the user's, whatever other tags it has.
    pub fn sparing(self, control_plane_tag: Option<&str>) -> Self {
        Self { control_plane_tag: control_plane_tag.map(String::from), ..self }
    }

    pub fn cluster_tag(&self) -> String {
        format!("{CLUSTER}{}{}", self.cluster_ids.first().map_or("", |id| id), self.class)
    }

    /// For a cluster's tag, whether it has this cluster's ID, and whether it has this controller's class.
    fn compare(&self, tag: &str) -> Option<(bool, bool)> {
        let value = tag.strip_prefix(CLUSTER)?;
        let (id, class) = value.split_at(value.find('/').unwrap_or(value.len()));
        Some((self.cluster_ids.iter().any(|own| **own == *id), class == self.class))
    }

    fn is_own_tag(&self, tag: &str) -> bool {
        self.compare(tag) == Some((true, true))
    }

    pub fn has_own_class(&self, reservation: &Reservation) -> bool {
        reservation.tags.iter().filter_map(|tag| self.compare(tag)).all(|(_, same_class)| same_class)
    }

    pub fn is_control_planes(&self, reservation: &Reservation) -> bool {
        self.control_plane_tag.as_ref().is_some_and(|tag| reservation.has_tag(tag))
    }

    /// The Service that the reservation was made for, if it is this controller's.
    pub fn owner(&self, reservation: &Reservation) -> Option<Owner> {
        let ours =
            reservation.tags.iter().any(|tag| self.is_own_tag(tag)) && !self.is_control_planes(reservation);
        made_for(reservation).filter(|_| ours)
    }

    /// The cluster's tag, if the controller of another cluster made the reservation.
    pub fn other_cluster<'r>(&self, reservation: &'r Reservation) -> Option<&'r str> {
        made_for(reservation)?;
        let with_id = |same| {
            reservation.tags.iter().find(|tag| self.compare(tag).is_some_and(|(same_id, _)| same_id == same))
        };
        with_id(false).filter(|_| with_id(true).is_none()).map(String::as_str)
    }

    /// The name of the Service's load balancer, and the start of the names of its parts.
    pub fn balancer_name(&self, owner: &Owner) -> String {
        format!("{}:{}:{}", METAL.usage_tag, owner.tag(), self.cluster_tag())
    }

    /// The Service that a load balancer, pool or port of this name was made for, if it is this controller's.
    pub fn owner_by_name(&self, name: &str) -> Option<Owner> {
        let (service, rest) = name.strip_prefix(METAL.usage_tag)?.strip_prefix(':')?.split_once(':')?;
        let is_end = |end: &str| {
            end.is_empty() || [":", "-pool-", "-port-"].iter().any(|start| end.starts_with(start))
        };
        let after = |id: &Uid| rest.strip_prefix(CLUSTER)?.strip_prefix(&**id)?.strip_prefix(&self.class);
        Owner::from_tag(service).filter(|_| self.cluster_ids.iter().filter_map(after).any(is_end))
    }
}

/// The Service for which the controller of some cluster made the reservation.
pub fn made_for(reservation: &Reservation) -> Option<Owner> {
    let is_marked = PROFILES.iter().any(|profile| reservation.has_tag(profile.usage_tag));
    reservation.tags.iter().filter(|_| is_marked).find_map(|tag| Owner::from_tag(tag))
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
    PROFILES.iter().all(|profile| profile.details != reservation.details) && !is_released(reservation)
}

pub fn orphan_tag(mark: &OrphanMark) -> String {
    format!("{ORPHAN_TAG}={mark}")
}

pub fn orphan_mark(tag: &str) -> Option<OrphanMark> {
    tag.strip_prefix(ORPHAN_TAG)?.strip_prefix('=')?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(namespace: &str, name: &str) -> Owner {
        Owner::of(&Meta { namespace: namespace.into(), name: name.into(), ..Meta::default() })
    }

    fn identity(cluster: &str, class: Option<&str>) -> Identity {
        Identity::new(&METAL, vec![cluster.into()], class)
    }

    #[test]
    fn the_service_tag_is_upstreams() {
        assert_eq!(owner("default", "web").tag(), "service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=");
        assert_eq!(owner("shop", "frontend").tag(), "service=GTHSP8+t6TSQmy4R3i4x6nyFuY8ELvD+/PEHcDgyyVI=");
    }

    #[test]
    fn only_the_cluster_and_class_that_made_a_resource_own_it() {
        let (ours, web) = (identity("c1", None), owner("default", "web"));
        let tags = vec![METAL.usage_tag.into(), web.tag(), ours.cluster_tag()];
        let mut reservation = Reservation { tags, ..Reservation::default() };
        reservation.tags = releasing(&reservation);
        assert!(is_released(&reservation) && !reservation.has_tag(&web.tag()));
        assert_eq!(ours.owner(&reservation).as_ref(), Some(&web));
        assert_eq!(ours.owner_by_name(&format!("{}-pool-80", ours.balancer_name(&web))).as_ref(), Some(&web));
        for other in [identity("c12", None), identity("c1", Some("internal"))] {
            assert_eq!(other.owner(&reservation), None);
            assert_eq!(ours.owner_by_name(&other.balancer_name(&web)), None);
        }
        assert_eq!(identity("c12", None).other_cluster(&reservation), Some("cluster=c1"));
        assert_eq!(identity("c1", Some("internal")).other_cluster(&reservation), None);
    }
}
