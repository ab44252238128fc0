//! What stands behind each Service, and so what kube-proxy makes each node port answer.

use std::collections::BTreeSet;
use std::time::Duration;

use lbsim_fakecloud::model::cloud::Protocol;
use lbsim_fakecloud::model::network::{Family, NodePort, ReadyOn, Role};
use serde_json::Value;

use super::Pods;
use super::pod::{Listing, Pod};
use crate::model::objects::{Labels, Service, ServicePort, has_labels};
use crate::model::{ServiceName, items, text};

/// One backend of one port of a Service.
#[derive(Clone)]
pub struct Endpoint<'a> {
    /// `None` for one that a `service` step placed, or that somebody listed by hand.
    pub pod: Option<&'a Pod>,
    pub node: Option<&'a str>,
    pub listing: Listing,
    /// As kube-proxy has it.
    pub routed: Listing,
    pub listens: bool,
}

/// What an Endpoints object or an EndpointSlice lists for a Service that has no selector.
pub struct Listed {
    service: ServiceName,
    ports: Vec<String>,
    /// That of each ready address.
    nodes: Vec<Option<String>>,
}

impl Listed {
    /// `None` for what a controller of Kubernetes derives, or lbsim itself.
    pub fn read(object: &Value, is_slice: bool) -> Option<Self> {
        let (metadata, labels) = (&object["metadata"], &object["metadata"]["labels"]);
        let manager = text(&labels["endpointslice.kubernetes.io/managed-by"]);
        let (name, groups, addresses) = match is_slice {
            true if manager == "lbsim.dev" || manager.ends_with("controller.k8s.io") => return None,
            true => (&labels["kubernetes.io/service-name"], vec![object], "endpoints"),
            false => (&metadata["name"], items(&object["subsets"]).collect(), "addresses"),
        };
        let each = |key: &'static str| groups.iter().flat_map(move |group| items(&group[key]));
        let ready = each(addresses).filter(|own| own["conditions"]["ready"] != false);
        Some(Self {
            service: ServiceName {
                namespace: text(&metadata["namespace"]).into(),
                name: name.as_str()?.into(),
            },
            ports: each("ports").map(|port| text(&port["name"]).into()).collect(),
            nodes: ready.map(|own| own["nodeName"].as_str().map(String::from)).collect(),
        })
    }

    pub fn service(&self) -> &ServiceName {
        &self.service
    }
}

pub fn selects(service: &Service, (namespace, labels): (&str, &Labels)) -> bool {
    let selector = &service.spec.selector;
    namespace == service.metadata.namespace && !selector.is_empty() && has_labels(labels, selector)
}

/// Those among which kube-proxy chooses: the ready ones, or else those that are terminating.
pub fn in_use<'a, 'p>(endpoints: impl Iterator<Item = &'a Endpoint<'p>> + Clone) -> Vec<&'a Endpoint<'p>> {
    let with = |listing| Vec::from_iter(endpoints.clone().filter(|own| own.routed == listing));
    Some(with(Listing::Ready)).filter(|ready| !ready.is_empty()).unwrap_or_else(|| with(Listing::Terminating))
}

impl Pods {
    /// Without a `port`, those of any.
    pub fn endpoints(&self, service: &Service, port: Option<&ServicePort>) -> Vec<Endpoint<'_>> {
        let steady = |node| Endpoint {
            pod: None,
            node,
            listing: Listing::Ready,
            routed: Listing::Ready,
            listens: true,
        };
        let name = service.name();
        if let Some(placed) = self.placed.get(&name) {
            let nodes = self.ready().map(|node| &node.metadata.name);
            let hosts = nodes.filter(|node| placed.as_ref().is_none_or(|placed| placed.contains(node)));
            return hosts.map(|node| steady(Some(node.as_str()))).collect();
        }
        if service.spec.selector.is_empty() {
            let own = self.listed.values().filter(|own| own.service == name);
            let own = own.filter(|own| port.is_none_or(|port| own.ports.contains(&port.name)));
            return own.flat_map(|own| &own.nodes).map(|node| steady(node.as_deref())).collect();
        }
        let shown = |listing| match listing {
            Listing::NotReady | Listing::Terminating if service.spec.publish_not_ready_addresses => {
                Listing::Ready
            }
            other => other,
        };
        let selected = self.pods.iter().filter(|pod| selects(service, pod.identity()));
        let endpoints = selected.filter_map(|pod| {
            let (node, spec) = (pod.node.as_deref()?, &pod.template.spec);
            let pause = port.map_or(Some(Duration::MAX / 2), |port| spec.pause_at(port))?;
            let listens = self.hosts.get(node).is_some_and(|host| host.is_ready() && !host.is_dead)
                && pod.has_begun_to_listen(self.now)
                && !pod.has_exited(pause, self.now);
            Some(Endpoint {
                pod: Some(pod),
                node: Some(node),
                listing: shown(pod.listing),
                routed: shown(pod.routed),
                listens,
            })
        });
        endpoints.collect()
    }

    /// Returns whether any answer has changed.
    pub(super) fn open_ports(&self, service: &Service) -> bool {
        let only_in = match &service.spec.ip_families[..] {
            [only] => Some(if only == "IPv6" { Family::Ipv6 } else { Family::Ipv4 }),
            _ => None,
        };
        let is_everywhere = self.placed.get(&service.name()) == Some(&None);
        let mut has_changed = false;
        let mut open = |number, protocol, role, (ready_on, lossy_on)| {
            has_changed |=
                self.network.set_port(number, protocol, Some(NodePort { role, ready_on, lossy_on, only_in }));
        };
        for port in &service.spec.ports {
            let Some((number, protocol)) = port.node_port.zip(port.carried()) else { continue };
            let answers = match is_everywhere {
                true => (ReadyOn::AllNodes, ReadyOn::NONE),
                false => answers(&self.endpoints(service, Some(port)), service.is_local()),
            };
            open(number, protocol, Role::Traffic, answers);
        }
        if let Some(number) = service.spec.health_check_node_port {
            let ready =
                || self.endpoints(service, None).into_iter().filter(|own| own.routed == Listing::Ready);
            let nodes = || ReadyOn::Only(ready().filter_map(|own| own.node.map(String::from)).collect());
            open(
                number,
                Protocol::Tcp,
                Role::HealthCheck,
                (if is_everywhere { ReadyOn::AllNodes } else { nodes() }, ReadyOn::NONE),
            );
        }
        has_changed
    }
}

/// The nodes that lead to a pod which listens, and those that lead to one which does not.
fn answers(endpoints: &[Endpoint], is_local: bool) -> (ReadyOn, ReadyOn) {
    if !is_local {
        let used = in_use(endpoints.iter());
        let any = |listens| {
            if used.iter().any(|own| own.listens == listens) { ReadyOn::AllNodes } else { ReadyOn::NONE }
        };
        return (any(true), any(false));
    }
    let (mut by_node, mut found) = (Vec::from_iter(endpoints), [BTreeSet::new(), BTreeSet::new()]);
    by_node.sort_by_key(|own| own.node);
    for own in by_node.chunk_by(|a, b| a.node == b.node).flat_map(|local| in_use(local.iter().copied())) {
        found[usize::from(!own.listens)].extend(own.node.map(String::from));
    }
    found.map(ReadyOn::Only).into()
}

pub fn node_ports(service: &Service) -> impl Iterator<Item = (u16, Protocol)> {
    let traffic = service.spec.ports.iter().filter_map(|port| port.node_port.zip(port.carried()));
    traffic.chain(service.spec.health_check_node_port.map(|port| (port, Protocol::Tcp)))
}
