//! `lbsim run --provider`: manifests as people have them.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::authoring::lbsim;

/// A Service with the policy `Local` and its Deployment, each with a merge patch on top.
pub fn application(service: Value, workload: Value) -> Vec<Value> {
    let labels = json!({ "app": "web" });
    let mut objects = vec![
        json!({
            "apiVersion": "v1", "kind": "Service", "metadata": { "name": "web" },
            "spec": { "type": "LoadBalancer", "externalTrafficPolicy": "Local", "selector": labels, "ports": [{ "port": 80 }] },
        }),
        json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "web" },
            "spec": {
                "replicas": 2, "selector": { "matchLabels": labels },
                "template": { "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "web", "image": "web" }] } },
            },
        }),
    ];
    objects.iter_mut().zip([service, workload]).for_each(|(object, patch)| json_patch::merge(object, &patch));
    objects
}

pub fn pods(spec: Value) -> Value {
    json!({ "spec": { "template": { "spec": spec } } })
}

pub fn folder_of(objects: &[Value]) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(
        folder.path().join("app.yaml"),
        String::from_iter(objects.iter().map(|own| format!("---\n{own:#}\n"))),
    )
    .unwrap();
    folder
}

#[track_caller]
fn assert_answer(objects: &[Value], flags: &str, status: i32, part: &str) {
    let printed =
        lbsim(&folder_of(objects), format!("run --provider cloudscale app.yaml {flags}").trim(), status);
    assert!(printed.contains(part), "{part}: {printed}");
}

#[test]
fn a_port_leads_to_where_the_pods_may_run() {
    let term = json!({ "matchExpressions": [{ "key": "kubernetes.io/hostname", "operator": "In", "values": ["node-3"] }] });
    let affinity = json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": [term] } } });
    let (none, two) = (json!({}), "port 80 -> node-1, node-2\n");
    let zone = json!({ "metadata": { "annotations": { "k8s.cloudscale.ch/loadbalancer-zone": "lpg1" } } });
    for (service, workload, answer) in [
        (&none, pods(json!({ "affinity": affinity })), "port 80 -> node-3\n"),
        (&none, pods(json!({ "nodeSelector": { "kubernetes.io/os": "linux" } })), two),
        (&none, json!({ "kind": "StatefulSet" }), two),
        (&none, json!({ "kind": "ReplicaSet" }), two),
        (
            &none,
            json!({ "apiVersion": "v1", "kind": "ReplicationController", "spec": { "selector": null } }),
            two,
        ),
        (&none, json!({ "kind": "DaemonSet", "spec": { "replicas": null } }), "-> node-1, node-2, node-3\n"),
        (&zone, none.clone(), two),
        (&json!({ "spec": { "loadBalancerSourceRanges": ["192.0.2.0/28"] } }), none.clone(), two),
        (
            &json!({ "spec": { "ipFamilyPolicy": "PreferDualStack", "ipFamilies": ["IPv4", "IPv6"] } }),
            none.clone(),
            two,
        ),
    ] {
        assert_answer(&application(service.clone(), workload), "", 0, answer);
    }
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4", "ports": [{ "port": 80 }],
        "metadata": { "name": "web-1", "labels": { "kubernetes.io/service-name": "web" } }, "endpoints": [{ "addresses": ["192.0.2.7"] }],
    });
    let service =
        application(json!({ "spec": { "selector": null, "externalTrafficPolicy": null } }), none).remove(0);
    assert_answer(&[service, slice], "", 0, "port 80 -> node-1, node-2, node-3\n");
}

#[test]
fn a_port_that_leads_nowhere_says_why_and_fails_if_that_is_a_mistake() {
    let (none, pool) = (json!({}), pods(json!({ "nodeSelector": { "pool": "edge" } })));
    for (service, workload, why) in [
        (json!({ "spec": { "selector": { "app": "wbe" } } }), &none, "it selects app=wbe"),
        (json!({ "metadata": { "namespace": "shop" } }), &none, "is in another namespace"),
        (json!({ "spec": { "ports": [{ "port": 80, "targetPort": "http" }] } }), &none, "port named http"),
        (none.clone(), &pool, "--node-label"),
    ] {
        assert_answer(&application(service, workload.clone()), "", 1, why);
    }
    assert_answer(&application(none.clone(), pool), "--node-label pool=core,edge", 0, "port 80 -> node-2\n");
    let alone = &application(none.clone(), none)[..1];
    assert_answer(alone, "", 0, "port 80 -> nowhere: no workload is given");
    assert_answer(alone, "--drill=drain", 1, "no port leads to a pod");
}

