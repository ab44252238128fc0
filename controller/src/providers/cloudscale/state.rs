//! What is remembered about one Service between reconciles.

use std::collections::{BTreeMap, BTreeSet};

use tokio::time::Instant;
use uuid::Uuid;

use super::action::Subject;
use super::api::Collection;
use super::wire::{Listener, Member, Monitor, Pool};
use crate::runtime::moment::Moment;

#[derive(Default)]
pub struct State {
    pub creation: Creation,
    /// The load balancers that it has been seen to hold. Only a 404 ends that for one that is in no list.
    pub held: BTreeSet<Uuid>,
    pub known: Option<Known>,
    /// Children that may still be listed, and when we deleted them.
    pub deleted: BTreeMap<Uuid, Instant>,
    /// When we first deleted each child that is still listed, and what to call it.
    pub lingering: BTreeMap<Uuid, (Instant, String)>,
}

#[derive(Clone, Copy, Default)]
pub enum Creation {
    #[default]
    Idle,
    /// A create was sent then, and the API may still be working on it.
    Unanswered(Instant),
}

/// The children of a load balancer as last read, with our creates since. A Node change then costs no read.
pub struct Known {
    pub balancer: Uuid,
    pub read: Moment,
    pub accuracy: Accuracy,
    pub children: Children,
    /// The pool that the plan created last.
    pub new_pool: Option<Uuid>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Accuracy {
    /// We made the load balancer, and have written nothing to it. Waiting for it changes no child.
    Untouched,
    Current,
    /// A write may have had an effect that does not show here.
    Outdated,
}

/// Everything below one load balancer.
#[derive(Debug, Default)]
pub struct Children {
    pub backends: BTreeMap<Uuid, Backend>,
    pub listeners: Vec<Listener>,
}

/// A pool with its contents.
#[derive(Debug)]
pub struct Backend {
    pub pool: Pool,
    pub members: Vec<Member>,
    pub monitor: Option<Monitor>,
}

impl Children {
    /// Each child's collection and id, and the pool that it would go with.
    pub fn all(&self) -> impl Iterator<Item = (Collection, Uuid, Option<Uuid>)> {
        let backends = self.backends.iter().flat_map(|(&pool, backend)| {
            let members =
                backend.members.iter().map(move |one| (Collection::Members(pool), one.uuid, Some(pool)));
            let monitor = backend.monitor.iter().map(move |one| (Collection::Monitors, one.uuid, Some(pool)));
            members.chain(monitor).chain([(Collection::Pools, pool, None)])
        });
        let listener = |one: &Listener| (Collection::Listeners, one.uuid, one.pool.map(|pool| pool.uuid));
        backends.chain(self.listeners.iter().map(listener))
    }
}

impl From<&Pool> for Subject {
    fn from(pool: &Pool) -> Self {
        Self { collection: Collection::Pools, id: pool.uuid, label: pool.name.clone() }
    }
}

impl From<&Listener> for Subject {
    fn from(listener: &Listener) -> Self {
        Self { collection: Collection::Listeners, id: listener.uuid, label: listener.name.clone() }
    }
}
