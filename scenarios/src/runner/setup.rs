//! What is under test and on what terms, which decides whether a scenario can be run at all.

use lbsim_fakecloud::real::packets;

use super::restore::NEEDS_MEMORY;
use super::{Pace, Windows};
use crate::format::{Process, ProcessAction, Requirement, Scenario, Step};
use crate::launcher::Subject;
use crate::providers;

/// The same for all runs of one command.
#[derive(Clone, Default)]
pub struct Setup {
    pub controller: Subject,
    /// The nodeport updater, for a scenario that has one.
    pub updater: Subject,
    pub windows: Windows,
    pub waived: Vec<&'static str>,
    pub sends_packets: bool,
}

impl Setup {
    pub fn subject(&self, process: Process) -> &Subject {
        match process {
            Process::Controller => &self.controller,
            Process::Nodeport => &self.updater,
        }
    }

    /// Those that take part in `scenario`.
    pub(super) fn subjects(&self, scenario: &Scenario) -> impl Iterator<Item = &Subject> {
        [&self.controller].into_iter().chain(scenario.nodeport.is_some().then_some(&self.updater))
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
            .or(self.sends_packets.then(|| beyond_packets(scenario)).flatten())
            .or(cannot_fail.then_some("it expects a check to fail that is waived"));
        reason.map(String::from).or_else(|| {
            let stray = self.stray_destination(scenario)?;
            Some(format!("another binary may ignore the proxy, so it is refused {stray}"))
        })
    }

    /// Whatever in `scenario` could send a binary anywhere but to the testbed's own listeners.
    fn stray_destination(&self, scenario: &Scenario) -> Option<String> {
        let (controller, updater) = (self.controller.is_command(), self.updater.is_command());
        let settings = scenario.controller.args.iter().chain(scenario.controller.env.values());
        let mut given =
            settings.filter(|_| controller).chain(scenario.nodeport.iter().flatten().filter(|_| updater));
        let has_url =
            |text: &&String| ["http://", "https://"].iter().any(|start| text.to_lowercase().contains(start));
        let url = given.find(has_url).map(|text| format!("the URL in `{text}`"));
        url.or_else(|| providers::find(scenario.provider).stray_destination(scenario).filter(|_| controller))
    }
}

fn beyond_packets(scenario: &Scenario) -> Option<&'static str> {
    let is_too_large = scenario.nodes.len() > packets::NODES_MAX;
    let too_large = is_too_large.then_some("it has too many nodes to give each a kube-proxy");
    too_large.or(providers::find(scenario.provider).beyond_packets(scenario))
}
