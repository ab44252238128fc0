//! A model of the program that announces Services' addresses over BGP: MetalLB, or kube-vip.
//!
//! It follows the cluster's objects. What it would write to a Service waits until it is taken.

mod assigner;
mod backend;
mod config;
mod config_map;
mod history;
mod inventory;
mod kube_vip;
mod outbox;
mod resources;
mod selector;
mod webhook;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use serde_json::Value;

use self::assigner::Assigner;
pub use self::backend::Backend;
use self::config::Peers;
pub use self::config::{BGP_PORT, Peer};
use self::history::History;
pub use self::inventory::{Inventory, ServicePort};
use self::inventory::{published, qualified};
use self::kube_vip::Instances;
pub use self::kube_vip::PeerAnnotations;
use self::outbox::Outbox;
pub use self::outbox::StatusWrite;
use self::webhook::Webhook;
use crate::kubernetes::ObjectChange;
use crate::kubernetes::json::Json;
use crate::model::network::{Port, show};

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

/// How the program was started.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// MetalLB's `--lb-class`, or kube-vip's `--lb-class-name`.
    pub class: Option<String>,
    /// It counts only with custom resources. A ConfigMap may hold what either backend takes.
    pub backend: Backend,
    /// Whether only its speakers run, so that it writes no status and has no webhook.
    pub only_speaks: bool,
}

/// Queries take `&mut self` because the speakers' configuration is parsed only when it is asked for.
pub struct Speakers {
    announcer: Announcer,
    setup: Setup,
    cluster: Inventory,
    /// What MetalLB's controller goes by: the pools alone, or the whole ConfigMap, which the speakers then share.
    pools: History,
    resources: History,
    assigner: Assigner,
    instances: Instances,
    webhook: Webhook,
    outbox: Outbox,
    /// Worked out on demand, and forgotten when a Node or the configuration changes.
    peers: Option<Peers>,
}

impl Speakers {
    pub fn new(announcer: Announcer, setup: Setup) -> Self {
        let assigner = Assigner::new(matches!(announcer, Announcer::MetalLbConfigMap { .. }));
        let (cluster, pools, resources, instances, webhook, outbox, peers) = Default::default();
        Self { announcer, setup, cluster, pools, resources, assigner, instances, webhook, outbox, peers }
    }

    /// Takes in a change in the cluster, and tells whether it may bear on what is announced.
    pub fn observe(&mut self, change: &ObjectChange) -> bool {
        let is_in = |wanted: &String| change.namespace.as_ref() == Some(wanted);
        match (&self.announcer, change.kind.as_str()) {
            (_, "Service") => return self.take_service(change),
            (_, "Endpoints" | "EndpointSlice") => return self.cluster.take_endpoints(change),
            (_, "Node") if self.cluster.take_node(change) => self.resources.reconsider(),
            (Announcer::MetalLbConfigMap { namespace, name }, "ConfigMap")
                // Without its ConfigMap, MetalLB goes on as it was.
                if is_in(namespace) && change.name == *name && !change.deleted =>
            {
                self.pools.record(change, config_map::read, &|_| Ok(()));
                self.load_pools();
            }
            (Announcer::MetalLbResources { namespace }, kind) if is_in(namespace) => {
                let Some(read) = resources::reader(kind) else { return false };
                self.resources.record(change, read, &|config| self.setup.backend.check(config, &self.cluster));
                if kind == "BGPPeer" {
                    self.webhook.take_peer(change);
                } else if kind == "IPAddressPool" {
                    self.pools.record(change, read, &|_| Ok(()));
                    self.load_pools();
                }
            }
            _ => return false,
        }
        self.peers = None;
        true
    }

    /// The next write that it would make.
    pub fn take_write(&mut self) -> Option<StatusWrite> {
        self.outbox.pop()
    }

    /// Why MetalLB's webhook would refuse a write that results in this BGPPeer, if it would.
    pub fn admit(&self, peer: &Value) -> Result<(), String> {
        match &self.announcer {
            Announcer::MetalLbResources { namespace }
                if peer.namespace() == namespace && !self.setup.only_speaks =>
            {
                self.webhook.admit(peer, self.setup.backend, &self.cluster)
            }
            _ => Ok(()),
        }
    }

