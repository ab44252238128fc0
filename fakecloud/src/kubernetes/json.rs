//! Access to JSON trees in Go's manner, where an absent field reads as its zero value.

use serde_json::Value;

pub trait Json {
    fn text(&self) -> &str;
    fn int(&self) -> i64;
    fn items(&self) -> &[Value];
    fn items_mut(&mut self) -> &mut [Value];
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// Sets a field, or removes it if `value` is null.
    fn set(&mut self, key: &str, value: impl Into<Value>);
    fn set_default(&mut self, key: &str, value: impl Into<Value>);
    fn unset(&mut self, key: &str);
    fn copy_from(&mut self, source: &Value, key: &str);
    fn lists(&self, item: &str) -> bool;

    fn name(&self) -> &str;
    fn namespace(&self) -> &str;
    fn uid(&self) -> &str;
    fn finalizers(&self) -> &[Value];
    fn owners(&self) -> &[Value];
    fn is_terminating(&self) -> bool;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn int(&self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn items_mut(&mut self) -> &mut [Value] {
        self.as_array_mut().map_or(&mut [], Vec::as_mut_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => self.unset(key),
            value if self.is_object() || self.is_null() => self[key] = value,
            _ => {}
        }
    }

    fn set_default(&mut self, key: &str, value: impl Into<Value>) {
        if self.get(key).is_none() {
            self.set(key, value);
        }
    }

    fn unset(&mut self, key: &str) {
        if let Some(map) = self.as_object_mut() {
            map.remove(key);
        }
    }

    fn copy_from(&mut self, source: &Value, key: &str) {
        if self.get(key) != source.get(key) {
            self.set(key, source[key].clone());
        }
    }

    fn lists(&self, item: &str) -> bool {
        self.items().iter().any(|listed| listed == item)
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn namespace(&self) -> &str {
        self["metadata"]["namespace"].text()
    }

    fn uid(&self) -> &str {
        self["metadata"]["uid"].text()
    }

    fn finalizers(&self) -> &[Value] {
        self["metadata"]["finalizers"].items()
    }

    fn owners(&self) -> &[Value] {
        self["metadata"]["ownerReferences"].items()
    }

    fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }
}

/// The items of a list field, without creating the field as indexing would.
pub fn each_mut<'a>(parent: &'a mut Value, key: &str) -> &'a mut [Value] {
    parent.get_mut(key).map_or(&mut [], Json::items_mut)
}

/// A list as a field's value: null, and so absent, if it is empty.
pub fn list_or_null(items: Vec<Value>) -> Value {
    if items.is_empty() { Value::Null } else { Value::Array(items) }
}
