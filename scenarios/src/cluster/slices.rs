//! Tells controllers where the modelled pods are, for each LoadBalancer Service with the policy `Local`.

use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::pods::{Endpoint, Listing};
use super::{ApiError, Cluster};
use crate::model::ServiceName;
use crate::model::objects::Service;

/// A slice has its Service's name, and this.
pub const SUFFIX: &str = "-modelled";
/// An API server takes no more in one slice.
const ENDPOINTS_MAX: usize = 1000;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

impl Cluster {
    /// Keeps one EndpointSlice for each such Service. The cluster's own slices stay empty, as it runs no pod.
    pub async fn keep_slices(&self) -> std::convert::Infallible {
        loop {
            let Some(name) = self.pods.lock().next_moved() else {
                self.pods.signals.moved.notified().await;
                continue;
            };
            let wanted = {
                let pods = self.pods.lock();
                pods.local_service(&name).map(|service| slice(service, &pods.endpoints(service, None)))
            };
            if self.write_slice(&name, wanted).await.is_err() {
                self.pods.lock().mark_moved(name);
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
    }

    async fn write_slice(&self, service: &ServiceName, wanted: Option<Value>) -> Result<(), ApiError> {
        let client = &self.editor.client;
        let collection = collection(&service.namespace);
        let path = format!("{collection}/{}{SUFFIX}", service.name);
        let content = |slice: &Value| {
            let endpoints = Vec::from_iter(crate::model::items(&slice["endpoints"]).cloned());
            (endpoints, slice["metadata"]["ownerReferences"][0]["uid"].clone())
        };
        let written = match (client.get(&path).await?, wanted) {
            (None, Some(wanted)) => client.call(Method::POST, &collection, Some(&wanted)).await,
            // Its type cannot change. The deletion is reported, and so brings a new one.
            (Some(live), Some(wanted)) if live["addressType"] != wanted["addressType"] => {
                client.call(Method::DELETE, &path, None).await
            }
            (Some(live), Some(wanted)) if content(&live) != content(&wanted) => {
                client.call(Method::PATCH, &path, Some(&wanted)).await
            }
            (Some(_), None) => client.call(Method::DELETE, &path, None).await,
            _ => return Ok(()),
        };
        written.map(drop)
    }
}

fn slice(service: &Service, endpoints: &[Endpoint]) -> Value {
    let (name, family) =
        (&service.metadata.name, service.spec.ip_families.first().map_or("IPv4", String::as_str));
    let endpoint = |(index, own): (usize, &Endpoint)| {
        let address = address(own.pod.map_or(index as u64, |pod| pod.serial), family == "IPv6");
        Some(json!({ "addresses": [address], "conditions": conditions(own.listing)?, "nodeName": own.node? }))
    };
    json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": metadata(service, &format!("{name}{SUFFIX}")),
        "addressType": family,
        "endpoints": Value::from_iter(endpoints.iter().enumerate().filter_map(endpoint).take(ENDPOINTS_MAX)),
    })
}

/// A made-up one for the pod with this number.
pub fn address(number: u64, is_ipv6: bool) -> String {
    match is_ipv6 {
        true => format!("fd00:10:244::{:x}", number % 0xffff + 1),
        false => format!("10.244.{}.{}", number / 250 % 256, number % 250 + 1),
    }
}

pub(super) fn conditions(listing: Listing) -> Option<Value> {
    let (is_ready, is_terminating) = (listing == Listing::Ready, listing == Listing::Terminating);
    (listing != Listing::Unlisted).then(
        || json!({ "ready": is_ready, "serving": is_ready || is_terminating, "terminating": is_terminating }),
    )
}

pub(super) fn collection(namespace: &str) -> String {
    format!("/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices")
}

pub(super) fn metadata(service: &Service, name: &str) -> Value {
    let owner = &service.metadata;
    json!({
        "name": name,
        "labels": { "kubernetes.io/service-name": owner.name, "endpointslice.kubernetes.io/managed-by": "lbsim.dev" },
        "ownerReferences": [{ "apiVersion": "v1", "kind": "Service", "name": owner.name, "uid": owner.uid }],
    })
}