    fn take_service(&mut self, change: &ObjectChange) -> bool {
        let (name, service, class) =
            (qualified(change, &change.name), &change.object, self.setup.class.as_deref());
        let is_balanced = !change.deleted && service["spec"]["type"] == "LoadBalancer";
        if let Announcer::KubeVip(_) = self.announcer {
            let addresses = if is_balanced { kube_vip::addresses(service, class) } else { BTreeSet::new() };
            if !self.setup.only_speaks {
                self.instances.take_service(&name, service, addresses.clone(), &mut self.outbox);
            }
            return self.cluster.take_service(change, addresses);
        }
        let own =
            Some(service).filter(|_| is_balanced && service["spec"]["loadBalancerClass"].as_str() == class);
        let assigns = !self.setup.only_speaks && !matches!(self.announcer, Announcer::None);
        let has_freed =
            assigns && self.assigner.take_service(&name, own, self.pools.config(), &mut self.outbox);
        if has_freed {
            self.assigner.converge_all(self.pools.config(), &mut self.outbox);
            if self.pools.rejection().is_some() {
                self.pools.reconsider();
                self.load_pools();
            }
        }
        self.cluster.take_service(change, own.into_iter().flat_map(|it| published(it)).collect()) || has_freed
    }

    fn load_pools(&mut self) {
        if self.pools.catch_up(&|config| self.assigner.check_fit(config)) {
            self.assigner.converge_all(self.pools.config(), &mut self.outbox);
            self.peers = None;
        }
    }

    fn catch_up(&mut self) {
        self.resources.catch_up(&|config| self.setup.backend.check(config, &self.cluster));
    }

    /// What the speakers go by, as of the last [`catch_up`](Self::catch_up).
    fn history(&self) -> &History {
        if self.has_resources() { &self.resources } else { &self.pools }
    }

    fn has_resources(&self) -> bool {
        matches!(self.announcer, Announcer::MetalLbResources { .. })
    }

    /// FRR opens no session to a router that is not on the node's own subnet, unless its peer is multihop.
    pub(super) fn needs_multihop(&self) -> bool {
        self.has_resources() && self.setup.backend != Backend::Native
    }

    /// The nodes that would offer this address to some peer, whether or not that peer would listen.
    pub fn advertisers(&mut self, address: IpAddr) -> BTreeSet<String> {
        self.peers_that_hear(address).into_iter().flat_map(Peers::into_keys).collect()
    }

    /// Why MetalLB refuses its latest configuration, and goes on with the last good one.
    pub fn rejection(&mut self) -> Option<String> {
        self.catch_up();
        self.history().rejection().map(str::to_owned)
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
        self.catch_up();
        let peers = self.peers.take().unwrap_or_else(|| self.work_out_peers());
        let told = self.told(address, &peers);
        self.peers = Some(peers);
        told.map_err(|why| match self.history().rejection() {
            Some(rejection) => format!("{why}; MetalLB rejects its latest configuration: {rejection}"),
            None => why,
        })
    }

    /// The Service port that takes a connection to an announced address.
    pub(super) fn port_at(&self, address: IpAddr, port: Port) -> Result<&ServicePort, String> {
        self.cluster
            .port_at(address, port)
            .ok_or_else(|| format!("no Service has {} on {address}", show(port)))
    }

    fn work_out_peers(&self) -> Peers {
        match &self.announcer {
            Announcer::KubeVip(names) => {
                self.cluster.nodes().map(|(name, node)| (name.clone(), names.peers(node))).collect()
            }
            _ => self.history().config().peers_by_node(&self.cluster),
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
        let config = self.history().config();
        let pool = config.pool_covering(address).ok_or("no MetalLB pool holds it")?;
        let advertisements = Vec::from_iter(config.advertisements_of(pool));
        if advertisements.is_empty() {
            return Err(format!("no BGP advertisement covers the pool {}", pool.name));
        }
        let mut told = BTreeMap::new();
        for (name, node) in self.cluster.nodes() {
            let labels = &node["metadata"]["labels"];
            let is_told = |peer: &&Arc<Peer>| advertisements.iter().any(|it| it.goes(labels, peer));
            if !self.has_resources() || labels.get(EXCLUDED_LABEL).is_none() {
                told.insert(
                    name.clone(),
                    peers.get(name).into_iter().flatten().filter(is_told).cloned().collect(),
                );
            }
        }
        Ok(told)
    }
}
