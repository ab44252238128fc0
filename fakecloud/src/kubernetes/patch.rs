//! JSON, merge and strategic merge patches.

use json_patch::PatchOperation;
use serde_json::{Map, Value};

use super::error::{ApiError, Result};
use super::json::Json;
use super::kinds::{Class, Kind};
use super::shape::{Merge, Shape};

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const DELETE_FROM_LIST: &str = "$deleteFromPrimitiveList/";
const SET_ORDER: &str = "$setElementOrder/";

#[derive(Clone, Copy)]
pub enum PatchType {
    Json,
    Merge,
    Strategic,
}

impl PatchType {
    pub fn of(kind: &Kind, media_type: &str) -> Result<Self> {
        const GENERIC: &str = "application/json-patch+json or application/merge-patch+json";
        match media_type {
            "application/json-patch+json" => Ok(Self::Json),
            "application/merge-patch+json" => Ok(Self::Merge),
            "application/strategic-merge-patch+json" if kind.class != Class::Custom => Ok(Self::Strategic),
            other => Err(ApiError::unsupported_media_type(other, GENERIC)),
        }
    }

    pub fn apply(self, kind: &Kind, object: &mut Value, body: &[u8]) -> Result<()> {
        let malformed = |error| ApiError::bad_request(format!("error decoding patch: {error}"));
        match self {
            Self::Json => {
                let operations: json_patch::Patch = serde_json::from_slice(body).map_err(malformed)?;
                apply_operations(object, &operations)
            }
            Self::Merge => {
                json_patch::merge(object, &Value::Object(serde_json::from_slice(body).map_err(malformed)?));
                Ok(())
            }
            Self::Strategic => {
                merge_map(kind.shape(), object, serde_json::from_slice(body).map_err(malformed)?)
            }
        }
    }
}

fn apply_operations(object: &mut Value, operations: &[PatchOperation]) -> Result<()> {
    // Each copy can double the object, so the real server bounds them too.
    const COPIED_BYTES_MAX: usize = 3 << 20;
    let mut copied = 0;
    for operation in operations {
        if let PatchOperation::Copy(copy) = operation {
            copied += object.pointer(copy.from.as_str()).map_or(0, |source| source.to_string().len());
        }
        if copied > COPIED_BYTES_MAX {
            return Err(ApiError::unprocessable(format!(
                "the patch copies more than {COPIED_BYTES_MAX} bytes"
            )));
        }
        // The "unsafe" variant merely does not undo on failure, and `object` is a copy.
        json_patch::patch_unsafe(object, std::slice::from_ref(operation))
            .map_err(|error| ApiError::unprocessable(format!("the patch does not apply: {error}")))?;
    }
    Ok(())
}

fn merge_value(shape: &Shape, target: &mut Value, patch: Value) -> Result<()> {
    match (shape, patch) {
        (_, Value::Object(patch)) => return merge_map(shape, target, patch),
        (Shape::List(item, merge @ (Merge::Set | Merge::ByKey(_))), Value::Array(patch)) => {
            *target = merge_list(item, *merge, target.items(), patch)?.into();
        }
        (_, patch) => *target = patch,
    }
    Ok(())
}

