//! Server-side apply.

use super::*;

const APPLY: &str = "application/apply-patch+yaml";

async fn apply(api: &Api, query: &str, spec: Value) -> Reply {
    let mut body = service("web", spec);
    json_patch::merge(&mut body, &json!({"apiVersion": "v1", "kind": "Service"}));
    api.send("PATCH", &format!("{WEB}?fieldManager={query}"), APPLY, body).await
}

#[tokio::test]
async fn an_apply_creates_and_the_same_one_again_changes_nothing() {
    let api = Api::new();
    let first = apply(&api, "a", json!({})).await;
    api.observed();
    let second = apply(&api, "a", json!({})).await;

    assert_eq!((first.code, second.code), (201, 200));
    assert_eq!(first.body, second.body);
    assert_eq!(api.observed(), [""; 0]);
}

#[tokio::test]
async fn what_a_manager_leaves_out_goes_unless_another_holds_it() {
    let api = Api::new();
    apply(&api, "a", json!({"loadBalancerIP": "192.0.2.1", "selector": {"app": "web"}})).await.ok();
    apply(&api, "b", json!({"selector": {"app": "web"}})).await.ok();
    api.merge(WEB, json!({"metadata": {"finalizers": ["example.com/hold"]}})).await.ok();

    let left = apply(&api, "a", json!({})).await.ok();
    assert_eq!(
        (&left["spec"]["loadBalancerIP"], &left["spec"]["selector"]),
        (&Value::Null, &json!({"app": "web"}))
    );
    assert_eq!(left["metadata"]["finalizers"], json!(["example.com/hold"]));
}

#[tokio::test]
async fn a_field_that_someone_else_changed_is_a_conflict_until_forced() {
    let api = Api::new();
    let wanted = || json!({"loadBalancerIP": "192.0.2.1"});
    apply(&api, "a", wanted()).await.ok();
    api.merge(WEB, json!({"spec": {"loadBalancerIP": "192.0.2.2"}})).await.ok();

    let refused = apply(&api, "a", wanted()).await;
    assert_eq!(
        (refused.code, text(&refused.body["details"]["causes"][0]["field"])),
        (409, ".spec.loadBalancerIP")
    );
    assert_eq!(apply(&api, "a&force=true", wanted()).await.ok()["spec"]["loadBalancerIP"], "192.0.2.1");
    assert_eq!(apply(&api, "a", json!({})).await.ok()["spec"]["loadBalancerIP"], Value::Null);
}

#[tokio::test]
async fn the_body_may_be_yaml_and_of_any_kind() {
    let api = Api::new();
    let body = |kind| format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: web}}\n");
    let path = |plural| format!("/api/v1/namespaces/default/{plural}/web?fieldManager=a");
    assert_eq!(api.send("PATCH", &path("endpoints"), APPLY, body("Endpoints")).await.code, 201);
    assert_eq!(api.send("PATCH", &path("configmaps"), APPLY, body("ConfigMap")).await.code, 201);
}
