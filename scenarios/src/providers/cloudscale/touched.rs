//! Which routes a change in the cloud may alter. A load balancer may have a thousand ports, and a write concerns one.

use std::collections::{BTreeMap, BTreeSet};

use lbsim_fakecloud::model::cloud::Change;
use uuid::Uuid;

use super::inventory::{Balancer, Listener, Member, Monitor, Pool, parent_of, read};
use crate::checks::traffic::Place;
use crate::journal::View;

/// By pool. It is shown every change.
#[derive(Default)]
pub struct PoolPorts(BTreeMap<Uuid, Ports>);

/// Those that a pool's listeners and members have ever had.
#[derive(Default)]
struct Ports {
    front: BTreeSet<u16>,
    nodes: BTreeSet<u16>,
}

impl PoolPorts {
    /// `None` is anywhere.
    pub fn touched_by(&mut self, change: &Change, before: &View) -> Option<Vec<Place>> {
        let collection = change.collection;
        let resource =
            change.resource.as_ref().or(before.resource(collection, &change.id).map(|old| &old.value))?;
        let (pool, front, node) = match collection {
            "load-balancers" => {
                return Some(
                    read::<Balancer>(collection, resource).addresses().map(Place::Address).collect(),
                );
            }
            "pools" => (read::<Pool>(collection, resource).uuid, None, None),
            "health-monitors" => (read::<Monitor>(collection, resource).pool.uuid, None, None),
            "members" => {
                let member: Member = read(collection, resource);
                (member.pool.uuid, None, Some(member.protocol_port))
            }
            "listeners" => {
                let listener: Listener = read(collection, resource);
                (listener.pool?.uuid, Some(listener.protocol_port), None)
            }
            _ => return None,
        };
        let ports = self.0.entry(pool).or_default();
        ports.front.extend(front);
        ports.nodes.extend(node);
        let mut places = Vec::new();
        // No connection gets to a pool that has had no listener.
        if !ports.front.is_empty() {
            let balancer = before.resource("load-balancers", &parent_of(collection, resource)?)?;
            for address in read::<Balancer>("load-balancers", &balancer.value).addresses() {
                places.extend(ports.front.iter().map(|port| Place::Front(address, *port)));
            }
            places.extend(ports.nodes.iter().copied().map(Place::Target));
        }
        if collection == "pools" && change.resource.is_none() {
            self.0.remove(&pool);
        }
        Some(places)
    }
}
