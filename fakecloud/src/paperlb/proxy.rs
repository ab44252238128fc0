//! One updater's files, and what nginx serves. It reloads after each write, unless any one file is bad.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::{BACKENDS, Backend};
use crate::cloud::{Actor, Change, Observer};
use crate::network::Port;

#[derive(Default)]
pub struct Proxy {
    updater: String,
    observer: Option<Observer>,
    files: BTreeMap<String, Arc<Backend>>,
    /// The files that nginx rejects.
    bad: BTreeSet<String>,
    /// The names written since the last reload.
    unloaded: BTreeSet<String>,
    loaded: BTreeMap<String, Arc<Backend>>,
    /// The loaded backends on each port. nginx ignores all but the first.
    listeners: BTreeMap<Port, BTreeSet<String>>,
}

impl Proxy {
    pub fn new(updater: &str, observer: Option<Observer>) -> Self {
        Self { updater: updater.into(), observer, ..Self::default() }
    }

    /// Replaces a file, or with `None` removes it.
    pub fn write(&mut self, name: &str, backend: Option<Backend>, actor: Actor) {
        if self.files.get(name).map(Arc::as_ref) == backend.as_ref() {
            return;
        }
        match backend.as_ref().and_then(Backend::flaw) {
            Some(_) => self.bad.insert(name.into()),
            None => self.bad.remove(name),
        };
        match backend {
            Some(backend) => self.files.insert(name.into(), backend.into()),
            None => self.files.remove(name),
        };
        self.unloaded.insert(name.into());
        let affected = if self.bad.is_empty() { self.reload() } else { Vec::new() };
        self.report(name, actor);
        affected.iter().filter(|other| *other != name).for_each(|other| self.report(other, Actor::Provider));
    }

    /// Returns the backends that have begun or ceased to be served.
    fn reload(&mut self) -> Vec<String> {
        let names = std::mem::take(&mut self.unloaded);
        let versions = names.iter().flat_map(|name| [self.loaded.get(name), self.files.get(name)]).flatten();
        let neighbours = versions.filter_map(|backend| self.listeners.get(&backend.listens_on())).flatten();
        let concerned: BTreeSet<String> = neighbours.chain(&names).cloned().collect();
        let before: Vec<_> = concerned.into_iter().map(|name| (self.is_serving(&name), name)).collect();
        for name in names {
            if let Some(old) = self.loaded.remove(&name) {
                self.listeners.entry(old.listens_on()).or_default().remove(&name);
            }
            if let Some(new) = self.files.get(&name) {
                self.listeners.entry(new.listens_on()).or_default().insert(name.clone());
                self.loaded.insert(name, new.clone());
            }
        }
        before.into_iter().filter(|(was, name)| *was != self.is_serving(name)).map(|(_, name)| name).collect()
    }

    pub fn listener(&self, port: Port) -> Option<&Backend> {
        self.loaded.get(self.listeners.get(&port)?.first()?).map(Arc::as_ref)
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
        let resource = self.files.get(name).map(|file| self.view(file).into());
        observer(Change { collection: BACKENDS, id: super::id_of(&self.updater, name), actor, resource });
    }
}
