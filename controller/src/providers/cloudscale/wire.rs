//! The API's resources, with only the fields that the controller reads. Enumerations stay text, so that a new value
//! on someone else's resource cannot make a whole list unreadable.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Deserializer};
use uuid::Uuid;

/// `null` is empty. A field that is missing is still an error, as the reply may be cut short.
fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Stub {
    pub uuid: Uuid,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Slug {
    pub slug: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Address {
    pub address: IpAddr,
    pub subnet: Option<Stub>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Balancer {
    pub uuid: Uuid,
    pub name: String,
    pub status: String,
    pub flavor: Slug,
    pub zone: Slug,
    #[serde(deserialize_with = "nullable")]
    pub vip_addresses: Vec<Address>,
    #[serde(deserialize_with = "nullable")]
    pub tags: BTreeMap<String, String>,
    pub created_at: jiff::Timestamp,
}

impl Balancer {
    /// Every other status reports the health of members, and permits writes.
    pub fn is_changing(&self) -> bool {
        self.status == "changing"
    }

    /// The API has no field for this, but only a public load balancer has a global IPv6 address.
    pub fn is_public(&self) -> bool {
        self.vip_addresses.iter().any(|vip| matches!(vip.address, IpAddr::V6(ip) if !ip.is_unique_local()))
    }

    /// For a message.
    pub fn addresses(&self) -> String {
        self.vip_addresses.iter().map(|vip| vip.address.to_string()).collect::<Vec<_>>().join(", ")
    }

    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.get(key).map(String::as_str)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Pool {
    pub uuid: Uuid,
    pub name: String,
    pub load_balancer: Stub,
    pub algorithm: String,
    pub protocol: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Member {
    pub uuid: Uuid,
    pub name: String,
    pub enabled: bool,
    pub address: IpAddr,
    pub subnet: Stub,
    pub protocol_port: u16,
    pub monitor_port: Option<u16>,
    #[serde(default)]
    pub monitor_status: Health,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Up,
    Down,
    NoMonitor,
    /// Gets no traffic until it has passed its first checks.
    #[default]
    #[serde(other)]
    Undecided,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Listener {
    pub uuid: Uuid,
    pub name: String,
    pub pool: Option<Stub>,
    pub load_balancer: Option<Stub>,
    pub protocol: String,
    pub protocol_port: u16,
    #[serde(deserialize_with = "nullable")]
    pub allowed_cidrs: Vec<String>,
    pub timeout_client_data_ms: u64,
    pub timeout_member_connect_ms: u64,
    pub timeout_member_data_ms: u64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Monitor {
    pub uuid: Uuid,
    pub pool: Stub,
    #[serde(rename = "type")]
    pub kind: String,
    pub delay_s: u64,
    pub timeout_s: u64,
    pub up_threshold: u64,
    pub down_threshold: u64,
    pub http: Option<HttpCheck>,
}

/// Missing keys take the API's defaults.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct HttpCheck {
    pub expected_codes: Vec<String>,
    pub method: String,
    pub url_path: String,
    pub version: String,
    pub host: Option<String>,
}

impl Default for HttpCheck {
    fn default() -> Self {
        let expected_codes = vec!["200".into()];
        Self { expected_codes, method: "GET".into(), url_path: "/".into(), version: "1.1".into(), host: None }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct FloatingIp {
    pub network: IpNet,
    pub load_balancer: Option<Stub>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Server {
    pub uuid: Uuid,
    pub name: String,
    pub status: String,
    pub zone: Slug,
    pub flavor: Slug,
    #[serde(deserialize_with = "nullable")]
    pub interfaces: Vec<Interface>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Interface {
    #[serde(rename = "type")]
    kind: String,
    #[serde(deserialize_with = "nullable")]
    pub addresses: Vec<Address>,
}

impl Interface {
    pub fn is_public(&self) -> bool {
        self.kind == "public"
    }
}
