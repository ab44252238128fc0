//! MetalLB's last good configuration, found by going back from the latest one.
//!
//! Most versions are replaced before anyone asks about them, and those are never parsed.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::config::{Config, Part};
use crate::kubernetes::ObjectChange;

/// Bounds the memory that old versions hold.
const UNCHECKED_MAX: usize = 64;

/// What a configuration must meet beyond being whole in itself.
pub type Check<'a> = &'a dyn Fn(&Config) -> Result<(), String>;

pub type Read = fn(&Value) -> Result<Part, String>;

/// A kind and a name.
type Key = (String, String);
type Sources = BTreeMap<Key, Arc<Source>>;

struct Source {
    object: Arc<Value>,
    read: Read,
    part: OnceLock<Result<Part, String>>,
}

#[derive(Default)]
pub struct History {
    sources: Sources,
    /// Each change since the last check, with what it replaced.
    unchecked: Vec<(Key, Option<Arc<Source>>)>,
    /// Whether the latest version may be judged otherwise than it was.
    is_due: bool,
    config: Config,
    rejection: Option<String>,
}

impl History {
    pub fn record(&mut self, change: &ObjectChange, read: Read, check: Check) {
        let key = (change.kind.clone(), change.name.clone());
        let source =
            (!change.deleted).then(|| Source { object: change.object.clone(), read, part: OnceLock::new() });
        let before = replace(&mut self.sources, key.clone(), source.map(Arc::new));
        self.unchecked.push((key, before));
        if self.unchecked.len() == UNCHECKED_MAX {
            self.catch_up(check);
        }
    }

    /// Something has changed that the check looks at.
    pub fn reconsider(&mut self) {
        self.is_due = true;
    }

    /// Returns whether a version has come into force.
    pub fn catch_up(&mut self, check: Check) -> bool {
        let unchecked = std::mem::take(&mut self.unchecked);
        if !std::mem::take(&mut self.is_due) && unchecked.is_empty() {
            return false;
        }
        let assemble =
            |sources: &Sources| assemble(sources).and_then(|config| check(&config).map(|()| config));
        let latest = assemble(&self.sources);
        self.rejection = latest.as_ref().err().cloned();
        let earlier = || {
            let mut sources = self.sources.clone();
            unchecked.into_iter().rev().find_map(|(key, before)| {
                replace(&mut sources, key, before);
                assemble(&sources).ok()
            })
        };
        latest.ok().or_else(earlier).map(|config| self.config = config).is_some()
    }

    /// As of the last [`catch_up`](Self::catch_up).
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// As of the last [`catch_up`](Self::catch_up).
    pub fn rejection(&self) -> Option<&str> {
        self.rejection.as_deref()
    }
}

fn replace(sources: &mut Sources, key: Key, source: Option<Arc<Source>>) -> Option<Arc<Source>> {
    match source {
        Some(source) => sources.insert(key, source),
        None => sources.remove(&key),
    }
}

fn assemble(sources: &Sources) -> Result<Config, String> {
    let parts = sources.iter().map(|((kind, name), source)| {
        let part = source.part.get_or_init(|| (source.read)(&source.object));
        part.as_ref().map_err(|why| format!("{kind} {name}: {why}"))
    });
    Config::assemble(&parts.collect::<Result<Vec<_>, _>>()?)
}
