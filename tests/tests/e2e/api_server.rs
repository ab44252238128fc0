//! Either API server, behind one raw client.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use lbsim_fakecloud::kubernetes::{ApiServer, Observer, Options};
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::real::control_plane::ControlPlane;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

pub const APPLY: &str = "application/apply-patch+yaml";
pub const JSON: &str = "application/json";
pub const JSON_PATCH: &str = "application/json-patch+json";
pub const MERGE: &str = "application/merge-patch+json";
pub const STRATEGIC: &str = "application/strategic-merge-patch+json";
pub const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Reply {
    pub code: u16,
    pub body: Value,
}

pub struct Server(Client);

impl Server {
    pub async fn real(plane: &ControlPlane) -> Self {
        let kubeconfig = Kubeconfig::read_from(plane.kubeconfig_path()).expect("a kubeconfig");
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        let mut config = config.expect("a usable kubeconfig");
        config.proxy_url = None;
        config.default_retry = false;
        Self(Client::try_from(config).expect("a client")).with_widgets().await
    }

    pub async fn fake(version: &str) -> Self {
        Self::observed(version, None).await
    }

    pub async fn observed(version: &str, observer: Option<Observer>) -> Self {
        let clock = Clock::starting_at("2030-01-01T00:00:00Z".parse().expect("a date"));
        let server = ApiServer::new(Options { version: version.into(), seed: 0, clock, observer });
        Self(Client::new(server.router(), "default")).with_widgets().await
    }

    async fn with_widgets(self) -> Self {
        assert_eq!(self.send(Method::POST, DEFINITIONS, JSON, &widget_definition()).await.code, 201);
        self.wait_for("/apis/example.com/v1/widgets", |reply| reply.code == 200).await;
        self
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, JSON, &Value::Null).await
    }

    pub async fn send(&self, method: Method, path: &str, media_type: &str, body: &Value) -> Reply {
        let response = self.open(method, path, media_type, body).await;
        let code = response.status().as_u16();
        let bytes = response.into_body().collect_bytes().await.expect("a whole body");
        let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        Reply { code, body }
    }

    /// The first reply that is as wanted.
    pub async fn wait_for(&self, path: &str, wanted: impl Fn(&Reply) -> bool) -> Reply {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let reply = self.get(path).await;
            if wanted(&reply) {
                return reply;
            }
            assert!(Instant::now() < deadline, "{path} still answers {}: {}", reply.code, reply.body);
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// A watch's events, up to the first that is `last` or to its end.
    pub async fn watch(&self, path: &str, last: impl Fn(&Value) -> bool) -> Vec<Value> {
        let mut body = self.open(Method::GET, path, JSON, &Value::Null).await.into_body();
        let (mut events, mut pending) = (Vec::new(), Vec::new());
        while let Some(frame) = timeout(PATIENCE, body.frame()).await.expect("the watch's last event") {
            pending.extend(frame.expect("an unbroken watch").into_data().unwrap_or_default());
            while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                let line: Vec<_> = pending.drain(..=end).collect();
                events.push(serde_json::from_slice(&line).expect("an event"));
                if events.last().is_some_and(&last) {
                    return events;
                }
            }
        }
        events
    }

    async fn open(&self, method: Method, path: &str, media_type: &str, body: &Value) -> http::Response<Body> {
        let bytes = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = http::Request::builder().method(method).uri(path).header("content-type", media_type);
        let response = self.0.send(request.body(bytes.into()).expect("a request")).await;

        response.unwrap_or_else(|error| panic!("no response at {path} to {body}: {error}"))
    }
}

fn widget_definition() -> Value {
    let target = json!({"type": "object", "required": ["host"], "properties": {
        "host": {"type": "string"}, "port": {"type": "integer", "default": 80},
    }});
    let schema = json!({"type": "object", "properties": {
        "spec": {"type": "object", "required": ["size"], "properties": {
            "size": {"type": "integer", "minimum": 1, "maximum": 10},
            "colour": {"type": "string", "enum": ["red", "blue"], "default": "red"},
            "code": {"type": "string", "pattern": "^[a-z]+$", "minLength": 2},
            "note": {"type": "string", "nullable": true},
            "tags": {"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set"},
            "targets": {"type": "array", "items": target},
            "limits": {"type": "object", "additionalProperties": {"type": "integer"}},
            "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        }},
        "status": {"type": "object", "properties": {
            "phase": {"type": "string", "enum": ["Pending", "Ready"], "default": "Pending"},
            "count": {"type": "integer"},
        }},
    }});
    let old_schema = json!({"type": "object", "properties": {
        "spec": {"type": "object", "properties": {"size": {"type": "integer"}, "legacy": {"type": "string"}}},
    }});
    json!({
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [
                {"name": "v1beta1", "served": true, "storage": false, "schema": {"openAPIV3Schema": old_schema}},
                {"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema},
                 "subresources": {"status": {}}},
            ],
        },
    })
}
