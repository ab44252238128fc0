//! Exchanges the API key for a short-lived token, which the load balancer API wants.

use std::time::Duration;

use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::call::{Call, ok};
use super::error::{ApiError, Result};
use super::state::State;

const LIFETIME: Duration = Duration::from_secs(300);

pub fn exchange(state: &mut State, _: &Call) -> Result<Response> {
    // Rounded up, so that a token lasts at least as long as the reply says.
    let expiry = state.clock.now().as_second() + 1 + LIFETIME.as_secs().cast_signed();
    ok(
        json!({ "access_token": state.token(expiry), "token_type": "Bearer", "expires_in": LIFETIME.as_secs() }),
    )
}

impl State {
    pub fn check_token(&self, token: Option<&str>) -> Result<()> {
        let token = token.ok_or(ApiError::Token("is missing"))?;
        let expiry = expiry(token).filter(|expiry| token == self.token(*expiry));
        match expiry.ok_or(ApiError::Token("is not valid"))? {
            expiry if self.clock.now().as_second() < expiry => Ok(()),
            _ => Err(ApiError::Token("has expired")),
        }
    }

    /// It has the form of a JWT, but its last part is a constant of this project and no signature.
    fn token(&self, expiry: i64) -> String {
        let parts = [r#"{"alg":"HS256","typ":"JWT"}"#, &format!(r#"{{"exp":{expiry}}}"#), &self.token_mark];
        parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join(".")
    }
}

fn expiry(token: &str) -> Option<i64> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_i64()
}
