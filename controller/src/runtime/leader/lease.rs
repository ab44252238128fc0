//! The Lease on the wire. It is written every two seconds, so what the election does not read is not parsed.

use http::header::CONTENT_TYPE;
use http::{Method, Request};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

const API_VERSION: &str = "coordination.k8s.io/v1";

#[derive(Clone, Deserialize)]
pub struct Lease {
    /// Sent back as it came, and with it the version that makes each write conditional.
    metadata: Box<RawValue>,
    #[serde(default)]
    pub spec: Record,
}

/// Times stay text, as they are only ever compared for equality.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub holder_identity: Option<String>,
    pub lease_duration_seconds: Option<i32>,
    pub acquire_time: Option<String>,
    pub renew_time: Option<String>,
    pub lease_transitions: Option<i32>,
    /// Of coordinated leader election, which ours takes no part in.
    #[serde(skip_serializing_if = "Option::is_none")]
    strategy: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preferred_holder: Option<String>,
}

/// The requests for one Lease.
pub struct Api {
    client: kube::Client,
    collection: String,
    name: String,
}

impl Api {
    pub fn new(client: kube::Client, namespace: &str, name: &str) -> Self {
        Self {
            client,
            collection: format!("/apis/{API_VERSION}/namespaces/{namespace}/leases"),
            name: name.into(),
        }
    }

    pub async fn read(&self) -> kube::Result<Option<Lease>> {
        match self.send(Method::GET, &self.path(), Vec::new()).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(None),
            other => other.map(Some),
        }
    }

    /// Replaces this very version of the Lease, or with `None` creates it.
    pub async fn write(&self, old: Option<&Lease>, spec: &Record) -> kube::Result<Lease> {
        match old {
            Some(old) => self.send(Method::PUT, &self.path(), encode(&old.metadata, spec)?).await,
            None => {
                let metadata = to_raw_value(&json!({"name": self.name})).map_err(kube::Error::SerdeError)?;
                self.send(Method::POST, &self.collection, encode(&metadata, spec)?).await
            }
        }
    }

    fn path(&self) -> String {
        [&*self.collection, &self.name].join("/")
    }

    async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> kube::Result<Lease> {
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, "application/json");
        Box::pin(self.client.request(request.body(body).map_err(kube::Error::HttpError)?)).await
    }
}

fn encode(metadata: &RawValue, spec: &Record) -> kube::Result<Vec<u8>> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Object<'a> {
        api_version: &'a str,
        kind: &'a str,
        metadata: &'a RawValue,
        spec: &'a Record,
    }
    let object = Object { api_version: API_VERSION, kind: "Lease", metadata, spec };
    serde_json::to_vec(&object).map_err(kube::Error::SerdeError)
}
