//! `lbsim run --packets`. Each `settle` there also compares the model with real connections.

use std::io::{self, Write};
use std::process::Command;

use rustix::process::Signal;

use crate::real_clusters::{Sandbox, eventually, printed, signal};

const ALL_FEATURES: &str = r#"
provider: cloudscale
steps:
  - service: {name: local, ports: [80], spec: {externalTrafficPolicy: Local}, pods: [node-2]}
  - service:
      name: web
      ports: [80, 53/udp]
      spec: {loadBalancerSourceRanges: [192.0.2.128/25]}
      annotations: {k8s.cloudscale.ch/loadbalancer-pool-protocol: proxyv2}
  - connect: {service: local, port: 80, reaches: [node-2]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 53/udp, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 80, from: 198.51.100.99, reaches: []}
  - connect: {service: web, port: 53/udp, from: 198.51.100.99, reaches: []}
  - settle
  - keep: {service: web, port: 80}
  - node: {stop: node-1}
  - connect: {service: web, port: 80, reaches: [node-2, node-3]}
"#;

const FALSE_REACHES: &str = "
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2], within: 1s}
";

/// The model knows only its own pods, and kube-proxy sends nearly all connections to these.
const DEAD_ENDPOINT: &str = "
provider: cloudscale
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - KEEP
  - apply:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: dead, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      ports: [{name: tcp-80, port: 80}]
      endpoints: [ENDPOINTS]
";

/// It goes past the test harness, which would hide it.
fn is_refused_here(sandbox: &Sandbox) -> bool {
    let output = sandbox.lbsim("run metal-crds --packets").output().unwrap();
    let refusal = String::from_utf8_lossy(&output.stderr);
    let is_refused = refusal.contains("the right to make network namespaces");
    if is_refused {
        writeln!(io::stderr().lock(), "NOT RUN on this host: {refusal}").unwrap();
    }
    is_refused
}

/// The host's own links, addresses, routes, rules and named namespaces.
fn host_network() -> String {
    let script =
        "ip -br link; ip -br address; ip route show table all; ip rule; ip netns; iptables -t nat -S";
    String::from_utf8(Command::new("sh").args(["-c", script]).output().unwrap().stdout).unwrap()
}

#[test]
fn missing_programs_are_named_in_one_message() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.lbsim("run reference drift --packets");
    let text =
        printed(command.env("PATH", sandbox.path()).env_remove("KUBEBUILDER_ASSETS").output().unwrap(), 3);
    assert_eq!(text.matches("need kube-proxy, haproxy, nginx, ip, iptables").count(), 1, "{text}");
    assert!(
        printed(sandbox.lbsim("run reference --packets --cluster sim").output().unwrap(), 2)
            .contains("local")
    );
}

#[test]
#[ignore = "needs root, and the programs of install-control-plane and install-data-path"]
fn the_model_and_real_packets_agree_on_which_nodes_answer() {
    let sandbox = Sandbox::new();
    if is_refused_here(&sandbox) {
        return;
    }
    sandbox.write("all.yaml", ALL_FEATURES);
    let stories = "run all.yaml paperlb-local-policy-targets metal-emlb";
    assert!(printed(sandbox.lbsim(stories).output().unwrap(), 0).contains("3 passed"));
    let text =
        printed(sandbox.lbsim(&format!("{stories} metal-crds --packets --jobs 3")).output().unwrap(), 0);
    assert!(
        text.contains("3 passed, 0 failed, 1 skipped") && text.contains("BGP is only modelled"),
        "{text}"
    );
    for seen in ["node-1 (3), node-2 (3), node-3 (3); 9 named their client", "were closed without an answer"]
    {
        assert!(text.contains(seen), "{text}");
    }
    sandbox.assert_clean();
}

