//! The project's load balancers and pools, read together and indexed by the Service they were made for.

use std::collections::BTreeMap;

use crate::providers::equinix::api::lbaas::{Balancer, Pool};
use crate::providers::equinix::config::{METAL, PROFILES};
use crate::providers::equinix::control_plane::mirror;
use crate::providers::equinix::tags::{self, Identity, Owner};
use crate::service::OrphanMark;

/// Ends the name of a load balancer that is being deleted.
pub const RELEASED: &str = ":released";

#[derive(Clone, Default)]
pub struct Holdings {
    pub balancers: Vec<Balancer>,
    pub pools: Vec<Pool>,
}

pub struct Inventory {
    by_owner: BTreeMap<Owner, Holdings>,
    others: Holdings,
}

impl Inventory {
    pub fn new(balancers: Vec<Balancer>, pools: Vec<Pool>, identity: &Identity, lent: Option<&str>) -> Self {
        let mut inventory = Self { by_owner: BTreeMap::new(), others: Holdings::default() };
        for balancer in balancers {
            inventory.holdings(owner(&balancer, identity, lent)).balancers.push(balancer);
        }
        for pool in pools {
            inventory.holdings(identity.owner_by_name(&pool.name)).pools.push(pool);
        }
        inventory
    }

    fn holdings(&mut self, owner: Option<Owner>) -> &mut Holdings {
        owner.map_or(&mut self.others, |owner| self.by_owner.entry(owner).or_default())
    }

    pub fn of(&self, owner: &Owner) -> &Holdings {
        static NONE: Holdings = Holdings { balancers: Vec::new(), pools: Vec::new() };
        self.by_owner.get(owner).unwrap_or(&NONE)
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.by_owner.keys()
    }

    /// Whoever's it is.
    pub fn balancer(&self, id: &str) -> Option<&Balancer> {
        self.all().flat_map(|held| &held.balancers).find(|balancer| balancer.id == id)
    }

    /// Whoever's it is.
    pub fn pool(&self, id: &str) -> Option<&Pool> {
        self.all().flat_map(|held| &held.pools).find(|pool| pool.id == id)
    }

    fn all(&self) -> impl Iterator<Item = &Holdings> {
        self.by_owner.values().chain([&self.others])
    }
}

/// The Service that we made the load balancer for. If someone has renamed it, its ports still say, since we put ports on
/// no other but the control plane's. That one, `lent`, is the user's whatever its name.
pub fn owner(balancer: &Balancer, identity: &Identity, lent: Option<&str>) -> Option<Owner> {
    if Some(&*balancer.id) == lent {
        return None;
    } else if bears_marks(balancer) {
        return identity.owner_by_name(&balancer.name);
    }
    let owner = balancer.ports.iter().find_map(|port| identity.owner_by_name(&port.name))?;
    PROFILES.iter().all(|profile| Owner::of(&mirror(profile)) != owner).then_some(owner)
}

/// Whether its name is one that some controller gives.
pub fn bears_marks(balancer: &Balancer) -> bool {
    balancer.name.starts_with(METAL.usage_tag)
}

/// An orphan's mark follows the name that we gave.
pub fn orphan_mark(balancer: &Balancer) -> Option<OrphanMark> {
    let name = balancer.name.strip_suffix(RELEASED).unwrap_or(&balancer.name);
    tags::orphan_mark(name.splitn(4, ':').nth(3)?)
}
