//! From what is wanted and what exists, the writes that can be made now. This is pure.
//!
//! A deleted resource lingers for a while, and still clashes with its replacement. So a plan may stop short and
//! say that it is `waiting`; the next one, made from a new reading, goes on from there.

mod listeners;
mod members;
mod monitors;
mod pools;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde_json::Value;
use tokio::time::Instant;
use uuid::Uuid;

use super::action::{Action, PoolRef, Subject};
use super::api::Collection;
use super::settings::{Port, Settings};
use super::targets::Targets;
use super::wire::{Health, Listener, Member, Monitor, Pool};

/// Everything below one load balancer.
#[derive(Debug, Default)]
pub struct Children {
    pub backends: Vec<Backend>,
    pub listeners: Vec<Listener>,
}

impl Children {
    pub fn backend(&mut self, pool: PoolRef) -> Option<&mut Backend> {
        match pool {
            PoolRef::Existing(id) => self.backends.iter_mut().find(|backend| backend.pool.uuid == id),
            PoolRef::New => self.backends.last_mut(),
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = Uuid> {
        let backends = self.backends.iter().flat_map(|backend| {
            let members = backend.members.iter().map(|member| member.uuid);
            members.chain([backend.pool.uuid]).chain(backend.monitor.as_ref().map(|monitor| monitor.uuid))
        });
        backends.chain(self.listeners.iter().map(|listener| listener.uuid))
    }
}

/// A pool with its contents.
#[derive(Debug)]
pub struct Backend {
    pub pool: Pool,
    pub members: Vec<Member>,
    pub monitor: Option<Monitor>,
}

pub struct Situation<'a> {
    pub settings: &'a Settings,
    pub targets: &'a Targets,
    pub children: &'a Children,
    /// What has been deleted, and when.
    pub deleted: &'a BTreeMap<Uuid, Instant>,
    /// Whether what is to be replaced may still stay until its successor has passed the health check.
    pub patient: bool,
    /// Whether the API has just refused the members that are missing, so that nothing may count on them.
    pub refused: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub actions: Vec<Action>,
    pub waiting: bool,
    pub warnings: Vec<String>,
}

impl Situation<'_> {
    pub fn plan(&self) -> Plan {
        let mut planner = Planner { situation: self, plan: Plan::default(), in_use: Vec::new() };
        for (port, backend) in self.settings.ports.iter().zip(self.match_pools()) {
            planner.port(port, backend);
        }
        planner.remove_unused();
        planner.plan
    }

    /// Whether a pool has no member that is up, but soon may.
    pub fn awaits_probes(&self) -> bool {
        self.patient && self.live_backends().any(|backend| !self.has_been_probed(backend))
    }

    pub fn has_empty_pool(&self) -> bool {
        self.live_backends().any(|backend| backend.members.is_empty())
    }

    /// Whether waiting longer would gain nothing: a member is up, or all are known to be down.
    fn has_been_probed(&self, backend: &Backend) -> bool {
        let members = backend.members.iter().filter(|member| self.is_live(member.uuid));
        let mut health = members.map(|member| member.monitor_status);
        backend.monitor.is_some()
            && (health.clone().any(|one| one == Health::Up) || health.all(|one| one == Health::Down))
    }

    fn is_live(&self, id: Uuid) -> bool {
        !self.deleted.contains_key(&id)
    }

    fn live_backends(&self) -> impl Iterator<Item = &Backend> {
        self.children.backends.iter().filter(|backend| self.is_live(backend.pool.uuid))
    }

    /// The listener that occupies the port, even if it is on its way out.
    fn listener_on(&self, port: &Port) -> Option<&Listener> {
        let occupies = |one: &&Listener| one.protocol == port.protocol && one.protocol_port == port.number;
        self.children.listeners.iter().find(occupies)
    }

    fn serves(&self, backend: &Backend, port: &Port) -> bool {
        self.listener_on(port)
            .and_then(|listener| listener.pool)
            .is_some_and(|pool| pool.uuid == backend.pool.uuid)
    }
}

struct Planner<'a> {
    situation: &'a Situation<'a>,
    plan: Plan,
    /// The pools and listeners that stay, at least for now.
    in_use: Vec<Uuid>,
}

impl Planner<'_> {
    /// The listener comes last, so that no client meets a pool that is half built.
    fn port(&mut self, port: &Port, backend: Option<&Backend>) {
        self.pool(port, backend);
        // The old monitor would fail the new members, or the new one the old members. Without one, all serve.
        let monitor_due = self.prune_monitor(port, backend);
        let members_current = self.members(port, backend);
        if monitor_due && members_current {
            self.create_monitor(port, backend);
        }
        self.listener(port, backend);
    }

    /// A pool takes its members, monitor and listeners with it.
    fn remove_unused(&mut self) {
        let situation = self.situation;
        for listener in &situation.children.listeners {
            let outlives_pool = listener.pool.is_none_or(|pool| self.in_use.contains(&pool.uuid));
            if outlives_pool && situation.is_live(listener.uuid) && !self.in_use.contains(&listener.uuid) {
                self.delete(listeners::subject(listener));
            }
        }
        for backend in situation.live_backends() {
            if !self.in_use.contains(&backend.pool.uuid) {
                self.delete(pools::subject(&backend.pool));
            }
        }
    }

    fn delete(&mut self, subject: Subject) {
        self.plan.actions.push(Action::Delete(subject));
    }

    fn set<T>(&mut self, subject: impl Fn() -> Subject, attribute: &'static str, actual: T, wanted: T)
    where
        T: PartialEq + Into<Value>,
    {
        if actual != wanted {
            self.plan.actions.push(Action::Patch(subject(), attribute, wanted.into()));
        }
    }
}

fn pool_ref(backend: Option<&Backend>) -> PoolRef {
    backend.map_or(PoolRef::New, |backend| PoolRef::Existing(backend.pool.uuid))
}

fn subject(collection: Collection, id: Uuid, label: &str) -> Subject {
    Subject { collection, id, label: label.into() }
}
