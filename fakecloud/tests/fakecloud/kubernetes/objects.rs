use lbsim_fakecloud::kubernetes::{builtin_kinds, route_patterns};

use super::*;

#[tokio::test]
async fn the_observer_hears_of_the_initial_objects_and_of_real_changes_only() {
    let api = Api::new();
    let initial = "+Namespace/default +Namespace/kube-system +Namespace/kube-public +Namespace/kube-node-lease \
                   +Service/kubernetes +Endpoints/kubernetes +EndpointSlice/kubernetes";
    assert_eq!(api.observed().join(" "), initial);

    let created = api.post(MAPS, named("a")).await.ok();
    let unchanged = api.merge(&format!("{MAPS}/a"), json!({"data": {}, "unknown": 1})).await.ok();
    api.post(&format!("{MAPS}?dryRun=All"), named("b")).await.ok();
    api.delete(&format!("{MAPS}/a?dryRun=All")).await.ok();
    api.delete(&format!("{MAPS}/a")).await.ok();

    assert_eq!(unchanged, created);
    assert_eq!(api.observed(), ["+ConfigMap/a", "-ConfigMap/a"]);
}

#[tokio::test(start_paused = true)]
async fn the_seed_decides_all_that_the_server_chooses() {
    let create = async |seed| {
        let mut object = service("", json!({}));
        object["metadata"] = json!({"generateName": "web-"});
        Api::with("1.34", seed).post(SERVICES, object).await.ok()
    };
    let (first, again, other) = (create(1).await, create(1).await, create(2).await);

    assert_eq!(first, again);
    for chosen in ["/metadata/name", "/metadata/uid", "/spec/clusterIP", "/spec/ports/0/nodePort"] {
        assert_ne!(first.pointer(chosen), other.pointer(chosen), "{chosen}");
    }
}

#[tokio::test]
async fn every_listed_route_is_served_and_every_kind_is_discovered() {
    let api = Api::new();
    for (method, pattern) in route_patterns() {
        let path =
            pattern.replace("/apis/*/*", "/apis/apps/v1").replace("/apis/*", "/apis/apps").replace('*', "x");
        let reply = api.send(method.as_str(), &path, JSON, "{}").await;
        let unrouted = reply.code == 405 || reply.code == 404 && reply.body["details"].is_null();
        assert!(!unrouted, "{method} {path}: {}", reply.body);
    }
    for kind in builtin_kinds() {
        let root = if kind.group.is_empty() { "/api".into() } else { format!("/apis/{}", kind.group) };
        let listing = api.get(&format!("{root}/{}", kind.version)).await.ok();
        let found =
            listing["resources"].as_array().unwrap().iter().find(|found| found["name"] == kind.plural);
        assert_eq!(found.unwrap()["kind"], kind.kind);
    }
}

#[tokio::test]
async fn stale_versions_and_other_uids_are_refused() {
    let api = Api::new();
    let first = api.post(SERVICES, service("web", json!({}))).await.ok();
    api.merge(WEB, json!({"metadata": {"labels": {"a": "b"}}})).await.ok();
    let stale = json!({"resourceVersion": first["metadata"]["resourceVersion"]});

    assert_eq!(api.send("PUT", WEB, JSON, &first).await.body["reason"], "Conflict");
    assert_eq!(api.merge(WEB, json!({"metadata": stale})).await.code, 409);
    assert_eq!(api.send("DELETE", WEB, JSON, json!({"preconditions": stale})).await.code, 409);
    assert_eq!(api.send("DELETE", WEB, JSON, json!({"preconditions": {"uid": "other"}})).await.code, 409);
    assert_eq!(api.merge(WEB, json!({"metadata": {"uid": "other"}})).await.blamed(), ["metadata.uid"]);
    assert_eq!(api.post(SERVICES, service("web", json!({}))).await.body["reason"], "AlreadyExists");
}

