//! One tower layer that stands between a process and any server, fake or real, and makes things go wrong.
//!
//! [`Faults`] holds what is armed for a whole run. A [`Link`] joins one start of one process to one API.

mod armed;
mod distort;
mod link;
mod pattern;
mod protobuf;
mod watch;

use std::fmt;
use std::time::Duration;

pub use armed::{FaultId, Faults};
pub use link::{Backend, BoxError, Latency, Link, Sent, Witness, backend};
pub use pattern::{PatternError, RequestPattern};
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, schemars::JsonSchema,
)]
#[serde(rename = "API", rename_all = "lowercase")]
pub enum Api {
    Cloud,
    Kubernetes,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub api: Api,
    pub trigger: Trigger,
    /// How many matches pass unharmed first.
    pub skip: u64,
    /// `None` is always.
    pub times: Option<u64>,
    pub chance: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum Trigger {
    Request {
        pattern: RequestPattern,
        effect: Effect,
    },
    /// Each watch of `resource` (a plural, such as `services`), open or future, is one match.
    Watch {
        resource: String,
        effect: WatchEffect,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Effect {
    /// Not applied; answered with this status.
    Status(#[serde(with = "http_serde::status_code")] http::StatusCode),
    LoseRequest,
    LoseReply,
    /// Applied, never answered.
    Hang,
    /// Applied; the reply is an HTML page.
    Garble,
    /// Applied at once; the reply is held.
    Delay(Duration),
    /// Held, then applied even if the client gave up.
    Late(Duration),
    CrashBefore,
    CrashAfter,
    /// Not applied; answered with a proxy's 404 page.
    Html404,
    /// Not applied. Every match is answered 429 until this long after the first.
    RateLimit(Duration),
    /// A read is answered 200, with something other than the truth.
    Distort(Distortion),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Distortion {
    /// A list has no items, and a single resource no fields.
    Empty,
    /// A list lacks one item, and a single resource one field.
    Omit,
    /// The previous reply to the same request comes again.
    Stale,
    /// A list also holds a stranger's item, in which each field but the id is null.
    NullFields,
    /// The same, but the fields are left out.
    MissingFields,
}

impl Effect {
    pub const fn status(code: u16) -> Self {
        Self::Status(match http::StatusCode::from_u16(code) {
            Ok(status) => status,
            Err(_) => http::StatusCode::INTERNAL_SERVER_ERROR,
        })
    }

    /// All but the statuses. Those that take time take `by`.
    pub fn named(by: Duration) -> impl Iterator<Item = Self> {
        use Effect::*;
        let plain = [
            LoseRequest,
            LoseReply,
            Hang,
            Garble,
            Delay(by),
            Late(by),
            CrashBefore,
            CrashAfter,
            Html404,
            RateLimit(by),
        ];
        plain.into_iter().chain(Distortion::ALL.map(Distort))
    }

    pub fn duration(self) -> Option<Duration> {
        if let Self::Delay(by) | Self::Late(by) | Self::RateLimit(by) = self { Some(by) } else { None }
    }
}

impl WatchEffect {
    pub fn named(by: Duration) -> impl Iterator<Item = Self> {
        [Self::Lag(by), Self::Drop, Self::Expire, Self::Silent].into_iter()
    }

    pub fn duration(self) -> Option<Duration> {
        if let Self::Lag(by) = self { Some(by) } else { None }
    }
}

impl Distortion {
    pub const ALL: [Self; 5] = [Self::Empty, Self::Omit, Self::Stale, Self::NullFields, Self::MissingFields];

    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Omit => "omit",
            Self::Stale => "stale",
            Self::NullFields => "null-fields",
            Self::MissingFields => "missing-fields",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum WatchEffect {
    Lag(Duration),
    Drop,
    Expire,
    /// The connection stays open and carries nothing, not even its end.
    Silent,
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cloud => "cloud",
            Self::Kubernetes => "kubernetes",
        })
    }
}

/// The name that a scenario file uses, without any duration.
impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Status(status) => status.as_str(),
            Self::LoseRequest => "lose-request",
            Self::LoseReply => "lose-reply",
            Self::Hang => "hang",
            Self::Garble => "garble",
            Self::Delay(_) => "delay",
            Self::Late(_) => "late",
            Self::CrashBefore => "crash-before",
            Self::CrashAfter => "crash-after",
            Self::Html404 => "html-404",
            Self::RateLimit(_) => "rate-limit",
            Self::Distort(distortion) => distortion.name(),
        })
    }
}

impl fmt::Display for WatchEffect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lag(_) => "lag",
            Self::Drop => "drop",
            Self::Expire => "expire",
            Self::Silent => "silent",
        })
    }
}
