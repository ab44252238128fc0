//! Where a new connection would go.

use std::collections::BTreeSet;
use std::net::IpAddr;

use tokio::time::Instant;
use uuid::Uuid;

use super::balancers::Balancer;
use super::floating_ips::Target;
use super::pools::Pool;
use super::state::State;
use crate::model::cloud::{Connection, Forward, Route};
use crate::model::network::{Port, show};

/// Which findings of the monitors a route follows.
#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Now,
    Steady,
}

impl State {
    pub fn route(&self, connection: Connection, health: Health) -> Route {
        let mut route = Route::default();
        let outcome = self.holder(connection.to).and_then(|holder| match holder {
            Target::Balancer(id) => self
                .admit(&self.balancers[id], connection)
                .and_then(|pool| self.spread(pool, health, &mut route)),
            Target::Server(id) => {
                let served =
                    self.deliver(self.servers[id].running_name(), (connection.port, connection.protocol));
                route
                    .served
                    .insert(served.map_err(|why| format!("{} leads to a server, but {why}", connection.to))?);
                Ok(())
            }
        });
        route.failures.extend(outcome.err());
        self.network.with_losses(route, connection.protocol)
    }

    pub fn forwards(&self, at: Option<IpAddr>) -> BTreeSet<Forward> {
        let vips = self.vips.iter().map(|(address, id)| (*address, Some(Target::Balancer(*id))));
        let floating = self.floating_ips.iter().map(|ip| (ip.network.addr(), ip.target));
        let mut forwards = BTreeSet::new();
        for (address, target) in vips.chain(floating).filter(|(own, _)| at.is_none_or(|at| at == *own)) {
            let Some(Target::Balancer(id)) = target else { continue };
            for listener in self.balancers[id].listeners.iter().map(|listener| &self.listeners[*listener]) {
                let (port, protocol) = (listener.config.protocol_port, listener.config.protocol);
                let node_ports = self.pools[listener.pool].members.iter().map(|member| member.protocol_port);
                forwards.extend(node_ports.map(|node_port| Forward { address, port, protocol, node_port }));
            }
        }
        forwards
    }

    fn holder(&self, address: IpAddr) -> Result<Target, String> {
        if let Some((_, id)) = self.vips.range((address, Uuid::nil())..=(address, Uuid::max())).next() {
            return Ok(Target::Balancer(*id));
        }
        let floating = self.floating_ip_covering(address);
        let floating =
            floating.ok_or_else(|| format!("no load balancer or floating IP has the address {address}"))?;
        floating.target.ok_or_else(|| format!("the floating IP {address} is not assigned"))
    }

    /// The pool that takes the connection.
    fn admit(&self, balancer: &Balancer, connection: Connection) -> Result<&Pool, String> {
        let (name, Connection { from, to, port, protocol }) = (&balancer.name, connection);
        let shown = show((port, protocol));
        if balancer.progress.provisioning {
            return Err(format!("load balancer {name} is still being provisioned"));
        }
        let listener = self.listener_on(balancer, port, protocol);
        let listener = listener.ok_or_else(|| format!("load balancer {name} has no listener on {shown}"))?;
        let allowed = &listener.config.allowed_cidrs;
        // A list for one IP version shuts out the other.
        let admitted = from.is_ipv4() == to.is_ipv4() && allowed.iter().any(|cidr| cidr.contains(&from));
        if !allowed.is_empty() && !admitted {
            return Err(format!(
                "the listener on {shown} does not allow {from} to reach {to}, only {allowed:?}"
            ));
        }
        Ok(&self.pools[listener.pool])
    }

    /// Tries every member in rotation.
    fn spread(&self, pool: &Pool, health: Health, route: &mut Route) -> Result<(), String> {
        route.is_by_source = pool.algorithm == "source_ip";
        for member in pool.members.iter() {
            let (now, later, next_probe) = self.rotation(pool, member);
            if health == Health::Now && now != later {
                route.steady_until = route.steady_until.into_iter().chain(next_probe).min();
            }
            if !(if health == Health::Now { now } else { later }) {
                continue;
            }
            let node = self.hosts.behind(member).and_then(|host| host.at(Instant::now()).as_deref());
            match self.deliver(node, (member.protocol_port, pool.transport())) {
                Ok(served) => drop(route.served.insert(served)),
                Err(why) => {
                    route.failures.push(format!("member {} is in rotation, but {why}", member.socket()))
                }
            }
        }
        if route.served.is_empty() && route.failures.is_empty() {
            return Err(format!(
                "none of the {} members of pool {} is in rotation",
                pool.members.len(),
                pool.name
            ));
        }
        Ok(())
    }

    fn deliver(&self, node: Option<&str>, port: Port) -> Result<(String, u16), String> {
        self.network.deliver(node.ok_or("no running server has its address")?, port)
    }
}
