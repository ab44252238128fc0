//! The Metal API. Related objects that clients read are always given in full, whatever `include` says.

pub mod assignments;
pub mod bgp;
pub mod devices;
pub mod management;
mod paging;
pub mod reservations;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::PROJECT_ID;
use super::error::{Result, invalid};
use super::places::Place;

pub const PREFIX: &str = "/metal/v1";

fn href(collection: &str, id: &str) -> String {
    [PREFIX, "/", collection, "/", id].concat()
}

fn link(collection: &str, id: &str) -> Value {
    json!({ "href": href(collection, id) })
}

fn project_link() -> Value {
    link("projects", PROJECT_ID)
}

fn family(block: IpNet) -> u8 {
    if block.addr().is_ipv4() { 4 } else { 6 }
}

/// The place that a request names, with one of the two fields. An empty one counts as absent.
fn place(metro: Option<&str>, facility: Option<&str>) -> Result<Place> {
    match (metro.filter(|it| !it.is_empty()), facility.filter(|it| !it.is_empty())) {
        (Some(code), None) => {
            Place::of_metro(code).ok_or_else(|| invalid(format!("{code} is not a valid metro")))
        }
        (None, Some(code)) => {
            Place::of_facility(code).ok_or_else(|| invalid(format!("{code} is not a valid facility")))
        }
        (Some(_), Some(_)) => Err(invalid("Give a metro or a facility, not both")),
        (None, None) => Err(invalid("A metro or a facility is required")),
    }
}
