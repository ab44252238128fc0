//! Everything that one run is made of, and the order in which it is played.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use lbsim_fakecloud::faults::{FaultId, Faults, Latency};
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::cloud::Server;
use serde_json::json;
use tokio::sync::Notify;

use super::cloud::CloudSide;
use super::expect::Lookback;
use super::judges::Judges;
use super::processes::{Links, Processes};
use super::traffic::Kept;
use super::{Halt, Measurements, Provider, Run};
use crate::cluster::real::RealCluster;
use crate::cluster::{Backup, Cluster, Observers, Packets, behind_webhook};
use crate::format::Variables;
use crate::journal::{Event, Journal};
use crate::launcher::Supervisor;
use crate::model::seeds::derive;
use crate::model::{Pace, Project, Scenario};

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
    pub cloud: CloudSide,
    pub cluster: Cluster,
    /// With it, `connect` and `keep` open real connections.
    pub packets: Option<Packets>,
    pub processes: Processes,
    pub judges: Judges,
    pub(super) lookback: Lookback,
    pub(super) memory: RefCell<StepState>,
    pub(super) keeps_changed: Notify,
}

/// What earlier steps leave for later ones.
#[derive(Default)]
pub struct StepState {
    pub variables: Variables,
    /// By name, a place in the journal.
    pub marks: BTreeMap<String, usize>,
    /// Faults that must fire, each with the step that armed it.
    pub awaited_faults: Vec<(Faults, FaultId, String)>,
    pub keeps: Vec<Kept>,
    pub is_cloud_down: bool,
    /// An object was not applied, as its terminating namesake could not go.
    pub has_skipped_apply: bool,
    pub backups: BTreeMap<String, Backup>,
    /// Until when a change in the cluster may be a step's doing, although the journal has it without its edit.
    pub edited_until: Duration,
    /// By node name.
    pub servers: BTreeMap<String, Server>,
}

impl<'a> World<'a> {
    pub async fn new(run: &'a Run, journal: &Journal, clock: Clock, stage: Stage<'_>) -> Result<Self, Halt> {
        let (scenario, seed) = (&run.loaded.scenario, run.seed);
        let provider = run.provider();
        let (pace, kubernetes_minor) = match stage {
            Stage::Simulated => (Pace::SIMULATED, scenario.kubernetes.minor),
            Stage::Live => (Pace::LIVE, scenario.kubernetes.minor),
            Stage::Real(cluster) => (Pace::REAL, cluster.minor),
        };
        let pace = run.setup.pace(pace, scenario);
        let (judges, lookback) =
            (Judges::start(run, &pace, kubernetes_minor, journal), Lookback::new(scenario, journal));
        journal.begin(clock, provider);
        let mut cloud = CloudSide::start(run, pace.cloud_settings(scenario), clock, journal.clone());
        // Half of all seeds make many things happen at the same instant, where order is easiest to get wrong.
        let latency = if derive(seed, "latency").is_multiple_of(2) { Latency::Fine } else { Latency::Tied };
        let observers = Observers {
            journal: journal.clone(),
            network: cloud.network.clone(),
            cloud: cloud.cluster_observer.take(),
        };
        let (cluster, (server, kubernetes_latency)) = match stage {
            Stage::Simulated | Stage::Live => {
                let cluster =
                    Cluster::in_memory(scenario.kubernetes, derive(seed, "cluster"), clock, observers);
                let server = cluster.editor.client.server();
                (cluster, (server, latency))
            }
            Stage::Real(real) => {
                let (cluster, server) = real.join(clock, observers, provider.watched_kinds()).await?;
                (cluster, (server, Latency::Fixed(Duration::ZERO)))
            }
        };

        let packets = match stage {
            Stage::Real(real) if run.setup.sends_packets => {
                real.api_server().map(Packets::start).transpose()?
            }
            _ => None,
        };
        let links = Links {
            controller: cloud.neighbour.iter().cloned().fold(server, behind_webhook),
            companion: cluster.editor.client.server(),
            kubernetes_latency,
            cloud: (cloud.own_project(), scenario.cloud.latency.map_or(latency, Latency::Fixed)),
        };
        let processes = Processes::new(run, &pace, clock, journal, &links);
        if run.setup.controller.is_command() && provider.keeps_urls_in_cluster() {
            cloud.listen(processes.controller.shared_cloud()).await?;
        }
        let mut memory = StepState::default();
        memory.variables.set("cloud", json!({ "url": cloud.url }));
        let (journal, memory, keeps_changed) = (journal.clone(), memory.into(), Notify::new());
        Ok(Self {
            run,
            pace,
            clock,
            journal,
            provider,
            cloud,
            cluster,
            packets,
            processes,
            judges,
            lookback,
            memory,
            keeps_changed,
        })
    }

    pub fn scenario(&self) -> &'a Scenario {
        &self.run.loaded.scenario
    }

    /// Ends at the first check that fails, at whatever step.
    pub async fn play(&self) -> Result<(), Halt> {
        let ended = tokio::select! { biased;
            violation = self.judges.checker.violation() => Err(violation.into()),
            never = self.run_cluster() => match never {},
            halt = self.oversee() => Err(halt),
            ended = self.play_steps() => ended,
        };
        self.journal.end();
        self.judges
            .waivers
            .notes()
            .into_iter()
            .for_each(|note| self.journal.add_afterword(Event::Note(note)));
        let ended = self.judges.checker.first_violation().map_or(ended, |violation| Err(violation.into()));
        if let Err(Halt::Failed(violation)) = &ended {
            self.judges.measured.borrow_mut().broken = Some(violation.clone());
        }
        ended
    }

    /// Plays the cluster's own programs: those of pods and EndpointSlices, and the provider's neighbour.
    pub async fn run_cluster(&self) -> std::convert::Infallible {
        tokio::select! { biased;
            never = self.cluster.pods.run() => never,
            never = self.cluster.keep_slices() => never,
            never = self.cluster.write_for(self.cloud.neighbour.as_deref()) => never,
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
        self.judges.measurements(self.journal.log(|log| log.totals.duration))
    }

    async fn play_steps(&self) -> Result<(), Halt> {
        self.set_up().await?;
        for (index, step) in self.scenario().steps.iter().enumerate() {
            self.journal.record(Event::Step { index: Some(index), text: step.to_string() });
            self.take_step(step).await?;
        }
        match &self.run.ending {
            Some(ending) => ending.play(self).await,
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
        if let Some(service) = self.provider.api_server_front(scenario) {
            self.cluster.pods.lock().place(&service, Some(Vec::new()));
        }
        for node in &scenario.nodes {
            self.add_node(node).await?;
        }
        self.cluster.pods.lock().begin();
        self.processes.all().for_each(Supervisor::start);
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
        self.check_faults_fired().or_else(|violation| self.judges.waivers.excuse(violation))?;
        self.processes.all().for_each(Supervisor::start);
        self.settle(None).await?;
        self.compare_model_with_packets().await?;
        self.stay_quiet().await?;
        Ok(self.release()?)
    }
}
