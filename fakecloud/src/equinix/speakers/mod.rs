//! A model of the program that announces Services' addresses over BGP: MetalLB, or kube-vip.
//!
//! It follows the cluster's objects and writes none, so it never picks an address or sets a status.

mod config;
mod config_map;
mod history;
mod inventory;
mod kube_vip;
mod resources;
mod selector;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

pub use self::config::{BGP_PORT, Peer};
use self::config::{Peers, Pool};
use self::history::History;
use self::inventory::{Claim, Service};
pub use self::inventory::{Inventory, ServicePort};
pub use self::kube_vip::PeerAnnotations;
use crate::kubernetes::ObjectChange;
use crate::network::{Port, show};

/// MetalLB began to honour this label after it gave up its ConfigMap.
const EXCLUDED_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

#[derive(Clone, Debug)]
pub enum Announcer {
    None,
    /// MetalLB up to 0.12.
    MetalLbConfigMap {
        namespace: String,
        name: String,
    },
    /// MetalLB from 0.13.
    MetalLbResources {
        namespace: String,
    },
    KubeVip(PeerAnnotations),
}

/// Queries take `&mut self` because configuration is parsed only when it is asked for.
pub struct Speakers {
    announcer: Announcer,
    /// MetalLB's `--lb-class`, or kube-vip's `--lb-class-name`.
    class: Option<String>,
    cluster: Inventory,
    history: History,
    /// Worked out on demand, and forgotten when a Node or the configuration changes.
    peers: Option<Peers>,
}

impl Speakers {
    pub fn new(announcer: Announcer) -> Self {
        Self {
            announcer,
            class: None,
            cluster: Inventory::default(),
            history: History::default(),
            peers: None,
        }
    }

    /// Makes MetalLB serve the Services of this class, and no others. Call it before the first change.
    pub fn serve_class(&mut self, class: Option<String>) {
        self.class = class;
    }

    /// Takes in a change in the cluster, and tells whether it may bear on what is announced.
    pub fn observe(&mut self, change: &ObjectChange) -> bool {
        let is_in = |wanted: &String| change.namespace.as_ref() == Some(wanted);
        match (&self.announcer, change.kind.as_str()) {
            (Announcer::KubeVip(_), "Service") => {
                let claim = |service: &_| kube_vip::claim(service, self.class.as_deref());
                return self.cluster.take_service(change, claim);
            }
            (_, "Service") => {
 let claim = |service: &_| Claim::for_metallb(service, self.class.as_deref());
 return self.cluster.take_service(change, claim);
}
            (_, "Endpoints" | "EndpointSlice") => return self.cluster.take_endpoints(change),
            (_, "Node") if self.cluster.take_node(change) => {}
            (Announcer::MetalLbConfigMap { namespace, name }, "ConfigMap")
                // Without its ConfigMap, MetalLB goes on as it was.
                if is_in(namespace) && change.name == *name && !change.deleted =>
            {
                self.history.record(change, config_map::read)
            }
            (Announcer::MetalLbResources { namespace }, kind) if is_in(namespace) => {
                let Some(read) = resources::reader(kind) else { return false };
                self.history.record(change, read)
            }
            _ => return false,
        }
        self.peers = None;
        true
    }

    /// The nodes that would offer this address to some peer, whether or not that peer would listen.
    pub fn advertisers(&mut self, address: IpAddr) -> BTreeSet<String> {
        self.peers_that_hear(address).into_iter().flat_map(Peers::into_keys).collect()
    }

    /// Why MetalLB refuses its latest configuration, and goes on with the last good one.
    pub fn rejection(&mut self) -> Option<String> {
        self.history.catch_up();
        self.history.rejection().map(str::to_owned)
    }

    pub(super) fn cluster(&self) -> &Inventory {
        &self.cluster
    }

    /// Every address that a Service asks for.
    pub(super) fn addresses(&self) -> impl ExactSizeIterator<Item = IpAddr> {
        self.cluster.addresses()
    }

    /// For each node that advertises the address, the peers that it tells. The error says why there is none.
    pub(super) fn peers_that_hear(&mut self, address: IpAddr) -> Result<Peers, String> {
        self.history.catch_up();
        let peers = self.peers.take().unwrap_or_else(|| self.work_out_peers());
        let told = self.told(address, &peers);
        self.peers = Some(peers);
        told.map_err(|why| match self.history.rejection() {
            Some(rejection) => format!("{why}; MetalLB rejects its latest configuration: {rejection}"),
            None => why,
        })
    }

    /// The Service port that takes a connection to an announced address.
    pub(super) fn port_at(&self, address: IpAddr, port: Port) -> Result<&ServicePort, String> {
        let found = self.cluster.service_at(address, port);
        let (service, port) = found.ok_or_else(|| format!("no Service has {} on {address}", show(port)))?;
        let Some(pool) = self.history.config().pool_covering(address) else { return Ok(port) };
        service.claim.admit(pool)?;
        match self.holder(address, pool)? {
            holder if holder.name == service.name || holder.claim.shares_with(&service.claim) => Ok(port),
            holder => {
                Err(format!("MetalLB gave {address} to {}, and the two have no sharing key", holder.name))
            }
        }
    }

    fn work_out_peers(&self) -> Peers {
        match &self.announcer {
            Announcer::KubeVip(names) => {
                self.cluster.nodes().map(|(name, node)| (name.clone(), names.peers(node))).collect()
            }
            _ => self.history.config().peers_by_node(&self.cluster),
        }
    }

    fn told(&self, address: IpAddr, peers: &Peers) -> Result<Peers, String> {
        self.cluster.services_at(address).next().ok_or("no Service has it")?;
        let mut told = match self.announcer {
            Announcer::None => return Err("nothing in the cluster speaks BGP".into()),
            Announcer::KubeVip(_) => peers.clone(),
            _ => self.told_by_metallb(address, peers)?,
        };
        told.retain(|_, peers| !peers.is_empty());
        if told.is_empty() { Err("no node has a peer to tell".into()) } else { Ok(told) }
    }

    fn told_by_metallb(&self, address: IpAddr, peers: &Peers) -> Result<Peers, String> {
        let config = self.history.config();
        let pool = config.pool_covering(address).ok_or("no MetalLB pool holds it")?;
        self.holder(address, pool)?;
        let advertisements = Vec::from_iter(config.advertisements_of(pool));
        if advertisements.is_empty() {
            return Err(format!("no BGP advertisement covers the pool {}", pool.name));
        }
        let honours_label = matches!(self.announcer, Announcer::MetalLbResources { .. });
        let mut told = BTreeMap::new();
        for (name, node) in self.cluster.nodes() {
            let labels = &node["metadata"]["labels"];
            let is_told = |peer: &&Arc<Peer>| advertisements.iter().any(|it| it.goes(labels, peer));
            if !honours_label || labels.get(EXCLUDED_LABEL).is_none() {
                told.insert(
                    name.clone(),
                    peers.get(name).into_iter().flatten().filter(is_told).cloned().collect(),
                );
            }
        }
        Ok(told)
    }

    /// The first Service to ask for the address in a way that MetalLB grants.
    fn holder(&self, address: IpAddr, pool: &Pool) -> Result<&Service, String> {
        let mut refusal = String::new();
        for service in self.cluster.services_at(address) {
            match service.claim.admit(pool) {
                Ok(()) => return Ok(service),
                Err(why) => refusal = why,
            }
        }
        Err(refusal)
    }
}
