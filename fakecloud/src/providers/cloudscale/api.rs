//! From an HTTP request to a handler: the token, the body, and the queue of writes.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use http::request::Parts;
use http::{HeaderMap, Method};
use serde_json::Map;
use tokio::time::{Instant, sleep_until};

use super::call::Call;
use super::error::{ApiError, Result};
use super::fields::Object;
use super::routes::{self, Handler, Write};
use super::{Cloudscale, READ_ONLY_TOKEN, TOKEN};
use crate::model::rest::{self, BODY_BYTES_MAX, BodyError};

/// How long a write occupies its load balancer.
const WRITE_TIME: Duration = Duration::from_millis(5);

pub async fn handle(State(cloud): State<Cloudscale>, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    authorize(&head)?;
    let (handler, ids) = routes::find(&head.method, head.uri.path())?;
    let call = Call {
        origin: origin(&head).unwrap_or_else(|| cloud.state().base_url.clone()),
        ids,
        query: head.uri.query().unwrap_or_default().to_owned(),
        actor: head.extensions.get().copied().unwrap_or_default(),
        body: match head.method {
            Method::POST | Method::PATCH => read_object(&head.headers, body).await?,
            _ => Map::new(),
        },
    };
    match handler {
        Handler::Read(read) => read(&cloud.state(), &call),
        Handler::Write(write) => write_in_turn(&cloud, write, &call).await,
    }
}

/// A load balancer and its children take one write at a time, in order of arrival.
async fn write_in_turn(cloud: &Cloudscale, write: Write, call: &Call) -> Result<Response> {
    let Some(turn) = cloud.state().take_turn(call, WRITE_TIME) else {
        return write(&mut cloud.state(), call);
    };
    if turn > Instant::now() {
        sleep_until(turn).await;
    }
    let outcome = write(&mut cloud.state(), call);
    sleep_until(turn + WRITE_TIME).await;
    outcome
}

fn authorize(head: &Parts) -> Result<()> {
    match rest::bearer_token(&head.headers) {
        None => Err(ApiError::NoToken),
        Some(TOKEN) => Ok(()),
        Some(READ_ONLY_TOKEN) if head.method == Method::GET => Ok(()),
        Some(READ_ONLY_TOKEN) => Err(ApiError::ReadOnly),
        Some(_) => Err(ApiError::WrongToken),
    }
}

/// Clients request hrefs as they get them, so these must begin with the origin that the client used.
fn origin(head: &Parts) -> Option<String> {
    Some([head.uri.scheme_str().unwrap_or("http"), "://", rest::authority(head)?].concat())
}

async fn read_object(headers: &HeaderMap, body: Body) -> Result<Object> {
    let bytes = rest::read_json_body(headers, body).await.map_err(|error| match error {
        BodyError::TooLarge => ApiError::TooLarge(BODY_BYTES_MAX),
        BodyError::Unreadable(why) => ApiError::bad_request(format!("The body could not be read - {why}")),
        BodyError::NotJson(content_type) => ApiError::UnsupportedMediaType(content_type),
    })?;
    if bytes.is_empty() {
        return Ok(Map::new());
    }
    rest::decode(&bytes).map_err(|error| ApiError::bad_request(format!("JSON parse error - {error}")))
}
