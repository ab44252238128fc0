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

use super::{Client, Cluster};
use crate::model::objects::Service;
use crate::model::{Port, listed};

const FIRST_POD_PORT: u16 = 10_000;
/// How long kube-proxy and the proxies' old workers are given to catch up with a change.
const LAG: Duration = Duration::from_millis(500);

pub struct Packets(Mutex<State>);

struct State {
    path: DataPath,
    /// By a Service's UID and port. A number is never given out again.
    pod_ports: BTreeMap<(String, Port), u16>,
    /// By a pod's port, the node port that leads to it.
    node_ports: BTreeMap<u16, u16>,
    /// By path, as they were written.
    slices: BTreeMap<String, Value>,
    services: Vec<Arc<Service>>,
    changed_at: Instant,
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
        let (placements, mut members) = {
            let pods = cluster.pods();
            let member = |is_ready| Member { is_ready, ..Member::default() };
            let members = pods.joined().map(|node| (node.metadata.name.clone(), member(node.is_ready())));
            (pods.placements(), BTreeMap::from_iter(members))
        };
        for (service, nodes) in &placements {
            for (port, node_port) in service.ports() {
                let number = state.pod_port(service, port);
                state.node_ports.insert(number, node_port.unwrap_or_default());
                for node in nodes {
                    members
                        .entry(node.clone())
                        .or_default()
                        .pods
                        .insert(PodPort { number, protocol: port.protocol });
                }
            }
        }
        let mut has_changed = state.path.follow(cloud.layout(), &members).await?;
        let wanted = placements.iter().flat_map(|(service, nodes)| state.slices_of(service, nodes)).collect();
        has_changed |= state.write_slices(wanted, &cluster.editor.client).await;
        let services = Vec::from_iter(placements.into_iter().map(|(service, _)| service));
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
    fn pod_port(&mut self, service: &Service, port: Port) -> u16 {
        let next = FIRST_POD_PORT.saturating_add(self.pod_ports.len().try_into().unwrap_or(u16::MAX));
        *self.pod_ports.entry((service.metadata.uid.clone(), port)).or_insert(next)
    }

    /// One for each of the Service's families, with its path.
    fn slices_of(&self, service: &Service, nodes: &[String]) -> Vec<(String, Value)> {
        let meta = &service.metadata;
        let ports = Vec::from_iter(service.spec.ports.iter().filter_map(|own| {
            let number = self
                .pod_ports
                .get(&(meta.uid.clone(), Port { number: own.port, protocol: own.carried()? }))?;
            Some(json!({ "name": own.name, "protocol": own.protocol, "port": number }))
        }));
        let slice = |family: &String| {
            let endpoint = |node: &String| {
                let address = self.path.pod_addresses(node)?[usize::from(family == "IPv6")];
                Some(json!({ "addresses": [address], "conditions": { "ready": true }, "nodeName": node }))
            };
            let name = format!("pods-{}-{}", meta.uid, family.to_lowercase());
            let slice = json!({
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": super::slices::metadata(service, &name),
                "addressType": family,
                "endpoints": Value::from_iter(nodes.iter().filter_map(endpoint)),
                "ports": ports,
            });
            (format!("{}/{name}", super::slices::collection(&meta.namespace)), slice)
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
