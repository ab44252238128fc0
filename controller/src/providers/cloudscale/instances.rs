//! The server behind each Node.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::IgnoredAny;
use uuid::Uuid;

use super::api::Collection;
use super::inventory::Inventory;
use super::wire::Server;
use crate::node::{Instance, InstanceAddress, Instances, Node};
use crate::runtime::host::BoxError;
use crate::runtime::moment::Moment;

#[derive(Clone, Default)]
pub struct Servers {
    by_id: Arc<BTreeMap<Uuid, Server>>,
    by_name: Arc<BTreeMap<String, Vec<Uuid>>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unmatched {
    #[error("its providerID {0:?} is not cloudscale://<server UUID>")]
    ForeignId(String),
    #[error("several servers have its name")]
    Ambiguous,
}

impl Servers {
    pub fn new(servers: Vec<Server>) -> Self {
        let by_id: BTreeMap<_, _> = servers.into_iter().map(|server| (server.uuid, server)).collect();
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        by_id.values().for_each(|server| by_name.entry(server.name.clone()).or_default().push(server.uuid));
        Self { by_id: by_id.into(), by_name: by_name.into() }
    }

    pub fn has(&self, id: Uuid) -> bool {
        self.by_id.contains_key(&id)
    }

    pub fn of(&self, node: &Node) -> Result<Option<&Server>, Unmatched> {
        let provider_id = &node.spec.provider_id;
        if !provider_id.is_empty() {
            let id = server_id(provider_id).ok_or_else(|| Unmatched::ForeignId(provider_id.clone()))?;
            return Ok(self.by_id.get(&id));
        }
        match self.by_name.get(&*node.metadata.name).map(Vec::as_slice) {
            None => Ok(None),
            Some([id]) => Ok(self.by_id.get(id)),
            Some(_) => Err(Unmatched::Ambiguous),
        }
    }
}

pub fn server_id(provider_id: &str) -> Option<Uuid> {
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
        match server_id(&node.spec.provider_id).filter(|id| !node.is_ready() && self.polls_singly(*id)) {
            Some(id) => Ok(self.api.get(Collection::Servers, id).await?.as_ref().map(instance)),
            None => Ok(self.servers(since).await?.of(node)?.map(instance)),
        }
    }

    async fn is_gone(&self, node: &Node) -> Result<bool, BoxError> {
        let Some(id) = server_id(&node.spec.provider_id) else { return Ok(false) };
        Ok(self.api.get::<IgnoredAny>(Collection::Servers, id).await?.is_none())
    }
}
