//! Running a scenario from a `#[test]`.

use std::fmt;
use std::sync::Arc;

use futures::FutureExt;

use super::Scenario;
use crate::launcher::{BoxError, Context, Subject};
use crate::providers::Registry;
use crate::report;
use crate::runner::{self, Run, Setup, Verdict};

/// A controller in a simulated world.
///
/// Each run has a paused single-thread tokio runtime of its own, on a thread of its own.
#[derive(Clone)]
pub struct Simulation {
    pub(crate) setup: Setup,
}

impl Simulation {
    /// Simulates lbsim's own controller.
    pub fn new() -> Self {
        Self { setup: Setup::new(&Registry) }
    }

    /// Simulates your controller. `start` is called for each replica, and again after each crash, so it must
    /// keep nothing between calls. Its future should run for ever: ending fails the `no-crash` check.
    pub fn of<F, Running>(start: F) -> Self
    where
        F: Fn(Context) -> Running + Send + Sync + 'static,
        Running: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        let controller = Subject::Custom(Arc::new(move |context| start(context).boxed()));
        Self { setup: Setup { controller, ..Setup::new(&Registry) } }
    }

    /// Plays `scenario` once. The same scenario and seed play the same way again.
    pub fn run(&self, scenario: &Scenario, seed: u64) -> Outcome {
        Outcome::new(runner::simulate(&Run::new(scenario.0.clone(), seed, self.setup.clone())))
    }
}

impl Default for Simulation {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation").finish_non_exhaustive()
    }
}

/// How one run ended. It displays as the command line would report it.
#[must_use = "call `assert_passed`, or look at `failure`"]
pub struct Outcome {
    inner: runner::Outcome,
    failure: Option<Failure>,
}

/// A check that did not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The check's stable name, such as `no-leak`.
    pub check: String,
    /// What was expected, what was found, and the requests that led up to it. The wording may change.
    pub message: String,
}

impl Outcome {
    fn new(inner: runner::Outcome) -> Self {
        let failure = inner.violation().map(|violation| Failure {
            check: violation.check.into(),
            message: report::explain(&inner, violation),
        });
        Self { inner, failure }
    }

    /// Whether the run took place and everything held.
    pub fn passed(&self) -> bool {
        matches!(self.inner.verdict, Verdict::Passed)
    }

    /// Whether the scenario's `requires` ruled the run out.
    pub fn skipped(&self) -> bool {
        matches!(self.inner.verdict, Verdict::Skipped(_))
    }

    /// The first check that failed.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    /// Panics with the whole story unless the run [`passed`](Self::passed).
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{self}");
    }

    /// The run's steps, requests, Events and log lines, to read.
    pub fn timeline(&self) -> String {
        report::timeline(&self.inner)
    }

    /// The run as JSON Lines, as `--trace` writes it.
    pub fn trace(&self) -> String {
        report::trace(&self.inner).collect()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with seed {} ", self.inner.run.loaded.name, self.inner.run.seed)?;
        match (&self.inner.verdict, &self.failure) {
            (_, Some(Failure { check, message })) => write!(f, "failed {check}:\n{message}"),
            (Verdict::Skipped(reason), _) => write!(f, "was skipped: {reason}"),
            (Verdict::Broken(error), _) => write!(f, "could not be run: {error}"),
            _ => f.write_str("passed"),
        }
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
