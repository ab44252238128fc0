//! What kube-controller-manager does for each kind of workload, as a decision about its pods.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::pod::{Host, Pod};
use super::scheduler::tolerates;
use super::workload::Workload;
use crate::model::WorkloadKind;
use crate::model::objects::IntOrText;

#[derive(Clone)]
pub enum Order {
    Create,
    CreateOrdinal(usize),
    CreateOn(String),
    /// By its serial.
    Delete(u64),
}

pub struct Decision<'a> {
    pub workload: &'a Workload,
    pub replicas: usize,
    /// Its own that exist, terminating ones too.
    pub pods: Vec<&'a Pod>,
    pub hosts: &'a BTreeMap<String, Host>,
    pub now: Duration,
}

impl<'a> Decision<'a> {
    pub fn orders(&self) -> Vec<Order> {
        match self.workload.key.kind {
            WorkloadKind::Pod => Vec::from_iter((!self.workload.has_run).then_some(Order::Create)),
            WorkloadKind::ReplicaSet | WorkloadKind::ReplicationController => {
                self.scale(self.active(|_| true), self.replicas)
            }
            WorkloadKind::Deployment if self.workload.spec.paused => {
                self.scale(self.active(|_| true), self.replicas)
            }
            WorkloadKind::Deployment if self.workload.spec.strategy.kind == "Recreate" => self.recreate(),
            WorkloadKind::Deployment => self.roll(),
            WorkloadKind::StatefulSet => self.keep_ordinals(),
            WorkloadKind::DaemonSet => self.cover_nodes(),
        }
    }

    pub fn is_current(&self, pod: &Pod) -> bool {
        pod.template.hash == self.workload.template.hash
    }

    pub fn is_available(&self, pod: &Pod) -> bool {
        pod.is_active() && pod.ready_since.is_some_and(|since| since + self.workload.min_ready() <= self.now)
    }

