//! Objects as the rows that `kubectl get` prints.

mod age;
mod builtin;
mod custom;
mod workloads;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::json::Json;
use super::kinds::{Class, Kind};

pub const API_VERSION: &str = "meta.k8s.io/v1";

/// What a row carries beside its cells.
#[derive(Clone, Copy)]
pub enum Include {
    Nothing,
    Metadata,
    Object,
}

struct Column<'a> {
    name: &'a str,
    /// Shown only with `-o wide`.
    is_wide: bool,
    cell: Value,
}

fn column<'a>(name: &'a str, cell: impl Into<Value>) -> Column<'a> {
    Column { name, is_wide: false, cell: cell.into() }
}

fn wide<'a>(name: &'a str, cell: impl Into<Value>) -> Column<'a> {
    Column { is_wide: true, ..column(name, cell) }
}

/// `metadata` is that of the list, or of the one object.
pub fn render<'a>(
    kind: &Kind,
    objects: impl Iterator<Item = &'a Value>,
    metadata: Value,
    include: Include,
    now: Timestamp,
) -> Value {
    let columns = |object| match kind.class {
        Class::Custom => custom::columns(kind, object, now),
        _ => builtin::columns(kind.class, object, now),
    };
    let define = |Column { name, is_wide, cell }| {
        json!({
            "name": name, "type": if cell.is_number() { "integer" } else { "string" },
            // kubectl puts the kind before a cell of this format, when it shows several kinds.
            "format": if name == "Name" { "name" } else { "" },
            "description": "", "priority": u8::from(is_wide),
        })
    };
    let row = |object: &'a Value| {
        let mut row = json!({"cells": columns(object).into_iter().map(|it| it.cell).collect::<Value>()});
        row["object"] = match include {
            Include::Nothing => Value::Null,
            Include::Metadata => {
                json!({"apiVersion": API_VERSION, "kind": "PartialObjectMetadata", "metadata": object["metadata"]})
            }
            Include::Object => object.clone(),
        };
        row
    };
    json!({
        "apiVersion": API_VERSION, "kind": "Table", "metadata": metadata,
        "columnDefinitions": columns(&Value::Null).into_iter().map(define).collect::<Value>(),
        "rows": objects.map(row).collect::<Value>(),
    })
}

/// The items with commas between them, or `fallback` if that leaves nothing.
fn joined(items: impl IntoIterator<Item: AsRef<str>>, fallback: &str) -> String {
    let text = items.into_iter().map(|item| item.as_ref().to_owned()).collect::<Vec<_>>().join(",");
    if text.is_empty() { fallback.into() } else { text }
}

fn or_none(value: &Value) -> String {
    joined([value.text()], "<none>")
}

/// `a=1,b=2`.
fn pairs(labels: &Value) -> String {
    joined(labels.entries().map(|(key, value)| format!("{key}={}", value.text())), "<none>")
}
