//! Watches: a response body that streams changes until its time is up.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::StatusCode;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::form::Form;
use super::query::Query;
use super::respond;
use crate::kubernetes::ApiServer;
use crate::kubernetes::cluster::{Cluster, as_served};
use crate::kubernetes::error::{ApiError, Result};
use crate::kubernetes::kinds::Kind;
use crate::kubernetes::selector::Filter;
use crate::kubernetes::store::{Store, Stored, WatchEvent, scan};

const TIMEOUT_DEFAULT: Duration = Duration::from_secs(30 * 60);
const TIMEOUT_MAX: Duration = Duration::from_secs(365 * 24 * 60 * 60);
const BOOKMARK_PERIOD: Duration = Duration::from_secs(60);
/// The last bookmark comes this long before the watch ends, so that the client resumes from a fresh version.
const LAST_BOOKMARK_LEAD: Duration = Duration::from_secs(2);

pub fn start(
    server: &ApiServer,
    cluster: &mut Cluster,
    kind: &Arc<Kind>,
    filter: Filter,
    query: &Query,
    form: Form,
) -> Result<Response> {
    let timeout = query.number("timeoutSeconds")?.filter(|seconds| *seconds > 0);
    let timeout = timeout.map_or(TIMEOUT_DEFAULT, Duration::from_secs).min(TIMEOUT_MAX);
    let from = query.number("resourceVersion")?.filter(|revision| *revision > 0);
    let bookmarks = query.flag("allowWatchBookmarks") == Some(true);
    let initial = query.flag("sendInitialEvents");
    if query.get("resourceVersionMatch") != initial.map(|_| "NotOlderThan") {
        let why =
            "a watch takes sendInitialEvents and resourceVersionMatch=NotOlderThan together, or neither";
        return Err(ApiError::unprocessable(why));
    }

    let mut backlog = match backlog(&cluster.store, kind, &filter, from, initial) {
        Ok(events) => events,
        // Clients list again only if the error arrives as an event.
        Err(error) => {
            return Ok(respond(StatusCode::OK, frame("ERROR", error.status().to_string().as_bytes())));
        }
    };
    if initial == Some(true) && bookmarks {
        backlog.push(bookmark(kind, cluster.store.revision(), true));
    }
    let mut watch = Watch {
        server: server.clone(),
        kind: kind.clone(),
        backlog: backlog.into(),
        events: cluster.store.subscribe(&kind.resource, filter),
        deadline: Instant::now() + timeout,
        next_bookmark: None,
    };
    if bookmarks {
        watch.schedule_bookmark();
    }
    let frames = futures::stream::unfold(watch, move |mut watch| async move {
        let event = watch.next().await?;
        let form = if event.action == "BOOKMARK" { Form::Objects } else { form };
        let frame = frame(event.action, &form.encode(&watch.kind, &as_served(&watch.kind, &event.object)));
        Some((Ok::<_, Infallible>(frame), watch))
    });
    Ok(respond(StatusCode::OK, Body::from_stream(frames)))
}

/// The events that come before the live ones.
fn backlog(
    store: &Store,
    kind: &Kind,
    filter: &Filter,
    from: Option<u64>,
    initial: Option<bool>,
) -> Result<Vec<WatchEvent>> {
    match from {
        Some(asked) if asked > store.revision() => Err(ApiError::version_too_new(asked, store.revision())),
        _ if initial.unwrap_or(from.is_none()) => {
            Ok(scan(store.objects(&kind.resource), &filter.namespace, "")
                .filter(|(_, stored)| filter.matches(&stored.object))
                .map(|(_, stored)| WatchEvent { action: "ADDED", object: stored.clone() })
                .collect())
        }
        Some(revision) => store.events_after(&kind.resource, revision, filter),
        None => Ok(Vec::new()),
    }
}

struct Watch {
    server: ApiServer,
    kind: Arc<Kind>,
    backlog: VecDeque<WatchEvent>,
    events: mpsc::Receiver<WatchEvent>,
    deadline: Instant,
    next_bookmark: Option<Instant>,
}

impl Watch {
    async fn next(&mut self) -> Option<WatchEvent> {
        if let Some(event) = self.backlog.pop_front() {
            return Some(event);
        }
        if Instant::now() >= self.deadline {
            return None;
        }
        match timeout_at(self.next_bookmark.unwrap_or(self.deadline), self.events.recv()).await {
            Ok(event) => event,
            Err(_) => self.next_bookmark.and_then(|_| self.bookmark_or_pending_event()),
        }
    }

    /// A bookmark must not overtake an event. Holding the lock keeps new ones from arriving meanwhile.
    fn bookmark_or_pending_event(&mut self) -> Option<WatchEvent> {
        let cluster = self.server.lock();
        match self.events.try_recv() {
            Ok(event) => return Some(event),
            Err(mpsc::error::TryRecvError::Disconnected) => return None,
            Err(mpsc::error::TryRecvError::Empty) => {}
        }
        let revision = cluster.store.revision();
        drop(cluster);
        self.schedule_bookmark();
        Some(bookmark(&self.kind, revision, false))
    }

    fn schedule_bookmark(&mut self) {
        let now = Instant::now();
        let last = self.deadline.checked_sub(LAST_BOOKMARK_LEAD).filter(|last| *last > now);
        self.next_bookmark = last.map(|last| last.min(now + BOOKMARK_PERIOD));
    }
}

fn bookmark(kind: &Kind, revision: u64, ends_initial_events: bool) -> WatchEvent {
    let mut metadata = json!({"resourceVersion": revision.to_string()});
    if ends_initial_events {
        metadata["annotations"] = json!({"k8s.io/initial-events-end": "true"});
    }
    let object = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata});
    WatchEvent { action: "BOOKMARK", object: Stored::new(object) }
}

fn frame(action: &str, object: &[u8]) -> Bytes {
    [br#"{"type":""#, action.as_bytes(), br#"","object":"#, object, b"}\n"].concat().into()
}
