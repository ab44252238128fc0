//! The verbs that write, and the steps that they share across kinds.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use serde_json::Value;

use super::apply::Owners;
use super::collector::{Collector, Propagation};
use super::error::{ApiError, Causes, Result, deleted_status};
use super::expiry::Expiry;
use super::json::Json;
use super::kinds::{BUILTIN, Class, Kind};
use super::patch::PatchType;
use super::rules::service::Allocations;
use super::rules::{self, Part, definition, metadata, schema};
use super::slices::Outdated;
use super::store::{Store, Stored, key};
use super::{Options, strict};
use crate::model::clock::Clock;
use crate::model::random::random_uuid;

const PERMANENT_NAMESPACES: [&str; 3] = ["default", "kube-system", "kube-public"];

/// What a request addresses. The namespace and the name are empty where the path has none.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub kind: &'a Arc<Kind>,
    pub namespace: &'a str,
    pub name: &'a str,
    pub part: Part,
    pub dry_run: bool,
    /// Whether an unknown field is an error.
    pub is_strict: bool,
}

impl<'a> Target<'a> {
    pub fn new(kind: &'a Arc<Kind>, namespace: &'a str, name: &'a str) -> Self {
        Self { kind, namespace, name, part: Part::Main, dry_run: false, is_strict: false }
    }
}

#[derive(Default)]
pub struct Deletion {
    pub uid: Option<String>,
    pub resource_version: Option<String>,
    pub propagation: Option<Propagation>,
}

pub struct Cluster {
    pub version: String,
    pub kinds: Vec<Arc<Kind>>,
    pub store: Store,
    pub collector: Collector,
    pub outdated: Outdated,
    /// By UID, for the objects that were ever applied.
    pub owners: BTreeMap<String, Owners>,
    pub expiry: Expiry,
    pub clock: Clock,
    has_ip_mode: bool,
    allocations: Allocations,
    rng: ChaCha8Rng,
}

impl Cluster {
    pub fn new(options: Options) -> Self {
        let minor =
            options.version.split('.').nth(1).and_then(|minor| minor.trim_end_matches('+').parse().ok());
        Self {
            has_ip_mode: minor.is_none_or(|minor: u32| minor >= 30),
            version: options.version,
            kinds: BUILTIN.clone(),
            store: Store::new(options.observer),
            collector: Collector::default(),
            outdated: Outdated::default(),
            owners: BTreeMap::new(),
            expiry: Expiry::default(),
            allocations: Allocations::default(),
            clock: options.clock,
            rng: ChaCha8Rng::seed_from_u64(options.seed),
        }
    }

    pub fn find(&self, kind: &Kind, namespace: &str, name: &str) -> Option<&Arc<Stored>> {
        self.store.objects(&kind.resource).get(&key(namespace, name))
    }

    pub fn get(&self, target: Target) -> Result<Arc<Stored>> {
        let stored = self.find(target.kind, target.namespace, target.name);
        Ok(as_served(target.kind, stored.ok_or_else(|| ApiError::not_found(target.kind, target.name))?))
    }

    pub fn create(&mut self, target: Target, mut object: Value) -> Result<Arc<Stored>> {
        self.decode(target, &mut object, ApiError::bad_request)?;
        if object["metadata"]["resourceVersion"].is_string() {
            return Err(ApiError::unclassified("resourceVersion should not be set on objects to be created"));
        }
        self.insert(target, object)
    }

    /// Also says whether the object was created.
    pub fn replace(&mut self, target: Target, mut object: Value) -> Result<(Arc<Stored>, bool)> {
        self.decode(target, &mut object, ApiError::bad_request)?;
        let old = match self.get(target) {
            Err(missing) if target.kind.put_creates() => {
                check_precondition(target, "UID", object["metadata"]["uid"].as_str(), "")?;
                if target.part == Part::Status {
                    return Err(missing);
                }

                return Ok((self.insert(target, object)?, true));
            }
            found => found?,
        };
        check_precondition(target, "UID", object["metadata"]["uid"].as_str(), old.object.uid())?;
        Ok((self.update(target, object, old)?, false))
    }

    pub fn patch(&mut self, target: Target, patch: PatchType, body: &[u8]) -> Result<Arc<Stored>> {
        let old = self.get(target)?;
        let mut object = Value::clone(&old.object);
        patch.apply(target.kind, &mut object, body)?;
        self.decode(target, &mut object, ApiError::invalid_patch)?;
        self.update(target, object, old)
    }

