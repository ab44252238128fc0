//! The processes of a run: the controller, and the companion if the scenario has one.

use std::collections::BTreeMap;
use std::sync::Arc;

use lbsim_fakecloud::faults::{Backend, Faults, Latency};
use lbsim_fakecloud::model::clock::Clock;

use super::world::World;
use super::{Catalog, Halt, Run};
use crate::journal::{Event, Journal};
use crate::launcher::{Blueprint, Confine, Role, Subject, Supervisor};
use crate::model::checks::STEP;
use crate::model::seeds::derive;
use crate::model::{Pace, Process, ProcessAction, Project, ProviderName, Timing, Violation};

pub struct Processes {
    pub controller: Supervisor,
    pub companion: Option<Supervisor>,
}

/// The servers that they talk to.
pub struct Links {
    pub controller: Backend,
    /// It has the scenario's own rights in the cluster, as `--rbac` describes the controller's.
    pub companion: Backend,
    pub kubernetes_latency: Latency,
    pub cloud: (Backend, Latency),
}

/// The name of our own program for a process, and what confines it as a child.
pub fn own_program(
    catalog: &'static dyn Catalog,
    provider: ProviderName,
    process: Process,
) -> (String, Confine) {
    match process {
        Process::Controller => {
            (provider.to_string(), Arc::new(move |server| catalog.provider(provider).confining_args(server)))
        }
        Process::Companion(name) => (name.into(), Arc::new(move |_| catalog.companion().confining_args())),
    }
}

impl Processes {
    pub fn new(run: &Run, pace: &Pace, clock: Clock, journal: &Journal, links: &Links) -> Self {
        let (scenario, provider) = (&run.loaded.scenario, run.provider());
        let blueprint = |process, pacing, server: &Backend, faults: &str| {
            let (program, confine) = own_program(run.setup.catalog, scenario.provider, process);
            let (confine, subject) = ((!pace.is_in_memory).then_some(confine), run.setup.subject(process));
            let role = Role { program, pacing, confine, cloud_url: provider.url(), journal: journal.clone() };
            Blueprint {
                process,
                launch: subject.launch(&role),
                ours: (!subject.is_ours()).then(|| Subject::Bundled.launch(&role)),
                kubernetes: (server.clone(), links.kubernetes_latency),
                cloud: links.cloud.clone(),
                faults: Faults::new(derive(run.seed, faults)),
                args: Vec::new(),
                env: BTreeMap::new(),
                seed: run.seed,
                clock,
                journal: journal.clone(),
            }
        };
        let settings = &scenario.controller;
        let controller = Blueprint {
            args: settings.args.clone(),
            env: provider.controller_env(scenario).into_iter().chain(settings.env.clone()).collect(),
            ..blueprint(Process::Controller, provider.pacing_args(pace), &links.controller, "faults")
        };
        let companion = scenario.companion.as_ref().map(|own| Blueprint {
            args: own.args.clone(),
            ..blueprint(
                Process::Companion(own.name),
                Vec::new(),
                &links.companion,
                &format!("{} faults", own.name),
            )
        });
        Self {
            controller: Supervisor::new(controller, settings.replicas),
            companion: companion.map(|own| Supervisor::new(own, 1)),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Supervisor> {
        [&self.controller].into_iter().chain(&self.companion)
    }

    pub fn get(&self, process: Process) -> Result<&Supervisor, Violation> {
        let found =
            if process == Process::Controller { Some(&self.controller) } else { self.companion.as_ref() };
        found.ok_or_else(|| Violation::new(STEP, format_args!("a process `{process}`"), "none runs"))
    }
}

impl World<'_> {
    pub fn change_token(&self, project: Project) {
        let controller = &self.processes.controller;
        let was_running = !controller.is_stopped();
        controller.stop();
        controller.use_cloud(&match project {
            Project::Own => self.cloud.own_project(),
            Project::Other => self.cloud.other_project(self.run, self.clock, self.journal.clone()),
        });
        controller.faults.forget_replies();
        self.journal.record(Event::Token(project));
        if was_running {
            controller.start();
        }
    }

    pub async fn control(&self, process: Process, action: ProcessAction) -> Result<(), Halt> {
        let supervisor = self.processes.get(process)?;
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
                        Process::Companion(_) => view.activity.companion(),
                    });
                    Ok(leader.ok_or_else(|| Violation::new(STEP, "a leader to kill", "none")))
                };
                supervisor.kill(self.until(Timing::default(), find).await?.0);
            }
        }
        Ok(())
    }
}
