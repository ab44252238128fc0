//! MetalLB's pools as they bear on a Service, whichever way it is configured.

use std::net::Ipv4Addr;

use serde_json::Value;

use super::wanted::{holds, name_taken};
use crate::runtime::object::Meta;

pub struct Pool {
    pub name: String,
    pub addresses: Value,
    /// Whether we would rewrite it for a Service of its name.
    pub is_managed: bool,
    /// Whether routers may hear of it.
    pub is_routed: bool,
}

pub enum Pools {
    /// The speaker announces whatever a Service names.
    Unneeded,
    /// Why nothing can be configured.
    Unusable(String),
    Read {
        pools: Vec<Pool>,
        /// Joins a Service's namespace and name in the name of its pool.
        separator: char,
        /// Why no pool of ours can be advertised.
        unadvertised: Option<String>,
    },
}

impl Pools {
    pub(super) fn new(pools: Vec<Pool>, separator: char, unadvertised: Option<String>) -> Self {
        Self::Read { pools, separator, unadvertised }
    }

    fn holding(&self, ip: Ipv4Addr) -> impl Iterator<Item = &Pool> {
        let pools = if let Self::Read { pools, .. } = self { &pools[..] } else { &[] };
        pools.iter().filter(move |pool| holds(&pool.addresses, ip))
    }

    /// A test for the pool's addresses, if it exists.
    pub fn named(&self, name: &str) -> Option<impl Fn(Ipv4Addr) -> bool> {
        let Self::Read { pools, .. } = self else { return None };
        pools.iter().find(|pool| pool.name == name).map(|pool| |ip| holds(&pool.addresses, ip))
    }

    pub fn are_needed(&self) -> bool {
        !matches!(self, Self::Unneeded)
    }

    pub fn may_be_users(&self, ip: Ipv4Addr) -> bool {
        matches!(self, Self::Unusable(_)) || self.holding(ip).any(|pool| !pool.is_managed)
    }

    /// Whether the configuration needs no write for the address.
    pub fn provide_for(&self, ip: Ipv4Addr) -> bool {
        !self.are_needed() || self.holding(ip).any(|pool| pool.is_routed || !pool.is_managed)
    }

    /// Whether the address is in a user's pool that is not for BGP, so that the prefix limit is not about it.
    pub fn is_unrouted(&self, ip: Ipv4Addr) -> bool {
        self.holding(ip).any(|pool| !pool.is_managed && !pool.is_routed)
    }

    /// What only the user can clear away before the Service's address is announced.
    pub fn obstacle(&self, service: &Meta, ip: Ipv4Addr) -> Option<String> {
        match self {
            Self::Unusable(why) => Some(why.clone()),
            Self::Read { pools, separator, unadvertised } if !self.provide_for(ip) => {
                let name = format!("{}{separator}{}", service.namespace, service.name);
                let is_taken = self.holding(ip).next().is_none()
                    && pools.iter().any(|pool| pool.name == name && !pool.is_managed);
                unadvertised.clone().or_else(|| is_taken.then(|| name_taken(&name)))
            }
            _ => None,
        }
    }
}
