//! A real data path in network namespaces, which follows a fake's [`Layout`].
//!
//! ```text
//! client --.            .-- node: kube-proxy -- pods
//!           router ----+
//! proxies -'            '-- node: kube-proxy -- pods
//! ```

mod client;
mod fabric;
mod haproxy;
mod namespace;
mod nginx;
mod node;
mod pod;
mod probe;
mod proxies;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use self::client::Socket;
use self::fabric::{Fabric, Link, is_routable};
use self::namespace::Namespace;
use self::node::Node;
pub use self::probe::{Findings, Probe};
use self::proxies::Proxy;
use crate::model::cloud::{Connection, Protocol};
use crate::model::layout::{Algorithm, Layout};
use crate::real::process::{self, Processes};

/// Each node's kube-proxy takes about 50 MiB.
pub const NODES_MAX: usize = 24;
/// How many connections a probe opens for each target: enough to go round, also while another probe takes turns.
const TURNS: usize = 3;
/// The same, where the client's address picks the target.
const CLIENTS_PER_TARGET: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "real packets need {}, which are neither in KUBEBUILDER_ASSETS nor on PATH; run `scripts/install-control-plane DIR` \
         and `scripts/install-data-path DIR` from lbsim's repository, and set KUBEBUILDER_ASSETS=DIR/bin",
        .0.join(", ")
    )]
    MissingPrograms(Vec<&'static str>),
    #[error(
        "real packets need Linux and the right to make network namespaces ({0}); run lbsim as root, or under \
         `unshare --map-root-user`"
    )]
    NoPrivilege(io::Error),
    #[error("real packets are limited to {NODES_MAX} nodes")]
    TooManyNodes,
    #[error("cannot set up the network namespaces: {0}")]
    Network(#[from] io::Error),
    #[error(transparent)]
    Process(#[from] process::Error),
}

pub struct Programs {
    ip: PathBuf,
    haproxy: PathBuf,
    nginx: PathBuf,
    kube_proxy: PathBuf,
}

impl Programs {
    /// Fails unless this host can send real packets.
    pub fn find() -> Result<Self, Error> {
        let names = ["kube-proxy", "haproxy", "nginx", "ip", "iptables"];
        let [kube_proxy, haproxy, nginx, ip, _] =
            process::locate(names, &process::search_path()).map_err(Error::MissingPrograms)?;
        Namespace::new()
            .and_then(|trial| trial.set(&[("ipv4/ip_forward", "1")]))
            .map_err(Error::NoPrivilege)?;
        Ok(Self { ip, haproxy, nginx, kube_proxy })
    }
}

/// One that listens on the host's loopback.
pub struct ApiServer {
    pub port: u16,
    pub kubeconfig: PathBuf,
}

/// A node's pods share its one pod address, so each port of each pod has a number of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodPort {
    pub number: u16,
    pub protocol: Protocol,
}

/// What a Node that has joined the cluster runs.
#[derive(Default)]
pub struct Member {
    pub is_ready: bool,
    pub pods: BTreeSet<PodPort>,
    /// Those that stop answering at once. Any other that is no longer wanted goes on for a moment.
    pub closed: BTreeSet<PodPort>,
}

/// Dropping it ends every process and namespace. So does the death of this process.
pub struct DataPath {
    programs: Programs,
    api_server: ApiServer,
    processes: Processes,
    fabric: Fabric,
    client: Link,
    /// The addresses that have been dialled from.
    clients: BTreeSet<IpAddr>,
    balancer: Link,
    proxies: [Proxy; 2],
    nodes: BTreeMap<String, Node>,
    layout: Layout,
}

impl DataPath {
    pub fn start(api_server: ApiServer) -> Result<Self, Error> {
        let programs = Programs::find()?;
        let mut fabric = Fabric::new(programs.ip.clone())?;
        let (client, balancer) = (fabric.add_host(None)?, fabric.add_host(None)?);
        let (processes, proxies) = (Processes::new("lbsim-packets-")?, Proxy::both(&programs));
        let (clients, nodes, layout) = Default::default();
        Ok(Self {
            programs,
            api_server,
            processes,
            fabric,
            client,
            clients,
            balancer,
            proxies,
            nodes,
            layout,
        })
    }