#[tokio::test]
async fn a_strategic_patch_merges_ports_by_number_and_finalizers_as_a_set() {
    let api = Api::new();
    api.post(SERVICES, service("web", json!({}))).await.ok();
    api.merge(WEB, json!({"metadata": {"finalizers": ["example.com/a", "example.com/b"]}})).await.ok();

    let patch = json!({
        "metadata": {"finalizers": ["example.com/c"], "$deleteFromPrimitiveList/finalizers": ["example.com/a"]},
        "spec": {"ports": [{"port": 80, "targetPort": 8080}, {"name": "https", "port": 443}]},
    });
    let patched = api.send("PATCH", WEB, STRATEGIC, patch).await.ok();

    assert_eq!(patched["metadata"]["finalizers"], json!(["example.com/c", "example.com/b"]));
    let ports = &patched["spec"]["ports"];
    assert_eq!(
        json!([ports[0]["name"], ports[0]["targetPort"], ports[1]["port"]]),
        json!(["http", 8080, 443])
    );
}

#[tokio::test]
async fn a_json_patch_applies_whole_or_not_at_all() {
    let api = Api::new();
    let created = api.post(SERVICES, service("web", json!({}))).await.ok();
    let patch = |expected| {
        json!([
            {"op": "replace", "path": "/spec/ports/0/port", "value": 81},
            {"op": "test", "path": "/spec/type", "value": expected},
        ])
    };

    assert_eq!(api.send("PATCH", WEB, JSON_PATCH, patch("NodePort")).await.code, 422);
    assert_eq!(api.get(WEB).await.ok(), created);
    assert_eq!(
        api.send("PATCH", WEB, JSON_PATCH, patch("LoadBalancer")).await.ok()["spec"]["ports"][0]["port"],
        81
    );
}

#[tokio::test]
async fn selectors_choose_by_label_and_field() {
    let api = Api::new();
    for (name, labels) in [("a", json!({"tier": "web"})), ("b", json!({"tier": "db"})), ("c", json!({}))] {
        api.post(MAPS, json!({"metadata": {"name": name, "labels": labels}})).await.ok();
    }
    for (query, expected) in [
        ("labelSelector=tier%3Dweb", "a"),
        ("labelSelector=tier!%3Dweb", "bc"),
        ("labelSelector=!tier", "c"),
        ("labelSelector=tier+in+(web,db),tier+notin+(web)", "b"),
        ("labelSelector=tier&fieldSelector=metadata.name!%3Da", "b"),
    ] {
        assert_eq!(api.get(&format!("{MAPS}?{query}")).await.names().concat(), expected, "{query}");
    }
    assert_eq!(api.get(&format!("{MAPS}?fieldSelector=data.a%3Db")).await.code, 400);
}

#[tokio::test]
async fn later_pages_show_the_moment_of_the_first() {
    let api = Api::new();
    for name in ["a", "b", "c"] {
        api.post(MAPS, named(name)).await.ok();
    }
    let first = api.get(&format!("{MAPS}?limit=1")).await.ok();
    api.delete(&format!("{MAPS}/b")).await.ok();
    api.post(MAPS, named("d")).await.ok();

    let rest = api.get(&format!("{MAPS}?continue={}", text(&first["metadata"]["continue"]))).await;

    assert_eq!(first["metadata"]["remainingItemCount"], 2);
    assert_eq!(rest.names(), ["b", "c"]);
}

#[tokio::test]
async fn custom_resources_are_pruned_defaulted_and_validated() {
    let api = Api::new();
    assert_eq!(api.get(WIDGETS).await.code, 404);
    api.define_widgets().await;
    let path = format!("{WIDGETS}/a");

    let created = api.post(WIDGETS, widget("a", json!({"size": 1, "unknown": 1}))).await.ok();
    assert_eq!(created["spec"], json!({"size": 1, "colour": "red"}));
    assert_eq!(api.merge(&path, json!({"spec": {"size": 11}})).await.blamed(), ["spec.size"]);
    assert_eq!(api.send("PATCH", &path, STRATEGIC, "{}").await.code, 415);
    assert_eq!(
        api.send("PUT", &path, JSON, widget("a", json!({}))).await.blamed(),
        ["metadata.resourceVersion"]
    );

    let both = json!({"spec": {"size": 2}, "status": {"phase": "Ready"}});
    let summary =
        |object: Value| json!([object["metadata"]["generation"], object["spec"]["size"], object["status"]]);
    assert_eq!(
        summary(api.merge(&format!("{path}/status"), both.clone()).await.ok()),
        json!([1, 1, both["status"]])
    );
    assert_eq!(summary(api.merge(&path, both.clone()).await.ok()), json!([2, 2, both["status"]]));
}

