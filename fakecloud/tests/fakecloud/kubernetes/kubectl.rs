//! What kubectl asks for beyond what a controller does. The `lbsim-tests` crate runs the program itself.

use std::time::Duration;

use super::*;

const EVENTS: &str = "/api/v1/namespaces/default/events";

async fn table(api: &Api, path: &str) -> Value {
    let accept = "application/json;as=Table;v=v1;g=meta.k8s.io,application/json";
    let request = http::Request::get(path).header("accept", accept).body(Body::empty()).unwrap();
    let Ok(response) = api.router.clone().oneshot(request).await;
    serde_json::from_slice(&response.into_body().frame().await.unwrap().unwrap().into_data().unwrap())
        .unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_get_a_list_and_a_watch_show_the_same_row() {
    let api = Api::new();
    let spec =
        json!({"clusterIP": "10.96.0.7", "ports": [{"port": 80, "nodePort": 30080}], "selector": {"a": "b"}});
    api.post(SERVICES, service("web", spec)).await.ok();
    tokio::time::sleep(Duration::from_secs(135)).await;

    let only_web = format!("{SERVICES}?fieldSelector=metadata.name=web");
    let watched = table(&api, &format!("{only_web}&watch=true")).await["object"].take();
    for shown in [table(&api, WEB).await, table(&api, &only_web).await, watched] {
        let cells = json!(["web", "LoadBalancer", "10.96.0.7", "<pending>", "80:30080/TCP", "2m15s", "a=b"]);
        assert_eq!(shown["rows"][0]["cells"], cells);
        assert_eq!(shown["columnDefinitions"][6]["priority"], 1);
    }
}

#[tokio::test]
async fn strict_validation_names_each_unknown_field() {
    let api = Api::new();
    api.define_widgets().await;
    let misspelt = service("web", json!({"tyep": "x", "ports": [{"port": 80, "nodeport": 1}]}));
    for (path, object, fields) in [
        (SERVICES, misspelt, r#"unknown field "spec.ports[0].nodeport", unknown field "spec.tyep""#),
        (WIDGETS, widget("a", json!({"size": 1, "color": "red"})), r#"unknown field "spec.color""#),
    ] {
        let reply = api.post(&format!("{path}?fieldValidation=Strict"), object.clone()).await;
        assert_eq!(reply.code, 400);
        assert!(text(&reply.body["message"]).ends_with(fields), "{}", reply.body);
        api.post(path, object).await.ok();
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_goes_an_hour_after_its_last_write() {
    let api = Api::new();
    for name in ["once", "repeated"] {
        api.post(EVENTS, named(name)).await.ok();
    }
    tokio::time::sleep(Duration::from_mins(59)).await;
    api.merge(&format!("{EVENTS}/repeated"), json!({"count": 2})).await.ok();
    assert_eq!(api.get(EVENTS).await.names(), ["once", "repeated"]);
    tokio::time::sleep(Duration::from_mins(59)).await;
    assert_eq!(api.get(EVENTS).await.names(), ["repeated"]);
    tokio::time::sleep(Duration::from_mins(1)).await;
    assert_eq!(api.get(EVENTS).await.names(), [""; 0]);
}
