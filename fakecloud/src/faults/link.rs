//! The way of one request from a process to a server and back.

use std::future::pending;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri, header};
use serde_json::json;
use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt, service_fn};

use super::{Api, Distortion, Effect, Faults, WatchEffect, protobuf, watch};

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Any HTTP server. An error stands for a broken connection.
pub type Backend = BoxCloneSyncService<Request<Body>, Response<Body>, BoxError>;

pub fn backend(router: axum::Router) -> Backend {
    Backend::new(ServiceExt::<Request<Body>>::map_err(router, BoxError::from))
}

/// Above what any of the servers takes, so that they get to refuse a large body in their own words.
const REQUEST_BYTES_MAX: usize = 16 << 20;

const GARBLED: &str = "<html><head><title>Please wait</title></head><body><h1>Please wait</h1></body></html>";
const NOT_FOUND: &str =
    "<html><head><title>404 Not Found</title></head><body><h1>404 Not Found</h1></body></html>";

#[derive(Clone, Copy, Debug)]
pub enum Latency {
    /// For the round trip.
    Fixed(Duration),
    /// From 1 to 24 ms each way.
    Fine,
    /// 0, 10 or 20 ms each way, so that many things happen at the same instant.
    Tied,
}

pub struct Sent<'a> {
    pub api: Api,
    pub method: &'a Method,
    pub uri: &'a Uri,
    /// Of a protobuf body, an outline in JSON.
    pub body: &'a Bytes,
    pub effect: Option<Effect>,
}

/// Hears what passes over the links of one start of a process, and can end that process.
pub trait Witness: Send + Sync {
    /// A killed process may still get to run for a moment; nothing that it sends then goes anywhere.
    fn is_alive(&self) -> bool {
        true
    }
    /// Returns the number by which `answered` names this request.
    fn sent(&self, request: Sent<'_>) -> usize;
    /// The server, or a fault in its place, has answered. The process may never hear of it.
    fn answered(&self, request: usize, status: StatusCode, body: &Bytes);
    fn watch_harmed(&self, _resource: &str, _effect: WatchEffect) {}
    fn crash(&self) {}
}

#[derive(Clone)]
pub struct Link {
    pub api: Api,
    pub faults: Faults,
    pub latency: Latency,
    pub witness: Arc<dyn Witness>,
}

impl<S> Layer<S> for Link
where
    S: Service<Request<Body>, Response = Response<Body>> + Clone + Send + Sync + 'static,
    S::Error: Into<BoxError>,
    S::Future: Send,
{
    type Service = Backend;

    fn layer(&self, server: S) -> Backend {
        let link = self.clone();
        let server = Backend::new(server.map_err(Into::into));
        Backend::new(service_fn(move |request| link.clone().send(server.clone(), request)))
    }
}

impl Link {
    async fn send(self, server: Backend, request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let (head, body) = request.into_parts();
        let Ok(body) = axum::body::to_bytes(body, REQUEST_BYTES_MAX).await else {
            return Ok(refusal(self.api, StatusCode::PAYLOAD_TOO_LARGE).map(Body::from));
        };
        if !self.witness.is_alive() {
            return pending().await;
        }
        let effect = self.faults.meet_request(self.api, &head);
        let id = self.witness.sent(Sent {
            api: self.api,
            method: &head.method,
            uri: &head.uri,
            body: &protobuf::legible(&body),
            effect,
        });
        if effect == Some(Effect::CrashBefore) {
            self.witness.crash();
            return pending().await;
        }
        // A request on the wire arrives whether or not its sender still waits, so it travels as a task of its own.
        match tokio::spawn(self.travel(server, id, head, body, effect)).await? {
            Some(reply) => reply,
            None => pending().await,
        }
    }

