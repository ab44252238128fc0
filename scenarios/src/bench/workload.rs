//! What a benchmark does to the cluster, as scenario steps.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use lbsim_fakecloud::model::cloud::Protocol;
use serde::Serialize;

use crate::format::{
    DEFAULT_NAMESPACE, NodeAction, NodeSpec, Port, Process, ProcessAction, Scenario, ServiceName,
    ServiceStep, Step,
};
use crate::providers::{self, nodeport};

const BURST_NODES: usize = 20;
/// With the nodeport updater, one Service in this many is exposed.
const EXPOSED_EVERY: usize = 10;
const FRONT: &str = "front";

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
}

impl Workload {
    /// Adds what has to be there before the first Service.
    pub fn prepare(&self, scenario: &mut Scenario) {
        // Equinix Metal would otherwise let only ten of them be announced.
        scenario.cloud.max_prefix = Some(self.services);
        scenario.steps = vec![Step::Apply(providers::find(scenario.provider).users_config())];
        if self.process == Process::Nodeport {
            scenario.nodeport =
                Some(vec![format!("-lb-namespace={DEFAULT_NAMESPACE}"), format!("-lb-name={FRONT}")]);
            scenario.steps.push(service(FRONT.into(), &[443], "NodePort", BTreeMap::new()));
        }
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
        match self.process {
            Process::Controller => service(name, &[80, 443], "LoadBalancer", BTreeMap::new()),
            Process::Nodeport if index.is_multiple_of(EXPOSED_EVERY) => {
                service(name, &[443], "NodePort", [(nodeport::DEFAULT_KEY.into(), "true".into())].into())
            }
            Process::Nodeport => service(name, &[80, 443], "ClusterIP", BTreeMap::new()),
        }
    }
}

fn service(name: String, ports: &[u16], kind: &str, annotations: BTreeMap<String, String>) -> Step {
    let port = |number: &u16| Port { number: *number, protocol: Protocol::Tcp };
    Step::Service(ServiceStep {
        name: ServiceName { namespace: DEFAULT_NAMESPACE.into(), name },
        ports: ports.iter().map(port).collect(),
        annotations,
        spec: [("type".into(), kind.into())].into_iter().collect(),
        pods: None,
    })
}
