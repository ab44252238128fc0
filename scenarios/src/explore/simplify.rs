//! Scenarios that are one change simpler than a given one. No change undoes another, so shrinking ends.

use std::collections::BTreeSet;
use std::time::Duration;

use lbsim_fakecloud::model::cloud::Protocol;

use super::blockers::{service_name, service_ref};
use super::routes::{self, Site};
use crate::model::{
    DEFAULT_NAMESPACE, Effect, Fault, FaultKind, KubernetesVersion, NodeAction, NodeSpec, Port, Scenario,
    ServiceName, ServiceStep, Step, Times,
};
use crate::runner::Outcome;

const PLAIN_PORT: Port = Port { number: 80, protocol: Protocol::Tcp };
/// From the plainest. Any other effect is less plain than these.
const PLAIN_EFFECTS: [Effect; 2] = [Effect::status(503), Effect::LoseReply];
const ROUND_WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];

/// `outcome` is the scenario's run.
pub fn candidates(scenario: &Scenario, outcome: &Outcome) -> Vec<Scenario> {
    let mut simpler = Changes::of(scenario);
    set_up(&mut simpler);
    services(&mut simpler);
    let mut struck = routes::sites(outcome);
    struck.retain(|site| site.was_faulted);
    for (index, step) in scenario.steps.iter().enumerate() {
        if let Step::Fault(fault) = step {
            aim(&mut simpler, index, fault, &struck);
        }
        for step in steps(step) {
            simpler.add(|scenario| scenario.steps[index] = step);
        }
    }
    simpler.changed
}

/// Copies of a value, each with one change that made a difference.
struct Changes<'a, T> {
    original: &'a T,
    changed: Vec<T>,
}

impl<'a, T: Clone + PartialEq> Changes<'a, T> {
    fn of(original: &'a T) -> Self {
        Self { original, changed: Vec::new() }
    }

    fn add(&mut self, change: impl FnOnce(&mut T)) {
        let mut copy = self.original.clone();
        change(&mut copy);
        if copy != *self.original && !self.changed.contains(&copy) {
            self.changed.push(copy);
        }
    }
}

fn set_up(simpler: &mut Changes<Scenario>) {
    simpler.add(|scenario| scenario.controller.replicas = 1);
    simpler.add(|scenario| scenario.kubernetes = KubernetesVersion::default());
    simpler.add(|scenario| scenario.cloud.provisioning = None);
    simpler.add(|scenario| scenario.cloud.delete_lag = None);
    simpler.add(|scenario| scenario.cloud.child_changing = None);
    simpler.add(|scenario| scenario.cloud.latency = None);
    simpler.add(|scenario| scenario.cloud.address_quota = None);
    for key in simpler.original.cloud.options.keys() {
        simpler.add(|scenario| drop(scenario.cloud.options.remove(key)));
    }
    // Of the controller's arguments only the class may go: the others can say what it is not asked to do.
    simpler.add(|scenario| {
        let before = scenario.controller.args.len();
        scenario.controller.args.retain(|arg| !arg.starts_with("--load-balancer-class="));
        if scenario.controller.args.len() < before {
            each_service(scenario, |service| drop(service.spec.remove("loadBalancerClass")));
        }
    });
    let nodes = &simpler.original.nodes;
    for (index, node) in nodes.iter().enumerate().rev() {
        // A cluster without nodes is a story of its own.
        if nodes.len() > 1 {
            simpler.add(|scenario| drop(scenario.nodes.remove(index)));
        }
        for node in self::nodes(node) {
            simpler.add(|scenario| scenario.nodes[index] = node);
        }
    }
}

/// Changes to all `service` steps at once, as a value often matters only in being the same throughout.
fn services(simpler: &mut Changes<Scenario>) {
    let all = || {
        simpler
            .original
            .steps
            .iter()
            .filter_map(|step| if let Step::Service(one) = step { Some(one) } else { None })
    };
    let keys: BTreeSet<&String> =
        all().flat_map(|service| service.annotations.keys().chain(service.spec.keys())).collect();
    let names: BTreeSet<&ServiceName> = all().map(|service| &service.name).collect();
    simpler.add(|scenario| each_service(scenario, plain_ports));
    for key in keys {
        simpler.add(|scenario| each_service(scenario, |service| drop_key(service, key)));
    }
    let web = ServiceName { namespace: DEFAULT_NAMESPACE.into(), name: "web".into() };
    for name in names {
        simpler.add(|scenario| scenario.steps.iter_mut().for_each(|step| rename(step, name, &web)));
    }
}

