//! The project's BGP configuration, and each device's sessions with its routers.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::devices::{Device, Power};
use super::{href, link, project_link};
use crate::model::cloud::Actor;
use crate::providers::equinix::call::{Call, assign, created, no_content, ok};
use crate::providers::equinix::error::{ApiError, Result, invalid};
use crate::providers::equinix::peering::{Neighbor, Router};
use crate::providers::equinix::resource::{Meta, Resource};
use crate::providers::equinix::state::State;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Deployment {
    Local,
    Global,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Family {
    #[default]
    Ipv4,
    Ipv6,
}

pub struct BgpConfig {
    meta: Meta,
    asn: u32,
    deployment: Deployment,
    md5: Option<String>,
}

impl Resource for BgpConfig {
    const COLLECTION: &str = "bgp-configs";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State) -> Value {
        json!({
            "id": self.meta.id,
            "href": href("bgp-configs", &self.meta.id),
            "created_at": self.meta.created_at,
            "requested_at": self.meta.created_at,
            "asn": self.asn,
            "deployment_type": self.deployment,
            // The provider's staff have to review a global one.
            "status": if self.deployment == Deployment::Local { "enabled" } else { "requested" },
            "md5": self.md5,
            "max_prefix": state.max_prefix,
            "project": project_link(),
            "ranges": [],
        })
    }
}

pub struct Session {
    meta: Meta,
    device: String,
    family: Family,
    default_route: bool,
    neighbor: Neighbor,
}

impl Session {
    fn neighbor_view(&self) -> Value {
        let Neighbor { customer_as, customer_ip, peer_as, peer_ips, password } = &self.neighbor;
        json!({
            "address_family": if self.family == Family::Ipv4 { 4 } else { 6 },
            "customer_as": customer_as,
            "customer_ip": customer_ip,
            "peer_as": peer_as,
            "peer_ips": peer_ips,
            "md5_enabled": !password.is_empty(),
            "md5_password": Some(password).filter(|it| !it.is_empty()),
            "multihop": true,
            "routes_in": [],
            "routes_out": [],
        })
    }
}

impl Resource for Session {
    const COLLECTION: &str = "bgp-sessions";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, _: &State) -> Value {
        json!({
            "id": self.meta.id,
            "href": href("bgp/sessions", &self.meta.id),
            "created_at": self.meta.created_at,
            "updated_at": self.meta.updated_at,
            "address_family": self.family,
            "default_route": self.default_route,
            "status": "unknown",
            "learned_routes": [],
            "device": link("devices", &self.device),
        })
    }

    fn record(&self, state: &State) -> Value {
        let mut record = self.view(state);
        record["neighbor"] = self.neighbor_view();
        record
    }
}

pub fn get_config(state: &mut State, _: &Call) -> Result<Response> {
    ok(state.bgp_config.as_ref().map_or_else(|| json!({}), |config| config.view(state)))
}

pub fn create_config(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        asn: u32,
        deployment_type: Deployment,
        md5: Option<String>,
    }
    let Request { asn, deployment_type, md5 } = call.read()?;
    let md5 = md5.filter(|it| !it.is_empty());
    if asn == 0 {
        return Err(invalid("asn must be greater than 0"));
    }
    if md5.as_deref().is_some_and(|it| !is_strong(it)) {
        return Err(invalid(
            "md5 must be 10 to 20 letters and digits, with upper case, lower case and a digit",
        ));
    }
    if state.bgp_config.is_some() {
        return Err(invalid("The project already has a BGP configuration"));
    }
    state.configure_bgp(asn, deployment_type, md5, call.actor);
    no_content()
}

fn is_strong(password: &str) -> bool {
    let classes = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    (10..=20).contains(&password.len())
        && password.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && classes.iter().all(|class| password.as_bytes().iter().any(class))
}

pub fn list_sessions(state: &mut State, _: &Call) -> Result<Response> {
    ok(json!({ "bgp_sessions": state.views(state.sessions.iter()) }))
}

pub fn list_device_sessions(state: &mut State, call: &Call) -> Result<Response> {
    ok(json!({ "bgp_sessions": state.views(state.sessions.each(&state.visible_device(call.id)?.sessions)) }))
}

pub fn list_neighbors(state: &mut State, call: &Call) -> Result<Response> {
    let sessions = state.sessions.each(&state.visible_device(call.id)?.sessions);
    ok(json!({ "bgp_neighbors": Vec::from_iter(sessions.map(Session::neighbor_view)) }))
}

