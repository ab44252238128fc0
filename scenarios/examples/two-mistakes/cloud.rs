//! A small client for cloudscale's API, on whatever transport it is handed.

use bytes::Bytes;
use http::{Method, Request};
use http_body_util::{BodyExt, Full};
use lbsim::{BoxError, Context, Transport};
use serde_json::Value;
use tower::ServiceExt;

pub struct Cloud {
    transport: Transport,
    url: String,
    token: String,
}

impl Cloud {
    pub fn new(context: &Context) -> Self {
        let env = context.env();
        let (url, token) = (env["CLOUDSCALE_API_URL"].clone(), env["CLOUDSCALE_ACCESS_TOKEN"].clone());
        Self { transport: context.cloud(), url, token }
    }

    pub async fn list(&self, path: &str) -> Result<Vec<Value>, BoxError> {
        Ok(serde_json::from_slice(&self.send(Method::GET, path, Bytes::new()).await?)?)
    }

    pub async fn create(&self, path: &str, body: Value) -> Result<Value, BoxError> {
        Ok(serde_json::from_slice(&self.send(Method::POST, path, body.to_string().into()).await?)?)
    }

    pub async fn delete(&self, path: &str, resource: &Value) -> Result<(), BoxError> {
        self.send(Method::DELETE, &format!("{path}/{}", uuid(resource)), Bytes::new()).await.map(drop)
    }

    /// Leaves exactly one resource for which `is_it` holds.
    pub async fn ensure(
        &self,
        path: &str,
        is_it: impl Fn(&Value) -> bool,
        body: Value,
    ) -> Result<Value, BoxError> {
        let mut found = self.list(path).await?;
        found.retain(is_it);
        let mut found = found.into_iter();
        let Some(oldest) = found.next() else { return self.create(path, body).await };
        for duplicate in found {
            self.delete(path, &duplicate).await?;
        }
        Ok(oldest)
    }

    async fn send(&self, method: Method, path: &str, body: Bytes) -> Result<Bytes, BoxError> {
        let request = Request::builder()
            .method(&method)
            .uri(format!("{}v1/{path}", self.url))
            .header("authorization", format!("Bearer {}", self.token))
            .header("content-type", "application/json")
            .body(Full::new(body))?;
        let reply = self.transport.clone().oneshot(request).await?;
        if !reply.status().is_success() {
            return Err(format!("{method} {path}: {}", reply.status()).into());
        }
        Ok(reply.into_body().collect().await?.to_bytes())
    }
}

pub fn uuid(resource: &Value) -> &str {
    resource["uuid"].as_str().unwrap_or_default()
}
