//! A marker stands in every secret of every provider. No output holds it, and the controller puts it nowhere public.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use miniz_oxide::inflate::decompress_to_vec_zlib;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::authoring::lbsim;

const MARKER: &str = "Marker7Q2x";
/// The fakes take only these.
const TOKENS: [&str; 2] =
    [lbsim_fakecloud::providers::cloudscale::TOKEN, lbsim_fakecloud::providers::equinix::API_KEY];
const HIDDEN: &str = "REDACTED";

/// Each has a tenant, meets errors, and ends in a failure that quotes what holds the secret.
fn scenarios() -> Vec<Value> {
    let equinix = |mode: &str| json!({"env": {"METAL_LOAD_BALANCER": mode, "METAL_BGP_PASS": MARKER}});
    let url = format!("http://me:{MARKER}@updater.paperlb.invalid/api/v1/lb?key={MARKER}q");
    let config = json!({
        "apiVersion": "lb.paperlb.com/v1alpha1", "kind": "LoadBalancerConfig",
        "metadata": {"name": "edge", "namespace": "paperlb-system"},
        "spec": {"default": true, "host": "192.0.2.10", "httpUpdaterURL": url, "portRange": {"low": 9000, "high": 9001}},
    });
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "cloud", "namespace": "kube-system"},
        "stringData": {"access-token": format!("{MARKER}s")},
    });
    let cases = [
        ("cloudscale", json!({}), None, json!({"object": "secret/kube-system/cloud"})),
        ("equinix", equinix("metallb:///"), None, json!({"object": "configmap/metallb-system/config"})),
        ("equinix", equinix("metallb:///?crdConfiguration=true"), None, json!({"cloud": "bgp-configs"})),
        ("equinix", equinix("kube-vip://"), None, json!({"object": "node/node-1"})),
        ("equinix", equinix("emlb:///da"), None, json!({"object": "service/tenant/web"})),
        ("paperlb", json!({}), Some(config), json!({"object": "loadbalancerconfig/paperlb-system/edge"})),
    ];
    let scenario = |(provider, controller, config, mut quoting): (&str, Value, Option<Value>, Value)| {
        json_patch::merge(
            &mut quoting,
            &json!({"matches": {"data": 1, "spec": 1, "metadata": 1}, "within": "1s"}),
        );
        let steps = json!([
            {"apply": Value::from_iter(config.into_iter().chain([secret.clone()]))},
            "settle",
            {"fault": {"effect": 500, "times": 2}},
            {"service": {"name": "tenant/web", "ports": [80]}},
            "settle",
            {"expect": quoting},
        ]);
        json!({"provider": provider, "controller": controller, "steps": steps})
    };
    cases.into_iter().map(scenario).collect()
}

fn folder_with(scenario: &Value) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("marked.yaml"), scenario.to_string()).unwrap();
    folder
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// The recordings in an HTML report, which are compressed.
fn recordings(html: &str) -> String {
    let data = html.split_once("id=\"report\">").unwrap().1.split_once("</script>").unwrap().0;
    let report: Value = serde_json::from_str(data).unwrap();
    let packed = report["runs"].as_array().unwrap().iter().filter_map(|run| run["film"].as_str());
    let unpack = |text| decompress_to_vec_zlib(&BASE64_STANDARD.decode(text).unwrap()).unwrap();
    String::from_utf8(packed.flat_map(unpack).collect()).unwrap()
}

#[test]
fn no_output_holds_a_secret() {
    // These characters of the marker's base64 do not depend on what follows it.
    let encoded = BASE64_STANDARD.encode(&MARKER[..9]);
    for scenario in scenarios() {
        let folder = folder_with(&scenario);
        for command in ["run marked.yaml -v --trace trace.jsonl", "explore marked.yaml --runs 1"] {
            let printed =
                lbsim(&folder, &format!("{command} --json --junit junit.xml --report report.html"), 1);
            let [trace, junit, html] =
                ["trace.jsonl", "junit.xml", "report.html"].map(|name| read(&folder, name));
            assert!(trace.contains(HIDDEN) && trace.contains("tenant/web"), "{scenario}");
            for output in [printed, trace, junit, recordings(&html), html] {
                for secret in [&MARKER[..6], &encoded].into_iter().chain(TOKENS) {
                    let line = output.lines().find(|line| line.contains(secret));
                    assert_eq!(line, None, "lbsim {command}, with {scenario}");
                }
            }
        }
    }
}

/// The trace shows where a secret was.
#[test]
fn no_tenants_object_log_or_event_holds_a_secret() {
    for scenario in scenarios() {
        let folder = folder_with(&scenario);
        lbsim(&folder, "run marked.yaml --trace trace.jsonl", 1);
        let lines = read(&folder, "trace.jsonl");
        let lines = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let public: Vec<_> = lines
            .filter(|line| line["type"] == "log" || line["kind"] == "Event" || line["namespace"] == "tenant")
            .map(|line| line.to_string())
            .collect();
        assert!(public.iter().any(|line| line.contains("ingress")), "{scenario}");
        assert_eq!(public.iter().find(|line| line.contains(HIDDEN)), None);
    }
}
