use serde_json::{Value, json};

use super::*;
use crate::service::SOURCE_RANGES;

/// A Service with one TCP port, and `spec` laid over that.
pub fn service(annotations: &[(&str, &str)], spec: Value) -> Service {
    let annotations: serde_json::Map<_, _> =
        annotations.iter().map(|(k, v)| (k.to_string(), json!(v))).collect();
    let mut service = json!({
        "metadata": {"name": "web", "uid": "u", "resourceVersion": "1", "annotations": annotations},
        "spec": {"type": "LoadBalancer", "ports": [{"name": "a", "protocol": "TCP", "port": 80, "nodePort": 30080}]},
    });
    for (key, value) in spec.as_object().unwrap() {
        service["spec"][key] = value.clone();
    }
    serde_json::from_value(service).unwrap()
}

fn parse(annotations: &[(&str, &str)], spec: Value) -> Settings {
    let settings = Settings::parse(&service(annotations, spec));
    assert!(settings.invalid.is_empty(), "{:?}", settings.invalid);
    settings
}

#[test]
fn an_invalid_value_is_named_with_its_key() {
    let cases: &[(&str, &[&str])] = &[
        (keys::UUID, &["7", "0f1e2d3c4b5a69788796a5b4c3d2e1f0"]),
        (keys::NAME, &[""]),
        (keys::FLAVOR, &[""]),
        (keys::VIP_ADDRESSES, &["{}", "[{}]", r#"[{"subnet":"x"}]"#]),
        (keys::FLOATING_IPS, &["192.0.2.1", r#"["192.0.2.1/33"]"#]),
        (keys::POOL_ALGORITHM, &["", "random"]),
        (keys::POOL_PROTOCOL, &["udp"]),
        (keys::FORCE_HOSTNAME, &["Web.example", "192.0.2.1", "a..b"]),
        (keys::IP_MODE, &["proxy"]),
        (keys::MONITOR_DELAY, &["0", "", "-1", "1.5", "2147483648"]),
        (keys::MONITOR_TIMEOUT, &["0"]),
        (keys::MONITOR_UP_THRESHOLD, &["x"]),
        (keys::MONITOR_DOWN_THRESHOLD, &["x"]),
        (keys::MONITOR_TYPE, &["udp"]),
        (keys::MONITOR_HTTP, &["", "null", "[]", r#"{"version":"1.0","host":"a"}"#]),
        (keys::MONITOR_HTTP, &[r#"{"expected_codes":[200]}"#, r#"{"expected_codes":["200-204","301"]}"#]),
        (keys::LISTENER_PROTOCOL, &["udp"]),
        (keys::ALLOWED_CIDRS, &["{}", r#"["example.org"]"#]),
        (keys::TIMEOUT_CLIENT_DATA, &["5s"]),
        (keys::TIMEOUT_MEMBER_CONNECT, &["0"]),
        (keys::TIMEOUT_MEMBER_DATA, &[" 1"]),
        (keys::ALLOWED_SUBNETS, &[r#"["10.0.0.0/24"]"#]),
        (keys::NODE_SELECTOR, &["a in b"]),
    ];
    for (key, values) in cases {
        for value in *values {
            let message = Settings::parse(&service(&[(key, value)], json!({}))).invalid[0].to_string();
            assert!(message.contains(&format!("{key} has the invalid value '{value}'")), "{message}");
        }
    }
}

#[test]
fn what_upstream_takes_for_unset_is_valid() {
    let unset = [
        (keys::MONITOR_HTTP, r#"{"path":"/","host":""}"#),
        (keys::ZONE, ""),
        (keys::VIP_ADDRESSES, "null"),
        (keys::ALLOWED_CIDRS, " "),
        (keys::POOL_PROTOCOL, "udp"),
    ];
    let settings = parse(&unset, json!({"ports": [{"protocol": "UDP", "port": 53, "nodePort": 30053}]}));
    assert!(
        settings.zone.is_none() && settings.vips.is_empty() && settings.listener.allowed_cidrs.is_empty()
    );
}

#[test]
fn a_port_needs_a_node_port_and_a_supported_protocol() {
    let error = |port| Settings::parse(&service(&[], json!({"ports": [port]}))).invalid.remove(0);
    assert!(matches!(error(json!({"protocol": "TCP", "port": 80})), Invalid::NoNodePort(80)));
    assert!(matches!(
        error(json!({"protocol": "SCTP", "port": 80, "nodePort": 1})),
        Invalid::Protocol { .. }
    ));
}

#[test]
fn allowed_cidrs_come_from_the_annotation_then_the_field_then_the_old_annotation() {
    let cidrs = |annotations, spec| format!("{:?}", parse(annotations, spec).listener.allowed_cidrs);
    let field = || json!({"loadBalancerSourceRanges": [" 10.1.2.3/16 "]});
    let old = (SOURCE_RANGES, "10.2.0.0/16, 10.3.0.0/16");
    assert_eq!(cidrs(&[(keys::ALLOWED_CIDRS, r#"["10.0.0.1","10.0.0.1/32"]"#)], field()), "[10.0.0.1/32]");
    assert_eq!(cidrs(&[(keys::ALLOWED_CIDRS, "")], field()), "[10.1.0.0/16]");
    assert_eq!(cidrs(std::slice::from_ref(&old), field()), "[10.1.0.0/16]");
    assert_eq!(cidrs(std::slice::from_ref(&old), json!({})), "[10.2.0.0/16, 10.3.0.0/16]");
}

#[test]
fn the_local_policy_probes_kube_proxy_unless_told_otherwise() {
    let local = || json!({"externalTrafficPolicy": "Local", "healthCheckNodePort": 31000});
    let settings = parse(&[(keys::MONITOR_TYPE, "ping"), (keys::MONITOR_HTTP, "{ }")], local());
    assert_eq!((settings.monitor.kind, settings.ports[0].monitor_port), (Some("http"), 31000));
    assert_eq!(settings.monitor.http.unwrap().url_path, "/livez");
    let custom = parse(&[(keys::MONITOR_HTTP, r#"{"method":"HEAD"}"#)], local());
    assert_eq!(custom.monitor.http, Some(HttpCheck { method: "HEAD".into(), ..HttpCheck::default() }));
}

#[test]
fn settings_without_effect_are_dropped() {
    let annotations = [
        (keys::MONITOR_HTTP, r#"{"version":"1.0"}"#),
        (keys::FORCE_HOSTNAME, "a.example"),
        (keys::IP_MODE, "x"),
    ];
    let settings = parse(&annotations, json!({}));
    assert_eq!((settings.monitor.http, settings.exposure), (None, Exposure::Hostname("a.example".into())));
}
