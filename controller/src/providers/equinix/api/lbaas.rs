//! The API of managed load balancers. A load balancer has ports, a port has pools, and a pool has origins.

use std::fmt;
use std::net::Ipv4Addr;

use http::Method;
use http::header::AUTHORIZATION;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::token::Tokens;
use super::{Error, TIMEOUT, api_key, at, nullable, readable, time, unless_not_found};
use crate::providers::equinix::config::{self, Config};
use crate::runtime::host::{Clock, HttpService};
use crate::runtime::metrics::Metrics;
use crate::runtime::rest::{self, Reader, Target, acknowledged, decode};

const PROVIDER: &str = "loadpvd-gOB_-byp5ebFo7A3LHv2B";

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Balancer {
    pub id: String,
    #[serde(default, deserialize_with = "nullable")]
    pub name: String,
    #[serde(default, deserialize_with = "nullable")]
    pub ips: Vec<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub ports: Vec<Port>,
    /// Those of each port, by position.
    #[serde(default, deserialize_with = "nullable")]
    pools: Vec<Option<Vec<Stub>>>,
    #[serde(default, deserialize_with = "time")]
    pub created_at: Option<Timestamp>,
}

impl Balancer {
    /// The IDs of the pools of the port at this position. The API gives them in either of two places, or in both.
    pub fn pools_at(&self, position: usize) -> impl Iterator<Item = &str> {
        let stubs = self.pools.get(position).into_iter().flatten().flatten().map(|stub| &stub.id);
        stubs.chain(self.ports.get(position).into_iter().flat_map(|port| &port.pool_ids)).map(String::as_str)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Port {
    pub id: String,
    #[serde(default, deserialize_with = "nullable")]
    pub name: String,
    #[serde(default, deserialize_with = "nullable")]
    pub number: u16,
    #[serde(default, deserialize_with = "nullable")]
    pool_ids: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Pool {
    pub id: String,
    #[serde(default, deserialize_with = "nullable")]
    pub name: String,
    #[serde(default, deserialize_with = "nullable")]
    pub protocol: String,
    #[serde(default, deserialize_with = "nullable")]
    pub origins: Vec<Origin>,
    #[serde(default, deserialize_with = "time")]
    pub created_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Origin {
    pub id: String,
    #[serde(default, deserialize_with = "nullable")]
    pub name: String,
    #[serde(default, deserialize_with = "nullable")]
    pub target: String,
    #[serde(default, deserialize_with = "nullable")]
    pub port_number: u16,
    #[serde(default, deserialize_with = "nullable")]
    pub active: bool,
}

#[derive(Clone, Debug, Deserialize)]
struct Stub {
    id: String,
}

#[derive(Deserialize)]
#[serde(bound = "T: DeserializeOwned")]
struct List<T> {
    #[serde(alias = "loadbalancers", alias = "pools", deserialize_with = "readable")]
    items: Vec<T>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Balancer,
    Port,
    Pool,
    Origin,
}

impl Kind {
    fn item(self, id: &str) -> Target {
        let route = match self {
            Self::Balancer => "/v1/loadbalancers/*",
            Self::Port => "/v1/loadbalancers/ports/*",
            Self::Pool => "/v1/loadbalancers/pools/*",
            Self::Origin => "/v1/loadbalancers/pools/origins/*",
        };
        at(route, id)
    }
}

/// Each `create_` method returns the new ID.
pub struct Lbaas {
    client: rest::Client,
    tokens: Tokens,
    project: String,
}

impl Lbaas {
    pub fn new(
        config: &Config,
        http: HttpService,
        clock: Clock,
        metrics: Metrics,
    ) -> Result<Self, config::Error> {
        let access = &config.access;
        let client = |api, url: &str| {
            rest::Client::new(api, url.into(), TIMEOUT, http.clone(), clock.clone(), metrics.clone())
                .hiding(access.key.expose_secret())
        };
        Ok(Self {
            client: client("Equinix load balancers", access.lbaas_url.trim_end_matches("/v1")),
            tokens: Tokens::new(
                client("Equinix token exchange", &access.iam_url),
                api_key(config, AUTHORIZATION, "Bearer ")?,
            ),
            project: access.project.clone(),
        })
    }

    pub async fn balancers(&self) -> Result<Vec<Balancer>, Error> {
        let target = || at("/v1/projects/*/loadbalancers", &self.project);
        Ok(self.send(Method::GET, target, None, decode::<List<_>>).await?.items)
    }

    pub async fn pools(&self) -> Result<Vec<Pool>, Error> {
        let target = || at("/v1/projects/*/loadbalancers/pools", &self.project);
        Ok(self.send(Method::GET, target, None, decode::<List<_>>).await?.items)
    }

    /// `None` only for a 404.
    pub async fn balancer(&self, id: &str) -> Result<Option<Balancer>, Error> {
        self.send_to_item(Method::GET, Kind::Balancer, id, None, decode).await
    }

    /// `None` only for a 404.
    pub async fn pool(&self, id: &str) -> Result<Option<Pool>, Error> {
        self.send_to_item(Method::GET, Kind::Pool, id, None, decode).await
    }

    /// Succeeds if the load balancer exists.
    pub async fn probe(&self, id: &str) -> Result<(), Error> {
        self.send(Method::GET, || Kind::Balancer.item(id), None, acknowledged).await
    }

    pub async fn create_balancer(&self, name: &str, location: &str) -> Result<String, Error> {
        let body = json!({"name": name, "location_id": location, "provider_id": PROVIDER, "port_ids": null});
        self.create("/v1/projects/*/loadbalancers", &self.project, &body).await
    }

    pub async fn create_pool(&self, name: &str, protocol: &str) -> Result<String, Error> {
        let body = json!({"name": name, "protocol": protocol});
        self.create("/v1/projects/*/loadbalancers/pools", &self.project, &body).await
    }

    pub async fn create_origin(
        &self,
        pool: &str,
        name: &str,
        target: Ipv4Addr,
        port: u16,
    ) -> Result<String, Error> {
        let body =
            json!({"name": name, "target": target, "port_number": port, "active": true, "pool_id": pool});
        self.create("/v1/loadbalancers/pools/*/origins", pool, &body).await
    }

    pub async fn create_port(
        &self,
        balancer: &str,
        name: &str,
        number: u16,
        pool: &str,
    ) -> Result<String, Error> {
        let body = json!({"name": name, "number": number, "pool_ids": [pool]});
        self.create("/v1/loadbalancers/*/ports", balancer, &body).await
    }

    pub async fn attach(&self, port: &str, pool: &str) -> Result<(), Error> {
        let body = json!({"add_pool_ids": [pool]});
        self.send(Method::PATCH, || Kind::Port.item(port), Some(&body), acknowledged).await
    }

    pub async fn detach(&self, port: &str, pools: &[String]) -> Result<(), Error> {
        let body = json!({"remove_pool_ids": pools});
        self.send(Method::PATCH, || Kind::Port.item(port), Some(&body), acknowledged).await
    }

    /// A load balancer that is gone needs no new name.
    pub async fn rename(&self, balancer: &str, name: &str) -> Result<(), Error> {
        let body = json!({"name": name});
        self.send_to_item(Method::PATCH, Kind::Balancer, balancer, Some(&body), acknowledged).await.map(drop)
    }

    /// What is gone already counts as deleted.
    pub async fn delete(&self, kind: Kind, id: &str) -> Result<(), Error> {
        self.send_to_item(Method::DELETE, kind, id, None, acknowledged).await.map(drop)
    }

    async fn create(&self, route: &'static str, parent: &str, body: &Value) -> Result<String, Error> {
        Ok(self.send(Method::POST, || at(route, parent), Some(body), decode::<Stub>).await?.id)
    }

    /// A 404 from the token exchange says nothing about the item, so it stays an error.
    async fn send_to_item<T>(
        &self,
        method: Method,
        kind: Kind,
        id: &str,
        body: Option<&Value>,
        read: Reader<T>,
    ) -> Result<Option<T>, Error> {
        unless_not_found(self.authorised(method, || kind.item(id), body, read).await?)
    }

    async fn send<T>(
        &self,
        method: Method,
        target: impl Fn() -> Target,
        body: Option<&Value>,
        read: Reader<T>,
    ) -> Result<T, Error> {
        self.authorised(method, target, body, read).await?
    }

    /// The outer error is the token exchange's. A request that got a 401 did nothing, so it is safe to repeat.
    async fn authorised<T>(
        &self,
        method: Method,
        target: impl Fn() -> Target,
        body: Option<&Value>,
        read: Reader<T>,
    ) -> Result<Result<T, Error>, Error> {
        let token = self.tokens.get().await?;
        match self.client.send(&token.credential, method.clone(), target(), body, read).await {
            Err(error) if error.status() == Some(401) => self.tokens.discard(&token),
            outcome => return Ok(outcome),
        }
        let token = self.tokens.get().await?;
        Ok(self.client.send(&token.credential, method, target(), body, read).await)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Balancer => "load balancer",
            Self::Port => "port",
            Self::Pool => "pool",
            Self::Origin => "origin",
        })
    }
}
