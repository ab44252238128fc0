//! Which pool serves which port.

use std::cmp::Reverse;

use serde_json::json;

use super::members::is_outdated;
use super::{Action, Backend, Collection, Planner, Pool, Port, Situation, Subject, Targets};

impl Situation<'_> {
    /// The pool to keep for each port: one with its name or, failing that, the one that it is served by.
    pub(super) fn match_pools(&self) -> Vec<Option<&Backend>> {
        let ports = &self.settings.ports;
        let by_name = |port| {
            let namesakes = self.suitable(port).filter(|backend| backend.pool.name == port.pool_name);
            namesakes.min_by_key(|backend| Reverse((self.serves(backend, port), backend.members.len())))
        };
        let mut matched: Vec<_> = ports.iter().map(by_name).collect();
        for (index, port) in ports.iter().enumerate() {
            let is_free =
                |one: &Backend| !matched.iter().flatten().any(|taken| taken.pool.uuid == one.pool.uuid);
            let serving = self.suitable(port).find(|backend| self.serves(backend, port) && is_free(backend));
            matched[index] = matched[index].or(serving);
        }
        matched
    }

    fn suitable<'s>(&'s self, port: &'s Port) -> impl Iterator<Item = &'s Backend> {
        // Members that are the only record of their addresses cannot be deleted to be made again.
        let keeps_addresses = |backend: &Backend| {
            *self.targets != Targets::Unchanged
                || !backend.members.iter().any(|member| is_outdated(member, port))
        };
        self.live_backends().filter(move |backend| {
            backend.pool.algorithm == self.settings.algorithm
                && backend.pool.protocol == port.pool_protocol
                && keeps_addresses(backend)
        })
    }
}

impl Planner<'_> {
    pub(super) fn pool(&mut self, port: &Port, backend: Option<&Backend>) {
        let Some(Backend { pool, .. }) = backend else {
            let algorithm = self.situation.settings.algorithm;
            let body =
                json!({"name": port.pool_name, "algorithm": algorithm, "protocol": port.pool_protocol});
            return self.plan.actions.push(Action::CreatePool(body));
        };
        self.in_use.push(pool.uuid);
        self.set(|| subject(pool), "name", pool.name.as_str(), &port.pool_name);
    }
}

pub(super) fn subject(pool: &Pool) -> Subject {
    super::subject(Collection::Pools, pool.uuid, &pool.name)
}