fn merge_map(shape: &Shape, target: &mut Value, mut patch: Map<String, Value>) -> Result<()> {
    let directive = patch.remove(DIRECTIVE);
    if directive.is_some() || !target.is_object() {
        *target = Map::new().into();
    }
    match directive {
        Some(directive) if directive == "delete" => return Ok(()),
        Some(directive) if directive != "replace" => return Err(unknown_directive(&directive)),
        _ => {}
    }
    if let (Some(kept), Some(map)) = (patch.remove(RETAIN_KEYS), target.as_object_mut()) {
        map.retain(|key, _| kept.lists(key));
    }
    let mut orders = Vec::new();
    // Directives sort before field names, so these see each list as it was.
    for (key, value) in patch {
        if let Some(field) = key.strip_prefix(SET_ORDER) {
            orders.push((field.to_owned(), value, target[field].clone()));
        } else if let Some(field) = key.strip_prefix(DELETE_FROM_LIST) {
            if let Some(Value::Array(items)) = target.get_mut(field) {
                items.retain(|item| !value.items().contains(item));
            }
        } else if value.is_null() {
            target.unset(&key);
        } else if target.get(&key).is_some() || value[DIRECTIVE].is_null() {
            // A directive for a map that is not there is dropped, with all that it holds.
            merge_value(shape.child(&key), &mut target[&key], value)?;
        }
    }
    for (field, order, original) in orders {
        if let (Shape::List(_, merge), Some(Value::Array(items))) =
            (shape.child(&field), target.get_mut(&field))
        {
            *items = arrange(*merge, std::mem::take(items), order.items(), original.items());
        }
    }
    Ok(())
}

fn merge_list(shape: &Shape, merge: Merge, original: &[Value], patch: Vec<Value>) -> Result<Vec<Value>> {
    let (directives, patch): (Vec<_>, Vec<_>) =
        patch.into_iter().partition(|item| !item[DIRECTIVE].is_null());
    let mut original = original.to_vec();
    for item in &directives {
        match item[DIRECTIVE].text() {
            "replace" => return Ok(patch),
            "delete" => {
                require_identity(merge, item)?;
                original.retain(|existing| identity(merge, existing) != identity(merge, item));
            }
            _ => return Err(unknown_directive(&item[DIRECTIVE])),
        }
    }
    if original.is_empty() && directives.is_empty() {
        return Ok(patch);
    }
    let mut merged = original.clone();
    for item in &patch {
        require_identity(merge, item)?;
        match position(merge, &merged, item) {
            Some(index) => merge_value(shape, &mut merged[index], item.clone())?,
            None => merged.push(item.clone()),
        }
    }
    Ok(arrange(merge, merged, &patch, &original))
}

/// Items that `order` names follow it. Each other item goes before those that it preceded in `original`.
fn arrange(merge: Merge, items: Vec<Value>, order: &[Value], original: &[Value]) -> Vec<Value> {
    let (mut named, mut others): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|item| position(merge, order, item).is_some());
    named.sort_by_key(|item| position(merge, order, item));
    others.sort_by_key(|item| position(merge, original, item));
    let mut others = others.into_iter().peekable();
    let mut arranged = Vec::new();
    for item in named {
        let place = position(merge, original, &item);
        while let Some(earlier) = others.next_if(|other| position(merge, original, other) < place) {
            arranged.push(earlier);
        }
        arranged.push(item);
    }
    arranged.extend(others);
    arranged
}

fn identity(merge: Merge, item: &Value) -> &Value {
    match merge {
        Merge::ByKey(key) => &item[key],
        Merge::Set | Merge::Replace => item,
    }
}

fn position(merge: Merge, items: &[Value], wanted: &Value) -> Option<usize> {
    items.iter().position(|item| identity(merge, item) == identity(merge, wanted))
}

fn require_identity(merge: Merge, item: &Value) -> Result<()> {
    match merge {
        Merge::ByKey(key) if item[key].is_null() => {
            Err(ApiError::unclassified(format!("map: {item} does not contain declared merge key: {key}")))
        }
        _ => Ok(()),
    }
}

fn unknown_directive(directive: &Value) -> ApiError {
    ApiError::unclassified(format!("unknown patch type: {directive}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn copies_cannot_double_an_object_without_end() {
        let doubled = |times: usize| {
            let copy = |nth| json!({"op": "copy", "from": "/a", "path": format!("/a/{nth}")});
            let operations: Vec<_> = serde_json::from_value((0..times).map(copy).collect()).unwrap();
            apply_operations(&mut json!({"a": {"text": "x".repeat(1000)}}), &operations).is_ok()
        };
        assert_eq!([doubled(5), doubled(14)], [true, false]);
    }
}
