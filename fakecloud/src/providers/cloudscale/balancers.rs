//! Load balancers.

use std::cell::RefCell;
use std::net::IpAddr;
use std::time::Duration;

use axum::response::Response;
use http::StatusCode;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tokio::time::Instant;
use uuid::Uuid;

use super::addresses::{self, Lease, SubnetStub};
use super::call::{Call, no_content};
use super::catalog::{self, BalancerFlavor, DEFAULT_ZONE, Zone};
use super::error::{ApiError, Result};
use super::fields::{self, Fields, Object};
use super::floating_ips::Target;
use super::health::BalancerStatus;
use super::resource::{Meta, Resource, Stub, View};
use super::state::State;
use crate::model::cloud::Actor;
use crate::model::later::{Later, from_now};
use crate::model::rest::json;

#[derive(Serialize)]
pub struct Balancer {
    pub name: String,
    flavor: BalancerFlavor,
    pub zone: Zone,
    #[serde(skip)]
    pub meta: Meta,
    #[serde(skip)]
    pub vips: Vec<Lease>,
    #[serde(skip)]
    pub public: bool,
    #[serde(skip)]
    pub pools: Vec<Uuid>,
    #[serde(skip)]
    pub listeners: Vec<Uuid>,
    #[serde(skip)]
    pub progress: Progress,
    /// As the last list showed it. Controllers poll that list.
    #[serde(skip)]
    listed: RefCell<Option<(BalancerStatus, Box<RawValue>)>>,
}

/// What the provider is doing to a load balancer.
pub struct Progress {
    /// When provisioning ends and health probes begin.
    pub ready_at: Instant,
    pub provisioning: bool,
    /// Writes to children that still mark the load balancer as changing.
    child_writes: usize,
    /// When its queue of writes is empty.
    free_at: Instant,
}

impl Progress {
    pub fn is_changing(&self) -> bool {
        self.provisioning || self.child_writes > 0
    }
}

impl Balancer {
    pub fn stub(&self, origin: &str) -> Stub<'_> {
        self.meta.stub(&self.name, origin)
    }
}

impl Resource for Balancer {
    const COLLECTION: &'static str = "load-balancers";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State, origin: &str) -> impl Serialize {
        #[derive(Serialize)]
        struct Derived {
            status: BalancerStatus,
            vip_addresses: Vec<Vip>,
        }
        #[derive(Serialize)]
        struct Vip {
            version: u8,
            address: IpAddr,
            subnet: SubnetStub,
        }
        let vip = |&Lease { address, subnet }: &Lease| Vip {
            version: addresses::version(address),
            address,
            subnet: subnet.stub(origin),
        };
        let vip_addresses = self.vips.iter().map(vip).collect();
        View::new(self, origin, Derived { status: state.balancer_status(self), vip_addresses })
    }
}

pub fn list(state: &State, call: &Call) -> Result<Response> {
    if !call.query.is_empty() || call.origin != state.base_url {
        return call.list(state, state.balancers.iter());
    }
    let listed = state.balancers.iter().map(|balancer| {
        let (status, mut listed) = (state.balancer_status(balancer), balancer.listed.borrow_mut());
        listed.take_if(|(shown, _)| *shown != status);
        let render =
            || to_raw_value(&balancer.view(state, &call.origin)).expect("a view has only string keys");
        listed.get_or_insert_with(|| (status, render())).1.clone()
    });
    Ok(json(StatusCode::OK, &Vec::from_iter(listed)))
}

pub fn get(state: &State, call: &Call) -> Result<Response> {
    call.show(state, state.balancers.readable(call.id(0)?)?)
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    let body = call.fields(&["name", "flavor", "zone", "vip_addresses", "tags"])?;
    let name = body.required("name", fields::name)?;
    let flavor = body.required("flavor", catalog::balancer_flavor)?;
    let zone = body.optional("zone", catalog::zone)?.unwrap_or(DEFAULT_ZONE);
    let tags = body.tags()?;
    let wanted = body.optional("vip_addresses", fields::list(fields::object))?.unwrap_or_default();
    let vips = match wanted[..] {
        [] => public_vips(state)?,
        [vip] => {
            vec![private_vip(state, zone, vip).map_err(|e| ApiError::field("vip_addresses", e.to_string()))?]
        }
        _ => return Err(ApiError::field("vip_addresses", "Only one VIP address can be specified.")),
    };

    let meta = state.new_meta("/v1/load-balancers", tags);
    state.vips.extend(vips.iter().map(|vip| (vip.address, meta.uuid)));
    let delay = state.settings.provisioning;
    let progress =
        Progress { ready_at: from_now(delay), provisioning: true, child_writes: 0, free_at: Instant::now() };
    let (public, pools, listeners) = (wanted.is_empty(), Vec::new(), Vec::new());
    let id = state.balancers.insert(Balancer {
        name,
        flavor,
        zone,
        meta,
        vips,
        public,
        pools,
        listeners,
        progress,
        listed: RefCell::default(),
    });
    let reply = call.created(state, &state.balancers[id]);
    state.after(delay, move |state| state.advance(id, |progress| progress.provisioning = false));
    reply
}

