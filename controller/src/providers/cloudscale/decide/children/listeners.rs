//! The listener of one port.

use std::collections::BTreeSet;

use ipnet::IpNet;
use serde_json::json;

use super::{Action, Backend, Listener, Planner, PoolRef, Port};

impl Planner<'_> {
    /// Comes before all else, so that no other failure leaves a port open to strangers.
    pub(super) fn restrict(&mut self) {
        let situation = self.situation;
        let wanted = &situation.settings.listener.allowed_cidrs;
        let admitted: BTreeSet<_> = wanted.iter().copied().map(Some).collect();
        let ports: BTreeSet<_> =
            situation.settings.ports.iter().map(|port| (port.protocol, port.number)).collect();
        for listener in &situation.children.listeners {
            if !self.is_open(listener) {
                continue;
            }
            let actual =
                listener.allowed_cidrs.iter().map(|cidr| cidr.parse().ok().as_ref().map(IpNet::trunc));
            let is_due = actual.collect::<BTreeSet<_>>() != admitted
                && ports.contains(&(listener.protocol.as_str(), listener.protocol_port));
            let must_close = situation.closed
                || is_due
                    && !self.act(Action::Patch(listener.into(), "allowed_cidrs", json!(wanted)))
                    && !wanted.is_empty();
            if must_close && self.act(Action::Close(listener.into())) {
                self.closing.insert(listener.uuid);
            }
        }
    }

    pub(super) fn is_open(&self, listener: &Listener) -> bool {
        self.situation.is_live(listener.uuid)
            && listener.pool.is_none_or(|pool| self.situation.is_live(pool.uuid))
            && !self.closing.contains(&listener.uuid)
    }

    pub(super) fn listener(&mut self, port: &Port, pool: &PoolRef, backend: Option<&Backend>) {
        let situation = self.situation;
        if situation.closed {
            return;
        }
        let Some(listener) = self.listener_on(port) else { return self.create_listener(port, pool) };
        let is_open = self.is_open(listener);
        if is_open && backend.is_some_and(|backend| self.serves(backend, port)) {
            self.in_use.insert(listener.uuid);
            return self.patch_listener(listener, port);
        }
        // A listener cannot move to another pool. It is replaced, once that pool can take the traffic.
        let lacks_members =
            backend.is_some_and(|own| own.members.is_empty() && !self.targets_for(port, backend).is_empty());
        let unproven = situation.patient && !backend.is_some_and(|own| situation.has_been_probed(own));
        let kept = listener.pool.filter(|_| is_open && (lacks_members || unproven));
        if let Some(pool) = kept {
            self.in_use.extend([listener.uuid, pool.uuid]);
            self.patch_listener(listener, port);
        }
        self.changes.waiting |= !(kept.is_some() && lacks_members && self.changes.has_dead_port);
    }

    fn create_listener(&mut self, port: &Port, pool: &PoolRef) {
        let wanted = &self.situation.settings.listener;
        let body = json!({
            "name": port.listener_name,
            "protocol": port.protocol,
            "protocol_port": port.number,
            "allowed_cidrs": wanted.allowed_cidrs,
            "timeout_client_data_ms": wanted.timeout_client_data_ms,
            "timeout_member_connect_ms": wanted.timeout_member_connect_ms,
            "timeout_member_data_ms": wanted.timeout_member_data_ms,
        });
        self.changes.has_dead_port |= !self.act(Action::CreateListener(pool.clone(), body));
    }

    fn patch_listener(&mut self, actual: &Listener, port: &Port) {
        let (wanted, subject) = (&self.situation.settings.listener, || actual.into());
        self.set(subject, "name", actual.name.as_str(), &port.listener_name);
        for (attribute, actual, wanted) in [
            ("timeout_client_data_ms", actual.timeout_client_data_ms, wanted.timeout_client_data_ms),
            ("timeout_member_connect_ms", actual.timeout_member_connect_ms, wanted.timeout_member_connect_ms),
            ("timeout_member_data_ms", actual.timeout_member_data_ms, wanted.timeout_member_data_ms),
        ] {
            self.set(subject, attribute, actual, wanted);
        }
    }
}
