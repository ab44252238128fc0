//! Prometheus metrics. Series come out in hash order, so the text must stay out of traces.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

/// The measurements of one start of a program. Clones share them.
#[derive(Clone, Default)]
pub struct Metrics(Arc<Series>);

type Label = (&'static str, &'static str);

struct Series {
    reconciles: Family<[Label; 2], Counter>,
    reconcile_duration: Family<[Label; 1], Histogram>,
    requests: Family<Answer, Counter>,
    request_duration: Family<[Label; 2], Histogram>,
    leader: Gauge,
    front_ports: Family<[Label; 1], Gauge>,
    orphans: Family<[Label; 1], Gauge>,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Answer {
    method: &'static str,
    route: &'static str,
    /// 0 when no reply came.
    code: u16,
}

impl Default for Series {
    fn default() -> Self {
        fn latency() -> Histogram {
            Histogram::new([0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0])
        }
        Self {
            reconciles: Family::default(),
            reconcile_duration: Family::new_with_constructor(latency),
            requests: Family::default(),
            request_duration: Family::new_with_constructor(latency),
            leader: Gauge::default(),
            front_ports: Family::default(),
            orphans: Family::default(),
        }
    }
}

impl Metrics {
    pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    pub fn reconciled(&self, loop_name: &'static str, ok: bool, took: Duration) {
        let name = ("loop", loop_name);
        self.0.reconciles.get_or_create(&[name, ("result", if ok { "ok" } else { "error" })]).inc();
        self.0.reconcile_duration.get_or_create(&[name]).observe(took.as_secs_f64());
    }

    /// `route` is a template such as `/v1/servers/*`, so that the number of series is bounded.
    pub fn provider_request(
        &self,
        method: &Method,
        route: &'static str,
        status: Option<u16>,
        took: Duration,
    ) {
        let known = ["GET", "POST", "PUT", "PATCH", "DELETE"];
        let method = known.into_iter().find(|name| *name == method.as_str()).unwrap_or("other");
        self.0.requests.get_or_create(&Answer { method, route, code: status.unwrap_or(0) }).inc();
        let labels = [("method", method), ("route", route)];
        self.0.request_duration.get_or_create(&labels).observe(took.as_secs_f64());
    }

    pub fn front_ports(&self, wanted: usize, skipped: usize) {
        for (state, count) in [("wanted", wanted), ("skipped", skipped)] {
            self.0.front_ports.get_or_create(&[("state", state)]).set(count.try_into().unwrap_or(i64::MAX));
        }
    }

    pub fn orphans(&self, in_grace: i64, held: i64) {
        for (state, count) in [("grace", in_grace), ("held", held)] {
            self.0.orphans.get_or_create(&[("state", state)]).set(count);
        }
    }

    pub fn set_leader(&self, leading: bool) {
        self.0.leader.set(leading.into());
    }

    /// The OpenMetrics text. The registry is built here, since a simulated run never needs one.
    pub fn encode(&self) -> String {
        let Series {
            reconciles,
            reconcile_duration,
            requests,
            request_duration,
            leader,
            front_ports,
            orphans,
        } = &*self.0;
        let mut registry = Registry::with_prefix("lbsim");
        registry.register(
            "build",
            "The running version",
            Info::new([("version", env!("CARGO_PKG_VERSION"))]),
        );
        registry.register("leader", "1 while this replica is the one that acts", leader.clone());
        registry.register("reconciles", "Finished reconciles", reconciles.clone());
        registry.register("provider_requests", "Requests to the provider", requests.clone());
        registry.register("reconcile_duration_seconds", "Time in a reconcile", reconcile_duration.clone());
        registry.register("provider_request_duration_seconds", "Time to an answer", request_duration.clone());
        registry.register("nodeport_ports", "Ports of the front Service", front_ports.clone());
        registry.register("orphans", "Resources that are kept though their Service is gone", orphans.clone());
        let mut encoded = String::new();
        // Writing to a String cannot fail.
        let _ = text::encode(&mut encoded, &registry);
        encoded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_feed_one_text() {
        let metrics = Metrics::default();
        metrics.clone().reconciled("service", false, Duration::from_millis(200));
        metrics.provider_request(&Method::GET, "/v1/servers", Some(503), Duration::from_secs(1));
        metrics.provider_request(&Method::GET, "/v1/servers", None, Duration::from_secs(20));
        metrics.set_leader(true);
        metrics.orphans(1, 3);
        let encoded = metrics.encode();
        for line in [
            "lbsim_leader 1",
            r#"lbsim_orphans{state="held"} 3"#,
            r#"lbsim_reconciles_total{loop="service",result="error"} 1"#,
            r#"lbsim_reconcile_duration_seconds_sum{loop="service"} 0.2"#,
            r#"lbsim_provider_requests_total{method="GET",route="/v1/servers",code="503"} 1"#,
            r#"lbsim_provider_requests_total{method="GET",route="/v1/servers",code="0"} 1"#,
            r#"lbsim_provider_request_duration_seconds_count{method="GET",route="/v1/servers"} 2"#,
        ] {
            assert!(encoded.lines().any(|found| found == line), "no {line} in\n{encoded}");
        }
    }
}
