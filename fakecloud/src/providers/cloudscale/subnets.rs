//! The subnets of private networks.

use std::net::IpAddr;

use axum::response::Response;
use ipnet::IpNet;
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::addresses::{Allocator, Lease, SubnetRef};
use super::call::{Call, no_content};
use super::catalog::Zone;
use super::error::{ApiError, Result};
use super::fields::{self, Fields, Parsed};
use super::resource::{Meta, Resource, Stub, Tags, View};
use super::state::State;
use crate::model::cloud::Actor;

#[derive(Serialize)]
pub struct Subnet {
    cidr: IpNet,
    pub gateway_address: Option<IpAddr>,
    dns_servers: Vec<IpAddr>,
    #[serde(skip)]
    meta: Meta,
    #[serde(skip)]
    network: Uuid,
    #[serde(skip)]
    pub allocator: Allocator,
}

impl Subnet {
    pub fn reference(&self) -> SubnetRef {
        SubnetRef { uuid: self.meta.uuid, cidr: self.cidr }
    }

    pub fn allocate(&mut self) -> Option<Lease> {
        self.allocator.allocate_sparing(self.gateway_address)
    }

    pub fn overlaps(&self, other: IpNet) -> bool {
        self.cidr.contains(&other) || other.contains(&self.cidr)
    }
}

impl Resource for Subnet {
    const COLLECTION: &'static str = "subnets";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State, origin: &str) -> impl Serialize {
        #[derive(Serialize)]
        struct Derived<'a> {
            network: Stub<'a>,
        }
        View::new(self, origin, Derived { network: state.networks[self.network].stub(origin) })
    }
}

pub fn list(state: &State, call: &Call) -> Result<Response> {
    call.list(state, state.subnets.iter())
}

pub fn get(state: &State, call: &Call) -> Result<Response> {
    call.show(state, state.subnets.readable(call.id(0)?)?)
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    let body = call.fields(&["cidr", "network", "gateway_address", "dns_servers", "tags"])?;
    let network = body.required("network", fields::reference(|id| state.networks.get(id)))?;
    let cidr = body.required("cidr", fields::cidr)?;
    if network.subnets.iter().any(|id| state.subnets[*id].overlaps(cidr)) {
        return Err(ApiError::field("cidr", format!("{cidr} overlaps another subnet of this network.")));
    }
    let gateway = body.optional("gateway_address", address_in(SubnetRef { uuid: Uuid::nil(), cidr }))?;
    let dns_servers = body.optional("dns_servers", fields::list(fields::address))?.unwrap_or_default();

    let network = network.meta().uuid;
    let id = state.add_subnet(network, cidr, body.tags()?);
    (state.subnets[id].gateway_address, state.subnets[id].dns_servers) = (gateway, dns_servers);
    state.announce(&state.networks[network], call.actor);
    call.created(state, &state.subnets[id])
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let subnet = state.subnets.writable(id)?;
    let patch = call.patch(&["gateway_address", "dns_servers", "tags"])?;
    let gateway = address_in(subnet.reference());
    patch.assign("gateway_address", |value| gateway(value).map(Some), &mut subnet.gateway_address)?;
    patch.assign("dns_servers", fields::list(fields::address), &mut subnet.dns_servers)?;
    patch.assign("tags", fields::tags, &mut subnet.meta.tags)?;
    call.patched(state, &state.subnets[id], patch)
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let network = state.subnets.readable(id)?.network;
    if state.subnet_in_use(id) {
        return Err(ApiError::bad_request("The subnet is still in use."));
    }
    state.remove_subnet(id, call.actor);
    state.announce(&state.networks[network], call.actor);
    no_content()
}

pub fn address_in(subnet: SubnetRef) -> impl Fn(&Value) -> Parsed<IpAddr> {
    move |value| {
        let address = fields::address(value).ok().filter(|address| subnet.holds(*address));
        address.ok_or_else(|| format!("{value} is not a valid IP for the specified subnet."))
    }
}

impl State {
    /// The subnet that a body names for a load balancer in this zone.
    pub fn subnet_in_zone(&self, body: Fields, zone: Zone) -> Result<SubnetRef> {
        let subnet = body.required("subnet", fields::reference(|id| self.subnets.get(id)))?;
        if self.networks[subnet.network].zone != zone {
            return Err(ApiError::field("subnet", format!("The subnet is not in the zone {}.", zone.slug)));
        }
        Ok(subnet.reference())
    }

    /// A member whose delete has been accepted no longer counts.
    pub fn subnet_in_use(&self, id: Uuid) -> bool {
        let mut members = self.pools.iter().filter(|pool| !pool.meta.deleting).flat_map(|pool| &pool.members);
        self.subnets[id].allocator.in_use() > 0
            || members.any(|member| member.subnet.uuid == id && !member.meta.deleting)
    }

    pub fn add_subnet(&mut self, network: Uuid, cidr: IpNet, tags: Tags) -> Uuid {
        let meta = self.new_meta("/v1/subnets", tags);
        let allocator = Allocator::new(vec![SubnetRef { uuid: meta.uuid, cidr }]);
        self.networks[network].subnets.push(meta.uuid);
        self.subnets.insert(Subnet {
            cidr,
            gateway_address: None,
            dns_servers: Vec::new(),
            meta,
            network,
            allocator,
        })
    }

    pub fn remove_subnet(&mut self, id: Uuid, actor: Actor) {
        let Some(subnet) = self.subnets.remove(id) else { return };
        self.networks[subnet.network].subnets.retain(|other| *other != id);
        self.announce_gone(&subnet, actor);
    }
}
