//! The present state of cluster and cloud, folded from the journal.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use lbsim_fakecloud::kubernetes::ObjectChange;
use lbsim_fakecloud::model::cloud::{Actor, Change};
use lbsim_fakecloud::model::document::Document;
use serde_json::Value;

use super::activity::Activity;
use super::recent::Recent;
use super::{Configuration, Dialect, Entry, Event, Reading};
use crate::model::objects::{Node, Service};
use crate::model::{Port, Process, ServiceName, items, text};

/// On a real cluster these warn of Services too, and that says nothing of the controller.
const KUBERNETES_COMPONENTS: [&str; 5] = [
    "ipallocator-repair-controller",
    "portallocator-repair-controller",
    "endpoint-controller",
    "endpoint-slice-controller",
    "endpoint-slice-mirroring-controller",
];

const RANGES_FIELD: &str = "loadBalancerSourceRanges";

#[derive(Default)]
pub struct View {
    pub(super) dialect: Option<&'static dyn Dialect>,
    pub services: BTreeMap<ServiceName, Arc<Service>>,
    pub nodes: BTreeMap<String, Arc<Node>>,
    pub activity: Activity,
    pub recent: Recent,
    /// What the controller rightly keeps although it serves no Service, as it was when things last settled.
    pub held: BTreeSet<String>,
    /// Each port that a Service of each name has ever had.
    ports_seen: BTreeMap<ServiceName, BTreeSet<Port>>,
    /// Finalizers that the scenario put on some object itself.
    pub scenario_finalizers: BTreeSet<String>,
    /// How many writes to the cluster the scenario has made.
    pub edit_count: usize,
    /// The scenario's last change in the cloud or to polled configuration: its place in the journal, and its time.
    pub last_drift: Option<(usize, Duration)>,
    /// The last change that the scenario made to a Node or in the cloud.
    pub world_edited: usize,
    /// By kind, then by namespace and name.
    objects: BTreeMap<String, BTreeMap<(String, String), Arc<Value>>>,
    /// By collection, then by id.
    resources: BTreeMap<&'static str, BTreeMap<String, Resource>>,
    /// By collection and id, how the controller last left each resource that another has changed since.
    overwritten: BTreeMap<(&'static str, String), Arc<Document>>,
    /// By UID, the scenario's last change to a Service's spec or annotations.
    service_edited: BTreeMap<String, usize>,
    /// By UID, the values that a controller has patched into a Service's source ranges, and the scenario has not.
    copied_ranges: BTreeMap<String, BTreeSet<Vec<String>>>,
    /// By UID, the source ranges that the scenario last gave a Service.
    own_ranges: BTreeMap<String, Vec<String>>,
    /// By the UID of an object, each different Warning about it.
    warnings: BTreeMap<String, Vec<Warning>>,
}

pub struct Warning {
    /// The Event's reason and message.
    pub text: String,
    /// Where in the journal it was last written.
    pub seq: usize,
}

pub struct Resource {
    pub value: Arc<Document>,
    pub origin: Origin,
    is_as_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Controller,
    Foreign,
    HandedOver,
}

impl View {
    /// Returns whether a waiting step should look again.
    pub fn take_in(&mut self, entry: &Entry) -> bool {
        self.activity.take_in(entry);
        self.recent.take_in(entry, self.activity.has_controller());
        match &entry.event {
            Event::Object { change, read } => {
                self.take_object(entry.seq, change, read);
                return change.kind != "Lease";
            }
            Event::Cloud(change) => self.take_resource(entry, change),
            Event::Edit { before, after } => self.take_edit(entry, before.as_deref(), after),
            Event::Restore(_) => {
                (self.last_drift, self.world_edited) = (Some((entry.seq, entry.at)), entry.seq)
            }
            Event::Reply { request, status, body }
                if status.is_success() && request.method == Method::PATCH =>
            {
                if str::from_utf8(&request.body).is_ok_and(|sent| sent.contains(RANGES_FIELD))
                    && let Ok(Service { metadata, spec, .. }) = serde_json::from_slice(body)
                {
                    self.copied_ranges
                        .entry(metadata.uid)
                        .or_default()
                        .insert(spec.load_balancer_source_ranges);
                }
                return false;
            }
            Event::Settled { held, .. } => self.held.clone_from(held),
            Event::HandOver { collection, id } => {
                if let Some(resource) =
                    self.resources.get_mut(collection.as_str()).and_then(|all| all.get_mut(id))
                {
                    resource.origin = Origin::HandedOver;
                }
            }
            // The companion explains itself in its log, where a controller writes an Event.
            Event::Process { .. } | Event::Pods { .. } | Event::Log(Process::Companion(_), _) => {}
            _ => return false,
        }
        true
    }

