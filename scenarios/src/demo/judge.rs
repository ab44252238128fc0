//! The settled checks, where nobody says when to settle.

use std::convert::Infallible;
use std::time::Duration;

use super::session::Session;
use crate::model::Violation;
use crate::model::checks::SETTLES;
use crate::runner::Halt;

/// How long the controller may do nothing about what is wrong. It is more than two of its longest backoffs.
const PATIENCE: Duration = Duration::from_secs(5);

impl Session<'_> {
    pub async fn keep_judging(&self) -> Result<Infallible, Halt> {
        let watch = async {
            loop {
                self.show_broken(&self.world.watch_traffic().await);
            }
        };
        tokio::select! { biased;
            never = watch => never,
            ended = self.keep_settling() => ended,
        }
    }

    async fn keep_settling(&self) -> Result<Infallible, Halt> {
        let world = self.world;
        loop {
            let settled = world.settle(Some(2 * world.pace.calm)).await;
            self.catch_up();
            match settled {
                Ok(()) => {
                    let changed = world.journal.changed();
                    self.show_settled();
                    world.journal.forget_what_is_gone();
                    changed.await;
                }
                Err(Halt::Failed(violation)) if self.is_overdue(&violation) => self.show_broken(&violation),
                Err(Halt::Failed(_)) => self.demo.model.borrow_mut().unsettled(),
                Err(broken) => return Err(broken),
            }
        }
    }

    /// As a scenario heals before it is judged, nothing is charged while the cloud is broken or nobody leads.
    fn is_overdue(&self, violation: &Violation) -> bool {
        let (leader, last_work) =
            self.world.journal.view(|view| (view.activity.leader(), view.activity.last_work));
        let (now, disturbed_at) = (self.world.clock.elapsed(), self.disturbed_at.get());
        let has_given_up =
            leader.is_some_and(|(_, since)| now >= disturbed_at.max(since).max(last_work) + PATIENCE);
        !self.world.is_cloud_down()
            && (has_given_up && violation.check != SETTLES || now >= disturbed_at + self.world.pace.within)
    }

    pub fn show_settled(&self) {
        self.demo.model.borrow_mut().settled();
    }

    pub fn show_broken(&self, violation: &Violation) {
        self.demo.model.borrow_mut().broke(violation);
        let Violation { check, expected, found, .. } = violation;
        if self.broken.borrow_mut().insert(check) {
            self.demo.say(&format!("BROKEN {check}. Expected: {expected}. Found: {found}"));
        }
    }
}
