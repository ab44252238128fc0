//! Custom resources under their OpenAPI schema: pruning, defaults and validation.

use regex::Regex;
use serde_json::Value;

use crate::kubernetes::error::Causes;
use crate::kubernetes::json::Json;
use crate::kubernetes::kinds::Kind;

/// Makes an object one of this version: it loses the fields that the schema lacks, and gains its defaults.
pub fn convert(kind: &Kind, object: &mut Value) {
    object.set("apiVersion", kind.api_version.as_str());
    conform(&kind.schema, object, true);
}

pub fn validate(kind: &Kind, object: &Value, old: Option<&Value>, causes: &mut Causes) {
    check(&kind.schema, object, old, "", causes);
}

fn is_envelope(key: &str) -> bool {
    matches!(key, "apiVersion" | "kind" | "metadata")
}

fn property<'a>(schema: &'a Value, key: &str) -> Option<&'a Value> {
    schema["properties"].get(key).or(schema.get("additionalProperties").filter(|rest| *rest != false))
}

fn conform(schema: &Value, value: &mut Value, is_resource: bool) {
    let keeps_unknown = schema["x-kubernetes-preserve-unknown-fields"] == true;
    if let Some(items) = schema.get("items") {
        value.items_mut().iter_mut().for_each(|item| conform(items, item, false));
    }
    let Some(map) = value.as_object_mut() else { return };
    let is_resource = is_resource || schema["x-kubernetes-embedded-resource"] == true;
    map.retain(|key, value| match property(schema, key) {
        _ if is_resource && is_envelope(key) => true,
        Some(property) => !value.is_null() || property["nullable"] == true,
        None => keeps_unknown,
    });
    for (key, property) in schema["properties"].entries() {
        if let Some(default) = property.get("default") {
            map.entry(key).or_insert_with(|| default.clone());
        }
    }
    for (key, value) in map.iter_mut().filter(|(key, _)| !(is_resource && is_envelope(key))) {
        if let Some(property) = property(schema, key) {
            conform(property, value, false);
        }
    }
}

fn check(schema: &Value, value: &Value, old: Option<&Value>, path: &str, causes: &mut Causes) {
    // What an update leaves alone is not judged again, so a schema can tighten around stored objects.
    if old == Some(value) || value.is_null() && schema["nullable"] == true {
        return;
    }
    if let Some(expected) = wrong_type(schema, value) {
        causes.wrong_type(path, value, expected);
    }
    if schema.get("enum").is_some_and(|allowed| !allowed.items().contains(value)) {
        causes.unsupported(path, value, schema["enum"].clone());
    }
    check_alternatives(schema, value, path, causes);
    match value {
        Value::Number(_) => check_number(schema, value, path, causes),
        Value::String(text) => check_text(schema, text, path, causes),
        Value::Array(items) => check_list(schema, items, path, causes),
        Value::Object(_) => check_object(schema, value, old, path, causes),
        Value::Null | Value::Bool(_) => {}
    }
}

/// The type that the value should have had.
fn wrong_type<'a>(schema: &'a Value, value: &Value) -> Option<&'a str> {
    if schema["x-kubernetes-int-or-string"] == true {
        return (!value.is_i64() && !value.is_string()).then_some("integer or string");
    }
    let expected = schema["type"].as_str()?;
    let fits = match expected {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64(),
        _ => value.is_number(),
    };
    (!fits).then_some(expected)
}

fn check_alternatives(schema: &Value, value: &Value, path: &str, causes: &mut Causes) {
    let satisfies = |schema: &&Value| {
        let mut causes = Causes::default();
        check(schema, value, None, path, &mut causes);
        causes.is_empty()
    };
    let satisfied = |keyword| schema.get(keyword).map(|list| list.items().iter().filter(satisfies).count());
    schema["allOf"].items().iter().for_each(|part| check(part, value, None, path, causes));
    if satisfied("anyOf") == Some(0) {
        causes.invalid(path, value, "must validate at least one schema (anyOf)");
    }
    if satisfied("oneOf").is_some_and(|count| count != 1) {
        causes.invalid(path, value, "must validate one and only one schema (oneOf)");
    }
    if schema.get("not").filter(satisfies).is_some() {
        causes.invalid(path, value, "must not validate the schema (not)");
    }
}

fn check_number(schema: &Value, value: &Value, path: &str, causes: &mut Causes) {
    let number = value.as_f64().unwrap_or_default();
    for (keyword, exclusive, sign) in
        [("minimum", "exclusiveMinimum", 1.0), ("maximum", "exclusiveMaximum", -1.0)]
    {
        let Some(bound) = schema[keyword].as_f64() else { continue };
        let margin = (number - bound) * sign;
        if margin < 0.0 || margin == 0.0 && schema[exclusive] == true {
            causes.invalid(path, value, format_args!("is beyond the {keyword} of {bound}"));
        }
    }
    if schema["format"] == "int32" && i32::try_from(value.int()).is_err() {
        causes.invalid(path, value, "must fit in 32 bits");
    }
}

fn check_text(schema: &Value, text: &str, path: &str, causes: &mut Causes) {
    check_size(schema, ["minLength", "maxLength"], text.chars().count(), path, causes);
    if let Some(pattern) = schema["pattern"].as_str()
        && Regex::new(pattern).is_ok_and(|pattern| !pattern.is_match(text))
    {
        causes.invalid(path, &text.into(), format_args!("should match '{pattern}'"));
    }
}

fn check_list(schema: &Value, items: &[Value], path: &str, causes: &mut Causes) {
    check_size(schema, ["minItems", "maxItems"], items.len(), path, causes);
    let keys = schema["x-kubernetes-list-map-keys"].items();
    let same = |a: &Value, b: &Value| match schema["x-kubernetes-list-type"].text() {
        "set" => a == b,
        "map" => keys.iter().all(|key| a[key.text()] == b[key.text()]),
        _ => false,
    };
    for (i, item) in items.iter().enumerate() {
        let path = format!("{path}[{i}]");
        check(&schema["items"], item, None, &path, causes);
        if items[..i].iter().any(|earlier| same(earlier, item)) {
            causes.duplicate(path, item);
        }
    }
}

fn check_object(schema: &Value, object: &Value, old: Option<&Value>, path: &str, causes: &mut Causes) {
    let child = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    check_size(schema, ["minProperties", "maxProperties"], object.entries().count(), path, causes);
    for key in schema["required"].items().iter().filter(|key| object.get(key.text()).is_none()) {
        causes.required(child(key.text()));
    }
    for (key, value) in object.entries() {
        if let Some(property) = property(schema, key) {
            check(property, value, old.and_then(|old| old.get(key)), &child(key), causes);
        }
    }
}

fn check_size(schema: &Value, [least, most]: [&str; 2], size: usize, path: &str, causes: &mut Causes) {
    let bound = |keyword| schema[keyword].as_u64().and_then(|bound| usize::try_from(bound).ok());
    for (keyword, broken) in
        [(least, bound(least).is_some_and(|n| size < n)), (most, bound(most).is_some_and(|n| size > n))]
    {
        if broken {
            causes.invalid(path, &size.into(), format_args!("breaks the {keyword} of {}", schema[keyword]));
        }
    }
}
