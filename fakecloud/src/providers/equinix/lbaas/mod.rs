//! The API of managed load balancers. A balancer has ports, a port has pools, and a pool has origins.
//!
//! Pools belong to the project: ports may share one, and it outlives them.

pub mod balancers;
pub mod origins;
pub mod pools;
pub mod ports;

use axum::response::Response;
use serde_json::{Value, json};

use super::call::{not_blank, ok};
use super::error::{Result, invalid};
use super::resource::{Meta, Table};

/// A list of ids in a request, where `null` is none.
type Ids = Option<Vec<String>>;

/// Adds the fields that every object has.
fn with_identity(meta: &Meta, name: &str, mut view: Value) -> Value {
    let fields = [
        ("id", &*meta.id),
        ("name", name),
        ("created_at", &meta.created_at),
        ("updated_at", &meta.updated_at),
    ];
    for (key, value) in fields {
        view[key] = value.into();
    }
    view
}

/// The reply to a create or a delete, which says nothing more about the object.
fn done(id: &str) -> Result<Response> {
    ok(json!({ "id": id, "version": "v1", "status": 200 }))
}

fn new_name(name: Option<String>) -> Result<Option<String>> {
    name.map(|name| not_blank("name", name)).transpose()
}

/// The ids without repeats, each of which must be in the table.
fn existing<R>(table: &Table<R>, field: &str, ids: Ids) -> Result<Vec<String>> {
    let mut known = Vec::new();
    for id in ids.into_iter().flatten() {
        if table.get(&id).is_none() {
            return Err(invalid(format!("{field}: {id} does not exist")));
        }
        if !known.contains(&id) {
            known.push(id);
        }
    }
    Ok(known)
}

/// Those of `held` that a patch removes, by naming them or by clearing all.
fn removed(held: &[String], named: Ids, clear: Option<bool>) -> Vec<String> {
    let named = named.unwrap_or_default();
    held.iter().filter(|id| clear == Some(true) || named.contains(id)).cloned().collect()
}
