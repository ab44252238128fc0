//! What all resources have in common, in the state and on the wire.

use std::collections::BTreeMap;

use serde::Serialize;
use uuid::Uuid;

use super::state::State;

pub type Tags = BTreeMap<String, String>;

#[derive(Serialize)]
pub struct Meta {
    pub uuid: Uuid,
    pub created_at: String,
    pub tags: Tags,
    /// Orders all resources by age.
    #[serde(skip)]
    pub serial: u64,
    /// The path from the origin, starting with `/v1`.
    #[serde(skip)]
    pub path: String,
    /// A delete was accepted and has yet to take effect. The resource can be read, but not written or referred to.
    #[serde(skip)]
    pub deleting: bool,
}

impl Meta {
    pub fn href(&self, origin: &str) -> String {
        [origin, &self.path].concat()
    }

    pub fn stub<'a>(&self, name: &'a str, origin: &str) -> Stub<'a> {
        Stub { href: self.href(origin), uuid: self.uuid, name }
    }
}

/// How one resource shows another.
#[derive(Serialize)]
pub struct Stub<'a> {
    pub href: String,
    pub uuid: Uuid,
    pub name: &'a str,
}

/// A resource's own fields, with its href and what is worked out on each read.
#[derive(Serialize)]
pub struct View<'a, Own, Derived> {
    href: String,
    #[serde(flatten)]
    meta: &'a Meta,
    #[serde(flatten)]
    own: &'a Own,
    #[serde(flatten)]
    derived: Derived,
}

impl<'a, Own: Resource, Derived> View<'a, Own, Derived> {
    pub fn new(own: &'a Own, origin: &str, derived: Derived) -> Self {
        Self { href: own.meta().href(origin), meta: own.meta(), own, derived }
    }
}

pub trait Resource {
    const COLLECTION: &'static str;

    fn meta(&self) -> &Meta;

    /// The last segment of the resource's path.
    fn id(&self) -> &str {
        self.meta().path.rsplit('/').next().unwrap_or_default()
    }

    /// The resource as a GET shows it.
    fn view(&self, state: &State, origin: &str) -> impl Serialize;
}
