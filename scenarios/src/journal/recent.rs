//! What has happened since things last settled. A controller may still act on any of it, so exemptions rest on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::{Entry, Event, Reading};
use crate::model::objects::{Node, Service};

#[derive(Default)]
pub struct Recent {
    /// By UID.
    services: BTreeMap<String, ServiceHistory>,
    /// By name, each version of a Node. `None` is a time in which there was none.
    nodes: BTreeMap<String, Vec<Option<Arc<Node>>>>,
    /// The scenario changed the cloud, a configuration, a status or a controller's object, or restored the cluster.
    pub(super) has_drift: bool,
    /// A fault struck, or the controller had the token of another project.
    pub has_fault: bool,
    /// A server refused a write of the controller's.
    pub has_refusal: bool,
    /// How often the scenario wrote to the cluster, other than to create a Service, or a Service's pods changed.
    pub edits: usize,
    pub has_new_service: bool,
    /// Where in the journal it last wrote there.
    pub last_edit: usize,
    /// The Services that were in trouble when things last settled.
    pub troubled: BTreeSet<String>,
    /// How many Services went with no cleanup by a controller.
    pub vanished: usize,
    /// When a step or a fault last changed something, unless that has settled.
    pub disturbed_at: Option<Duration>,
    /// Where in the journal things last settled.
    pub since: usize,
    has_begun: bool,
}

#[derive(Default)]
struct ServiceHistory {
    /// The last of each run of versions that ask the same, oldest first.
    versions: Vec<Arc<Service>>,
    has_drift: bool,
    is_gone: bool,
    has_settled: bool,
}

impl Recent {
    pub(super) fn take_in(&mut self, entry: &Entry, has_controller: bool) {
        match &entry.event {
            Event::Object { change, read: Reading::Service(service) } => {
                let history = self.services.entry(service.metadata.uid.clone()).or_default();
                history.is_gone = change.deleted;
                history.versions.pop_if(|last| last.asks_the_same_as(service));
                history.versions.push(service.clone());
                let was_cleaned_up = has_controller && service.metadata.is_deleting();
                let was_balanced = || history.versions.iter().any(|version| version.is_load_balancer());
                self.vanished += usize::from(change.deleted && !was_cleaned_up && was_balanced());
            }
            Event::Object { change, read: Reading::Node(node) } => {
                let absent = || if self.has_begun { vec![None] } else { Vec::new() };
                let versions = self.nodes.entry(change.name.clone()).or_insert_with(absent);
                versions.push((!change.deleted).then(|| node.clone()));
            }
            Event::Process { .. } => self.has_begun = true,
            Event::Reply { request, status, .. } => {
                self.has_refusal |= request.is_work() && !status.is_success()
            }
            Event::Request(request) if request.fault.is_none() => {}
            Event::Request(_) | Event::WatchFault { .. } | Event::Token(_) => {
                (self.has_fault, self.disturbed_at) = (true, Some(entry.at));
            }
            Event::Edit { before, after } => {
                self.edits += usize::from(before.is_some() || self.has_begun && after["kind"] != "Service");
                self.has_new_service |= before.is_none() && after["kind"] == "Service";
                (self.last_edit, self.disturbed_at) = (entry.seq, Some(entry.at));
            }
            Event::Pods { services, .. } if !services.is_empty() => {
                (self.edits, self.last_edit, self.disturbed_at) = (self.edits + 1, entry.seq, Some(entry.at));
            }
            Event::Drift | Event::Tampering(_) | Event::Restore(_) => {
                (self.has_drift, self.disturbed_at) = (true, Some(entry.at));
            }
            Event::Settled { troubled, .. } => self.settle(entry.seq, troubled),
            _ => {}
        }
    }

    fn settle(&mut self, seq: usize, troubled: &BTreeSet<String>) {
        self.services.retain(|uid, history| {
            history.has_drift = troubled.contains(uid) && (history.has_drift || self.has_drift);
            if !troubled.contains(uid) {
                history.versions.drain(..history.versions.len().saturating_sub(1));
            }
            history.has_settled = true;
            !history.is_gone
        });
        self.nodes.retain(|_, versions| {
            versions.drain(..versions.len().saturating_sub(1));
            versions.iter().any(Option::is_some)
        });
        let (services, nodes) = (std::mem::take(&mut self.services), std::mem::take(&mut self.nodes));
        let troubled = troubled.clone();
        *self = Self { services, nodes, troubled, since: seq, has_begun: true, ..Self::default() };
    }

    pub fn versions_of(&self, service: &Service) -> &[Arc<Service>] {
        self.services.get(&service.metadata.uid).map_or(&[], |history| &history.versions)
    }

    /// Whether it has had an earlier version, of which nobody knows if it was in trouble.
    pub fn is_new_and_edited(&self, service: &Service) -> bool {
        // A controller's own annotations make versions too.
        self.edits > 0
            && self
                .services
                .get(&service.metadata.uid)
                .is_some_and(|own| !own.has_settled && own.versions.len() > 1)
    }

    /// Whether the controller may be mending, for this Service, what someone else has changed.
    pub fn has_drift(&self, service: &Service) -> bool {
        self.has_drift || self.services.get(&service.metadata.uid).is_some_and(|history| history.has_drift)
    }

    /// Each Node that has been there all along, in each of its versions.
    pub fn lasting_nodes(&self) -> impl Iterator<Item = Vec<&Node>> {
        self.nodes.values().filter_map(|versions| versions.iter().map(Option::as_deref).collect())
    }

    pub fn nodes_changed(&self) -> bool {
        self.since == 0 || self.nodes.values().any(|versions| versions.len() > 1)
    }
}
