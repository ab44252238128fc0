//! Exploring and sweeping from a `#[test]`.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Failure, Scenario, Simulation};
use crate::explore::{Cause, Findings, Recipe, Search, Trial};
use crate::format::{self, Keyword, Loaded};
use crate::report::{KnownFailures, Status, Summary};
use crate::runner::{Testbed, default_jobs};

/// Something that generated scenarios can be about. All of them create and delete Services, and use names again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topic {
    /// Ports are added, removed, renamed and renumbered, and may be UDP or SCTP.
    Ports,
    /// Valid, invalid and misspelt annotations, source ranges and traffic policies.
    Settings,
    /// Services change their type and class.
    Types,
    /// Finalizers, annotations and the status are edited by hand.
    Tampering,
    /// Nodes come, go and change. Without this they join initialised, and the controller can leave them alone.
    Nodes,
    /// Others create, change and delete things at the provider, and addresses run out.
    Cloud,
    /// Requests and watches fail, and the controller is killed and restarted.
    Faults,
    /// Several replicas run, and the leader is killed.
    Replicas,
    /// Servers answer wrongly: short, stale and odd lists, a proxy's 404, refused tokens, rate limits, silent watches,
    /// and a token of another project.
    WrongAnswers,
    /// The cluster is put back to a snapshot, while the cloud stays as it is.
    Restores,
}

impl Keyword for Topic {
    const ALL: &'static [Self] = &[
        Self::Ports,
        Self::Settings,
        Self::Types,
        Self::Tampering,
        Self::Nodes,
        Self::Cloud,
        Self::Faults,
        Self::Replicas,
        Self::WrongAnswers,
        Self::Restores,
    ];

    fn word(self) -> &'static str {
        match self {
            Self::Ports => "ports",
            Self::Settings => "settings",
            Self::Types => "types",
            Self::Tampering => "tampering",
            Self::Nodes => "nodes",
            Self::Cloud => "cloud",
            Self::Faults => "faults",
            Self::Replicas => "replicas",
            Self::WrongAnswers => "wrong-answers",
            Self::Restores => "restores",
        }
    }
}

/// Which scenarios to generate.
#[derive(Clone, Debug)]
pub struct Exploration {
    provider: format::Provider,
    topics: Vec<Topic>,
    has_updater: bool,
}

impl Exploration {
    /// Scenarios for cloudscale, on every topic.
    pub fn cloudscale() -> Self {
        Self::of(format::Provider::Cloudscale)
    }

    /// Scenarios for Equinix Metal, in every mode and on every topic.
    pub fn equinix() -> Self {
        Self::of(format::Provider::Equinix)
    }

    /// Scenarios for PaperLB, on every topic.
    pub fn paperlb() -> Self {
        Self::of(format::Provider::Paperlb)
    }

    fn of(provider: format::Provider) -> Self {
        Self { provider, topics: Topic::ALL.into(), has_updater: false }
    }

    /// Runs the nodeport updater too, and generates mostly what concerns it.
    #[must_use]
    pub fn with_nodeport(self) -> Self {
        Self { has_updater: true, ..self }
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
            let recipe = Recipe::new(exploration.provider, &exploration.topics, true);
            let recipe = recipe.with_updater(exploration.has_updater);
            search.run(seeds, |seed| Trial::generated(&recipe, seed), findings, drop);
        })
    }

    /// Plays `scenario` once for each fault effect at each distinct request of each step. Every run must also end as
    /// the one without a fault does.
    pub fn sweep(&self, scenario: &Scenario, seed: u64) -> Report {
        self.search(|search, findings| {
            for given in search.survey(std::slice::from_ref(&scenario.0), seed, findings) {
                search.run(
                    given.additions(false).into_iter(),
                    |(step, addition)| given.with(step, addition),
                    findings,
                    drop,
                );
            }
        })
    }

    fn search(&self, make_runs: impl FnOnce(&Search, &mut Findings)) -> Report {
        let (setup, jobs) = (self.setup.clone(), default_jobs());
        let search = Search {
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
        let scenario = Scenario(Arc::new(Loaded { path: name.clone(), name, scenario, lines: Vec::new() }));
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
