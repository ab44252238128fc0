//! Where a backend listens, and the record of that which its object keeps.

use std::net::IpAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::resources::{Balancer, BalancerSpec, PLACES};
use super::updater::{BadUrl, Protocol, Updater};
use crate::runtime::names::is_subdomain;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Place {
    #[serde(rename = "url")]
    pub updater: Updater,
    /// In its one spelling. Empty where a hand-written object gives none.
    pub host: Arc<str>,
    pub port: u16,
    pub protocol: Protocol,
}

/// What a client dials: a host, a port and a protocol.
pub type Front<'a> = (&'a Arc<str>, u16, Protocol);

/// Why an object or a config cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error(transparent)]
    Url(#[from] BadUrl),
    #[error("the host {0:?} is neither an IP address nor a DNS name")]
    Host(String),
    #[error("the port {0} is not from 1 to 65535")]
    Port(i64),
    #[error("the port range {0}-{1} is empty or not within 1-65535")]
    Range(i64, i64),
    #[error("the protocol {0:?} is neither TCP nor UDP")]
    Protocol(String),
    #[error("there is no target")]
    NoTarget,
    #[error(
        "the target {0:?} is a name, and nginx loads no change for anybody while one does not resolve: give an address, \
         or start the controller with --allow-target-names"
    )]
    TargetName(String),
}

impl Place {
    pub fn of(spec: &BalancerSpec) -> Result<Self, Invalid> {
        let place = Self::as_pushed(spec)?;
        Protocol::parse(&spec.protocol).map(|_| place).ok_or_else(|| Invalid::Protocol(spec.protocol.clone()))
    }

    /// Upstream pushes any protocol, and an updater takes all but UDP for TCP.
    fn as_pushed(spec: &BalancerSpec) -> Result<Self, Invalid> {
        Ok(Self {
            updater: Updater::parse(&spec.http_updater.url)?,
            host: host(&spec.host).unwrap_or_else(|_| spec.host.as_str().into()),
            port: port(spec.port)?,
            protocol: Protocol::parse(&spec.protocol).unwrap_or(Protocol::Tcp),
        })
    }

    /// Everywhere that the object's backend may be in force, oldest first.
    pub fn recorded(object: &Balancer) -> Vec<Self> {
        Self::as_stored(object).iter().map(|place| place.for_record(object)).collect()
    }

    /// The same, with any secret that the object should not hold.
    pub fn as_stored(object: &Balancer) -> Vec<Self> {
        let record = object.metadata.annotation(PLACES).and_then(|text| serde_json::from_str(text).ok());
        // Upstream keeps no record, and pushes the spec once its finalizer is in place.
        record.unwrap_or_else(|| {
            Self::as_pushed(&object.spec).into_iter().filter(|_| object.has_finalizer()).collect()
        })
    }

    /// A Service's object holds no secret. A hand-written one holds its author's own.
    pub fn for_record(&self, object: &Balancer) -> Self {
        let updater = if object.owner().is_some() { self.updater.public() } else { self.updater.clone() };
        Self { updater, ..self.clone() }
    }

    pub fn front(&self) -> Front<'_> {
        (&self.host, self.port, self.protocol)
    }

    pub fn record(places: &[Self]) -> String {
        json!(places).to_string()
    }
}

/// An IP address in its shortest form, or a DNS name in lower case.
pub fn host(text: &str) -> Result<Arc<str>, Invalid> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    if let Ok(address) = bare.parse::<IpAddr>() {
        return Ok(address.to_canonical().to_string().into());
    }
    let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
    let is_mistyped_address = name.chars().all(|c| c.is_ascii_digit() || c == '.');
    if is_subdomain(&name) && !is_mistyped_address {
        Ok(name.into())
    } else {
        Err(Invalid::Host(text.into()))
    }
}

pub fn port(number: i64) -> Result<u16, Invalid> {
    u16::try_from(number).ok().filter(|port| *port != 0).ok_or(Invalid::Port(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_has_one_spelling() {
        for (given, spelt) in [("[2001:DB8:0::1]", "2001:db8::1"), ("LB.Example.com.", "lb.example.com")] {
            assert_eq!(&*host(given).unwrap(), spelt);
        }
        for bad in ["", "192.0.2.256", "192.0.2.1:80", "a b", "a;b", "[a]"] {
            assert_eq!(host(bad), Err(Invalid::Host(bad.into())));
        }
    }
}
