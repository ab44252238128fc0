//! Everything that one run is made of, and the order in which it is played.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http::Request;
use lbsim_fakecloud::clock::Clock;
use lbsim_fakecloud::cloud::{Cloud, Server};
use lbsim_fakecloud::faults::{Backend, BoxError, FaultId, Faults, Latency, backend};
use lbsim_fakecloud::network::Network;
use serde_json::json;
use tokio::sync::Notify;
use tower::{ServiceExt, service_fn};

use super::{Halt, Pace, Run, Snapshot, processes};
use crate::checks;
use crate::cluster::real::RealCluster;
use crate::cluster::{Audience, Cluster};
use crate::format::{Probe, Process, Scenario, Variables};
use crate::journal::{Event, Journal};
use crate::launcher::{Blueprint, Supervisor};
use crate::providers::{self, CloudSetup, Provider, Rules, StartedCloud, nodeport};
use crate::seeds::derive;

#[derive(Clone, Copy)]
pub enum Stage<'a> {
    Simulated,
    Real(&'a RealCluster),
}

pub struct World<'a> {
    pub run: &'a Run,
    pub pace: Pace,
    pub clock: Clock,
    pub journal: Journal,
    pub provider: &'static dyn Provider,
    pub rules: Arc<dyn Rules>,
    pub cloud: Arc<dyn Cloud>,
    pub cluster: Cluster,
    pub controller: Supervisor,
    pub updater: Option<Supervisor>,
    pub front: Option<nodeport::Settings>,
    pub memory: RefCell<Memory>,
    pub keeps_changed: Notify,
    pub snapshots: RefCell<Vec<Snapshot>>,
}

/// What earlier steps leave for later ones.
#[derive(Default)]
pub struct Memory {
    pub variables: Variables,
    /// By name, a place in the journal.
    pub marks: BTreeMap<String, usize>,
    /// Faults that must fire, each with the step that armed it.
    pub awaited_faults: Vec<(Faults, FaultId, String)>,
    pub keeps: Vec<Probe>,
    /// By node name.
    pub servers: BTreeMap<String, Server>,
    /// What `${nodes}` shows. A removed node stays, so that a step can expect its address to be gone.
    pub node_facts: serde_json::Map<String, serde_json::Value>,
}

impl<'a> World<'a> {
    pub async fn new(run: &'a Run, journal: &Journal, clock: Clock, stage: Stage<'_>) -> Result<Self, Halt> {
        let (scenario, seed) = (&run.loaded.scenario, run.seed);
        let provider = providers::find(scenario.provider);
        let (pace, kubernetes_minor) = match stage {
            Stage::Simulated => (Pace::SIMULATED, scenario.kubernetes.minor),
            Stage::Real(cluster) => (Pace::REAL, cluster.minor),
        };
        let pace = pace.adjusted_to(scenario);
        let rules = provider.rules(scenario, kubernetes_minor);
        let front = nodeport::Settings::of(scenario);
        let mut checks = checks::at_each_change(&rules, &pace);
        checks.extend(front.clone().map(|front| Box::new(nodeport::Writes::new(front)) as _));
        journal.begin(clock, rules.clone(), checks);

        let (network, recorder) = (Network::default(), journal.clone());
        let StartedCloud { cloud, cluster_observer } = provider.start_cloud(CloudSetup {
            scenario,
            seed: derive(seed, "cloud"),
            clock,
            settings: pace.cloud_settings(scenario),
            network: network.clone(),
            observer: Arc::new(move |change| recorder.record(Event::Cloud(change))),
        });
        // Half of all seeds make many things happen at the same instant, where order is easiest to get wrong.
        let latency = if derive(seed, "latency").is_multiple_of(2) { Latency::Fine } else { Latency::Tied };
        let audience = Audience { journal: journal.clone(), network, cloud: cluster_observer };
        let (cluster, kubernetes, launch) = match stage {
            Stage::Simulated => {
                let cluster =
                    Cluster::in_memory(scenario.kubernetes, derive(seed, "cluster"), clock, audience);
                let server = cluster.editor.client.server();
                (cluster, (server, latency), run.subject.in_process(&scenario.provider.to_string(), journal))
            }
            Stage::Real(real) => {
                let (cluster, server) = real.join(clock, audience, provider.watched_kinds()).await?;
                (
                    cluster,
                    (server, Latency::Fixed(Duration::ZERO)),
                    run.subject.as_child(
                        &scenario.provider.to_string(),
                        move |server| provider.confining_args(server),
                        journal,
                    ),
                )
            }
        };

        let blueprint = Blueprint {
            process: Process::Controller,
            launch,
            kubernetes,
            cloud: (front_door(provider, &*cloud), scenario.cloud.latency.map_or(latency, Latency::Fixed)),
            faults: Faults::new(derive(seed, "faults")),
            args: [provider.pacing_args(&pace), scenario.controller.args.clone()].concat(),
            env: provider
                .controller_env(scenario)
                .into_iter()
                .chain(scenario.controller.env.clone())
                .collect(),
            seed,
            clock,
            journal: journal.clone(),
        };
        let updater = processes::updater(run, &pace, &cluster, &blueprint);
        let controller = Supervisor::new(blueprint, scenario.controller.replicas);
        let mut memory = Memory::default();
        memory.variables.set("cloud", json!({ "url": provider.url() }));
        let (journal, memory, snapshots) = (journal.clone(), memory.into(), RefCell::default());
        Ok(Self {
            run,
            pace,
            clock,
            journal,
            provider,
            rules,
            cloud,
            cluster,
            controller,
            updater,
            front,
            memory,
            keeps_changed: Notify::new(),
            snapshots,
        })
    }

    pub fn scenario(&self) -> &'a Scenario {
        &self.run.loaded.scenario
    }

    /// Ends at the first check that fails, at whatever step.
    pub async fn play(&self) -> Result<(), Halt> {
        let ended = tokio::select! { biased;
            violation = self.journal.violation() => Err(violation.into()),
            violation = self.first_interruption() => Err(violation.into()),
            ended = self.play_steps() => ended,
        };
        self.journal.end();
        self.journal.violation_so_far().map_or(ended, |violation| Err(violation.into()))
    }

    async fn play_steps(&self) -> Result<(), Halt> {
        let scenario = self.scenario();
        self.journal
            .record(Event::Step { index: None, text: "nodes join, and the controller starts".into() });
        let definitions = if self.pace.is_simulated { self.provider.definitions() } else { &[] };
        for object in definitions.iter().chain(&self.provider.prerequisites(scenario)) {
            self.apply(object).await?;
        }
        for node in &scenario.nodes {
            self.add_node(node).await?;
        }
        self.processes().for_each(Supervisor::start);
        for (index, step) in scenario.steps.iter().enumerate() {
            self.journal.record(Event::Step { index: Some(index), text: step.to_string() });
            self.take_step(step).await?;
        }
        self.journal.record(Event::Step { index: None, text: "heal, settle and stay quiet".into() });
        self.heal();
        self.check_faults_fired()?;
        self.processes().for_each(Supervisor::start);
        self.settle(None).await?;
        self.stay_quiet().await
    }
}

/// The front door in process: a request for any other host goes nowhere.
fn front_door(provider: &'static dyn Provider, cloud: &dyn Cloud) -> Backend {
    let server = backend(cloud.router());
    Backend::new(service_fn(move |request: Request<Body>| {
        let server = server.clone();
        async move {
            match request.uri().host() {
                Some(host) if !provider.answers_at(host) => {
                    Err(BoxError::from(format!("no route to host {host}")))
                }
                _ => server.oneshot(request).await,
            }
        }
    }))
}
