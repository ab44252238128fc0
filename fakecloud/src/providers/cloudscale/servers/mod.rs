//! Servers. They start, stop and vanish at once.

mod interfaces;
mod view;

use axum::response::Response;
use serde::Serialize;
use uuid::Uuid;

use self::interfaces::Attachment;
use super::addresses::{self, Lease};
use super::call::{Call, no_content};
use super::catalog::{self, DEFAULT_ZONE, NODE_FLAVOR, ServerFlavor, ZONES, Zone};
use super::error::{ApiError, Result};
use super::fields;
use super::floating_ips::Target;
use super::resource::{Meta, Tags};
use super::state::State;
use crate::model::cloud::{self, Actor, ServerError, ServerSpec};

#[derive(Serialize)]
pub struct Server {
    pub name: String,
    pub zone: Zone,
    flavor: ServerFlavor,
    image: Image,
    #[serde(skip)]
    pub meta: Meta,
    #[serde(skip)]
    running: bool,
    #[serde(skip)]
    pub links: Links,
}

#[derive(Default)]
pub struct Links {
    pub public: Vec<Lease>,
    private: Vec<PrivateInterface>,
}

impl Links {
    pub fn private_leases(&self) -> impl Iterator<Item = Lease> {
        self.private.iter().filter_map(|interface| interface.lease)
    }
}

#[derive(Serialize)]
struct Image {
    slug: String,
}

struct PrivateInterface {
    network: Uuid,
    /// `None` on a network without a subnet, or where none was asked for.
    lease: Option<Lease>,
}

impl Server {
    fn new(meta: Meta, name: String, zone: Zone, flavor: ServerFlavor, image: String) -> Self {
        let image = Image { slug: image };
        Self { name, zone, flavor, image, meta, running: true, links: Links::default() }
    }

    pub fn running_name(&self) -> Option<&str> {
        self.running.then_some(&self.name)
    }

    pub fn is_on(&self, network: Uuid) -> bool {
        self.links.private.iter().any(|interface| interface.network == network)
    }
}

pub fn list(state: &State, call: &Call) -> Result<Response> {
    call.list(state, state.servers.iter())
}

pub fn get(state: &State, call: &Call) -> Result<Response> {
    call.show(state, state.servers.readable(call.id(0)?)?)
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    const USED: &[&str] = &[
        "name",
        "flavor",
        "image",
        "zone",
        "use_public_network",
        "use_private_network",
        "interfaces",
        "tags",
    ];
    const IGNORED: &[&str] = &["ssh_keys", "password", "user_data", "volume_size_gb", "use_ipv6"];
    refuse_unmodelled(call)?;
    let body = call.fields(&[USED, IGNORED].concat())?;
    let name = body.required("name", fields::name)?;
    let flavor = body.required("flavor", catalog::server_flavor)?;
    let image = body.required("image", fields::name)?;
    let zone = body.optional("zone", catalog::zone)?.unwrap_or(DEFAULT_ZONE);
    let public = body.optional("use_public_network", fields::boolean)?.unwrap_or(true);
    let private = body.optional("use_private_network", fields::boolean)?.unwrap_or(false);

    let chosen = body.optional("interfaces", |list| state.read_attachments(list, zone))?;

    let server = Server::new(state.new_meta("/v1/servers", body.tags()?), name, zone, flavor, image);
    let attachments = chosen.or_else(|| state.usual_attachments(zone, public, private.into()));
    let id =
        attachments.and_then(|wanted| state.add_server(server, &wanted)).ok_or_else(addresses::none_left)?;
    call.created(state, &state.servers[id])
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let zone = state.servers.writable(id)?.zone;
    refuse_unmodelled(call)?;
    let patch = call.patch(&["name", "flavor", "interfaces", "tags"])?;
    if let Some(wanted) = patch.optional("interfaces", |list| state.read_attachments(list, zone))? {
        state.reconnect(id, &wanted).ok_or_else(addresses::none_left)?;
    }
    let server = &mut state.servers[id];
    patch.assign("name", fields::name, &mut server.name)?;
    patch.assign("flavor", catalog::server_flavor, &mut server.flavor)?;
    patch.assign("tags", fields::tags, &mut server.meta.tags)?;
    state.record_host(id);
    call.patched(state, &state.servers[id], patch)
}

