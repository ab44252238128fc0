//! Kubernetes Events. They are sent in the background, so a slow API server never holds up the work they report.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::backoff::Backoff;
use super::cluster::{Cluster, Error};
use super::lock::Lock;
use super::object::{Object, Uid};
use super::queue::Queue;
use crate::runtime::host::Clock;

/// Enough that one namespace whose requests hang does not occupy them all. The client bounds the requests.
const SENDERS: usize = 1024;
const ATTEMPTS: u32 = 5;
const MESSAGE_CHARS_MAX: usize = 1000;
/// The API server forgets an Event after an hour, so a repeat that comes later starts a new one.
const LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    warning: bool,
    reason: &'static str,
    message: Arc<str>,
}

impl Event {
    pub fn normal(reason: &'static str, message: &str) -> Self {
        Self { warning: false, reason, message: message.into() }
    }

    pub fn warning(reason: &'static str, message: &str) -> Self {
        Self { warning: true, reason, message: message.into() }
    }

    #[cfg(test)]
    pub fn reason(&self) -> &str {
        self.reason
    }

    pub fn message(&self) -> &str {
        &self.message
    }
}

type Key = (Uid, Event);

/// The repeats of one Event, which share one object.
#[derive(Clone)]
struct Series {
    component: &'static str,
    /// The API version and kind of what it is about.
    kind: (&'static str, &'static str),
    namespace: Arc<str>,
    about: Arc<str>,
    /// Makes the name unique.
    serial: u64,
    first: Timestamp,
    last: Timestamp,
    count: u32,
    sent_count: u32,
    failures: u32,
}

pub struct Recorder {
    cluster: Arc<Cluster>,
    clock: Clock,
    series: Lock<BTreeMap<Key, Series>>,
    serial: Lock<u64>,
    pruned: Lock<Instant>,
    queue: Queue<Key>,
}

impl Recorder {
    pub fn new(cluster: Arc<Cluster>, clock: Clock) -> Self {
        let (series, serial, queue) = Default::default();
        Self { cluster, clock, series, serial, pruned: Lock::new(Instant::now()), queue }
    }

    pub fn record<T: Object>(&self, component: &'static str, object: &T, event: Event) {
        let (meta, now) = (object.meta(), self.clock.now());
        if event.warning {
            tracing::warn!(kind = T::KIND, object = %meta, reason = event.reason, "{}", event.message);
        } else {
            tracing::info!(kind = T::KIND, object = %meta, reason = event.reason, "{}", event.message);
        }
        self.prune(now);
        let key = (meta.uid.clone(), event);
        let mut all = self.series.lock();
        let series = all.entry(key.clone()).or_insert_with(|| Series {
            component,
            kind: (T::API_VERSION, T::KIND),
            namespace: meta.namespace.clone(),
            about: meta.name.clone(),
            serial: self.next_serial(now),
            first: now,
            last: now,
            count: 0,
            sent_count: 0,
            failures: 0,
        });
        (series.last, series.count, series.failures) = (now, series.count + 1, 0);
        self.queue.add(key);
    }

    /// Sends Events until `stop`.
    pub async fn run(&self, backoff: &Backoff, stop: &CancellationToken) {
        self.queue.run(SENDERS, stop, |key| self.deliver(key, backoff)).await;
    }

    fn next_serial(&self, now: Timestamp) -> u64 {
        let mut serial = self.serial.lock();
        *serial = (*serial + 1).max(now.as_nanosecond().try_into().unwrap_or(0));
        *serial
    }

    fn prune(&self, now: Timestamp) {
        let mut pruned = self.pruned.lock();
        if pruned.elapsed() >= LIFETIME {
            *pruned = Instant::now();
            self.series.lock().retain(|_, series| now.duration_since(series.last).unsigned_abs() < LIFETIME);
        }
    }

    async fn deliver(&self, key: Key, backoff: &Backoff) {
        let Some(sending) = self.series.lock().get(&key).cloned() else { return };
        let sent = self.send(&key, &sending).await;
        let mut all = self.series.lock();
        let Some(series) = all.get_mut(&key) else { return };
        let Err(error) = sent else {
            series.sent_count = sending.count;
            return;
        };
        if error.already_exists() {
            series.sent_count = 1;
        } else if error.is_not_found() {
            series.sent_count = 0;
        }
        let delay = backoff.fail(&mut series.failures);
        if series.failures < ATTEMPTS {
            self.queue.add_after(key, delay);
        } else {
            tracing::warn!(%error, reason = key.1.reason, "gave up on an Event");
        }
    }

    async fn send(&self, key: &Key, series: &Series) -> Result<IgnoredAny, Error> {
        let namespace = if series.namespace.is_empty() { "default" } else { &series.namespace };
        let events = format!("/api/v1/namespaces/{namespace}/events");
        if series.sent_count == 0 {
            return self.cluster.send(Method::POST, &events, Some(&series.to_object(key))).await;
        }
        let patch = json!({"count": series.count, "lastTimestamp": whole_seconds(series.last)});
        self.cluster.send(Method::PATCH, &format!("{events}/{}", series.name()), Some(&patch)).await
    }
}

impl Series {
    fn name(&self) -> String {
        let about: String = self.about.chars().take(200).collect();
        format!("{}.{:x}", about.trim_end_matches(['.', '-']), self.serial)
    }

    fn to_object(&self, (uid, event): &Key) -> Value {
        let mut about =
            json!({"apiVersion": self.kind.0, "kind": self.kind.1, "name": self.about, "uid": uid});
        if !self.namespace.is_empty() {
            about["namespace"] = json!(self.namespace);
        }
        json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": self.name()},
            "involvedObject": about,
            "type": if event.warning { "Warning" } else { "Normal" },
            "reason": event.reason,
            "message": event.message.chars().take(MESSAGE_CHARS_MAX).collect::<String>(),
            "source": {"component": self.component},
            "reportingComponent": self.component,
            "firstTimestamp": whole_seconds(self.first),
            "lastTimestamp": whole_seconds(self.last),
            "count": self.count,
        })
    }
}

fn whole_seconds(time: Timestamp) -> String {
    format!("{time:.0}")
}
