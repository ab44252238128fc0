//! The steps by which Elastic IPs are taken and given back.

use std::fmt;
use std::net::Ipv4Addr;

use uuid::Uuid;

use super::allocator::{Capacity, Claim, Verdict};
use crate::providers::equinix::api::metal::Reservation;
use crate::service::Risk;

/// What this process knows of a Service's reservation, beyond what the Service records.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Idle,
    /// It was made or taken up for the Service, which may not say so yet.
    Holding(Uuid),
    /// Its release has begun.
    Releasing(Uuid),
}

impl State {
    pub fn reservation(self) -> Option<Uuid> {
        match self {
            Self::Idle => None,
            Self::Holding(id) | Self::Releasing(id) => Some(id),
        }
    }
}

/// Those with a reservation read it first, and do nothing unless its tags are as they were seen.
pub enum Action {
    Enter(State),
    /// Fails unless the verdict is still this one.
    Claim(Claim, Capacity, Verdict),
    Leave,
    EnableBgp,
    /// `place` is the API's field, and its value.
    Reserve {
        place: (&'static str, String),
        tags: Vec<String>,
    },
    /// For a reservation that only a list has spoken of.
    TakeUp(Reservation),
    Retag(Reservation, Vec<String>),
    Announce(Ipv4Addr),
    /// Writes an address into the status that MetalLB keeps there, but would not assign.
    Seed(Ipv4Addr),
    /// MetalLB has kept it.
    ForgetSeed,
    /// Takes an address that the Service no longer claims out of MetalLB's configuration.
    /// It drops the claim too, which until then tells a later plan that this is still to do.
    Withdraw(Claim),
    /// Does nothing while another Service still has the address.
    Release(Reservation),
}

impl Action {
    pub fn risk(&self) -> Risk {
        match self {
            Self::Enter(_) | Self::Claim(..) | Self::Leave | Self::ForgetSeed => Risk::Internal,
            Self::TakeUp(_) | Self::Retag(..) | Self::Announce(_) | Self::Seed(_) | Self::Withdraw(_) => {
                Risk::Routine
            }
            Self::EnableBgp | Self::Reserve { .. } | Self::Release(_) => Risk::Irreversible,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Enter(state) => write!(f, "enter the state {state:?}"),
            Self::Claim(claim, ..) => write!(f, "claim {:?}", claim.address),
            Self::Leave => f.write_str("give up the claim"),
            Self::EnableBgp => f.write_str("enable BGP for the project"),
            Self::Reserve { place: (field, code), .. } => write!(f, "reserve an address in {field} {code}"),
            Self::TakeUp(reservation) => write!(f, "take up {reservation}"),
            Self::Retag(reservation, tags) => write!(f, "tag {reservation} with {}", tags.join(", ")),
            Self::Announce(ip) => write!(f, "configure MetalLB for {ip}"),
            Self::Seed(ip) => write!(f, "set the status to {ip}, for MetalLB to keep"),
            Self::ForgetSeed => f.write_str("forget the write to the status"),
            Self::Withdraw(Claim { address: Some(ip), .. }) => write!(f, "withdraw {ip} from MetalLB"),
            Self::Withdraw(_) => f.write_str("withdraw the address from MetalLB"),
            Self::Release(reservation) => write!(f, "release {reservation}"),
        }
    }
}
