//! The API servers' health endpoints.

use std::net::IpAddr;

use lbsim_fakecloud::model::cloud::Cloud;
use lbsim_fakecloud::providers::equinix::Announcer;
use serde_json::json;

use super::project::{Project, address, change, request};

fn with_control_plane() -> Project {
    let project = Project::new(Announcer::None);
    project.node("node-1", json!({"labels": {"node-role.kubernetes.io/control-plane": ""}}));
    project
}

async fn probe(project: &Project, address: IpAddr, port: u16) -> u16 {
    project.send(request(&format!("https://{address}:{port}"), "GET /healthz"), "").await.status
}

#[tokio::test]
async fn health_follows_the_node_and_its_device() {
    let project = with_control_plane();
    let (server, worker) = (&project.servers[0], &project.servers[1]);
    assert_eq!(probe(&project, server.public_ip, 6443).await, 200);
    assert_eq!(probe(&project, server.private_ip.unwrap(), 6443).await, 200);
    assert_eq!(probe(&project, server.public_ip, 443).await, 502);
    assert_eq!(probe(&project, worker.public_ip, 6443).await, 502);

    project.network.set_node_up("node-1", false);
    assert_eq!(probe(&project, server.public_ip, 6443).await, 500);
    project.cloud.set_server_running(&server.id, false).unwrap();
    assert_eq!(probe(&project, server.public_ip, 6443).await, 502);
}

#[tokio::test]
async fn an_elastic_ip_answers_once_assigned_on_the_api_servers_port_and_its_services() {
    let project = with_control_plane();
    let ports = json!({"spec": {"ports": [{"port": 443, "targetPort": 7443}]}});
    project.observe(&change("Service", "default", "kubernetes", ports));
    let elastic = address(&project.reserve(json!({})).await.ok());
    assert_eq!(probe(&project, elastic, 7443).await, 502);

    project.assign(0, &json!(elastic)).await.ok();
    assert_eq!((probe(&project, elastic, 7443).await, probe(&project, elastic, 80).await), (200, 502));
    assert_eq!(project.route(elastic, 7443).served, [("node-1".into(), 7443)].into());

    project.service("mirror", elastic, json!({}));
    assert_eq!(probe(&project, elastic, 80).await, 502, "kube-proxy reads only the status");
    let status = json!({"loadBalancer": {"ingress": [{"ip": elastic}]}});
    project.service(
        "mirror",
        elastic,
        json!({"spec": {"loadBalancerClass": "not-the-announcers"}, "status": status}),
    );
    assert_eq!(probe(&project, elastic, 80).await, 200);
    project.reaches(elastic, &["node-1"]);
}
