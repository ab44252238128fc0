//! The in-memory API server, through its router. The `lbsim-tests` crate compares it with the real one.

mod apply;
mod deletion;
mod kubectl;
mod objects;
mod services;
mod watches;

use std::sync::{Arc, Mutex};

use axum::body::Body;
use http_body_util::BodyExt;
use lbsim_fakecloud::kubernetes::{ApiServer, ObjectChange, Options};
use lbsim_fakecloud::model::clock::Clock;
use serde_json::{Value, json};
use tower::ServiceExt;

const SERVICES: &str = "/api/v1/namespaces/default/services";
const WEB: &str = "/api/v1/namespaces/default/services/web";
const WEB_STATUS: &str = "/api/v1/namespaces/default/services/web/status";
const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const NODES: &str = "/api/v1/nodes";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "/apis/example.com/v1/namespaces/default/widgets";

const JSON: &str = "application/json";
const JSON_PATCH: &str = "application/json-patch+json";
const MERGE: &str = "application/merge-patch+json";
const STRATEGIC: &str = "application/strategic-merge-patch+json";

struct Api {
    router: axum::Router,
    changes: Arc<Mutex<Vec<ObjectChange>>>,
}

struct Reply {
    code: u16,
    body: Value,
}

impl Reply {
    #[track_caller]
    fn ok(self) -> Value {
        assert!(self.code < 300, "{}: {}", self.code, self.body);
        self.body
    }

    /// The fields that a 422 blames.
    #[track_caller]
    fn blamed(&self) -> Vec<&str> {
        assert_eq!(self.code, 422, "{}", self.body);
        let causes = self.body["details"]["causes"].as_array().into_iter().flatten();
        causes.filter_map(|cause| cause["field"].as_str()).collect()
    }

    #[track_caller]
    fn names(self) -> Vec<String> {
        self.ok()["items"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|item| text(&item["metadata"]["name"]).into())
            .collect()
    }
}

impl Api {
    fn new() -> Self {
        Self::with("1.34", 1)
    }

    fn with(version: &str, seed: u64) -> Self {
        let changes = Arc::new(Mutex::new(Vec::new()));
        let seen = changes.clone();
        let server = ApiServer::new(Options {
            version: version.into(),
            seed,
            clock: Clock::starting_at("2030-01-01T00:00:00Z".parse().expect("a date")),
            observer: Some(Arc::new(move |change| seen.lock().expect("no panic").push(change))),
        });
        Self { router: server.router(), changes }
    }

    /// What the observer has heard since the last call, as `+Kind/name` and `-Kind/name`.
    fn observed(&self) -> Vec<String> {
        let sign = |change: &ObjectChange| if change.deleted { '-' } else { '+' };
        let mut changes = self.changes.lock().expect("no panic");
        changes.drain(..).map(|change| format!("{}{}/{}", sign(&change), change.kind, change.name)).collect()
    }

    async fn open(&self, method: &str, path: &str, media_type: &str, body: String) -> http::Response<Body> {
        let request = http::Request::builder().method(method).uri(path).header("content-type", media_type);
        let Ok(response) = self.router.clone().oneshot(request.body(body).expect("a request")).await;
        response
    }

    async fn send(&self, method: &str, path: &str, media_type: &str, body: impl ToString) -> Reply {
        let response = self.open(method, path, media_type, body.to_string()).await;
        let code = response.status().as_u16();
        let bytes = response.into_body().collect().await.expect("a body").to_bytes();
        Reply { code, body: serde_json::from_slice(&bytes).unwrap_or_default() }
    }

    async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, JSON, "").await
    }

    async fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, JSON, body).await
    }

    async fn merge(&self, path: &str, patch: Value) -> Reply {
        self.send("PATCH", path, MERGE, patch).await
    }

    async fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, JSON, "").await
    }

    async fn define_widgets(&self) {
        let schema = json!({"type": "object", "properties": {
            "spec": {"type": "object", "properties": {
                "size": {"type": "integer", "maximum": 10},
                "colour": {"type": "string", "default": "red"},
            }},
            "status": {"type": "object", "properties": {"phase": {"type": "string"}}},
        }});
        let version = json!({
            "name": "v1", "served": true, "storage": true,
            "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}},
        });
        let names = json!({"kind": "Widget", "plural": "widgets"});
        let spec =
            json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]});
        self.post(DEFINITIONS, json!({"metadata": {"name": "widgets.example.com"}, "spec": spec})).await.ok();
    }
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

fn widget(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec})
}

/// A LoadBalancer Service on port 80, with `spec` merged on top.
fn service(name: &str, spec: Value) -> Value {
    let mut object = named(name);
    object["spec"] = json!({"type": "LoadBalancer", "ports": [{"name": "http", "port": 80}]});
    json_patch::merge(&mut object["spec"], &spec);
    object
}