    /// Stores what an apply has merged.
    pub fn write_applied(
        &mut self,
        target: Target,
        mut object: Value,
        old: Option<Arc<Stored>>,
    ) -> Result<Arc<Stored>> {
        self.decode(target, &mut object, ApiError::bad_request)?;
        let Some(old) = old else {
            check_precondition(target, "UID", object["metadata"]["uid"].as_str(), "")?;
            return self.insert(target, object);
        };
        self.update(target, object, old)
    }

    pub fn delete(&mut self, target: Target, deletion: &Deletion) -> Result<Arc<Stored>> {
        let kind = target.kind;
        if kind.class == Class::Namespace && PERMANENT_NAMESPACES.contains(&target.name) {
            return Err(ApiError::forbidden(kind, target.name, "this namespace may not be deleted"));
        }
        let old = self.get(target)?;
        let version = old.object["metadata"]["resourceVersion"].text();
        check_precondition(target, "UID", deletion.uid.as_deref(), old.object.uid())?;
        check_precondition(target, "ResourceVersion", deletion.resource_version.as_deref(), version)?;

        let mut object = Value::clone(&old.object);
        if let Some(propagation) = deletion.propagation {
            propagation.set_finalizers(&mut object);
        }
        if !object.is_terminating() {
            metadata::mark_terminating(&mut object, self.now());
            rules::begin_deletion(kind, &mut object);
        }
        if rules::is_held(kind, &object) {
            return Ok(self.save(target, object, Some(old)));
        }
        let last = self.erase(target).unwrap_or(old);
        Ok(if kind.delete_returns_object() { last } else { Stored::new(deleted_status(kind, &last.object)) })
    }

    /// Stores an object as it is, unless that changes nothing.
    pub fn save(&mut self, target: Target, mut object: Value, old: Option<Arc<Stored>>) -> Arc<Stored> {
        let kind = target.kind;
        if let Some(old) = old.as_ref().filter(|old| *old.object == object) {
            return old.clone();
        }
        if target.dry_run {
            return Stored::new(object);
        }
        if let Some(stored_as) = &kind.stored_as {
            schema::convert(stored_as, &mut object);
        }
        let stored = self.store.put(&kind.resource, key(object.namespace(), object.name()), object);
        self.index(kind, old.as_ref().map(|old| &*old.object), Some(&stored.object));
        if kind.class == Class::Event {
            self.expiry.note(self.clock.elapsed(), &stored.object);
        }
        as_served(kind, &stored)
    }

    /// Removes an object, whatever holds it.
    pub fn erase(&mut self, target: Target) -> Option<Arc<Stored>> {
        if target.dry_run {
            return None;
        }
        let last = self.store.remove(&target.kind.resource, &key(target.namespace, target.name))?;
        self.owners.remove(last.object.uid());
        self.index(target.kind, Some(&last.object), None);
        Some(last)
    }

    fn decode(&self, target: Target, object: &mut Value, reject: fn(String) -> ApiError) -> Result<()> {
        let kind = target.kind;
        let unfit = |why: String| reject(format!("the request cannot be handled as a {}: {why}", kind.name));
        if target.is_strict {
            strict::check(kind, object).map_err(unfit)?;
        }
        kind.shape().normalize(object).map_err(|error| unfit(error.to_string()))?;
        metadata::match_path(target, object)?;
        rules::set_defaults(kind, object);
        if kind.class == Class::Service && !self.has_ip_mode {
            rules::service::drop_ip_mode(object);
        }
        Ok(())
    }

    fn insert(&mut self, target: Target, mut object: Value) -> Result<Arc<Stored>> {
        let kind = target.kind;
        self.check_accepts_content(target, object.name())?;
        while object.name().is_empty() && object["metadata"]["generateName"].is_string() {
            let name = metadata::generate_name(object["metadata"]["generateName"].text(), &mut self.rng);
            if self.find(kind, target.namespace, &name).is_none() {
                object["metadata"].set("name", name);
            }
        }
        let uid = random_uuid(&mut self.rng);
        metadata::initialize(kind, &mut object, uid, self.now());
        self.admit(target, &mut object, None)?;

        if let Some(existing) = self.find(kind, target.namespace, object.name()) {
            return Err(ApiError::already_exists(kind, &existing.object));
        }
        Ok(self.save(target, object, None))
    }

