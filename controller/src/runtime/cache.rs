//! A watched copy of all objects of one kind. Replies to our own reads and writes feed it too, so a lagging
//! watch never makes it forget what we did.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::StreamExt;
use kube::core::WatchEvent;
use serde_json::Value;
use tokio::time::{Duration, Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::backoff::Backoff;
use super::cluster::{Cluster, Error, List, Part, Selection};
use super::lock::Lock;
use super::moment::Moment;
use super::object::{Meta, Name, Object, Uid, Version};
use super::shared::Shared;

/// A watch that ends sooner than this counts as failed, so that a server that closes each at once is not hammered.
const HEALTHY_WATCH: Duration = Duration::from_secs(1);

/// Told of each change to one object (by UID), as its state before and after.
type Subscriber<T> = Box<dyn Fn(Option<&T>, Option<&T>) + Send + Sync>;
type Witness<T> = Box<dyn Fn(&T) + Send + Sync>;
type Change<T> = (Option<Arc<T>>, Option<Arc<T>>);

pub struct Cache<T> {
    cluster: Arc<Cluster>,
    selection: Selection,
    store: Lock<Store<T>>,
    narrow: Box<dyn Fn(&mut T) + Send + Sync>,
    subscribers: Lock<Vec<Subscriber<T>>>,
    witnesses: Lock<Vec<Witness<T>>>,
    listing: Shared<Version, Error>,
    filled: CancellationToken,
}

impl<T: Object> Cache<T> {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self::within(cluster, Selection::default())
    }

    pub fn within(cluster: Arc<Cluster>, selection: Selection) -> Self {
        Self {
            cluster,
            selection,
            store: Lock::new(Store::new()),
            narrow: Box::new(|_| {}),
            subscribers: Lock::default(),
            witnesses: Lock::default(),
            listing: Shared::default(),
            filled: CancellationToken::new(),
        }
    }

    /// Drops more from what is listed and watched than [`Object::trim`] can, which knows no settings.
    pub fn narrowed_by(self, narrow: impl Fn(&mut T) + Send + Sync + 'static) -> Self {
        Self { narrow: Box::new(narrow), ..self }
    }

    pub fn subscribe(&self, subscriber: impl Fn(Option<&T>, Option<&T>) + Send + Sync + 'static) {
        self.subscribers.lock().push(Box::new(subscriber));
    }

    /// `witness` is told of each deletion that the watch reports, and not of what a new list merely lacks.
    pub fn on_deletion(&self, witness: impl Fn(&T) + Send + Sync + 'static) {
        self.witnesses.lock().push(Box::new(witness));
    }

    /// Waits for the first complete list.
    pub async fn filled(&self) {
        self.filled.cancelled().await;
    }

    pub fn get(&self, uid: &str) -> Option<Arc<T>> {
        self.store.lock().by_uid.get(uid).cloned()
    }

    pub fn named(&self, namespace: &str, name: &str) -> Option<Arc<T>> {
        self.store.lock().by_name.get(&(namespace.into(), name.into())).map(|(object, _)| object.clone())
    }

    /// The objects that pass `wanted`, in order of namespace and name.
    pub fn filter(&self, wanted: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
        self.store.lock().by_name.values().map(|(object, _)| object).filter(|o| wanted(o)).cloned().collect()
    }

    /// Brings the whole cache at least up to the server's state at `since`.
    pub async fn refresh(&self, since: Moment) -> Result<Version, Error> {
        let list = || async {
            let began = Moment::now();
            let list = self.cluster.list_narrowed(&self.selection, &self.narrow).await?;
            let version = list.metadata.version;
            self.change(|store| store.replace(list, began));
            self.filled.cancel();
            Ok(version)
        };
        Ok(**self.listing.get(since, list).await?)
    }

    /// Asks the server whether `object` is still exactly as given, and updates the cache if not.
    pub async fn confirm(&self, object: &T) -> Result<bool, Error> {
        let meta = object.meta();
        let found = self.cluster.find::<T>(&meta.namespace, &meta.name).await?.map(trimmed);
        let current = found.as_ref().map(|found| found.meta()).filter(|found| found.uid == meta.uid);
        let unchanged = current.is_some_and(|current| current.resource_version == meta.resource_version);
        if current.is_none() {
            self.change(|store| store.remove(&meta.uid));
        }
        if let Some(found) = found {
            self.change(|store| store.put(found));
        }
        Ok(unchanged)
    }

    /// If the name is taken, the cache learns by what, for the next attempt.
    pub async fn create(&self, namespace: &str, object: Value) -> Result<Arc<T>, Error> {
        let name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        let created = self.cluster.create(namespace, object).await.map(trimmed);
        let known = match &created {
            Ok(created) => Some(Arc::clone(created)),
            Err(error) if error.already_exists() => self.cluster.find(namespace, &name).await?.map(trimmed),
            Err(_) => None,
        };
        known.into_iter().for_each(|object| self.change(|store| store.put(object)));
        created
    }

    /// Patches exactly this version of `object`. If it is out of date, the cache catches up for the next attempt.
    pub async fn patch(&self, object: &T, part: Part, patch: Value) -> Result<Arc<T>, Error> {
        let patched = self.cluster.patch(object, part, patch).await.map(trimmed);
        match &patched {
            Ok(patched) => self.change(|store| store.put(patched.clone())),
            Err(error) => self.recover(object, error).await,
        }
        patched
    }

    /// Deletes exactly this version of `object`.
    pub async fn delete(&self, object: &T) -> Result<(), Error> {
        let deleted = self.cluster.delete(object).await;
        if let Err(error) = &deleted {
            self.recover(object, error).await;
        }
        deleted
    }

    async fn recover(&self, object: &T, error: &Error) {
        if error.is_stale()
            && let Err(error) = self.confirm(object).await
        {
            tracing::debug!(%error, "could not read again after a conflict");
        }
    }

    /// Lists and watches, without end.
    pub async fn run(&self, backoff: &Backoff) {
        let (mut position, mut failures) = (None, 0);
        loop {
            let began = Instant::now();
            match self.follow(&mut position).await {
                Ok(()) if began.elapsed() >= HEALTHY_WATCH => failures = 0,
                Ok(()) => sleep(backoff.fail(&mut failures)).await,
                Err(error) => {
                    tracing::warn!(%error, kind = T::KIND, "watch failed");
                    position = position.filter(|_| !error.needs_list());
                    sleep(backoff.fail(&mut failures)).await;
                }
            }
        }
    }

    /// Follows one watch from `position`, listing first if there is none.
    async fn follow(&self, position: &mut Option<Version>) -> Result<(), Error> {
        let from = match *position {
            Some(version) => version,
            None => *position.insert(self.refresh(Moment::now()).await?),
        };
        let mut events = self.cluster.watch::<T>(&self.selection, from).await?;
        let mut progressed = false;
        while let Some(event) = events.next().await {
            match event {
                Ok(WatchEvent::Added(mut object) | WatchEvent::Modified(mut object)) => {
                    (self.narrow)(&mut object);
                    *position = Some(object.meta().resource_version);
                    self.change(|store| store.observe(trimmed(object)));
                }
                Ok(WatchEvent::Deleted(object)) => {
                    *position = Some(object.meta().resource_version);
                    self.change(|store| store.observe_deletion(object.meta()));
                    self.witnesses.lock().iter().for_each(|witness| witness(&object));
                }
                Ok(WatchEvent::Bookmark(mark)) => *position = mark.metadata.resource_version.try_into().ok(),
                Ok(WatchEvent::Error(status)) => {
                    tracing::debug!(code = status.code, kind = T::KIND, "watch expired");
                    *position = None;
                    break;
                }
                // A connection that breaks after it has worked is routine.
                Err(error) if progressed && !error.needs_list() => break,
                Err(error) => return Err(error),
            }
            progressed = true;
        }
        Ok(())
    }

    fn change(&self, edit: impl FnOnce(&mut Store<T>)) {
        let changes = {
            let mut store = self.store.lock();
            edit(&mut store);
            std::mem::take(&mut store.changes)
        };
        for subscriber in self.subscribers.lock().iter() {
            changes.iter().for_each(|(old, new)| subscriber(old.as_deref(), new.as_deref()));
        }
    }
}

