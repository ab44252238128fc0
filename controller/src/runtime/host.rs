//! Everything that a controller program gets from outside. Production and simulation differ only in these values.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;
use tower::util::BoxCloneSyncService;

use crate::runtime::metrics::Metrics;

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Sends one request, with an absolute URL, to a provider. It neither retries nor times out.
pub type HttpService = BoxCloneSyncService<http::Request<Bytes>, http::Response<Bytes>, BoxError>;

/// A request extension: accept any certificate from this request's server. It is for health probes, which carry no
/// credentials and go to addresses that no certificate names.
#[derive(Clone, Copy)]
pub struct AnyCertificate;

/// Takes one line of the program's standard output.
pub type Output = Arc<dyn Fn(&str) + Send + Sync>;

/// The world of one start of a program.
pub struct Host {
    /// Must not retry by itself: its jitter would not follow the seed.
    pub kube: kube::Client,
    /// Without one the Lease is renewed on the program's own thread, which will do where computing takes no time.
    pub lease_thread: Option<LeaseThread>,
    pub http: HttpService,
    pub clock: Clock,
    /// The root of all of the program's randomness.
    pub seed: u64,
    pub hostname: String,
    /// The arguments after the program's name.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub output: Output,
    /// Cancelled to ask for a graceful stop.
    pub shutdown: CancellationToken,
    pub metrics: Metrics,
}

/// A thread with connections of its own, so that nothing that the program does delays the Lease's renewal.
#[derive(Clone)]
pub struct LeaseThread {
    pub runtime: tokio::runtime::Handle,
    /// Driven by `runtime`.
    pub kube: kube::Client,
}

/// Tells the date, for timestamps only. Durations are measured on tokio's clock.
#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> Timestamp + Send + Sync>);

impl Clock {
    pub fn new(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    pub fn now(&self) -> Timestamp {
        (self.0)()
    }
}
