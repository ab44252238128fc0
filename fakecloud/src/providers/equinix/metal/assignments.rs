//! Addresses that are routed to a device.

use std::net::IpAddr;

use axum::response::Response;
use ipnet::IpNet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reservations::Kind;
use super::{family, href, link};
use crate::model::cloud::Actor;
use crate::providers::equinix::call::{Call, created, ok};
use crate::providers::equinix::error::{Result, invalid};
use crate::providers::equinix::resource::{Meta, Resource};
use crate::providers::equinix::state::State;

pub struct Assignment {
    meta: Meta,
    pub reservation: String,
    pub device: String,
    /// The device's address, with the length of the part of the reservation that it gets.
    pub address: IpNet,
}

impl Resource for Assignment {
    const COLLECTION: &str = "assignments";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State) -> Value {
        let Some(parent) = state.reservations.get(&self.reservation) else { return Value::Null };
        let parent_block = parent.block.unwrap_or(self.address);
        json!({
            "id": self.meta.id,
            "href": href("ips", &self.meta.id),
            "created_at": self.meta.created_at,
            "state": "active",
            "address": self.address.addr(),
            "address_family": family(self.address),
            "cidr": self.address.prefix_len(),
            "netmask": self.address.netmask(),
            "network": self.address.network(),
            "gateway": self.address.network(),
            "public": parent.is_public(),
            "management": parent.is_management,
            "manageable": !parent.is_management,
            "enabled": true,
            "global_ip": parent.kind == Kind::GlobalIpv4,
            "metro": parent.place.map(|place| place.metro.view()),
            "assigned_to": link("devices", &self.device),
            "parent_block": {
                "href": href("ips", &self.reservation),
                "network": parent_block.network(),
                "netmask": parent_block.netmask(),
                "cidr": parent_block.prefix_len(),
            },
        })
    }
}

pub fn list(state: &mut State, call: &Call) -> Result<Response> {
    let assignments = state.assignments.each(&state.visible_device(call.id)?.assignments);
    ok(json!({ "ip_addresses": state.views(assignments) }))
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        address: String,
    }
    let device = state.visible_device(call.id)?;
    let text = call.read::<Request>()?.address;
    let address = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let address = address.map_err(|_| invalid(format!("{text:?} is not a valid address")))?.trunc();

    let reservation = state.elastic_covering(address.addr());
    let reservation = reservation.filter(|it| it.block.is_some_and(|block| block.contains(&address)));
    let reservation = reservation.ok_or_else(|| invalid("Address is not reserved for the project"))?;
    if !reservation.reaches(device.place) {
        return Err(invalid("Address is reserved in another metro than the device's"));
    }
    let overlaps = |taken: &Assignment| taken.address.contains(&address) || address.contains(&taken.address);
    if state.assignments.each(&reservation.assignments).any(overlaps) {
        return Err(invalid("Address has already been taken"));
    }
    let reservation = reservation.meta.id.clone();
    let id = state.assign(&reservation, call.id, address)?;
    state.announce(state.reservations.found(&reservation)?, call.actor);
    created(state.assignments.found(&id)?.view(state))
}

impl State {
    pub fn assignment_covering(&self, address: IpAddr) -> Option<&Assignment> {
        let (_, id) = self.assignment_ids.range(..=address).next_back()?;
        self.assignments.get(id).filter(|it| (it.address.addr()..=it.address.broadcast()).contains(&address))
    }

    pub fn assign(&mut self, reservation: &str, device: &str, address: IpNet) -> Result<String> {
        let meta = self.new_meta();
        self.reservations.found_mut(reservation)?.assignments.push(meta.id.clone());
        self.devices.found_mut(device)?.assignments.push(meta.id.clone());
        self.assignment_ids.insert(address.addr(), meta.id.clone());
        Ok(self.assignments.add(Assignment {
            meta,
            reservation: reservation.into(),
            device: device.into(),
            address,
        }))
    }

    pub fn unassign(&mut self, id: &str, actor: Actor) -> Result<()> {
        let assignment = self.assignments.take(id)?;
        self.assignment_ids.remove(&assignment.address.addr());
        self.devices.found_mut(&assignment.device)?.assignments.retain(|other| other != id);
        self.reservations.found_mut(&assignment.reservation)?.assignments.retain(|other| other != id);
        let reservation = self.reservations.found(&assignment.reservation)?;
        if reservation.is_management {
            return self.return_management_address(&assignment);
        }
        self.announce(reservation, actor);
        Ok(())
    }
}
