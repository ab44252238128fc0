//! What to change so that a load balancer's ports lead to the Nodes.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use crate::providers::equinix::api::lbaas::{Balancer, Kind, Origin, Pool};
use crate::service::{Failure, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listener {
    pub number: u16,
    pub protocol: &'static str,
    pub node_port: u16,
}

pub fn listeners(service: &Service) -> Result<Vec<Listener>, Failure> {
    let mut all: Vec<Listener> = Vec::new();
    for port in &service.spec.ports {
        let refuse =
            |why| Err(Failure::Refused(format!("spec.ports has {}/{}, {why}", port.port, port.protocol)));
        let protocol = match &*port.protocol {
            "TCP" => "tcp",
            "UDP" => "udp",
            _ => return refuse("but a load balancer takes only TCP and UDP"),
        };
        if port.node_port == 0 {
            return refuse("which has no nodePort");
        } else if all.iter().any(|other| other.number == port.port) {
            return refuse("but a load balancer takes each port number only once");
        }
        all.push(Listener { number: port.port, protocol, node_port: port.node_port });
    }
    Ok(all)
}

pub struct Observed<'a> {
    /// Our name for the Service's load balancer.
    pub name: &'a str,
    pub balancer: &'a Balancer,
    /// Whether the user made the load balancer, so that it may have parts that are not ours.
    pub borrowed: bool,
    pub own_pools: Vec<&'a Pool>,
    pub other_pools: Vec<&'a Pool>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub routes: Vec<Route>,
    /// What goes once the routes are in place.
    pub surplus: Vec<(Kind, String)>,
}

/// The way from one port to the Nodes, as far as it is missing.
#[derive(Debug, PartialEq)]
pub struct Route {
    pub listener: Listener,
    /// The pool's ID, if it exists.
    pub pool: Option<String>,
    /// The name and target of each new origin.
    pub origins: Vec<(String, Ipv4Addr)>,
    pub link: Link,
}

#[derive(Debug, PartialEq)]
pub enum Link {
    Present,
    /// The port with this ID lacks the pool.
    Attach(String),
    NewPort,
}

pub fn pool_name(balancer: &str, number: u16) -> String {
    format!("{balancer}-pool-{number}")
}

pub fn port_name(balancer: &str, number: u16) -> String {
    format!("{balancer}-port-{number}")
}

impl Plan {
    /// With no `targets`, each pool keeps the ones it has.
    pub fn new(observed: &Observed, listeners: &[Listener], targets: &BTreeSet<Ipv4Addr>) -> Self {
        let (mut plan, mut used) = (Self::default(), BTreeSet::new());
        for listener in listeners {
            let position = observed.balancer.ports.iter().position(|port| port.number == listener.number);
            let pool = observed.pool(listener, position, &used);
            used.extend(pool.map(|pool| pool.id.as_str()));
            let link = match position
                .and_then(|position| Some((position, observed.balancer.ports.get(position)?)))
            {
                Some((position, _))
                    if pool.is_some_and(|pool| observed.balancer.leads_to(position, &pool.id)) =>
                {
                    Link::Present
                }
                Some((_, port)) => Link::Attach(port.id.clone()),
                None => Link::NewPort,
            };
            let origins = plan.origins(observed, pool, listener, targets);
            if link != Link::Present || !origins.is_empty() {
                plan.routes.push(Route {
                    listener: *listener,
                    pool: pool.map(|pool| pool.id.clone()),
                    origins,
                    link,
                });
            }
        }
        let mut open: BTreeSet<_> = listeners.iter().map(|listener| listener.number).collect();
        let ports = observed.balancer.ports.iter().filter(|port| !open.remove(&port.number));
        let ports = ports.filter(|port| !observed.borrowed || port.name.starts_with(observed.name));
        plan.surplus.extend(ports.map(|port| (Kind::Port, port.id.clone())));
        let pools = observed.own_pools.iter().filter(|pool| !used.contains(pool.id.as_str()));
        plan.surplus.extend(pools.map(|pool| (Kind::Pool, pool.id.clone())));
        plan
    }

    /// Returns the origins to add, and notes those to remove.
    fn origins(
        &mut self,
        observed: &Observed,
        pool: Option<&Pool>,
        listener: &Listener,
        targets: &BTreeSet<Ipv4Addr>,
    ) -> Vec<(String, Ipv4Addr)> {
        let present = pool.map_or(&[][..], |pool| &pool.origins);
        let mark = format!("-pool-{}-origin-", listener.number);
        let ours = |origin: &&Origin| !observed.borrowed || origin.name.contains(&mark);
        let mut missing = match targets.is_empty() {
            true => present.iter().filter(ours).filter_map(|origin| origin.target.parse().ok()).collect(),
            false => targets.clone(),
        };
        let (own, others): (Vec<_>, Vec<_>) = present.iter().partition(ours);
        for origin in others.into_iter().chain(own) {
            let works = origin.active && origin.port_number == listener.node_port;
            if !(works && origin.target.parse().is_ok_and(|target| missing.remove(&target))) && ours(&origin)
            {
                self.surplus.push((Kind::Origin, origin.id.clone()));
            }
        }
        let names = (0..).map(|index| format!("{}{mark}{index}", observed.name));
        names.filter(|name| present.iter().all(|origin| origin.name != *name)).zip(missing).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.routes.is_empty() && self.surplus.is_empty()
    }

