//! What the present state does not tell: who wrote a Service's address, and which MetalLB entries are users'.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use http::StatusCode;
use lbsim_fakecloud::kubernetes::ObjectChange;
use lbsim_fakecloud::model::cloud::{Actor, Change};
use lbsim_fakecloud::providers::equinix::Speakers;
use serde::Deserialize;
use serde_json::Value;

use super::settings::{Place, Settings, parse_address};
use super::{metallb, tags};
use crate::journal::{Entry, Event, Reading, View};
use crate::model::objects::Service;
use crate::model::{ServiceName, items, text};

type Addresses = BTreeMap<String, BTreeSet<IpAddr>>;

pub struct History {
    pub settings: Arc<Settings>,
    /// MetalLB or kube-vip, as the journal shows their configuration.
    pub speakers: Speakers,
    /// Whether MetalLB refused its configuration as the scenario last left it.
    pub was_broken_by_user: bool,
    /// Where in the journal the scenario last changed that configuration, or restored the cluster.
    pub config_edited: usize,
    /// By UID, the resource version that the scenario last gave a part of that configuration.
    edited_versions: BTreeMap<String, u64>,
    /// The resource version that the scenario last gave the ConfigMap, and what it has written there.
    pub users_config: (u64, Value),
    /// The same, at each earlier version that a restore may bring back.
    earlier_configs: BTreeMap<u64, Value>,
    /// The ids of the assignments that the controller made.
    pub assigned_by_controller: BTreeSet<String>,
    /// The UIDs of the MetalLB resources that the scenario made, and whether each bears the controller's label.
    pub users_objects: BTreeMap<String, bool>,
    /// The UIDs of the ConfigMaps that the controller made for itself, and that the scenario has not edited.
    pub own_config_maps: BTreeSet<String>,
    /// The ids of the reservations from which the scenario took a controller's tags, and so made its own.
    pub disowned: BTreeSet<String>,
    /// By UID, the keys of the annotations that the scenario has put on a Service.
    users_keys: BTreeMap<String, BTreeSet<String>>,
    /// By UID, the addresses that the scenario has ever asked for, or made its own.
    named: Addresses,
    /// By UID, the addresses that have ever been in a Service's spec or status.
    held: Addresses,
    /// By UID, those that have been in its spec or annotations, whoever wrote them.
    asked: Addresses,
    /// Every place in which a Service of this name has asked for its address.
    places: BTreeMap<ServiceName, BTreeSet<Place>>,
}

