//! The Metal API.

use std::collections::BTreeSet;

use lbsim_fakecloud::model::cloud::{Actor, Cloud};
use lbsim_fakecloud::providers::equinix::{API_KEY, Announcer, Backend, route_patterns};
use serde_json::{Value, json};

use super::project::{Project, address, id, request};

#[tokio::test]
async fn following_next_links_without_the_prefix_reads_every_reservation_once() {
    let project = Project::new(Announcer::None);
    let many = json!({"type": "public_ipv4", "quantity": 1, "metro": "da", "copies": 300});
    project.as_provider("POST /projects/P/ips", many).await.ok();

    let (mut sizes, mut ids) = (Vec::new(), BTreeSet::new());
    let mut next = Some("/projects/P/ips?types=public_ipv4".to_owned());
    while let Some(path) = next {
        let get = request("https://api.packet.net", &format!("GET {path}")).header("x-auth-token", API_KEY);
        let page = project.send(get, "").await.ok();
        let items = page["ip_addresses"].as_array().unwrap();
        sizes.push(items.len());
        ids.extend(items.iter().map(|item| id(item).to_owned()));
        next = page["meta"]["next"]["href"].as_str().map(String::from);
    }
    assert_eq!((sizes, ids.len()), (vec![250, 52], 302));
    assert_eq!(project.cloud.list("ips").len(), 300);
}

/// The Go SDK refuses a whole list for one key beyond these, or for a link without `href`.
#[tokio::test]
async fn a_reservation_has_only_the_keys_that_the_go_sdk_knows() {
    const KNOWN: &str = "addon address address_family assignments available bill cidr created_at customdata \
        details enabled facility gateway global_ip href id manageable management metal_gateway metro netmask \
        network project project_lite public requested_by state tags type";
    let project = Project::new(Announcer::None);
    let made = project.reserve(json!({"metro": null, "facility": "da11", "details": "why"})).await.ok();
    let assignment = project.assign(0, &made["address"]).await.ok();
    assert_eq!((&assignment["type"], &assignment["state"]), (&Value::Null, &json!("active")));
    project.reserve(json!({"type": "global_ipv4"})).await.ok();
    project.reserve(json!({"quantity": 8})).await.ok();

    let listed = project.metal("GET /projects/P/ips", json!({})).await.ok();
    assert_eq!(listed["meta"]["total"], 8);
    for reservation in listed["ip_addresses"].as_array().unwrap() {
        let unknown =
            reservation.as_object().unwrap().keys().find(|key| KNOWN.split(' ').all(|it| it != *key));
        assert_eq!((unknown, reservation["project"]["href"].is_string()), (None, true));
    }
}

#[tokio::test]
async fn only_the_provider_approves_a_request_over_the_quota() {
    let project = Project::new(Announcer::None);
    let block = project.reserve(json!({"quantity": 4})).await.ok();
    assert_eq!((&block["address"], &block["cidr"]), (&json!("198.51.100.4"), &json!(30)));
    project.reserve(json!({"fail_on_approval_required": true})).await.refused(422, "needs approval");

    let patch = format!("PATCH /ips/{}", id(&project.reserve(json!({})).await.ok()));
    assert_eq!(project.metal(&patch, json!({"state": "created"})).await.ok()["state"], "pending");
    assert_eq!(
        project.as_provider(&patch, json!({"state": "created"})).await.ok()["address"],
        "198.51.100.8"
    );
    project.as_provider(&patch, json!({"state": "denied"})).await.refused(422, "Only a pending");
}

#[tokio::test]
async fn a_release_frees_the_quota_and_the_address_is_not_handed_out_next() {
    let project = Project::new(Announcer::None);
    let mut seen = BTreeSet::new();
    for _ in 0..6 {
        let made = project.reserve(json!({"fail_on_approval_required": true})).await.ok();
        assert!(seen.insert(address(&made)));
        project.metal(&format!("DELETE /ips/{}", id(&made)), json!({})).await.ok();
    }
}

