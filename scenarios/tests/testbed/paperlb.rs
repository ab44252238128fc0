//! Each of PaperLB's checks fails on a controller that is wrong in that way, and holds for ours on the same scenario.

use http::Method;
use lbsim::{Context, Scenario, Simulation};
use serde_json::{Value, json};

use crate::wrong::{Flaw, flawed, sabotaged, send};

const URL: &str = "http://updater.paperlb.invalid/api/v1/lb";
const WEB: &str = "{service: {name: web, ports: [80]}}";
const STATUS: &str = "/api/v1/namespaces/default/services/web/status";
const OBJECTS: &str = "/apis/lb.paperlb.com/v1alpha1/namespaces/default/loadbalancers";

fn scenario(steps: &str) -> Scenario {
    let spec = json!({"default": true, "host": "192.0.2.10", "httpUpdaterURL": URL, "portRange": {"low": 9000, "high": 9001}});
    let config = apply("LoadBalancerConfig", "paperlb-system", spec);
    Scenario::from_yaml(&format!("provider: paperlb\nsteps: [{config}, {steps}]")).unwrap()
}

fn apply(kind: &str, namespace: &str, spec: Value) -> Value {
    let metadata = json!({"name": "edge", "namespace": namespace});
    json!({"apply": {"apiVersion": "lb.paperlb.com/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}})
}

fn hand_written(port: u16) -> Value {
    let spec =
        json!({"httpUpdater": {"url": URL}, "port": port, "targets": [{"host": "203.0.113.1", "port": 80}]});
    apply("LoadBalancer", "default", spec)
}

#[track_caller]
fn assert_caught(check: &str, saying: &str, controller: &Simulation, steps: &str) {
    let scenario = scenario(steps);
    Simulation::new().run(&scenario, 1).assert_passed();
    let outcome = controller.run(&scenario, 1);
    let failure = outcome.failure().unwrap_or_else(|| panic!("{outcome}"));
    assert!(failure.check == check && failure.message.contains(saying), "{outcome}");
}

fn misreads(from: &str, to: &str) -> Simulation {
    flawed(Flaw { misreads: Some((from.into(), to.into())), ..Flaw::default() })
}

fn never_sends(method: Method, part: &'static str) -> Simulation {
    flawed(Flaw { never_sends: Some((method, part)), ..Flaw::default() })
}

async fn push(context: &Context, port: u16, host: &str) {
    let backend =
        json!({"backendName": "extra", "lbPort": port, "upstreamServers": [{"host": host, "port": 80}]});
    send(context, Method::POST, URL, backend).await;
}

async fn publish(context: Context, path: &str, port: u16) {
    let ingress =
        json!([{"ip": "192.0.2.10", "ipMode": "Proxy", "ports": [{"port": port, "protocol": "TCP"}]}]);
    send(&context, Method::PATCH, path, json!({"status": {"loadBalancer": {"ingress": ingress}}})).await;
}

#[test]
fn foreign_untouched_catches_the_deletion_of_a_strangers_backend() {
    let deletes = sabotaged(|context| async move {
        send(&context, Method::DELETE, URL, json!({"backendName": "theirs"})).await;
    });
    let steps = "{cloud: {create: backends, with: {backendName: theirs}}}";
    assert_caught("foreign-untouched", "theirs", &deletes, steps);
}

#[test]
fn address_exclusive_catches_one_port_in_two_statuses_or_two_backends() {
    let copies =
        sabotaged(|context| publish(context, "/api/v1/namespaces/default/services/lost/status", 9000));
    let lost = "{service: {name: lost, ports: [443], annotations: {lb.paperlb.com/config-name: missing}}}";
    assert_caught("address-exclusive", "both", &copies, &format!("{WEB}, {lost}"));

    let doubles = sabotaged(|context| async move { push(&context, 9000, "203.0.113.1").await });
    assert_caught("address-exclusive", "one backend on port 9000", &doubles, WEB);
}

#[test]
fn address_stable_catches_a_move_for_no_reason() {
    let moves = sabotaged(|context| publish(context, STATUS, 9001));
    assert_caught("address-stable", "keeps 192.0.2.10 port 9000/TCP", &moves, WEB);
}

#[test]
fn served_catches_a_file_that_nginx_rejects() {
    let unbracketed = sabotaged(|context| async move { push(&context, 7000, "2001:db8::1").await });
    assert_caught("served", "nginx can load", &unbracketed, WEB);
}

#[test]
fn served_catches_each_way_to_get_a_service_wrong() {
    for (saying, controller) in [
        ("9000 is free", never_sends(Method::POST, "/loadbalancers")),
        ("no such backend", never_sends(Method::POST, "/api/v1/lb")),
        ("it is not READY", never_sends(Method::PATCH, "/loadbalancers/web/status")),
        ("publishes 192.0.2.10 port 9000/TCP", never_sends(Method::PATCH, STATUS)),
        ("has the targets", misreads("ExternalIP", "Other")),
        ("it is at 192.0.2.10 port 8000/TCP", misreads(r#""low":9000"#, r#""low":8000"#)),
    ] {
        assert_caught("served", saying, &controller, WEB);
    }
}

#[test]
fn ip_mode_catches_one_that_is_left_to_the_api_server() {
    let forgets = Simulation::of(|context: Context| async move {
        let blind = Flaw { misreads: Some((r#""VIP""#.into(), r#""Proxy""#.into())), ..Flaw::default() };
        let later = async {
            tokio::time::sleep(std::time::Duration::from_secs(60)).await;
            let ingress = json!([{"ip": "192.0.2.10", "ports": [{"port": 9000, "protocol": "TCP"}]}]);
            send(&context, Method::PATCH, STATUS, json!({"status": {"loadBalancer": {"ingress": ingress}}}))
                .await;
        };
        tokio::join!(crate::wrong::ours(context.clone(), blind), later).0
    });
    assert_caught("ip-mode", "ipMode", &forgets, &format!("{WEB}, {{wait: 2m}}"));
}

#[test]
fn served_catches_a_hand_written_object_that_is_pushed_wrongly_or_claims_to_be() {
    assert_caught("served", "the updater has {", &misreads("7000", "7001"), &hand_written(7000).to_string());
    assert_caught(
        "served",
        "is not READY, as",
        &misreads(r#""port":0"#, r#""port":1"#),
        &hand_written(0).to_string(),
    );
}

#[test]
fn no_leak_catches_a_backend_or_an_object_that_serves_nothing() {
    let strays = sabotaged(|context| async move { push(&context, 7000, "203.0.113.1").await });
    assert_caught("no-leak", "extra at", &strays, &format!("{WEB}, {{wait: 2m}}"));

    let retyped =
        format!("{WEB}, settle, {{service: {{name: web, ports: [80], spec: {{type: ClusterIP}}}}}}");
    assert_caught("no-leak", "default_web does not", &never_sends(Method::DELETE, OBJECTS), &retyped);
}

#[test]
fn deletes_finish_catches_an_object_that_keeps_its_finalizer() {
    let steps = format!("{WEB}, settle, {{delete: service/web}}");
    assert_caught("deletes-finish", "lb-finalizer", &never_sends(Method::DELETE, "/api/v1/lb"), &steps);
}

#[test]
fn explained_catches_silence_about_a_full_range_or_an_invalid_object() {
    let silent = never_sends(Method::POST, "/events");
    assert_caught("explained", "no port is free", &silent, "{service: {name: web, ports: [80, 81, 82]}}");
    assert_caught("explained", "its spec is invalid", &silent, &hand_written(0).to_string());
}

#[test]
fn quiet_catches_pushes_that_repeat_more_often_than_the_resync() {
    let nags = sabotaged(|context| async move {
        let object = send(&context, Method::GET, &format!("{OBJECTS}/web"), Value::Null).await;
        let backend = json!({
            "backendName": "default_web", "lbPort": 9000, "lbProtocol": "TCP", "upstreamServers": object["spec"]["targets"],
            "proxyTimeoutSeconds": 0, "proxyConnectTimeoutSeconds": 0,
        });
        loop {
            send(&context, Method::POST, URL, backend.clone()).await;
            tokio::time::sleep(std::time::Duration::from_secs(10)).await;
        }
    });
    assert_caught("quiet", "/api/v1/lb", &nags, WEB);
}

/// As controller-runtime does, which reads the discovery of every API group.
#[test]
fn a_controller_leads_without_a_lease_although_it_has_discovered_them() {
    let discovers = Simulation::of(|context: Context| async move {
        send(&context, Method::GET, "/apis/coordination.k8s.io/v1", Value::Null).await;
        let mut host = crate::wrong::host(&context, Flaw::default());
        host.args.retain(|arg| arg != "--leader-elect");
        Ok(lbsim_controller::run("paperlb", host).await?)
    });
    let no_lease = "{expect: {requests: WRITE /apis/coordination.k8s.io/**, api: kubernetes, count: 0}}";
    discovers.run(&scenario(&format!("{WEB}, settle, {no_lease}")), 1).assert_passed();
}

#[test]
fn a_seed_replays_byte_for_byte() {
    let services =
        ["a", "b", "c"].map(|name| format!("{{service: {{name: {name}, ports: [80]}}}}")).join(", ");
    let faults = "{fault: {effect: lose-reply, chance: 0.3, times: always}}";
    let scenario = scenario(&format!("{faults}, {services}, {{wait: 20s}}, {{delete: service/a}}"));
    for seed in 0..10 {
        let [first, second] = [(); 2].map(|()| Simulation::new().run(&scenario, seed).trace());
        assert!(first == second, "seed {seed} diverged");
    }
}

/// It is not in the library, as a sweep would restart the controller, which then forgets the backend.
#[test]
fn an_updater_that_comes_back_loses_the_backend_of_an_object_that_was_let_go() {
    let steps = [
        WEB,
        "settle",
        "{fault: {request: DELETE /api/v1/lb, effect: 503, times: always}}",
        "{delete: loadbalancerconfig/paperlb-system/edge}",
        "{delete: service/web}",
        "{expect: {object: loadbalancer/web, absent: true, within: 70m}}",
        "{wait: 10m}",
        "{expect: {cloud: backends, count: 1}}",
        "heal",
        "{expect: {cloud: backends, count: 0}}",
    ];
    Simulation::new().run(&scenario(&steps.join(", ")), 1).assert_passed();
}
