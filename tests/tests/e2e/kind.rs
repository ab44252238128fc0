//! `--cluster kind`, with a stand-in `kind` that hands back a local control plane. Real kind needs privileged
//! containers; the `kind` workflow is for that.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use lbsim_fakecloud::control_plane::{ControlPlane, Options};
use rustix::process::Signal;

use crate::real_clusters::{Sandbox, eventually, printed, signal};

/// Long enough for the cluster to give up on a Node that has no heartbeat.
const OUTLASTS_THE_GRACE_PERIOD: &str = "
provider: cloudscale
steps:
  - service: {name: shop/web, ports: [80]}
  - connect: {service: shop/web, port: 80, reaches: [node-1, node-2, node-3], for: 65s}
";

const OWN_NODE: &str = "
apiVersion: v1
kind: Node
metadata: {name: kind-control-plane}
spec: {providerID: kind://docker/kind/kind-control-plane}
";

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
    let mut command =
        with_stand_in(&sandbox, "echo no privileges >&2; exit 1", "run reference drift --cluster kind");
    assert!(printed(command.output().unwrap(), 3).contains("no privileges"));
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
    let inventory = || kubectl("get nodes,services,deployments,crds -A -o name");
    let before = inventory();

    sandbox.write("long.yaml", OUTLASTS_THE_GRACE_PERIOD);
    sandbox.write("meddles.yaml", "{provider: cloudscale, steps: [{delete: node/kind-control-plane}]}");
    let context = kubectl("config current-context");
    let borrowing = |args: &str| {
        let mut command = sandbox.lbsim(&format!("run {args} --context {}", context.trim()));
        command.env("KUBECONFIG", plane.kubeconfig_path()).output().unwrap()
    };
    assert!(printed(borrowing("long.yaml node-life-cycle manifest"), 0).contains("3 passed"));
    assert!(printed(borrowing("meddles.yaml"), 1).contains("was in the cluster before the scenario"));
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
