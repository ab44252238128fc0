//! Objects by resource and key, their recent history, and who is watching.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::Value;
use tokio::sync::mpsc;

use super::error::{ApiError, Result};
use super::json::Json;
use super::selector::Filter;
use super::{ObjectChange, Observer};

/// Changes kept per resource. A watch or a paged list that needs older ones gets a 410.
const HISTORY_MAX: usize = 1024;
/// A watcher that falls this far behind is cut off, and has to resume or list again.
const WATCH_BACKLOG_MAX: usize = 65_536;

/// `namespace/name`, which sorts as etcd's keys do.
pub fn key(namespace: &str, name: &str) -> String {
    [namespace, name].join("/")
}

/// One version of an object. However often it is sent, it is encoded once.
pub struct Stored {
    pub object: Arc<Value>,
    encoded: OnceLock<Bytes>,
}

impl Stored {
    pub fn new(object: Value) -> Arc<Self> {
        Arc::new(Self { object: Arc::new(object), encoded: OnceLock::new() })
    }

    pub fn encoded(&self) -> &Bytes {
        self.encoded.get_or_init(|| crate::model::rest::encode(&self.object).into())
    }

    fn at_revision(mut object: Value, revision: u64) -> Arc<Self> {
        object["metadata"].set("resourceVersion", revision.to_string());
        Self::new(object)
    }
}

pub struct WatchEvent {
    pub action: &'static str,
    pub object: Arc<Stored>,
}

struct Change {
    revision: u64,
    key: String,
    before: Option<Arc<Stored>>,
    after: Option<Arc<Stored>>,
}

impl Change {
    /// An object that enters or leaves a watch's selection looks added or deleted to it.
    fn seen_through(&self, filter: &Filter) -> Option<WatchEvent> {
        let selected = |stored: &&Arc<Stored>| filter.matches(&stored.object);
        let (action, object) =
            match (self.before.as_ref().filter(selected), self.after.as_ref().filter(selected)) {
                (None, None) => return None,
                (None, Some(after)) => ("ADDED", after.clone()),
                (Some(_), Some(after)) => ("MODIFIED", after.clone()),
                (Some(before), None) => {
                    ("DELETED", Stored::at_revision(Value::clone(&before.object), self.revision))
                }
            };
        Some(WatchEvent { action, object })
    }
}

struct Watcher {
    filter: Filter,
    events: mpsc::Sender<WatchEvent>,
}

pub type Objects = BTreeMap<String, Arc<Stored>>;

#[derive(Default)]
struct Table {
    objects: Objects,
    history: VecDeque<Change>,
    /// The newest revision that has left the history.
    compacted: u64,
    watchers: Vec<Watcher>,
}

impl Table {
    fn record(&mut self, change: Change) {
        self.watchers.retain(|watcher| match change.seen_through(&watcher.filter) {
            Some(event) => watcher.events.try_send(event).is_ok(),
            None => true,
        });
        self.history.push_back(change);
        if self.history.len() > HISTORY_MAX
            && let Some(oldest) = self.history.pop_front()
        {
            self.compacted = oldest.revision;
        }
    }

    fn changes_after(&self, revision: u64) -> Result<impl DoubleEndedIterator<Item = &Change>> {
        if revision < self.compacted {
            return Err(ApiError::expired(format!(
                "too old resource version: {revision} ({})",
                self.compacted
            )));
        }
        Ok(self.history.range(self.history.partition_point(|change| change.revision <= revision)..))
    }
}

pub struct Store {
    revision: u64,
    tables: BTreeMap<Arc<str>, Table>,
    observer: Option<Observer>,
}

static NO_OBJECTS: Objects = Objects::new();

