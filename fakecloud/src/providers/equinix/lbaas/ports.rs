//! The ports on which a load balancer listens.

use std::num::NonZeroU16;

use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::balancers::Balancer;
use super::{Ids, done, existing, new_name, removed, with_identity};
use crate::model::cloud::Actor;
use crate::providers::equinix::call::{Call, assign, not_blank, ok};
use crate::providers::equinix::error::{ApiError, Result, invalid};
use crate::providers::equinix::resource::{Meta, Resource};
use crate::providers::equinix::state::State;

pub struct Port {
    meta: Meta,
    name: String,
    pub number: NonZeroU16,
    pub balancer: String,
    pub pools: Vec<String>,
}

impl Resource for Port {
    const COLLECTION: &str = "ports";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, _: &State) -> Value {
        let view = json!({ "number": self.number, "loadbalancer_id": self.balancer, "pool_ids": self.pools });
        with_identity(&self.meta, &self.name, view)
    }
}

pub fn list(state: &mut State, call: &Call) -> Result<Response> {
    ok(json!({ "ports": state.views(state.ports.each(&state.balancers.found(call.id)?.ports)) }))
}

/// The last segment is the port's number, not its id.
pub fn get(state: &mut State, call: &Call) -> Result<Response> {
    let balancer = state.balancers.found(call.id)?;
    let number = call.path.trim_end_matches('/').rsplit('/').next().and_then(|number| number.parse().ok());
    ok(number.and_then(|number| state.port_on(balancer, number)).ok_or(ApiError::NotFound)?.view(state))
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        name: String,
        number: NonZeroU16,
        pool_ids: Ids,
    }
    let balancer = state.balancers.found(call.id)?;
    let Request { name, number, pool_ids } = call.read()?;
    let (name, pools) = (not_blank("name", name)?, existing(&state.pools, "pool_ids", pool_ids)?);
    refuse_taken(state, balancer, number)?;

    let meta = state.new_prefixed_meta("loadprt");
    let id = state.ports.add(Port { meta, name, number, balancer: call.id.into(), pools: Vec::new() });
    state.balancers.found_mut(call.id)?.ports.push(id.clone());
    state.change_pools(&id, &pools, &[], call.actor)?;
    done(&id)
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        name: Option<String>,
        number: Option<NonZeroU16>,
        add_pool_ids: Ids,
        remove_pool_ids: Ids,
        clear_pools: Option<bool>,
    }
    let port = state.ports.found(call.id)?;
    let request: Request = call.read()?;
    let (name, now) = (new_name(request.name)?, state.now());
    let added = existing(&state.pools, "add_pool_ids", request.add_pool_ids)?;
    let removed = removed(&port.pools, request.remove_pool_ids, request.clear_pools);
    if let Some(number) = request.number.filter(|number| *number != port.number) {
        refuse_taken(state, state.balancers.found(&port.balancer)?, number)?;
    }

    let port = state.ports.found_mut(call.id)?;
    assign(&mut port.name, name);
    assign(&mut port.number, request.number);
    port.meta.updated_at = now;
    state.change_pools(call.id, &added, &removed, call.actor)?;
    ok(state.ports.found(call.id)?.view(state))
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    state.remove_port(call.id, call.actor)?;
    done(call.id)
}

fn refuse_taken(state: &State, balancer: &Balancer, number: NonZeroU16) -> Result<()> {
    match state.port_on(balancer, number.get()) {
        Some(_) => Err(invalid(format!("number: the load balancer already has port {number}"))),
        None => Ok(()),
    }
}

impl State {
    pub fn port_on<'a>(&'a self, balancer: &'a Balancer, number: u16) -> Option<&'a Port> {
        self.ports.each(&balancer.ports).find(|port| port.number.get() == number)
    }

    /// Keeps both ends of the relation in step, and announces the port.
    pub fn change_pools(
        &mut self,
        id: &str,
        added: &[String],
        removed: &[String],
        actor: Actor,
    ) -> Result<()> {
        let port = self.ports.found_mut(id)?;
        for pool in removed {
            port.pools.retain(|other| other != pool);
            self.pools.found_mut(pool)?.ports.retain(|other| other != id);
        }
        for pool in added {
            if !port.pools.contains(pool) {
                port.pools.push(pool.clone());
                self.pools.found_mut(pool)?.ports.push(id.to_owned());
            }
        }
        self.announce(self.ports.found(id)?, actor);
        Ok(())
    }

    pub fn remove_port(&mut self, id: &str, actor: Actor) -> Result<()> {
        let port = self.ports.take(id)?;
        self.balancers.found_mut(&port.balancer)?.ports.retain(|other| other != id);
        for pool in &port.pools {
            self.pools.found_mut(pool)?.ports.retain(|other| other != id);
        }
        self.announce_gone(&port, actor);
        Ok(())
    }
}
