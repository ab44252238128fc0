//! `fieldValidation=Strict`, kubectl's default: a field that would vanish is an error.

use serde_json::Value;

use super::json::Json;
use super::kinds::{Class, Kind};
use super::rules::schema;
use super::shape::Shape;

/// Fields of the real types that mean nothing here.
const NOT_KEPT: [&str; 10] = [
    "metadata.managedFields",
    "metadata.selfLink",
    "spec.configSource",
    "spec.externalID",
    "spec.preferredHolder",
    "spec.strategy",
    "spec.template.metadata.managedFields",
    "spec.template.metadata.selfLink",
    "status.config",
    "status.nodeInfo.swap",
];

pub fn check(kind: &Kind, object: &Value) -> Result<(), String> {
    let unknown =
        Vec::from_iter(unknown_fields(kind, object).iter().map(|path| format!("unknown field {path:?}")));
    if unknown.is_empty() { Ok(()) } else { Err(format!("strict decoding error: {}", unknown.join(", "))) }
}

pub fn unknown_fields(kind: &Kind, object: &Value) -> Vec<String> {
    let mut unknown = Vec::new();
    outside_shape(kind.shape(), object, "", &mut unknown);
    if kind.class == Class::Custom {
        let mut pruned = object.clone();
        schema::convert(kind, &mut pruned);
        lost(object, &pruned, "", &mut unknown);
    }
    let unknown = unknown.iter().map(|path| path.trim_start_matches('.'));
    unknown.filter(|path| !NOT_KEPT.contains(path)).map(String::from).collect()
}

fn outside_shape(shape: &Shape, value: &Value, path: &str, unknown: &mut Vec<String>) {
    if let Shape::List(shape, _) = shape {
        for (index, item) in value.items().iter().enumerate() {
            outside_shape(shape, item, &format!("{path}[{index}]"), unknown);
        }
    }
    for (key, field) in value.entries() {
        match (shape, shape.child(key)) {
            (Shape::Struct(_), Shape::Any) => unknown.push(format!("{path}.{key}")),
            (_, Shape::Any) => {}
            (_, child) => outside_shape(child, field, &format!("{path}.{key}"), unknown),
        }
    }
}

fn lost(written: &Value, kept: &Value, path: &str, unknown: &mut Vec<String>) {
    for (index, item) in written.items().iter().enumerate() {
        lost(item, &kept[index], &format!("{path}[{index}]"), unknown);
    }
    for (key, field) in written.entries().filter(|(_, field)| !field.is_null()) {
        match kept.get(key) {
            Some(kept) => lost(field, kept, &format!("{path}.{key}"), unknown),
            None => unknown.push(format!("{path}.{key}")),
        }
    }
}
