//! The cloud's resources, typed and joined, and which Service each load balancer is for.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use lbsim_fakecloud::model::cloud::Protocol;
use lbsim_fakecloud::model::document::Document;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::PROVIDER_ID_SCHEME;
use super::wanted::{Http, named_uuid};
use crate::journal::{Origin, View};
use crate::model::objects::{Labels, Node, Service};

#[derive(Clone, Deserialize)]
pub struct Stub {
    pub uuid: Uuid,
}

#[derive(Clone, Deserialize)]
pub struct Slug {
    pub slug: String,
}

#[derive(Clone, Deserialize)]
pub struct Balancer {
    pub uuid: Uuid,
    pub name: String,
    pub flavor: Slug,
    pub zone: Slug,
    pub vip_addresses: Vec<Address>,
    pub tags: Labels,
}

impl Balancer {
    /// Each text in which it may bear a Service's UID.
    pub fn marks(&self) -> impl Iterator<Item = &str> {
        self.tags.values().map(String::as_str).chain(self.name.strip_prefix("k8s-service-"))
    }

    /// Whether some controller made it for a Service, here or in another cluster.
    pub fn is_marked(&self) -> bool {
        self.marks().any(|mark| Uuid::try_parse(mark).is_ok())
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.vip_addresses.iter().map(|vip| vip.address)
    }
}

#[derive(Clone, Deserialize)]
pub struct Address {
    pub address: IpAddr,
    pub subnet: Stub,
}

#[derive(Clone, Deserialize)]
pub struct Pool {
    pub uuid: Uuid,
    pub name: String,
    pub algorithm: String,
    pub protocol: String,
    load_balancer: Stub,
}

#[derive(Clone, Deserialize)]
pub struct Member {
    pub address: IpAddr,
    pub protocol_port: u16,
    pub monitor_port: Option<u16>,
    pub enabled: bool,
    pub pool: Stub,
    load_balancer: Stub,
}

#[derive(Clone, Deserialize)]
pub struct Listener {
    pub protocol: Protocol,
    pub protocol_port: u16,
    pub allowed_cidrs: Vec<IpNet>,
    pub pool: Option<Stub>,
    timeout_client_data_ms: u32,
    timeout_member_connect_ms: u32,
    timeout_member_data_ms: u32,
    load_balancer: Stub,
}

impl Listener {
    pub fn timeouts(&self) -> [u32; 3] {
        [self.timeout_client_data_ms, self.timeout_member_connect_ms, self.timeout_member_data_ms]
    }
}

#[derive(Clone, Deserialize)]
pub struct Monitor {
    #[serde(rename = "type")]
    pub kind: String,
    pub http: Option<Http>,
    delay_s: u32,
    timeout_s: u32,
    up_threshold: u32,
    down_threshold: u32,
    pub pool: Stub,
    load_balancer: Stub,
}

impl Monitor {
    pub fn numbers(&self) -> [u32; 4] {
        [self.delay_s, self.timeout_s, self.up_threshold, self.down_threshold]
    }
}

#[derive(Clone, Deserialize)]
pub struct FloatingIp {
    pub network: IpNet,
    pub region: Option<Slug>,
    pub load_balancer: Option<Stub>,
}

#[derive(Clone, Deserialize)]
pub struct Server {
    pub uuid: Uuid,
    pub name: String,
    pub status: String,
    pub zone: Slug,
    pub flavor: Slug,
    interfaces: Vec<Interface>,
}

#[derive(Clone, Deserialize)]
struct Interface {
    #[serde(rename = "type")]
    kind: String,
    addresses: Vec<Address>,
}

impl Server {
    /// Each with whether it is public.
    pub fn addresses(&self) -> impl Iterator<Item = (IpAddr, bool)> {
        let interfaces = self.interfaces.iter();
        interfaces.flat_map(|own| own.addresses.iter().map(|address| (address.address, own.kind == "public")))
    }

    pub fn private_addresses(&self) -> impl Iterator<Item = &Address> {
        self.interfaces
            .iter()
            .filter(|interface| interface.kind != "public")
            .flat_map(|interface| &interface.addresses)
    }
}

#[derive(Clone, Deserialize)]
pub struct Subnet {
    pub uuid: Uuid,
    pub cidr: IpNet,
    network: Stub,
}

