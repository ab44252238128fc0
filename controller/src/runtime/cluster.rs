//! Requests to the Kubernetes API server. Each has a timeout, and each write to an object has preconditions.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use kube::core::WatchEvent;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::gate::{Gate, Unanswered, excerpt};
use super::object::{Object, Version};
use super::rest::{decode, encode};
use crate::host::Host;

const TIMEOUT: Duration = Duration::from_secs(15);
const IN_FLIGHT: usize = 64;
const PAGE_SIZE: usize = 500;
const WATCH_SECONDS: u64 = 290;

#[derive(Clone, Debug, thiserror::Error)]
#[error("Kubernetes {method} {path}: {cause}")]
pub struct Error {
    method: Method,
    path: String,
    cause: Cause,
}

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Unanswered(Unanswered),
    #[error("status {code}: {}", status.message)]
    Status { code: u16, status: Status },
    #[error("unreadable reply: {0}")]
    Unreadable(String),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Status {
    reason: String,
    message: String,
}

impl Error {
    fn new(method: Method, path: &str, cause: Cause) -> Self {
        Self { method, path: path.split('?').next().unwrap_or(path).into(), cause }
    }

    pub fn code(&self) -> Option<u16> {
        match self.cause {
            Cause::Status { code, .. } => Some(code),
            _ => None,
        }
    }

    pub fn already_exists(&self) -> bool {
        matches!(&self.cause, Cause::Status { status, .. } if status.reason == "AlreadyExists")
    }

    /// Whether a precondition failed: the object has changed, gone or been replaced.
    pub fn is_stale(&self) -> bool {
        match &self.cause {
            Cause::Status { code: 422, status } => status.message.contains("metadata.uid"),
            _ => matches!(self.code(), Some(404 | 409)),
        }
    }
}

#[derive(Deserialize)]
pub struct List<T> {
    pub metadata: ListMeta,
    pub items: Vec<T>,
}

#[derive(Deserialize)]
pub struct ListMeta {
    #[serde(rename = "resourceVersion")]
    pub version: Version,
    #[serde(rename = "continue")]
    next: Option<String>,
}

/// The part of an object that a patch is sent to.
#[derive(Clone, Copy)]
pub enum Part {
    Main,
    Status,
}

/// Some objects of one kind. An empty field selects all.
#[derive(Clone, Default)]
pub struct Selection {
    pub namespace: String,
    pub name: String,
}

impl Selection {
    pub fn one(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn namespace(namespace: &str) -> Self {
        Self::one(namespace, "")
    }

    fn path<T: Object>(&self, query: &str) -> String {
        let filter = if self.name.is_empty() { "" } else { "&fieldSelector=metadata.name%3D" };
        format!("{}?{query}{filter}{}", T::collection(&self.namespace), self.name)
    }
}

pub type Watch<T> = BoxStream<'static, Result<WatchEvent<T>, Error>>;

pub struct Cluster {
    client: kube::Client,
    gate: Gate,
}

impl Cluster {
    pub fn new(host: &Host) -> Self {
        Self { client: host.kube.clone(), gate: Gate::new(IN_FLIGHT, TIMEOUT, host.clock.clone()) }
    }

    /// The server's major and minor version. Managed clusters report minors such as `30+`.
    pub async fn version(&self) -> Result<(u32, u32), Error> {
        #[derive(Deserialize)]
        struct Info {
            major: String,
            minor: String,
        }
        let info: Info = self.send(Method::GET, "/version", None).await?;
        let number = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        Ok((number(&info.major).unwrap_or(0), number(&info.minor).unwrap_or(0)))
    }

    pub async fn list<T: Object>(&self, selection: &Selection) -> Result<List<T>, Error> {
        self.list_narrowed(selection, |_| {}).await
    }

    /// `narrow` is applied to each page, so that the whole list is never held as it came.
    pub async fn list_narrowed<T: Object>(
        &self,
        selection: &Selection,
        narrow: impl Fn(&mut T),
    ) -> Result<List<T>, Error> {
        let first = selection.path::<T>(&format!("limit={PAGE_SIZE}"));
        let mut all =
            List { metadata: ListMeta { version: Version::default(), next: None }, items: Vec::new() };
        let mut path = first.clone();
        loop {
            let mut page: List<T> = self.send(Method::GET, &path, None).await?;
            page.items.iter_mut().for_each(T::trim);
            page.items.iter_mut().for_each(&narrow);
            all.items.append(&mut page.items);
            all.metadata = page.metadata;
            let Some(token) = all.metadata.next.as_ref().filter(|token| !token.is_empty()) else {
                return Ok(all);
            };
            path = format!("{first}&continue={}", byte_serialize(token.as_bytes()).collect::<String>());
        }
    }

