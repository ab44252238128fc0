//! A Service that wants a load balancer: adopting it, building it, and publishing it.

use std::borrow::Cow;
use std::time::Duration;

use super::children::Situation;
use super::targets::Selection;
use super::{Decision, OVERDUE};
use crate::providers::cloudscale::action::Action;
use crate::providers::cloudscale::desired::{keys, quote, retired_balancers};
use crate::providers::cloudscale::observed::Serving;
use crate::providers::cloudscale::state::Children;
use crate::providers::cloudscale::wire::Balancer;
use crate::service::{Next, Service, Step};

/// How long a delete that an earlier leader sent for an orphan may still land. Nothing records such a delete, as an
/// orphan has no Service to note it on.
const STRAY_DELETE_AGE: Duration = Duration::from_secs(90);
/// How long an old pool or member stays at least, while its successor has not passed a health check.
const PATIENCE_MIN: Duration = Duration::from_secs(30);

impl Decision<'_> {
    pub(super) fn serve(&mut self, service: &Service, serving: &Serving) -> Next {
        serving.settings.invalid.iter().for_each(|invalid| self.plan.warn(&invalid.to_string()));
        if let Some(obstacle) = &serving.obstacle {
            obstacle.why.iter().for_each(|why| self.plan.warn(why));
            self.plan.awaited.extend(obstacle.holder.clone());
        }
        if self.observed.surplus.is_empty() {
            self.plan.annotate(service, &[(keys::RETIRED, None)]);
        }
        let Some(primary) = &serving.primary else { return self.create(service, serving) };
        if !primary.is_marked_for(service) {
            let safe = serving.leading_since + STRAY_DELETE_AGE;
            if primary.is_tagged() && self.desired.now < safe {
                return Next::Wait(safe);
            }
            self.plan.needs_all_services = true;
        }
        self.record(service, serving, primary);
        serving.settings.unmet_by(service, primary).iter().for_each(|unmet| self.plan.warn(unmet));
        let known = self.state.known.as_ref().filter(|known| known.balancer == primary.uuid);
        let Some(known) = known.filter(|_| !primary.is_changing()) else { return self.await_change(primary) };
        serving
            .settings
            .idle(service, primary, serving.kubernetes)
            .iter()
            .for_each(|why| self.plan.warn(why));
        self.relabel(service, serving, primary);
        if let Some(next) = self.build(service, serving, primary, &known.children) {
            return next;
        }
        self.assign_floating_ips(service, serving, primary);
        self.plan.publish(service, serving.settings.ingress(service, primary, serving.kubernetes));
        self.retire(service)
    }

    /// Writes the load balancer's UUID to the Service, and its zone unless the user has chosen one.
    fn record(&mut self, service: &Service, serving: &Serving, primary: &Balancer) {
        let (id, zone) = (primary.uuid.to_string(), Some(primary.zone.slug.as_str()));
        let mut annotations = Vec::new();
        if serving.obstacle.is_none() && !serving.settings.is_invalid(keys::UUID) {
            annotations.push((keys::UUID, Some(id.as_str())));
        }
        if serving.settings.is_zone_defaulted || serving.settings.zone.is_none() {
            annotations.extend([(keys::ZONE, zone), (keys::DEFAULTED_ZONE, zone)]);
        }
        self.plan.annotate(service, &annotations);
    }

    /// Tags come first: the old name may be all that marks the load balancer as ours.
    fn relabel(&mut self, service: &Service, serving: &Serving, primary: &Balancer) {
        let (id, tags) = (primary.uuid, self.observed.installation.tags(service, Some(primary)));
        let mut is_tagged = true;
        if !primary.is_marked_for(service) && !primary.is_published_by(service) {
            self.plan.act(Action::Adopt(id, tags));
        } else if tags != primary.tags {
            let action = Action::Tag(id, tags);
            is_tagged = self.desired.refusal(&action).is_none();
            self.act_unless_refused(action);
        }
        let asked = quote(service, keys::NAME);
        let keeps_name =
            serving.settings.is_invalid(keys::NAME) || asked.is_none() && primary.is_lent(Some(service));
        if is_tagged && !keeps_name && serving.settings.name != primary.name {
            let action = Action::Rename(id, serving.settings.name.clone());
            match (self.desired.refusal(&action), asked) {
                (Some(refusal), Some(asked)) => self.plan.warn(&format!("{asked} cannot apply: {refusal}")),
                _ => self.act_unless_refused(action),
            }
        }
    }

    /// Plans the pools and listeners. Returns what is to follow, unless the address can be published.
    fn build(
        &mut self,
        service: &Service,
        serving: &Serving,
        primary: &Balancer,
        children: &Children,
    ) -> Option<Next> {
        let desired = self.desired;
        let mut settings = match serving.settings.invalid.is_empty() {
            true => Cow::Borrowed(&serving.settings),
            false => Cow::Owned(serving.settings.inheriting(service, children)),
        };
        let (closure, cidrs) = (settings.reason_to_close(service, primary), settings.cidrs_for(primary));
        if closure.is_none() && cidrs != settings.listener.allowed_cidrs {
            settings.to_mut().listener.allowed_cidrs = cidrs;
        }
        let selection = Selection::new(service, &settings, &desired.nodes, &serving.servers);
        let (targets, warnings) = selection.targets(&primary.zone.slug, children);
        self.plan.warnings.extend(warnings);
        self.warn_of_lingering();
        closure.iter().for_each(|why| self.plan.warn(&format!("the ports are closed: {why}")));
        let monitor = &settings.monitor;
        let first_verdict = Duration::from_secs(monitor.delay_s.saturating_mul(monitor.up_threshold + 1));
        let situation = Situation {
            settings: &settings,
            targets: &targets,
            children,
            deleted: &self.state.deleted,
            patient: desired.waited < PATIENCE_MIN.max(first_verdict).min(desired.resync_period * 4),
            closed: closure.is_some(),
            is_refused: &|action| desired.refusal(action).is_some(),
        };
        let changes = situation.plan();
        // A Service that moves here from another load balancer stays there until traffic can follow.
        let is_moving = self.is_moving(service, primary);
        let is_early = is_moving && (!changes.actions.is_empty() || situation.awaits_probes());
        self.plan.steps.extend(changes.actions.into_iter().map(Step::Act));
        match changes.waiting || is_early {
            true => Some(Next::Wait(desired.next_poll(desired.now))),
            false => (is_moving && changes.has_dead_port).then_some(Next::Done),
        }
    }

    fn is_moving(&self, service: &Service, primary: &Balancer) -> bool {
        let retired = retired_balancers(service);
        !service.ingress().is_empty()
            && !primary.is_published_by(service)
            && self.observed.surplus.iter().any(|one| !retired.contains(&one.balancer.uuid))
    }

    fn warn_of_lingering(&mut self) {
        let Some((known, (deleted, what))) =
            self.state.known.as_ref().zip(self.state.lingering.values().min())
        else {
            return;
        };
        if known.read.instant() >= *deleted + OVERDUE {
            let minutes = OVERDUE.as_secs() / 60;
            self.plan.warn(&format!("{what} is still listed more than {minutes} minutes after its delete"));
        }
    }
}
