//! Devices. They start, stop and vanish at once.

use std::net::IpAddr;

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::paging::Listing;
use super::{href, place, project_link};
use crate::model::cloud::{Actor, Server, ServerError, ServerSpec};
use crate::providers::equinix::call::{Call, assign, created, no_content, not_blank, ok};
use crate::providers::equinix::error::{ApiError, Result, invalid};
use crate::providers::equinix::places::{self, DEFAULT_METRO, Place};
use crate::providers::equinix::resource::{Meta, Resource};
use crate::providers::equinix::state::State;

const LISTING: Listing = Listing { key: "devices", per_page: 10 };
const DEFAULT_PLAN: &str = "c3.small.x86";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Power {
    Active,
    Inactive,
    Failed,
}

pub struct Device {
    pub meta: Meta,
    pub hostname: String,
    pub place: Place,
    pub power: Power,
    pub private_ip: Option<IpAddr>,
    pub assignments: Vec<String>,
    pub sessions: Vec<String>,
    plan: String,
    tags: Vec<String>,
}

impl Resource for Device {
    const COLLECTION: &str = "devices";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State) -> Value {
        let mut view = json!({
            "id": self.meta.id,
            "href": href("devices", &self.meta.id),
            "created_at": self.meta.created_at,
            "updated_at": self.meta.updated_at,
            "hostname": self.hostname,
            "state": self.power,
            "tags": self.tags,
            "plan": { "slug": self.plan, "name": self.plan },
            "metro": self.place.metro.view(),
            "facility": { "code": self.place.facility_or_first() },
            "project": project_link(),
        });
        view["ip_addresses"] = state.views(state.assignments.each(&self.assignments)).into();
        view
    }
}

pub fn list(state: &mut State, call: &Call) -> Result<Response> {
    let [hostname, tag, metro, facility, search] =
        ["hostname", "tag", "metro", "facility", "search"].map(|name| call.parameter(name));
    let is_wanted = |device: &&Device| {
        let mut texts = device.tags.iter().chain([&device.hostname, &device.meta.id]);
        device.power != Power::Failed
            && hostname.as_ref().is_none_or(|it| *it == device.hostname)
            && tag.as_ref().is_none_or(|it| device.tags.contains(it))
            && metro.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(device.place.metro.code))
            && facility.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(device.place.facility_or_first()))
            && search.as_ref().is_none_or(|it| texts.any(|text| text.contains(it)))
    };
    LISTING.page(state, call, state.devices.iter().filter(is_wanted))
}

pub fn get(state: &mut State, call: &Call) -> Result<Response> {
    ok(state.visible_device(call.id)?.view(state))
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        hostname: String,
        metro: Option<String>,
        facility: Option<Vec<String>>,
        plan: Option<String>,
        tags: Option<Vec<String>>,
    }
    let request: Request = call.read()?;
    let place =
        place(request.metro.as_deref(), request.facility.iter().flatten().next().map(String::as_str))?;
    let id = state.add_device(not_blank("hostname", request.hostname)?, place, true)?;
    let device = state.devices.found_mut(&id)?;
    assign(&mut device.plan, request.plan);
    assign(&mut device.tags, request.tags);
    created(state.device_changed(&id, call.actor)?.view(state))
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        hostname: Option<String>,
        tags: Option<Vec<String>>,
    }
    #[derive(Default, Deserialize)]
    struct Fate {
        state: Option<Power>,
    }
    let (request, fate): (Request, Fate) = (call.read()?, call.read_as_provider()?);
    if fate.state.is_none() {
        state.visible_device(call.id)?;
    }
    let (hostname, now) = (request.hostname.map(|it| not_blank("hostname", it)).transpose()?, state.now());
    let device = state.devices.found_mut(call.id)?;
    assign(&mut device.hostname, hostname);
    assign(&mut device.tags, request.tags);
    assign(&mut device.power, fate.state);
    device.meta.updated_at = now;
    ok(state.device_changed(call.id, call.actor)?.view(state))
}

pub fn act(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    #[serde(tag = "type", rename_all = "snake_case")]
    enum Action {
        PowerOn,
        PowerOff,
        Reboot,
    }
    state.visible_device(call.id)?;
    let power = match call.read()? {
        Action::PowerOn | Action::Reboot => Power::Active,
        Action::PowerOff => Power::Inactive,
    };
    state.set_power(call.id, power, call.actor)?;
    Ok(StatusCode::ACCEPTED.into_response())
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    state.remove_device(call.id, call.actor)?;
    no_content()
}

impl State {
    /// A device that failed is no longer the project's to see.
    pub fn visible_device(&self, id: &str) -> Result<&Device> {
        Some(self.devices.found(id)?).filter(|it| it.power != Power::Failed).ok_or(ApiError::FailedDevice)
    }

    pub fn add_node_device(&mut self, spec: &ServerSpec) -> Result<Server, ServerError> {
        let zone = spec.zone.as_deref().unwrap_or(DEFAULT_METRO);
        let place = Place::of_metro(zone).or_else(|| Place::of_facility(zone));
        let place =
            place.ok_or_else(|| ServerError::UnknownZone { zone: zone.into(), known: places::known() })?;
        let mut add = || {
            let id = self.add_device(spec.name.clone(), place, spec.private_networks > 0).ok()?;
            let device = self.device_changed(&id, Actor::Scenario).ok()?;
            let public_ip = self.assignments.each(&device.assignments).next()?.address.addr();
            Some(Server { public_ip, private_ip: device.private_ip, id })
        };
        add().ok_or(ServerError::OutOfAddresses)
    }

    pub fn set_power(&mut self, id: &str, power: Power, actor: Actor) -> Result<()> {
        if std::mem::replace(&mut self.devices.found_mut(id)?.power, power) != power {
            self.device_changed(id, actor)?;
        }
        Ok(())
    }

    /// Its Elastic IPs stay reserved.
    pub fn remove_device(&mut self, id: &str, actor: Actor) -> Result<()> {
        for session in self.devices.found(id)?.sessions.clone() {
            self.remove_session(&session, actor)?;
        }
        for assignment in self.devices.found(id)?.assignments.clone() {
            self.unassign(&assignment, actor)?;
        }
        let device = self.devices.take(id)?;
        self.announce_gone(&device, actor);
        Ok(())
    }

    fn add_device(&mut self, hostname: String, place: Place, with_private: bool) -> Result<String> {
        let leases = self.lease_management_addresses(place, with_private);
        let leases = leases.ok_or_else(|| invalid("No address is available"))?;
        let meta = self.new_meta();
        let id = self.devices.add(Device {
            meta,
            hostname,
            place,
            power: Power::Active,
            private_ip: leases.last().filter(|_| with_private).map(|(_, address)| address.addr()),
            assignments: Vec::new(),
            sessions: Vec::new(),
            plan: DEFAULT_PLAN.to_owned(),
            tags: Vec::new(),
        });
        for (block, address) in leases {
            self.assign(&block, &id, address)?;
        }
        Ok(id)
    }

    fn device_changed(&self, id: &str, actor: Actor) -> Result<&Device> {
        let device = self.devices.found(id)?;
        self.configure_router(device);
        self.announce(device, actor);
        Ok(device)
    }
}
