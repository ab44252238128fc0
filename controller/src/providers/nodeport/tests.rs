//! Ports are written `name port/node port`, with `*` for a node port that the API server is left to allocate.

use serde_json::{Value, json};

use super::exposure::{Exposure, Skip};
use super::options::Options;
use super::plan::{next_ports, only_closing};
use super::service::{Port, Service};

const KEY: &str = "nodeport-proxy.k8s.io/expose";
const HEALTH: &str = "healthz 8002/30010";
const API: &str = "shop-api-31443 31443/30777";
const NO_WRITE: &str = "no write";

fn options(line: &str) -> Result<Options, String> {
    let args: Vec<String> = line.split_whitespace().map(String::from).collect();
    Options::parse(&args).map_err(|error| error.to_string())
}

fn service(name: &str, value: &str, spec: Value) -> Service {
    let (namespace, name) = name.split_once('/').unwrap();
    let metadata = json!({"namespace": namespace, "name": name, "uid": name, "resourceVersion": "1", "annotations": {KEY: value}});
    serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
}

/// Each port is its number and its node port.
fn source(name: &str, value: &str, ports: &[(u16, u16)]) -> Service {
    let port =
        |(port, node_port): &(u16, u16)| json!({"protocol": "TCP", "port": port, "nodePort": node_port});
    service(name, value, json!({"type": "NodePort", "ports": ports.iter().map(port).collect::<Value>()}))
}

fn api() -> Service {
    source("shop/api", "true", &[(443, 31443)])
}

fn ports(texts: &[&str]) -> Vec<Port> {
    let port = |text: &&str| {
        let [name, port, node_port] = text.split([' ', '/']).collect::<Vec<_>>()[..] else {
            panic!("{text}")
        };
        let (name, port, node_port) = (name.into(), port.parse::<u16>().unwrap(), node_port.parse().ok());
        Port { name, protocol: "TCP".into(), port, target_port: port.into(), node_port }
    };
    texts.iter().map(port).collect()
}

fn planned(front: &[&str], flags: &str, sources: &[Service]) -> Option<Vec<Port>> {
    next_ports(&Exposure::of(&options(flags).unwrap(), sources).ports, &ports(front))
}

#[track_caller]
fn assert_plan(front: &[&str], flags: &str, sources: &[Service], expected: &[&str]) {
    assert_eq!(planned(front, flags, sources), (expected != [NO_WRITE]).then(|| ports(expected)));
}

fn skips(flags: &str, service: &Service) -> Vec<Skip> {
    Exposure::of(&options(flags).unwrap(), [service]).skipped.into_iter().map(|(_, skip)| skip).collect()
}

#[test]
fn a_placeholder_gives_way() {
    assert_plan(&["secure 443/30500"], "", &[api()], &["healthz 8002/*", "shop-api-31443 31443/*"]);
}

#[test]
fn the_source_port_does_not_matter() {
    assert_plan(&[HEALTH, API], "", &[source("shop/api", "true", &[(8443, 31443)])], &[NO_WRITE]);
}

#[test]
fn another_source_node_port_is_another_front_port() {
    let moved = source("shop/api", "true", &[(443, 31444)]);
    assert_plan(&[HEALTH, API], "", &[moved], &[HEALTH, "shop-api-31444 31444/*"]);
}

#[test]
fn a_second_port_leaves_the_first_alone() {
    let both = source("shop/api", "true", &[(443, 31443), (80, 32080)]);
    assert_plan(&[HEALTH, API], "", &[both], &[HEALTH, API, "shop-api-32080 32080/*"]);
}

#[test]
fn the_flags_add_listeners() {
    let flags = "-envoy-sni-port=6443 --envoy-tunneling-port 8088";
    assert_plan(
        &[HEALTH, API],
        flags,
        &[api()],
        &[HEALTH, API, "sni-listener 6443/*", "tunneling-listener 8088/*"],
    );
}

#[test]
fn a_port_closes_when_its_source_turns_to_sni_or_goes() {
    assert_plan(&[HEALTH, API], "", &[source("shop/api", "SNI", &[(443, 31443)])], &[HEALTH]);
    assert_plan(&[HEALTH, API], "", &[], &[HEALTH]);
}

#[test]
fn an_old_name_stays_even_if_the_source_port_changes() {
    let front = [HEALTH, "shop-api-443-31443 31443/30777"];
    assert_plan(&front, "", &[api()], &[NO_WRITE]);
    assert_plan(&front, "", &[source("shop/api", "true", &[(8443, 31443)])], &[NO_WRITE]);
}

#[test]
fn a_listener_takes_its_node_port_to_a_new_number() {
    let front = [HEALTH, "sni-listener 6443/30011"];
    assert_plan(&front, "-envoy-sni-port=7443", &[], &[HEALTH, "sni-listener 7443/30011"]);
}

#[test]
fn a_number_that_stays_keeps_its_node_port_under_any_name() {
    let swapped = [HEALTH, "sni-listener 8088/30012", "tunneling-listener 6443/30011"];
    let front = [HEALTH, "sni-listener 6443/30011", "tunneling-listener 8088/30012"];
    assert_plan(&front, "-envoy-sni-port=8088 -envoy-tunneling-port=6443", &[], &swapped);
    let front = [HEALTH, "sni-listener 31443/30777"];
    assert_plan(&front, "-envoy-sni-port=7443", &[api()], &[HEALTH, API, "sni-listener 7443/*"]);
    assert_plan(&[HEALTH, "shop-api 31443/30777"], "", &[api()], &[HEALTH, API]);
}

