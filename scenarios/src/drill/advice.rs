//! For each cause of lost connections: what it is in words, and the setting that would help.

use std::time::Duration;

use super::Drill;
use super::findings::{Reason, Toll};
use crate::cluster::pods::{Backing, Cause};
use crate::model::WorkloadKind;

const SPREAD: &str = "spread the pods with topologySpreadConstraints over kubernetes.io/hostname";
/// A pause is advised in steps of this many seconds, with one to spare.
const PAUSE_STEP: u64 = 5;

/// One port, and what stands behind it.
pub struct Setting<'a> {
    pub drill: Drill,
    pub is_local: bool,
    pub publishes_unready: bool,
    pub workloads: &'a [Backing],
    pub quicker_health_check: Option<&'a str>,
}

impl Setting<'_> {
    pub fn explain(&self, cause: &Cause, Toll { loss, longest }: Toll) -> Reason {
        let (why, advice) = match cause {
            Cause::Unschedulable(why) => (
                format!("no pod serves, and the next is pending, as {why}"),
                "add a node that fits, or loosen the pods' placement".into(),
            ),
            Cause::NoPod => ("no pod is ready".into(), self.against_having_no_pod()),
            Cause::NotListening => (
                "a new pod gets connections before it listens".into(),
                "give its container a readinessProbe".into(),
            ),
            Cause::ExitedEarly => {
                ("a pod exits before kube-proxy stops sending to it".into(), self.pause(longest))
            }
            Cause::BalancerLag if self.is_local => {
                let why = "the load balancer has yet to notice which nodes have a pod";
                (why.into(), format!("{}; or use externalTrafficPolicy: Cluster", self.pause(longest)))
            }
            Cause::BalancerLag => {
                let why = "the load balancer still sends to a node that has gone";
                (
                    why.into(),
                    self.quicker_health_check.unwrap_or("wait longer before a node is removed").into(),
                )
            }
            Cause::DeadNode => (
                "connections go to the dead node, or to its pods, until it is noticed".into(),
                self.against_dead_nodes(),
            ),
        };
        let ignores_readiness = matches!(cause, Cause::NotListening | Cause::ExitedEarly | Cause::DeadNode);
        match self.publishes_unready && ignores_readiness {
            true => Reason { loss, why, advice: "remove publishNotReadyAddresses from the Service".into() },
            false => Reason { loss, why, advice },
        }
    }

    fn against_having_no_pod(&self) -> String {
        let any = |holds: fn(&Backing) -> bool| self.workloads.iter().any(holds);
        let is_alone = self.workloads.iter().map(|own| own.replicas).sum::<usize>() < 2;
        let is_stateful = any(|own| own.key.kind == WorkloadKind::StatefulSet);
        let budget = "add a PodDisruptionBudget with maxUnavailable: 1";
        match self.drill {
            _ if any(|own| own.key.kind == WorkloadKind::Pod) => {
                "run the Pod from a Deployment, with replicas: 2".into()
            }
            Drill::Rollout if any(|own| own.recreates) => "use strategy.type: RollingUpdate".into(),
            Drill::Rollout if is_stateful && is_alone => "set replicas: 2".into(),
            Drill::Rollout if is_stateful => "give its container a readinessProbe".into(),
            Drill::Rollout => "set rollingUpdate to maxUnavailable: 0 and maxSurge: 1".into(),
            Drill::Drain if is_alone => format!("set replicas: 2, and {budget}"),
            Drill::Drain if any(|own| !own.has_budget) => budget.into(),
            Drill::Drain => "let the PodDisruptionBudget allow only maxUnavailable: 1".into(),
            Drill::Crash if is_alone => "set replicas: 2".into(),
            Drill::Crash => SPREAD.into(),
        }
    }

    /// `lasted` is how much too short the present one is.
    fn pause(&self, lasted: Duration) -> String {
        let present = self.workloads.iter().map(|own| own.pause).min().unwrap_or_default();
        let seconds = ((present + lasted).as_secs() + 2).next_multiple_of(PAUSE_STEP).max(if self.is_local {
            2 * PAUSE_STEP
        } else {
            0
        });
        let mut advice = format!("give its container lifecycle.preStop.sleep.seconds: {seconds}");
        if self.workloads.iter().any(|own| own.grace.as_secs() <= seconds) {
            advice += &format!(", with terminationGracePeriodSeconds: {}", seconds + PAUSE_STEP);
        }
        if self.workloads.iter().any(|own| own.has_opaque_hook) {
            advice += " (its preStop hook has no `sleep`, so it counts as no pause)";
        }
        advice
    }

    fn against_dead_nodes(&self) -> String {
        match (self.is_local, self.quicker_health_check) {
            (false, Some(_)) => {
                "use externalTrafficPolicy: Local, so that health checks, and not the Node's status, end it"
                    .into()
            }
            (true, Some(setting)) => setting.into(),
            (_, None) => {
                "no setting of the manifests shortens it, and more replicas make its share smaller".into()
            }
        }
    }
}
