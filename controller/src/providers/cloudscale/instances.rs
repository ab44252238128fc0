//! The server behind each Node.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::api::Collection;
use super::inventory::Inventory;
use super::wire::Server;
use crate::host::BoxError;
use crate::node::{Instance, InstanceAddress, Instances, Node};
use crate::runtime::moment::Moment;

pub struct Servers(BTreeMap<Uuid, Server>);

#[derive(Debug, thiserror::Error)]
pub enum Unmatched {
    #[error("its providerID {0:?} is not cloudscale://<server UUID>")]
    ForeignId(String),
    #[error("several servers have its name")]
    Ambiguous,
}

impl Servers {
    pub fn new(servers: Vec<Server>) -> Self {
        Self(servers.into_iter().map(|server| (server.uuid, server)).collect())
    }

    pub fn of(&self, node: &Node) -> Result<Option<&Server>, Unmatched> {
        let provider_id = &node.spec.provider_id;
        if !provider_id.is_empty() {
            let id = server_id(provider_id).ok_or_else(|| Unmatched::ForeignId(provider_id.clone()))?;
            return Ok(self.0.get(&id));
        }
        let mut namesakes = self.0.values().filter(|server| server.name == *node.metadata.name);
        let first = namesakes.next();
        if namesakes.next().is_some() { Err(Unmatched::Ambiguous) } else { Ok(first) }
    }
}

fn server_id(provider_id: &str) -> Option<Uuid> {
    let (scheme, id) = provider_id.split_once("://")?;
    id.trim().parse().ok().filter(|_| scheme.trim() == "cloudscale")
}

fn instance(server: &Server) -> Instance {
    let addresses = server.interfaces.iter().flat_map(|interface| {
        let public = interface.is_public();
        interface.addresses.iter().map(move |address| InstanceAddress { ip: address.address, public })
    });
    Instance {
        provider_id: format!("cloudscale://{}", server.uuid),
        hostname: server.name.clone(),
        kind: server.flavor.slug.clone(),
        zone: server.zone.slug.clone(),
        region: server.zone.slug.trim_end_matches(|c: char| c.is_ascii_digit()).into(),
        addresses: addresses.collect(),
        stopped: server.status == "stopped",
    }
}

impl Instances for Inventory {
    fn recognises(&self, provider_id: &str) -> bool {
        server_id(provider_id).is_some()
    }

    async fn find(&self, node: &Node, since: Moment) -> Result<Option<Instance>, BoxError> {
        Ok(self.servers(since).await?.of(node)?.map(instance))
    }

    async fn is_gone(&self, node: &Node) -> Result<bool, BoxError> {
        let Some(id) = server_id(&node.spec.provider_id) else { return Ok(false) };
        Ok(!self.api.exists(Collection::Servers, id).await?)
    }
}
