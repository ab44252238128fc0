//! Cluster IPs and IP families.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde_json::{Value, json};

use super::{has_cluster_ip, is_headless};
use crate::kubernetes::error::{ApiError, Causes, Result};
use crate::kubernetes::json::Json;
use crate::kubernetes::rules::names::IP;

const RANGE: RangeInclusive<Ipv4Addr> = Ipv4Addr::new(10, 96, 0, 1)..=Ipv4Addr::new(10, 96, 255, 254);
/// The addresses below are left for those who ask for one by number.
const FIRST_DYNAMIC: Ipv4Addr = Ipv4Addr::new(10, 96, 1, 1);

pub fn held_by(spec: &Value) -> Option<Ipv4Addr> {
    spec["clusterIP"].text().parse().ok()
}

pub fn allocate(
    spec: &mut Value,
    old: Option<&Value>,
    taken: &BTreeSet<Ipv4Addr>,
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
    if let Some(old) = old.filter(|_| causes.is_empty()) {
        release_second_family(spec, old, causes);
    }
    if causes.is_empty() {
        choose_families(spec, causes);
    }
    if !causes.is_empty() || old_with_ip.is_some() || is_headless(spec) {
        return Ok(());
    }
    if spec["clusterIP"].is_null() {
        let address = pick(taken, rng)?.to_string();
        spec.set("clusterIPs", json!([address]));
        spec.set("clusterIP", address);
    } else if !held_by(spec).is_some_and(|address| RANGE.contains(&address) && !taken.contains(&address)) {
        let why = "failed to allocate IP: it is already allocated, or not in the range 10.96.0.0/16";
        causes.invalid("spec.clusterIPs", &spec["clusterIPs"], why);
    }
    Ok(())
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
    for (i, address) in
        addresses.items().iter().enumerate().filter(|(i, address)| *i > 0 || *address != "None")
    {
        let path = format_args!("spec.clusterIPs[{i}]");
        IP.check(path, address, causes);
        if spec["ipFamilies"].get(i).is_some_and(|family| family != family_of(address)) {
            causes.invalid(path, address, format_args!("must be of the family in `ipFamilies[{i}]`"));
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
    let [first, _] = old["ipFamilies"].items() else { return };
    let policy = &spec["ipFamilyPolicy"];
    if policy == "SingleStack" && spec["ipFamilies"] == old["ipFamilies"] {
        spec.set("ipFamilies", json!([first]));
    } else if policy != "SingleStack" && spec["ipFamilies"].items().len() == 1 {
        causes.invalid(
            "spec.ipFamilyPolicy",
            policy,
            "must be 'SingleStack' to release the secondary IP family",
        );
    }
}

fn choose_families(spec: &mut Value, causes: &mut Causes) {
    // Nothing is allocated or selected for such a Service, so it may have families that the cluster lacks.
    let unconstrained = is_headless(spec) && spec["selector"].is_null();
    spec.set_default("ipFamilyPolicy", if unconstrained { "RequireDualStack" } else { "SingleStack" });
    spec.set_default("ipFamilies", json!([family_of(&spec["clusterIP"])]));

    let policy = &spec["ipFamilyPolicy"];
    let asks_for_two = spec["ipFamilies"].items().len() > 1 || spec["clusterIPs"].items().len() > 1;
    if policy == "SingleStack" && asks_for_two {
        causes.invalid("spec.ipFamilyPolicy", policy, "must allow dual stack when two families are given");
    } else if unconstrained {
        if policy != "SingleStack" {
            let ipv6_first = spec["ipFamilies"][0] == "IPv6";
            spec.set("ipFamilies", json!(if ipv6_first { ["IPv6", "IPv4"] } else { ["IPv4", "IPv6"] }));
        }
    } else {
        if policy == "RequireDualStack" {
            causes.invalid(
                "spec.ipFamilyPolicy",
                policy,
                "this cluster is not configured for dual-stack services",
            );
        }
        for (i, family) in
            spec["ipFamilies"].items().iter().enumerate().filter(|(_, family)| *family != "IPv4")
        {
            causes.invalid(format_args!("spec.ipFamilies[{i}]"), family, "not configured on this cluster");
        }
    }
}

fn pick(taken: &BTreeSet<Ipv4Addr>, rng: &mut ChaCha8Rng) -> Result<Ipv4Addr> {
    let start = Ipv4Addr::from_bits(rng.random_range(FIRST_DYNAMIC.to_bits()..=RANGE.end().to_bits()));
    (start..=*RANGE.end())
        .chain(FIRST_DYNAMIC..start)
        .chain(*RANGE.start()..FIRST_DYNAMIC)
        .find(|address| !taken.contains(address))
        .ok_or_else(|| ApiError::internal("failed to allocate a serviceIP: range is full"))
}
