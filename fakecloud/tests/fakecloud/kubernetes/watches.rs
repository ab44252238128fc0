use tokio::time::Instant;

use super::*;

struct Watch(Body);

impl Watch {
    async fn open(api: &Api, options: &str) -> Self {
        let response = api.open("GET", &format!("{MAPS}?watch=true&{options}"), JSON, String::new()).await;
        assert_eq!(response.status(), 200);
        Self(response.into_body())
    }

    async fn next(&mut self) -> Option<Value> {
        let frame = self.0.frame().await?.expect("an unbroken body").into_data().expect("data");
        assert!(frame.ends_with(b"\n"));
        Some(serde_json::from_slice(&frame).expect("one event in each frame"))
    }

    /// The events until the watch times out, as `TYPE name`.
    async fn rest(mut self) -> Vec<String> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(format!("{} {}", text(&event["type"]), text(&event["object"]["metadata"]["name"])));
        }
        events
    }
}

fn version(object: &Value) -> &str {
    text(&object["metadata"]["resourceVersion"])
}

#[tokio::test(start_paused = true)]
async fn a_watch_replays_from_its_version_and_then_follows() {
    let api = Api::new();
    let first = api.post(MAPS, named("a")).await.ok();
    api.post(MAPS, named("b")).await.ok();
    let from_version = Watch::open(&api, &format!("resourceVersion={}", version(&first))).await;
    let mut from_state = Watch::open(&api, "").await;

    api.post("/api/v1/namespaces/kube-system/configmaps", named("elsewhere")).await.ok();
    api.merge(&format!("{MAPS}/a"), json!({"data": {"a": "b"}})).await.ok();
    api.delete(&format!("{MAPS}/b")).await.ok();

    assert_eq!(from_version.rest().await, ["ADDED b", "MODIFIED a", "DELETED b"]);
    assert_eq!(from_state.next().await.unwrap()["object"], first);
}

#[tokio::test(start_paused = true)]
async fn entering_and_leaving_a_selection_look_like_creation_and_deletion() {
    let api = Api::new();
    let watch = Watch::open(&api, "labelSelector=tier%3Dweb").await;
    api.post(MAPS, named("a")).await.ok();
    for tier in ["web", "db", "cache"] {
        api.merge(&format!("{MAPS}/a"), json!({"metadata": {"labels": {"tier": tier}}})).await.ok();
    }
    assert_eq!(watch.rest().await, ["ADDED a", "DELETED a"]);
}

#[tokio::test(start_paused = true)]
async fn bookmarks_come_each_minute_and_just_before_the_end() {
    let api = Api::new();
    let start = Instant::now();
    let mut watch = Watch::open(&api, "allowWatchBookmarks=true&timeoutSeconds=150").await;
    let unrelated = api.post(NODES, named("a")).await.ok();

    let mut times = Vec::new();
    while let Some(event) = watch.next().await {
        assert_eq!((text(&event["type"]), version(&event["object"])), ("BOOKMARK", version(&unrelated)));
        times.push(start.elapsed().as_secs());
    }

    assert_eq!((times, start.elapsed().as_secs()), (vec![60, 120, 148], 150));
}

#[tokio::test(start_paused = true)]
async fn initial_events_end_with_a_marked_bookmark() {
    let api = Api::new();
    let created = api.post(MAPS, named("a")).await.ok();
    let options = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
    let mut watch = Watch::open(&api, options).await;

    assert_eq!(watch.next().await.unwrap(), json!({"type": "ADDED", "object": created}));
    let marked =
        json!({"resourceVersion": version(&created), "annotations": {"k8s.io/initial-events-end": "true"}});
    assert_eq!(watch.next().await.unwrap()["object"]["metadata"], marked);
}

#[tokio::test(start_paused = true)]
async fn a_compacted_version_is_gone_for_watches_and_pages() {
    let api = Api::new();
    api.post(MAPS, named("a")).await.ok();
    api.post(MAPS, named("b")).await.ok();
    let page = api.get(&format!("{MAPS}?limit=1")).await.ok();
    let resume = format!("resourceVersion={}", version(&page));
    let change =
        async |n: u32| api.merge(&format!("{MAPS}/a"), json!({"data": {"n": n.to_string()}})).await.ok();
    for n in 0..1024 {
        change(n).await;
    }
    assert_eq!(Watch::open(&api, &resume).await.rest().await.len(), 1024);

    change(1024).await;

    let mut watch = Watch::open(&api, &resume).await;
    let event = watch.next().await.unwrap();
    assert_eq!(
        json!([event["type"], event["object"]["code"], event["object"]["reason"]]),
        json!(["ERROR", 410, "Expired"])
    );
    assert_eq!(watch.next().await, None);
    assert_eq!(api.get(&format!("{MAPS}?continue={}", text(&page["metadata"]["continue"]))).await.code, 410);
}
