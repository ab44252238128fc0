//! What a run needs to know of a provider, and of the companion program. The registry supplies both.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::Method;
use lbsim_fakecloud::kubernetes;
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::cloud::{self, Cloud, Fake};
use lbsim_fakecloud::model::network::Network;
use serde_json::Value;

use crate::checks::{Check, Rules};
use crate::cluster::{Neighbour, WatchedKind};
use crate::journal::Dialect;
use crate::model::checks::Table;
use crate::model::{CloudOption, CloudSettings, Pace, ProviderName, Scenario, ServiceName, Vocabulary};

pub trait Catalog: Sync {
    fn provider(&self, name: ProviderName) -> &'static dyn Provider;
    fn companion(&self) -> &'static dyn Companion;
    fn vocabulary(&self) -> &'static Vocabulary;
}

pub trait Provider: FakeCloud + CloudCalls + ClusterSetup + ControllerSetup + Dialect {
    fn rules(&self, scenario: &Scenario, kubernetes_minor: u32) -> Arc<dyn Rules>;
    /// The checks that only it makes, or makes at another time.
    fn checks(&self) -> Table {
        &[]
    }
}

/// A second program under test, which runs beside any provider's controller.
pub trait Companion: Sync {
    /// What keeps our own from listening, as a child process.
    fn confining_args(&self) -> Vec<String>;
    fn checks(&self) -> Table;
    fn start_checks(&self, args: &[String]) -> Vec<Box<dyn Check>>;
}

pub trait FakeCloud {
    fn fake(&self) -> &'static Fake;
    /// What people call the provider.
    fn title(&self) -> &'static str;
    /// The origin of the fake's API. Its host name can never resolve: only the proxy knows it.
    fn url(&self) -> &'static str;
    /// Whether the proxy leads a request for `host` to the fake. Any other goes nowhere.
    fn answers_at(&self, host: &str) -> bool {
        self.url().rsplit('/').next() == Some(host)
    }
    fn start_cloud(&self, setup: CloudSetup<'_>) -> StartedCloud;
    fn routes(&self) -> Vec<(Method, String)>;
    /// Whether a token stands for one project among others.
    fn has_projects(&self) -> bool {
        true
    }
    fn auth_header(&self) -> (&'static str, String);
    fn provider_id(&self, server_id: &str) -> String;
    /// Why real packets cannot play this scenario's data path, if so.
    fn beyond_packets(&self, _scenario: &Scenario) -> Option<&'static str> {
        None
    }
    fn options(&self) -> &'static [CloudOption] {
        &[]
    }
    /// Lifts each limit that so many Services would meet.
    fn make_room_for(&self, _services: usize, _cloud: &mut CloudSettings) {}
}

/// The requests behind `cloud` steps.
pub trait CloudCalls {
    fn id_of(&self, collection: &str, resource: &Value) -> String;
    /// The error says what `with` lacks.
    fn create(&self, collection: &str, with: &Value) -> Result<CloudCall, String>;
    fn update(&self, collection: &str, resource: &Value, with: &Value) -> Vec<CloudCall>;
    fn delete(&self, collection: &str, resource: &Value) -> CloudCall;
}

pub trait ClusterSetup {
    /// Its CustomResourceDefinitions. A real cluster gets those of all providers, once.
    fn definitions(&self) -> &'static [Value] {
        &[]
    }
    /// Objects that each run starts with.
    fn prerequisites(&self, _scenario: &Scenario) -> Vec<Value> {
        Vec::new()
    }
    /// A Service that leads to the API servers, which the model of pods knows nothing of.
    fn api_server_front(&self, _scenario: &Scenario) -> Option<ServiceName> {
        None
    }
    /// What a user would have to apply before any Service can be served. A scenario brings its own.
    fn users_config(&self) -> Vec<Value> {
        Vec::new()
    }
    /// The zone in which a Service that was dumped from a cluster says that its nodes are.
    fn zone_named_by(&self, _service: &Value) -> Option<String> {
        None
    }
    /// The setting by which a load balancer gives up on a dead node sooner.
    fn quicker_health_check(&self) -> Option<&'static str> {
        None
    }
    /// What its rules and its fake need to see of a real cluster, beyond Services, Nodes and Events.
    fn watched_kinds(&self) -> &'static [WatchedKind] {
        &[]
    }
}

pub trait ControllerSetup {
    /// The flags that go before the scenario's own.
    fn pacing_args(&self, pace: &Pace) -> Vec<String> {
        pace.manager_flags()
    }
    /// The flags that keep a child process from listening, and from any other API server than this.
    fn confining_args(&self, api_server: &str) -> Vec<String> {
        vec![format!("--master={api_server}"), "--secure-port=0".into()]
    }
    /// Whether the controller finds its URLs in the cluster, where they outlast any one start of it.
    fn keeps_urls_in_cluster(&self) -> bool {
        false
    }
    /// What in `scenario` could make a binary that ignores the proxy dial anything but the testbed.
    fn stray_destination(&self, _scenario: &Scenario) -> Option<String> {
        None
    }
    /// The scenario's own variables go on top.
    fn controller_env(&self, scenario: &Scenario) -> BTreeMap<String, String>;
    /// The variables that say where its requests go, and that a scenario may not set.
    fn reserved_env(&self) -> &'static [&'static str] {
        &[]
    }
}

pub struct CloudSetup<'a> {
    pub scenario: &'a Scenario,
    pub seed: u64,
    pub clock: Clock,
    pub settings: cloud::Settings,
    pub network: Network,
    pub observer: cloud::Observer,
}

pub struct StartedCloud {
    pub cloud: Arc<dyn Cloud>,
    /// For a fake whose traffic depends on objects in the cluster. It hears of each change before the journal.
    pub cluster_observer: Option<kubernetes::Observer>,
    /// A program that runs in the cluster beside the controller.
    pub neighbour: Option<Arc<dyn Neighbour>>,
}

/// A request that another user of the provider's API would make.
pub struct CloudCall {
    pub method: Method,
    /// Under the provider's URL, unless it is a URL itself.
    pub path: String,
    pub body: Option<Value>,
}
