//! The rules for `metadata`, which all kinds share.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde_json::Value;
use uuid::Uuid;

use super::names::{self, DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, PATH_SEGMENT, QUALIFIED_NAME};
use crate::kubernetes::cluster::Target;
use crate::kubernetes::error::{ApiError, Causes, Result};
use crate::kubernetes::json::Json;
use crate::kubernetes::kinds::{Class, Kind};

const ANNOTATIONS_BYTES_MAX: usize = 256 * 1024;
const STANDARD_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

/// Fills in the type and namespace from the request's path, and refuses an object that contradicts it.
pub fn match_path(target: Target, object: &mut Value) -> Result<()> {
    let kind = target.kind;
    let agree = |parent: &mut Value, field: &str, expected: &str| {
        let Some(found) = parent.get(field) else {
            parent.set(field, expected);
            return Ok(());
        };
        if found == expected {
            return Ok(());
        }
        Err(ApiError::bad_request(format!(
            "the object's {field} ({found}) does not match the URL's ({expected:?})"
        )))
    };
    if kind.class == Class::Custom && (object["kind"].is_null() || object["apiVersion"].is_null()) {
        return Err(ApiError::bad_request("a custom resource must state its apiVersion and kind"));
    }
    agree(object, "apiVersion", &kind.api_version)?;
    agree(object, "kind", &kind.name)?;
    if !target.name.is_empty() && object.name() != target.name {
        let (found, expected) = (object.name(), target.name);
        return Err(ApiError::bad_request(format!(
            "the name of the object ({found}) does not match the name on the URL ({expected})"
        )));
    }
    if kind.namespaced {
        return agree(&mut object["metadata"], "namespace", target.namespace);
    }
    object["metadata"].unset("namespace");
    Ok(())
}

pub fn generate_name(prefix: &str, rng: &mut ChaCha8Rng) -> String {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let suffix = (0..5).map(|_| char::from(ALPHABET[rng.random_range(0..ALPHABET.len())]));
    prefix.chars().take(58).chain(suffix).collect()
}

pub fn initialize(kind: &Kind, object: &mut Value, uid: Uuid, now: String) {
    let metadata = &mut object["metadata"];
    metadata.set("uid", uid.to_string());
    metadata.set("creationTimestamp", now);
    metadata.unset("deletionTimestamp");
    metadata.unset("deletionGracePeriodSeconds");
    if kind.has_generation() {
        metadata.set("generation", 1);
    }
}

/// Carries over what a client cannot change or may leave out.
pub fn inherit(object: &mut Value, old: &Value) {
    let (metadata, old) = (&mut object["metadata"], &old["metadata"]);
    for field in ["resourceVersion", "generation", "creationTimestamp"] {
        metadata.copy_from(old, field);
    }
    if old["deletionTimestamp"].is_string() {
        metadata.copy_from(old, "deletionTimestamp");
    }
    for field in ["uid", "deletionGracePeriodSeconds"] {
        if metadata.get(field).is_none() {
            metadata.copy_from(old, field);
        }
    }
}

pub fn mark_terminating(object: &mut Value, now: String) {
    object["metadata"].set("deletionTimestamp", now);
    object["metadata"].set("deletionGracePeriodSeconds", 0);
    bump_generation(object);
}

pub fn bump_generation(object: &mut Value) {
    if let Some(generation) = object["metadata"]["generation"].as_i64() {
        object["metadata"].set("generation", generation.saturating_add(1));
    }
}

pub fn validate(kind: &Kind, object: &Value, old: Option<&Value>, causes: &mut Causes) {
    let metadata = &object["metadata"];
    match old {
        None => validate_name(kind, &metadata["name"], causes),
        Some(old) => validate_change(object, old, causes),
    }
    names::check_labels("metadata.labels", &metadata["labels"], causes);
    validate_annotations(&metadata["annotations"], causes);
    validate_owners(&metadata["ownerReferences"], causes);
    for (i, finalizer) in metadata["finalizers"].items().iter().enumerate() {
        QUALIFIED_NAME.check("metadata.finalizers", finalizer, causes);
        let name = finalizer.text();
        if kind.group.is_empty() && !name.contains('/') && !STANDARD_FINALIZERS.contains(&name) {
            let why = "name is neither a standard finalizer name nor is it fully qualified";
            causes.invalid(format_args!("metadata.finalizers[{i}]"), finalizer, why);
        }
    }
}

fn validate_name(kind: &Kind, name: &Value, causes: &mut Causes) {
    let form = match kind.class {
        Class::Service => DNS_1035_LABEL,
        Class::Namespace => DNS_LABEL,
        Class::Event | Class::Opaque => PATH_SEGMENT,
        _ => DNS_SUBDOMAIN,
    };
    form.check("metadata.name", name, causes);
    if name.is_null() {
        causes.required("metadata.name");
    }
}

fn validate_change(object: &Value, old: &Value, causes: &mut Causes) {
    let (after, before) = (&object["metadata"], &old["metadata"]);
    for field in ["uid", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        let value = &after[field];
        if *value != before[field] {
            causes.invalid(format_args!("metadata.{field}"), value, "field is immutable");
        }
    }
    if old.is_terminating() && object.finalizers().iter().any(|name| !old.finalizers().contains(name)) {
        causes.forbidden(
            "metadata.finalizers",
            "no new finalizers can be added if the object is being deleted",
        );
    }
}

fn validate_annotations(annotations: &Value, causes: &mut Causes) {
    let mut bytes = 0;
    for (key, value) in annotations.entries() {
        QUALIFIED_NAME.check_text("metadata.annotations", &key.to_ascii_lowercase(), causes);
        bytes += key.len() + value.text().len();
    }
    if bytes > ANNOTATIONS_BYTES_MAX {
        causes.too_long("metadata.annotations", ANNOTATIONS_BYTES_MAX);
    }
}

fn validate_owners(owners: &Value, causes: &mut Causes) {
    for owner in owners.items() {
        for field in ["apiVersion", "kind", "name", "uid"].into_iter().filter(|field| owner[field] == "") {
            causes.invalid(
                format_args!("metadata.ownerReferences.{field}"),
                &owner[field],
                "must not be empty",
            );
        }
    }
    if owners.items().iter().filter(|owner| owner["controller"] == true).count() > 1 {
        causes.invalid(
            "metadata.ownerReferences",
            owners,
            "only one reference can have controller set to true",
        );
    }
}
