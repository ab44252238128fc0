//! The Metal API: devices, IP reservations and BGP. Replies are read leniently, since one odd entry must not hide
//! the rest of a list.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use http::{HeaderName, Method};
use ipnet::Ipv4Net;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Error, TIMEOUT, api_key, at, nullable, readable, time, unless_not_found};
use crate::providers::equinix::config::{self, Config};
use crate::runtime::host::{Clock, HttpService};
use crate::runtime::metrics::Metrics;
use crate::runtime::rest::{self, Credential, Target, acknowledged, decode};

const PER_PAGE: u32 = 1000;
const LIST_ATTEMPTS: u32 = 3;
const DEFAULT_MAX_PREFIX: usize = 10;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Reservation {
    pub id: Uuid,
    #[serde(rename = "type", default, deserialize_with = "nullable")]
    pub kind: String,
    #[serde(default, deserialize_with = "nullable")]
    pub state: String,
    /// Empty while it awaits approval.
    #[serde(default, deserialize_with = "nullable")]
    pub address: String,
    pub cidr: Option<u8>,
    /// Empty for a global address.
    #[serde(default, deserialize_with = "nullable")]
    pub metro: Metro,
    /// Empty unless it was reserved in one.
    #[serde(default, deserialize_with = "nullable")]
    pub facility: Metro,
    #[serde(default, deserialize_with = "nullable")]
    pub details: String,
    #[serde(default, deserialize_with = "nullable")]
    pub tags: Vec<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub assignments: Vec<Assignment>,
    #[serde(default, deserialize_with = "time")]
    pub created_at: Option<Timestamp>,
}

impl Reservation {
    pub fn ip(&self) -> Option<Ipv4Addr> {
        self.address.parse().ok().filter(|_| !matches!(&*self.state, "pending" | "denied"))
    }

    pub fn block(&self) -> Option<Ipv4Net> {
        Some(Ipv4Net::new(self.ip()?, self.cidr.unwrap_or(32)).ok()?.trunc())
    }

    pub fn contains(&self, ip: Ipv4Addr) -> bool {
        self.block().is_some_and(|block| block.contains(&ip))
    }

    /// Leaves out those that are known to be for other addresses of the block.
    pub fn assignments_of(&self, ip: Ipv4Addr) -> impl Iterator<Item = &Assignment> {
        let block = |own: &Assignment| Ipv4Net::new(own.address.parse().ok()?, own.cidr.unwrap_or(32)).ok();
        self.assignments.iter().filter(move |own| block(own).is_none_or(|block| block.contains(&ip)))
    }

    /// False if the address is known to work only in another metro than the device's.
    pub fn reaches(&self, device: &Device) -> bool {
        let (own, other) = (&self.metro.code, &device.metro.code);
        own.is_empty() || other.is_empty() || own.eq_ignore_ascii_case(other)
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }
}

impl fmt::Display for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ip() {
            Some(ip) => write!(f, "{ip} ({})", self.id),
            None => write!(f, "the reservation {}", self.id),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Assignment {
    id: Option<Uuid>,
    #[serde(deserialize_with = "nullable")]
    href: String,
    #[serde(deserialize_with = "nullable")]
    address: String,
    cidr: Option<u8>,
    assigned_to: Option<Link>,
}

impl Assignment {
    pub fn id(&self) -> Option<Uuid> {
        self.id.or_else(|| linked(&self.href))
    }

