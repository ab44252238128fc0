//! What a Service and its status may hold.

use serde_json::Value;

use super::{has_cluster_ip, has_health_check, has_node_ports, is_external, is_headless, is_load_balancer};
use crate::kubernetes::error::Causes;
use crate::kubernetes::json::Json;
use crate::kubernetes::rules::names::{
    CIDR, DNS_LABEL, DNS_SUBDOMAIN, IP, PORT_NAME, PROTOCOLS, QUALIFIED_NAME, ROUTABLE_IP, check_labels,
    check_port,
};

const SOURCE_RANGES_ANNOTATION: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const ONLY_LOAD_BALANCER: &str = "may only be used when `type` is 'LoadBalancer'";

pub fn validate(service: &Value, old: Option<&Value>, causes: &mut Causes) {
    let spec = &service["spec"];
    validate_type(spec, causes);
    validate_ports(spec, causes);
    validate_traffic(spec, causes);
    validate_source_ranges(service, old, causes);
    check_labels("spec.selector", &spec["selector"], causes);
    for (i, address) in spec["externalIPs"].items().iter().enumerate() {
        ROUTABLE_IP.check(format_args!("spec.externalIPs[{i}]"), address, causes);
    }
    if let Some(old) = old {
        validate_change(spec, &old["spec"], causes);
    }
}

pub fn validate_status(service: &Value, causes: &mut Causes) {
    const PATH: &str = "status.loadBalancer.ingress";
    let entries = service["status"]["loadBalancer"]["ingress"].items();
    if !entries.is_empty() && !is_load_balancer(&service["spec"]) {
        return causes.forbidden(PATH, ONLY_LOAD_BALANCER);
    }
    for (i, ingress) in entries.iter().enumerate() {
        let (ip, mode, hostname) = (&ingress["ip"], &ingress["ipMode"], &ingress["hostname"]);
        IP.check(format_args!("{PATH}[{i}].ip"), ip, causes);
        if ip.is_null() && !mode.is_null() {
            causes.forbidden(format_args!("{PATH}[{i}].ipMode"), "may not be specified when `ip` is not set");
        } else {
            causes.one_of(format_args!("{PATH}[{i}].ipMode"), mode, &["Proxy", "VIP"]);
        }
        DNS_SUBDOMAIN.check(format_args!("{PATH}[{i}].hostname"), hostname, causes);
        if IP.accepts(hostname.text()) {
            causes.invalid(
                format_args!("{PATH}[{i}].hostname"),
                hostname,
                "must be a DNS name, not an IP address",
            );
        }
    }
}

