//! Faults on a Kubernetes watch that is already streaming.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use bytes::{Bytes, BytesMut};
use futures::{StreamExt, stream};
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::link::broken_connection;
use super::{Api, BoxError, FaultId, Link, WatchEffect, protobuf};

/// The annotation on the bookmark that ends a watch-list's initial events. Both encodings spell it out.
const INITIAL_EVENTS_END: &[u8] = b"k8s.io/initial-events-end";

pub(super) struct Watch {
    resource: String,
    /// The initial events of a watch-list stand for a list, so faults on watches spare them.
    is_listing: bool,
}

impl Watch {
    pub fn asked_by(api: Api, request: &Parts) -> Option<Self> {
        let is_set = |name: &str| {
            form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes())
                .any(|(key, value)| key == name && value != "0" && !value.eq_ignore_ascii_case("false"))
        };
        let resource = request.uri.path().rsplit('/').next()?;
        (api == Api::Kubernetes && request.method == Method::GET && is_set("watch"))
            .then(|| Self { resource: resource.into(), is_listing: is_set("sendInitialEvents") })
    }

    /// The server's events as the process gets to see them.
    pub fn relay(self, link: Link, reply: &HeaderMap, events: Body) -> Body {
        let (client, mut delivered) = mpsc::unbounded_channel();
        let relay = Relay {
            link,
            watch: self,
            encoding: if protobuf::is_content_of(reply) { Encoding::Protobuf } else { Encoding::Json },
            client,
            met: None,
            lag: None,
            silence: None,
            partial_event: BytesMut::new(),
            waiting: VecDeque::new(),
        };
        tokio::spawn(relay.run(events.into_data_stream()));
        Body::from_stream(stream::poll_fn(move |context| delivered.poll_recv(context)))
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    Json,
    Protobuf,
}

impl Encoding {
    /// The length of the event that `stream` starts with, once all of it is there.
    fn event_length(self, stream: &[u8]) -> Option<usize> {
        match self {
            Self::Json => stream.iter().position(|byte| *byte == b'\n').map(|end| end + 1),
            Self::Protobuf => protobuf::frame_length(stream),
        }
    }

    fn expiry(self) -> Bytes {
        let (status, message) = (StatusCode::GONE, "too old resource version");
        match self {
            Self::Json => {
                format!("{}\n", json!({ "type": "ERROR", "object": failure_status(status, message) })).into()
            }
            Self::Protobuf => protobuf::error_frame(status, reason(status), message),
        }
    }
}

fn reason(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        409 => "Conflict",
        410 => "Expired",
        422 => "Invalid",
        429 => "TooManyRequests",
        500 => "InternalError",
        503 => "ServiceUnavailable",
        504 => "Timeout",
        _ => "",
    }
}

pub(super) fn failure_status(status: StatusCode, message: &str) -> Value {
    json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {},
        "status": "Failure", "message": message, "reason": reason(status), "code": status.as_u16(),
    })
}

struct Relay {
    link: Link,
    watch: Watch,
    encoding: Encoding,
    client: mpsc::UnboundedSender<Result<Bytes, BoxError>>,
    met: Option<FaultId>,
    lag: Option<(FaultId, Duration)>,
    silence: Option<FaultId>,
    /// Only whole events go out, so that an error can be put between any two.
    partial_event: BytesMut,
    /// Events with the time that each came from the server.
    waiting: VecDeque<(Instant, Bytes)>,
}

impl Relay {
    async fn run(mut self, mut events: BodyDataStream) {
        let changed = self.link.faults.changed.clone();
        let mut server_is_open = true;
        loop {
            let faults_changed = pin!(changed.notified());
            if !self.link.witness.is_alive() {
                return;
            }
            if let Some(last_words) = self.meet_faults() {
                let _ = self.client.send(last_words);
                return;
            }
            if self.silence.is_some() {
                self.waiting.clear();
            }
            let next_due = self.deliver_what_is_due();
            if !server_is_open && next_due.is_none() && self.silence.is_none() {
                return;
            }
            tokio::select! { biased;
                () = self.client.closed() => return,
                () = faults_changed => {}
                chunk = events.next(), if server_is_open => match chunk {
                    Some(Ok(chunk)) => self.receive(&chunk),
                    Some(Err(_)) | None => server_is_open = false,
                },
                () = sleep_until(next_due.unwrap_or_else(Instant::now)), if next_due.is_some() => {}
            }
        }
    }

    /// Returns how the stream ends, if a fault ends it.
    fn meet_faults(&mut self) -> Option<Result<Bytes, BoxError>> {
        if self.watch.is_listing {
            return None;
        }
        if let Some(id) = self.silence {
            return (!self.link.faults.is_armed(id)).then(|| Err(broken_connection()));
        }
        self.lag = self.lag.filter(|(id, _)| self.link.faults.is_armed(*id));
        while let Some((id, effect)) = self.link.faults.meet_watch(&self.watch.resource, &mut self.met) {
            self.link.witness.watch_harmed(&self.watch.resource, effect);
            match effect {
                WatchEffect::Lag(by) => self.lag = Some((id, by)),
                WatchEffect::Silent => {
                    self.silence = Some(id);
                    break;
                }
                WatchEffect::Drop => return Some(Err(broken_connection())),
                WatchEffect::Expire => return Some(Ok(self.encoding.expiry())),
            }
        }
        None
    }

    fn receive(&mut self, chunk: &[u8]) {
        self.partial_event.extend_from_slice(chunk);
        while let Some(length) = self.encoding.event_length(&self.partial_event) {
            let event = self.partial_event.split_to(length).freeze();
            if self.watch.is_listing {
                self.watch.is_listing =
                    !event.windows(INITIAL_EVENTS_END.len()).any(|part| part == INITIAL_EVENTS_END);
                let _ = self.client.send(Ok(event));
            } else {
                self.waiting.push_back((Instant::now(), event));
            }
        }
    }

    /// Returns when the next event is due.
    fn deliver_what_is_due(&mut self) -> Option<Instant> {
        let lag = self.lag.map_or(Duration::ZERO, |(_, by)| by);
        let now = Instant::now();
        while let Some((_, event)) = self.waiting.pop_front_if(|(came, _)| *came + lag <= now) {
            let _ = self.client.send(Ok(event));
        }
        self.waiting.front().map(|(came, _)| *came + lag)
    }
}
