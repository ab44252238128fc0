//! The EndpointSlices that the real controller manager derives from Pods, against the fake's.

use std::collections::BTreeSet;

use http::Method;
use lbsim_fakecloud::real::control_plane::{ControlPlane, Options};
use serde_json::{Value, json};

use crate::api_server::{JSON, MERGE, Server};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const PODS: &str = "/api/v1/namespaces/default/pods";
const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=app";

type Write = (Method, String, Value);

fn service(name: &str, mut spec: Value) -> Write {
    let ports = json!([{"name": "http", "port": 80, "targetPort": "web", "appProtocol": "http"}, {"name": "dns", "port": 53, "protocol": "UDP"}]);
    json_patch::merge(&mut spec, &json!({"selector": {"app": "web"}, "ports": ports}));
    (
        Method::POST,
        SERVICES.into(),
        json!({"metadata": {"name": name, "labels": {"app": "web"}}, "spec": spec}),
    )
}

fn pod(name: &str, node: &str, port: Option<u16>) -> Write {
    let ports = Value::from_iter(port.map(|port| json!({"name": "web", "containerPort": port})));
    let metadata = json!({"name": name, "labels": {"app": "web"}, "finalizers": ["example.com/hold"]});
    let containers = json!([{"name": "main", "image": "none", "ports": ports}]);
    let spec = json!({"nodeName": node, "hostname": name, "subdomain": "headless", "containers": containers});
    (Method::POST, PODS.into(), json!({"metadata": metadata, "spec": spec}))
}

fn running(name: &str, addresses: &[&str], is_ready: bool) -> Write {
    let conditions = json!([{"type": "Ready", "status": if is_ready { "True" } else { "False" }}]);
    let all = Value::from_iter(addresses.iter().map(|ip| json!({"ip": ip})));
    let status = json!({"phase": "Running", "podIP": addresses[0], "podIPs": all, "conditions": conditions});
    (Method::PATCH, format!("{PODS}/{name}/status"), json!({"status": status}))
}

fn story() -> Vec<Write> {
    let node = |name, labels| {
        (Method::POST, "/api/v1/nodes".into(), json!({"metadata": {"name": name, "labels": labels}}))
    };
    let edit = |path: &str, name: &str, patch| (Method::PATCH, format!("{path}/{name}"), patch);
    vec![
        node("one", json!({"topology.kubernetes.io/zone": "east"})),
        node("two", json!({})),
        service("plain", json!({})),
        service("six", json!({"ipFamilies": ["IPv6"]})),
        service("dual", json!({"ipFamilyPolicy": "RequireDualStack"})),
        service("headless", json!({"clusterIP": "None", "publishNotReadyAddresses": true})),
        pod("a", "one", Some(8080)),
        running("a", &["10.244.0.1", "fd00:244::1"], false),
        running("a", &["10.244.0.1", "fd00:244::1"], true),
        pod("b", "two", Some(9090)),
        running("b", &["10.244.0.2"], true),
        pod("c", "two", None),
        running("c", &["10.244.0.3"], true),
        edit(SERVICES, "dual", json!({"spec": {"ipFamilyPolicy": "SingleStack"}})),
        edit(PODS, "b", json!({"metadata": {"labels": {"app": "other"}}})),
        (Method::DELETE, format!("{PODS}/a"), Value::Null),
        edit(PODS, "c/status", json!({"status": {"phase": "Succeeded", "conditions": []}})),
        (Method::DELETE, format!("{SERVICES}/plain"), Value::Null),
    ]
}

/// Each slice's labels, family and ports, with each of its endpoints. Names and UIDs are each server's own.
fn content(list: &Value) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for slice in list["items"].as_array().unwrap() {
        let mut ports = Vec::from_iter(slice["ports"].as_array().into_iter().flatten().map(Value::to_string));
        ports.sort();
        let head = format!("{} {} {ports:?}", slice["metadata"]["labels"], slice["addressType"]);
        for mut endpoint in slice["endpoints"].as_array().cloned().unwrap_or_default() {
            endpoint["targetRef"]["uid"].take();
            lines.insert(format!("{head} {endpoint}"));
        }
        lines.insert(head);
    }
    lines
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
async fn pods_give_the_same_endpoint_slices() {
    let mut plane = ControlPlane::start(Options::default()).await.unwrap_or_else(|error| panic!("{error}"));
    let (real, fake) = (Server::real(&plane).await, Server::fake("1.34").await);
    plane.start_controller_manager().await.unwrap_or_else(|error| panic!("{error}"));
    let mut states = BTreeSet::new();
    for (method, path, body) in story() {
        let media_type = if method == Method::PATCH { MERGE } else { JSON };
        for server in [&real, &fake] {
            let reply = server.send(method.clone(), &path, media_type, &body).await;
            assert!(reply.code < 300, "{method} {path}: {}", reply.body);
        }
        let derived = content(&fake.get(SLICES).await.body);
        println!("after {method} {path}, the fake has {derived:#?}");
        real.wait_for(SLICES, |reply| content(&reply.body) == derived).await;
        states.insert(derived);
    }
    assert!(states.len() > 10, "the story hardly changed the slices");
}
