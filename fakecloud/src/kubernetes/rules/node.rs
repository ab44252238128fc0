//! The rules for Nodes.

use serde_json::{Value, json};

use super::names::{CIDR, LABEL_VALUE, QUALIFIED_NAME};
use crate::kubernetes::error::Causes;
use crate::kubernetes::json::Json;

pub fn set_defaults(node: &mut Value) {
    let spec = &mut node["spec"];
    match (spec.get("podCIDR"), spec["podCIDRs"].get(0)) {
        (Some(single), first) if first != Some(single) => spec.set("podCIDRs", json!([single])),
        (None, Some(first)) => spec.set("podCIDR", first.clone()),
        _ => {}
    }
    let status = &mut node["status"];
    if let Some(capacity) = status.get("capacity") {
        status.set_default("allocatable", capacity.clone());
    }
}

pub fn validate(node: &Value, old: Option<&Value>, causes: &mut Causes) {
    let spec = &node["spec"];
    validate_taints(spec["taints"].items(), causes);
    for (i, range) in spec["podCIDRs"].items().iter().enumerate() {
        CIDR.check(format_args!("spec.podCIDRs[{i}]"), range, causes);
    }
    let Some(old) = old else { return };
    for field in ["providerID", "podCIDRs"] {
        if old["spec"].get(field).is_some_and(|before| *before != spec[field]) {
            causes.forbidden(
                format_args!("spec.{field}"),
                format_args!("node updates may not change {field} once set"),
            );
        }
    }
    // The real server lets a repeat through when the Node is created.
    let addresses = node["status"]["addresses"].items();
    for (i, address) in addresses.iter().enumerate() {
        if addresses[..i].contains(address) {
            causes.duplicate(format_args!("status.addresses[{i}]"), address);
        }
    }
}

fn validate_taints(taints: &[Value], causes: &mut Causes) {
    for (i, taint) in taints.iter().enumerate() {
        // The real server names this path, though taints are in the spec.
        let path = format!("metadata.taints[{i}]");
        QUALIFIED_NAME.check(format_args!("{path}.key"), &taint["key"], causes);
        LABEL_VALUE.check(format_args!("{path}.value"), &taint["value"], causes);
        let effects = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
        causes.one_of(format_args!("{path}.effect"), &taint["effect"], &effects);
        if taints[..i].iter().any(|other| other["key"] == taint["key"] && other["effect"] == taint["effect"])
        {
            causes.duplicate(&path, taint);
        }
    }
}