fn trimmed<T: Object>(mut object: T) -> Arc<T> {
    object.trim();
    Arc::new(object)
}

struct Store<T> {
    /// Each object, and when it was stored.
    by_name: BTreeMap<Name, (Arc<T>, Moment)>,
    by_uid: BTreeMap<Uid, Arc<T>>,
    /// Every change up to this version is in the store; and when that became so.
    complete: (Version, Moment),
    /// What is known to be gone before the watch has said so, and since when. The watch must not bring it back.
    gone: BTreeMap<Uid, Moment>,
    /// Not yet told to the subscribers.
    changes: Vec<Change<T>>,
}

impl<T: Object> Store<T> {
    fn new() -> Self {
        let complete = (Version::default(), Moment::now());
        Self {
            by_name: BTreeMap::new(),
            by_uid: BTreeMap::new(),
            complete,
            gone: BTreeMap::new(),
            changes: Vec::new(),
        }
    }

    /// Stores `object` unless something newer is known, its deletion included.
    fn put(&mut self, object: Arc<T>) {
        let stored = self.by_name.get(&object.meta().full_name()).map(|(old, _)| old.meta().resource_version);
        let is_newer = object.meta().resource_version > stored.unwrap_or_default().max(self.complete.0);
        if is_newer && !self.gone.contains_key(&object.meta().uid) {
            self.insert(object);
        }
    }

