//! Restrictions on clients. An Elastic IP leads straight to kube-proxy, which reads only
//! `spec.loadBalancerSourceRanges`, and MetalLB and kube-vip publish an address whatever we do. So that field is the one
//! way to restrict or close a port.

use serde_json::json;

use super::provider::Plan;
use crate::service::{Restriction, Service, Step};

/// Repeats the ranges that we wrote, to tell them from a user's.
pub const COPIED: &str = "lbsim.dev/source-ranges";
/// No client has this address.
const NOBODY: &str = "0.0.0.0/32";

fn is_copied(service: &Service) -> bool {
    service.metadata.annotation(COPIED) == Some(&service.spec.load_balancer_source_ranges.join(","))
}

/// What the user asks for, whatever we have written.
pub fn requested(service: &Service) -> Restriction {
    let field = if is_copied(service) { &[][..] } else { &service.spec.load_balancer_source_ranges };
    Restriction::of(&service.metadata, field)
}

/// Fills the field in if the user has left it empty, or takes back what we wrote. Returns whether that takes a write.
pub fn enforce(service: &Service, plan: &mut Plan) -> bool {
    let (field, restriction) = (&service.spec.load_balancer_source_ranges, requested(service));
    if !field.is_empty() && !is_copied(service) {
        if let Restriction::Unreadable(why) = restriction {
            plan.warn(&format!("{why}; only spec.loadBalancerSourceRanges is in force"));
        }
        plan.annotate(service, &[(COPIED, None)]);
        return false;
    }
    let ranges = match restriction {
        Restriction::Open => Vec::new(),
        Restriction::Only { ranges, .. } => ranges.iter().map(ToString::to_string).collect(),
        Restriction::Unreadable(why) => {
            plan.warn(&format!("{why}; the ports are closed"));
            vec![NOBODY.to_owned()]
        }
    };
    let differs = ranges != *field;
    if differs {
        let ranges = Some(ranges).filter(|ranges| !ranges.is_empty());
        let annotations = json!({COPIED: ranges.as_ref().map(|ranges| ranges.join(","))});
        let patch =
            json!({"metadata": {"annotations": annotations}, "spec": {"loadBalancerSourceRanges": ranges}});
        plan.steps.push(Step::Patch(patch));
    }
    differs
}
