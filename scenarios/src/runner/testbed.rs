//! Where runs take place: in simulation, or on real clusters that are started as they are needed.

use std::{io, thread};

use jiff::Timestamp;
use lbsim_fakecloud::model::clock::Clock;
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::world::{Stage, World};
use super::{Halt, Measurements, Outcome, Run, Verdict, simulate};
use crate::cluster::real::{RealCluster, Settings};
use crate::journal::{Event, Journal, Overflow};
use crate::launcher::Supervisor;
use crate::model::Pace;

pub enum Testbed {
    Simulated,
    Real(Pool),
}

pub struct Pool {
    settings: Settings,
    keeps_failed: bool,
    idle: Mutex<Vec<RealCluster>>,
    interrupted: CancellationToken,
    /// No further run is to begin.
    stopped: CancellationToken,
}

impl Testbed {
    /// From here on, SIGINT, SIGTERM and SIGHUP end each run as broken, so that everything is cleaned up.
    pub fn real(settings: Settings, keeps_failed: bool) -> io::Result<Self> {
        let (runtime, interrupted) = (runtime()?, CancellationToken::new());
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let mut signals =
            runtime.block_on(async { kinds.map(signal).into_iter().collect::<io::Result<Vec<_>>>() })?;
        let interrupt = interrupted.clone();
        thread::Builder::new().name("signals".into()).spawn(move || {
            runtime.block_on(futures::future::select_all(
                signals.iter_mut().map(|signal| Box::pin(signal.recv())),
            ));
            interrupt.cancel();
        })?;
        Ok(Self::Real(Pool {
            settings,
            keeps_failed,
            idle: Mutex::default(),
            stopped: interrupted.child_token(),
            interrupted,
        }))
    }

    pub fn run(&self, run: &Run) -> Outcome {
        let Self::Real(pool) = self else { return simulate(run) };
        let journal = Journal::new(Overflow::Spill);
        match (run.reason_to_skip(&Pace::REAL), runtime()) {
            (Some(skipped), _) => run.outcome(skipped, &journal, Measurements::default()),
            (None, Ok(runtime)) => runtime.block_on(pool.play(run, &journal)),
            (None, Err(error)) => {
                run.outcome(Verdict::Broken(error.to_string()), &journal, Measurements::default())
            }
        }
    }
}

impl Pool {
    async fn play(&self, run: &Run, journal: &Journal) -> Outcome {
        if self.stopped.is_cancelled() {
            return run.outcome(Verdict::Broken("interrupted".into()), journal, Measurements::default());
        }
        let idle = self.idle.lock().pop();
        let opened = match idle {
            Some(cluster) => Ok(cluster),
            None => self.unless_interrupted(async { Ok(RealCluster::open(&self.settings).await?) }).await,
        };
        let mut cluster = match opened {
            Ok(cluster) => cluster,
            Err(halt) => {
                // The next run may have been handed out already, and would only fail in the same way.
                self.stopped.cancel();
                return run.outcome(run.verdict(Err(halt)), journal, Measurements::default());
            }
        };
        #[expect(clippy::disallowed_methods, reason = "a real cluster runs in real time")]
        let clock = Clock::starting_at(Timestamp::now());
        let world =
            match self.unless_interrupted(World::new(run, journal, clock, Stage::Real(&cluster))).await {
                Ok(world) => world,
                Err(halt) => {
                    self.idle.lock().push(cluster);
                    return run.outcome(run.verdict(Err(halt)), journal, Measurements::default());
                }
            };
        let mut verdict = run.verdict(self.unless_interrupted(world.play()).await);
        world.processes.all().for_each(Supervisor::stop);
        if self.keeps_failed && matches!(verdict, Verdict::Failed(_)) {
            cluster.keep().lines().for_each(|line| journal.add_afterword(Event::Note(line.into())));
            // The next run may have been handed out already, and must not start another cluster.
            self.stopped.cancel();
        } else {
            if let (Err(error), Verdict::Passed) = (cluster.clean(&world.cluster).await, &verdict) {
                verdict = Verdict::Broken(format!("cannot clean the cluster for the next run: {error}"));
            }
            self.idle.lock().push(cluster);
        }
        run.outcome(verdict, journal, world.measurements())
    }

    async fn unless_interrupted<T>(&self, work: impl Future<Output = Result<T, Halt>>) -> Result<T, Halt> {
        let ended = self.interrupted.run_until_cancelled(work).await;
        ended.unwrap_or_else(|| Err(Halt::Broken("interrupted".into())))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if let Ok(runtime) = runtime() {
            self.idle.lock().drain(..).for_each(|cluster| runtime.block_on(cluster.close()));
        }
    }
}

fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
