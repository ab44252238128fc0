//! Plays a benchmark's phases, and notes where each lies in the journal and what the process used in it.

use std::time::Duration;

use lbsim_fakecloud::faults::Api;
use tokio::time::{Instant, sleep};

use super::Halt;
use super::world::World;
use crate::bench::{Bench, Phase, Span, Usage};
use crate::checks::Violation;
use crate::checks::names::SETTLES;
use crate::format::Process;
use crate::format::duration::Human;
use crate::journal::{Entry, Event};
use crate::launcher::Subject;

/// Reads that follow the last write belong to the same phase, until the provider has heard nothing for this long.
const SILENCE: Duration = Duration::from_secs(3);

impl World<'_> {
    pub async fn measure(&self, bench: &Bench) -> Result<(), Halt> {
        let workload = &bench.workload;
        self.settle(None).await?;
        for &phase in &workload.phases {
            let first = self.journal.entries(<[_]>::len);
            let (overlaps, used) = (self.cloud.overlapping_writes(), self.usage(bench));
            self.journal.record(Event::Note(format!("{phase} begins")));
            for step in workload.steps(phase) {
                self.journal.record(Event::Step { index: None, text: step.to_string() });
                self.take_step(&step).await?;
            }
            if phase != Phase::Idle {
                self.settle(None).await?;
                self.await_silence(workload.process).await?;
            }
            self.journal.record(Event::Note(format!("{phase} ends")));
            let usage = self.usage(bench).map(|(pid, now)| {
                let earlier = used.filter(|(earlier, _)| *earlier == pid);
                earlier.map_or(now, |(_, earlier)| now.since(earlier))
            });
            bench.note(Span {
                phase,
                entries: first..self.journal.entries(<[_]>::len),
                overlapping_writes: self
                    .cloud
                    .overlapping_writes()
                    .zip(overlaps)
                    .map(|(now, then)| now - then),
                usage,
            });
        }
        Ok(())
    }

    async fn await_silence(&self, process: Process) -> Result<(), Halt> {
        let deadline = Instant::now() + self.pace.within;
        let is_to_provider = |entry: &&Entry| {
            entry
                .request()
                .is_some_and(|request| request.api == Api::Cloud && request.from.process == process)
        };
        while Instant::now() < deadline {
            let last =
                self.journal.entries(|entries| entries.iter().rfind(is_to_provider).map(|entry| entry.at));
            match last.map(|last| (last + SILENCE).saturating_sub(self.clock.elapsed())) {
                Some(left) if !left.is_zero() => sleep(left).await,
                _ => return Ok(()),
            }
        }
        let expected =
            format!("the provider hears nothing for {}, so that the phase can end", Human(SILENCE));
        Ok(self.waivers.excuse(Violation::new(SETTLES, expected, "the requests never pause"))?)
    }

    /// A task has no figures of its own, so those of the whole simulation stand for it.
    fn usage(&self, bench: &Bench) -> Option<(u32, Usage)> {
        let pid = match self.run.setup.subject(bench.workload.process) {
            Subject::Command(program) => program.latest_pid()?,
            Subject::Bundled | Subject::Custom(_) => std::process::id(),
        };
        Some((pid, Usage::of(pid)?))
    }
}
