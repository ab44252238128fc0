//! Which nodes announce an address.

use std::net::IpAddr;

use lbsim_fakecloud::kubernetes::ObjectChange;
use lbsim_fakecloud::model::cloud::Cloud;
use lbsim_fakecloud::model::network::ReadyOn;
use lbsim_fakecloud::providers::equinix::{Announcer, Backend, PeerAnnotations};
use serde_json::{Value, json};

use super::project::{
    NAMESPACE, NODES, Project, address, by_config_map, by_resources, change, config_map, id, merged, resource,
};

const BLOCK: &str = "198.51.100.0/24";

/// One peer for every node, with `peer` merged on top, and a pool of all Elastic IPs.
fn configure(project: &Project, peer: Value) {
    let peer = merged(json!({"my-asn": 65000, "peer-asn": 65530, "peer-address": "169.254.255.1"}), peer);
    let pool = json!({"name": "all", "protocol": "bgp", "addresses": [BLOCK]});
    project.observe(&config_map(json!({"peers": [peer], "address-pools": [pool]})));
}

async fn announced() -> (Project, IpAddr) {
    let (project, web) = Project::peered(by_config_map(), Backend::Native).await;
    configure(&project, json!({}));
    project.reaches(web, &NODES);
    (project, web)
}

async fn end_session(project: &Project, index: usize) {
    let line = format!("DELETE /bgp/sessions/{}", id(&project.cloud.list("bgp-sessions")[index]));
    project.metal(&line, json!({})).await.ok();
}

#[tokio::test]
async fn a_node_needs_a_peer_that_selects_it_and_a_session() {
    let (project, web) = announced().await;
    let selectors = json!([
        {"match-labels": {"kubernetes.io/hostname": "node-1"}},
        {"match-labels": {"nomatch.metal.equinix.com/service-name": "web"}},
    ]);
    configure(&project, json!({"node-selectors": selectors}));
    project.reaches(web, &["node-1"]);

    end_session(&project, 0).await;
    project.fails(web, "node-1 has no BGP session");
    project.node("node-2", json!({"labels": {"nomatch.metal.equinix.com/service-name": "web"}}));
    project.reaches(web, &["node-2"]);
}

#[tokio::test]
async fn a_peer_has_to_agree_with_the_routers() {
    let (project, web) = announced().await;
    for (peer, cause) in [
        (json!({"my-asn": 65001}), "wrong local ASN"),
        (json!({"peer-asn": 65001}), "wrong peer ASN"),
        (json!({"peer-address": "169.254.255.3"}), "not one of its routers"),
        (json!({"password": "secret"}), "wrong password"),
    ] {
        configure(&project, peer);
        project.fails(web, cause);
    }
    configure(&project, json!({"source-address": project.servers[1].private_ip}));
    project.reaches(web, &["node-2"]);

    let line = format!("PATCH /bgp/sessions/{}", id(&project.cloud.list("bgp-sessions")[1]));
    project.metal(&line, json!({"peer_as": 1})).await.refused(405, "not allowed");
    project.as_provider(&line, json!({"peer_as": 1})).await.ok();
    project.fails(web, "node-2: its peer 169.254.255.1 has the wrong peer ASN");
}

#[tokio::test]
async fn a_node_that_is_stopped_or_has_no_pod_takes_no_traffic() {
    let (project, web) = announced().await;
    project.pods_on(ReadyOn::Only(["node-2".into()].into()));
    project.reaches(web, &["node-2"]);
    project.cloud.set_server_running(&project.servers[1].id, false).unwrap();
    project.fails(web, "node-2: its device is not running");
}

#[tokio::test]
async fn a_released_address_stays_announced_until_its_service_lets_go() {
    let (project, web) = announced().await;
    project.metal(&format!("DELETE /ips/{}", id(&project.cloud.list("ips")[0])), json!({})).await.ok();
    project.fails(web, "no load balancer or reservation");
    project.service("web", web, json!({"metadata": {"deletionTimestamp": "2030-01-02T03:04:05Z"}}));
    assert_eq!(project.cloud.announcers(web).len(), 2);

    let status = json!({"loadBalancer": {"ingress": [{"ip": web}]}});
    project.service("web", web, json!({"spec": {"loadBalancerIP": null}, "status": status}));
    assert_eq!(project.cloud.announcers(web).len(), 2);
    project.service("web", web, json!({"spec": {"type": "NodePort"}, "status": null}));
    assert_eq!(project.cloud.announcers(web).len(), 0);
}

#[tokio::test]
async fn an_address_of_another_metro_does_not_arrive() {
    let (project, _) = announced().await;
    let far = address(&project.reserve(json!({"metro": "sv"})).await.ok());
    project.service("far", far, json!({}));
    project.fails(far, "node-1 is in another metro");
}

#[tokio::test]
async fn one_prefix_too_many_breaks_every_address_until_the_session_is_made_again() {
    let (project, web) = announced().await;
    project.service("second", [198, 51, 100, 20].into(), json!({}));
    project.service("in-no-pool", [203, 0, 113, 9].into(), json!({}));
    project.reaches(web, &NODES);

    project.service("third", [198, 51, 100, 30].into(), json!({}));
    project.service("third", web, json!({"spec": {"type": "ClusterIP"}}));
    project.fails(web, "over 2 prefixes");

    end_session(&project, 0).await;
    project.add_session(0).await.ok();
    project.reaches(web, &["node-1"]);
    assert_eq!(project.cloud.over_prefix_limit(), ["node-2".into()].into());
}

