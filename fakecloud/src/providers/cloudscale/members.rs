//! Pool members.

use std::net::{IpAddr, SocketAddr};

use axum::response::Response;
use serde::Serialize;
use uuid::Uuid;

use super::addresses::{SubnetRef, SubnetStub};
use super::call::{Call, no_content};
use super::error::{ApiError, Result};
use super::health::{Baseline, MemberStatus};
use super::pools::Parents;
use super::resource::{Meta, Resource, View};
use super::state::State;
use super::{fields, subnets};
use crate::model::cloud::Actor;
use crate::model::later::Later;

#[derive(Serialize)]
pub struct Member {
    name: String,
    pub enabled: bool,
    pub address: IpAddr,
    pub protocol_port: u16,
    pub monitor_port: Option<u16>,
    #[serde(skip)]
    pub meta: Meta,
    #[serde(skip)]
    pub subnet: SubnetRef,
    #[serde(skip)]
    pool: Uuid,
    #[serde(skip)]
    pub baseline: Baseline,
}

impl Member {
    pub fn socket(&self) -> SocketAddr {
        SocketAddr::new(self.address, self.protocol_port)
    }
}

impl Resource for Member {
    const COLLECTION: &'static str = "members";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State, origin: &str) -> impl Serialize {
        #[derive(Serialize)]
        struct Derived<'a> {
            subnet: SubnetStub,
            monitor_status: MemberStatus,
            #[serde(flatten)]
            parents: Parents<'a>,
        }
        let pool = &state.pools[self.pool];
        let derived = Derived {
            subnet: self.subnet.stub(origin),
            monitor_status: state.member_status(pool, self),
            parents: pool.as_parent(state, origin),
        };
        View::new(self, origin, derived)
    }
}

pub fn list(state: &State, call: &Call) -> Result<Response> {
    call.list(state, &state.pools.readable(call.id(0)?)?.members)
}

pub fn get(state: &State, call: &Call) -> Result<Response> {
    call.show(state, find(state, call)?)
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    let pool = state.pools.live(call.id(0)?).ok_or(ApiError::NotFound)?;
    let body =
        call.fields(&["name", "enabled", "address", "subnet", "protocol_port", "monitor_port", "tags"])?;
    let subnet = state.subnet_in_zone(body, state.balancers[pool.balancer].zone)?;
    let address = body.required("address", subnets::address_in(subnet))?;
    let protocol_port = body.required("protocol_port", fields::port("protocol_port"))?;
    if pool.members.iter().any(|other| other.address == address && other.protocol_port == protocol_port) {
        let socket = SocketAddr::new(address, protocol_port);
        return Err(ApiError::bad_request(format!("A member for {socket} already exists in this pool.")));
    }
    let (pool, collection) = (pool.meta.uuid, format!("{}/members", pool.meta.path));
    let member = Member {
        name: body.required("name", fields::name)?,
        enabled: body.optional("enabled", fields::boolean)?.unwrap_or(true),
        monitor_port: body.optional("monitor_port", fields::port("monitor_port"))?,
        meta: state.new_meta(&collection, body.tags()?),
        baseline: Baseline::unprobed(),
        address,
        protocol_port,
        subnet,
        pool,
    };
    state.pool_written(pool);
    let reply = call.created(state, &member);
    state.pools[pool].members.push(member);
    reply
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    let member = writable(state, call)?;
    let patch = call.patch(&["name", "enabled", "tags"])?;
    let was_enabled = member.enabled;
    patch.assign("name", fields::name, &mut member.name)?;
    patch.assign("enabled", fields::boolean, &mut member.enabled)?;
    patch.assign("tags", fields::tags, &mut member.meta.tags)?;
    if member.enabled != was_enabled {
        member.baseline = Baseline::unprobed();
    }
    state.pool_written(call.id(0)?);
    call.patched(state, find(state, call)?, patch)
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    writable(state, call)?.meta.deleting = true;
    let (pool, id, actor) = (call.id(0)?, call.id(1)?, call.actor);
    state.pool_written(pool);
    state.after(state.settings.delete_lag, move |state| state.remove_member(pool, id, actor));
    no_content()
}

fn find<'a>(state: &'a State, call: &Call) -> Result<&'a Member> {
    let (pool, id) = (state.pools.readable(call.id(0)?)?, call.id(1)?);
    pool.members.iter().find(|member| member.meta.uuid == id).ok_or(ApiError::NotFound)
}

fn writable<'a>(state: &'a mut State, call: &Call) -> Result<&'a mut Member> {
    let (pool, id) = (state.pools.writable(call.id(0)?)?, call.id(1)?);
    pool.members
        .iter_mut()
        .find(|member| member.meta.uuid == id && !member.meta.deleting)
        .ok_or(ApiError::NotFound)
}

impl State {
    /// The members of all pools, oldest first.
    pub fn all_members(&self) -> Vec<&Member> {
        let mut members: Vec<_> = self.pools.iter().flat_map(|pool| &pool.members).collect();
        members.sort_by_key(|member| member.meta.serial);
        members
    }

    fn remove_member(&mut self, pool: Uuid, id: Uuid, actor: Actor) {
        let Some(pool) = self.pools.get_mut(pool) else { return };
        let Some(position) = pool.members.iter().position(|member| member.meta.uuid == id) else { return };
        let member = pool.members.remove(position);
        pool.steady_health.take();
        self.announce_gone(&member, actor);
    }
}
