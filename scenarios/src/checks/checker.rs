//! Shows each entry of the journal to the checks, and holds what they find.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::Notify;

use super::{Check, Waivers};
use crate::journal::{Entry, Journal, Subscriber, Subscription, View};
use crate::model::Violation;

pub struct Checker {
    checks: Subscription<Checks>,
    broken: Arc<Notify>,
}

struct Checks {
    all: Vec<Box<dyn Check>>,
    waivers: Waivers,
    first: Option<Violation>,
    /// The first violation of each check since they were last taken.
    untaken: Vec<Violation>,
    broken: Arc<Notify>,
}

impl Subscriber for Checks {
    fn observe(&mut self, entry: &Entry, before: &View) {
        for check in &mut self.all {
            let Err(found) = check.observe(entry, before).or_else(|found| self.waivers.excuse(found)) else {
                continue;
            };
            self.first.get_or_insert_with(|| found.clone());
            self.broken.notify_one();
            if self.untaken.iter().all(|earlier| earlier.check != found.check) {
                self.untaken.push(found);
            }
        }
    }

    fn forget_all_but(&mut self, now: &View, uids: &BTreeSet<String>) {
        self.all.iter_mut().for_each(|check| check.forget_all_but(now, uids));
    }
}

impl Checker {
    pub fn start(journal: &Journal, all: Vec<Box<dyn Check>>, waivers: Waivers) -> Self {
        let broken = Arc::<Notify>::default();
        let checks = Checks { all, waivers, first: None, untaken: Vec::new(), broken: broken.clone() };
        Self { checks: journal.subscribe(checks), broken }
    }

    /// Completes when a check first fails.
    pub async fn violation(&self) -> Violation {
        loop {
            if let Some(violation) = self.first_violation() {
                return violation;
            }
            self.broken.notified().await;
        }
    }

    pub fn first_violation(&self) -> Option<Violation> {
        self.checks.lock().first.clone()
    }

    /// For a run that goes on after a violation.
    pub fn take_violations(&self) -> Vec<Violation> {
        std::mem::take(&mut self.checks.lock().untaken)
    }

    pub fn check_settled(&self, now: &View) -> Result<(), Violation> {
        self.checks.lock().all.iter().try_for_each(|check| check.check_settled(now))
    }
}
