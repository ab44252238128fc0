//! What the model of pods is told: by the cluster's objects, and by steps.

use std::collections::BTreeSet;
use std::sync::Arc;

use lbsim_fakecloud::kubernetes::ObjectChange;
use serde::de::DeserializeOwned;

use super::endpoints::{Listed, node_ports};
use super::workload::{Key, Workload, spec_of};
use super::{Name, Pods};
use crate::cluster::slices;
use crate::journal::{Event, Reading};
use crate::model::objects::Service;
use crate::model::{Keyword, ServiceName, WorkloadKind, items, text};

impl Pods {
    /// The nodes so far are the founders, and the workloads so far are not the scenario's.
    pub fn begin(&mut self) {
        self.has_begun = true;
        self.hosts.values_mut().for_each(|host| host.is_founder = true);
    }

    pub fn expect_node(&mut self, name: &str) {
        self.hosts.entry(name.into()).or_default();
    }

    pub fn set_server_running(&mut self, node: &str, is_running: bool) {
        self.hosts.entry(node.into()).or_default().is_dead = !is_running;
        self.stir();
    }

    pub fn place(&mut self, service: &ServiceName, nodes: Option<Vec<String>>) {
        self.placed.insert(service.clone(), nodes);
        self.reopen(service);
    }

    /// From now on the Service's selector decides.
    pub fn unplace(&mut self, service: &ServiceName) {
        self.placed.remove(service);
    }

    pub(in crate::cluster) fn next_moved(&mut self) -> Option<ServiceName> {
        self.moved.pop_first()
    }

    pub(in crate::cluster) fn mark_moved(&mut self, service: ServiceName) {
        self.moved.insert(service);
        self.signals.moved.notify_one();
    }

    /// The Service, if it is to have a modelled EndpointSlice.
    pub(in crate::cluster) fn local_service(&self, name: &ServiceName) -> Option<&Arc<Service>> {
        self.services
            .get(name)
            .filter(|own| own.is_load_balancer() && own.is_local() && !own.metadata.is_deleting())
    }

    pub(super) fn mark_if_local(&mut self, service: &ServiceName) {
        if self.local_service(service).is_some() {
            self.mark_moved(service.clone());
        }
    }

    fn reopen(&mut self, name: &ServiceName) {
        self.services.get(name).into_iter().for_each(|service| _ = self.open_ports(service));
        self.mark_if_local(name);
    }

    pub(in crate::cluster) fn take_in(&mut self, event: &Event) {
        let Event::Object { change, read } = event else { return };
        let name = || (change.namespace.clone().unwrap_or_default(), change.name.clone());
        match (read, change.kind.as_str()) {
            (Reading::Service(service), _) => self.take_service(service, change.deleted),
            (Reading::Node(node), _) => {
                let Some(host) = self.hosts.get_mut(&change.name) else { return };
                host.node = (!change.deleted).then(|| node.clone());
                self.network.set_node_up(&change.name, host.is_ready());
                let may_have_moved = |(name, own): &(&ServiceName, &Arc<Service>)| {
                    self.placed.get(*name) != Some(&None) || own.is_local()
                };
                let names =
                    Vec::from_iter(self.services.iter().filter(may_have_moved).map(|(name, _)| name.clone()));
                names.iter().for_each(|name| self.reopen(name));
                self.stir();
            }
            (_, "Lease" | "Event") => {}
            (_, kind @ ("EndpointSlice" | "Endpoints")) => {
                self.take_listed(kind == "EndpointSlice", name(), change)
            }
            (_, "PodDisruptionBudget") => store(&mut self.budgets, name(), change),
            (_, "HorizontalPodAutoscaler") => {
                store(&mut self.autoscalers, name(), change);
                self.stir();
            }
            (_, kind) => {
                let Some((kind, (namespace, name))) =
                    WorkloadKind::from_word(kind).map(|kind| (kind, name()))
                else {
                    return;
                };
                self.take_workload(Key { namespace, name, kind }, change);
            }
        }
    }

    fn take_service(&mut self, service: &Arc<Service>, deleted: bool) {
        let (name, kept) = (service.name(), BTreeSet::from_iter(node_ports(service).filter(|_| !deleted)));
        self.mark_if_local(&name);
        let before = self.services.remove(&name);
        for (port, protocol) in
            before.iter().flat_map(|own| node_ports(own)).filter(|port| !kept.contains(port))
        {
            self.network.set_port(port, protocol, None);
        }
        if !deleted {
            self.services.insert(name.clone(), service.clone());
            self.reopen(&name);
        }
    }

    fn take_listed(&mut self, is_slice: bool, name: Name, change: &ObjectChange) {
        // A restore puts an old one of ours back.
        if let Some(service) = name.1.strip_suffix(slices::SUFFIX).filter(|_| is_slice) {
            return self.mark_moved(ServiceName { namespace: name.0.clone(), name: service.into() });
        }
        let old = self.listed.remove(&(is_slice, name.clone()));
        let new = Listed::read(&change.object, is_slice).filter(|_| !change.deleted);
        let services = Vec::from_iter(old.iter().chain(&new).map(|own| own.service().clone()));
        self.listed.extend(new.map(|new| ((is_slice, name), new)));
        services.iter().for_each(|service| self.reopen(service));
    }

    fn take_workload(&mut self, key: Key, ObjectChange { object, deleted, .. }: &ObjectChange) {
        let (metadata, uid) = (&object["metadata"], text(&object["metadata"]["uid"]));
        let is_going = *deleted || metadata["deletionTimestamp"].is_string();
        let is_modelled = |owner: &serde_json::Value| WorkloadKind::from_word(text(&owner["kind"])).is_some();
        // It stands for a workload that is counted already. The demo shows modelled pods like that, for people to delete.
        if items(&metadata["ownerReferences"]).any(is_modelled) {
            let serial = metadata["annotations"][super::SERIAL].as_str().and_then(|own| own.parse().ok());
            if is_going && self.find(&key.namespace, &key.name).is_some_and(|pod| Some(pod.serial) == serial)
            {
                self.delete(&key.namespace, &key.name);
            }
            return;
        }
        if !self.has_begun || self.inherited.contains(uid) {
            self.inherited.insert(uid.into());
            return;
        }
        let has_run = self.workloads.remove(&key).is_some_and(|old| old.has_run);
        match Workload::read(key.clone(), object) {
            _ if is_going => {}
            Ok(workload) => {
                // A Pod's labels can change while it runs.
                let own =
                    self.pods.iter_mut().filter(|pod| key.kind == WorkloadKind::Pod && pod.owner == key);
                own.for_each(|pod| pod.template = workload.template.clone());
                self.workloads.insert(key, Workload { has_run, ..workload });
            }
            Err(error) => self.news.push(format!("{key} gets no pods, as its spec cannot be read: {error}")),
        }
        self.is_behind = true;
        self.signals.behind.notify_one();
    }
}

fn store<T: DeserializeOwned>(
    all: &mut std::collections::BTreeMap<Name, T>,
    name: Name,
    change: &ObjectChange,
) {
    all.remove(&name);
    all.extend(
        T::deserialize(spec_of(&change.object)).ok().filter(|_| !change.deleted).map(|spec| (name, spec)),
    );
}
