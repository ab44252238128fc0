//! The three Equinix clients, against replies in the APIs' documented shapes.

use std::net::Ipv4Addr;

use lbsim_controller::providers::equinix::api::lbaas::{Kind, Lbaas};
use lbsim_controller::providers::equinix::api::metal::Metal;
use lbsim_controller::providers::equinix::config::Config;
use lbsim_controller::{Clock, HttpService, Metrics, provider_transport};
use serde_json::{Value, json};
use uuid::Uuid;
use wiremock::matchers::{any, body_json, header, method, path, query_param};
use wiremock::{Mock, MockBuilder, MockServer, ResponseTemplate};

const KEY: &str = "s3cret-key";
const PASSWORD: &str = "S3cretPassw0rd";
const TOKEN: &str = "s3cret.jwt.one";
const ID: Uuid = Uuid::from_u128(7);
const IP: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 10);

fn connect<T, E: std::fmt::Debug>(
    server: &MockServer,
    new: fn(&Config, HttpService, Clock, Metrics) -> Result<T, E>,
) -> T {
    let env =
        ["METAL_API_URL", "METAL_LBAAS_URL", "METAL_IAM_URL"].map(|name| (name.into(), server.uri())).into();
    let file = json!({"apiKey": KEY, "projectId": "p", "bgpPass": PASSWORD}).to_string();
    let config = Config::new("", &env, &file).expect("valid settings");
    let http = provider_transport(&env).expect("a transport");
    new(&config, http, Clock::new(|| jiff::Timestamp::UNIX_EPOCH), Metrics::default()).expect("a client")
}

fn on(request: &str) -> MockBuilder {
    let (verb, at) = request.split_once(' ').expect("a method and a path");
    Mock::given(method(verb)).and(path(at))
}

fn reply(status: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(body)
}

async fn answering(reply: ResponseTemplate) -> MockServer {
    let server = MockServer::start().await;
    Mock::given(any()).respond_with(reply).mount(&server).await;
    server
}

fn reservation(id: u128) -> Value {
    json!({
        "id": Uuid::from_u128(id), "type": "public_ipv4", "state": "created", "address": IP, "cidr": 32,
        "details": null, "metro": {"code": "da"}, "tags": ["team=a"], "updated_at": "whenever",
        "assignments": [{"href": format!("/metal/v1/ips/{ID}"), "assigned_to": {"href": format!("/metal/v1/devices/{ID}")}}],
    })
}

fn page(number: u32, items: Value, total: u32) -> Mock {
    let meta = json!({"total": total, "current_page": number, "last_page": 2, "next": {"href": "http://127.0.0.1:1/"}});
    on("GET /metal/v1/projects/p/ips")
        .and(query_param("page", number.to_string()))
        .and(query_param("include", "assignments"))
        .respond_with(reply(200, json!({"ip_addresses": items, "meta": meta})))
}

#[tokio::test]
async fn the_assignments_in_a_block_are_told_apart() {
    let server = MockServer::start().await;
    let assignment = |id, address, cidr| json!({"id": Uuid::from_u128(id), "address": address, "cidr": cidr});
    let assignments = [assignment(1, "192.0.2.8", 31), assignment(2, "192.0.2.10", 32)];
    let block = json!({"id": ID, "type": "public_ipv4", "address": "192.0.2.8", "cidr": 30, "assignments": assignments});
    on("POST /metal/v1/projects/p/ips").respond_with(reply(201, block)).mount(&server).await;
    let block = connect(&server, Metal::new).reserve(("metro", "da"), "", &[]).await.unwrap();
    let ids = |last| {
        Vec::from_iter(block.assignments_of([192, 0, 2, last].into()).map(|own| own.id().unwrap().as_u128()))
    };
    assert_eq!([ids(9), ids(10), ids(11)], [vec![1], vec![2], vec![]]);
}

