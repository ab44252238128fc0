//! The front Service's next list of ports. A port keeps its node port for as long as it stays, because a new one
//! makes the cloud rebuild the listener.

use std::collections::{BTreeMap, BTreeSet};

use super::exposure::Owner;
use super::service::Port;
use crate::runtime::names::fnv1a;

const NAME_LENGTH_MAX: usize = 63;

/// `None` if `present` is right already, in whatever order.
pub fn next_ports(wanted: &BTreeMap<u16, Owner>, present: &[Port]) -> Option<Vec<Port>> {
    let by_number: BTreeMap<u16, &Port> =
        present.iter().filter(|port| port.is_tcp()).map(|port| (port.port, port)).collect();
    let mut entries: Vec<(&u16, &Owner)> = wanted.iter().collect();
    entries.sort_by_key(|(number, owner)| (owner.stem(), **number));
    let port = |(&number, owner): (&u16, &Owner)| {
        let kept = by_number.get(&number).copied();
        // A listener that moves to another number takes its node port along, unless that entry stays for another.
        let moved = || {
            let Owner::Listener(name) = owner else { return None };
            present.iter().find(|port| port.name == *name && !wanted.contains_key(&port.port))
        };
        Port {
            name: owner.port_name(number, kept.map(|port| port.name.as_str())),
            protocol: Port::TCP.into(),
            port: number,
            target_port: number.into(),
            node_port: kept.or_else(moved).and_then(|port| port.node_port),
        }
    };
    let next: Vec<Port> = entries.into_iter().map(port).collect();
    let is_same =
        next.len() == present.len() && next.iter().all(|port| by_number.get(&port.port) == Some(&port));
    (!is_same).then_some(next)
}

/// The part of `next` that needs no new node port, if it would give some back.
pub fn only_closing(next: &[Port], present: &[Port]) -> Option<Vec<Port>> {
    let open: BTreeSet<u16> = present.iter().map(|port| port.port).collect();
    let stays = |port: &&Port| port.node_port.is_some() || open.contains(&port.port);
    let kept: Vec<Port> = next.iter().filter(stays).cloned().collect();
    (!kept.is_empty() && kept.len() < next.len().min(present.len())).then_some(kept)
}

impl Owner {
    fn stem(&self) -> &str {
        match self {
            Self::Listener(name) => name,
            Self::Source(stem) => stem,
        }
    }

    /// No two ports can get one name, as every name but a listener's ends in the port's own number.
    fn port_name(&self, number: u16, present: Option<&str>) -> String {
        match self {
            Self::Listener(name) => (*name).into(),
            Self::Source(stem) => match present.filter(|name| is_old_name(name, stem, number)) {
                Some(old) => old.into(),
                None => new_name(stem, number),
            },
        }
    }
}

/// `<stem>-<the source's port>-<number>`, as upstream named ports until 2019.
fn is_old_name(name: &str, stem: &str, number: u16) -> bool {
    let rest = name.strip_prefix(stem).and_then(|rest| rest.strip_prefix('-')?.split_once('-'));
    rest.is_some_and(|(port, last)| port.parse::<u16>().is_ok() && last == number.to_string())
}

fn new_name(stem: &str, number: u16) -> String {
    let whole = format!("{stem}-{number}");
    if whole.len() <= NAME_LENGTH_MAX {
        return whole;
    }
    let end = format!("-{:08x}-{number}", fnv1a(stem));
    let room = NAME_LENGTH_MAX - end.len();
    format!("{stem:.room$}{end}")
}
