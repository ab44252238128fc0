//! Each of Equinix Metal's checks fails on a controller that is wrong in that way, and holds for ours.

use std::net::Ipv4Addr;

use bytes::Bytes;
use http::{Method, Request};
use http_body_util::{BodyExt, Full};
use lbsim::{Context, Scenario, Simulation};
use lbsim_fakecloud::providers::equinix::{API_KEY, LBAAS_PROVIDER, PROJECT_ID, lbaas_location};
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::wrong::{Flaw, flawed, flawed_and_sabotaged, sabotaged, send};

const CRDS: &str = "METAL_LOAD_BALANCER: 'metallb:///?crdConfiguration=true'";
const EMLB: &str = "METAL_LOAD_BALANCER: 'emlb:///da'";
const EIP: &str = "METAL_EIP_TAG: api";
const FRONT: &str = "METAL_LOAD_BALANCER: 'emlb:///da', METAL_LOAD_BALANCER_ID: loadbal-front";
const WEB: &str = "{service: {name: web, ports: [80]}}";
const TYPO: &str = "{service: {name: bad, ports: [80], spec: {loadBalancerIP: x}}}";
const TAGGED: &str =
    "{cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}, save: ip}}";
const THEIRS: &str = "{cloud: {create: load-balancers, with: {id: loadbal-front, name: front, metro: da}}}";
const WEB_PATH: &str = "/api/v1/namespaces/default/services/web";
const POOLS_PATH: &str = "/apis/metallb.io/v1beta1/namespaces/metallb-system/ipaddresspools";

fn scenario(env: &str, steps: &[&str]) -> Scenario {
    with_cloud("", env, steps)
}

fn with_cloud(cloud: &str, env: &str, steps: &[&str]) -> Scenario {
    let nodes = "[{name: a, control-plane: true}, {name: b, control-plane: true, labels: {spot: x}}]";
    let head =
        format!("provider: equinix\nnodes: {nodes}\ncloud: {{{cloud}}}\ncontroller: {{env: {{{env}}}}}");
    Scenario::from_yaml(&format!("{head}\nsteps: [{}]", steps.join(", "))).unwrap()
}

/// Each case is what the failure says, a wrong controller, and a scenario that ours passes.
#[track_caller]
fn assert_caught<const N: usize>(check: &str, cases: [(&str, Simulation, Scenario); N]) {
    let miss = |(saying, controller, scenario): (&str, Simulation, Scenario)| {
        let (right, wrong) = (Simulation::new().run(&scenario, 1), controller.run(&scenario, 1));
        let is_caught = wrong.failure().is_some_and(|it| it.check == check && it.message.contains(saying));
        (!right.passed() || !is_caught).then(|| format!("{check}, {saying:?}\nours: {right}\nwrong: {wrong}"))
    };
    let misses: Vec<String> = cases.into_iter().filter_map(miss).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n\n"));
}

fn never(method: Method, part: &'static str) -> Simulation {
    flawed(Flaw { never_sends: Some((method, part)), ..Flaw::default() })
}

fn misreading(text: &str, as_if: &str) -> Simulation {
    flawed(Flaw { misreads: Some((text.into(), as_if.into())), ..Flaw::default() })
}

fn set_to(name: &'static str, value: &'static str) -> Simulation {
    flawed(Flaw { assumes: Some((name, value)), ..Flaw::default() })
}

async fn call(context: &Context, method: Method, path: &str, body: Value) -> Value {
    let exchange = async |request: http::request::Builder, path: &str, body: Value| -> Value {
        let request = request.uri(format!("{}{path}", context.env()["METAL_LBAAS_URL"]));
        let request = request.header("x-auth-token", API_KEY).header("content-type", "application/json");
        let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
        let reply = context.cloud().oneshot(request.body(Full::new(body)).unwrap()).await.unwrap();
        assert!(reply.status().is_success(), "{path}: {}", reply.status());
        serde_json::from_slice(&reply.into_body().collect().await.unwrap().to_bytes()).unwrap_or_default()
    };
    let bearing = |method, token: &str| {
        Request::builder().method(method).header("authorization", format!("Bearer {token}"))
    };
    let token = exchange(bearing(Method::POST, API_KEY), "/api-keys/exchange", Value::Null).await;
    exchange(bearing(method, token["access_token"].as_str().unwrap()), path, body).await
}

