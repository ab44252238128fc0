//! The project as settings for real proxies.

use std::net::{IpAddr, SocketAddr};

use super::floating_ips::Target;
use super::pools::Pool;
use super::state::State;
use crate::model::cloud::Protocol;
use crate::model::layout::{self, Algorithm, Frontend, Layout, ProxyProtocol};

impl State {
    pub fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        for server in self.servers.iter() {
            let own = server.links.public.iter().copied().chain(server.links.private_leases());
            let addresses =
                own.map(|lease| lease.address).chain(self.floating_at(Target::Server(server.meta.uuid)));
            layout.add_machine(&server.name, server.running_name().is_some(), addresses);
        }
        for balancer in self.balancers.iter().filter(|balancer| !balancer.progress.provisioning) {
            let floating = self.floating_at(Target::Balancer(balancer.meta.uuid));
            for address in balancer.vips.iter().map(|lease| lease.address).chain(floating) {
                let listeners = balancer.listeners.iter().map(|id| &self.listeners[*id]);
                layout.frontends.extend(listeners.map(|listener| Frontend {
                    address: SocketAddr::new(address, listener.config.protocol_port),
                    protocol: listener.config.protocol,
                    allowed: listener.config.allowed_cidrs.clone(),
                    pool: self.pool_layout(&self.pools[listener.pool]),
                }));
            }
        }
        layout
    }

    fn floating_at(&self, target: Target) -> impl Iterator<Item = IpAddr> {
        self.floating_ips.iter().filter(move |ip| ip.target == Some(target)).map(|ip| ip.network.addr())
    }

    /// Where no real check can be run, the fake's own monitor says which members are in rotation.
    fn pool_layout(&self, pool: &Pool) -> layout::Pool {
        let monitor = pool.monitor.filter(|_| pool.transport() == Protocol::Tcp);
        let check = monitor.and_then(|id| self.monitors[id].as_check());
        let members = pool.members.iter();
        let members = members
            .filter(|member| if check.is_some() { member.enabled } else { self.rotation(pool, member).0 });
        layout::Pool {
            id: pool.meta.uuid.to_string(),
            algorithm: match pool.algorithm {
                "least_connections" => Algorithm::LeastConnections,
                "source_ip" => Algorithm::SourceAddress,
                _ => Algorithm::RoundRobin,
            },
            proxy_protocol: match pool.protocol {
                "proxy" => Some(ProxyProtocol::V1),
                "proxyv2" => Some(ProxyProtocol::V2),
                _ => None,
            },
            targets: members
                .map(|member| layout::Target { address: member.socket(), check_port: member.monitor_port })
                .collect(),
            check,
        }
    }
}
