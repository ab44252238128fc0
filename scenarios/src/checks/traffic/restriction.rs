//! Which clients a Service admits, and clients to try it with.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net};

use crate::checks::explained::Reason;
use crate::journal::View;
use crate::model::objects::{SOURCE_RANGES, Service};

const CLIENTS: (Ipv4Addr, Ipv6Addr) =
    (Ipv4Addr::new(192, 0, 2, 254), Ipv6Addr::new(0x2001, 0xdb8, 0xffff, 0, 0, 0, 0, 1));
/// From benchmarking and documentation ranges that nobody means to let in.
const STRANGERS: (Ipv4Addr, Ipv6Addr) =
    (Ipv4Addr::new(198, 19, 255, 254), Ipv6Addr::new(0x3fff, 0, 0, 0, 0, 0, 0, 1));
/// How many of a Service's ranges have their edges tried.
const RANGES_TRIED: usize = 4;
const TYPOS_MAX: usize = 2;

/// Where a connection to `address` comes from, unless a step says.
pub fn client_of(address: IpAddr) -> IpAddr {
    of_family(CLIENTS, address)
}

fn of_family((v4, v6): (Ipv4Addr, Ipv6Addr), address: IpAddr) -> IpAddr {
    if address.is_ipv4() { v4.into() } else { v6.into() }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Restriction {
    /// Empty admits all.
    pub ranges: Vec<IpNet>,
    /// It has no business on a public address.
    pub is_private: bool,
    /// The key of a restriction that is misspelt or unreadable. Nobody knows whom it admits, but it is not everyone.
    pub unclear: Option<String>,
    /// The provider has no filter for these ranges, so the only way to honour them is to stay closed.
    pub is_unenforceable: bool,
}

impl Restriction {
    /// What Kubernetes' own field and annotation ask for. It spells "everyone" `0.0.0.0/0`, which takes in IPv6
    /// clients unless a range speaks of them.
    pub fn of(service: &Service, view: &View) -> Self {
        // A controller may copy the annotation into the field for kube-proxy, and its copy is not what the user asks.
        let texts = match Some(view.asked_ranges(service)).filter(|field| !field.is_empty()) {
            Some(field) => Vec::from_iter(field.iter().map(String::as_str)),
            None => service.annotation(SOURCE_RANGES).unwrap_or_default().split(',').collect(),
        };
        let ranges = texts.into_iter().filter_map(|range| range.trim().parse().ok());
        let mut ranges: Vec<IpNet> = ranges.map(|range: IpNet| range.trunc()).collect();
        if ranges.contains(&IpNet::V4(Ipv4Net::default())) && ranges.iter().all(|own| own.addr().is_ipv4()) {
            ranges.clear();
        }
        Self { ranges, unclear: misspelling(service, SOURCE_RANGES), ..Self::default() }
    }

    /// The same, for a provider that cannot filter. Its front has an IPv4 address.
    pub fn without_filter(service: &Service, view: &View) -> Self {
        let mut own = Self::of(service, view);
        if own.ranges.contains(&IpNet::V4(Ipv4Net::default())) {
            own.ranges.clear();
        }
        Self { is_unenforceable: !own.ranges.is_empty(), ..own }
    }

    pub fn admits_all(&self) -> bool {
        *self == Self::default()
    }

    /// Why the Service has to stay closed, whatever else it asks for.
    pub fn reason_to_close(&self) -> Option<Reason> {
        let reason = match &self.unclear {
            Some(key) => Reason::new(format_args!("nobody can tell whom {key} admits"), [key]),
            None if self.is_unenforceable => Reason::new(
                "the provider cannot enforce its source ranges",
                ["source range", "sourcerange", "source-range"],
            ),
            None => return None,
        };
        Some(reason.stopping_everything())
    }

    pub fn shuts_out(&self, client: IpAddr, is_public: bool) -> bool {
        self.is_private && is_public
            || self.unclear.is_some() && client == of_family(STRANGERS, client)
            || !self.ranges.is_empty() && !self.ranges.iter().any(|range| range.contains(&client))
    }

    /// A client that has to get through to `address`, if any has.
    pub fn guest(&self, address: IpAddr, is_public: bool) -> Option<IpAddr> {
        let listed =
            self.ranges.iter().map(IpNet::broadcast).filter(|own| own.is_ipv4() == address.is_ipv4());
        let guest =
            [client_of(address)].into_iter().chain(listed).find(|own| !self.shuts_out(*own, is_public));
        guest.filter(|_| self.unclear.is_none() && !self.is_unenforceable)
    }

    /// Clients worth trying at `address`: one from far away, and those at both sides of a range's upper edge.
    pub fn suspects(&self, address: IpAddr) -> impl Iterator<Item = IpAddr> {
        let next = |last: IpAddr| match last {
            IpAddr::V4(last) => Ipv4Addr::from_bits(last.to_bits().wrapping_add(1)).into(),
            IpAddr::V6(last) => Ipv6Addr::from_bits(last.to_bits().wrapping_add(1)).into(),
        };
        let lasts =
            self.ranges.iter().map(IpNet::broadcast).filter(move |own| own.is_ipv4() == address.is_ipv4());
        let edges = lasts.take(RANGES_TRIED).flat_map(move |last| [last, next(last)]);
        [of_family(STRANGERS, address)].into_iter().chain(edges)
    }
}

/// Spares most keys the distance, which is slow. A typo leaves each character near its place, and adds at most one.
fn is_mostly_like(own: &str, key: &str) -> bool {
    let is_near = |at: usize, byte| {
        key.bytes().skip(at.saturating_sub(TYPOS_MAX)).take(2 * TYPOS_MAX + 1).any(|it| it == byte)
    };
    own.bytes().enumerate().rev().filter(|(at, byte)| !is_near(*at, *byte)).nth(TYPOS_MAX).is_none()
}

/// An annotation with a value, whose key is a slip of the finger away from `key`.
pub fn misspelling(service: &Service, key: &str) -> Option<String> {
    let is_near = |own: &str| {
        own != key
            && own.len().abs_diff(key.len()) <= TYPOS_MAX
            && is_mostly_like(own, key)
            && strsim::osa_distance(own, key) <= TYPOS_MAX
    };
    let mut annotations = service.metadata.annotations.iter();
    annotations
        .find(|(own, value)| !matches!(value.trim(), "" | "[]") && is_near(own))
        .map(|(own, _)| own.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_comparison_passes_every_key_with_two_typos() {
        let typos = |key: &Vec<u8>| {
            let at_each = (0..key.len()).flat_map(|at| {
                let (before, own, after) = (&key[..at], &key[at..=at], &key[at + 1..]);
                let swapped =
                    [before, &after[..after.len().min(1)], own, after.get(1..).unwrap_or_default()].concat();
                [
                    [before, after].concat(),
                    [before, b"x", after].concat(),
                    [before, b"y", own, after].concat(),
                    swapped,
                ]
            });
            Vec::from_iter(at_each)
        };
        for key in typos(&b"abcdefghij".into()).iter().flat_map(typos) {
            assert!(is_mostly_like(str::from_utf8(&key).unwrap(), "abcdefghij"), "{key:?}");
        }
        assert!(!is_mostly_like("abcdefgxyz", "abcdefghij"));
    }
}
