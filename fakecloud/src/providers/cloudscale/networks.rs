//! Private networks.

use axum::response::Response;
use ipnet::IpNet;
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::addresses::{self, SubnetStub};
use super::call::{Call, no_content};
use super::catalog::{self, DEFAULT_ZONE, Zone};
use super::error::{ApiError, Result};
use super::fields::{self, Parsed};
use super::resource::{Meta, Resource, Stub, Tags, View};
use super::state::State;
use crate::model::cloud::Actor;

const MTU_MAX: u32 = 9000;

#[derive(Serialize)]
pub struct PrivateNetwork {
    name: String,
    pub zone: Zone,
    mtu: u32,
    #[serde(skip)]
    meta: Meta,
    #[serde(skip)]
    pub subnets: Vec<Uuid>,
}

impl PrivateNetwork {
    pub fn id(&self) -> Uuid {
        self.meta.uuid
    }

    pub fn stub(&self, origin: &str) -> Stub<'_> {
        self.meta.stub(&self.name, origin)
    }
}

impl Resource for PrivateNetwork {
    const COLLECTION: &'static str = "networks";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State, origin: &str) -> impl Serialize {
        #[derive(Serialize)]
        struct Derived {
            subnets: Vec<SubnetStub>,
        }
        let subnets = self.subnets.iter().map(|id| state.subnets[*id].reference().stub(origin)).collect();
        View::new(self, origin, Derived { subnets })
    }
}

pub fn list(state: &State, call: &Call) -> Result<Response> {
    call.list(state, state.networks.iter())
}

pub fn get(state: &State, call: &Call) -> Result<Response> {
    call.show(state, state.networks.readable(call.id(0)?)?)
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    let body = call.fields(&["name", "zone", "mtu", "auto_create_ipv4_subnet", "tags"])?;
    let name = body.required("name", fields::name)?;
    let zone = body.optional("zone", catalog::zone)?.unwrap_or(DEFAULT_ZONE);
    let mtu = body.optional("mtu", mtu)?.unwrap_or(MTU_MAX);
    let cidr = match body.optional("auto_create_ipv4_subnet", fields::boolean)? {
        Some(false) => None,
        _ => Some(state.unused_cidrs().next().ok_or_else(addresses::none_left)?),
    };
    let meta = state.new_meta("/v1/networks", body.tags()?);
    let id =
        state.add_network(PrivateNetwork { name, zone, mtu, meta, subnets: Vec::new() }, cidr, call.actor);
    call.created(state, &state.networks[id])
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let network = state.networks.writable(id)?;
    let patch = call.patch(&["name", "mtu", "tags"])?;
    patch.assign("name", fields::name, &mut network.name)?;
    patch.assign("mtu", mtu, &mut network.mtu)?;
    patch.assign("tags", fields::tags, &mut network.meta.tags)?;
    call.patched(state, &state.networks[id], patch)
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let subnets = state.networks.readable(id)?.subnets.clone();
    if state.servers.iter().any(|server| server.is_on(id))
        || subnets.iter().any(|id| state.subnet_in_use(*id))
    {
        return Err(ApiError::bad_request("The network is still in use."));
    }
    for subnet in subnets {
        state.remove_subnet(subnet, call.actor);
    }
    let network = state.networks.remove(id).ok_or(ApiError::NotFound)?;
    state.announce_gone(&network, call.actor);
    no_content()
}

fn mtu(value: &Value) -> Parsed<u32> {
    fields::between(1280, MTU_MAX)(value)
}

impl State {
    /// The oldest `count` networks of a zone. The provider creates those that are missing.
    pub fn first_networks(&mut self, zone: Zone, count: usize) -> Option<Vec<Uuid>> {
        let in_zone = self.networks.iter().filter(|network| network.zone == zone);
        let mut ids: Vec<_> = in_zone.map(|network| network.meta.uuid).take(count).collect();
        let missing = count - ids.len();
        let cidrs: Vec<_> = self.unused_cidrs().take(missing).collect();
        if cidrs.len() < missing {
            return None;
        }
        for cidr in cidrs {
            let name = format!("private-{}-{}", zone.slug, ids.len() + 1);
            let meta = self.new_meta("/v1/networks", Tags::new());
            let network = PrivateNetwork { name, zone, mtu: MTU_MAX, meta, subnets: Vec::new() };
            let id = self.add_network(network, Some(cidr), Actor::Provider);
            self.announce(&self.networks[id], Actor::Provider);
            ids.push(id);
        }
        Some(ids)
    }

    fn add_network(&mut self, network: PrivateNetwork, cidr: Option<IpNet>, actor: Actor) -> Uuid {
        let id = self.networks.insert(network);
        if let Some(cidr) = cidr {
            let subnet = self.add_subnet(id, cidr, Tags::new());
            self.announce(&self.subnets[subnet], actor);
        }
        id
    }

    fn unused_cidrs(&self) -> impl Iterator<Item = IpNet> {
        addresses::automatic_subnets()
            .filter(|cidr| !self.subnets.iter().any(|subnet| subnet.overlaps(*cidr)))
    }
}
