//! How long things take, in simulated and in real time.

use std::time::Duration;

use lbsim_fakecloud::cloud;

use crate::format::{Scenario, duration};
use crate::providers::flag_value;

#[derive(Clone, Copy)]
pub struct Pace {
    pub is_simulated: bool,
    pub resync: Duration,
    /// How long a leader must have changed nothing for the run to count as settled.
    pub calm: Duration,
    /// How long a step may wait, unless it says.
    pub within: Duration,
    /// How often to look at what changes without notice, such as a member's health.
    pub tick: Duration,
    pub lease_doubt: Duration,
    provisioning: Duration,
    delete_lag: Duration,
}

impl Pace {
    pub const SIMULATED: Self = Self {
        is_simulated: true,
        resync: Duration::from_secs(60),
        calm: Duration::from_secs(5),
        within: Duration::from_mins(15),
        tick: Duration::from_millis(500),
        lease_doubt: Duration::from_secs(5),
        provisioning: Duration::from_secs(20),
        delete_lag: Duration::from_secs(2),
    };

    pub const REAL: Self = Self {
        is_simulated: false,
        resync: Duration::from_secs(2),
        calm: Duration::from_secs(1),
        within: Duration::from_mins(2),
        tick: Duration::from_millis(100),
        lease_doubt: Duration::from_millis(1500),
        provisioning: Duration::from_millis(500),
        delete_lag: Duration::from_millis(100),
    };

    /// The checks have to follow a resync period that the scenario sets itself.
    pub fn adjusted_to(self, scenario: &Scenario) -> Self {
        let own = flag_value(&scenario.controller.args, "resync-period")
            .and_then(|text| duration::parse(text).ok());
        Self { resync: own.unwrap_or(self.resync), ..self }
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