    pub fn active(&self, is_wanted: impl Fn(&Pod) -> bool) -> Vec<&'a Pod> {
        self.pods.iter().copied().filter(|pod| pod.is_active() && is_wanted(pod)).collect()
    }

    fn scale(&self, pods: Vec<&Pod>, count: usize) -> Vec<Order> {
        match count.checked_sub(pods.len()) {
            Some(missing) => vec![Order::Create; missing],
            None => self.delete_worst(pods.len() - count, pods),
        }
    }

    /// First go those without a node, then the unready, the crowded and the young.
    fn delete_worst(&self, count: usize, mut pods: Vec<&Pod>) -> Vec<Order> {
        let mut crowds = BTreeMap::<_, usize>::new();
        self.active(|_| true).iter().for_each(|pod| *crowds.entry(&pod.node).or_default() += 1);
        pods.sort_by_key(|pod| {
            (
                pod.node.is_some(),
                pod.is_ready(),
                Reverse((crowds.get(&pod.node), pod.ready_since, pod.serial)),
            )
        });
        pods.iter().take(count).map(|pod| Order::Delete(pod.serial)).collect()
    }

    fn recreate(&self) -> Vec<Order> {
        match self.pods.iter().all(|pod| self.is_current(pod)) {
            true => self.scale(self.active(|_| true), self.replicas),
            false => self.scale(self.active(|pod| !self.is_current(pod)), 0),
        }
    }

    fn roll(&self) -> Vec<Order> {
        let (new, old): (Vec<_>, Vec<_>) =
            self.active(|_| true).into_iter().partition(|pod| self.is_current(pod));
        let (limits, quarter) = (&self.workload.spec.strategy.rolling_update, IntOrText::Text("25%".into()));
        let surge = limits.max_surge.as_ref().unwrap_or(&quarter).share_of(self.replicas).ceil() as usize;
        let unavailable =
            limits.max_unavailable.as_ref().unwrap_or(&quarter).share_of(self.replicas) as usize;
        let room = self.replicas.saturating_add(surge).saturating_sub(new.len() + old.len());
        let wanted = self.replicas.min(new.len().saturating_add(room));
        if wanted != new.len() {
            return self.scale(new, wanted);
        }
        let needed = self.replicas.saturating_sub(unavailable.max(usize::from(surge == 0)));
        let available = |pods: &[&Pod]| pods.iter().filter(|pod| self.is_available(pod)).count();
        let spare = (old.len() + available(&new)).saturating_sub(needed);
        self.delete_worst(spare, old)
    }

    fn keep_ordinals(&self) -> Vec<Order> {
        let by_ordinal = BTreeMap::from_iter(self.pods.iter().map(|pod| (pod.ordinal, *pod)));
        let missing = (0..self.replicas).filter(|ordinal| !by_ordinal.contains_key(ordinal));
        let surplus = by_ordinal.range(self.replicas..).rev().map(|(_, pod)| pod);
        let is_down = |ordinal: &usize| by_ordinal.get(ordinal).is_none_or(|pod| !self.is_available(pod));
        let first_down = (0..self.replicas).find(is_down);
        let at_once = if self.workload.spec.pod_management_policy == "Parallel" { usize::MAX } else { 1 };
        let is_due = |ordinal: Option<usize>| at_once > 1 || ordinal == first_down;
        let creates = missing.filter(|ordinal| is_due(Some(*ordinal))).map(Order::CreateOrdinal);
        let deletes = surplus.take(at_once).filter(|pod| pod.is_active() && is_due(None));
        let mut orders = Vec::from_iter(creates.chain(deletes.map(|pod| Order::Delete(pod.serial))));
        if first_down.is_none() && self.pods.len() == self.replicas && self.workload.rolls() {
            let updated = by_ordinal.range(self.workload.spec.strategy.rolling_update.partition..);
            let last_old = updated.rev().find(|(_, pod)| !self.is_current(pod));
            orders.extend(last_old.map(|(_, pod)| Order::Delete(pod.serial)));
        }
        orders
    }

    /// The nodes that are to have one of a DaemonSet's pods, each with whether it is to get one if it has none.
    pub fn covered(&self) -> impl Iterator<Item = (&'a String, bool)> {
        let spec = &self.workload.template.spec;
        self.hosts.iter().filter_map(move |(name, host)| {
            let taints = host.taints();
            let is_barred =
                |effect: &str| taints.iter().any(|it| it.effect == effect && !tolerates(spec, true, it));
            let is_meant =
                spec.selects(host.node.as_ref()?) && (spec.node_name.is_empty() || spec.node_name == *name);
            (is_meant && !is_barred("NoExecute")).then(|| (name, !is_barred("NoSchedule")))
        })
    }

    fn cover_nodes(&self) -> Vec<Order> {
        let (covered, mut on_node) = (BTreeMap::from_iter(self.covered()), BTreeMap::<_, Vec<&Pod>>::new());
        self.pods.iter().for_each(|pod| on_node.entry(pod.meant_for.as_ref()).or_default().push(pod));
        let strays = self.active(|pod| pod.meant_for.as_ref().is_none_or(|node| !covered.contains_key(node)));
        let mut orders = self.scale(strays, 0);
        let limits = &self.workload.spec.strategy.rolling_update;
        let count =
            |limit: &Option<IntOrText>| limit.as_ref().map(|own| own.share_of(covered.len()).ceil() as usize);
        let surge = count(&limits.max_surge).unwrap_or(0);
        let (mut in_progress, mut waiting) = (0, Vec::new());
        for (node, takes_new) in covered.iter().map(|(node, takes_new)| (*node, *takes_new)) {
            let pods = on_node.remove(&Some(node)).unwrap_or_default();
            let find =
                |is_current| pods.iter().find(|pod| pod.is_active() && self.is_current(pod) == is_current);
            match (find(false).filter(|_| self.workload.rolls()), find(true)) {
                (Some(old), Some(new)) if self.is_available(new) => orders.push(Order::Delete(old.serial)),
                (Some(old), None) if !self.is_available(old) => orders.push(Order::Delete(old.serial)),
                (Some(old), None) if surge == 0 => waiting.push(Order::Delete(old.serial)),
                (Some(_), None) => waiting.push(Order::CreateOn(node.clone())),
                (None, Some(new)) if self.is_available(new) => {}
                (None, None) if pods.is_empty() => {
                    orders.extend(takes_new.then(|| Order::CreateOn(node.clone())));
                    in_progress += usize::from(takes_new);
                }
                _ => in_progress += 1,
            }
        }
        let at_once = if surge > 0 { surge } else { count(&limits.max_unavailable).unwrap_or(1).max(1) };
        orders.extend(waiting.into_iter().take(at_once.saturating_sub(in_progress)));
        orders
    }
}
