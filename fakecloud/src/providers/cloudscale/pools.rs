//! Pools.

use std::cell::Cell;

use axum::response::Response;
use serde::Serialize;
use uuid::Uuid;

use super::call::{Call, no_content};
use super::error::Result;
use super::fields;
use super::health::SteadyHealth;
use super::members::Member;
use super::resource::{Meta, Resource, Stub, View};
use super::state::State;
use crate::model::cloud::{Actor, Protocol};
use crate::model::later::Later;

const ALGORITHMS: &[&str] = &["round_robin", "least_connections", "source_ip"];
const PROTOCOLS: &[&str] = &["tcp", "proxy", "proxyv2", "udp"];

#[derive(Serialize)]
pub struct Pool {
    pub name: String,
    pub algorithm: &'static str,
    pub protocol: &'static str,
    #[serde(skip)]
    pub meta: Meta,
    #[serde(skip)]
    pub balancer: Uuid,
    #[serde(skip)]
    pub members: Vec<Member>,
    #[serde(skip)]
    pub monitor: Option<Uuid>,
    /// Spares a list of load balancers from replaying every member's probes.
    #[serde(skip)]
    pub steady_health: Cell<Option<SteadyHealth>>,
}

/// How a member, listener or monitor shows what it belongs to.
#[derive(Serialize)]
pub struct Parents<'a> {
    pool: Stub<'a>,
    load_balancer: Stub<'a>,
}

impl Pool {
    pub fn transport(&self) -> Protocol {
        if self.protocol == "udp" { Protocol::Udp } else { Protocol::Tcp }
    }

    pub fn as_parent<'a>(&'a self, state: &'a State, origin: &str) -> Parents<'a> {
        let load_balancer = state.balancers[self.balancer].stub(origin);
        Parents { pool: self.meta.stub(&self.name, origin), load_balancer }
    }
}

impl Resource for Pool {
    const COLLECTION: &'static str = "pools";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State, origin: &str) -> impl Serialize {
        #[derive(Serialize)]
        struct Derived<'a> {
            load_balancer: Stub<'a>,
        }
        View::new(self, origin, Derived { load_balancer: state.balancers[self.balancer].stub(origin) })
    }
}

pub fn list(state: &State, call: &Call) -> Result<Response> {
    call.list(state, state.pools.iter())
}

pub fn get(state: &State, call: &Call) -> Result<Response> {
    call.show(state, state.pools.readable(call.id(0)?)?)
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    let body = call.fields(&["name", "load_balancer", "algorithm", "protocol", "tags"])?;
    let balancer =
        body.required("load_balancer", fields::reference(|id| state.balancers.live(id)))?.meta.uuid;
    let pool = Pool {
        name: body.required("name", fields::name)?,
        algorithm: body.required("algorithm", fields::one_of(ALGORITHMS))?,
        protocol: body.required("protocol", fields::one_of(PROTOCOLS))?,
        meta: state.new_meta("/v1/load-balancers/pools", body.tags()?),
        balancer,
        members: Vec::new(),
        monitor: None,
        steady_health: Cell::new(None),
    };
    let id = state.pools.insert(pool);
    state.balancers[balancer].pools.push(id);
    state.pool_written(id);
    call.created(state, &state.pools[id])
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let pool = state.pools.writable(id)?;
    let patch = call.patch(&["name", "tags"])?;
    patch.assign("name", fields::name, &mut pool.name)?;
    patch.assign("tags", fields::tags, &mut pool.meta.tags)?;
    state.pool_written(id);
    call.patched(state, &state.pools[id], patch)
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    let (id, actor) = (call.id(0)?, call.actor);
    state.pools.writable(id)?.meta.deleting = true;
    state.pool_written(id);
    state.after(state.settings.delete_lag, move |state| state.remove_pool(id, actor));
    no_content()
}

impl State {
    /// Takes the pool's listeners, monitor and members along.
    pub fn remove_pool(&mut self, id: Uuid, actor: Actor) {
        let Some(pool) = self.pools.get(id) else { return };
        let monitor = pool.monitor;
        for listener in self.balancers[pool.balancer].listeners.clone() {
            if self.listeners[listener].pool == id {
                self.remove_listener(listener, actor);
            }
        }
        if let Some(monitor) = monitor {
            self.remove_monitor(monitor, actor);
        }
        let Some(pool) = self.pools.remove(id) else { return };
        self.balancers[pool.balancer].pools.retain(|other| *other != id);
        for member in &pool.members {
            self.announce_gone(member, actor);
        }
        self.announce_gone(&pool, actor);
    }
}
