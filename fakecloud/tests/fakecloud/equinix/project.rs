//! A project and a cluster to test on, with short ways to fill them.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use http::{Request, request};
use lbsim_fakecloud::kubernetes::ObjectChange;
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::cloud::{
    Actor, Change, Cloud, Connection, Protocol, Route, Server, ServerSpec, Settings,
};
use lbsim_fakecloud::model::network::{Network, NodePort, ReadyOn, Role};
use lbsim_fakecloud::providers::equinix::{
    API_KEY, Announcer, Backend, Equinix, Options, PEER_ASN, PROJECT_ID, Setup,
};
use serde_json::{Value, json};
use tower::ServiceExt;

pub const NODE_PORT: u16 = 30080;
pub const NODES: [&str; 2] = ["node-1", "node-2"];
pub const PROVISIONING: Duration = Duration::from_secs(20);
pub const NAMESPACE: &str = "metallb-system";

/// Two nodes that serve [`NODE_PORT`], a quota of four addresses, and a limit of two prefixes.
pub struct Project {
    pub cloud: Equinix,
    pub network: Network,
    pub servers: Vec<Server>,
    changes: Arc<Mutex<Vec<Change>>>,
    services: Mutex<BTreeMap<String, Value>>,
}

pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.body);
        self.body
    }

    #[track_caller]
    pub fn refused(self, status: u16, cause: &str) {
        assert!(
            self.status == status && self.body.to_string().contains(cause),
            "{}: {}",
            self.status,
            self.body
        );
    }
}

impl Project {
    pub fn new(announcer: Announcer) -> Self {
        Self::with(announcer, Setup::default())
    }

    fn with(announcer: Announcer, setup: Setup) -> Self {
        let (network, changes) = (Network::default(), Arc::<Mutex<Vec<Change>>>::default());
        let heard = changes.clone();
        let zero = Duration::ZERO;
        let cloud = Equinix::new(Options {
            seed: 1,
            clock: Clock::starting_at("2030-01-02T03:04:05Z".parse().unwrap()),
            settings: Settings {
                provisioning: PROVISIONING,
                delete_lag: zero,
                child_changing: zero,
                address_quota: Some(4),
            },
            network: network.clone(),
            observer: Some(Arc::new(move |change| heard.lock().unwrap().push(change))),
            max_prefix: 2,
            peer_asn: PEER_ASN,
            announcer,
            setup,
        });
        let add =
            |name: &str| cloud.add_server(&ServerSpec { name: name.into(), zone: None, private_networks: 1 });
        let project = Self {
            servers: NODES.map(|name| add(name).unwrap()).into(),
            cloud,
            network,
            changes,
            services: Mutex::default(),
        };
        NODES.into_iter().for_each(|name| project.node(name, json!({})));
        project.pods_on(ReadyOn::AllNodes);
        project
    }

    /// With a session for each node, and a reserved address that the Service `web` names.
    pub async fn peered(announcer: Announcer, backend: Backend) -> (Self, IpAddr) {
        let project = Self::with(announcer, Setup { backend, ..Setup::default() });
        let config = json!({"asn": 65000, "deployment_type": "local", "md5": ""});
        project.metal("POST /projects/P/bgp-configs", config).await.ok();
        for node in 0..NODES.len() {
            project.add_session(node).await.ok();
        }
        let address = address(&project.reserve(json!({})).await.ok());
        project.service("web", address, json!({}));
        (project, address)
    }

    pub async fn send(&self, request: request::Builder, body: impl ToString) -> Reply {
        let request = request.header("content-type", "application/json").body(Body::from(body.to_string()));
        let Ok(response) = self.cloud.router().oneshot(request.unwrap()).await;
        let status = response.status().as_u16();
        let bytes = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        Reply { status, body: serde_json::from_slice(&bytes).unwrap_or_default() }
    }

    pub async fn metal(&self, line: &str, body: Value) -> Reply {
        self.send(request("https://api.equinix.com/metal/v1", line).header("x-auth-token", API_KEY), body)
            .await
    }

    pub async fn as_provider(&self, line: &str, body: Value) -> Reply {
        self.send(request("/metal/v1", line).extension(Actor::Scenario), body).await
    }

    pub async fn reserve(&self, extra: Value) -> Reply {
        self.metal(
            "POST /projects/P/ips",
            merged(json!({"type": "public_ipv4", "quantity": 1, "metro": "da"}), extra),
        )
        .await
    }

    pub async fn assign(&self, node: usize, address: &Value) -> Reply {
        self.metal(&format!("POST /devices/{}/ips", self.servers[node].id), json!({"address": address})).await
    }

