//! The updater's HTTP interface. It checks next to nothing: that is left to nginx, after the reply.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::HOST;
use http::request::Parts;
use http::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Backend, PATH, Paperlb, updater_at};

const BODY_BYTES_MAX: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("404 page not found")]
    Path,
    #[error("")]
    Method,
    #[error("failed to decode request: {0}")]
    Body(String),
    #[error("failed to {0} stream: empty backend name")]
    NoName(&'static str),
}

/// Like the real one's, every reply is labelled as plain text.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let as_json = || json!({"err": self.to_string()}).to_string();
        match self {
            Self::Path => (StatusCode::NOT_FOUND, self.to_string()),
            Self::Method => (StatusCode::METHOD_NOT_ALLOWED, self.to_string()),
            Self::Body(_) => (StatusCode::BAD_REQUEST, as_json()),
            Self::NoName(_) => (StatusCode::INTERNAL_SERVER_ERROR, as_json()),
        }
        .into_response()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Deletion {
    backend_name: String,
}

pub async fn handle(State(fake): State<Paperlb>, request: Request) -> Result<&'static str, Refusal> {
    let (head, body) = request.into_parts();
    let is_known = |updater: &String| head.uri.path() == PATH || fake.state().proxies.contains_key(updater);
    let updater = addressee(&head).filter(is_known).ok_or(Refusal::Path)?;
    let actor = head.extensions.get().copied().unwrap_or_default();
    let (name, backend, verb) = match head.method {
        Method::POST => {
            let backend: Backend = decode(body).await?;
            (backend.backend_name.clone(), Some(backend), "update")
        }
        Method::DELETE => (decode::<Deletion>(body).await?.backend_name, None, "delete"),
        _ => return Err(Refusal::Method),
    };
    if name.trim().is_empty() {
        return Err(Refusal::NoName(verb));
    }
    fake.state().write(updater, &name, backend, actor);
    Ok("{}")
}

fn addressee(head: &Parts) -> Option<String> {
    updater_at(&head.uri).or_else(|| {
        let host = head.headers.get(HOST)?.to_str().ok()?;
        updater_at(&format!("http://{host}{}", head.uri.path()).parse().ok()?)
    })
}

/// As in Go, `null` is as good as absent.
async fn decode<T: DeserializeOwned>(body: Body) -> Result<T, Refusal> {
    let refused = |error: &dyn std::error::Error| Refusal::Body(error.to_string());
    let bytes = axum::body::to_bytes(body, BODY_BYTES_MAX).await.map_err(|error| refused(&error))?;
    let mut fields: serde_json::Map<_, _> =
        serde_json::from_slice(&bytes).map_err(|error| refused(&error))?;
    fields.retain(|_, value| !value.is_null());
    T::deserialize(Value::Object(fields)).map_err(|error| refused(&error))
}
