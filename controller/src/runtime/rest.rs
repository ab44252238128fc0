//! What the clients of providers' JSON APIs share. Every URL is built from the base URL, and no link in a reply is
//! followed, so a credential goes nowhere else.

use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tower::ServiceExt;
use url::Url;

use super::gate::{Gate, Unanswered, excerpt};
use super::metrics::Metrics;
use crate::runtime::host::{Clock, HttpService};

const MOST_IN_FLIGHT: usize = 128;
const JSON: HeaderValue = HeaderValue::from_static("application/json");
pub const AGENT: HeaderValue =
    HeaderValue::from_static(concat!("lbsim-controller/", env!("CARGO_PKG_VERSION")));

#[derive(Clone, Debug, thiserror::Error)]
#[error("{api} {method} {path}: {cause}")]
pub struct Error {
    api: &'static str,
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
    /// A proxy without a route says 404 too, about resources that exist.
    #[error("status 404, but not from the API: {0}")]
    Misrouted(String),
    #[error("unreadable reply: {0}")]
    Unreadable(String),
}

impl Error {
    pub fn status(&self) -> Option<u16> {
        match self.cause {
            Cause::Status { status, .. } => Some(status.as_u16()),
            _ => None,
        }
    }

    /// Whether the API found the request invalid, and so did nothing.
    pub fn is_refusal(&self) -> bool {
        matches!(self.status(), Some(400 | 422))
    }

    /// Whether the API itself said 404, in its own error format.
    pub fn is_not_found(&self) -> bool {
        self.status() == Some(404)
    }

    /// Whether the API may still be working on the request: no reply came, or only a gateway's timeout.
    pub fn is_unanswered(&self) -> bool {
        matches!(self.cause, Cause::Unanswered(_)) || self.status() == Some(504)
    }
}

pub struct Target {
    /// The path as metrics name it, with `*` for each id.
    pub route: &'static str,
    pub path: String,
}

/// A secret, and the header that carries it.
pub struct Credential {
    name: HeaderName,
    value: HeaderValue,
    secret: SecretString,
}

impl Credential {
    /// `None` if no header can hold the secret.
    pub fn new(name: HeaderName, scheme: &str, secret: &str) -> Option<Self> {
        let mut value =
            HeaderValue::try_from(format!("{scheme}{secret}")).ok().filter(|_| !secret.is_empty())?;
        value.set_sensitive(true);
        Some(Self { name, value, secret: secret.into() })
    }
}

pub type Reader<T> = fn(&Response<Bytes>) -> serde_json::Result<T>;

pub struct Client {
    api: &'static str,
    base: String,
    http: HttpService,
    gate: Gate,
    metrics: Metrics,
    hidden: Option<SecretString>,
}

impl Client {
    pub fn new(
        api: &'static str,
        base: String,
        timeout: Duration,
        http: HttpService,
        clock: Clock,
        metrics: Metrics,
    ) -> Self {
        Self { api, base, http, gate: Gate::new(MOST_IN_FLIGHT, timeout, clock), metrics, hidden: None }
    }

    /// Keeps one more secret, besides each request's credential, out of errors.
    pub fn hiding(self, secret: &str) -> Self {
        Self { hidden: (!secret.is_empty()).then(|| secret.into()), ..self }
    }

    pub async fn send<T>(
        &self,
        credential: &Credential,
        method: Method,
        Target { route, path }: Target,
        body: Option<&Value>,
        read: Reader<T>,
    ) -> Result<T, Error> {
        let request = Request::builder()
            .method(&method)
            .uri(format!("{}{path}", self.base))
            .header(&credential.name, &credential.value)
            .header(ACCEPT, JSON)
            .header(CONTENT_TYPE, JSON)
            .header(USER_AGENT, AGENT)
            .body(encode(body).into());
        let (reply, took) = match request {
            Ok(request) => {
                self.gate.pass(&format!("{method} {route}"), self.http.clone().oneshot(request).boxed()).await
            }
            Err(error) => (Err(Unanswered::Transport(error.to_string())), Duration::ZERO),
        };
        let status = reply.as_ref().ok().map(|reply| reply.status().as_u16());
        self.metrics.provider_request(&method, route, status, took);
        let quote = |text: String| self.quote(credential, text);
        let outcome = match reply {
            Ok(reply) if reply.status().is_success() => {
                read(&reply).map_err(|error| Cause::Unreadable(quote(error.to_string())))
            }
            Ok(reply) => {
                let (status, text) = (reply.status(), || quote(String::from_utf8_lossy(reply.body()).into()));
                Err(match own_words(reply.body()) {
                    None if status == StatusCode::NOT_FOUND => Cause::Misrouted(text()),
                    words => Cause::Status { status, detail: words.map_or_else(text, quote) },
                })
            }
            Err(error) => Err(Cause::Unanswered(quote(error.to_string()))),
        };
        outcome.map_err(|cause| Error { api: self.api, method, path, cause })
    }

