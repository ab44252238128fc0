//! Which address a Service asks for, and where a new one would be reserved.

use std::net::Ipv4Addr;

use uuid::Uuid;

use crate::providers::equinix::config::Placement;
use crate::service::Service;

/// Repeats the `loadBalancerIP` that we wrote, to tell it from a user's.
pub const ASSIGNED: &str = "lbsim.dev/assigned-ip";
/// The id of our reservation that the Service has, or has yet to give up. Only a 404 for it proves it gone.
pub const RESERVATION: &str = "lbsim.dev/reservation-id";
const SHARING_KEYS: [&str; 2] = ["metallb.io/allow-shared-ip", "metallb.universe.tf/allow-shared-ip"];
/// MetalLB refuses a Service that has both one of these and `loadBalancerIP`.
pub const METALLB_KEYS: [&str; 2] = ["metallb.io/loadBalancerIPs", "metallb.universe.tf/loadBalancerIPs"];
/// To kube-vip it outranks `loadBalancerIP`.
pub const KUBE_VIP_KEY: &str = "kube-vip.io/loadbalancerIPs";
const POOL_KEYS: [&str; 2] = ["metallb.io/address-pool", "metallb.universe.tf/address-pool"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestedAddress {
    Any,
    /// Any address would do, and we gave it this one.
    Assigned(Ipv4Addr),
    /// By `loadBalancerIP`.
    Named(Ipv4Addr),
    /// By MetalLB's or kube-vip's annotation.
    Annotated(Ipv4Addr),
}

impl RequestedAddress {
    /// The error says what is wrong with the request.
    pub fn of(service: &Service, uses_metallb: bool) -> Result<Self, String> {
        let field = service.spec.load_balancer_ip.as_str();
        let annotation = |key| Some((key, service.metadata.annotation(key).filter(|text| !text.is_empty())?));
        let keys = if uses_metallb { &METALLB_KEYS[..] } else { &[KUBE_VIP_KEY] };
        let annotated = keys.iter().copied().find_map(annotation);
        let parse = |key: &str, text: &str| {
            text.trim().parse().map_err(|_| format!("{key} is {text:?}: expected one IPv4 address"))
        };
        match annotated {
            Some((key, text)) if field.is_empty() || is_assigned(service) || !uses_metallb => {
                parse(key, text).map(Self::Annotated)
            }
            Some((key, text)) => Err(format!(
                "spec.loadBalancerIP is {field:?} and {key} is {text:?}: MetalLB takes only one of the two"
            )),
            None if field.is_empty() => Ok(Self::Any),
            None => parse("spec.loadBalancerIP", field).map(if is_assigned(service) {
                Self::Assigned
            } else {
                Self::Named
            }),
        }
    }

    pub fn address(self) -> Option<Ipv4Addr> {
        match self {
            Self::Any => None,
            Self::Assigned(ip) | Self::Named(ip) | Self::Annotated(ip) => Some(ip),
        }
    }
}

pub fn is_assigned(service: &Service) -> bool {
    service.metadata.annotation(ASSIGNED) == Some(&service.spec.load_balancer_ip)
}

pub fn field(service: &Service) -> Option<Ipv4Addr> {
    service.spec.load_balancer_ip.trim().parse().ok()
}

pub fn recorded(service: &Service) -> Option<Uuid> {
    service.metadata.annotation(RESERVATION)?.parse().ok()
}

/// The MetalLB pool that the Service asks for, unless that is the one which we would make for it.
pub fn foreign_pool(service: &Service) -> Option<(&'static str, &str)> {
    let meta = &service.metadata;
    let (key, pool) = POOL_KEYS.into_iter().find_map(|key| Some((key, meta.annotation(key)?)))?;
    let is_own = ['/', '.'].iter().any(|between| pool == format!("{}{between}{}", meta.namespace, meta.name));
    (!pool.is_empty() && !is_own).then_some((key, pool))
}

pub fn sharing_key(service: &Service) -> Option<&str> {
    SHARING_KEYS.into_iter().find_map(|key| service.metadata.annotation(key)).filter(|key| !key.is_empty())
}

pub fn published(service: &Service) -> Option<Ipv4Addr> {
    service.ingress().first()?.ip.as_ref()?.parse().ok()
}

/// The addresses that the Service has or had, by its own fields.
pub fn held(service: &Service) -> impl Iterator<Item = Ipv4Addr> {
    let texts = [Some(service.spec.load_balancer_ip.as_str()), service.metadata.annotation(ASSIGNED)];
    texts.into_iter().filter_map(|text| text?.trim().parse().ok()).chain(published(service))
}

/// The API's field, and its value.
pub fn place(service: &Service, placement: &Placement) -> Result<(&'static str, String), String> {
    let Placement { metro, facility, metro_annotation, facility_annotation } = placement;
    let choices = [
        ("metro", service.metadata.annotation(metro_annotation)),
        ("facility", service.metadata.annotation(facility_annotation)),
        ("metro", metro.as_deref()),
        ("facility", facility.as_deref()),
    ];
    choices.into_iter().find_map(|(field, code)| Some((field, code.filter(|code| !code.is_empty())?.into()))).ok_or_else(|| {
        format!("no location for the address: set the annotation {metro_annotation}, or the controller's metro")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn service(field: &str, annotations: Value) -> Service {
        let metadata = json!({"name": "web", "uid": "u", "resourceVersion": "1", "annotations": annotations});
        serde_json::from_value(json!({"metadata": metadata, "spec": {"loadBalancerIP": field}})).unwrap()
    }

    #[test]
    fn our_value_is_told_from_the_users() {
        let (ip, other) = (Ipv4Addr::new(192, 0, 2, 1), Ipv4Addr::new(192, 0, 2, 2));
        for (field, annotations, requested) in [
            ("", json!({ASSIGNED: ip}), Some(RequestedAddress::Any)),
            ("192.0.2.1", json!({ASSIGNED: ip}), Some(RequestedAddress::Assigned(ip))),
            ("192.0.2.1", json!({ASSIGNED: other}), Some(RequestedAddress::Named(ip))),
            (
                "192.0.2.1",
                json!({ASSIGNED: ip, METALLB_KEYS[0]: other}),
                Some(RequestedAddress::Annotated(other)),
            ),
            ("192.0.2.1", json!({METALLB_KEYS[1]: other}), None),
            ("2001:db8::1", json!({}), None),
        ] {
            assert_eq!(RequestedAddress::of(&service(field, annotations), true).ok(), requested);
        }
    }

    #[test]
    fn an_annotation_beats_the_configured_location() {
        let (metro_annotation, facility_annotation) = ("m".into(), "f".into());
        let mut placement =
            Placement { metro: Some("da".into()), facility: None, metro_annotation, facility_annotation };
        let (plain, annotated) = (service("", json!({})), service("", json!({"m": "", "f": "sv15"})));
        assert_eq!(place(&annotated, &placement).ok(), Some(("facility", "sv15".into())));
        assert_eq!(place(&plain, &placement).ok(), Some(("metro", "da".into())));
        placement.metro = None;
        assert!(place(&plain, &placement).is_err());
    }
}
