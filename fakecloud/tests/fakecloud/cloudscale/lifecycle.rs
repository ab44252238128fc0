//! What takes time: provisioning, late deletes and queued writes.

use std::time::Duration;

use lbsim_fakecloud::model::cloud::{Actor, Cloud, Settings};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::project::*;

#[tokio::test(start_paused = true)]
async fn a_load_balancer_takes_children_but_no_delete_while_it_is_provisioned() {
    let project = Project::new();
    let balancer = project.create(BALANCERS, balancer()).await;
    project.create(POOLS, pool(&balancer)).await;
    wait(19.0).await;
    assert_eq!((&project.read(&balancer).await, project.cloud.is_busy()), (&balancer, true));
    assert_eq!(balancer["status"], "changing");
    assert!(project.route("192.0.2.9", vip(&balancer, 0), 80).failures[0].contains("provisioned"));
    project.refuse("DELETE", href(&balancer), Value::Null, "being created").await;

    project.take_changes();
    wait(1.0).await;
    assert_eq!(project.take_changes(), ["load-balancers set by Provider"]);
    assert_eq!(
        (&project.read(&balancer).await["status"], project.cloud.is_busy()),
        (&json!("running"), false)
    );
}

#[tokio::test(start_paused = true)]
async fn a_deleted_child_is_listed_and_clashes_until_the_lag_has_passed() {
    let project = Project::new();
    let stack = project.stack().await;
    let old_monitor = project.create(MONITORS, monitor(&stack.pool)).await;
    for (collection, url, old, body) in [
        ("members", &*members_of(&stack.pool), &stack.members[0], project.member(0)),
        ("listeners", LISTENERS, &stack.listener, listener(&stack.pool)),
        ("health-monitors", MONITORS, &old_monitor, monitor(&stack.pool)),
    ] {
        let listed = || project.cloud.list(collection).iter().any(|found| found["uuid"] == old["uuid"]);
        project.delete(old).await;
        wait(1.9).await;
        assert!(listed() && project.cloud.is_busy(), "{collection}");
        project.refuse("POST", url, body.clone(), "already exists").await;
        project.succeed(404, "DELETE", href(old), Value::Null).await;
        wait(0.1).await;
        assert!(!listed() && !project.cloud.is_busy(), "{collection}");
        project.create(url, body).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_takes_its_children_along_on_the_account_of_who_deleted_it() {
    let project = Project::new();
    let stack = project.stack().await;
    project.create(MONITORS, monitor(&stack.pool)).await;
    project.take_changes();
    assert_eq!(
        project.send(request("DELETE", href(&stack.pool)).extension(Actor::Scenario), "").await.0,
        204
    );
    project.refuse("POST", LISTENERS, listener(&stack.pool), "does not exist").await;
    assert!(project.take_changes().is_empty());

    wait(2.0).await;
    let gone = ["listeners", "health-monitors", "members", "members", "pools"];
    assert_eq!(project.take_changes(), gone.map(|collection| format!("{collection} gone by Scenario")));
}

#[tokio::test(start_paused = true)]
async fn a_load_balancer_goes_at_once_and_leaves_its_floating_ip_unassigned() {
    let project = Project::new();
    let stack = project.stack().await;
    let floating =
        project.create(FLOATING_IPS, json!({"ip_version": 4, "load_balancer": stack.balancer["uuid"]})).await;
    assert_eq!(&floating["next_hop"], vip(&stack.balancer, 0));
    project.delete(&stack.listener).await;
    project.delete(&stack.balancer).await;

    for collection in ["load-balancers", "pools", "members", "listeners"] {
        assert!(project.cloud.list(collection).is_empty(), "{collection}");
    }
    let floating = project.read(&floating).await;
    assert!(floating["load_balancer"].is_null() && floating["next_hop"].is_null());
    project.take_changes();
    wait(3.0).await;
    assert!(project.take_changes().is_empty(), "the listener went twice");
}

#[tokio::test(start_paused = true)]
async fn parallel_writes_queue_only_on_the_same_load_balancer() {
    let project = Project::new();
    let (one, other) = (project.stack().await, project.stack().await);
    let rename = |resource| project.patch(resource, json!({"name": "new"}));

    let started = Instant::now();
    tokio::join!(biased; rename(&one.pool), rename(&other.pool));
    let alone = started.elapsed();
    assert_eq!(project.cloud.overlapping_writes(), Some(0));

    tokio::join!(biased; rename(&one.balancer), rename(&one.members[0]), rename(&one.listener));
    assert_eq!((project.cloud.overlapping_writes(), started.elapsed()), (Some(2), alone * 4));
}

#[tokio::test(start_paused = true)]
async fn a_child_write_marks_the_load_balancer_as_changing_if_so_set() {
    let project = Project::with(1, Settings { child_changing: Duration::from_secs(3), ..SETTINGS });
    let stack = project.stack().await;
    for _ in 0..2 {
        project.patch(&stack.pool, json!({"name": "new"})).await;
        wait(2.0).await;
        assert_eq!(project.read(&stack.balancer).await["status"], "changing");
    }
    assert_eq!(project.route("192.0.2.9", vip(&stack.balancer, 0), 80).served.len(), 2);
    wait(1.0).await;
    assert_eq!(project.read(&stack.balancer).await["status"], "running");
}

#[tokio::test(start_paused = true)]
async fn a_network_can_go_right_after_its_last_member() {
    let project = Project::new();
    let stack = project.stack().await;
    let network =
        project.create("/v1/networks", json!({"name": "spare", "auto_create_ipv4_subnet": false})).await;
    let subnet =
        project.create("/v1/subnets", json!({"network": network["uuid"], "cidr": "198.19.255.0/24"})).await;
    let body = with(project.member(0), json!({"subnet": subnet["uuid"], "address": "198.19.255.7"}));
    let member = project.create(&members_of(&stack.pool), body).await;

    project.refuse("DELETE", href(&network), Value::Null, "in use").await;
    project.delete(&member).await;
    project.delete(&network).await;
    project.succeed(404, "GET", href(&subnet), Value::Null).await;
    assert_eq!(project.read(&member).await["subnet"], member["subnet"]);
}
