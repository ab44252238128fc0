//! From an HTTP request to a handler.

use axum::extract::{Request, State};
use axum::response::Response;
use http::HeaderMap;

use super::call::Call;
use super::error::{ApiError, Result};
use super::routes::{self, Api};
use super::{API_KEY, Equinix, probes};
use crate::model::cloud::Actor;
use crate::model::rest;

pub async fn handle(State(cloud): State<Equinix>, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    if let Some(target) = probes::target(&head) {
        return Ok(probes::answer(&cloud.state(), target, head.uri.path()));
    }
    let (api, path) = Api::of(head.uri.path());
    let actor = head.extensions.get().copied().unwrap_or_default();
    // No request from a socket can be the scenario's.
    if actor != Actor::Scenario {
        authorize(&cloud, api, &head.headers)?;
    }
    let (handler, id) = routes::find(api, &head.method, path)?;
    let body = rest::read_json_body(&head.headers, body).await?;
    let call = Call { id, path, query: head.uri.query().unwrap_or_default(), body: &body, actor };
    handler(&mut cloud.state(), &call)
}

fn authorize(cloud: &Equinix, api: Api, headers: &HeaderMap) -> Result<()> {
    let key = match api {
        Api::Metal => rest::header(headers, "x-auth-token"),
        Api::Token => rest::bearer_token(headers),
        Api::Lbaas => return cloud.state().check_token(rest::bearer_token(headers)),
    };
    if key == Some(API_KEY) { Ok(()) } else { Err(ApiError::WrongKey) }
}
