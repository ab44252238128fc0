//! People's way to the cluster and the cloud. It meets no fault, and what they do counts as the scenario's doing.

use std::sync::Arc;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures::StreamExt;
use http::request::Parts;
use http::{Method, Request, Response, StatusCode, header};
use lbsim_fakecloud::faults::{Backend, BoxError, backend};
use lbsim_fakecloud::kubernetes::decode_protobuf;
use lbsim_fakecloud::model::cloud::Actor;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tower::{ServiceExt, service_fn};

use crate::checks::Rules;
use crate::cluster::pods::{Refusal, SharedPods};
use crate::cluster::{Client, exchange};
use crate::journal::{Event, Journal};
use crate::model::{ProviderName, text};
use crate::providers;
use crate::runner::{World, record_tampering};

/// Above what an API server takes, so that it gets to refuse a large body in its own words.
const BODY_BYTES_MAX: usize = 16 << 20;

#[derive(Clone)]
pub struct Gateways {
    pub kubernetes: Backend,
    pub cloud: Backend,
}

struct Gateway {
    provider: ProviderName,
    cluster: Client,
    /// Unless the cluster is a real one, which shows none of them.
    pods: Option<SharedPods>,
    cloud: Backend,
    journal: Journal,
    rules: Arc<dyn Rules>,
    closed: CancellationToken,
}

type Reply = Result<Response<Body>, BoxError>;

impl Gateways {
    /// Watches end once `closed` is cancelled.
    pub fn new(world: &World, closed: CancellationToken) -> Self {
        let gateway = Arc::new(Gateway {
            provider: world.scenario().provider,
            cluster: Client::new(world.cluster.editor.client.server()),
            pods: world.pace.is_in_memory.then(|| world.cluster.pods.clone()),
            cloud: backend(world.cloud.fake.router()),
            journal: world.journal.clone(),
            rules: world.judges.rules.clone(),
            closed,
        });
        let other = gateway.clone();
        Self {
            kubernetes: Backend::new(service_fn(move |request| gateway.clone().call_cluster(request))),
            cloud: Backend::new(service_fn(move |request| other.clone().call_cloud(request))),
        }
    }
}

impl Gateway {
    async fn call_cluster(self: Arc<Self>, request: Request<Body>) -> Reply {
        let is_dry = request.uri().query().is_some_and(|query| query.split('&').any(|it| it == "dryRun=All"));
        let path = Vec::from_iter(request.uri().path().split('/'));
        if let (
            Some(pods),
            &Method::POST,
            ["", "api", "v1", "namespaces", namespace, "pods", name, "eviction"],
        ) = (&self.pods, request.method(), &path[..])
        {
            let (namespace, name) = (namespace.to_string(), name.to_string());
            return self.evict(pods, (&namespace, &name), request, is_dry).await;
        }
        if request.method().is_safe() || is_dry {
            let closed = self.closed.clone().cancelled_owned();
            let reply = self.cluster.server().oneshot(request).await?;
            return Ok(reply.map(|body| Body::from_stream(body.into_data_stream().take_until(closed))));
        }
        let (mut head, body) = request.into_parts();
        let Ok(body) = to_bytes(body, BODY_BYTES_MAX).await else {
            return Ok(Response::builder().status(StatusCode::PAYLOAD_TOO_LARGE).body(Body::empty())?);
        };
        // The reply is then JSON, which every client takes.
        head.headers.remove(header::ACCEPT);
        // On a task of its own, so that a client that leaves cannot part a write from its record.
        tokio::spawn(async move { self.edit(head, body).await }).await?
    }

    async fn evict(
        &self,
        pods: &SharedPods,
        (namespace, name): (&str, &str),
        request: Request<Body>,
        is_dry: bool,
    ) -> Reply {
        let (head, body) = request.into_parts();
        let body = to_bytes(body, BODY_BYTES_MAX).await?;
        let eviction = decode_protobuf(&body).or_else(|_| serde_json::from_slice(&body)).unwrap_or_default();
        let is_dry = is_dry || eviction["deleteOptions"]["dryRun"][0] == "All";
        let Some(pod) = self.cluster.get(&format!("/api/v1/namespaces/{namespace}/pods/{name}")).await?
        else {
            return Ok(status_reply(StatusCode::NOT_FOUND, format!("pods {name:?} not found")));
        };
        let evicted =
            if is_dry { pods.lock().may_evict(namespace, name) } else { pods.lock().evict(namespace, name) };
        if evicted.is_ok() && !is_dry {
            self.note(&head, "evicts", &pod);
        }
        Ok(match evicted {
            Ok(()) => status_reply(StatusCode::CREATED, ""),
            Err(refusal @ Refusal::Budget { .. }) => status_reply(StatusCode::TOO_MANY_REQUESTS, refusal),
            Err(refusal) => status_reply(StatusCode::INTERNAL_SERVER_ERROR, refusal),
        })
    }