    /// Servers and proxies sometimes echo the request.
    fn quote(&self, credential: &Credential, text: String) -> String {
        let text = text.replace(credential.secret.expose_secret(), "[token]");
        excerpt(
            &self.hidden.iter().fold(text, |text, secret| text.replace(secret.expose_secret(), "[secret]")),
        )
    }
}

/// An http or https URL without user, query or fragment.
pub fn base_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let has_user = !url.username().is_empty() || url.password().is_some();
    (!has_user && url.query().is_none() && url.fragment().is_none()).then_some(url)
}

/// `Value::to_string` takes a slower way, through the formatter.
pub fn encode(body: Option<&Value>) -> Vec<u8> {
    body.and_then(|body| serde_json::to_vec(body).ok()).unwrap_or_default()
}

pub fn decode<T: DeserializeOwned>(reply: &Response<Bytes>) -> serde_json::Result<T> {
    // Checking all of it for UTF-8 at once is faster than checking each string.
    str::from_utf8(reply.body()).map_or_else(|_| serde_json::from_slice(reply.body()), serde_json::from_str)
}

/// A page from some proxy is not the API's word, whatever its status.
pub fn acknowledged(reply: &Response<Bytes>) -> serde_json::Result<()> {
    if reply.body().is_empty() { Ok(()) } else { decode::<IgnoredAny>(reply).map(drop) }
}

/// The text of an error in one of the formats that providers' APIs use. Gateways that answer in JSON use others,
/// or add a `status` of their own.
fn own_words(body: &[u8]) -> Option<String> {
    let json = serde_json::from_slice::<Value>(body).ok().filter(|json| json.get("status").is_none())?;
    let several = ["detail", "errors"].into_iter().filter_map(|key| json[key].as_array()).flatten();
    let texts: Vec<_> =
        [&json["detail"], &json["error"]].into_iter().chain(several).filter_map(Value::as_str).collect();
    (!texts.is_empty()).then(|| texts.join("; "))
}

#[cfg(test)]
mod tests {
    use http::header::AUTHORIZATION;

    use super::*;

    #[tokio::test]
    async fn only_the_apis_own_404_is_absence() {
        for (body, is_absence) in [
            (r#"{"detail":"Not found."}"#, true),
            (r#"{"errors":["Not found"]}"#, true),
            (r#"{"error":"Not found"}"#, true),
            ("<html><h1>404 Not Found</h1></html>", false),
            ("404 page not found", false),
            ("", false),
            ("{}", false),
            (r#"{"message":"no Route matched with those values"}"#, false),
            (r#"{"status":404,"error":"Not Found","path":"/v1"}"#, false),
        ] {
            let server = move |_| async move { Ok(Response::builder().status(404).body(body.into())?) };
            let (http, clock) = (HttpService::new(tower::service_fn(server)), Clock::new(Default::default));
            let base = "http://api.invalid".into();
            let client = Client::new("api", base, Duration::from_secs(1), http, clock, Metrics::default());
            let credential = Credential::new(AUTHORIZATION, "Bearer ", "secret").unwrap();
            let target = Target { route: "/*", path: "/1".into() };
            let error = client.send(&credential, Method::GET, target, None, acknowledged).await.unwrap_err();
            assert_eq!((error.is_not_found(), error.status().is_some()), (is_absence, is_absence), "{body}");
        }
    }
}
