//! Load balancers.

use std::net::Ipv4Addr;

use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Ids, done, existing, new_name, removed, with_identity};
use crate::model::cloud::Actor;
use crate::model::later::Later;
use crate::providers::equinix::LBAAS_PROVIDER;
use crate::providers::equinix::call::{Call, assign, not_blank, ok};
use crate::providers::equinix::error::{Result, invalid};
use crate::providers::equinix::places::{METROS, Metro};
use crate::providers::equinix::resource::{Meta, Resource};
use crate::providers::equinix::state::State;

pub struct Balancer {
    pub meta: Meta,
    pub name: String,
    pub ports: Vec<String>,
    /// It shows no address until then.
    pub is_provisioned: bool,
    metro: &'static Metro,
    address: Ipv4Addr,
}

impl Resource for Balancer {
    const COLLECTION: &str = "load-balancers";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State) -> Value {
        let ports = || state.ports.each(&self.ports);
        let pools = ports().map(|port| {
            Vec::from_iter(
                state.pools.each(&port.pools).map(|pool| json!({ "id": pool.meta.id, "name": pool.name })),
            )
        });
        let view = json!({
            "provider": { "id": LBAAS_PROVIDER, "name": "Equinix Metal" },
            "location": { "id": self.metro.location, "name": self.metro.name },
            "ips": Vec::from_iter(self.is_provisioned.then_some(self.address)),
            "ports": state.views(ports()),
            "pools": Vec::from_iter(pools),
        });
        with_identity(&self.meta, &self.name, view)
    }
}

pub fn list(state: &mut State, _: &Call) -> Result<Response> {
    ok(Value::from_iter([("loadbalancers", state.views(state.balancers.iter()))]))
}

pub fn get(state: &mut State, call: &Call) -> Result<Response> {
    ok(state.balancers.found(call.id)?.view(state))
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        name: String,
        location_id: String,
        provider_id: String,
        port_ids: Ids,
    }
    /// For a load balancer that a controller's settings name before it exists.
    #[derive(Default, Deserialize)]
    struct Chosen {
        id: Option<String>,
    }
    let Request { name, location_id, provider_id, port_ids } = call.read()?;
    let Chosen { id } = call.read_as_provider()?;
    if let Some(id) = id.as_deref().filter(|id| state.balancers.get(*id).is_some()) {
        return Err(invalid(format!("id: {id} is taken")));
    }
    let name = not_blank("name", name)?;
    let metro = METROS.iter().find(|metro| metro.location == Some(&location_id));
    let metro = metro.ok_or_else(|| invalid(format!("location_id: {location_id} does not exist")))?;
    if provider_id != LBAAS_PROVIDER {
        return Err(invalid(format!("provider_id: {provider_id} does not exist")));
    }
    refuse_others_ports(state, "port_ids", port_ids, &[])?;
    let address = state.is_within_quota(1).then(|| state.addresses.balancers.allocate(32)).flatten();
    let address =
        address.ok_or_else(|| invalid("The project's quota of IPv4 addresses is exhausted"))?.addr();

    let mut meta = state.new_prefixed_meta("loadbal");
    assign(&mut meta.id, id);
    let id = state.balancers.add(Balancer {
        meta,
        name,
        ports: Vec::new(),
        is_provisioned: false,
        metro,
        address,
    });
    state.balancer_ids.insert(address.into(), id.clone());
    state.announce(state.balancers.found(&id)?, call.actor);
    let reply = done(&id);
    state.after(state.settings.provisioning, move |state| state.finish_provisioning(&id));
    reply
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        name: Option<String>,
        add_port_ids: Ids,
        remove_port_ids: Ids,
        clear_ports: Option<bool>,
    }
    let held = &state.balancers.found(call.id)?.ports;
    let request: Request = call.read()?;
    let (name, now) = (new_name(request.name)?, state.now());
    refuse_others_ports(state, "add_port_ids", request.add_port_ids, held)?;
    for port in removed(held, request.remove_port_ids, request.clear_ports) {
        state.remove_port(&port, call.actor)?;
    }
    let balancer = state.balancers.found_mut(call.id)?;
    assign(&mut balancer.name, name);
    balancer.meta.updated_at = now;
    state.announce(state.balancers.found(call.id)?, call.actor);
    done(call.id)
}

/// A port is made on its load balancer, and cannot exist without it.
fn refuse_others_ports(state: &State, field: &str, ids: Ids, own: &[String]) -> Result<()> {
    match existing(&state.ports, field, ids)?.iter().find(|id| !own.contains(id)) {
        Some(id) => Err(invalid(format!("{field}: {id} belongs to another load balancer"))),
        None => Ok(()),
    }
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    for port in state.balancers.found(call.id)?.ports.clone() {
        state.remove_port(&port, call.actor)?;
    }
    let balancer = state.balancers.take(call.id)?;
    state.balancer_ids.remove(&balancer.address.into());
    state.addresses.balancers.release(balancer.address.into());
    state.announce_gone(&balancer, call.actor);
    done(call.id)
}

impl State {
    fn finish_provisioning(&mut self, id: &str) {
        if let Some(balancer) = self.balancers.get_mut(id) {
            balancer.is_provisioned = true;
        }
        if let Some(balancer) = self.balancers.get(id) {
            self.announce(balancer, Actor::Provider);
        }
    }
}
