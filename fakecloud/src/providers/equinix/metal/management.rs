//! The addresses that come with a device. Their blocks are listed among the project's reservations.

use std::net::{IpAddr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use super::assignments::Assignment;
use super::reservations::{Kind, Reservation};
use crate::providers::equinix::addresses::Blocks;
use crate::providers::equinix::error::Result;
use crate::providers::equinix::places::Place;
use crate::providers::equinix::state::State;

/// A device and its gateway share a pair of addresses.
const PAIR: u8 = 31;
const PRIVATE_PREFIX: u8 = 25;

/// A private block, which the devices of one metro share.
pub struct SharedBlock {
    reservation: String,
    metro: &'static str,
    pairs: Blocks,
}

/// A device's address and the id of its block.
pub type Lease = (String, IpNet);

impl State {
    /// Public IPv4, public IPv6, then private IPv4. `None` if addresses run out.
    pub fn lease_management_addresses(&mut self, place: Place, with_private: bool) -> Option<Vec<Lease>> {
        let public = self.addresses.devices.allocate(PAIR)?;
        let private = with_private.then(|| self.lease_private(place));
        if private == Some(None) {
            self.addresses.devices.release(public);
            return None;
        }
        let v6 =
            Ipv6Addr::new(0x2001, 0xdb8, 2, 0, 0, 0, 0, 0).to_bits() | u128::from(public.addr().to_bits());
        let own = [
            (Kind::PublicIpv4, public.into()),
            (Kind::PublicIpv6, Ipv6Net::new_assert(v6.into(), 127).into()),
        ];
        let own = own.map(|(kind, pair)| (self.add_management_block(kind, pair, place), second_of(pair)));
        Some(own.into_iter().chain(private.flatten()).collect())
    }

    pub fn return_management_address(&mut self, assignment: &Assignment) -> Result<()> {
        let shared = self.private_blocks.iter_mut().find(|block| block.reservation == assignment.reservation);
        let blocks = match shared {
            Some(shared) => &mut shared.pairs,
            None => {
                self.reservations.take(&assignment.reservation)?;
                &mut self.addresses.devices
            }
        };
        if let IpNet::V4(pair) = assignment.address {
            blocks.release(pair);
        }
        Ok(())
    }

    fn lease_private(&mut self, place: Place) -> Option<Lease> {
        let lease = |block: &mut SharedBlock| {
            Some((block.reservation.clone(), second_of(block.pairs.allocate(PAIR)?.into())))
        };
        let metro = place.metro.code;
        self.private_blocks.iter_mut().filter(|block| block.metro == metro).find_map(lease).or_else(|| {
            let block: Ipv4Net = self.addresses.private.allocate(PRIVATE_PREFIX)?;
            let reservation = self.add_management_block(Kind::PrivateIpv4, block.into(), place);
            self.private_blocks.push(SharedBlock { reservation, metro, pairs: Blocks::within(block) });
            self.private_blocks.last_mut().and_then(lease)
        })
    }

    fn add_management_block(&mut self, kind: Kind, block: IpNet, place: Place) -> String {
        let meta = self.new_meta();
        self.reservations.add(Reservation::management(meta, kind, block, place))
    }
}

fn second_of(pair: IpNet) -> IpNet {
    let address: IpAddr = pair.broadcast();
    IpNet::new_assert(address, pair.prefix_len())
}
