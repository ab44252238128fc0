//! Pools of origins.

use std::collections::BTreeMap;

use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Ids, done, existing, new_name, removed, with_identity};
use crate::model::cloud::{Actor, Protocol};
use crate::providers::equinix::PROJECT_ID;
use crate::providers::equinix::call::{Call, assign, not_blank, ok};
use crate::providers::equinix::error::Result;
use crate::providers::equinix::resource::{Meta, Resource};
use crate::providers::equinix::state::State;

pub struct Pool {
    pub meta: Meta,
    pub name: String,
    pub protocol: Protocol,
    pub ports: Vec<String>,
    pub origins: Vec<String>,
}

impl Resource for Pool {
    const COLLECTION: &str = "pools";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State) -> Value {
        let ports = || state.ports.each(&self.ports);
        let balancers = ports().filter_map(|port| state.balancers.get(&port.balancer));
        let balancers: BTreeMap<_, _> =
            balancers.map(|it| (it.meta.serial, json!({ "id": it.meta.id, "name": it.name }))).collect();
        let mut view = json!({
            "protocol": self.protocol,
            "project_id": PROJECT_ID,
            "ports": state.views(ports()),
            "loadbalancers": Vec::from_iter(balancers.into_values()),
        });
        view["origins"] = state.views(state.origins.each(&self.origins)).into();
        with_identity(&self.meta, &self.name, view)
    }
}

pub fn list(state: &mut State, _: &Call) -> Result<Response> {
    ok(Value::from_iter([("pools", state.views(state.pools.iter()))]))
}

pub fn get(state: &mut State, call: &Call) -> Result<Response> {
    ok(state.pools.found(call.id)?.view(state))
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        name: String,
        protocol: Protocol,
        port_ids: Ids,
        origin_ids: Ids,
    }
    let Request { name, protocol, port_ids, origin_ids } = call.read()?;
    let name = not_blank("name", name)?;
    let ports = existing(&state.ports, "port_ids", port_ids)?;
    let origins = existing(&state.origins, "origin_ids", origin_ids)?;

    let meta = state.new_prefixed_meta("loadpol");
    let id = state.pools.add(Pool { meta, name, protocol, ports: Vec::new(), origins: Vec::new() });
    state.announce(state.pools.found(&id)?, call.actor);
    state.attach(&id, &ports, &origins, call.actor)?;
    done(&id)
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        name: Option<String>,
        protocol: Option<Protocol>,
        add_port_ids: Ids,
        remove_port_ids: Ids,
        clear_ports: Option<bool>,
        add_origin_ids: Ids,
        remove_origin_ids: Ids,
        clear_origins: Option<bool>,
    }
    let pool = state.pools.found(call.id)?;
    let request: Request = call.read()?;
    let (name, now) = (new_name(request.name)?, state.now());
    let new_ports = existing(&state.ports, "add_port_ids", request.add_port_ids)?;
    let new_origins = existing(&state.origins, "add_origin_ids", request.add_origin_ids)?;
    let old_ports = removed(&pool.ports, request.remove_port_ids, request.clear_ports);
    let mut old_origins = removed(&pool.origins, request.remove_origin_ids, request.clear_origins);
    old_origins.retain(|id| !new_origins.contains(id));

    state.detach(call.id, &old_ports, &old_origins, call.actor)?;
    state.attach(call.id, &new_ports, &new_origins, call.actor)?;
    let pool = state.pools.found_mut(call.id)?;
    assign(&mut pool.name, name);
    assign(&mut pool.protocol, request.protocol);
    pool.meta.updated_at = now;
    state.announce(state.pools.found(call.id)?, call.actor);
    get(state, call)
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    let pool = state.pools.found(call.id)?;
    state.detach(call.id, &pool.ports.clone(), &pool.origins.clone(), call.actor)?;
    let pool = state.pools.take(call.id)?;
    state.announce_gone(&pool, call.actor);
    done(call.id)
}

impl State {
    /// An origin has one pool, so it moves here.
    fn attach(&mut self, id: &str, ports: &[String], origins: &[String], actor: Actor) -> Result<()> {
        ports.iter().try_for_each(|port| self.change_pools(port, &[id.to_owned()], &[], actor))?;
        origins.iter().try_for_each(|origin| self.move_origin(origin, id, actor))
    }

    /// An origin cannot exist without a pool, so it goes.
    fn detach(&mut self, id: &str, ports: &[String], origins: &[String], actor: Actor) -> Result<()> {
        ports.iter().try_for_each(|port| self.change_pools(port, &[], &[id.to_owned()], actor))?;
        origins.iter().try_for_each(|origin| self.remove_origin(origin, actor))
    }
}
