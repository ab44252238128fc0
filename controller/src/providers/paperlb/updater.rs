//! The client of HTTP updaters. They can be told about a backend, but never asked.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::FutureExt;
use http::header::{AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{Method, Request, Uri};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower::ServiceExt;
use url::{Position, Url};

use super::pacer::Turn;
use crate::runtime::gate::{Gate, Unanswered, excerpt};
use crate::runtime::host::{Clock, HttpService};
use crate::runtime::lock::Lock;
use crate::runtime::metrics::Metrics;
use crate::runtime::rest::AGENT;

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_IN_FLIGHT: usize = 50;
/// A shorter value of a query would match ordinary words.
const SECRET_CHARS_MIN: usize = 4;
/// The one route that metrics name, as the real paths are the users' choice.
const ROUTE: &str = "updater";

/// It quotes nothing: a URL may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the updater URL is not an http:// or https:// URL")]
pub struct BadUrl;

/// An updater's URL. URLs that differ only in credentials or query are equal, and neither is ever displayed.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Updater {
    url: Arc<Url>,
    name: Arc<str>,
}

impl Updater {
    pub fn parse(text: &str) -> Result<Self, BadUrl> {
        let url =
            Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(BadUrl)?;
        let name = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath]);
        let updater = Self { url: url.into(), name: name.into() };
        updater.target().parse::<Uri>().map(|_| updater).map_err(|_| BadUrl)
    }

    /// Whether credentials and query are the same too.
    pub(super) fn is_identical(&self, other: &Self) -> bool {
        self.url == other.url
    }

    pub(super) fn has_secret(&self) -> bool {
        self.url.as_str() != &*self.name
    }

    /// Without credentials, query and fragment.
    pub(super) fn public(&self) -> Self {
        if self.has_secret() { Self::parse(&self.name).ok() } else { None }.unwrap_or_else(|| self.clone())
    }

    fn target(&self) -> String {
        [&self.name, &self.url[Position::AfterPath..Position::AfterQuery]].concat()
    }

    fn authorization(&self) -> Option<String> {
        let (user, password) = (self.url.username(), self.url.password());
        (!user.is_empty() || password.is_some()).then(|| {
            let pair: Vec<u8> = percent_decode_str(&format!("{user}:{}", password.unwrap_or(""))).collect();
            format!("Basic {}", BASE64_STANDARD.encode(pair))
        })
    }

    /// An error page may quote the request.
    fn without_secrets(&self, text: String) -> String {
        let query = self.url.query().into_iter();
        let values =
            query.clone().flat_map(|query| query.split('&')).filter_map(|pair| pair.split('=').nth(1));
        // With no password, the user's name is the token.
        let login = self.url.password().unwrap_or(self.url.username());
        let in_url = query.chain([login]).chain(values.filter(|value| value.len() >= SECRET_CHARS_MIN));
        let encoded = self.authorization().and_then(|header| Some(header.split_once(' ')?.1.to_owned()));
        let spellings =
            in_url.flat_map(|secret| [secret.into(), percent_decode_str(secret).decode_utf8_lossy()]);
        let secrets = self.authorization().into_iter().chain(encoded).chain(spellings.map(Cow::into_owned));
        secrets
            .filter(|secret| !secret.is_empty())
            .fold(text, |text, secret| text.replace(&secret, "[secret]"))
    }
}

impl TryFrom<String> for Updater {
    type Error = BadUrl;

    fn try_from(text: String) -> Result<Self, BadUrl> {
        Self::parse(&text)
    }
}

impl From<Updater> for String {
    fn from(updater: Updater) -> Self {
        updater.url.as_str().into()
    }
}