impl History {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            speakers: Speakers::new(settings.announcer(), settings.speakers.clone()),
            settings,
            was_broken_by_user: false,
            config_edited: 0,
            asked: Addresses::new(),
            edited_versions: BTreeMap::new(),
            users_config: (0, Value::Null),
            users_objects: BTreeMap::new(),
            own_config_maps: BTreeSet::new(),
            disowned: BTreeSet::new(),
            earlier_configs: BTreeMap::new(),
            assigned_by_controller: BTreeSet::new(),
            users_keys: BTreeMap::new(),
            named: Addresses::new(),
            held: Addresses::new(),
            places: BTreeMap::new(),
        }
    }

    pub fn take_in(&mut self, entry: &Entry, before: &View) {
        match &entry.event {
            Event::Object { change, read } => {
                self.speakers.observe(change);
                self.take_late_report(change);
                if let Reading::Service(service) = read {
                    self.take_service(service);
                }
            }
            Event::Reply { request, status: StatusCode::CREATED, body }
                if matches!(request.kubernetes_target(), Some(("configmaps", _))) =>
            {
                let made: Value = serde_json::from_slice(body).unwrap_or_default();
                self.own_config_maps.insert(text(&made["metadata"]["uid"]).into());
            }
            Event::Cloud(change) if change.collection == "ips" => self.take_reservation(change, before),
            Event::Edit { before, after } => self.take_edit(entry.seq, before.as_deref(), after),
            Event::HandOver { collection, .. } if collection == "ConfigMap" => {
                self.users_config.1 = Value::Null
            }
            Event::HandOver { id, .. } => drop(self.users_objects.remove(id)),
            Event::Restore(reversals) => {
                self.config_edited = entry.seq;
                let restored =
                    reversals.iter().filter_map(|it| Some((it.now.as_deref(), it.then.as_deref()?)));
                restored.for_each(|(now, then)| self.take_back(now, then))
            }
            _ => {}
        }
    }

    fn take_reservation(&mut self, change: &Change, before: &View) {
        let is_tagged =
            |own: &Value| items(&own["tags"]).any(|tag| tag == tags::USAGE || tag == tags::PACKET_USAGE);
        let was_tagged = before.resource("ips", &change.id).is_some_and(|old| is_tagged(&old.value));
        let Some(now) = change.value() else { return };
        if change.actor == Actor::Controller {
            let old = before.resource("ips", &change.id);
            let is_new = |id: &&str| {
                old.is_none_or(|old| items(&old.value["assignments"]).all(|own| own["id"] != **id))
            };
            let made = items(&now["assignments"]).map(|own| text(&own["id"])).filter(is_new);
            self.assigned_by_controller.extend(made.map(String::from));
        }
        if was_tagged && !is_tagged(now) && change.actor == Actor::Scenario {
            self.disowned.insert(change.id.clone());
            // Whoever takes the tags off makes the address their own, as if they had named it.
            let address = parse_address(text(&now["address"]));
            for (uid, _) in
                self.held.iter().filter(|(_, held)| address.is_some_and(|own| held.contains(&own)))
            {
                self.named.entry(uid.clone()).or_default().extend(address);
            }
        }
    }

    fn take_back(&mut self, now: Option<&Value>, then: &Value) {
        if metallb::is_config_map(&self.settings, text(&then["kind"]), then) {
            let earlier = self.earlier_configs.range(..=metallb::version(then)).next_back();
            self.users_config.1 = earlier.map(|(_, config)| config.clone()).unwrap_or_default();
            // It comes back under a new version, which a later snapshot may hold.
            let replaced = now.map_or(self.users_config.0, metallb::version);
            self.earlier_configs.insert(replaced + 1, self.users_config.1.clone());
            self.was_broken_by_user |= !self.users_config.1.is_null() || metallb::content(then).is_none();
        }
    }

    fn take_service(&mut self, service: &Service) {
        let asked = self.settings.address_fields(service).into_iter().flatten().filter_map(parse_address);
        self.asked.entry(service.metadata.uid.clone()).or_default().extend(asked.clone());
        for address in asked.chain(service.addresses()) {
            self.held.entry(service.metadata.uid.clone()).or_default().insert(address);
        }
        self.places.entry(service.name()).or_default().extend(self.settings.place_for(service));
    }

    fn take_edit(&mut self, seq: usize, before: Option<&Value>, after: &Value) {
        let (kind, uid) = (text(&after["kind"]), text(&after["metadata"]["uid"]));
        if kind == "Service" {
            let before = before.and_then(|before| Service::deserialize(before).ok()).unwrap_or_default();
            return self.take_request(&before, &Service::deserialize(after).unwrap_or_default());
        }
        self.own_config_maps.remove(uid);
        if metallb::is_config_map(&self.settings, kind, after) {
            self.users_config =
                (metallb::version(after), metallb::users_part(before, after, &self.users_config.1));
            self.earlier_configs.insert(self.users_config.0, self.users_config.1.clone());
        } else if !metallb::KINDS.contains(&kind) {
            return;
        } else if before.is_none() || self.users_objects.contains_key(uid) {
            self.users_objects.insert(uid.into(), metallb::is_labelled(after));
        }
        self.config_edited = seq;
        self.edited_versions.insert(uid.into(), metallb::version(after));
        self.was_broken_by_user = self.speakers.rejection().is_some();
    }

    /// On a real cluster, the watch may report an edit after the scenario has.
    fn take_late_report(&mut self, change: &ObjectChange) {
        let edited = self.edited_versions.get(text(&change.object["metadata"]["uid"]));
        if !change.deleted && edited.is_some_and(|version| *version == metallb::version(&change.object)) {
            self.was_broken_by_user = self.speakers.rejection().is_some();
        }
    }

    /// Once a user has removed annotations that a controller wrote, it may be unable to tell who wrote the address.
    fn take_request(&mut self, before: &Service, after: &Service) {
        let (uid, had, has) =
            (&after.metadata.uid, &before.metadata.annotations, &after.metadata.annotations);
        let users_keys = self.users_keys.entry(uid.clone()).or_default();
        let is_stripped = had.keys().any(|key| !has.contains_key(key) && !users_keys.contains(key));
        users_keys.extend(has.keys().filter(|key| !had.contains_key(*key)).cloned());
        let fields =
            self.settings.address_fields(after).into_iter().zip(self.settings.address_fields(before));
        let asked = fields.filter_map(|(now, then)| now.filter(|_| now != then || is_stripped));
        self.named.entry(uid.clone()).or_default().extend(asked.filter_map(parse_address));
    }

    pub fn forget_all_but(&mut self, now: &View, uids: &BTreeSet<String>) {
        self.users_objects.retain(|uid, _| uids.contains(uid));
        self.edited_versions.retain(|uid, _| uids.contains(uid));
        self.own_config_maps.retain(|uid| uids.contains(uid));
        self.disowned.retain(|id| now.resource("ips", id).is_some());
        self.named.retain(|uid, _| uids.contains(uid));
        self.asked.retain(|uid, _| uids.contains(uid));
        self.held.retain(|uid, _| uids.contains(uid));
        self.users_keys.retain(|uid, _| uids.contains(uid));
        self.earlier_configs.clear();
        self.places.retain(|name, _| now.services.contains_key(name));
    }

    pub fn has_named(&self, uid: &str, address: IpAddr) -> bool {
        has(&self.named, uid, address)
    }

    /// Whether an address that the Service shows is MetalLB's own pick from a user's pool.
    pub fn was_auto_assigned(&self, uid: &str, address: IpAddr) -> bool {
        self.settings.mode.uses_metallb() && !has(&self.asked, uid, address)
    }

    pub fn has_held(&self, service: &Service, address: IpAddr) -> bool {
        has(&self.held, &service.metadata.uid, address)
    }

    pub fn places_of(&self, service: &Service) -> impl Iterator<Item = &Place> {
        self.places.get(&service.name()).into_iter().flatten()
    }
}

