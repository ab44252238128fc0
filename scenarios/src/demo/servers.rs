//! The page, the Kubernetes API and the fake cloud, each on a port that outlasts a reset.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::body::Body;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Query, Request, State};
use axum::middleware::map_request;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{StatusCode, header};
use lbsim_fakecloud::faults::{Backend, BoxError};
use lbsim_fakecloud::proxy::{Listening, unless_stalled};
use lbsim_fakecloud::standalone::{Denial, Guard};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use tower::{ServiceExt, service_fn};

use super::actions::Action;
use super::calls::{Call, Caller};
use super::gateways::{Gateways, status_reply};
use crate::report::html;

/// They serve until this is dropped.
pub struct Servers {
    /// With the token, if the page takes one.
    pub page_url: String,
    pub kubeconfig: Value,
    pub cloud: Listening,
    _kubernetes: Listening,
    _page: AbortOnDropHandle<io::Result<()>>,
}

impl Servers {
    /// Only the page may be anywhere but on loopback.
    pub async fn open(page: TcpListener, caller: &Caller) -> Result<Self, BoxError> {
        let (address, guard) = (page.local_addr()?, Guard::new(page.local_addr()?));
        let shown = if address.ip().is_unspecified() {
            format!("localhost:{}", address.port())
        } else {
            address.to_string()
        };
        let token = guard.token().map(|token| format!("#token={token}")).unwrap_or_default();
        let _page = AbortOnDropHandle::new(tokio::spawn(
            axum::serve(
                page,
                pages(guard, caller.clone())
                    .layer(map_request(async |request: Request<Body>| request.map(unless_stalled))),
            )
            .into_future(),
        ));

        // With a real cluster behind it, this has the administrator's rights. kubectl sends a token only over TLS.
        let (listener, address) = loopback().await?;
        let guard = Guard::new(address).with_token();
        let user = json!({ "token": guard.token() });
        let server = guard.protect(door(caller, |gateways| gateways.kubernetes), |denial| {
            status_reply(denial.status(), denial)
        });
        let kubernetes = Listening::tls(listener, server)?;
        let authority = BASE64_STANDARD.encode(kubernetes.ca_pem().unwrap_or_default());
        let (name, cluster) =
            ("lbsim-demo", json!({ "server": kubernetes.url(), "certificate-authority-data": authority }));
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": [{ "name": name, "cluster": cluster }],
            "users": [{ "name": name, "user": user }],
            "contexts": [{ "name": name, "context": { "cluster": name, "user": name } }],
        });

        let (listener, address) = loopback().await?;
        let server = Guard::new(address).protect(door(caller, |gateways| gateways.cloud), refuse);
        let cloud = Listening::plain(listener, server)?;
        Ok(Self {
            page_url: format!("http://{shown}/{token}"),
            kubeconfig,
            cloud,
            _kubernetes: kubernetes,
            _page,
        })
    }
}

async fn loopback() -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

/// Leads into whichever world is the present one.
fn door(caller: &Caller, pick: fn(Gateways) -> Backend) -> Backend {
    let caller = caller.clone();
    Backend::new(service_fn(move |request: http::Request<Body>| {
        let caller = caller.clone();
        async move {
            let door = pick(caller.ask(Call::Gateways).await?);
            door.oneshot(request).await
        }
    }))
}

fn pages(guard: Guard, caller: Caller) -> Router {
    Router::new()
        .route("/", get(page))
        .route("/api/view", get(changes))
        .route("/api/actions", post(act))
        .fallback(async || failure(StatusCode::NOT_FOUND, "there is no such page"))
        .layer(from_fn_with_state(guard, admit))
        .with_state(caller)
}

/// The page itself holds no data. It takes the token from its URL's fragment, which a browser never sends.
async fn admit(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let is_open = request.uri().path() == "/";
    match guard
        .check_source(&request)
        .and_then(|()| if is_open { Ok(()) } else { guard.check_token(&request) })
    {
        Ok(()) => next.run(request).await,
        Err(denial) => refuse(denial),
    }
}

async fn page() -> impl IntoResponse {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, html::content_security_policy()),
        (header::X_FRAME_OPTIONS, "DENY".into()),
    ];
    (headers, Html(html::live_page()))
}

#[derive(Deserialize)]
struct Since {
    #[serde(default)]
    since: u64,
}

async fn changes(State(caller): State<Caller>, query: Result<Query<Since>, QueryRejection>) -> Response {
    let since = match query {
        Ok(Query(Since { since })) => since,
        Err(rejection) => return failure(rejection.status(), rejection.body_text()),
    };
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    match caller.ask(|reply| Call::View(since, reply)).await {
        Ok(answer) => (headers, answer).into_response(),
        Err(error) => failure(StatusCode::SERVICE_UNAVAILABLE, error),
    }
}

async fn act(State(caller): State<Caller>, action: Result<Json<Action>, JsonRejection>) -> Response {
    let action = match action {
        Ok(Json(action)) => action,
        Err(rejection) => return failure(rejection.status(), rejection.body_text()),
    };
    match caller.ask(|reply| Call::Act(action, reply)).await {
        Ok(Ok(())) => Json(json!({})).into_response(),
        Ok(Err(refusal)) => failure(StatusCode::BAD_REQUEST, refusal),
        Err(error) => failure(StatusCode::SERVICE_UNAVAILABLE, error),
    }
}

fn failure(status: StatusCode, why: impl ToString) -> Response {
    (status, Json(json!({ "error": why.to_string() }))).into_response()
}

fn refuse(denial: Denial) -> Response {
    failure(denial.status(), denial)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn beyond_loopback_all_but_the_empty_page_takes_the_token() {
        let guard = Guard::new("192.0.2.1:8080".parse().unwrap());
        let right = format!("Bearer {}", guard.token().unwrap());
        // Nobody takes calls, so whatever gets past the guard is told that the demo is ending.
        let pages = pages(guard, Caller::new().0);
        for (method, path, token, status) in [
            ("GET", "/", "", 200),
            ("GET", "/api/view", "", 401),
            ("POST", "/api/actions", "Bearer wrong", 401),
            ("GET", "/api/view", &right, 503),
            ("POST", "/api/actions", &right, 503),
        ] {
            let request = Request::builder().method(method).uri(path).header("host", "192.0.2.1:8080");
            let request = request.header("authorization", token).header("content-type", "application/json");
            let reply =
                pages.clone().oneshot(request.body(Body::from(r#"{"action": "reset"}"#)).unwrap()).await;
            assert_eq!(reply.unwrap().status(), status, "{method} {path} {token}");
        }
    }
}
