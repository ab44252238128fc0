//! Faults on a Kubernetes watch that is already streaming.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use bytes::{Bytes, BytesMut};
use futures::{StreamExt, stream};
use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::link::broken_connection;
use super::{Api, BoxError, FaultId, Link, WatchEffect};

pub(super) fn watched_resource(api: Api, request: &Parts) -> Option<String> {
    let is_watch = request.uri.query()?.split('&').any(|pair| matches!(pair, "watch=true" | "watch=1"));
    let resource = request.uri.path().rsplit('/').next()?;
    (is_watch && api == Api::Kubernetes && request.method == Method::GET).then(|| resource.to_owned())
}

pub(super) fn failure_status(status: StatusCode, message: &str) -> Value {
    let reason = match status.as_u16() {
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
    };
    json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {},
        "status": "Failure", "message": message, "reason": reason, "code": status.as_u16(),
    })
}

/// The server's events as the process gets to see them.
pub(super) fn relay(link: Link, resource: String, events: Body) -> Body {
    let (client, mut delivered) = mpsc::unbounded_channel();
    let relay = Relay {
        link,
        resource,
        client,
        met: None,
        lag: None,
        partial_line: BytesMut::new(),
        waiting: VecDeque::new(),
    };
    tokio::spawn(relay.run(events.into_data_stream()));
    Body::from_stream(stream::poll_fn(move |context| delivered.poll_recv(context)))
}

struct Relay {
    link: Link,
    resource: String,
    client: mpsc::UnboundedSender<Result<Bytes, BoxError>>,
    met: Option<FaultId>,
    lag: Option<(FaultId, Duration)>,
    /// Only whole events go out, so that an error can be put between any two.
    partial_line: BytesMut,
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
            let next_due = self.deliver_what_is_due();
            if !server_is_open && next_due.is_none() {
                return;
            }
            tokio::select! { biased;
                () = self.client.closed() => return,
                () = faults_changed => {}
                chunk = events.next(), if server_is_open => match chunk {
                    Some(Ok(chunk)) => self.receive(chunk),
                    Some(Err(_)) | None => server_is_open = false,
                },
                () = sleep_until(next_due.unwrap_or_else(Instant::now)), if next_due.is_some() => {}
            }
        }
    }

    /// Returns how the stream ends, if a fault ends it.
    fn meet_faults(&mut self) -> Option<Result<Bytes, BoxError>> {
        self.lag = self.lag.filter(|(id, _)| self.link.faults.is_armed(*id));
        while let Some((id, effect)) = self.link.faults.meet_watch(&self.resource, &mut self.met) {
            self.link.witness.watch_harmed(&self.resource, effect);
            match effect {
                WatchEffect::Lag(by) => self.lag = Some((id, by)),
                WatchEffect::Drop => return Some(Err(broken_connection())),
                WatchEffect::Expire => {
                    let status = failure_status(StatusCode::GONE, "too old resource version");
                    return Some(Ok(format!("{}\n", json!({ "type": "ERROR", "object": status })).into()));
                }
            }
        }
        None
    }

    fn receive(&mut self, chunk: Bytes) {
        let lines = if self.partial_line.is_empty() && chunk.ends_with(b"\n") {
            chunk
        } else {
            self.partial_line.extend_from_slice(&chunk);
            let Some(end) = self.partial_line.iter().rposition(|byte| *byte == b'\n') else { return };
            self.partial_line.split_to(end + 1).freeze()
        };
        self.waiting.push_back((Instant::now(), lines));
    }

    /// Returns when the next event is due.
    fn deliver_what_is_due(&mut self) -> Option<Instant> {
        let lag = self.lag.map_or(Duration::ZERO, |(_, by)| by);
        let now = Instant::now();
        while let Some((_, lines)) = self.waiting.pop_front_if(|(came, _)| *came + lag <= now) {
            let _ = self.client.send(Ok(lines));
        }
        self.waiting.front().map(|(came, _)| *came + lag)
    }
}
