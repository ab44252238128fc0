//! Exploring and sweeping from a `#[test]`.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Failure, Scenario, Simulation};
use crate::explore::{Cause, Findings, Recipe, Search, Topic, Trial};
use crate::model::{Keyword, Loaded, ProviderName};
use crate::providers::Registry;
use crate::report::{KnownFailures, Status, Summary};
use crate::runner::{Testbed, default_jobs};

/// Which scenarios to generate.
#[derive(Clone, Debug)]
pub struct Exploration {
    pub(super) provider: ProviderName,
    pub(super) topics: Vec<Topic>,
    pub(super) has_companion: bool,
}

impl Exploration {
    pub(super) fn of(provider: ProviderName) -> Self {
        Self { provider, topics: Topic::ALL.into(), has_companion: false }
    }

    /// Leaves out the other topics, for a controller that does not handle them.
    #[must_use]
    pub fn only(self, topics: impl IntoIterator<Item = Topic>) -> Self {
        Self { topics: topics.into_iter().collect(), ..self }
    }
}

/// What many runs came to. It displays each failure with its scenario.
#[must_use = "call `assert_passed`, or look at `findings`"]
pub struct Report {
    summary: Summary,
    findings: Vec<Finding>,
}

/// The failures that have one cause.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// How `scenario` fails.
    pub failure: Failure,
    /// How many runs failed this way.
    pub count: usize,
    /// The smallest scenario found to fail the same check. Its text is in `yaml`.
    pub scenario: Scenario,
    /// The scenario as a file, ready to commit.
    pub yaml: String,
    /// Pass it with `scenario` to [`Simulation::run`], or for `same-outcome` to [`Simulation::sweep`].
    pub seed: u64,
    /// A failure that did not happen a second time is not shrunk: the controller is not deterministic.
    pub repeats: bool,
}

impl Simulation {
    /// Generates and plays one scenario for each seed, on all cores, and shrinks what fails.
    pub fn explore(&self, exploration: &Exploration, seeds: Range<u64>) -> Report {
        self.search(|search, findings| {
            let recipe =
                Recipe::new(search, exploration.provider, &exploration.topics, exploration.has_companion);
            search.run(seeds, |seed| Trial::generated(&recipe, seed), findings, drop);
        })
    }

    /// Plays `scenario` once for each fault effect at each distinct request of each step. Every run must also end as
    /// the one without a fault does.
    pub fn sweep(&self, scenario: &Scenario, seed: u64) -> Report {
        self.search(|search, findings| {
            for baseline in search.survey(std::slice::from_ref(&scenario.0), seed, findings) {
                search.run(
                    baseline.additions(false).into_iter(),
                    |(step, addition)| baseline.with(step, addition),
                    findings,
                    drop,
                );
            }
        })
    }

    fn search(&self, make_runs: impl FnOnce(&Search, &mut Findings)) -> Report {
        let (setup, jobs) = (self.setup.clone(), default_jobs());
        let search = Search {
            catalog: &Registry,
            testbed: &Testbed::Simulated,
            setup,
            jobs,
            stops_at_failure: false,
            known: KnownFailures::default(),
        };
        let mut findings = Findings::default();
        make_runs(&search, &mut findings);
        let causes = search.causes(&findings);
        let summary = findings.summary;
        Report { findings: causes.into_iter().map(|cause| Finding::new(cause, &summary)).collect(), summary }
    }
}

impl Finding {
    fn new(mut cause: Cause, summary: &Summary) -> Self {
        let message = cause.explain(None, summary);
        let (count, repeats) = (cause.records.len(), cause.repeats());
        let Trial { name, seed, scenario, .. } = cause.trial;
        let yaml = scenario.to_yaml();
        let scenario = Scenario(Arc::new(Loaded::named(name, scenario)));
        Self { failure: Failure { check: cause.check.into(), message }, count, scenario, yaml, seed, repeats }
    }
}

impl Report {
    /// How many runs were made, not counting those that shrinking took.
    pub fn runs(&self) -> usize {
        self.summary.records.len()
    }

    /// One for each cause, in the order in which they were met.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Whether there was a run, and everything held in each.
    pub fn passed(&self) -> bool {
        self.runs() > 0 && self.summary.passed() == self.runs()
    }

    /// Panics with every finding unless all runs [`passed`](Self::passed).
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{self}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { failure: Failure { check, message }, count, yaml, .. } in &self.findings {
            writeln!(f, "FAIL  {check} in {count} of {} runs\n{message}\n\n{yaml}", self.runs())?;
        }
        for record in &self.summary.records {
            match &record.status {
                Status::Skipped(reason) => writeln!(f, "{} was skipped: {reason}", record.scenario)?,
                Status::Broken(error) => writeln!(f, "{} could not be run: {error}", record.scenario)?,
                Status::Passed | Status::Failed { .. } | Status::Known { .. } => {}
            }
        }
        write!(f, "{} passed, {} failed", self.summary.passed(), self.summary.failed())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
