//! `lbsim demo`: its sockets, its buttons and its guards.

use kube::config::{KubeConfigOptions, Kubeconfig};
use lbsim_tests::{Demo, eventually, exchange, lbsim};
use serde_json::json;

const NODES: [&str; 3] = ["node-1", "node-2", "node-3"];
const WEB: &str = "web port 80";

#[test]
fn every_provider_serves_and_leaves_nothing_behind() {
    for mut demo in
        ["cloudscale", "equinix", "paperlb"].map(|provider| Demo::start(&["--provider", provider]))
    {
        demo.wait_for_answers(WEB, &NODES);
        assert!(demo.said().contains(&format!("curl http://{}", demo.socket(WEB))), "{}", demo.said());
        demo.assert_checks_hold();
        assert_eq!(demo.interrupt().code(), Some(0));
        assert_eq!(std::fs::read_dir(demo.dir()).unwrap().count(), 0);
    }
}

#[test]
fn the_controller_comes_through_all_that_the_buttons_do() {
    let demo = Demo::start(&[]);
    demo.wait_for_answers(WEB, &NODES);
    for action in ["hiccup", "break-cloud", "crash-controller"] {
        demo.act(json!({ "action": action }));
    }
    demo.act(json!({ "action": "stop-node", "name": "node-2" }));
    demo.act(json!({ "action": "add-service", "name": "shop", "port": 8080 }));
    demo.act(json!({ "action": "delete-service", "namespace": "default", "name": "mail" }));
    demo.act(json!({ "action": "heal-cloud" }));
    for listener in [WEB, "shop port 8080"] {
        demo.wait_for_answers(listener, &["node-1", "node-3"]);
    }
    demo.assert_checks_hold();

    let socket = demo.socket(WEB);
    demo.act(json!({ "action": "reset" }));
    demo.wait_for_answers(WEB, &NODES);
    assert_eq!(demo.socket(WEB), socket);
    assert!(!demo.ask("GET /api/view", "").text.contains("shop"));
}

#[test]
fn the_faulty_controller_breaks_checks_and_the_demo_goes_on() {
    let demo = Demo::start(&[]);
    demo.act(json!({ "action": "use-controller", "faulty": true }));
    demo.assert_checks_hold();
    demo.act(json!({ "action": "hiccup" }));
    demo.wait_for_line("BROKEN address-stable");
    demo.wait_for_line("BROKEN no-leak");
    demo.wait_for_answers(WEB, &NODES);
}

#[test]
fn a_library_scenario_waits_for_each_step() {
    let demo = Demo::start(&[]);
    demo.act(json!({ "action": "play", "scenario": "lost-create-reply" }));
    let playing = || demo.ask("GET /api/view", "").json["controls"]["playing"].take();
    let (count, mut stops) = (playing()["steps"].as_array().unwrap().len(), Vec::new());
    while stops.last() != Some(&json!(count - 2)) {
        let waiting = eventually(|| Some(playing()).filter(|now| now["busy"] == false).ok_or("busy".into()));
        stops.push(waiting["next"].clone());
        demo.act(json!({ "action": "step" }));
    }
    // The faults, the Service and `settle` go together.
    assert_eq!(stops[..2], [0, 4]);
    demo.wait_for_line("lost-create-reply passed");
}

#[test]
fn what_a_user_deletes_in_the_cloud_is_not_charged_to_the_controller() {
    let demo = Demo::start(&[]);
    demo.assert_checks_hold();
    let (cloud, token) = (demo.address_in("CLOUDSCALE_API_URL"), &demo.env["CLOUDSCALE_API_TOKEN"]);
    let send = |line: &str| {
        exchange(cloud, line, &format!("Host: {cloud}\r\nAuthorization: Bearer {token}"), "").unwrap()
    };
    let first = send("GET /v1/load-balancers").json[0]["uuid"].take();
    assert_eq!(send(&format!("DELETE /v1/load-balancers/{}", first.as_str().unwrap())).status, 204);
    eventually(|| send("GET /v1/load-balancers").json.get(2).map(drop).ok_or("not made again".into()));
    demo.assert_checks_hold();
}

#[test]
fn a_bad_action_is_explained() {
    let demo = Demo::start(&["--provider", "paperlb"]);
    for (action, cause) in [
        (json!({ "action": "fly" }), "unknown variant `fly`"),
        (json!({ "action": "add-service", "name": "<b>", "port": 80 }), "not the name of a Service"),
        (json!({ "action": "add-service", "name": "web", "port": 80 }), "already exists"),
        (json!({ "action": "add-service", "name": "new", "port": 0 }), "nonzero"),
        (json!({ "action": "delete-service", "namespace": "default", "name": "absent" }), "not found"),
        (json!({ "action": "stop-node", "name": "node-9" }), "no node `node-9`"),
        (json!({ "action": "use-controller", "faulty": true }), "for cloudscale"),
        (json!({ "action": "play", "scenario": "lost-create-reply" }), "no scenario"),
        (json!({ "action": "step" }), "no scenario has a step left"),
    ] {
        let reply = demo.ask("POST /api/actions", &action.to_string());
        assert!(
            reply.status / 100 == 4 && reply.json["error"].as_str().unwrap().contains(cause),
            "{reply:?}"
        );
    }
}

#[test]
fn each_server_refuses_a_foreign_host_or_origin() {
    let demo = Demo::start(&["--provider", "paperlb"]);
    for (own, line, body) in [
        (demo.address_in("LBSIM_DEMO_URL"), "POST /api/actions", r#"{"action": "heal-cloud"}"#),
        (demo.address_in("PAPERLB_UPDATER_URL"), "POST /api/v1/lb", r#"{"backendName": "a", "lbPort": 1}"#),
        (&demo.socket(WEB), "GET /", ""),
    ] {
        let status = |headers: String| exchange(own, line, &headers, body).unwrap().status;
        assert_eq!(status(own.replace("127.0.0.1", "Host: page.test")), 403, "{line}");
        assert_eq!(status(format!("Host: {own}\r\nOrigin: http://page.test")), 403, "{line}");
        assert_ne!(status(format!("Host: {own}\r\nOrigin: http://{own}")), 403, "{line}");
    }
}

#[tokio::test]
async fn the_api_server_refuses_them_even_with_its_token() {
    let demo = Demo::start(&[]);
    let kubeconfig = Kubeconfig::read_from(&demo.env["KUBECONFIG"]).unwrap();
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    let mut config = config.unwrap();
    config.proxy_url = None;
    let client = kube::Client::try_from(config).unwrap();
    for (name, value, status) in
        [("accept", "*/*", 200), ("host", "page.test", 403), ("origin", "http://page.test", 403)]
    {
        let request = http::Request::get("/version").header(name, value).body(Vec::new().into()).unwrap();
        assert_eq!(client.send(request).await.unwrap().status(), status, "{name}");
    }
}

#[test]
fn a_kubeconfig_that_is_not_a_demos_is_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("kubeconfig"), "mine").unwrap();
    let output = lbsim().args(["demo", "--dir"]).arg(dir.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("would be lost"));
    assert_eq!(std::fs::read_to_string(dir.path().join("kubeconfig")).unwrap(), "mine");
}
