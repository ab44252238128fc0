//! What the API refuses, and that a refusal changes nothing.

use lbsim_fakecloud::model::cloud::Cloud;
use lbsim_fakecloud::providers::cloudscale::COLLECTIONS;
use serde_json::json;

use super::project::*;

const UNKNOWN: &str = "00000000-0000-4000-8000-000000000000";

#[tokio::test(start_paused = true)]
async fn a_bad_create_names_its_cause_and_changes_nothing() {
    let project = Project::new();
    let stack = project.stack().await;
    let (subnet, members) = (project.subnet(), members_of(&stack.pool));
    let vip = |vip| json!({ "vip_addresses": [vip] });
    let http = |options| json!({"type": "http", "http": options});
    let balancers = vec![
        (json!({"name": null}), "name: This field is required"),
        (json!({"name": " "}), "may not be blank"),
        (json!({"flavour": "x"}), "flavour: Unknown field"),
        (json!({"flavor": "lb-huge"}), "\"lb-huge\" is not a valid choice"),
        (json!({"zone": "zrh1"}), "is not a valid choice. Choose one of"),
        (json!({"tags": {"a/b": "c"}}), "may hold only letters"),
        (json!({"tags": {"a": "c".repeat(257)}}), "more than 256"),
        (vip(json!({"subnet": "x"})), "Must be a valid UUID."),
        (vip(json!({"subnet": subnet, "address": "10.0.0.1"})), "is not a valid IP for the specified subnet"),
        (vip(json!({"subnet": subnet, "address": project.servers[0].private_ip})), "already in use"),
        (with(vip(json!({"subnet": subnet})), json!({"zone": "lpg1"})), "not in the zone lpg1"),
    ];
    let pools = vec![
        (json!({"load_balancer": UNKNOWN}), "does not exist"),
        (json!({"algorithm": "random"}), "Expect one of"),
        (json!({"protocol": "TCP"}), "Expect one of"),
    ];
    let new_members = vec![
        (json!({}), "already exists"),
        (json!({"protocol_port": 65536}), "The protocol_port must be between"),
        (json!({"protocol_port": 1, "monitor_port": 0}), "The monitor_port must be between"),
        (json!({"address": project.servers[0].public_ip}), "not a valid IP for the specified subnet"),
        (json!({"subnet": UNKNOWN}), "does not exist"),
    ];
    let listeners = vec![
        (json!({}), "already exists"),
        (json!({"protocol": "udp"}), "does not match"),
        (
            json!({"protocol_port": 81, "allowed_cidrs": ["192.0.2.1"]}),
            "Enter a valid network address in CIDR",
        ),
        (
            json!({"protocol_port": 81, "allowed_cidrs": ["192.0.2.1/24"]}),
            "Enter a valid network address in CIDR",
        ),
        (json!({"protocol_port": 81, "timeout_client_data_ms": "5"}), "A valid integer is required"),
    ];
    let monitors = vec![
        (json!({"delay_s": 0}), "delay_s: Ensure this value is between"),
        (json!({"http": {"method": "GET"}}), "Only the types http and https"),
        (
            http(json!({"version": "1.0", "host": "a"})),
            "The host argument can not be used with HTTP version 1.0",
        ),
        (http(json!({"expected_codes": ["200-204", "301"]})), "nor one range"),
        (http(json!({"expected_codes": [200]})), "Not a valid string"),
    ];
    let floating_ips = vec![
        (json!({"ip_version": 5}), "not a valid choice"),
        (json!({"prefix_length": 56}), "only for IPv6"),
        (json!({"region": "lpg", "load_balancer": stack.balancer["uuid"]}), "not in the region lpg"),
    ];
    let servers = vec![
        (json!({"flavor": "flex-1-1"}), "not a valid choice"),
        (json!({"interfaces": [{"network": "nowhere"}]}), "no such network"),
    ];

    let before = COLLECTIONS.map(|name| project.cloud.list(name));
    project.take_changes();
    for (url, valid, cases) in [
        (BALANCERS, balancer(), balancers),
        (POOLS, pool(&stack.balancer), pools),
        (&members, project.member(0), new_members),
        (LISTENERS, listener(&stack.pool), listeners),
        (MONITORS, monitor(&stack.pool), monitors),
        (FLOATING_IPS, json!({"ip_version": 4}), floating_ips),
        ("/v1/servers", json!({"name": "a", "flavor": "flex-4-2", "image": "debian-12"}), servers),
    ] {
        for (change, fragment) in cases {
            project.refuse("POST", url, with(valid.clone(), change), fragment).await;
        }
    }
    assert_eq!(COLLECTIONS.map(|name| project.cloud.list(name)), before);
    assert!(project.take_changes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_patch_takes_one_changeable_attribute() {
    let project = Project::new();
    let stack = project.stack().await;
    let monitor = project.create(MONITORS, with(monitor(&stack.pool), json!({"type": "http"}))).await;
    project.create(LISTENERS, with(listener(&stack.pool), json!({"protocol_port": 81}))).await;
    for (resource, body, fragment) in [
        (&stack.balancer, json!({"name": "a", "tags": {}}), "Only one attribute"),
        (&stack.balancer, json!({"zone": "lpg1"}), "cannot be changed"),
        (&stack.pool, json!({"algorithm": "source_ip"}), "cannot be changed"),
        (&stack.members[0], json!({"protocol_port": 1}), "cannot be changed"),
        (&stack.listener, json!({"protocol_port": 81}), "already exists"),
        (&monitor, json!({"type": "tcp"}), "cannot be changed"),
        (&monitor, json!({"http": {"version": "1.0"}}), "cannot be changed"),
    ] {
        project.refuse("PATCH", href(resource), body, fragment).await;
    }

    project.take_changes();
    for nothing in [json!({}), json!({"http": {}})] {
        project.patch(&monitor, nothing).await;
    }
    assert!(project.take_changes().is_empty());
    project.patch(&monitor, json!({"delay_s": 5, "http": {}})).await;
    project.patch(&monitor, json!({"http": {"url_path": "/livez"}})).await;
    project.patch(&monitor, json!({"http": {"host": "a.test"}})).await;
    let patched = json!({"delay_s": 5, "http": {"url_path": "/livez", "host": "a.test"}});
    assert_eq!(project.read(&monitor).await, with(monitor, patched));
}

#[tokio::test(start_paused = true)]
async fn tcp_and_udp_listeners_share_a_port_number() {
    let project = Project::new();
    let (stack, udp) = (project.stack().await, json!({"protocol": "udp"}));
    let pool = project.create(POOLS, with(pool(&stack.balancer), udp.clone())).await;
    project.create(LISTENERS, with(listener(&pool), udp)).await;
    let monitor = project.create(MONITORS, with(monitor(&pool), json!({"http": {}}))).await;
    assert_eq!(monitor.get("http"), Some(&json!(null)));
}

#[tokio::test(start_paused = true)]
async fn monitors_and_filters_have_the_limits_of_octavia() {
    let project = Project::new();
    let private = with(balancer(), json!({"vip_addresses": [{"subnet": project.subnet()}]}));
    let balancer = project.create(BALANCERS, private).await;
    let tcp = project.create(POOLS, pool(&balancer)).await;
    let udp = project.create(POOLS, with(pool(&balancer), json!({"name": "udp", "protocol": "udp"}))).await;
    for (url, body, changes, cause) in [
        (MONITORS, monitor(&tcp), json!({"up_threshold": 11}), "up_threshold"),
        (MONITORS, monitor(&tcp), json!({"type": "udp-connect", "delay_s": 3}), "needs a UDP pool"),
        (MONITORS, monitor(&udp), json!({"type": "udp-connect", "delay_s": 2}), "at least 3"),
        (LISTENERS, listener(&tcp), json!({"allowed_cidrs": ["2001:db8::/32"]}), "IP version"),
    ] {
        project.refuse("POST", url, with(body, changes), cause).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_chooses_its_interfaces_and_keeps_them_if_an_address_is_taken() {
    let project = Project::new();
    let at = |address: &str| json!({"addresses": [{"subnet": project.subnet(), "address": address}]});
    let request =
        json!({"name": "s", "flavor": "flex-4-2", "image": "debian", "interfaces": [at("198.19.0.99")]});
    let server = project.create("/v1/servers", request).await;
    assert_eq!(server["interfaces"][0]["addresses"][0]["address"], "198.19.0.99");

    let taken = at(&project.servers[0].private_ip.unwrap().to_string());
    project.refuse("PATCH", href(&server), json!({"interfaces": [taken]}), "No address").await;
    project.patch(&server, json!({"interfaces": [{"network": "public"}, at("198.19.0.99")]})).await;
    let interfaces = project.read(&server).await["interfaces"].take();
    assert_eq!((&interfaces[0]["type"], &interfaces[1]), (&json!("public"), &server["interfaces"][0]));
}
