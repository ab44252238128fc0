//! Lets a modelled program, such as a BGP speaker, write to the cluster and refuse the controller's writes.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use http::{Method, Request, Response, StatusCode, header};
use lbsim_fakecloud::faults::{Backend, BoxError};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tower::{ServiceExt, service_fn};

use super::{Cluster, exchange};

pub trait Neighbour: Send + Sync {
    /// Is notified when there may be a write to take.
    fn stirred(&self) -> &Notify;
    /// A path, and a merge patch that applies only to the version that the program has seen.
    fn take_write(&self) -> Option<(String, Value)>;
    /// Whether it has an admission webhook for this path.
    fn reviews(&self, path: &str) -> bool;
    /// The error is why that webhook refuses a write which results in this object.
    fn admit(&self, object: &Value) -> Result<(), String>;
}

impl Cluster {
    /// Makes its writes as soon as it has any, so that it wins every race with the controller.
    pub async fn write_for(&self, neighbour: Option<&dyn Neighbour>) -> Infallible {
        let Some(neighbour) = neighbour else { return std::future::pending().await };
        loop {
            match neighbour.take_write() {
                // One is refused only if the object has changed, of which the program is about to hear.
                Some((path, patch)) => _ = self.editor.client.call(Method::PATCH, &path, Some(&patch)).await,
                None => neighbour.stirred().notified().await,
            }
        }
    }
}

/// A dry run shows what a write would result in, on a real server as on the one in memory.
pub fn behind_webhook(server: Backend, neighbour: Arc<dyn Neighbour>) -> Backend {
    Backend::new(service_fn(move |request: Request<Body>| {
        let (server, neighbour) = (server.clone(), neighbour.clone());
        async move {
            let stores = [Method::POST, Method::PUT, Method::PATCH].contains(request.method());
            if !stores || !neighbour.reviews(request.uri().path()) {
                return server.oneshot(request).await;
            }
            let (head, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await?;
            let mut trial = Request::from_parts(head.clone(), Body::from(body.clone()));
            let query = head.uri.query().unwrap_or_default();
            *trial.uri_mut() = format!("{}?dryRun=All&{query}", head.uri.path()).parse()?;
            let (status, object) = exchange(server.clone(), trial).await?;
            match status.is_success().then(|| neighbour.admit(&object)) {
                Some(Err(why)) => denial(&why),
                _ => server.oneshot(Request::from_parts(head, body.into())).await,
            }
        }
    }))
}

fn denial(why: &str) -> Result<Response<Body>, BoxError> {
    let message = format!("admission webhook denied the request: {why}");
    let status = json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Forbidden", "code": 403, "message": message });
    let response =
        Response::builder().status(StatusCode::FORBIDDEN).header(header::CONTENT_TYPE, "application/json");
    Ok(response.body(status.to_string().into())?)
}
