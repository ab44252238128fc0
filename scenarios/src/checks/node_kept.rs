//! `node-kept`: the controller deletes no Node while its server exists.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use http::Method;

use super::Check;
use crate::checks::Rules;
use crate::journal::{Entry, Event, Reading, View};
use crate::model::Violation;
use crate::model::checks::NODE_KEPT;
use crate::model::objects::Node;

pub struct NodeKept {
    rules: Arc<dyn Rules>,
    /// The latest Node of each name, kept after its deletion, which the journal may show before the reply.
    last_seen: BTreeMap<String, Arc<Node>>,
}

impl NodeKept {
    pub fn new(rules: Arc<dyn Rules>) -> Self {
        Self { rules, last_seen: BTreeMap::new() }
    }
}

impl Check for NodeKept {
    fn forget_all_but(&mut self, _: &View, uids: &BTreeSet<String>) {
        self.last_seen.retain(|_, node| uids.contains(&node.metadata.uid));
    }

    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        match &entry.event {
            Event::Object { read: Reading::Node(node), .. } => {
                self.last_seen.insert(node.metadata.name.clone(), node.clone());
            }
            Event::Reply { request, status, .. }
                if status.is_success() && request.method == Method::DELETE =>
            {
                if let Some(("nodes", Some(name))) = request.kubernetes_target()
                    && self.last_seen.get(name).is_some_and(|node| self.rules.server_may_exist(node, before))
                {
                    let expected = format!("node {name} stays until its server is known to be gone");
                    return Err(Violation::new(NODE_KEPT, expected, "the controller deleted it").about(name));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
