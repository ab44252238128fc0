//! What stands in for an invalid setting on a load balancer that exists: the value that it has now.

use super::{ALGORITHMS, MONITOR_TYPES, POOL_PROTOCOLS, Settings, keys};
use crate::providers::cloudscale::state::{Backend, Children};
use crate::service::Service;

impl Settings {
    pub fn inheriting(&self, service: &Service, children: &Children) -> Self {
        let mut own = self.clone();
        let keep = |key, wanted: &mut u64, actual| {
            if self.is_invalid(key) {
                *wanted = actual;
            }
        };
        if let Some(actual) = children.listeners.first() {
            let wanted = &mut own.listener;
            keep(
                keys::TIMEOUT_CLIENT_DATA,
                &mut wanted.timeout_client_data_ms,
                actual.timeout_client_data_ms,
            );
            keep(
                keys::TIMEOUT_MEMBER_CONNECT,
                &mut wanted.timeout_member_connect_ms,
                actual.timeout_member_connect_ms,
            );
            keep(
                keys::TIMEOUT_MEMBER_DATA,
                &mut wanted.timeout_member_data_ms,
                actual.timeout_member_data_ms,
            );
        }
        // Those that serve come first, and among them those for TCP, which follow every annotation.
        let serving =
            children.listeners.iter().filter_map(|listener| children.backends.get(&listener.pool?.uuid));
        let mut backends: Vec<_> = serving.collect();
        backends.sort_by_key(|backend| backend.pool.protocol == "udp");
        backends.extend(children.backends.values());
        let choice = |key, choices: &[&'static str], actual: fn(&Backend) -> &str| {
            let known =
                |backend: &&Backend| choices.iter().copied().find(|choice| *choice == actual(backend));
            backends.iter().find_map(known).filter(|_| self.is_invalid(key))
        };
        own.algorithm =
            choice(keys::POOL_ALGORITHM, ALGORITHMS, |one| &one.pool.algorithm).unwrap_or(own.algorithm);
        if let Some(protocol) = choice(keys::POOL_PROTOCOL, POOL_PROTOCOLS, |one| &one.pool.protocol) {
            own.ports
                .iter_mut()
                .filter(|port| port.protocol == "tcp")
                .for_each(|port| port.pool_protocol = protocol);
        }
        if let Some(actual) = backends.iter().find_map(|backend| backend.monitor.as_ref()) {
            let wanted = &mut own.monitor;
            keep(keys::MONITOR_DELAY, &mut wanted.delay_s, actual.delay_s);
            keep(keys::MONITOR_TIMEOUT, &mut wanted.timeout_s, actual.timeout_s);
            keep(keys::MONITOR_UP_THRESHOLD, &mut wanted.up_threshold, actual.up_threshold);
            keep(keys::MONITOR_DOWN_THRESHOLD, &mut wanted.down_threshold, actual.down_threshold);
        }
        // A probe that was made for the other traffic policy would find every member dead.
        let suits_policy = |backend: &&&Backend| {
            let mut members = backend.members.iter();
            members.all(|one| {
                one.monitor_port.is_some_and(|port| port != one.protocol_port) == service.is_local()
            })
        };
        if let Some(actual) =
            backends.iter().filter(suits_policy).find_map(|backend| backend.monitor.as_ref())
        {
            if self.is_invalid(keys::MONITOR_TYPE) && !service.is_local() {
                let is_default = |kind: &&str| ["tcp", "udp-connect"].contains(kind);
                own.monitor.kind =
                    MONITOR_TYPES.iter().copied().find(|kind| *kind == actual.kind && !is_default(kind));
                own.monitor.http.clone_from(&actual.http);
            } else if self.is_invalid(keys::MONITOR_HTTP)
                && own.monitor.http.is_some()
                && actual.http.is_some()
            {
                own.monitor.http.clone_from(&actual.http);
            }
        }
        own
    }
}
