//! Listeners.

use axum::response::Response;
use ipnet::IpNet;
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::balancers::Balancer;
use super::call::{Call, no_content};
use super::error::{ApiError, Result};
use super::fields::{self, Fields, Parsed};
use super::resource::{Meta, Resource, View};
use super::state::State;
use crate::model::cloud::{Actor, Protocol};
use crate::model::later::Later;
use crate::model::network::Port;

/// What a PATCH may not change, then what it may.
const FIELDS: &[&str] = &[
    "pool",
    "name",
    "protocol",
    "protocol_port",
    "allowed_cidrs",
    "timeout_client_data_ms",
    "timeout_member_connect_ms",
    "timeout_member_data_ms",
    "tags",
];

#[derive(Serialize)]
pub struct Listener {
    #[serde(flatten)]
    pub config: Config,
    #[serde(skip)]
    pub meta: Meta,
    #[serde(skip)]
    pub pool: Uuid,
}

#[derive(Clone, Serialize)]
pub struct Config {
    name: String,
    pub protocol: Protocol,
    pub protocol_port: u16,
    pub allowed_cidrs: Vec<IpNet>,
    timeout_client_data_ms: u32,
    timeout_member_connect_ms: u32,
    timeout_member_data_ms: u32,
}

impl Config {
    fn with(mut self, body: Fields) -> Result<Self> {
        body.assign("name", fields::name, &mut self.name)?;
        body.assign("protocol", protocol, &mut self.protocol)?;
        body.assign("protocol_port", fields::port("protocol_port"), &mut self.protocol_port)?;
        body.assign("allowed_cidrs", fields::list(fields::cidr), &mut self.allowed_cidrs)?;
        body.assign("timeout_client_data_ms", fields::positive, &mut self.timeout_client_data_ms)?;
        body.assign("timeout_member_connect_ms", fields::positive, &mut self.timeout_member_connect_ms)?;
        body.assign("timeout_member_data_ms", fields::positive, &mut self.timeout_member_data_ms)?;
        Ok(self)
    }
}

fn protocol(value: &Value) -> Parsed<Protocol> {
    fields::one_of(&["tcp", "udp"])(value)
        .map(|name| if name == "udp" { Protocol::Udp } else { Protocol::Tcp })
}

impl Resource for Listener {
    const COLLECTION: &'static str = "listeners";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State, origin: &str) -> impl Serialize {
        View::new(self, origin, state.pools[self.pool].as_parent(state, origin))
    }
}

pub fn list(state: &State, call: &Call) -> Result<Response> {
    call.list(state, state.listeners.iter())
}

pub fn get(state: &State, call: &Call) -> Result<Response> {
    call.show(state, state.listeners.readable(call.id(0)?)?)
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    let body = call.fields(FIELDS)?;
    let pool = body.required("pool", fields::reference(|id| state.pools.live(id)))?.meta.uuid;
    let defaults = Config {
        name: body.required("name", fields::name)?,
        protocol: body.required("protocol", protocol)?,
        protocol_port: body.required("protocol_port", fields::port("protocol_port"))?,
        allowed_cidrs: Vec::new(),
        timeout_client_data_ms: 50_000,
        timeout_member_connect_ms: 5_000,
        timeout_member_data_ms: 50_000,
    };
    let config = defaults.with(body)?;
    check(state, pool, &config, None)?;

    let meta = state.new_meta("/v1/load-balancers/listeners", body.tags()?);
    let id = state.listeners.insert(Listener { config, meta, pool });
    state.balancers[state.pools[pool].balancer].listeners.push(id);
    state.listening.insert(state.place_of(&state.listeners[id]), id);
    state.pool_written(pool);
    call.created(state, &state.listeners[id])
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let listener = state.listeners.writable(id)?;
    let patch = call.patch(&FIELDS[1..])?;
    let (pool, config) = (listener.pool, listener.config.clone().with(patch)?);
    check(state, pool, &config, Some(id))?;

    let former = state.place_of(&state.listeners[id]);
    let listener = &mut state.listeners[id];
    patch.assign("tags", fields::tags, &mut listener.meta.tags)?;
    listener.config = config;
    state.listening.remove(&former);
    state.listening.insert(state.place_of(&state.listeners[id]), id);
    state.pool_written(pool);
    call.patched(state, &state.listeners[id], patch)
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    let (id, actor) = (call.id(0)?, call.actor);
    state.listeners.writable(id)?.meta.deleting = true;
    state.pool_written(state.listeners[id].pool);
    state.after(state.settings.delete_lag, move |state| state.remove_listener(id, actor));
    no_content()
}

fn check(state: &State, pool: Uuid, config: &Config, own_id: Option<Uuid>) -> Result<()> {
    let (pool, port) = (&state.pools[pool], config.protocol_port);
    if pool.transport() != config.protocol {
        return Err(ApiError::field("protocol", "The protocol does not match the protocol of the pool."));
    }
    // Inferred from OpenStack Octavia.
    let vips = &state.balancers[pool.balancer].vips;
    let has_family = |cidr: &&IpNet| vips.iter().any(|vip| vip.address.is_ipv4() == cidr.addr().is_ipv4());
    if let Some(cidr) = config.allowed_cidrs.iter().find(|cidr| !has_family(cidr)) {
        let why = format!("The load balancer has no address of the IP version of {cidr}.");
        return Err(ApiError::field("allowed_cidrs", why));
    }
    match state.listener_on(&state.balancers[pool.balancer], port, config.protocol) {
        Some(other) if Some(other.meta.uuid) != own_id => Err(ApiError::field(
            "protocol_port",
            format!("A listener on port {port} already exists on this load balancer."),
        )),
        _ => Ok(()),
    }
}

impl State {
    pub fn listener_on(&self, balancer: &Balancer, port: u16, protocol: Protocol) -> Option<&Listener> {
        self.listening.get(&(balancer.meta.uuid, (port, protocol))).map(|id| &self.listeners[*id])
    }

    fn place_of(&self, Listener { pool, config, .. }: &Listener) -> (Uuid, Port) {
        (self.pools[*pool].balancer, (config.protocol_port, config.protocol))
    }

    pub fn remove_listener(&mut self, id: Uuid, actor: Actor) {
        let Some(listener) = self.listeners.remove(id) else { return };
        self.listening.remove(&self.place_of(&listener));
        self.balancers[self.pools[listener.pool].balancer].listeners.retain(|other| *other != id);
        self.announce_gone(&listener, actor);
    }
}