fn public_vips(state: &mut State) -> Result<Vec<Lease>> {
    state.public.check_quota(state.settings.address_quota)?;
    state.public.vips.allocate().ok_or_else(addresses::none_left)
}

fn private_vip(state: &mut State, zone: Zone, wanted: &Object) -> Result<Lease> {
    let wanted = Fields::new(wanted, &["subnet", "address"])?;
    let subnet = state.subnet_in_zone(wanted, zone)?;
    let address = wanted.optional("address", super::subnets::address_in(subnet))?;
    let private = &mut state.subnets[subnet.uuid];
    match address {
        None => private.allocate().ok_or_else(addresses::none_left),
        Some(address) if private.allocator.claim(address) => Ok(Lease { address, subnet }),
        Some(address) => Err(ApiError::field("address", format!("{address} is already in use."))),
    }
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let balancer = state.balancers.writable(id)?;
    let patch = call.patch(&["name", "tags"])?;
    balancer.listed.take();
    patch.assign("name", fields::name, &mut balancer.name)?;
    patch.assign("tags", fields::tags, &mut balancer.meta.tags)?;
    call.patched(state, &state.balancers[id], patch)
}

/// Takes effect at once, unlike the delete of a child.
pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let balancer = state.balancers.writable(id)?;
    if balancer.progress.provisioning {
        return Err(ApiError::bad_request("The load balancer cannot be deleted while it is being created."));
    }
    for pool in balancer.pools.clone() {
        state.remove_pool(pool, call.actor);
    }
    state.unassign_floating_ips(Target::Balancer(id), call.actor);
    let balancer = state.balancers.remove(id).ok_or(ApiError::NotFound)?;
    for vip in &balancer.vips {
        state.vips.remove(&(vip.address, id));
        match state.subnets.get_mut(vip.subnet.uuid) {
            Some(private) => private.allocator.release(vip.address),
            None => state.public.vips.release(vip.address),
        }
    }
    state.announce_gone(&balancer, call.actor);
    no_content()
}

impl State {
    /// Queues a write behind the others for its load balancer, if it has one, and tells when it is due.
    pub fn take_turn(&mut self, call: &Call, duration: Duration) -> Option<Instant> {
        let id = self.balancer_written_by(call)?;
        let (progress, now) = (&mut self.balancers[id].progress, Instant::now());
        let turn = progress.free_at.max(now);
        progress.free_at = turn + duration;
        if turn > now {
            self.overlapping_writes += 1;
            self.queued_until = self.queued_until.max(turn + duration);
        }
        Some(turn)
    }

    fn balancer_written_by(&self, call: &Call) -> Option<Uuid> {
        let parent =
            || call.body.get("pool").or(call.body.get("load_balancer")).and_then(|id| fields::uuid(id).ok());
        let id = call.id(0).ok().or_else(parent)?;
        (self.pools.get(id).map(|pool| pool.balancer))
            .or_else(|| self.balancers.get(id).map(|_| id))
            .or_else(|| self.listeners.get(id).map(|listener| self.pools[listener.pool].balancer))
            .or_else(|| self.monitors.get(id).map(|monitor| self.pools[monitor.pool].balancer))
    }

    /// Notes a write to a pool or to anything that belongs to it.
    pub fn pool_written(&mut self, pool: Uuid) {
        let pool = &self.pools[pool];
        pool.steady_health.take();
        let (id, delay) = (pool.balancer, self.settings.child_changing);
        if !delay.is_zero() {
            self.advance(id, |progress| progress.child_writes += 1);
            self.after(delay, move |state| state.advance(id, |progress| progress.child_writes -= 1));
        }
    }

    /// Announces the load balancer if the step takes it into or out of `changing`.
    fn advance(&mut self, id: Uuid, step: impl FnOnce(&mut Progress)) {
        let Some(Balancer { progress, .. }) = self.balancers.get_mut(id) else { return };
        let was_changing = progress.is_changing();
        step(progress);
        if progress.is_changing() != was_changing {
            self.announce(&self.balancers[id], Actor::Provider);
        }
    }
}
