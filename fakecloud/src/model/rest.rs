//! What the providers' JSON APIs have in common.

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::header::{AUTHORIZATION, AsHeaderName, CONTENT_TYPE, HOST};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const BODY_BYTES_MAX: usize = 1 << 20;

pub enum BodyError {
    TooLarge,
    Unreadable(String),
    /// Holds the content type that was sent.
    NotJson(String),
}

/// A body that is empty, or is declared to be JSON.
pub async fn read_json_body(headers: &HeaderMap, body: Body) -> Result<Bytes, BodyError> {
    let bytes = match Limited::new(body, BODY_BYTES_MAX).collect().await {
        Ok(collected) => collected.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(BodyError::TooLarge),
        Err(error) => return Err(BodyError::Unreadable(error.to_string())),
    };
    let content_type = header(headers, CONTENT_TYPE).unwrap_or_default();
    let is_json =
        content_type.split(';').next().is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json"));
    if is_json || bytes.is_empty() { Ok(bytes) } else { Err(BodyError::NotJson(content_type.to_owned())) }
}

pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

/// The host and port that the client asked for.
pub fn authority(head: &Parts) -> Option<&str> {
    head.uri.authority().map(|it| it.as_str()).or_else(|| header(&head.headers, HOST))
}

pub fn decode<T: DeserializeOwned>(body: &[u8]) -> serde_json::Result<T> {
    // Checking all of it for UTF-8 at once is faster than checking each string.
    str::from_utf8(body).map_or_else(|_| serde_json::from_slice(body), serde_json::from_str)
}

pub fn encode(body: &impl Serialize) -> Vec<u8> {
    // Room for any one resource, which saves growing the buffer four times.
    let mut text = Vec::with_capacity(1024);
    serde_json::to_writer(&mut text, body).expect("a view has only string keys");
    text
}

pub fn json(status: StatusCode, body: &impl Serialize) -> Response {
    encoded_json(status, encode(body).into())
}

pub fn encoded_json(status: StatusCode, body: Bytes) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
