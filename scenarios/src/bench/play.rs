//! Plays a benchmark's phases in place of a scenario's end, and notes what each took.

use std::time::Duration;

use futures::future::LocalBoxFuture;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::figures::Tally;
use super::usage::Usage;
use super::{Figures, Phase, Workload};
use crate::journal::{Event, Subscription};
use crate::launcher::Subject;
use crate::model::Violation;
use crate::model::checks::SETTLES;
use crate::model::duration::Human;
use crate::runner::{Ending, Halt, World};

/// Reads that follow the last write belong to the same phase, until the provider has heard nothing for this long.
const SILENCE: Duration = Duration::from_secs(3);

pub struct Bench {
    workload: Workload,
    phases: Mutex<Vec<Figures>>,
}

impl Ending for Bench {
    fn play<'a>(&'a self, world: &'a World) -> LocalBoxFuture<'a, Result<(), Halt>> {
        Box::pin(async {
            world.settle(None).await?;
            for &phase in &self.workload.phases {
                let figures = self.measure(world, phase).await?;
                self.phases.lock().push(figures);
            }
            Ok(())
        })
    }
}

impl Bench {
    pub fn new(workload: Workload) -> Self {
        Self { workload, phases: Mutex::default() }
    }

    /// Of the phases that were played to their end.
    pub fn take_figures(&self) -> Vec<Figures> {
        std::mem::take(&mut self.phases.lock())
    }

    async fn measure(&self, world: &World<'_>, phase: Phase) -> Result<Figures, Halt> {
        let (overlaps, used) = (world.cloud.fake.overlapping_writes(), self.usage(world));
        let tally = world.journal.subscribe(Tally::new(phase, self.workload.process, world.clock.elapsed()));
        world.journal.record(Event::Note(format!("{phase} begins")));
        for step in self.workload.steps(phase) {
            world.journal.record(Event::Step { index: None, text: step.to_string() });
            world.take_step(&step).await?;
        }
        if phase != Phase::Idle {
            world.settle(None).await?;
            await_silence(world, &tally).await?;
        }
        world.journal.record(Event::Note(format!("{phase} ends")));
        let usage = self.usage(world).map(|(pid, now)| {
            let earlier = used.filter(|(earlier, _)| *earlier == pid);
            earlier.map_or(now, |(_, earlier)| now.since(earlier))
        });
        let figures = tally.lock().figures(world.clock.elapsed());
        Ok(Figures {
            overlapping_writes: world
                .cloud
                .fake
                .overlapping_writes()
                .zip(overlaps)
                .map(|(now, then)| now - then),
            cpu_seconds: usage.map(|usage| usage.cpu.as_secs_f64()),
            peak_bytes: usage.map(|usage| usage.peak_bytes),
            ..figures
        })
    }

    /// A task has no figures of its own, so those of the whole simulation stand for it.
    fn usage(&self, world: &World) -> Option<(u32, Usage)> {
        let pid = match world.run.setup.subject(self.workload.process) {
            Subject::Command(program) => program.latest_pid()?,
            Subject::Bundled | Subject::Custom(_) => std::process::id(),
        };
        Some((pid, Usage::of(pid)?))
    }
}

async fn await_silence(world: &World<'_>, tally: &Subscription<Tally>) -> Result<(), Halt> {
    let deadline = Instant::now() + world.pace.within;
    while Instant::now() < deadline {
        let last = tally.lock().last_to_provider;
        match last.map(|last| (last + SILENCE).saturating_sub(world.clock.elapsed())) {
            Some(left) if !left.is_zero() => sleep(left).await,
            _ => return Ok(()),
        }
    }
    let expected = format!("the provider hears nothing for {}, so that the phase can end", Human(SILENCE));
    Ok(world.judges.waivers.excuse(Violation::new(SETTLES, expected, "the requests never pause"))?)
}
