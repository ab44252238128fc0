//! Waiting for the controller to finish, and then for it to stay finished.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::world::World;
use super::{Halt, ServiceSnapshot, Snapshot};
use crate::checks::explained::Trouble;
use crate::checks::settled::{self, Judgement};
use crate::cluster::pods::Pods;
use crate::journal::{Entry, Event, Request, View};
use crate::model::checks::{QUIET, SETTLES};
use crate::model::duration::Human;
use crate::model::{Port, Violation, limits, listed};

/// The longest that a controller is expected to wait for a reply that never comes.
const REQUEST_PATIENCE: Duration = Duration::from_secs(60);

impl World<'_> {
    pub async fn settle(&self, within: Option<Duration>) -> Result<(), Halt> {
        self.judges.is_settling.set(true);
        if within.is_none() {
            self.await_pods(Pods::is_busy).await;
        }
        let settled = self.await_settling(within).await;
        self.judges.is_settling.set(false);
        settled
    }

    /// Pods take as long as their specs say, which is no part of the controller's time.
    pub async fn await_pods(&self, is_pending: impl Fn(&Pods) -> bool) {
        let deadline = self.deadline_for_pods();
        while is_pending(&self.cluster.pods.lock()) && Instant::now() < deadline {
            sleep(self.pace.tick).await;
        }
    }

    /// Pods that are evicted as soon as they start never come to rest.
    pub(super) fn deadline_for_pods(&self) -> Instant {
        Instant::now() + if self.pace.is_simulated { limits::DURATION } else { 10 * self.pace.within }
    }

    async fn await_settling(&self, within: Option<Duration>) -> Result<(), Halt> {
        let (began, deadline) = (self.clock.elapsed(), Instant::now() + within.unwrap_or(self.pace.within));
        loop {
            let is_overdue = Instant::now() >= deadline;
            if let Some((_, pause)) = self.unsettled(began).filter(|_| !is_overdue) {
                sleep_until(deadline.min(Instant::now() + pause)).await;
                continue;
            }
            self.cluster.catch_up().await?;
            let changed = self.journal.changed();
            match (self.judge(), self.unsettled(began)) {
                (Ok(mut judgement), unsettled) if unsettled.is_none() || is_overdue => {
                    let unsettled =
                        unsettled.map(|(why, _)| Violation::new(SETTLES, "things calm down", why));
                    std::mem::take(&mut judgement.waived)
                        .into_iter()
                        .chain(unsettled)
                        .try_for_each(|violation| self.judges.waivers.excuse(violation))?;
                    self.journal.view(|view| self.judges.rules.settled(view));
                    if self.run.takes_snapshots {
                        let snapshot = self.snapshot(&judgement.troubles);
                        self.judges.measured.borrow_mut().snapshots.push(snapshot);
                    }
                    self.take_stock(judgement);
                    return Ok(());
                }
                (Err(violation), _) if is_overdue => return Err(violation.into()),
                (Err(_), _) => drop(timeout_at(deadline, changed).await),
                (Ok(_), _) => {}
            }
        }
    }

    /// Ends exemptions when things settle while no step waits for that. It returns only if the cluster fails.
    pub async fn notice_settling(&self) -> Halt {
        let mut has_news = false;
        loop {
            let changed = self.journal.changed();
            if !has_news {
                changed.await;
            }
            sleep(self.pace.calm).await;
            let Some(disturbed_at) = self.journal.view(|view| view.recent.disturbed_at) else {
                has_news = false;
                continue;
            };
            has_news = self.judges.is_settling.get()
                || self.may_be_behind()
                || self.unsettled(disturbed_at).is_some();
            if has_news {
                continue;
            }
            if let Err(error) = self.cluster.catch_up().await {
                return error.into();
            }
            let is_as_it_was = self.journal.view(|view| view.recent.disturbed_at) == Some(disturbed_at);
            has_news = !is_as_it_was;
            if let Some(judgement) = self.judge().ok().filter(|_| is_as_it_was) {
                self.take_stock(judgement);
            }
        }
    }

    /// Whether the controller may yet act on an earlier state, although all is as it should be.
    fn may_be_behind(&self) -> bool {
        let is_hindered = |view: &View| {
            view.activity.is_in_other_project
                || view.activity.last_fault.is_some_and(|at| self.clock.elapsed() < at + REQUEST_PATIENCE)
        };
        self.journal.view(is_hindered)
            || self.processes.all().any(|process| process.faults.may_hold_back_events())
    }

    fn take_stock(&self, Judgement { troubles, exemptions, held, .. }: Judgement) {
        exemptions.into_iter().for_each(|(check, cause)| self.judges.exemptions.grant(check, cause));
        if !self.may_be_behind() {
            let troubled = troubles.iter().map(|trouble| trouble.service.metadata.uid.clone()).collect();
            self.journal.record(Event::Settled { troubled, held });
        }
    }

    /// Waits until the controller leads and has dealt with the first Nodes. Otherwise every scenario would begin
    /// as a race with its start-up, and one fault there would fail them all.
    pub async fn warm_up(&self) -> Result<(), Halt> {
        let deadline = Instant::now() + self.pace.within;
        while let Some((why, pause)) = self.unsettled(Duration::ZERO) {
            if Instant::now() >= deadline {
                let violation = Violation::new(SETTLES, "the controller starts, and calms down", why);
                return Ok(self.judges.waivers.excuse(violation)?);
            }
            sleep_until(deadline.min(Instant::now() + pause)).await;
        }
        Ok(())
    }

    fn judge(&self) -> Result<Judgement, Violation> {
        let is_waived = |check: &str| self.judges.waivers.cover(check);
        let own = self.journal.view(|view| self.judges.checker.check_settled(view)).err();
        if let Some(violation) = own.clone().filter(|violation| !is_waived(violation.check)) {
            return Err(violation);
        }
        // A cloud that takes this long may well be reported as stuck.
        let cloud = self.pace.cloud_settings(self.scenario());
        let is_slow = cloud.provisioning.max(cloud.delete_lag).max(cloud.child_changing) >= self.pace.resync
            || self.scenario().cloud.latency >= Some(self.pace.calm);
        let mut judgement = self.journal.view(|view| {
            settled::judge(&self.data_path(view), is_slow || view.recent.has_fault, is_waived)
        })?;
        judgement.waived.extend(own);
        Ok(judgement)
    }

    /// Why things are not calm, and how long to wait before looking again.
    fn unsettled(&self, began: Duration) -> Option<(String, Duration)> {
        let (leader, last_work) = self.journal.view(|view| (view.activity.leader(), view.activity.last_work));
        let Some((_, leading_since)) = leader else {
            return Some(("no running controller leads".into(), self.pace.tick));
        };
        let companion_since = self.journal.view(|view| view.activity.companion().map(|(_, since)| since));
        if self.processes.companion.is_some() && companion_since.is_none() {
            return Some((
                format!("the {} is not running", self.run.setup.catalog.vocabulary().companion.1),
                self.pace.tick,
            ));
        }
        let calm_at =
            began.max(leading_since).max(companion_since.unwrap_or_default()).max(last_work) + self.pace.calm;
        if let Some(left) = calm_at.checked_sub(self.clock.elapsed()).filter(|left| !left.is_zero()) {
            return Some((
                format!("the controller has not yet been idle for {}", Human(self.pace.calm)),
                left,
            ));
        }
        if self.cluster.pods.lock().is_busy() {
            return Some(("pods are still starting or stopping".into(), self.pace.tick));
        }
        if self.processes.all().any(|process| process.faults.holds_a_request()) {
            return Some(("a late request is still on its way".into(), self.pace.tick));
        }
        self.cloud.fake.is_busy().then(|| ("the cloud is still at work".into(), self.pace.tick))
    }

    /// The `quiet` check. After a fault, a restart or drift, a controller may still owe a write that no settled
    /// check shows, for as long as its timeout and backoff last. Such a write starts the window anew.
    pub async fn stay_quiet(&self) -> Result<(), Halt> {
        let period = self.pace.quiet;
        // One for each resync period, with both ends of the window.
        let repeats_max = period.div_duration_f64(self.pace.resync).ceil() + 1.0;
        let mut owed_until = self.journal.view(|view| {
            let after_fault = view.activity.last_fault.map(|at| at + REQUEST_PATIENCE);
            after_fault.max(view.last_drift.map(|(_, at)| at)).map(|at| at + period)
        });
        loop {
            let (writes, held) =
                (self.journal.tap(answered_write), self.journal.view(|view| view.held.len()));
            let began = self.clock.elapsed();
            sleep(period).await;
            self.cluster.catch_up().await?;
            let judged = self.judge();
            // Trying again for a Service that the cloud refuses is how a controller learns that it no longer does.
            let may_be_refused = !judged.as_ref().is_ok_and(|judged| judged.troubles.is_empty());
            let last_write = last_unquiet_write(&writes.lock().picked, may_be_refused, repeats_max as usize);
            drop(writes);
            match last_write {
                // Pods leave a dead node minutes later, and the controller has to follow them.
                _ if self.journal.view(|view| view.activity.last_pod_change) >= Some(began) => {
                    self.settle(None).await?
                }
                None => return Ok(judged.map(drop)?),
                // Orphans that it was free to hold have come to the end of their grace. `orphans-kept` judges that.
                Some(_) if self.has_fewer_orphans_than(held) => {
                    // What they free, such as quota, may let a Service that waits go ahead.
                    owed_until = Some(self.clock.elapsed() + period);
                    self.settle(None).await?;
                }
                Some(write) if Some(write.at) <= owed_until => self.settle(None).await?,
                Some(write) => {
                    let expected = format!("no write for {}, as nothing changes", Human(period));
                    self.judges.waivers.excuse(Violation::new(QUIET, expected, &write).about(&write))?;
                    // It may be in the middle of a change.
                    return if judged.is_ok() { Ok(()) } else { self.settle(None).await };
                }
            }
        }
    }

    fn has_fewer_orphans_than(&self, held: usize) -> bool {
        self.journal.view(|view| self.judges.rules.assess(view).orphans.len()) < held
    }

    fn snapshot(&self, troubles: &[Trouble]) -> Snapshot {
        let (outline, services, nodes) = self.journal.view(|view: &View| {
            let nodes = view.nodes.iter().map(|(name, node)| {
                let labels = node.metadata.labels.iter().map(|(key, value)| format!("{key}={value}"));
                let mut taints: Vec<&str> = node.spec.taints.iter().map(|taint| taint.key.as_str()).collect();
                // A full cluster adds these by itself, in its own time.
                taints.retain(|key| !key.starts_with("node.kubernetes.io/"));
                taints.sort_unstable();
                (name.clone(), format!("labels {}; taints {}", listed(labels), listed(taints)))
            });
            (self.judges.rules.outline(view), view.services.clone(), nodes.collect())
        });
        let describe = |(name, outline)| {
            let service = services.get(&name)?;
            let lack = |port: Port| self.cluster.pods.lock().lack(service, service.spec_of(port)?);
            let lead = |(port, _): (Port, _)| {
                let delivery = self.follow(&self.welcome_probe(service, port));
                let why = lack(port).map_or_else(|| delivery.why(), |lack| lack.why);
                (
                    port.to_string(),
                    Some(Vec::from_iter(delivery.nodes)).filter(|own| !own.is_empty()).ok_or(why),
                )
            };
            let mistake = service.ports().filter_map(|(port, _)| lack(port)).find(|lack| lack.is_mistake);
            let trouble =
                troubles.iter().find(|trouble| trouble.service.metadata.uid == service.metadata.uid);
            let snapshot = ServiceSnapshot {
                ingress: service.ingress().iter().map(ToString::to_string).collect(),
                outline,
                mistake: mistake.map(|lack| lack.why),
                leads: service.ports().map(lead).collect(),
                trouble: trouble.map(|trouble| trouble.reason.text.clone()),
            };
            Some((name, snapshot))
        };
        Snapshot { services: outline.into_iter().filter_map(describe).collect(), nodes }
    }
}

fn answered_write(entry: &Entry) -> Option<(Arc<Request>, StatusCode)> {
    let Event::Reply { request, status, .. } = &entry.event else { return None };
    (request.repeats.is_some() || request.is_work()).then(|| (request.clone(), *status))
}

fn last_unquiet_write(
    writes: &[(Arc<Request>, StatusCode)],
    may_be_refused: bool,
    repeats_max: usize,
) -> Option<Arc<Request>> {
    let mut repeats: BTreeMap<&str, usize> = BTreeMap::new();
    let mut last = None;
    for (request, status) in writes {
        let is_excessive = request.repeats.as_ref().is_some_and(|subject| {
            let count = repeats.entry(subject).or_default();
            *count += 1;
            *count > repeats_max
        });
        if (request.is_work() || is_excessive) && (status.is_success() || !may_be_refused) {
            last = Some(request);
        }
    }
    last.cloned()
}
