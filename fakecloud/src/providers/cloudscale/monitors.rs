//! Health monitors. `health` works out what they find.

use axum::response::Response;
use serde::Serialize;
use uuid::Uuid;

use super::call::{Call, no_content};
use super::error::{ApiError, Result};
use super::fields::{self, Fields, Object};
use super::health::Baseline;
use super::http_check::HttpCheck;
use super::resource::{Meta, Resource, View};
use super::state::State;
use crate::model::cloud::{Actor, Protocol};
use crate::model::later::Later;
use crate::model::layout::HealthCheck;
use crate::model::network::Answer;

const TYPES: &[&str] = &["ping", "tcp", "http", "https", "tls-hello", "udp-connect"];
/// These limits are OpenStack Octavia's, which cloudscale's load balancers resemble. They are inferred.
const THRESHOLD_MAX: u32 = 10;
const UDP_DELAY_MIN: u32 = 3;
/// The two fields that a PATCH may not change, then those that it may.
const FIELDS: &[&str] =
    &["pool", "type", "delay_s", "timeout_s", "up_threshold", "down_threshold", "http", "tags"];

#[derive(Serialize)]
pub struct Monitor {
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(flatten)]
    pub timing: Timing,
    http: Option<HttpCheck>,
    #[serde(skip)]
    pub meta: Meta,
    #[serde(skip)]
    pub pool: Uuid,
}

#[derive(Clone, Copy, Serialize)]
pub struct Timing {
    pub delay_s: u32,
    timeout_s: u32,
    pub up_threshold: u32,
    pub down_threshold: u32,
}

impl Timing {
    const DEFAULT: Self = Self { delay_s: 2, timeout_s: 1, up_threshold: 2, down_threshold: 3 };

    fn with(mut self, body: Fields, kind: &str) -> Result<Self> {
        body.assign("delay_s", fields::positive, &mut self.delay_s)?;
        body.assign("timeout_s", fields::positive, &mut self.timeout_s)?;
        body.assign("up_threshold", fields::between(1, THRESHOLD_MAX), &mut self.up_threshold)?;
        body.assign("down_threshold", fields::between(1, THRESHOLD_MAX), &mut self.down_threshold)?;
        if kind == "udp-connect" && self.delay_s < UDP_DELAY_MIN {
            return Err(ApiError::field(
                "delay_s",
                format!("The type udp-connect needs at least {UDP_DELAY_MIN}."),
            ));
        }
        Ok(self)
    }
}

impl Monitor {
    pub fn transport(&self) -> Protocol {
        if self.kind == "udp-connect" { Protocol::Udp } else { Protocol::Tcp }
    }

    /// `None` for the types that a proxy cannot run against a plain listener.
    pub fn as_check(&self) -> Option<HealthCheck> {
        matches!(self.kind, "tcp" | "http").then(|| HealthCheck {
            interval_seconds: self.timing.delay_s,
            timeout_seconds: self.timing.timeout_s,
            rise: self.timing.up_threshold,
            fall: self.timing.down_threshold,
            http: self.http.as_ref().map(HttpCheck::as_request),
        })
    }

    /// Whether a probe that gets this answer succeeds. Pods are taken to speak whatever they are probed with.
    pub fn accepts(&self, answer: Answer) -> bool {
        let expects = |status| self.http.as_ref().is_none_or(|http| http.expects(status));
        match answer {
            Answer::Silent => false,
            Answer::Refused => self.kind == "ping",
            Answer::Served => expects(200),
            Answer::Health(status) => !matches!(self.kind, "https" | "tls-hello") && expects(status),
        }
    }
}

impl Resource for Monitor {
    const COLLECTION: &'static str = "health-monitors";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State, origin: &str) -> impl Serialize {
        View::new(self, origin, state.pools[self.pool].as_parent(state, origin))
    }
}

pub fn list(state: &State, call: &Call) -> Result<Response> {
    call.list(state, state.monitors.iter())
}

pub fn get(state: &State, call: &Call) -> Result<Response> {
    call.show(state, state.monitors.readable(call.id(0)?)?)
}

pub fn create(state: &mut State, call: &Call) -> Result<Response> {
    let body = call.fields(FIELDS)?;
    let pool = body.required("pool", fields::reference(|id| state.pools.live(id)))?;
    let kind = body.required("type", fields::one_of(TYPES))?;
    if kind == "udp-connect" && pool.transport() != Protocol::Udp {
        return Err(ApiError::field("type", "The type udp-connect needs a UDP pool."));
    }
    let timing = Timing::DEFAULT.with(body, kind)?;
    let defaults = matches!(kind, "http" | "https").then(HttpCheck::default);
    let http = merge_http(body, defaults, HttpCheck::with)?;
    if pool.monitor.is_some() {
        return Err(ApiError::field("pool", "A health monitor already exists for this pool."));
    }

    let pool = pool.meta.uuid;
    let meta = state.new_meta("/v1/load-balancers/health-monitors", body.tags()?);
    let id = state.monitors.insert(Monitor { kind, timing, http, meta, pool });
    state.pools[pool].monitor = Some(id);
    for member in &mut state.pools[pool].members {
        member.baseline = Baseline::unprobed();
    }
    state.pool_written(pool);
    call.created(state, &state.monitors[id])
}

pub fn update(state: &mut State, call: &Call) -> Result<Response> {
    let id = call.id(0)?;
    let monitor = state.monitors.writable(id)?;
    let patch = call.patch(&FIELDS[2..])?;
    let timing = monitor.timing.with(patch, monitor.kind)?;
    let http = merge_http(patch, monitor.http.clone(), |http, options| http.patched(options))?;
    patch.assign("tags", fields::tags, &mut monitor.meta.tags)?;

    let pool = monitor.pool;
    state.keep_member_statuses(pool);
    let monitor = &mut state.monitors[id];
    (monitor.timing, monitor.http) = (timing, http);
    state.pool_written(pool);
    call.patched(state, &state.monitors[id], patch)
}

pub fn delete(state: &mut State, call: &Call) -> Result<Response> {
    let (id, actor) = (call.id(0)?, call.actor);
    state.monitors.writable(id)?.meta.deleting = true;
    state.pool_written(state.monitors[id].pool);
    state.after(state.settings.delete_lag, move |state| state.remove_monitor(id, actor));
    no_content()
}

/// Applies the body's `http` options. A type of monitor that has none accepts only an empty object.
fn merge_http(
    body: Fields,
    current: Option<HttpCheck>,
    merge: impl FnOnce(HttpCheck, &Object) -> Result<HttpCheck>,
) -> Result<Option<HttpCheck>> {
    let options = body.optional("http", fields::object)?.filter(|options| !options.is_empty());
    match (current, options) {
        (current, None) => Ok(current),
        (None, Some(_)) => Err(ApiError::field("http", "Only the types http and https take these options.")),
        (Some(current), Some(options)) => {
            merge(current, options).map(Some).map_err(|error| ApiError::field("http", error.to_string()))
        }
    }
}

impl State {
    pub fn remove_monitor(&mut self, id: Uuid, actor: Actor) {
        let Some(monitor) = self.monitors.remove(id) else { return };
        self.pools[monitor.pool].monitor = None;
        self.announce_gone(&monitor, actor);
    }
}
