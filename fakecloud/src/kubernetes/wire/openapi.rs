//! Just enough OpenAPI for kubectl to leave the checking of fields to the server. It describes no field.

use std::collections::BTreeMap;

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde_json::{Map, Value, json};

use super::respond;
use crate::kubernetes::cluster::Cluster;
use crate::kubernetes::kinds::Kind;

pub fn answer(cluster: &Cluster, segments: &[&str]) -> Option<Response> {
    let document = match *segments {
        // kubectl reads this for a `List`. No bytes are a protobuf document that has nothing in it.
        ["v2"] => return Some(([(CONTENT_TYPE, "application/octet-stream")], "").into_response()),
        ["v3"] => {
            let entry = |root: String| {
                let url = json!({"serverRelativeURL": format!("/openapi/v3/{root}")});
                (root, url)
            };
            json!({"paths": cluster.kinds.iter().map(|kind| entry(kind.root())).collect::<BTreeMap<_, _>>()})
        }
        ["v3", ref root @ ..] => {
            let root = root.join("/");
            let kinds = || cluster.kinds.iter().filter(|kind| kind.root() == root);
            let paths: Map<_, _> = kinds().map(|kind| operations(kind)).collect();
            let components = json!({"schemas": kinds().map(|kind| schema(kind)).collect::<Map<_, _>>()});
            let info = json!({"title": "lbsim's in-memory Kubernetes", "version": cluster.version});
            (!paths.is_empty()).then(
                || json!({"openapi": "3.0.0", "info": info, "paths": paths, "components": components}),
            )?
        }
        _ => return None,
    };
    Some(respond(StatusCode::OK, document.to_string()))
}

fn identity(kind: &Kind) -> Value {
    json!({"group": kind.group, "version": kind.version, "kind": kind.name})
}

/// What `kubectl explain` shows.
fn schema(kind: &Kind) -> (String, Value) {
    let description = "lbsim's in-memory API server does not describe fields. Ask a real one.";
    let schema = json!({"type": "object", "description": description, "x-kubernetes-group-version-kind": [identity(kind)]});
    (kind.name.clone(), schema)
}

/// As it names no request body, `kubectl apply` works out its patches from the types that it has built in.
fn operations(kind: &Kind) -> (String, Value) {
    let scope = if kind.namespaced { "/namespaces/{namespace}" } else { "" };
    let patch = json!({
        "x-kubernetes-group-version-kind": identity(kind),
        "parameters": [{"name": "fieldValidation", "in": "query", "schema": {"type": "string"}}],
        "responses": {"200": {"description": "OK"}},
    });
    (format!("/{}{scope}/{}/{{name}}", kind.root(), kind.plural), json!({"patch": patch}))
}