pub fn get_session(state: &mut State, call: &Call) -> Result<Response> {
    ok(state.sessions.found(call.id)?.view(state))
}

pub fn create_session(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    struct Request {
        address_family: Option<Family>,
        default_route: Option<bool>,
    }
    let device = state.visible_device(call.id)?;
    let request: Request = call.read()?;
    let family = request.address_family.unwrap_or_default();
    if state.sessions.each(&device.sessions).any(|session| session.family == family) {
        return Err(invalid("The device already has session for this address family"));
    }
    let neighbor = state.new_neighbor(device, family)?;
    let (meta, default_route) = (state.new_meta(), request.default_route.unwrap_or_default());
    state.devices.found_mut(call.id)?.sessions.push(meta.id.clone());
    let id = state.sessions.add(Session { meta, device: call.id.into(), family, default_route, neighbor });
    created(state.session_changed(&id, call.actor)?.view(state))
}

/// The provider changes what its routers expect. The real API has no such call.
pub fn change_routers(state: &mut State, call: &Call) -> Result<Response> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Request {
        peer_ips: Option<Vec<IpAddr>>,
        peer_as: Option<u32>,
        md5_password: Option<String>,
    }
    if call.actor != Actor::Scenario {
        return Err(ApiError::MethodNotAllowed);
    }
    let request: Request = call.read()?;
    let neighbor = &mut state.sessions.found_mut(call.id)?.neighbor;
    assign(&mut neighbor.peer_ips, request.peer_ips);
    assign(&mut neighbor.peer_as, request.peer_as);
    assign(&mut neighbor.password, request.md5_password);
    ok(state.session_changed(call.id, call.actor)?.record(state))
}

pub fn delete_session(state: &mut State, call: &Call) -> Result<Response> {
    state.remove_session(call.id, call.actor)?;
    no_content()
}

impl State {
    pub fn request_global_bgp(&mut self, asn: u32) {
        self.configure_bgp(asn, Deployment::Global, None, Actor::Scenario);
    }

    fn configure_bgp(&mut self, asn: u32, deployment: Deployment, md5: Option<String>, actor: Actor) {
        let config = BgpConfig { meta: self.new_meta(), asn, deployment, md5 };
        self.announce(&config, actor);
        self.bgp_config = Some(config);
    }

    pub fn remove_session(&mut self, id: &str, actor: Actor) -> Result<()> {
        let session = self.sessions.take(id)?;
        self.devices.found_mut(&session.device)?.sessions.retain(|other| other != id);
        self.configure_router(self.devices.found(&session.device)?);
        self.announce_gone(&session, actor);
        Ok(())
    }

    /// Tells the device's routers what to expect. Only IPv4 sessions carry Elastic IPs.
    pub fn configure_router(&self, device: &Device) {
        let session = self.sessions.each(&device.sessions).find(|session| session.family == Family::Ipv4);
        let router = session.map(|session| Router {
            node: device.hostname.clone(),
            place: device.place,
            is_running: device.power == Power::Active,
            neighbor: session.neighbor.clone(),
        });
        self.peering.lock().set_router(&device.meta.id, router);
    }

    fn session_changed(&self, id: &str, actor: Actor) -> Result<&Session> {
        let session = self.sessions.found(id)?;
        self.configure_router(self.devices.found(&session.device)?);
        self.announce(session, actor);
        Ok(session)
    }

    fn new_neighbor(&self, device: &Device, family: Family) -> Result<Neighbor> {
        let config = self.bgp_config.as_ref().filter(|config| config.deployment == Deployment::Local);
        let config = config.ok_or_else(|| invalid("BGP is not enabled for the project"))?;
        let mut own = self.assignments.each(&device.assignments).map(|assignment| assignment.address.addr());
        let (customer_ip, peer_ips) = match family {
            Family::Ipv4 => (device.private_ip, [1, 2].map(|last| Ipv4Addr::new(169, 254, 255, last).into())),
            Family::Ipv6 => (
                own.find(IpAddr::is_ipv6),
                [14, 15].map(|last| Ipv6Addr::new(0xfc00, 0, 0, 0, 0, 0, 0, last).into()),
            ),
        };
        Ok(Neighbor {
            customer_as: config.asn,
            customer_ip: customer_ip.ok_or_else(|| invalid("The device has no address to peer from"))?,
            peer_as: self.peer_asn,
            peer_ips: peer_ips.into(),
            password: config.md5.clone().unwrap_or_default(),
        })
    }
}
