//! `--cluster kind`, with a stand-in `kind` that hands back a local control plane. Real kind needs privileged
//! containers; `.ci/kind` is for that.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use lbsim_fakecloud::real::control_plane::{ControlPlane, Options};
use rustix::process::Signal;

use crate::real_clusters::{Sandbox, eventually, printed, signal};

/// Long enough for the cluster to give up on a Node that has no heartbeat.
const OUTLASTS_THE_GRACE_PERIOD: &str = "
provider: cloudscale
steps:
  - service: {name: shop/web, ports: [80]}
  - connect: {service: shop/web, port: 80, reaches: [node-1, node-2, node-3], for: 65s}
  # kindnet would panic over a route to it.
  - expect: {object: node/node-1, matches: {spec: {podCIDR: null}}, within: 0s}
";

/// As kind's: Ready, and open to load balancers.
const OWN_NODE: &str = "
apiVersion: v1
kind: Node
metadata: {name: kind-control-plane, labels: {node-role.kubernetes.io/control-plane: ''}}
spec: {providerID: kind://docker/kind/kind-control-plane}
status:
  addresses: [{type: InternalIP, address: 198.18.255.2}]
  conditions: [{type: Ready, status: 'True'}]
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: kind-control-plane, namespace: kube-node-lease}
";

/// Each goes wrong if the controller sees that Node.
const COUNT_THEIR_NODES: &str = "lookups-fail node-port-change paperlb-create-refused paperlb-life-cycle paperlb-local-policy paperlb-no-targets";

