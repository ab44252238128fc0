//! What a session starts from: a few Services to play with, or a library scenario.

use serde_json::{Value, json};

use crate::format::library;
use crate::model::{Loaded, Pace, ProviderName, Scenario, Step};
use crate::providers::{self, Registry};
use crate::report::html::Offer;
use crate::runner::{Run, Setup};

pub const FIRST_SERVICE: &str = "default/web";
/// The Deployment behind every Service that the demo makes.
pub const WORKLOAD: &str = "web";
pub const EXPOSE: &str = "expose deployment web --name hello --port 80 --type LoadBalancer";

pub struct Plan {
    pub run: Run,
    /// Whether its steps wait to be asked for. Otherwise they are all taken at the start.
    pub is_scripted: bool,
}

impl Plan {
    pub fn free(provider: ProviderName, is_faulty: bool) -> Self {
        let mut services = [service("web", &[80]), service("api", &[443, 8443]), service("mail", &[25])];
        let plugin = providers::find(provider);
        let faulty = plugin.faulty_example().filter(|_| is_faulty);
        if faulty.is_none() {
            services[0]["metadata"]["annotations"] = json!(plugin.hurrying_annotations());
        }
        let objects = [plugin.users_config(), vec![workload()], services.into()].concat();
        let (mut scenario, mut setup) =
            (Scenario::new(provider, vec![Step::Apply(objects)]), Setup::new(&Registry));
        if let Some(faulty) = faulty {
            scenario.controller.args.push(faulty.argument.into());
            setup.controller = faulty.subject;
        }
        let loaded = Loaded::named("demo", scenario);
        Self { run: Run::new(loaded.into(), 0, setup), is_scripted: false }
    }

    /// `None` unless it is among the [`offers`].
    pub fn scripted(provider: ProviderName, name: &str) -> Option<Self> {
        Self::from_library(provider, library::find(name)?)
    }

    fn from_library(provider: ProviderName, entry: library::Entry) -> Option<Self> {
        let loaded =
            entry.load(providers::vocabulary()).ok().filter(|loaded| loaded.scenario.provider == provider)?;
        let run = Run::new(loaded.into(), 0, Setup::new(&Registry));
        run.reason_to_skip(&Pace::LIVE).is_none().then_some(Self { run, is_scripted: true })
    }

    pub fn is_faulty(&self) -> bool {
        !self.run.setup.controller.is_ours()
    }
}

/// The provider's library scenarios that run in real time.
pub fn offers(provider: ProviderName) -> Vec<Offer> {
    let offer = |entry| {
        let loaded = Plan::from_library(provider, entry)?.run.loaded;
        Some(Offer { name: loaded.name.clone(), description: loaded.scenario.description.clone() })
    };
    library::all().into_iter().filter_map(offer).collect()
}

pub fn workload() -> Value {
    let labels = json!({ "app": WORKLOAD });
    let pod = json!({ "containers": [{ "name": WORKLOAD, "image": "example.invalid/web" }] });
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": WORKLOAD, "labels": labels },
        "spec": {
            "replicas": 3, "selector": { "matchLabels": labels },
            "template": { "metadata": { "labels": labels }, "spec": pod },
        },
    })
}

pub fn service(name: &str, ports: &[u16]) -> Value {
    let ports: Value =
        ports.iter().map(|port| json!({ "name": format!("tcp-{port}"), "port": port })).collect();
    json!({
        "apiVersion": "v1", "kind": "Service", "metadata": { "name": name },
        "spec": { "type": "LoadBalancer", "selector": { "app": WORKLOAD }, "ports": ports },
    })
}
