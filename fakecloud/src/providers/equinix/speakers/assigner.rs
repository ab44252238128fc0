//! MetalLB's controller. It gives each Service the addresses that it may have, and takes away any other.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use serde_json::{Value, json};

use super::config::{Config, Pool};
use super::inventory::published;
use super::outbox::Outbox;
use crate::kubernetes::json::Json;

/// MetalLB notes a Service's pool in this annotation, as the ConfigMap's versions did not.
const FROM_POOL: &str = "metallb.io/ip-allocated-from-pool";

pub struct Assigner {
    /// Whether it is of a version with a ConfigMap.
    is_legacy: bool,
    /// By `namespace/name`, the LoadBalancer Services of its class.
    requests: BTreeMap<String, Request>,
    held: BTreeMap<String, Vec<IpAddr>>,
    holders: BTreeMap<IpAddr, BTreeSet<String>>,
}

struct Request {
    service: Arc<Value>,
    /// `None` if it names them twice, or they cannot be read.
    addresses: Option<Vec<IpAddr>>,
    pool: String,
    /// Services share an address only if they agree on a key and, under `Local`, on their selector.
    sharing: (String, Value),
    ports: BTreeSet<(String, i64)>,
    /// Whether each of its families is IPv4, with that one first.
    families: Vec<bool>,
    takes_either_family: bool,
}

impl Request {
    fn read(service: Arc<Value>, is_legacy: bool) -> Self {
        let (spec, annotations) = (&service["spec"], &service["metadata"]["annotations"]);
        let annotation = |name: &str| {
            let mut prefixes = ["metallb.io/", "metallb.universe.tf/"].into_iter();
            prefixes.find_map(|prefix| annotations.get([prefix, name].concat())).map_or("", Json::text)
        };
        let addresses: Option<Vec<IpAddr>> =
            match (annotation("loadBalancerIPs"), spec["loadBalancerIP"].text()) {
                ("", "") => Some(Vec::new()),
                ("", field) => field.parse().ok().map(|address| vec![address]),
                (list, "") => list.split(',').map(|text| text.trim().parse().ok()).collect(),
                _ => None,
            };
        let has_family =
            |name| spec["ipFamilies"].lists(name) || spec["ipFamilies"].is_null() && name == "IPv4";
        let families = [(true, "IPv4"), (false, "IPv6")].into_iter().filter(|(_, name)| has_family(name));
        let backend =
            if spec["externalTrafficPolicy"] == "Local" { spec["selector"].clone() } else { Value::Null };
        let port = |port: &Value| (port["protocol"].text().to_owned(), port["port"].int());
        Self {
            addresses: addresses
                .filter(|all| !matches!(all[..], [a, b] if a.is_ipv4() == b.is_ipv4()) && all.len() < 3),
            pool: annotation("address-pool").into(),
            sharing: (annotation("allow-shared-ip").into(), backend),
            ports: spec["ports"].items().iter().map(port).collect(),
            families: families.map(|(is_ipv4, _)| is_ipv4).collect(),
            takes_either_family: !is_legacy && spec["ipFamilyPolicy"] == "PreferDualStack",
            service: service.clone(),
        }
    }

    fn has_families_of(&self, addresses: &[IpAddr]) -> bool {
        addresses.len() == self.families.len()
            && self.families.iter().all(|is_ipv4| addresses.iter().any(|it| it.is_ipv4() == *is_ipv4))
    }

    /// One that prefers two families keeps one address, although it would not be granted it by name.
    fn can_do_with(&self, addresses: &[IpAddr]) -> bool {
        self.has_families_of(addresses)
            || self.takes_either_family && addresses.len() == 1 && self.families.len() == 2
    }
}

impl Assigner {
    pub fn new(is_legacy: bool) -> Self {
        Self { is_legacy, requests: BTreeMap::new(), held: BTreeMap::new(), holders: BTreeMap::new() }
    }

    /// `service` is `None` once it is no longer MetalLB's. Returns whether others may now get what they could not.
    pub fn take_service(
        &mut self,
        name: &str,
        service: Option<&Arc<Value>>,
        config: &Config,
        outbox: &mut Outbox,
    ) -> bool {
        let before = self.held.get(name).cloned();
        let old = match service {
            Some(service) => {
                self.requests.insert(name.into(), Request::read(service.clone(), self.is_legacy))
            }
            None => self.requests.remove(name),
        };
        self.converge(name, config, outbox);
        let sharing = |request: Option<&Request>| request.map(|it| it.sharing.clone());
        before.is_some_and(|before| {
            self.held.get(name) != Some(&before) || sharing(old.as_ref()) != sharing(self.requests.get(name))
        })
    }

    /// Those that have an address come first.
    pub fn converge_all(&mut self, config: &Config, outbox: &mut Outbox) {
        let mut names = Vec::from_iter(self.requests.keys().cloned());
        names.sort_by_key(|name| !self.held.contains_key(name));
        names.iter().for_each(|name| self.converge(name, config, outbox));
    }

