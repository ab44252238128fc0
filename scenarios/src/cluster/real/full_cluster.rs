//! What a cluster needs that runs all of Kubernetes' controllers and a pod network, and did so before lbsim came.

use std::time::Duration;

use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Error, remove};
use crate::cluster::client::Client;

const POLICY: &str = "lbsim-no-pod-cidr-without-kubelet";
/// The garbage collector looks for new kinds every 30 s.
const COLLECTOR_WITHIN: Duration = Duration::from_secs(120);
const POLL_PERIOD: Duration = Duration::from_millis(500);

/// Objects that keep a Node without a kubelet from being given a pod CIDR.
///
/// kindnet routes each Node's CIDR to its InternalIP, and panics if the kernel refuses, as it does for a fake
/// server's address. It skips a Node that has none. A CIDR from outside the cluster's range would do for kindnet too,
/// but kube-controller-manager could not restart while such a Node exists.
pub fn pod_cidr_policy() -> [Value; 2] {
    let api_version = "admissionregistration.k8s.io/v1";
    let nodes =
        json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["nodes"] });
    let is_allowed = "!has(object.spec.podCIDR) || has(oldObject.spec.podCIDR) \
                      || object.?status.?nodeInfo.?kubeletVersion.orValue('') != ''";
    let validation = json!({ "expression": is_allowed, "message": "lbsim's Nodes run no pods" });
    [
        json!({
            "apiVersion": api_version, "kind": "ValidatingAdmissionPolicy", "metadata": { "name": POLICY },
            "spec": { "failurePolicy": "Ignore", "matchConstraints": { "resourceRules": [nodes] }, "validations": [validation] },
        }),
        json!({
            "apiVersion": api_version, "kind": "ValidatingAdmissionPolicyBinding", "metadata": { "name": POLICY },
            "spec": { "policyName": POLICY, "validationActions": ["Deny"] },
        }),
    ]
}

/// A kind of lbsim's own, to be defined after all others.
pub fn probe_definition() -> Value {
    let version = json!({
        "name": "v1", "served": true, "storage": true, "schema": { "openAPIV3Schema": { "type": "object" } },
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": "probes.lbsim.dev" },
        "spec": {
            "group": "lbsim.dev", "scope": "Cluster", "names": { "kind": "Probe", "plural": "probes" }, "versions": [version],
        },
    })
}

/// Returns once the garbage collector has taken an orphan of that kind, and so knows the others too.
pub async fn await_collector(client: &Client) -> Result<(), Error> {
    const PROBES: &str = "/apis/lbsim.dev/v1/probes";
    let owner = json!({ "apiVersion": "v1", "kind": "Namespace", "name": "lbsim-absent", "uid": "absent" });
    let metadata = json!({ "name": "orphan", "ownerReferences": [owner] });
    let orphan = json!({ "apiVersion": "lbsim.dev/v1", "kind": "Probe", "metadata": metadata });
    let (path, deadline, mut is_made) =
        (format!("{PROBES}/orphan"), Instant::now() + COLLECTOR_WITHIN, false);
    while Instant::now() < deadline {
        if !is_made {
            is_made = match client.call(Method::POST, PROBES, Some(&orphan)).await {
                Err(error) if error.is(StatusCode::NOT_FOUND) => false,
                Err(error) if !error.is(StatusCode::CONFLICT) => return Err(error.into()),
                _ => true,
            };
        } else if client.get(&path).await?.is_none() {
            return Ok(());
        }
        sleep(POLL_PERIOD).await;
    }
    remove(client, &path).await?;
    Err(Error::NoCollector)
}
