//! A resource as JSON. A large cloud has many, so each stays text until somebody looks into it.

use std::any::Any;
use std::ops::Deref;
use std::sync::OnceLock;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::rest;

#[derive(Debug, Deserialize)]
#[serde(from = "Value")]
pub struct Document {
    /// Empty if it began as a tree.
    text: Bytes,
    tree: OnceLock<Box<Value>>,
    row: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Document {
    pub fn of(resource: &impl Serialize) -> Self {
        // A copy has no spare capacity.
        Self {
            text: Bytes::copy_from_slice(&rest::encode(resource)),
            tree: OnceLock::new(),
            row: OnceLock::new(),
        }
    }

    pub(crate) fn text(&self) -> &Bytes {
        &self.text
    }

    /// One that has only this row, and is otherwise `null`.
    pub fn of_row(row: impl Any + Send + Sync) -> Self {
        Self {
            text: Bytes::from_static(b"null"),
            tree: OnceLock::new(),
            row: OnceLock::from(Box::new(row) as Box<dyn Any + Send + Sync>),
        }
    }

    /// Parses it only once, as long as it is always asked for the same type.
    pub fn row<T: DeserializeOwned + Clone + Send + Sync + 'static>(&self) -> serde_json::Result<T> {
        if let Some(row) = self.row.get().and_then(|row| row.downcast_ref::<T>()) {
            return Ok(row.clone());
        }
        let row: T =
            self.tree.get().map_or_else(|| rest::decode(&self.text), |tree| T::deserialize(&**tree))?;
        self.row.get_or_init(|| Box::new(row.clone()));
        Ok(row)
    }
}

impl From<Value> for Document {
    fn from(tree: Value) -> Self {
        Self { text: Bytes::new(), tree: Box::new(tree).into(), row: OnceLock::new() }
    }
}

impl Deref for Document {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.tree.get_or_init(|| rest::decode(&self.text).expect("it was written as JSON"))
    }
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}