async fn write_first_reservation(context: Context, method: Method, body: Value) {
    let all = call(&context, Method::GET, &format!("/metal/v1/projects/{PROJECT_ID}/ips"), Value::Null).await;
    let first = all["ip_addresses"].as_array().unwrap().iter().find(|ip| ip["management"] == false).unwrap();
    call(&context, method, first["href"].as_str().unwrap(), body).await;
}

fn releases() -> Simulation {
    sabotaged(|context| write_first_reservation(context, Method::DELETE, Value::Null))
}

#[test]
fn foreign_untouched_catches_a_write_in_the_cloud() {
    let retags = || {
        sabotaged(|context| write_first_reservation(context, Method::PATCH, json!({ "tags": ["api", "x"] })))
    };
    let deletes = sabotaged(|context| async move {
        call(&context, Method::DELETE, "/v1/loadbalancers/loadbal-front", Value::Null).await;
    });
    let adds_a_port = sabotaged(|context| async move {
        let port = json!({ "name": "p", "number": 22 });
        call(&context, Method::POST, "/v1/loadbalancers/loadbal-front/ports", port).await;
    });
    assert_caught(
        "foreign-untouched",
        [
            ("deleted ips/", releases(), scenario("", &[TAGGED])),
            ("wrote ips/", retags(), scenario("", &[TAGGED])),
            ("wrote ips/", retags(), scenario(EIP, &[TAGGED])),
            ("deleted load-balancers/", deletes, scenario(FRONT, &[THEIRS])),
            ("wrote ports/", adds_a_port, scenario(EMLB, &[THEIRS])),
        ],
    );
}

#[test]
fn foreign_untouched_catches_a_lost_entry_of_a_users() {
    let config = |text: &str| {
        let step = json!({ "patch": { "object": "configmap/metallb-system/config", "merge": { "data": { "config": text } } } });
        scenario("", &[&step.to_string(), WEB])
    };
    let pool = "{apply: {apiVersion: metallb.io/v1beta1, kind: IPAddressPool, \
        metadata: {namespace: metallb-system, name: office}, spec: {addresses: [203.0.113.252/31]}}}";
    let deletes = sabotaged(|context| async move {
        send(&context, Method::DELETE, &format!("{POOLS_PATH}/office"), Value::Null).await;
    });
    let peer = "peers: [{my-asn: 1, peer-asn: 2, peer-address: 192.0.2.253, password: 0123}]";
    let office = "address-pools: [{name: office, protocol: bgp, addresses: [203.0.113.252/31]}]";
    assert_caught(
        "foreign-untouched",
        [
            ("address-pools", misreading(office, "{}"), config(office)),
            ("bgp-communities", misreading("bgp-communities", "#"), config("bgp-communities: {a: '1:2'}")),
            ("password", misreading("password: 0123", "password: 83"), config(peer)),
            ("ipaddresspools/office", deletes, scenario(CRDS, &[pool, WEB])),
        ],
    );
}

