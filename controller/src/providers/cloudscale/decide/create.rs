//! A Service that has no load balancer to serve from.

use std::time::Duration;

use serde_json::json;

use super::Decision;
use super::targets::Selection;
use crate::providers::cloudscale::action::Action;
use crate::providers::cloudscale::desired::{keys, quote};
use crate::providers::cloudscale::observed::Serving;
use crate::providers::cloudscale::state::Creation;
use crate::service::{Next, Service};

/// How long the API may work on a create. Each copy is billed, so none is sent meanwhile.
const CREATE_MAX: Duration = Duration::from_secs(120);
/// How long lists must agree that a published load balancer is gone, if its id is on no record.
const ABSENCE_MIN: Duration = Duration::from_secs(30);

impl Decision<'_> {
    pub(super) fn create(&mut self, service: &Service, serving: &Serving) -> Next {
        let (desired, observed, settings) = (self.desired, self.observed, &serving.settings);
        let is_unproven = observed.missing.is_empty() && observed.surplus.is_empty();
        match &serving.obstacle {
            Some(obstacle) if obstacle.named.is_published_by(service) => {}
            _ if service.ingress().is_empty() => {}
            _ if is_unproven && desired.waited < ABSENCE_MIN.min(desired.resync_period) => {
                return self.await_list();
            }
            _ => self.plan.publish(service, Vec::new()),
        }
        if !observed.surplus.is_empty() {
            return self.retire(service);
        }
        let obstacle = serving.obstacle.as_ref().and_then(|obstacle| obstacle.why.clone());
        if let Some(why) = settings.invalid.first().map(ToString::to_string).or(obstacle) {
            return Next::Refuse(why);
        }
        if let Creation::Unanswered(sent) = self.state.creation
            && desired.now < sent + CREATE_MAX.min(desired.resync_period * 2)
        {
            return self.await_list();
        }
        let selection = Selection::new(service, settings, &desired.nodes, &serving.servers);
        self.plan.warnings.extend(selection.lack_of_nodes());
        let zone = match selection.zone() {
            Ok(zone) => zone,
            Err(why) => return Next::Refuse(why),
        };
        if let Some(why) = self.obstacle_to_floating_ips(service, serving) {
            return Next::Refuse(why);
        }
        let tags = observed.installation.tags(service, None);
        let mut body = json!({"name": settings.name, "flavor": settings.flavor, "zone": zone, "tags": tags});
        if !settings.vips.is_empty() {
            body["vip_addresses"] = json!(settings.vips);
        }
        let action = Action::CreateBalancer(body);
        if let Some(refusal) = desired.refusal(&action) {
            let suspects =
                [keys::FLAVOR, keys::ZONE, keys::VIP_ADDRESSES, keys::NAME].map(|key| quote(service, key));
            let given: Vec<_> = suspects.into_iter().flatten().collect();
            let hint = if given.is_empty() { String::new() } else { format!(" (with {})", given.join(", ")) };
            return Next::Refuse(format!("{refusal}{hint}"));
        }
        self.plan.act(action);
        Next::Again
    }
}
