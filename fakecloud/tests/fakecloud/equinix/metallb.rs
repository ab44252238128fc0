//! What MetalLB rejects, and what it does then.

use std::net::IpAddr;

use lbsim_fakecloud::kubernetes::ObjectChange;
use lbsim_fakecloud::providers::equinix::{Setup, Speakers};
use serde_json::json;

use super::project::{by_config_map, by_resources, change, config_map, resource};

const PEER: &str = "my-asn: 1, peer-asn: 2, peer-address: 169.254.255.1";

fn pool(name: &str, addresses: &str) -> String {
    format!("{{name: {name}, protocol: bgp, addresses: [{addresses}]}}")
}

fn rejection(text: &str) -> Option<String> {
    let mut speakers = Speakers::new(by_config_map(), Setup::default());
    speakers.observe(&config_map(text));
    speakers.rejection()
}

#[test]
fn an_empty_file_and_the_zero_values_of_go_clients_are_accepted() {
    let full = r#"
peers:
- my-asn: 65000
  peer-asn: 65530
  peer-address: 169.254.255.1
  peer-port: 0
  hold-time: ""
  keepalive-time: 10s
  router-id: ""
  password: 12345
  bfd-profile: fast
  node-selectors:
  - {match-labels: {tier: 1}, match-expressions: null}
  - match-expressions: [{key: a, operator: Exists, values: []}]
bgp-communities: {quiet: "65535:65282"}
bfd-profiles: [{name: fast, detect-multiplier: 3}]
address-pools:
- {name: a, protocol: layer2, addresses: [192.0.2.1 - 192.0.2.9], bgp-advertisements: [], auto-assign: null}
- {name: b, protocol: bgp, addresses: [192.0.2.10/32], bgp-advertisements: [{localpref: 1, communities: [quiet]}]}
"#;
    for text in ["", "# Nothing yet.\n", "{}", "peers:\naddress-pools: []\n", full] {
        assert_eq!(rejection(text), None, "{text}");
    }
}

#[test]
fn one_fault_spoils_the_whole_file() {
    let pools = |first: String, second: String| format!("address-pools: [{first}, {second}]");
    let peer = |more: &str| format!("peers: [{{{PEER}, {more}}}]");
    let advertised = |entry: &str| {
        format!(
            "address-pools: [{{name: a, protocol: bgp, addresses: [192.0.2.1/32], bgp-advertisements: [{entry}]}}]"
        )
    };
    for (text, cause) in [
        ("peers: [".into(), "line 1"),
        ("colour: red".into(), "colour"),
        (peer("colour: red"), "colour"),
        (peer("hold-time: 2s"), "hold time"),
        (peer("hold-time: 1 minute"), "hold time"),
        (peer("source-address: here"), "source address"),
        (peer("bfd-profile: none"), "BFD profile"),
        (peer("node-selectors: [{match-labels: {a: b/c}}]"), "label value"),
        (peer("node-selectors: [{match-expressions: [{key: a, operator: In}]}]"), "needs values"),
        ("peers: [{peer-asn: 2, peer-address: 169.254.255.1}]".into(), "local ASN"),
        (format!("peers: [{{{PEER}}}, {{{PEER}, peer-port: 179, hold-time: 1m30s}}]"), "twice"),
        (pools(pool("a", "192.0.2.1/32"), pool("a", "192.0.2.2/32")), "two pools named a"),
        (pools(pool("a", "192.0.2.7/32"), pool("b", "192.0.2.0/24")), "overlaps"),
        (pools(pool("a", "192.0.2.1-192.0.2.9"), pool("b", "192.0.2.9/32")), "overlaps"),
        (pools(pool("a", "192.0.2.1"), pool("b", "192.0.2.2/32")), "neither a CIDR nor a range"),
        (pools(pool("a", "192.0.2.9-192.0.2.1"), pool("b", "192.0.2.20/32")), "neither a CIDR nor a range"),
        (pools(pool("a", ""), pool("b", "192.0.2.2/32")), "no addresses"),
        ("address-pools: [{name: a, addresses: [192.0.2.1/32]}]".into(), "protocol"),
        (advertised("{aggregation-length: 24}"), "aggregation length"),
        (advertised("{communities: [unnamed]}"), "community"),
    ] {
        let found = rejection(&text);
        assert!(found.as_ref().is_some_and(|why| why.contains(cause)), "{text}: {found:?}");
    }
}

#[test]
fn the_last_good_file_stays_in_force_even_if_nobody_asked_about_it() {
    let (mut speakers, web) =
        (Speakers::new(by_config_map(), Setup::default()), IpAddr::from([192, 0, 2, 1]));
    speakers.observe(&change("Node", "", "node-1", json!({})));
    speakers.observe(&change(
        "Service",
        "default",
        "web",
        json!({"spec": {"type": "LoadBalancer"}, "status": {"loadBalancer": {"ingress": [{"ip": web}]}}}),
    ));
    speakers.observe(&config_map(""));
    let good = config_map(format!("{{peers: [{{{PEER}}}], address-pools: [{}]}}", pool("a", "192.0.2.1/32")));
    speakers.observe(&good);
    for _ in 0..200 {
        speakers.observe(&config_map("colour: red"));
    }
    speakers.observe(&ObjectChange { deleted: true, ..config_map("") });
    assert_eq!((speakers.advertisers(web).len(), speakers.rejection().is_some()), (1, true));

    speakers.observe(&config_map(format!("address-pools: [{}]", pool("a", "192.0.2.1/32"))));
    assert_eq!((speakers.advertisers(web).len(), speakers.rejection()), (0, None));
}

#[test]
fn one_bad_resource_is_rejected_until_it_goes() {
    let peer = json!({"myASN": 1, "peerASN": 2, "peerAddress": "169.254.255.1"});
    let mut speakers = Speakers::new(by_resources(), Setup::default());
    speakers.observe(&resource("IPAddressPool", "good", json!({"addresses": ["192.0.2.1/32"]})));
    speakers.observe(&resource("BGPPeer", "good", peer.clone()));
    for (kind, spec, cause) in [
        ("IPAddressPool", json!({"addresses": ["192.0.2.1/32"]}), "overlaps"),
        ("IPAddressPool", json!({"addresses": ["192.0.2.2/32,192.0.2.3/32"]}), "neither a CIDR"),
        ("BGPPeer", peer, "twice"),
        ("BGPPeer", json!({"myASN": 1, "peerAddress": "169.254.255.2"}), "peer ASN"),
        ("BGPAdvertisement", json!({"ipAddressPools": ["good", "good"]}), "good twice"),
        ("BGPAdvertisement", json!({"nodeSelectors": [{}, {}]}), "same selector twice"),
    ] {
        let bad = resource(kind, "bad", spec);
        speakers.observe(&bad);
        let found = speakers.rejection();
        assert!(found.as_ref().is_some_and(|why| why.contains(cause)), "{cause}: {found:?}");
        speakers.observe(&ObjectChange { deleted: true, ..bad });
        assert_eq!(speakers.rejection(), None);
    }
}
