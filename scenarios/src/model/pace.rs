//! How long things take, in simulated and in real time.

use std::time::Duration;

use lbsim_fakecloud::model::cloud;

use super::Scenario;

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
    pub provisioning: Duration,
    pub delete_lag: Duration,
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

    /// What holds a cloud controller manager to this pace. In real time, a takeover and a node's retirement are hurried too.
    pub fn manager_flags(&self) -> Vec<String> {
        let hurried = [
            "--leader-elect-lease-duration=4s",
            "--leader-elect-renew-deadline=3s",
            "--leader-elect-retry-period=500ms",
            "--node-monitor-period=500ms",
        ];
        let hurried = hurried.into_iter().filter(|_| !self.is_simulated).map(String::from);
        let grace = format!("--orphan-grace={}ms", 3 * self.resync.as_millis());
        [format!("--resync-period={}ms", self.resync.as_millis()), grace].into_iter().chain(hurried).collect()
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
