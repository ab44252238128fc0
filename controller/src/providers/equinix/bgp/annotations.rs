//! The Node annotations from which kube-vip and others learn a Node's peers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use crate::providers::equinix::api::metal::{Device, Neighbor};
use crate::providers::equinix::config::{NodeAnnotations, PeerStyle};
use crate::runtime::object::Meta;

const NUMBER: &str = "{{n}}";
/// Says that the annotations are ours. Others write the same ones by hand, such as for kube-vip on the control plane.
const MARK: &str = "lbsim.dev/bgp-peers";

/// The merge patch for the Node's annotations. It is empty if they are right.
pub fn changes(
    node: &Meta,
    neighbor: &Neighbor,
    device: Option<&Device>,
    names: &NodeAnnotations,
    style: PeerStyle,
) -> Map<String, Value> {
    let mut ips: Vec<_> = neighbor.peer_ips.iter().map(ToString::to_string).collect();
    ips.sort();
    let mut wanted = Map::new();
    let mut set = |name: &str, value: String| wanted.insert(name.into(), value.into());
    if style == PeerStyle::Static {
        set(&names.local_asn, neighbor.customer_as.to_string());
        set(&names.peer_asn, neighbor.peer_as.to_string());
        set(&names.peer_ip, ips.join(","));
    } else {
        let (patterns, multihop) = (patterns(names), multihop_pattern(names));
        set(MARK, "1".into());
        for (number, ip) in ips.into_iter().enumerate() {
            let (local, peer) = (neighbor.customer_as.to_string(), neighbor.peer_as.to_string());
            let values =
                [local, peer, ip, neighbor.customer_ip.clone(), STANDARD.encode(&neighbor.md5_password)];
            for (pattern, value) in patterns.into_iter().zip(values) {
                set(&pattern.replace(NUMBER, &number.to_string()), value);
            }
            if let Some(pattern) = multihop.as_ref().filter(|_| neighbor.multihop) {
                set(&pattern.replace(NUMBER, &number.to_string()), "true".into());
            }
        }
        if let Some(network) = device.and_then(private_network) {
            set(&names.network, network);
        }
        for key in node
            .annotations
            .keys()
            .filter(|key| patterns.into_iter().chain(&multihop).any(|pattern| fits(pattern, key)))
        {
            wanted.entry(key).or_insert(Value::Null);
        }
    }
    wanted.retain(|key, value| json!(node.annotation(key)) != *value);
    wanted
}

/// The merge patch for a Node that is no longer to peer. kube-vip announces from any Node that has the annotations.
pub fn removal(node: &Meta, names: &NodeAnnotations) -> Map<String, Value> {
    let multihop = multihop_pattern(names);
    let is_ours = |key: &&String| {
        *key == MARK || patterns(names).into_iter().chain(&multihop).any(|it| it == *key || fits(it, key))
    };
    let keys = node.annotations.keys().filter(|_| node.annotations.contains_key(MARK));
    keys.filter(is_ours).map(|key| (key.clone(), Value::Null)).collect()
}

fn patterns(names: &NodeAnnotations) -> [&String; 5] {
    [&names.local_asn, &names.peer_asn, &names.peer_ip, &names.source_ip, &names.password]
}

/// kube-vip looks for it beside the others. Upstream has no setting for its name.
fn multihop_pattern(names: &NodeAnnotations) -> Option<String> {
    Some(format!("{}peer-multi-hop", names.peer_ip.strip_suffix("peer-ip")?))
}

fn fits(pattern: &str, key: &str) -> bool {
    let number =
        pattern.split_once(NUMBER).and_then(|(start, end)| key.strip_prefix(start)?.strip_suffix(end));
    number.is_some_and(|number| number.parse::<usize>().is_ok())
}

fn private_network(device: &Device) -> Option<String> {
    let block = device.private_address()?.parent_block.as_ref().filter(|block| !block.network.is_empty())?;
    Some(format!("{}/{}", block.network, block.cidr))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers::equinix::config::Config;

    fn patch(provider: &str, present: Value, peer_ips: &[&str]) -> Value {
        let config =
            Config::new(provider, &Default::default(), r#"{"apiKey": "k", "projectId": "p"}"#).unwrap();
        let node = Meta { annotations: serde_json::from_value(present).unwrap(), ..Meta::default() };
        let neighbor = json!({"customer_as": 1, "customer_ip": "10.0.0.3", "peer_as": 2, "peer_ips": peer_ips, "md5_password": "pw"});
        let neighbor = serde_json::from_value(neighbor).unwrap();
        changes(&node, &neighbor, None, &config.bgp.annotations, config.profile.peers).into()
    }

    #[test]
    fn peers_are_numbered_in_text_order_and_surplus_ones_are_removed() {
        let first = patch("", json!({}), &["10.0.0.9", "10.0.0.10"]);
        assert_eq!(first["metal.equinix.com/bgp-peers-0-peer-ip"], "10.0.0.10");
        assert_eq!(first["metal.equinix.com/bgp-peers-1-bgp-pass"], "cHc=");
        assert_eq!(patch("", first.clone(), &["10.0.0.10", "10.0.0.9"]), json!({}));
        let fewer = patch("", first, &["10.0.0.10"]);
        let fewer = fewer.as_object().unwrap();
        assert!(fewer.len() == 5 && fewer.iter().all(|(key, value)| key.contains("-1-") && value.is_null()));
    }

    #[test]
    fn packet_ccm_has_three_annotations() {
        let wanted = json!({"packet.com/node.asn": "1", "packet.com/peer.asns": "2", "packet.com/peer.ips": "10.0.0.1,10.0.0.2"});
        assert_eq!(patch("packet", json!({}), &["10.0.0.2", "10.0.0.1"]), wanted);
    }
}
