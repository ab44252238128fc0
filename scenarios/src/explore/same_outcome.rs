//! `same-outcome`: a fault may change how a run gets to its end, but not the end.

use std::collections::BTreeSet;

use crate::model::checks::SAME_OUTCOME;
use crate::model::{Violation, listed};
use crate::runner::Snapshot;

pub fn check(plain: &Snapshot, faulted: &Snapshot) -> Result<(), Violation> {
    let (expected, found) = (facts(plain), facts(faulted));
    if expected == found {
        return Ok(());
    }
    let only_in = |one: &BTreeSet<String>, other| Vec::from_iter(one.difference(other).cloned()).join("; ");
    let or_nothing = |text: String| if text.is_empty() { "nothing of the kind".into() } else { text };
    let expected_text = format!("as without the fault, {}", or_nothing(only_in(&expected, &found)));
    Err(Violation::new(SAME_OUTCOME, expected_text, or_nothing(only_in(&found, &expected))))
}

/// A snapshot holds no ids, allocated ports, Events or Leases. Of addresses, only their number and family count.
fn facts(snapshot: &Snapshot) -> BTreeSet<String> {
    let mut facts: BTreeSet<String> =
        snapshot.nodes.iter().map(|(name, node)| format!("node {name} has {node}")).collect();
    for (name, service) in &snapshot.services {
        let ingress = service.ingress.iter().map(|ingress| listed(ingress.split(' ').map(without_address)));
        facts.insert(format!("service {name} publishes {}", listed(ingress)));
        facts.insert(format!(
            "service {name} is {} in full",
            if service.trouble.is_some() { "not served" } else { "served" }
        ));
        // An indented line belongs to the last one that is indented less.
        let mut path: Vec<&str> = Vec::new();
        for line in &service.outline {
            path.truncate((line.len() - line.trim_start().len()) / 2);
            facts.insert(format!(
                "service {name} has {}{}",
                path.iter().skip(1).map(|own| format!("{own}, ")).collect::<String>(),
                line.trim()
            ));
            path.push(line.trim().split(':').next().unwrap_or_default());
        }
    }
    facts
}

fn without_address(word: &str) -> &str {
    match word.parse() {
        Ok(std::net::IpAddr::V4(_)) => "an IPv4 address",
        Ok(std::net::IpAddr::V6(_)) => "an IPv6 address",
        Err(_) if word.ends_with("/TCP") => "a TCP port",
        Err(_) if word.ends_with("/UDP") => "a UDP port",
        Err(_) => word,
    }
}
