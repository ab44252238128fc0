//! The model of pods against the real controller manager and scheduler: one story must leave the same pods on both.
//!
//! The test is the real cluster's kubelet. A pod with a readiness probe never gets ready on either side, so a rollout
//! stalls where its surge and its unavailable pods can be counted.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::time::Duration;

use http::Method;
use lbsim_fakecloud::real::control_plane::{ControlPlane, Options};
use lbsim_tests::{Demo, eventually};
use serde_json::{Value, json};

use crate::api_server::{JSON, MERGE, Server};
use crate::kubectl::Kubectl;

const HOST: &str = "kubernetes.io/hostname";

/// Of a name that starts with `at-` the nodes are compared, and with `even-` how many pods each has.
fn workload(kind: &str, name: &str, mut spec: Value, mut pod: Value) -> Value {
    let labels = json!({ "app": name });
    pod["containers"] = json!([{ "name": "main", "image": "old" }]);
    (spec["selector"], spec["template"]) =
        (json!({ "matchLabels": labels }), json!({ "metadata": { "labels": labels }, "spec": pod }));
    json!({ "apiVersion": "apps/v1", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

fn workloads() -> Value {
    let required = |terms: Value| json!({ "requiredDuringSchedulingIgnoredDuringExecution": terms });
    let about =
        |app: &str| json!({ "topologyKey": HOST, "labelSelector": { "matchLabels": { "app": app } } });
    let (count, any, tolerant) = (
        |replicas: u32| json!({ "replicas": replicas }),
        json!({}),
        json!([{ "key": "edge", "operator": "Exists" }]),
    );
    let rolling = |replicas: u32, limits: Value| json!({ "replicas": replicas, "strategy": { "rollingUpdate": limits } });
    let large = json!({ "matchExpressions": [{ "key": "size", "operator": "Gt", "values": ["1"] }] });
    let mut spread = about("even-spread");
    json_patch::merge(&mut spread, &json!({ "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule" }));
    let preferred = json!({ "preferredDuringSchedulingIgnoredDuringExecution": [{ "weight": 100, "preference": large }] });
    json!([
        workload("Deployment", "at-selector", count(2), json!({ "nodeSelector": { "size": "1" } })),
        workload("Deployment", "at-affinity", count(2), json!({ "affinity": { "nodeAffinity": required(json!({ "nodeSelectorTerms": [large] })) } })),
        workload("Deployment", "at-preference", count(1), json!({ "affinity": { "nodeAffinity": preferred } })),
        workload("Deployment", "at-apart", count(3), json!({ "affinity": { "podAntiAffinity": required(json!([about("at-apart")])) } })),
        workload("ReplicaSet", "at-beside", count(2), json!({ "affinity": { "podAffinity": required(json!([about("at-selector")])) } })),
        workload("Deployment", "even-spread", count(4), json!({ "topologySpreadConstraints": [spread] })),
        workload("DaemonSet", "at-daemon", any.clone(), any.clone()),
        workload("DaemonSet", "at-tolerant", any.clone(), json!({ "tolerations": tolerant })),
        workload("DaemonSet", "surging-daemon", json!({ "updateStrategy": { "rollingUpdate": { "maxSurge": 1, "maxUnavailable": 0 } } }), any.clone()),
        workload("Deployment", "quarter", count(10), any.clone()),
        workload("Deployment", "no-surge", rolling(5, json!({ "maxSurge": 0, "maxUnavailable": "50%" })), any.clone()),
        workload("Deployment", "no-gap", rolling(3, json!({ "maxSurge": 2, "maxUnavailable": 0 })), any.clone()),
        workload("Deployment", "recreated", json!({ "replicas": 2, "strategy": { "type": "Recreate" } }), any.clone()),
        workload("StatefulSet", "ordered", count(3), any.clone()),
        workload("DaemonSet", "rolled-daemon", any.clone(), any),
        {
            "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": { "name": "half" },
            "spec": { "minAvailable": "50%", "selector": { "matchLabels": { "app": "at-selector" } } },
        },
    ])
}

fn story() -> Vec<Vec<String>> {
    let stall = r#"-p {"spec":{"template":{"spec":{"containers":[{"name":"main","image":"new","readinessProbe":{"exec":{"command":["no"]},"initialDelaySeconds":3600}}]}}}}"#;
    let rolled = [
        "deploy/quarter",
        "deploy/no-surge",
        "deploy/no-gap",
        "deploy/recreated",
        "sts/ordered",
        "ds/rolled-daemon",
        "ds/surging-daemon",
    ];
    let lines = |lines: &[&str]| Vec::from_iter(lines.iter().map(ToString::to_string));
    vec![
        lines(&[
            "label node node-1 size=1",
            "label node node-2 node-3 size=2",
            "taint node node-3 edge=yes:NoSchedule",
            "create -f all.json",
        ]),
        rolled.map(|own| format!("patch {own} {stall}")).into(),
        lines(&["taint node node-3 edge-", "cordon node-2", "scale deploy/at-affinity --replicas 3"]),
        // The budget lets one go, whose successor finds no node.
        lines(&["drain node-1 --pod-selector app=at-selector --timeout 4s"]),
    ]
}

/// By workload, image and state, the nodes of its pods, as far as no tie decides them.
fn outline(kubectl: &Kubectl) -> BTreeMap<String, Vec<String>> {
    let list: Value =
        serde_json::from_slice(&kubectl.output("get pods -l app,app!=web -o json").stdout).unwrap();
    let mut all = BTreeMap::<_, Vec<String>>::new();
    for pod in list["items"].as_array().unwrap() {
        let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
        let is_ready = conditions.any(|own| own["type"] == "Ready" && own["status"] == "True");
        let (app, node) =
            (pod["metadata"]["labels"]["app"].as_str().unwrap(), pod["spec"]["nodeName"].as_str());
        let state = if node.is_none() {
            "pending"
        } else if is_ready {
            "ready"
        } else {
            "unready"
        };
        all.entry(format!("{app} {} {state}", pod["spec"]["containers"][0]["image"]))
            .or_default()
            .push(node.unwrap_or("").into());
    }
    for (name, nodes) in &mut all {
        let crowds = BTreeSet::from_iter(nodes.clone())
            .into_iter()
            .map(|node| nodes.iter().filter(|own| **own == node).count().to_string());
        *nodes = match name.split('-').next() {
            Some("at") => nodes.clone(),
            Some("even") => crowds.collect(),
            _ => vec![nodes.len().to_string()],
        };
        nodes.sort();
    }
    all
}

async fn be_the_kubelets(real: &Server) {
    for name in ["node-1", "node-2", "node-3"] {
        let room = json!({ "cpu": "1000", "memory": "4Ti", "pods": "110" });
        let node = json!({ "metadata": { "name": name, "labels": { HOST: name } }, "status": { "capacity": room, "allocatable": room } });
        real.send(Method::POST, "/api/v1/nodes", JSON, &node).await;
    }
    for beat in 0.. {
        let time = format!("2026-01-01T00:{:02}:{:02}Z", beat / 600, beat / 10 % 60);
        for name in ["node-1", "node-2", "node-3"].iter().filter(|_| beat % 10 == 0) {
            let status = json!({ "status": { "conditions": [{ "type": "Ready", "status": "True", "lastHeartbeatTime": time }] } });
            real.send(Method::PATCH, &format!("/api/v1/nodes/{name}/status"), MERGE, &status).await;
        }
        let pods = real.get("/api/v1/namespaces/default/pods").await.body;
        for pod in pods["items"].as_array().unwrap().iter().filter(|pod| pod["spec"]["nodeName"].is_string())
        {
            let path =
                format!("/api/v1/namespaces/default/pods/{}", pod["metadata"]["name"].as_str().unwrap());
            if pod["metadata"]["deletionTimestamp"].is_string() {
                real.send(
                    Method::DELETE,
                    &path,
                    JSON,
                    &json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod["metadata"]["uid"] } }),
                )
                .await;
            } else if pod["status"]["phase"] == "Pending" {
                let ready =
                    if pod["spec"]["containers"][0]["readinessProbe"].is_null() { "True" } else { "False" };
                let status = json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": ready, "lastTransitionTime": time }] });
                real.send(Method::PATCH, &format!("{path}/status"), MERGE, &json!({ "status": status }))
                    .await;
            }
        }
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
}

fn compare(kubeconfig: std::ffi::OsString) {
    let demo = Demo::start(&["--provider", "paperlb"]);
    let (model, mut real) = (Kubectl::new(&demo), Kubectl::new(&demo));
    real.kubeconfig = kubeconfig;
    eventually(|| {
        Some(real.output("get nodes -o jsonpath={..taints}"))
            .filter(|own| own.stdout.is_empty())
            .ok_or("tainted".into())
    });
    let mut states = BTreeSet::new();
    for stage in story() {
        for line in &stage {
            let outputs = [&model, &real].map(|kubectl| {
                kubectl.write(
                    "all.json",
                    &json!({ "apiVersion": "v1", "kind": "List", "items": workloads() }).to_string(),
                );
                kubectl.output(line)
            });
            assert!(
                outputs.iter().all(|own| own.status.success() != line.starts_with("drain")),
                "{line}: {outputs:?}"
            );
        }
        // A modelled pod takes four seconds to listen, and the two have to agree for longer than that.
        let mut agreed = 0;
        states.insert(eventually(|| {
            let (found, expected) = (outline(&model), outline(&real));
            agreed = if found == expected { agreed + 1 } else { 0 };
            std::thread::sleep(Duration::from_secs(1));
            if agreed > 4 {
                Ok(found)
            } else {
                Err(format!("after {stage:?}\nmodel: {found:?}\n real: {expected:?}"))
            }
        }));
    }
    assert!(states.len() == story().len() && states.iter().all(|state| state.len() > 15), "{states:#?}");
}

#[tokio::test]
#[ignore = "needs the programs of install-control-plane"]
async fn workloads_get_the_same_pods_on_the_same_nodes() {
    let mut plane = ControlPlane::start(Options { all_controllers: true })
        .await
        .unwrap_or_else(|error| panic!("{error}"));
    plane.start_controller_manager().await.unwrap_or_else(|error| panic!("{error}"));
    let mut scheduler = tokio::process::Command::new("kube-scheduler");
    scheduler
        .arg("--kubeconfig")
        .arg(plane.kubeconfig_path())
        .args(["--leader-elect=false", "--secure-port=0"]);
    let _scheduler =
        scheduler.stderr(Stdio::null()).kill_on_drop(true).spawn().expect("kube-scheduler is on PATH");
    let (real, kubeconfig) = (Server::real(&plane).await, plane.kubeconfig_path().into());
    tokio::select! { biased;
        () = be_the_kubelets(&real) => unreachable!(),
        compared = tokio::task::spawn_blocking(|| compare(kubeconfig)) => compared.unwrap(),
    }
}
