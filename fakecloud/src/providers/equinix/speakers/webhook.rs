//! MetalLB's admission webhook for peers. It judges all of them together, with the one that is being written.

use std::collections::BTreeMap;

use serde_json::Value;

use super::backend::Backend;
use super::config::{Config, Part};
use super::inventory::Inventory;
use super::resources::peer_for_webhook;
use crate::kubernetes::ObjectChange;
use crate::kubernetes::json::Json;

/// The stored peers, by name.
#[derive(Default)]
pub struct Webhook(BTreeMap<String, Result<Part, String>>);

impl Webhook {
    pub fn take_peer(&mut self, change: &ObjectChange) {
        match change.deleted {
            true => self.0.remove(&change.name),
            false => self.0.insert(change.name.clone(), peer_for_webhook(&change.object)),
        };
    }

    pub fn admit(&self, peer: &Value, backend: Backend, cluster: &Inventory) -> Result<(), String> {
        let new = peer_for_webhook(peer);
        let others = self.0.iter().filter(|(name, _)| *name != peer.name()).map(|(_, part)| part);
        let parts = others.chain([&new]).map(Result::as_ref).collect::<Result<Vec<_>, _>>()?;
        backend.check(&Config::assemble(&parts)?, cluster)
    }
}
