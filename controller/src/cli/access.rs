//! Who may read `/metrics`. The API server decides, as it does for every Kubernetes component.

use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderMap, Method, StatusCode};
use serde_json::{Value, json};
use tracing::warn;

use crate::runtime::cluster::{Cluster, Error};
use crate::runtime::serving::METRICS_PATH;

/// A group and a kind.
const TOKEN_REVIEW: (&str, &str) = ("authentication.k8s.io", "TokenReview");
const ACCESS_REVIEW: (&str, &str) = ("authorization.k8s.io", "SubjectAccessReview");

#[derive(Clone)]
pub struct Reviewer(Arc<Cluster>);

impl Reviewer {
    pub fn new(cluster: Cluster) -> Self {
        Self(Arc::new(cluster))
    }

    /// The error is the status to refuse with.
    pub async fn admit(&self, headers: &HeaderMap) -> Result<(), StatusCode> {
        let token = bearer_token(headers).ok_or(StatusCode::UNAUTHORIZED)?;
        let unreviewed = |error: Error| {
            warn!(error = error.to_string().replace(token, "[token]"), "cannot review a request for metrics");
            StatusCode::INTERNAL_SERVER_ERROR
        };
        let identity = self.review(TOKEN_REVIEW, json!({"token": token})).await.map_err(unreviewed)?;
        if identity["authenticated"] != true {
            return Err(StatusCode::UNAUTHORIZED);
        }
        let user = &identity["user"];
        let question = json!({
            "user": user["username"],
            "uid": user["uid"],
            "groups": user["groups"],
            "extra": user["extra"],
            "nonResourceAttributes": {"verb": "get", "path": METRICS_PATH},
        });
        let verdict = self.review(ACCESS_REVIEW, question).await.map_err(unreviewed)?;
        if verdict["allowed"] == true { Ok(()) } else { Err(StatusCode::FORBIDDEN) }
    }

    /// Returns the review's status.
    async fn review(&self, (group, kind): (&str, &str), spec: Value) -> Result<Value, Error> {
        let path = format!("/apis/{group}/v1/{}s", kind.to_ascii_lowercase());
        let review = json!({"apiVersion": format!("{group}/v1"), "kind": kind, "spec": spec});
        let review: Value = self.0.send(Method::POST, &path, Some(&review)).await?;
        Ok(review["status"].clone())
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
