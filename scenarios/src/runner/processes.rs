//! The processes of a run: the controller, and the nodeport updater if the scenario has one.

use std::collections::BTreeMap;

use lbsim_fakecloud::faults::Faults;

use super::world::World;
use super::{Halt, Pace, Run};
use crate::checks::Violation;
use crate::checks::names::STEP;
use crate::cluster::Cluster;
use crate::format::{Process, ProcessAction, Timing};
use crate::launcher::{Blueprint, Supervisor};
use crate::seeds::derive;

/// The updater has the scenario's own rights in the cluster, as `--rbac` describes the controller's.
pub fn updater(run: &Run, pace: &Pace, cluster: &Cluster, controller: &Blueprint) -> Option<Supervisor> {
    const PROGRAM: &str = "nodeport";
    let args = run.loaded.scenario.nodeport.clone()?;
    let journal = controller.journal.clone();
    let launch = match pace.is_simulated {
        true => run.updater.in_process(PROGRAM, &journal),
        false => run.updater.as_child(PROGRAM, |_| vec!["--metrics-bind-address=0".into()], &journal),
    };
    let blueprint = Blueprint {
        process: Process::Nodeport,
        launch,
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

    pub async fn control(&self, process: Process, action: ProcessAction) -> Result<(), Halt> {
        let supervisor = self.process(process)?;
        match action {
            ProcessAction::UseOther => {
                return Err(Violation::new(STEP, "another controller", "none was given").into());
            }
            ProcessAction::Start | ProcessAction::UseOurs => supervisor.start(),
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
