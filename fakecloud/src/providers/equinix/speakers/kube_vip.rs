//! kube-vip needs no pools. Each node announces every Service to the peers in its own annotations, and one writes
//! its status.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::config::{Peer, PeerFields};
use super::inventory::published;
use super::outbox::Outbox;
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

/// The addresses in its annotation, else in the spec, else in the status. `class` is its `--lb-class-name`.
pub fn addresses(service: &Value, class: Option<&str>) -> BTreeSet<IpAddr> {
    let annotations = &service["metadata"]["annotations"];
    let own = service["spec"]["loadBalancerClass"].text();
    let is_its_class = own.is_empty() || own == class.unwrap_or("kube-vip.io/kube-vip-class");
    let shown = BTreeSet::from_iter(published(service));
    // The spec replaces a status only where that has another address of its family.
    let replaces = |named: &IpAddr| {
        shown.is_empty() || shown.iter().any(|own| own != named && own.is_ipv4() == named.is_ipv4())
    };
    match annotations["kube-vip.io/loadbalancerIPs"].text() {
        _ if !is_its_class || annotations["kube-vip.io/ignore"] == "true" => BTreeSet::new(),
        "" => match service["spec"]["loadBalancerIP"].text().parse().ok().filter(replaces) {
            Some(named) => [named].into(),
            None => shown,
        },
        list => list.split(',').filter_map(|it| it.trim().parse().ok()).collect(),
    }
}

/// By `namespace/name`, the addresses and traffic policy with which it last started to serve each Service.
#[derive(Default)]
pub struct Instances(BTreeMap<String, (BTreeSet<IpAddr>, Value)>);

impl Instances {
    /// It writes the status when it starts, and starts anew if that is wrong. It does not mind an empty one.
    pub fn take_service(
        &mut self,
        name: &str,
        service: &Value,
        addresses: BTreeSet<IpAddr>,
        outbox: &mut Outbox,
    ) {
        let is_owed = outbox.cancel(name);
        if addresses.is_empty() {
            return drop(self.0.remove(name));
        }
        let port = |port: &Value| json!({"port": port["port"], "protocol": port["protocol"]});
        let ports: Value = service["spec"]["ports"].items().iter().map(port).collect();
        let shown = service["status"]["loadBalancer"]["ingress"].items();
        let is_right = published(service).collect::<BTreeSet<_>>() == addresses && shown[0]["ports"] == ports;
        let ingress = addresses.iter().map(|ip| json!({"ip": ip, "ports": ports})).collect();
        let instance = (addresses, service["spec"]["externalTrafficPolicy"].clone());
        let is_new = self.0.insert(name.into(), instance.clone()) != Some(instance);
        if !is_right && (is_new || is_owed || !shown.is_empty()) {
            outbox.set(name, service, ingress, json!({}));
        }
    }
}
