//! What a benchmark does to the cluster, as scenario steps.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use lbsim_fakecloud::model::cloud::Protocol;
use serde::Serialize;

use crate::model::{
    DEFAULT_NAMESPACE, NodeAction, NodeSpec, Port, Process, ProcessAction, Scenario, ServiceName,
    ServiceStep, Step,
};
use crate::runner::Provider;

const BURST_NODES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// All Services are created
    Serve,
    /// Nothing happens
    Idle,
    /// The controller is killed and started again
    Restart,
    /// One node joins
    Node,
    /// 20 nodes join together
    Nodes,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

#[derive(Clone)]
pub struct Workload {
    pub services: usize,
    pub nodes: usize,
    pub idle: Duration,
    /// In the order in which they are played.
    pub phases: Vec<Phase>,
    /// Whose work it is.
    pub process: Process,
    /// In place of the controller's.
    pub load: Option<&'static dyn CompanionLoad>,
}

/// What a benchmark gives the companion to do.
pub trait CompanionLoad: Sync {
    fn prepare(&self, scenario: &mut Scenario);
    fn service(&self, name: String, index: usize) -> Step;
}

impl Workload {
    /// Adds what has to be there before the first Service.
    pub fn prepare(&self, scenario: &mut Scenario, provider: &dyn Provider) {
        provider.make_room_for(self.services, &mut scenario.cloud);
        scenario.steps = vec![Step::Apply(provider.users_config())];
        self.load.iter().for_each(|load| load.prepare(scenario));
    }

    pub fn steps(&self, phase: Phase) -> Vec<Step> {
        let join = |name| Step::Node(NodeAction::Add(NodeSpec::named(name)));
        match phase {
            Phase::Serve => (0..self.services).map(|index| self.service(index)).collect(),
            Phase::Idle => vec![Step::Wait(self.idle)],
            Phase::Restart => vec![Step::Process(self.process, ProcessAction::Restart)],
            Phase::Node => vec![join("late".into())],
            Phase::Nodes => (1..=BURST_NODES).map(|number| join(format!("burst-{number}"))).collect(),
        }
    }

    fn service(&self, index: usize) -> Step {
        let name = format!("web-{}", index + 1);
        match self.load {
            Some(load) => load.service(name, index),
            None => service(name, &[80, 443], "LoadBalancer", BTreeMap::new()),
        }
    }
}

pub fn service(name: String, ports: &[u16], kind: &str, annotations: BTreeMap<String, String>) -> Step {
    let port = |number: &u16| Port { number: *number, protocol: Protocol::Tcp };
    Step::Service(ServiceStep {
        name: ServiceName { namespace: DEFAULT_NAMESPACE.into(), name },
        ports: ports.iter().map(port).collect(),
        annotations,
        spec: [("type".into(), kind.into())].into_iter().collect(),
        pods: None,
    })
}
