//! The configuration of MetalLB from 0.13: custom resources. This plans the writes to pools and advertisements.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::pools::{Pool, Pools};
use super::wanted::{Obstacles, Wanted, holds, name_taken, sole_address};
use super::{POOLS_KEY, recorded};
use crate::providers::equinix::elastic::allocator::Usage;
use crate::providers::equinix::objects::{AddressPool, Advertisement, covers, items};
use crate::runtime::object::{Meta, Name};

const OURS: (&str, &str) = ("cloud-provider", "equinix-metal");
const ADVERTISEMENT: &str = "equinix-metal-bgp-adv";
const LABEL_MAX: usize = 63;

/// Deletions go first, because MetalLB refuses overlapping pools and repeated peers.
pub struct Writes<'a, T> {
    pub delete: Vec<&'a T>,
    /// Each with its merge patch.
    pub patch: Vec<(&'a T, Value)>,
    pub create: Vec<Value>,
}

impl<T> Default for Writes<'_, T> {
    fn default() -> Self {
        Self { delete: Vec::new(), patch: Vec::new(), create: Vec::new() }
    }
}

pub fn is_ours(meta: &Meta) -> bool {
    meta.labels.get(OURS.0).is_some_and(|value| value == OURS.1)
}

pub fn object(name: &str, spec: Value) -> Value {
    json!({"metadata": {"name": name, "labels": {OURS.0: OURS.1}}, "spec": spec})
}

fn pool_name((namespace, name): &Name) -> String {
    format!("{namespace}.{name}")
}

fn pool_spec(ip: Ipv4Addr) -> Value {
    json!({"addresses": [format!("{ip}/32")], "autoAssign": false})
}

fn listed(advertisement: &Advertisement) -> Vec<&str> {
    items(&advertisement.body["spec"]["ipAddressPools"]).iter().filter_map(Value::as_str).collect()
}

fn has_selectors(advertisement: &Advertisement) -> bool {
    !items(&advertisement.body["spec"]["ipAddressPoolSelectors"]).is_empty()
}

pub fn inspect(pools: &[AddressPool], advertisements: &[Advertisement]) -> Pools {
    let describe = |pool: &AddressPool| {
        let (name, is_managed) = (&*pool.metadata.name, is_ours(&pool.metadata));
        let covers = |advertisement| match (listed(advertisement), has_selectors(advertisement)) {
            (names, false) if names.is_empty() => true,
            // A selector may be meant for any pool of the user's.
            (names, selects) => names.contains(&name) || selects && !is_managed,
        };
        let addresses = pool.body["spec"]["addresses"].clone();
        Pool { name: name.into(), addresses, is_managed, is_routed: advertisements.iter().any(covers) }
    };
    Pools::new(pools.iter().map(describe).collect(), '.', name_clash(advertisements))
}

/// Why no advertisement can be ours, if a user's has its name.
pub fn name_clash(present: &[Advertisement]) -> Option<String> {
    let is_taken = present.iter().any(|object| &*object.metadata.name == ADVERTISEMENT)
        && !present.iter().any(|object| is_ours(&object.metadata));
    is_taken.then(|| format!("the BGPAdvertisement {ADVERTISEMENT} lacks the label {}={}", OURS.0, OURS.1))
}

/// The addresses that no pool of a user's holds.
pub fn needing_pools<'a>(present: &[AddressPool], wanted: &'a Wanted) -> BTreeMap<&'a Ipv4Addr, &'a Usage> {
    let theirs: Vec<_> = present.iter().filter(|pool| !is_ours(&pool.metadata)).collect();
    let is_held = |ip: Ipv4Addr| theirs.iter().any(|pool| holds(&pool.body["spec"]["addresses"], ip));
    wanted.addresses.iter().filter(|(ip, _)| !is_held(**ip)).collect()
}

/// Renaming a pool would interrupt its address, so a shared one keeps its name, and a new one takes a number.
pub fn pools<'a>(present: &'a [AddressPool], wanted: &Wanted) -> (Writes<'a, AddressPool>, Obstacles) {
    let (ours, theirs): (Vec<_>, Vec<_>) = present.iter().partition(|pool| is_ours(&pool.metadata));
    let mut missing = needing_pools(present, wanted);
    let mut taken: BTreeSet<String> = present.iter().map(|pool| pool.metadata.name.to_string()).collect();
    let (mut writes, mut obstacles) = (Writes::default(), Obstacles::new());
    for pool in ours {
        let spec = &pool.body["spec"];
        match sole_address(&spec["addresses"]).filter(|ip| missing.remove(ip).is_some()).map(pool_spec) {
            Some(right) if covers(spec, &right) => {}
            Some(right) => writes.patch.push((pool, json!({"spec": right}))),
            None => {
                taken.remove(&*pool.metadata.name);
                writes.delete.push(pool);
            }
        }
    }
    for (ip, usage) in missing.into_iter().filter(|(_, usage)| usage.confirmed) {
        let Some(service) = usage.services.first() else { continue };
        let name = pool_name(service);
        if theirs.iter().any(|pool| *pool.metadata.name == name) {
            obstacles.insert(*ip, name_taken(&name));
            continue;
        }
        let mut names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
        let Some(name) = names.find(|name| taken.insert(name.clone())) else { continue };
        let mut pool = object(&name, pool_spec(*ip));
        let (key, value) = (format!("service-{}", service.1), format!("namespace-{}", service.0));
        if key.len().max(value.len()) <= LABEL_MAX {
            pool["metadata"]["labels"][key] = value.into();
        }
        writes.create.push(pool);
    }
    (writes, obstacles)
}

