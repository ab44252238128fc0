//! Managed load balancers, and their tokens.

use std::net::IpAddr;
use std::time::Duration;

use lbsim_fakecloud::model::cloud::Cloud;
use lbsim_fakecloud::providers::equinix::{API_KEY, Announcer, LBAAS_PROVIDER, lbaas_location};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::project::{NODE_PORT, NODES, PROVISIONING, Project, Reply, change, id, merged, request};

const ADDRESS: IpAddr = IpAddr::V4(std::net::Ipv4Addr::new(203, 0, 113, 2));

struct Stack {
    balancer: String,
    pool: String,
    port: String,
    origins: Vec<String>,
}

impl Project {
    async fn exchange(&self, key: &str) -> Reply {
        let exchange = request("https://iam.metalctrl.io", "POST /api-keys/exchange");
        self.send(exchange.header("authorization", format!("bearer {key}")), "").await
    }

    async fn with_token(&self, token: &str, line: &str, body: Value) -> Reply {
        let call = request("https://lb.metalctrl.io/v1", line);
        self.send(call.header("authorization", format!("Bearer {token}")), body).await
    }

    async fn lbaas(&self, line: &str, body: Value) -> Reply {
        self.with_token(self.exchange(API_KEY).await.ok()["access_token"].as_str().unwrap(), line, body).await
    }

    async fn make(&self, path: &str, body: Value) -> String {
        id(&self.lbaas(&format!("POST {path}"), body).await.ok()).to_owned()
    }

    async fn stack(&self) -> Stack {
        let balancer = self.make("/projects/P/loadbalancers", balancer()).await;
        let pool =
            self.make("/projects/P/loadbalancers/pools", json!({"name": "pool", "protocol": "tcp"})).await;
        let mut origins = Vec::new();
        for server in &self.servers {
            let origin = json!({"name": "origin", "target": server.public_ip, "port_number": NODE_PORT, "active": true});
            origins.push(self.make(&format!("/loadbalancers/pools/{pool}/origins"), origin).await);
        }
        let port = json!({"name": "port", "number": 80, "pool_ids": [pool]});
        Stack {
            port: self.make(&format!("/loadbalancers/{balancer}/ports"), port).await,
            balancer,
            pool,
            origins,
        }
    }

    async fn serving_stack(&self) -> Stack {
        let stack = self.stack().await;
        sleep(PROVISIONING * 2).await;
        stack
    }
}

fn balancer() -> Value {
    json!({"name": "web", "location_id": lbaas_location("da"), "provider_id": LBAAS_PROVIDER, "port_ids": null})
}

#[tokio::test(start_paused = true)]
async fn a_token_comes_from_the_key_and_lasts_as_long_as_it_says() {
    let project = Project::new(Announcer::None);
    let list = async |token| project.with_token(token, "GET /projects/P/loadbalancers", json!({})).await;
    project.exchange("wrong").await.refused(401, "Invalid authentication");
    list(API_KEY).await.refused(401, "not valid");

    let grant = project.exchange(API_KEY).await.ok();
    let token = grant["access_token"].as_str().unwrap();
    sleep(Duration::from_secs(grant["expires_in"].as_u64().unwrap())).await;
    list(token).await.ok();
    sleep(Duration::from_secs(1)).await;
    list(token).await.refused(401, "expired");
}

#[tokio::test(start_paused = true)]
async fn a_balancer_shows_its_address_and_serves_once_provisioned() {
    let project = Project::new(Announcer::None);
    let Stack { balancer, pool, .. } = project.stack().await;
    assert!(balancer.starts_with("loadbal-") && balancer.len() == 29, "{balancer}");
    assert_eq!(
        (&project.cloud.list("load-balancers")[0]["ips"], project.cloud.is_busy()),
        (&json!([]), true)
    );
    project.fails(ADDRESS, "still being provisioned");
    project.make(&format!("/loadbalancers/{balancer}/ports"), json!({"name": "bare", "number": 81})).await;

    sleep(PROVISIONING * 2).await;
    let shown = project.lbaas(&format!("GET /loadbalancers/{balancer}"), json!({})).await.ok();
    assert_eq!(
        (&shown["ips"], &shown["pools"]),
        (&json!([ADDRESS]), &json!([[{"id": pool, "name": "pool"}], []]))
    );
    assert_eq!(
        project.lbaas(&format!("GET /loadbalancers/{balancer}/ports/81"), json!({})).await.ok()["name"],
        "bare"
    );
    project.reaches(ADDRESS, &NODES);
}

#[tokio::test(start_paused = true)]
async fn a_dead_origin_is_a_failure_until_it_is_made_inactive() {
    let project = Project::new(Announcer::None);
    let Stack { origins, pool, .. } = project.serving_stack().await;
    project.cloud.set_server_running(&project.servers[0].id, false).unwrap();
    assert!(project.route(ADDRESS, 80).failures.concat().contains("node-1 is not running"));

    project
        .lbaas(&format!("PATCH /loadbalancers/pools/origins/{}", origins[0]), json!({"active": false}))
        .await
        .ok();
    project.reaches(ADDRESS, &["node-2"]);
    project.lbaas(&format!("PATCH /loadbalancers/pools/{pool}"), json!({"protocol": "udp"})).await.ok();
    project.fails(ADDRESS, "no active origin for 80/tcp");
}