/// A kubelet's heartbeat, until it is dropped.
fn heartbeat(kubeconfig: &Path) -> Sender<()> {
    let (kubeconfig, (stop, stopped)) = (kubeconfig.to_owned(), mpsc::channel());
    thread::spawn(move || {
        for beat in 1.. {
            let renewal = format!(r#"{{"spec": {{"renewTime": "2100-01-01T00:00:00.{beat:06}Z"}}}}"#);
            let mut kubectl = Command::new("kubectl");
            kubectl.env("KUBECONFIG", &kubeconfig).env("HOME", kubeconfig.parent().unwrap());
            kubectl.args("patch lease kind-control-plane -n kube-node-lease --type merge -p".split(' '));
            kubectl.arg(renewal).output().unwrap();
            if stopped.recv_timeout(Duration::from_secs(10)) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    });
    stop
}

/// `create` is what the stand-in does for `kind create cluster --name $4 --kubeconfig $6`.
fn with_stand_in(sandbox: &Sandbox, create: &str, args: &str) -> Command {
    let calls = sandbox.path().join("calls");
    sandbox.write(
        "kind",
        format!("#!/bin/sh\necho \"$1 $4\" >> {}\n[ \"$1\" = delete ] && exit\n{create}\n", calls.display()),
    );
    fs::set_permissions(sandbox.path().join("kind"), Permissions::from_mode(0o755)).unwrap();
    let mut command = sandbox.lbsim(args);
    command.env("PATH", format!("{}:{}", sandbox.path().display(), std::env::var("PATH").unwrap()));
    command
}

#[track_caller]
fn assert_created_and_deleted(sandbox: &Sandbox) {
    let calls = fs::read_to_string(sandbox.path().join("calls")).unwrap();
    let name = calls.split_whitespace().nth(1).unwrap();
    assert_eq!(calls, format!("create {name}\ndelete {name}\n"));
    sandbox.assert_clean();
}

#[test]
fn a_cluster_that_fails_to_start_is_deleted() {
    let sandbox = Sandbox::new();
    let args = "run reference drift --kind-image node:1 --kind-config kind.yaml";
    let mut command = with_stand_in(&sandbox, r#"echo "no privileges for $*" >&2; exit 1"#, args);
    let text = printed(command.output().unwrap(), 3);
    assert!(text.contains("no privileges") && text.contains("--image node:1 --config kind.yaml"), "{text}");
    assert_created_and_deleted(&sandbox);
}

#[test]
fn a_cluster_that_is_interrupted_while_it_starts_is_deleted() {
    let sandbox = Sandbox::new();
    let child =
        with_stand_in(&sandbox, "cd \"$TMPDIR\"; sleep 600", "run reference --cluster kind").spawn().unwrap();
    assert!(eventually(|| sandbox.processes().iter().any(|process| process.starts_with("sleep"))));
    signal(&child, Signal::INT);
    printed(child.wait_with_output().unwrap(), 3);
    assert_created_and_deleted(&sandbox);
}

#[test]
fn only_a_named_context_on_this_machine_is_used() {
    let sandbox = Sandbox::new();
    // lbsim must refuse before it connects. Should it not, this name still resolves to nothing.
    sandbox.write(
        "config",
        "{current-context: prod, clusters: [{name: prod, cluster: {server: 'https://prod.invalid'}}],
          users: [{name: me, user: {token: secret}}], contexts: [{name: prod, context: {cluster: prod, user: me}}]}",
    );
    let run = |args| printed(sandbox.lbsim(args).env("KUBECONFIG", "config").output().unwrap(), 3);
    assert!(run("run reference --context prod").contains("is not on loopback"));
    let closed = "{clusters: [{name: c, cluster: {server: 'http://127.0.0.1:1'}}], contexts: [{name: c, context: {cluster: c}}]}";
    sandbox.write("closed", closed);
    let refused = sandbox.lbsim("run reference --context c").env("KUBECONFIG", "closed").output().unwrap();
    assert!(printed(refused, 3).contains("Connection refused"));
    assert!(run("run reference --context other").contains("no context `other`"));
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
async fn a_full_cluster_is_left_as_it_was_found() {
    let mut plane = ControlPlane::start(Options { all_controllers: true }).await.unwrap();
    plane.start_controller_manager().await.unwrap();
    let sandbox = Sandbox::new();
    let kubectl = |args: &str| {
        let mut kubectl = Command::new("kubectl");
        kubectl
            .current_dir(sandbox.path())
            .env("KUBECONFIG", plane.kubeconfig_path())
            .env("HOME", sandbox.path());
        printed(kubectl.args(args.split(' ')).output().unwrap(), 0)
    };
    sandbox.write("node.yaml", OWN_NODE);
    kubectl("create -f node.yaml");
    let _heartbeat = heartbeat(plane.kubeconfig_path());
    let inventory = || kubectl("get nodes,services,deployments,crds,validatingadmissionpolicies -A -o name");
    let before = inventory();

    sandbox.write("long.yaml", OUTLASTS_THE_GRACE_PERIOD);
    sandbox.write("meddles.yaml", "{provider: cloudscale, steps: [{delete: node/kind-control-plane}]}");
    let context = kubectl("config current-context");
    let borrowing = |args: &str| {
        let mut command = sandbox.lbsim(&format!("run {args} --context {}", context.trim()));
        command.env("KUBECONFIG", plane.kubeconfig_path()).output().unwrap()
    };
    let text = printed(borrowing(&format!("{COUNT_THEIR_NODES} long.yaml manifest meddles.yaml")), 1);
    assert!(text.contains("8 passed") && text.contains("was in the cluster before the scenario"), "{text}");
    let own =
        kubectl("get node/kind-control-plane -o jsonpath={.status.conditions[0].status},{.spec.podCIDR}");
    assert_eq!(own, "True,10.244.0.0/24");
    assert!(
        eventually(|| inventory() == before && !kubectl("get namespaces").contains("shop")),
        "{}",
        inventory()
    );

    let create = format!("cp {} \"$6\"", plane.kubeconfig_path().display());
    let mut creating = with_stand_in(&sandbox, &create, "run lost-create-reply --cluster kind");
    printed(creating.env("KUBECONFIG", "/nonexistent").output().unwrap(), 0);
    assert_created_and_deleted(&sandbox);

    kubectl("create service loadbalancer theirs --tcp=80");
    assert!(
        printed(borrowing("reference"), 3).contains("already has LoadBalancer Services (default/theirs)")
    );
    assert!(kubectl("get nodes").contains("kind-control-plane"));
}
