//! Evictions, and the disruption budgets that refuse them.

use std::collections::BTreeSet;

use super::Pods;
use super::pod::Pod;
use super::workload::Budget;
use crate::model::objects::IntOrText;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the PodDisruptionBudget {budget} needs {needed} ready, and has {ready}")]
    Budget { budget: String, needed: usize, ready: usize },
    #[error("the pod {0} has more than one PodDisruptionBudget, which no eviction gets past")]
    Ambiguous(String),
}

/// What a PodDisruptionBudget's status says.
pub struct Allowance {
    pub expected: usize,
    pub needed: usize,
    pub ready: usize,
}

impl Pods {
    /// A pod that is not there counts as evicted.
    pub fn evict(&mut self, namespace: &str, name: &str) -> Result<(), Refusal> {
        self.may_evict(namespace, name).map(|()| self.delete(namespace, name))
    }

    pub fn may_evict(&self, namespace: &str, name: &str) -> Result<(), Refusal> {
        let Some(pod) = self.find(namespace, name).filter(|pod| pod.is_active()) else { return Ok(()) };
        match Vec::from_iter(self.budgets_of(pod))[..] {
            _ if pod.node.is_none() => {}
            [] => {}
            [(budget_name, budget)] => {
                let Allowance { needed, ready, .. } = self.allowance_of(namespace, budget);
                let is_free = !pod.is_ready() && budget.unhealthy_pod_eviction_policy == "AlwaysAllow";
                if !is_free && ready < needed + usize::from(pod.is_ready()) {
                    return Err(Refusal::Budget { budget: budget_name.clone(), needed, ready });
                }
            }
            _ => return Err(Refusal::Ambiguous(name.into())),
        }
        Ok(())
    }

    /// One round of `kubectl drain --ignore-daemonsets --force`. Returns how many pods have yet to go.
    pub fn evict_from(&mut self, node: &str) -> Result<usize, Refusal> {
        let on_node = self.existing().filter(|pod| pod.node.as_deref() == Some(node) && !pod.is_daemon());
        let names = Vec::from_iter(on_node.map(|pod| (pod.owner.namespace.clone(), pod.name.clone())));
        let outcomes = Vec::from_iter(names.iter().map(|(namespace, name)| self.evict(namespace, name)));
        outcomes.into_iter().collect::<Result<(), _>>().map(|()| names.len())
    }

    pub fn allowance(&self, namespace: &str, name: &str) -> Option<Allowance> {
        Some(self.allowance_of(namespace, self.budgets.get(&(namespace.into(), name.into()))?))
    }

    pub(super) fn budgets_of(&self, pod: &Pod) -> impl Iterator<Item = (&String, &Budget)> {
        let own = self.budgets.iter().filter(|((namespace, _), budget)| budget.covers(namespace, pod));
        own.map(|((_, name), budget)| (name, budget))
    }

    fn allowance_of(&self, namespace: &str, budget: &Budget) -> Allowance {
        let pods = Vec::from_iter(self.existing().filter(|pod| budget.covers(namespace, pod)));
        let owners = BTreeSet::from_iter(pods.iter().map(|pod| &pod.owner));
        let expected = owners.into_iter().filter_map(|key| self.progress(key)).map(|own| own.wanted).sum();
        let share = |limit: &IntOrText| limit.share_of(expected).ceil() as usize;
        let needed = match (&budget.max_unavailable, &budget.min_available) {
            (Some(most), _) => expected.saturating_sub(share(most)),
            (None, least) => least.as_ref().map_or(0, share),
        };
        Allowance { expected, needed, ready: pods.iter().filter(|pod| pod.is_ready()).count() }
    }
}

impl Budget {
    fn covers(&self, namespace: &str, pod: &Pod) -> bool {
        pod.owner.namespace == namespace
            && self.selector.as_ref().is_some_and(|own| own.matches(&pod.template.labels))
    }
}
