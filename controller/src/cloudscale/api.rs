//! The HTTP client. It builds every URL from the base URL and never follows an `href`, so the token goes nowhere else.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tower::ServiceExt;
use url::Url;
use uuid::Uuid;

use crate::host::{Clock, HttpService};
use crate::runtime::gate::{Gate, Unanswered, excerpt};
use crate::runtime::metrics::Metrics;

const TOKEN: &str = "CLOUDSCALE_ACCESS_TOKEN";
const URL: &str = "CLOUDSCALE_API_URL";
const TIMEOUT: &str = "CLOUDSCALE_API_TIMEOUT";
const DEFAULT_URL: &str = "https://api.cloudscale.ch/";
const DEFAULT_TIMEOUT_S: u32 = 20;
const IN_FLIGHT: usize = 64;

/// These quote no value: a URL may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error("{TOKEN} is not set")]
    NoToken,
    #[error("{TOKEN} holds characters that no token has")]
    BadToken,
    #[error("{URL} must be an http or https URL without user, query or fragment")]
    BadUrl,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("cloudscale {method} {path}: {cause}")]
pub struct Error {
    method: Method,
    path: String,
    cause: Cause,
}

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Unanswered(String),
    #[error("status {}: {detail}", status.as_u16())]
    Status { status: StatusCode, detail: String },
    #[error("unreadable reply: {0}")]
    Unreadable(String),
}

impl Error {
    /// Whether the API found the request invalid, and so did nothing.
    pub fn is_refusal(&self) -> bool {
        matches!(self.cause, Cause::Status { status: StatusCode::BAD_REQUEST, .. })
    }

