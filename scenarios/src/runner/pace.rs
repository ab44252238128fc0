//! How long things take, in simulated and in real time.

use std::time::Duration;

use lbsim_fakecloud::model::cloud;

use super::Setup;
use crate::format::{Scenario, duration};
use crate::launcher::Subject;
use crate::providers::flag_value;

/// What the user sets in place of a pace's own.
#[derive(Clone, Copy, Default)]
pub struct Windows {
    pub settle: Option<Duration>,
    pub quiet: Option<Duration>,
    pub within: Option<Duration>,
}

/// The settle and quiet windows for a binary whose pace is unknown.
const UNKNOWN_PACE: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(10));

#[derive(Clone, Copy)]
pub struct Pace {
    pub is_simulated: bool,
    /// Whether the cluster is in memory, and our controller a task.
    pub is_in_memory: bool,
    pub resync: Duration,
    /// How long a leader must have changed nothing for the run to count as settled.
    pub calm: Duration,
    /// How long nothing may be written at the end.
    pub quiet: Duration,
    /// How long a step may wait, unless it says.
    pub within: Duration,
    /// How often to look at what changes without notice, such as a member's health.
    pub tick: Duration,
    pub lease_doubt: Duration,
    /// How long after a write the testbed's own watch may report it.
    pub watch_lag: Duration,
    provisioning: Duration,
    delete_lag: Duration,
}

impl Pace {
    pub const SIMULATED: Self = Self {
        is_simulated: true,
        is_in_memory: true,
        resync: Duration::from_secs(60),
        calm: Duration::from_secs(5),
        quiet: Duration::from_secs(120),
        within: Duration::from_mins(15),
        tick: Duration::from_millis(500),
        lease_doubt: Duration::from_secs(5),
        watch_lag: Duration::ZERO,
        provisioning: Duration::from_secs(20),
        delete_lag: Duration::from_secs(2),
    };

    pub const REAL: Self = Self {
        is_simulated: false,
        is_in_memory: false,
        resync: Duration::from_secs(2),
        calm: Duration::from_secs(1),
        quiet: Duration::from_secs(4),
        within: Duration::from_mins(2),
        tick: Duration::from_millis(100),
        lease_doubt: Duration::from_millis(1500),
        watch_lag: Duration::from_millis(250),
        provisioning: Duration::from_millis(500),
        delete_lag: Duration::from_millis(100),
    };

    pub const LIVE: Self = Self { is_in_memory: true, ..Self::REAL };

    /// The checks have to follow a resync period that the scenario sets itself.
    pub fn adjusted_to(self, scenario: &Scenario, setup: &Setup) -> Self {
        let own = flag_value(&scenario.controller.args, "resync-period")
            .and_then(|text| duration::parse(text).ok());
        let (calm, quiet) = match setup.subjects(scenario).any(Subject::is_command) {
            true => UNKNOWN_PACE,
            false => (self.calm, self.quiet),
        };
        Self {
            resync: own.unwrap_or(self.resync),
            calm: setup.windows.settle.unwrap_or(calm),
            quiet: setup.windows.quiet.or(own.map(|resync| 2 * resync)).unwrap_or(quiet),
            within: setup.windows.within.unwrap_or(self.within),
            ..self
        }
    }

    pub fn resync_flag(&self) -> String {
        format!("--resync-period={}ms", self.resync.as_millis())
    }

    pub fn cloud_settings(&self, scenario: &Scenario) -> cloud::Settings {
        cloud::Settings {
            provisioning: scenario.cloud.provisioning.unwrap_or(self.provisioning),
            delete_lag: scenario.cloud.delete_lag.unwrap_or(self.delete_lag),
            child_changing: scenario.cloud.child_changing.unwrap_or_default(),
            address_quota: scenario.cloud.address_quota,
        }
    }
}
