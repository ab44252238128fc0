//! Restrictions on clients. An Elastic IP leads straight to kube-proxy, which reads only
//! `spec.loadBalancerSourceRanges`, and MetalLB and kube-vip publish an address whatever we do. So that field is the one
//! way to restrict or close a port.

use serde_json::json;

use super::provider::Plan;
use crate::service::{Restriction, Service, Step};

/// It and the ranges after it are ours. No client has this address, so by itself it closes the ports. As the mark is in
/// the field, a user who writes that anew takes it over, even with the very ranges that we copied.
pub const MARK: &str = "0.108.98.115/32";

fn users_field(service: &Service) -> &[String] {
    service.spec.load_balancer_source_ranges.split(|range| range == MARK).next().unwrap_or_default()
}

/// What the user asks for, whatever we have written.
pub fn requested(service: &Service) -> Restriction {
    Restriction::of(&service.metadata, users_field(service))
}

pub fn is_in_force(service: &Service) -> bool {
    !enforce(service, &mut Plan::default())
}

/// Completes the field, or takes back what we wrote. Returns whether that takes a write.
pub fn enforce(service: &Service, plan: &mut Plan) -> bool {
    let mut field = users_field(service).to_vec();
    // kube-proxy looks only at the ranges of the client's family, and without any it admits all.
    let is_filtered = field.iter().any(|range| !range.contains(':'));
    match requested(service) {
        Restriction::Open => {}
        Restriction::Unreadable(why) => {
            let is_closed = !is_filtered;
            let effect = if is_closed {
                "the ports are closed"
            } else {
                "only spec.loadBalancerSourceRanges is in force"
            };
            plan.warn(&format!("{why}; {effect}"));
            field.extend(is_closed.then(|| MARK.to_owned()));
        }
        Restriction::Only { ranges, source } => {
            if ranges.iter().all(|range| range.addr().is_ipv6()) {
                plan.warn(&format!("{source} has no IPv4 range, so the address admits nobody"));
            }
            let copied = ranges.iter().filter(|_| users_field(service).is_empty()).map(ToString::to_string);
            field.extend([MARK.to_owned()].into_iter().chain(copied).filter(|_| !is_filtered));
        }
    }
    let differs = field != service.spec.load_balancer_source_ranges;
    if differs {
        let field = Some(field).filter(|field| !field.is_empty());
        plan.steps.push(Step::Patch(json!({"spec": {"loadBalancerSourceRanges": field}})));
    }
    differs
}