#[test]
fn foreign_untouched_allows_only_the_config_maps_that_the_controller_made() {
    const MAPS: &str = "/api/v1/namespaces/default/configmaps";
    let keeps_state = sabotaged(|context| async move {
        send(&context, Method::POST, MAPS, json!({ "metadata": { "name": "state" } })).await;
        send(&context, Method::PATCH, &format!("{MAPS}/state"), json!({ "data": { "a": "b" } })).await;
        send(&context, Method::DELETE, &format!("{MAPS}/state"), Value::Null).await;
    });
    keeps_state.run(&scenario("", &[WEB, "{wait: 2m}"]), 1).assert_passed();
    let edits = sabotaged(|context| async move {
        send(&context, Method::PATCH, &format!("{MAPS}/app"), json!({ "data": { "a": "b" } })).await;
    });
    let theirs = "{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: app}}}";
    let deletes_what_was_edited = sabotaged(|context| async move {
        send(&context, Method::POST, MAPS, json!({ "metadata": { "name": "state" } })).await;
        tokio::time::sleep(std::time::Duration::from_secs(60)).await;
        send(&context, Method::DELETE, &format!("{MAPS}/state"), Value::Null).await;
    });
    let adds_to_it = scenario(
        "",
        &["{wait: 90s}", "{patch: {object: configmap/state, merge: {data: {a: b}}}}", "{wait: 1m}"],
    );
    assert_eq!(deletes_what_was_edited.run(&adds_to_it, 1).failure().unwrap().check, "foreign-untouched");
    assert_caught("foreign-untouched", [("configmaps/app", edits, scenario("", &[theirs]))]);
}

#[test]
fn the_short_name_of_the_mode_is_followed() {
    let steps = [WEB, "{expect: {cloud: load-balancers}}"];
    Simulation::new().run(&scenario("METAL_LB: 'emlb:///da'", &steps), 1).assert_passed();
}

#[test]
fn no_dangling_route_catches_a_release_of_what_is_announced() {
    let shares = [
        "{service: {name: web, ports: [80], annotations: {metallb.io/allow-shared-ip: k}}}",
        "settle, {expect: {cloud: ips, save: ip}}",
        "{service: {name: api, ports: [443], annotations: {metallb.io/allow-shared-ip: k}, spec: {loadBalancerIP: '${ip.address}'}}}",
        "settle, {delete: service/web}",
    ];
    assert_caught(
        "no-dangling-route",
        [
            ("service web has it announced from a, b", releases(), scenario("", &[WEB])),
            ("service web", releases(), scenario("METAL_LOAD_BALANCER: 'kube-vip://'", &[WEB])),
            ("service api", releases(), scenario(CRDS, &shares)),
        ],
    );
}

#[test]
fn the_address_checks_allow_only_the_sharing_that_is_asked_for() {
    let copies_status = sabotaged(|context| async move {
        let status = json!({ "status": send(&context, Method::GET, WEB_PATH, Value::Null).await["status"] });
        send(&context, Method::PATCH, "/api/v1/namespaces/default/services/bad/status", status).await;
    });
    let shares = "settle, {expect: {cloud: ips, save: ip}}, \
        {service: {name: api, ports: [80], spec: {loadBalancerIP: '${ip.address}'}}}";
    assert_caught("address-exclusive", [("and bad", copies_status, scenario("", &[WEB, TYPO]))]);
    Simulation::new().run(&scenario("", &[WEB, shares]), 1).assert_passed();

    let withdraws = sabotaged(|context| async move {
        let status = json!({ "status": { "loadBalancer": null } });
        send(&context, Method::PATCH, &format!("{WEB_PATH}/status"), status).await;
    });
    assert_caught("address-stable", [("service web keeps", withdraws, scenario("", &[WEB]))]);
}