#[test]
fn only_a_name_that_is_too_long_is_shortened() {
    let name_for = |length: usize, last: char| {
        let name = format!("shop/{}{last}", "a".repeat(length - "shop".len() - 1));
        planned(&[], "", &[source(&name, "true", &[(443, 31443)])]).unwrap().remove(1).name
    };
    assert_eq!(name_for(56, 'x'), format!("shop-{}x-31443", "a".repeat(51)));
    assert_eq!(name_for(57, 'x'), format!("shop-{}-06cb6a80-31443", "a".repeat(43)));
    assert_ne!(name_for(57, 'x'), name_for(57, 'y'));
}

#[test]
fn a_source_never_takes_the_entry_that_bears_its_name() {
    let lookalike = source("shop/api-31443", "true", &[(80, 32080)]);
    assert_plan(&[HEALTH, API], "", &[api(), lookalike], &[HEALTH, API, "shop-api-31443-32080 32080/*"]);
    let (sni, lookalike) = ("sni-listener 6443/30011", source("sni/listener", "true", &[(80, 32080)]));
    assert_plan(
        &[HEALTH, sni],
        "-envoy-sni-port=6443",
        &[lookalike],
        &[HEALTH, sni, "sni-listener-32080 32080/*"],
    );
}

#[test]
fn order_alone_causes_no_write_and_each_write_has_one_order() {
    let sources =
        [source("a/web-1", "true", &[(80, 30001)]), source("a/web", "true", &[(1, 30003), (2, 30002)])];
    let sorted = ["a-web-30002 30002/31002", "a-web-30003 30003/31003", "a-web-1-30001 30001/31001", HEALTH];
    assert_plan(&[HEALTH, sorted[2], sorted[1], sorted[0]], "", &sources, &[NO_WRITE]);
    assert_plan(&[HEALTH, sorted[2], sorted[1], sorted[0], API], "", &sources, &sorted);
}

#[test]
fn the_annotation_is_read_as_envoys_manager_reads_it() {
    let read = |value| {
        let service = source("shop/api", value, &[(443, 31443)]);
        (planned(&[HEALTH], "", std::slice::from_ref(&service)).is_some(), skips("", &service))
    };
    for value in ["true", "NodePort", "NodePort,SNI", " NodePort ", "Tunneling, NodePort"] {
        assert_eq!(read(value), (true, vec![]), "{value}");
    }
    for value in ["SNI", "Tunneling", "SNI,Tunneling", "", "false"] {
        assert_eq!(read(value), (false, vec![]), "{value}");
    }
    for value in ["True", "nodeport", "true,SNI", "SNI,", "NodePort,x", " true"] {
        assert_eq!(read(value), (false, vec![Skip::Value(value.into())]));
    }
}

#[test]
fn what_envoy_does_not_listen_for_is_skipped() {
    let port = |protocol| json!({"protocol": protocol, "port": 53, "nodePort": 30053});
    let dns = service("shop/dns", "true", json!({"type": "NodePort", "ports": [port("UDP"), port("TCP")]}));
    assert_eq!(skips("", &dns), [Skip::Protocol { port: 53, protocol: "UDP".into() }]);
    assert_plan(&[HEALTH], "", &[dns], &[HEALTH, "shop-dns-30053 30053/*"]);

    let balanced = service("shop/web", "true", json!({"type": "LoadBalancer", "ports": [port("TCP")]}));
    assert_eq!(skips("", &balanced), [Skip::Type("LoadBalancer".into())]);
    assert_eq!(skips("-lb-namespace=shop -lb-name=api", &api()), [Skip::Front]);
    assert_eq!(
        skips("-envoy-sni-port=31443", &api()),
        [Skip::Reserved { port: 31443, listener: "sni-listener" }]
    );
}

#[test]
fn closing_alone_is_tried_only_if_it_makes_room() {
    let (present, new) = (ports(&[HEALTH, API]), "shop-web-32080 32080/*");
    assert_eq!(only_closing(&ports(&[HEALTH, new]), &present), Some(ports(&[HEALTH])));
    let unallocated = "shop-api-31443 31443/*";
    assert_eq!(only_closing(&ports(&[HEALTH, unallocated, new]), &ports(&[HEALTH, unallocated])), None);
    for next in [&[HEALTH][..], &[HEALTH, API, new], &[new]] {
        assert_eq!(only_closing(&ports(next), &present), None, "{next:?}");
    }
}

#[test]
fn a_service_that_takes_no_part_is_cached_as_a_name() {
    let (mut kept, mut other) = (api(), api());
    kept.metadata.annotations.insert("note".into(), "long".into());
    kept.narrow(&options("").unwrap());
    other.narrow(&options("-expose-annotation-key=other").unwrap());
    assert_eq!((kept.metadata.annotations, kept.spec), (api().metadata.annotations, api().spec));
    assert!(other.metadata.annotations.is_empty() && other.spec.ports.is_empty());
}

#[test]
fn flags_that_could_never_work_are_refused() {
    for (line, cause) in [
        ("-envoy-sni-port=8002", "--envoy-sni-port: expected another port than that of healthz"),
        ("-envoy-sni-port=1 -envoy-tunneling-port=1", "expected another port than that of sni-listener"),
        ("-envoy-tunneling-port=65536", "expected a port from 1 to 65535, or 0"),
        ("-lb-name=a/b", "--lb-name: expected a lower-case DNS label"),
        ("-lb-namespace=", "--lb-namespace: expected a lower-case DNS label"),
        ("-expose-annotation-key=", "expected an annotation's key"),
    ] {
        assert!(options(line).unwrap_err().ends_with(cause), "{line}");
    }
    assert_eq!(options("-envoy-sni-port=-1 -envoy-tunneling-port=0").unwrap().listeners.len(), 1);
}
