//! Equinix Metal: Elastic IPs that the nodes announce over BGP, or managed load balancers.
//!
//! ```text
//! journal -> history -> foreign, dangling                        at each change
//! view    -> audit   -> elastic, pools, peers | balancers        once settled
//!                       control_plane, nodes
//! ```

mod audit;
mod balancers;
mod calls;
mod control_plane;
mod dangling;
mod definitions;
mod diagram;
mod elastic;
mod foreign;
mod generate;
mod history;
mod inventory;
mod metallb;
mod neighbour;
mod nodes;
mod options;
mod outline;
mod peers;
mod pools;
mod rules;
mod settings;
mod tags;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use http::Method;
use lbsim_fakecloud::faults::Sent;
use lbsim_fakecloud::model::cloud::Fake;
use lbsim_fakecloud::providers::equinix as fake;
use serde_json::{Value, json};
use settings::{Mode, Settings};

use super::Plugin;
use crate::checks::Rules;
use crate::cluster::WatchedKind;
use crate::journal::{Configuration, Dialect};
use crate::model::checks::{Table, When};
use crate::model::{CloudOption, CloudSettings, Pace, Scenario, flag_value, text};
use crate::report::html::DiagramSource;
use crate::runner::{
    CloudCall, CloudCalls, CloudSetup, ClusterSetup, ControllerSetup, FakeCloud, Provider, StartedCloud,
};

/// The variables that say where the controller's requests go.
const URL_VARIABLES: [&str; 6] = [
    "METAL_API_URL",
    "METAL_LBAAS_URL",
    "METAL_IAM_URL",
    "PACKET_API_URL",
    "PACKET_LBAAS_URL",
    "PACKET_IAM_URL",
];

const HOST: &str = "api.equinix.invalid";

pub struct Equinix;

impl FakeCloud for Equinix {
    fn fake(&self) -> &'static Fake {
        &fake::FAKE
    }

    fn title(&self) -> &'static str {
        "Equinix Metal"
    }

    fn options(&self) -> &'static [CloudOption] {
        options::ALL
    }

    fn make_room_for(&self, services: usize, cloud: &mut CloudSettings) {
        cloud.options.insert(options::MAX_PREFIX, services.into());
    }

    fn url(&self) -> &'static str {
        "https://api.equinix.invalid"
    }

    /// Upstream cannot be pointed elsewhere than at the real names, and health probes go to bare addresses.
    fn answers_at(&self, host: &str) -> bool {
        host == HOST
            || fake::HOSTS.contains(&host)
            || host.parse::<IpAddr>().is_ok_and(|ip| !ip.is_loopback())
    }

    fn beyond_packets(&self, scenario: &Scenario) -> Option<&'static str> {
        let settings = Settings::read(scenario);
        let serves_control_plane = settings.eip_tag.is_some() || settings.control_plane_balancer.is_some();
        (settings.mode.uses_bgp().then_some("BGP is only modelled, and carries no packets"))
            .or(serves_control_plane
                .then_some("the nodes' API servers are only modelled, and answer no packets"))
    }

    fn start_cloud(&self, setup: CloudSetup<'_>) -> StartedCloud {
        let CloudSetup { scenario, seed, clock, settings, network, observer } = setup;
        let own = Settings::read(scenario);
        let cloud = fake::Equinix::new(fake::Options {
            seed,
            clock,
            settings,
            network,
            observer: Some(observer),
            max_prefix: own.max_prefix,
            peer_asn: own.peer_asn,
            announcer: own.announcer(),
            setup: own.speakers.clone(),
        });
        if scenario.cloud.options.contains_key(options::BGP_UNDER_REVIEW) {
            cloud.request_global_bgp(own.local_asn);
        }
        let announcer = Arc::new(neighbour::Announcer::new(cloud.clone()));
        StartedCloud {
            cloud: Arc::new(cloud),
            neighbour: Some(announcer.clone()),
            cluster_observer: Some(Arc::new(move |change| announcer.observe(&change))),
        }
    }

    fn routes(&self) -> Vec<(Method, String)> {
        fake::route_patterns()
    }

    fn auth_header(&self) -> (&'static str, String) {
        ("x-auth-token", fake::API_KEY.into())
    }

    fn provider_id(&self, server_id: &str) -> String {
        format!("equinixmetal://{server_id}")
    }
}

