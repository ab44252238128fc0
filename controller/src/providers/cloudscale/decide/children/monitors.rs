//! The health monitor of one pool.

use serde_json::{Value, json};

use super::{Action, Backend, Collection, Monitor, Planner, PoolRef, Port, Situation, Subject};
use crate::providers::cloudscale::wire::HttpCheck;

/// A UDP probe waits for an error that may not come, so the API takes no shorter delay.
const UDP_DELAY_MIN_S: u64 = 3;
/// The delay, the timeout and the two thresholds, unless the Service sets them.
const USUAL_NUMBERS: (u64, u64, u64, u64) = (2, 1, 2, 3);

impl Situation<'_> {
    pub(super) fn monitor_kind(&self, port: &Port) -> &'static str {
        match self.settings.monitor.kind {
            // One annotation covers all ports, and a UDP probe would find a TCP port dead.
            None | Some("udp-connect") if port.protocol == "tcp" => "tcp",
            kind => kind.unwrap_or("udp-connect"),
        }
    }

    fn monitor_delay(&self, kind: &str) -> u64 {
        self.settings.monitor.delay_s.max(if kind == "udp-connect" { UDP_DELAY_MIN_S } else { 0 })
    }
}

impl Planner<'_> {
    /// Upstream gives UDP pools a `tcp` monitor by default. It stays where a TCP port answers it.
    fn is_inherited(&self, monitor: &Monitor, port: &Port) -> bool {
        let settings = self.situation.settings;
        let tcp = settings.ports.iter().filter(|other| other.protocol == "tcp").map(|other| other.node_port);
        settings.monitor.kind.is_none()
            && monitor.kind == "tcp"
            && self.tcp_node_ports.get_or_init(|| tcp.collect()).contains(&port.node_port)
    }

    /// No PATCH changes the type or the HTTP version, or clears the host.
    fn is_patchable(&self, monitor: &Monitor, port: &Port) -> bool {
        let reachable = |(actual, wanted): (&HttpCheck, &HttpCheck)| {
            actual.version == wanted.version && (wanted.host.is_some() || actual.host.is_none())
        };
        (monitor.kind == self.situation.monitor_kind(port) || self.is_inherited(monitor, port))
            && monitor.http.as_ref().zip(self.situation.settings.monitor.http.as_ref()).is_none_or(reachable)
    }

    /// Patches or deletes the monitor that exists. Returns whether there is room for a new one.
    pub(super) fn prune_monitor(&mut self, port: &Port, backend: Option<&Backend>) -> bool {
        let Some(monitor) = backend.and_then(|backend| backend.monitor.as_ref()) else { return true };
        if !self.situation.is_live(monitor.uuid) {
            self.changes.waiting = true;
        } else if self.is_patchable(monitor, port) {
            self.patch_monitor(monitor, port);
        } else {
            self.changes.waiting |= self.act(Action::Delete(subject(monitor, port)));
        }
        false
    }

    pub(super) fn create_monitor(&mut self, port: &Port, pool: &PoolRef) -> bool {
        let wanted = &self.situation.settings.monitor;
        let mut body = json!({
            "type": self.situation.monitor_kind(port),
            "delay_s": self.situation.monitor_delay(self.situation.monitor_kind(port)),
            "timeout_s": wanted.timeout_s,
            "up_threshold": wanted.up_threshold,
            "down_threshold": wanted.down_threshold,
        });
        if let Some(http) = &wanted.http {
            let options = patchable_options(http).into_iter().filter(|(_, value)| !value.is_null());
            body["http"] = options.chain([("version", json!(http.version))]).collect();
        }
        if self.act(Action::CreateMonitor(pool.clone(), body.clone())) {
            return true;
        }
        // A refused number must not keep the port closed. Once there is a monitor, each is patched by itself.
        if (wanted.delay_s, wanted.timeout_s, wanted.up_threshold, wanted.down_threshold) != USUAL_NUMBERS {
            body["delay_s"] = UDP_DELAY_MIN_S.into();
            if let Some(fields) = body.as_object_mut() {
                fields.retain(|key, _| ["type", "delay_s", "http"].contains(&key.as_str()));
            }
            self.changes.waiting |= self.act(Action::CreateMonitor(pool.clone(), body));
        }
        false
    }

    fn patch_monitor(&mut self, actual: &Monitor, port: &Port) {
        let (wanted, subject) = (&self.situation.settings.monitor, || subject(actual, port));
        self.set(subject, "delay_s", actual.delay_s, self.situation.monitor_delay(&actual.kind));
        self.set(subject, "timeout_s", actual.timeout_s, wanted.timeout_s);
        self.set(subject, "up_threshold", actual.up_threshold, wanted.up_threshold);
        self.set(subject, "down_threshold", actual.down_threshold, wanted.down_threshold);
        if let Some((actual, wanted)) = actual.http.as_ref().zip(wanted.http.as_ref()).filter(|(a, w)| a != w)
        {
            for ((key, actual), (_, wanted)) in
                patchable_options(actual).into_iter().zip(patchable_options(wanted))
            {
                self.set(subject, "http", json!({key: actual}), json!({key: wanted}));
            }
        }
    }
}

fn patchable_options(http: &HttpCheck) -> [(&'static str, Value); 4] {
    [
        ("expected_codes", json!(http.expected_codes)),
        ("method", json!(http.method)),
        ("url_path", json!(http.url_path)),
        ("host", json!(http.host)),
    ]
}

fn subject(monitor: &Monitor, port: &Port) -> Subject {
    Subject {
        collection: Collection::Monitors,
        id: monitor.uuid,
        label: format!("{} in {}", monitor.kind, port.pool_name),
    }
}
