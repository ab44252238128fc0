//! What the server says about itself: version, health, groups and resources.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::{Value, json};

use super::{openapi, respond, scale};
use crate::kubernetes::cluster::Cluster;
use crate::kubernetes::json::{Json, list_or_null};
use crate::kubernetes::kinds::{Class, Kind};

pub fn answer(cluster: &Cluster, segments: &[&str]) -> Option<Response> {
    let document = match *segments {
        ["healthz" | "livez" | "readyz"] => return Some("ok".into_response()),
        ["openapi", ref rest @ ..] => return openapi::answer(cluster, rest),
        ["version"] => version(&cluster.version),
        ["api"] => json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}),
        ["api", version] => resources(cluster, "", version)?,
        ["apis"] => {
            let names: BTreeSet<_> = cluster.kinds.iter().map(|kind| &kind.group).collect();
            let groups: Vec<_> = names.into_iter().filter_map(|name| group(cluster, name)).collect();
            json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": groups})
        }
        ["apis", name] => {
            let mut group = group(cluster, name)?;
            group.set("apiVersion", "v1");
            group.set("kind", "APIGroup");
            group
        }
        ["apis", group, version] if !group.is_empty() => resources(cluster, group, version)?,
        _ => return None,
    };
    Some(respond(StatusCode::OK, document.to_string()))
}

fn version(version: &str) -> Value {
    let mut parts = version.split('.');
    let (major, minor) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let patch = parts.next().unwrap_or("0");
    json!({
        "major": major, "minor": minor,
        "gitVersion": format!("v{major}.{}.{patch}", minor.trim_end_matches('+')),
        "gitCommit": "", "gitTreeState": "", "buildDate": "", "goVersion": "", "compiler": "",
        "platform": "lbsim",
    })
}

fn group(cluster: &Cluster, name: &str) -> Option<Value> {
    let mut kinds: Vec<_> =
        cluster.kinds.iter().filter(|kind| kind.group == name && !name.is_empty()).collect();
    kinds.sort_by_key(|kind| Reverse(maturity(&kind.version)));
    kinds.dedup_by(|a, b| a.version == b.version);
    let versions: Vec<_> =
        kinds.iter().map(|kind| json!({"groupVersion": kind.api_version, "version": kind.version})).collect();
    Some(json!({"name": name, "preferredVersion": versions.first()?, "versions": versions}))
}

/// Ranks stable over beta over alpha, and then later over earlier.
fn maturity(version: &str) -> (bool, bool, usize, &str) {
    (!version.contains("alpha"), !version.contains("beta"), version.len(), version)
}

fn resources(cluster: &Cluster, group: &str, version: &str) -> Option<Value> {
    let kinds: Vec<_> =
        cluster.kinds.iter().filter(|kind| kind.group == group && kind.version == version).collect();
    let resources: Vec<_> = kinds.iter().flat_map(|kind| describe(kind)).collect();
    Some(json!({
        "apiVersion": "v1", "kind": "APIResourceList",
        "groupVersion": kinds.first()?.api_version, "resources": resources,
    }))
}

fn describe(kind: &Kind) -> impl Iterator<Item = Value> + use<> {
    let entry = |name: &str, singular: &str, verbs: &[&str]| json!({"name": name, "singularName": singular, "kind": kind.name, "namespaced": kind.namespaced, "verbs": verbs});
    let mut verbs = vec!["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
    verbs.retain(|verb| *verb != "deletecollection" || kind.class != Class::Namespace);
    let mut main = entry(&kind.plural, &kind.singular, &verbs);
    main.set("shortNames", list_or_null(kind.short_names.iter().map(|name| name.as_str().into()).collect()));
    let is_in_all = matches!(kind.class, Class::Pod | Class::Service | Class::DaemonSet) || kind.has_scale();
    main.set("categories", is_in_all.then(|| json!(["all"])));
    let status =
        kind.has_status.then(|| entry(&format!("{}/status", kind.plural), "", &["get", "patch", "update"]));
    // Whoever models the pods answers these, in front of this server.
    let eviction = (kind.class == Class::Pod).then(|| {
        json!({"name": "pods/eviction", "singularName": "", "namespaced": true, "group": "policy", "version": "v1", "kind": "Eviction", "verbs": ["create"]})
    });
    std::iter::once(main)
        .chain(status)
        .chain(kind.has_scale().then(|| scale::describe(&kind.plural)))
        .chain(eviction)
}