#[tokio::test]
async fn an_assignment_needs_a_free_reserved_address_in_the_metro_and_blocks_its_release() {
    let project = Project::new(Announcer::None);
    let (here, there) =
        (project.reserve(json!({})).await.ok(), project.reserve(json!({"metro": "SV"})).await.ok());
    project.assign(0, &json!("198.51.100.99")).await.refused(422, "not reserved for the project");
    project.assign(0, &json!(project.servers[1].public_ip)).await.refused(422, "not reserved");
    project.assign(0, &there["address"]).await.refused(422, "another metro");

    let assignment = project.assign(0, &here["address"]).await.ok();
    project.assign(1, &here["address"]).await.refused(422, "already been taken");
    project.metal(&format!("DELETE /ips/{}", id(&here)), json!({})).await.refused(422, "has assignments");
    project.metal(&format!("DELETE /ips/{}", id(&assignment)), json!({})).await.ok();
    project.assign(1, &here["address"]).await.ok();
}

#[tokio::test]
async fn a_device_takes_its_session_and_management_blocks_along_and_leaves_its_elastic_ip() {
    let (project, elastic) = Project::peered(Announcer::None, Backend::Native).await;
    project.assign(0, &json!(elastic)).await.ok();
    let management = &project.cloud.list("devices")[0]["ip_addresses"][0];
    project.metal(&format!("DELETE /ips/{}", id(management)), json!({})).await.refused(422, "management");
    project.heard();

    project.cloud.remove_server(&project.servers[0].id).unwrap();
    assert_eq!(project.heard(), ["-bgp-sessions", "+ips", "-devices"]);
    assert_eq!(project.cloud.list("ips")[0]["assignments"], json!([]));
    assert_eq!(project.metal("GET /projects/P/ips", json!({})).await.ok()["meta"]["total"], 4);
}

#[tokio::test]
async fn a_session_needs_project_bgp_and_takes_its_password() {
    let project = Project::new(Announcer::None);
    let config = |md5| json!({"asn": 64512, "deployment_type": "local", "md5": md5});
    project.add_session(0).await.refused(422, "not enabled");
    project.metal("POST /projects/P/bgp-configs", config("lowercase123")).await.refused(422, "md5");
    project.metal("POST /projects/P/bgp-configs", config("Mixedcase123")).await.ok();
    project.add_session(0).await.ok();

    let line = format!("GET /devices/{}/bgp/neighbors", project.servers[0].id);
    let neighbor = &project.metal(&line, json!({})).await.ok()["bgp_neighbors"][0];
    assert_eq!(
        (&neighbor["customer_as"], &neighbor["md5_password"]),
        (&json!(64512), &json!("Mixedcase123"))
    );
}

#[tokio::test]
async fn bad_requests_name_their_cause_and_change_nothing() {
    let project = Project::new(Announcer::None);
    project.heard();
    for (extra, cause) in [
        (json!({"quantity": 3}), "power of two"),
        (json!({"quantity": null}), "missing field `quantity`"),
        (json!({"tags": [1]}), "tags[0]"),
        (json!({"metro": "zz"}), "zz is not a valid metro"),
        (json!({"metro": ""}), "is required"),
        (json!({"facility": "da11"}), "not both"),
        (json!({"type": "public_ipv6"}), "type must be"),
    ] {
        project.reserve(extra).await.refused(422, cause);
    }
    project.metal("GET /projects/P/devices?per_page=1001", json!({})).await.refused(422, "per_page");
    project.metal("GET /projects/P/devices?page=0", json!({})).await.refused(422, "page");
    project.metal("GET /projects/other/devices", json!({})).await.refused(404, "Not found");
    project.metal("PUT /projects/P/ips", json!({})).await.refused(405, "not allowed");
    project.metal("POST /projects/P/ips", json!([])).await.refused(400, "could not be read");
    project
        .send(request("", "GET /metal/v1/projects/P/ips"), "")
        .await
        .refused(401, "Invalid authentication");
    assert_eq!(project.heard(), [""; 0]);
}

#[tokio::test]
async fn an_unknown_id_is_a_404_on_every_route() {
    let project = Project::new(Announcer::None);
    for (method, path) in route_patterns().into_iter().filter(|(_, path)| path.contains('*')) {
        let line = format!("{method} {}", path.replace('*', "0"));
        let as_scenario = request("", &line).extension(Actor::Scenario);
        assert_eq!(project.send(as_scenario, "").await.status, 404, "{line}");
    }
}