    /// `None` is a reply that never comes.
    async fn travel(
        self,
        server: Backend,
        id: usize,
        head: Parts,
        body: Bytes,
        effect: Option<Effect>,
    ) -> Option<Result<Response<Body>, BoxError>> {
        pause(self.one_way()).await;
        let in_place = |reply: Response<Bytes>| {
            self.witness.answered(id, reply.status(), reply.body());
            Ok(reply.map(Body::from))
        };
        let reply = match effect {
            Some(Effect::LoseRequest) => Err(broken_connection()),
            Some(Effect::Status(status)) => in_place(refusal(self.api, status)),
            Some(Effect::Html404) => in_place(answer(StatusCode::NOT_FOUND, "text/html", NOT_FOUND.into())),
            Some(Effect::RateLimit(left)) => in_place(rate_limited(self.api, left)),
            Some(Effect::Late(by)) => {
                pause(by).await;
                let reply = self.apply(server, id, head, body, effect).await;
                self.faults.late_request_arrived();
                reply
            }
            _ => self.apply(server, id, head, body, effect).await,
        };
        let reply = match effect {
            Some(Effect::Hang) => return None,
            Some(Effect::CrashAfter) => {
                self.witness.crash();
                return None;
            }
            Some(Effect::LoseReply) => Err(broken_connection()),
            Some(Effect::Garble) => Ok(answer(StatusCode::OK, "text/html", GARBLED.into()).map(Body::from)),
            Some(Effect::Delay(by)) => {
                pause(by).await;
                reply
            }
            _ => reply,
        };
        pause(self.one_way()).await;
        Some(reply)
    }

    async fn apply(
        &self,
        server: Backend,
        id: usize,
        mut head: Parts,
        body: Bytes,
        effect: Option<Effect>,
    ) -> Result<Response<Body>, BoxError> {
        let watched = watch::Watch::asked_by(self.api, &head);
        // The reply to a write tells the witness what was stored. Reads stay in the encoding that was asked for,
        // unless they are to be rewritten.
        if !head.method.is_safe() || matches!(effect, Some(Effect::Distort(how)) if how != Distortion::Stale)
        {
            protobuf::accept_json_instead(&mut head.headers);
        }
        let read = (head.method == Method::GET).then(|| head.uri.clone());
        let (mut head, body) =
            server.oneshot(Request::from_parts(head, Body::from(body))).await?.into_parts();
        if let Some(watch) = watched.filter(|_| head.status.is_success()) {
            self.witness.answered(id, head.status, &Bytes::new());
            let events = watch.relay(self.clone(), &head.headers, body);
            return Ok(Response::from_parts(head, events));
        }
        let mut body = axum::body::to_bytes(body, usize::MAX).await?;
        self.witness.answered(id, head.status, &protobuf::legible(&body));
        if let Some(uri) = read.filter(|_| head.status.is_success()) {
            body = self.faults.reply_to_read(self.api, &uri, body, effect);
            head.headers.remove(header::CONTENT_LENGTH);
        }
        head.headers.remove(header::TRANSFER_ENCODING);
        Ok(Response::from_parts(head, Body::from(body)))
    }

    fn one_way(&self) -> Duration {
        match self.latency {
            Latency::Fixed(round_trip) => round_trip / 2,
            Latency::Fine => self.faults.draw_millis(1..25),
            Latency::Tied => self.faults.draw_millis(0..3) * 10,
        }
    }
}

/// A sleep of zero would still wait for the timer's next tick.
async fn pause(duration: Duration) {
    if !duration.is_zero() {
        tokio::time::sleep(duration).await;
    }
}

pub(super) fn broken_connection() -> BoxError {
    io::Error::new(io::ErrorKind::ConnectionReset, "connection reset by peer").into()
}

fn refusal(api: Api, status: StatusCode) -> Response<Bytes> {
    let text = status.canonical_reason().unwrap_or("Error");
    let body = match api {
        Api::Cloud => json!({ "detail": format!("{text}.") }),
        Api::Kubernetes => watch::failure_status(status, text),
    };
    let mut reply = answer(status, "application/json", body.to_string().into());
    if status == StatusCode::TOO_MANY_REQUESTS {
        reply.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(2));
    }
    reply
}

/// With the headers of RFC 9110 and of the IETF's draft on rate limits, in which a reset is a number of seconds.
fn rate_limited(api: Api, left: Duration) -> Response<Bytes> {
    let seconds = HeaderValue::from(left.as_millis().div_ceil(1000) as u64);
    let mut reply = refusal(api, StatusCode::TOO_MANY_REQUESTS);
    let headers = reply.headers_mut();
    headers.insert(header::RETRY_AFTER, seconds.clone());
    headers.insert("ratelimit-limit", HeaderValue::from(3600));
    headers.insert("ratelimit-remaining", HeaderValue::from(0));
    headers.insert("ratelimit-reset", seconds);
    reply
}

fn answer(status: StatusCode, content_type: &'static str, body: Bytes) -> Response<Bytes> {
    let mut reply = Response::new(body);
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}
