//! `--controller` and `--nodeport-controller`, with shell scripts and the production binary as the other program.

use std::fs;
use std::process::Command;

use lbsim_tests::controller;
use rustix::process::Signal;

use crate::real_clusters::{Sandbox, eventually, printed, signal};

/// Tells what it was given, leaves a process behind, and then runs the production binary with no proxy.
const WRAPPER: &str = r#"
binary=$1 config=$2; shift 2
echo "given: $*"; env | sed 's/^/has /'
[ "$config" = "$KUBECONFIG" ] || exit 9
sleep 600 &
unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
case "$*:$CLOUDSCALE_API_URL" in
    nodeport*) set -- "$@" --metrics-bind-address=0 ;;
    *:) set -- paperlb --metrics-bind-address=0 --health-probe-bind-address=0 ;;
    *) set -- cloudscale --secure-port=0 --leader-elect-lease-duration=4s --leader-elect-renew-deadline=3s \
        --leader-elect-retry-period=500ms ;;
esac
exec "$binary" "$@" --kubeconfig="$config"
"#;

const HANDS_OVER: &str = "
provider: cloudscale
nodes: 1
controller: {args: [--v=2]}
nodeport: {args: [-lb-namespace=default, -lb-name=front]}
steps:
  - fault: {request: POST /v1/load-balancers/pools, effect: lose-reply}
  - service: {name: front, ports: [443]}
  - connect: {service: front, port: 8002, reaches: [node-1]}
  - keep: {service: front, port: 8002}
  - controller: use-ours
  - nodeport: use-ours
  - settle
  - controller: use-other
  - nodeport: use-other
";

const PAPERLB: &str = "
provider: paperlb
nodes: 1
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: '${cloud.url}/api/v1/lb', portRange: {low: 9000, high: 9010}}
  - settle
  - controller: restart
  - fault: {request: POST /api/v1/lb, effect: 503}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1]}
";

fn run_with(sandbox: &Sandbox, files: &str, command: &str) -> Command {
    let mut lbsim = sandbox.lbsim(&format!("run {files} --jobs 1 --settle-window 1s --quiet-window 1s"));
    lbsim.args(["--controller", command]);
    lbsim
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
fn a_binary_that_ignores_the_proxy_is_tested_and_gets_nothing_of_the_users() {
    let sandbox = Sandbox::new();
    for (name, text) in [("the wrapper", WRAPPER), ("hands-over.yaml", HANDS_OVER), ("paperlb.yaml", PAPERLB)]
    {
        sandbox.write(name, text);
    }
    let (script, binary) = (sandbox.path().join("the wrapper"), controller());
    let command = format!("sh '{}' '{}' {{kubeconfig}}", script.display(), binary.get_program().display());
    let mut lbsim = run_with(&sandbox, "hands-over.yaml paperlb.yaml --trace trace.jsonl", &command);
    lbsim.args(["--nodeport-controller", &format!("{command} nodeport")]).env("USERS_SECRET", "kept");

    assert!(printed(lbsim.output().unwrap(), 0).contains("2 passed"));

    let trace = fs::read_to_string(sandbox.path().join("trace.jsonl")).unwrap();
    assert_eq!(trace.matches(r#""given: --v=2""#).count(), 2, "it starts before and after ours");
    assert_eq!(trace.matches("given: nodeport -lb-namespace=default -lb-name=front").count(), 2);
    assert!(
        trace.contains("has CLOUDSCALE_API_URL=http://127.0.0.1:") && trace.contains("has SSL_CERT_FILE=")
    );
    assert!(!trace.contains("USERS_SECRET") && !trace.contains("has PATH="));
    sandbox.assert_clean();
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
fn a_panic_is_quoted_and_the_replay_repeats_the_flags() {
    let sandbox = Sandbox::new();
    let command = r#"sh -c "sleep 600 & echo panic: nil map >&2; seq 20 >&2; exit 2""#;
    let text = printed(run_with(&sandbox, "reference", command).output().unwrap(), 1);
    assert!(text.contains("(seed 0): no-crash") && text.contains("panicked: nil map"), "{text}");
    assert!(
        text.contains(&format!("--controller '{command}' --settle-window 1s --quiet-window 1s")),
        "{text}"
    );
    sandbox.assert_clean();
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
fn killing_lbsim_kills_all_that_the_binary_started() {
    let sandbox = Sandbox::new();
    let child = run_with(&sandbox, "reference", "sh -c 'sleep 600 & sleep 601'").spawn().unwrap();
    assert!(eventually(
        || sandbox.processes().iter().filter(|process| process.starts_with("sleep")).count() == 2
    ));
    signal(&child, Signal::KILL);
    child.wait_with_output().unwrap();
    sandbox.assert_clean();
}

/// The other program is the production binary, which a fault keeps from restricting its listener.
#[test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
fn the_checks_on_traffic_judge_a_binary() {
    const IGNORES_AN_EDIT: &str = "
provider: cloudscale
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: PATCH /v1/load-balancers/listeners/*, effect: 503, times: always}
  - service: {name: web, ports: [80], spec: {loadBalancerSourceRanges: [192.0.2.0/24]}}
  - settle: {within: 3s}
";
    let sandbox = Sandbox::new();
    sandbox.write("wrapper", WRAPPER);
    sandbox.write("story.yaml", IGNORES_AN_EDIT);
    let (script, binary) = (sandbox.path().join("wrapper"), controller());
    let command = format!("sh '{}' '{}' {{kubeconfig}}", script.display(), binary.get_program().display());
    let text = printed(run_with(&sandbox, "story.yaml", &command).output().unwrap(), 1);
    assert!(text.contains("(seed 0): restricted") && text.contains("web port 80: 0.0s down"), "{text}");
    sandbox.assert_clean();
}
