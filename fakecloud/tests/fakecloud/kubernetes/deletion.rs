use super::*;

const HOLD: &str = "example.com/hold";

async fn owned(api: &Api, name: &str, owners: &[&Value], finalizers: &[&str]) -> Value {
    let reference = |owner: &&Value| {
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid, "blockOwnerDeletion": true})
    };
    let owners: Vec<_> = owners.iter().map(reference).collect();
    api.post(MAPS, json!({"metadata": {"name": name, "ownerReferences": owners, "finalizers": finalizers}}))
        .await
        .ok()
}

async fn release(api: &Api, path: &str) {
    api.merge(path, json!({"metadata": {"finalizers": null}})).await.ok();
}

#[tokio::test(start_paused = true)]
async fn a_finalizer_holds_an_object_until_it_is_removed() {
    let api = Api::new();
    let path = format!("{MAPS}/a");
    owned(&api, "a", &[], &[HOLD]).await;
    tokio::time::sleep(std::time::Duration::from_secs(90)).await;

    assert_eq!(api.delete(&path).await.ok()["metadata"]["deletionTimestamp"], "2030-01-01T00:01:30Z");
    let more = json!({"metadata": {"finalizers": [HOLD, "example.com/more"]}});
    assert_eq!(api.merge(&path, more).await.blamed(), ["metadata.finalizers"]);
    release(&api, &path).await;
    assert_eq!(api.get(&path).await.code, 404);
}

#[tokio::test]
async fn an_object_goes_with_its_last_owner() {
    let api = Api::new();
    let (one, two) = (owned(&api, "one", &[], &[]).await, owned(&api, "two", &[], &[]).await);
    let child = owned(&api, "child", &[&one], &[]).await;
    owned(&api, "grandchild", &[&child], &[]).await;
    owned(&api, "shared", &[&one, &two], &[]).await;

    api.delete(&format!("{MAPS}/one")).await.ok();
    owned(&api, "one", &[], &[]).await;
    owned(&api, "child-of-the-old-one", &[&one], &[]).await;

    assert_eq!(api.get(MAPS).await.names(), ["one", "shared", "two"]);
}

#[tokio::test]
async fn orphaning_spares_dependents_and_foreground_deletion_waits_for_them() {
    let api = Api::new();
    let (one, two) = (owned(&api, "one", &[], &[]).await, owned(&api, "two", &[], &[]).await);
    owned(&api, "orphan", &[&one], &[]).await;
    owned(&api, "blocker", &[&two], &[HOLD]).await;

    api.delete(&format!("{MAPS}/one?propagationPolicy=Orphan")).await.ok();
    api.send("DELETE", &format!("{MAPS}/two"), JSON, json!({"propagationPolicy": "Foreground"})).await.ok();
    assert_eq!(api.get(MAPS).await.names(), ["blocker", "orphan", "two"]);

    release(&api, &format!("{MAPS}/blocker")).await;
    assert_eq!(api.get(MAPS).await.names(), ["orphan"]);
}

#[tokio::test]
async fn a_namespace_goes_once_it_is_empty() {
    let api = Api::new();
    let maps = "/api/v1/namespaces/shop/configmaps";
    assert_eq!(api.post(maps, named("early")).await.code, 404);
    api.post("/api/v1/namespaces", named("shop")).await.ok();
    api.post(maps, named("plain")).await.ok();
    api.post(maps, json!({"metadata": {"name": "held", "finalizers": [HOLD]}})).await.ok();
    api.post(MAPS, named("elsewhere")).await.ok();

    assert_eq!(api.delete("/api/v1/namespaces/shop").await.ok()["status"]["phase"], "Terminating");
    assert_eq!(api.get("/api/v1/configmaps").await.names(), ["elsewhere", "held"]);
    assert_eq!(api.post(maps, named("late")).await.code, 403);

    api.observed();
    release(&api, &format!("{maps}/held")).await;
    assert_eq!(api.observed(), ["-ConfigMap/held", "-Namespace/shop"]);
}

#[tokio::test]
async fn a_definition_takes_its_objects_along() {
    let api = Api::new();
    api.define_widgets().await;
    api.post(WIDGETS, widget("a", json!({}))).await.ok();

    api.delete(&format!("{DEFINITIONS}/widgets.example.com")).await.ok();

    assert_eq!(api.get(WIDGETS).await.code, 404);
    api.define_widgets().await;
    assert_eq!(api.get(WIDGETS).await.names(), [""; 0]);
}
