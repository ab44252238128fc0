//! The project's load balancers and pools, read together and indexed by the Service they were made for.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::plan::Observed;
use crate::providers::equinix::api::lbaas::{Balancer, Pool};
use crate::providers::equinix::tags::{Identity, Owner};

#[derive(Default)]
pub struct Holdings {
    pub balancers: Vec<Balancer>,
    pub pools: Vec<Pool>,
}

impl Holdings {
    /// When the last of them was created.
    pub fn newest(&self) -> Option<Timestamp> {
        let balancers = self.balancers.iter().map(|balancer| balancer.created_at);
        balancers.chain(self.pools.iter().map(|pool| pool.created_at)).flatten().max()
    }
}

pub struct Inventory {
    by_owner: BTreeMap<Owner, Holdings>,
    others: Holdings,
}

impl Inventory {
    /// The control plane's load balancer is the user's, whatever its name.
    pub fn new(
        balancers: Vec<Balancer>,
        pools: Vec<Pool>,
        identity: &Identity,
        control_plane: Option<&str>,
    ) -> Self {
        let mut inventory = Self { by_owner: BTreeMap::new(), others: Holdings::default() };
        for balancer in balancers {
            let owner =
                identity.owner_by_name(&balancer.name).filter(|_| Some(&*balancer.id) != control_plane);
            inventory.holdings(owner).balancers.push(balancer);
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

    /// A load balancer that is this Service's, or no Service's.
    pub fn balancer(&self, owner: &Owner, id: &str) -> Option<&Balancer> {
        self.of(owner).balancers.iter().chain(&self.others.balancers).find(|balancer| balancer.id == id)
    }

    pub fn observe<'a>(
        &'a self,
        owner: &Owner,
        name: &'a str,
        balancer: &'a Balancer,
        borrowed: bool,
    ) -> Observed<'a> {
        let other_pools = self.others.pools.iter().filter(|_| borrowed).collect();
        Observed { name, balancer, borrowed, own_pools: self.of(owner).pools.iter().collect(), other_pools }
    }
}