    async fn edit(&self, head: Parts, body: Bytes) -> Reply {
        let (method, path) = (head.method.clone(), head.uri.path().to_owned());
        let has_uid = |object: &Value| object["metadata"]["uid"].is_string();
        let before = match method {
            Method::POST => None,
            _ => self.cluster.get(&path).await.ok().flatten().filter(has_uid),
        };
        if let Some(service) =
            before.as_ref().filter(|it| it["kind"] == "Service" && path.ends_with("/status"))
        {
            self.foresee_status(service, head.clone(), body.clone()).await?;
        }
        let (sent, request) = (head.clone(), Request::from_parts(head, body.into()));
        let (head, reply) = self.cluster.server().oneshot(request).await?.into_parts();
        let reply = to_bytes(reply, usize::MAX).await?;
        let after =
            if method == Method::DELETE { before.clone() } else { serde_json::from_slice(&reply).ok() };
        if let Some(after) = after.filter(|after| head.status.is_success() && has_uid(after)) {
            let verb = match method {
                Method::DELETE => "deletes",
                _ if before.is_none() => "creates",
                _ => "edits",
            };
            self.note(&sent, verb, &after);
            self.journal.record(Event::Edit { before: before.map(Arc::new), after: after.into() });
        }
        Ok(Response::from_parts(head, reply.into()))
    }

    /// Puts a write on the timeline, under its client's name. The page's buttons have none, and note their own.
    fn note(&self, head: &Parts, verb: &str, object: &Value) {
        let agent =
            head.headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok()?.split('/').next());
        let (Some(agent), Some(kind)) = (agent, object["kind"].as_str()) else { return };
        let text = format!(
            "{agent:.40} {verb} {:.80} {:.253}",
            kind.to_lowercase(),
            text(&object["metadata"]["name"])
        );
        self.journal.record(Event::Step { index: None, text });
    }

    /// The checks must hear of the addresses before they show, and a dry run tells which those will be.
    async fn foresee_status(&self, service: &Value, mut head: Parts, body: Bytes) -> Result<(), BoxError> {
        head.uri = format!("{}?dryRun=All", head.uri.path()).parse()?;
        let (status, foreseen) =
            exchange(self.cluster.server(), Request::from_parts(head, body.into())).await?;
        if status.is_success() {
            record_tampering(&self.journal, &*self.rules, [service, &foreseen]);
        }
        Ok(())
    }

    async fn call_cloud(self: Arc<Self>, mut request: Request<Body>) -> Reply {
        request.extensions_mut().insert(Actor::Scenario);
        *request.uri_mut() = providers::find(self.provider).demo_uri(request.uri());
        let (name, token) = providers::find(self.provider).auth_header();
        if request.method() == Method::DELETE
            && request.headers().get(name).is_some_and(|given| *given == token)
        {
            self.foresee_deletion(
                request.uri().path().trim_end_matches('/').rsplit('/').next().unwrap_or_default(),
            );
        }
        self.cloud.clone().oneshot(request).await
    }

    fn foresee_deletion(&self, id: &str) {
        for collection in providers::vocabulary().providers[&self.provider].collections {
            if let Some(resource) =
                self.journal.view(|view| Some(view.resource(collection, id)?.value.clone()))
            {
                self.journal.record(Event::Tampering(self.rules.addresses_of(collection, &resource)));
            }
        }
    }
}

/// A `Status`, as an API server answers with one.
pub fn status_reply(code: StatusCode, message: impl ToString) -> Response<Body> {
    let status = serde_json::json!({
        "apiVersion": "v1", "kind": "Status", "status": if code.is_success() { "Success" } else { "Failure" },
        "code": code.as_u16(), "reason": code.canonical_reason().map(|reason| reason.replace(' ', "")), "message": message.to_string(),
    });
    (code, Json(status)).into_response()
}