impl PartialEq for Updater {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Updater {}

impl PartialOrd for Updater {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Updater {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name.cmp(&other.name)
    }
}

impl fmt::Display for Updater {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Updater {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    Tcp,
    Udp,
}

impl Protocol {
    pub(super) fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_uppercase().as_str() {
            "" | "TCP" => Some(Self::Tcp),
            "UDP" => Some(Self::Udp),
            _ => None,
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Tcp { "TCP" } else { "UDP" })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Server {
    /// An IPv6 address is in brackets, as the updater appends `:port`.
    pub host: Arc<str>,
    pub port: u16,
}

#[derive(Debug, thiserror::Error)]
#[error("updater {method} {updater}: {cause}")]
pub struct Error {
    method: Method,
    updater: Updater,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Unanswered(Unanswered),
    #[error("status {code}: {detail}")]
    Status { code: u16, detail: String },
}

pub struct Client {
    http: HttpService,
    clock: Clock,
    metrics: Metrics,
    /// One for each updater, so that a slow one holds up no other.
    gates: Lock<BTreeMap<Arc<str>, Arc<Gate>>>,
}

impl Client {
    pub fn new(http: HttpService, clock: Clock, metrics: Metrics) -> Self {
        Self { http, clock, metrics, gates: Lock::default() }
    }

    /// Creates or replaces the backend `name`.
    pub async fn push(
        &self,
        updater: &Updater,
        name: &str,
        (port, protocol): (u16, Protocol),
        servers: &[Server],
        turn: Option<Turn>,
    ) -> Result<(), Error> {
        // Zero leaves the timeouts to the updater.
        let body = json!({
            "backendName": name,
            "lbPort": port,
            "lbProtocol": protocol,
            "upstreamServers": servers,
            "proxyTimeoutSeconds": 0,
            "proxyConnectTimeoutSeconds": 0,
        });
        self.send(Method::POST, updater, body.to_string(), turn).await
    }

    /// An updater answers 200 for a backend that it lacks, so a 404 means a wrong URL.
    pub async fn delete(&self, updater: &Updater, name: &str, turn: Option<Turn>) -> Result<(), Error> {
        self.send(Method::DELETE, updater, json!({"backendName": name}).to_string(), turn).await
    }

    async fn send(
        &self,
        method: Method,
        updater: &Updater,
        body: String,
        turn: Option<Turn>,
    ) -> Result<(), Error> {
        let mut request = Request::builder()
            .method(&method)
            .uri(updater.target())
            .header(CONTENT_TYPE, "application/json")
            .header(USER_AGENT, AGENT);
        if let Some(authorization) = updater.authorization() {
            request = request.header(AUTHORIZATION, authorization);
        }
        let exchange = async { self.http.clone().oneshot(request.body(Bytes::from(body))?).boxed().await };
        // The turn is spent behind the gate, or all who wait there for a pause to end would set off together.
        let exchange = async {
            match turn {
                Some(turn) => turn.spend(exchange).await,
                None => exchange.await,
            }
        };
        let (reply, took) = self.gate(updater).pass(ROUTE, exchange).await;
        self.metrics.provider_request(&method, ROUTE, reply.as_ref().ok().map(|r| r.status().as_u16()), took);
        let cause = match reply {
            Ok(reply) if reply.status().is_success() => return Ok(()),
            Ok(reply) => {
                Cause::Status { code: reply.status().as_u16(), detail: detail(updater, reply.body()) }
            }
            Err(Unanswered::Transport(text)) => {
                Cause::Unanswered(Unanswered::Transport(updater.without_secrets(text)))
            }
            Err(error) => Cause::Unanswered(error),
        };
        Err(Error { method, updater: updater.clone(), cause })
    }

    fn gate(&self, updater: &Updater) -> Arc<Gate> {
        let open = || Arc::new(Gate::new(MOST_IN_FLIGHT, TIMEOUT, self.clock.clone()));
        self.gates.lock().entry(updater.name.clone()).or_insert_with(open).clone()
    }
}

fn detail(updater: &Updater, body: &[u8]) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let text = json["err"].as_str().map_or_else(|| String::from_utf8_lossy(body).into_owned(), String::from);
    excerpt(&updater.without_secrets(text))
}
