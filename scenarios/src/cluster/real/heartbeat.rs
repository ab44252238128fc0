//! Renews the scenario nodes' Leases, without which a full cluster would soon mark them as unreachable.

use std::time::Duration;

use http::{Method, StatusCode};
use lbsim_fakecloud::faults::Backend;
use lbsim_fakecloud::model::clock::Clock;
use serde_json::json;

use crate::cluster::client::Client;
use crate::cluster::pods::SharedPods;

const PERIOD: Duration = Duration::from_secs(10);
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";

pub async fn keep_nodes_alive(server: Backend, pods: SharedPods, clock: Clock) {
    let client = Client::new(server);
    loop {
        tokio::time::sleep(PERIOD).await;
        let nodes = pods.lock().ready().cloned().collect::<Vec<_>>();
        for node in nodes {
            let (name, uid) = (&node.metadata.name, &node.metadata.uid);
            // As its owner, the Node takes the Lease along when it goes.
            let owner = json!({ "apiVersion": "v1", "kind": "Node", "name": name, "uid": uid });
            let lease = json!({
                "metadata": { "name": name, "ownerReferences": [owner] },
                "spec": { "holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": format!("{:.6}", clock.now()) },
            });
            let renewed = client.call(Method::PATCH, &format!("{LEASES}/{name}"), Some(&lease)).await;
            if renewed.is_err_and(|error| error.is(StatusCode::NOT_FOUND)) {
                // The next beat tries again, well within the grace period.
                let _ = client.call(Method::POST, LEASES, Some(&lease)).await;
            }
        }
    }
}