pub fn start(state: &mut State, call: &Call) -> Result<Response> {
    state.set_server_running(existing(state, call)?, true, call.actor);
    no_content()
}

pub fn stop(state: &mut State, call: &Call) -> Result<Response> {
    state.set_server_running(existing(state, call)?, false, call.actor);
    no_content()
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    state.remove_server(existing(state, call)?, call.actor);
    no_content()
}

/// The real API takes these, so calling them unknown would send the client looking for a mistake of its own.
fn refuse_unmodelled(call: &Call) -> Result<()> {
    let unmodelled = ["volumes", "bulk_volume_size_gb", "server_groups", "anti_affinity_with"];
    match unmodelled.iter().find(|field| call.body.get(**field).is_some_and(|value| !value.is_null())) {
        Some(field) => Err(ApiError::field(field, "The lbsim fake does not model this field.")),
        None => Ok(()),
    }
}

fn existing(state: &State, call: &Call) -> Result<Uuid> {
    Ok(state.servers.readable(call.id(0)?)?.meta.uuid)
}

impl State {
    pub fn add_node_server(&mut self, spec: &ServerSpec) -> Result<cloud::Server, ServerError> {
        let slug = spec.zone.as_deref().unwrap_or(DEFAULT_ZONE.slug);
        let zone = ZONES.into_iter().find(|zone| zone.slug == slug).ok_or_else(|| {
            ServerError::UnknownZone { zone: slug.to_owned(), known: ZONES.map(|zone| zone.slug).join(", ") }
        })?;
        let meta = self.new_meta("/v1/servers", Tags::new());
        let server = Server::new(meta, spec.name.clone(), zone, NODE_FLAVOR, "ubuntu-24.04".to_owned());
        let attachments = self.usual_attachments(zone, true, spec.private_networks);
        let id = attachments
            .and_then(|wanted| self.add_server(server, &wanted))
            .ok_or(ServerError::OutOfAddresses)?;
        let server = &self.servers[id];
        self.announce(server, Actor::Scenario);
        let private_ip = server.links.private_leases().next().map(|lease| lease.address);
        Ok(cloud::Server { id: id.to_string(), public_ip: server.links.public[0].address, private_ip })
    }

    pub fn server_id(&self, id: &str) -> Result<Uuid, ServerError> {
        let known = id.parse().ok().filter(|id| self.servers.get(*id).is_some());
        known.ok_or_else(|| ServerError::UnknownServer(id.to_owned()))
    }

    pub fn set_server_running(&mut self, id: Uuid, running: bool, actor: Actor) {
        if std::mem::replace(&mut self.servers[id].running, running) != running {
            self.record_host(id);
            self.announce(&self.servers[id], actor);
        }
    }

    pub fn remove_server(&mut self, id: Uuid, actor: Actor) {
        self.unassign_floating_ips(Target::Server(id), actor);
        if let Some(mut server) = self.servers.remove(id) {
            self.connect(&mut server.links, &[]);
            self.announce_gone(&server, actor);
        }
    }

    /// `None` if addresses run out.
    fn add_server(&mut self, mut server: Server, attachments: &[Attachment]) -> Option<Uuid> {
        self.connect(&mut server.links, attachments)?;
        let id = self.servers.insert(server);
        self.record_host(id);
        Some(id)
    }

    fn reconnect(&mut self, id: Uuid, attachments: &[Attachment]) -> Option<()> {
        let mut links = std::mem::take(&mut self.servers[id].links);
        let connected = self.connect(&mut links, attachments);
        self.servers[id].links = links;
        connected
    }

    fn usual_attachments(&mut self, zone: Zone, public: bool, private: usize) -> Option<Vec<Attachment>> {
        let private = self.first_networks(zone, private)?.into_iter().map(|id| self.attachment_to(id));
        Some(public.then_some(Attachment::Public).into_iter().chain(private).collect())
    }

    fn record_host(&mut self, id: Uuid) {
        let server = &self.servers[id];
        for lease in server.links.private_leases() {
            self.hosts.set(lease, server.running_name().map(str::to_owned));
        }
    }
}
