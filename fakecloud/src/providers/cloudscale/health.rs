//! What monitors find, and the status of a load balancer that follows from it.
//!
//! No probe is ever run. A read replays the probes that would have run against the recorded past of the nodes.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;
use uuid::Uuid;

use super::addresses::Lease;
use super::balancers::Balancer;
use super::members::Member;
use super::monitors::{Monitor, Timing};
use super::pools::Pool;
use super::state::State;
use crate::model::network::{Answer, Port};
use crate::model::timeline::Timeline;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemberStatus {
    Up,
    Down,
    Changing,
    NoMonitor,
    Unknown,
}

impl MemberStatus {
    fn after_probes(passing: bool) -> Self {
        if passing { Self::Up } else { Self::Down }
    }
}

/// From best to worst, apart from `Changing`, which is not about health.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum BalancerStatus {
    Running,
    Degraded,
    Error,
    Changing,
}

/// Where the replay of a member's probes starts.
#[derive(Clone, Copy)]
pub struct Baseline {
    at: Instant,
    status: MemberStatus,
}

impl Baseline {
    pub fn unprobed() -> Self {
        Self { at: Instant::now(), status: MemberStatus::Changing }
    }
}

/// A pool's health, which holds until the pool is written to or the answers on its one probed port change.
#[derive(Clone, Copy)]
pub struct SteadyHealth {
    status: BalancerStatus,
    port: Port,
    revision: u64,
}

/// The name of the running server behind each private address, now and in the past.
#[derive(Default)]
pub struct Hosts {
    names: BTreeMap<(IpAddr, Uuid), Timeline<Option<String>>>,
    revision: u64,
}

impl Hosts {
    pub fn set(&mut self, lease: Lease, name: Option<String>) {
        if self.names.entry((lease.address, lease.subnet.uuid)).or_default().set(name) {
            self.revision += 1;
        }
    }

    pub fn behind(&self, member: &Member) -> Option<&Timeline<Option<String>>> {
        self.names.get(&(member.address, member.subnet.uuid))
    }
}

struct Finding {
    status: MemberStatus,
    /// Further probes would not change the status.
    steady: bool,
    /// The next probe would succeed.
    passes: bool,
    next_probe: Instant,
}

impl State {
    pub fn member_status(&self, pool: &Pool, member: &Member) -> MemberStatus {
        match pool.monitor {
            None => MemberStatus::NoMonitor,
            Some(_) if !member.enabled => MemberStatus::Unknown,
            Some(monitor) => self.probe(pool, &self.monitors[monitor], member).status,
        }
    }

    /// Whether the member takes connections now, whether it will once the monitor has caught up, and when it is probed next.
    pub fn rotation(&self, pool: &Pool, member: &Member) -> (bool, bool, Option<Instant>) {
        let Some(monitor) = pool.monitor.filter(|_| member.enabled) else {
            return (member.enabled, member.enabled, None);
        };
        let finding = self.probe(pool, &self.monitors[monitor], member);
        (finding.status == MemberStatus::Up, finding.passes, Some(finding.next_probe))
    }

    /// Fixes what the monitor has found so far, so that new settings do not rewrite the past.
    pub fn keep_member_statuses(&mut self, id: Uuid) {
        let pool = &self.pools[id];
        let statuses: Vec<_> = pool.members.iter().map(|member| self.member_status(pool, member)).collect();
        for (member, status) in self.pools[id].members.iter_mut().zip(statuses) {
            member.baseline = Baseline { at: Instant::now(), status };
        }
    }

    /// The status of the worst pool.
    pub fn balancer_status(&self, balancer: &Balancer) -> BalancerStatus {
        if balancer.progress.is_changing() {
            return BalancerStatus::Changing;
        }
        let pools = balancer.pools.iter().map(|pool| self.pool_status(&self.pools[*pool]));
        pools.max().unwrap_or(BalancerStatus::Running)
    }