impl CloudCalls for Equinix {
    fn id_of(&self, _: &str, resource: &Value) -> String {
        text(&resource["id"]).into()
    }

    fn create(&self, collection: &str, with: &Value) -> Result<CloudCall, String> {
        calls::create(collection, with)
    }

    fn update(&self, collection: &str, resource: &Value, with: &Value) -> Vec<CloudCall> {
        calls::update(collection, resource, with)
    }

    fn delete(&self, collection: &str, resource: &Value) -> CloudCall {
        calls::delete(collection, resource)
    }
}

impl ClusterSetup for Equinix {
    fn definitions(&self) -> &'static [Value] {
        &*definitions::METALLB
    }

    fn api_server_front(&self, scenario: &Scenario) -> Option<crate::model::ServiceName> {
        Settings::read(scenario).mirror()
    }

    fn prerequisites(&self, scenario: &Scenario) -> Vec<Value> {
        let (namespace, name) = match Settings::read(scenario).mode {
            Mode::ConfigMap { namespace, name } => (namespace, name),
            Mode::Resources { namespace } => (namespace, settings::CONFIG_MAP.into()),
            _ => return Vec::new(),
        };
        let metadata = json!({ "namespace": namespace, "name": name });
        vec![json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata })]
    }

    fn watched_kinds(&self) -> &'static [WatchedKind] {
        &[
            ("Namespace", "/api/v1/namespaces"),
            ("ConfigMap", "/api/v1/configmaps"),
            ("Endpoints", "/api/v1/endpoints"),
            ("EndpointSlice", "/apis/discovery.k8s.io/v1/endpointslices"),
            (metallb::POOL, "/apis/metallb.io/v1beta1/ipaddresspools"),
            (metallb::ADVERTISEMENT, "/apis/metallb.io/v1beta1/bgpadvertisements"),
            (metallb::PEER, "/apis/metallb.io/v1beta2/bgppeers"),
        ]
    }
}

impl ControllerSetup for Equinix {
    fn reserved_env(&self) -> &'static [&'static str] {
        &URL_VARIABLES
    }

    /// A Node's addresses change when an Elastic IP moves, and a run should not wait five minutes for that.
    fn pacing_args(&self, pace: &Pace) -> Vec<String> {
        let refresh = format!("--node-status-update-frequency={}ms", pace.resync.as_millis());
        pace.manager_flags().into_iter().chain([refresh]).collect()
    }

    fn stray_destination(&self, scenario: &Scenario) -> Option<String> {
        let probes =
            Settings::read(scenario).eip_tag.map(|_| "a control plane Elastic IP, which it would probe");
        let mut files = ["cloud-config", "provider-config"].into_iter();
        let has_file = files.any(|flag| flag_value(&scenario.controller.args, flag).is_some());
        probes.or(has_file.then_some("a configuration file, which could name any URL")).map(String::from)
    }

    fn controller_env(&self, scenario: &Scenario) -> BTreeMap<String, String> {
        let urls = [("METAL_API_URL", "/metal/v1"), ("METAL_LBAAS_URL", ""), ("METAL_IAM_URL", "")];
        let urls = urls.map(|(name, path)| (name.into(), format!("{}{path}", self.url())));
        settings::filled_in(scenario).into_iter().chain(urls).collect()
    }
}

impl Provider for Equinix {
    fn checks(&self) -> Table {
        &[(dangling::NO_DANGLING_ROUTE, When::Always, "No node announces an address that has been released.")]
    }

    fn rules(&self, scenario: &Scenario, _: u32) -> Arc<dyn Rules> {
        Arc::new(rules::EquinixRules::new(scenario))
    }
}

impl Dialect for Equinix {
    fn role_of(&self, object: &Value) -> Option<Configuration> {
        let is_metallbs = text(&object["apiVersion"]).starts_with("metallb.io/")
            || object["kind"] == "ConfigMap" && object["data"]["config"].is_string();
        is_metallbs.then_some(Configuration::Polled)
    }

    fn is_question(&self, request: &Sent<'_>) -> bool {
        request.uri.path().starts_with("/api-keys/exchange")
    }
}

impl Plugin for Equinix {
    fn diagram(&self, scenario: &Scenario) -> Box<dyn DiagramSource> {
        Box::new(diagram::Addresses::new(scenario))
    }
}
