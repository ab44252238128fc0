//! Member health, the status that follows from it, and where a connection goes.

use lbsim_fakecloud::model::cloud::Protocol::{Tcp, Udp};
use lbsim_fakecloud::model::cloud::{Cloud, Route};
use lbsim_fakecloud::model::network::Role::{HealthCheck, Traffic};
use serde_json::{Value, json};

use super::project::*;

const CLIENT: &str = "192.0.2.200";

/// Such as `degraded: up down`.
fn health(project: &Project) -> String {
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let members: Vec<_> =
        project.cloud.list("members").iter().map(|member| word(&member["monitor_status"])).collect();
    format!("{}: {}", word(&project.cloud.list("load-balancers")[0]["status"]), members.join(" "))
}

/// The nodes that serve, and how many ways there are to fail.
fn outcome(route: Route) -> (String, usize) {
    let nodes: Vec<_> = route.served.into_iter().map(|(node, _)| node).collect();
    (nodes.join(" "), route.failures.len())
}

/// Both members are up, and the monitor's next probe is one second away.
async fn monitored(project: &Project) -> (Stack, Value) {
    let stack = project.stack().await;
    let monitor = project.create(MONITORS, monitor(&stack.pool)).await;
    wait(3.0).await;
    assert_eq!(health(project), "running: changing changing");
    wait(2.0).await;
    assert_eq!(health(project), "running: up up");
    (stack, monitor)
}

