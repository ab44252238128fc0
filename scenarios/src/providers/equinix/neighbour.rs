//! The fake's MetalLB or kube-vip, as a program in the cluster.

use lbsim_fakecloud::kubernetes::ObjectChange;
use lbsim_fakecloud::providers::equinix::{Equinix, StatusWrite};
use serde_json::Value;
use tokio::sync::Notify;

use crate::cluster::Neighbour;

pub struct Announcer {
    cloud: Equinix,
    stirred: Notify,
}

impl Announcer {
    pub fn new(cloud: Equinix) -> Self {
        Self { cloud, stirred: Notify::new() }
    }

    pub fn observe(&self, change: &ObjectChange) {
        self.cloud.observe(change);
        if !matches!(change.kind.as_str(), "Lease" | "Event") {
            self.stirred.notify_one();
        }
    }
}

impl Neighbour for Announcer {
    fn stirred(&self) -> &Notify {
        &self.stirred
    }

    fn take_write(&self) -> Option<(String, Value)> {
        let StatusWrite { namespace, name, patch } = self.cloud.take_write()?;
        Some((format!("/api/v1/namespaces/{namespace}/services/{name}/status"), patch))
    }

    fn reviews(&self, path: &str) -> bool {
        path.starts_with("/apis/metallb.io/") && path.contains("/bgppeers")
    }

    fn admit(&self, peer: &Value) -> Result<(), String> {
        self.cloud.admit(peer)
    }
}