impl Subnet {
    pub fn has_host(&self, address: IpAddr) -> bool {
        self.cidr.contains(&address) && address != self.cidr.network() && address != self.cidr.broadcast()
    }
}

#[derive(Clone, Deserialize)]
struct PrivateNetwork {
    uuid: Uuid,
    zone: Slug,
}

/// The server that a Node's provider ID names.
pub fn server_uuid(node: &Node) -> Option<Uuid> {
    Uuid::try_parse(node.spec.provider_id.trim().strip_prefix(PROVIDER_ID_SCHEME)?.trim()).ok()
}

pub struct Inventory {
    pub balancers: BTreeMap<Uuid, (Balancer, Origin)>,
    pub floating_ips: Vec<FloatingIp>,
    pub servers: BTreeMap<Uuid, Server>,
    /// Private subnets, each with its zone.
    pub subnets: BTreeMap<Uuid, (Subnet, String)>,
    /// By load balancer, the Service that it is for.
    pub holders: BTreeMap<Uuid, Arc<Service>>,
    /// By Service UID, the load balancers that are for it.
    held: BTreeMap<String, Vec<Uuid>>,
    pools: BTreeMap<Uuid, Vec<Pool>>,
    listeners: BTreeMap<Uuid, Vec<Listener>>,
    members: BTreeMap<Uuid, Vec<Member>>,
    monitors: BTreeMap<Uuid, Vec<Monitor>>,
}

impl Inventory {
    /// `services` are those that may hold a load balancer.
    pub fn read(view: &View, services: &[&Arc<Service>]) -> Self {
        let zones: BTreeMap<Uuid, String> = all::<PrivateNetwork>(view, "networks")
            .map(|network| (network.uuid, network.zone.slug))
            .collect();
        let with_zone =
            |subnet: Subnet| Some((subnet.uuid, zones.get(&subnet.network.uuid)?.clone(), subnet));
        let balancers = view
            .resources("load-balancers")
            .map(|resource| (read::<Balancer>("load-balancers", &resource.value), resource.origin))
            .map(|(balancer, origin)| (balancer.uuid, (balancer, origin)))
            .collect();
        let holders = holders(&balancers, services);
        let mut held: BTreeMap<String, Vec<Uuid>> = BTreeMap::new();
        for (uuid, service) in &holders {
            held.entry(service.metadata.uid.clone()).or_default().push(*uuid);
        }
        Self {
            balancers,
            holders,
            held,
            floating_ips: all(view, "floating-ips").collect(),
            servers: all::<Server>(view, "servers").map(|server| (server.uuid, server)).collect(),
            subnets: all(view, "subnets")
                .filter_map(with_zone)
                .map(|(id, zone, subnet)| (id, (subnet, zone)))
                .collect(),
            pools: grouped(view, "pools", |pool: &Pool| pool.load_balancer.uuid),
            listeners: grouped(view, "listeners", |listener: &Listener| listener.load_balancer.uuid),
            members: grouped(view, "members", |member: &Member| member.pool.uuid),
            monitors: grouped(view, "health-monitors", |monitor: &Monitor| monitor.pool.uuid),
        }
    }

    /// A Service's load balancers, the one that should serve it first.
    pub fn balancers_of(&self, service: &Service) -> Vec<&Balancer> {
        let held = self.held.get(&service.metadata.uid).into_iter().flatten();
        let mut balancers: Vec<&Balancer> =
            held.filter_map(|uuid| Some(&self.balancers.get(uuid)?.0)).collect();
        balancers.sort_by_key(|balancer| {
            (named_uuid(service) != Some(balancer.uuid), !publishes(service, balancer))
        });
        balancers
    }

    pub fn pools(&self, balancer: &Balancer) -> &[Pool] {
        self.pools.get(&balancer.uuid).map_or(&[], Vec::as_slice)
    }

    pub fn listeners(&self, balancer: &Balancer) -> &[Listener] {
        self.listeners.get(&balancer.uuid).map_or(&[], Vec::as_slice)
    }

    pub fn pool_of(&self, listener: &Listener) -> Option<&Pool> {
        let uuid = listener.pool.as_ref()?.uuid;
        self.pools.get(&listener.load_balancer.uuid)?.iter().find(|pool| pool.uuid == uuid)
    }

