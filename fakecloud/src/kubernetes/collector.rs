//! What kube-controller-manager does after a deletion: it collects objects whose owners are gone, and
//! empties namespaces and custom resource definitions. Here that happens before the request is answered.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use super::cluster::{Cluster, Deletion, Target};
use super::json::{Json, list_or_null};
use super::kinds::{Class, Kind};
use super::rules::{self, definition};
use super::store::{Stored, scan};

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

/// What becomes of a deleted object's dependents.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

impl Propagation {
    pub fn set_finalizers(self, object: &mut Value) {
        let wanted = match self {
            Self::Background => None,
            Self::Foreground => Some(FOREGROUND),
            Self::Orphan => Some(ORPHAN),
        };
        if wanted.is_some_and(|wanted| object["metadata"]["finalizers"].lists(wanted)) {
            return;
        }
        let others = object.finalizers().iter().filter(|name| *name != ORPHAN && *name != FOREGROUND);
        let finalizers = others.cloned().chain(wanted.map(Value::from)).collect();
        object["metadata"].set("finalizers", list_or_null(finalizers));
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Address {
    resource: Arc<str>,
    namespace: String,
    name: String,
}

impl Address {
    fn new(resource: &Arc<str>, namespace: &str, name: &str) -> Self {
        Self { resource: resource.clone(), namespace: namespace.into(), name: name.into() }
    }

    fn of(resource: &Arc<str>, object: &Value) -> Self {
        Self::new(resource, object.namespace(), object.name())
    }
}

#[derive(Default)]
pub struct Collector {
    /// Owner's UID to the objects that name it.
    dependents: BTreeMap<String, BTreeSet<Address>>,
    /// Terminating objects that go once others have, by UID.
    waiting: BTreeMap<String, Address>,
    queue: VecDeque<Address>,
    /// Whether anything has happened that could end a wait.
    progressed: bool,
}

impl Collector {
    pub fn note(&mut self, kind: &Kind, before: Option<&Value>, after: Option<&Value>) {
        let Some(object) = after.or(before) else { return };
        let address = || Address::of(&kind.resource, object);
        let (old_owners, new_owners) =
            (before.map_or(&[][..], Json::owners), after.map_or(&[][..], Json::owners));
        if old_owners != new_owners {
            old_owners.iter().for_each(|owner| self.forget(owner["uid"].text(), &address()));
            for owner in new_owners {
                self.dependents.entry(owner["uid"].text().into()).or_default().insert(address());
            }
            self.queue.push_back(address());
            self.progressed = true;
        }
        if after.is_none() {
            self.waiting.remove(object.uid());
            self.queue.extend(self.dependents_of(object));
            self.progressed = true;
        } else if object.is_terminating() && waits_for_others(kind, object) {
            self.waiting.insert(object.uid().into(), address());
            self.progressed = true;
        }
    }

    fn forget(&mut self, owner: &str, dependent: &Address) {
        if let Some(dependents) = self.dependents.get_mut(owner) {
            dependents.remove(dependent);
            if dependents.is_empty() {
                self.dependents.remove(owner);
            }
        }
    }

    fn dependents_of(&self, owner: &Value) -> Vec<Address> {
        self.dependents.get(owner.uid()).into_iter().flatten().cloned().collect()
    }
}

fn waits_for_others(kind: &Kind, object: &Value) -> bool {
    let finalizers = &object["metadata"]["finalizers"];
    matches!(kind.class, Class::Namespace | Class::Definition)
        || finalizers.lists(ORPHAN)
        || finalizers.lists(FOREGROUND)
}

impl Cluster {
    /// Carries out all that follows from the writes so far.
    pub fn collect(&mut self) {
        loop {
            while let Some(address) = self.collector.queue.pop_front() {
                self.collect_if_ownerless(&address);
            }
            if !std::mem::take(&mut self.collector.progressed) {
                return;
            }
            for address in self.collector.waiting.values().cloned().collect::<Vec<_>>() {
                self.advance_deletion(&address);
            }
        }
    }

    fn collect_if_ownerless(&mut self, address: &Address) {
        let Some((_, stored)) = self.resolve(address) else { return };
        let object = &stored.object;
        let (kept, lost): (Vec<_>, Vec<_>) =
            object.owners().iter().cloned().partition(|owner| self.owner_keeps(owner, &address.namespace));
        if lost.is_empty() || object.is_terminating() {
            return;
        }
        if kept.is_empty() {
            self.discard(address);
        } else {
            self.edit(address, |object| object["metadata"].set("ownerReferences", kept));
        }
    }

    fn owner_keeps(&self, owner: &Value, namespace: &str) -> bool {
        let kind = self
            .kinds
            .iter()
            .find(|kind| owner["apiVersion"] == kind.api_version && owner["kind"] == kind.name);
        // An owner that cannot be looked up is not known to be gone.
        let Some(kind) = kind.filter(|kind| !kind.namespaced || !namespace.is_empty()) else { return true };
        let found = self.find(kind, if kind.namespaced { namespace } else { "" }, owner["name"].text());
        found.is_some_and(|found| {
            let leaving =
                found.object.is_terminating() && found.object["metadata"]["finalizers"].lists(FOREGROUND);
            owner["uid"] == found.object.uid() && !leaving
        })
    }

    fn advance_deletion(&mut self, address: &Address) {
        let Some((kind, stored)) = self.resolve(address) else { return };
        let object = &stored.object;
        if object["metadata"]["finalizers"].lists(ORPHAN) {
            self.orphan_dependents(object);
            self.remove_finalizer(address, ORPHAN);
        }
        if object["metadata"]["finalizers"].lists(FOREGROUND) && self.delete_dependents(object) {
            self.remove_finalizer(address, FOREGROUND);
        }
        if kind.class == Class::Namespace && self.discard_all(None, &address.name) {
            self.edit(address, |namespace| namespace["spec"].unset("finalizers"));
        }
        if kind.class == Class::Definition && self.discard_all(Some(&address.name), "") {
            self.remove_finalizer(address, definition::CLEANUP_FINALIZER);
        }
    }

    fn orphan_dependents(&mut self, owner: &Value) {
        for address in self.collector.dependents_of(owner) {
            self.edit(&address, |dependent| {
                let others = dependent.owners().iter().filter(|other| other["uid"] != owner.uid());
                let others = list_or_null(others.cloned().collect());
                dependent["metadata"].set("ownerReferences", others);
            });
        }
    }

    /// Says whether all that block the owner's deletion are gone.
    fn delete_dependents(&mut self, owner: &Value) -> bool {
        let dependents = self.collector.dependents_of(owner);
        dependents.iter().for_each(|address| self.collect_if_ownerless(address));
        let blocks =
            |reference: &Value| reference["uid"] == owner.uid() && reference["blockOwnerDeletion"] == true;
        let mut left = dependents.iter().filter_map(|address| self.resolve(address));
        !left.any(|(_, dependent)| dependent.object.owners().iter().any(blocks))
    }

    /// Deletes the objects of one resource, or of one namespace, and says whether none is left.
    fn discard_all(&mut self, resource: Option<&str>, namespace: &str) -> bool {
        let mut live = Vec::new();
        let mut any_terminating = false;
        for (name, objects) in
            self.store.resources().filter(|(name, _)| resource.is_none_or(|r| *r == ***name))
        {
            for (_, stored) in scan(objects, namespace, "") {
                if stored.object.is_terminating() {
                    any_terminating = true;
                } else {
                    live.push(Address::of(name, &stored.object));
                }
            }
        }
        live.iter().for_each(|address| self.discard(address));
        !any_terminating && live.iter().all(|address| self.resolve(address).is_none())
    }

    fn discard(&mut self, address: &Address) {
        if let Some((kind, _)) = self.resolve(address) {
            // Only a permanent namespace is refused, and it is right that it stays.
            let _ = self.delete(Target::new(&kind, &address.namespace, &address.name), &Deletion::default());
        }
    }

    fn remove_finalizer(&mut self, address: &Address, finalizer: &str) {
        self.edit(address, |object| {
            let others = object.finalizers().iter().filter(|name| *name != finalizer).cloned().collect();
            object["metadata"].set("finalizers", list_or_null(others));
        });
    }

    fn edit(&mut self, address: &Address, change: impl FnOnce(&mut Value)) {
        let Some((kind, old)) = self.resolve(address) else { return };
        let target = Target::new(&kind, &address.namespace, &address.name);
        let mut object = Value::clone(&old.object);
        change(&mut object);
        if object.is_terminating() && !rules::is_held(&kind, &object) {
            self.erase(target);
        } else {
            self.save(target, object, Some(old));
        }
    }

    fn resolve(&self, address: &Address) -> Option<(Arc<Kind>, Arc<Stored>)> {
        let served = self.kinds.iter().find(|kind| kind.resource == address.resource)?;
        let kind = served.stored_as.as_ref().unwrap_or(served);
        Some((kind.clone(), self.find(kind, &address.namespace, &address.name)?.clone()))
    }
}
