//! An Event goes an hour after its last write. The server runs no task, so the next request sees to it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::cluster::{Cluster, Target};
use super::json::Json;
use super::kinds::{Class, Kind};

const EVENT_LIFETIME: Duration = Duration::from_secs(3600);

/// Each version of an Event from the last hour, oldest first, and when it is due.
#[derive(Default)]
pub struct Expiry(VecDeque<(Duration, Arc<Value>)>);

impl Expiry {
    pub fn note(&mut self, now: Duration, event: &Arc<Value>) {
        self.0.push_back((now + EVENT_LIFETIME, event.clone()));
    }
}

impl Cluster {
    pub fn expire_events(&mut self) {
        let now = self.clock.elapsed();
        while let Some((_, event)) = self.expiry.0.pop_front_if(|(due, _)| *due <= now) {
            let (kind, namespace, name) = (Kind::builtin(Class::Event), event.namespace(), event.name());
            if self.find(kind, namespace, name).is_some_and(|latest| Arc::ptr_eq(&latest.object, &event)) {
                self.erase(Target::new(kind, namespace, name));
            }
        }
    }
}
