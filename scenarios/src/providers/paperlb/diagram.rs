//! Backends for the diagram.

use std::collections::BTreeMap;
use std::net::IpAddr;

use lbsim_fakecloud::providers::paperlb as fake;
use lbsim_fakecloud::providers::paperlb::address_of;

use super::inventory::Inventory;
use super::objects::{BALANCER, Balancer};
use crate::journal::{Origin, View};
use crate::report::html::{DiagramSource, Front, Listener, Target};

pub struct Backends;

impl DiagramSource for Backends {
    fn fronts(&mut self, view: &View) -> Vec<Front> {
        // Those that are being deleted still own their backends.
        let objects = view.objects(BALANCER).map(|value| Balancer::read(value));
        let objects: BTreeMap<String, Balancer> = objects.map(|own| (own.name.clone(), own)).collect();
        let services: BTreeMap<&String, String> =
            view.services.values().map(|own| (&own.metadata.uid, Front::key_of(own))).collect();
        let names = view.nodes.iter().flat_map(|(name, node)| {
            node.addresses("ExternalIP")
                .chain(node.addresses("InternalIP"))
                .map(move |address| (address, name))
        });
        let names: BTreeMap<IpAddr, &String> = names.collect();
        let target = |host: &str| names.get(&address_of(host)).map_or_else(|| Target::new(host), Target::new);
        let fronts =
            Inventory::read(view).backends.into_iter().map(|((name, updater), (backend, origin))| {
                let object = objects.get(&name);
                let host = object
                    .and_then(|own| own.requested.as_ref())
                    .map(|requested| requested.endpoint.host.clone());
                let (port, protocol) = backend.listens_on();
                let listener = Listener {
                    port,
                    protocol,
                    method: "round robin".into(),
                    open_at: host.as_deref().map(address_of),
                    targets: backend.servers().map(|(host, _)| target(host)).collect(),
                };
                Front {
                    id: fake::id_of(&updater, &name),
                    kind: "backend",
                    addresses: host.into_iter().collect(),
                    awaits: None,
                    excuse: match object {
                        Some(object) => object.owner.is_none().then_some("written by hand"),
                        None => (origin != Origin::Controller).then_some(Front::FOREIGN),
                    },
                    services: object
                        .and_then(|own| services.get(own.owner.as_ref()?))
                        .into_iter()
                        .cloned()
                        .collect(),
                    listeners: vec![listener],
                    name,
                }
            });
        fronts.collect()
    }
}
