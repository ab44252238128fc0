//! PaperLB: Services share proxies, a port each, by way of `LoadBalancer` objects.

mod backends;
mod destinations;
mod diagram;
mod generate;
mod inventory;
mod objects;
mod ports;
mod rules;
mod served;
mod targets;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use http::{Method, Uri};
use lbsim_fakecloud::faults::Api;
use lbsim_fakecloud::faults::Sent;
use lbsim_fakecloud::kubernetes::ObjectChange;
use lbsim_fakecloud::model::cloud::Fake;
use lbsim_fakecloud::providers::paperlb as fake;
use serde::Deserialize;
use serde_json::{Value, json};

use self::objects::{BALANCER, CONFIG, NAMESPACE};
use super::Plugin;
use crate::checks::Rules;
use crate::cluster::WatchedKind;
use crate::journal::{Configuration, Dialect};
use crate::model::checks::{IP_MODE, Table, When};
use crate::model::{Pace, Scenario, items, text};
use crate::report::html::DiagramSource;
use crate::runner::{
    CloudCall, CloudCalls, CloudSetup, ClusterSetup, ControllerSetup, FakeCloud, Provider, StartedCloud,
};

/// A test keeps the file equal to what `lbsim-controller paperlb --print-crds` prints.
static DEFINITIONS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    serde_saphyr::from_multiple(include_str!("crds.yaml")).expect("the embedded CRDs are valid YAML")
});

pub struct Paperlb;

impl FakeCloud for Paperlb {
    fn fake(&self) -> &'static Fake {
        &fake::FAKE
    }

    fn title(&self) -> &'static str {
        "PaperLB"
    }

    fn url(&self) -> &'static str {
        "http://updater.paperlb.invalid"
    }

    fn answers_at(&self, _: &str) -> bool {
        true
    }

    fn start_cloud(&self, setup: CloudSetup<'_>) -> StartedCloud {
        let fake = fake::Paperlb::new(setup.network, Some(setup.observer));
        let cloud = Arc::new(fake.clone());
        StartedCloud {
            cloud,
            cluster_observer: Some(Arc::new(move |change| wire(&fake, &change))),
            neighbour: None,
        }
    }

    fn has_projects(&self) -> bool {
        false
    }

    fn routes(&self) -> Vec<(Method, String)> {
        fake::route_patterns()
    }

    /// An updater asks for no credentials.
    fn auth_header(&self) -> (&'static str, String) {
        ("user-agent", "lbsim".into())
    }

    fn provider_id(&self, server_id: &str) -> String {
        format!("lbsim://{server_id}")
    }
}

impl CloudCalls for Paperlb {
    fn id_of(&self, _: &str, resource: &Value) -> String {
        fake::id_of(text(&resource["updater"]), text(&resource["backendName"]))
    }

    fn create(&self, _: &str, with: &Value) -> Result<CloudCall, String> {
        Ok(call(Method::POST, with.clone()))
    }

    fn update(&self, _: &str, resource: &Value, with: &Value) -> Vec<CloudCall> {
        let mut body = resource.clone();
        json_patch::merge(&mut body, with);
        vec![call(Method::POST, body)]
    }

    fn delete(&self, _: &str, resource: &Value) -> CloudCall {
        call(Method::DELETE, resource.clone())
    }
}

impl ClusterSetup for Paperlb {
    fn definitions(&self) -> &'static [Value] {
        &DEFINITIONS
    }

    fn prerequisites(&self, _: &Scenario) -> Vec<Value> {
        vec![json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": NAMESPACE } })]
    }

    fn users_config(&self) -> Vec<Value> {
        vec![json!({
            "apiVersion": "lb.paperlb.com/v1alpha1", "kind": CONFIG,
            "metadata": { "name": "demo", "namespace": NAMESPACE },
            "spec": {
                "default": true, "host": "192.0.2.10", "httpUpdaterURL": "${cloud.url}/api/v1/lb",
                "portRange": { "low": 9000, "high": 29_999 },
            },
        })]
    }

    fn watched_kinds(&self) -> &'static [WatchedKind] {
        &[
            (CONFIG, "/apis/lb.paperlb.com/v1alpha1/loadbalancerconfigs"),
            (BALANCER, "/apis/lb.paperlb.com/v1alpha1/loadbalancers"),
            ("EndpointSlice", "/apis/discovery.k8s.io/v1/endpointslices"),
        ]
    }
}

