//! Load balancers for the diagram.

use std::collections::BTreeMap;
use std::net::IpAddr;

use super::inventory::{Balancer, Inventory};
use crate::journal::{Origin, View};
use crate::report::html::{DiagramSource, Front, Listener, Target};

pub struct Balancers;

impl DiagramSource for Balancers {
    fn fronts(&mut self, view: &View) -> Vec<Front> {
        // One that has changed its type holds on to its load balancer for as long as it has a finalizer.
        let services = view.services.values();
        let services = services.filter(|own| own.is_load_balancer() || !own.metadata.finalizers.is_empty());
        let cloud = Inventory::read(view, &Vec::from_iter(services));
        let names = cloud.server_names();
        let front = |(balancer, origin): &(Balancer, Origin)| {
            let id = balancer.uuid.to_string();
            let is_changing =
                view.resource("load-balancers", &id).is_some_and(|own| own.value["status"] == "changing");
            let floating = cloud.floating_ips.iter();
            let floating =
                floating.filter(|ip| ip.load_balancer.as_ref().is_some_and(|own| own.uuid == balancer.uuid));
            let addresses = balancer.addresses().chain(floating.map(|ip| ip.network.addr()));
            Front {
                id,
                kind: "load balancer",
                name: balancer.name.clone(),
                addresses: addresses.map(|address| address.to_string()).collect(),
                awaits: (is_changing && cloud.listeners(balancer).is_empty()).then_some("provisioning"),
                excuse: (*origin != Origin::Controller).then_some(Front::FOREIGN),
                services: cloud.holders.get(&balancer.uuid).iter().map(|own| Front::key_of(own)).collect(),
                listeners: listeners(balancer, &cloud, &names),
            }
        };
        cloud.balancers.values().map(front).collect()
    }
}

fn listeners(balancer: &Balancer, cloud: &Inventory, names: &BTreeMap<IpAddr, &str>) -> Vec<Listener> {
    let target = |address: IpAddr| names.get(&address).map_or_else(|| Target::new(address), Target::new);
    let listeners = cloud.listeners(balancer).iter().map(|listener| {
        let pool = cloud.pool_of(listener);
        let members = pool.iter().flat_map(|pool| cloud.members(pool)).filter(|member| member.enabled);
        Listener {
            port: listener.protocol_port,
            protocol: listener.protocol,
            method: pool.map(|pool| pool.algorithm.replace('_', " ")).unwrap_or_default(),
            open_at: balancer.addresses().next().filter(|_| listener.allowed_cidrs.is_empty()),
            targets: members.map(|member| target(member.address)).collect(),
        }
    });
    listeners.collect()
}