    /// Returns whether anything changed, or a kube-proxy is still starting.
    pub async fn follow(
        &mut self,
        mut layout: Layout,
        members: &BTreeMap<String, Member>,
    ) -> Result<bool, Error> {
        layout.frontends.retain(|frontend| is_routable(frontend.address.ip()));
        let mut is_changing = false;
        for name in layout.machines.keys().filter(|name| members.contains_key(*name)) {
            if !self.nodes.contains_key(name) {
                if self.nodes.len() == NODES_MAX {
                    return Err(Error::TooManyNodes);
                }
                self.nodes.insert(name.clone(), Node::new(name, &mut self.fabric, &self.api_server)?);
            }
        }
        for (name, node) in &mut self.nodes {
            let member = members.get(name).filter(|_| layout.machines.contains_key(name));
            let is_up = member.is_some_and(|member| member.is_ready && layout.machines[name].is_running);
            node.run_pods(member.unwrap_or(&Member::default()), &self.fabric)?;
            is_changing |= self.fabric.silence(node.link, !is_up)?;
            let settings = (&self.programs, &self.api_server);
            is_changing |=
                node.run_kube_proxy(member.is_some(), settings, &self.fabric, &mut self.processes).await?
                    && is_up;
        }
        self.layout = layout;
        is_changing |= self.assign_addresses()?;
        for proxy in &mut self.proxies {
            is_changing |=
                proxy.follow(&self.layout, self.fabric.host(self.balancer), &mut self.processes).await?;
        }
        Ok(is_changing)
    }

    /// The addresses of the pods on a node, IPv4 first, if it has a machine.
    pub fn pod_addresses(&self, node: &str) -> Option<[IpAddr; 2]> {
        self.layout.machines.get(node)?;
        Some(self.nodes.get(node)?.pods.lower())
    }

    /// With `varies_client`, a balancer that goes by the client's address is tried from those just below it too.
    pub fn probe(
        &mut self,
        Connection { from, to, port, protocol }: Connection,
        varies_client: bool,
    ) -> Result<Probe, Error> {
        let to = SocketAddr::new(to, port);
        let frontend = self.layout.frontends.iter().find(|own| (own.address, own.protocol) == (to, protocol));
        let targets = frontend.map_or(1, |frontend| frontend.pool.targets.len().max(1));
        let is_by_source =
            frontend.is_some_and(|frontend| frontend.pool.algorithm == Algorithm::SourceAddress);
        let sources = match is_by_source && varies_client {
            true => Vec::from_iter(
                (0..(CLIENTS_PER_TARGET * targets).min(120) as u32).map(|step| below(from, step)),
            ),
            false => vec![from; TURNS * targets],
        };
        self.clients.extend(sources.iter().filter(|source| is_routable(**source)));
        self.assign_addresses()?;
        let host = self.fabric.host(self.fabric.owner(from).unwrap_or(self.client));
        let bind = |source: IpAddr| Ok((source, Socket::bind(source, protocol)?));
        let sockets = host.within(|| sources.into_iter().map(bind).collect())?;
        let nodes = self.nodes.iter().flat_map(|(name, node)| {
            [node.link.lower(), node.pods.upper(), node.pods.lower()]
                .into_iter()
                .flatten()
                .map(|own| (own, name.clone()))
        });
        Ok(Probe { to, sockets, nodes: nodes.collect() })
    }

    /// A client that has a node's or a load balancer's address is on that host.
    fn assign_addresses(&mut self) -> io::Result<bool> {
        let mut owners = BTreeMap::from_iter(self.clients.iter().map(|address| (*address, self.client)));
        for (machine, node) in
            self.nodes.iter().filter_map(|(name, node)| Some((self.layout.machines.get(name)?, node)))
        {
            owners.extend(
                machine.addresses.iter().filter(|own| is_routable(**own)).map(|own| (*own, node.link)),
            );
        }
        owners.extend(self.layout.frontends.iter().map(|frontend| (frontend.address.ip(), self.balancer)));
        self.fabric.assign(owners)
    }
}

impl Drop for DataPath {
    fn drop(&mut self) {
        // The proxies have workers of their own.
        self.processes.kill_group();
    }
}

fn below(address: IpAddr, step: u32) -> IpAddr {
    match address {
        IpAddr::V4(v4) => Ipv4Addr::from_bits(v4.to_bits().saturating_sub(step)).into(),
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits().saturating_sub(step.into())).into(),
    }
}
