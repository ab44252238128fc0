//! The steps of each drill. They depend on where the pods are, so no scenario file could list them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use parking_lot::Mutex;
use serde_json::json;

use super::advice::Setting;
use super::findings::tolls;
use super::{Budgets, Drill, Findings, PortFinding};
use crate::checks::traffic::Loss;
use crate::cluster::pods::Backing;
use crate::journal::Event;
use crate::model::objects::{Node, Service};
use crate::model::{Health, Keep, NodeAction, NodeChange, NodeSpec, ObjectRef, Probe, Step, listed};
use crate::runner::{Ending, Halt, PortLoss, Stretch, World};

/// How long a port may take to recover once all else has settled.
const RECOVERY: Duration = Duration::from_secs(60);

/// One drill, as the end of a run that has applied the manifests.
pub struct Play {
    drill: Drill,
    budgets: Budgets,
    findings: Mutex<Option<Findings>>,
}

impl Play {
    pub fn new(drill: Drill, budgets: Budgets) -> Self {
        Self { drill, budgets, findings: Mutex::default() }
    }

    /// `None` if a check ended the run before the drill did.
    pub fn findings(&self) -> Option<Findings> {
        self.findings.lock().clone()
    }
}

impl Ending for Play {
    fn play<'a>(&'a self, world: &'a World) -> LocalBoxFuture<'a, Result<(), Halt>> {
        Box::pin(async {
            let mut exercise = Exercise::new(self.drill, world);
            match self.drill {
                _ if exercise.ports.is_empty() => {
                    exercise.findings.stuck = Some("no port leads to a pod".into())
                }
                Drill::Rollout => exercise.roll_out().await?,
                Drill::Drain => exercise.replace_nodes().await?,
                Drill::Crash => exercise.crash_nodes().await?,
            }
            let verdict = self.budgets.judge(&exercise.findings);
            *self.findings.lock() = Some(exercise.findings);
            Ok(verdict.or_else(|violation| world.judges.waivers.excuse(violation))?)
        })
    }
}

struct Exercise<'a> {
    world: &'a World<'a>,
    /// Those that lead to modelled pods.
    ports: Vec<(Arc<Service>, Probe, Vec<Backing>)>,
    findings: Findings,
}

impl<'a> Exercise<'a> {
    fn new(drill: Drill, world: &'a World<'a>) -> Self {
        let mut findings =
            Findings { drill, played: String::new(), ports: Vec::new(), stuck: None, notes: Vec::new() };
        let (services, mut ports) = (world.journal.view(|view| view.services.clone()), Vec::new());
        for service in services.into_values().filter(|own| world.judges.rules.serves(own)) {
            for (port, _) in service.ports() {
                let probe = world.welcome_probe(&service, port);
                let workloads =
                    service.spec_of(port).map(|spec| world.cluster.pods.lock().backing(&service, spec));
                match workloads.filter(|own| !own.is_empty() && world.follow(&probe).health() != Health::Down)
                {
                    Some(workloads) => ports.push((service.clone(), probe, workloads)),
                    None => findings.notes.push(format!(
                        "{} port {port} is left out, as it leads to no pod of a workload",
                        probe.service
                    )),
                }
            }
        }
        Self { world, ports, findings }
    }

    async fn roll_out(&mut self) -> Result<(), Halt> {
        let workloads = self.ports.iter().flat_map(|(.., workloads)| workloads);
        let keys = |rolls| {
            BTreeSet::from_iter(workloads.clone().filter(|own| own.rolls == rolls).map(|own| own.key.clone()))
        };
        let (rolling, fixed) = (keys(true), keys(false));
        self.findings.notes.extend(
            fixed.iter().map(|key| format!("{key} is left out, as a new template replaces none of its pods")),
        );
        self.findings.played = format!("restarts {}", listed(&rolling));
        self.begin().await?;
        let restart = json!({ "kubectl.kubernetes.io/restartedAt": self.world.clock.now().to_string() });
        for key in &rolling {
            let merge = json!({ "spec": { "template": { "metadata": { "annotations": restart } } } });
            self.take(Step::Patch { object: key.reference(), merge }).await?;
        }
        self.settle().await?;
        self.findings.stuck = rolling.iter().find_map(|key| {
            let pods = self.world.cluster.pods.lock();
            let progress = pods.progress(key).filter(|own| !own.is_complete)?;
            let pending = pods.existing().find(|pod| pod.owner == *key && pod.node.is_none());
            let why = pending.map_or(String::new(), |pod| {
                format!(": a new one is pending, as {}; maxUnavailable: 1 would make room", pod.unschedulable)
            });
            Some(format!(
                "{} of the pods of {key} are never replaced{why}",
                progress.existing - progress.updated
            ))
        });
        self.take_stock().await;
        Ok(())
    }

