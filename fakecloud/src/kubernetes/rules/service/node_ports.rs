//! Node ports, and the health check port that comes from the same pool.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde_json::Value;

use super::{has_health_check, has_node_ports, is_load_balancer};
use crate::kubernetes::error::{ApiError, Causes, Result};
use crate::kubernetes::json::{Json, each_mut};

const RANGE: RangeInclusive<i64> = 30_000..=32_767;
/// The ports below are left for those who ask for one by number.
const FIRST_DYNAMIC: i64 = 30_086;

pub fn of_ports(spec: &Value) -> impl Iterator<Item = i64> {
    spec["ports"].items().iter().filter_map(|port| port["nodePort"].as_i64())
}

/// An ExternalName Service may name node ports, but holds none.
pub fn held_by(spec: &Value) -> impl Iterator<Item = i64> {
    of_ports(spec).chain(spec["healthCheckNodePort"].as_i64()).filter(|_| has_node_ports(spec))
}

pub fn allocate(
    spec: &mut Value,
    old: Option<&Value>,
    taken: &BTreeSet<i64>,
    rng: &mut ChaCha8Rng,
    causes: &mut Causes,
) -> Result<()> {
    let mut pool = Pool { taken, claimed: Vec::new(), rng };
    match old {
        _ if !has_node_ports(spec) => {}
        None => assign_on_create(spec, &mut pool, causes)?,
        Some(old) => assign_on_update(spec, old, &mut pool, causes)?,
    }
    if !has_health_check(spec) || !causes.is_empty() {
        return Ok(());
    }
    match (old.filter(|old| has_health_check(old)), spec["healthCheckNodePort"].as_i64()) {
        (Some(old), _) => spec.set_default("healthCheckNodePort", old["healthCheckNodePort"].clone()),
        (None, None) => spec.set("healthCheckNodePort", pool.pick()?),
        (None, Some(port)) => pool.claim(port).map_err(|why| {
            ApiError::internal(format_args!(
                "failed to allocate requested HealthCheck NodePort {port}: {why}"
            ))
        })?,
    }
    Ok(())
}

fn wants_allocation(spec: &Value) -> bool {
    spec["type"] == "NodePort" || is_load_balancer(spec) && spec["allocateLoadBalancerNodePorts"] != false
}

/// Entries with the same port number share a node port, unless they ask for different ones.
fn assign_on_create(spec: &mut Value, pool: &mut Pool, causes: &mut Causes) -> Result<()> {
    let automatic = wants_allocation(spec);
    let ports = each_mut(spec, "ports");
    let mut shared = BTreeMap::new();
    for i in 0..ports.len() {
        let (number, asked) = (ports[i]["port"].int(), ports[i]["nodePort"].as_i64());
        if asked.is_none() && !automatic {
            continue;
        }
        let first = shared.get(&number).copied();
        let siblings_choice =
            || ports.iter().filter(|port| port["port"] == number).find_map(|port| port["nodePort"].as_i64());
        let node_port = match asked.or(first).or_else(siblings_choice) {
            None => pool.pick()?,
            Some(port) if Some(port) == first || pool.claim_for(i, port, causes) => port,
            Some(_) => return Ok(()),
        };
        shared.entry(number).or_insert(node_port);
        ports[i].set("nodePort", node_port);
    }
    Ok(())
}

fn assign_on_update(spec: &mut Value, old: &Value, pool: &mut Pool, causes: &mut Causes) -> Result<()> {
    let automatic = wants_allocation(spec);
    if automatic && wants_allocation(old) {
        keep_by_name(spec, old);
    }
    let mut own: BTreeSet<_> = of_ports(old).collect();
    let mut seen = BTreeSet::new();
    for (i, port) in each_mut(spec, "ports").iter_mut().enumerate() {
        let node_port = match port["nodePort"].as_i64() {
            None if automatic => pool.pick()?,
            None => continue,
            Some(asked) if !own.insert(asked) || pool.claim_for(i, asked, causes) => asked,
            Some(_) => return Ok(()),
        };
        port.set("nodePort", node_port);
        if !seen.insert((node_port, port["protocol"].text())) {
            return Err(ApiError::unclassified(format!("duplicate nodePort: {node_port}")));
        }
    }
    Ok(())
}

/// An entry without a node port keeps that of the old entry of its name, unless another now asks for it.
fn keep_by_name(spec: &mut Value, old: &Value) {
    let asked: Vec<_> = of_ports(spec).collect();
    for port in each_mut(spec, "ports") {
        let namesake = old["ports"].items().iter().find(|before| before["name"] == port["name"]);
        let held = namesake.and_then(|before| before["nodePort"].as_i64());
        port.set_default("nodePort", held.filter(|held| !asked.contains(held)));
    }
}

/// The ports of stored Services, and those that this request has claimed so far.
struct Pool<'a> {
    taken: &'a BTreeSet<i64>,
    claimed: Vec<i64>,
    rng: &'a mut ChaCha8Rng,
}

impl Pool<'_> {
    fn claim(&mut self, port: i64) -> std::result::Result<(), &'static str> {
        if !RANGE.contains(&port) {
            return Err("provided port is not in the valid range. The range of valid ports is 30000-32767");
        }
        if self.taken.contains(&port) || self.claimed.contains(&port) {
            return Err("provided port is already allocated");
        }
        self.claimed.push(port);
        Ok(())
    }

    fn claim_for(&mut self, index: usize, port: i64, causes: &mut Causes) -> bool {
        let blame = |why| causes.invalid(format_args!("spec.ports[{index}].nodePort"), &port.into(), why);
        self.claim(port).map_err(blame).is_ok()
    }

    fn pick(&mut self) -> Result<i64> {
        let start = self.rng.random_range(FIRST_DYNAMIC..=*RANGE.end());
        (start..=*RANGE.end())
            .chain(FIRST_DYNAMIC..start)
            .chain(*RANGE.start()..FIRST_DYNAMIC)
            .find(|port| self.claim(*port).is_ok())
            .ok_or_else(|| ApiError::internal("failed to allocate a nodePort: range is full"))
    }
}
