//! The syntax of annotation values. Each parser's error says what was expected.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::Vip;
use crate::providers::cloudscale::wire::HttpCheck;
use crate::runtime::names::is_subdomain;
use crate::service::parse_network;

type Parsed<T> = Result<T, String>;

const HTTP_KEYS: &[&str] = &["expected_codes", "method", "url_path", "version", "host"];
const HTTP_METHODS: &[&str] =
    &["GET", "CONNECT", "DELETE", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];

fn require(holds: bool, expected: &str) -> Parsed<()> {
    if holds { Ok(()) } else { Err(format!("expected {expected}")) }
}

pub fn text(text: &str) -> Parsed<String> {
    require(!text.is_empty(), "a value that is not empty").map(|()| text.into())
}

pub fn integer(text: &str) -> Parsed<u64> {
    let digits = text.bytes().all(|byte| byte.is_ascii_digit());
    let number = text.parse().ok().filter(|number| digits && (1..=2_147_483_647).contains(number));
    number.ok_or_else(|| "expected a whole number from 1 to 2147483647".into())
}

pub fn choice(text: &str, choices: &[&'static str]) -> Parsed<&'static str> {
    let found = choices.iter().copied().find(|choice| *choice == text);
    found.ok_or_else(|| format!("expected one of {}", choices.join(", ")))
}

pub fn uuid(text: &str) -> Parsed<Uuid> {
    let hyphenated = text.parse::<uuid::fmt::Hyphenated>();
    hyphenated.map(Uuid::from).map_err(|_| format!("{text:?} is not a UUID"))
}

pub fn network(text: &str) -> Parsed<IpNet> {
    parse_network(text).ok_or_else(|| format!("{text:?} is not a CIDR or an address"))
}

pub fn hostname(text: &str) -> Parsed<String> {
    let like_an_ip = text.split('.').count() == 4 && text.split('.').all(|part| part.parse::<u8>().is_ok());
    require(is_subdomain(text) && !like_an_ip, "a lower-case DNS name").map(|()| text.into())
}

/// Upstream takes a blank value and `null` for an empty list.
fn json_list<T: DeserializeOwned>(text: &str) -> serde_json::Result<Vec<T>> {
    if matches!(text.trim(), "" | "null") { Ok(Vec::new()) } else { serde_json::from_str(text) }
}

/// Drops repeats.
pub fn list<T: Ord + Copy>(text: &str, parse: fn(&str) -> Parsed<T>) -> Parsed<Vec<T>> {
    let items = json_list::<String>(text);
    let items = items.map_err(|_| "expected a JSON list of strings")?;
    let (mut parsed, mut seen) =
        (items.iter().map(|item| parse(item)).collect::<Parsed<Vec<_>>>()?, BTreeSet::new());
    parsed.retain(|item| seen.insert(*item));
    Ok(parsed)
}

pub fn vips(text: &str) -> Parsed<Vec<Vip>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Entry {
        subnet: String,
        address: Option<IpAddr>,
    }
    let malformed =
        |error| format!("expected a JSON list of objects with subnet and, optionally, address: {error}");
    let objects: Vec<Map<String, Value>> = json_list(text).map_err(malformed)?;
    let vips = objects.into_iter().map(|object| {
        let entry: Entry = serde_json::from_value(object.into()).map_err(malformed)?;
        Ok(Vip { subnet: uuid(&entry.subnet)?, address: entry.address })
    });
    vips.collect()
}

pub fn has_unknown_http_key(text: &str) -> bool {
    serde_json::from_str::<Map<_, _>>(text)
        .is_ok_and(|object| object.keys().any(|key| !HTTP_KEYS.contains(&&**key)))
}

/// An object without keys sets nothing. Upstream passes over a key that is unknown or empty.
pub fn http_check(text: &str) -> Parsed<Option<HttpCheck>> {
    let mut object: Map<String, Value> = serde_json::from_str(text).map_err(|_| "expected a JSON object")?;
    if object.is_empty() {
        return Ok(None);
    }
    object
        .retain(|_, value| !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)));
    let check: HttpCheck = serde_json::from_value(object.into()).map_err(|error| error.to_string())?;
    require(are_codes(&check.expected_codes), "expected_codes to hold HTTP statuses, or one range of them")?;
    choice(&check.method, HTTP_METHODS).map_err(|why| format!("method: {why}"))?;
    require(check.url_path.starts_with('/'), "url_path to start with /")?;
    choice(&check.version, &["1.0", "1.1"]).map_err(|why| format!("version: {why}"))?;
    require(check.host.is_none() || check.version == "1.1", "version 1.1 with a host")?;
    Ok(Some(check))
}

fn are_codes(codes: &[String]) -> bool {
    let is_code =
        |text: &str| text.len() == 3 && text.parse().is_ok_and(|code: u16| (100..600).contains(&code));
    let is_range = |text: &str| {
        text.split_once('-').is_some_and(|(low, high)| is_code(low) && is_code(high) && low <= high)
    };
    match codes {
        [] => false,
        [only] => is_code(only) || is_range(only),
        several => several.iter().all(|code| is_code(code)),
    }
}
