//! Pods are modelled, not run. This plays the workloads' controllers, the scheduler, the kubelets and kube-proxy.
//!
//! ```text
//! objects -> workload -> controllers -> scheduler -> pod -> endpoints -> what each node port answers
//! ```

mod controllers;
mod diagnosis;
mod endpoints;
mod eviction;
mod intake;
mod pod;
mod scheduler;
mod template;
mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use controllers::{Decision, Order};
pub use diagnosis::{Backing, Cause};
pub use endpoints::Endpoint;
use endpoints::Listed;
pub use eviction::{Allowance, Refusal};
use futures::future::OptionFuture;
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::network::Network;
use parking_lot::{Mutex, MutexGuard};
use pod::{Agenda, Host};
pub use pod::{Listing, Pod};
use scheduler::Placement;
use tokio::sync::Notify;
use tokio::time::sleep;
pub use workload::Key;
use workload::{Autoscaler, Budget, Workload};

use crate::journal::{Event, Journal};
use crate::model::objects::{Node, Service};
use crate::model::{ServiceName, WorkloadKind};

/// The annotation by which a Pod object stands for one modelled pod.
pub const SERIAL: &str = "lbsim.dev/modelled-pod";

/// A namespace and a name.
type Name = (String, String);

#[derive(Default)]
pub struct Pods {
    network: Network,
    services: BTreeMap<ServiceName, Arc<Service>>,
    hosts: BTreeMap<String, Host>,
    workloads: BTreeMap<Key, Workload>,
    budgets: BTreeMap<Name, Budget>,
    autoscalers: BTreeMap<Name, Autoscaler>,
    /// By whether it is a slice, and its name.
    listed: BTreeMap<(bool, Name), Listed>,
    /// From `service` steps. `None` is every node.
    placed: BTreeMap<ServiceName, Option<Vec<String>>>,
    /// The UIDs of the workloads that the cluster had before the run, whose pods are real.
    inherited: BTreeSet<String>,
    has_begun: bool,
    /// Oldest first.
    pods: Vec<Pod>,
    serial: u64,
    now: Duration,
    agenda: Agenda,
    /// Whether something has changed that the pods have yet to follow.
    is_behind: bool,
    /// What has happened to pods and is not yet in the journal.
    news: Vec<String>,
    /// The Services whose EndpointSlice may be out of date.
    moved: BTreeSet<ServiceName>,
    signals: Arc<Signals>,
}

#[derive(Default)]
pub struct Signals {
    pub behind: Notify,
    pub moved: Notify,
}

/// Clones share one model.
#[derive(Clone)]
pub struct SharedPods {
    pods: Arc<Mutex<Pods>>,
    pub signals: Arc<Signals>,
    clock: Clock,
    journal: Journal,
}

impl SharedPods {
    pub fn new(network: Network, clock: Clock, journal: Journal) -> Self {
        let pods = Pods { network, ..Pods::default() };
        Self { signals: pods.signals.clone(), pods: Arc::new(pods.into()), clock, journal }
    }

    pub fn lock(&self) -> MutexGuard<'_, Pods> {
        let mut pods = self.pods.lock();
        pods.now = self.clock.elapsed();
        pods
    }

    /// Brings every pod up to this moment.
    pub fn catch_up(&self) {
        let news = self.lock().advance();
        news.into_iter().for_each(|news| self.journal.record(news));
    }

    pub async fn run(&self) -> Infallible {
        loop {
            self.catch_up();
            let due = self.lock().next_due().map(|due| sleep(due.saturating_sub(self.clock.elapsed())));
            tokio::select! { biased;
                () = self.signals.behind.notified() => {}
                Some(()) = OptionFuture::from(due) => {}
            }
        }
    }
}

/// What a workload's status says.
pub struct Progress {
    pub wanted: usize,
    pub existing: usize,
    pub updated: usize,
    pub ready: usize,
    pub available: usize,
    /// Whether its update has got as far as it is meant to.
    pub is_complete: bool,
}

impl Pods {
    pub fn joined(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.hosts.values().filter_map(|host| host.node.as_ref())
    }