    pub fn describe(&self) -> Vec<String> {
        let routes = self.routes.iter().map(|Route { listener, origins, link, .. }| {
            let verb = if *link == Link::NewPort { "create" } else { "update" };
            let targets: Vec<_> =
                origins.iter().map(|(_, target)| format!("{target}:{}", listener.node_port)).collect();
            format!(
                "{verb} port {}/{}, adding origins [{}]",
                listener.number,
                listener.protocol,
                targets.join(", ")
            )
        });
        routes.chain(self.surplus.iter().map(|(kind, id)| format!("delete {kind} {id}"))).collect()
    }
}

impl<'a> Observed<'a> {
    /// The pool that the port leads to, else one that an earlier attempt left.
    fn pool(&self, listener: &Listener, position: Option<usize>, used: &BTreeSet<&str>) -> Option<&'a Pool> {
        let fits = |pool: &&Pool| {
            pool.protocol.eq_ignore_ascii_case(listener.protocol) && !used.contains(pool.id.as_str())
        };
        let attached =
            |pool: &&Pool| position.is_some_and(|position| self.balancer.leads_to(position, &pool.id));
        let own = || self.own_pools.iter().copied().filter(fits);
        let name = pool_name(self.name, listener.number);
        own()
            .chain(self.other_pools.iter().copied().filter(fits))
            .find(attached)
            .or_else(|| own().find(|pool| pool.name == name))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const WEB: Listener = Listener { number: 80, protocol: "tcp", node_port: 30080 };

    fn pool(id: &str, name: &str, origins: &[(&str, u8)]) -> Pool {
        let origin = |(name, byte): &(&str, u8)| json!({"id": name, "name": name, "target": format!("192.0.2.{byte}"), "port_number": 30080, "active": true});
        let origins: Vec<_> = origins.iter().map(origin).collect();
        serde_json::from_value(json!({"id": id, "name": name, "protocol": "tcp", "origins": origins}))
            .unwrap()
    }

    fn plan(ports: Value, pools: &[Pool], borrowed: bool, listener: Listener, nodes: &[u8]) -> Plan {
        let balancer = serde_json::from_value(json!({"id": "b", "ports": ports})).unwrap();
        let (own_pools, other_pools) = pools.iter().partition(|pool| pool.name.starts_with("lb"));
        let targets = nodes.iter().map(|byte| Ipv4Addr::new(192, 0, 2, *byte)).collect();
        Plan::new(
            &Observed { name: "lb", balancer: &balancer, borrowed, own_pools, other_pools },
            &[listener],
            &targets,
        )
    }

    fn port() -> Value {
        json!([{"id": "port", "number": 80, "pool_ids": ["p"]}])
    }

    #[test]
    fn only_differences_are_written() {
        let pools = [pool("p", "lb-pool-80", &[("lb-pool-80-origin-0", 1), ("lb-pool-80-origin-1", 2)])];
        assert!(plan(port(), &pools, false, WEB, &[1, 2]).is_empty());
        let moved = plan(port(), &pools, false, WEB, &[1, 3]);
        assert_eq!(moved.routes[0].origins, [("lb-pool-80-origin-2".into(), Ipv4Addr::new(192, 0, 2, 3))]);
        assert_eq!(moved.surplus, [(Kind::Origin, "lb-pool-80-origin-1".into())]);
    }

    #[test]
    fn without_nodes_the_targets_stay_and_follow_the_node_port() {
        let pools = [pool("p", "lb-pool-80", &[("o", 1)])];
        assert!(plan(port(), &pools, false, WEB, &[]).is_empty());
        let moved = plan(port(), &pools, false, Listener { node_port: 30081, ..WEB }, &[]);
        assert_eq!((moved.routes[0].origins.len(), moved.surplus.len()), (1, 1));
    }

    #[test]
    fn a_pool_left_by_an_earlier_attempt_is_used_and_its_twin_goes() {
        let pools = [pool("p", "lb-pool-80", &[]), pool("twin", "lb-pool-80", &[])];
        let plan = plan(json!([]), &pools, false, WEB, &[1]);
        assert_eq!((plan.routes[0].pool.as_deref(), &plan.routes[0].link), (Some("p"), &Link::NewPort));
        assert_eq!(plan.surplus, [(Kind::Pool, "twin".into())]);
    }

    #[test]
    fn another_protocol_needs_another_pool() {
        let plan =
            plan(port(), &[pool("p", "lb-pool-80", &[])], false, Listener { protocol: "udp", ..WEB }, &[1]);
        assert_eq!((&plan.routes[0].pool, &plan.routes[0].link), (&None, &Link::Attach("port".into())));
        assert_eq!(plan.surplus, [(Kind::Pool, "p".into())]);
    }

    #[test]
    fn a_users_ports_and_origins_stay() {
        let ports = json!([port()[0], {"id": "ssh", "name": "ssh", "number": 22}]);
        let pools = [pool("p", "api", &[("first", 9), ("api-pool-80-origin-0", 8)])];
        assert_eq!(
            plan(ports, &pools, true, WEB, &[1]).surplus,
            [(Kind::Origin, "api-pool-80-origin-0".into())]
        );
    }
}
