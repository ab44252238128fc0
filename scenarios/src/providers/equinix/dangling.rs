//! `no-dangling-route`: no address is announced after the controller has released it. Its next owner is a stranger.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use bytes::Bytes;
use http::Method;
use lbsim_fakecloud::model::cloud::{Actor, Change};
use serde_json::Value;

use super::history::History;
use super::settings::{Settings, parse_address};
use crate::journal::{Entry, Event, Reading, View};
use crate::model::objects::Service;
use crate::model::{Violation, listed, text};

pub const NO_DANGLING_ROUTE: &str = "no-dangling-route";

#[derive(Default)]
pub struct DanglingRoutes {
    released: BTreeSet<IpAddr>,
    /// By UID and address, where in the journal a Service began to publish it.
    published_since: BTreeMap<(String, IpAddr), usize>,
    /// By reservation, where in the journal the controller first asked for its release.
    release_asked: BTreeMap<String, usize>,
    /// By namespace and name, the reply to the controller's last write, which a real cluster's watch may lag behind.
    last_written: BTreeMap<String, Bytes>,
}

impl DanglingRoutes {
    /// `history` includes `entry`.
    pub fn check(&mut self, entry: &Entry, before: &View, history: &mut History) -> Result<(), Violation> {
        match &entry.event {
            Event::Request(request) if request.method == Method::DELETE => {
                if let Some((_, id)) = request.uri.path().split_once("/ips/") {
                    self.release_asked.entry(id.into()).or_insert(entry.seq);
                }
            }
            Event::Reply { request, status, body } if status.is_success() && request.is_write() => {
                if let Some(("services", Some(name))) = request.kubernetes_target() {
                    let namespace = request.uri.path().split('/').nth(4).unwrap_or_default();
                    self.last_written.insert(format!("{namespace}/{name}"), body.clone());
                }
            }
            Event::Tampering(addresses) => self.released.retain(|address| !addresses.contains(address)),
            // What comes back may still ask for an address that was released since.
            Event::Restore(_) => self.released.clear(),
            Event::Cloud(change) if change.collection == "ips" => {
                return self.take_change(change, before, history);
            }
            Event::Object { change, read: Reading::Service(service) } if !change.deleted => {
                return self.take_service(entry.seq, service, history);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn forget_all_but(&mut self, now: &View, uids: &BTreeSet<String>) {
        self.published_since.retain(|(uid, _), _| uids.contains(uid));
        self.release_asked.retain(|id, _| now.resource("ips", id).is_some());
        self.last_written.retain(|key, _| key.parse().is_ok_and(|name| now.services.contains_key(&name)));
    }

    fn take_change(
        &mut self,
        change: &Change,
        before: &View,
        history: &mut History,
    ) -> Result<(), Violation> {
        let address_of = |reservation: &Value| parse_address(text(&reservation["address"]));
        if let Some(reservation) = &change.resource {
            self.released.retain(|address| Some(*address) != address_of(reservation));
            return Ok(());
        }
        let address = before.resource("ips", &change.id).and_then(|old| address_of(&old.value));
        let Some(address) = address.filter(|_| change.actor == Actor::Controller) else { return Ok(()) };
        self.released.insert(address);
        // A user may name an address at any moment, even while its release is on the way.
        let asked = self.release_asked.get(&change.id).copied().unwrap_or(usize::MAX);
        let is_charged = |service: &Service| {
            let since = self.published_since.get(&(service.metadata.uid.clone(), address));
            !history.has_named(&service.metadata.uid, address)
                || since.is_some_and(|since| *since < asked) && service.addresses().any(|own| own == address)
        };
        let user = before
            .services
            .values()
            .find(|service| self.still_uses(service, address, &history.settings) && is_charged(service));
        user.map_or(Ok(()), |service| {
            unannounced(service, address, history).map_err(|it| it.about(&change.id))
        })
    }

    fn take_service(
        &mut self,
        seq: usize,
        service: &Service,
        history: &mut History,
    ) -> Result<(), Violation> {
        let uid = &service.metadata.uid;
        for address in service.addresses() {
            self.published_since.entry((uid.clone(), address)).or_insert(seq);
            if self.released.contains(&address)
                && !history.has_named(uid, address)
                && self.still_uses(service, address, &history.settings)
            {
                unannounced(service, address, history)?;
            }
        }
        Ok(())
    }

    fn still_uses(&self, service: &Service, address: IpAddr, settings: &Settings) -> bool {
        let uses = |service: &Service| {
            let asked = settings.address_fields(service).into_iter().flatten().filter_map(parse_address);
            service.is_load_balancer() && asked.chain(service.addresses()).any(|own| own == address)
        };
        let last_written = || {
            let key = format!("{}/{}", service.metadata.namespace, service.metadata.name);
            serde_json::from_slice::<Service>(self.last_written.get(&key)?).ok()
        };
        uses(service) && last_written().is_some_and(|written| uses(&written))
    }
}

fn unannounced(service: &Service, address: IpAddr, history: &mut History) -> Result<(), Violation> {
    let nodes = history.speakers.advertisers(address);
    if nodes.is_empty() {
        return Ok(());
    }
    let expected = format!("{address} is withdrawn before it is released, and stays so");
    let found =
        format!("it is released, and service {} has it announced from {}", service.name(), listed(nodes));
    Err(Violation::new(NO_DANGLING_ROUTE, expected, found).about(&service.metadata.name))
}