    fn take_object(&mut self, seq: usize, change: &ObjectChange, read: &Reading) {
        match read {
            Reading::Service(service) => {
                self.ports_seen
                    .entry(service.name())
                    .or_default()
                    .extend(service.ports().map(|(port, _)| port));
                store(&mut self.services, service.name(), service, change.deleted);
            }
            Reading::Node(node) => store(&mut self.nodes, change.name.clone(), node, change.deleted),
            Reading::Other => {}
        }
        let is_warning = change.kind == "Event" && !change.deleted && change.object["type"] == "Warning";
        let sources = [&change.object["reportingComponent"], &change.object["source"]["component"]];
        let is_the_clusters = sources.iter().any(|source| KUBERNETES_COMPONENTS.contains(&text(source)));
        if is_warning
            && !is_the_clusters
            && let Some(uid) = change.object["involvedObject"]["uid"].as_str()
        {
            let text = format!("{}: {}", text(&change.object["reason"]), text(&change.object["message"]));
            let warnings = self.warnings.entry(uid.into()).or_default();
            warnings.retain(|earlier| earlier.text != text);
            warnings.push(Warning { text, seq });
        }
        let key = (change.namespace.clone().unwrap_or_default(), change.name.clone());
        store(self.objects.entry(change.kind.clone()).or_default(), key, &change.object, change.deleted);
    }

    fn take_resource(&mut self, entry: &Entry, change: &Change) {
        if change.actor == Actor::Scenario {
            self.last_drift = Some((entry.seq, entry.at));
            self.world_edited = entry.seq;
        }
        let (collection, is_as_written) =
            (self.resources.entry(change.collection).or_default(), change.actor == Actor::Controller);
        let (old, key) = (collection.remove(&change.id), || (change.collection, change.id.clone()));
        if let Some(value) = change.resource.clone() {
            let value =
                self.dialect.and_then(|own| own.abridge(change.collection, &value)).map_or(value, Arc::new);
            let maker = if is_as_written { Origin::Controller } else { Origin::Foreign };
            let origin = old.as_ref().map_or(maker, |old| old.origin);
            collection.insert(change.id.clone(), Resource { value, origin, is_as_written });
        }
        if is_as_written {
            self.overwritten.remove(&key());
        } else if let Some(old) = old.filter(|old| old.is_as_written) {
            self.overwritten.insert(key(), old.value);
        }
    }

    fn take_edit(&mut self, entry: &Entry, before: Option<&Value>, after: &Value) {
        let seq = entry.seq;
        let role_of = |object| self.dialect?.role_of(object);
        let was_configuration = before.and_then(role_of).is_some();
        if before.into_iter().chain([after]).any(|object| role_of(object) == Some(Configuration::Polled)) {
            (self.last_drift, self.recent.has_drift) = (Some((seq, entry.at)), true);
        }
        self.recent.has_drift |= was_configuration
            || before.is_some_and(|object| object["metadata"]["ownerReferences"].is_array());
        self.edit_count += 1;
        let before = before.unwrap_or(&Value::Null);
        let had: Vec<&str> = finalizers(before).collect();
        self.scenario_finalizers
            .extend(finalizers(after).filter(|name| !had.contains(name)).map(String::from));
        if before["spec"][RANGES_FIELD] != after["spec"][RANGES_FIELD] {
            let (uid, ranges) = (text(&after["metadata"]["uid"]), after["spec"][RANGES_FIELD].clone());
            self.copied_ranges.remove(uid);
            self.own_ranges.insert(uid.into(), serde_json::from_value(ranges).unwrap_or_default());
        }
        let asks_anew = before["spec"] != after["spec"]
            || before["metadata"]["annotations"] != after["metadata"]["annotations"];
        match (after["kind"].as_str(), after["metadata"]["uid"].as_str()) {
            (Some("Service"), Some(uid)) if asks_anew => drop(self.service_edited.insert(uid.into(), seq)),
            (Some("Node"), _) => self.world_edited = seq,
            (Some("Lease"), _) => self.activity.forget_holder(),
            _ => {}
        }
    }

