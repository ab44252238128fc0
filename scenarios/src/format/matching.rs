//! Partial matching of JSON, as `matches` asks for it.

use std::fmt;

use serde_json::{Map, Value};

use super::yaml::Out;

pub const NOT: &str = "$not";
pub const EXACTLY: &str = "$exactly";

/// Where a value first departs from a pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    path: Vec<String>,
    expected: String,
    found: Value,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "at {}: ", self.path.join("."))?;
        }
        write!(f, "expected {}, found {}", self.expected, show(&self.found))
    }
}

impl std::error::Error for Mismatch {}

pub fn matches(pattern: &Value, actual: &Value) -> Result<(), Mismatch> {
    if holds(pattern, actual) { Ok(()) } else { Err(explain(pattern, actual, Vec::new())) }
}

enum Pattern<'a> {
    Not(&'a Value),
    List { items: &'a [Value], exact: bool },
    Map(&'a Map<String, Value>),
    Equal(&'a Value),
}

impl<'a> Pattern<'a> {
    fn of(value: &'a Value) -> Self {
        match value {
            Value::Array(items) => Self::List { items, exact: items.is_empty() },
            Value::Object(map) => match (map.get(NOT), map.get(EXACTLY)) {
                (Some(inner), _) => Self::Not(inner),
                (_, Some(Value::Array(items))) => Self::List { items, exact: true },
                _ => Self::Map(map),
            },
            scalar => Self::Equal(scalar),
        }
    }
}

/// Kubernetes leaves out empty lists and maps, so a missing one counts as empty.
fn holds(pattern: &Value, actual: &Value) -> bool {
    match (Pattern::of(pattern), actual) {
        (Pattern::Not(inner), _) => !holds(inner, actual),
        (Pattern::List { items, .. }, Value::Null) => items.is_empty(),
        (Pattern::List { items, exact }, Value::Array(found)) => {
            (!exact || items.len() == found.len()) && first_unpaired(items, found).is_none()
        }
        (Pattern::Map(map), Value::Object(_) | Value::Null) => {
            map.iter().all(|(key, inner)| holds(inner, &actual[key]))
        }
        (Pattern::Equal(Value::Number(a)), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Pattern::Equal(expected), _) => expected == actual,
        _ => false,
    }
}

/// Gives each pattern an item of its own, moving earlier patterns to other items where that makes room.
fn first_unpaired<'a>(patterns: &'a [Value], items: &[Value]) -> Option<&'a Value> {
    fn pair<'a>(
        pattern: &'a Value,
        items: &[Value],
        takers: &mut [Option<&'a Value>],
        tried: &mut [bool],
    ) -> bool {
        let free = (0..items.len()).find(|&index| takers[index].is_none() && holds(pattern, &items[index]));
        let index = free.or_else(|| {
            (0..items.len()).find(|&index| {
                if tried[index] || !holds(pattern, &items[index]) {
                    return false;
                }
                tried[index] = true;
                takers[index].is_none_or(|taker| pair(taker, items, takers, tried))
            })
        });
        index.inspect(|&index| takers[index] = Some(pattern)).is_some()
    }
    let mut takers = vec![None; items.len()];
    patterns.iter().find(|pattern| !pair(pattern, items, &mut takers, &mut vec![false; items.len()]))
}

fn explain(pattern: &Value, actual: &Value, mut path: Vec<String>) -> Mismatch {
    let expected = match (Pattern::of(pattern), actual) {
        (Pattern::Map(map), Value::Object(_) | Value::Null) => {
            if let Some((key, inner)) = map.iter().find(|(key, inner)| !holds(inner, &actual[*key])) {
                path.push(key.clone());
                return explain(inner, &actual[key], path);
            }
            show(pattern)
        }
        (Pattern::Not(Value::Null), _) => "a value".to_owned(),
        (Pattern::Not(inner), _) => format!("anything but {}", show(inner)),
        (Pattern::List { items, .. }, Value::Array(found)) => match first_unpaired(items, found) {
            Some(item) => format!("an item that matches {}", show(item)),
            None => format!("exactly {}", Out::of(items)),
        },
        _ => show(pattern),
    };
    Mismatch { path, expected, found: actual.clone() }
}

fn show(value: &Value) -> String {
    const LONGEST: usize = 400;
    if value.is_null() {
        return "nothing".to_owned();
    }
    let text = Out::of(value).to_string();
    if text.len() > LONGEST { format!("{}...", &text[..text.floor_char_boundary(LONGEST)]) } else { text }
}
