//! The resources of one kind, by id and by age.

use std::borrow::Borrow;
use std::collections::BTreeMap;

pub struct Table<K, R> {
    by_age: BTreeMap<u64, R>,
    serials: BTreeMap<K, u64>,
}

impl<K, R> Default for Table<K, R> {
    fn default() -> Self {
        Self { by_age: BTreeMap::new(), serials: BTreeMap::new() }
    }
}

impl<K: Ord, R> Table<K, R> {
    /// `serial` is unique, and grows with each new resource.
    pub fn insert(&mut self, id: K, serial: u64, resource: R) {
        self.serials.insert(id, serial);
        self.by_age.insert(serial, resource);
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &R> {
        self.by_age.values()
    }

    pub fn get<Q: Ord + ?Sized>(&self, id: &Q) -> Option<&R>
    where
        K: Borrow<Q>,
    {
        self.by_age.get(self.serials.get(id)?)
    }

    pub fn get_mut<Q: Ord + ?Sized>(&mut self, id: &Q) -> Option<&mut R>
    where
        K: Borrow<Q>,
    {
        self.by_age.get_mut(self.serials.get(id)?)
    }

    pub fn remove<Q: Ord + ?Sized>(&mut self, id: &Q) -> Option<R>
    where
        K: Borrow<Q>,
    {
        self.by_age.remove(&self.serials.remove(id)?)
    }
}
