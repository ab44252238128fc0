//! Cluster IPs and IP families.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde_json::{Value, json};

use super::{has_cluster_ip, is_headless};
use crate::kubernetes::error::{ApiError, Causes, Result};
use crate::kubernetes::json::Json;
use crate::kubernetes::rules::names::IP;

/// In each family's range, the addresses below this one are left for those who ask for one by number.
const FIRST_DYNAMIC: u16 = 257;
const LAST: u16 = u16::MAX - 1;

/// The ranges are 10.96.0.0/16 and fd00:10:96::/112.
fn address_at(family: &Value, offset: u16) -> IpAddr {
    match family == "IPv6" {
        true => Ipv6Addr::new(0xfd00, 0x10, 0x96, 0, 0, 0, 0, offset).into(),
        false => Ipv4Addr::from_bits(0x0a60_0000 | u32::from(offset)).into(),
    }
}

pub fn held_by(spec: &Value) -> impl Iterator<Item = IpAddr> {
    spec["clusterIPs"].items().iter().filter_map(|address| address.text().parse().ok())
}

pub fn allocate(
    spec: &mut Value,
    old: Option<&Value>,
    taken: &BTreeSet<IpAddr>,
    rng: &mut ChaCha8Rng,
    causes: &mut Causes,
) -> Result<()> {
    let old_with_ip = old.filter(|old| has_cluster_ip(old));
    if let Some(old) = old_with_ip.filter(|_| has_cluster_ip(spec)) {
        for field in ["clusterIP", "clusterIPs", "ipFamilyPolicy"] {
            spec.set_default(field, old[field].clone());
        }
    }
    align_cluster_ips(spec, old.unwrap_or(&Value::Null));
    if !has_cluster_ip(spec) {
        return Ok(());
    }
    validate_request(spec, causes);
    if !causes.is_empty() {
        return Ok(());
    }
    if let Some(old) = old {
        release_second_family(spec, old, causes);
    }
    choose_families(spec, causes);
    if !causes.is_empty() || is_headless(spec) || old_with_ip.is_some_and(is_headless) {
        return Ok(());
    }
    let mut addresses = spec["clusterIPs"].items().to_vec();
    let held = old_with_ip.map_or(0, |old| old["ipFamilies"].items().len());
    for (i, family) in spec["ipFamilies"].items().iter().enumerate().skip(held) {
        match addresses.get(i) {
            None => addresses.push(pick(family, taken, rng)?.to_string().into()),
            Some(address) if is_free(family, address, taken) => {}
            Some(_) => {
                let why = "failed to allocate IP: it is already allocated, or not in the cluster's range";
                causes.invalid("spec.clusterIPs", &spec["clusterIPs"], why);
            }
        }
    }
    spec.set("clusterIP", addresses.first().cloned());
    spec.set("clusterIPs", addresses);
    Ok(())
}

fn is_free(family: &Value, address: &Value, taken: &BTreeSet<IpAddr>) -> bool {
    let range = address_at(family, 1)..=address_at(family, LAST);
    address.text().parse().is_ok_and(|address| range.contains(&address) && !taken.contains(&address))
}

/// Makes `clusterIPs` follow `clusterIP`, for clients that know only the latter.
fn align_cluster_ips(spec: &mut Value, old: &Value) {
    if spec["clusterIP"] == old["clusterIP"] {
        spec.set_default("clusterIPs", old["clusterIPs"].clone());
    } else if spec.get("clusterIPs") == old.get("clusterIPs") {
        spec.set("clusterIPs", spec.get("clusterIP").map(|address| json!([address])));
    }
}

