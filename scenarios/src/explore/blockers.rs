//! What a scenario has put in the controller's way. Waiting for a controller that cannot act would fail any of them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::model::{
    DEFAULT_NAMESPACE, Fault, FaultKind, ObjectRef, Process, ProcessAction, Project, ServiceName, Step,
    Times, WatchEffect,
};

#[derive(Default)]
pub struct Blockers {
    stopped: BTreeSet<Process>,
    has_lasting_fault: bool,
    /// A fault with many strikes, until a `settle` shows that it is spent or beside the point.
    has_long_fault: bool,
    /// Services that may still be terminating.
    deleted: BTreeSet<ServiceName>,
    /// Services on which the scenario has put a finalizer.
    held: BTreeSet<ServiceName>,
    /// By snapshot, `deleted` and `held` as they were.
    snapshots: BTreeMap<String, (BTreeSet<ServiceName>, BTreeSet<ServiceName>)>,
    is_in_other_project: bool,
}

impl Blockers {
    pub fn after(steps: &[Step]) -> Self {
        let mut blockers = Self::default();
        steps.iter().for_each(|step| blockers.take_in(step));
        blockers
    }

    /// Whether no step waits for what an earlier one prevents.
    pub fn are_absent_from(steps: &[Step]) -> bool {
        let mut blockers = Self::default();
        steps.iter().all(|step| {
            let is_clear = blockers.remedies(step).is_empty();
            blockers.take_in(step);
            is_clear
        })
    }

    pub fn is_stopped(&self, process: Process) -> bool {
        self.stopped.contains(&process)
    }

    pub fn take_in(&mut self, step: &Step) {
        match step {
            Step::Process(process, ProcessAction::Stop) => _ = self.stopped.insert(*process),
            Step::Process(_, ProcessAction::KillLeader) => {}
            Step::Process(process, _) => _ = self.stopped.remove(process),
            Step::Fault(fault) => {
                self.has_lasting_fault |= lasts(fault);
                self.has_long_fault |= matches!(fault.times, Times::Count(times) if times > BRIEF_TIMES_MAX);
            }
            Step::Token(project) => self.is_in_other_project = *project == Project::Other,
            Step::Snapshot(name) => {
                _ = self.snapshots.insert(name.clone(), (self.deleted.clone(), self.held.clone()))
            }
            Step::Restore(name) => {
                (self.deleted, self.held) = self.snapshots.get(name).cloned().unwrap_or_default()
            }
            Step::Heal => (self.has_lasting_fault, self.has_long_fault) = (false, false),
            Step::Settle { .. } => self.has_long_fault = false,
            Step::Delete(object) => self.deleted.extend(service_name(object)),
            Step::Service(service) => _ = self.deleted.remove(&service.name),
            Step::Patch { object, merge } => {
                match (service_name(object), merge["metadata"].get("finalizers")) {
                    (Some(name), Some(finalizers)) if finalizers[0].is_string() => _ = self.held.insert(name),
                    (Some(name), Some(_)) => _ = self.held.remove(&name),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// The steps that have to come before this one.
    pub fn remedies(&self, step: &Step) -> Vec<Step> {
        let mut remedies = Vec::new();
        match step {
            Step::Service(service) if self.deleted.contains(&service.name) => {
                remedies.extend(self.held.get(&service.name).map(drop_finalizers));
            }
            Step::Apply(_) if !self.deleted.is_empty() => {}
            Step::Settle { .. } | Step::Process(_, ProcessAction::KillLeader) => {}
            _ => return remedies,
        }
        remedies.extend((self.has_lasting_fault || self.has_long_fault).then_some(Step::Heal));
        remedies.extend(self.is_in_other_project.then_some(Step::Token(Project::Own)));
        remedies.extend(self.stopped.iter().map(|process| Step::Process(*process, ProcessAction::Start)));
        remedies
    }
}

/// A fault that strikes no more often than this is waited out.
const BRIEF_TIMES_MAX: u32 = 3;

/// A watch that lags goes on lagging, and makes a controller that is behind look idle.
fn lasts(fault: &Fault) -> bool {
    !matches!(fault.times, Times::Count(_))
        || matches!(fault.kind, FaultKind::Watch { effect: WatchEffect::Lag(_) | WatchEffect::Silent, .. })
}

pub fn drop_finalizers(name: &ServiceName) -> Step {
    Step::Patch { object: service_ref(name), merge: json!({ "metadata": { "finalizers": null } }) }
}

pub fn service_ref(ServiceName { namespace, name }: &ServiceName) -> ObjectRef {
    let namespace = (namespace != DEFAULT_NAMESPACE).then(|| namespace.clone());
    ObjectRef { kind: "service".into(), namespace, name: name.clone() }
}

pub fn service_name(object: &ObjectRef) -> Option<ServiceName> {
    let namespace = object.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE).into();
    (object.kind == "service").then(|| ServiceName { namespace, name: object.name.clone() })
}
