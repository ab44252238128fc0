//! Exchanges the API key for the short-lived token that the load balancer API takes.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Method, Response};
use serde::Deserialize;
use serde::de::Error as _;

use super::{Error, at};
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::rest::{self, Credential, decode};
use crate::runtime::shared::{Shared, Snapshot};

/// Assumed when the reply gives no lifetime.
const LIFETIME_S: u32 = 60;

pub struct Token {
    pub credential: Credential,
    usable_for: Duration,
}

pub struct Tokens {
    client: rest::Client,
    api_key: Credential,
    latest: Shared<Token, Error>,
    /// No token asked for until then is of use.
    spent: Lock<Moment>,
}

impl Tokens {
    pub fn new(client: rest::Client, api_key: Credential) -> Self {
        Self { client, api_key, latest: Shared::default(), spent: Lock::new(Moment::now()) }
    }

    pub async fn get(&self) -> Result<Arc<Snapshot<Token>>, Error> {
        let exchange =
            || self.client.send(&self.api_key, Method::POST, at("/api-keys/exchange", ""), None, read);
        let spent = *self.spent.lock();
        let token = self.latest.get(spent, exchange).await?;
        if token.began.instant().elapsed() < token.usable_for {
            return Ok(token);
        }
        self.latest.get(token.began, exchange).await
    }

    pub fn discard(&self, token: &Snapshot<Token>) {
        let mut spent = self.spent.lock();
        *spent = token.began.max(*spent);
    }
}

fn read(reply: &Response<Bytes>) -> serde_json::Result<Token> {
    #[derive(Deserialize)]
    struct Reply {
        access_token: String,
        expires_in: Option<u32>,
    }
    // The parser's own message could quote the token.
    let unusable = || serde_json::Error::custom("it holds no access token");
    let reply: Reply = decode(reply).map_err(|_| unusable())?;
    let lifetime = Duration::from_secs(reply.expires_in.unwrap_or(LIFETIME_S).into());
    let credential = Credential::new(AUTHORIZATION, "Bearer ", &reply.access_token).ok_or_else(unusable)?;
    Ok(Token { credential, usable_for: lifetime / 4 * 3 })
}
