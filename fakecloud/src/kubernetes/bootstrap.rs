//! The objects that a new cluster holds.

use serde_json::{Value, json};

use super::cluster::{Cluster, Target};
use super::kinds::{Class, Kind};

/// Where the API server claims to listen: an address reserved for documentation, which nothing dials.
const ADVERTISED_ADDRESS: &str = "192.0.2.1";
const ADVERTISED_PORT: u16 = 6443;

pub fn populate(cluster: &mut Cluster) {
    let mut create = |class, object: Value| {
        let kind = Kind::builtin(class);
        let target = Target::new(kind, if kind.namespaced { "default" } else { "" }, "");
        cluster.create(target, object).expect("the initial objects are valid");
    };
    for name in ["default", "kube-system", "kube-public", "kube-node-lease"] {
        create(Class::Namespace, json!({"metadata": {"name": name}}));
    }
    let ports = json!([{"name": "https", "port": ADVERTISED_PORT}]);
    let service = json!({
        "metadata": {"name": "kubernetes", "labels": {"component": "apiserver", "provider": "kubernetes"}},
        "spec": {"clusterIP": "10.96.0.1", "ports": [{"name": "https", "port": 443, "targetPort": ADVERTISED_PORT}]},
    });
    let endpoints = json!({
        "metadata": {"name": "kubernetes", "labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}},
        "subsets": [{"addresses": [{"ip": ADVERTISED_ADDRESS}], "ports": ports}],
    });
    let slice = json!({
        "metadata": {"name": "kubernetes", "labels": {"kubernetes.io/service-name": "kubernetes"}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": [ADVERTISED_ADDRESS], "conditions": {"ready": true}}],
        "ports": ports,
    });
    create(Class::Service, service);
    create(Class::Endpoints, endpoints);
    create(Class::EndpointSlice, slice);
}