    fn is_not_found(&self) -> bool {
        matches!(self.cause, Cause::Status { status: StatusCode::NOT_FOUND, .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Balancers,
    Pools,
    /// Of this pool.
    Members(Uuid),
    Listeners,
    Monitors,
    FloatingIps,
    Servers,
}

impl Collection {
    /// The routes of the collection and of one item, as metrics name them.
    fn routes(self) -> (&'static str, &'static str) {
        match self {
            Self::Balancers => ("/v1/load-balancers", "/v1/load-balancers/*"),
            Self::Pools => ("/v1/load-balancers/pools", "/v1/load-balancers/pools/*"),
            Self::Members(_) => {
                ("/v1/load-balancers/pools/*/members", "/v1/load-balancers/pools/*/members/*")
            }
            Self::Listeners => ("/v1/load-balancers/listeners", "/v1/load-balancers/listeners/*"),
            Self::Monitors => ("/v1/load-balancers/health-monitors", "/v1/load-balancers/health-monitors/*"),
            Self::FloatingIps => ("/v1/floating-ips", "/v1/floating-ips/*"),
            Self::Servers => ("/v1/servers", "/v1/servers/*"),
        }
    }

    fn whole(self) -> Target {
        let route = self.routes().0;
        match self {
            Self::Members(pool) => Target { route, path: route.replace('*', &pool.to_string()) },
            _ => Target { route, path: route.into() },
        }
    }

    fn item(self, id: impl Display) -> Target {
        Target { route: self.routes().1, path: format!("{}/{id}", self.whole().path) }
    }
}

struct Target {
    route: &'static str,
    path: String,
}

pub struct Api {
    http: HttpService,
    gate: Gate,
    metrics: Metrics,
    /// Everything before `/v1`.
    base: String,
    token: SecretString,
    authorization: HeaderValue,
}

impl Api {
    pub fn new(
        env: &BTreeMap<String, String>,
        http: HttpService,
        clock: Clock,
        metrics: Metrics,
    ) -> Result<Self, ConfigError> {
        let variable = |name| env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        let token = variable(TOKEN).ok_or(ConfigError::NoToken)?;
        let header = HeaderValue::try_from(format!("Bearer {token}"));
        let mut authorization = header.map_err(|_| ConfigError::BadToken)?;
        authorization.set_sensitive(true);
        let seconds =
            variable(TIMEOUT).and_then(|text| text.parse::<u32>().ok()).filter(|seconds| *seconds > 0);
        let timeout = Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_S).into());
        let base = base(variable(URL).unwrap_or(DEFAULT_URL)).ok_or(ConfigError::BadUrl)?;
        let gate = Gate::new(IN_FLIGHT, timeout, clock);
        Ok(Self { http, gate, metrics, base, token: token.into(), authorization })
    }

    pub async fn list<T: DeserializeOwned>(&self, collection: Collection) -> Result<Vec<T>, Error> {
        self.send(Method::GET, collection.whole(), None, decode).await
    }

    /// `false` only for a 404.
    pub async fn exists(&self, collection: Collection, id: Uuid) -> Result<bool, Error> {
        match self.send(Method::GET, collection.item(id), None, decode::<IgnoredAny>).await {
            Err(error) if error.is_not_found() => Ok(false),
            other => other.map(|_| true),
        }
    }

    pub async fn create<T: DeserializeOwned>(
        &self,
        collection: Collection,
        body: &Value,
    ) -> Result<T, Error> {
        self.send(Method::POST, collection.whole(), Some(body), decode).await
    }

    /// The API takes one attribute at a time.
    pub async fn patch(
        &self,
        collection: Collection,
        id: impl Display,
        attribute: &str,
        value: &Value,
    ) -> Result<(), Error> {
        let body = serde_json::json!({attribute: value});
        self.send(Method::PATCH, collection.item(id), Some(&body), acknowledged).await
    }

    /// What is gone already counts as deleted. Either way it may still be listed for a while.
    pub async fn delete(&self, collection: Collection, id: Uuid) -> Result<(), Error> {
        match self.send(Method::DELETE, collection.item(id), None, acknowledged).await {
            Err(error) if error.is_not_found() => Ok(()),
            other => other,
        }
    }

    async fn send<T>(
        &self,
        method: Method,
        Target { route, path }: Target,
        body: Option<&Value>,
        read: fn(&Response<Bytes>) -> serde_json::Result<T>,
    ) -> Result<T, Error> {
        let request = Request::builder()
            .method(&method)
            .uri(format!("{}{path}", self.base))
            .header(AUTHORIZATION, &self.authorization)
            .header(ACCEPT, HeaderValue::from_static("application/json"))
            .header(CONTENT_TYPE, HeaderValue::from_static("application/json"))
            .header(
                USER_AGENT,
                HeaderValue::from_static(concat!("lbsim-controller/", env!("CARGO_PKG_VERSION"))),
            )
            .body(body.map(|body| Bytes::from(body.to_string())).unwrap_or_default());
        let (reply, took) = match request {
            Ok(request) => self.gate.pass(self.http.clone().oneshot(request).boxed()).await,
            Err(error) => (Err(Unanswered::Transport(error.to_string())), Duration::ZERO),
        };
        let status = reply.as_ref().ok().map(|reply| reply.status().as_u16());
        self.metrics.provider_request(&method, route, status, took);
        let outcome = match reply {
            Ok(reply) if reply.status().is_success() => {
                read(&reply).map_err(|error| Cause::Unreadable(self.quote(&error.to_string())))
            }
            Ok(reply) => {
                Err(Cause::Status { status: reply.status(), detail: self.quote(&detail(reply.body())) })
            }
            Err(error) => Err(Cause::Unanswered(self.quote(&error.to_string()))),
        };
        outcome.map_err(|cause| Error { method, path, cause })
    }

    /// Servers and proxies sometimes echo the request.
    fn quote(&self, text: &str) -> String {
        excerpt(&text.replace(self.token.expose_secret(), "[token]"))
    }
}

/// Takes the URL with or without its `/v1`, as the provider's clients differ in that.
fn base(text: &str) -> Option<String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let has_user = !url.username().is_empty() || url.password().is_some();
    let base = url.as_str().trim_end_matches('/');
    let base = base.strip_suffix("/v1").filter(|_| url.path() != "/").unwrap_or(base);
    (!has_user && url.query().is_none() && url.fragment().is_none()).then(|| base.into())
}

fn decode<T: DeserializeOwned>(reply: &Response<Bytes>) -> serde_json::Result<T> {
    serde_json::from_slice(reply.body())
}

/// A page from some proxy is not the API's word, whatever its status.
fn acknowledged(reply: &Response<Bytes>) -> serde_json::Result<()> {
    if reply.body().is_empty() { Ok(()) } else { decode::<IgnoredAny>(reply).map(drop) }
}

fn detail(body: &[u8]) -> String {
    match serde_json::from_slice::<Value>(body) {
        Ok(json) => json["detail"].as_str().map_or_else(|| json.to_string(), String::from),
        Err(_) => String::from_utf8_lossy(body).into(),
    }
}
