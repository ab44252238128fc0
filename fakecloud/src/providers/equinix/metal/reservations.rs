//! Blocks of addresses that the project holds: Elastic IPs, VRF ranges and management blocks.

use std::net::IpAddr;

use axum::response::Response;
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::paging::Listing;
use super::{family, href, place, project_link};
use crate::kubernetes::json::Json;
use crate::model::cloud::Actor;
use crate::providers::equinix::addresses::size;
use crate::providers::equinix::call::{Call, assign, created, no_content, ok};
use crate::providers::equinix::error::{Result, invalid};
use crate::providers::equinix::places::Place;
use crate::providers::equinix::resource::{Meta, Resource};
use crate::providers::equinix::state::State;

const LISTING: Listing = Listing { key: "ip_addresses", per_page: 250 };
const COPIES_MAX: u16 = 2000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    PublicIpv4,
    GlobalIpv4,
    PrivateIpv4,
    PublicIpv6,
    Vrf,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Approval {
    Created,
    Pending,
    Denied,
}

pub struct Reservation {
    pub meta: Meta,
    pub kind: Kind,
    pub is_management: bool,
    /// `None` until the request is approved.
    pub block: Option<IpNet>,
    /// `None` for a global address or a VRF range.
    pub place: Option<Place>,
    pub assignments: Vec<String>,
    prefix: u8,
    approval: Approval,
    vrf: Option<Uuid>,
    details: Option<String>,
    tags: Vec<String>,
    customdata: Map<String, Value>,
}

impl Reservation {
    pub fn management(meta: Meta, kind: Kind, block: IpNet, place: Place) -> Self {
        let (block, place) = (Some(block), Some(place));
        Self {
            is_management: true,
            place,
            ..Self::new(meta, kind, block.map_or(0, |it| it.prefix_len()), block)
        }
    }

    fn new(meta: Meta, kind: Kind, prefix: u8, block: Option<IpNet>) -> Self {
        Self {
            meta,
            kind,
            is_management: false,
            block,
            place: None,
            assignments: Vec::new(),
            prefix,
            approval: if block.is_some() { Approval::Created } else { Approval::Pending },
            vrf: None,
            details: None,
            tags: Vec::new(),
            customdata: Map::new(),
        }
    }

    pub fn is_public(&self) -> bool {
        !matches!(self.kind, Kind::PrivateIpv4 | Kind::Vrf)
    }

    /// Whether a device there can use its addresses.
    pub fn reaches(&self, place: Place) -> bool {
        self.place.is_none_or(|own| own.metro.code == place.metro.code)
    }

    fn describe(&mut self, description: Description) {
        assign(&mut self.details, description.details.map(Some));
        assign(&mut self.tags, description.tags);
        assign(&mut self.customdata, description.customdata);
    }
}

impl Resource for Reservation {
    const COLLECTION: &str = "ips";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    /// The Go SDK refuses a whole list for one key that it does not know here, even `updated_at`.
    fn view(&self, state: &State) -> Value {
        let mut view = json!({
            "id": self.meta.id,
            "href": href("ips", &self.meta.id),
            "created_at": self.meta.created_at,
            "type": self.kind,
            "state": self.approval,
            "address_family": self.block.map_or(4, family),
            "cidr": self.prefix,
            "public": self.is_public(),
            "management": self.is_management,
            "manageable": !self.is_management,
            "bill": !self.is_management,
            "project": project_link(),
            "tags": self.tags,
            "customdata": self.customdata,
        });
        view.set("details", self.details.clone());
        view.set("metro", self.place.map(|place| place.metro.view()));
        view.set("facility", self.place.and_then(|place| place.facility).map(|code| json!({ "code": code })));
        if let Some(block) = self.block {
            view.set("address", block.network().to_string());
            view.set("network", block.network().to_string());
            view.set("netmask", block.netmask().to_string());
        }
        if let Some(vrf) = self.vrf {
            view.set("vrf", json!({ "id": vrf, "href": href("vrfs", &vrf.to_string()) }));
        } else {
            view.set("enabled", true);
            view.set("global_ip", self.kind == Kind::GlobalIpv4);
            view.set(
                "assignments",
                Vec::from_iter(state.assignments.each(&self.assignments).map(|it| it.view(state))),
            );
        }
        view
    }
}

#[derive(Deserialize)]
struct Description {
    details: Option<String>,
    tags: Option<Vec<String>>,
    customdata: Option<Map<String, Value>>,
}

pub fn list(state: &mut State, call: &Call) -> Result<Response> {
    let kind =
        |name: &str| Kind::deserialize(Value::from(name)).map_err(|error| invalid(format!("types: {error}")));
    let names = call.parameters("types");
    let kinds: Vec<_> = names.iter().flat_map(|it| it.split(',')).map(kind).collect::<Result<_>>()?;
    LISTING.page(
        state,
        call,
        state.reservations.iter().filter(|it| kinds.is_empty() || kinds.contains(&it.kind)),
    )
}

pub fn get(state: &mut State, call: &Call) -> Result<Response> {
    match state.assignments.get(call.id) {
        Some(assignment) => ok(assignment.view(state)),
        None => ok(state.reservations.found(call.id)?.view(state)),
    }
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Default, Deserialize)]
    struct Crowd {
        copies: Option<u16>,
    }
    let copies = call.read_as_provider::<Crowd>()?.copies.unwrap_or(1);
    if !(1..=COPIES_MAX).contains(&copies) {
        return Err(invalid(format!("copies must be from 1 to {COPIES_MAX}")));
    }
    let first = create_one(state, call)?;
    for _ in 1..copies {
        create_one(state, call)?;
    }
    created(state.reservations.found(&first)?.view(state))
}

