//! The nodeport updater beside a controller: each of its checks fails on an updater that is wrong in that way.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request};
use http_body_util::{BodyExt, Full};
use lbsim::{BoxError, Context, Exploration, Scenario, Simulation};
use lbsim_controller::{Clock, Host, HttpService};
use serde_json::{Value, json};
use tower::{ServiceExt, service_fn};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use crate::wrong::send;

const FRONT: &str = "{service: {name: edge/front, ports: [443]}}";
const FRONT_PATH: &str = "/api/v1/namespaces/edge/services/front";

fn source(name: &str, spec: &str) -> String {
    format!(
        "{{service: {{name: {name}, annotations: {{nodeport-proxy.k8s.io/expose: 'true'}}, spec: {spec}}}}}"
    )
}

fn exposed(name: &str, node_port: u16) -> String {
    source(name, &format!("{{type: NodePort, ports: [{{port: 80, nodePort: {node_port}}}]}}"))
}

fn scenario(steps: &[&str]) -> Scenario {
    let head = "provider: cloudscale\nnodeport: {args: [-lb-namespace=edge, -lb-name=front]}";
    Scenario::from_yaml(&format!("{head}\nsteps: [{}]", steps.join(", "))).unwrap()
}

fn two_sources() -> Scenario {
    scenario(&[FRONT, &exposed("a", 30_001), "settle", &exposed("b", 30_002)])
}

/// Our updater, with `tamper` applied to each Service that it writes.
async fn ours(context: Context, tamper: fn(&mut Value)) -> Result<(), BoxError> {
    let cluster = context.kubernetes();
    let kubernetes = service_fn(move |request: Request<kube::client::Body>| {
        let cluster = cluster.clone();
        async move {
            let (head, body) = request.into_parts();
            let mut body = body.collect().await?.to_bytes();
            if head.method == Method::PUT {
                let mut service = serde_json::from_slice(&body)?;
                tamper(&mut service);
                body = service.to_string().into();
            }
            cluster.oneshot(Request::from_parts(head, Full::new(body))).await
        }
    });
    let clock = context.clone();
    let host = Host {
        kube: kube::Client::new(kubernetes, "default"),
        lease_thread: None,
        http: HttpService::new(service_fn(|_: Request<Bytes>| async { Err("there is no cloud".into()) })),
        clock: Clock::new(move || clock.now().try_into().unwrap()),
        seed: context.seed(),
        hostname: context.hostname().into(),
        args: context.args().into(),
        env: context.env().clone(),
        output: Arc::new(|_| {}),
        shutdown: Default::default(),
        metrics: Default::default(),
    };
    Ok(lbsim_controller::run("nodeport", host).await?)
}

fn tampering(tamper: fn(&mut Value)) -> Simulation {
    Simulation::new().with_nodeport(move |context| ours(context, tamper))
}

/// After a minute, the front Service is read, changed by `edit` and written back.
fn rewriting(edit: fn(&mut Value)) -> Simulation {
    Simulation::new().with_nodeport(move |context: Context| async move {
        let later = async {
            tokio::time::sleep(Duration::from_secs(60)).await;
            let mut front = send(&context, Method::GET, FRONT_PATH, Value::Null).await;
            edit(&mut front);
            send(&context, Method::PUT, FRONT_PATH, front).await;
        };
        tokio::join!(ours(context.clone(), |_| {}), later).0
    })
}

fn ports(service: &mut Value) -> &mut Vec<Value> {
    service["spec"]["ports"].as_array_mut().unwrap()
}

#[track_caller]
fn assert_caught(check: &str, saying: &str, updater: &Simulation, scenario: &Scenario) {
    tampering(|_| {}).run(scenario, 1).assert_passed();
    let outcome = updater.run(scenario, 1);
    let failure = outcome.failure().unwrap_or_else(|| panic!("{outcome}"));
    assert!(failure.check == check && failure.message.contains(saying), "{outcome}");
}

#[test]
fn front_exact_catches_a_port_that_is_missing_or_extra() {
    let idle = Simulation::new().with_nodeport(|context: Context| async move {
        send(&context, Method::GET, "/api/v1/services", Value::Null).await;
        std::future::pending().await
    });
    let found = "missing: 30001/TCP to 30001, 8002/TCP to 8002; extra: 443/TCP to 443";
    assert_caught("front-exact", found, &idle, &two_sources());

    let goes_deaf = Simulation::new().with_nodeport(|context| async {
        let _ = tokio::time::timeout(Duration::from_secs(3), ours(context, |_| {})).await;
        std::future::pending().await
    });
    let withdrawn = scenario(&[FRONT, &exposed("a", 30_001), "settle", "{delete: service/a}"]);
    assert_caught("front-exact", "missing: none; extra: 30001/TCP", &goes_deaf, &withdrawn);
}

