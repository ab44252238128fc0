//! The resources of one kind, and which of them a request may read or write.

use std::ops::{Index, IndexMut};

use uuid::Uuid;

use super::error::{ApiError, Result};
use super::resource::Resource;

pub struct Table<R>(crate::model::table::Table<u128, R>);

impl<R> Default for Table<R> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<R: Resource> Table<R> {
    pub fn insert(&mut self, resource: R) -> Uuid {
        let (id, serial) = (resource.meta().uuid, resource.meta().serial);
        self.0.insert(id.as_u128(), serial, resource);
        id
    }

    pub fn remove(&mut self, id: Uuid) -> Option<R> {
        self.0.remove(&id.as_u128())
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &R> {
        self.0.iter()
    }

    pub fn get(&self, id: Uuid) -> Option<&R> {
        self.0.get(&id.as_u128())
    }

    pub fn get_mut(&mut self, id: Uuid) -> Option<&mut R> {
        self.0.get_mut(&id.as_u128())
    }

    /// A resource that is not being deleted.
    pub fn live(&self, id: Uuid) -> Option<&R> {
        self.get(id).filter(|resource| !resource.meta().deleting)
    }

    pub fn readable(&self, id: Uuid) -> Result<&R> {
        self.get(id).ok_or(ApiError::NotFound)
    }

    pub fn writable(&mut self, id: Uuid) -> Result<&mut R> {
        self.get_mut(id).filter(|resource| !resource.meta().deleting).ok_or(ApiError::NotFound)
    }
}

/// For ids that come from the state itself, never from a request.
impl<R: Resource> Index<Uuid> for Table<R> {
    type Output = R;

    fn index(&self, id: Uuid) -> &R {
        self.get(id).expect("a reference is removed with what it names")
    }
}

impl<R: Resource> IndexMut<Uuid> for Table<R> {
    fn index_mut(&mut self, id: Uuid) -> &mut R {
        self.get_mut(id).expect("a reference is removed with what it names")
    }
}
