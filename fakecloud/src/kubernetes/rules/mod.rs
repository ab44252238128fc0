//! What each kind does to an object on its way in: defaults, then preparation, then validation.
//!
//! Objects arrive here normalised by their shape, so each known field is absent or of the right type.

mod data;
pub mod definition;
mod endpoints;
pub mod metadata;
pub mod names;
mod node;
pub mod schema;
pub mod service;

use serde_json::{Value, json};

use super::error::Causes;
use super::json::Json;
use super::kinds::{Class, Kind};

/// The part of an object that a request writes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Main,
    Status,
}

pub fn set_defaults(kind: &Kind, object: &mut Value) {
    match kind.class {
        Class::Service => service::set_defaults(object),
        Class::Node => node::set_defaults(object),
        Class::Endpoints => endpoints::set_defaults(object),
        Class::EndpointSlice => endpoints::set_slice_defaults(object),
        Class::Secret => data::set_secret_defaults(object),
        Class::Deployment | Class::DaemonSet | Class::Replicated => {
            set_workload_defaults(kind, &mut object["spec"])
        }
        Class::Definition => definition::set_defaults(object),
        Class::Custom => schema::convert(kind, object),
        _ => {}
    }
}

fn set_workload_defaults(kind: &Kind, spec: &mut Value) {
    if kind.has_scale() {
        spec.set_default("replicas", 1);
    }
    if matches!(kind.name.as_str(), "StatefulSet" | "DaemonSet") {
        spec["updateStrategy"].set_default("type", "RollingUpdate");
    }
}

/// Discards what the request may not write, and fills in what the server owns.
pub fn prepare(kind: &Kind, part: Part, object: &mut Value, old: Option<&Value>) {
    match (old, part) {
        (None, _) => reset_status(kind, object),
        (Some(old), Part::Main) => {
            if kind.has_status {
                object.copy_from(old, "status");
            }
            let is_relabelled_slice = kind.class == Class::EndpointSlice
                && object["metadata"]["labels"] != old["metadata"]["labels"];
            if kind.has_generation() && (is_relabelled_slice || !content(object).eq(content(old))) {
                metadata::bump_generation(object);
            }
        }
        (Some(old), Part::Status) if kind.class == Class::Custom => {
            let written = std::mem::replace(object, old.clone());
            object.copy_from(&written, "status");
        }
        (Some(old), Part::Status) => object.copy_from(old, "spec"),
    }
    match kind.class {
        Class::Namespace => prepare_namespace(object, old),
        Class::Definition => definition::establish(object),
        _ => {}
    }
}

pub fn validate(kind: &Kind, part: Part, object: &Value, old: Option<&Value>, causes: &mut Causes) {
    metadata::validate(kind, object, old, causes);
    match (kind.class, part) {
        (Class::Service, Part::Main) => service::validate(object, old, causes),
        (Class::Service, Part::Status) => service::validate_status(object, causes),
        (Class::Node, _) => node::validate(object, old, causes),
        (Class::Endpoints, _) => endpoints::validate(object, causes),
        (Class::EndpointSlice, _) => endpoints::validate_slice(object, old, causes),
        (Class::ConfigMap | Class::Secret, _) => data::validate(object, old, causes),
        (Class::Event, _) => validate_event(object, causes),
        (Class::Lease, _) => validate_lease(&object["spec"], causes),
        (Class::Definition, _) => definition::validate(object, old, causes),
        (Class::Custom, _) => schema::validate(kind, object, old, causes),
        _ => {}
    }
}

pub fn begin_deletion(kind: &Kind, object: &mut Value) {
    match kind.class {
        Class::Namespace => {
            object["status"].set("phase", "Terminating");
            object["metadata"].unset("deletionGracePeriodSeconds");
        }
        Class::Definition => {
            let cleanup = Value::from(definition::CLEANUP_FINALIZER);
            let finalizers = [object.finalizers(), &[cleanup]].concat();
            object["metadata"].set("finalizers", finalizers);
        }
        _ => {}
    }
}

/// Whether a finalizer keeps the object from going.
pub fn is_held(kind: &Kind, object: &Value) -> bool {
    !object.finalizers().is_empty()
        || kind.class == Class::Namespace && object["spec"]["finalizers"].is_array()
}

/// The fields whose change makes a new generation.
fn content(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.entries().filter(|(key, _)| *key != "metadata")
}

fn reset_status(kind: &Kind, object: &mut Value) {
    let status = match kind.class {
        // A kubelet registers its Node with the status filled in.
        Class::Node => return,
        _ if !kind.has_status => return,
        Class::Service => json!({"loadBalancer": {}}),
        Class::Namespace => json!({"phase": "Active"}),
        Class::Pod => json!({"phase": "Pending"}),
        Class::Custom => Value::Null,
        _ => json!({}),
    };
    object.set("status", status);
    if kind.class == Class::Custom {
        schema::convert(kind, object);
    }
}

fn prepare_namespace(object: &mut Value, old: Option<&Value>) {
    object.set("spec", old.map_or_else(|| json!({"finalizers": ["kubernetes"]}), |old| old["spec"].clone()));
    let name = object.name().to_owned();
    object["metadata"]["labels"].set("kubernetes.io/metadata.name", name);
}

fn validate_event(event: &Value, causes: &mut Causes) {
    let involved = &event["involvedObject"]["namespace"];
    if event["eventTime"].is_null() {
        if involved.as_str().unwrap_or("default") != event.namespace() {
            causes.invalid("involvedObject.namespace", involved, "does not match event.namespace");
        }
        return;
    }
    for field in ["reportingComponent", "reportingInstance", "action", "reason"] {
        if event[field].text().is_empty() {
            causes.required(field);
        }
    }
}

fn validate_lease(spec: &Value, causes: &mut Causes) {
    for (field, least) in [("leaseDurationSeconds", 1), ("leaseTransitions", 0)] {
        if spec[field].as_i64().is_some_and(|number| number < least) {
            causes.invalid(
                format_args!("spec.{field}"),
                &spec[field],
                format_args!("must be at least {least}"),
            );
        }
    }
}
