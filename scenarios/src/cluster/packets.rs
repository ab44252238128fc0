//! Keeps a real data path in step with the fake cloud and the modelled pods, and tells kube-proxy where those are.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::{Method, StatusCode};
use lbsim_fakecloud::model::cloud::{Cloud, Connection, Route};
use lbsim_fakecloud::real::packets::{ApiServer, DataPath, Error, Findings, Member, PodPort};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::pods::{Listing, Pods};
use super::{Client, Cluster, slices};
use crate::model::objects::{Node, Service};
use crate::model::{Port, listed};

const FIRST_POD_PORT: u16 = 10_000;
/// How long kube-proxy and the proxies' old workers are given to catch up with a change.
const LAG: Duration = Duration::from_millis(500);

pub struct Packets(Mutex<State>);

struct State {
    path: DataPath,
    /// By a Service's UID, its port, and the serial of a modelled pod. A number is never given out again.
    pod_ports: BTreeMap<(String, Port, Option<u64>), u16>,
    /// By a pod's port, the node port that leads to it.
    node_ports: BTreeMap<u16, u16>,
    /// By path, as they were written.
    slices: BTreeMap<String, Value>,
    services: Vec<Arc<Service>>,
    changed_at: Instant,
}

/// One modelled pod of a Service, or all that a step has placed. Each listens on ports of its own.
struct Backend {
    service: Arc<Service>,
    serial: Option<u64>,
    ports: BTreeMap<u16, Value>,
    nodes: BTreeMap<String, Listing>,
}

/// What a burst of real connections met with.
pub struct Sample {
    pub route: Route,
    pub summary: String,
}

impl Packets {
    pub fn start(api_server: ApiServer) -> Result<Self, Error> {
        let (pod_ports, node_ports, slices, services) = Default::default();
        let (path, changed_at) = (DataPath::start(api_server)?, Instant::now());
        Ok(Self(Mutex::new(State { path, pod_ports, node_ports, slices, services, changed_at })))
    }

    /// Applies what has changed. Returns whether the data path has had time to take in the last change.
    pub async fn follow(&self, cloud: &dyn Cloud, cluster: &Cluster) -> Result<bool, Error> {
        let state = &mut *self.0.lock().await;
        let (services, members, backends) = state.lay_out(&cluster.pods.lock());
        let mut has_changed = state.path.follow(cloud.layout(), &members).await?;
        let wanted = backends.iter().flat_map(|backend| state.slices_of(backend)).collect();
        has_changed |= state.write_slices(wanted, &cluster.editor.client).await;
        has_changed |= !services.iter().map(|own| &own.spec).eq(state.services.iter().map(|own| &own.spec));
        state.services = services;
        if has_changed {
            state.changed_at = Instant::now();
        }
        Ok(state.changed_at.elapsed() >= LAG)
    }

    pub async fn sample(&self, connection: Connection, varies_client: bool) -> Result<Sample, Error> {
        let probe = self.0.lock().await.path.probe(connection, varies_client)?;
        let Findings { answered, proxied, failures } = probe.send().await;
        let state = self.0.lock().await;
        let node_port = |pod_port| state.node_ports.get(pod_port).copied().unwrap_or_default();
        let served = answered.keys().map(|(node, pod_port)| (node.clone(), node_port(pod_port))).collect();
        let mut summary = vec![format!(
            "real connections from {} were answered by way of {}",
            connection.from,
            listed(answered.iter().map(|((node, _), count)| format!("{node} ({count})")))
        )];
        summary.extend((proxied > 0).then(|| format!("{proxied} named their client in a PROXY header")));
        summary.extend(failures.iter().cloned());
        Ok(Sample { route: Route { served, failures, ..Route::default() }, summary: summary.join("; ") })
    }
}

