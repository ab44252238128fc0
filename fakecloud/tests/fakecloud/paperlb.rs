//! The fake updater, and the nginx behind it.

use axum::body::{Body, to_bytes};
use http::Request;
use lbsim_fakecloud::model::cloud::{Cloud, Connection, Protocol, ServerSpec};
use lbsim_fakecloud::model::network::Network;
use lbsim_fakecloud::providers::paperlb::{BACKENDS, Paperlb, address_of};
use serde_json::{Value, json};
use tower::ServiceExt;

const URL: &str = "http://one.invalid/api/v1/lb";
const HOST: &str = "lb.example.com";
const NODE: &str = "198.18.0.1";

fn fake() -> Paperlb {
    let fake = Paperlb::new(Network::serving_every_port(), None);
    fake.add_server(&ServerSpec { name: "node".into(), zone: None, private_networks: 1 }).unwrap();
    fake.point(HOST, URL);
    fake
}

async fn send(fake: &Paperlb, method: &str, url: &str, body: impl ToString) -> (u16, String) {
    let request = Request::builder().method(method).uri(url).body(Body::from(body.to_string())).unwrap();
    let (head, body) = fake.router().oneshot(request).await.unwrap().into_parts();
    (head.status.as_u16(), String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap())
}

async fn accepts(fake: &Paperlb, method: &str, body: Value) {
    assert_eq!(send(fake, method, URL, body).await, (200, "{}".into()));
}

fn backend(name: &str, port: u16, host: &str, node_port: u16) -> Value {
    json!({"backendName": name, "lbPort": port, "upstreamServers": [{"host": host, "port": node_port}]})
}

/// The node port that a connection arrives on.
fn leads(fake: &Paperlb, port: u16, protocol: Protocol) -> Option<u16> {
    let route =
        fake.route(Connection { from: address_of("192.0.2.1"), to: address_of(HOST), port, protocol });
    route.served.first().map(|(_, port)| *port)
}

fn serving(fake: &Paperlb) -> Vec<Value> {
    fake.list(BACKENDS)
        .iter()
        .filter(|one| one["serving"] == true)
        .map(|one| one["backendName"].clone())
        .collect()
}

#[tokio::test]
async fn it_refuses_only_what_the_real_updater_does() {
    let fake = fake();
    for (method, url, body, code, start) in [
        ("POST", URL, "", 400, r#"{"err":"failed to decode request: "#),
        (
            "POST",
            URL,
            r#"{"backendName": "a", "lbPort": "80"}"#,
            400,
            r#"{"err":"failed to decode request: "#,
        ),
        (
            "POST",
            URL,
            r#"{"backendName": " "}"#,
            500,
            r#"{"err":"failed to update stream: empty backend name"}"#,
        ),
        ("DELETE", URL, "{}", 500, r#"{"err":"failed to delete stream: empty backend name"}"#),
        ("DELETE", URL, r#"{"backendName": "unknown"}"#, 200, "{}"),
        ("POST", URL, r#"{"backendName": "a", "upstreamServers": null, "extra": 1}"#, 200, "{}"),
        ("GET", URL, "", 405, ""),
        ("POST", "http://one.invalid/other", "{}", 404, "404"),
    ] {
        let (status, reply) = send(&fake, method, url, body).await;
        assert!(status == code && reply.starts_with(start), "{method} {body}: {status} {reply}");
    }
}

#[tokio::test]
async fn one_bad_file_holds_back_every_change_until_it_goes() {
    let empty = json!({"backendName": "bad", "lbPort": 1});
    for bad in [
        empty,
        backend("bad", 0, NODE, 1),
        backend("bad", 1, NODE, 0),
        backend("bad", 1, "2001:db8::1", 1),
        backend("bad", 1, "db.shop.svc", 1),
    ] {
        let fake = fake();
        accepts(&fake, "POST", backend("old", 9000, NODE, 30000)).await;
        accepts(&fake, "POST", bad).await;
        accepts(&fake, "POST", backend("new", 9001, NODE, 30001)).await;
        accepts(&fake, "DELETE", json!({"backendName": "old"})).await;
        assert_eq!([9000, 9001].map(|port| leads(&fake, port, Protocol::Tcp)), [Some(30000), None]);
        assert!(serving(&fake).is_empty());
        accepts(&fake, "DELETE", json!({"backendName": "bad"})).await;
        assert_eq!([9000, 9001].map(|port| leads(&fake, port, Protocol::Tcp)), [None, Some(30001)]);
    }
}

#[tokio::test]
async fn two_files_on_one_port_hold_back_every_change() {
    let fake = fake();
    for (name, port) in [("first", 9000), ("second", 9000), ("other", 9001)] {
        accepts(&fake, "POST", backend(name, port, NODE, 30000)).await;
    }
    assert_eq!(serving(&fake), ["first"]);
    accepts(&fake, "DELETE", json!({"backendName": "second"})).await;
    assert_eq!(serving(&fake), ["first", "other"]);
}

#[tokio::test]
async fn tcp_and_udp_may_share_a_port() {
    let fake = fake();
    fake.name_node("node", "2001:db8::1");
    let mut udp = backend("c", 9000, "[2001:db8::1]", 30002);
    udp["lbProtocol"] = json!("uDp");
    for one in [backend("a", 9000, NODE, 30000), udp] {
        accepts(&fake, "POST", one).await;
    }
    assert_eq!(serving(&fake), ["a", "c"]);
    assert_eq!(
        [Protocol::Tcp, Protocol::Udp].map(|over| leads(&fake, 9000, over)),
        [Some(30000), Some(30002)]
    );
}

#[tokio::test(start_paused = true)]
async fn a_file_that_is_written_during_a_reload_is_read_empty() {
    let (fake, pause) = (fake(), || tokio::time::sleep(std::time::Duration::from_millis(50)));
    let all = [backend("a", 9000, NODE, 30000), backend("b", 9001, NODE, 30001)];
    for one in all.iter().chain(&all) {
        accepts(&fake, "POST", one.clone()).await;
        pause().await;
    }
    for one in &all {
        assert_eq!(serving(&fake), ["a", "b"]);
        accepts(&fake, "POST", one.clone()).await;
    }
    assert_eq!((leads(&fake, 9001, Protocol::Tcp), fake.is_busy()), (None, true));
    pause().await;
    assert_eq!(leads(&fake, 9001, Protocol::Tcp), Some(30001));
}

#[tokio::test]
async fn each_url_is_an_updater_of_its_own() {
    let (fake, other) = (fake(), "https://two.invalid:8443/custom");
    fake.point("192.0.2.20", other);
    assert_eq!(send(&fake, "POST", other, backend("a", 9000, NODE, 30000)).await.0, 200);
    accepts(&fake, "DELETE", json!({"backendName": "a"})).await;
    assert_eq!(fake.list(BACKENDS)[0]["updater"], other);
    assert_eq!(leads(&fake, 9000, Protocol::Tcp), None);
}
