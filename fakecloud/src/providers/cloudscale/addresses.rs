//! Hands out addresses, all from ranges that are reserved for documentation and benchmarks.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde::Serialize;
use uuid::Uuid;

use super::error::{ApiError, Result};

/// The length of a floating IPv6 network.
pub const FLOATING_PREFIX: u8 = 56;

/// The subnets that a private network gets unless it is given one: 32 of 2,045 addresses each.
pub fn automatic_subnets() -> impl Iterator<Item = IpNet> {
    (0..32).map(|index| v4([198, 19, index * 8, 0], 21))
}

#[derive(Clone, Copy, PartialEq)]
pub struct SubnetRef {
    pub uuid: Uuid,
    pub cidr: IpNet,
}

#[derive(Serialize)]
pub struct SubnetStub {
    href: String,
    uuid: Uuid,
    cidr: IpNet,
}

impl SubnetRef {
    pub fn stub(&self, origin: &str) -> SubnetStub {
        let href = [origin, "/v1/subnets/", self.uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer())]
            .concat();
        SubnetStub { href, uuid: self.uuid, cidr: self.cidr }
    }

    /// Whether a host could have this address here.
    pub fn holds(&self, address: IpAddr) -> bool {
        self.cidr.contains(&address) && address != self.cidr.network() && address != self.cidr.broadcast()
    }

    pub fn first_host(&self) -> IpAddr {
        offset(self.cidr, 1)
    }
}

/// An address that something holds.
#[derive(Clone, Copy)]
pub struct Lease {
    pub address: IpAddr,
    pub subnet: SubnetRef,
}

pub fn version(address: IpAddr) -> u8 {
    if address.is_ipv4() { 4 } else { 6 }
}

/// Walks round its subnets, so a released address is the last to be used again.
pub struct Allocator {
    subnets: Vec<SubnetRef>,
    /// Leases are this many bits apart.
    stride_bits: u8,
    next: u64,
    used: BTreeSet<IpAddr>,
}

impl Allocator {
    pub fn new(subnets: Vec<SubnetRef>) -> Self {
        Self { subnets, stride_bits: 0, next: 0, used: BTreeSet::new() }
    }

    pub fn allocate(&mut self) -> Option<Lease> {
        self.allocate_sparing(None)
    }

    pub fn allocate_sparing(&mut self, spared: Option<IpAddr>) -> Option<Lease> {
        let total: u64 = self.subnets.iter().map(|subnet| self.capacity(subnet)).sum();
        let (index, lease) = (0..total)
            .map(|step| (self.next + step) % total)
            .filter_map(|index| Some((index, self.lease_at(index)?)))
            .find(|(_, lease)| !self.used.contains(&lease.address) && Some(lease.address) != spared)?;
        self.next = index + 1;
        self.used.insert(lease.address);
        Some(lease)
    }

    /// Takes a given address, and tells whether it was free.
    pub fn claim(&mut self, address: IpAddr) -> bool {
        self.used.insert(address)
    }

    pub fn release(&mut self, address: IpAddr) {
        self.used.remove(&address);
    }

    pub fn in_use(&self) -> usize {
        self.used.len()
    }

    /// All but the network, gateway and broadcast addresses, up to a million.
    fn capacity(&self, subnet: &SubnetRef) -> u64 {
        let bits = subnet.cidr.max_prefix_len() - subnet.cidr.prefix_len() - self.stride_bits;
        (1u64 << bits.min(20)).saturating_sub(3)
    }

    fn lease_at(&self, mut index: u64) -> Option<Lease> {
        for subnet in &self.subnets {
            match index.checked_sub(self.capacity(subnet)) {
                Some(beyond) => index = beyond,
                None => {
                    let address = offset(subnet.cidr, u128::from(index + 2) << self.stride_bits);
                    return Some(Lease { address, subnet: *subnet });
                }
            }
        }
        None
    }
}

/// The public addresses of one kind of resource.
pub struct DualStack {
    pub v4: Allocator,
    pub v6: Allocator,
}

impl DualStack {
    /// IPv4, then IPv6.
    pub fn allocate(&mut self) -> Option<Vec<Lease>> {
        let v4 = self.v4.allocate()?;
        let Some(v6) = self.v6.allocate() else {
            self.v4.release(v4.address);
            return None;
        };
        Some(vec![v4, v6])
    }

    pub fn release(&mut self, address: IpAddr) {
        if address.is_ipv4() { self.v4.release(address) } else { self.v6.release(address) }
    }
}

pub struct PublicAddresses {
    pub vips: DualStack,
    pub servers: DualStack,
    pub floating: DualStack,
    pub floating_networks: Allocator,
    /// The network that every public interface names.
    pub network_id: Uuid,
}

impl PublicAddresses {
    pub fn new(mut new_id: impl FnMut() -> Uuid) -> Self {
        let network_id = new_id();
        let mut over = |cidrs: &[IpNet]| {
            Allocator::new(cidrs.iter().map(|&cidr| SubnetRef { uuid: new_id(), cidr }).collect())
        };
        let floating_networks = Allocator { stride_bits: 128 - FLOATING_PREFIX, ..over(&[v6(0xf000, 36)]) };
        let mut dual_stack = |first: [u8; 4], index: u8| DualStack {
            v4: over(&[v4(first, 24), v4([198, 18, index * 64, 0], 18)]),
            v6: over(&[v6(u16::from(index) + 1, 64)]),
        };
        Self {
            vips: dual_stack([203, 0, 113, 0], 0),
            servers: dual_stack([192, 0, 2, 0], 1),
            floating: dual_stack([198, 51, 100, 0], 2),
            floating_networks,
            network_id,
        }
    }

    /// Refuses one more public IPv4 address for a load balancer or a floating IP, if the quota is used up.
    pub fn check_quota(&self, quota: Option<usize>) -> Result<()> {
        match quota {
            Some(quota) if self.vips.v4.in_use() + self.floating.v4.in_use() >= quota => Err(
                ApiError::bad_request(format!("The quota of {quota} public IPv4 addresses is exhausted.")),
            ),
            _ => Ok(()),
        }
    }
}

pub fn none_left() -> ApiError {
    ApiError::bad_request("No address is available.")
}

fn v4(octets: [u8; 4], prefix: u8) -> IpNet {
    Ipv4Net::new_assert(octets.into(), prefix).into()
}

fn v6(third: u16, prefix: u8) -> IpNet {
    Ipv6Net::new_assert(Ipv6Addr::new(0x2001, 0xdb8, third, 0, 0, 0, 0, 0), prefix).into()
}

fn offset(cidr: IpNet, by: u128) -> IpAddr {
    match cidr.network() {
        IpAddr::V4(base) => Ipv4Addr::from_bits(base.to_bits().wrapping_add(by as u32)).into(),
        IpAddr::V6(base) => Ipv6Addr::from_bits(base.to_bits().wrapping_add(by)).into(),
    }
}
