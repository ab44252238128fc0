//! A library scenario, one step at a time.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tokio::sync::Notify;

use super::actions::Refusal;
use super::session::Session;
use crate::journal::Event;
use crate::model::{Expect, Expectation, Loaded, Step};
use crate::report::html::Playing;
use crate::runner::{Halt, Verdict};

#[derive(Default)]
pub struct Script {
    next: Cell<usize>,
    is_busy: Cell<bool>,
    /// Whether it waits for no further press.
    plays_on: Cell<bool>,
    asked: Notify,
    outcome: RefCell<Option<String>>,
}

impl Script {
    pub fn advance(&self, plays_on: bool) -> Result<(), Refusal> {
        if self.outcome.borrow().is_some() {
            return Err(Refusal::NoStepLeft);
        }
        self.plays_on.set(self.plays_on.get() || plays_on);
        if self.is_busy.replace(true) {
            return if plays_on { Ok(()) } else { Err(Refusal::Busy) };
        }
        self.asked.notify_one();
        Ok(())
    }

    pub fn progress(&self, loaded: &Loaded) -> Playing {
        Playing {
            name: loaded.name.clone(),
            steps: loaded.scenario.steps.iter().map(ToString::to_string).collect(),
            next: self.next.get(),
            busy: self.is_busy.get(),
            outcome: self.outcome.borrow().clone(),
        }
    }
}

impl Session<'_> {
    /// The scenario ends as a run would, and leaves its world to play with.
    pub async fn play(&self) -> Result<(), Halt> {
        let world = self.world;
        let ended = tokio::select! { biased;
            violation = world.judges.checker.violation() => Err(violation.into()),
            halt = world.oversee() => Err(halt),
            ended = self.take_steps() => ended,
        };
        self.catch_up();
        if let Err(Halt::Failed(violation)) = &ended {
            self.show_broken(violation);
        }
        let outcome = match world.run.verdict(ended) {
            Verdict::Failed(violation) => format!("failed: {}", violation.check),
            Verdict::Broken(error) => return Err(Halt::Broken(error)),
            Verdict::Passed | Verdict::Skipped(_) => "passed".into(),
        };
        self.demo.say(&format!("{} {outcome}", world.run.loaded.name));
        self.script.outcome.replace(Some(outcome));
        self.script.is_busy.set(false);
        world.heal();
        world.processes.all().for_each(|process| process.start());
        Ok(())
    }

    async fn take_steps(&self) -> Result<(), Halt> {
        let steps = &self.world.scenario().steps;
        for (index, step) in steps.iter().enumerate() {
            if index == 0 || !self.script.plays_on.get() && may_pause_before(index, steps) {
                self.script.is_busy.set(index == 0 && self.script.is_busy.get());
                self.script.asked.notified().await;
            }
            self.world.journal.record(Event::Step { index: Some(index), text: step.to_string() });
            self.world.take_step(step).await?;
            if matches!(step, Step::Settle { .. }) {
                self.catch_up();
                self.show_settled();
            }
            self.script.next.set(index + 1);
        }
        self.world.wind_down().await
    }
}

/// Time goes on between two presses. So a press ends only after a step that waits, and where no later step counts on the time.
fn may_pause_before(index: usize, steps: &[Step]) -> bool {
    let (taken, ahead) = steps.split_at(index);
    let has_waited = matches!(
        taken.last(),
        Some(Step::Settle { .. } | Step::Wait(_) | Step::Expect(_) | Step::Connect(_))
    );
    let is_urgent =
        matches!(ahead.first(), Some(Step::Expect(own)) if own.timing.within == Some(Duration::ZERO));
    let counts_from_before = |step: &Step| match step {
        Step::Expect(Expect { what: Expectation::Requests { since: Some(mark), .. }, .. }) => {
            taken.contains(&Step::Mark(mark.clone()))
        }
        _ => false,
    };
    has_waited && !is_urgent && !ahead.iter().any(counts_from_before)
}
