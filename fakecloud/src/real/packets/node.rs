//! A node: a namespace with a real kube-proxy, and behind it another for its pods.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::client::exchange;
use super::fabric::{Fabric, Link};
use super::{ApiServer, Member, PodPort, Programs, pod};
use crate::real::process::{Error, Processes};

const HEALTH_PORT: u16 = 10256;
/// kube-proxy waits half a minute for a Node that has no address.
const READY_WITHIN: Duration = Duration::from_secs(90);
/// How long a pod that is no longer wanted goes on answering, as if it had a `preStop` pause.
const TERMINATION: Duration = Duration::from_secs(2);

type Task = AbortOnDropHandle<io::Result<()>>;

pub struct Node {
    pub link: Link,
    pub pods: Link,
    name: String,
    /// Each with when it was last wanted.
    listeners: BTreeMap<(PodPort, IpAddr), (Task, Instant)>,
    /// Since when its kube-proxy has been awaited, unless that is ready or not wanted.
    starting_since: Option<Instant>,
    _tunnel: Task,
}

impl Node {
    pub fn new(name: &str, fabric: &mut Fabric, api_server: &ApiServer) -> io::Result<Self> {
        let link = fabric.add_host(None)?;
        let (pods, address) = (fabric.add_host(Some(link))?, (Ipv4Addr::LOCALHOST, api_server.port).into());
        let listener = fabric.host(link).within(|| std::net::TcpListener::bind(address))?;
        listener.set_nonblocking(true)?;
        let _tunnel = AbortOnDropHandle::new(tokio::spawn(tunnel(TcpListener::from_std(listener)?, address)));
        Ok(Self { link, pods, name: name.into(), listeners: BTreeMap::new(), starting_since: None, _tunnel })
    }

    pub fn run_pods(&mut self, Member { pods, closed, .. }: &Member, fabric: &Fabric) -> io::Result<()> {
        let now = Instant::now();
        for key @ (port, address) in
            pods.iter().flat_map(|port| self.pods.lower().map(|address| (*port, address)))
        {
            let task = match self.listeners.remove(&key) {
                Some((task, _)) => task,
                None => pod::listen(fabric.host(self.pods), (address, port.number).into(), port.protocol)?,
            };
            self.listeners.insert(key, (task, now));
        }
        self.listeners
            .retain(|(port, _), (_, wanted_at)| now - *wanted_at < TERMINATION && !closed.contains(port));
        Ok(())
    }

    /// Starts kube-proxy again whenever it ends, as it does when its Node's addresses change.
    /// Returns whether it has yet to program the node.
    pub async fn run_kube_proxy(
        &mut self,
        is_wanted: bool,
        (programs, api_server): (&Programs, &ApiServer),
        fabric: &Fabric,
        processes: &mut Processes,
    ) -> Result<bool, Error> {
        let (process, host) = (format!("kube-proxy-of-{}", self.name), fabric.host(self.link));
        if !is_wanted {
            processes.stop(&process);
            self.starting_since = None;
            return Ok(false);
        }
        if self.starting_since.is_some_and(|since| since.elapsed() > READY_WITHIN) {
            return Err(processes.failure(&process, format!("was not ready within {READY_WITHIN:?}")));
        }
        if !processes.is_running(&process) {
            processes.stop(&process);
            let arguments = self.arguments(api_server);
            host.within(|| Ok(processes.spawn(&process, &programs.kube_proxy, &arguments)))
                .map_err(Error::io("enter a namespace"))??;
            self.starting_since.get_or_insert_with(Instant::now);
        }
        if self.starting_since.is_some() {
            let health =
                exchange(host, (Ipv4Addr::LOCALHOST, HEALTH_PORT).into(), "GET /livez HTTP/1.0\r\n\r\n")
                    .await;
            // It is healthy before its first sync too, and shows the year 1 for that.
            if health.is_ok_and(|reply| reply.contains("lastUpdated") && !reply.contains("\"0001-")) {
                self.starting_since = None;
            }
        }
        Ok(self.starting_since.is_some())
    }

    fn arguments(&self, api_server: &ApiServer) -> Vec<String> {
        let fixed = [
            "--proxy-mode=iptables",
            "--iptables-min-sync-period=0",
            "--metrics-bind-address=127.0.0.1:10249",
            // These would be the whole host's.
            "--conntrack-max-per-core=0",
            "--oom-score-adj=0",
        ];
        let own = [
            format!("--hostname-override={}", self.name),
            format!("--kubeconfig={}", api_server.kubeconfig.display()),
        ];
        fixed.map(String::from).into_iter().chain(own).collect()
    }
}

/// Leads from a node's loopback to the same port on the host's, so that one kubeconfig does for both.
async fn tunnel(listener: TcpListener, api_server: SocketAddr) -> io::Result<()> {
    let mut connections = JoinSet::new();
    loop {
        let (mut inner, _) = listener.accept().await?;
        connections.spawn(async move {
            let mut outer = TcpStream::connect(api_server).await?;
            inner.set_nodelay(true).and(outer.set_nodelay(true))?;
            copy_bidirectional(&mut inner, &mut outer).await
        });
    }
}
