//! The little that the runtime needs to know of a Kubernetes object.
//!
//! Programs declare their own types with only the fields they read. That keeps caches small, and makes "nothing
//! that matters has changed" a plain comparison.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub type Uid = Arc<str>;
/// A namespace and a name.
pub type Name = (Arc<str>, Arc<str>);

pub trait Object: DeserializeOwned + Clone + Send + Sync + 'static {
    const API_VERSION: &str = "v1";
    const KIND: &str;
    const PLURAL: &str;

    fn meta(&self) -> &Meta;

    /// Drops what is not worth caching.
    fn trim(&mut self);

    /// The collection's path, in one namespace or, if that is empty, in all.
    fn collection(namespace: &str) -> String {
        let root = if Self::API_VERSION.contains('/') { "apis" } else { "api" };
        match namespace {
            "" => format!("/{root}/{}/{}", Self::API_VERSION, Self::PLURAL),
            _ => format!("/{root}/{}/namespaces/{namespace}/{}", Self::API_VERSION, Self::PLURAL),
        }
    }

    fn path(&self) -> String {
        format!("{}/{}", Self::collection(&self.meta().namespace), self.meta().name)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    pub name: Arc<str>,
    /// Empty for an object without one.
    #[serde(default)]
    pub namespace: Arc<str>,
    pub uid: Uid,
    pub resource_version: Version,
    pub creation_timestamp: Option<jiff::Timestamp>,
    pub deletion_timestamp: Option<jiff::Timestamp>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    #[serde(default)]
    pub finalizers: Vec<String>,
    #[serde(default)]
    pub owner_references: Vec<Owner>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub uid: Uid,
    pub controller: bool,
}

impl Meta {
    pub fn full_name(&self) -> Name {
        (self.namespace.clone(), self.name.clone())
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// `kubectl apply` keeps a copy of the whole object in an annotation.
    pub fn drop_last_applied(&mut self) {
        self.annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
}

impl fmt::Display for Meta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.namespace {
            "" => f.write_str(&self.name),
            namespace => write!(f, "{namespace}/{}", self.name),
        }
    }
}

/// A resource version. Those of one kind are ordered as integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version(u64);

impl TryFrom<String> for Version {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