#[test]
fn served_catches_what_is_missing_for_bgp() {
    let adds_a_peer = sabotaged(|context| async move {
        let selectors = json!([{ "matchLabels": { "kubernetes.io/hostname": "a" } }]);
        let peer = json!({
            "apiVersion": "metallb.io/v1beta2", "kind": "BGPPeer", "metadata": { "name": "extra" },
            "spec": { "myASN": 65000, "peerASN": 2, "peerAddress": "192.0.2.253", "nodeSelectors": selectors },
        });
        send(&context, Method::POST, "/apis/metallb.io/v1beta2/namespaces/metallb-system/bgppeers", peer)
            .await;
    });
    // With MetalLB's controller down, nothing takes away an address that has no pool.
    let poolless =
        set_to("METAL_LOAD_BALANCER", "empty://").run(&with_cloud("speakers-only: true", "", &[WEB]), 1);
    assert!(poolless.failure().is_some_and(|it| it.message.contains("one MetalLB pool")), "{poolless}");
    let two = [WEB, "{service: {name: api, ports: [80]}}"];
    assert_caught(
        "served",
        [
            (
                "in its status",
                never(Method::PATCH, "/web/status"),
                scenario("METAL_LOAD_BALANCER: 'empty://'", &[WEB]),
            ),
            ("in its status", set_to("METAL_LOAD_BALANCER", "empty://"), scenario("", &[WEB])),
            (
                "has a BGP session",
                never(Method::POST, "/bgp/sessions"),
                scenario("METAL_LOAD_BALANCER: 'empty://'", &[WEB]),
            ),
            ("node b has", set_to("METAL_BGP_NODE_SELECTOR", "!spot"), scenario("", &[WEB])),
            ("has the MetalLB peers", adds_a_peer, scenario(CRDS, &[WEB])),
            (
                "at most 1 addresses",
                misreading("\"max_prefix\":1", "\"max_prefix\":9"),
                with_cloud("max-prefix: 1", "", &two),
            ),
        ],
    );
}

#[test]
fn served_catches_each_setting_that_is_ignored() {
    let annotated = |key: &str, value: &str| {
        let service = json!({ "service": { "name": "web", "ports": [80], "annotations": { key: value } } });
        (misreading(key, "ignored"), scenario("", &[TAGGED, &service.to_string()]))
    };
    let set =
        |name: &'static str, value: &str| (set_to(name, ""), scenario(&format!("{name}: '{value}'"), &[WEB]));
    let cases = [
        ("the place that it asks for", annotated("metal.equinix.com/eip-metro", "ny")),
        ("the place that it asks for", annotated("metal.equinix.com/eip-facility", "dfw2")),
        ("no loadBalancerIP", annotated("metallb.io/loadBalancerIPs", "${ip.address}")),
        ("the place that it asks for", set("METAL_METRO_NAME", "ny")),
        ("the ASN 65010", set("METAL_LOCAL_ASN", "65010")),
        ("and the password", set("METAL_BGP_PASS", "Secret12345")),
        ("router-0", set("METAL_ANNOTATION_PEER_IP", "router-{{n}}")),
        ("annotation network", set("METAL_ANNOTATION_NETWORK_IPV4_PRIVATE", "network")),
    ];
    assert_caught("served", cases.map(|(saying, (controller, scenario))| (saying, controller, scenario)));
}

#[test]
fn served_catches_a_wrong_managed_load_balancer() {
    let dns = "{service: {name: dns, ports: [53/udp]}}";
    let selects = format!("{EMLB}, METAL_BGP_NODE_SELECTOR: '!spot'");
    assert_caught(
        "served",
        [
            ("a load balancer in da", set_to("METAL_LOAD_BALANCER", "emlb:///ny"), scenario(EMLB, &[WEB])),
            ("port 80 on its load balancer", never(Method::POST, "/ports"), scenario(EMLB, &[WEB])),
            ("one Udp pool", misreading("\"UDP\"", "\"TCP\""), scenario(EMLB, &[dns])),
            ("with origins at", set_to("METAL_BGP_NODE_SELECTOR", ""), scenario(&selects, &[WEB])),
            ("in its status", never(Method::PATCH, "/web/status"), scenario(EMLB, &[WEB])),
        ],
    );
}