fn validate_request(spec: &Value, causes: &mut Causes) {
    let addresses = &spec["clusterIPs"];
    if spec["clusterIP"] != addresses[0] {
        causes.invalid("spec.clusterIPs", addresses, "first value must match `clusterIP`");
    }
    let given = || addresses.items().iter().enumerate().filter(|(i, address)| *i > 0 || *address != "None");
    given().for_each(|(i, address)| IP.check(format_args!("spec.clusterIPs[{i}]"), address, causes));
    let are_valid = given().all(|(_, address)| IP.accepts(address.text()));
    match addresses.items() {
        [first, _, ..] if first == "None" => {
            causes.invalid("spec.clusterIPs", addresses, "'None' must be the first and only value")
        }
        [_, _, _, ..] => causes.invalid("spec.clusterIPs", addresses, "may only hold up to 2 values"),
        _ if !are_valid => {}
        listed => {
            if matches!(listed, [first, second] if family_of(first) == family_of(second)) {
                causes.invalid("spec.clusterIPs", addresses, "may have no more than one IP for each family");
            }
            for (i, address) in given() {
                if spec["ipFamilies"].get(i).is_some_and(|family| family != family_of(address)) {
                    let why = format_args!("must be of the family in `ipFamilies[{i}]`");
                    causes.invalid(format_args!("spec.clusterIPs[{i}]"), address, why);
                }
            }
        }
    }
    let families = spec["ipFamilies"].items();
    for (i, family) in families.iter().enumerate() {
        causes.one_of(format_args!("spec.ipFamilies[{i}]"), family, &["IPv4", "IPv6"]);
        if families[..i].contains(family) {
            causes.duplicate(format_args!("spec.ipFamilies[{i}]"), family);
        }
    }
    let policies = ["PreferDualStack", "RequireDualStack", "SingleStack"];
    causes.one_of("spec.ipFamilyPolicy", &spec["ipFamilyPolicy"], &policies);
}

fn family_of(address: &Value) -> &'static str {
    if address.text().contains(':') { "IPv6" } else { "IPv4" }
}

/// Asking for a single stack is the one way to go from two families to one.
fn release_second_family(spec: &mut Value, old: &Value, causes: &mut Causes) {
    for field in ["clusterIPs", "ipFamilies"] {
        let ([first, _], policy) = (old[field].items(), &spec["ipFamilyPolicy"]) else { continue };
        if policy == "SingleStack" && spec[field] == old[field] {
            spec.set(field, json!([first]));
        } else if policy != "SingleStack" && spec[field].items().len() == 1 {
            causes.invalid(
                "spec.ipFamilyPolicy",
                policy,
                "must be 'SingleStack' to release the second family",
            );
        }
    }
}

fn choose_families(spec: &mut Value, causes: &mut Causes) {
    let selects_nothing = is_headless(spec) && spec["selector"].is_null();
    spec.set_default("ipFamilyPolicy", if selects_nothing { "RequireDualStack" } else { "SingleStack" });
    let (policy, addresses) = (&spec["ipFamilyPolicy"], spec["clusterIPs"].items());
    let mut families = spec["ipFamilies"].items().to_vec();
    if policy == "SingleStack" && families.len().max(addresses.len()) > 1 {
        causes.invalid("spec.ipFamilyPolicy", policy, "must allow dual stack when two families are given");
    }
    families.extend(addresses.iter().skip(families.len()).map(|address| family_of(address).into()));
    if families.is_empty() {
        families.push("IPv4".into());
    }
    if policy != "SingleStack" && families.len() == 1 {
        families.push(if families[0] == "IPv4" { "IPv6" } else { "IPv4" }.into());
    }
    spec.set("ipFamilies", families);
}

fn pick(family: &Value, taken: &BTreeSet<IpAddr>, rng: &mut ChaCha8Rng) -> Result<IpAddr> {
    let start = rng.random_range(u32::from(FIRST_DYNAMIC)..=u32::from(LAST)).try_into().unwrap_or(LAST);
    let offsets = (start..=LAST).chain(FIRST_DYNAMIC..start).chain(1..FIRST_DYNAMIC);
    offsets
        .map(|offset| address_at(family, offset))
        .find(|address| !taken.contains(address))
        .ok_or_else(|| ApiError::internal("failed to allocate a serviceIP: range is full"))
}
