//! The clients of the Metal API, the load balancer API, and the token exchange between them.

pub mod lbaas;
pub mod metal;
mod token;

use std::time::Duration;

use http::HeaderName;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::config::{self, Config};
pub use crate::runtime::rest::Error;
use crate::runtime::rest::{Credential, Target};

const TIMEOUT: Duration = Duration::from_secs(20);

fn api_key(config: &Config, header: HeaderName, scheme: &str) -> Result<Credential, config::Error> {
    Credential::new(header, scheme, config.access.key.expose_secret())
        .ok_or(config::Error::Unusable { origin: "the API key".into(), expected: "printable text" })
}

/// The route with `id` in place of its `*`.
fn at(route: &'static str, id: impl ToString) -> Target {
    Target { route, path: route.replace('*', &id.to_string()) }
}

/// Go writes an empty list or an unset text as `null`.
fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// An item that cannot be read hides no other. To leave it out is safe, as absence from a list proves nothing.
fn readable<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<Vec<T>, D::Error> {
    let items: Vec<Box<RawValue>> = nullable(from)?;
    Ok(items.iter().filter_map(|item| serde_json::from_str(item.get()).ok()).collect())
}

/// A time that cannot be read is unknown, and hides nothing else.
fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(Value::deserialize(from)?.as_str().and_then(|text| text.parse().ok()))
}

/// `None` only for the API's own 404.
pub(super) fn unless_not_found<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
