//! What kube-controller-manager's EndpointSlice controller does: it lists the Pods that each Service selects.
//! Here that happens before the request is answered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::cluster::{Cluster, Target};
use super::json::{Json, list_or_null};
use super::kinds::{Class, Kind};
use super::store::scan;

const SERVICE_LABEL: &str = "kubernetes.io/service-name";
const MANAGER: (&str, &str) = ("endpointslice.kubernetes.io/managed-by", "endpointslice-controller.k8s.io");
const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const ENDPOINTS_MAX: usize = 100;

/// What has changed since the slices were last derived.
#[derive(Default)]
pub struct Outdated {
    /// By namespace and name.
    services: BTreeSet<(String, String)>,
    /// Those in which a Pod has changed.
    namespaces: BTreeSet<String>,
    nodes: BTreeSet<String>,
}

impl Outdated {
    pub fn note(&mut self, kind: &Kind, before: Option<&Value>, after: Option<&Value>) {
        let Some(object) = after.or(before) else { return };
        let zone = |node: Option<&Value>| node.map(|node| node["metadata"]["labels"][ZONE_LABEL].clone());
        match kind.class {
            Class::Service if has_slices(object) => {
                self.services.insert((object.namespace().into(), object.name().into()));
            }
            Class::EndpointSlice if after.is_none() => {
                self.services.extend(service_of(object).map(|name| (object.namespace().into(), name.into())));
            }
            Class::Pod => drop(self.namespaces.insert(object.namespace().into())),
            Class::Node if zone(before) != zone(after) => drop(self.nodes.insert(object.name().into())),
            _ => {}
        }
    }
}

fn has_slices(service: &Value) -> bool {
    service["spec"]["selector"].is_object() && service["spec"]["type"] != "ExternalName"
}

fn service_of(slice: &Value) -> Option<&str> {
    let labels = &slice["metadata"]["labels"];
    labels[SERVICE_LABEL].as_str().filter(|_| labels[MANAGER.0] == MANAGER.1)
}

impl Cluster {
    pub fn derive_slices(&mut self) {
        let Outdated { mut services, mut namespaces, nodes } = std::mem::take(&mut self.outdated);
        if !nodes.is_empty() {
            let moved = self.all(Class::Pod, "").filter(|pod| nodes.contains(pod["spec"]["nodeName"].text()));
            namespaces.extend(moved.map(|pod| pod.namespace().to_owned()));
        }
        for service in namespaces.iter().flat_map(|namespace| self.all(Class::Service, namespace)) {
            services.insert((service.namespace().into(), service.name().into()));
        }
        for (namespace, name) in services {
            let found = self.find(Kind::builtin(Class::Service), &namespace, &name);
            if let Some(service) = found.map(|it| it.object.clone()).filter(|it| has_slices(it)) {
                self.write_slices(&service);
            }
        }
    }

    fn all(&self, class: Class, namespace: &str) -> impl Iterator<Item = &Arc<Value>> {
        scan(self.store.objects(&Kind::builtin(class).resource), namespace, "").map(|(_, it)| &it.object)
    }

    /// A write is refused only in a namespace that is being deleted, which needs no slices.
    fn write_slices(&mut self, service: &Value) {
        let (kind, namespace) = (Kind::builtin(Class::EndpointSlice), service.namespace());
        let own =
            self.all(Class::EndpointSlice, namespace).filter(|it| service_of(it) == Some(service.name()));
        let mut spare = Vec::from_iter(own.cloned());
        for mut slice in self.wanted_slices(service) {
            let reused = spare.iter().position(|it| it["addressType"] == slice["addressType"]);
            match reused.map(|index| spare.remove(index)) {
                Some(old) => {
                    slice["metadata"].set("name", old.name());
                    _ = self.replace(Target::new(kind, namespace, old.name()), slice);
                }
                None if service.is_terminating() => {}
                None => _ = self.create(Target::new(kind, namespace, ""), slice),
            }
        }
        spare.iter().for_each(|old| _ = self.erase(Target::new(kind, namespace, old.name())));
    }

