//! `equinix --dry-run` says what the controller then does, and writes nothing.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use lbsim::{Context, Scenario, Simulation};
use tokio::time::{sleep, timeout};

use crate::wrong::{Flaw, host, ours};

const PHASE: Duration = Duration::from_secs(100);
const SERVICES: &str = "{service: {name: kept, ports: [80]}}, {service: {name: deleted, ports: [80]}}, \
    {service: {name: forced, ports: [80]}}";
const CHANGES: &str = "{delete: service/deleted}, \
    {patch: {object: service/forced, merge: {metadata: {finalizers: null}}}}, {delete: service/forced}, \
    {service: {name: new, ports: [80]}}";

/// The controller serves `SERVICES` and stops. Then come `CHANGES` and `more`, the dry run, the controller again, and
/// `then`. Returns what the dry run printed, having checked it against what the controller then did.
fn dry_run(mode: &str, more: &str, then: &str) -> String {
    let scenario = Scenario::from_yaml(&format!(
        "provider: equinix\nnodes: 1\ncontroller: {{env: {{METAL_LOAD_BALANCER: '{mode}'}}}}\n\
         steps: [{SERVICES}, settle, {{wait: 100s}}, {{mark: stopped}}, {CHANGES}, {more}, {{wait: 130s}}, \
         {{expect: {{requests: WRITE /metal/**, since: stopped, count: 0}}}}, \
         {{expect: {{requests: WRITE /v1/**, since: stopped, count: 0}}}}, \
         {{expect: {{requests: WRITE /**, api: kubernetes, since: stopped, count: 0}}}}, \
         {{wait: 100s}}, settle, {then}]"
    ));
    let printed = Arc::new(Mutex::new(String::new()));
    let output = printed.clone();
    let controller = Simulation::of(move |context: Context| {
        let (mut dry, output) = (host(&context, Flaw::default()), output.clone());
        dry.args.push("--dry-run".into());
        dry.output = Arc::new(move |line| output.lock().unwrap().extend([line, "\n"]));
        async move {
            timeout(PHASE, ours(context.clone(), Flaw::default())).await.unwrap_err();
            sleep(PHASE).await;
            lbsim_controller::run("equinix", dry).await?;
            sleep(PHASE).await;
            ours(context, Flaw::default()).await
        }
    });
    let outcome = controller.run(&scenario.unwrap(), 1);
    outcome.assert_passed();
    let (printed, timeline) = (printed.lock().unwrap().clone(), outcome.timeline());
    assert_done(&printed, timeline.rsplit_once("acquired the Lease").unwrap().1);
    printed
}

/// The log has the same actions for each Service, in the same order. It has more only if the dry run said so.
fn assert_done(printed: &str, log: &str) {
    const NO_ACTIONS: [&str; 7] =
        ["set ", "remove annotation", "patch the Service", "empty the status", "warn:", "refuse:", "then "];
    for block in printed.replace("\n  ", "\t").lines().filter(|block| !block.starts_with("dry run:")) {
        let (title, steps) = block.split_once(':').unwrap();
        let (kind, name) = title.rsplit_once(' ').unwrap();
        let field = format!(" {}={name}", kind.replace(' ', "_"));
        let logged = log.lines().filter_map(|line| line.split_once("INFO ")?.1.strip_suffix(&field));
        let mut done: Vec<_> = logged.collect();
        let is_action = |step: &&str| !NO_ACTIONS.iter().any(|start| step.starts_with(start));
        let planned: Vec<_> = steps.split('\t').skip(1).filter(is_action).collect();
        // An orphan's mark has the time at which it was first seen, and its release comes later.
        if steps.contains("\tthen ") || kind == "former service" {
            done.truncate(planned.len());
        }
        let timeless = |steps: Vec<&str>| -> Vec<String> {
            steps.iter().map(|step| step.split("lbsim-orphaned=").next().unwrap().into()).collect()
        };
        assert_eq!(timeless(planned), timeless(done), "{title} in:\n{printed}\n{log}");
    }
}

#[track_caller]
fn assert_says(printed: &str, parts: &[&str]) {
    for part in parts {
        assert!(printed.contains(part), "{part:?} is not in:\n{printed}");
    }
}

#[test]
fn it_names_each_address_that_would_be_reserved_or_released() {
    let invalid = "{service: {name: bad, ports: [80], spec: {loadBalancerIP: x}}}";
    for mode in ["metallb:///", "metallb:///?crdConfiguration=true", "kube-vip://"] {
        let printed = dry_run(mode, invalid, "{expect: {cloud: ips, count: 2}}");
        assert_says(
            &printed,
            &[
                "service default/kept: no change\n",
                "  release 198.51.100.",
                "service default/new:\n  reserve an address in metro da\n",
                "service default/bad:\n  refuse: spec.loadBalancerIP is \"x\"",
                "It is kept until",
                "looked at 4 Service(s) and wrote nothing",
            ],
        );
        assert_eq!(printed.matches("  release ").count(), 1, "{printed}");
    }
}

#[test]
fn it_names_each_change_to_a_managed_load_balancer() {
    let renumbered = "{service: {name: kept, ports: [443]}}";
    let printed = dry_run("emlb:///da", renumbered, "{expect: {cloud: load-balancers, count: 2}}");
    assert_says(
        &printed,
        &[
            "  create port 443/tcp, adding origins [192.0.2.",
            "service default/deleted:\n  empty the status\n  delete load balancer loadbal-",
            "service default/new:\n  create a load balancer in da\n  then plan the rest",
            "It is kept until",
        ],
    );
    let deletions =
        ["load balancer", "port", "pool"].map(|kind| printed.matches(&format!("delete {kind} ")).count());
    assert_eq!(deletions, [1, 1, 2], "{printed}");
}