#[tokio::test(start_paused = true)]
async fn a_dead_member_stays_in_rotation_until_the_threshold_is_reached() {
    let project = Project::new();
    let (stack, _) = monitored(&project).await;
    let connect = || outcome(project.route(CLIENT, vip(&stack.balancer, 0), 80));
    project.take_changes();

    project.network.set_node_up("node-2", false);
    wait(4.5).await;
    assert_eq!((health(&project), connect()), ("running: up up".into(), ("node-1".into(), 1)));
    wait(1.0).await;
    assert_eq!((health(&project), connect()), ("degraded: up down".into(), ("node-1".into(), 0)));

    project.network.set_node_up("node-2", true);
    wait(3.0).await;
    assert_eq!(health(&project), "degraded: up down");
    wait(1.0).await;
    assert_eq!((health(&project), connect()), ("running: up up".into(), ("node-1 node-2".into(), 0)));
    assert!(project.take_changes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn short_outages_never_add_up() {
    let project = Project::new();
    monitored(&project).await;
    for up in [false, true].repeat(40) {
        project.network.set_node_up("node-1", up);
        wait(if up { 2.0 } else { 4.0 }).await;
        assert_eq!(health(&project), "running: up up");
    }
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_outage_reaches_the_status_of_a_steady_load_balancer() {
    let project = Project::new();
    let (stack, _) = monitored(&project).await;
    let soon = async || {
        wait(7.0).await;
        health(&project)
    };
    project.network.set_port(NODE_PORT, Tcp, None);
    assert_eq!(soon().await, "error: down down");
    project.open(NODE_PORT, Tcp, Traffic, &["node-1", "node-2"]);
    assert_eq!(soon().await, "running: up up");
    project.succeed(204, "POST", &format!("/v1/servers/{}/stop", project.servers[0].id), json!({})).await;
    assert_eq!(soon().await, "degraded: down up");
    project.patch(&stack.members[0], json!({"enabled": false})).await;
    assert_eq!(soon().await, "running: unknown up");
    project.cloud.remove_server(&project.servers[1].id).unwrap();
    assert_eq!(health(&project), "running: unknown up");
    assert_eq!(soon().await, "error: unknown down");
}

#[tokio::test(start_paused = true)]
async fn a_patched_monitor_keeps_what_it_had_found() {
    let project = Project::new();
    let (_, monitor) = monitored(&project).await;
    project.patch(&monitor, json!({"delay_s": i32::MAX})).await;
    project.network.set_node_up("node-1", false);
    wait(60.0).await;
    assert_eq!(health(&project), "running: up up");
    project.patch(&monitor, json!({"delay_s": 1})).await;
    assert_eq!(health(&project), "running: up up");
    wait(3.0).await;
    assert_eq!(health(&project), "degraded: down up");
}

#[tokio::test(start_paused = true)]
async fn each_type_of_monitor_needs_its_own_answer() {
    let unready_is_fine = json!({"type": "http", "http": {"expected_codes": ["500-504"]}});
    let udp_connect = json!({"type": "udp-connect", "delay_s": 3});
    for (monitor_type, protocol, role, wanted) in [
        (json!({"type": "ping"}), Udp, Traffic, "running: up up"),
        (json!({"type": "tcp"}), Tcp, Traffic, "degraded: up down"),
        (json!({"type": "tcp"}), Udp, Traffic, "error: down down"),
        (json!({"type": "tcp"}), Tcp, HealthCheck, "running: up up"),
        (json!({"type": "http"}), Tcp, Traffic, "degraded: up down"),
        (json!({"type": "http"}), Tcp, HealthCheck, "degraded: up down"),
        (unready_is_fine, Tcp, HealthCheck, "degraded: down up"),
        (json!({"type": "https"}), Tcp, HealthCheck, "error: down down"),
        (udp_connect.clone(), Udp, Traffic, "degraded: up down"),
        (udp_connect, Tcp, Traffic, "error: down down"),
    ] {
        let project = Project::new();
        project.open(31000, protocol, role, &["node-1"]);
        let carried = json!({"protocol": if monitor_type["type"] == "udp-connect" { "udp" } else { "tcp" }});
        let pool =
            project.create(POOLS, with(pool(&project.create(BALANCERS, balancer()).await), carried)).await;
        for server in 0..2 {
            project
                .create(&members_of(&pool), with(project.member(server), json!({"monitor_port": 31000})))
                .await;
        }
        project.create(MONITORS, with(monitor(&pool), monitor_type.clone())).await;
        wait(30.0).await;
        assert_eq!(health(&project), wanted, "{monitor_type} on a {protocol:?} {role:?} port");
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_needs_a_listener_that_allows_its_source() {
    let project = Project::new();
    let stack = project.stack().await;
    let connect = |from, index, port| outcome(project.route(from, vip(&stack.balancer, index), port));
    let (served, refused) = (("node-1 node-2".to_owned(), 0), (String::new(), 1));
    assert_eq!([connect("2001:db8::9", 1, 80), connect(CLIENT, 0, 81)], [served.clone(), refused.clone()]);

    project.patch(&stack.listener, json!({"allowed_cidrs": ["192.0.2.128/25"]})).await;
    assert_eq!(connect(CLIENT, 0, 80), served);
    assert_eq!([connect("192.0.2.9", 0, 80), connect("2001:db8::9", 1, 80)], [refused.clone(), refused]);
    project.patch(&stack.listener, json!({"allowed_cidrs": []})).await;
    assert_eq!(connect("192.0.2.9", 0, 80), served);
}

#[tokio::test(start_paused = true)]
async fn a_floating_ip_leads_to_whatever_holds_it() {
    let project = Project::new();
    let stack = project.stack().await;
    for body in [json!({"ip_version": 4}), json!({"ip_version": 6, "prefix_length": 56})] {
        let floating = project.create(FLOATING_IPS, body).await;
        let connect = |port| outcome(project.route(CLIENT, &floating["network"], port));
        assert_eq!(connect(80), (String::new(), 1));
        project.patch(&floating, json!({"server": project.servers[1].id})).await;
        assert_eq!(connect(NODE_PORT), ("node-2".into(), 0));
        project.patch(&floating, json!({"load_balancer": stack.balancer["uuid"]})).await;
        assert_eq!(connect(80), ("node-1 node-2".into(), 0));
        assert!(project.read(&floating).await["server"].is_null());
        project
            .refuse("PATCH", href(&floating), json!({"load_balancer": null}), "cannot be unassigned")
            .await;
    }
}