#[test]
fn served_catches_a_wrong_control_plane_and_wrong_nodes() {
    let adds_a_slice = sabotaged(|context| async move {
        let labels =
            json!({ "kubernetes.io/service-name": "cloud-provider-equinix-metal-kubernetes-external" });
        let slice = json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": { "name": "web", "labels": labels },
            "addressType": "IPv4", "endpoints": [{ "addresses": ["198.19.0.77"] }], "ports": [{ "port": 80 }],
        });
        send(
            &context,
            Method::POST,
            "/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices",
            slice,
        )
        .await;
    });
    let on_8443 = format!("{FRONT}, METAL_API_SERVER_PORT: '8443'");
    let fails_over = [TAGGED, "settle", "{node: {stop: a}}"];
    assert_caught(
        "served",
        [
            ("-external exists", set_to("METAL_EIP_TAG", ""), scenario(EIP, &[TAGGED])),
            ("port 8443", set_to("METAL_API_SERVER_PORT", "0"), scenario(&on_8443, &[THEIRS])),
            ("the Endpoints of", misreading("\"192.0.2.1\"", "\"192.0.2.9\""), scenario(FRONT, &[THEIRS])),
            ("the slices of", adds_a_slice, scenario(EIP, &[TAGGED])),
            ("assigned to one of b", never(Method::DELETE, "/ips/"), scenario(EIP, &fails_over)),
            ("node a is initialised", never(Method::PATCH, "/nodes/"), scenario("", &["settle"])),
            ("instance-type", misreading("c3.small", "c3.large"), scenario("", &["settle"])),
            (
                "shutdown taint",
                misreading("\"inactive\"", "\"active\""),
                scenario("", &["{node: {stop: a}}"]),
            ),
        ],
    );
}

#[test]
fn no_leak_catches_each_kind_of_stray() {
    let reserves = sabotaged(|context| async move {
        let body = json!({ "type": "public_ipv4", "quantity": 1, "metro": "da" });
        call(&context, Method::POST, &format!("/metal/v1/projects/{PROJECT_ID}/ips"), body).await;
    });
    let builds = sabotaged(|context| async move {
        let body = json!({ "name": "x", "location_id": lbaas_location("da"), "provider_id": LBAAS_PROVIDER });
        call(&context, Method::POST, &format!("/v1/projects/{PROJECT_ID}/loadbalancers"), body).await;
    });
    let adds_a_pool = sabotaged(|context| async move {
        let pool = json!({
            "apiVersion": "metallb.io/v1beta1", "kind": "IPAddressPool",
            "metadata": { "name": "extra" }, "spec": { "addresses": ["203.0.113.254/32"] },
        });
        send(&context, Method::POST, POOLS_PATH, pool).await;
    });
    let later = |env| scenario(env, &[WEB, "{wait: 2m}"]);
    let node_leaves = scenario(CRDS, &[WEB, "settle", "{node: {remove: b}}"]);
    let renumbered = scenario(EMLB, &[WEB, "settle", "{service: {name: web, ports: [81]}}"]);
    assert_caught(
        "no-leak",
        [
            ("each reservation", reserves, later("")),
            ("each load balancer", builds, later(EMLB)),
            ("each MetalLB pool", adds_a_pool, later(CRDS)),
            ("each MetalLB peer", never(Method::DELETE, "/bgppeers"), node_leaves),
            ("each port", never(Method::DELETE, "/ports/"), renumbered),
        ],
    );
}

#[test]
fn explained_catches_silence_about_each_cause() {
    let silent = || never(Method::POST, "/events");
    let unreserved = "{service: {name: web, ports: [80], spec: {loadBalancerIP: 198.51.100.251}}}";
    let closed = "{service: {name: web, ports: [80], spec: {loadBalancerSourceRanges: [192.0.2.0/24]}}}";
    let taken = "settle, {expect: {cloud: ips, save: ip}}, \
        {service: {name: api, ports: [80], spec: {loadBalancerIP: '${ip.address}'}}}";
    let two = [WEB, "{service: {name: api, ports: [80]}}"];
    assert_caught(
        "explained",
        [
            ("not one IPv4 address", silent(), scenario("", &[TYPO])),
            ("does not share it", silent(), scenario("", &[WEB, taken])),
            ("quota", silent(), with_cloud("address-quota: 0", "", &[WEB])),
            ("prefix limit", silent(), with_cloud("max-prefix: 1", "", &two)),
            ("source ranges", silent(), scenario(EMLB, &[closed])),
        ],
    );
    // A published address that does not work is excused only by its Warning.
    assert_caught("reachable", [("198.51.100.251", silent(), scenario("", &[unreserved]))]);
}

