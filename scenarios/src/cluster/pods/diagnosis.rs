//! Why a port loses connections, as far as its pods can tell.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Pods;
use super::endpoints::{Endpoint, in_use, selects};
use super::pod::Listing;
use super::workload::{Key, Workload};
use crate::model::listed;
use crate::model::objects::{IntOrText, Service, ServicePort};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// No pod serves, and one waits for a node, for this reason.
    Unschedulable(String),
    NoPod,
    DeadNode,
    /// A pod is called ready before its process listens.
    NotListening,
    /// A pod has exited, and kube-proxy has yet to hear of it.
    ExitedEarly,
    /// The pods are in order, and the load balancer has yet to follow them.
    BalancerLag,
}

/// Why a port has no pod at all, once things have settled.
pub struct Lack {
    pub why: String,
    /// Whether it shows a mistake. A Service may well be given without its workload.
    pub is_mistake: bool,
}

/// A workload behind one port of a Service.
pub struct Backing {
    pub key: Key,
    pub replicas: usize,
    pub rolls: bool,
    pub recreates: bool,
    pub has_budget: bool,
    pub has_opaque_hook: bool,
    pub pause: Duration,
    pub grace: Duration,
}

impl Pods {
    /// For a port that does lose some.
    pub fn cause_of_loss(&self, service: &Service, port: &ServicePort) -> Cause {
        let endpoints = self.endpoints(service, Some(port));
        let used = match service.is_local() {
            true => Vec::from_iter(
                endpoints.iter().filter(|own| matches!(own.routed, Listing::Ready | Listing::Terminating)),
            ),
            false => in_use(endpoints.iter()),
        };
        let is_starting = |own: &&Endpoint| own.pod.is_some_and(|pod| pod.is_active() && !own.listens);
        let is_dead =
            |own: &&Endpoint| own.node.and_then(|node| self.hosts.get(node)).is_some_and(|host| host.is_dead);
        let is_replaced =
            !used.is_empty() && endpoints.iter().any(|own| own.listing == Listing::Ready && own.listens);
        if !is_replaced && !used.iter().any(|own| own.listens || is_starting(own) && !is_dead(own)) {
            self.unschedulable(service).map_or(Cause::NoPod, Cause::Unschedulable)
        } else if self.hosts.values().any(|host| host.is_dead && host.is_ready()) || used.iter().any(is_dead)
        {
            Cause::DeadNode
        } else if used.iter().any(is_starting) {
            Cause::NotListening
        } else if used.iter().any(|own| !own.listens) {
            Cause::ExitedEarly
        } else if self.hosts.values().any(|host| host.is_dead && host.node.is_some()) {
            Cause::DeadNode
        } else {
            Cause::BalancerLag
        }
    }

    pub fn lack(&self, service: &Service, port: &ServicePort) -> Option<Lack> {
        if self.endpoints(service, Some(port)).iter().any(|own| own.routed == Listing::Ready) {
            return None;
        }
        let labels = listed(service.spec.selector.iter().map(|(key, value)| format!("{key}={value}")));
        let mut nearby =
            self.workloads.keys().filter(|key| key.namespace == service.metadata.namespace).peekable();
        let elsewhere =
            |own: &&Workload| selects(service, (&service.metadata.namespace, &own.template.labels));
        let (why, is_mistake) =
            match self.behind(service).find(|own| self.replicas(own) > 0).or(self.behind(service).next()) {
                _ if service.spec.selector.is_empty() => {
                    ("it has no selector, and no endpoints are listed for it".into(), false)
                }
                None => match self.workloads.values().find(elsewhere) {
                    Some(Workload { key, .. }) => {
                        (format!("{key} has the labels {labels}, but is in another namespace"), true)
                    }
                    None if nearby.peek().is_none() => {
                        (format!("no workload is given whose pods have the labels {labels}"), false)
                    }
                    None => (
                        format!(
                            "it selects {labels}, and the pods of {} have other labels",
                            listed(nearby.take(5))
                        ),
                        true,
                    ),
                },
                Some(Workload { key, template, .. }) => {
                    match (&port.target_port, self.unschedulable(service)) {
                        (Some(IntOrText::Text(name)), _) if template.spec.pause_at(port).is_none() => {
                            (format!("no container of {key} has a {} port named {name}", port.protocol), true)
                        }
                        (_, Some(why)) => (format!("the pods of {key} are pending, as {why}"), true),
                        _ if !template.spec.readiness_gates.is_empty() => {
                            (format!("nothing here opens the readinessGates of {key}"), true)
                        }
                        _ if key.kind == crate::model::WorkloadKind::DaemonSet => {
                            (format!("{key} selects no node that it tolerates"), true)
                        }
                        _ => (
                            format!("{key} has no ready pod"),
                            self.behind(service).any(|own| self.replicas(own) > 0),
                        ),
                    }
                }
            };
        Some(Lack { why, is_mistake })
    }

    pub fn backing(&self, service: &Service, port: &ServicePort) -> Vec<Backing> {
        let describe = |workload: &Workload| {
            let (key, spec) = (workload.key.clone(), &workload.template.spec);
            Some(Backing {
                replicas: self.progress(&key)?.wanted,
                rolls: workload.rolls(),
                recreates: workload.spec.strategy.kind == "Recreate",
                has_budget: self
                    .existing()
                    .any(|pod| pod.owner == key && self.budgets_of(pod).next().is_some()),
                has_opaque_hook: spec.has_opaque_hook(),
                pause: spec.pause_at(port)?,
                grace: spec.grace(),
                key,
            })
        };
        self.behind(service).filter_map(describe).collect()
    }

    /// The node that has the most of the Service's ready pods.
    pub fn busiest_node(&self, service: &Service) -> Option<String> {
        let ready = self.endpoints(service, None).into_iter().filter(|own| own.listing == Listing::Ready);
        let nodes = Vec::from_iter(ready.filter_map(|own| own.node));
        let count = |node: &&str| nodes.iter().filter(|own| *own == node).count();
        BTreeSet::from_iter(nodes.iter().copied()).into_iter().rev().max_by_key(count).map(String::from)
    }

    /// Why one of the Service's pods has no node, if one has none.
    pub fn unschedulable(&self, service: &Service) -> Option<String> {
        let mut pending =
            self.existing().filter(|pod| pod.node.is_none() && selects(service, pod.identity()));
        pending.next().map(|pod| pod.unschedulable.clone())
    }

    fn behind(&self, service: &Service) -> impl Iterator<Item = &Workload> {
        self.workloads.values().filter(|own| selects(service, (&own.key.namespace, &own.template.labels)))
    }
}
