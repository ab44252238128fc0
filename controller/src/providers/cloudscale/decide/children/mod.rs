//! The pools, members, monitors and listeners of one load balancer.
//!
//! A deleted resource lingers for a while, and still clashes with its replacement. So a plan may stop short and
//! say that it is `waiting`; the next one, made from a new reading, goes on from there.

mod listeners;
mod members;
mod monitors;
mod pools;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tokio::time::Instant;
use uuid::Uuid;

use super::targets::{Target, Targets};
use crate::providers::cloudscale::action::{Action, PoolRef, Subject};
use crate::providers::cloudscale::api::Collection;
use crate::providers::cloudscale::desired::{Port, Settings};
use crate::providers::cloudscale::state::{Backend, Children};
use crate::providers::cloudscale::wire::{Health, Listener, Member, Monitor};

pub struct Situation<'a> {
    pub settings: &'a Settings,
    pub targets: &'a Targets,
    pub children: &'a Children,
    /// What has been deleted, and when.
    pub deleted: &'a BTreeMap<Uuid, Instant>,
    /// Whether what is to be replaced may still stay until its successor has passed the health check.
    pub patient: bool,
    /// Whether no listener may answer.
    pub closed: bool,
    /// Whether the API has just refused an action, so that nothing may count on it.
    pub is_refused: &'a dyn Fn(&Action) -> bool,
}

#[derive(Debug, Default)]
pub struct Changes {
    pub actions: Vec<Action>,
    pub waiting: bool,
    /// Whether refusals leave a port with nothing to serve it.
    pub has_dead_port: bool,
}

impl Situation<'_> {
    pub fn plan(&self) -> Changes {
        let listeners =
            self.children.listeners.iter().map(|one| ((one.protocol.as_str(), one.protocol_port), one));
        let mut planner = Planner {
            situation: self,
            listeners: listeners.collect(),
            every_address: OnceCell::new(),
            tcp_node_ports: OnceCell::new(),
            changes: Changes::default(),
            in_use: BTreeSet::new(),
            closing: BTreeSet::new(),
        };
        planner.restrict();
        for (port, backend) in self.settings.ports.iter().zip(planner.match_pools()) {
            planner.port(port, backend);
        }
        planner.remove_unused();
        planner.changes
    }

    /// Whether a pool has no member that is up, but soon may.
    pub fn awaits_probes(&self) -> bool {
        self.patient && self.live_backends().any(|backend| !self.has_been_probed(backend))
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
        self.children.backends.values().filter(|backend| self.is_live(backend.pool.uuid))
    }
}

struct Planner<'a> {
    situation: &'a Situation<'a>,
    /// By the protocol and port that each occupies, even if it is on its way out.
    listeners: BTreeMap<(&'a str, u16), &'a Listener>,
    /// Of the members of all pools.
    every_address: OnceCell<Vec<Target>>,
    tcp_node_ports: OnceCell<BTreeSet<u16>>,
    changes: Changes,
    /// The pools and listeners that stay, at least for now.
    in_use: BTreeSet<Uuid>,
    /// The listeners that this plan deletes before all else.
    closing: BTreeSet<Uuid>,
}

impl<'a> Planner<'a> {
    /// The listener comes last, so that no client meets a pool that is half built.
    fn port(&mut self, port: &Port, backend: Option<&'a Backend>) {
        let backend = match backend {
            None if self.create_pool(port) => None,
            // The pool that serves now has to do.
            None if self.serving(port).is_some() => self.serving(port),
            None => return self.changes.has_dead_port = true,
            some => some,
        };
        backend.inspect(|backend| self.keep_pool(port, backend));
        let pool = PoolRef {
            id: backend.map(|own| own.pool.uuid),
            name: port.pool_name.as_str().into(),
            monitor: self.situation.monitor_kind(port),
        };
        // The old monitor would fail the new members, or the new one the old members. Without one, all serve.
        let monitor_due = self.prune_monitor(port, backend);
        let members_current = self.members(port, &pool, backend);
        let is_monitor_refused = monitor_due && members_current && !self.create_monitor(port, &pool);
        // Without a monitor dead Nodes would get traffic, and a later one would interrupt the rest.
        if is_monitor_refused && self.listener_on(port).is_none() {
            return self.changes.has_dead_port = true;
        }
        self.listener(port, &pool, backend);
    }

    /// A pool takes its members, monitor and listeners with it.
    fn remove_unused(&mut self) {
        let situation = self.situation;
        for listener in &situation.children.listeners {
            let outlives_pool = listener.pool.is_none_or(|pool| self.in_use.contains(&pool.uuid));
            if outlives_pool && self.is_open(listener) && !self.in_use.contains(&listener.uuid) {
                self.act(Action::Delete(listener.into()));
            }
        }
        let listened: BTreeSet<_> =
            situation.children.listeners.iter().filter_map(|one| Some(one.pool?.uuid)).collect();
        for Backend { pool, .. } in situation.live_backends() {
            // A listener may have been refused because one that no list shows has its port, and leads here.
            let may_serve = self.changes.has_dead_port && !listened.contains(&pool.uuid);
            if !self.in_use.contains(&pool.uuid) && !may_serve {
                self.act(Action::Delete(pool.into()));
            }
        }
    }

    fn listener_on(&self, port: &Port) -> Option<&'a Listener> {
        self.listeners.get(&(port.protocol, port.number)).copied()
    }

    /// The pool that the port's listener leads to.
    fn serving(&self, port: &Port) -> Option<&'a Backend> {
        let pool = self.listener_on(port)?.pool?.uuid;
        self.situation.children.backends.get(&pool).filter(|_| self.situation.is_live(pool))
    }

    fn serves(&self, backend: &Backend, port: &Port) -> bool {
        self.serving(port).is_some_and(|serving| serving.pool.uuid == backend.pool.uuid)
    }

    /// Returns whether the action is planned, which one that the API has refused is not.
    fn act(&mut self, action: Action) -> bool {
        let is_planned = !(self.situation.is_refused)(&action);
        self.changes.actions.extend(is_planned.then_some(action));
        is_planned
    }

    fn set<T>(&mut self, subject: impl Fn() -> Subject, attribute: &'static str, actual: T, wanted: T)
    where
        T: PartialEq + Into<Value>,
    {
        if actual != wanted {
            self.act(Action::Patch(subject(), attribute, wanted.into()));
        }
    }
}
