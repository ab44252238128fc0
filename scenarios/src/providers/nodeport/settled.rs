//! `front-exact` and `skip-logged`: what the updater must have done once things have settled.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::{FRONT_EXACT, SKIP_LOGGED, Settings};
use crate::checks::Check;
use crate::journal::{Entry, Event, View};
use crate::model::objects::Service;
use crate::model::{Process, ServiceName, Violation, items, listed, text};

/// By UID and reason, the Services that get less than they ask for.
type Skips = BTreeMap<(String, String), ServiceName>;

/// A line counts if it comes after the start of the step that first gave the Service that reason. An updater whose
/// watch lags may never learn that the reason went away and came back.
pub struct Settled {
    settings: Settings,
    step: usize,
    /// By UID and reason, where that step began.
    caused: BTreeMap<(String, String), usize>,
    /// By `namespace/name`, the last line that has it.
    named: BTreeMap<String, usize>,
}

impl Check for Settled {
    fn observe(&mut self, entry: &Entry, _: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Step { .. } => self.step = entry.seq,
            Event::Edit { after, .. } if after["kind"] == "Service" => {
                let service = Service::deserialize(&**after).unwrap_or_default();
                for why in self.settings.exposure(&service).skips {
                    self.caused.entry((service.metadata.uid.clone(), why)).or_insert(self.step);
                }
            }
            Event::Log(Process::Companion(_), line) => {
                let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"-/".contains(c));
                self.named
                    .extend(words.filter(|word| word.contains('/')).map(|word| (word.into(), entry.seq)));
            }
            _ => {}
        }
        Ok(())
    }

    fn check_settled(&self, view: &View) -> Result<(), Violation> {
        let (mut ports, mut skips) = (self.settings.listeners.clone(), Skips::new());
        for (name, service) in &view.services {
            let exposure = self.settings.exposure(service);
            ports.extend(exposure.ports);
            skips.extend(
                exposure.skips.into_iter().map(|why| ((service.metadata.uid.clone(), why), name.clone())),
            );
        }
        self.front_exact(view, &ports)?;
        self.skips_logged(&skips)
    }
}

impl Settled {
    pub fn new(settings: Settings) -> Self {
        Self { settings, step: 0, caused: BTreeMap::new(), named: BTreeMap::new() }
    }

    /// Names and order are left to the updater.
    fn front_exact(&self, view: &View, wanted: &BTreeSet<u16>) -> Result<(), Violation> {
        let front = view.objects("Service").map(|service| (&service["metadata"], &service["spec"])).find(
            |(meta, _)| {
                meta["name"] == self.settings.front.name && meta["namespace"] == self.settings.front.namespace
            },
        );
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
        let expected = format!("service {} has exactly the exposed ports", self.settings.front);
        let (missing, extra) = (listed(wanted.difference(&found)), listed(found.difference(&wanted)));
        Err(Violation::new(FRONT_EXACT, expected, format!("missing: {missing}; extra: {extra}"))
            .about(&self.settings.front.name))
    }

    fn skips_logged(&self, skips: &Skips) -> Result<(), Violation> {
        for (skip @ (_, why), name) in skips {
            let found = match self.named.get(format!("{}/{}", name.namespace, name.name).as_str()) {
                Some(logged) if Some(logged) > self.caused.get(skip) => continue,
                Some(_) => "only a line from before that",
                None => "no line names it",
            };
            let expected = format!("the updater logs service {name}, which it skips because {why}");
            return Err(Violation::new(SKIP_LOGGED, expected, found).about(&name.name));
        }
        Ok(())
    }
}