#[test]
fn what_kubectl_would_refuse_is_named_with_its_line() {
    let (none, container) = (json!({}), |more: Value| {
        let mut container = json!({ "name": "web", "image": "web" });
        json_patch::merge(&mut container, &more);
        pods(json!({ "containers": [container] }))
    });
    for (service, workload, culprit, message) in [
        (
            json!({ "spec": { "externalTraficPolicy": "Local" } }),
            none.clone(),
            "externalTraficPolicy",
            "did you mean `externalTrafficPolicy`",
        ),
        (json!({ "spec": { "ports": [{ "port": 70000 }] } }), none.clone(), "70000", "spec.ports[0].port"),
        (
            none.clone(),
            container(json!({ "readynessProbe": {} })),
            "readynessProbe",
            "did you mean `readinessProbe`",
        ),
        (
            none.clone(),
            container(json!({ "env": [{ "name": "A", "value": 4711 }] })),
            "4711",
            "put it in quotes",
        ),
        (none.clone(), json!({ "spec": { "replicas": "7" } }), "replicas", "a whole number"),
        (none.clone(), json!({ "spec": { "strategy": { "type": "Rolling" } } }), "Rolling", "RollingUpdate"),
    ] {
        let folder = folder_of(&application(service, workload));
        let text = fs::read_to_string(folder.path().join("app.yaml")).unwrap();
        let line = text.lines().position(|line| line.contains(culprit)).unwrap() + 1;
        for command in ["run --provider cloudscale app.yaml", "validate app.yaml"] {
            let printed = lbsim(&folder, command, 2);
            assert!(printed.contains(&format!("app.yaml:{line}:")) && printed.contains(message), "{printed}");
        }
    }
    let astray = json!({ "spec": { "selector": { "matchLabels": { "app": "other" } } } });
    assert_answer(&application(none.clone(), astray), "", 2, "does not select its own pods");
    assert_answer(
        &application(none, container(json!({ "resources": { "limits": { "cpu": 1 } } }))),
        "",
        0,
        "node-1, node-2",
    );
}

#[test]
fn a_workload_without_a_model_is_named_and_gives_no_answer() {
    for (version, kind) in
        [("argoproj.io/v1alpha1", "Rollout"), ("batch/v1", "Job"), ("extensions/v1beta1", "Deployment")]
    {
        let objects = application(json!({}), json!({ "apiVersion": version, "kind": kind }));
        assert_answer(&objects, "", 2, &format!("{kind} web ({version}), which lbsim cannot model"));
    }
    let operated =
        application(json!({}), json!({ "apiVersion": "example.com/v1", "kind": "Database", "spec": null }));
    assert_answer(&operated, "", 2, "Database web");
}

#[test]
fn folders_standard_input_and_repeated_keys_are_taken() {
    let folder = folder_of(&application(json!({}), json!({})));
    fs::create_dir(folder.path().join("ui")).unwrap();
    fs::write(folder.path().join("ui/package.json"), r#"{"name": "ui"}"#).unwrap();
    fs::write(folder.path().join("skaffold.yaml"), "apiVersion: skaffold/v4\nkind: Config\nbuild: {}")
        .unwrap();
    let twice = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels:\n    a: b\n    a: c\n";
    fs::write(folder.path().join("twice.yaml"), twice).unwrap();
    let printed = lbsim(&folder, "run --provider paperlb .", 0);
    for part in ["port 80 -> node-1, node-2\n", "ui/package.json", "twice.yaml:7: the key `a` appears twice"]
    {
        assert!(printed.contains(part), "{part}: {printed}");
    }
    fs::write(folder.path().join("twice.yaml"), twice.replace("    a: c\n", "").repeat(2)).unwrap();
    assert!(lbsim(&folder, "run --provider paperlb .", 2).contains("`apiVersion` appears twice"));

    let mut command = Command::new(env!("CARGO_BIN_EXE_lbsim"));
    command
        .args(["run", "--provider", "equinix", "-"])
        .stdin(fs::File::open(folder.path().join("app.yaml")).unwrap());
    assert!(
        String::from_utf8(command.output().unwrap().stdout).unwrap().contains("port 80 -> node-1, node-2\n")
    );
}

#[test]
fn a_kustomization_or_a_chart_gets_the_command_that_renders_it() {
    for (file, renderer) in [("kustomization.yaml", "kubectl kustomize"), ("Chart.yaml", "helm template")] {
        let folder = folder_of(&application(json!({}), json!({})));
        fs::write(folder.path().join(file), "name: app").unwrap();
        let printed = lbsim(&folder, "run --provider cloudscale . --drill", 2);
        assert!(
            printed.contains(&format!("{renderer} . | lbsim run --provider cloudscale --drill -")),
            "{printed}"
        );
    }
}

#[test]
fn a_dump_counts_each_pod_once_and_leaves_its_cluster_behind() {
    let mut objects =
        application(json!({}), json!({ "spec": { "replicas": 1 }, "status": { "replicas": 1 } }));
    let owned = |kind: &str| json!({ "name": "web-1", "labels": { "app": "web" }, "ownerReferences": [{ "apiVersion": "apps/v1", "kind": kind, "name": "web", "uid": "1" }] });
    let (template, spec) =
        (objects[1]["spec"].clone(), json!({ "nodeName": "far-away", "containers": [{ "name": "web" }] }));
    objects.extend([
        json!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": owned("Deployment"), "spec": template }),
        json!({ "apiVersion": "v1", "kind": "Pod", "metadata": owned("ReplicaSet"), "spec": spec, "status": { "phase": "Running" } }),
        json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": "far-away" } }),
    ]);
    let list = |items: &[Value]| [json!({ "apiVersion": "v1", "kind": "List", "items": items })];
    assert_answer(&list(&objects), "", 0, "port 80 -> node-1\n");
    objects.drain(1..3);
    assert_answer(&list(&objects), "", 0, "port 80 -> node-1\n");
}