#[tokio::test(start_paused = true)]
async fn a_service_without_pods_is_served_by_its_own_endpoints() {
    let project = Project::new(Announcer::None);
    project.serving_stack().await;
    project.pods_on(lbsim_fakecloud::model::network::ReadyOn::Only([].into()));
    project.service("mirror", ADDRESS, json!({}));
    project.fails(ADDRESS, "refuses");

    let subsets = json!({"subsets": [{"addresses": [{"ip": "192.0.2.1"}]}]});
    project.observe(&change("Endpoints", "default", "mirror", subsets));
    project.reaches(ADDRESS, &NODES);
}

#[tokio::test(start_paused = true)]
async fn a_pool_outlives_its_balancer_and_takes_its_origins_along() {
    let project = Project::new(Announcer::None);
    let (first, second) = (project.stack().await, project.serving_stack().await);
    project.heard();

    project.lbaas(&format!("DELETE /loadbalancers/{}", first.balancer), json!({})).await.ok();
    assert_eq!(project.heard(), ["-ports", "-load-balancers"]);
    let left = project.lbaas(&format!("GET /loadbalancers/pools/{}", first.pool), json!({})).await.ok();
    assert_eq!((&left["ports"], left["origins"].as_array().unwrap().len()), (&json!([]), 2));

    project.lbaas(&format!("DELETE /loadbalancers/pools/{}", second.pool), json!({})).await.ok();
    assert_eq!(project.heard(), ["+ports", "-origins", "-origins", "-pools"]);
    assert_eq!(project.cloud.list("load-balancers")[0]["pools"], json!([[]]));
}

#[tokio::test(start_paused = true)]
async fn either_end_changes_which_pools_a_port_has() {
    let project = Project::new(Announcer::None);
    let Stack { balancer, pool, port, origins } = project.serving_stack().await;
    let other = json!({"name": "other", "protocol": "tcp", "origin_ids": [origins[0]]});
    let other = project.make("/projects/P/loadbalancers/pools", other).await;
    project.reaches(ADDRESS, &["node-2"]);

    let swap = json!({"add_pool_ids": [other], "remove_pool_ids": [pool]});
    project.lbaas(&format!("PATCH /loadbalancers/ports/{port}"), swap).await.ok();
    project.reaches(ADDRESS, &["node-1"]);
    let joined =
        project.lbaas(&format!("PATCH /loadbalancers/pools/{pool}"), json!({"add_port_ids": [port]})).await;
    assert_eq!(joined.ok()["loadbalancers"], json!([{"id": balancer, "name": "web"}]));
    project.reaches(ADDRESS, &NODES);
    project
        .lbaas(&format!("PATCH /loadbalancers/{balancer}"), json!({"name": "new", "clear_ports": true}))
        .await
        .ok();
    project.fails(ADDRESS, "new has no port 80");
}

#[tokio::test(start_paused = true)]
async fn bad_requests_name_their_cause_and_change_nothing() {
    let project = Project::new(Announcer::None);
    let stack = project.stack().await;
    for _ in 0..3 {
        project.reserve(json!({})).await.ok();
    }
    project.heard();
    let (ports, origins) = (
        format!("/loadbalancers/{}/ports", stack.balancer),
        format!("/loadbalancers/pools/{}/origins", stack.pool),
    );
    for (path, body, cause) in [
        ("/projects/P/loadbalancers", balancer(), "quota"),
        ("/projects/P/loadbalancers", merged(balancer(), json!({"location_id": "da"})), "location_id"),
        ("/projects/P/loadbalancers", merged(balancer(), json!({"provider_id": "x"})), "provider_id"),
        (
            "/projects/P/loadbalancers",
            merged(balancer(), json!({"port_ids": [stack.port]})),
            "another load balancer",
        ),
        ("/projects/P/loadbalancers/pools", json!({"name": "a", "protocol": "sctp"}), "protocol"),
        ("/projects/P/loadbalancers/pools", json!({"name": " ", "protocol": "tcp"}), "blank"),
        (&ports, json!({"name": "a", "number": 80}), "already has port 80"),
        (&ports, json!({"name": "a", "number": 81, "pool_ids": ["x"]}), "x does not exist"),
        (&origins, json!({"name": "a", "target": "2001:db8::1", "port_number": 1}), "target"),
        (&origins, json!({"name": "a", "target": "192.0.2.3", "port_number": "1"}), "port_number"),
    ] {
        project.lbaas(&format!("POST {path}"), body).await.refused(422, cause);
    }
    assert_eq!(project.heard(), [""; 0]);
}