    /// As a careful upgrade does it: the new node comes first, and the old one leaves the load balancers before it goes.
    async fn replace_nodes(&mut self) -> Result<(), Halt> {
        let nodes = &self.world.scenario().nodes;
        self.findings.played = format!("drains and replaces {}", listed(nodes.iter().map(|node| &node.name)));
        self.begin().await?;
        for (index, old) in nodes.iter().enumerate() {
            let name = (index + 1..)
                .step_by(nodes.len())
                .map(|number| format!("new-{number}"))
                .find(|name| nodes.iter().all(|own| own.name != *name));
            self.take(Step::Node(NodeAction::Add(NodeSpec {
                name: name.unwrap_or_default(),
                ..old.clone()
            })))
            .await?;
            self.settle().await?;
            self.change(NodeChange::Cordon, &old.name).await?;
            self.announce(format!("evict the pods of {}", old.name));
            if let Err(stuck) = self.world.drain(&old.name).await? {
                self.findings.stuck = Some(format!("{} cannot be drained: {}", old.name, stuck.found));
                break;
            }
            let object = ObjectRef { kind: "node".into(), namespace: None, name: old.name.clone() };
            self.take(Step::Patch {
                object,
                merge: json!({ "metadata": { "labels": { (Node::EXCLUDED): "" } } }),
            })
            .await?;
            self.settle().await?;
            self.change(NodeChange::Remove, &old.name).await?;
            self.settle().await?;
        }
        self.take_stock().await;
        Ok(())
    }

    /// For each Service, the node that it can least do without.
    async fn crash_nodes(&mut self) -> Result<(), Halt> {
        let (mut victims, mut spared) = (BTreeSet::new(), BTreeSet::new());
        for index in 0..self.ports.len() {
            let service = self.ports[index].0.clone();
            let busiest = self.world.cluster.pods.lock().busiest_node(&service);
            let Some(node) = busiest.filter(|_| spared.insert(service.name())) else { continue };
            self.begin().await?;
            self.change(NodeChange::Crash, &node).await?;
            self.world.cluster.catch_up_pods().await?;
            self.world.await_pods(|pods| pods.awaits_eviction()).await;
            self.settle().await?;
            self.take_stock().await;
            if self.ports.iter().any(|(other, ..)| !spared.contains(&other.name())) {
                self.change(NodeChange::Start, &node).await?;
                self.settle().await?;
            }
            victims.insert(node);
        }
        self.findings.played = format!("cuts the power of {}", listed(victims));
        Ok(())
    }

    async fn begin(&self) -> Result<(), Halt> {
        for (_, probe, _) in &self.ports {
            self.world
                .keep(&Keep { probe: probe.clone(), downtime: Duration::MAX, degraded: Some(Duration::MAX) })
                .await?;
        }
        Ok(())
    }

    /// Ends the measuring. A port that is measured more than once keeps its worst figures.
    async fn take_stock(&mut self) {
        let (world, deadline) = (self.world, self.world.clock.elapsed() + RECOVERY);
        while self.ports.iter().any(|(_, probe, _)| world.follow(probe).health() != Health::Up)
            && world.clock.elapsed() < deadline
        {
            tokio::time::sleep(world.pace.tick).await;
        }
        tokio::time::sleep(world.pace.calm).await;
        for (probe, stretches) in world.take_keeps() {
            let Some(new) = self.assess(&probe, &stretches) else { continue };
            let cost =
                |own: &PortFinding| (!own.recovers, own.measured.loss.down, own.measured.loss.degraded);
            let is_same = |own: &&mut PortFinding| {
                (&own.measured.service, own.measured.port) == (&probe.service, probe.port)
            };
            match self.findings.ports.iter_mut().find(is_same) {
                Some(old) if cost(old) >= cost(&new) => {}
                Some(old) => *old = new,
                None => self.findings.ports.push(new),
            }
        }
    }

    fn assess(&self, probe: &Probe, stretches: &[Stretch]) -> Option<PortFinding> {
        let (service, _, workloads) = self.ports.iter().find(|(_, own, _)| own == probe)?;
        let quicker_health_check = self.world.provider.quicker_health_check();
        let setting = Setting {
            drill: self.findings.drill,
            is_local: service.is_local(),
            publishes_unready: service.spec.publish_not_ready_addresses,
            workloads,
            quicker_health_check,
        };
        let tolls = tolls(stretches, self.world.clock.elapsed());
        let mut reasons = Vec::from_iter(tolls.iter().map(|(cause, toll)| setting.explain(cause, *toll)));
        reasons.sort_by_key(|own| std::cmp::Reverse((own.loss.down, own.loss.degraded)));
        let sum = |part: fn(&Loss) -> Duration| reasons.iter().map(|own| part(&own.loss)).sum();
        let loss = Loss { down: sum(|loss| loss.down), degraded: sum(|loss| loss.degraded) };
        let recovers = stretches.last().is_none_or(|last| last.health == Health::Up);
        Some(PortFinding {
            measured: PortLoss { service: probe.service.clone(), port: probe.port, loss },
            recovers,
            reasons,
        })
    }

    async fn change(&self, change: NodeChange, node: &str) -> Result<(), Halt> {
        self.take(Step::Node(NodeAction::Change(change, node.into()))).await
    }

    async fn settle(&self) -> Result<(), Halt> {
        self.world.cluster.catch_up_pods().await?;
        self.take(Step::Settle { within: None }).await
    }

    async fn take(&self, step: Step) -> Result<(), Halt> {
        self.announce(step.to_string());
        self.world.take_step(&step).await
    }

    fn announce(&self, text: String) {
        self.world.journal.record(Event::Step { index: None, text });
    }
}