    /// Each family has a slice for each list of ports, or else an empty one.
    fn wanted_slices(&self, service: &Value) -> Vec<Value> {
        let selects = |pod: &&Arc<Value>| {
            service["spec"]["selector"].entries().all(|(key, value)| pod["metadata"]["labels"][key] == *value)
        };
        let pods = Vec::from_iter(self.all(Class::Pod, service.namespace()).filter(selects));
        let mut slices = Vec::new();
        for family in service["spec"]["ipFamilies"].items() {
            let mut groups = BTreeMap::<_, (Vec<Value>, Vec<Value>)>::new();
            for pod in &pods {
                let Some(endpoint) = self.endpoint(service, pod, family) else { continue };
                let ports = ports(service, pod);
                groups.entry(json!(ports).to_string()).or_insert((ports, Vec::new())).1.push(endpoint);
            }
            slices.extend(groups.is_empty().then(|| slice(service, family, &[], &[])));
            for (ports, endpoints) in groups.values() {
                slices
                    .extend(endpoints.chunks(ENDPOINTS_MAX).map(|some| slice(service, family, ports, some)));
            }
        }
        slices
    }

    fn endpoint(&self, service: &Value, pod: &Value, family: &Value) -> Option<Value> {
        let (spec, status) = (&pod["spec"], &pod["status"]);
        let mut addresses = status["podIPs"].items().iter().map(|it| &it["ip"]).chain(status.get("podIP"));
        let address = addresses.find(|ip| ip.text().contains(':') == (family == "IPv6"))?;
        let node = self.find(Kind::builtin(Class::Node), "", spec["nodeName"].text());
        let takes_all = service["spec"]["publishNotReadyAddresses"] == true;
        if matches!(status["phase"].text(), "Succeeded" | "Failed") || node.is_none() && !takes_all {
            return None;
        }
        let serving =
            status["conditions"].items().iter().any(|it| it["type"] == "Ready" && it["status"] == "True");
        let terminating = pod.is_terminating();
        let mut endpoint = json!({
            "addresses": [address],
            "conditions": {"ready": takes_all || serving && !terminating, "serving": serving, "terminating": terminating},
            "targetRef": {"kind": "Pod", "namespace": pod.namespace(), "name": pod.name(), "uid": pod.uid()},
        });
        endpoint.copy_from(spec, "nodeName");
        endpoint.set("zone", node.map(|node| node.object["metadata"]["labels"][ZONE_LABEL].clone()));
        if spec["subdomain"] == service.name() {
            endpoint.copy_from(spec, "hostname");
        }
        Some(endpoint)
    }
}

/// Leaves out a port whose target is a name that the Pod lacks.
fn ports(service: &Value, pod: &Value) -> Vec<Value> {
    let port = |port: &Value| {
        let mut declared = pod["spec"]["containers"].items().iter().flat_map(|it| it["ports"].items());
        let is_target = |own: &&Value| {
            own["name"] == port["targetPort"] && port["protocol"] == own["protocol"].as_str().unwrap_or("TCP")
        };
        let number = match &port["targetPort"] {
            Value::String(_) => &declared.find(is_target)?["containerPort"],
            number => number,
        };
        let mut found = json!({"name": port["name"].text(), "port": number, "protocol": port["protocol"]});
        found.copy_from(port, "appProtocol");
        Some(found)
    };
    service["spec"]["ports"].items().iter().filter_map(port).collect()
}

fn slice(service: &Value, family: &Value, ports: &[Value], endpoints: &[Value]) -> Value {
    let mut labels = service["metadata"]["labels"].clone();
    labels.set(SERVICE_LABEL, service.name());
    labels.set(MANAGER.0, MANAGER.1);
    labels.set("service.kubernetes.io/headless", (service["spec"]["clusterIP"] == "None").then_some(""));
    let owner = json!({
        "apiVersion": "v1", "kind": "Service", "name": service.name(), "uid": service.uid(),
        "controller": true, "blockOwnerDeletion": true,
    });
    json!({
        "metadata": {"generateName": format!("{}-", service.name()), "labels": labels, "ownerReferences": [owner]},
        "addressType": family,
        "ports": list_or_null(ports.to_vec()),
        "endpoints": list_or_null(endpoints.to_vec()),
    })
}
