//! `connect` and `keep`: where a new connection to a Service would end up.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use lbsim_fakecloud::cloud::{Connection, Route};

use super::Halt;
use super::world::World;
use crate::checks::Violation;
use crate::checks::names::{STEP, UNINTERRUPTED};
use crate::format::{Address, Connect, Probe, Timing};
use crate::journal::View;
use crate::objects::listed;

const CLIENT_V4: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 254);
const CLIENT_V6: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0xffff, 0, 0, 0, 0, 1);

/// Where a connection to `address` comes from, unless a step says.
pub fn client_of(address: IpAddr) -> IpAddr {
    if address.is_ipv4() { CLIENT_V4.into() } else { CLIENT_V6.into() }
}

impl World<'_> {
    pub async fn connect(&self, Connect { probe, reaches, timing }: &Connect) -> Result<(), Halt> {
        let look = async || {
            self.cluster.catch_up().await?;
            let found = match self.follow(probe) {
                Ok(nodes) if nodes == *reaches => return Ok(Ok(())),
                Err(_) if reaches.is_empty() => return Ok(Ok(())),
                Ok(nodes) => listed(nodes),
                Err(reason) => format!("none: {reason}"),
            };
            Ok(Err(unreached(STEP, probe, &listed(reaches), &found)))
        };
        self.until(*timing, look).await
    }

    /// It takes effect once the connection first works.
    pub async fn keep(&self, probe: &Probe) -> Result<(), Halt> {
        let look =
            async || Ok(self.follow(probe).map_err(|reason| unreached(STEP, probe, "a node", &reason)));
        self.until(Timing::default(), look).await?;
        self.memory.borrow_mut().keeps.push(probe.clone());
        self.keeps_changed.notify_one();
        Ok(())
    }

    pub async fn first_interruption(&self) -> Violation {
        loop {
            let (changed, keeps) = (self.journal.changed(), self.memory.borrow().keeps.clone());
            if keeps.is_empty() {
                self.keeps_changed.notified().await;
                continue;
            }
            if let Some((probe, reason)) =
                keeps.iter().find_map(|probe| Some((probe, self.follow(probe).err()?)))
                && let Err(violation) =
                    self.waivers.excuse(unreached(UNINTERRUPTED, probe, "a node at all times", &reason))
            {
                return violation;
            }
            // Either way, look again.
            let _ = tokio::time::timeout(self.pace.tick, changed).await;
        }
    }

    /// The nodes that would serve the connection, or why none would.
    pub fn follow(&self, probe: &Probe) -> Result<BTreeSet<String>, String> {
        let (connection, node_port) = self.journal.view(|view| self.dial(probe, view))?;
        let route = self.cloud.route(connection);
        // A stale address or member may lead to some other Service's port.
        let is_own = |(_, port): &(String, u16)| node_port.is_none_or(|own| own == *port);
        let (own, others): (Vec<_>, _) = route.served.into_iter().partition(is_own);
        if own.is_empty() {
            let astray =
                others.iter().map(|(node, port)| format!("{node}:{port} is not this Service's node port"));
            return Err(route.failures.into_iter().chain(astray).take(3).collect::<Vec<_>>().join("; "));
        }
        Ok(own.into_iter().map(|(node, _)| node).collect())
    }

    /// Every way that the connection may go, whoever's port that is.
    pub fn route(&self, probe: &Probe) -> Result<Route, String> {
        let (connection, _) = self.journal.view(|view| self.dial(probe, view))?;
        Ok(self.cloud.route(connection))
    }

    fn dial(&self, probe: &Probe, view: &View) -> Result<(Connection, Option<u16>), String> {
        let service = view.services.get(&probe.service).ok_or("there is no such Service")?;
        let from = probe.from.as_ref().and_then(Address::ip);
        let mut published: Vec<IpAddr> = service.addresses().collect();
        if published.is_empty() && !service.ingress().is_empty() {
            published = self.rules.addresses_behind_hostname(service, view);
        }
        let same_family =
            published.into_iter().find(|to| from.is_none_or(|from| from.is_ipv4() == to.is_ipv4()));
        let to = probe
            .to
            .as_ref()
            .and_then(Address::ip)
            .or(same_family)
            .ok_or("the Service publishes no address")?;
        let from = from.unwrap_or(client_of(to));
        let (port, protocol) = (probe.port.number, probe.port.protocol);
        let own = service.spec.ports.iter().find(|own| own.port == port && own.carried() == Some(protocol));
        let front_port = own.map_or(Some(port), |own| self.rules.front_port(service, own, view));
        let port = front_port.ok_or("the Service publishes no such port")?;
        Ok((Connection { from, to, port, protocol }, own.and_then(|own| own.node_port)))
    }
}

fn unreached(check: &'static str, probe: &Probe, nodes: &str, found: &str) -> Violation {
    let expected = format!("a connection to {} port {} reaches {nodes}", probe.service, probe.port);
    Violation::new(check, expected, found)
}
