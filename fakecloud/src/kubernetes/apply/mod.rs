//! Server-side apply. Ownership is kept beside an object and not in it, so no object shows `managedFields`.

mod fields;
mod owners;

use std::sync::Arc;

use serde_json::Value;

pub use self::owners::Owners;
use self::owners::{Difference, Manager};
use super::cluster::{Cluster, Target};
use super::error::{ApiError, Causes, Result};
use super::json::Json;
use super::kinds::Kind;
use super::rules::Part;
use super::store::Stored;

pub const MEDIA_TYPE: &str = "application/apply-patch+yaml";

pub struct Apply<'a> {
    pub manager: Option<&'a str>,
    pub force: bool,
    pub body: &'a [u8],
}

impl Cluster {
    /// Also says whether the object was created.
    pub fn apply(&mut self, target: Target, apply: Apply) -> Result<(Arc<Stored>, bool)> {
        let (shape, manager) = (target.kind.shape(), manager(target, apply.manager)?);
        let applied = read(target.kind, apply.body)?;
        let old = if target.part == Part::Status { Some(self.get(target)?) } else { self.get(target).ok() };
        let live = old.as_ref().map_or(&Value::Null, |old| &old.object);
        let owners = self.owners.get(live.uid()).cloned();
        let mut owners = owners.unwrap_or_else(|| Owners::before_first_apply(shape, live));

        let mut object = fields::merge(shape, None, live, &applied);
        let claimed = owners::ownable(fields::claimed(shape, &applied).iter(), target.part);
        for path in owners.claim(&manager, claimed) {
            fields::remove(shape, &mut object, &path);
        }
        let difference = Difference::between(shape, target.part, live, &object);
        let conflicts = owners.conflicts(&manager, &difference);
        if !apply.force && !conflicts.is_empty() {
            return Err(ApiError::field_conflicts(&conflicts));
        }
        owners.note(&manager, difference);

        let is_new = old.is_none();
        let stored = self.write_applied(target, object, old)?;
        if !target.dry_run && self.get(target).is_ok() {
            self.owners.insert(stored.object.uid().to_owned(), owners);
        }
        Ok((stored, is_new))
    }

    /// The owners after a write that is no apply, if they are tracked for this object.
    pub fn owners_after(&self, target: Target, before: &Value, after: &Value) -> Option<Owners> {
        let mut owners = self.owners.get(before.uid()).filter(|_| !target.dry_run)?.clone();
        owners.note(&Manager::Updaters, Difference::between(target.kind.shape(), target.part, before, after));
        Some(owners)
    }
}

fn manager(target: Target, name: Option<&str>) -> Result<Manager> {
    let mut causes = Causes::default();
    if name.is_none() {
        causes.required("fieldManager");
    }
    causes.finish(target.kind, target.name)?;
    Ok(Manager::Applier(name.unwrap_or_default().to_owned(), target.part))
}

fn read(kind: &Kind, body: &[u8]) -> Result<Value> {
    let applied: Value = serde_json::from_slice(body)
        .or_else(|_| serde_saphyr::from_slice(body))
        .map_err(|error| ApiError::bad_request(format!("error decoding YAML: {error}")))?;
    if applied["apiVersion"] != kind.api_version || applied["kind"] != kind.name {
        return Err(ApiError::bad_request(format!(
            "the body must say that it is a {} {}",
            kind.api_version, kind.name
        )));
    }
    if !applied["metadata"]["managedFields"].is_null() {
        return Err(ApiError::bad_request("metadata.managedFields must be nil"));
    }
    let typed = kind.shape().normalize(&mut applied.clone()).map_err(|error| error.to_string());
    typed
        .and_then(|()| fields::check(kind.shape(), &applied))
        .map_err(|why| ApiError::unclassified(format!("failed to create typed patch object: {why}")))?;
    Ok(applied)
}
