//! Elastic IPs with the nodes that announce them, and managed load balancers, for the diagram.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use lbsim_fakecloud::providers::equinix::Speakers;

use super::balancers::ID_ANNOTATION;
use super::inventory::{Balancer, Inventory, Made, Reservation};
use super::settings::{Settings, parse_address};
use super::tags;
use crate::journal::{Entry, Event, Origin, View};
use crate::model::Scenario;
use crate::model::objects::Service;
use crate::report::html::{DiagramSource, Front, Listener, Target};

pub struct Addresses {
    settings: Settings,
    speakers: Speakers,
}

impl DiagramSource for Addresses {
    fn take_in(&mut self, entry: &Entry) {
        if let Event::Object { change, .. } = &entry.event {
            self.speakers.observe(change);
        }
    }

    fn fronts(&mut self, view: &View) -> Vec<Front> {
        // Until it is asked something, it keeps every version of its configuration.
        self.speakers.rejection();
        let cloud = Inventory::read(view);
        let services = view.services.values().map(|own| (tags::service(&own.name()), own.as_ref()));
        let by_tag: BTreeMap<String, &Service> = services.collect();
        let mut by_address: BTreeMap<IpAddr, Vec<&Service>> = BTreeMap::new();
        for service in view.services.values().filter(|service| service.is_load_balancer()) {
            let asked = self.settings.address_fields(service).into_iter().flatten().filter_map(parse_address);
            for address in BTreeSet::from_iter(service.addresses().chain(asked)) {
                by_address.entry(address).or_default().push(service);
            }
        }
        let mut fronts = Vec::new();
        for reservation in &cloud.reservations {
            let block = reservation.block();
            let used = block.iter().flat_map(|block| by_address.range(block.network()..=block.broadcast()));
            let used: Vec<_> = used.map(|(address, users)| (Some(*address), users.clone())).collect();
            let tagged = || reservation.tags.iter().filter_map(|tag| by_tag.get(tag).copied()).collect();
            let is_incidental =
                !reservation.public || reservation.assignments.iter().any(|own| own.management);
            let unused = (used.is_empty() && !is_incidental).then(|| (reservation.address, tagged()));
            for (address, users) in used.into_iter().chain(unused) {
                fronts.push(self.elastic_ip(reservation, address, &users, &cloud));
            }
        }
        for balancer in cloud.balancers.values() {
            let named = balancer.name.split(':').filter_map(|tag| by_tag.get(tag));
            let publishing = balancer.ips.iter().filter_map(|address| by_address.get(address)).flatten();
            let mut all = view.services.values().map(AsRef::as_ref);
            let user = named.chain(publishing).next().copied();
            let user = user
                .or_else(|| all.find(|own: &&Service| own.annotation(ID_ANNOTATION) == Some(&balancer.id)));
            fronts.push(managed(balancer, user, &cloud));
        }
        fronts
    }
}

impl Addresses {
    pub fn new(scenario: &Scenario) -> Self {
        let settings = Settings::read(scenario);
        Self { speakers: Speakers::new(settings.announcer(), settings.speakers.clone()), settings }
    }

    fn elastic_ip(
        &mut self,
        reservation: &Made<Reservation>,
        address: Option<IpAddr>,
        users: &[&Service],
        cloud: &Inventory,
    ) -> Front {
        let assignment = reservation.assignments.iter().find(|own| Some(own.address) == address);
        let (method, nodes) = match assignment.and_then(|own| cloud.devices.get(own.assigned_to.id())) {
            Some(device) => ("assigned", BTreeSet::from([device.hostname.clone()])),
            None => ("announced", address.map(|own| self.speakers.advertisers(own)).unwrap_or_default()),
        };
        let listeners = users.iter().flat_map(|service| &service.spec.ports).filter_map(|port| {
            let targets = nodes.iter().map(Target::new).collect();
            Some(Listener {
                port: port.port,
                protocol: port.carried()?,
                method: method.into(),
                open_at: address,
                targets,
            })
        });
        let addresses = Vec::from_iter(address.map(|address| address.to_string()));
        Front {
            id: format!("{}/{}", reservation.id, addresses.concat()),
            kind: "Elastic IP",
            name: reservation.id.clone(),
            addresses,
            awaits: address.is_none().then_some("awaiting approval"),
            excuse: (reservation.by != Origin::Controller).then_some(Front::FOREIGN),
            services: users.iter().map(|service| Front::key_of(service)).collect(),
            listeners: listeners.collect(),
        }
    }
}

fn managed(balancer: &Made<Balancer>, user: Option<&Service>, cloud: &Inventory) -> Front {
    let target = |address: IpAddr| {
        let mut devices = cloud.devices.values();
        let device = devices.find(|device| device.own_addresses().any(|own| own.address == address));
        device.map_or_else(|| Target::new(address), |device| Target::new(&device.hostname))
    };
    let listeners = cloud.ports(balancer).iter().filter_map(|port| {
        Some(Listener {
            port: port.number,
            protocol: cloud.pools_of(port).next()?.protocol,
            method: String::new(),
            open_at: balancer.ips.first().copied(),
            targets: cloud.targets_of(port).filter(|own| own.active).map(|own| target(own.target)).collect(),
        })
    });
    Front {
        id: balancer.id.clone(),
        kind: "load balancer",
        name: balancer.name.clone(),
        addresses: balancer.ips.iter().map(ToString::to_string).collect(),
        awaits: balancer.ips.is_empty().then_some("provisioning"),
        excuse: (balancer.by != Origin::Controller).then_some(Front::FOREIGN),
        services: user.into_iter().map(Front::key_of).collect(),
        listeners: listeners.collect(),
    }
}
