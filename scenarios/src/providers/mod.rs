//! What the testbed knows about each provider: how to set it up, and what a right outcome is.

mod ccm;
pub mod cloudscale;
pub mod equinix;
pub mod nodeport;
mod nodes;
mod paperlb;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use http::Method;
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::cloud::{self, Cloud};
use lbsim_fakecloud::model::network::Network;
use serde_json::Value;

use crate::checks::settled::Assessment;
use crate::checks::traffic::{self, Place, Restriction};
use crate::checks::{Check, Exemption, Exemptions};
use crate::cluster::Neighbour;
use crate::explore::Generator;
use crate::format::{self, Keyword, Port, Scenario};
use crate::journal::{Event, View};
use crate::objects::{Node, Service};
use crate::runner::Pace;
use crate::view::Painter;
use lbsim_fakecloud::faults::Sent;
use lbsim_fakecloud::kubernetes;

pub fn find(provider: format::Provider) -> &'static dyn Provider {
    match provider {
        format::Provider::Cloudscale => &cloudscale::Cloudscale,
        format::Provider::Paperlb => &paperlb::Paperlb,
        format::Provider::Equinix => &equinix::Equinix,
    }
}

pub fn all() -> impl Iterator<Item = &'static dyn Provider> {
    format::Provider::ALL.iter().copied().map(find)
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

/// A kind, and the path that lists it across namespaces.
pub type WatchedKind = (&'static str, &'static str);

/// A request that another user of the provider's API would make.
pub struct CloudCall {
    pub method: Method,
    /// Under the provider's URL, unless it is a URL itself.
    pub path: String,
    pub body: Option<Value>,
}

pub trait Provider: Sync {
    /// The origin of the fake's API. Its host name can never resolve: only the front door knows it.
    fn url(&self) -> &'static str;
    /// Whether the front door leads a request for `host` to the fake. Any other goes nowhere.
    fn answers_at(&self, host: &str) -> bool {
        self.url().rsplit('/').next() == Some(host)
    }
    fn start_cloud(&self, setup: CloudSetup<'_>) -> StartedCloud;
    /// Its CustomResourceDefinitions. A real cluster gets those of all providers, once.
    fn definitions(&self) -> &'static [Value] {
        &[]
    }
    /// Objects that each run starts with.
    fn prerequisites(&self, _scenario: &Scenario) -> Vec<Value> {
        Vec::new()
    }
    /// What a user would have to apply before any Service can be served. A scenario brings its own.
    fn users_config(&self) -> Vec<Value> {
        Vec::new()
    }
    /// What its rules and its fake need to see of a real cluster, beyond Services, Nodes and Events.
    fn watched_kinds(&self) -> &'static [WatchedKind] {
        &[]
    }
    /// The flags that go before the scenario's own.
    fn pacing_args(&self, pace: &Pace) -> Vec<String> {
        ccm::pacing_args(pace)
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
    /// Why real packets cannot play this scenario's data path, if so.
    fn beyond_packets(&self, _scenario: &Scenario) -> Option<&'static str> {
        None
    }
    /// Whether a token stands for one project among others.
    fn has_projects(&self) -> bool {
        true
    }
    fn routes(&self) -> Vec<(Method, String)>;
    /// The scenario's own variables go on top.
    fn controller_env(&self, scenario: &Scenario) -> BTreeMap<String, String>;
    fn auth_header(&self) -> (&'static str, String);
    fn provider_id(&self, server_id: &str) -> String;
    fn rules(&self, scenario: &Scenario, kubernetes_minor: u32) -> Arc<dyn Rules>;
    fn generator(&self) -> &'static dyn Generator;
    fn painter(&self, scenario: &Scenario) -> Box<dyn Painter>;

    fn id_of(&self, collection: &str, resource: &Value) -> String;
    /// The error says what `with` lacks.
    fn create(&self, collection: &str, with: &Value) -> Result<CloudCall, String>;
    fn update(&self, collection: &str, resource: &Value, with: &Value) -> Vec<CloudCall>;
    fn delete(&self, collection: &str, resource: &Value) -> CloudCall;
}