    /// The ConfigMap's versions refuse a configuration that has no pool for an address in use.
    pub fn check_fit(&self, config: &Config) -> Result<(), String> {
        match self.holders.iter().find(|(address, _)| config.pool_covering(**address).is_none()) {
            Some((address, _)) if self.is_legacy => {
                Err(format!("no pool holds {address}, which a Service has"))
            }
            _ => Ok(()),
        }
    }

    fn converge(&mut self, name: &str, config: &Config, outbox: &mut Outbox) {
        let was_held = self.held.remove(name).unwrap_or_default();
        for address in &was_held {
            if self.holders.get_mut(address).is_some_and(|names| names.remove(name) && names.is_empty()) {
                self.holders.remove(address);
            }
        }
        outbox.cancel(name);
        let Some(request) = self.requests.get(name) else { return };
        let shown = Vec::from_iter(published(&request.service));
        let addresses = self.grant(request, shown, config);
        let pool = self.pool_of(request, &addresses, config).filter(|_| !self.is_legacy).map(|it| &it.name);
        let entries = request.service["status"]["loadBalancer"]["ingress"].items();
        let is_plain = |(entry, address): (&Value, &IpAddr)| {
            entry["ip"].text().parse() == Ok(*address)
                && entry["ports"].is_null()
                && entry["ipMode"] != "Proxy"
        };
        let is_noted =
            request.service["metadata"]["annotations"][FROM_POOL].as_str() == pool.map(String::as_str);
        let is_right =
            entries.len() == addresses.len() && entries.iter().zip(&addresses).all(is_plain) && is_noted;
        // At a request that it cannot read, it stops short of writing.
        if !is_right && (request.addresses.is_some() || addresses.is_empty()) {
            let ingress = addresses.iter().map(|ip| json!({"ip": ip})).collect();
            outbox.set(name, &request.service, ingress, json!({FROM_POOL: pool}));
        }
        for address in &addresses {
            self.holders.entry(*address).or_default().insert(name.into());
        }
        self.held.extend((!addresses.is_empty()).then(|| (name.into(), addresses)));
    }

    /// What the status shows, if that may stay, and else what MetalLB would assign.
    fn grant(&self, request: &Request, shown: Vec<IpAddr>, config: &Config) -> Vec<IpAddr> {
        let may_stay = request.can_do_with(&shown) && self.pool_of(request, &shown, config).is_some();
        let Some(named) = &request.addresses else { return if may_stay { shown } else { Vec::new() } };
        if may_stay && (named.is_empty() || BTreeSet::from_iter(named) == BTreeSet::from_iter(&shown)) {
            // One that prefers two families gets the other from the same pool, if that has one.
            let lacking =
                request.families.iter().filter(|is_ipv4| shown.iter().all(|it| it.is_ipv4() != **is_ipv4));
            let pool = self.pool_of(request, &shown, config);
            let more = lacking
                .filter_map(|is_ipv4| pool?.addresses(*is_ipv4).find(|it| self.is_free_for(request, *it)));
            return shown.iter().copied().chain(more).collect();
        }
        if !named.is_empty() {
            let is_granted = request.has_families_of(named) && self.pool_of(request, named, config).is_some();
            return if is_granted { named.clone() } else { Vec::new() };
        }
        let is_open = |pool: &&Pool| {
            if request.pool.is_empty() { pool.auto_assigns } else { pool.name == request.pool }
        };
        let free = |pool: &Pool| {
            let first = |is_ipv4: &bool| pool.addresses(*is_ipv4).find(|it| self.is_free_for(request, *it));
            Vec::from_iter(request.families.iter().filter_map(first))
        };
        let offers = config.pools().filter(is_open).map(free).filter(|offer| request.can_do_with(offer));
        offers.min_by_key(|offer| offer.len() < request.families.len()).unwrap_or_default()
    }

    /// The one pool that holds these addresses, if the Service may have them.
    fn pool_of<'a>(&self, request: &Request, addresses: &[IpAddr], config: &'a Config) -> Option<&'a Pool> {
        let pool = config.pool_covering(*addresses.first()?)?;
        let is_in_reach = |address: &IpAddr| {
            config.pool_covering(*address).is_some_and(|own| own.name == pool.name)
                && self.is_free_for(request, *address)
        };
        ((request.pool.is_empty() || request.pool == pool.name) && addresses.iter().all(is_in_reach))
            .then_some(pool)
    }

    fn is_free_for(&self, request: &Request, address: IpAddr) -> bool {
        let mut holders =
            self.holders.get(&address).into_iter().flatten().filter_map(|name| self.requests.get(name));
        holders.all(|holder| {
            !request.sharing.0.is_empty()
                && request.sharing == holder.sharing
                && request.ports.is_disjoint(&holder.ports)
        })
    }
}
