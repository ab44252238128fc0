//! Traffic over time: the standing checks on every port, and the budgets of `keep`.

use std::time::Duration;

use futures::future::OptionFuture;
use tokio::time::{Instant, sleep_until};

use super::Halt;
use super::probe::unreached;
use super::world::World;
use crate::checks::traffic::{DataPath, Delivery, Health, Meter};
use crate::cluster::pods::Cause;
use crate::journal::View;
use crate::model::checks::{STEP, UNINTERRUPTED};
use crate::model::duration::Human;
use crate::model::{Keep, Probe, Timing, Violation};

/// A `keep` that is in force.
pub struct Kept {
    keep: Keep,
    meter: Meter,
    /// How connections last failed.
    why: String,
    /// Each change so far.
    stretches: Vec<Stretch>,
}

/// From this moment until the next, a port's traffic was like this.
#[derive(Clone)]
pub struct Stretch {
    pub since: Duration,
    pub health: Health,
    /// `None` while all is well.
    pub cause: Option<Cause>,
}

impl Kept {
    fn check(&self, now: Duration) -> Result<(), Violation> {
        let (Keep { probe, downtime, degraded }, loss) = (&self.keep, self.meter.loss(now));
        let is_over = |health, spent: Duration, budget: Duration| {
            spent > budget || budget.is_zero() && self.meter.health() == Some(health)
        };
        let (expected, spent) = if is_over(Health::Down, loss.down, *downtime) {
            (within("a node", *downtime), loss.down)
        } else if let Some(budget) = degraded.filter(|own| is_over(Health::Degraded, loss.degraded, *own)) {
            (within("only targets that answer", budget), loss.degraded)
        } else {
            return Ok(());
        };
        let found =
            if spent.is_zero() { self.why.clone() } else { format!("for {}: {}", Human(spent), self.why) };
        Err(unreached(UNINTERRUPTED, probe, &expected, &found))
    }
}

fn within(what: &str, budget: Duration) -> String {
    if budget.is_zero() {
        format!("{what} at all times")
    } else {
        format!("{what} for all but {}", Human(budget))
    }
}

impl World<'_> {
    pub fn data_path<'a>(&'a self, view: &'a View) -> DataPath<'a> {
        DataPath::new(view, &*self.judges.rules, &*self.cloud.fake, &self.cloud.network)
    }

    /// It takes effect once the connection first works, and with no dead target if that has a budget.
    pub async fn keep(&self, keep: &Keep) -> Result<(), Halt> {
        let look = async || {
            let (delivery, _) = self.observe(&keep.probe).await?;
            Ok(match delivery.health() {
                health @ Health::Degraded if keep.degraded.is_none() => Ok(health),
                Health::Up => Ok(Health::Up),
                _ => Err(unreached(STEP, &keep.probe, "a node", &delivery.why())),
            })
        };
        let mut meter = Meter::default();
        meter.record(Some(self.until(Timing::default(), look).await?), self.clock.elapsed());
        self.memory.borrow_mut().keeps.push(Kept {
            keep: keep.clone(),
            meter,
            why: String::new(),
            stretches: Vec::new(),
        });
        self.keeps_changed.notify_one();
        Ok(())
    }

    /// Time that has passed since the last look counts too.
    pub fn release(&self) -> Result<(), Violation> {
        let (keeps, now) = (std::mem::take(&mut self.memory.borrow_mut().keeps), self.clock.elapsed());
        keeps
            .iter()
            .try_for_each(|kept| kept.check(now).or_else(|violation| self.judges.waivers.excuse(violation)))
    }

    /// Ends every `keep` without a verdict, and returns what each has seen.
    pub fn take_keeps(&self) -> Vec<(Probe, Vec<Stretch>)> {
        let keeps = std::mem::take(&mut self.memory.borrow_mut().keeps);
        keeps.into_iter().map(|kept| (kept.keep.probe, kept.stretches)).collect()
    }

    fn cause_of_loss(&self, probe: &Probe) -> Option<Cause> {
        let service = self.journal.view(|view| view.services.get(&probe.service).cloned())?;
        Some(self.cluster.pods.lock().cause_of_loss(&service, service.spec_of(probe.port)?))
    }

    /// Looks at each change, and returns the first violation that is not waived.
    pub async fn watch_traffic(&self) -> Violation {
        loop {
            let (changed, now) = (self.journal.changed(), self.clock.elapsed());
            let step_may_show = now < self.memory.borrow().edited_until;
            let standing = self.journal.view(|view| {
                self.judges.traffic.borrow_mut().look(&self.data_path(view), now, step_may_show)
            });
            let news = std::mem::take(&mut self.judges.traffic.borrow_mut().news);
            news.into_iter().for_each(|event| self.journal.record(event));
            let modelled = |probe: &Probe| self.packets.is_none().then(|| self.follow(probe));
            let mut violations = self.measure_keeps(now, modelled).into_iter().chain(standing);
            if let Some(violation) =
                violations.find_map(|violation| self.judges.waivers.excuse(violation).err())
            {
                return violation;
            }
            let next_tick = (!self.memory.borrow().keeps.is_empty()).then(|| Instant::now() + self.pace.tick);
            let next_look = self.judges.traffic.borrow().next_look().into_iter().chain(next_tick).min();
            tokio::select! { biased;
                () = changed => {}
                () = self.keeps_changed.notified() => {}
                Some(()) = OptionFuture::from(next_look.map(sleep_until)) => {}
            }
        }
    }

    pub(super) fn kept_probes(&self) -> Vec<Probe> {
        self.memory.borrow().keeps.iter().map(|kept| kept.keep.probe.clone()).collect()
    }

    /// Records what was `found`, where anything was. A `keep` that is broken ends.
    pub(super) fn measure_keeps(
        &self,
        now: Duration,
        found: impl Fn(&Probe) -> Option<Delivery>,
    ) -> Vec<Violation> {
        let (mut keeps, mut violations) = (std::mem::take(&mut self.memory.borrow_mut().keeps), Vec::new());
        keeps.retain_mut(|kept| {
            let Some(delivery) = found(&kept.keep.probe) else { return true };
            let (health, mut cause) = (delivery.health(), None);
            kept.meter.record(Some(health), now);
            if health != Health::Up {
                (kept.why, cause) = (delivery.why(), self.cause_of_loss(&kept.keep.probe));
            }
            if kept.stretches.last().is_none_or(|last| (last.health, &last.cause) != (health, &cause)) {
                kept.stretches.push(Stretch { since: now, health, cause });
            }
            kept.check(now).map_err(|violation| violations.push(violation)).is_ok()
        });
        self.memory.borrow_mut().keeps = keeps;
        violations
    }
}
