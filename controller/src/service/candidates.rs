//! The Nodes that may get traffic. Changes that come close together are handed on as one.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use crate::node::Node;
use crate::runtime::cache::Cache;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;

/// A burst of changes is over after this long without one, and is cut short at `BURST_MAX`.
const LULL: Duration = Duration::from_millis(100);
const BURST_MAX: Duration = Duration::from_secs(1);

pub struct Candidates {
    pub nodes: Vec<Arc<Node>>,
    /// Every Node, eligible or not.
    pub all: Vec<Arc<Node>>,
    /// When the last of them changed. What the provider said earlier may not know their machines.
    pub changed: Moment,
    pub(super) taken: Moment,
}

impl Candidates {
    pub(super) fn of(nodes: &Cache<Node>, changed: Moment) -> Self {
        Self::new(nodes.filter(|_| true), changed)
    }

    pub(super) fn new(all: Vec<Arc<Node>>, changed: Moment) -> Self {
        let nodes = all.iter().filter(|node| is_candidate(node)).cloned().collect();
        Self { nodes, all, changed, taken: Moment::now() }
    }
}

/// Readiness plays no part: the load balancer's health check decides.
fn is_candidate(node: &Node) -> bool {
    node.may_be_balanced() && !node.spec.provider_id.is_empty()
}

/// Notices the Node changes that matter to load balancers.
pub(super) struct Changes {
    latest: Lock<Moment>,
    happened: Notify,
}

impl Changes {
    pub fn subscribe(nodes: &Cache<Node>, follows_readiness: bool) -> Arc<Self> {
        let changes = Arc::new(Self { latest: Lock::new(Moment::now()), happened: Notify::new() });
        let subscriber = changes.clone();
        nodes.subscribe(move |old, new| {
            if matters(old, new) || follows_readiness && old.map(Node::is_ready) != new.map(Node::is_ready) {
                *subscriber.latest.lock() = Moment::now();
                subscriber.happened.notify_one();
            }
        });
        changes
    }

    pub fn latest(&self) -> Moment {
        *self.latest.lock()
    }

    /// Waits for a change that `current` does not reflect.
    pub async fn after(&self, current: &Candidates) {
        while self.latest() <= current.changed {
            self.happened.notified().await;
        }
    }

    /// The candidates once the burst is over, and Nodes that have just joined are initialised.
    pub async fn settled(&self, nodes: &Cache<Node>) -> Candidates {
        let deadline = Instant::now() + BURST_MAX;
        loop {
            let before = self.latest();
            sleep(LULL).await;
            let calm = self.latest() == before && nodes.filter(Node::is_uninitialised).is_empty();
            if calm || Instant::now() >= deadline {
                return Candidates::of(nodes, self.latest());
            }
        }
    }
}

fn matters(old: Option<&Node>, new: Option<&Node>) -> bool {
    let standing =
        |node: &Node| (node.may_be_balanced(), node.is_uninitialised(), node.metadata.is_deleting());
    old.zip(new).is_none_or(|(old, new)| {
        standing(old) != standing(new)
            || old.spec.provider_id != new.spec.provider_id
            || old.metadata.labels != new.metadata.labels
            || old.status.addresses != new.status.addresses
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn node(labels: Value, ready: &str) -> Node {
        serde_json::from_value(json!({
            "metadata": {"name": "n", "uid": "u", "resourceVersion": "1", "labels": labels},
            "spec": {"providerID": "p://1"},
            "status": {"conditions": [{"type": "Ready", "status": ready}]},
        }))
        .unwrap()
    }

    #[test]
    fn the_exclusion_label_counts_unless_it_is_false() {
        let candidate = |value| {
            is_candidate(&node(
                json!({"node.kubernetes.io/exclude-from-external-load-balancers": value}),
                "True",
            ))
        };
        assert_eq!(["false", "0", "", "true", "junk"].map(candidate), [true, true, false, false, false]);
    }

    #[test]
    fn labels_matter_and_readiness_does_not() {
        let before = node(json!({}), "True");
        assert!(matters(Some(&before), Some(&node(json!({"a": "b"}), "True"))));
        assert!(!matters(Some(&before), Some(&node(json!({}), "False"))));
    }
}
