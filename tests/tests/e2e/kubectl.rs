//! The kubectl program against `lbsim demo`. One session runs in memory and on a real control plane alike, so what
//! it expects is what a real API server does.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

use lbsim_tests::{Demo, eventually};
use serde_json::Value;
use tempfile::TempDir;

const NODES: [&str; 3] = ["node-1", "node-2", "node-3"];
const SHOP: &str = "shop port 80";
const MANIFEST: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: shop, image: example.invalid/shop}]}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec:
  type: LoadBalancer
  selector: {app: shop}
  ports: [{name: http, port: 80}]
";

pub struct Kubectl<'a> {
    demo: &'a Demo,
    pub kubeconfig: OsString,
    /// Its home, and where its files are.
    dir: TempDir,
}

impl<'a> Kubectl<'a> {
    pub fn new(demo: &'a Demo) -> Self {
        Self { demo, kubeconfig: demo.env["KUBECONFIG"].clone().into(), dir: TempDir::new().unwrap() }
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.dir.path().join(name), text).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        self.program(std::env::var_os("KUBECTL").unwrap_or("kubectl".into()), line)
    }

    fn program(&self, name: OsString, line: &str) -> Command {
        let mut command = Command::new(name);
        command.args(line.split(' ')).current_dir(&self.dir).env("HOME", self.dir.path());
        command.env("KUBECONFIG", &self.kubeconfig);
        command
    }

    pub fn output(&self, line: &str) -> Output {
        self.command(line).output().expect("kubectl is on PATH")
    }

    /// Its output, with one space between columns. It must succeed without a warning.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.output(line);
        assert!(status.success() && stderr.is_empty(), "{line}: {}", String::from_utf8_lossy(&stderr));
        let columns = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
        String::from_utf8(stdout).unwrap().lines().map(columns).collect()
    }

    #[track_caller]
    fn shows(&self, line: &str, wanted: &str) {
        eventually(|| {
            let shown = self.run(line);
            if shown.contains(wanted) { Ok(()) } else { Err(format!("{line}: no {wanted:?} in\n{shown}")) }
        });
    }

    #[track_caller]
    fn fails(&self, line: &str, cause: &str) {
        let output = self.output(line);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(cause), "{line}: {said}");
    }
}

fn session(kubectl: &Kubectl) {
    let demo = kubectl.demo;
    let mut watch =
        kubectl.command("get services --watch --request-timeout=60s").stdout(Stdio::piped()).spawn().unwrap();
    let mut rows = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(rows.next().unwrap().contains("EXTERNAL-IP"));

    kubectl.write("shop.yaml", MANIFEST);
    assert_eq!(kubectl.run("apply -f shop.yaml"), "deployment.apps/shop created\nservice/shop created\n");
    assert!(NODES.contains(&demo.connect(SHOP).text.trim()));
    assert!(rows.any(|row| row.starts_with("shop ") && row.contains("203.0.113.")));
    watch.kill().and_then(|()| watch.wait()).unwrap();

    assert!(demo.ask("GET /api/view", "").text.contains("kubectl creates service shop"));
    columns(kubectl);
    kubectl.shows("describe service shop", "Normal EnsuredLoadBalancer");
    kubectl.shows("describe node node-1", "ProviderID: cloudscale://");
    kubectl.shows(
        "get events --field-selector involvedObject.name=shop",
        "Normal EnsuredLoadBalancer service/shop",
    );
    validation(kubectl);
    edits(kubectl);

    kubectl.run("expose deployment shop --name outlet --port 8080 --type LoadBalancer");
    demo.wait_for_answers("outlet port 8080", &["node-1", "node-2"]);
    kubectl.run("delete service/outlet service/shop deployment/shop");
    kubectl.fails("get service shop", "not found");
    assert_eq!(kubectl.run("create -f shop.yaml"), "deployment.apps/shop created\nservice/shop created\n");
    demo.assert_checks_hold();
    kubectl.fails("--token wrong get services", "bear its token");

    demo.act(serde_json::json!({ "action": "reset" }));
    assert_eq!(kubectl.run("get deployments -o name"), "deployment.apps/web\n");
    demo.wait_for_answers("web port 80", &NODES);
    demo.assert_checks_hold();
}