#[tokio::test]
async fn a_reservation_is_requested_without_waiting_for_approval() {
    let server = MockServer::start().await;
    let body = json!({
        "type": "public_ipv4", "quantity": 1, "details": "for web", "tags": ["a=b"], "facility": "da11",
        "fail_on_approval_required": true,
    });
    let request = on("POST /metal/v1/projects/p/ips").and(header("x-auth-token", KEY)).and(body_json(body));
    request.respond_with(reply(201, reservation(1))).expect(1).mount(&server).await;
    let made =
        connect(&server, Metal::new).reserve(("facility", "da11"), "for web", &["a=b".into()]).await.unwrap();
    assert_eq!(
        (made.ip(), made.assignments[0].id(), made.assignments[0].device()),
        (Some(IP), Some(ID), Some(ID))
    );
}

#[tokio::test]
async fn every_page_is_read_and_other_kinds_of_reservation_are_skipped() {
    let server = MockServer::start().await;
    let pending = json!({"id": ID, "type": "public_ipv4", "state": "pending", "address": null, "tags": null});
    page(1, json!([reservation(1), {"id": Uuid::from_u128(2), "type": "vrf", "vrf": {}}]), 3)
        .mount(&server)
        .await;
    page(2, json!([pending]), 3).mount(&server).await;
    let all = connect(&server, Metal::new).reservations().await.unwrap();
    assert_eq!(all.iter().map(|reservation| reservation.ip()).collect::<Vec<_>>(), [Some(IP), None]);
}

#[tokio::test]
async fn a_list_that_shrinks_between_pages_is_read_again() {
    let server = MockServer::start().await;
    page(1, json!([reservation(1)]), 3).up_to_n_times(1).mount(&server).await;
    page(1, json!([reservation(2)]), 2).mount(&server).await;
    page(2, json!([reservation(3)]), 2).mount(&server).await;
    let all = connect(&server, Metal::new).reservations().await.unwrap();
    assert_eq!(all.iter().map(|reservation| reservation.id.as_u128()).collect::<Vec<_>>(), [2, 3]);
}

#[tokio::test]
async fn a_reply_that_is_not_the_apis_proves_nothing() {
    for garbled in [ResponseTemplate::new(200).set_body_string("<html>"), reply(200, json!({"ok": true}))] {
        let server = answering(garbled).await;
        let metal = connect(&server, Metal::new);
        assert!(metal.reservations().await.is_err() && metal.devices().await.is_err());
        assert!(metal.neighbor(ID).await.is_err());
    }
    let server = answering(ResponseTemplate::new(200).set_body_string("<html>")).await;
    assert!(connect(&server, Metal::new).delete_ip(ID).await.is_err());
}

#[tokio::test]
async fn a_strangers_odd_item_hides_no_other() {
    let keys = [
        "name",
        "type",
        "address",
        "tags",
        "hostname",
        "plan",
        "ip_addresses",
        "ports",
        "protocol",
        "origins",
    ];
    let nulls: Value = keys.iter().map(|key| (*key, Value::Null)).chain([("id", json!(ID))]).collect();
    let odd = [
        nulls,
        json!({"id": ID}),
        json!({"id": ID, "name": 7, "tags": 7, "plan": 7}),
        json!({}),
        Value::Null,
    ];
    let items: Vec<_> = odd.into_iter().chain([reservation(1)]).collect();
    let server = MockServer::start().await;
    exchange(TOKEN, json!(300)).mount(&server).await;
    for (at, key) in [
        ("/metal/v1/projects/p/ips", "ip_addresses"),
        ("/metal/v1/projects/p/devices", "devices"),
        ("/v1/projects/p/loadbalancers", "loadbalancers"),
        ("/v1/projects/p/loadbalancers/pools", "pools"),
    ] {
        on(&format!("GET {at}")).respond_with(reply(200, json!({key: items}))).mount(&server).await;
    }
    let (metal, api) = (connect(&server, Metal::new), connect(&server, Lbaas::new));
    assert_eq!((metal.reservations().await.unwrap().len(), metal.devices().await.unwrap().len()), (1, 3));
    assert_eq!((api.balancers().await.unwrap().len(), api.pools().await.unwrap().len()), (3, 3));
}

#[tokio::test]
async fn an_empty_object_is_no_resource() {
    let server = answering(reply(200, json!({}))).await;
    let metal = connect(&server, Metal::new);
    assert!(metal.reservation(ID).await.is_err() && metal.device(ID).await.is_err());
}

