//! Requests to the Kubernetes API server. Each has a timeout, and each write to an object has preconditions.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use kube::core::WatchEvent;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::gate::{Gate, Unanswered, excerpt, with_causes};
use super::object::{Object, Version};
use super::rest::{decode, encode};
use crate::runtime::host::Host;

const TIMEOUT: Duration = Duration::from_secs(15);
const MOST_IN_FLIGHT: usize = 64;
const PAGE_SIZE: usize = 500;
/// The server is asked to end each watch after this long. That end is the only sign of life that an idle one gives.
const WATCH_SECONDS: u64 = 30;
const WATCH_OVERDUE: Duration = Duration::from_secs(WATCH_SECONDS + 10);
/// What the API server says, in plain text, about an API group that it does not serve.
const UNKNOWN_GROUP: &str = "404 page not found";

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
    /// A proxy without a route says 404 too, about objects that exist.
    #[error("status 404, but not from the API server: {0}")]
    Misrouted(String),
    #[error("the watch fell silent")]
    Silent,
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

    /// Whether the API server itself said that the object does not exist.
    pub fn is_not_found(&self) -> bool {
        matches!(&self.cause, Cause::Status { code: 404, status } if status.reason == "NotFound")
    }

    /// Whether a watch cannot go on from where it was, so that only a list tells what has changed.
    pub fn needs_list(&self) -> bool {
        matches!(self.cause, Cause::Silent | Cause::Status { code: 410, .. })
    }

    pub fn already_exists(&self) -> bool {
        matches!(&self.cause, Cause::Status { status, .. } if status.reason == "AlreadyExists")
    }

    /// Whether a precondition failed: the object has changed, gone or been replaced.
    pub fn is_stale(&self) -> bool {
        match &self.cause {
            Cause::Status { code: 422, status } => status.message.contains("metadata.uid"),
            _ => self.code() == Some(409) || self.is_not_found(),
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
        Self { client: host.kube.clone(), gate: Gate::new(MOST_IN_FLIGHT, TIMEOUT, host.clock.clone()) }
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

    /// Asks whether admission would let the object be written as it is. Nothing is stored.
    pub async fn review<T: Object>(&self, object: &T) -> Result<(), Error> {
        let path = object.path() + "?dryRun=All";
        self.send::<serde::de::IgnoredAny>(Method::PATCH, &path, Some(&json!({}))).await.map(drop)
    }

    pub async fn delete<T: Object>(&self, object: &T) -> Result<(), Error> {
        let meta = object.meta();
        let preconditions = json!({"uid": meta.uid, "resourceVersion": meta.resource_version.to_string()});
        let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions});
        self.send::<serde::de::IgnoredAny>(Method::DELETE, &object.path(), Some(&options)).await.map(drop)
    }

    /// The changes after `version`. The stream ends within a minute: with an error, if the server fell silent.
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
        let open = Some((events.boxed(), Box::pin(tokio::time::sleep(WATCH_OVERDUE))));
        let events = stream::unfold(open, async |open| {
            let (mut events, mut overdue) = open?;
            tokio::select! { biased;
                event = events.next() => Some((event?.map_err(Cause::from), Some((events, overdue)))),
                () = &mut overdue => Some((Err(Cause::Silent), None)),
            }
        });
        Ok(events.map(move |event| event.map_err(&failed)).boxed())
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
        let (reply, _) = self.gate.pass(lane(path), exchange).await;
        let reply = reply.map_err(|error| failed(Cause::Unanswered(error)))?;
        if !reply.status().is_success() {
            return Err(failed(refusal(reply.status().as_u16(), reply.body())));
        }
        decode(&reply).map_err(|error| failed(Cause::Unreadable(error.to_string())))
    }
}

/// One for each kind in each namespace, which is what an admission webhook that hangs is set up for.
fn lane(path: &str) -> &str {
    let path = path.split('?').next().unwrap_or(path);
    let group = if path.starts_with("/apis/") { 3 } else { 2 };
    let is_namespaced = path.split('/').nth(group + 1) == Some("namespaces");
    let segments = group + if is_namespaced { 3 } else { 1 };
    path.match_indices('/').nth(segments).map_or(path, |(end, _)| &path[..end])
}

fn refusal(code: u16, body: &[u8]) -> Cause {
    let text = || excerpt(&String::from_utf8_lossy(body));
    match serde_json::from_slice::<Status>(body) {
        Ok(status) if code != 404 || status.reason == "NotFound" => Cause::Status { code, status },
        _ if code == 404 && text() != UNKNOWN_GROUP => Cause::Misrouted(text()),
        _ => Cause::Status { code, status: Status { message: text(), ..Status::default() } },
    }
}

fn typed<T: Object>(mut object: Value) -> Value {
    (object["apiVersion"], object["kind"]) = (json!(T::API_VERSION), json!(T::KIND));
    object
}

fn unsent(error: &(dyn std::error::Error + 'static)) -> Cause {
    Cause::Unanswered(Unanswered::Transport(with_causes(error)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_api_servers_own_404_is_absence() {
        for (body, code, is_absence) in [
            (r#"{"kind":"Status","reason":"NotFound","code":404}"#, Some(404), true),
            ("404 page not found\n", Some(404), false),
            ("<html><h1>404 Not Found</h1></html>", None, false),
            (r#"{"message":"no Route matched with those values"}"#, None, false),
        ] {
            let error = Error::new(Method::GET, "/", refusal(404, body.as_bytes()));
            assert_eq!(
                (error.code(), error.is_not_found(), error.is_stale()),
                (code, is_absence, is_absence)
            );
        }
    }

    #[test]
    fn a_lane_is_a_kind_in_a_namespace() {
        for (lane_path, rest) in [
            ("/api/v1/namespaces/a/services", "/web/status"),
            ("/api/v1/namespaces/a/events", ""),
            ("/apis/example.com/v1/namespaces/a/things", "/x?force=true"),
            ("/api/v1/nodes", "/node-1"),
            ("/api/v1/services", "?limit=500"),
            ("/version", ""),
        ] {
            assert_eq!(lane(&format!("{lane_path}{rest}")), lane_path);
        }
    }
}