impl ControllerSetup for Paperlb {
    fn pacing_args(&self, pace: &Pace) -> Vec<String> {
        let mut args = pace.manager_flags();
        args.retain(|arg| !arg.starts_with("--node-") && !arg.starts_with("--orphan-"));
        args.extend(["--leader-elect".into(), format!("--leader-elect-resource-namespace={NAMESPACE}")]);
        args
    }

    /// The kubeconfig is its only way to name a cluster.
    fn confining_args(&self, _: &str) -> Vec<String> {
        vec!["--metrics-bind-address=0".into(), "--health-probe-bind-address=0".into()]
    }

    fn keeps_urls_in_cluster(&self) -> bool {
        true
    }

    fn stray_destination(&self, scenario: &Scenario) -> Option<String> {
        destinations::first_stray(scenario)
    }

    fn controller_env(&self, _: &Scenario) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
}

impl Provider for Paperlb {
    fn checks(&self) -> Table {
        &[(IP_MODE, When::Settled, "Each address is published as that of a proxy.")]
    }

    fn rules(&self, _: &Scenario, kubernetes_minor: u32) -> Arc<dyn Rules> {
        Arc::new(rules::PaperlbRules { has_ip_mode: kubernetes_minor >= 30 })
    }
}

impl Dialect for Paperlb {
    fn role_of(&self, object: &Value) -> Option<Configuration> {
        (object["kind"] == CONFIG).then_some(Configuration::Watched)
    }

    fn subject_of_push(&self, request: &Sent<'_>) -> Option<String> {
        let body = (request.api == Api::Cloud).then_some(request.body)?;
        let backend = fake::Backend::deserialize(&mut serde_json::Deserializer::from_slice(body)).ok()?;
        Some(fake::id_of(&fake::updater_at(request.uri)?, &backend.backend_name))
    }
}

impl Plugin for Paperlb {
    /// Each URL is another updater.
    fn demo_uri(&self, uri: &Uri) -> Uri {
        format!("{}{}", self.url(), uri.path()).parse().unwrap_or_default()
    }

    fn diagram(&self, _: &Scenario) -> Box<dyn DiagramSource> {
        Box::new(diagram::Backends)
    }
}

/// It goes to the body's `updater`, a key that updaters ignore, or else to the one at `${cloud.url}`.
fn call(method: Method, body: Value) -> CloudCall {
    CloudCall { method, path: body["updater"].as_str().unwrap_or(fake::PATH).into(), body: Some(body) }
}

/// Takes the cluster's word for which proxy is behind a host, and for the addresses of its nodes.
fn wire(fake: &fake::Paperlb, ObjectChange { kind, name, object, .. }: &ObjectChange) {
    let spec = &object["spec"];
    match kind.as_str() {
        CONFIG => fake.point(text(&spec["host"]), text(&spec["httpUpdaterURL"])),
        BALANCER if object["metadata"]["ownerReferences"].is_null() => {
            fake.point(text(&spec["host"]), text(&spec["httpUpdater"]["url"]))
        }
        BALANCER => {
            if let Some(port) = spec["port"].as_u64().and_then(|port| port.try_into().ok()) {
                fake.prefer(text(&spec["host"]), port, text(&spec["httpUpdater"]["url"]));
            }
        }
        "Node" => {
            let addresses = items(&object["status"]["addresses"]);
            addresses.for_each(|address| fake.name_node(name, text(&address["address"])));
        }
        _ => {}
    }
}
