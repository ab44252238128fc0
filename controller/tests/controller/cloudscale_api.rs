//! The cloudscale client, against replies in the API's documented shapes.

use std::time::Duration;

use lbsim_controller::providers::cloudscale::api::{Api, Collection, ConfigError};
use lbsim_controller::providers::cloudscale::wire::{
    Balancer, FloatingIp, Health, Listener, Member, Monitor, Pool, Server,
};
use lbsim_controller::{Clock, Metrics, provider_transport};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;
use wiremock::matchers::{any, body_json, header, method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

const TOKEN: &str = "s3cret-token";
const ID: Uuid = Uuid::from_u128(7);

fn configured(url: &str, token: &str, timeout: &str) -> Result<Api, ConfigError> {
    let env = [
        ("CLOUDSCALE_API_URL", url),
        ("CLOUDSCALE_ACCESS_TOKEN", token),
        ("CLOUDSCALE_API_TIMEOUT", timeout),
    ];
    let env = env.map(|(name, value)| (name.into(), value.into())).into();
    let http = provider_transport(&env).expect("a transport");
    Api::new(&env, http, Clock::new(|| jiff::Timestamp::UNIX_EPOCH), Metrics::default())
}

fn client(server: &MockServer) -> Api {
    configured(&server.uri(), TOKEN, "").expect("a valid configuration")
}

async fn answering(reply: ResponseTemplate) -> MockServer {
    let server = MockServer::start().await;
    Mock::given(any()).respond_with(reply).mount(&server).await;
    server
}

async fn listed<T: DeserializeOwned>(collection: Collection, at: &str, item: Value) -> T {
    let server = MockServer::start().await;
    let reply = ResponseTemplate::new(200).set_body_json([item]);
    Mock::given(method("GET")).and(path(at)).respond_with(reply).mount(&server).await;
    client(&server).list(collection).await.expect("a list").items.pop().expect("one item")
}

fn stub() -> Value {
    json!({"href": "http://127.0.0.1:1/elsewhere", "uuid": ID, "name": "x"})
}

fn balancer() -> Value {
    json!({
        "href": "http://127.0.0.1:1/elsewhere", "uuid": ID, "name": "web", "status": "changing",
        "flavor": {"slug": "lb-standard", "name": "LB-Standard"}, "zone": {"slug": "rma1"},
        "vip_addresses": [
            {"version": 4, "address": "192.0.2.1", "subnet": stub()},
            {"version": 6, "address": "2001:db8::1", "subnet": stub()},
        ],
        "tags": {"team": "shop"}, "created_at": "2025-01-02T03:04:05.678901Z",
    })
}

#[tokio::test]
async fn a_create_carries_the_token_and_returns_the_resource() {
    let (server, body) = (MockServer::start().await, json!({"name": "web", "flavor": "lb-standard"}));
    Mock::given(method("POST"))
        .and(path("/v1/load-balancers"))
        .and(header("authorization", format!("Bearer {TOKEN}")))
        .and(header("content-type", "application/json"))
        .and(body_json(&body))
        .respond_with(ResponseTemplate::new(201).set_body_json(balancer()))
        .mount(&server)
        .await;
    let api = configured(&server.uri(), &format!("{TOKEN}\n"), "").unwrap();
    let created: Balancer = api.create(Collection::Balancers, &body).await.unwrap();
    assert!(created.is_changing() && created.is_public());
    assert_eq!((created.uuid, created.tag("team")), (ID, Some("shop")));
}

#[tokio::test]
async fn the_children_of_a_load_balancer_are_read_with_their_nulls() {
    let pool =
        json!({"uuid": ID, "name": "tcp", "load_balancer": stub(), "algorithm": "new", "protocol": "tcp"});
    let pool: Pool = listed(Collection::Pools, "/v1/load-balancers/pools", pool).await;
    assert_eq!((pool.load_balancer.uuid, pool.algorithm.as_str()), (ID, "new"));

    let member = json!({
        "uuid": ID, "name": "m", "enabled": true, "address": "10.0.0.5", "subnet": stub(), "pool": stub(),
        "protocol_port": 31080, "monitor_port": null, "monitor_status": "unknown",
    });
    let at = format!("/v1/load-balancers/pools/{ID}/members");
    let member: Member = listed(Collection::Members(ID), &at, member).await;
    assert_eq!((member.monitor_port, member.monitor_status), (None, Health::Undecided));

    let listener = json!({
        "uuid": ID, "name": "tcp/80", "pool": null, "load_balancer": stub(), "protocol": "tcp", "protocol_port": 80,
        "allowed_cidrs": [], "timeout_client_data_ms": 1, "timeout_member_connect_ms": 2, "timeout_member_data_ms": 3,
    });
    let listener: Listener = listed(Collection::Listeners, "/v1/load-balancers/listeners", listener).await;
    assert!(listener.pool.is_none() && listener.load_balancer.is_some());

    let monitor = json!({
        "uuid": ID, "pool": stub(), "type": "http", "delay_s": 2, "timeout_s": 1, "up_threshold": 2, "down_threshold": 3,
        "http": {"expected_codes": ["200-204"], "method": "GET", "url_path": "/", "version": "1.0", "host": null},
    });
    let monitor: Monitor = listed(Collection::Monitors, "/v1/load-balancers/health-monitors", monitor).await;
    assert_eq!(monitor.http.map(|http| (http.version, http.host)), Some(("1.0".into(), None)));
}

#[tokio::test]
async fn servers_and_floating_ips_are_read() {
    let address =
        json!({"version": 4, "address": "10.0.0.5", "prefix_length": 24, "gateway": null, "subnet": stub()});
    let server = json!({
        "uuid": ID, "name": "node-1", "status": "stopped", "zone": {"slug": "lpg1"}, "flavor": {"slug": "flex-4-4"},
        "interfaces": [{"type": "public", "addresses": []}, {"type": "private", "network": stub(), "addresses": [address]}],
    });
    let server: Server = listed(Collection::Servers, "/v1/servers", server).await;
    assert_eq!(server.interfaces.iter().map(|one| one.is_public()).collect::<Vec<_>>(), [true, false]);

    let ip = json!({"network": "2001:db8:1::/56", "ip_version": 6, "server": stub(), "load_balancer": null});
    let ip: FloatingIp = listed(Collection::FloatingIps, "/v1/floating-ips", ip).await;
    assert!(ip.network.prefix_len() == 56 && ip.load_balancer.is_none());
}

#[tokio::test]
async fn a_patch_has_one_attribute_and_every_form_of_base_url_reaches_it() {
    let server = MockServer::start().await;
    Mock::given(method("PATCH"))
        .and(path("/api/v1/floating-ips/192.0.2.9"))
        .and(body_json(json!({"load_balancer": ID})))
        .respond_with(ResponseTemplate::new(204))
        .expect(4)
        .mount(&server)
        .await;
    for tail in ["/api", "/api/", "/api/v1", "/api/v1/"] {
        let api = configured(&format!("{}{tail}", server.uri()), TOKEN, "").unwrap();
        api.patch(Collection::FloatingIps, "192.0.2.9", "load_balancer", &json!(ID)).await.unwrap();
    }
}

#[tokio::test]
async fn only_the_apis_own_404_means_absent() {
    let server = answering(ResponseTemplate::new(404).set_body_json(json!({"detail": "Not found."}))).await;
    assert!(client(&server).get::<Server>(Collection::Servers, ID).await.unwrap().is_none());
    client(&server).delete(Collection::Balancers, ID).await.unwrap();
    client(&server).list::<Balancer>(Collection::Balancers).await.unwrap_err();
    for status in [301, 401, 403, 404, 429, 500, 503] {
        let server = answering(ResponseTemplate::new(status).set_body_string("<html>No</html>")).await;
        assert!(!client(&server).get::<Server>(Collection::Servers, ID).await.unwrap_err().is_refusal());
        client(&server).delete(Collection::Balancers, ID).await.unwrap_err();
    }
}

#[tokio::test]
async fn a_strangers_item_does_not_fail_a_list() {
    let (mut untagged, mut nameless) = (balancer(), balancer());
    (untagged["tags"], nameless["name"]) = (Value::Null, Value::Null);
    let server = answering(ResponseTemplate::new(200).set_body_json([stub(), untagged, nameless])).await;
    let list = client(&server).list::<Balancer>(Collection::Balancers).await.unwrap();
    assert_eq!((list.items.len(), list.unreadable.len()), (1, 2));
}

#[tokio::test]
async fn a_page_with_status_200_is_no_answer() {
    let server = answering(ResponseTemplate::new(200).set_body_string("<html>Please sign in</html>")).await;
    let api = client(&server);
    api.list::<Balancer>(Collection::Balancers).await.unwrap_err();
    api.create::<Balancer>(Collection::Balancers, &json!({})).await.unwrap_err();
    api.patch(Collection::Pools, ID, "name", &json!("tcp")).await.unwrap_err();
    api.delete(Collection::Pools, ID).await.unwrap_err();
}

#[tokio::test]
async fn an_error_of_any_shape_keeps_its_status_and_text_and_loses_the_token() {
    let text = format!("{TOKEN} is not a valid choice");
    for body in
        [json!({"detail": text}).to_string(), json!({"zone": [text]}).to_string(), format!("<p>\n{text}")]
    {
        let server = answering(ResponseTemplate::new(400).set_body_string(body)).await;
        let error = client(&server).create::<Balancer>(Collection::Balancers, &json!({})).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(error.is_refusal() && shown.contains("POST /v1/load-balancers: status 400"), "{shown}");
        assert!(shown.contains("[token] is not a valid choice") && !shown.contains(TOKEN), "{shown}");
    }
}

#[tokio::test]
async fn a_request_times_out_and_is_not_repeated() {
    let server = answering(ResponseTemplate::new(204).set_delay(Duration::from_secs(30))).await;
    let error =
        configured(&server.uri(), TOKEN, "1").unwrap().delete(Collection::Pools, ID).await.unwrap_err();
    assert!(error.to_string().ends_with("no reply within 1s"), "{error}");
    assert_eq!(server.received_requests().await.unwrap().len(), 1);
}

#[tokio::test]
async fn retry_after_holds_back_the_next_request() {
    for value in ["1", "Thu, 01 Jan 1970 00:00:01 GMT"] {
        let server = answering(ResponseTemplate::new(429).insert_header("retry-after", value)).await;
        let (api, start) = (client(&server), Instant::now());
        api.delete(Collection::Pools, ID).await.unwrap_err();
        api.list::<Server>(Collection::Servers).await.unwrap_err();
        assert!(start.elapsed() >= Duration::from_secs(1), "{value}");
    }
}

#[tokio::test]
async fn requests_in_flight_are_bounded() {
    let delay = Duration::from_millis(500);
    let server = answering(ResponseTemplate::new(204).set_delay(delay)).await;
    let (api, start) = (client(&server), Instant::now());
    futures::future::try_join_all((0..65).map(|_| api.delete(Collection::Pools, ID))).await.unwrap();
    assert!(start.elapsed() >= delay * 2);
}

#[tokio::test]
async fn a_bad_configuration_names_its_variable() {
    let error = |url, token| configured(url, token, "").err();
    assert_eq!(error("http://127.0.0.1:1", " "), Some(ConfigError::NoToken));
    assert_eq!(error("http://127.0.0.1:1", "a\nb"), Some(ConfigError::BadToken));
    for url in ["127.0.0.1:1", "ftp://127.0.0.1:1", "http://me:pw@127.0.0.1:1", "http://127.0.0.1:1/?a"] {
        assert_eq!(error(url, TOKEN), Some(ConfigError::BadUrl), "{url}");
    }
}
