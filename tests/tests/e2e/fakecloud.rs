//! `lbsim fakecloud` and its admin routes.

use lbsim_tests::{FakeCloud, lbsim};
use rustix::process::Signal;
use serde_json::{Value, json};

const BALANCER: &str = r#"{"name": "web", "flavor": "lb-standard"}"#;

#[track_caller]
fn expect(fake: &FakeCloud, status: u16, line: &str, body: &str) -> Value {
    let reply = fake.send(line, body).unwrap();
    assert_eq!(reply.status, status, "{line}: {}", reply.json);
    reply.json
}

fn count(fake: &FakeCloud, collection: &str) -> usize {
    expect(fake, 200, "GET /_lbsim/state", "")["cloudscale"][collection].as_array().unwrap().len()
}

#[test]
fn it_writes_its_files_and_stops_cleanly_on_either_signal() {
    for signal in [Signal::INT, Signal::TERM] {
        let fake = FakeCloud::start(&["--listen", "localhost:0"]);
        assert_eq!(fake.env["CLOUDSCALE_API_URL"], format!("http://{}/v1", fake.address()));
        let ca = std::fs::read_to_string(fake.dir().join("ca.pem")).unwrap();
        assert!(ca.starts_with("-----BEGIN CERTIFICATE-----"), "{ca}");
        assert_eq!(fake.stop(signal).code(), Some(0));
    }
}

#[test]
fn an_address_that_is_not_loopback_or_not_free_is_refused() {
    let fake = FakeCloud::start(&[]);
    for (address, code, cause) in [
        ("192.0.2.1:0", 2, "loopback"),
        ("8080", 2, "address and a port"),
        (fake.address(), 3, "cannot listen"),
    ] {
        let output = lbsim().args(["fakecloud", "--listen", address]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(code) && said.contains(cause), "{address}: {said}");
    }
}