    pub fn device(&self) -> Option<Uuid> {
        linked(&self.assigned_to.as_ref()?.href)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Link {
    #[serde(deserialize_with = "nullable")]
    href: String,
}

fn linked(href: &str) -> Option<Uuid> {
    href.rsplit('/').next()?.parse().ok()
}

#[derive(Debug, Default, Deserialize)]
pub struct Device {
    pub id: Uuid,
    #[serde(default, deserialize_with = "nullable")]
    pub hostname: String,
    #[serde(default, deserialize_with = "nullable")]
    pub state: String,
    #[serde(default, deserialize_with = "nullable")]
    pub plan: Plan,
    #[serde(default, deserialize_with = "nullable")]
    pub metro: Metro,
    #[serde(default, deserialize_with = "nullable")]
    pub ip_addresses: Vec<DeviceAddress>,
}

impl Device {
    /// The address from which it peers.
    pub fn private_address(&self) -> Option<&DeviceAddress> {
        self.ip_addresses
            .iter()
            .find(|address| !address.public && address.management && address.ipv4().is_some())
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Plan {
    #[serde(deserialize_with = "nullable")]
    pub slug: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Metro {
    #[serde(deserialize_with = "nullable")]
    pub code: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct DeviceAddress {
    #[serde(deserialize_with = "nullable")]
    address: String,
    #[serde(deserialize_with = "nullable")]
    pub public: bool,
    /// False for an Elastic IP.
    #[serde(deserialize_with = "nullable")]
    pub management: bool,
    pub parent_block: Option<Block>,
}

impl DeviceAddress {
    pub fn ipv4(&self) -> Option<Ipv4Addr> {
        self.address.parse().ok()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(deserialize_with = "nullable")]
    pub network: String,
    #[serde(deserialize_with = "nullable")]
    pub cidr: u8,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct BgpConfig {
    #[serde(deserialize_with = "nullable")]
    id: String,
    #[serde(deserialize_with = "nullable")]
    status: String,
    pub max_prefix: Option<usize>,
}

impl BgpConfig {
    /// How many addresses a server may announce.
    pub fn prefix_limit(&self) -> usize {
        self.max_prefix.unwrap_or(DEFAULT_MAX_PREFIX)
    }

    pub fn awaits_review(&self) -> bool {
        self.status == "requested"
    }

    /// Whether the API says that the project has none.
    pub fn is_absent(&self) -> bool {
        self.id.is_empty()
    }

    pub fn is_enabled(&self) -> bool {
        !self.is_absent() && self.status != "disabled"
    }
}

/// Not `Debug`, for the password's sake.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Neighbor {
    #[serde(deserialize_with = "nullable")]
    address_family: u8,
    #[serde(deserialize_with = "nullable")]
    pub customer_as: u32,
    #[serde(deserialize_with = "nullable")]
    pub customer_ip: String,
    #[serde(deserialize_with = "nullable")]
    pub peer_as: u32,
    #[serde(deserialize_with = "nullable")]
    pub peer_ips: Vec<IpAddr>,
    #[serde(deserialize_with = "nullable")]
    pub md5_password: String,
    #[serde(deserialize_with = "nullable")]
    pub multihop: bool,
}

impl Neighbor {
    /// Whether it says all that an IPv4 session needs.
    fn is_complete(&self) -> bool {
        self.address_family == 4 && self.customer_as != 0 && self.peer_as != 0 && !self.peer_ips.is_empty()
    }
}

/// The list is required, so that no other JSON passes for an empty project.
#[derive(Deserialize)]
#[serde(bound = "T: DeserializeOwned")]
struct Page<T> {
    #[serde(alias = "ip_addresses", alias = "devices", deserialize_with = "readable")]
    items: Vec<T>,
    meta: Option<PageMeta>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PageMeta {
    #[serde(deserialize_with = "nullable")]
    total: u64,
    #[serde(deserialize_with = "nullable")]
    last_page: u32,
}

pub struct Metal {
    client: rest::Client,
    credential: Credential,
    project: String,
}

impl Metal {
    pub fn new(
        config: &Config,
        http: HttpService,
        clock: Clock,
        metrics: Metrics,
    ) -> Result<Self, config::Error> {
        let client = rest::Client::new(
            "Equinix Metal",
            config.access.metal_url.clone(),
            TIMEOUT,
            http,
            clock,
            metrics,
        );
        Ok(Self {
            client: client.hiding(config.bgp.password.expose_secret()),
            credential: api_key(config, HeaderName::from_static("x-auth-token"), "")?,
            project: config.access.project.clone(),
        })
    }

    /// The public IPv4 reservations of the project.
    pub async fn reservations(&self) -> Result<Vec<Reservation>, Error> {
        let mut all: Vec<Reservation> = self.list("/projects/*/ips", "assignments").await?;
        all.retain(|reservation| matches!(&*reservation.kind, "public_ipv4" | "global_ipv4"));
        Ok(all)
    }

    /// The reservation as it is now. An id that the API does not know is an error.
    pub async fn reservation(&self, id: Uuid) -> Result<Reservation, Error> {
        let mut target = at("/ips/*", id);
        target.path += "?include=assignments";
        self.get(target).await
    }

    /// `place` is `("metro", code)` or `("facility", code)`. It fails rather than wait for approval.
    pub async fn reserve(
        &self,
        place: (&str, &str),
        details: &str,
        tags: &[String],
    ) -> Result<Reservation, Error> {
        let body = json!({
            "type": "public_ipv4", "quantity": 1, "details": details, "tags": tags, place.0: place.1,
            "fail_on_approval_required": true,
        });
        let target = at("/projects/*/ips", &self.project);
        self.client.send(&self.credential, Method::POST, target, Some(&body), decode).await
    }

    pub async fn retag(&self, reservation: Uuid, tags: &[String]) -> Result<(), Error> {
        self.write(Method::PATCH, at("/ips/*", reservation), Some(&json!({"tags": tags}))).await
    }

    /// Releases a reservation, or ends an assignment. What is gone already counts as deleted.
    pub async fn delete_ip(&self, id: Uuid) -> Result<(), Error> {
        unless_not_found(self.write(Method::DELETE, at("/ips/*", id), None).await).map(drop)
    }

    pub async fn assign(&self, device: Uuid, ip: Ipv4Addr) -> Result<(), Error> {
        self.write(Method::POST, at("/devices/*/ips", device), Some(&json!({"address": ip}))).await
    }

    pub async fn devices(&self) -> Result<Vec<Device>, Error> {
        self.list("/projects/*/devices", "ip_addresses.parent_block%2Cparent_block").await
    }

    /// `None` only for a 404. A device that failed to provision answers 403.
    pub async fn device(&self, id: Uuid) -> Result<Option<Device>, Error> {
        unless_not_found(self.get(at("/devices/*", id)).await)
    }

    pub async fn bgp_config(&self) -> Result<BgpConfig, Error> {
        self.get(at("/projects/*/bgp-config", &self.project)).await
    }

    pub async fn enable_bgp(&self, asn: u32, password: &str) -> Result<(), Error> {
        let body = json!({"asn": asn, "deployment_type": "local", "md5": password, "use_case": "kubernetes-load-balancer"});
        self.write(Method::POST, at("/projects/*/bgp-configs", &self.project), Some(&body)).await
    }

    pub async fn create_session(&self, device: Uuid) -> Result<(), Error> {
        let body = json!({"address_family": "ipv4"});
        self.write(Method::POST, at("/devices/*/bgp/sessions", device), Some(&body)).await
    }

    /// The routers' side of the device's IPv4 session, if it has one.
    pub async fn neighbor(&self, device: Uuid) -> Result<Option<Neighbor>, Error> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(deserialize_with = "readable")]
            bgp_neighbors: Vec<Neighbor>,
        }
        let reply: Reply = self.get(at("/devices/*/bgp/neighbors", device)).await?;
        Ok(reply.bgp_neighbors.into_iter().find(Neighbor::is_complete))
    }

    /// Reads every page. A deletion meanwhile can shift an item onto a page already read, so a list whose total
    /// shrinks is read again.
    async fn list<T: DeserializeOwned>(&self, route: &'static str, include: &str) -> Result<Vec<T>, Error> {
        let (mut all, mut number, mut total, mut attempt) = (Vec::new(), 1, 0, 1);
        loop {
            let mut target = at(route, &self.project);
            target.path += &format!("?include={include}&per_page={PER_PAGE}&page={number}");
            let page: Page<T> = self.get(target).await?;
            let meta = page.meta.unwrap_or_default();
            if meta.total < total && attempt < LIST_ATTEMPTS {
                (all, number, total, attempt) = (Vec::new(), 1, 0, attempt + 1);
                continue;
            }
            let is_last = page.items.is_empty() || number >= meta.last_page;
            all.extend(page.items);
            if is_last {
                return Ok(all);
            }
            (number, total) = (number + 1, meta.total);
        }
    }

    async fn get<T: DeserializeOwned>(&self, target: Target) -> Result<T, Error> {
        self.client.send(&self.credential, Method::GET, target, None, decode).await
    }

    async fn write(&self, method: Method, target: Target, body: Option<&Value>) -> Result<(), Error> {
        self.client.send(&self.credential, method, target, body, acknowledged).await
    }
}
