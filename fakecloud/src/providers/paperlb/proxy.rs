//! One updater's files, and what nginx serves. It reloads after each write, unless any one file is bad.
//!
//! The updater empties a file before it writes it, even with the same text. A reload that an earlier write has set
//! off can read it just then. That is a matter of chance; here it happens whenever the two overlap.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{BACKENDS, Backend};
use crate::model::cloud::{Actor, Change, Observer};
use crate::model::network::Port;

/// From a write until nginx has read the files.
pub const RELOAD: Duration = Duration::from_millis(40);

#[derive(Default)]
pub struct Proxy {
    updater: String,
    observer: Option<Observer>,
    files: BTreeMap<String, Arc<Backend>>,
    /// The files that nginx rejects.
    bad: BTreeSet<String>,
    /// How many files listen on each port, and how many have a port that another has too.
    claims: (BTreeMap<Port, usize>, usize),
    /// The names whose file nginx has yet to read.
    unloaded: BTreeSet<String>,
    loaded: BTreeMap<String, Arc<Backend>>,
    listeners: BTreeMap<Port, String>,
    last_reload: Option<Instant>,
}

impl Proxy {
    pub fn new(updater: &str, observer: Option<Observer>) -> Self {
        Self { updater: updater.into(), observer, ..Self::default() }
    }

    /// Replaces a file, or with `None` removes it. Returns whether nginx read it while it was empty, and so has to
    /// [`read_again`](Self::read_again).
    pub fn write(&mut self, name: &str, backend: Option<Backend>, actor: Actor) -> bool {
        if backend.is_none() && !self.files.contains_key(name) {
            return false;
        }
        let is_same = self.files.get(name).map(Arc::as_ref) == backend.as_ref();
        self.store(name, backend);
        if self.is_blocked() {
            if !is_same {
                self.report(name, actor);
            }
            return false;
        }
        let overlaps = self.last_reload.replace(Instant::now()).is_some_and(|at| at.elapsed() < RELOAD);
        let is_torn = overlaps && self.files.contains_key(name) && self.loaded.contains_key(name);
        let affected = self.reload(is_torn.then_some(name));
        if !is_same || affected.iter().any(|other| other == name) {
            self.report(name, actor);
        }
        affected.iter().filter(|other| *other != name).for_each(|other| self.report(other, Actor::Provider));
        is_torn
    }

    pub fn read_again(&mut self) {
        if !self.is_blocked() {
            self.reload(None).iter().for_each(|name| self.report(name, Actor::Provider));
        }
    }

    fn store(&mut self, name: &str, backend: Option<Backend>) {
        let (claims, repeats) = &mut self.claims;
        if let Some(count) = self.files.remove(name).and_then(|old| claims.get_mut(&old.listens_on())) {
            *count -= 1;
            *repeats -= usize::from(*count > 0);
        }
        self.bad.remove(name);
        if let Some(backend) = backend {
            let count = claims.entry(backend.listens_on()).or_default();
            *repeats += usize::from(*count > 0);
            *count += 1;
            self.bad.extend(backend.flaw().map(|_| name.into()));
            self.files.insert(name.into(), backend.into());
        }
        self.unloaded.insert(name.into());
    }

    /// nginx 1.22 refuses two listeners on one port. Later ones only ignore the second.
    fn is_blocked(&self) -> bool {
        !self.bad.is_empty() || self.claims.1 > 0
    }

    /// Returns the backends that have begun or ceased to be served.
    fn reload(&mut self, empty: Option<&str>) -> Vec<String> {
        let names = std::mem::take(&mut self.unloaded);
        let before: Vec<_> = names.iter().map(|name| self.is_serving(name)).collect();
        for old in names.iter().filter_map(|name| self.loaded.remove(name)) {
            self.listeners.remove(&old.listens_on());
        }
        for name in names.iter().filter(|name| Some(name.as_str()) != empty) {
            if let Some(new) = self.files.get(name) {
                self.listeners.insert(new.listens_on(), name.clone());
                self.loaded.insert(name.clone(), new.clone());
            }
        }
        self.unloaded.extend(empty.map(String::from));
        names
            .into_iter()
            .zip(before)
            .filter(|(name, was)| *was != self.is_serving(name))
            .map(|(name, _)| name)
            .collect()
    }

    pub fn listener(&self, port: Port) -> Option<&Backend> {
        self.loaded.get(self.listeners.get(&port)?).map(Arc::as_ref)
    }

    pub fn loaded(&self) -> impl Iterator<Item = &Backend> {
        self.loaded.values().map(Arc::as_ref)
    }

    fn is_serving(&self, name: &str) -> bool {
        self.files.get(name).is_some_and(|file| self.listener(file.listens_on()) == Some(file))
    }

    pub fn views(&self) -> impl Iterator<Item = Value> {
        self.files.values().map(|file| self.view(file))
    }

    fn view(&self, file: &Backend) -> Value {
        let mut view = json!(file);
        view["updater"] = json!(self.updater);
        view["serving"] = json!(self.is_serving(&file.backend_name));
        view
    }

    fn report(&self, name: &str, actor: Actor) {
        let Some(observer) = &self.observer else { return };
        let resource = self.files.get(name).map(|file| std::sync::Arc::new(self.view(file).into()));
        observer(Change { collection: BACKENDS, id: super::id_of(&self.updater, name), actor, resource });
    }
}