fn validate_type(spec: &Value, causes: &mut Causes) {
    causes.one_of("spec.type", &spec["type"], &["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    if has_node_ports(spec) && is_headless(spec) {
        let why = format_args!("may not be set to 'None' for {} services", spec["type"].text());
        causes.invalid("spec.clusterIPs[0]", &spec["clusterIP"], why);
    }
    if is_load_balancer(spec) {
        QUALIFIED_NAME.check("spec.loadBalancerClass", &spec["loadBalancerClass"], causes);
    } else {
        forbid(spec, &["allocateLoadBalancerNodePorts", "loadBalancerClass"], ONLY_LOAD_BALANCER, causes);
    }
    if !has_cluster_ip(spec) {
        let why = "may not be set for ExternalName services";
        forbid(spec, &["clusterIPs", "ipFamilies", "ipFamilyPolicy"], why, causes);
        let name = spec["externalName"].text();
        match name.strip_suffix('.').unwrap_or(name) {
            "" => causes.required("spec.externalName"),
            name => DNS_SUBDOMAIN.check_text("spec.externalName", name, causes),
        }
    }
}

fn forbid(spec: &Value, fields: &[&str], why: &str, causes: &mut Causes) {
    for field in fields.iter().filter(|field| !spec[field].is_null()) {
        causes.forbidden(format_args!("spec.{field}"), why);
    }
}

fn validate_ports(spec: &Value, causes: &mut Causes) {
    let ports = spec["ports"].items();
    if ports.is_empty() && has_cluster_ip(spec) && !is_headless(spec) {
        causes.required("spec.ports");
    }
    for (i, port) in ports.iter().enumerate() {
        let path = format!("spec.ports[{i}]");
        validate_port(&path, port, causes);
        let repeats = |fields: &[&str]| {
            ports[..i].iter().any(|other| fields.iter().all(|f| !port[f].is_null() && other[f] == port[f]))
        };
        if ports.len() > 1 && port["name"].is_null() {
            causes.required(format_args!("{path}.name"));
        }
        if repeats(&["name"]) {
            causes.duplicate(format_args!("{path}.name"), &port["name"]);
        }
        if spec["type"] == "ClusterIP" && !port["nodePort"].is_null() {
            causes.forbidden(format_args!("{path}.nodePort"), "may not be used when `type` is 'ClusterIP'");
        }
        if repeats(&["nodePort", "protocol"]) {
            causes.duplicate(format_args!("{path}.nodePort"), &port["nodePort"]);
        }
        if repeats(&["port", "protocol"]) {
            causes.duplicate(&path, port);
        }
    }
}

fn validate_port(path: &str, port: &Value, causes: &mut Causes) {
    DNS_LABEL.check(format_args!("{path}.name"), &port["name"], causes);
    check_port(format_args!("{path}.port"), &port["port"], causes);
    causes.one_of(format_args!("{path}.protocol"), &port["protocol"], PROTOCOLS);
    QUALIFIED_NAME.check(format_args!("{path}.appProtocol"), &port["appProtocol"], causes);
    match &port["targetPort"] {
        name @ Value::String(_) => PORT_NAME.check(format_args!("{path}.targetPort"), name, causes),
        number => check_port(format_args!("{path}.targetPort"), number, causes),
    }
}

fn validate_traffic(spec: &Value, causes: &mut Causes) {
    causes.one_of("spec.sessionAffinity", &spec["sessionAffinity"], &["ClientIP", "None"]);
    let timeout = &spec["sessionAffinityConfig"]["clientIP"]["timeoutSeconds"];
    if spec["sessionAffinity"] == "ClientIP" && !(1..=86_400).contains(&timeout.int()) {
        causes.invalid(
            "spec.sessionAffinityConfig.clientIP.timeoutSeconds",
            timeout,
            "must be from 1 to 86400",
        );
    }
    let policy = &spec["externalTrafficPolicy"];
    if is_external(spec) {
        causes.one_of("spec.externalTrafficPolicy", policy, &["Cluster", "Local"]);
    } else if !policy.is_null() {
        causes.invalid(
            "spec.externalTrafficPolicy",
            policy,
            "may only be set for externally-accessible services",
        );
    }
    let health_check = &spec["healthCheckNodePort"];
    if !health_check.is_null() && !has_health_check(spec) {
        let why = "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'";
        causes.invalid("spec.healthCheckNodePort", health_check, why);
    }
    causes.one_of("spec.internalTrafficPolicy", &spec["internalTrafficPolicy"], &["Cluster", "Local"]);
    let distributions = ["PreferClose", "PreferSameZone", "PreferSameNode"];
    causes.one_of("spec.trafficDistribution", &spec["trafficDistribution"], &distributions);
}

fn validate_source_ranges(service: &Value, old: Option<&Value>, causes: &mut Causes) {
    let spec = &service["spec"];
    let annotation = service["metadata"]["annotations"][SOURCE_RANGES_ANNOTATION].as_str();
    let path = if let Some(ranges) = spec["loadBalancerSourceRanges"].as_array() {
        // The capital is the real server's.
        let path = "spec.LoadBalancerSourceRanges";
        for (i, range) in ranges.iter().enumerate() {
            CIDR.check_text(format_args!("{path}[{i}]"), range.text().trim(), causes);
        }
        path.to_owned()
    } else if let Some(ranges) = annotation.map(str::trim) {
        let path = format!("metadata.annotations[{SOURCE_RANGES_ANNOTATION}]");
        // A bad value can be stored through /status, or while the field is set, and is then tolerated.
        let unchanged = old.is_some_and(|old| {
            old["metadata"]["annotations"][SOURCE_RANGES_ANNOTATION].as_str() == annotation
        });
        for range in ranges.split(',').filter(|_| !ranges.is_empty() && !unchanged) {
            CIDR.check_text(&path, range.trim(), causes);
        }
        path
    } else {
        return;
    };
    if !is_load_balancer(spec) {
        causes.forbidden(path, ONLY_LOAD_BALANCER);
    }
}

fn validate_change(spec: &Value, old: &Value, causes: &mut Causes) {
    let changed =
        |applies: fn(&Value) -> bool, field| applies(old) && applies(spec) && spec[field] != old[field];
    // A second family may come and go, and a headless Service may change them all.
    let may_change_families = is_headless(spec) || is_headless(old);
    for field in ["clusterIPs", "ipFamilies"].into_iter().take(if may_change_families { 1 } else { 2 }) {
        let pairs = spec[field].items().iter().zip(old[field].items()).enumerate();
        for (i, _) in pairs.filter(|(_, (new, old))| new != old && changed(has_cluster_ip, field)) {
            let blamed = if field == "clusterIPs" { i } else { 0 };
            causes.invalid(format_args!("spec.{field}[{blamed}]"), &spec[field], "may not change once set");
        }
    }
    if changed(is_load_balancer, "loadBalancerClass") {
        causes.invalid("spec.loadBalancerClass", &spec["loadBalancerClass"], "may not change once set");
    }
    if changed(has_health_check, "healthCheckNodePort") {
        causes.forbidden("spec.healthCheckNodePort", "field is immutable");
    }
}
