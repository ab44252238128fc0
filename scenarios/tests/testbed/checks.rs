//! Each check fails on a controller that is wrong in that way, and holds for ours on the same scenario.

use std::time::Duration;

use http::Method;
use lbsim::{Context, Scenario, Simulation};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::wrong::{Flaw, assert_caught, delete_first_balancer, first, flawed, sabotaged, send};

const WEB: &str = "{service: {name: web, ports: [80]}}";
const WEB_PATH: &str = "/api/v1/namespaces/default/services/web";
const INVALID: &str =
    "{service: {name: bad, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-ip-mode: x}}}";

fn scenario(steps: &str) -> Scenario {
    Scenario::from_yaml(&format!("provider: cloudscale\nsteps: [{steps}]")).unwrap()
}

async fn retag_every(period: Duration, context: Context) {
    let balancer = first(&context, "/v1/load-balancers").await;
    let tags = send(&context, Method::GET, &balancer, Value::Null).await["tags"].take();
    loop {
        send(&context, Method::PATCH, &balancer, json!({ "tags": tags })).await;
        sleep(period).await;
    }
}

#[test]
fn foreign_untouched_catches_a_write_to_what_others_made() {
    let theirs =
        scenario("{cloud: {create: load-balancers, with: {name: theirs, flavor: lb-standard, zone: rma1}}}");
    assert_caught("foreign-untouched", "deleted load-balancers/", &sabotaged(delete_first_balancer), &theirs);

    let adds_a_pool = sabotaged(|context| async move {
        let balancer = first(&context, "/v1/load-balancers").await;
        let pool = json!({ "name": "p", "algorithm": "round_robin", "protocol": "tcp", "load_balancer": balancer.rsplit('/').next() });
        send(&context, Method::POST, "/v1/load-balancers/pools", pool).await;
    });
    assert_caught("foreign-untouched", "wrote pools/", &adds_a_pool, &theirs);

    let classed =
        scenario("{service: {name: web, ports: [80], spec: {loadBalancerClass: example.com/other}}}");
    let ignores_class =
        flawed(Flaw { misreads: Some(("loadBalancerClass".into(), "x".into())), ..Flaw::default() });
    assert_caught("foreign-untouched", "service web is not the controller's", &ignores_class, &classed);
}

#[test]
fn address_exclusive_catches_one_address_on_two_services() {
    let copies_status = sabotaged(|context| async move {
        let status = send(&context, Method::GET, WEB_PATH, Value::Null).await["status"].take();
        send(
            &context,
            Method::PATCH,
            "/api/v1/namespaces/default/services/bad/status",
            json!({ "status": status }),
        )
        .await;
    });
    assert_caught(
        "address-exclusive",
        "both web and bad",
        &copies_status,
        &scenario(&format!("{WEB}, {INVALID}")),
    );
}

#[test]
fn address_stable_catches_a_replaced_load_balancer() {
    assert_caught("address-stable", "service web keeps", &sabotaged(delete_first_balancer), &scenario(WEB));
}

#[test]
fn node_kept_catches_the_deletion_of_a_node_with_a_server() {
    let deletes_a_node = sabotaged(|context| async move {
        send(&context, Method::DELETE, "/api/v1/nodes/node-2", Value::Null).await;
    });
    assert_caught("node-kept", "node-2", &deletes_a_node, &scenario("{node: {stop: node-2}}"));
}

#[test]
fn no_crash_catches_an_exit_and_a_panic() {
    assert_caught(
        "no-crash",
        "exited: gave up",
        &Simulation::of(|_| async { Err("gave up".into()) }),
        &scenario(WEB),
    );
    assert_caught("no-crash", "panicked: oops", &sabotaged(|_| async { panic!("oops") }), &scenario(WEB));
}

#[test]
fn served_catches_what_is_missing() {
    for (part, saying) in [
        ("members", "has a listener"),
        ("/web/status", "in its status"),
        ("/nodes/", "node node-1 is initialised"),
    ] {
        let method = if part == "members" { Method::POST } else { Method::PATCH };
        let controller = flawed(Flaw { never_sends: Some((method, part)), ..Flaw::default() });
        assert_caught("served", saying, &controller, &scenario(WEB));
    }
}

