//! The admin routes. They need no token, meet no fault and are not logged.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tower::ServiceExt;

use super::{Denial, Fakes, Served, Standalone};
use crate::faults::{Api, Effect, Trigger};
use crate::model::cloud::{Actor, Server, ServerError, ServerSpec};
use crate::providers;

pub const PREFIX: &str = "/_lbsim/";
const BODY_BYTES_MAX: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error(
        "there is no such admin route; there are reset, state, servers, faults, requests and PROVIDER/PATH"
    )]
    NoRoute,
    #[error("no provider's API has this path")]
    NoApi,
    #[error("there is no provider `{0}`")]
    NoProvider(String),
    #[error("the body could not be read, or is larger than {BODY_BYTES_MAX} bytes")]
    TooLarge,
    #[error("bad body: {0}")]
    Body(#[from] serde_json::Error),
    #[error("bad fault: {0}")]
    Fault(String),
    #[error("a server needs a name")]
    NoName,
    #[error(transparent)]
    Server(#[from] ServerError),
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Denied(denial) => denial.status(),
            Self::NoRoute | Self::NoApi => StatusCode::NOT_FOUND,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Body(_) | Self::Fault(_) | Self::NoName | Self::NoProvider(_) | Self::Server(_) => {
                StatusCode::BAD_REQUEST
            }
        };
        (status, Json(json!({ "detail": self.to_string() }))).into_response()
    }
}

pub fn router(fakes: Standalone) -> Router {
    let path = |name| format!("{PREFIX}{name}");
    let plays = providers::ALL.iter().fold(Router::new(), |router, fake| {
        let play = async |State(fakes), request| play_provider(&fakes, fake.name, request).await;
        router.nest(&path(fake.name), Router::new().route("/{*path}", any(play)))
    });
    plays
        .route(&path("reset"), post(reset))
        .route(&path("state"), get(state))
        .route(&path("servers"), post(add_server))
        .route(&path("faults"), post(arm).delete(heal))
        .route(&path("requests"), get(requests))
        .fallback(async || Refusal::NoRoute)
        .layer(from_fn_with_state(fakes.clone(), refuse_foreign))
        .with_state(fakes)
}

async fn refuse_foreign(
    State(fakes): State<Standalone>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    fakes.guard().check_source(&request)?;
    Ok(next.run(request).await)
}

async fn reset(State(fakes): State<Standalone>) -> Result<StatusCode, Refusal> {
    *fakes.fakes() = Fakes::new(&fakes.options)?;
    Ok(StatusCode::NO_CONTENT)
}

async fn state(State(fakes): State<Standalone>) -> Json<Value> {
    let show = |Served { fake, cloud, .. }: &Served| {
        let lists = fake.collections.iter().map(|name| (*name, cloud.list(name).into()));
        let overlaps = cloud.overlapping_writes().map(|count| ("overlapping-writes", count.into()));
        (fake.name, Value::from_iter(lists.chain([("busy", Value::from(cloud.is_busy()))]).chain(overlaps)))
    };
    Json(fakes.fakes().all.iter().map(show).collect())
}

/// Passes a request on as a scenario's, which may also do what only the provider can.
async fn play_provider(fakes: &Standalone, name: &str, mut request: Request) -> Result<Response, Refusal> {
    request.extensions_mut().insert(Actor::Scenario);
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let api = fakes.fakes().named(name)?.router();
    Ok(api.oneshot(request).await.into_response())
}

async fn add_server(
    State(fakes): State<Standalone>,
    body: Body,
) -> Result<(StatusCode, Json<Server>), Refusal> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "an object with a name")]
    struct NewServer {
        provider: Option<String>,
        name: String,
        zone: Option<String>,
        private_networks: Option<u8>,
    }
    let NewServer { provider, name, zone, private_networks } = read(body).await?;
    if name.trim().is_empty() {
        return Err(Refusal::NoName);
    }
    let spec = ServerSpec { name, zone, private_networks: private_networks.unwrap_or(1).into() };
    let server =
        fakes.fakes().named(provider.as_deref().unwrap_or(providers::ALL[0].name))?.add_server(&spec)?;
    Ok((StatusCode::CREATED, Json(server)))
}

async fn arm(State(fakes): State<Standalone>, body: Body) -> Result<StatusCode, Refusal> {
    let fault = (fakes.options.read_fault)(&read(body).await?).map_err(Refusal::Fault)?;
    if fault.api != Api::Cloud {
        return Err(Refusal::Fault("there is no Kubernetes API here".to_owned()));
    }
    if let Trigger::Request { effect: effect @ (Effect::CrashBefore | Effect::CrashAfter), .. } =
        fault.trigger
    {
        return Err(Refusal::Fault(format!("`{effect}` kills a controller, and none runs here")));
    }
    fakes.fakes().faults.arm(fault);
    Ok(StatusCode::NO_CONTENT)
}

async fn heal(State(fakes): State<Standalone>) -> StatusCode {
    fakes.fakes().faults.heal();
    StatusCode::NO_CONTENT
}

async fn requests(State(fakes): State<Standalone>) -> Json<Value> {
    Json(fakes.fakes().requests.to_json())
}

async fn read<T: DeserializeOwned>(body: Body) -> Result<T, Refusal> {
    let bytes = axum::body::to_bytes(body, BODY_BYTES_MAX).await.map_err(|_| Refusal::TooLarge)?;
    Ok(serde_json::from_slice(&bytes)?)
}
