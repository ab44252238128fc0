//! Tokens, hrefs, the shape of replies, and requests that make no sense.

use http::Request;
use lbsim_fakecloud::model::cloud::Cloud;
use lbsim_fakecloud::providers::cloudscale::{COLLECTIONS, READ_ONLY_TOKEN, TOKEN, route_patterns};
use serde_json::{Value, json};

use super::project::*;

#[tokio::test(start_paused = true)]
async fn only_the_full_token_may_write() {
    let project = Project::new();
    let read_only = format!("Bearer {READ_ONLY_TOKEN}");
    for (method, authorization, status) in
        [("GET", "", 401), ("GET", "Bearer wrong", 401), ("GET", &read_only, 200), ("POST", &read_only, 403)]
    {
        let request = Request::builder().method(method).uri(BALANCERS).header("authorization", authorization);
        assert_eq!(project.send(request, balancer().to_string()).await.0, status, "{method} {authorization}");
    }
    assert!(project.cloud.list("load-balancers").is_empty());
}

#[tokio::test(start_paused = true)]
async fn hrefs_begin_with_the_origin_that_the_client_used() {
    let project = Project::new();
    for (request, origin) in [
        (request("GET", "https://other.test:8443/v1/servers"), "https://other.test:8443"),
        (request("GET", "/v1/servers").header("host", "127.0.0.1:81"), "http://127.0.0.1:81"),
        (request("GET", "/v1/servers"), "https://api.test"),
    ] {
        let servers = project.send(request, "").await.1;
        assert_eq!(href(&servers[0]), format!("{origin}/v1/servers/{}", project.servers[0].id));
    }
}

#[tokio::test(start_paused = true)]
async fn each_resource_has_the_providers_fields_and_defaults() {
    let project = Project::new();
    let Stack { balancer, pool, members, listener } = project.stack().await;
    let monitor = project.create(MONITORS, with(monitor(&pool), json!({"type": "http"}))).await;
    let stub = |of: &Value| json!({"href": of["href"], "uuid": of["uuid"], "name": of["name"]});
    let own = |resource: &Value| {
        assert_eq!((&resource["pool"], &resource["load_balancer"]), (&stub(&pool), &stub(&balancer)));
        let common =
            json!({"href": null, "uuid": null, "created_at": null, "pool": null, "load_balancer": null});
        with(resource.clone(), common)
    };
    let server = &project.cloud.list("servers")[0];

    assert_eq!(balancer["created_at"], "2030-01-02T03:04:05.000000Z");
    assert_eq!(balancer["flavor"], json!({"slug": "lb-standard", "name": "LB-Standard"}));
    assert_eq!((&balancer["zone"], &server["zone"]), (&json!({"slug": "rma1"}), &json!({"slug": "rma1"})));
    assert_eq!([0, 1].map(|index| &balancer["vip_addresses"][index]["version"]), [4, 6]);
    assert_eq!([0, 1].map(|index| &server["interfaces"][index]["type"]), ["public", "private"]);
    assert_eq!(
        own(&members[0]),
        json!({
            "name": "member", "enabled": true, "address": "198.19.0.2", "protocol_port": 30080, "monitor_port": null,
            "subnet": server["interfaces"][1]["addresses"][0]["subnet"], "monitor_status": "no_monitor", "tags": {},
        })
    );
    assert_eq!(
        own(&listener),
        json!({
            "name": "tcp/80", "protocol": "tcp", "protocol_port": 80, "allowed_cidrs": [], "tags": {},
            "timeout_client_data_ms": 50000, "timeout_member_connect_ms": 5000, "timeout_member_data_ms": 50000,
        })
    );
    assert_eq!(
        own(&monitor),
        json!({
            "type": "http", "delay_s": 2, "timeout_s": 1, "up_threshold": 2, "down_threshold": 3, "tags": {},
            "http": {"expected_codes": ["200"], "method": "GET", "url_path": "/", "version": "1.1", "host": null},
        })
    );
    for created in [&pool, &listener, &monitor] {
        assert_eq!(&project.read(created).await, created);
    }
}

