//! The checks on traffic fail on a controller that is wrong in that way, and `keep` measures what it says.

use std::fs;
use std::time::Duration;

use http::Method;
use lbsim::{Context, Scenario, Simulation};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::authoring::lbsim;
use crate::wrong::{Flaw, assert_caught, first, flawed, flawed_and_sabotaged, sabotaged, send};

const WEB: &str = "{service: {name: web, ports: [80]}}";
const OFFICE_ONLY: &str =
    "{service: {name: web, ports: [80], spec: {loadBalancerSourceRanges: [192.0.2.0/24]}}}";
const INVALID: &str =
    "{service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-pool-algorithm: x}}}";
const LISTENERS: &str = "/v1/load-balancers/listeners";

fn scenario(head: &str, steps: &[&str]) -> Scenario {
    Scenario::from_yaml(&format!("{head}\nsteps: [{}]", steps.join(", "))).unwrap()
}

fn cloudscale(steps: &[&str]) -> Scenario {
    scenario("provider: cloudscale", steps)
}

fn misreading(text: &str) -> Simulation {
    flawed(Flaw { misreads: Some((text.into(), "ignored".into())), ..Flaw::default() })
}

/// It builds a load balancer, and from then on sends no such request.
fn later_never(method: Method, part: &'static str) -> Simulation {
    flawed(Flaw { never_sends: Some((method, part)), after: Duration::from_secs(60), ..Flaw::default() })
}

async fn warn(context: Context) {
    let service = send(&context, Method::GET, "/api/v1/namespaces/default/services/web", Value::Null).await;
    let about = json!({ "kind": "Service", "namespace": "default", "name": "web", "uid": service["metadata"]["uid"] });
    let event = json!({
        "metadata": { "name": "vague" }, "involvedObject": about,
        "type": "Warning", "reason": "Failed", "message": "something went wrong",
    });
    send(&context, Method::POST, "/api/v1/namespaces/default/events", event).await;
}

#[test]
fn reachable_catches_members_that_an_invalid_annotation_freezes() {
    let rollout =
        [WEB, "{wait: 90s}", INVALID, "{node: {add: node-2}}", "settle", "{node: {remove: node-1}}"];
    let rollout = scenario("provider: cloudscale\nnodes: 1", &rollout);
    assert_caught("reachable", "port 80 of service web", &later_never(Method::POST, "/members"), &rollout);
}

#[test]
fn reachable_catches_an_address_that_no_node_announces() {
    let renamed =
        "provider: equinix\nnodes: [{name: a.example.com, labels: {kubernetes.io/hostname: short}}]";
    let goes_by_name =
        flawed(Flaw { misreads: Some(("\"short\"".into(), "\"a.example.com\"".into())), ..Flaw::default() });
    assert_caught("reachable", "no node announces", &goes_by_name, &scenario(renamed, &[WEB]));
}

#[test]
fn restricted_catches_ranges_that_are_ignored_on_a_new_service_and_after_an_edit() {
    let ignores = misreading("loadBalancerSourceRanges");
    for steps in [&[OFFICE_ONLY][..], &[WEB, "settle", OFFICE_ONLY]] {
        assert_caught("restricted", "admits only its source ranges", &ignores, &cloudscale(steps));
    }
}

#[test]
fn restricted_catches_a_port_that_is_open_for_a_moment() {
    let opens = sabotaged(|context| async move {
        let listener = first(&context, LISTENERS).await;
        for ranges in [json!([]), json!(["192.0.2.0/24"])] {
            send(&context, Method::PATCH, &listener, json!({ "allowed_cidrs": ranges })).await;
        }
    });
    assert_caught("restricted", "reaches node-1", &opens, &cloudscale(&[OFFICE_ONLY, "{wait: 2m}"]));
}

#[test]
fn restricted_catches_a_private_service_on_a_public_address() {
    let private = r#"{expect: {cloud: servers, save: s}}, {service: {name: web, ports: [80], annotations: {
        k8s.cloudscale.ch/loadbalancer-vip-addresses: '[{"subnet": "${s.interfaces.1.addresses.0.subnet.uuid}"}]'}}}"#;
    assert_caught(
        "restricted",
        "is private",
        &misreading("loadbalancer-vip-addresses"),
        &cloudscale(&[private]),
    );
}

#[test]
fn no_outage_catches_a_gap_that_is_repaired_later_also_for_an_invalid_service() {
    let drops_a_listener = sabotaged(|context| async move {
        send(&context, Method::DELETE, &first(&context, LISTENERS).await, Value::Null).await;
    });
    for steps in [&[WEB, "{wait: 2m}"][..], &[WEB, "settle", INVALID, "{wait: 2m}"]] {
        assert_caught("no-outage", "no listener on 80/tcp", &drops_a_listener, &cloudscale(steps));
    }
}