#[test]
fn node_kept_catches_the_deletion_of_a_node_with_a_device() {
    let deletes = sabotaged(|context| async move {
        send(&context, Method::DELETE, "/api/v1/nodes/b", Value::Null).await;
    });
    assert_caught("node-kept", [("node b", deletes, scenario("", &["{node: {stop: b}}"]))]);
}

/// Not in the library, as it cannot hold under a sweep: a controller that starts after these edits has no way to tell
/// the finalizer from that of the other class's controller.
#[test]
fn a_service_that_changes_class_and_loses_its_annotations_at_once_is_let_go() {
    let steps = [
        WEB,
        "settle",
        "{service: {name: web, ports: [80], spec: {type: NodePort}}}",
        "{service: {name: web, ports: [80], spec: {loadBalancerClass: example.com/other}}}",
        "{patch: {object: service/web, merge: {metadata: {annotations: null}}}}",
        "{delete: service/web}",
        "{expect: {object: service/web, absent: true}}",
    ];
    Simulation::new().run(&scenario(EMLB, &steps), 0).assert_passed();
}

#[test]
fn no_leak_catches_reservations_that_pile_up_for_an_invalid_service() {
    let keeps_them = Flaw { never_sends: Some((Method::DELETE, "/ips/")), ..Flaw::default() };
    let copies = flawed_and_sabotaged(keeps_them, |context| async move {
        let path = format!("/metal/v1/projects/{PROJECT_ID}/ips");
        let all = call(&context, Method::GET, &path, Value::Null).await;
        let own =
            all["ip_addresses"].as_array().unwrap().iter().find(|ip| ip["management"] == false).unwrap();
        let body = json!({ "type": "public_ipv4", "quantity": 1, "metro": "da", "tags": own["tags"] });
        for _ in 0..3 {
            call(&context, Method::POST, &path, body.clone()).await;
        }
    });
    let turns_invalid = scenario("", &[WEB, "settle", &TYPO.replace("bad", "web"), "{wait: 2m}"]);
    assert_caught("no-leak", [("each reservation", copies, turns_invalid)]);
}

#[test]
fn served_catches_a_control_plane_address_that_is_assigned_twice() {
    let keeps_both = Flaw { never_sends: Some((Method::DELETE, "/ips/")), ..Flaw::default() };
    let assigns_again = flawed_and_sabotaged(keeps_both, |context| async move {
        let list = async |what| {
            call(&context, Method::GET, &format!("/metal/v1/projects/{PROJECT_ID}/{what}"), Value::Null).await
        };
        let (ips, devices) = (list("ips").await, list("devices").await);
        let own =
            ips["ip_addresses"].as_array().unwrap().iter().find(|ip| ip["management"] == false).unwrap();
        let spare = format!("/metal/v1/devices/{}/ips", devices["devices"][1]["id"].as_str().unwrap());
        let first: Ipv4Addr = own["address"].as_str().unwrap().parse().unwrap();
        let second = Ipv4Addr::from_bits(first.to_bits() + 1);
        call(&context, Method::POST, &spare, json!({ "address": second })).await;
    });
    // The API refuses a second assignment of one address, but not of another in its block.
    let block = TAGGED.replace("quantity: 1", "quantity: 2");
    assert_caught("served", [("assigned once", assigns_again, scenario(EIP, &[&block, "{wait: 2m}"]))]);
}