    /// The object that now has this name. It is a list, because upstream's RBAC allows no `get` on Services.
    pub async fn find<T: Object>(&self, namespace: &str, name: &str) -> Result<Option<T>, Error> {
        let path = format!("{}?fieldSelector=metadata.name%3D{name}", T::collection(namespace));
        let list: List<T> = self.send(Method::GET, &path, None).await?;
        Ok(list.items.into_iter().find(|item| &*item.meta().name == name))
    }

    /// `object` needs no `apiVersion` or `kind`.
    pub async fn create<T: Object>(&self, namespace: &str, object: Value) -> Result<T, Error> {
        self.send(Method::POST, &T::collection(namespace), Some(&typed::<T>(object))).await
    }

    /// Server-side apply, which takes the given fields over from other managers.
    pub async fn apply<T: Object>(
        &self,
        manager: &str,
        namespace: &str,
        name: &str,
        object: Value,
    ) -> Result<T, Error> {
        let mut object = typed::<T>(object);
        (object["metadata"]["namespace"], object["metadata"]["name"]) = (json!(namespace), json!(name));
        let path = format!("{}/{name}?fieldManager={manager}&force=true", T::collection(namespace));
        self.send_as("application/apply-patch+yaml", Method::PATCH, &path, Some(&object)).await
    }

    /// A merge patch that applies only to this very version of the object, however late it arrives.
    pub async fn patch<T: Object>(&self, object: &T, part: Part, mut patch: Value) -> Result<T, Error> {
        patch["metadata"]["uid"] = json!(object.meta().uid);
        patch["metadata"]["resourceVersion"] = json!(object.meta().resource_version.to_string());
        let path = match part {
            Part::Main => object.path(),
            Part::Status => object.path() + "/status",
        };
        self.send(Method::PATCH, &path, Some(&patch)).await
    }

    pub async fn delete<T: Object>(&self, object: &T) -> Result<(), Error> {
        let meta = object.meta();
        let preconditions = json!({"uid": meta.uid, "resourceVersion": meta.resource_version.to_string()});
        let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions});
        self.send::<serde::de::IgnoredAny>(Method::DELETE, &object.path(), Some(&options)).await.map(drop)
    }

    /// The changes after `version`. The stream ends within minutes, even if the server falls silent.
    pub async fn watch<T: Object>(&self, selection: &Selection, version: Version) -> Result<Watch<T>, Error> {
        let query = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}");
        let path = selection.path::<T>(&format!("{query}&resourceVersion={version}"));
        let request = Request::get(&path).body(Vec::new());
        let failed = move |cause| Error::new(Method::GET, &path, cause);
        let request = request.map_err(|error| failed(unsent(&error)))?;
        let events = tokio::time::timeout(TIMEOUT, self.client.request_events::<T>(request))
            .await
            .map_err(|_| failed(Cause::Unanswered(Unanswered::Timeout(TIMEOUT))))?
            .map_err(|error| failed(error.into()))?;
        let deadline = tokio::time::sleep(Duration::from_secs(WATCH_SECONDS) + TIMEOUT);
        Ok(events.map(move |event| event.map_err(|error| failed(error.into()))).take_until(deadline).boxed())
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, Error> {
        let content =
            if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        self.send_as(content, method, path, body).await
    }

    async fn send_as<T: DeserializeOwned>(
        &self,
        content: &'static str,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, Error> {
        let failed = |cause| Error::new(method.clone(), path, cause);
        let request = Request::builder()
            .method(&method)
            .uri(path)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, content)
            .body(encode(body).into())
            .map_err(|error| failed(unsent(&error)))?;
        let exchange = Box::pin(async {
            let (head, body) = self.client.send(request).await?.into_parts();
            Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
        });
        let reply = self.gate.pass(exchange).await.0.map_err(|error| failed(Cause::Unanswered(error)))?;
        if !reply.status().is_success() {
            let status = serde_json::from_slice(reply.body()).unwrap_or_else(|_| Status {
                message: excerpt(&String::from_utf8_lossy(reply.body())),
                ..Status::default()
            });
            return Err(failed(Cause::Status { code: reply.status().as_u16(), status }));
        }
        decode(&reply).map_err(|error| failed(Cause::Unreadable(error.to_string())))
    }
}

fn typed<T: Object>(mut object: Value) -> Value {
    (object["apiVersion"], object["kind"]) = (json!(T::API_VERSION), json!(T::KIND));
    object
}

fn unsent(error: &impl ToString) -> Cause {
    Cause::Unanswered(Unanswered::Transport(error.to_string()))
}

impl From<kube::Error> for Cause {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Status {
                code: status.code,
                status: Status { message: excerpt(&status.message), reason: status.reason },
            },
            kube::Error::SerdeError(error) => Self::Unreadable(error.to_string()),
            other => unsent(&other),
        }
    }
}