impl State {
    /// The Services that have a node port, what each node runs, and what kube-proxy is to know of that.
    fn lay_out(&mut self, pods: &Pods) -> (Vec<Arc<Service>>, BTreeMap<String, Member>, Vec<Backend>) {
        let member = |node: &Arc<Node>| {
            (node.metadata.name.clone(), Member { is_ready: node.is_ready(), ..Member::default() })
        };
        let (mut members, mut backends) = (BTreeMap::from_iter(pods.joined().map(member)), BTreeMap::new());
        for (service, port) in
            pods.exposed().flat_map(|own| own.spec.ports.iter().map(move |port| (own, port)))
        {
            let Some(protocol) = port.carried() else { continue };
            for endpoint in pods.endpoints(service, Some(port)) {
                let (Some(node), serial) = (endpoint.node, endpoint.pod.map(|pod| pod.serial)) else {
                    continue;
                };
                let next = FIRST_POD_PORT.saturating_add(self.pod_ports.len().try_into().unwrap_or(u16::MAX));
                let key = (service.metadata.uid.clone(), Port { number: port.port, protocol }, serial);
                let number = *self.pod_ports.entry(key).or_insert(next);
                self.node_ports.insert(number, port.node_port.unwrap_or_default());
                let member = members.entry(node.into()).or_default();
                if endpoint.listens { &mut member.pods } else { &mut member.closed }
                    .insert(PodPort { number, protocol });
                let new = || Backend {
                    service: service.clone(),
                    serial,
                    ports: BTreeMap::new(),
                    nodes: BTreeMap::new(),
                };
                let backend = backends.entry((&service.metadata.uid, serial)).or_insert_with(new);
                backend
                    .ports
                    .insert(number, json!({ "name": port.name, "protocol": port.protocol, "port": number }));
                backend.nodes.insert(node.into(), endpoint.routed);
            }
        }
        (pods.exposed().cloned().collect(), members, backends.into_values().collect())
    }

    /// One for each of the Service's families, with its path.
    fn slices_of(&self, Backend { service, serial, ports, nodes }: &Backend) -> Vec<(String, Value)> {
        let meta = &service.metadata;
        let slice = |family: &String| {
            let endpoint = |(node, routed): (&String, &Listing)| {
                let address = self.path.pod_addresses(node)?[usize::from(family == "IPv6")];
                Some(
                    json!({ "addresses": [address], "conditions": slices::conditions(*routed)?, "nodeName": node }),
                )
            };
            let name = format!("pods-{}-{}-{}", meta.uid, serial.unwrap_or(0), family.to_lowercase());
            let slice = json!({
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": slices::metadata(service, &name),
                "addressType": family,
                "endpoints": Value::from_iter(nodes.iter().filter_map(endpoint)),
                "ports": Value::from_iter(ports.values().cloned()),
            });
            (format!("{}/{name}", slices::collection(&meta.namespace)), slice)
        };
        service.spec.ip_families.iter().map(slice).collect()
    }

    /// Returns whether there was anything to write. What is refused, as in a namespace that is going, is tried again.
    async fn write_slices(&mut self, wanted: BTreeMap<String, Value>, client: &Client) -> bool {
        let gone = Vec::from_iter(self.slices.extract_if(.., |path, _| !wanted.contains_key(path)));
        for (path, _) in &gone {
            // The garbage collector takes it too.
            let _ = client.call(Method::DELETE, path, None).await;
        }
        let mut has_written = !gone.is_empty();
        for (path, slice) in wanted {
            if self.slices.get(&path) == Some(&slice) {
                continue;
            }
            let mut written = client.call(Method::PATCH, &path, Some(&slice)).await;
            if let Some((collection, _)) = path.rsplit_once('/')
                && written.as_ref().is_err_and(|error| error.is(StatusCode::NOT_FOUND))
            {
                written = client.call(Method::POST, collection, Some(&slice)).await;
            }
            if written.is_ok() {
                self.slices.insert(path, slice);
                has_written = true;
            }
        }
        has_written
    }
}