#[tokio::test]
async fn a_node_keeps_its_provider_id_and_has_no_address_twice() {
    let api = Api::new();
    api.post(NODES, named("a")).await.ok();
    let provider = async |id| api.merge("/api/v1/nodes/a", json!({"spec": {"providerID": id}})).await;
    provider("cloud://1").await.ok();
    assert_eq!(provider("cloud://2").await.blamed(), ["spec.providerID"]);

    let address = json!({"type": "InternalIP", "address": "10.0.0.1"});
    let twice = json!({"status": {"addresses": [address, address]}});
    assert_eq!(api.merge("/api/v1/nodes/a/status", twice).await.blamed(), ["status.addresses[1]"]);
}

#[tokio::test]
async fn malformed_requests_are_refused_with_their_cause() {
    let api = Api::new();
    api.observed();
    for (path, body, cause) in [
        (
            SERVICES,
            service("web", json!({"ports": [{"port": "80"}]})),
            "spec.ports[0].port must be a 32-bit integer",
        ),
        (NODES, json!({"metadata": {"name": "a"}, "spec": {"taints": {}}}), "spec.taints must be a list"),
        (MAPS, json!({"metadata": {"name": "a", "labels": {"b": 1}}}), "metadata.labels[b] must be a string"),
        (MAPS, json!([]), "not a JSON object"),
    ] {
        let reply = api.post(path, body).await;
        assert_eq!(reply.code, 400);
        assert!(text(&reply.body["message"]).contains(cause), "{}", reply.body);
    }
    assert_eq!(api.send("POST", MAPS, JSON, " ".repeat(4 << 20)).await.code, 413);
    assert_eq!(api.send("POST", MAPS, "application/vnd.kubernetes.protobuf", "k8s").await.code, 400);
    assert_eq!(api.observed(), [""; 0]);
}

fn pointers(value: &Value, path: &str, found: &mut Vec<String>) {
    found.push(path.into());
    match value {
        Value::Object(map) => {
            map.iter().for_each(|(key, field)| pointers(field, &format!("{path}/{key}"), found))
        }
        Value::Array(items) => {
            items.iter().take(1).for_each(|item| pointers(item, &format!("{path}/0"), found))
        }
        _ => {}
    }
}

#[tokio::test]
async fn no_value_in_any_field_causes_a_panic_or_a_server_error() {
    let api = Api::new();
    api.define_widgets().await;
    let spec = json!({"sessionAffinity": "ClientIP", "externalTrafficPolicy": "Cluster", "externalIPs": ["192.0.2.1"]});
    api.post(SERVICES, service("web", spec)).await.ok();
    api.merge(WEB_STATUS, json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}})).await.ok();
    api.post(NODES, json!({"metadata": {"name": "a"}, "spec": {"podCIDR": "10.244.0.0/24"}})).await.ok();
    api.post(WIDGETS, widget("a", json!({"size": 1}))).await.ok();

    let mut accepted = 0;
    for path in [
        WEB,
        WEB_STATUS,
        "/api/v1/nodes/a",
        "/api/v1/namespaces/default",
        "/api/v1/namespaces/default/endpoints/kubernetes",
        "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes",
        &format!("{WIDGETS}/a"),
        &format!("{DEFINITIONS}/widgets.example.com"),
    ] {
        let object = api.get(path).await.ok();
        let mut places = Vec::new();
        pointers(&object, "", &mut places);
        let strangers = json!([null, true, -1, 1.5, u64::MAX, "", "é", [], [null], [[]], {}, {"a": null}]);
        for (place, stranger) in
            places.iter().flat_map(|p| strangers.as_array().unwrap().iter().map(move |s| (p, s)))
        {
            let mut changed = object.clone();
            changed.pointer_mut(place).into_iter().for_each(|field| *field = stranger.clone());
            for (method, media_type) in [("PUT", JSON), ("PATCH", MERGE)] {
                let reply = api.send(method, &format!("{path}?dryRun=All"), media_type, &changed).await;
                assert!(reply.code < 500, "{method} {path} with {stranger} at {place}: {}", reply.body);
                accepted += usize::from(reply.code == 200);
            }
        }
    }
    assert!(accepted > 100, "only {accepted} requests got past the checks");
}
