//! From what is wanted and what exists, the writes that can be made now. All of this is pure.

mod children;
mod create;
mod floating_ips;
mod release;
mod serve;
mod targets;
#[cfg(test)]
mod tests;

use std::time::Duration;

use super::action::{Action, Resource};
use super::observed::Observed;
use super::state::State;
use super::wire::Balancer;
use crate::service::{self, Desired, Goal, Next};

type Plan = service::Plan<Action>;

/// Provisioning and deletes normally take less.
const OVERDUE: Duration = Duration::from_secs(120);

pub fn decide(desired: &Desired, observed: &Observed, state: &State) -> Plan {
    let mut decision = Decision { desired, observed, state, plan: Plan::default() };
    if !observed.missing.is_empty() {
        decision.plan.presumed_gone.extend(observed.missing.iter().copied().map(Resource::Balancer));
        decision.plan.act(Action::Forget(observed.missing.clone()));
    }
    let next = match (&desired.goal, &observed.serving) {
        (Goal::Serve(service), Some(serving)) => decision.serve(service, serving),
        (Goal::Release(service), _) => decision.release(service),
        (Goal::Collect, _) => decision.let_go(),
        (Goal::Keep(Some(mark)), _) => decision.mark_orphans(*mark),
        (Goal::Keep(None) | Goal::Serve(_), _) => Next::Done,
    };
    decision.plan.then(next)
}

struct Decision<'a> {
    desired: &'a Desired,
    observed: &'a Observed,
    state: &'a State,
    plan: Plan,
}

impl Decision<'_> {
    /// For an action that nothing later depends on.
    fn act_unless_refused(&mut self, action: Action) {
        if self.desired.refusal(&action).is_none() {
            self.plan.act(action);
        }
    }

    /// Counting from the list makes all the Services that saw it come back together, and share the next.
    fn await_list(&self) -> Next {
        let has_acted = self.plan.steps.iter().any(|step| matches!(step, service::Step::Act(_)));
        Next::Wait(self.desired.next_poll(if has_acted { self.desired.now } else { self.observed.listed }))
    }

    fn await_change(&mut self, balancer: &Balancer) -> Next {
        if self.desired.waited >= OVERDUE {
            let (id, minutes) = (balancer.uuid, OVERDUE.as_secs() / 60);
            self.plan
                .warn(&format!("load balancer {id} is still changing after more than {minutes} minutes"));
        }
        self.await_list()
    }
}