/// The right outcome under one scenario's settings, worked out without the controller's help.
pub trait Rules: Send + Sync {
    /// Whether this Service is the controller's to serve.
    fn claims(&self, service: &Service) -> bool;
    /// Whether it is, and is not being deleted.
    fn serves(&self, service: &Service) -> bool {
        self.claims(service) && !service.metadata.is_deleting()
    }
    /// Whether it is not, but bears a finalizer that the controller has to lift.
    fn cleans_up_unclaimed(&self, service: &Service) -> bool;
    /// Whether Nodes join uninitialised, for the controller to finish.
    fn initialises_nodes(&self) -> bool;
    /// Whether Services share addresses and get ports instead. Its own checks then judge what they publish.
    fn gives_out_ports(&self) -> bool {
        false
    }
    fn selects_another_address(&self, before: &Service, after: &Service) -> bool;
    /// Whether a user gave the Service this very address, and so asks to share it with whoever has it.
    fn asks_for(&self, _service: &Service, _address: IpAddr) -> bool {
        false
    }
    /// Why a program beside the controller may have made the Service, as it was, lose what it showed.
    fn neighbours_cause(&self, _before: &Service, _now: &Service, _view: &View) -> Option<Exemption> {
        None
    }

    /// Whether the Service has just been made to name an address that another names too, and has given way.
    fn has_lost_a_clash(&self, _service: &Service, _view: &View) -> bool {
        false
    }
    /// The fields and annotations that the Service sets to no effect, which are worth a Warning.
    fn idle_settings(&self, _service: &Service, _view: &View) -> Vec<String> {
        Vec::new()
    }
    /// The addresses that are lost when this resource is deleted.
    fn addresses_of(&self, collection: &str, resource: &Value) -> Vec<IpAddr>;
    /// Where clients arrive for a Service that publishes only a hostname.
    fn addresses_behind_hostname(&self, service: &Service, view: &View) -> Vec<IpAddr>;
    /// Where clients arrive for a Service, by what it publishes.
    fn dialled(&self, service: &Service, view: &View) -> Vec<IpAddr> {
        let mut addresses: Vec<IpAddr> = service.addresses().collect();
        if addresses.len() < service.ingress().len() {
            addresses.extend(self.addresses_behind_hostname(service, view));
        }
        addresses
    }
    fn is_public(&self, _address: IpAddr, _view: &View) -> bool {
        true
    }
    fn restriction(&self, service: &Service, view: &View) -> Restriction;
    /// Those of `nodes` that the Service allows as targets and that the provider can reach, ready or not.
    fn eligible<'a>(&self, service: &Service, nodes: Vec<&'a Node>, view: &View) -> Vec<&'a Node>;
    /// Whether the provider's API has no way to follow this edit without a gap in traffic.
    fn forces_gap(&self, _before: &Service, _after: &Service) -> bool {
        false
    }
    /// Whether a health check or an announcement of the user's own decides which nodes get the Service's traffic.
    fn leaves_routing_to_user(&self, _service: &Service, _view: &View) -> bool {
        false
    }
    /// Where a change of an object or a resource may change routes. `None` is anywhere.
    fn touched_by(&self, event: &Event, _before: &View) -> Option<Vec<Place>> {
        traffic::touched_by(event)
    }
    fn server_may_exist(&self, node: &Node, view: &View) -> bool;
    /// What else runs at each change, `foreign-untouched` for the cloud among it.
    fn own_checks(&self, exemptions: &Exemptions) -> Vec<Box<dyn Check>>;
    /// The port that clients dial to reach this port of the Service, if it has one.
    fn front_port(&self, _service: &Service, port: Port, _view: &View) -> Option<u16> {
        Some(port.number)
    }
    /// For a server that cannot be read back: the thing that this write is about. A write with the same body as
    /// the last one about it is a repeat, which is no unrest and may happen once in each resync period.
    fn subject_of_push(&self, _request: &Sent<'_>) -> Option<String> {
        None
    }
    fn assess(&self, view: &View) -> Assessment;
    /// Called each time that the run has settled, for rules that compare with how things were.
    fn settled(&self, _view: &View) {}
    /// What the cloud holds for a Service, without ids or anything allocated, in a fixed order.
    fn outline(&self, view: &View) -> BTreeMap<format::ServiceName, Vec<String>>;
}

/// The last value of a Go-style flag.
pub fn flag_value<'a>(args: &'a [String], flag: &str) -> Option<&'a str> {
    flag_values(args, flag).last()
}

fn flag_values<'a>(args: &'a [String], flag: &str) -> impl Iterator<Item = &'a str> {
    args.iter().enumerate().filter_map(move |(index, arg)| {
        match arg.strip_prefix('-')?.trim_start_matches('-').strip_prefix(flag)? {
            "" => args.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    })
}
