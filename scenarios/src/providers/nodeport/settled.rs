//! `front-exact` and `skip-logged`: what the updater must have done once things have settled.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::Settings;
use crate::checks::Violation;
use crate::checks::names::{FRONT_EXACT, SKIP_LOGGED};
use crate::cluster::{items, text};
use crate::format::{Process, ServiceName};
use crate::journal::{Entry, Event, Journal, View};
use crate::objects::{Service, listed};

/// By UID and reason, the Services that get less than they ask for.
type Skips = BTreeMap<(String, String), ServiceName>;

impl Settings {
    pub fn check_settled(&self, journal: &Journal) -> Result<(), Violation> {
        let (mut ports, mut skips) = (self.listeners.clone(), Skips::new());
        journal.view(|view| {
            for (name, service) in &view.services {
                let exposure = self.exposure(service);
                ports.extend(exposure.ports);
                skips.extend(
                    exposure.skips.into_iter().map(|why| ((service.metadata.uid.clone(), why), name.clone())),
                );
            }
            self.front_exact(view, &ports)
        })?;
        if skips.is_empty() { Ok(()) } else { journal.entries(|entries| self.skips_logged(entries, &skips)) }
    }

    /// Names and order are left to the updater.
    fn front_exact(&self, view: &View, wanted: &BTreeSet<u16>) -> Result<(), Violation> {
        let front = view
            .objects("Service")
            .map(|service| (&service["metadata"], &service["spec"]))
            .find(|(meta, _)| meta["name"] == self.front.name && meta["namespace"] == self.front.namespace);
        let Some((_, spec)) = front.filter(|(meta, _)| meta["deletionTimestamp"].is_null()) else {
            return Ok(());
        };
        let describe =
            |port: &Value| format!("{}/{} to {}", port["port"], text(&port["protocol"]), port["targetPort"]);
        let found: BTreeSet<String> = items(&spec["ports"]).map(describe).collect();
        let wanted: BTreeSet<String> = wanted.iter().map(|port| format!("{port}/TCP to {port}")).collect();
        if found == wanted {
            return Ok(());
        }
        let expected = format!("service {} has exactly the exposed ports", self.front);
        let (missing, extra) = (listed(wanted.difference(&found)), listed(found.difference(&wanted)));
        Err(Violation::new(FRONT_EXACT, expected, format!("missing: {missing}; extra: {extra}"))
            .about(&self.front.name))
    }

    /// A line counts if it comes after the start of the step that first gave the Service that reason. An updater
    /// whose watch lags may never learn that the reason went away and came back.
    fn skips_logged(&self, entries: &[Entry], skips: &Skips) -> Result<(), Violation> {
        let (mut step, mut caused, mut named) = (0, BTreeMap::new(), BTreeMap::new());
        for entry in entries {
            match &entry.event {
                Event::Step { .. } => step = entry.seq,
                Event::Edit { after, .. } if after["kind"] == "Service" => {
                    let service = Service::deserialize(&**after).unwrap_or_default();
                    for why in self.exposure(&service).skips {
                        caused.entry((service.metadata.uid.clone(), why)).or_insert(step);
                    }
                }
                Event::Log(Process::Nodeport, line) => {
                    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"-/".contains(c));
                    named.extend(words.filter(|word| word.contains('/')).map(|word| (word, entry.seq)));
                }
                _ => {}
            }
        }
        for (skip @ (_, why), name) in skips {
            let found = match named.get(format!("{}/{}", name.namespace, name.name).as_str()) {
                Some(logged) if Some(logged) > caused.get(skip) => continue,
                Some(_) => "only a line from before that",
                None => "no line names it",
            };
            let expected = format!("the updater logs service {name}, which it skips because {why}");
            return Err(Violation::new(SKIP_LOGGED, expected, found).about(&name.name));
        }
        Ok(())
    }
}