    pub fn ready(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.joined().filter(|node| node.is_ready())
    }

    /// Each that has a node port.
    pub fn exposed(&self) -> impl Iterator<Item = &Arc<Service>> {
        self.services.values().filter(|service| endpoints::node_ports(service).next().is_some())
    }

    /// Terminating ones too.
    pub fn existing(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(|pod| !pod.is_gone)
    }

    /// Whether a pod is starting, stopping or being routed to.
    pub fn is_busy(&self) -> bool {
        self.is_behind || self.agenda.work.is_some()
    }

    pub fn awaits_eviction(&self) -> bool {
        self.agenda.eviction.is_some()
    }

    fn next_due(&self) -> Option<Duration> {
        self.agenda.work.into_iter().chain(self.agenda.eviction).min()
    }

    pub fn progress(&self, key: &Key) -> Option<Progress> {
        let decision = self.decision(self.workloads.get(key)?);
        let count = |is_counted: &dyn Fn(&Pod) -> bool| decision.active(is_counted).len();
        let wanted = match key.kind {
            WorkloadKind::DaemonSet => decision.covered().filter(|(_, takes_new)| *takes_new).count(),
            _ => decision.replicas,
        };
        let (existing, updated) = (count(&|_| true), count(&|pod| decision.is_current(pod)));
        let (ready, available) = (count(&Pod::is_ready), count(&|pod| decision.is_available(pod)));
        let is_complete =
            existing.saturating_sub(updated) <= decision.workload.spec.strategy.rolling_update.partition;
        Some(Progress { wanted, existing, updated, ready, available, is_complete })
    }

    /// Returns what the journal is to hear.
    fn advance(&mut self) -> Option<Event> {
        if !std::mem::take(&mut self.is_behind) && self.next_due().is_none_or(|due| due > self.now) {
            return None;
        }
        let (was_busy, listed) = (self.is_busy(), self.existing().filter(|pod| pod.has_address()).count());
        loop {
            self.run_kubelets();
            let has_ordered = self.run_controllers();
            if !(self.run_scheduler() || has_ordered) {
                break;
            }
        }
        self.pods.retain(|pod| !pod.is_forgotten());
        let selecting =
            Vec::from_iter(self.services.values().filter(|own| !own.spec.selector.is_empty()).cloned());
        selecting.iter().for_each(|service| self.mark_if_local(&service.name()));
        let changed = selecting.iter().filter(|service| self.open_ports(service));
        let (services, news) =
            (Vec::from_iter(changed.map(|service| service.name())), std::mem::take(&mut self.news));
        let is_as_it_was =
            (was_busy, listed) == (self.is_busy(), self.existing().filter(|pod| pod.has_address()).count());
        (!news.is_empty() || !services.is_empty() || !is_as_it_was).then_some(Event::Pods { news, services })
    }

    fn run_kubelets(&mut self) {
        self.agenda = Agenda::default();
        for pod in &mut self.pods {
            let before = (pod.is_gone, pod.is_active(), pod.is_ready());
            pod.advance(pod.node.as_ref().and_then(|node| self.hosts.get(node)), self.now, &mut self.agenda);
            let min_ready =
                self.workloads.get(&pod.owner).map(Workload::min_ready).filter(|_| pod.is_active());
            pod.ready_since
                .zip(min_ready)
                .into_iter()
                .for_each(|(since, wait)| _ = self.agenda.has_come(since + wait, self.now));
            let change = match (pod.is_gone, pod.is_active(), pod.is_ready()) {
                after if after == before => continue,
                (true, ..) => "is gone",
                (_, false, _) => "is evicted for a taint of its node",
                (.., true) => "is ready",
                _ => "is no longer ready",
            };
            self.news.push(format!("{} {change}", pod.name));
        }
    }

