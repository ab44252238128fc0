//! cloudscale.ch: one managed load balancer for each Service.

mod diagram;
mod faulty;
mod foreign;
mod generate;
mod inventory;
mod nodes;
mod outline;
mod rules;
mod served;
mod targets;
mod touched;
mod wanted;

use std::collections::BTreeMap;
use std::sync::Arc;

use http::Method;
use lbsim_fakecloud::model::cloud::Fake;
use lbsim_fakecloud::model::document::Document;
use lbsim_fakecloud::providers::cloudscale as fake;
use serde_json::{Value, json};

use super::{FaultyExample, Plugin};
use crate::checks::Rules;
use crate::journal::Dialect;
use crate::model::Scenario;
use crate::report::html::DiagramSource;
use crate::runner::{
    CloudCall, CloudCalls, CloudSetup, ClusterSetup, ControllerSetup, FakeCloud, Provider, StartedCloud,
};

const PROVIDER_ID_SCHEME: &str = "cloudscale://";

pub struct Cloudscale;

impl FakeCloud for Cloudscale {
    fn fake(&self) -> &'static Fake {
        &fake::FAKE
    }

    fn title(&self) -> &'static str {
        "cloudscale.ch"
    }

    fn url(&self) -> &'static str {
        "https://api.cloudscale.invalid"
    }

    fn start_cloud(
        &self,
        CloudSetup { seed, clock, settings, network, observer, .. }: CloudSetup<'_>,
    ) -> StartedCloud {
        let (observer, base_url) = (Some(observer), self.url().into());
        let cloud =
            fake::Cloudscale::new(fake::Options { seed, clock, settings, network, observer, base_url });
        StartedCloud { cloud: Arc::new(cloud), cluster_observer: None, neighbour: None }
    }

    fn routes(&self) -> Vec<(Method, String)> {
        fake::route_patterns()
    }

    fn auth_header(&self) -> (&'static str, String) {
        ("authorization", format!("Bearer {}", fake::TOKEN))
    }

    fn provider_id(&self, server_id: &str) -> String {
        format!("{PROVIDER_ID_SCHEME}{server_id}")
    }
}

impl CloudCalls for Cloudscale {
    fn id_of(&self, collection: &str, resource: &Value) -> String {
        let id = resource[if collection == "floating-ips" { "network" } else { "uuid" }].as_str();
        id.and_then(|id| id.split('/').next()).unwrap_or_default().into()
    }

    fn create(&self, collection: &str, with: &Value) -> Result<CloudCall, String> {
        let mut body = with.clone();
        // The API takes a member's pool in the path, for which a step has no other place.
        let pool = match collection {
            "members" => body.as_object_mut().and_then(|body| body.remove("pool")),
            _ => Some("".into()),
        };
        let pool =
            pool.as_ref().and_then(Value::as_str).ok_or("a member needs `pool`, the UUID of its pool")?;
        Ok(CloudCall { method: Method::POST, path: collection_path(collection, pool), body: Some(body) })
    }

    /// The API takes one attribute at a time.
    fn update(&self, collection: &str, resource: &Value, with: &Value) -> Vec<CloudCall> {
        let path = self.path_of(collection, resource);
        let call = |(key, value): (&String, &Value)| CloudCall {
            method: Method::PATCH,
            path: path.clone(),
            body: Some(json!({ key: value })),
        };
        with.as_object().into_iter().flatten().map(call).collect()
    }

    fn delete(&self, collection: &str, resource: &Value) -> CloudCall {
        CloudCall { method: Method::DELETE, path: self.path_of(collection, resource), body: None }
    }
}

impl ClusterSetup for Cloudscale {
    fn zone_named_by(&self, service: &Value) -> Option<String> {
        let zone = service["metadata"]["annotations"]["k8s.cloudscale.ch/loadbalancer-zone"].as_str();
        zone.filter(|zone| ["rma1", "lpg1"].contains(zone)).map(String::from)
    }

    fn quicker_health_check(&self) -> Option<&'static str> {
        Some(
            "lower the annotations k8s.cloudscale.ch/loadbalancer-health-monitor-delay-s and -down-threshold",
        )
    }
}

impl ControllerSetup for Cloudscale {
    fn reserved_env(&self) -> &'static [&'static str] {
        &["CLOUDSCALE_API_URL"]
    }

    fn controller_env(&self, _: &Scenario) -> BTreeMap<String, String> {
        BTreeMap::from([
            ("CLOUDSCALE_API_URL".into(), format!("{}/", self.url())),
            ("CLOUDSCALE_ACCESS_TOKEN".into(), fake::TOKEN.into()),
        ])
    }
}

impl Provider for Cloudscale {
    fn rules(&self, scenario: &Scenario, kubernetes_minor: u32) -> Arc<dyn Rules> {
        Arc::new(rules::CloudscaleRules::new(scenario, kubernetes_minor))
    }
}

impl Dialect for Cloudscale {
    fn abridge(&self, collection: &str, resource: &Document) -> Option<Document> {
        (collection == "members")
            .then(|| Document::of_row(inventory::read::<inventory::Member>(collection, resource)))
    }
}

impl Plugin for Cloudscale {
    /// By default a new member waits four seconds for its health checks.
    fn hurrying_annotations(&self) -> BTreeMap<String, &'static str> {
        let key = |name| format!("k8s.cloudscale.ch/loadbalancer-health-monitor-{name}");
        [(key("delay-s"), "1"), (key("up-threshold"), "1")].into()
    }

    fn faulty_example(&self) -> Option<FaultyExample> {
        Some(faulty::example())
    }

    fn diagram(&self, _: &Scenario) -> Box<dyn DiagramSource> {
        Box::new(diagram::Balancers)
    }
}

impl Cloudscale {
    fn path_of(&self, collection: &str, resource: &Value) -> String {
        let pool = resource["pool"]["uuid"].as_str().unwrap_or_default();
        format!("{}/{}", collection_path(collection, pool), self.id_of(collection, resource))
    }
}

fn collection_path(collection: &str, pool: &str) -> String {
    match collection {
        "members" => format!("/v1/load-balancers/pools/{pool}/members"),
        "pools" | "listeners" | "health-monitors" => format!("/v1/load-balancers/{collection}"),
        _ => format!("/v1/{collection}"),
    }
}
