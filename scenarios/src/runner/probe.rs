//! `connect`: where a new connection to a Service would end up.

use lbsim_fakecloud::model::cloud::{Connection, Route};

use super::Halt;
use super::world::World;
use crate::checks::traffic::{Delivery, client_of};
use crate::journal::{Event, View};
use crate::model::checks::STEP;
use crate::model::objects::Service;
use crate::model::{Address, Connect, Port, Probe, Violation, listed};

impl World<'_> {
    pub async fn connect(&self, Connect { probe, reaches, timing }: &Connect) -> Result<(), Halt> {
        let look = async || {
            self.cluster.catch_up().await?;
            let (delivery, account) = self.observe(probe).await?;
            let found = match self.journal.view(|view| why_unknown(probe, view)) {
                Some(unknown) => unknown,
                None if delivery.nodes == *reaches
                    && (reaches.is_empty() || delivery.failures.is_empty()) =>
                {
                    return Ok(Ok(account));
                }
                None if delivery.failures.is_empty() => listed(&delivery.nodes),
                None if delivery.nodes.is_empty() => format!("none: {}", delivery.why()),
                None => format!("{}, but {}", listed(&delivery.nodes), delivery.why()),
            };
            Ok(Err(unreached(STEP, probe, &listed(reaches), &found)))
        };
        let account = self.until(*timing, look).await?;
        account.into_iter().for_each(|account| self.journal.record(Event::Note(account)));
        Ok(())
    }

    /// From a client that the Service admits, if it admits any.
    pub fn welcome_probe(&self, service: &Service, port: Port) -> Probe {
        let rules = &self.judges.rules;
        let guest = self.journal.view(|view| {
            let to = *rules.dialled(service, view).first()?;
            rules
                .restriction(service, view)
                .guest(to, rules.is_public(to, view))
                .filter(|guest| *guest != client_of(to))
        });
        Probe { service: service.name(), port, from: guest.map(Address::Ip), to: None }
    }

    pub fn follow(&self, probe: &Probe) -> Delivery {
        match self.journal.view(|view| self.dial(probe, view)) {
            Ok((connection, node_port)) => Delivery::new(self.cloud.fake.route(connection), node_port),
            Err(why) => Delivery::refused(why),
        }
    }

    /// Every way that the connection may go, whoever's port that is.
    pub fn route(&self, probe: &Probe) -> Result<Route, String> {
        let (connection, _) = self.journal.view(|view| self.dial(probe, view))?;
        Ok(self.cloud.fake.route(connection))
    }

    /// With `to`, the address is tried even if its Service is gone.
    pub(super) fn dial(&self, probe: &Probe, view: &View) -> Result<(Connection, Option<u16>), String> {
        let service = view.services.get(&probe.service);
        let from = probe.from.as_ref().and_then(Address::ip);
        let to = match probe.to.as_ref().and_then(Address::ip) {
            Some(to) => to,
            None => (self.judges.rules.dialled(service.ok_or("there is no such Service")?, view).into_iter())
                .find(|to| from.is_none_or(|from| from.is_ipv4() == to.is_ipv4()))
                .ok_or("the Service publishes no address")?,
        };
        let own = service
            .and_then(|service| Some((service, service.ports().find(|(own, _)| *own == probe.port)?.1)));
        let port = match own {
            Some((service, _)) => self.judges.rules.front_port(service, probe.port, view),
            None => Some(probe.port.number),
        };
        let (port, from) = (port.ok_or("the Service publishes no such port")?, from.unwrap_or(client_of(to)));
        Ok((Connection { from, to, port, protocol: probe.port.protocol }, own.and_then(|(_, own)| own)))
    }
}

/// That a misspelt name reaches nothing is no proof that a port is closed.
fn why_unknown(Probe { service, port, .. }: &Probe, view: &View) -> Option<String> {
    let Some(ports) = view.ports_seen(service) else {
        let names = Vec::from_iter(view.services.keys().map(ToString::to_string));
        return Some(format!(
            "there has never been such a Service; {}",
            crate::model::suggest(&service.to_string(), &names)
        ));
    };
    (!ports.contains(port)).then(|| format!("it has never had that port, only {}", listed(ports)))
}

pub fn unreached(check: &'static str, probe: &Probe, nodes: &str, found: &str) -> Violation {
    let expected = format!("a connection to {} port {} reaches {nodes}", probe.service, probe.port);
    Violation::new(check, expected, found)
}
