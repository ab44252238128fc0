//! The shapes of the diagram: Services, fronts, nodes and processes, each under a key.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use lbsim_fakecloud::kubernetes::ObjectChange;
use lbsim_fakecloud::model::cloud::{Cloud, Connection};
use serde_json::{Value, json};

use super::front::{DiagramSource, Diagrams, Front, Health, Listener};
use crate::checks::Rules;
use crate::checks::traffic::client_of;
use crate::journal::{Entry, Event, Life, Start, View};
use crate::model::objects::{Node, Service};
use crate::model::{Process, Scenario, shortened, text};

const WARNING_BYTES_MAX: usize = 1000;

pub struct Diagram {
    view: View,
    rules: Arc<dyn Rules>,
    source: Box<dyn DiagramSource>,
    /// By a live Service's UID, its latest Warning and when that was, until an Event tells of success.
    warnings: BTreeMap<String, (String, Duration)>,
    /// By UID, when each Service was last found to be served in full.
    cleared: BTreeMap<String, Duration>,
    /// By replica, its latest start and whether that still runs.
    processes: BTreeMap<(Process, usize), (Start, bool)>,
    leader: Option<Start>,
}

impl Diagram {
    pub fn new(scenario: &Scenario, catalog: &dyn Diagrams) -> Self {
        let provider = catalog.provider(scenario.provider);
        Self {
            view: View::default(),
            rules: provider.rules(scenario, scenario.kubernetes.minor),
            source: catalog.diagram(scenario),
            warnings: BTreeMap::new(),
            cleared: BTreeMap::new(),
            processes: BTreeMap::new(),
            leader: None,
        }
    }

    /// Returns whether a shape may have changed.
    pub fn take_in(&mut self, entry: &Entry) -> bool {
        self.source.take_in(entry);
        match &entry.event {
            // The view would remember something of each of these for ever.
            Event::Edit { .. } => return false,
            Event::Object { change, .. } if change.kind == "Event" => {
                return self.take_event(change, entry.at);
            }
            Event::Object { change, .. } if change.deleted => {
                self.warnings.remove(text(&change.object["metadata"]["uid"]));
            }
            Event::Settled { troubled, .. } => {
                let served = self.warnings.keys().filter(|uid| !troubled.contains(*uid));
                self.cleared = served.map(|uid| (uid.clone(), entry.at)).collect();
                return self.view.take_in(entry) || !self.cleared.is_empty();
            }
            Event::Process { start, change } => {
                let runs = matches!(change, Life::Started);
                self.processes.insert((start.process, start.replica), (*start, runs));
            }
            _ => {}
        }
        let has_changed = self.view.take_in(entry);
        let leader = self.view.activity.leader().map(|(start, _)| start);
        std::mem::replace(&mut self.leader, leader) != leader || has_changed
    }

    fn take_event(
        &mut self,
        ObjectChange { object: event, deleted, .. }: &ObjectChange,
        at: Duration,
    ) -> bool {
        let uid = text(&event["involvedObject"]["uid"]);
        if *deleted || !self.view.services.values().any(|service| service.metadata.uid == uid) {
            return false;
        }
        if event["type"] == "Warning" {
            let message = shortened(text(&event["message"]).as_bytes(), WARNING_BYTES_MAX);
            self.warnings.insert(uid.into(), (message, at));
            return true;
        }
        // Each new attempt announces itself, whatever comes of it.
        event["reason"] != "EnsuringLoadBalancer" && self.warnings.remove(uid).is_some()
    }

    /// How many things there are to draw.
    pub fn size(&self) -> usize {
        self.view.size()
    }

    /// Without a cloud to ask, a target counts as up whenever its node is. No Event tells that a passing failure
    /// is over, so a Warning is stale unless it was repeated after `stale_before`, and since things last settled.
    pub fn shapes(&mut self, cloud: Option<&dyn Cloud>, stale_before: Duration) -> BTreeMap<String, Value> {
        let mut fronts = self.source.fronts(&self.view);
        for front in &mut fronts {
            front.listeners.sort_by_key(|listener| (listener.port, listener.protocol));
            front.listeners.iter_mut().for_each(|listener| self.find_health(listener, cloud));
        }
        let fronted: BTreeSet<&String> = fronts.iter().flat_map(|front| &front.services).collect();
        let services = self.view.services.values().filter_map(|service| {
            let key = Front::key_of(service);
            (service.is_load_balancer() || fronted.contains(&key))
                .then(|| (format!("service/{key}"), self.service(service, stale_before)))
        });
        let nodes = self.view.nodes.iter().map(|(name, own)| (format!("node/{name}"), node(own)));
        let processes = self.processes.values().map(|(start, runs)| {
            let shape = json!({ "program": start.process.to_string(), "start": start.to_string(),
                "runs": runs, "leads": self.leader == Some(*start) || start.process != Process::Controller });
            (format!("process/{}-{}", start.process, start.replica), shape)
        });
        let drawn = fronts.iter().map(|front| (format!("front/{}", front.id), json!(front)));
        services.chain(nodes).chain(processes).chain(drawn).collect()
    }

    fn find_health(&self, listener: &mut Listener, cloud: Option<&dyn Cloud>) {
        let route = cloud.zip(listener.open_at).map(|(cloud, to)| {
            cloud.route(Connection {
                from: client_of(to),
                to,
                port: listener.port,
                protocol: listener.protocol,
            })
        });
        listener.targets.sort_by(|a, b| a.node.cmp(&b.node));
        for target in &mut listener.targets {
            let is_ready = self.view.nodes.get(&target.node).is_some_and(|node| node.is_ready());
            let serves =
                route.as_ref().map(|route| route.served.iter().any(|(node, _)| *node == target.node));
            target.health = match (serves.unwrap_or(is_ready), is_ready) {
                (true, _) => Health::Up,
                (false, true) => Health::Idle,
                (false, false) => Health::Down,
            };
        }
    }

    fn service(&self, service: &Service, stale_before: Duration) -> Value {
        let ports = service.spec.ports.iter();
        let ports = ports.map(|own| json!({ "port": own.port, "protocol": own.protocol.to_lowercase() }));
        let addresses = service.ingress().iter();
        let addresses = addresses.filter_map(|own| own.ip.map(|ip| ip.to_string()).or(own.hostname.clone()));
        let warning = self.warnings.get(&service.metadata.uid);
        json!({
            "namespace": service.metadata.namespace, "name": service.metadata.name,
            "ports": ports.collect::<Value>(), "addresses": addresses.collect::<Value>(),
            "claimed": self.rules.claims(service), "deleting": service.metadata.is_deleting(),
            "warning": warning.map(|(text, at)| json!({ "text": text, "stale": *at < stale_before || self.cleared.get(&service.metadata.uid) >= Some(at) })),
        })
    }
}

fn node(node: &Node) -> Value {
    let notes = [
        (node.has_taint(Node::UNINITIALIZED), "uninitialised"),
        (node.has_taint(Node::SHUTDOWN), "shut down"),
        (node.spec.unschedulable, "cordoned"),
        (!node.may_be_balanced(), "excluded"),
        (node.metadata.labels.contains_key("node-role.kubernetes.io/control-plane"), "control plane"),
    ];
    let notes: Value = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
    let address = node.addresses("InternalIP").chain(node.addresses("ExternalIP")).next();
    json!({ "name": node.metadata.name, "ready": node.is_ready(), "address": address, "notes": notes })
}
