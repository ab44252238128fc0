//! Everything that one run is made of, and the order in which it is played.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http::Request;
use lbsim_fakecloud::faults::{Backend, BoxError, FaultId, Faults, Latency, backend};
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::cloud::{Cloud, Server};
use lbsim_fakecloud::model::network::Network;
use lbsim_fakecloud::proxy::Proxy;
use serde_json::json;
use tokio::sync::Notify;
use tower::{ServiceExt, service_fn};

use super::traffic::Kept;
use super::{Halt, Measurements, Pace, PortLoss, Run, Snapshot, processes};
use crate::checks::traffic::{Changes, Watch};
use crate::checks::{self, Exemptions, Waivers};
use crate::cluster::real::RealCluster;
use crate::cluster::{Audience, Backup, Cluster, Neighbour, Packets, behind_webhook};
use crate::format::{Process, Project, Scenario, Variables};
use crate::journal::{Event, Journal};
use crate::launcher::{Blueprint, Supervisor};
use crate::providers::{self, CloudSetup, Provider, Rules, StartedCloud, nodeport};
use crate::seeds::derive;

#[derive(Clone, Copy)]
pub enum Stage<'a> {
    Simulated,
    /// In memory, but in real time.
    Live,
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
    pub network: Network,
    /// What `${cloud.url}` stands for.
    pub cloud_url: String,
    _lasting_door: Option<Proxy>,
    pub cluster: Cluster,
    /// With it, `connect` and `keep` open real connections.
    pub packets: Option<Packets>,
    neighbour: Option<Arc<dyn Neighbour>>,
    pub controller: Supervisor,
    pub updater: Option<Supervisor>,
    pub front: Option<nodeport::Settings>,
    pub waivers: Waivers,
    pub exemptions: Exemptions,
    pub traffic: RefCell<Watch>,
    /// Whether a step waits for things to settle.
    pub is_settling: Cell<bool>,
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
    pub keeps: Vec<Kept>,
    /// An object was not applied, as its terminating namesake could not go.
    pub has_skipped_apply: bool,
    pub backups: BTreeMap<String, Backup>,
    /// Until when a change in the cluster may be a step's doing, although the journal has it without its edit.
    pub edited_until: Duration,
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
            Stage::Live => (Pace::LIVE, scenario.kubernetes.minor),
            Stage::Real(cluster) => (Pace::REAL, cluster.minor),
        };
        let pace = pace.adjusted_to(scenario, &run.setup);
        let rules = provider.rules(scenario, kubernetes_minor);
        let front = nodeport::Settings::of(scenario);
        let (exemptions, changes) = (Exemptions::default(), Changes::new(rules.clone()));
        let mut checks = checks::at_each_change(&rules, &pace, &exemptions);
        checks.push(Box::new(changes.clone()));
        checks.extend(front.clone().map(|front| Box::new(nodeport::Writes::new(front)) as _));
        let waivers = Waivers::new(&run.setup.waived);
        journal.begin(
            clock,
            rules.clone(),
            checks.into_iter().map(|check| waivers.apply_to(check)).collect(),
        );

        let (network, recorder) = (Network::default(), journal.clone());
        let StartedCloud { cloud, cluster_observer, neighbour } = provider.start_cloud(CloudSetup {
            scenario,
            seed: derive(seed, "cloud"),
            clock,
            settings: pace.cloud_settings(scenario),
            network: network.clone(),
            observer: Arc::new(move |change| recorder.record(Event::Cloud(change))),
        });
        // Half of all seeds make many things happen at the same instant, where order is easiest to get wrong.
        let latency = if derive(seed, "latency").is_multiple_of(2) { Latency::Fine } else { Latency::Tied };
        let audience =
            Audience { journal: journal.clone(), network: network.clone(), cloud: cluster_observer };
        let (cluster, (server, kubernetes_latency)) = match stage {
            Stage::Simulated | Stage::Live => {
                let cluster =
                    Cluster::in_memory(scenario.kubernetes, derive(seed, "cluster"), clock, audience);
                let server = cluster.editor.client.server();
                (cluster, (server, latency))
            }
            Stage::Real(real) => {
                let (cluster, server) = real.join(clock, audience, provider.watched_kinds()).await?;
                (cluster, (server, Latency::Fixed(Duration::ZERO)))
            }
        };

        let packets = match stage {
            Stage::Real(real) if run.setup.sends_packets => {
                real.api_server().map(Packets::start).transpose()?
            }
            _ => None,
        };
        let server = neighbour.iter().cloned().fold(server, behind_webhook);
        let (launch, ours) = processes::launches(run, Process::Controller, &pace, journal);
        let blueprint = Blueprint {
            process: Process::Controller,
            launch,
            ours,
            kubernetes: (server, kubernetes_latency),
            cloud: (
                front_door(provider, &*cloud, &*cloud),
                scenario.cloud.latency.map_or(latency, Latency::Fixed),
            ),
            faults: Faults::new(derive(seed, "faults")),
            args: scenario.controller.args.clone(),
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
        let lasting_door = processes::lasting_door(run, &controller).await?;
        let cloud_url = lasting_door.as_ref().map_or(provider.url(), Proxy::url).to_owned();
        let mut memory = Memory::default();
        memory.variables.set("cloud", json!({ "url": cloud_url }));
        let (journal, memory, snapshots) = (journal.clone(), memory.into(), RefCell::default());
        Ok(Self {
            run,
            pace,
            clock,
            journal,
            provider,
            rules,
            cloud,
            network,
            cloud_url,
            _lasting_door: lasting_door,
            cluster,
            packets,
            neighbour,
            controller,
            updater,
            front,
            waivers,
            traffic: Watch::new(changes, exemptions.clone()).into(),
            exemptions,
            is_settling: false.into(),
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
            never = self.run_cluster() => match never {},
            halt = self.oversee() => Err(halt),
            ended = self.play_steps() => ended,
        };
        self.journal.end();
        self.waivers.notes().into_iter().for_each(|note| self.journal.add_afterword(Event::Note(note)));
        self.journal.violation_so_far().map_or(ended, |violation| Err(violation.into()))
    }

    /// Plays the cluster's own programs: the controller of EndpointSlices, and MetalLB or kube-vip.
    pub async fn run_cluster(&self) -> std::convert::Infallible {
        tokio::select! { biased;
            never = self.cluster.keep_slices() => never,
            never = self.cluster.write_for(self.neighbour.as_deref()) => never,
        }
    }

    /// Judges what no step asks about, until that fails.
    pub async fn oversee(&self) -> Halt {
        tokio::select! { biased;
            violation = self.watch_traffic() => violation.into(),
            halt = self.notice_settling() => halt,
            Err(halt) = self.drive_packets() => halt,
        }
    }

    pub fn measurements(&self) -> Measurements {
        let end = self.journal.entries(|entries| entries.last().map(|last| last.at)).unwrap_or_default();
        let traffic = self.traffic.borrow();
        let losses = traffic.losses(end).map(|(service, port, loss)| PortLoss {
            service: service.clone(),
            port,
            loss,
        });
        Measurements {
            snapshots: self.snapshots.take(),
            traffic: losses.collect(),
            exemptions: self.exemptions.counts(),
        }
    }

    async fn play_steps(&self) -> Result<(), Halt> {
        self.set_up().await?;
        for (index, step) in self.scenario().steps.iter().enumerate() {
            self.journal.record(Event::Step { index: Some(index), text: step.to_string() });
            self.take_step(step).await?;
        }
        match &self.run.bench {
            Some(bench) => self.measure(bench).await,
            None => self.wind_down().await,
        }
    }

    /// The step that is implied at the start.
    pub async fn set_up(&self) -> Result<(), Halt> {
        let scenario = self.scenario();
        self.journal
            .record(Event::Step { index: None, text: "nodes join, and the controller starts".into() });
        let definitions = if self.pace.is_in_memory { self.provider.definitions() } else { &[] };
        for object in definitions.iter().chain(&self.provider.prerequisites(scenario)) {
            self.apply(object).await?;
        }
        for node in &scenario.nodes {
            self.add_node(node).await?;
        }
        self.processes().for_each(Supervisor::start);
        if self.run.setup.controller.is_command() {
            self.warm_up().await?;
        }
        Ok(())
    }

    /// The step that is implied at the end.
    pub async fn wind_down(&self) -> Result<(), Halt> {
        self.journal.record(Event::Step { index: None, text: "heal, settle and stay quiet".into() });
        self.heal();
        if self.journal.view(|view| view.activity.is_in_other_project) {
            self.change_token(Project::Own);
        }
        self.check_faults_fired().or_else(|violation| self.waivers.excuse(violation))?;
        self.processes().for_each(Supervisor::start);
        self.settle(None).await?;
        self.compare_model_with_packets().await?;
        self.stay_quiet().await?;
        Ok(self.release()?)
    }
}

/// The front door in process: a request for any host but the provider's, or the door's own, goes nowhere.
/// `project` answers the API. A bare address is a machine, which needs no token, and so is always in `machines`.
pub fn front_door(provider: &'static dyn Provider, project: &dyn Cloud, machines: &dyn Cloud) -> Backend {
    let (api, machines) = (backend(project.router()), backend(machines.router()));
    Backend::new(service_fn(move |request: Request<Body>| {
        let host = request.uri().host().filter(|host| host.parse() != Ok(Ipv4Addr::LOCALHOST));
        let server = match host {
            Some(host) if !provider.answers_at(host) => {
                Err(BoxError::from(format!("no route to host {host}")))
            }
            Some(host) if host.parse::<IpAddr>().is_ok() => Ok(machines.clone()),
            _ => Ok(api.clone()),
        };
        async move { server?.oneshot(request).await }
    }))
}