    pub fn objects(&self, kind: &str) -> impl Iterator<Item = &Arc<Value>> {
        self.objects.get(kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn all_objects(&self) -> impl Iterator<Item = (&str, &Arc<Value>)> {
        self.objects.iter().flat_map(|(kind, objects)| objects.values().map(|object| (kind.as_str(), object)))
    }

    /// Of every object that exists.
    pub fn uids(&self) -> BTreeSet<String> {
        self.all_objects()
            .filter_map(|(_, object)| Some(object["metadata"]["uid"].as_str()?.into()))
            .collect()
    }

    pub(super) fn forget_all_but(&mut self, uids: &BTreeSet<String>) {
        self.service_edited.retain(|uid, _| uids.contains(uid));
        self.warnings.retain(|uid, _| uids.contains(uid));
        self.copied_ranges.retain(|uid, _| uids.contains(uid));
        self.own_ranges.retain(|uid, _| uids.contains(uid));
        self.ports_seen.retain(|name, _| self.services.contains_key(name));
    }

    pub fn resource(&self, collection: &str, id: &str) -> Option<&Resource> {
        self.resources.get(collection)?.get(id)
    }

    pub(super) fn has_resource(&self, id: &str) -> bool {
        self.resources.values().any(|collection| collection.contains_key(id))
    }

    pub fn resources(&self, collection: &str) -> impl Iterator<Item = &Resource> {
        self.resources.get(collection).into_iter().flat_map(BTreeMap::values)
    }

    /// All that a controller can know of a server that cannot be read back.
    pub fn as_written(&self, collection: &str) -> impl Iterator<Item = &Value> {
        let untouched = self.resources(collection).filter(|own| own.is_as_written).map(|own| &own.value);
        let changed =
            self.overwritten.iter().filter(move |((own, _), _)| *own == collection).map(|(_, value)| value);
        untouched.chain(changed).map(|value| &***value)
    }

    /// How many Services, Nodes and cloud resources there are.
    pub fn size(&self) -> usize {
        self.services.len() + self.nodes.len() + self.resources.values().map(BTreeMap::len).sum::<usize>()
    }

    pub fn service_edited(&self, uid: &str) -> usize {
        self.service_edited.get(uid).copied().unwrap_or(0)
    }

    /// `spec.loadBalancerSourceRanges`, without what a controller has written there.
    pub fn asked_ranges<'a>(&'a self, service: &'a Service) -> &'a [String] {
        let (uid, field) = (&service.metadata.uid, &service.spec.load_balancer_source_ranges);
        match self.copied_ranges.get(uid).is_some_and(|copies| copies.contains(field)) {
            true => self.own_ranges.get(uid).map_or(&[], Vec::as_slice),
            false => field,
        }
    }

    /// Oldest first.
    pub fn warnings(&self, uid: &str) -> &[Warning] {
        self.warnings.get(uid).map_or(&[], Vec::as_slice)
    }

    /// Each port that a Service of this name has had, or `None` if there never was one.
    pub fn ports_seen(&self, name: &ServiceName) -> Option<&BTreeSet<Port>> {
        self.ports_seen.get(name)
    }
}

pub fn finalizers(object: &Value) -> impl Iterator<Item = &str> {
    items(&object["metadata"]["finalizers"]).filter_map(Value::as_str)
}

fn store<K: Ord, V>(map: &mut BTreeMap<K, Arc<V>>, key: K, value: &Arc<V>, deleted: bool) {
    if deleted {
        map.remove(&key);
    } else {
        map.insert(key, value.clone());
    }
}