/// `pools` says of each existing pool whether it is ours, and `deleted` names ours that have just gone. An advertisement
/// without pools would announce all of them, so no list is ever emptied.
pub fn advertisements<'a>(
    present: &'a [Advertisement],
    pools: &BTreeMap<String, bool>,
    deleted: &BTreeSet<String>,
) -> Writes<'a, Advertisement> {
    let labelled = || present.iter().filter(|object| is_ours(&object.metadata));
    let own = labelled().find(|object| &*object.metadata.name == ADVERTISEMENT);
    let lent = labelled().find(|object| &*object.metadata.name != ADVERTISEMENT);
    let ours: BTreeSet<_> = pools.iter().filter(|(_, ours)| **ours).map(|(name, _)| name.as_str()).collect();
    let is_users = |name: &&str| pools.get(*name) == Some(&false);
    let mut writes = Writes::default();
    if let Some(lent) = lent.filter(|lent| !listed(lent).is_empty() || has_selectors(lent)) {
        let (before, record) = (listed(lent), recorded(&lent.metadata));
        let was_ours = |name: &&str| !is_users(name) && (record.contains(name) || deleted.contains(*name));
        let mut names = before.clone();
        names.retain(|name| ours.contains(name) || !was_ours(name));
        names.extend(ours.iter().filter(|name| !before.contains(name)));
        if names.is_empty() && !has_selectors(lent) {
            names.clone_from(&before);
        }
        let added: BTreeSet<_> =
            names.iter().copied().filter(|name| ours.contains(name) || was_ours(name)).collect();
        if names != before || added != record {
            let record = (!added.is_empty()).then(|| Vec::from_iter(added).join(" "));
            let patch =
                json!({"metadata": {"annotations": {POOLS_KEY: record}}, "spec": {"ipAddressPools": names}});
            writes.patch.push((lent, patch));
        }
    }
    let mut names = if lent.is_some() { BTreeSet::new() } else { ours };
    names.extend(own.into_iter().flat_map(listed).filter(is_users));
    let spec = json!({"ipAddressPools": names});
    match own {
        Some(own) if names.is_empty() => writes.delete.push(own),
        Some(own) if BTreeSet::from_iter(listed(own)) != names => {
            writes.patch.push((own, json!({"spec": spec})))
        }
        None if !names.is_empty() => writes.create.push(object(ADVERTISEMENT, spec)),
        _ => {}
    }
    writes
}

#[cfg(test)]
pub mod tests {
    use serde::de::DeserializeOwned;

    use super::super::wanted::fixtures::{config, wanted};
    use super::*;

    pub fn stored<T: DeserializeOwned>(mut object: Value) -> T {
        (object["metadata"]["uid"], object["metadata"]["resourceVersion"]) = (json!("u"), json!("1"));
        serde_json::from_value(object).unwrap()
    }

    pub fn counts<T>(writes: &Writes<T>) -> [usize; 3] {
        [writes.delete.len(), writes.patch.len(), writes.create.len()]
    }

    #[test]
    fn a_shared_pool_keeps_its_name() {
        let (config, present) = (config(""), [stored(object("default.a", pool_spec([192, 0, 2, 1].into())))]);
        let plan = |services| counts(&pools(&present, &wanted(&config, services)).0);
        assert_eq!(plan(&[("b", "192.0.2.1")]), [0, 0, 0]);
        assert_eq!(plan(&[("b", "192.0.2.1"), ("a", "192.0.2.2")]), [0, 0, 1]);
        assert_eq!(plan(&[("a", "192.0.2.2")]), [1, 0, 1]);
        assert_eq!(plan(&[]), [1, 0, 0]);
    }

    #[test]
    fn an_advertisement_loses_only_our_names_and_is_never_emptied() {
        let pools = |names: &[&str]| names.iter().map(|name| (name.to_string(), *name != "theirs")).collect();
        type Names = &'static [&'static str];
        let table: [(_, Names, _, Names, Option<Names>); _] = [
            ("tuned", &["office.v4"], "", &["default.web"], Some(&["office.v4", "default.web"])),
            ("tuned", &["office.v4", "default.gone"], "default.gone", &[], Some(&["office.v4"])),
            ("tuned", &["default.gone"], "default.gone", &[], None),
            ("tuned", &["default.gone"], "default.gone", &["default.web"], Some(&["default.web"])),
            ("tuned", &[], "", &["default.web"], None),
            (ADVERTISEMENT, &["theirs", "default.gone"], "", &["theirs"], Some(&["theirs"])),
        ];
        for (name, listed, record, existing, patched) in table {
            let mut advertisement = object(name, json!({"ipAddressPools": listed}));
            advertisement["metadata"]["annotations"][POOLS_KEY] = record.into();
            let present = [stored(advertisement)];
            let writes = advertisements(&present, &pools(existing), &BTreeSet::new());
            let names = writes.patch.first().map(|(_, patch)| patch["spec"]["ipAddressPools"].clone());
            assert_eq!((names, writes.delete.len()), (patched.map(|names| json!(names)), 0), "{listed:?}");
        }
        let own = [stored(object(ADVERTISEMENT, json!({"ipAddressPools": ["default.gone"]})))];
        assert_eq!(counts(&advertisements(&own, &pools(&[]), &BTreeSet::new())), [1, 0, 0]);
    }
}
