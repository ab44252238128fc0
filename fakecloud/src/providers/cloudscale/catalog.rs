//! What the provider offers: regions, zones and flavors.

use axum::response::Response;
use http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};

use super::call::Call;
use super::error::Result;
use super::fields::Parsed;
use super::state::State;
use crate::model::rest;

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Region {
    pub slug: &'static str,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Zone {
    pub slug: &'static str,
    #[serde(skip)]
    pub region: Region,
}

pub const ZONES: [Zone; 2] = [
    Zone { slug: "rma1", region: Region { slug: "rma" } },
    Zone { slug: "lpg1", region: Region { slug: "lpg" } },
];
pub const DEFAULT_ZONE: Zone = ZONES[0];

#[derive(Clone, Copy, Serialize)]
pub struct BalancerFlavor {
    slug: &'static str,
    name: &'static str,
}

#[derive(Clone, Copy, Serialize)]
pub struct ServerFlavor {
    slug: &'static str,
    name: &'static str,
    vcpu_count: u32,
    memory_gb: u32,
}

const SERVER_FLAVORS: [ServerFlavor; 4] = [
    ServerFlavor { slug: "flex-4-2", name: "Flex-4-2", vcpu_count: 2, memory_gb: 4 },
    ServerFlavor { slug: "flex-4-4", name: "Flex-4-4", vcpu_count: 4, memory_gb: 4 },
    ServerFlavor { slug: "flex-8-4", name: "Flex-8-4", vcpu_count: 4, memory_gb: 8 },
    ServerFlavor { slug: "plus-32-16", name: "Plus-32-16", vcpu_count: 16, memory_gb: 32 },
];
pub const NODE_FLAVOR: ServerFlavor = SERVER_FLAVORS[1];

pub fn zone(value: &Value) -> Parsed<Zone> {
    choose(value, &ZONES, |zone| zone.slug)
}

pub fn region(value: &Value) -> Parsed<Region> {
    choose(value, &ZONES.map(|zone| zone.region), |region| region.slug)
}

pub fn balancer_flavor(value: &Value) -> Parsed<BalancerFlavor> {
    choose(value, &[BalancerFlavor { slug: "lb-standard", name: "LB-Standard" }], |flavor| flavor.slug)
}

pub fn server_flavor(value: &Value) -> Parsed<ServerFlavor> {
    choose(value, &SERVER_FLAVORS, |flavor| flavor.slug)
}

fn choose<T: Copy>(value: &Value, choices: &[T], slug: fn(&T) -> &'static str) -> Parsed<T> {
    choices.iter().find(|choice| value == slug(choice)).copied().ok_or_else(|| {
        let slugs: Vec<_> = choices.iter().map(slug).collect();
        format!("{value} is not a valid choice. Choose one of: {}.", slugs.join(", "))
    })
}

pub fn regions(_: &State, _: &Call) -> Result<Response> {
    Ok(rest::json(StatusCode::OK, &ZONES.map(|zone| json!({ "slug": zone.region.slug, "zones": [zone] }))))
}

pub fn flavors(_: &State, _: &Call) -> Result<Response> {
    let flavors = SERVER_FLAVORS.map(|flavor| {
        let mut flavor = json!(flavor);
        flavor["gpu"] = Value::Null;
        flavor["zones"] = json!(ZONES);
        flavor
    });
    Ok(rest::json(StatusCode::OK, &flavors))
}

/// A collection that the fake does not model. Clients list these to look for leftovers.
pub fn nothing(_: &State, _: &Call) -> Result<Response> {
    Ok(rest::json(StatusCode::OK, &json!([])))
}
