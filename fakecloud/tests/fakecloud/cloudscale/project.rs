//! A project to test on, with short ways to fill it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use http::{Request, request};
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::cloud::{
    Change, Cloud, Connection, Protocol, Route, Server, ServerSpec, Settings,
};
use lbsim_fakecloud::model::network::{Network, NodePort, ReadyOn, Role};
use lbsim_fakecloud::providers::cloudscale::{Cloudscale, Options, TOKEN};
use serde_json::{Value, json};
use tower::ServiceExt;

pub const BALANCERS: &str = "/v1/load-balancers";
pub const POOLS: &str = "/v1/load-balancers/pools";
pub const LISTENERS: &str = "/v1/load-balancers/listeners";
pub const MONITORS: &str = "/v1/load-balancers/health-monitors";
pub const FLOATING_IPS: &str = "/v1/floating-ips";
pub const NODE_PORT: u16 = 30080;

pub const SETTINGS: Settings = Settings {
    provisioning: Duration::from_secs(20),
    delete_lag: Duration::from_secs(2),
    child_changing: Duration::ZERO,
    address_quota: None,
};

pub struct Project {
    pub cloud: Cloudscale,
    pub network: Network,
    pub servers: Vec<Server>,
    changes: Arc<Mutex<Vec<Change>>>,
}

/// A running load balancer on port 80, with each server as a member and no monitor.
pub struct Stack {
    pub balancer: Value,
    pub pool: Value,
    pub members: Vec<Value>,
    pub listener: Value,
}

impl Project {
    /// Two servers, which both serve [`NODE_PORT`].
    pub fn new() -> Self {
        Self::with(1, SETTINGS)
    }

    pub fn with(seed: u64, settings: Settings) -> Self {
        let (network, changes) = (Network::default(), Arc::<Mutex<Vec<Change>>>::default());
        let heard = changes.clone();
        let cloud = Cloudscale::new(Options {
            seed,
            clock: Clock::starting_at("2030-01-02T03:04:05Z".parse().unwrap()),
            settings,
            network: network.clone(),
            observer: Some(Arc::new(move |change| heard.lock().unwrap().push(change))),
            base_url: "https://api.test".to_owned(),
        });
        let servers = ["node-1", "node-2"].map(|name| cloud.add_server(&server(name)).unwrap()).to_vec();
        let project = Self { cloud, network, servers, changes };
        project.open(NODE_PORT, Protocol::Tcp, Role::Traffic, &["node-1", "node-2"]);
        project.take_changes();
        project
    }

    pub fn open(&self, port: u16, protocol: Protocol, role: Role, ready: &[&str]) {
        let ready_on = ReadyOn::Only(ready.iter().map(|name| name.to_string()).collect());
        self.network.set_port(
            port,
            protocol,
            Some(NodePort { role, ready_on, lossy_on: ReadyOn::NONE, only_in: None }),
        );
    }

    /// The changes since the last call, such as `pools gone by Controller`.
    pub fn take_changes(&self) -> Vec<String> {
        let show = |change: Change| {
            let what = if change.resource.is_some() { "set" } else { "gone" };
            format!("{} {what} by {:?}", change.collection, change.actor)
        };
        self.changes.lock().unwrap().drain(..).map(show).collect()
    }

    pub async fn send(&self, request: request::Builder, body: impl Into<Body>) -> (u16, Value) {
        let reply = self.cloud.router().oneshot(request.body(body.into()).unwrap()).await.unwrap();
        let status = reply.status().as_u16();
        let body = axum::body::to_bytes(reply.into_body(), usize::MAX).await.unwrap();
        (status, if body.is_empty() { Value::Null } else { serde_json::from_slice(&body).unwrap() })
    }

    pub async fn call(&self, method: &str, url: &str, body: Value) -> (u16, Value) {
        self.send(request(method, url), body.to_string()).await
    }

    pub async fn succeed(&self, status: u16, method: &str, url: &str, body: Value) -> Value {
        let reply = self.call(method, url, body).await;
        assert_eq!(reply.0, status, "{method} {url}: {}", reply.1);
        reply.1
    }

    pub async fn refuse(&self, method: &str, url: &str, body: Value, fragment: &str) {
        let (status, reply) = self.call(method, url, body.clone()).await;
        let detail = reply["detail"].as_str().unwrap_or_default();
        assert!(
            status == 400 && detail.contains(fragment),
            "{body}: wanted {fragment:?}, got {status} {reply}"
        );
    }

    pub async fn create(&self, url: &str, body: Value) -> Value {
        self.succeed(201, "POST", url, body).await
    }

    pub async fn read(&self, resource: &Value) -> Value {
        self.succeed(200, "GET", href(resource), Value::Null).await
    }

    pub async fn patch(&self, resource: &Value, body: Value) {
        self.succeed(204, "PATCH", href(resource), body).await;
    }

    pub async fn delete(&self, resource: &Value) {
        self.succeed(204, "DELETE", href(resource), Value::Null).await;
    }

    pub fn subnet(&self) -> Value {
        self.cloud.list("subnets")[0]["uuid"].clone()
    }

    pub fn member(&self, server: usize) -> Value {
        let address = self.servers[server].private_ip;
        json!({"name": "member", "address": address, "subnet": self.subnet(), "protocol_port": NODE_PORT})
    }

    pub async fn stack(&self) -> Stack {
        let balancer = self.create(BALANCERS, balancer()).await;
        let pool = self.create(POOLS, pool(&balancer)).await;
        let url = members_of(&pool);
        let members = vec![self.create(&url, self.member(0)).await, self.create(&url, self.member(1)).await];
        let listener = self.create(LISTENERS, listener(&pool)).await;
        wait(20.0).await;
        Stack { balancer, pool, members, listener }
    }

    pub fn route(&self, from: &str, to: &Value, port: u16) -> Route {
        let to = to.as_str().unwrap().split('/').next().unwrap().parse().unwrap();
        self.cloud.route(Connection { from: from.parse().unwrap(), to, port, protocol: Protocol::Tcp })
    }
}

pub fn request(method: &str, url: &str) -> request::Builder {
    let request = Request::builder().method(method).uri(url);
    request.header("authorization", format!("Bearer {TOKEN}")).header("content-type", "application/json")
}

pub fn server(name: &str) -> ServerSpec {
    ServerSpec { name: name.to_owned(), zone: None, private_networks: 1 }
}

pub fn balancer() -> Value {
    json!({"name": "web", "flavor": "lb-standard"})
}

pub fn pool(balancer: &Value) -> Value {
    json!({"name": "tcp", "load_balancer": balancer["uuid"], "algorithm": "round_robin", "protocol": "tcp"})
}

pub fn listener(pool: &Value) -> Value {
    json!({"name": "tcp/80", "pool": pool["uuid"], "protocol": "tcp", "protocol_port": 80})
}

pub fn monitor(pool: &Value) -> Value {
    json!({"pool": pool["uuid"], "type": "tcp"})
}

pub fn with(mut body: Value, changes: Value) -> Value {
    json_patch::merge(&mut body, &changes);
    body
}

pub fn href(resource: &Value) -> &str {
    resource["href"].as_str().unwrap()
}

pub fn members_of(pool: &Value) -> String {
    format!("{}/members", href(pool))
}

pub fn vip(balancer: &Value, index: usize) -> &Value {
    &balancer["vip_addresses"][index]["address"]
}

pub async fn wait(seconds: f64) {
    tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
}