#[test]
#[ignore = "needs root, and the programs of install-control-plane and install-data-path"]
fn real_connections_decide_and_not_the_model() {
    let sandbox = Sandbox::new();
    if is_refused_here(&sandbox) {
        return;
    }
    let dead = Vec::from_iter((1..=60).map(|host| format!("{{addresses: [198.19.200.{host}]}}"))).join(", ");
    let dead = DEAD_ENDPOINT.replace("ENDPOINTS", &dead);
    sandbox.write("false.yaml", FALSE_REACHES);
    sandbox.write("kept.yaml", dead.replace("KEEP", "keep: {service: web, port: 80}") + "  - wait: 5s");
    sandbox.write("unkept.yaml", dead.replace("KEEP", "settle"));
    assert!(printed(sandbox.lbsim("run kept.yaml unkept.yaml").output().unwrap(), 0).contains("2 passed"));

    let text = printed(
        sandbox.lbsim("run false.yaml kept.yaml unkept.yaml --packets --within 25s -j3").output().unwrap(),
        3,
    );
    for seen in [
        "false (seed 0): step",
        "found: node-1, node-2, node-3",
        "kept (seed 0): uninterrupted",
        "model of the data path is wrong",
    ] {
        assert!(text.contains(seen), "{text}");
    }
}

#[test]
#[ignore = "needs root, and the programs of install-control-plane and install-data-path"]
fn the_host_is_untouched_and_sigkill_leaves_nothing() {
    let (sandbox, before) = (Sandbox::new(), host_network());
    if is_refused_here(&sandbox) {
        return;
    }
    sandbox.write(
        "waits.yaml",
        "{provider: cloudscale, steps: [{service: {name: a, ports: [80, 53/udp]}}, {wait: 10m}]}",
    );
    let child = sandbox.lbsim("run waits.yaml --packets").spawn().unwrap();
    let runs = |program: &str| sandbox.processes().iter().any(|process| process.contains(program));
    assert!(eventually(|| ["haproxy", "nginx: worker", "kube-proxy"].into_iter().all(runs)));
    assert_eq!(host_network(), before);
    signal(&child, Signal::KILL);
    child.wait_with_output().unwrap();
    // A namespace without a name ends with its last process.
    sandbox.assert_clean();
    assert_eq!(host_network(), before);
}

/// A Service and its two pods, which leave a dead node a second after it is noticed.
fn application(container: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Service, metadata: {{name: web}},
          spec: {{type: LoadBalancer, externalTrafficPolicy: Local, selector: {{app: web}}, ports: [port: 80]}}}}\n---
         {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{replicas: 2, selector: {{matchLabels: {{app: web}}}},
          template: {{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{{name: web, image: web, {container}}}],
          tolerations: [{{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}}]}}}}}}}}"
    )
}

#[test]
#[ignore = "needs root, and the programs of install-control-plane and install-data-path"]
fn the_model_and_real_packets_agree_on_which_drills_lose_connections() {
    let sandbox = Sandbox::new();
    if is_refused_here(&sandbox) {
        return;
    }
    let careful = "readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 2}, lifecycle: {preStop: {sleep: {seconds: 12}}}";
    sandbox.write("hasty.yaml", application(""));
    sandbox.write("careful.yaml", application(careful));
    // A drain adds a node, which haproxy sends to until its first check. Whether a probe meets that moment is chance.
    for (input, expected) in
        [("hasty.yaml --drill=rollout", &[true][..]), ("careful.yaml --drill=rollout,crash", &[false, true])]
    {
        for flags in ["", " --packets -j4"] {
            let line = format!(
                "run --provider cloudscale --nodes 2 --downtime 1h --degraded 1h --json {input}{flags}"
            );
            let text = printed(sandbox.lbsim(&line).output().unwrap(), 0);
            let report: serde_json::Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
            let loses = report["drills"]
                .as_array()
                .unwrap()
                .iter()
                .map(|own| own["ports"][0]["reasons"][0].is_object());
            assert_eq!(Vec::from_iter(loses), expected, "{line}: {text}");
        }
    }
}
