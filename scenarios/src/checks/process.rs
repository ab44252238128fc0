//! `no-crash`, `no-spin` and `permitted`: how the controller behaves as a process.

use std::collections::VecDeque;
use std::time::Duration;

use http::StatusCode;
use lbsim_fakecloud::faults::{Api, Effect};

use super::Check;
use crate::journal::{Entry, Event, Life, View};
use crate::model::Violation;
use crate::model::checks::{NO_CRASH, NO_SPIN, PERMITTED};

pub struct NoCrash {
    /// A leader that has had no renewal confirmed for this long may give up.
    pub lease_doubt: Duration,
}

impl Check for NoCrash {
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        let Event::Process { start, change } = &entry.event else { return Ok(()) };
        let doubtful_before = entry.at.saturating_sub(self.lease_doubt);
        match change {
            Life::Started | Life::Killed => Ok(()),
            Life::Exited(_) if before.activity.may_have_lost_lease(*start, doubtful_before) => Ok(()),
            Life::Exited(_) | Life::Panicked(_) => Err(Violation::new(
                NO_CRASH,
                "a process exits only when it is killed or loses its Lease",
                format_args!("{start} {change}"),
            )),
        }
    }
}

/// A hot loop of requests may never let simulated time reach a deadline, so requests have a budget.
pub struct NoSpin {
    window: Duration,
    sent: VecDeque<Duration>,
    largest_world: usize,
}

impl NoSpin {
    const REQUESTS_BASE: usize = 1000;
    const REQUESTS_PER_OBJECT: usize = 20;

    pub fn new(window: Duration) -> Self {
        Self { window, sent: VecDeque::new(), largest_world: 0 }
    }
}

impl Check for NoSpin {
    fn observe(&mut self, entry: &Entry, before: &View) -> Result<(), Violation> {
        let request = match &entry.event {
            Event::Request(request) => request,
            // Each step may call for work of its own.
            Event::Step { .. } => {
                self.sent.clear();
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.sent.push_back(entry.at);
        while self.sent.pop_front_if(|at| *at + self.window < entry.at).is_some() {}
        self.largest_world = self.largest_world.max(before.size());
        let budget = Self::REQUESTS_BASE + Self::REQUESTS_PER_OBJECT * self.largest_world;
        match self.sent.front() {
            Some(first) if self.sent.len() > budget => Err(Violation::new(
                NO_SPIN,
                format_args!("at most {budget} requests in {:?}", self.window),
                format_args!("{} requests in {:?}", self.sent.len(), entry.at - *first),
            )
            .about(request)),
            _ => Ok(()),
        }
    }
}

/// Only a real API server enforces RBAC.
pub struct Permitted;

impl Check for Permitted {
    fn observe(&mut self, entry: &Entry, _: &View) -> Result<(), Violation> {
        let Event::Reply { request, status: StatusCode::FORBIDDEN, body } = &entry.event else {
            return Ok(());
        };
        // A create in a namespace that is being deleted is forbidden to everyone, and a webhook is no role.
        let body = String::from_utf8_lossy(body);
        let is_real = request.api == Api::Kubernetes && !matches!(request.fault, Some(Effect::Status(_)));
        let others = ["NamespaceTerminating", "being terminated", "admission webhook"];
        if !is_real || others.iter().any(|cause| body.contains(cause)) {
            return Ok(());
        }
        Err(Violation::new(
            PERMITTED,
            "the controller's RBAC allows each request that it makes",
            format_args!("{request} was forbidden: {body}"),
        ))
    }
}