impl Store {
    pub fn new(observer: Option<Observer>) -> Self {
        Self { revision: 0, tables: BTreeMap::new(), observer }
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn objects(&self, resource: &str) -> &Objects {
        self.tables.get(resource).map_or(&NO_OBJECTS, |table| &table.objects)
    }

    pub fn resources(&self) -> impl Iterator<Item = (&Arc<str>, &Objects)> {
        self.tables.iter().map(|(resource, table)| (resource, &table.objects))
    }

    /// The objects as they were at `revision`, or `None` if they are still the same.
    pub fn objects_at(&self, resource: &str, revision: u64) -> Result<Option<Objects>> {
        let Some(table) = self.tables.get(resource) else { return Ok(None) };
        let mut past = None;
        for change in table.changes_after(revision)?.rev() {
            let objects = past.get_or_insert_with(|| table.objects.clone());
            match &change.before {
                Some(before) => objects.insert(change.key.clone(), before.clone()),
                None => objects.remove(&change.key),
            };
        }
        Ok(past)
    }

    pub fn put(&mut self, resource: &Arc<str>, key: String, object: Value) -> Arc<Stored> {
        self.revision += 1;
        let stored = Stored::at_revision(object, self.revision);
        let table = self.tables.entry(resource.clone()).or_default();
        let before = table.objects.insert(key.clone(), stored.clone());
        table.record(Change { revision: self.revision, key, before, after: Some(stored.clone()) });
        self.report(&stored, false);
        stored
    }

    /// Returns the object's last state, at the revision of its removal.
    pub fn remove(&mut self, resource: &str, key: &str) -> Option<Arc<Stored>> {
        let table = self.tables.get_mut(resource)?;
        let (key, before) = table.objects.remove_entry(key)?;
        self.revision += 1;
        let last = Stored::at_revision(Value::clone(&before.object), self.revision);
        table.record(Change { revision: self.revision, key, before: Some(before), after: None });
        self.report(&last, true);
        Some(last)
    }

    pub fn events_after(&self, resource: &str, revision: u64, filter: &Filter) -> Result<Vec<WatchEvent>> {
        let Some(table) = self.tables.get(resource) else { return Ok(Vec::new()) };
        Ok(table.changes_after(revision)?.filter_map(|change| change.seen_through(filter)).collect())
    }

    /// Every change from now on.
    pub fn subscribe(&mut self, resource: &Arc<str>, filter: Filter) -> mpsc::Receiver<WatchEvent> {
        let (events, receiver) = mpsc::channel(WATCH_BACKLOG_MAX);
        let watchers = &mut self.tables.entry(resource.clone()).or_default().watchers;
        watchers.retain(|watcher| !watcher.events.is_closed());
        watchers.push(Watcher { filter, events });
        receiver
    }

    pub fn end_watches(&mut self, resource: &str) {
        if let Some(table) = self.tables.get_mut(resource) {
            table.watchers.clear();
        }
    }

    pub fn end_all_watches(&mut self) {
        self.tables.values_mut().for_each(|table| table.watchers.clear());
    }

    /// Forgets all history, so that no watch can resume.
    pub fn compact(&mut self) {
        self.revision += 1;
        for table in self.tables.values_mut() {
            (table.history, table.compacted) = (VecDeque::new(), self.revision);
        }
    }

    fn report(&self, stored: &Stored, deleted: bool) {
        let Some(observer) = &self.observer else { return };
        let object = &stored.object;
        observer(ObjectChange {
            kind: object["kind"].text().into(),
            namespace: object["metadata"]["namespace"].as_str().map(Into::into),
            name: object.name().into(),
            object: object.clone(),
            deleted,
        });
    }
}

/// The objects of one namespace, or of all if it is empty, whose keys follow `after`.
pub fn scan<'a>(
    objects: &'a Objects,
    namespace: &str,
    after: &str,
) -> impl Iterator<Item = (&'a String, &'a Arc<Stored>)> + use<'a> {
    let prefix = if namespace.is_empty() { String::new() } else { key(namespace, "") };
    let rest = objects.range::<str, _>((Bound::Excluded(after.max(&prefix)), Bound::Unbounded));
    rest.take_while(move |(key, _)| key.starts_with(&prefix))
}