fn each_service(scenario: &mut Scenario, change: impl Fn(&mut ServiceStep)) {
    for step in &mut scenario.steps {
        if let Step::Service(service) = step {
            change(service);
        }
    }
}

fn plain_ports(service: &mut ServiceStep) {
    service.spec.remove("ports");
    service.ports = vec![PLAIN_PORT];
}

fn drop_key(service: &mut ServiceStep, key: &str) {
    if key != "ports" {
        service.annotations.remove(key);
        service.spec.remove(key);
    }
}

fn rename(step: &mut Step, from: &ServiceName, to: &ServiceName) {
    match step {
        Step::Service(service) if service.name == *from => service.name = to.clone(),
        Step::Delete(object) | Step::Patch { object, .. } if service_name(object).as_ref() == Some(from) => {
            *object = service_ref(to);
        }
        _ => {}
    }
}

/// A fault that may strike many requests gives way to one that names a request which was struck.
fn aim(simpler: &mut Changes<Scenario>, index: usize, fault: &Fault, struck: &[Site]) {
    let FaultKind::Request { request, effect, .. } = &fault.kind else { return };
    let is_aimed = struck.iter().any(|site| Some(site.route.pattern()) == *request);
    if is_aimed && fault.times == Times::Count(1) && fault.chance.is_none() {
        return;
    }
    for site in struck.iter().filter(|site| site.step > index).take(20) {
        simpler.add(|scenario| {
            scenario.steps.insert(site.step, Step::Fault(site.fault(*effect)));
            scenario.steps.remove(index);
        });
    }
}

fn steps(step: &Step) -> Vec<Step> {
    match step {
        Step::Service(service) => service_steps(service).into_iter().map(Step::Service).collect(),
        Step::Node(NodeAction::Add(node)) => {
            nodes(node).into_iter().map(NodeAction::Add).map(Step::Node).collect()
        }
        Step::Fault(fault) => faults(fault).into_iter().map(Step::Fault).collect(),
        Step::Wait(time) => {
            let rounder = ROUND_WAITS.into_iter().take_while(|round| round != time).map(Step::Wait);
            [Step::Settle { within: None }].into_iter().chain(rounder).collect()
        }
        _ => Vec::new(),
    }
}

fn service_steps(service: &ServiceStep) -> Vec<ServiceStep> {
    let mut simpler = Changes::of(service);
    simpler.add(|service| service.pods = None);
    simpler.add(plain_ports);
    for index in (0..service.ports.len()).filter(|_| service.ports.len() > 1) {
        simpler.add(|service| _ = service.ports.remove(index));
    }
    for key in service.annotations.keys().chain(service.spec.keys()) {
        simpler.add(|service| drop_key(service, key));
    }
    simpler.changed
}

fn nodes(node: &NodeSpec) -> Vec<NodeSpec> {
    let mut simpler = Changes::of(node);
    simpler.add(|node| *node = NodeSpec::named(&node.name));
    simpler.add(|node| node.labels.clear());
    simpler.add(|node| node.taints.clear());
    simpler.add(|node| node.zone = None);
    simpler.add(|node| node.control_plane = false);
    simpler.add(|node| node.private_networks = 1);
    simpler.changed
}

fn faults(fault: &Fault) -> Vec<Fault> {
    let mut simpler = Changes::of(fault);
    simpler.add(|fault| (fault.times, fault.chance) = (Times::Count(1), None));
    simpler.add(|fault| fault.skip = 0);
    if let FaultKind::Request { api, request, effect } = &fault.kind {
        for effect in PLAIN_EFFECTS.into_iter().take_while(|plain| plain != effect) {
            simpler
                .add(|fault| fault.kind = FaultKind::Request { api: *api, request: request.clone(), effect });
        }
    }
    simpler.changed
}
