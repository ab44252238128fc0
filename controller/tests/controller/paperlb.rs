//! The updater client, against replies in nginx-lb-updater's shapes; and the CRDs.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use lbsim_controller::providers::paperlb::updater::{BadUrl, Client, Protocol, Server, Updater};
use lbsim_controller::{Clock, Metrics, provider_transport};
use serde_json::json;
use wiremock::matchers::{any, body_json, header, method, path, query_param};
use wiremock::{Mock, MockServer, ResponseTemplate};

fn client() -> Client {
    let http = provider_transport(&BTreeMap::new()).expect("a transport");
    Client::new(http, Clock::new(|| jiff::Timestamp::UNIX_EPOCH), Metrics::default())
}

fn updater(server: &MockServer) -> Updater {
    Updater::parse(&format!("{}/api/v1/lb", server.uri())).expect("a URL")
}

async fn answering(reply: ResponseTemplate) -> MockServer {
    let server = MockServer::start().await;
    Mock::given(any()).respond_with(reply).mount(&server).await;
    server
}

#[tokio::test]
async fn a_push_has_every_key_and_a_delete_has_a_body() {
    let server = MockServer::start().await;
    let backend = json!({
        "backendName": "shop_web", "lbPort": 9000, "lbProtocol": "UDP",
        "upstreamServers": [{"host": "198.51.100.4", "port": 31080}],
        "proxyTimeoutSeconds": 0, "proxyConnectTimeoutSeconds": 0,
    });
    for (verb, body) in [("POST", backend), ("DELETE", json!({"backendName": "shop_web"}))] {
        let request = Mock::given(method(verb)).and(path("/api/v1/lb")).and(body_json(body));
        request.respond_with(ResponseTemplate::new(200).set_body_string("{}")).expect(1).mount(&server).await;
    }
    let servers = [Server { host: "198.51.100.4".into(), port: 31080 }];
    client().push(&updater(&server), "shop_web", (9000, Protocol::Udp), &servers, None).await.unwrap();
    client().delete(&updater(&server), "shop_web", None).await.unwrap();
}

#[tokio::test]
async fn any_success_counts_whatever_its_body() {
    for reply in [ResponseTemplate::new(204), ResponseTemplate::new(200).set_body_string("OK")] {
        client().delete(&updater(&answering(reply).await), "a", None).await.unwrap();
    }
}

#[tokio::test]
async fn an_error_has_the_status_and_what_the_server_said() {
    for (code, body, told) in [
        (
            500,
            r#"{"err": "failed to delete stream: disk full"}"#,
            "status 500: failed to delete stream: disk full",
        ),
        (502, "<html>\n  Bad Gateway\n</html>", "status 502: <html> Bad Gateway </html>"),
        (404, "404 page not found", "status 404: 404 page not found"),
        (301, "moved", "status 301: moved"),
    ] {
        let server = answering(ResponseTemplate::new(code).set_body_string(body)).await;
        let error = client().delete(&updater(&server), "a", None).await.unwrap_err();
        assert_eq!(error.to_string(), format!("updater DELETE {}/api/v1/lb: {told}", server.uri()));
    }
}

#[tokio::test]
async fn credentials_and_the_query_are_sent_and_never_shown() {
    let server = MockServer::start().await;
    let request =
        Mock::given(header("authorization", "Basic bWU6cEBzcw==")).and(query_param("key", "s3cret"));
    let echo = "GET /lb?key=s3cret, Basic bWU6cEBzcw==, me:p@ss";
    request.respond_with(ResponseTemplate::new(403).set_body_string(echo)).mount(&server).await;
    let updater = Updater::parse(&format!("http://me:p%40ss@{}/lb?key=s3cret", server.address())).unwrap();
    let error = client().delete(&updater, "a", None).await.unwrap_err();
    let told = "status 403: GET /lb?[secret], [secret], me:[secret]";
    assert_eq!(error.to_string(), format!("updater DELETE {}/lb: {told}", server.uri()));
}

#[tokio::test]
async fn a_silent_updater_is_given_ten_seconds() {
    let server = answering(ResponseTemplate::new(200).set_delay(Duration::from_secs(600))).await;
    let (client, updater) = (client(), updater(&server));
    tokio::time::pause();
    let error = client.delete(&updater, "a", None).await.unwrap_err();
    assert!(error.to_string().ends_with("no reply within 10s"), "{error}");
}

#[tokio::test]
async fn an_updater_that_asks_for_a_pause_holds_up_no_other() {
    let busy = answering(ResponseTemplate::new(429).insert_header("retry-after", "300")).await;
    let (idle, client) = (answering(ResponseTemplate::new(200)).await, client());
    client.delete(&updater(&busy), "a", None).await.unwrap_err();
    let within = async |seconds, server| {
        tokio::time::timeout(Duration::from_secs(seconds), client.delete(&updater(server), "a", None)).await
    };
    within(60, &idle).await.unwrap().unwrap();
    within(1, &busy).await.unwrap_err();
}

#[test]
fn only_http_urls_are_taken() {
    for url in ["", "lb.invalid/api/v1/lb", "ftp://lb.invalid/", "http://", "http://a b/"] {
        assert_eq!(Updater::parse(url), Err(BadUrl), "{url}");
    }
    assert_eq!(Updater::parse("HTTP://me@LB.invalid:80/x?y"), Updater::parse("http://lb.invalid/x"));
}

#[test]
fn the_chart_and_the_testbed_have_the_crds_that_the_binary_prints() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lbsim-controller"));
    let printed =
        String::from_utf8(command.args(["paperlb", "--print-crds"]).output().unwrap().stdout).unwrap();
    for copy in ["deploy/chart/files/paperlb-crds.yaml", "../scenarios/src/providers/paperlb/crds.yaml"] {
        let stored = std::fs::read_to_string(format!("{}/{copy}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(stored == printed, "run `lbsim-controller paperlb --print-crds > {copy}`");
    }
}
