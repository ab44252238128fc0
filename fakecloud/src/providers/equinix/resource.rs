//! What all resources have in common, and their tables.

use serde_json::Value;

use super::error::{ApiError, Result};
use super::state::State;

pub type Table<R> = crate::model::table::Table<String, R>;

pub struct Meta {
    pub id: String,
    pub created_at: String,
    pub updated_at: String,
    /// Orders all resources by age.
    pub serial: u64,
}

pub trait Resource {
    const COLLECTION: &'static str;

    fn meta(&self) -> &Meta;

    /// The resource as a GET shows it.
    fn view(&self, state: &State) -> Value;

    /// The resource as the testbed sees it.
    fn record(&self, state: &State) -> Value {
        self.view(state)
    }
}

impl<R> Table<R> {
    pub fn found(&self, id: &str) -> Result<&R> {
        self.get(id).ok_or(ApiError::NotFound)
    }

    pub fn found_mut(&mut self, id: &str) -> Result<&mut R> {
        self.get_mut(id).ok_or(ApiError::NotFound)
    }

    pub fn take(&mut self, id: &str) -> Result<R> {
        self.remove(id).ok_or(ApiError::NotFound)
    }

    pub fn each<'a>(&'a self, ids: &'a [String]) -> impl Iterator<Item = &'a R> {
        ids.iter().filter_map(|id| self.get(id))
    }

    /// Returns its id.
    pub fn add(&mut self, resource: R) -> String
    where
        R: Resource,
    {
        let id = resource.meta().id.clone();
        self.insert(id.clone(), resource.meta().serial, resource);
        id
    }
}
