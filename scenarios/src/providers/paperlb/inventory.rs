//! Configs, objects, nodes and backends as they are now, indexed for one judgement.

use std::collections::{BTreeMap, BTreeSet};

use lbsim_fakecloud::providers::paperlb as fake;
use lbsim_fakecloud::providers::paperlb::BACKENDS;
use serde::Deserialize;

use super::objects::{self, BALANCER, Balancer, CONFIG, Config, Offer, Requested};
use crate::journal::{Origin, View};
use crate::model::objects::{Ingress, Service};
use crate::model::text;

pub struct Inventory {
    configs: Vec<Config>,
    /// Those that are not being deleted.
    pub objects: Vec<Balancer>,
    /// By a Service's UID, indices of `objects`.
    owned: BTreeMap<String, Vec<usize>>,
    /// By backend name, the owner of each object, whether it is being deleted or not.
    names: BTreeMap<String, Option<String>>,
    /// By name and updater.
    pub backends: BTreeMap<(String, String), (fake::Backend, Origin)>,
    /// What the controller last pushed, which drift does not change.
    pushed: Vec<fake::Backend>,
}

impl Inventory {
    pub fn read(view: &View) -> Self {
        let (mut objects, mut owned, mut names) = (Vec::new(), BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for value in view.objects(BALANCER) {
            let (object, is_live) = (Balancer::read(value), value["metadata"]["deletionTimestamp"].is_null());
            names.insert(object.name.clone(), object.owner.clone().filter(|_| is_live));
            if is_live {
                object.owner.iter().for_each(|uid| owned.entry(uid.clone()).or_default().push(objects.len()));
                objects.push(object);
            }
        }
        let backends = view.resources(BACKENDS).filter_map(|resource| {
            let backend = fake::Backend::deserialize(&**resource.value).ok()?;
            Some((
                (backend.backend_name.clone(), text(&resource.value["updater"]).into()),
                (backend, resource.origin),
            ))
        });
        Self {
            configs: view.objects(CONFIG).filter_map(|object| Config::read(object)).collect(),
            objects,
            owned,
            names,
            backends: backends.collect(),
            pushed: view
                .as_written(BACKENDS)
                .filter_map(|value| fake::Backend::deserialize(value).ok())
                .collect(),
        }
    }

    /// The error says why the Service has none.
    pub fn offer_for(&self, service: &Service) -> Result<&Offer, String> {
        let mut configs = self.configs.iter();
        let config = match objects::config_name(service) {
            Some(name) => {
                configs.find(|config| config.name == name).ok_or(format!("there is no config {name}"))?
            }
            None => (configs.filter(|config| config.is_default).min_by_key(|config| &config.created))
                .ok_or("no config is the default")?,
        };
        config
            .offer
            .as_ref()
            .ok_or_else(|| format!("config {} lacks a usable URL, host or range", config.name))
    }

    /// With no config and no object, an address is another controller's if it has no ports, which `Ports` lets the one
    /// under test never write, or if it is neither a proxy's nor any config's.
    pub fn is_anothers(&self, service: &Service) -> bool {
        let is_anothers = |entry: &Ingress| {
            let is_unknown = entry.ip.is_some_and(|ip| !self.has_config_for(&ip.to_string()));
            entry.ports.is_empty() || is_unknown && entry.ip_mode.as_deref() == Some("VIP")
        };
        self.offer_for(service).is_err()
            && self.objects_of(service).next().is_none()
            && service.ingress().iter().all(is_anothers)
    }

    fn has_config_for(&self, host: &str) -> bool {
        self.configs.iter().filter_map(|config| config.offer.as_ref()).any(|offer| offer.host == host)
    }

    pub fn objects_of<'a>(&'a self, service: &Service) -> impl Iterator<Item = &'a Balancer> + use<'a> {
        self.owned.get(&service.metadata.uid).into_iter().flatten().map(|index| &self.objects[*index])
    }

    /// Whether an object that is not the Service's has its name, with or without a suffix after a dot.
    pub fn is_name_taken(&self, service: &Service) -> bool {
        let name = format!("{}_{}", service.metadata.namespace, service.metadata.name);
        let mut alike = self.names.range(name.clone()..format!("{name}/"));
        alike.any(|(other, owner)| {
            other.split('.').next() == Some(&name) && owner.as_ref() != Some(&service.metadata.uid)
        })
    }

    pub fn backend_of(&self, object: &Balancer, requested: &Requested) -> Option<&fake::Backend> {
        self.backends.get(&(object.name.clone(), requested.updater.clone())).map(|(backend, _)| backend)
    }

    /// The lowest port on offer that no object but `own` asks for, and that no backend left by one may still have.
    pub fn free_port(&self, offer: &Offer, own: Option<&Balancer>) -> Option<u16> {
        let others = self.objects.iter().filter(|object| own.is_none_or(|own| own.uid != object.uid));
        let requested = others.filter_map(|object| object.requested.as_ref());
        let asked = requested
            .filter(|requested| requested.is_on(&offer.updater, &offer.host))
            .map(|requested| requested.endpoint.port);
        let held: BTreeSet<u16> =
            asked.chain(self.left_behind().map(|backend| backend.listens_on().0)).collect();
        offer.ports.clone().find(|port| !held.contains(port))
    }

    /// The backends of objects that have since become invalid. Nothing says which host they had. Such an object
    /// cannot be pushed again, so after drift the controller must still reckon with its last push.
    pub fn left_behind(&self) -> impl Iterator<Item = &fake::Backend> {
        let invalid = self.objects.iter().filter(|object| object.requested.is_none());
        invalid.flat_map(|object| {
            let present = self.backends.values().map(|(backend, _)| backend);
            present.chain(&self.pushed).filter(|backend| backend.backend_name == object.name)
        })
    }
}
