//! What a pass would do, in words.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::custody::Balancers;
use super::ensure::check_zone;
use super::floating::Standing;
use super::memory::Memory;
use super::plan::{Children, Situation};
use super::provider::Cloudscale;
use super::settings::Settings;
use super::targets::Selection;
use super::wire::Balancer;
use crate::runtime::moment::Moment;
use crate::service::{Candidates, Failure, Service};

impl Cloudscale<'_> {
    pub async fn describe(
        &self,
        uid: &str,
        nodes: Option<&Candidates>,
        since: Moment,
    ) -> Result<Vec<String>, Failure> {
        let all = self.inventory.balancers(since).await?;
        match (self.services.cache.get(uid).filter(|service| self.services.scope.covers(service)), nodes) {
            (Some(service), Some(nodes)) => self.describe_wanted(&service, nodes, &all, since).await,
            (Some(service), None) => Ok(deletions(&self.custody.held_by(&service, &all))),
            (None, _) => Ok(deletions(&self.custody.left_by(uid, &all))),
        }
    }

    async fn describe_wanted(
        &self,
        service: &Service,
        nodes: &Candidates,
        all: &Balancers,
        since: Moment,
    ) -> Result<Vec<String>, Failure> {
        let settings = Settings::parse(service)?;
        self.check_named(service, &settings, all)?;
        let (keeper, surplus) = self.custody.choose(service, all);
        keeper.iter().try_for_each(|keeper| check_zone(service, &settings, keeper, &surplus))?;
        let servers = self.inventory.servers(since).await?;
        let selection = Selection::new(service, &settings, &nodes.nodes, &servers);
        let (mut steps, zone, children) = match &keeper {
            Some(balancer) => {
                let known = self.read_children(balancer.uuid, since, &mut Memory::default()).await?;
                let steps = self.describe_balancer(service, &settings, balancer).await?;
                (steps, balancer.zone.slug.as_str(), known.children)
            }
            None => {
                let zone = selection.zone().map_err(Failure::Refused)?;
                if let Some(obstacle) = self.obstacle_to_floating_ips(service, &settings, since).await? {
                    return Err(Failure::Refused(obstacle.why));
                }
                (vec![format!("create load balancer {} in {zone}", settings.name)], zone, Children::default())
            }
        };
        let (targets, warnings) = selection.targets(zone);
        let deleted = &BTreeMap::new();
        let plan = Situation {
            settings: &settings,
            targets: &targets,
            children: &children,
            deleted,
            patient: false,
            refused: false,
        }
        .plan();
        steps.extend(plan.actions.iter().map(ToString::to_string));
        steps.extend(
            plan.waiting
                .then(|| "then replace what was deleted, and any outdated member that remains".into()),
        );
        for ip in &settings.floating_ips {
            match self.standing(*ip, service, keeper.as_ref().map(|balancer| balancer.uuid), since).await? {
                Standing::Assigned => {}
                Standing::Free => steps.push(format!("assign floating IP {ip}")),
                Standing::Unavailable(obstacle) => steps.push(warning(&obstacle.why)),
            }
        }
        steps.extend(deletions(&surplus));
        steps.extend(warnings.iter().map(|event| warning(event.message())));
        steps.extend(plan.warnings.iter().map(|message| warning(message)));
        Ok(steps)
    }

    async fn describe_balancer(
        &self,
        service: &Service,
        settings: &Settings,
        balancer: &Balancer,
    ) -> Result<Vec<String>, Failure> {
        let ingress = settings.ingress(balancer, self.kubernetes_version().await?);
        let patches = self.relabelling(service, settings, balancer)?.into_iter();
        let mut steps: Vec<_> = patches
            .map(|(key, value)| format!("set {key} of load balancer {} to {value}", balancer.uuid))
            .collect();
        steps.extend(
            (!service.shows(&ingress)).then(|| format!("set the status to {}", serde_json::json!(ingress))),
        );
        steps.extend(settings.unmet_by(service, balancer).iter().map(|unmet| warning(unmet)));
        Ok(steps)
    }
}

fn deletions(balancers: &[Arc<Balancer>]) -> Vec<String> {
    balancers
        .iter()
        .map(|balancer| format!("delete load balancer {} ({})", balancer.uuid, balancer.name))
        .collect()
}

fn warning(message: &str) -> String {
    format!("warn: {message}")
}