#[test]
fn the_paperlb_updater_meets_faults_and_shows_its_backends() {
    let fake = FakeCloud::start(&[]);
    assert_eq!(fake.env["PAPERLB_UPDATER_URL"], format!("http://{}/api/v1/lb", fake.address()));
    expect(&fake, 204, "POST /_lbsim/faults", r#"{"request": "POST /api/v1/lb", "effect": 503}"#);
    for status in [503, 200] {
        expect(&fake, status, "POST /api/v1/lb", r#"{"backendName": "empty", "lbPort": 9000}"#);
    }
    let backend = &expect(&fake, 200, "GET /_lbsim/state", "")["paperlb"]["backends"][0];
    assert_eq!((&backend["backendName"], &backend["serving"]), (&json!("empty"), &json!(false)));
}

#[test]
fn a_reset_forgets_resources_faults_and_requests() {
    let fake = FakeCloud::start(&["--nodes", "2"]);
    let server = expect(&fake, 201, "POST /_lbsim/servers", r#"{"name": "extra", "zone": "lpg1"}"#);
    let server = expect(&fake, 200, &format!("GET /v1/servers/{}", server["id"].as_str().unwrap()), "");
    assert_eq!((&server["name"], &server["zone"]["slug"]), (&json!("extra"), &json!("lpg1")));
    expect(&fake, 201, "POST /v1/load-balancers", BALANCER);
    expect(&fake, 204, "POST /_lbsim/faults", r#"{"effect": 503, "times": "always"}"#);
    assert_eq!((count(&fake, "servers"), count(&fake, "load-balancers")), (3, 1));

    expect(&fake, 204, "POST /_lbsim/reset", "");
    assert_eq!(count(&fake, "servers"), 2);
    assert_eq!(expect(&fake, 200, "GET /_lbsim/requests", ""), json!({"dropped": 0, "requests": []}));
    assert_eq!(expect(&fake, 200, "GET /v1/load-balancers", ""), json!([]));
}

#[test]
fn faults_strike_until_healed_and_show_in_the_requests() {
    let fake = FakeCloud::start(&[]);
    expect(
        &fake,
        204,
        "POST /_lbsim/faults",
        r#"{"request": "POST /v1/load-balancers", "effect": "lose-reply"}"#,
    );
    assert!(fake.send("POST /v1/load-balancers", BALANCER).is_none());
    assert_eq!(count(&fake, "load-balancers"), 1);

    expect(&fake, 204, "POST /_lbsim/faults", r#"{"fault": {"effect": 429, "times": "always"}}"#);
    expect(&fake, 429, "GET /v1/servers", "");
    expect(&fake, 204, "DELETE /_lbsim/faults", "");
    expect(&fake, 200, "GET /v1/servers?tag:a", "");
    assert_eq!(
        expect(&fake, 200, "GET /_lbsim/requests", "")["requests"],
        json!([
            {"method": "POST", "path": "/v1/load-balancers", "body": BALANCER, "fault": "lose-reply", "status": 201},
            {"method": "GET", "path": "/v1/servers", "body": "", "fault": "429", "status": 429},
            {"method": "GET", "path": "/v1/servers?tag:a", "body": "", "fault": null, "status": 200},
        ])
    );
}

#[test]
fn bad_requests_are_explained() {
    let fake = FakeCloud::start(&[]);
    for (line, body, status, cause) in [
        ("POST /_lbsim/faults", r#"{"effect": "lose-repy"}"#, 400, "did you mean `lose-reply`"),
        ("POST /_lbsim/faults", r#"{"effect": 503, "request": "GET /v2/x"}"#, 400, "matches no route"),
        ("POST /_lbsim/faults", r#"{"effect": "crash-after"}"#, 400, "none runs here"),
        ("POST /_lbsim/faults", r#"{"effect": 503, "api": "kubernetes"}"#, 400, "no Kubernetes API"),
        ("POST /_lbsim/faults", "{", 400, "bad body"),
        ("POST /_lbsim/servers", r#"{"name": "a", "zone": "zrh1"}"#, 400, "the zones are rma1, lpg1"),
        ("POST /_lbsim/servers", r#"{"nome": "a"}"#, 400, "unknown field `nome`"),
        ("GET /_lbsim/other", "", 404, "no such admin route"),
        ("POST /v1/load-balancers", "{", 400, "JSON parse error"),
        ("POST /v1/load-balancers", &" ".repeat(2 << 20), 413, "larger than"),
    ] {
        let reply = expect(&fake, status, line, body);
        assert!(reply["detail"].as_str().unwrap().contains(cause), "{line}: {reply}");
    }
    assert_eq!(expect(&fake, 200, "GET /v1/servers", "").as_array().unwrap().len(), 3);
}

#[test]
fn admin_routes_refuse_a_foreign_host_or_origin() {
    let fake = FakeCloud::start(&[]);
    expect(&fake, 201, "POST /v1/load-balancers", BALANCER);
    let own = fake.address();
    for headers in [
        own.replace("127.0.0.1", "Host: page.test"),
        own.replace("127.0.0.1", "Host: api.cloudscale.ch"),
        format!("Host: {own}\r\nOrigin: http://page.test"),
        format!("Host: {own}\r\nOrigin: http://127.0.0.1:1"),
        format!("Host: {own}\r\nOrigin: null"),
    ] {
        assert_eq!(fake.send_with("POST /_lbsim/reset", &headers, "").unwrap().status, 403, "{headers}");
    }
    assert_eq!(count(&fake, "load-balancers"), 1);
    let headers = format!("{}\r\nOrigin: http://{own}", own.replace("127.0.0.1", "Host: localhost"));
    assert_eq!(fake.send_with("POST /_lbsim/reset", &headers, "").unwrap().status, 204);
}

#[test]
fn the_providers_refuse_a_foreign_origin_too() {
    let fake = FakeCloud::start(&[]);
    let headers = format!("Host: {}\r\nOrigin: http://page.test", fake.address());
    assert_eq!(fake.send_with("POST /v1/load-balancers", &headers, BALANCER).unwrap().status, 403);
    assert_eq!(count(&fake, "load-balancers"), 0);
}

#[test]
fn equinix_shares_the_address_and_answers_under_its_real_names() {
    let fake = FakeCloud::start(&["--nodes", "2"]);
    expect(&fake, 201, "POST /_lbsim/servers", r#"{"provider": "equinix", "name": "extra", "zone": "sv"}"#);
    let (key, project) = (&fake.env["METAL_API_KEY"], &fake.env["METAL_PROJECT_ID"]);
    let get = |host: &str, path: &str| {
        fake.send_with(&format!("GET {path}"), &format!("Host: {host}\r\nX-Auth-Token: {key}"), "").unwrap()
    };
    for (host, prefix) in [
        (fake.address(), "/metal/v1"),
        (fake.address(), ""),
        ("api.equinix.com", "/metal/v1"),
        ("api.packet.net", ""),
    ] {
        assert_eq!(
            get(host, &format!("{prefix}/projects/{project}/devices")).json["meta"]["total"],
            3,
            "{host}"
        );
    }
    for host in [fake.address(), "lb.metalctrl.io"] {
        let reply = get(host, &format!("/v1/projects/{project}/loadbalancers"));
        assert_eq!((reply.status, reply.json), (401, json!({"errors": ["The access token is not valid"]})));
    }
    assert_eq!(count(&fake, "servers"), 2);
}

#[test]
fn an_admin_route_plays_the_provider_that_approves_an_address() {
    let fake = FakeCloud::start(&["--address-quota", "0"]);
    let create = format!("POST /_lbsim/equinix/metal/v1/projects/{}/ips", fake.env["METAL_PROJECT_ID"]);
    let pending = expect(&fake, 201, &create, r#"{"type": "public_ipv4", "quantity": 1, "metro": "da"}"#);
    assert_eq!(pending["state"], "pending");

    let approve = format!("PATCH /_lbsim/equinix{}", pending["href"].as_str().unwrap());
    expect(&fake, 200, &approve, r#"{"state": "created"}"#);
    assert_eq!(expect(&fake, 200, "GET /_lbsim/state", "")["equinix"]["ips"][0]["address"], "198.51.100.2");
}

#[test]
fn a_fault_may_name_a_route_of_equinix() {
    let fake = FakeCloud::start(&[]);
    expect(&fake, 204, "POST /_lbsim/faults", r#"{"request": "POST /api-keys/exchange", "effect": 503}"#);
    expect(&fake, 503, "POST /api-keys/exchange", "");
}