    fn pool_status(&self, pool: &Pool) -> BalancerStatus {
        let Some(monitor) = pool.monitor.map(|id| &self.monitors[id]) else { return BalancerStatus::Running };
        if let Some(known) =
            pool.steady_health.get().filter(|known| known.revision == self.revision(known.port))
        {
            return known.status;
        }
        let enabled = || pool.members.iter().filter(|member| member.enabled);
        let mut ports = enabled().map(|member| probed_port(monitor, member));
        let only_port = ports.next().filter(|first| ports.all(|other| other == *first));
        // Read before the replay, since another thread may change the network meanwhile.
        let probed = only_port.map(|port| (port, self.revision(port)));
        let findings: Vec<_> = enabled().map(|member| self.probe(pool, monitor, member)).collect();
        let status = match findings.iter().filter(|finding| finding.status == MemberStatus::Down).count() {
            down if down == findings.len() => BalancerStatus::Error,
            0 => BalancerStatus::Running,
            _ => BalancerStatus::Degraded,
        };
        if let Some((port, revision)) = probed
            && findings.iter().all(|finding| finding.steady)
        {
            pool.steady_health.set(Some(SteadyHealth { status, port, revision }));
        }
        status
    }

    fn revision(&self, port: Port) -> u64 {
        self.hosts.revision + self.network.history().revision(port)
    }

    fn probe(&self, pool: &Pool, monitor: &Monitor, member: &Member) -> Finding {
        let start = member.baseline.at.max(self.balancers[pool.balancer].progress.ready_at);
        let (outcomes, now) = (self.outcomes_since(start, member, monitor), Instant::now());
        let status = replay(member.baseline.status, monitor.timing, &outcomes, now);
        let delay = u64::from(monitor.timing.delay_s);
        let next_probe =
            start + Duration::from_secs((now.duration_since(start).as_secs() / delay + 1) * delay);
        let passes = outcomes.last().is_some_and(|(_, passing)| *passing);
        Finding { status, steady: status == MemberStatus::after_probes(passes), passes, next_probe }
    }

    /// Whether a probe passes at `start`, and from each later moment at which that may have changed.
    fn outcomes_since(&self, start: Instant, member: &Member, monitor: &Monitor) -> Vec<(Instant, bool)> {
        let Some(host) = self.hosts.behind(member) else {
            return vec![(start, monitor.accepts(Answer::Silent))];
        };
        let (history, port, mut outcomes) =
            (self.network.history(), probed_port(monitor, member), Vec::new());
        let outcome = |at| {
            let answer =
                host.at(at).as_ref().map_or(Answer::Silent, |node| history.answer_at(at, node, port));
            (at, monitor.accepts(answer))
        };
        for since in std::iter::once(start).chain(host.changes_after(start)) {
            outcomes.push(outcome(since));
            if let Some(node) = host.at(since) {
                outcomes.extend(history.changes_after(since, node, port).map(outcome));
            }
        }
        outcomes.sort_unstable();
        outcomes
    }
}

fn probed_port(monitor: &Monitor, member: &Member) -> Port {
    (member.monitor_port.unwrap_or(member.protocol_port), monitor.transport())
}

/// The status after one probe every `delay_s`, from the first of `outcomes` until now. Each outcome says whether
/// the probes after its moment pass.
fn replay(
    mut status: MemberStatus,
    timing: Timing,
    outcomes: &[(Instant, bool)],
    now: Instant,
) -> MemberStatus {
    let Some(&(start, _)) = outcomes.first() else { return status };
    let probes_by = |time: Instant| time.duration_since(start).as_secs() / u64::from(timing.delay_s);
    let ends = outcomes.iter().skip(1).map(|(at, _)| *at).chain([now]);
    let (mut streak_passes, mut streak) = (true, 0);
    for (&(from, passing), until) in outcomes.iter().zip(ends) {
        let probes = probes_by(until).saturating_sub(probes_by(from));
        if probes == 0 {
            continue;
        }
        streak = if passing == streak_passes { streak + probes } else { probes };
        streak_passes = passing;
        if streak >= u64::from(if passing { timing.up_threshold } else { timing.down_threshold }) {
            status = MemberStatus::after_probes(passing);
        }
    }
    status
}
