//! The HTTP client. It builds every URL from the base URL and never follows an `href`, so the token goes nowhere else.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Method, Response};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use uuid::Uuid;

use crate::runtime::host::{Clock, HttpService};
use crate::runtime::metrics::Metrics;
pub use crate::runtime::rest::Error;
use crate::runtime::rest::{self, Credential, Reader, Target, acknowledged, decode};

const TOKEN: &str = "CLOUDSCALE_ACCESS_TOKEN";
const URL: &str = "CLOUDSCALE_API_URL";
const TIMEOUT: &str = "CLOUDSCALE_API_TIMEOUT";
const DEFAULT_URL: &str = "https://api.cloudscale.ch/";
const DEFAULT_TIMEOUT_S: u32 = 20;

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

/// A project holds other people's resources too, so an item that cannot be read does not fail the list.
#[derive(Debug)]
pub struct List<T> {
    pub items: Vec<T>,
    /// As JSON.
    pub unreadable: Vec<String>,
}

impl<T: DeserializeOwned> List<T> {
    fn decode(reply: &Response<Bytes>) -> serde_json::Result<Self> {
        if let Ok(items) = decode(reply) {
            return Ok(Self { items, unreadable: Vec::new() });
        }
        let mut list = Self { items: Vec::new(), unreadable: Vec::new() };
        for item in decode::<Vec<Value>>(reply)? {
            match T::deserialize(&item) {
                Ok(item) => list.items.push(item),
                Err(_) => list.unreadable.push(item.to_string()),
            }
        }
        Ok(list)
    }
}

pub struct Api {
    client: rest::Client,
    credential: Credential,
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
        let credential = Credential::new(AUTHORIZATION, "Bearer ", token).ok_or(ConfigError::BadToken)?;
        let seconds =
            variable(TIMEOUT).and_then(|text| text.parse::<u32>().ok()).filter(|seconds| *seconds > 0);
        let timeout = Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_S).into());
        let base = base(variable(URL).unwrap_or(DEFAULT_URL)).ok_or(ConfigError::BadUrl)?;
        Ok(Self { client: rest::Client::new("cloudscale", base, timeout, http, clock, metrics), credential })
    }

    pub async fn list<T: DeserializeOwned>(&self, collection: Collection) -> Result<List<T>, Error> {
        self.send(Method::GET, collection.whole(), None, List::decode).await
    }

    /// `None` only for the API's own 404.
    pub async fn get<T: DeserializeOwned>(
        &self,
        collection: Collection,
        id: Uuid,
    ) -> Result<Option<T>, Error> {
        match self.send(Method::GET, collection.item(id), None, decode).await {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map(Some),
        }
    }

    pub async fn probe(&self, collection: Collection, id: impl Display) -> Result<(), Error> {
        self.send(Method::GET, collection.item(id), None, decode::<IgnoredAny>).await.map(drop)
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
        target: Target,
        body: Option<&Value>,
        read: Reader<T>,
    ) -> Result<T, Error> {
        self.client.send(&self.credential, method, target, body, read).await
    }
}

/// Takes the URL with or without its `/v1`, as the provider's clients differ in that.
fn base(text: &str) -> Option<String> {
    let url = rest::base_url(text)?;
    let base = url.as_str().trim_end_matches('/');
    Some(base.strip_suffix("/v1").filter(|_| url.path() != "/").unwrap_or(base).into())
}
