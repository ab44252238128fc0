//! The scenario's own way to the Kubernetes API: plain JSON, past every fault.

use std::time::Duration;

use axum::body::Body;
use http::{Method, Request, Response, StatusCode, header};
use lbsim_fakecloud::faults::Backend;
use lbsim_fakecloud::kubernetes::builtin_kinds;
use lbsim_fakecloud::model::rest;
use parking_lot::Mutex;
use serde_json::Value;
use tower::ServiceExt;

use crate::model::{DEFAULT_NAMESPACE, ObjectRef, items, text};

const BUSY_TRIES: usize = 50;
const BUSY_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{message} ({})", status.as_u16())]
    Refused { status: StatusCode, message: String },
    #[error("the cluster has no kind `{0}`")]
    UnknownKind(String),
    #[error("{0} was in the cluster before the scenario, which may change only what it made")]
    Borrowed(String),
    #[error("`{0}` cannot be part of a URL")]
    BadName(String),
    #[error("cannot reach the API server: {0}")]
    Unreachable(String),
}

impl ApiError {
    pub fn is(&self, code: StatusCode) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == code)
    }
}

#[derive(Clone, Debug)]
pub struct Kind {
    pub api_version: String,
    pub name: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Kind {
    pub fn collection(&self, namespace: Option<&str>) -> String {
        let root = root_of(&self.api_version);
        match namespace.unwrap_or(DEFAULT_NAMESPACE) {
            namespace if self.namespaced => format!("{root}/namespaces/{namespace}/{}", self.plural),
            _ => format!("{root}/{}", self.plural),
        }
    }
}

fn root_of(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

pub struct Client {
    server: Backend,
    kinds: Mutex<Vec<Kind>>,
}

impl Client {
    pub fn new(server: Backend) -> Self {
        let kinds = builtin_kinds().into_iter().map(|kind| Kind {
            api_version: format!("{}/{}", kind.group, kind.version).trim_start_matches('/').into(),
            name: kind.kind.into(),
            plural: kind.plural.into(),
            namespaced: kind.namespaced,
        });
        Self { server, kinds: Mutex::new(kinds.collect()) }
    }

    pub fn server(&self) -> Backend {
        self.server.clone()
    }

    /// A PATCH is a JSON merge patch.
    /// A real server answers 429 for a moment after a CRD has changed.
    pub async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, ApiError> {
        for _ in 0..BUSY_TRIES {
            match self.call_once(method.clone(), path, body).await {
                Err(error) if error.is(StatusCode::TOO_MANY_REQUESTS) => tokio::time::sleep(BUSY_PAUSE).await,
                answer => return answer,
            }
        }
        self.call_once(method, path, body).await
    }

    async fn call_once(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, ApiError> {
        let media_type =
            if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, media_type);
        let request = request.body(json_body(body)).map_err(|_| ApiError::BadName(path.into()))?;
        let (status, reply) = exchange(self.server(), request).await.map_err(ApiError::Unreachable)?;
        match status.is_success() {
            true => Ok(reply),
            false => Err(ApiError::Refused {
                status,
                message: reply["message"].as_str().unwrap_or("refused").into(),
            }),
        }
    }

    pub async fn get(&self, path: &str) -> Result<Option<Value>, ApiError> {
        match self.call(Method::GET, path, None).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn path_of(&self, object: &ObjectRef) -> Result<String, ApiError> {
        let is_named =
            |kind: &Kind| kind.name.eq_ignore_ascii_case(&object.kind) || kind.plural == object.kind;
        if self.known(is_named).is_none() {
            let groups = self.call(Method::GET, "/apis", None).await?;
            let groups = items(&groups["groups"]);
            // A kind may be missing from its group's preferred version, which comes first.
            let versions = groups.filter_map(|group| group["versions"].as_array()).flatten();
            for api_version in versions.filter_map(|version| version["groupVersion"].as_str()).chain(["v1"]) {
                self.discover(api_version).await?;
            }
        }
        let kind = self.known(is_named).ok_or_else(|| ApiError::UnknownKind(object.kind.clone()))?;
        Ok(format!("{}/{}", kind.collection(object.namespace.as_deref()), object.name))
    }

    pub async fn kind_of(&self, object: &Value) -> Result<Kind, ApiError> {
        let (api_version, name) = (text(&object["apiVersion"]), text(&object["kind"]));
        let is_it = |kind: &Kind| kind.api_version == api_version && kind.name == name;
        if self.known(is_it).is_none() {
            self.discover(api_version).await?;
        }
        self.known(is_it).ok_or_else(|| ApiError::UnknownKind(format!("{name} ({api_version})")))
    }

    fn known(&self, is_it: impl Fn(&Kind) -> bool) -> Option<Kind> {
        self.kinds.lock().iter().find(|kind| is_it(kind)).cloned()
    }

    async fn discover(&self, api_version: &str) -> Result<(), ApiError> {
        let list = self.get(&root_of(api_version)).await?.unwrap_or_default();
        for resource in items(&list["resources"]) {
            let (name, plural) = (text(&resource["kind"]), text(&resource["name"]));
            let is_known =
                self.known(|kind| kind.api_version == api_version && kind.plural == plural).is_some();
            if !is_known && !plural.contains('/') {
                let namespaced = resource["namespaced"] == true;
                let kind = Kind {
                    api_version: api_version.into(),
                    name: name.into(),
                    plural: plural.into(),
                    namespaced,
                };
                self.kinds.lock().push(kind);
            }
        }
        Ok(())
    }
}

pub fn json_body(body: Option<&Value>) -> Body {
    body.map_or_else(Body::empty, |body| rest::encode(body).into())
}

/// A reply that is not JSON reads as `null`.
pub async fn exchange(server: Backend, request: Request<Body>) -> Result<(StatusCode, Value), String> {
    let reply: Response<Body> = server.oneshot(request).await.map_err(|error| error.to_string())?;
    let status = reply.status();
    let body =
        axum::body::to_bytes(reply.into_body(), usize::MAX).await.map_err(|error| error.to_string())?;
    Ok((status, rest::decode(&body).unwrap_or_default()))
}
