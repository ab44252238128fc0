//! The rules for Endpoints and EndpointSlices.

use serde_json::Value;

use super::names::{DNS_LABEL, PROTOCOLS, ROUTABLE_IP, check_port};
use crate::kubernetes::error::Causes;
use crate::kubernetes::json::{Json, each_mut};

pub fn set_defaults(endpoints: &mut Value) {
    for port in each_mut(endpoints, "subsets").iter_mut().flat_map(|subset| each_mut(subset, "ports")) {
        port.set_default("protocol", "TCP");
    }
}

pub fn set_slice_defaults(slice: &mut Value) {
    for field in ["endpoints", "ports"] {
        if slice[field].items().is_empty() {
            slice[field] = Value::Null;
        }
    }
    for port in each_mut(slice, "ports") {
        port.set_default("name", "");
        port.set_default("protocol", "TCP");
    }
}

pub fn validate(endpoints: &Value, causes: &mut Causes) {
    for (i, subset) in endpoints["subsets"].items().iter().enumerate() {
        if subset["addresses"].is_null() && subset["notReadyAddresses"].is_null() {
            causes.required(format_args!("subsets[{i}]"));
        }
        for list in ["addresses", "notReadyAddresses"] {
            for (j, address) in subset[list].items().iter().enumerate() {
                ROUTABLE_IP.check(format_args!("subsets[{i}].{list}[{j}].ip"), &address["ip"], causes);
            }
        }
        let ports = subset["ports"].items();
        for (j, port) in ports.iter().enumerate() {
            let path = format!("subsets[{i}].ports[{j}]");
            if ports.len() > 1 && port["name"].is_null() {
                causes.required(format_args!("{path}.name"));
            }
            DNS_LABEL.check(format_args!("{path}.name"), &port["name"], causes);
            check_port(format_args!("{path}.port"), &port["port"], causes);
            causes.one_of(format_args!("{path}.protocol"), &port["protocol"], PROTOCOLS);
        }
    }
}

pub fn validate_slice(slice: &Value, old: Option<&Value>, causes: &mut Causes) {
    let address_type = &slice["addressType"];
    causes.one_of("addressType", address_type, &["FQDN", "IPv4", "IPv6"]);
    if old.is_some_and(|old| old["addressType"] != *address_type) {
        causes.invalid("addressType", address_type, "field is immutable");
    }
    for (i, endpoint) in slice["endpoints"].items().iter().enumerate() {
        let addresses = endpoint["addresses"].items();
        if addresses.is_empty() {
            causes.required(format_args!("endpoints[{i}].addresses"));
        }
        for (j, address) in addresses.iter().enumerate().filter(|_| address_type != "FQDN") {
            let path = format_args!("endpoints[{i}].addresses[{j}]");
            ROUTABLE_IP.check(path, address, causes);
            if address.text().contains(':') != (address_type == "IPv6") {
                causes.invalid(path, address, "must be of the slice's address type");
            }
        }
    }
    let ports = slice["ports"].items();
    for (i, port) in ports.iter().enumerate() {
        if port["name"] != "" {
            DNS_LABEL.check(format_args!("ports[{i}].name"), &port["name"], causes);
        }
        if ports[..i].iter().any(|other| other["name"] == port["name"]) {
            causes.duplicate(format_args!("ports[{i}].name"), &port["name"]);
        }
        causes.one_of(format_args!("ports[{i}].protocol"), &port["protocol"], PROTOCOLS);
    }
}
