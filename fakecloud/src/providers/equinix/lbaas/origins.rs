//! The addresses to which a pool sends connections. Two origins may be alike in every field.

use std::net::Ipv4Addr;
use std::num::NonZeroU16;

use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{done, new_name, with_identity};
use crate::model::cloud::Actor;
use crate::providers::equinix::call::{Call, assign, not_blank, ok};
use crate::providers::equinix::error::{Result, invalid};
use crate::providers::equinix::resource::{Meta, Resource};
use crate::providers::equinix::state::State;

pub struct Origin {
    meta: Meta,
    name: String,
    pool: String,
    pub target: Ipv4Addr,
    pub port: NonZeroU16,
    pub is_active: bool,
}

impl Resource for Origin {
    const COLLECTION: &str = "origins";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, _: &State) -> Value {
        let view = json!({ "target": self.target, "port_number": self.port, "active": self.is_active, "pool_id": self.pool });
        with_identity(&self.meta, &self.name, view)
    }
}

pub fn list(state: &mut State, call: &Call) -> Result<Response> {
    ok(Value::from_iter([("origins", state.views(state.origins.each(&state.pools.found(call.id)?.origins)))]))
}

pub fn get(state: &mut State, call: &Call) -> Result<Response> {
    ok(state.origins.found(call.id)?.view(state))
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        name: String,
        target: Ipv4Addr,
        port_number: NonZeroU16,
        active: Option<bool>,
        pool_id: Option<String>,
    }
    state.pools.found(call.id)?;
    let Request { name, target, port_number: port, active, pool_id } = call.read()?;
    let name = not_blank("name", name)?;
    if pool_id.is_some_and(|pool| pool != call.id) {
        return Err(invalid("pool_id: it is not the pool in the path"));
    }
    let (meta, is_active) = (state.new_prefixed_meta("loadogn"), active.unwrap_or(true));
    let id = state.origins.add(Origin { meta, name, pool: call.id.into(), target, port, is_active });
    state.pools.found_mut(call.id)?.origins.push(id.clone());
    state.announce(state.origins.found(&id)?, call.actor);
    done(&id)
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        name: Option<String>,
        target: Option<Ipv4Addr>,
        port_number: Option<NonZeroU16>,
        active: Option<bool>,
    }
    let now = state.now();
    let origin = state.origins.found_mut(call.id)?;
    let request: Request = call.read()?;
    assign(&mut origin.name, new_name(request.name)?);
    assign(&mut origin.target, request.target);
    assign(&mut origin.port, request.port_number);
    assign(&mut origin.is_active, request.active);
    origin.meta.updated_at = now;
    state.announce(state.origins.found(call.id)?, call.actor);
    get(state, call)
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    state.remove_origin(call.id, call.actor)?;
    done(call.id)
}

impl State {
    pub fn move_origin(&mut self, id: &str, pool: &str, actor: Actor) -> Result<()> {
        let before = std::mem::replace(&mut self.origins.found_mut(id)?.pool, pool.to_owned());
        self.pools.found_mut(&before)?.origins.retain(|other| other != id);
        self.pools.found_mut(pool)?.origins.push(id.to_owned());
        self.announce(self.origins.found(id)?, actor);
        Ok(())
    }

    pub fn remove_origin(&mut self, id: &str, actor: Actor) -> Result<()> {
        let origin = self.origins.take(id)?;
        self.pools.found_mut(&origin.pool)?.origins.retain(|other| other != id);
        self.announce_gone(&origin, actor);
        Ok(())
    }
}
