//! Floating IPs.

use std::net::IpAddr;

use axum::response::Response;
use ipnet::IpNet;
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::addresses::{self, FLOATING_PREFIX, Lease};
use super::call::{Call, no_content};
use super::catalog::{self, DEFAULT_ZONE, Region, Zone};
use super::error::{ApiError, Result};
use super::fields::{self, Fields, Parsed};
use super::resource::{Meta, Resource};
use super::state::State;
use crate::model::cloud::Actor;

pub struct FloatingIp {
    meta: Meta,
    pub network: IpNet,
    /// `None` for a global one.
    region: Option<Region>,
    pub target: Option<Target>,
    reverse_ptr: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Server(Uuid),
    Balancer(Uuid),
}

impl Target {
    fn field(self) -> &'static str {
        match self {
            Self::Server(_) => "server",
            Self::Balancer(_) => "load_balancer",
        }
    }

    fn zone(self, state: &State) -> Zone {
        match self {
            Self::Server(id) => state.servers[id].zone,
            Self::Balancer(id) => state.balancers[id].zone,
        }
    }

    /// The target's public address of this IP version.
    fn next_hop(self, state: &State, version: u8) -> Option<IpAddr> {
        let public: &[Lease] = match self {
            Self::Server(id) => &state.servers[id].links.public,
            Self::Balancer(id) if state.balancers[id].public => &state.balancers[id].vips,
            Self::Balancer(_) => &[],
        };
        public.iter().map(|lease| lease.address).find(|address| addresses::version(*address) == version)
    }

    fn check(self, state: &State, version: u8, region: Option<Region>) -> Result<()> {
        if self.next_hop(state, version).is_none() {
            return Err(ApiError::field(
                self.field(),
                format!("The target has no public IPv{version} address."),
            ));
        }
        match region {
            Some(region) if region != self.zone(state).region => Err(ApiError::field(
                self.field(),
                format!("The target is not in the region {}.", region.slug),
            )),
            _ => Ok(()),
        }
    }
}

impl FloatingIp {
    fn version(&self) -> u8 {
        addresses::version(self.network.addr())
    }
}

impl Resource for FloatingIp {
    const COLLECTION: &'static str = "floating-ips";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State, origin: &str) -> impl Serialize {
        let (server, balancer) = match self.target {
            Some(Target::Server(id)) => {
                (Some(json!({ "href": state.servers[id].meta.href(origin), "uuid": id })), None)
            }
            Some(Target::Balancer(id)) => (None, Some(state.balancers[id].stub(origin))),
            None => (None, None),
        };
        json!({
            "href": self.meta.href(origin),
            "network": self.network,
            "ip_version": self.version(),
            "type": if self.region.is_some() { "regional" } else { "global" },
            "region": self.region,
            "server": server,
            "load_balancer": balancer,
            "next_hop": self.target.and_then(|target| target.next_hop(state, self.version())),
            "reverse_ptr": self.reverse_ptr,
            "tags": self.meta.tags,
            "created_at": self.meta.created_at,
        })
    }
}

pub fn list(state: &State, call: &Call) -> Result<Response> {
    call.list(state, state.floating_ips.iter())
}