fn create_one(state: &mut State, call: &Call) -> Result<String> {
    #[derive(Deserialize)]
    struct Typed {
        r#type: Kind,
    }
    let description = call.read()?;
    let mut reservation = match call.read::<Typed>()?.r#type {
        kind @ (Kind::PublicIpv4 | Kind::GlobalIpv4) => elastic(state, call, kind)?,
        Kind::Vrf => vrf_range(state, call)?,
        _ => return Err(invalid("type must be public_ipv4, global_ipv4 or vrf")),
    };
    reservation.describe(description);
    let id = state.reservations.add(reservation);
    state.announce(state.reservations.found(&id)?, call.actor);
    Ok(id)
}

fn elastic(state: &mut State, call: &Call, kind: Kind) -> Result<Reservation> {
    #[derive(Deserialize)]
    struct Request {
        quantity: u32,
        metro: Option<String>,
        facility: Option<String>,
        fail_on_approval_required: Option<bool>,
    }
    let request: Request = call.read()?;
    let prefix = (24..=32).find(|prefix| size(*prefix) == request.quantity);
    let prefix = prefix.ok_or_else(|| invalid("quantity must be a power of two from 1 to 256"))?;
    let is_local = kind == Kind::PublicIpv4;
    let place = is_local.then(|| place(request.metro.as_deref(), request.facility.as_deref())).transpose()?;

    let meta = state.new_meta();
    let is_allowed = state.is_within_quota(request.quantity as usize);
    let block = is_allowed.then(|| state.allocate_elastic(&meta.id, prefix)).flatten();
    if block.is_none() && request.fail_on_approval_required == Some(true) {
        return Err(invalid("The request needs approval: it exceeds the project's quota of IPv4 addresses"));
    }
    Ok(Reservation { place, ..Reservation::new(meta, kind, prefix, block) })
}

fn vrf_range(state: &mut State, call: &Call) -> Result<Reservation> {
    #[derive(Deserialize)]
    struct Request {
        network: IpAddr,
        cidr: u8,
        vrf_id: Uuid,
    }
    let Request { network, cidr, vrf_id } = call.read()?;
    let block = IpNet::new(network, cidr).map_err(|_| invalid("cidr is too long for this network"))?;
    Ok(Reservation { vrf: Some(vrf_id), ..Reservation::new(state.new_meta(), Kind::Vrf, cidr, Some(block)) })
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Default, Deserialize)]
    struct Verdict {
        state: Option<Approval>,
    }
    let description = call.read()?;
    if let Some(verdict) = call.read_as_provider::<Verdict>()?.state {
        state.decide(call.id, verdict)?;
    }
    state.reservations.found_mut(call.id)?.describe(description);
    let reservation = state.reservations.found(call.id)?;
    if !reservation.is_management {
        state.announce(reservation, call.actor);
    }
    ok(reservation.view(state))
}

/// Releases a reservation, or undoes an assignment.
pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    let reservation = match state.assignments.get(call.id) {
        Some(assignment) => state.reservations.found(&assignment.reservation)?,
        None => state.reservations.found(call.id)?,
    };
    if reservation.is_management {
        return Err(invalid("A management address cannot be removed"));
    }
    if reservation.meta.id != call.id {
        state.unassign(call.id, call.actor)?;
    } else if reservation.assignments.is_empty() {
        state.release(call.id, call.actor)?;
    } else {
        return Err(invalid("The reservation cannot be removed while it has assignments"));
    }
    no_content()
}

impl State {
    /// The Elastic IP reservation that holds this address.
    pub fn elastic_covering(&self, address: IpAddr) -> Option<&Reservation> {
        let (_, id) = self.elastic_ids.range(..=address).next_back()?;
        self.reservations.get(id).filter(|it| it.block.is_some_and(|block| block.contains(&address)))
    }

    fn allocate_elastic(&mut self, id: &str, prefix: u8) -> Option<IpNet> {
        let block = IpNet::from(self.addresses.elastic.allocate(prefix)?);
        self.elastic_ids.insert(block.network(), id.to_owned());
        Some(block)
    }

    /// What the provider's staff do with a request over the quota.
    fn decide(&mut self, id: &str, verdict: Approval) -> Result<()> {
        let Reservation { approval: Approval::Pending, prefix, .. } = *self.reservations.found(id)? else {
            return Err(invalid("Only a pending reservation can be approved or denied"));
        };
        let allocate = || self.allocate_elastic(id, prefix).ok_or_else(|| invalid("No address is available"));
        let block = (verdict == Approval::Created).then(allocate).transpose()?;
        let reservation = self.reservations.found_mut(id)?;
        (reservation.approval, reservation.block) = (verdict, block);
        Ok(())
    }

    fn release(&mut self, id: &str, actor: Actor) -> Result<()> {
        let reservation = self.reservations.take(id)?;
        if let Some(IpNet::V4(block)) = reservation.block.filter(|_| reservation.is_public()) {
            self.elastic_ids.remove(&block.network().into());
            self.addresses.elastic.release(block);
        }
        self.announce_gone(&reservation, actor);
        Ok(())
    }
}
