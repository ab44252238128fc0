//! `restricted`: a client that a Service shuts out does not get through, at any address that leads to the Service.
//!
//! Not judged: node ports, which Kubernetes opens to all, and clients other than the few that are tried.

use std::collections::BTreeSet;
use std::net::IpAddr;

use lbsim_fakecloud::model::cloud::{Connection, Forward, Route};
use tokio::time::Instant;

use super::{DataPath, Delivery, Restriction};
use crate::model::checks::RESTRICTED;
use crate::model::objects::Service;
use crate::model::{Violation, listed};

/// Once settled only the present restriction counts. Those before it tell which clients used to be let in.
pub fn check_settled(path: &DataPath, service: &Service) -> Result<(), Violation> {
    let restriction = path.restriction(service);
    if restriction.admits_all() {
        return Ok(());
    }
    let former: Vec<_> =
        path.view.recent.versions_of(service).iter().map(|own| path.restriction(own)).collect();
    let trial = Trial { path, service, binding: &[restriction], former: &former };
    trial.run(path.forwards(), |connection| path.cloud.steady_route(connection)).map(drop)
}

pub struct Trial<'a> {
    pub path: &'a DataPath<'a>,
    pub service: &'a Service,
    /// A client counts as shut out if all of these shut it out.
    pub binding: &'a [Restriction],
    pub former: &'a [Restriction],
}

impl Trial<'_> {
    /// Tries those of `forwards` that lead to the Service, and what it publishes. Returns when the outcome may
    /// next change as health checks go on.
    pub fn run(
        &self,
        forwards: &BTreeSet<Forward>,
        route: impl Fn(Connection) -> Route,
    ) -> Result<Option<Instant>, Violation> {
        let (Self { path, service, .. }, mut steady_until) = (self, None);
        for (port, node_port) in service.ports() {
            let leading = forwards
                .iter()
                .filter(|own| (Some(own.node_port), own.protocol) == (node_port, port.protocol));
            let front = path.rules.front_port(service, port, path.view);
            let published = service.addresses().filter_map(|address| Some((address, front?)));
            let doors: BTreeSet<_> = leading.map(|own| (own.address, own.port)).chain(published).collect();
            for (to, front) in doors {
                for from in self.strangers(to) {
                    let connection = Connection { from, to, port: front, protocol: port.protocol };
                    let delivery = Delivery::new(route(connection), node_port);
                    steady_until = steady_until.into_iter().chain(delivery.steady_until).min();
                    if !delivery.nodes.is_empty() {
                        let expected = format!("service {} {}", service.name(), self.wish());
                        let found = format!("{from} reaches {} at {to} port {front}", listed(delivery.nodes));
                        return Err(Violation::new(RESTRICTED, expected, found).about(&service.metadata.name));
                    }
                }
            }
        }
        Ok(steady_until)
    }

    fn strangers(&self, to: IpAddr) -> BTreeSet<IpAddr> {
        let is_public = self.path.rules.is_public(to, self.path.view);
        let suspects = self.binding.iter().chain(self.former).flat_map(|own| own.suspects(to));
        suspects.filter(|client| self.binding.iter().all(|own| own.shuts_out(*client, is_public))).collect()
    }

    fn wish(&self) -> String {
        match self.binding.last() {
            Some(Restriction { unclear: Some(key), .. }) => format!("stays closed while {key} is unclear"),
            Some(Restriction { is_private: true, .. }) => {
                "is private, and closed at any public address".into()
            }
            last => {
                format!("admits only its source ranges, {}", listed(last.iter().flat_map(|own| &own.ranges)))
            }
        }
    }
}
