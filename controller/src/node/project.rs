//! Whether the credentials are for the cluster's own project. In any other, everything looks deleted.

use std::sync::atomic::Ordering;

use super::{Instances, Node};
use crate::runtime::cache::Cache;
use crate::runtime::context::ProjectGuard;
use crate::runtime::host::BoxError;
use crate::runtime::moment::Moment;

#[derive(Debug, thiserror::Error)]
pub enum ProjectError {
    #[error(
        "no node's server is visible in the provider's project, so nothing is changed there: \
         check that the token is for the cluster's project"
    )]
    NoServerVisible,
    #[error("the cluster has no node whose server would show that the token is for its project")]
    NoNodes,
    #[error(transparent)]
    Provider(BoxError),
}

impl ProjectGuard {
    /// Passes once the server of one Node has been seen.
    pub async fn verify(
        &self,
        instances: &impl Instances,
        nodes: &Cache<Node>,
        since: Moment,
    ) -> Result<(), ProjectError> {
        if self.0.load(Ordering::Relaxed) {
            return Ok(());
        }
        nodes.filled().await;
        // Another project may well have servers of the same names, so names count only where there are no ids.
        let mut witnesses = nodes.filter(|node| instances.recognises(&node.spec.provider_id));
        if witnesses.is_empty() {
            witnesses = nodes.filter(|node| node.spec.provider_id.is_empty());
        }
        let mut outcome =
            if witnesses.is_empty() { ProjectError::NoNodes } else { ProjectError::NoServerVisible };
        let mut failures = 0;
        for node in witnesses {
            match instances.is_visible(&node, since).await {
                Ok(true) => {
                    self.accept();
                    return Ok(());
                }
                Ok(false) => {}
                Err(error) => (outcome, failures) = (ProjectError::Provider(error), failures + 1),
            }
            // One failure may be this Node's own. More are the API's, and asking on would only add to its load.
            if failures == 2 {
                break;
            }
        }
        Err(outcome)
    }

    /// Notes that something in the project is surely this cluster's.
    pub fn accept(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
