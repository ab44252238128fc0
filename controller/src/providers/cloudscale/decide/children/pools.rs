//! Which pool serves which port.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::members::is_outdated;
use super::{Action, Backend, Planner, Port};

impl<'a> Planner<'a> {
    /// The pool to keep for each port: the one that leads it to its node port, else one with its name, else the one
    /// behind its listener.
    pub(super) fn match_pools(&self) -> Vec<Option<&'a Backend>> {
        let mut by_name = BTreeMap::<&str, Vec<_>>::new();
        self.situation.live_backends().for_each(|one| by_name.entry(&one.pool.name).or_default().push(one));
        let ports = &self.situation.settings.ports;
        let (mut matched, mut taken) = (vec![None; ports.len()], BTreeSet::new());
        let serving = |port: &Port| self.serving(port).filter(|one| self.suits(one, port));
        let working = |port: &Port| {
            serving(port)
                .filter(|one| one.members.iter().any(|member| member.protocol_port == port.node_port))
        };
        for (port, slot) in ports.iter().zip(&mut matched) {
            *slot = working(port).filter(|one| taken.insert(one.pool.uuid));
        }
        for (port, slot) in ports.iter().zip(&mut matched).filter(|(_, slot)| slot.is_none()) {
            let namesakes = by_name.get(port.pool_name.as_str()).into_iter().flatten().copied();
            let free = namesakes.filter(|one| self.suits(one, port) && !taken.contains(&one.pool.uuid));
            *slot = free.min_by_key(|backend| Reverse((self.serves(backend, port), backend.members.len())));
            taken.extend(slot.map(|backend| backend.pool.uuid));
        }
        for (port, slot) in ports.iter().zip(&mut matched).filter(|(_, slot)| slot.is_none()) {
            *slot = serving(port).filter(|one| taken.insert(one.pool.uuid));
        }
        matched
    }

    fn suits(&self, backend: &Backend, port: &Port) -> bool {
        // Members that are the only record of their addresses cannot be deleted to be made again.
        let keeps_addresses = self.situation.targets.wanted.is_some()
            || !backend.members.iter().any(|member| is_outdated(member, port));
        backend.pool.algorithm == self.situation.settings.algorithm
            && backend.pool.protocol == port.pool_protocol
            && keeps_addresses
    }

    pub(super) fn create_pool(&mut self, port: &Port) -> bool {
        let algorithm = self.situation.settings.algorithm;
        self.act(Action::CreatePool(
            json!({"name": port.pool_name, "algorithm": algorithm, "protocol": port.pool_protocol}),
        ))
    }

    pub(super) fn keep_pool(&mut self, port: &Port, Backend { pool, .. }: &Backend) {
        self.in_use.insert(pool.uuid);
        self.set(|| pool.into(), "name", pool.name.as_str(), &port.pool_name);
    }
}
