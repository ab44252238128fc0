//! What the controller may never send to an updater, even for a moment: a change to a stranger's backend
//! (`foreign-untouched`), a second listener on a port (`address-exclusive`), or a file that nginx rejects, which
//! stops all changes on that proxy (`served`).

use std::collections::{BTreeMap, BTreeSet};

use lbsim_fakecloud::model::cloud::{Actor, Change, Protocol};
use lbsim_fakecloud::providers::paperlb::Backend;
use serde::Deserialize;
use serde_json::Value;

use super::objects::BALANCER;
use crate::checks::Check;
use crate::journal::{Entry, Event, Origin, View};
use crate::model::checks::{ADDRESS_EXCLUSIVE, FOREIGN_UNTOUCHED, SERVED};
use crate::model::{Violation, text};

/// An updater, a port and a protocol.
type Listener = (String, (u16, Protocol));

#[derive(Default)]
pub struct Backends {
    /// The backend name of each object that there has been. A backend of that name is the controller's.
    names: BTreeSet<String>,
    /// The id of the backend that the controller has put on each.
    listeners: BTreeMap<Listener, String>,
}

impl Backends {
    fn take_change(&mut self, change: &Change, before: &View) -> Result<(), Violation> {
        let (id, old) = (&change.id, before.resource(change.collection, &change.id));
        if let Some((_, listener)) = old.and_then(|old| read(&old.value))
            && self.listeners.get(&listener) == Some(id)
        {
            self.listeners.remove(&listener);
        }
        if change.actor != Actor::Controller {
            return Ok(());
        }
        if old.is_some_and(|old| {
            old.origin == Origin::Foreign && !self.names.contains(text(&old.value["backendName"]))
        }) {
            let found = format!("the controller changed the backend {id}");
            return Err(Violation::new(FOREIGN_UNTOUCHED, "what others made is left alone", found));
        }
        let Some((backend, listener)) = change.value().and_then(read) else { return Ok(()) };
        if let Some(flaw) = backend.flaw() {
            return Err(Violation::new(SERVED, format_args!("nginx can load the backend {id}"), flaw));
        }
        let expected = format!("one backend on port {}", listener.1.0);
        match self.listeners.insert(listener, id.clone()) {
            Some(other) => {
                Err(Violation::new(ADDRESS_EXCLUSIVE, expected, format_args!("both {other} and {id}")))
            }
            None => Ok(()),
        }
    }
}

fn backend_name(object: &Value) -> String {
    format!("{}_{}", text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

fn read(resource: &Value) -> Option<(Backend, Listener)> {
    let backend = Backend::deserialize(resource).ok()?;
    let listener = (text(&resource["updater"]).into(), backend.listens_on());
    Some((backend, listener))
}

impl Check for Backends {
    fn forget_all_but(&mut self, now: &View, _: &BTreeSet<String>) {
        self.names = now.objects(BALANCER).map(|object| backend_name(object)).collect();
    }

    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Object { change, .. } if change.kind == BALANCER => {
                self.names.insert(backend_name(&change.object));
            }
            Event::Cloud(change) if change.actor != Actor::Provider => {
                self.take_change(change, before).map_err(|violation| violation.about("/api/v1/lb"))?
            }
            _ => {}
        }
        Ok(())
    }
}
