//! `lbsim-controller nodeport` on a real API server, with no more rights than it is deployed with.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use http::{Method, Request};
use kube::config::Kubeconfig;
use lbsim_fakecloud::real::control_plane::{ControlPlane, Options};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::control_plane::kubectl;

const FRONT: &str = "/api/v1/namespaces/edge/services/front";

struct Cluster {
    plane: ControlPlane,
    client: kube::Client,
    directory: TempDir,
}

struct Updater {
    child: Child,
    metrics: String,
}

impl Cluster {
    async fn start() -> Self {
        let plane = ControlPlane::start(Options::default()).await.unwrap_or_else(|error| panic!("{error}"));
        let client = Kubeconfig::read_from(plane.kubeconfig_path()).unwrap().try_into().unwrap();
        let cluster = Self { plane, client, directory: TempDir::new().unwrap() };
        cluster.run(&["create namespace edge", "create service loadbalancer front --tcp=443 -n edge"]);
        cluster
    }

    fn run(&self, commands: &[&str]) {
        for command in commands {
            let printed = kubectl(&self.plane, command);
            assert!(printed.ends_with("created") || printed.contains("deleted"), "{command}: {printed}");
        }
    }

    async fn send(&self, method: Method, path: &str, body: Value) -> Value {
        let request = Request::builder().method(method).uri(path).body(body.to_string().into_bytes());
        self.client.request(request.unwrap()).await.unwrap()
    }

    async fn create(&self, name: &str, annotations: Value, spec: Value) {
        let service = json!({ "metadata": { "name": name, "annotations": annotations }, "spec": spec });
        self.send(Method::POST, "/api/v1/namespaces/edge/services", service).await;
    }

    async fn expose(&self, name: &str, node_port: u16) {
        let spec = json!({ "type": "NodePort", "ports": [{ "port": 80, "nodePort": node_port }] });
        self.create(name, json!({ "nodeport-proxy.k8s.io/expose": "true" }), spec).await;
    }

    async fn front_with(&self, count: usize) -> Vec<Value> {
        for _ in 0..600 {
            let ports = self.send(Method::GET, FRONT, Value::Null).await["spec"]["ports"].take();
            if ports.as_array().unwrap().len() == count {
                return serde_json::from_value(ports).unwrap();
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("the front Service never had {count} ports");
    }

    fn start_updater(&self, account: &str, args: &[&str]) -> Updater {
        let token = kubectl(&self.plane, &format!("create token {account} -n edge"));
        let kubeconfig = self.directory.path().join(account);
        let own =
            fs::read_to_string(self.plane.kubeconfig_path()).unwrap().replace(self.plane.token(), &token);
        fs::write(&kubeconfig, own).unwrap();
        let metrics = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = lbsim_tests::controller();
        command.env_clear().args(["nodeport", "-lb-namespace=edge", "-lb-name", "front"]).args(args);
        command.arg("-kubeconfig").arg(kubeconfig).args(["-metrics-bind-address", &metrics]);
        Updater { child: command.spawn().unwrap(), metrics }
    }

    /// A port opens and closes, and the one beside it stays as it is.
    async fn assert_updated_by(&self, updater: &Updater) {
        self.expose("a", 30_001).await;
        let before = self.front_with(2).await;
        self.expose("b", 30_002).await;
        let after = self.front_with(3).await;
        assert_eq!(
            (&after[0], &after[1]["name"], &after[2]),
            (&before[0], &json!("edge-b-30002"), &before[1])
        );
        let metrics = updater.metrics();
        assert!(metrics.contains(r#"lbsim_nodeport_ports{state="wanted"} 3"#), "{metrics}");
        self.run(&["delete service a b -n edge"]);
        self.front_with(1).await;
    }
}

impl Updater {
    fn metrics(&self) -> String {
        let (mut stream, mut reply) = (TcpStream::connect(&self.metrics).unwrap(), String::new());
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }

    fn kibibytes(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }
}

impl Drop for Updater {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn upstreams_rights_are_enough_in_a_cluster_and_in_a_namespace() {
    let cluster = Cluster::start().await;
    cluster.run(&[
        "create clusterrole read --verb=get,list,watch --resource=services,endpointslices",
        "create role update --verb=update --resource=services --resource-name=front -n edge",
        "create serviceaccount wide -n edge",
        "create serviceaccount tenant -n edge",
        "create clusterrolebinding wide --clusterrole=read --serviceaccount=edge:wide",
        "create rolebinding tenant --clusterrole=read --serviceaccount=edge:tenant -n edge",
        "create rolebinding update --role=update --serviceaccount=edge:wide --serviceaccount=edge:tenant -n edge",
    ]);
    for (account, flag) in [("wide", "-namespaced=false"), ("tenant", "-namespaced=true")] {
        cluster.assert_updated_by(&cluster.start_updater(account, &[flag])).await;
    }
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kubectl and helm"]
async fn the_charts_rights_are_enough_in_a_cluster_and_in_a_namespace() {
    let cluster = Cluster::start().await;
    let chart = Path::new(env!("CARGO_MANIFEST_DIR")).join("../controller/deploy/chart");
    for (release, namespaced) in [("wide", false), ("tenant", true)] {
        let values = format!("provider=nodeport,nodeport.lbName=front,nodeport.namespaced={namespaced}");
        let mut helm = Command::new("helm");
        helm.env("KUBECONFIG", cluster.plane.kubeconfig_path()).env("HOME", cluster.directory.path());
        let output =
            helm.args(["install", release, "-n", "edge", "--set", &values]).arg(&chart).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        cluster
            .assert_updated_by(&cluster.start_updater(release, &[&format!("-namespaced={namespaced}")]))
            .await;
    }
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
#[cfg(target_os = "linux")]
async fn five_thousand_services_fit_into_upstreams_memory_limit() {
    // Half of 32 MiB. The rest is for code, of which a debug build has far more than a release.
    const DATA_KIB_MAX: u64 = 16 * 1024;
    let cluster = Cluster::start().await;
    cluster.run(&[
        "create serviceaccount wide -n edge",
        "create clusterrolebinding wide --clusterrole=cluster-admin --serviceaccount=edge:wide",
    ]);
    let spec = json!({ "ports": [{ "name": "a", "port": 80 }, { "name": "b", "port": 443 }] });
    for index in 0..4900 {
        cluster.create(&format!("other-{index}"), json!({ "note": "x".repeat(2000) }), spec.clone()).await;
    }
    for index in 0..100 {
        cluster.expose(&format!("exposed-{index}"), 30_000 + index).await;
    }
    let updater = cluster.start_updater("wide", &[]);
    cluster.front_with(101).await;
    let (peak, code) = (updater.kibibytes("VmHWM:"), updater.kibibytes("RssFile:"));
    println!("peak {peak} KiB, of which {code} KiB are mapped files");
    assert!(peak - code < DATA_KIB_MAX);
}