fn has(addresses: &Addresses, key: &str, address: IpAddr) -> bool {
    addresses.get(key).is_some_and(|own| own.contains(&address))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::super::settings::{CONFIG_MAP, NAMESPACE};
    use super::*;
    use crate::model::Scenario;

    const BROKEN: &str = "peers: [";

    fn config_map(version: &str, config: &str) -> Arc<Value> {
        let metadata =
            json!({ "name": CONFIG_MAP, "namespace": NAMESPACE, "uid": "u", "resourceVersion": version });
        Arc::new(json!({ "kind": "ConfigMap", "metadata": metadata, "data": { "config": config } }))
    }

    fn edit(version: &str, config: &str) -> Event {
        Event::Edit { before: None, after: config_map(version, config) }
    }

    fn report(version: &str, config: &str) -> Event {
        let change = ObjectChange {
            kind: "ConfigMap".into(),
            namespace: Some(NAMESPACE.into()),
            name: CONFIG_MAP.into(),
            object: config_map(version, config),
            deleted: false,
        };
        Event::Object { change, read: Reading::Other }
    }

    fn blames_user(events: impl IntoIterator<Item = Event>) -> bool {
        let scenario = Scenario::new(crate::model::ProviderName("equinix"), Vec::new());
        let mut history = History::new(Arc::new(Settings::read(&scenario)));
        for (seq, event) in events.into_iter().enumerate() {
            history.take_in(&Entry { seq, at: Duration::ZERO, event }, &View::default());
        }
        history.was_broken_by_user
    }

    #[test]
    fn blame_for_a_broken_configuration_does_not_depend_on_when_the_watch_reports() {
        assert!(blames_user([report("1", BROKEN), edit("1", BROKEN)]));
        assert!(blames_user([edit("1", BROKEN), report("1", BROKEN)]));
        assert!(!blames_user([report("1", BROKEN), edit("1", BROKEN), edit("2", ""), report("2", "")]));
        assert!(!blames_user([edit("1", ""), report("1", ""), report("2", BROKEN)]));
    }
}
