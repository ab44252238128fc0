//! Which clients a Service wants let in. What cannot be read admits nobody.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::SOURCE_RANGES;
use crate::runtime::gate::excerpt;
use crate::runtime::object::Meta;

const FIELD: &str = "spec.loadBalancerSourceRanges";
/// How many edits away from a key another still counts as an attempt at it.
const TYPO_DISTANCE: usize = 2;

#[derive(Debug, PartialEq)]
pub enum Restriction {
    Open,
    /// `source` is the field, or the annotation's key.
    Only {
        ranges: Vec<IpNet>,
        source: &'static str,
    },
    /// With the reason, for a Warning.
    Unreadable(String),
}

impl Restriction {
    /// `field` is `spec.loadBalancerSourceRanges`, which outranks the annotation.
    pub fn of(meta: &Meta, field: &[String]) -> Self {
        if let Some(why) = misspelling(meta, SOURCE_RANGES) {
            return Self::Unreadable(why);
        }
        match meta.annotation(SOURCE_RANGES).unwrap_or_default().trim() {
            _ if !field.is_empty() => Self::parse(FIELD, field.iter().map(String::as_str)),
            "" => Self::Open,
            text => Self::parse(SOURCE_RANGES, text.split(',')),
        }
    }

    fn parse<'a>(source: &'static str, items: impl Iterator<Item = &'a str>) -> Self {
        let (mut ranges, mut seen) = (Vec::new(), BTreeSet::new());
        for item in items.map(str::trim) {
            let Some(range) = parse_network(item) else {
                let item = excerpt(item);
                return Self::Unreadable(format!("{source} has the invalid value '{item}': expected a CIDR"));
            };
            ranges.extend(seen.insert(range).then_some(range));
        }
        // To Kubernetes 0.0.0.0/0 is everyone, unless IPv6 clients are limited.
        let has =
            |is_ipv4| ranges.iter().any(|range| range.prefix_len() == 0 && range.addr().is_ipv4() == is_ipv4);
        let is_everyone = has(true) && (has(false) || ranges.iter().all(|range| range.addr().is_ipv4()));
        if is_everyone { Self::Open } else { Self::Only { ranges, source } }
    }

    /// For a load balancer that cannot filter clients: why it must not serve the Service, if so.
    pub fn unenforceable(&self) -> Option<String> {
        match self {
            Self::Open => None,
            Self::Only { source, .. } => {
                Some(format!("{source} cannot be enforced, so the ports are closed"))
            }
            Self::Unreadable(why) => Some(format!("{why}; the ports are closed")),
        }
    }
}

/// Describes an annotation that looks like an attempt at `key`. An empty one asks for nothing.
pub fn misspelling(meta: &Meta, key: &str) -> Option<String> {
    let is_typo = |given: &str| {
        given != key
            && given.len().abs_diff(key.len()) <= TYPO_DISTANCE
            && count_unmatched(given, key) <= TYPO_DISTANCE
            && strsim::osa_distance(&given.to_ascii_lowercase(), key) <= TYPO_DISTANCE
    };
    let (given, _) = meta
        .annotations
        .iter()
        .find(|(given, value)| is_typo(given) && !matches!(value.trim(), "" | "[]"))?;
    Some(format!("annotation {given} is unknown, and looks like a misspelling of {key}"))
}

/// How many of its characters `key` has no match for, in any order. The distance, which is slow, is never less.
fn count_unmatched(given: &str, key: &str) -> usize {
    let mut spare = [0_i16; 256];
    key.bytes().for_each(|byte| spare[usize::from(byte)] += 1);
    let is_unmatched = |byte: &u8| {
        let left = &mut spare[usize::from(byte.to_ascii_lowercase())];
        *left -= 1;
        *left < 0
    };
    given.bytes().filter(is_unmatched).count()
}

/// A CIDR, or a bare address as a host prefix.
pub fn parse_network(text: &str) -> Option<IpNet> {
    // `IpNet` alone would take octets with leading zeros.
    let address: IpAddr = text.split('/').next()?.parse().ok()?;
    if text.contains('/') { text.parse().ok().as_ref().map(IpNet::trunc) } else { Some(address.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_field_outranks_the_annotation_and_what_is_unclear_is_closed() {
        let typo = "service.beta.kubernetes.io/loadbalancer-source-range";
        let cases: [(&str, &str, &[&str], &str); 9] = [
            (SOURCE_RANGES, " ", &[], "open"),
            (SOURCE_RANGES, "10.2.0.0/16, 10.3.0.1", &[], "[10.2.0.0/16, 10.3.0.1/32]"),
            (SOURCE_RANGES, "10.2.0.0/16", &[" 10.1.2.3/16 "], "[10.1.0.0/16]"),
            (SOURCE_RANGES, "0.0.0.0/0", &[], "open"),
            (SOURCE_RANGES, "0.0.0.0/0,::/0", &[], "open"),
            (SOURCE_RANGES, "0.0.0.0/0,2001:db8::/32", &[], "[0.0.0.0/0, 2001:db8::/32]"),
            (SOURCE_RANGES, "10.2.0.0/16,office", &[], "closed"),
            (typo, "10.2.0.0/16", &[], "closed"),
            ("example.com/source-ranges", "10.2.0.0/16", &[], "open"),
        ];
        for (key, value, field, expected) in cases {
            let meta = Meta { annotations: [(key.into(), value.into())].into(), ..Meta::default() };
            let field: Vec<_> = field.iter().map(|range| range.to_string()).collect();
            let read = match Restriction::of(&meta, &field) {
                Restriction::Open => "open".into(),
                Restriction::Only { ranges, .. } => format!("{ranges:?}"),
                Restriction::Unreadable(_) => "closed".into(),
            };
            assert_eq!(read, expected, "{key}: {value}");
        }
    }
}