#[test]
fn served_catches_each_setting_that_is_ignored() {
    let server = "{expect: {cloud: servers, save: s}}, {cloud: {create: floating-ips, with: {ip_version: 4, region: rma}, save: f}}";
    let settings = [
        ("name", "shop"),
        ("floating-ips", r#"["${f.network}"]"#),
        ("pool-algorithm", "source_ip"),
        ("pool-protocol", "proxyv2"),
        ("force-hostname", "web.example"),
        ("ip-mode", "VIP"),
        ("health-monitor-delay-s", "5"),
        ("health-monitor-timeout-s", "2"),
        ("health-monitor-up-threshold", "5"),
        ("health-monitor-down-threshold", "5"),
        ("health-monitor-type", "http"),
        ("health-monitor-http", r#"{"url_path": "/up"}"#),
        ("listener-allowed-cidrs", r#"["192.0.2.0/24"]"#),
        ("timeout-client-data-ms", "7"),
        ("timeout-member-connect-ms", "7"),
        ("timeout-member-data-ms", "7"),
        ("listener-allowed-subnets", r#"["${s.interfaces.1.addresses.0.subnet.uuid}"]"#),
        ("node-selector", "kubernetes.io/hostname=a"),
    ];
    let annotations: serde_json::Map<_, _> =
        settings.iter().map(|(suffix, value)| (key(suffix), json!(value))).collect();
    let service = json!({ "service": { "name": "web", "ports": [80], "annotations": annotations } });
    let nodes = "[{name: a, private-networks: 2}, {name: b}]";
    for (suffix, _) in settings {
        let mut service = service.clone();
        if suffix == "ip-mode" {
            service["service"]["annotations"][key("force-hostname")] = "".into();
        }
        let scenario = Scenario::from_yaml(&format!(
            "provider: cloudscale\nnodes: {nodes}\nsteps: [{server}, {service}]"
        ));
        let (check, words) = if suffix == "listener-allowed-cidrs" {
            ("restricted", "admits only")
        } else {
            ("served", "service web has")
        };
        assert_caught(check, words, &ignoring(suffix), &scenario.unwrap());
    }
}

#[test]
fn ignoring_any_annotation_fails_its_library_scenario() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/library/cloudscale")).unwrap();
    let mut tried = 0;
    for path in files.map(|file| file.unwrap().path()) {
        let Some(suffix) = path.file_stem().unwrap().to_str().unwrap().strip_prefix("annotation-") else {
            continue;
        };
        // A flawed copy of our controller would be skipped as someone else's.
        let text = std::fs::read_to_string(&path).unwrap().replace("\nrequires:", "\n#");
        let scenario = Scenario::from_yaml(&text).unwrap();
        flawed(Flaw::default()).run(&scenario, 1).assert_passed();
        assert!(ignoring(suffix).run(&scenario, 1).failure().is_some(), "{suffix} can be ignored");
        tried += 1;
    }
    assert_eq!(tried, 24);
}

fn key(suffix: &str) -> String {
    format!("k8s.cloudscale.ch/loadbalancer-{suffix}")
}

fn ignoring(suffix: &str) -> Simulation {
    flawed(Flaw { misreads: Some((format!("\"{}\"", key(suffix)), "\"ignored\"".into())), ..Flaw::default() })
}

#[test]
fn no_leak_catches_a_stray_and_a_duplicate() {
    async fn create(context: Context, tags: Value) {
        let balancer = json!({ "name": "extra", "flavor": "lb-standard", "zone": "rma1", "tags": tags });
        send(&context, Method::POST, "/v1/load-balancers", balancer).await;
    }
    let scenario = scenario(&format!("{WEB}, {{wait: 2m}}"));
    assert_caught("no-leak", "serves none", &sabotaged(|context| create(context, json!({}))), &scenario);
    let duplicates = sabotaged(|context| async move {
        let uid = send(&context, Method::GET, WEB_PATH, Value::Null).await["metadata"]["uid"].take();
        create(context, json!({ "for": uid })).await;
    });
    assert_caught("no-leak", "one load balancer for service web", &duplicates, &scenario);
    let reserves = sabotaged(|context| async move {
        send(&context, Method::POST, "/v1/floating-ips", json!({ "ip_version": 4 })).await;
    });
    assert_caught("no-leak", "each floating IP", &reserves, &scenario);
    let attaches_unasked = sabotaged(|context| async move {
        let balancer = first(&context, "/v1/load-balancers").await;
        let ip = json!({ "ip_version": 4, "load_balancer": balancer.rsplit('/').next() });
        send(&context, Method::POST, "/v1/floating-ips", ip).await;
    });
    assert_caught("no-leak", "each floating IP", &attaches_unasked, &scenario);
}

#[test]
fn foreign_untouched_catches_taking_a_floating_ip_that_another_class_lists() {
    let takes = sabotaged(|context| async move {
        let balancer = first(&context, "/v1/load-balancers").await;
        let all = send(&context, Method::GET, "/v1/floating-ips", Value::Null).await;
        let path =
            format!("/v1/floating-ips/{}", all[0]["network"].as_str().unwrap().trim_end_matches("/32"));
        send(&context, Method::PATCH, &path, json!({ "load_balancer": balancer.rsplit('/').next() })).await;
    });
    let theirs = r#"{cloud: {create: floating-ips, with: {ip_version: 4, region: rma}, save: ip}},
        {service: {name: other, ports: [80], spec: {loadBalancerClass: example.com/other},
            annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}}"#;
    assert_caught("foreign-untouched", "wrote floating-ips/", &takes, &scenario(&format!("{WEB}, {theirs}")));
}

#[test]
fn deletes_finish_catches_a_finalizer_that_stays() {
    let never_deletes = flawed(Flaw { never_sends: Some((Method::DELETE, "/v1/")), ..Flaw::default() });
    assert_caught(
        "deletes-finish",
        "it waits on",
        &never_deletes,
        &scenario(&format!("{WEB}, settle, {{delete: service/web}}")),
    );
}

#[test]
fn explained_catches_silence() {
    let silent = flawed(Flaw { never_sends: Some((Method::POST, "/events")), ..Flaw::default() });
    assert_caught("explained", "loadbalancer-ip-mode", &silent, &scenario(INVALID));
}

#[test]
fn quiet_catches_a_write_each_period() {
    let rewrites = sabotaged(|context| retag_every(Duration::from_secs(60), context));
    assert_caught("quiet", "PATCH /v1/load-balancers/", &rewrites, &scenario(WEB));
    let after_a_fault = scenario(&format!("{{fault: {{effect: 503}}}}, {WEB}, settle"));
    assert_caught("quiet", "PATCH /v1/load-balancers/", &rewrites, &after_a_fault);
}

#[test]
fn a_controller_that_never_rests_does_not_settle() {
    let restless = sabotaged(|context| retag_every(Duration::from_secs(2), context));
    assert_caught("settles", "idle", &restless, &scenario(&format!("{WEB}, {{wait: 2m}}")));
}

#[test]
fn no_spin_catches_a_loop_of_requests_in_which_no_time_passes() {
    let polls = sabotaged(|context| async move {
        loop {
            send(&context, Method::GET, "/v1/servers", Value::Null).await;
        }
    });
    let instant =
        Scenario::from_yaml("{provider: cloudscale, cloud: {latency: 0s}, steps: [settle]}").unwrap();
    assert_caught("no-spin", "60.000s  GET /v1/servers", &polls, &instant);
}

#[test]
fn no_spin_catches_a_controller_that_holds_its_thread() {
    let blocks = sabotaged(|_| async { std::thread::sleep(Duration::from_secs(3600)) });
    assert_caught("no-spin", "kept its thread busy", &blocks, &scenario("settle"));
}

#[test]
fn keep_catches_a_gap_that_is_repaired_later() {
    let drops_a_listener = sabotaged(|context| async move {
        send(&context, Method::DELETE, &first(&context, "/v1/load-balancers/listeners").await, Value::Null)
            .await;
    });
    let kept = scenario(&format!("{WEB}, {{keep: {{service: web, port: 80}}}}"));
    assert_caught("uninterrupted", "port 80 reaches a node at all times", &drops_a_listener, &kept);
}

#[test]
fn steps_that_do_not_hold_fail_the_run() {
    let cases = [
        ("fault-fired", "{fault: {request: DELETE /v1/load-balancers/*, effect: 503}}, settle"),
        ("step", "{expect: {cloud: listeners, count: 2, within: 1m}}"),
        ("step", "{expect: {cloud: listeners, count: 0, for: 1m}}"),
        ("step", "{expect: {object: service/web, absent: true, within: 1m}}"),
        ("step", "{expect: {event: service/web, type: Warning, within: 1m}}"),
        ("step", "{expect: {log: no such line, within: 1m}}"),
        ("step", "settle, {expect: {requests: POST /v1/load-balancers, count: 0}}"),
        ("step", "{connect: {service: web, port: 80, reaches: [node-1], within: 1m}}"),
        ("step", "{cloud: {delete: pools, matches: {name: other}}}"),
        ("step", "{patch: {object: service/web, merge: {spec: {type: Nonsense}}}}"),
    ];
    for (check, steps) in cases {
        let outcome = Simulation::new().run(&scenario(&format!("{WEB}, {steps}")), 1);
        assert_eq!(
            outcome.failure().map(|failure| failure.check.as_str()),
            Some(check),
            "{steps}: {outcome}"
        );
    }
}

#[test]
fn expect_failure_passes_only_on_that_check() {
    let expecting = |check| {
        Scenario::from_yaml(&format!("{{provider: cloudscale, expect-failure: {check}, steps: [{WEB}]}}"))
    };
    let wrong = sabotaged(delete_first_balancer);
    assert!(wrong.run(&expecting("address-stable").unwrap(), 1).passed());
    assert!(!wrong.run(&expecting("no-leak").unwrap(), 1).passed());
    assert!(!Simulation::new().run(&expecting("address-stable").unwrap(), 1).passed());
}

#[test]
fn address_stable_catches_a_new_address_behind_a_hostname_and_one_long_after_drift() {
    let named = "{service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-force-hostname: a.example}}}";
    assert_caught("address-stable", "service web keeps", &sabotaged(delete_first_balancer), &scenario(named));
    let waits = sabotaged(|context| async {
        sleep(Duration::from_secs(600)).await;
        delete_first_balancer(context).await;
    });
    let drifts =
        scenario(&format!("{WEB}, settle, {{cloud: {{delete: load-balancers}}}}, settle, {{wait: 12m}}"));
    assert_caught("address-stable", "service web keeps", &waits, &drifts);
}

#[test]
fn served_catches_a_node_with_the_wrong_zone_or_address() {
    for (text, as_if, saying) in [("rma1", "lpg1", "zone"), ("198.19.0.2", "198.19.0.99", "198.19.0.2")] {
        let misreads = flawed(Flaw { misreads: Some((text.into(), as_if.into())), ..Flaw::default() });
        assert_caught("served", saying, &misreads, &scenario("settle"));
    }
}