#[tokio::test]
async fn metallb_takes_the_address_from_a_service_that_asks_wrongly_or_shares_without_a_key() {
    let (project, web) = announced().await;
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    let shown = |name| project.status(name)["loadBalancer"]["ingress"].clone();
    project.service("web", web, annotated("metallb.io/loadBalancerIPs", &web.to_string()));
    project.reaches(web, &NODES);
    project.service("web", web, annotated("metallb.universe.tf/address-pool", "other"));
    assert_eq!(shown("web"), Value::Null);
    project.fails(web, "no Service has it");

    let key = || annotated("metallb.universe.tf/allow-shared-ip", "key");
    project.service("web", web, merged(key(), json!({"spec": {"ports": [{"port": 443}]}})));
    project.service("second", web, json!({"status": {"loadBalancer": {"ingress": [{"ip": web}]}}}));
    assert_eq!((shown("web"), shown("second")), (json!([{"ip": web}]), Value::Null));
    project.service("second", web, key());
    project.reaches(web, &NODES);
}

#[tokio::test]
async fn a_config_map_that_drops_an_address_in_use_waits_until_it_is_free() {
    let (project, web) = announced().await;
    project.observe(&config_map(""));
    project.reaches(web, &NODES);
    assert!(project.cloud.rejection().is_some_and(|why| why.contains("which a Service has")));
    project.service("web", web, json!({"spec": {"type": "NodePort"}, "status": null}));
    assert_eq!(project.cloud.rejection(), None);
}

#[tokio::test]
async fn frr_needs_multihop_and_before_0_16_one_peer_for_each_router() {
    for (backend, takes_a_peer_for_each_node) in [(Backend::Frr, true), (Backend::OldFrr, false)] {
        let (project, web) = Project::peered(by_resources(), backend).await;
        let peer = |node: &str, is_multihop: bool| {
            let selectors = json!([{"matchLabels": {"kubernetes.io/hostname": node}}]);
            let spec = json!({"myASN": 65000, "peerASN": 65530, "peerAddress": "169.254.255.1", "ebgpMultiHop": is_multihop, "nodeSelectors": selectors});
            change("BGPPeer", NAMESPACE, node, json!({"metadata": {"namespace": NAMESPACE}, "spec": spec}))
        };
        project.observe(&resource("IPAddressPool", "web", json!({"addresses": [BLOCK]})));
        project.observe(&resource("BGPAdvertisement", "all", json!({})));
        project.observe(&peer("node-1", false));
        project.fails(web, "not multihop");
        project.observe(&peer("node-1", true));
        project.reaches(web, &["node-1"]);

        assert_eq!(project.cloud.admit(&peer("node-2", true).object).is_ok(), takes_a_peer_for_each_node);
        project.observe(&peer("node-2", true));
        project.reaches(web, if takes_a_peer_for_each_node { &NODES } else { &NODES[..1] });
    }
}

#[tokio::test]
async fn custom_resources_need_a_pool_an_advertisement_and_a_peer() {
    let (project, web) = Project::peered(by_resources(), Backend::Native).await;
    let advertise = |spec| project.observe(&resource("BGPAdvertisement", "all", spec));
    let pool = resource("IPAddressPool", "web", json!({"addresses": [BLOCK]}));
    project.observe(&ObjectChange { namespace: Some("elsewhere".into()), ..pool.clone() });
    project.fails(web, "no Service has it");
    project.observe(&pool);
    advertise(json!({"ipAddressPools": ["other"]}));
    project.fails(web, "no BGP advertisement");
    advertise(json!({"ipAddressPools": []}));
    project.fails(web, "no node has a peer");

    let peer = json!({"myASN": 65000, "peerASN": 65530, "peerAddress": "169.254.255.2", "holdTime": "0s"});
    project.observe(&resource("BGPPeer", "router", peer));
    project.reaches(web, &NODES);
    advertise(json!({"nodeSelectors": [{"matchLabels": {"kubernetes.io/hostname": "node-2"}}]}));
    project.reaches(web, &["node-2"]);
    project
        .node("node-2", json!({"labels": {"node.kubernetes.io/exclude-from-external-load-balancers": ""}}));
    project.fails(web, "no node has a peer");
    project.observe(&ObjectChange { deleted: true, ..pool });
    project.fails(web, "no Service has it");
}

#[tokio::test]
async fn kube_vip_peers_by_each_nodes_annotations() {
    let (project, web) =
        Project::peered(Announcer::KubeVip(PeerAnnotations::default()), Backend::Native).await;
    project.fails(web, "no node has a peer");
    let annotations = |password| {
        let fields = [
            ("node-asn", "65000"),
            ("peer-asn", "65530"),
            ("peer-ip", "169.254.255.1"),
            ("bgp-pass", password),
        ];
        let named = fields.map(|(name, value)| (format!("metal.equinix.com/bgp-peers-0-{name}"), value));
        json!({"annotations": Value::from_iter(named)})
    };
    project.node("node-1", annotations(""));
    project.node("node-2", annotations("c2VjcmV0"));
    project.reaches(web, &["node-1"]);

    let other = "198.51.100.77";
    project.service("web", web, json!({"metadata": {"annotations": {"kube-vip.io/loadbalancerIPs": other}}}));
    let ingress = json!([{"ip": other, "ports": [{"port": 80, "protocol": "TCP"}]}]);
    assert_eq!(project.status("web")["loadBalancer"]["ingress"], ingress);
    project.fails(web, "no Service has it");

    project.service("web", web, json!({"metadata": {"annotations": {"kube-vip.io/ignore": "true"}}}));
    project.fails(web, "no Service has it");
}