#[test]
fn no_outage_catches_a_withdrawn_announcement() {
    let empties = sabotaged(|context| async move {
        let path = "/api/v1/namespaces/metallb-system/configmaps/config";
        // MetalLB would refuse a text without the pool.
        let config = "address-pools: [{name: all, protocol: bgp, addresses: [198.51.100.0/24]}]";
        send(&context, Method::PATCH, path, json!({ "data": { "config": config } })).await;
    });
    assert_caught(
        "no-outage",
        "no node announces",
        &empties,
        &scenario("provider: equinix", &[WEB, "{wait: 2m}"]),
    );
}

#[test]
fn an_exemption_ends_when_its_cause_has_settled() {
    let drops_a_listener = sabotaged(|context| async move {
        tokio::time::sleep(Duration::from_secs(600)).await;
        send(&context, Method::DELETE, &first(&context, LISTENERS).await, Value::Null).await;
    });
    let drifts = cloudscale(&[WEB, "settle", "{cloud: {delete: listeners}}", "settle", "{wait: 12m}"]);
    assert_caught("no-outage", "no listener", &drops_a_listener, &drifts);
}

#[test]
fn explained_catches_a_needless_warning_and_one_that_hides_the_cause() {
    assert_caught("explained", "has none", &sabotaged(warn), &cloudscale(&[WEB, "{wait: 2m}"]));
    let is_vague =
        flawed_and_sabotaged(Flaw { never_sends: Some((Method::POST, "/events")), ..Flaw::default() }, warn);
    assert_caught("explained", "something went wrong", &is_vague, &cloudscale(&[INVALID]));
}

/// The monitor takes a stopped node out of rotation after a few seconds.
fn losing_a_node(nodes: usize, budgets: &str) -> String {
    let keep = format!("{{keep: {{service: web, port: 80, {budgets}}}}}");
    let outage = "{node: {stop: node-1}}, {wait: 20s}, {node: {start: node-1}}";
    format!("provider: cloudscale\nnodes: {nodes}\nsteps: [{WEB}, settle, {keep}, {outage}]")
}

#[test]
fn keep_fails_beyond_each_budget_and_only_then() {
    let cases = [
        (3, "", true),
        (3, "degraded: 30s", true),
        (3, "degraded: 1s", false),
        (3, "degraded: 0s", false),
        (1, "", false),
        (1, "downtime: 10s", false),
        (1, "downtime: 2m", true),
    ];
    for (nodes, budgets, holds) in cases {
        let outcome = Simulation::new().run(&Scenario::from_yaml(&losing_a_node(nodes, budgets)).unwrap(), 1);
        let check = outcome.failure().map(|failure| failure.check.as_str());
        assert_eq!(check, (!holds).then_some("uninterrupted"), "{nodes} nodes, {budgets}: {outcome}");
    }
}

#[test]
fn reports_give_the_seconds_that_each_port_lost() {
    let folder = tempdir().unwrap();
    for (name, nodes) in [("some.yaml", 3), ("all.yaml", 1)] {
        fs::write(folder.path().join(name), losing_a_node(nodes, "downtime: 1h")).unwrap();
    }
    let printed = lbsim(&folder, "run some.yaml all.yaml --json", 0);
    let report: Value = serde_json::from_str(printed.lines().next().unwrap()).unwrap();
    let seconds = |run: usize, key: &str| report["traffic"][run][key].as_f64().unwrap();
    assert_eq!(
        (&report["traffic"][0]["service"], &report["traffic"][0]["port"]),
        (&json!("web"), &json!(80))
    );
    assert!(
        seconds(0, "down_seconds") == 0.0 && (4.0..8.0).contains(&seconds(0, "degraded_seconds")),
        "{report}"
    );
    assert!((20.0..40.0).contains(&seconds(1, "down_seconds")), "{report}");
    assert!(printed.contains(&format!("web port 80: {:.1}s down", seconds(1, "down_seconds"))), "{printed}");
}

#[test]
fn each_use_of_an_exemption_is_counted() {
    let folder = tempdir().unwrap();
    let story =
        format!("{{provider: cloudscale, steps: [{WEB}, settle, cloud: {{delete: load-balancers}}]}}");
    fs::write(folder.path().join("story.yaml"), story).unwrap();
    let printed = lbsim(&folder, "run story.yaml --seeds 3 --json", 0);
    let report: Value = serde_json::from_str(printed.lines().next().unwrap()).unwrap();
    // Each run loses an IPv4 and an IPv6 address.
    assert_eq!(report["exemptions"]["address-stable"], json!({ "drift": 6 }));
    assert!(printed.contains("exempt from address-stable: 6 drift"), "{printed}");
}
