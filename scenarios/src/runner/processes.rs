//! The processes of a run: the controller, and the nodeport updater if the scenario has one.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use lbsim_fakecloud::faults::{BoxError, Faults};
use lbsim_fakecloud::model::cloud::{Actor, Change};
use lbsim_fakecloud::model::network::Network;
use lbsim_fakecloud::proxy::Proxy;
use tokio::net::TcpListener;

use super::world::{World, front_door};
use super::{Halt, Pace, Run};
use crate::checks::Violation;
use crate::checks::names::STEP;
use crate::cluster::Cluster;
use crate::format::{Process, ProcessAction, Project, Provider, Timing};
use crate::journal::{Event, Journal};
use crate::launcher::{Blueprint, Confine, Launch, Role, Subject, Supervisor};
use crate::providers::{self, CloudSetup};
use crate::seeds::derive;

/// The name of our own program for a process, and what confines it as a child.
pub fn own_program(provider: Provider, process: Process) -> (String, Confine) {
    match process {
        Process::Controller => {
            (provider.to_string(), Arc::new(move |server| providers::find(provider).confining_args(server)))
        }
        Process::Nodeport => ("nodeport".into(), Arc::new(|_| vec!["--metrics-bind-address=0".into()])),
    }
}

/// How to start the subject, and how to start our own program in its place if it is another.
pub fn launches(run: &Run, process: Process, pace: &Pace, journal: &Journal) -> (Launch, Option<Launch>) {
    let name = run.loaded.scenario.provider;
    let (provider, (program, confine)) = (providers::find(name), own_program(name, process));
    let pacing = if process == Process::Controller { provider.pacing_args(pace) } else { Vec::new() };
    let confine = (!pace.is_in_memory).then_some(confine);
    let role = Role { program, pacing, confine, cloud_url: provider.url(), journal: journal.clone() };
    let subject = run.setup.subject(process);
    (subject.launch(&role), (!subject.is_ours()).then(|| Subject::Bundled.launch(&role)))
}

/// The updater has the scenario's own rights in the cluster, as `--rbac` describes the controller's.
pub fn updater(run: &Run, pace: &Pace, cluster: &Cluster, controller: &Blueprint) -> Option<Supervisor> {
    let args = run.loaded.scenario.nodeport.clone()?;
    let journal = controller.journal.clone();
    let (launch, ours) = launches(run, Process::Nodeport, pace, &journal);
    let blueprint = Blueprint {
        process: Process::Nodeport,
        launch,
        ours,
        kubernetes: (cluster.editor.client.server(), controller.kubernetes.1),
        cloud: controller.cloud.clone(),
        faults: Faults::new(derive(run.seed, "nodeport faults")),
        args,
        env: BTreeMap::new(),
        seed: run.seed,
        clock: controller.clock,
        journal,
    };
    Some(Supervisor::new(blueprint, 1))
}

/// A loopback URL for the cloud that lasts the whole run, if another binary is to find one in the cluster.
pub async fn lasting_door(run: &Run, controller: &Supervisor) -> Result<Option<Proxy>, Halt> {
    let provider = providers::find(run.loaded.scenario.provider);
    if !(run.setup.controller.is_command() && provider.keeps_urls_in_cluster()) {
        return Ok(None);
    }
    let cloud = controller.shared_cloud();
    let open = async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok::<_, BoxError>(Proxy::open(listener, move |_: &str| Some(cloud.clone()))?)
    };
    open.await.map(Some).map_err(|error| Halt::Broken(format!("cannot listen on loopback: {error}")))
}

impl World<'_> {
    pub fn processes(&self) -> impl Iterator<Item = &Supervisor> {
        [&self.controller].into_iter().chain(&self.updater)
    }

    pub fn process(&self, process: Process) -> Result<&Supervisor, Violation> {
        match process {
            Process::Controller => Ok(&self.controller),
            Process::Nodeport => {
                self.updater.as_ref().ok_or_else(|| Violation::new(STEP, "a nodeport updater", "none runs"))
            }
        }
    }

    /// The other project is empty, and new each time.
    pub fn change_token(&self, project: Project) {
        let (was_running, journal) = (!self.controller.is_stopped(), self.journal.clone());
        self.controller.stop();
        let other = (project == Project::Other).then(|| {
            let observer = move |change: Change| {
                if change.actor == Actor::Controller {
                    journal.record(Event::Trespass(change));
                }
            };
            self.provider.start_cloud(CloudSetup {
                scenario: self.scenario(),
                seed: derive(self.run.seed, "other project"),
                clock: self.clock,
                settings: self.pace.cloud_settings(self.scenario()),
                network: Network::default(),
                observer: Arc::new(observer),
            })
        });
        let answering = other.as_ref().map_or(&self.cloud, |other| &other.cloud);
        self.controller.use_cloud(&front_door(self.provider, &**answering, &*self.cloud));
        self.controller.faults.forget_replies();
        self.journal.record(Event::Token(project));
        if was_running {
            self.controller.start();
        }
    }

    pub async fn control(&self, process: Process, action: ProcessAction) -> Result<(), Halt> {
        let supervisor = self.process(process)?;
        match action {
            ProcessAction::UseOurs => supervisor.hand_over(true),
            ProcessAction::UseOther => supervisor.hand_over(false),
            ProcessAction::Start => supervisor.start(),
            ProcessAction::Stop => supervisor.stop(),
            ProcessAction::Restart => {
                supervisor.stop();
                supervisor.start();
            }
            ProcessAction::KillLeader => {
                let find = async || {
                    let leader = self.journal.view(|view| match process {
                        Process::Controller => view.activity.leader(),
                        Process::Nodeport => view.activity.updater(),
                    });
                    Ok(leader.ok_or_else(|| Violation::new(STEP, "a leader to kill", "none")))
                };
                supervisor.kill(self.until(Timing::default(), find).await?.0);
            }
        }
        Ok(())
    }
}
