//! Reads the ConfigMap's text as MetalLB does. Where it expects text, `0123`, `1.10` and `on` are text, and a password
//! or a label must not come back as a number or a boolean.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

/// These quote nothing, because the text holds BGP passwords.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not valid YAML (line {0})")]
    Syntax(u64),
    #[error("it does not have the shape of MetalLB's configuration (line {0})")]
    Shape(u64),
    #[error("it cannot be written back")]
    Unwritable,
}

pub fn parse(text: &str) -> Result<Value, Unreadable> {
    let line = |error: serde_saphyr::Error| error.location().map_or(1, |location| location.line());
    match serde_saphyr::from_str_with_options::<Option<Fields>>(text, options()) {
        Ok(config) => Ok(config.map_or_else(|| json!({}), |fields| fields.0.into())),
        Err(error) => Err(match serde_saphyr::from_str_with_options::<IgnoredAny>(text, options()) {
            Ok(_) => Unreadable::Shape(line(error)),
            Err(error) => Unreadable::Syntax(line(error)),
        }),
    }
}

fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        // A ConfigMap holds at most 1 MiB, and a large cluster's can exceed the parser's default count of nodes.
        budget: serde_saphyr::budget! { max_nodes: 2_000_000, max_events: 4_000_000 },
        legacy_octal_numbers: true,
    }
}

/// The whole configuration, or an entry of one of its lists.
struct Fields(Map<String, Value>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Map::new()))
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        type Text = Option<String>;
        while let Some(key) = map.next_key::<String>()? {
            let value = match key.as_str() {
                "name" | "password" | "bfd-profile" | "key" => map.next_value::<Text>()?.into(),
                "values" | "communities" => map.next_value::<Option<Vec<Text>>>()?.into(),
                "match-labels" | "bgp-communities" => {
                    json!(map.next_value::<Option<BTreeMap<String, Text>>>()?)
                }
                "peers" | "address-pools" | "bfd-profiles" | "node-selectors" | "match-expressions"
                | "bgp-advertisements" => {
                    let entries = map.next_value::<Option<Vec<Option<Self>>>>()?;
                    let entry = |entry: Option<Self>| entry.map(|fields| fields.0);
                    entries.map(|all| Value::from_iter(all.into_iter().map(entry))).into()
                }
                _ => map.next_value()?,
            };
            self.0.insert(key, value);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_as_it_was_written() {
        for text in ["0123456", "12e4567", "123456789012345678901234", "1.10", "on", "n", "0x1f", "1_000"] {
            let selector =
                format!("{{match-labels: {{{text}: {text}}}, match-expressions: [{{values: [{text}]}}]}}");
            let config =
                parse(&format!("peers: [{{password: {text}, node-selectors: [{selector}]}}]")).unwrap();
            let selector = json!({"match-labels": {text: text}, "match-expressions": [{"values": [text]}]});
            assert_eq!(config, json!({"peers": [{"password": text, "node-selectors": [selector]}]}));
            assert_eq!(parse(&serde_saphyr::to_string(&config).unwrap()), Ok(config));
        }
    }

    #[test]
    fn the_rest_has_the_types_of_yaml_1_1() {
        let config = parse("peers: [&a {my-asn: 010, ebgp-multihop: yes, password: ~}, {<<: *a, my-asn: 9}]");
        let peer = |asn| json!({"my-asn": asn, "ebgp-multihop": true, "password": null});
        assert_eq!(config, Ok(json!({"peers": [peer(8), peer(9)]})));
    }

    #[test]
    fn a_mistake_is_told_by_its_line() {
        assert!(matches!(parse("a: b\npeers: [{password: s3cret"), Err(Unreadable::Syntax(_))));
        assert_eq!(parse("a: b\npeers: 3"), Err(Unreadable::Shape(2)));
        assert_eq!(parse("[]"), Err(Unreadable::Shape(1)));
    }
}