    fn update(&mut self, target: Target, mut object: Value, old: Arc<Stored>) -> Result<Arc<Stored>> {
        check_version(target, &object, &old.object)?;
        metadata::inherit(&mut object, &old.object);
        let owners = self.owners_after(target, &old.object, &object);
        self.admit(target, &mut object, Some(&old.object))?;
        self.owners.extend(owners.map(|owners| (old.object.uid().to_owned(), owners)));
        if old.object.is_terminating() && !rules::is_held(target.kind, &object) {
            // The write itself is never stored, so watchers see the object go with its finalizer still on.
            self.erase(target);
            return Ok(Stored::new(object));
        }
        Ok(self.save(target, object, Some(old)))
    }

    fn admit(&mut self, target: Target, object: &mut Value, old: Option<&Value>) -> Result<()> {
        let Target { kind, part, .. } = target;
        rules::prepare(kind, part, object, old);
        if kind.class == Class::Service && part == Part::Main {
            rules::service::allocate(kind, object, old, &self.allocations, &mut self.rng)?;
        }
        let mut causes = Causes::default();
        rules::validate(kind, part, object, old, &mut causes);
        causes.finish(kind, object.name())
    }

    fn check_accepts_content(&self, target: Target, name: &str) -> Result<()> {
        let Target { kind, namespace, .. } = target;
        if kind.namespaced {
            let namespaces = Kind::builtin(Class::Namespace);
            let found = self.find(namespaces, "", namespace);
            if found.ok_or_else(|| ApiError::not_found(namespaces, namespace))?.object.is_terminating() {
                return Err(ApiError::namespace_terminating(kind, name, namespace));
            }
        }
        let definition = || self.find(Kind::builtin(Class::Definition), "", &kind.resource);
        if kind.class == Class::Custom && definition().is_some_and(|found| found.object.is_terminating()) {
            return Err(ApiError::forbidden(kind, name, "its custom resource definition is terminating"));
        }
        Ok(())
    }

    /// Keeps everything that is derived from stored objects in step with one change.
    fn index(&mut self, kind: &Kind, before: Option<&Value>, after: Option<&Value>) {
        self.collector.note(kind, before, after);
        self.outdated.note(kind, before, after);
        match (kind.class, after.or(before)) {
            (Class::Service, _) => self.allocations.update(before, after),
            (Class::Definition, Some(changed)) => {
                self.kinds.retain(|kind| kind.class != Class::Custom || *kind.resource != *changed.name());
                self.kinds.extend(after.into_iter().flat_map(definition::served_kinds));
                if after.is_none() {
                    self.store.end_watches(changed.name());
                }
            }
            _ => {}
        }
    }

    fn now(&self) -> String {
        format!("{:.0}", self.clock.now())
    }
}

/// A stored object in the version that was asked for.
pub fn as_served(kind: &Kind, stored: &Arc<Stored>) -> Arc<Stored> {
    if kind.class != Class::Custom || stored.object["apiVersion"] == kind.api_version {
        return stored.clone();
    }
    let mut object = Value::clone(&stored.object);
    schema::convert(kind, &mut object);
    Stored::new(object)
}

fn check_precondition(target: Target, what: &str, expected: Option<&str>, found: &str) -> Result<()> {
    let Some(expected) = expected.filter(|expected| *expected != found) else { return Ok(()) };
    let why =
        format!("Precondition failed: {what} in precondition: {expected}, {what} in object meta: {found}");
    Err(ApiError::conflict(target.kind, target.name, why))
}

fn check_version(target: Target, object: &Value, old: &Value) -> Result<()> {
    let version = &object["metadata"]["resourceVersion"];
    let mut causes = Causes::default();
    if version.is_null() || version == "0" {
        if target.kind.put_needs_version() {
            causes.invalid("metadata.resourceVersion", &0.into(), "must be specified for an update");
        }
    } else if *version != old["metadata"]["resourceVersion"] {
        let why =
            "the object has been modified; please apply your changes to the latest version and try again";
        return Err(ApiError::conflict(target.kind, target.name, why));
    }
    causes.finish(target.kind, target.name)
}
