//! Waiting for the controller to finish, and then for it to stay finished.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::world::World;
use super::{Halt, ServiceSnapshot, Snapshot};
use crate::checks::Violation;
use crate::checks::names::{QUIET, SETTLES};
use crate::checks::settled::{self, Trouble};
use crate::format::duration::Human;
use crate::format::{Port, Probe};
use crate::journal::{Entry, Event, Request, View};
use crate::objects::listed;

/// The longest that a controller is expected to wait for a reply that never comes.
const REQUEST_PATIENCE: Duration = Duration::from_secs(60);

/// The settled checks hold, but for these that are waived.
struct Judgement {
    troubles: Vec<Trouble>,
    waived: Vec<Violation>,
}

impl World<'_> {
    pub async fn settle(&self, within: Option<Duration>) -> Result<(), Halt> {
        let (began, deadline) = (self.clock.elapsed(), Instant::now() + within.unwrap_or(self.pace.within));
        loop {
            let is_overdue = Instant::now() >= deadline;
            if let Some((_, pause)) = self.unrest(began).filter(|_| !is_overdue) {
                sleep_until(deadline.min(Instant::now() + pause)).await;
                continue;
            }
            self.cluster.catch_up().await?;
            let changed = self.journal.changed();
            match (self.judge(), self.unrest(began)) {
                (Ok(Judgement { troubles, waived }), unrest) if unrest.is_none() || is_overdue => {
                    let unrest = unrest.map(|(why, _)| Violation::new(SETTLES, "things calm down", why));
                    waived
                        .into_iter()
                        .chain(unrest)
                        .try_for_each(|violation| self.waivers.excuse(violation))?;
                    self.journal.view(|view| self.rules.settled(view));
                    if self.run.takes_snapshots {
                        self.snapshots.borrow_mut().push(self.snapshot(&troubles));
                    }
                    return Ok(());
                }
                (Err(violation), _) if is_overdue => return Err(violation.into()),
                (Err(_), _) => drop(timeout_at(deadline, changed).await),
                (Ok(_), _) => {}
            }
        }
    }

    /// Waits until the controller leads and has dealt with the first Nodes. Otherwise every scenario would begin
    /// as a race with its start-up, and one fault there would fail them all.
    pub async fn warm_up(&self) -> Result<(), Halt> {
        let deadline = Instant::now() + self.pace.within;
        while let Some((why, pause)) = self.unrest(Duration::ZERO) {
            if Instant::now() >= deadline {
                let violation = Violation::new(SETTLES, "the controller starts, and calms down", why);
                return Ok(self.waivers.excuse(violation)?);
            }
            sleep_until(deadline.min(Instant::now() + pause)).await;
        }
        Ok(())
    }

    fn judge(&self) -> Result<Judgement, Violation> {
        let front = self.front.as_ref().and_then(|front| front.check_settled(&self.journal).err());
        self.journal.view(|view| {
            let assessment = self.rules.assess(view);
            let violations = front.into_iter().chain(settled::violations(view, &*self.rules, &assessment));
            let sift = |violation: Violation| {
                if self.waivers.cover(violation.check) { Ok(violation) } else { Err(violation) }
            };
            let waived = violations.map(sift).collect::<Result<_, _>>()?;
            Ok(Judgement { troubles: assessment.troubles, waived })
        })
    }

    /// Why things are not calm, and how long to wait before looking again.
    fn unrest(&self, began: Duration) -> Option<(String, Duration)> {
        let (leader, last_work) = self.journal.view(|view| (view.activity.leader(), view.activity.last_work));
        let Some((_, leading_since)) = leader else {
            return Some(("no running controller leads".into(), self.pace.tick));
        };
        let updating_since = self.journal.view(|view| view.activity.updater().map(|(_, since)| since));
        if self.updater.is_some() && updating_since.is_none() {
            return Some(("the nodeport updater is not running".into(), self.pace.tick));
        }
        let calm_at =
            began.max(leading_since).max(updating_since.unwrap_or_default()).max(last_work) + self.pace.calm;
        if let Some(left) = calm_at.checked_sub(self.clock.elapsed()).filter(|left| !left.is_zero()) {
            return Some((
                format!("the controller has not yet been idle for {}", Human(self.pace.calm)),
                left,
            ));
        }
        if self.processes().any(|process| process.faults.holds_a_request()) {
            return Some(("a late request is still on its way".into(), self.pace.tick));
        }
        self.cloud.is_busy().then(|| ("the cloud is still at work".into(), self.pace.tick))
    }

    /// The `quiet` check. After a fault, a restart or drift, a controller may still owe a write that no settled
    /// check shows, for as long as its timeout and backoff last. Such a write starts the window anew.
    pub async fn stay_quiet(&self) -> Result<(), Halt> {
        let period = self.pace.quiet;
        // One for each resync period, with both ends of the window.
        let repeats_max = period.div_duration_f64(self.pace.resync).ceil() + 1.0;
        let owed_until = self.journal.view(|view| {
            let after_fault = view.activity.last_fault.map(|at| at + REQUEST_PATIENCE);
            after_fault.max(view.last_drift.map(|(_, at)| at)).map(|at| at + period)
        });
        loop {
            let first = self.journal.entries(<[_]>::len);
            sleep(period).await;
            self.cluster.catch_up().await?;
            let judged = self.judge();
            // Trying again for a Service that the cloud refuses is how a controller learns that it no longer does.
            let may_be_refused = !judged.as_ref().is_ok_and(|judged| judged.troubles.is_empty());
            let last_write = |entries: &[Entry]| {
                last_unquiet_write(&entries[first..], may_be_refused, repeats_max as usize)
            };
            match self.journal.entries(last_write) {
                None => return Ok(judged.map(drop)?),
                Some(write) if Some(write.at) <= owed_until => self.settle(None).await?,
                Some(write) => {
                    let expected = format!("no write for {}, as nothing changes", Human(period));
                    self.waivers.excuse(Violation::new(QUIET, expected, &write).about(&write))?;
                    // It may be in the middle of a change.
                    return if judged.is_ok() { Ok(()) } else { self.settle(None).await };
                }
            }
        }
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
            (self.rules.outline(view), view.services.clone(), nodes.collect())
        });
        let describe = |(name, outline)| {
            let service = services.get(&name)?;
            let ports = service
                .spec
                .ports
                .iter()
                .filter_map(|own| Some(Port { number: own.port, protocol: own.carried()? }));
            let lead = |port: Port| {
                let nodes = self.follow(&Probe { service: service.name(), port, from: None, to: None });
                (port.to_string(), nodes.map(Vec::from_iter))
            };
            let trouble =
                troubles.iter().find(|trouble| trouble.service.metadata.uid == service.metadata.uid);
            let snapshot = ServiceSnapshot {
                ingress: service.ingress().iter().map(ToString::to_string).collect(),
                outline,
                leads: ports.map(lead).collect(),
                trouble: trouble.map(|trouble| trouble.reason.clone()),
            };
            Some((name, snapshot))
        };
        Snapshot { services: outline.into_iter().filter_map(describe).collect(), nodes }
    }
}

fn last_unquiet_write(entries: &[Entry], may_be_refused: bool, repeats_max: usize) -> Option<Arc<Request>> {
    let mut repeats: BTreeMap<&str, usize> = BTreeMap::new();
    let mut last = None;
    for entry in entries {
        let Event::Reply { request, status, .. } = &entry.event else { continue };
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
