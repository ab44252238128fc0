//! The listener of one port.

use std::collections::BTreeSet;

use ipnet::IpNet;
use serde_json::json;

use super::{Action, Backend, Collection, Listener, Planner, Port, Subject, pool_ref};

impl Planner<'_> {
    pub(super) fn listener(&mut self, port: &Port, backend: Option<&Backend>) {
        let situation = self.situation;
        let Some(listener) = situation.listener_on(port) else { return self.create_listener(port, backend) };
        let live = situation.is_live(listener.uuid);
        if live && backend.is_some_and(|backend| situation.serves(backend, port)) {
            self.in_use.push(listener.uuid);
            return self.patch_listener(listener, port);
        }
        // A listener cannot move to another pool. It is replaced, once that pool can take the traffic.
        let lacks_members = backend
            .is_some_and(|own| own.members.is_empty() && !situation.targets_for(port, backend).is_empty());
        let unproven = situation.patient && !backend.is_some_and(|own| situation.has_been_probed(own));
        let working_pool = listener.pool.filter(|pool| live && situation.is_live(pool.uuid));
        let kept = working_pool.filter(|_| lacks_members || unproven);
        if let Some(pool) = kept {
            self.in_use.extend([listener.uuid, pool.uuid]);
            self.patch_listener(listener, port);
        }
        self.plan.waiting |= !(kept.is_some() && lacks_members && situation.refused);
    }

    fn create_listener(&mut self, port: &Port, backend: Option<&Backend>) {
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
        self.plan.actions.push(Action::CreateListener(pool_ref(backend), body));
    }

    fn patch_listener(&mut self, actual: &Listener, port: &Port) {
        let (wanted, subject) = (&self.situation.settings.listener, || subject(actual));
        let admitted = actual.allowed_cidrs.iter().map(|cidr| cidr.parse().ok().as_ref().map(IpNet::trunc));
        if admitted.collect::<BTreeSet<_>>() != wanted.allowed_cidrs.iter().copied().map(Some).collect() {
            self.plan.actions.push(Action::Patch(subject(), "allowed_cidrs", json!(wanted.allowed_cidrs)));
        }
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

pub(super) fn subject(listener: &Listener) -> Subject {
    super::subject(Collection::Listeners, listener.uuid, &listener.name)
}