    pub fn members(&self, pool: &Pool) -> &[Member] {
        self.members.get(&pool.uuid).map_or(&[], Vec::as_slice)
    }

    pub fn monitor(&self, pool: &Pool) -> Option<&Monitor> {
        self.monitors.get(&pool.uuid)?.first()
    }

    /// By private address.
    pub fn server_names(&self) -> BTreeMap<IpAddr, &str> {
        let servers = self.servers.values();
        servers
            .flat_map(|server| server.private_addresses().map(|own| (own.address, server.name.as_str())))
            .collect()
    }

    /// Whether a floating IP serves the load balancer of another cluster.
    pub fn serves_elsewhere(&self, ip: &FloatingIp) -> bool {
        let holder = ip.load_balancer.as_ref().and_then(|holder| self.balancers.get(&holder.uuid));
        holder.is_some_and(|(balancer, origin)| *origin == Origin::Foreign && balancer.is_marked())
    }

    pub fn is_public(&self, vip: &Address) -> bool {
        !self.subnets.contains_key(&vip.subnet.uuid)
    }
}

pub fn publishes(service: &Service, balancer: &Balancer) -> bool {
    service.addresses().any(|shown| balancer.addresses().any(|address| address == shown))
}

/// A load balancer is for the Service whose UID it bears; else for the one that publishes its address; else for
/// the oldest that names it. No name or tag key is assumed, so that this holds for any controller.
fn holders(
    balancers: &BTreeMap<Uuid, (Balancer, Origin)>,
    services: &[&Arc<Service>],
) -> BTreeMap<Uuid, Arc<Service>> {
    let mut youngest_first = services.to_vec();
    youngest_first.sort_by(|a, b| b.metadata.creation_timestamp.cmp(&a.metadata.creation_timestamp));
    let by_uid: BTreeMap<&str, _> =
        services.iter().map(|service| (service.metadata.uid.as_str(), *service)).collect();
    let by_address: BTreeMap<IpAddr, _> = youngest_first
        .iter()
        .flat_map(|service| service.addresses().map(|address| (address, *service)))
        .collect();
    let by_name: BTreeMap<Uuid, _> =
        youngest_first.iter().filter_map(|service| Some((named_uuid(service)?, *service))).collect();
    let holder = |balancer: &Balancer| {
        balancer
            .marks()
            .find_map(|mark| by_uid.get(mark))
            .or_else(|| balancer.addresses().find_map(|address| by_address.get(&address)))
            .or_else(|| by_name.get(&balancer.uuid))
            .map(|service| Arc::clone(service))
    };
    let takeable = balancers.values().filter(|(_, origin)| *origin != Origin::Foreign);
    takeable.filter_map(|(balancer, _)| Some((balancer.uuid, holder(balancer)?))).collect()
}

/// The load balancer that a resource hangs on, if it is of such a collection.
pub fn parent_of(collection: &str, child: &Document) -> Option<String> {
    let parent = match collection {
        "pools" => read::<Pool>(collection, child).load_balancer,
        "members" => read::<Member>(collection, child).load_balancer,
        "listeners" => read::<Listener>(collection, child).load_balancer,
        "health-monitors" => read::<Monitor>(collection, child).load_balancer,
        _ => return None,
    };
    Some(parent.uuid.to_string())
}

pub trait Row: DeserializeOwned + Clone + Send + Sync + 'static {}

impl<T: DeserializeOwned + Clone + Send + Sync + 'static> Row for T {}

fn all<'a, T: Row>(view: &'a View, collection: &'a str) -> impl Iterator<Item = T> + 'a {
    view.resources(collection).map(move |resource| read(collection, &resource.value))
}

/// A resource that could not be read would go unjudged.
pub fn read<T: Row>(collection: &str, resource: &Document) -> T {
    resource.row().unwrap_or_else(|error| {
        unreachable!("the fake's {collection} have the fields that the API's have: {error}")
    })
}

fn grouped<T: Row>(view: &View, collection: &str, parent: fn(&T) -> Uuid) -> BTreeMap<Uuid, Vec<T>> {
    let mut groups: BTreeMap<Uuid, Vec<T>> = BTreeMap::new();
    for resource in all(view, collection) {
        groups.entry(parent(&resource)).or_default().push(resource);
    }
    groups
}
