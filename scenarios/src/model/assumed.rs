//! The times that no manifest states, and that modelled pods are assumed to take. docs/manifests.md lists them.

use std::time::Duration;

/// From a pod being given a node to its containers running.
pub const CONTAINER_START: Duration = Duration::from_secs(2);
/// From then to its process listening.
pub const PROCESS_START: Duration = Duration::from_secs(2);
/// From a change in a pod to kube-proxy's rules following it.
pub const PROXY_LAG: Duration = Duration::from_secs(1);
/// Kubernetes' default toleration of a node that is not ready.
pub const EVICTION: Duration = Duration::from_secs(300);
/// How long Kubernetes keeps the pods of a Node that has been deleted.
pub const POD_COLLECTION: Duration = Duration::from_secs(40);

/// How long a silent Node stays Ready: kube-controller-manager's default.
pub fn node_monitor_grace(kubernetes_minor: u32) -> Duration {
    Duration::from_secs(if kubernetes_minor >= 32 { 50 } else { 40 })
}
