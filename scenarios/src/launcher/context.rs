//! What a controller under simulation is given in place of the outside world.

use std::collections::BTreeMap;
use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::SystemTime;

use bytes::Bytes;
use http::{Request, Response};
use lbsim_fakecloud::faults::Backend;
use lbsim_fakecloud::model::clock::Clock;
use tower::ServiceExt;

/// Any error. From a [`Transport`] it stands for a broken connection.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The world of one start of a controller. After a crash the controller is started again with a new one.
///
/// A run replays from its seed only if the controller takes its time from tokio's clock or [`now`](Self::now),
/// takes its randomness from [`seed`](Self::seed), and never lets the order of a hash map decide what it does.
#[derive(Clone)]
pub struct Context {
    pub(crate) kubernetes: Backend,
    pub(crate) cloud: Backend,
    pub(crate) args: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) hostname: String,
    pub(crate) seed: u64,
    pub(crate) clock: Clock,
}

impl Context {
    /// The Kubernetes API server. Pass it to `kube::Client::new`.
    pub fn kubernetes(&self) -> Transport {
        Transport(self.kubernetes.clone())
    }

    /// The provider's API. It takes absolute URLs, and requests reach only the fakes.
    pub fn cloud(&self) -> Transport {
        Transport(self.cloud.clone())
    }

    /// The command line: flags that set the pace, which may change, then the scenario's `controller.args`.
    pub fn args(&self) -> &[String] {
        &self.args
    }

    /// The environment: the fake provider's URL and token under upstream's names, and the scenario's
    /// `controller.env`.
    pub fn env(&self) -> &BTreeMap<String, String> {
        &self.env
    }

    /// A name for this replica.
    pub fn hostname(&self) -> &str {
        &self.hostname
    }

    /// A seed for all of this start's randomness.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The simulated date.
    pub fn now(&self) -> SystemTime {
        self.clock.now().into()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("hostname", &self.hostname)
            .field("args", &self.args)
            .finish_non_exhaustive()
    }
}

/// An HTTP client whose requests pass through the scenario's faults to a fake.
#[derive(Clone, Debug)]
pub struct Transport(Backend);

impl<B> tower::Service<Request<B>> for Transport
where
    B: http_body::Body<Data = Bytes> + Send + 'static,
    B::Error: Into<BoxError>,
{
    type Response = Response<Body>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Response<Body>, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let reply = self.0.clone().oneshot(request.map(axum::body::Body::new));
        Box::pin(async { Ok(reply.await?.map(Body)) })
    }
}

/// The body of a reply from a [`Transport`].
#[derive(Debug)]
pub struct Body(axum::body::Body);

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut task::Context<'_>,
    ) -> Poll<Option<Result<http_body::Frame<Bytes>, BoxError>>> {
        Pin::new(&mut self.0).poll_frame(context).map_err(axum::Error::into_inner)
    }
}