#[tokio::test]
async fn only_a_404_means_gone() {
    for (status, gone) in [(404, true), (403, false), (502, false)] {
        let server = answering(reply(status, json!({"errors": ["Not Found"]}))).await;
        let metal = connect(&server, Metal::new);
        assert_eq!(matches!(metal.device(ID).await, Ok(None)), gone, "{status}");
        assert_eq!(metal.delete_ip(ID).await.is_ok(), gone, "{status}");
    }
}

#[tokio::test]
async fn bgp_is_enabled_and_read() {
    let server = MockServer::start().await;
    let config =
        json!({"asn": 65000, "deployment_type": "local", "md5": "", "use_case": "kubernetes-load-balancer"});
    let neighbors = json!({"bgp_neighbors": [
        {"address_family": 6, "peer_ips": ["2001:db8::1"]},
        {"address_family": 4, "customer_as": 65000, "peer_as": 65530, "peer_ips": []},
        {"address_family": 4, "customer_as": 4_200_000_000u32, "peer_as": 65530, "peer_ips": ["169.254.255.1"], "md5_password": null},
    ]});
    let session = on(&format!("POST /metal/v1/devices/{ID}/bgp/sessions"))
        .and(body_json(json!({"address_family": "ipv4"})));
    for (request, answer) in [
        (on("GET /metal/v1/projects/p/bgp-config"), reply(200, json!({}))),
        (on("POST /metal/v1/projects/p/bgp-configs").and(body_json(config)), ResponseTemplate::new(204)),
        (session, reply(201, json!({"address_family": "ipv4"}))),
        (on(&format!("GET /metal/v1/devices/{ID}/bgp/neighbors")), reply(200, neighbors)),
    ] {
        request.respond_with(answer).expect(1).mount(&server).await;
    }
    let metal = connect(&server, Metal::new);
    assert!(!metal.bgp_config().await.unwrap().is_enabled());
    metal.enable_bgp(65000, "").await.unwrap();
    metal.create_session(ID).await.unwrap();
    let neighbor = metal.neighbor(ID).await.unwrap().unwrap();
    assert_eq!(
        (neighbor.customer_as, neighbor.peer_ips.len(), &*neighbor.md5_password),
        (4_200_000_000, 1, "")
    );
}

#[tokio::test]
async fn an_address_is_assigned_and_retagged() {
    let server = MockServer::start().await;
    for (request, body) in [
        (format!("POST /metal/v1/devices/{ID}/ips"), json!({"address": "192.0.2.10"})),
        (format!("PATCH /metal/v1/ips/{ID}"), json!({"tags": ["a=b"]})),
    ] {
        on(&request).and(body_json(body)).respond_with(reply(200, json!({}))).expect(1).mount(&server).await;
    }
    let metal = connect(&server, Metal::new);
    metal.assign(ID, IP).await.unwrap();
    metal.retag(ID, &["a=b".into()]).await.unwrap();
}

#[tokio::test]
async fn a_refusal_keeps_its_words_and_loses_its_secrets() {
    let server =
        answering(reply(422, json!({"errors": [format!("md5 {PASSWORD} is weak"), format!("key {KEY}")]})))
            .await;
    let error = connect(&server, Metal::new).enable_bgp(65000, PASSWORD).await.unwrap_err();
    assert!(error.is_refusal());
    assert_eq!(
        error.to_string(),
        "Equinix Metal POST /projects/p/bgp-configs: status 422: md5 [secret] is weak; key [token]"
    );
}

fn exchange(token: &str, expires_in: Value) -> Mock {
    let request = on("POST /api-keys/exchange").and(header("authorization", format!("Bearer {KEY}")));
    request.respond_with(reply(200, json!({"access_token": token, "expires_in": expires_in})))
}

fn pools(token: &str) -> MockBuilder {
    on("GET /v1/projects/p/loadbalancers/pools").and(header("authorization", format!("Bearer {token}")))
}

