//! An object as a set of fields that can each have an owner, and how two objects merge.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde_json::{Map, Value};

use crate::kubernetes::json::Json;
use crate::kubernetes::shape::{Merge, Shape};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Field(String),
    /// An item of a list, by its identity.
    Item(String),
}

pub type Path = Vec<Step>;
pub type Paths = BTreeSet<Path>;

/// As the real server writes it in a conflict: `.spec.ports[port=80,protocol="TCP"].name`.
pub fn show(path: &Path) -> String {
    path.iter().fold(String::new(), |mut text, step| {
        _ = match step {
            Step::Field(name) => write!(text, ".{name}"),
            Step::Item(identity) => write!(text, "[{identity}]"),
        };
        text
    })
}

/// How a value is divided among owners.
enum Division<'a> {
    Whole,
    Fields(&'a Map<String, Value>),
    Items(&'a Shape, Merge, &'a [Value]),
}

fn divide<'a>(shape: &'a Shape, step: Option<&Step>, value: &'a Value) -> Division<'a> {
    let is_atomic = match step {
        Some(Step::Field(name)) => name == "selector",
        // An owner reference.
        _ => !matches!(shape.child("uid"), Shape::Any),
    };
    match (shape, value) {
        (Shape::List(item, merge @ (Merge::Set | Merge::ByKey(_))), Value::Array(items)) => {
            Division::Items(item, *merge, items)
        }
        (_, Value::Object(fields)) if !is_atomic => Division::Fields(fields),
        _ => Division::Whole,
    }
}

fn identity(merge: Merge, item: &Value) -> Step {
    Step::Item(match merge {
        // Unlike a strategic merge patch, an apply tells a TCP port from its UDP twin.
        Merge::ByKey(key @ ("port" | "containerPort")) => {
            format!("{key}={},protocol={:?}", item[key], item["protocol"].as_str().unwrap_or("TCP"))
        }
        Merge::ByKey(key) => format!("{key}={}", item[key]),
        Merge::Set | Merge::Replace => format!("={item}"),
    })
}

/// Each field that can be owned, with its value. A map, struct or item that has fields counts too, with none.
pub fn flatten<'a>(shape: &'a Shape, object: &'a Value) -> BTreeMap<Path, Option<&'a Value>> {
    fn walk<'a>(
        shape: &'a Shape,
        value: &'a Value,
        path: Path,
        found: &mut BTreeMap<Path, Option<&'a Value>>,
    ) {
        let below = |step| [&path[..], &[step]].concat();
        match divide(shape, path.last(), value) {
            Division::Whole if value.is_null() => {}
            Division::Whole => drop(found.insert(path, Some(value))),
            Division::Fields(fields) => {
                found.insert(path.clone(), None);
                for (name, value) in fields {
                    walk(shape.child(name), value, below(Step::Field(name.clone())), found);
                }
            }
            Division::Items(shape, merge, items) => {
                for item in items {
                    found.insert(below(identity(merge, item)), None);
                    walk(shape, item, below(identity(merge, item)), found);
                }
            }
        }
    }
    let mut found = BTreeMap::new();
    walk(shape, object, Path::new(), &mut found);
    found
}

/// What a manager owns by applying this: its fields and items, but not the maps and structs around them.
pub fn claimed(shape: &Shape, applied: &Value) -> Paths {
    let is_claimed =
        |(path, value): &(Path, Option<_>)| value.is_some() || matches!(path.last(), Some(Step::Item(_)));
    flatten(shape, applied).into_iter().filter(is_claimed).map(|(path, _)| path).collect()
}

pub fn merge(shape: &Shape, step: Option<&Step>, live: &Value, applied: &Value) -> Value {
    match divide(shape, step, applied) {
        Division::Whole if applied.is_null() => live.clone(),
        Division::Whole => applied.clone(),
        Division::Fields(fields) => {
            let mut merged = live.as_object().cloned().unwrap_or_default();
            for (name, value) in fields {
                let step = Step::Field(name.clone());
                merged.insert(name.clone(), merge(shape.child(name), Some(&step), &live[name], value));
            }
            merged.into()
        }
        Division::Items(shape, by, items) => merge_items(shape, by, live.items(), items).into(),
    }
}

/// Applied items keep the applied order, and the others their place among them.
fn merge_items(shape: &Shape, by: Merge, live: &[Value], applied: &[Value]) -> Vec<Value> {
    let namesake =
        |items: &[Value], item: &Value| items.iter().position(|it| identity(by, it) == identity(by, item));
    let merged = |item: &Value| {
        let before = namesake(live, item).map_or(&Value::Null, |index| &live[index]);
        merge(shape, Some(&identity(by, item)), before, item)
    };
    let (mut result, mut waiting) = (Vec::new(), applied);
    for item in live {
        let next_shared = waiting.iter().position(|it| namesake(live, it).is_some());
        if namesake(applied, item).is_none() {
            result.push(item.clone());
        } else if let Some(index) = next_shared.filter(|index| namesake(waiting, item) == Some(*index)) {
            result.extend(waiting[..=index].iter().map(merged));
            waiting = &waiting[index + 1..];
        }
    }
    result.extend(waiting.iter().map(merged));
    result
}

pub fn remove(shape: &Shape, value: &mut Value, path: &[Step]) {
    match (path, shape, value) {
        ([Step::Field(name)], _, value) => value.unset(name),
        ([Step::Field(name), rest @ ..], _, Value::Object(fields)) => {
            fields.get_mut(name).into_iter().for_each(|field| remove(shape.child(name), field, rest));
        }
        ([step], Shape::List(_, by), Value::Array(items)) => {
            items.retain(|item| identity(*by, item) != *step)
        }
        ([step, rest @ ..], Shape::List(shape, by), Value::Array(items)) => {
            let named = items.iter_mut().filter(|item| identity(*by, item) == *step);
            named.for_each(|item| remove(shape, item, rest));
        }
        _ => {}
    }
}

/// Other writes drop an unknown field and take the last of two namesakes. An apply refuses both.
pub fn check(shape: &Shape, value: &Value) -> Result<(), String> {
    if let (Shape::List(_, by @ (Merge::Set | Merge::ByKey(_))), items) = (shape, value.items()) {
        let identities: BTreeSet<_> = items.iter().map(|item| identity(*by, item)).collect();
        if identities.len() < items.len() {
            return Err("a list has duplicate entries for one key".into());
        }
    }
    match shape {
        Shape::List(shape, _) => value.items().iter().try_for_each(|item| check(shape, item)),
        Shape::Struct(_) => value.entries().try_for_each(|(name, field)| match shape.child(name) {
            Shape::Any => Err(format!("{name}: field not declared in schema")),
            shape => check(shape, field),
        }),
        _ => Ok(()),
    }
}
