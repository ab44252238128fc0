//! `foreign-untouched`, for the cluster: Services that were never the controller's, and the cluster's own Nodes.
//! Each provider has the same check for its cloud.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::Method;
use lbsim_fakecloud::model::cloud::Change;
use lbsim_fakecloud::model::rest;

use super::Check;
use crate::checks::Rules;
use crate::journal::{Entry, Event, Reading, View};
use crate::model::Violation;
use crate::model::checks::FOREIGN_UNTOUCHED;
use crate::model::objects::Service;

/// The violation for a change in the cloud that was not the controller's to make.
pub fn touched(change: &Change) -> Violation {
    let verb = if change.resource.is_some() { "wrote" } else { "deleted" };
    let found = format!("the controller {verb} {}/{}", change.collection, change.id);
    Violation::new(FOREIGN_UNTOUCHED, "what others made is left alone", found).about(&change.id)
}

pub struct ForeignObjects {
    rules: Arc<dyn Rules>,
    /// UIDs. A Service that was the controller's once may still need cleaning up.
    ever_claimed: BTreeSet<String>,
    /// Nodes that were there before the first step and that the scenario did not make.
    cluster_nodes: BTreeSet<String>,
    has_begun: bool,
}

impl ForeignObjects {
    pub fn new(rules: Arc<dyn Rules>) -> Self {
        Self { rules, ever_claimed: BTreeSet::new(), cluster_nodes: BTreeSet::new(), has_begun: false }
    }

    fn is_foreign(&self, service: &Service) -> bool {
        let has_our_finalizer = || self.rules.cleans_up_unclaimed(service);
        !self.rules.claims(service)
            && !self.ever_claimed.contains(&service.metadata.uid)
            && !has_our_finalizer()
    }
}

impl Check for ForeignObjects {
    fn forget_all_but(&mut self, _: &View, uids: &BTreeSet<String>) {
        self.ever_claimed.retain(|uid| uids.contains(uid));
    }

    fn observe(&mut self, entry: &Entry, _: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Object { read: Reading::Service(service), .. } if !self.is_foreign(service) => {
                self.ever_claimed.insert(service.metadata.uid.clone());
            }
            Event::Object { read: Reading::Node(node), .. } if !self.has_begun => {
                self.cluster_nodes.insert(node.metadata.name.clone());
            }
            Event::Step { .. } => self.has_begun = true,
            Event::Trespass(change) => {
                let expected = "nothing is written in a project that has none of the cluster's servers";
                return Err(Violation { expected: expected.into(), ..touched(change) });
            }
            Event::Reply { request, status, body }
                if status.is_success()
                    && request.is_write()
                    && !request.is_for_lease()
                    && request.is_from_controller() =>
            {
                let touched = match request.kubernetes_target() {
                    Some(("nodes", Some(name))) if self.cluster_nodes.contains(name) => {
                        format!("node {name}")
                    }
                    Some(("services", Some(name))) if request.method == Method::DELETE => {
                        format!("service {name}")
                    }
                    // The reply shows the very object that was written, however far the watch lags.
                    Some(("services", Some(_))) => match rest::decode::<Service>(body) {
                        Ok(service) if self.is_foreign(&service) => format!("service {}", service.name()),
                        _ => return Ok(()),
                    },
                    _ => return Ok(()),
                };
                let expected = format!("{touched} is not the controller's to change");
                return Err(Violation::new(FOREIGN_UNTOUCHED, expected, request).about(request.uri.path()));
            }
            _ => {}
        }
        Ok(())
    }
}