    /// Returns whether they did anything.
    fn run_controllers(&mut self) -> bool {
        let ownerless =
            self.pods.iter().filter(|pod| pod.is_active() && !self.workloads.contains_key(&pod.owner));
        let mut orders = Vec::from_iter(ownerless.map(|pod| (pod.owner.clone(), Order::Delete(pod.serial))));
        for (key, workload) in &self.workloads {
            orders.extend(self.decision(workload).orders().into_iter().map(|order| (key.clone(), order)));
        }
        let has_orders = !orders.is_empty();
        for (key, order) in orders {
            match order {
                Order::Delete(serial) => self.terminate(serial),
                Order::Create => self.create(key, None, None),
                Order::CreateOrdinal(ordinal) => self.create(key, Some(ordinal), None),
                Order::CreateOn(node) => self.create(key, None, Some(node)),
            }
        }
        has_orders
    }

    /// Returns whether a pod has got a node.
    fn run_scheduler(&mut self) -> bool {
        let (mut has_placed, mut last_refused) = (false, None::<usize>);
        for index in 0..self.pods.len() {
            let pod = &self.pods[index];
            if pod.node.is_some() || !pod.is_active() {
                continue;
            }
            let is_twin = |other: &&Pod| {
                Arc::ptr_eq(&other.template, &pod.template) && other.meant_for == pod.meant_for
            };
            let chosen = match last_refused.map(|other| &self.pods[other]).filter(is_twin) {
                Some(twin) => Err(twin.unschedulable.clone()),
                None => Placement::new(pod, &self.hosts, &self.pods).choose(),
            };
            let pod = &mut self.pods[index];
            last_refused = chosen.is_err().then_some(index);
            match chosen {
                Ok(node) => {
                    self.news.push(format!("{} starts on {node}", pod.name));
                    (pod.node, has_placed) = (Some(node), true);
                }
                Err(why) if why != pod.unschedulable => {
                    self.news.push(format!("{} is pending, as {why}", pod.name));
                    pod.unschedulable = why;
                }
                Err(_) => {}
            }
        }
        has_placed
    }

    fn decision<'a>(&'a self, workload: &'a Workload) -> Decision<'a> {
        let pods = self.existing().filter(|pod| pod.owner == workload.key).collect();
        Decision { workload, replicas: self.replicas(workload), pods, hosts: &self.hosts, now: self.now }
    }

    fn replicas(&self, workload: &Workload) -> usize {
        let nearby =
            self.autoscalers.iter().filter(|((namespace, _), _)| *namespace == workload.key.namespace);
        workload.replicas(nearby.map(|(_, autoscaler)| autoscaler))
    }

    fn create(&mut self, key: Key, ordinal: Option<usize>, meant_for: Option<String>) {
        let Some(workload) = self.workloads.get_mut(&key) else { return };
        (workload.has_run, self.serial) = (true, self.serial + 1);
        let name = match (key.kind, ordinal) {
            (WorkloadKind::Pod, _) => key.name.clone(),
            (_, Some(ordinal)) => format!("{}-{ordinal}", key.name),
            _ => format!("{:.230}-{:.5}-{}", key.name, workload.template.hash, self.serial),
        };
        let mut pod = Pod::new(self.serial, name, key, workload.template.clone());
        (pod.ordinal, pod.meant_for) = (ordinal.unwrap_or(0), meant_for);
        self.pods.push(pod);
    }

    fn terminate(&mut self, serial: u64) {
        if let Ok(index) = self.pods.binary_search_by_key(&serial, |pod| pod.serial) {
            self.pods[index].deleted_at.get_or_insert(self.now);
            self.news.push(format!("{} is terminating", self.pods[index].name));
        }
    }

    fn find(&self, namespace: &str, name: &str) -> Option<&Pod> {
        self.existing().find(|pod| pod.name == name && pod.owner.namespace == namespace)
    }

    fn delete(&mut self, namespace: &str, name: &str) {
        if let Some(serial) = self.find(namespace, name).filter(|pod| pod.is_active()).map(|pod| pod.serial) {
            self.terminate(serial);
            self.stir();
        }
    }

    fn stir(&mut self) {
        if !self.workloads.is_empty() || !self.pods.is_empty() {
            self.is_behind = true;
            self.signals.behind.notify_one();
        }
    }
}