    fn observe(&mut self, object: Arc<T>) {
        let version = object.meta().resource_version;
        self.put(object);
        self.advance(version);
    }

    fn observe_deletion(&mut self, meta: &Meta) {
        self.remove(&meta.uid);
        self.gone.remove(&meta.uid);
        self.advance(meta.resource_version);
    }

    fn advance(&mut self, version: Version) {
        if version > self.complete.0 {
            self.complete = (version, Moment::now());
        }
    }

    /// Adopts a full list, except where something newer arrived while it was under way. Anything stored before it
    /// `began` yields even to a lower version, as after a restore of etcd.
    fn replace(&mut self, list: List<T>, began: Moment) {
        let version = list.metadata.version;
        if self.complete.0 > version && self.complete.1 > began {
            return;
        }
        let newer =
            |(object, stored): &(Arc<T>, Moment)| object.meta().resource_version > version && *stored > began;
        let listed: BTreeSet<&Uid> = list.items.iter().map(|item| &item.meta().uid).collect();
        let outdated =
            self.by_name.values().filter(|entry| !newer(entry)).map(|(object, _)| &object.meta().uid);
        let gone: Vec<Uid> = outdated.filter(|uid| !listed.contains(uid)).cloned().collect();
        gone.iter().for_each(|uid| self.remove(uid));
        self.gone.retain(|uid, since| *since > began && listed.contains(uid));
        for item in list.items {
            let keep = self.by_name.get(&item.meta().full_name()).is_some_and(|entry| {
                newer(entry) || entry.0.meta().resource_version == item.meta().resource_version
            });
            if !keep && !self.gone.contains_key(&item.meta().uid) {
                self.insert(Arc::new(item));
            }
        }
        self.complete = (version, Moment::now());
    }

    fn insert(&mut self, object: Arc<T>) {
        let (name, uid) = (object.meta().full_name(), object.meta().uid.clone());
        let namesake = self.by_name.get(&name).map(|(old, _)| old.meta().uid.clone());
        if let Some(replaced) = namesake.filter(|old| *old != uid) {
            self.remove(&replaced);
        }
        self.by_name.insert(name, (object.clone(), Moment::now()));
        let old = self.by_uid.insert(uid, object.clone());
        self.changes.push((old, Some(object)));
    }

    fn remove(&mut self, uid: &str) {
        if let Some(old) = self.by_uid.remove(uid) {
            self.by_name.remove(&old.meta().full_name());
            self.gone.insert(old.meta().uid.clone(), Moment::now());
            self.changes.push((Some(old), None));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::node::Node;

    fn json(uid: &str, version: u32) -> Value {
        json!({"metadata": {"name": "a", "uid": uid, "resourceVersion": version.to_string()}})
    }

    fn node(uid: &str, version: u32) -> Arc<Node> {
        serde_json::from_value(json(uid, version)).unwrap()
    }

    fn list(version: u32, items: &[Value]) -> List<Node> {
        let metadata = json!({"resourceVersion": version.to_string()});
        serde_json::from_value(json!({"metadata": metadata, "items": items})).unwrap()
    }

    fn held(store: &Store<Node>) -> Vec<String> {
        store.by_uid.iter().map(|(uid, node)| format!("{uid}@{}", node.metadata.resource_version)).collect()
    }

    #[test]
    fn a_lagging_watch_does_not_undo_a_reply() {
        let mut store = Store::new();
        store.put(node("new", 9));
        store.observe(node("old", 5));
        store.observe_deletion(&node("old", 6).metadata);
        store.observe(node("new", 7));
        assert_eq!(held(&store), ["new@9"]);
    }

    #[test]
    fn a_late_reply_does_not_revive_a_deleted_object() {
        let mut store = Store::new();
        store.observe(node("x", 5));
        store.observe_deletion(&node("x", 7).metadata);
        store.put(node("x", 6));
        assert!(held(&store).is_empty());
    }

    #[test]
    fn a_lagging_watch_does_not_revive_what_a_read_found_gone() {
        let mut store = Store::new();
        store.put(node("x", 9));
        store.remove("x");
        store.observe(node("x", 5));
        assert!(held(&store).is_empty());
        store.observe_deletion(&node("x", 10).metadata);
        assert!(store.gone.is_empty());
    }

    #[test]
    fn a_list_yields_only_to_what_arrived_while_it_was_under_way() {
        let mut store = Store::new();
        let began = Moment::now();
        store.put(node("x", 9));
        store.replace(list(8, &[]), began);
        assert_eq!(held(&store), ["x@9"]);
        store.replace(list(3, &[json("y", 2)]), Moment::now());
        assert_eq!(held(&store), ["y@2"]);
        assert!(store.changes.iter().any(|(old, new)| old.is_some() && new.is_none()));
    }
}