#[tokio::test(start_paused = true)]
async fn tag_filters_combine_and_a_patch_replaces_all_tags() {
    let project = Project::new();
    let tagged = |name: &str, tags: Value| with(balancer(), json!({"name": name, "tags": tags}));
    let first = project.create(BALANCERS, tagged("a", json!({"env": "x y", "team": "1"}))).await;
    project.create(BALANCERS, tagged("b", json!({"env": "z"}))).await;
    let names = async |query: &str| {
        let found = project.succeed(200, "GET", &format!("{BALANCERS}?{query}"), Value::Null).await;
        found.as_array().unwrap().iter().map(|found| found["name"].as_str().unwrap()).collect::<String>()
    };
    for (query, wanted) in [
        ("tag:env", "ab"),
        ("tag:team=", "a"),
        ("tag%3Aenv=x+y", "a"),
        ("tag:env=z&tag:team", ""),
        ("", "ab"),
    ] {
        assert_eq!(names(query).await, wanted, "{query}");
    }
    project.patch(&first, json!({"tags": {"env": "z"}})).await;
    assert_eq!((names("tag:env=z").await, names("tag:team").await), ("ab".into(), "".into()));
}

#[tokio::test(start_paused = true)]
async fn a_malformed_request_gets_a_flat_error() {
    let project = Project::new();
    let form = Request::post(BALANCERS).header("authorization", format!("Bearer {TOKEN}"));
    for (request, body, status) in [
        (request("POST", BALANCERS), b"{".to_vec(), 400),
        (request("POST", BALANCERS), b"[]".to_vec(), 400),
        (request("POST", BALANCERS), vec![0xff, 0xfe], 400),
        (request("POST", BALANCERS), b"{\"a\":".repeat(100_000), 400),
        (request("POST", BALANCERS), vec![b' '; 2 << 20], 413),
        (form, b"name=web".to_vec(), 415),
        (request("PUT", BALANCERS), Vec::new(), 405),
        (request("GET", "/v1/load-balancers/"), Vec::new(), 404),
        (request("GET", "/v1/load-balancers/nonsense"), Vec::new(), 404),
        (request("GET", "/v1/v1/servers"), Vec::new(), 404),
    ] {
        let (found, reply) = project.send(request, body).await;
        assert_eq!(
            (found, reply.as_object().unwrap().len(), reply["detail"].is_string()),
            (status, 1, true),
            "{reply}"
        );
    }
}

/// Tries each id on each route, so that handlers meet ids of the wrong kind and of things half deleted.
#[tokio::test(start_paused = true)]
async fn no_id_on_any_route_breaks_the_state() {
    let project = Project::new();
    let stack = project.stack().await;
    project.create(MONITORS, monitor(&stack.pool)).await;
    project.create(FLOATING_IPS, json!({"ip_version": 4, "server": project.servers[0].id})).await;
    let resources = || COLLECTIONS.iter().flat_map(|name| project.cloud.list(name));
    let ids: Vec<_> = resources().map(|found| href(&found).rsplit('/').next().unwrap().to_owned()).collect();

    for (method, pattern) in route_patterns() {
        for (first, second) in ids.iter().flat_map(|first| [(first, first), (first, &ids[2])]) {
            let path = pattern.replacen('*', first, 1).replace('*', second);
            let (status, reply) = project.call(method.as_str(), &path, json!({})).await;
            assert!([200, 204, 400, 404].contains(&status), "{method} {path}: {status} {reply}");
        }
    }
    wait(3.0).await;
    assert_eq!((resources().count(), project.cloud.is_busy()), (0, false));
}

#[tokio::test(start_paused = true)]
async fn a_seed_decides_the_ids() {
    let id = |seed| Project::with(seed, SETTINGS).servers[0].id.clone();
    assert_eq!(id(1), id(1));
    assert_ne!(id(1), id(2));
}