    pub async fn add_session(&self, node: usize) -> Reply {
        let line = format!("POST /devices/{}/bgp/sessions", self.servers[node].id);
        self.metal(&line, json!({"address_family": "ipv4"})).await
    }

    pub fn pods_on(&self, ready_on: ReadyOn) {
        self.network.set_port(
            NODE_PORT,
            Protocol::Tcp,
            Some(NodePort { role: Role::Traffic, ready_on, lossy_on: ReadyOn::NONE, only_in: None }),
        );
    }

    pub fn node(&self, name: &str, metadata: Value) {
        let metadata = merged(json!({"labels": {"kubernetes.io/hostname": name}}), metadata);
        self.observe(&change("Node", "", name, json!({"metadata": metadata})));
    }

    pub fn service(&self, name: &str, address: IpAddr, extra: Value) {
        let ports = json!([{"port": 80, "protocol": "TCP", "nodePort": NODE_PORT}]);
        let spec = json!({"type": "LoadBalancer", "loadBalancerIP": address, "ports": ports});
        let service =
            json!({"metadata": {"namespace": "default"}, "spec": spec, "status": self.status(name)});
        self.observe(&change("Service", "default", name, merged(service, extra)));
    }

    pub fn status(&self, service: &str) -> Value {
        self.services.lock().unwrap().get(service).map(|it| it["status"].clone()).unwrap_or_default()
    }

    /// Also makes the writes that follow from the change.
    pub fn observe(&self, observed: &ObjectChange) {
        if observed.kind == "Service" {
            self.services.lock().unwrap().insert(observed.name.clone(), Value::clone(&observed.object));
        }
        self.cloud.observe(observed);
        while let Some(write) = self.cloud.take_write() {
            let service = self.services.lock().unwrap()[&write.name].clone();
            self.observe(&change("Service", "default", &write.name, merged(service, write.patch)));
        }
    }

    pub fn route(&self, to: IpAddr, port: u16) -> Route {
        self.cloud.route(Connection { from: [192, 0, 2, 254].into(), to, port, protocol: Protocol::Tcp })
    }

    #[track_caller]
    pub fn reaches(&self, to: IpAddr, nodes: &[&str]) {
        let served = nodes.iter().map(|node| (node.to_string(), NODE_PORT)).collect();
        assert_eq!(self.route(to, 80), Route { served, ..Route::default() });
    }

    #[track_caller]
    pub fn fails(&self, to: IpAddr, cause: &str) {
        let route = self.route(to, 80);
        assert!(route.served.is_empty() && route.failures.concat().contains(cause), "{route:?}");
    }

    /// What the observer has heard since the last call, as `+collection` and `-collection`.
    pub fn heard(&self) -> Vec<String> {
        let show = |it: Change| format!("{}{}", if it.resource.is_some() { '+' } else { '-' }, it.collection);
        self.changes.lock().unwrap().drain(..).map(show).collect()
    }
}

/// `line` is a method and a path, in which `/P/` is the project.
pub fn request(base: &str, line: &str) -> request::Builder {
    let (method, path) = line.split_once(' ').unwrap();
    Request::builder().method(method).uri(base.to_owned() + &path.replace("/P/", &format!("/{PROJECT_ID}/")))
}

pub fn change(kind: &str, namespace: &str, name: &str, object: Value) -> ObjectChange {
    let object = Arc::new(merged(object, json!({"metadata": {"name": name}})));
    let namespace = Some(namespace.to_owned()).filter(|it| !it.is_empty());
    ObjectChange { kind: kind.into(), namespace, name: name.into(), object, deleted: false }
}

pub fn config_map(text: impl ToString) -> ObjectChange {
    change("ConfigMap", NAMESPACE, "config", json!({"data": {"config": text.to_string()}}))
}

pub fn resource(kind: &str, name: &str, spec: Value) -> ObjectChange {
    change(kind, NAMESPACE, name, json!({"spec": spec}))
}

pub fn by_config_map() -> Announcer {
    Announcer::MetalLbConfigMap { namespace: NAMESPACE.into(), name: "config".into() }
}

pub fn by_resources() -> Announcer {
    Announcer::MetalLbResources { namespace: NAMESPACE.into() }
}

pub fn merged(mut base: Value, extra: Value) -> Value {
    json_patch::merge(&mut base, &extra);
    base
}

pub fn id(resource: &Value) -> &str {
    resource["id"].as_str().unwrap()
}

pub fn address(reservation: &Value) -> IpAddr {
    reservation["address"].as_str().unwrap().parse().unwrap()
}
