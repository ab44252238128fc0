//! Files as people and tools save them.

use serde_json::{Value, json};

use super::*;
use crate::providers;

const PLAIN: &str =
    "description: Café\nprovider: cloudscale\nsteps:\n  - service: {name: web, ports: [80]}\n  - settle\n";

#[test]
fn every_way_of_saving_a_scenario_reads_the_same() {
    let crlf = PLAIN.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    let json = r#"{"$schema": "s.json", "description": "Caf\u00e9", "provider": "cloudscale",
        "steps": [{"service": {"name": "web", "ports": [80]}}, "settle"]}"#;
    let anchors = "x-base: &base {name: other, ports: [80]}\ndescription: Café\nprovider: cloudscale\ntags:\n\
        steps:\n- service:\n    name: web\n    <<: *base\n- settle:\n";
    let variants: [Vec<u8>; 9] = [
        crlf.clone().into(),
        PLAIN.replace('\n', "\r").into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        format!("---\n# only a comment\n---\n{}...\n---\n", PLAIN.replace('\n', " # why\n")).into(),
        json.into(),
        json.replace("  ", "\t").into(),
        anchors.into(),
    ];
    for (index, variant) in variants.iter().enumerate() {
        let loaded = read(variant).unwrap_or_else(|error| panic!("variant {index}: {error}"));
        assert_eq!(loaded.scenario, read(PLAIN).unwrap().scenario, "variant {index}");
    }
    assert_eq!(read(&variants[3]).unwrap().place(1), "test.yaml:5");
}

#[test]
fn an_unquoted_version_keeps_its_zero() {
    assert_eq!(read(format!("kubernetes: 1.30\n{PLAIN}")).unwrap().scenario.kubernetes.minor, 30);
}

fn manifests(text: &str) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("app.yaml"), text).unwrap();
    std::fs::write(folder.path().join("story.yaml"), with_steps(&["apply: app.yaml"])).unwrap();
    let objects = load_manifests(&folder.path().join("app.yaml")).unwrap();
    let loaded = load(&folder.path().join("story.yaml"), providers::vocabulary()).unwrap();
    let applied = loaded.scenario.steps[0].interpolated(&Variables::default()).unwrap();
    assert_eq!((&*loaded.name, applied), ("story", Step::Apply(objects.clone())));
    objects
}

#[test]
fn the_output_of_kubectl_get_loses_what_its_cluster_wrote() {
    let objects = manifests(
        "
apiVersion: v1
kind: List
metadata: {resourceVersion: ''}
items:
- apiVersion: v1
  kind: Service
  metadata:
    name: web
    annotations: {team: shop, kubectl.kubernetes.io/last-applied-configuration: '{}'}
    creationTimestamp: 2024-01-01T00:00:00Z
    finalizers: [service.kubernetes.io/load-balancer-cleanup]
    managedFields: [{manager: kubectl}]
    ownerReferences: [{uid: '1'}]
    resourceVersion: '7'
    uid: abc
  spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ports: [{port: 80, nodePort: 30080}]}
  status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
- {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None}}
",
    );
    assert_eq!(objects[0]["metadata"], json!({"name": "web", "annotations": {"team": "shop"}}));
    assert_eq!(objects[0]["spec"], json!({"ports": [{"port": 80, "nodePort": 30080}]}));
    assert_eq!(objects[0].get("status"), None);
    assert_eq!(objects[1]["spec"]["clusterIP"], "None");
}

#[test]
fn items_of_a_typed_list_get_their_kind() {
    let objects =
        manifests(r#"{"apiVersion": "v1", "kind": "ServiceList", "items": [{"metadata": {"name": "a"}}]}"#);
    assert_eq!(objects, [json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}})]);
}

#[test]
fn values_in_a_manifest_mean_what_they_do_to_kubectl_and_are_not_interpolated() {
    let values = "[0644, yes, 1.5, -2, 1.2.3, 500m, '7', !!str 8, ~, '${HOME}', '$${x}', '${']";
    let objects = manifests(&format!("{{apiVersion: v1, kind: A, metadata: {{name: a}}, values: {values}}}"));
    let expected = json!([420, true, 1.5, -2, "1.2.3", "500m", "7", "8", null, "${HOME}", "$${x}", "${"]);
    assert_eq!(objects[0]["values"], expected);
}

#[test]
fn a_folder_yields_its_yaml_and_json_files_in_order() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("a")).unwrap();
    for name in ["c.json", "b.YML", "a/d.yaml", "notes.md", ".hidden.yaml"] {
        std::fs::write(folder.path().join(name), "").unwrap();
    }
    let expected = ["a/d.yaml", "b.YML", "c.json"].map(|name| folder.path().join(name));
    assert_eq!(files_in(folder.path()).unwrap(), expected);
    let misspelt = folder.path().join("a/e.yaml");
    assert_refused(load(&misspelt, providers::vocabulary()), misspelt.to_str().unwrap(), "`d.yaml`?");
}