#[test]
fn front_stable_catches_a_new_node_port_and_a_needless_closing() {
    let renames = rewriting(|front| ports(front)[0] = json!({ "name": "renamed", "port": 30_001 }));
    assert_caught("front-stable", "the updater made it", &renames, &two_sources());

    let closes = rewriting(|front| ports(front).retain(|port| port["port"] != 30_001));
    assert_caught("front-stable", "closed it, although it is exposed", &closes, &two_sources());
}

#[test]
fn front_only_catches_another_field_and_another_object() {
    let sticks = tampering(|front| front["spec"]["sessionAffinity"] = "ClientIP".into());
    assert_caught("front-only", "it changed /spec/sessionAffinity", &sticks, &two_sources());

    let marks_source = Simulation::new().with_nodeport(|context: Context| async move {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let mark = json!({ "metadata": { "labels": { "exposed": "yes" } } });
        send(&context, Method::PATCH, "/api/v1/namespaces/default/services/a", mark).await;
        std::future::pending().await
    });
    assert_caught("front-only", "PATCH /api/v1/namespaces/default/services/a", &marks_source, &two_sources());
}

#[test]
fn front_no_churn_catches_a_write_that_repeats_or_reorders() {
    assert_caught("front-no-churn", "changed nothing", &rewriting(|_| {}), &two_sources());
    assert_caught(
        "front-no-churn",
        "the same ports",
        &rewriting(|front| ports(front).reverse()),
        &two_sources(),
    );
}

#[test]
fn skip_logged_catches_silence_whatever_the_controller_logs() {
    let mute =
        Simulation::new().with_nodeport(|context| ours(context, |_| {}).with_subscriber(NoSubscriber::new()));
    let balanced = scenario(&[FRONT, &source("shop/web", "{ports: [{port: 80}]}")]);
    assert_caught("skip-logged", "because its type is LoadBalancer", &mute, &balanced);
}

#[test]
fn a_fault_strikes_one_process_and_only_the_controllers_requests_are_counted() {
    let fault = |process| {
        format!("{{fault: {{process: {process}, api: kubernetes, request: PUT /api/v1/**, effect: 503}}}}")
    };
    let uncounted = "{expect: {api: kubernetes, requests: PUT /api/v1/**, count: 0}}";
    let outcome = Simulation::new().run(&scenario(&[&fault("nodeport"), FRONT, "settle", uncounted]), 1);
    outcome.assert_passed();
    assert!(outcome.trace().contains(r#""process":"nodeport-1.1""#));
    let outcome = Simulation::new().run(&scenario(&[&fault("controller"), FRONT, "settle"]), 1);
    assert_eq!(outcome.failure().unwrap().check, "fault-fired");
}

#[test]
fn a_port_closes_even_when_no_node_port_is_left_to_open_another() {
    // With the front's two ports and the two sources', these fill the range.
    let ports: Vec<Value> =
        (1..=2764).map(|port| json!({ "name": format!("p{port}"), "port": port })).collect();
    let filler = |(index, ports): (usize, &[Value])| {
        json!({ "service": { "name": format!("filler-{index}"), "spec": { "type": "NodePort", "ports": ports } } })
            .to_string()
    };
    let fillers = Vec::from_iter(ports.chunks(50).enumerate().map(filler)).join(", ");
    let unexposed = "{service: {name: b, spec: {type: NodePort, ports: [{port: 80, nodePort: 30002}]}}}";
    let withdraw = "{patch: {object: service/a, merge: {metadata: {annotations: null}}}}";
    let (first, second) = (exposed("a", 30_001), exposed("b", 30_002));
    let steps =
        [FRONT, &first, unexposed, "settle", &fillers, &second, "{expect: {log: range is full}}", withdraw];
    Simulation::new().run(&scenario(&steps), 1).assert_passed();
}

#[test]
fn generated_scenarios_pass_ours_and_expose_a_wrong_updater() {
    let exploration = Exploration::cloudscale().with_nodeport();
    Simulation::new().explore(&exploration, 0..10).assert_passed();
    let forgets_node_ports =
        tampering(|front| ports(front).iter_mut().for_each(|port| drop(port["nodePort"].take())));
    let report = forgets_node_ports.explore(&exploration, 0..12);
    assert!(report.findings().iter().any(|finding| finding.failure.check == "front-stable"), "{report}");
}