pub fn get(state: &State, call: &Call) -> Result<Response> {
    call.show(state, &state.floating_ips[find(state, call)?])
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    let body = call.fields(&[
        "ip_version",
        "type",
        "region",
        "server",
        "load_balancer",
        "prefix_length",
        "reverse_ptr",
        "tags",
    ])?;
    let version = body.required("ip_version", ip_version)?;
    let prefix = body.optional("prefix_length", |value| prefix_length(value, version))?;
    let target = target(state, body)?;
    let region = region(body, target.map_or(DEFAULT_ZONE, |target| target.zone(state)))?;
    let (reverse_ptr, tags) = (body.optional("reverse_ptr", fields::name)?, body.tags()?);
    if let Some(target) = target {
        target.check(state, version, region)?;
    }

    let network = allocate(state, version, prefix)?;
    let path = format!("/v1/floating-ips/{}", network.addr());
    let meta = Meta { path, ..state.new_meta("", tags) };
    let id = state.floating_ips.insert(FloatingIp { meta, network, region, target, reverse_ptr });
    state.floating_ids.insert(network.addr(), id);
    call.created(state, &state.floating_ips[id])
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    let id = find(state, call)?;
    let patch = call.patch(&["server", "load_balancer", "reverse_ptr", "tags"])?;
    if let Some(target) = target(state, patch)? {
        target.check(state, state.floating_ips[id].version(), state.floating_ips[id].region)?;
        state.floating_ips[id].target = Some(target);
    } else if patch.attributes() == 0
        && ["server", "load_balancer"].iter().any(|key| call.body.contains_key(*key))
    {
        return Err(ApiError::bad_request("A floating IP cannot be unassigned."));
    }
    let floating = &mut state.floating_ips[id];
    patch.assign("reverse_ptr", |name| fields::name(name).map(Some), &mut floating.reverse_ptr)?;
    patch.assign("tags", fields::tags, &mut floating.meta.tags)?;
    call.patched(state, &state.floating_ips[id], patch)
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    let floating = state.floating_ips.remove(find(state, call)?).ok_or(ApiError::NotFound)?;
    let address = floating.network.addr();
    state.floating_ids.remove(&address);
    state.public.floating.release(address);
    state.public.floating_networks.release(address);
    state.announce_gone(&floating, call.actor);
    no_content()
}

fn find(state: &State, call: &Call) -> Result<Uuid> {
    let address = call.ids.first().and_then(|id| id.replace("%3A", ":").parse().ok());
    address.and_then(|address| state.floating_ids.get(&address)).copied().ok_or(ApiError::NotFound)
}

fn ip_version(value: &Value) -> Parsed<u8> {
    [4, 6]
        .into_iter()
        .find(|version| value == version)
        .ok_or_else(|| format!("{value} is not a valid choice."))
}

fn prefix_length(value: &Value, version: u8) -> Parsed<u8> {
    if version == 6 && *value == FLOATING_PREFIX {
        return Ok(FLOATING_PREFIX);
    }
    Err(format!("Only {FLOATING_PREFIX} is a valid choice, and only for IPv6."))
}

fn target(state: &State, body: Fields) -> Result<Option<Target>> {
    let server = body.optional("server", fields::reference(|id| state.servers.get(id).map(|_| id)))?;
    let balancer =
        body.optional("load_balancer", fields::reference(|id| state.balancers.get(id).map(|_| id)))?;
    if server.is_some() && balancer.is_some() {
        return Err(ApiError::bad_request("Only one of server and load_balancer can be specified."));
    }
    Ok(server.map(Target::Server).or(balancer.map(Target::Balancer)))
}

fn region(body: Fields, default: Zone) -> Result<Option<Region>> {
    let region = body.optional("region", catalog::region)?;
    match body.optional("type", fields::one_of(&["regional", "global"]))? {
        Some("global") if region.is_some() => {
            Err(ApiError::field("region", "A global floating IP has no region."))
        }
        Some("global") => Ok(None),
        _ => Ok(region.or(Some(default.region))),
    }
}

fn allocate(state: &mut State, version: u8, prefix: Option<u8>) -> Result<IpNet> {
    let allocator = match (version, prefix) {
        (4, _) => {
            state.public.check_quota(state.settings.address_quota)?;
            &mut state.public.floating.v4
        }
        (_, None) => &mut state.public.floating.v6,
        (_, Some(_)) => &mut state.public.floating_networks,
    };
    let address = allocator.allocate().ok_or_else(addresses::none_left)?.address;
    Ok(prefix.map_or(address.into(), |prefix| IpNet::new_assert(address, prefix)))
}

impl State {
    pub fn floating_ip_covering(&self, address: IpAddr) -> Option<&FloatingIp> {
        let (_, id) = self.floating_ids.range(..=address).next_back()?;
        Some(&self.floating_ips[*id]).filter(|floating| floating.network.contains(&address))
    }

    /// Floating IPs outlive what they point to.
    pub fn unassign_floating_ips(&mut self, target: Target, actor: Actor) {
        let assigned = self.floating_ips.iter().filter(|floating| floating.target == Some(target));
        for id in assigned.map(|floating| floating.meta.uuid).collect::<Vec<_>>() {
            self.floating_ips[id].target = None;
            self.announce(&self.floating_ips[id], actor);
        }
    }
}
