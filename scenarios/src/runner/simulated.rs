//! A run in simulated time: one paused runtime on one thread, watched from outside in case it never yields.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use jiff::Timestamp;
use lbsim_fakecloud::model::clock::Clock;
use tokio_util::sync::CancellationToken;

use super::world::{Stage, World};
use super::{Catalog, Ending, Halt, Measurements, Outcome, Run, Setup, Verdict};
use crate::journal::{Journal, Overflow};
use crate::launcher::capture_logs;
use crate::model::checks::{NO_SPIN, STEP};
use crate::model::{Loaded, Pace, Scenario, Violation};

/// 2026-01-01T00:00:00Z.
const EPOCH: Timestamp = Timestamp::constant(1_767_225_600, 0);

/// In real seconds. Counted in ticks, so that a machine that was suspended does not look stalled.
const STALL_SECONDS: u32 = 10;

type Ended = (Result<(), Halt>, Measurements);

pub fn simulate(run: &Run) -> Outcome {
    play(run, Overflow::Drop).replayable()
}

/// Why a scenario cannot get as far as its first step, whatever the controller.
pub fn refusal_of_set_up(loaded: &Loaded, catalog: &'static dyn Catalog) -> Option<String> {
    struct AtOnce;

    impl Ending for AtOnce {
        fn play<'a>(&'a self, _: &'a World) -> LocalBoxFuture<'a, Result<(), Halt>> {
            Box::pin(async { Ok(()) })
        }
    }

    let scenario = Scenario {
        steps: Vec::new(),
        expect_failure: None,
        requires: Default::default(),
        ..loaded.scenario.clone()
    };
    let run = Run::new(Loaded::named(&loaded.name, scenario).into(), 0, Setup::new(catalog));
    let outcome = simulate(&Run { ending: Some(Arc::new(AtOnce)), ..run });
    outcome.violation().filter(|violation| violation.check == STEP).map(|violation| violation.found.clone())
}

/// The same run, with all of its journal.
pub(super) fn record(run: &Run) -> Outcome {
    play(run, Overflow::Spill)
}

fn play(run: &Run, overflow: Overflow) -> Outcome {
    let (journal, abandoned) = (Journal::new(overflow), CancellationToken::new());
    if let Some(skipped) = run.reason_to_skip(&Pace::SIMULATED) {
        return run.outcome(skipped, &journal, Measurements::default());
    }
    let (finished, ending) = mpsc::channel();
    let play = {
        let (run, journal, abandoned) = (run.clone(), journal.clone(), abandoned.clone());
        move || capture_logs(&journal, || play_on_this_thread(&run, &journal, &abandoned, &finished))
    };
    let (ended, measured) = match thread::Builder::new().name("simulation".into()).spawn(play) {
        Ok(_) => watch_over(&journal, &ending),
        Err(error) => (Err(Halt::Broken(format!("cannot start a thread: {error}"))), Measurements::default()),
    };
    // A task that spins but yields ends with this. One that never yields keeps its thread until the process exits.
    abandoned.cancel();
    let verdict: Verdict = run.verdict(ended);
    run.outcome(verdict, &journal, measured)
}

fn play_on_this_thread(
    run: &Run,
    journal: &Journal,
    abandoned: &CancellationToken,
    finished: &mpsc::Sender<Ended>,
) {
    let ending = match tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()
    {
        Ok(runtime) => runtime.block_on(abandoned.run_until_cancelled(async {
            match World::new(run, journal, Clock::starting_at(EPOCH), Stage::Simulated).await {
                Ok(world) => (world.play().await, world.measurements()),
                Err(halt) => (Err(halt), Measurements::default()),
            }
        })),
        Err(error) => {
            Some((Err(Halt::Broken(format!("cannot start a runtime: {error}"))), Measurements::default()))
        }
    };
    // Nobody listens any more if the run was abandoned.
    if let Some(ending) = ending {
        let _ = finished.send(ending);
    }
}

fn watch_over(journal: &Journal, ending: &mpsc::Receiver<Ended>) -> Ended {
    let (mut recorded, mut idle_seconds) = (0, 0);
    while idle_seconds < STALL_SECONDS {
        match ending.recv_timeout(Duration::from_secs(1)) {
            Ok(ending) => return ending,
            Err(RecvTimeoutError::Disconnected) => {
                return (Err(Halt::Broken("the testbed panicked".into())), Measurements::default());
            }
            Err(RecvTimeoutError::Timeout) => {
                let before = std::mem::replace(&mut recorded, journal.log(|log| log.totals.progress));
                idle_seconds = if recorded == before { idle_seconds + 1 } else { 0 };
            }
        }
    }
    let found = format!("it kept its thread busy for {STALL_SECONDS}s of real time without a request");
    (
        Err(Violation::new(NO_SPIN, "the controller waits, so that time can pass", found).into()),
        Measurements::default(),
    )
}
