//! `lbsim run --drill`: each cause of loss is found, and the setting that is advised does end it.

use serde_json::{Value, json};

use crate::authoring::lbsim;
use crate::manifests::{application, folder_of, pods};

/// The findings of the one drill that `flags` name.
#[track_caller]
fn drill(objects: &[Value], flags: &str, status: i32) -> Value {
    let printed = lbsim(
        &folder_of(objects),
        &format!("run --provider cloudscale app.yaml --json --drill={flags}"),
        status,
    );
    serde_json::from_str::<Value>(printed.lines().next().unwrap()).unwrap()["drills"][0].take()
}

#[track_caller]
fn advice(findings: &Value, cause: &str) -> String {
    let mut reasons = findings["ports"][0]["reasons"].as_array().unwrap().iter();
    let reason = reasons
        .find(|own| own["why"].as_str().unwrap().contains(cause))
        .unwrap_or_else(|| panic!("{findings:#}"));
    reason["advice"].as_str().unwrap().into()
}

fn workload(has_probe: bool, pause: Option<u64>, spec: Value) -> Value {
    let probe = has_probe.then(|| json!({ "tcpSocket": { "port": 80 } }));
    let hook = pause.map(|seconds| json!({ "preStop": { "sleep": { "seconds": seconds } } }));
    let mut workload =
        pods(json!({ "containers": [{ "name": "web", "readinessProbe": probe, "lifecycle": hook }] }));
    json_patch::merge(&mut workload["spec"], &spec);
    workload
}

fn cluster_policy() -> Value {
    json!({ "spec": { "externalTrafficPolicy": "Cluster" } })
}

fn budget(spec: Value) -> Value {
    let mut budget = json!({ "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": { "name": "web" }, "spec": spec });
    budget["spec"]["selector"] = json!({ "matchLabels": { "app": "web" } });
    budget
}

#[test]
fn a_rollout_needs_a_probe_and_a_pause_and_then_loses_nothing() {
    let hasty = application(cluster_policy(), workload(false, Some(20), json!({})));
    assert!(advice(&drill(&hasty, "rollout", 1), "before it listens").contains("readinessProbe"));
    for (policy, cause) in [(cluster_policy(), "exits before"), (json!({}), "load balancer has yet")] {
        let with = |has_probe, pause| application(policy.clone(), workload(has_probe, pause, json!({})));
        let advised = advice(&drill(&with(true, None), "rollout", 1), cause);
        let pause =
            advised.split_once("seconds: ").unwrap().1.split([';', ',']).next().unwrap().parse().unwrap();
        assert_eq!(drill(&with(true, Some(pause)), "rollout --seeds 5", 0)["ports"][0]["reasons"], json!([]));
    }
}

#[test]
fn having_no_pod_is_downtime_and_has_advice_for_each_drill() {
    let with = |spec| application(cluster_policy(), workload(true, Some(5), spec));
    let recreated = drill(&with(json!({ "strategy": { "type": "Recreate" } })), "rollout", 1);
    assert!(advice(&recreated, "no pod").contains("RollingUpdate"));
    // A new pod starts in 2 s and passes its second probe after 10 s. kube-proxy takes 1 s, and two health checks 2 to 4 s.
    assert!(
        (15.0..=17.0).contains(&recreated["ports"][0]["down_seconds"].as_f64().unwrap()),
        "{recreated:#}"
    );
    assert_eq!(recreated["ports"][0]["reasons"][1], Value::Null);

    let alone = with(json!({ "replicas": 1 }));
    assert!(advice(&drill(&alone, "drain", 1), "no pod").contains("replicas: 2"));
    assert!(advice(&drill(&alone, "crash", 1), "no pod").contains("replicas: 2"));
    let guarded = [with(json!({})), vec![budget(json!({ "maxUnavailable": 1 }))]].concat();
    drill(&guarded, "rollout,drain,crash", 0);
}

#[test]
fn what_never_ends_or_never_recovers_fails_under_any_budget() {
    let (with, lavish) = (
        |spec| application(cluster_policy(), workload(true, Some(5), spec)),
        "--downtime 24h --degraded 24h",
    );
    let strict = [with(json!({})), vec![budget(json!({ "minAvailable": 2 }))]].concat();
    assert!(
        drill(&strict, &format!("drain {lavish}"), 1)["stuck"].as_str().unwrap().contains("needs 2 ready")
    );

    let term = json!({ "topologyKey": "kubernetes.io/hostname", "labelSelector": { "matchLabels": { "app": "web" } } });
    let affinity = json!({ "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [term] } });
    let crowded = with(json!({ "replicas": 3, "template": { "spec": { "affinity": affinity } } }));
    assert!(
        drill(&crowded, &format!("rollout {lavish}"), 1)["stuck"].as_str().unwrap().contains("anti-affinity")
    );

    let mut stateful = with(json!({ "replicas": 1 }));
    stateful[1]["kind"] = json!("StatefulSet");
    assert_eq!(drill(&stateful, &format!("crash {lavish}"), 1)["ports"][0]["recovers"], false);
}

#[test]
fn budgets_decide_the_exit_status() {
    let objects = application(cluster_policy(), workload(true, Some(5), json!({})));
    // Kubernetes takes 50 s to notice the node, and kube-proxy 1 s more.
    assert_eq!(
        drill(&objects, "crash", 0)["ports"][0]["degraded_seconds"].as_f64().map(f64::round),
        Some(51.0)
    );
    drill(&objects, "crash --degraded 50s", 1);
    drill(&objects, "crash --degraded crash=52s --degraded 1s", 0);
    assert!(
        lbsim(&folder_of(&objects), "run --provider cloudscale app.yaml --drill=rolout", 2)
            .contains("`rollout`")
    );
}

#[test]
fn every_provider_comes_through_the_drills_of_a_careful_application() {
    let objects = [
        application(cluster_policy(), workload(true, Some(10), json!({}))),
        vec![budget(json!({ "maxUnavailable": 1 }))],
    ]
    .concat();
    for provider in ["cloudscale", "equinix", "equinix --env METAL_LOAD_BALANCER=emlb:///da", "paperlb"] {
        let printed = lbsim(&folder_of(&objects), &format!("run app.yaml --drill --provider {provider}"), 0);
        assert!(printed.contains("4 passed"), "{printed}");
    }
}

#[test]
fn advice_never_names_a_setting_that_is_in_force() {
    let surging = application(cluster_policy(), workload(true, None, json!({ "replicas": 1 })));
    assert!(advice(&drill(&surging, "rollout", 1), "exits before").contains("preStop"));

    let service = json!({ "spec": { "externalTrafficPolicy": "Cluster", "publishNotReadyAddresses": true } });
    let eager = application(service, workload(true, Some(5), json!({})));
    for (name, cause) in [("rollout", "before it listens"), ("crash", "dead node")] {
        assert!(advice(&drill(&eager, name, 1), cause).contains("publishNotReadyAddresses"));
    }
}
