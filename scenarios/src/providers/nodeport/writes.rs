//! `front-only`, `front-stable` and `front-no-churn`: each write of the updater.
//!
//! Every change to the front Service is judged as it is seen, and charged to the updater if a reply to one of its
//! writes shows that version. On a real cluster either of the two may reach the journal first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use http::Method;
use serde_json::Value;

use super::{FRONT_NO_CHURN, FRONT_ONLY, FRONT_STABLE, Settings};
use crate::checks::Check;
use crate::journal::{Entry, Event, Reading, Request, View};
use crate::model::objects::Service;
use crate::model::{Violation, items, text};

pub struct Writes {
    settings: Settings,
    /// The front Service as it was last seen, and where in the journal.
    front: Option<(Arc<Value>, usize)>,
    /// By resource version: where in the journal it was seen, and the verdict if the updater made it.
    versions: BTreeMap<String, (usize, Result<(), Violation>)>,
    /// Versions that the updater made.
    written: BTreeSet<String>,
    /// Where each source's port was first exposed, or `None` once that has been interrupted.
    exposed_since: BTreeMap<u16, Option<usize>>,
}

impl Writes {
    pub fn new(settings: Settings) -> Self {
        let exposed_since = settings.listeners.iter().map(|port| (*port, Some(0))).collect();
        Self { settings, front: None, versions: BTreeMap::new(), written: BTreeSet::new(), exposed_since }
    }

    fn take_source(&mut self, seq: usize, before: Option<&Service>, now: Option<&Service>) {
        let [before, now] = [before, now]
            .map(|service| service.map(|own| self.settings.exposure(own).ports).unwrap_or_default());
        self.exposed_since.extend(before.difference(&now).map(|port| (*port, None)));
        for port in now {
            self.exposed_since.entry(port).or_insert(Some(seq));
        }
    }

    fn take_front(&mut self, seq: usize, now: &Arc<Value>) -> Result<(), Violation> {
        let verdict = match self.front.replace((now.clone(), seq)) {
            Some((before, seen)) => self.judge(&before, seen, now),
            None => Ok(()),
        };
        if self.written.contains(version(now)) {
            return verdict;
        }
        self.versions.insert(version(now).into(), (seq, verdict));
        Ok(())
    }

    fn take_reply(&mut self, request: &Request, body: &[u8]) -> Result<(), Violation> {
        let [sent, stored] =
            [&request.body[..], body].map(|json| serde_json::from_slice(json).unwrap_or(Value::Null));
        let seen = self.versions.get(version(&stored));
        if version(&sent) == version(&stored) || seen.is_some_and(|(seq, _)| *seq < request.seq) {
            return Err(self.churn("one that changed nothing"));
        }
        self.written.insert(version(&stored).into());
        seen.map_or(Ok(()), |(_, verdict)| verdict.clone())
    }

    fn judge(&self, before: &Value, seen: usize, now: &Value) -> Result<(), Violation> {
        if let Some(change) = json_patch::diff(&beyond_ports(before), &beyond_ports(now)).first() {
            return Err(self.overreach(format!("it changed {}", change.path())));
        }
        let (before, now) = (ports(before), ports(now));
        if before == now {
            return Err(self.churn("one that left the same ports"));
        }
        for ((_, number), old) in before.iter().filter(|((protocol, _), _)| *protocol == "TCP") {
            // Whoever has seen the front Service as it was has heard of what was exposed earlier.
            let is_known_to_stay =
                self.exposed_since.get(number).is_some_and(|at| at.is_some_and(|at| at < seen));
            let found = match now.get(&("TCP", *number)).map(|new| &new["nodePort"]) {
                None if is_known_to_stay => "the updater closed it, although it is exposed".into(),
                Some(new) if old["nodePort"].is_number() && *new != old["nodePort"] => {
                    format!("the updater made it {new}")
                }
                _ => continue,
            };
            let expected = format!("front port {number} keeps its node port {}", old["nodePort"]);
            return Err(Violation::new(FRONT_STABLE, expected, found).about(&self.settings.front.name));
        }
        Ok(())
    }

    fn is_front_update(&self, request: &Request) -> bool {
        let front = &self.settings.front;
        [Method::PUT, Method::PATCH].contains(&request.method)
            && request.uri.path() == format!("/api/v1/namespaces/{}/services/{}", front.namespace, front.name)
    }

    fn overreach(&self, found: String) -> Violation {
        let expected = format!("the updater writes nothing but the ports of service {}", self.settings.front);
        Violation::new(FRONT_ONLY, expected, found).about(&self.settings.front.name)
    }

    fn churn(&self, found: &str) -> Violation {
        let expected = format!("a write to service {} only if its ports are to change", self.settings.front);
        Violation::new(FRONT_NO_CHURN, expected, found).about(&self.settings.front.name)
    }
}

impl Check for Writes {
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        let is_ours = |request: &Request| request.is_write() && !request.is_from_controller();
        match &entry.event {
            Event::Object { change, read: Reading::Service(service) } => {
                let name = service.name();
                if name != self.settings.front {
                    let now = (!change.deleted).then_some(&**service);
                    self.take_source(entry.seq, before.services.get(&name).map(Arc::as_ref), now);
                } else if change.deleted {
                    self.front = None;
                } else {
                    self.take_front(entry.seq, &change.object)?;
                }
            }
            Event::Request(request) if is_ours(request) && !self.is_front_update(request) => {
                return Err(self.overreach(request.to_string()).about(request));
            }
            Event::Reply { request, status, body } if is_ours(request) && status.is_success() => {
                self.take_reply(request, body)?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn version(service: &Value) -> &str {
    text(&service["metadata"]["resourceVersion"])
}

/// By protocol and number.
fn ports(service: &Value) -> BTreeMap<(&str, u16), &Value> {
    let ports = items(&service["spec"]["ports"]);
    ports
        .filter_map(|port| Some(((text(&port["protocol"]), port["port"].as_u64()?.try_into().ok()?), port)))
        .collect()
}

fn beyond_ports(service: &Value) -> Value {
    let mut rest = service.clone();
    for (part, field) in [("spec", "ports"), ("metadata", "resourceVersion"), ("metadata", "managedFields")] {
        rest.get_mut(part).and_then(Value::as_object_mut).map(|part| part.remove(field));
    }
    rest
}
