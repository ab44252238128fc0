//! kube-vip needs no pools. Each node announces every Service to the peers in its own annotations.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::config::{Peer, PeerFields};
use super::inventory::Claim;
use crate::kubernetes::json::Json;

/// The names of a Node's annotations, where `{{n}}` counts its peers from 0.
#[derive(Clone, Debug)]
pub struct PeerAnnotations {
    pub local_asn: String,
    pub peer_asn: String,
    pub peer_ip: String,
    pub source_ip: String,
    /// Its value is in base64.
    pub password: String,
}

impl Default for PeerAnnotations {
    fn default() -> Self {
        let name = |suffix: &str| ["metal.equinix.com/bgp-peers-{{n}}-", suffix].concat();
        Self {
            local_asn: name("node-asn"),
            peer_asn: name("peer-asn"),
            peer_ip: name("peer-ip"),
            source_ip: name("src-ip"),
            password: name("bgp-pass"),
        }
    }
}

impl PeerAnnotations {
    pub(super) fn peers(&self, node: &Value) -> Vec<Arc<Peer>> {
        let annotations = &node["metadata"]["annotations"];
        // The bound ends the search where a name has no `{{n}}`.
        (0..annotations.entries().count())
            .map_while(|index| self.peer(annotations, index))
            .map(Arc::new)
            .collect()
    }

    fn peer(&self, annotations: &Value, index: usize) -> Option<Peer> {
        let text = |name: &str| annotations[name.replace("{{n}}", &index.to_string())].text();
        let password = String::from_utf8(STANDARD.decode(text(&self.password)).ok()?).ok()?;
        let fields = PeerFields {
            my_asn: text(&self.local_asn).parse().ok()?,
            peer_asn: text(&self.peer_asn).parse().ok()?,
            address: text(&self.peer_ip),
            source: text(&self.source_ip),
            password: &password,
            ..PeerFields::default()
        };
        Peer::new(fields).ok()
    }
}

/// `class` is its `--lb-class-name`.
pub fn claim(service: &Value, class: Option<&str>) -> Claim {
    let annotations = &service["metadata"]["annotations"];
    let own = service["spec"]["loadBalancerClass"].text();
    let is_its_class = own.is_empty() || own == class.unwrap_or("kube-vip.io/kube-vip-class");
    if is_its_class && annotations["kube-vip.io/ignore"] != "true" {
        Claim::new(service, annotations["kube-vip.io/loadbalancerIPs"].text())
    } else {
        Claim::default()
    }
}