fn columns(kubectl: &Kubectl) {
    for (line, wanted) in [
        ("get service shop", "NAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE\nshop LoadBalancer 10."),
        ("get service shop -o wide", "AGE SELECTOR\n"),
        ("get services -A --sort-by .spec.type", "\ndefault kubernetes ClusterIP "),
        ("get nodes", "NAME STATUS ROLES AGE VERSION\nnode-1 Ready <none> "),
        ("get nodes -o wide", "VERSION INTERNAL-IP EXTERNAL-IP OS-IMAGE KERNEL-VERSION CONTAINER-RUNTIME\n"),
        ("get deployments -o wide", "NAME READY UP-TO-DATE AVAILABLE AGE CONTAINERS IMAGES SELECTOR\n"),
        ("get events", "LAST SEEN TYPE REASON OBJECT MESSAGE\n"),
        ("get namespaces", "NAME STATUS AGE\ndefault Active "),
        ("get endpointslice kubernetes", "NAME ADDRESSTYPE PORTS ENDPOINTS AGE\nkubernetes IPv4 "),
        ("get leases -n kube-system", "NAME HOLDER AGE\n"),
        ("get all", "\nservice/shop LoadBalancer "),
    ] {
        kubectl.shows(line, wanted);
    }
}

fn validation(kubectl: &Kubectl) {
    kubectl.write("typo.yaml", &MANIFEST.replace("type:", "tpye:"));
    kubectl.fails("apply -f typo.yaml", r#"unknown field "spec.tpye""#);
    kubectl.write("more.yaml", &MANIFEST.replace("80}]", "80}, {name: https, port: 443}]"));
    kubectl.shows("apply -f more.yaml", "service/shop configured");
    kubectl.demo.wait_for_answers("shop port 443", &NODES);
    kubectl.write("list.json", &kubectl.run("get deployments -o json"));
    kubectl.shows("apply --dry-run=client -f list.json", "deployment.apps/shop ");
}

fn edits(kubectl: &Kubectl) {
    let demo = kubectl.demo;
    let algorithm = "k8s.cloudscale.ch/loadbalancer-pool-algorithm";
    kubectl.run(&format!("annotate service shop {algorithm}=source_ip"));
    demo.wait_for_answers(SHOP, &["node-1"]);
    kubectl.run(&format!("annotate service shop {algorithm}-"));
    kubectl.run("label node node-3 node.kubernetes.io/exclude-from-external-load-balancers=true");
    demo.wait_for_answers(SHOP, &["node-1", "node-2"]);
    kubectl.run("cordon node-2");
    kubectl.shows("get node node-2", "Ready,SchedulingDisabled");
    kubectl.run(r#"patch service shop -p {"spec":{"externalTrafficPolicy":"Local"}}"#);
    kubectl.run("scale deployment shop --replicas 1");
    demo.wait_for_answers(SHOP, &["node-1"]);

    // Had the controller made these two edits, checks would break.
    kubectl.run(r#"patch service shop --subresource status --type merge -p {"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.99"}]}}}"#);
    kubectl.run(r#"patch service mail -p {"metadata":{"finalizers":["example.com/hold"]}}"#);
    kubectl.run("delete service mail --wait=false");
    demo.assert_checks_hold();
}

#[test]
#[ignore = "needs kubectl"]
fn a_session_in_memory() {
    let demo = Demo::start(&[]);
    let kubectl = Kubectl::new(&demo);
    session(&kubectl);
    kubectl.shows("get deployment web", "web 3/3 3 3 ");
    kubectl.shows("get pods", " 1/1 Running 0 ");
    kubectl.fails("logs deployment/web", "modelled, not run");
    kubectl.shows("explain service", "does not describe fields");
    kubectl.fails("create job once --image none", "the server could not find");
}

/// All of `part` that is not empty must be in `whole`.
fn assert_within(part: &Value, whole: &Value, line: &str) {
    match part {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| assert_within(field, &whole[key], line))
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| assert_within(item, &whole[index], line))
        }
        _ => assert!(
            part.is_null() || part == whole || *part == 0 && whole.is_null(),
            "{line}: {part} became {whole}"
        ),
    }
}

#[test]
#[ignore = "needs kubectl"]
fn what_kubectl_sends_as_protobuf_is_stored_as_it_prints_it() {
    let demo = Demo::start(&[]);
    let kubectl = Kubectl::new(&demo);
    for line in [
        "create namespace shop",
        "create deployment a --image none --replicas 2 --port 8080 DRY -- serve now",
        "create service loadbalancer b --tcp 80:http,443:8443",
        "create service nodeport c --tcp 80 --node-port 30123",
        "create service externalname d --external-name example.invalid",
        "create configmap e --from-literal a=b",
        "create secret generic f --from-literal a=b",
        "create serviceaccount g",
        "create pdb h --selector app=a,tier=x --max-unavailable 50%",
        "create pdb i --selector app=i --min-available 2",
        "run j --image none --port 80 --env A=b --labels x=y --restart Never --image-pull-policy Always DRY -- argument",
    ] {
        let line = if line.contains("DRY") { line.into() } else { format!("{line} DRY") };
        let [meant, stored] =
            ["--dry-run=client -o json", "-o json"].map(|flags| kubectl.run(&line.replace("DRY", flags)));
        assert_within(&serde_json::from_str(&meant).unwrap(), &serde_json::from_str(&stored).unwrap(), &line);
    }
}

#[test]
#[ignore = "needs kubectl"]
fn a_deployment_is_made_exposed_rolled_out_and_drained() {
    let demo = Demo::start(&[]);
    let kubectl = Kubectl::new(&demo);
    kubectl.run("create namespace shop");
    kubectl.run("-n shop create deployment till --image none");
    kubectl.run("-n shop expose deployment till --port 80 --type LoadBalancer");
    kubectl.run("-n shop scale deployment till --replicas 3");
    kubectl.run("-n shop create pdb till --selector app=till --min-available 3");
    kubectl.run("-n shop rollout restart deployment till");
    assert!(
        kubectl
            .run("-n shop rollout status deployment till --timeout 60s")
            .contains("successfully rolled out")
    );
    demo.wait_for_answers("shop/till port 80", &NODES);
    let endpoints = "-n shop get endpointslices -o jsonpath={range.items[*].endpoints[?(@.conditions.ready==true)]}{.nodeName},";
    eventually(|| {
        Some(kubectl.run(endpoints))
            .filter(|nodes| nodes.matches("node-").count() == 3)
            .ok_or("not three".into())
    });

    let node = kubectl.run("-n shop get pods -o jsonpath={.items[0].spec.nodeName}");
    let drain = format!("drain {} --ignore-daemonsets --timeout", node.trim());
    kubectl.fails(&format!("{drain} 3s"), "needs 3 ready");
    kubectl.run(r#"-n shop patch pdb till --type merge -p {"spec":{"minAvailable":2}}"#);
    let drained = kubectl.output(&format!("{drain} 60s"));
    assert!(drained.status.success(), "{drained:?}");
    kubectl.shows("-n shop get deployment till", "till 3/3 ");
    assert!(!kubectl.run("get pods -A -o wide").contains(node.trim()));
    assert!(kubectl.run(&format!("uncordon {}", node.trim())).contains("uncordoned"));
    demo.assert_checks_hold();
}

#[test]
#[ignore = "needs kubectl and helm"]
fn helm_installs_upgrades_and_uninstalls_its_own_starter_chart() {
    let demo = Demo::start(&[]);
    let kubectl = Kubectl::new(&demo);
    let helm = |line: &str| {
        let output = kubectl.program("helm".into(), line).output().expect("helm is on PATH");
        assert!(output.status.success(), "{line}: {output:?}");
    };
    helm("create shop");
    let release = "shop ./shop -n store --set service.type=LoadBalancer --wait --timeout 90s";
    helm(&format!("install {release} --create-namespace"));
    demo.wait_for_answers("store/shop port 80", &NODES);
    helm(&format!("upgrade {release} --set replicaCount=2,image.tag=next"));
    kubectl.shows("-n store get deployment shop -o wide", "shop 2/2 2 2 ");
    helm("uninstall shop -n store --wait --timeout 60s");
    eventually(|| {
        Some(kubectl.output("-n store get all -o name"))
            .filter(|left| left.stdout.is_empty())
            .ok_or("some stay".into())
    });
    demo.assert_checks_hold();
}

#[test]
#[ignore = "needs kubectl, etcd, kube-apiserver and kube-controller-manager"]
fn the_same_session_on_a_real_cluster() {
    session(&Kubectl::new(&Demo::start(&["--cluster", "local"])));
}

#[test]
#[ignore = "needs kubectl"]
fn a_custom_resource_shows_the_columns_of_its_definition() {
    let demo = Demo::start(&["--provider", "paperlb"]);
    Kubectl::new(&demo).shows("get loadbalancer web", "192.0.2.10 900");
}
