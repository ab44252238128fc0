//! The annotations that a Service has to no effect in the controller's mode.

use super::config::{Config, Mode};
use super::emlb::{BALANCER_ID, BALANCER_METRO};
use crate::runtime::object::Meta;
use crate::service::ignored;

/// A Warning for each. Those of MetalLB or kube-vip are left to that program, where it runs.
pub fn annotations(service: &Meta, config: &Config) -> Vec<String> {
    let uses_metallb =
        if let Mode::Elastic(speaker) = &config.mode { Some(speaker.is_metallb()) } else { None };
    let places = [&*config.placement.metro_annotation, &config.placement.facility_annotation];
    let is_for_another_mode = |key: &&String| match key.split_once('/') {
        Some(("metallb.io" | "metallb.universe.tf", "ip-allocated-from-pool"))
        | Some(("kube-vip.io", "vipHost" | "ignore")) => false,
        Some(("metallb.io" | "metallb.universe.tf", _)) => uses_metallb != Some(true),
        Some(("kube-vip.io", _)) => uses_metallb != Some(false),
        _ => uses_metallb.is_none() && places.contains(&key.as_str()),
    };
    let misplaced = service.annotations.keys().filter(is_for_another_mode);
    // After a change of mode, the load balancer's own stay on record.
    let is_known = |key: &str| places.contains(&key) || [BALANCER_ID, BALANCER_METRO].contains(&key);
    let unknown = ignored::unknown_annotations(service, &["metal.equinix.com/", "equinix.com/"], is_known);
    misplaced.map(|key| ignored::annotation(key, "it is for another mode")).chain(unknown).collect()
}
