//! One request as a handler sees it, and the replies it can give.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::{ApiError, Result, invalid};
use crate::model::cloud::Actor;
use crate::model::rest;

pub struct Call<'a> {
    /// The first variable segment of the path.
    pub id: &'a str,
    /// Without the API's prefix.
    pub path: &'a str,
    pub query: &'a str,
    pub body: &'a [u8],
    pub actor: Actor,
}

impl Call<'_> {
    /// Unknown fields are ignored, and no body is an empty object.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        let body = if self.body.is_empty() { b"{}" } else { self.body };
        let object = serde_json::from_slice(body).map_err(|error| ApiError::Malformed(error.to_string()))?;
        serde_path_to_error::deserialize(Value::Object(object)).map_err(|error| invalid(error.to_string()))
    }

    /// The fields with which a scenario plays the provider. For any other caller they do not exist.
    pub fn read_as_provider<T: DeserializeOwned + Default>(&self) -> Result<T> {
        if self.actor == Actor::Scenario { self.read() } else { Ok(T::default()) }
    }

    /// Each value of a query parameter, which may also be written `name[]`.
    pub fn parameters(&self, name: &str) -> Vec<String> {
        let pairs = form_urlencoded::parse(self.query.as_bytes());
        pairs.filter(|(key, _)| key.trim_end_matches("[]") == name).map(|(_, value)| value.into()).collect()
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        self.parameters(name).pop()
    }
}

pub fn not_blank(field: &str, text: String) -> Result<String> {
    if text.trim().is_empty() { Err(invalid(format!("{field} can't be blank"))) } else { Ok(text) }
}

/// Overwrites `target` if the field was sent.
pub fn assign<T>(target: &mut T, sent: Option<T>) {
    if let Some(value) = sent {
        *target = value;
    }
}

pub fn ok(body: Value) -> Result<Response> {
    Ok(rest::json(StatusCode::OK, &body))
}

pub fn created(body: Value) -> Result<Response> {
    Ok(rest::json(StatusCode::CREATED, &body))
}

pub fn no_content() -> Result<Response> {
    Ok(StatusCode::NO_CONTENT.into_response())
}
