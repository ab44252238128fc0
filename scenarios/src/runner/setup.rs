//! What is under test and on what terms, which decides whether a scenario can be run at all.

use std::time::Duration;

use lbsim_fakecloud::real::packets;

use super::Catalog;
use super::restore::NEEDS_MEMORY;
use crate::launcher::Subject;
use crate::model::{Pace, Process, ProcessAction, Requirement, Scenario, Step, duration, flag_value};

/// What the user sets in place of a pace's own.
#[derive(Clone, Copy, Default)]
pub struct Windows {
    pub settle: Option<Duration>,
    pub quiet: Option<Duration>,
    pub within: Option<Duration>,
}

/// The settle and quiet windows for a binary whose pace is unknown.
const UNKNOWN_PACE: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(10));

/// The same for all runs of one command.
#[derive(Clone)]
pub struct Setup {
    pub catalog: &'static dyn Catalog,
    pub controller: Subject,
    /// For a scenario that has one.
    pub companion: Subject,
    pub windows: Windows,
    pub waived: Vec<&'static str>,
    pub sends_packets: bool,
}

impl Setup {
    /// For our own programs.
    pub fn new(catalog: &'static dyn Catalog) -> Self {
        let (controller, companion, windows, waived, sends_packets) = Default::default();
        Self { catalog, controller, companion, windows, waived, sends_packets }
    }

    pub fn subject(&self, process: Process) -> &Subject {
        match process {
            Process::Controller => &self.controller,
            Process::Companion(_) => &self.companion,
        }
    }

    /// The checks have to follow a resync period that the scenario sets itself.
    pub fn pace(&self, base: Pace, scenario: &Scenario) -> Pace {
        let own = flag_value(&scenario.controller.args, "resync-period")
            .and_then(|text| duration::parse(text).ok());
        let (calm, quiet) = match self.subjects(scenario).any(Subject::is_command) {
            true => UNKNOWN_PACE,
            false => (base.calm, base.quiet),
        };
        Pace {
            resync: own.unwrap_or(base.resync),
            calm: self.windows.settle.unwrap_or(calm),
            quiet: self.windows.quiet.or(own.map(|resync| 2 * resync)).unwrap_or(quiet),
            within: self.windows.within.unwrap_or(base.within),
            ..base
        }
    }

    /// Those that take part in `scenario`.
    pub(super) fn subjects(&self, scenario: &Scenario) -> impl Iterator<Item = &Subject> {
        scenario.processes().map(|process| self.subject(process))
    }

    pub(super) fn reason_to_skip(&self, scenario: &Scenario, pace: &Pace) -> Option<String> {
        let unmet = scenario.requires.iter().find_map(|requirement| match requirement {
            Requirement::Sim if !pace.is_simulated => Some("it needs simulated time"),
            Requirement::LbsimController if !self.subjects(scenario).all(Subject::is_ours) => {
                Some("only lbsim-controller promises this behaviour")
            }
            _ => None,
        });
        let lacks_other = scenario.steps.iter().any(|step| {
            matches!(step, Step::Process(process, ProcessAction::UseOther) if self.subject(*process).is_ours())
        });
        let cannot_fail =
            scenario.expect_failure.as_deref().is_some_and(|check| self.waived.contains(&check));
        let takes_snapshot = scenario.steps.iter().any(|step| matches!(step, Step::Snapshot(_)));
        let reason = unmet
            .or((takes_snapshot && !pace.is_in_memory).then_some(NEEDS_MEMORY))
            .or(lacks_other.then_some("it hands over to another controller, and there is none"))
            .or(self.sends_packets.then(|| self.beyond_packets(scenario)).flatten())
            .or(cannot_fail.then_some("it expects a check to fail that is waived"));
        reason.map(String::from).or_else(|| {
            let stray = self.stray_destination(scenario)?;
            Some(format!("another binary may ignore the proxy, so it is refused {stray}"))
        })
    }

    /// Whatever in `scenario` could send a binary anywhere but to the testbed's own listeners.
    fn stray_destination(&self, scenario: &Scenario) -> Option<String> {
        let (controller, companion) = (self.controller.is_command(), self.companion.is_command());
        let settings = scenario.controller.args.iter().chain(scenario.controller.env.values());
        let mut given = settings
            .filter(|_| controller)
            .chain(scenario.companion.iter().flat_map(|own| &own.args).filter(|_| companion));
        let has_url =
            |text: &&String| ["http://", "https://"].iter().any(|start| text.to_lowercase().contains(start));
        let url = given.find(has_url).map(|text| format!("the URL in `{text}`"));
        url.or_else(|| {
            self.catalog.provider(scenario.provider).stray_destination(scenario).filter(|_| controller)
        })
    }

    fn beyond_packets(&self, scenario: &Scenario) -> Option<&'static str> {
        let is_too_large = scenario.nodes.len() > packets::NODES_MAX;
        let too_large = is_too_large.then_some("it has too many nodes to give each a kube-proxy");
        too_large.or(self.catalog.provider(scenario.provider).beyond_packets(scenario))
    }
}
