//! The cloud's resources, typed and joined.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::Deref;

use ipnet::IpNet;
use lbsim_fakecloud::model::cloud::Protocol;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::journal::{Origin, View};
use crate::model::objects::Node;

/// A resource, and who made it.
pub struct Made<T> {
    pub by: Origin,
    value: T,
}

impl<T> Deref for Made<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

#[derive(Deserialize)]
pub struct Code {
    pub code: String,
}

#[derive(Deserialize)]
pub struct Link {
    href: String,
}

impl Link {
    pub fn id(&self) -> &str {
        self.href.rsplit('/').next().unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct Reservation {
    pub id: String,
    /// `None` until it is approved.
    pub address: Option<IpAddr>,
    pub cidr: u8,
    pub public: bool,
    pub metro: Option<Code>,
    pub facility: Option<Code>,
    pub tags: Vec<String>,
    #[serde(default)]
    pub assignments: Vec<Assignment>,
}

impl Reservation {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }

    pub fn block(&self) -> Option<IpNet> {
        IpNet::new(self.address?, self.cidr).ok()
    }
}

#[derive(Deserialize)]
pub struct Assignment {
    pub id: String,
    pub address: IpAddr,
    pub public: bool,
    pub management: bool,
    pub assigned_to: Link,
    pub parent_block: Block,
}

#[derive(Deserialize)]
pub struct Block {
    pub network: IpAddr,
    pub cidr: u8,
}

#[derive(Deserialize)]
pub struct Device {
    pub id: String,
    pub hostname: String,
    pub state: String,
    pub metro: Code,
    pub plan: Plan,
    ip_addresses: Vec<Assignment>,
}

#[derive(Deserialize)]
pub struct Plan {
    pub slug: String,
}

impl Device {
    /// The IPv4 addresses that it came with.
    pub fn own_addresses(&self) -> impl Iterator<Item = &Assignment> {
        self.ip_addresses.iter().filter(|own| own.management && own.address.is_ipv4())
    }

    pub fn private_address(&self) -> Option<&Assignment> {
        self.own_addresses().find(|own| !own.public)
    }

    /// Whether the API shows it, with all that a Node and a BGP session need.
    pub fn is_usable(&self) -> bool {
        self.state != "failed" && self.private_address().is_some()
    }
}

#[derive(Deserialize)]
struct Session {
    address_family: String,
    device: Link,
    neighbor: Neighbor,
}

#[derive(Deserialize)]
pub struct Neighbor {
    pub customer_as: u32,
    pub customer_ip: IpAddr,
    pub peer_as: u32,
    pub peer_ips: Vec<IpAddr>,
    pub md5_password: Option<String>,
}

#[derive(Deserialize)]
pub struct Balancer {
    pub id: String,
    pub name: String,
    pub location: Location,
    pub ips: Vec<IpAddr>,
}

#[derive(Deserialize)]
pub struct Location {
    pub id: String,
    pub name: String,
}

#[derive(Deserialize)]
pub struct Port {
    pub name: String,
    pub id: String,
    pub number: u16,
    pub pool_ids: Vec<String>,
    loadbalancer_id: String,
}

#[derive(Deserialize)]
pub struct Pool {
    pub id: String,
    pub name: String,
    pub protocol: Protocol,
}

/// What the API calls an origin.
#[derive(Deserialize)]
pub struct Target {
    pub target: IpAddr,
    pub port_number: u16,
    pub active: bool,
    pool_id: String,
}

pub struct Inventory {
    pub reservations: Vec<Made<Reservation>>,
    pub devices: BTreeMap<String, Made<Device>>,
    /// By device, for its IPv4 session.
    pub neighbors: BTreeMap<String, Neighbor>,
    pub balancers: BTreeMap<String, Made<Balancer>>,
    pub pools: BTreeMap<String, Made<Pool>>,
    /// By load balancer.
    ports: BTreeMap<String, Vec<Made<Port>>>,
    /// By pool.
    targets: BTreeMap<String, Vec<Made<Target>>>,
}

impl Inventory {
    pub fn read(view: &View) -> Self {
        let sessions =
            all::<Session>(view, "bgp-sessions").filter(|session| session.address_family == "ipv4");
        Self {
            reservations: all(view, "ips").collect(),
            devices: all::<Device>(view, "devices").map(|device| (device.id.clone(), device)).collect(),
            neighbors: sessions.map(|session| (session.device.id().into(), session.value.neighbor)).collect(),
            balancers: all::<Balancer>(view, "load-balancers").map(|own| (own.id.clone(), own)).collect(),
            pools: all::<Pool>(view, "pools").map(|pool| (pool.id.clone(), pool)).collect(),
            ports: grouped(all(view, "ports"), |port: &Port| &port.loadbalancer_id),
            targets: grouped(all(view, "origins"), |target: &Target| &target.pool_id),
        }
    }

    pub fn device_of(&self, node: &Node) -> Option<&Device> {
        self.devices.get(device_id(node)?).map(Deref::deref)
    }

    pub fn reservation_of(&self, address: IpAddr) -> Option<&Made<Reservation>> {
        self.reservations.iter().find(|own| own.block().is_some_and(|block| block.contains(&address)))
    }

    pub fn ports(&self, balancer: &Balancer) -> &[Made<Port>] {
        self.ports.get(&balancer.id).map_or(&[], Vec::as_slice)
    }

    pub fn pools_of<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = &'a Made<Pool>> {
        port.pool_ids.iter().filter_map(|id| self.pools.get(id))
    }

    pub fn targets_of<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = &'a Made<Target>> {
        port.pool_ids.iter().filter_map(|id| self.targets.get(id)).flatten()
    }

    /// How much of the project's quota is taken.
    pub fn addresses_held(&self) -> usize {
        let blocks = self.reservations.iter().filter(|own| own.public && own.address.is_some());
        self.balancers.len() + blocks.map(|block| 1 << 32_u8.saturating_sub(block.cidr)).sum::<usize>()
    }
}

pub fn device_id(node: &Node) -> Option<&str> {
    let text = node.spec.provider_id.as_str();
    let id = ["equinixmetal://", "packet://"].iter().find_map(|scheme| text.strip_prefix(scheme));
    Some(id.unwrap_or(text)).filter(|id| Uuid::try_parse(id).is_ok())
}

fn all<T: DeserializeOwned>(view: &View, collection: &'static str) -> impl Iterator<Item = Made<T>> {
    view.resources(collection).map(move |resource| match T::deserialize(&**resource.value) {
        Ok(value) => Made { by: resource.origin, value },
        Err(error) => unreachable!("the fake's {collection} have the fields that the API's have: {error}"),
    })
}

fn grouped<T>(
    items: impl Iterator<Item = Made<T>>,
    key: impl Fn(&T) -> &String,
) -> BTreeMap<String, Vec<Made<T>>> {
    let mut groups: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for item in items {
        groups.entry(key(&item).clone()).or_default().push(item);
    }
    groups
}