#[tokio::test]
async fn a_token_is_reused_until_it_expires() {
    for (expires_in, exchanges) in [(json!(300), 1..2), (Value::Null, 1..2), (json!(0), 3..7)] {
        let server = MockServer::start().await;
        exchange(TOKEN, expires_in).expect(exchanges).mount(&server).await;
        pools(TOKEN).respond_with(reply(200, json!({"pools": null}))).mount(&server).await;
        let api = connect(&server, Lbaas::new);
        for _ in 0..3 {
            assert!(api.pools().await.unwrap().is_empty());
        }
    }
}

#[tokio::test]
async fn a_401_gets_one_new_token() {
    let server = MockServer::start().await;
    exchange(TOKEN, json!(300)).up_to_n_times(1).mount(&server).await;
    exchange("two", json!(300)).expect(1).mount(&server).await;
    pools(TOKEN).respond_with(ResponseTemplate::new(401)).expect(1).mount(&server).await;
    pools("two").respond_with(reply(200, json!({"pools": [{"id": "loadpol-1"}]}))).mount(&server).await;
    assert_eq!(connect(&server, Lbaas::new).pools().await.unwrap()[0].id, "loadpol-1");
}

#[tokio::test]
async fn a_failed_exchange_says_nothing_of_a_load_balancer_or_a_secret() {
    for answer in [reply(404, json!({"errors": [KEY]})), reply(200, json!(TOKEN))] {
        let server = answering(answer).await;
        let api = connect(&server, Lbaas::new);
        assert!(api.balancer("loadbal-1").await.is_err());
        let message = api.delete(Kind::Balancer, "loadbal-1").await.unwrap_err().to_string();
        assert!(message.contains("token exchange") && !message.contains("s3cret"), "{message}");
    }
}

#[tokio::test]
async fn a_load_balancer_is_built_from_four_creates() {
    let server = MockServer::start().await;
    exchange(TOKEN, json!(300)).mount(&server).await;
    let provider = "loadpvd-gOB_-byp5ebFo7A3LHv2B";
    let origin =
        json!({"name": "o", "target": "192.0.2.10", "port_number": 30080, "active": true, "pool_id": "pool"});
    for (at, body, id) in [
        (
            "projects/p/loadbalancers",
            json!({"name": "b", "location_id": "l", "provider_id": provider, "port_ids": null}),
            "lb",
        ),
        ("projects/p/loadbalancers/pools", json!({"name": "p", "protocol": "udp"}), "pool"),
        ("loadbalancers/pools/pool/origins", origin, "origin"),
        ("loadbalancers/lb/ports", json!({"name": "n", "number": 53, "pool_ids": ["pool"]}), "port"),
    ] {
        on(&format!("POST /v1/{at}"))
            .and(body_json(body))
            .respond_with(reply(200, json!({"id": id})))
            .expect(1)
            .mount(&server)
            .await;
    }
    let api = connect(&server, Lbaas::new);
    let (balancer, pool) =
        (api.create_balancer("b", "l").await.unwrap(), api.create_pool("p", "udp").await.unwrap());
    assert_eq!(api.create_origin(&pool, "o", IP, 30080).await.unwrap(), "origin");
    assert_eq!(api.create_port(&balancer, "n", 53, &pool).await.unwrap(), "port");
}

#[tokio::test]
async fn a_ports_pools_are_found_even_if_the_lists_differ_in_length() {
    let server = MockServer::start().await;
    exchange(TOKEN, json!(300)).mount(&server).await;
    let ports = json!([{"id": "a", "number": 80, "pool_ids": null}, {"id": "b", "number": 81, "pool_ids": ["second"]}]);
    let balancer =
        json!({"id": "lb", "name": "web", "ips": null, "ports": ports, "pools": [[{"id": "first"}]]});
    on("GET /v1/loadbalancers/lb").respond_with(reply(200, balancer)).mount(&server).await;
    let api = connect(&server, Lbaas::new);
    let found = api.balancer("lb").await.unwrap().unwrap();
    assert!(found.pools_at(0).eq(["first"]) && found.pools_at(1).eq(["second"]));
    on("GET /v1/loadbalancers/unknown")
        .respond_with(reply(404, json!({"errors": ["Not found"]})))
        .mount(&server)
        .await;
    assert!(api.balancer("unknown").await.unwrap().is_none());
}
