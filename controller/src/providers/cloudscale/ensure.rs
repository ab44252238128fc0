//! One pass over a Service that wants a load balancer.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::api::Collection;
use super::children::Built;
use super::custody::{Balancers, Custody, Holder, is_published};
use super::memory::{Known, Memory};
use super::plan::Children;
use super::provider::Cloudscale;
use super::settings::{Settings, keys, quote};
use super::targets::Selection;
use super::wire::Balancer;
use crate::runtime::moment::Moment;
use crate::runtime::shared::Snapshot;
use crate::service::{Failure, Pass, Progress, Service};

/// New Services share a list of up to this age. Nothing but our own writes can have put their UID in it.
const FIRST_LOOK_AGE: Duration = Duration::from_secs(1);
/// How long a delete that an earlier leader sent for an orphan may still land. Nothing records such a delete, as an
/// orphan has no Service to note it on.
const STRAY_DELETE_AGE: Duration = Duration::from_secs(90);
/// Provisioning and deletes normally take less.
pub const OVERDUE: Duration = Duration::from_secs(120);

impl Cloudscale<'_> {
    pub async fn converge(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<Progress, Failure> {
        let settings = match Settings::parse(&pass.service) {
            Ok(settings) => settings,
            Err(invalid) => return self.refuse(pass, memory, invalid.into()).await,
        };
        let all = self.look(pass, &settings, memory).await?;
        if let Err(refusal) = self.check_named(&pass.service, &settings, &all) {
            return self.refuse(pass, memory, refusal).await;
        }
        let (keeper, surplus) = self.custody.choose(&pass.service, &all);
        if surplus.is_empty() {
            pass.annotate(&[(keys::RETIRED, None)]).await?;
        }
        let Some(balancer) = keeper else {
            pass.withdraw().await?;
            return match surplus.is_empty() {
                true => self.create(pass, &settings, memory).await,
                false => self.retire(pass, &surplus, all.began, memory).await,
            };
        };
        if let Err(refusal) = check_zone(&pass.service, &settings, &balancer, &surplus) {
            return self.refuse(pass, memory, refusal).await;
        }
        if !Custody::is_marked_for(&balancer, &pass.service) {
            self.custody.claim(balancer.uuid, &pass.service);
        }
        let safe_to_inherit = self.started.instant() + STRAY_DELETE_AGE;
        if Custody::is_tagged_for_another(&balancer, &pass.service) && Instant::now() < safe_to_inherit {
            return Ok(Progress::Waiting(safe_to_inherit));
        }
        record(pass, &balancer).await?;
        settings.unmet_by(&pass.service, &balancer).iter().for_each(|unmet| pass.warn_that(unmet));
        if balancer.is_changing() {
            return Ok(self.await_change(pass, &balancer, all.began, memory));
        }
        self.relabel(pass, &settings, &balancer, memory).await?;
        let moving = Custody::is_moving(&pass.service, &balancer, &surplus);
        let refusal = match self.converge_children(pass, &settings, &balancer, moving, memory).await? {
            Built::Done(refusal) => refusal,
            Built::NotYet(progress) => return Ok(progress),
        };
        self.assign_floating_ips(pass, &settings, &balancer, memory).await?;
        pass.publish(&settings.ingress(&balancer, self.kubernetes_version().await?)).await?;
        let progress = self.retire(pass, &surplus, all.began, memory).await?;
        // As a failure, a refused member is tried again with backoff.
        refusal.map_or(Ok(progress), Err)
    }

    /// An invalid Service keeps what serves it, but does not go on paying for a spare or showing a lost address.
    async fn refuse(
        &self,
        pass: &mut Pass<'_>,
        memory: &mut Memory,
        refusal: Failure,
    ) -> Result<Progress, Failure> {
        // The next resync tries again, and the Service's owner needs to hear of the refusal above all.
        if let Err(error) = self.remove_spares(pass, memory).await {
            tracing::warn!(service = %pass.service.metadata, %error, "could not remove spare load balancers");
        }
        Err(refusal)
    }

    /// The load balancers, fresh enough to decide on. The cached Services are then fresh enough as well.
    async fn look(
        &self,
        pass: &mut Pass<'_>,
        settings: &Settings,
        memory: &Memory,
    ) -> Result<Arc<Snapshot<Balancers>>, Failure> {
        let Some(named) = settings.uuid else {
            let since = pass.since.min(Moment::ago(FIRST_LOOK_AGE)).max(pass.resynced);
            return Ok(self.inventory.balancers(memory.balancers.or_later(since)).await?);
        };
        let since = memory.balancers.or_later(pass.since);
        let all = self.inventory.balancers(since).await?;
        if all.get(named).is_some_and(|balancer| Custody::is_marked_for(balancer, &pass.service)) {
            return Ok(all);
        }
        let all = self.inventory.balancers(since.max(pass.touched)).await?;
        if all.get(named).is_some() && self.check_named(&pass.service, settings, &all).is_ok() {
            // An adoption rests on what other Services do not say.
            self.services.cache.refresh(all.began).await.map_err(Failure::Cluster)?;
            pass.confirm().await?;
        }
        Ok(all)
    }

    /// Refuses a `uuid` annotation that names someone else's load balancer.
    pub fn check_named(
        &self,
        service: &Service,
        settings: &Settings,
        all: &Balancers,
    ) -> Result<(), Failure> {
        let Some(named) = settings.uuid.and_then(|id| all.get(id)) else { return Ok(()) };
        let whose = match self.custody.holder(named) {
            Holder::Service(holder) if holder.metadata.uid != service.metadata.uid => {
                format!("Service {}", holder.metadata)
            }
            Holder::Elsewhere => "another cluster or load balancer class".into(),
            Holder::Service(_) | Holder::Nobody => return Ok(()),
        };
        let annotation = quote(service, keys::UUID).unwrap_or_default();
        Err(Failure::Refused(format!("{annotation} names a load balancer that belongs to {whose}")))
    }

    async fn create(
        &self,
        pass: &mut Pass<'_>,
        settings: &Settings,
        memory: &mut Memory,
    ) -> Result<Progress, Failure> {
        let (service, nodes) = (pass.service.clone(), pass.nodes.clone());
        let servers = self.inventory.servers(nodes.changed.max(pass.resynced)).await?;
        let selection = Selection::new(&service, settings, &nodes.nodes, &servers);
        selection.no_match().into_iter().for_each(|warning| pass.warn(warning));
        let zone = selection.zone().map_err(Failure::Refused)?;
        if let Some(obstacle) = self.obstacle_to_floating_ips(&service, settings, pass.since).await? {
            return Err(Failure::Refused(obstacle.wait_out(pass)));
        }
        let mut body = json!({
            "name": settings.name,
            "flavor": settings.flavor,
            "zone": zone,
            "tags": self.custody.tags(&service.metadata.uid, &BTreeMap::new())?,
        });
        if !settings.vips.is_empty() {
            body["vip_addresses"] = json!(settings.vips);
        }
        pass.confirm().await?;
        pass.announce();
        let created = self.inventory.api.create::<Balancer>(Collection::Balancers, &body).await;
        memory.wrote_balancer();
        let balancer = match created {
            Err(error) if error.is_refusal() => return Err(refused_creation(&service, &error)),
            other => other?,
        };
        tracing::info!(service = %service.metadata, uuid = %balancer.uuid, "created the load balancer");
        let created = Moment::now();
        memory.known = Some(Known { balancer: balancer.uuid, read: created, children: Children::default() });
        record(pass, &balancer).await?;
        Ok(memory.await_balancers(created, self.context.resync_period))
    }

    pub fn await_change(
        &self,
        pass: &mut Pass<'_>,
        balancer: &Balancer,
        seen: Moment,
        memory: &mut Memory,
    ) -> Progress {
        if memory.waited() >= OVERDUE {
            let (id, minutes) = (balancer.uuid, OVERDUE.as_secs() / 60);
            pass.warn_that(&format!(
                "load balancer {id} is still changing after more than {minutes} minutes"
            ));
        }
        memory.await_balancers(seen, self.context.resync_period)
    }

    async fn relabel(
        &self,
        pass: &mut Pass<'_>,
        settings: &Settings,
        balancer: &Balancer,
        memory: &mut Memory,
    ) -> Result<(), Failure> {
        for (attribute, value) in self.relabelling(&pass.service, settings, balancer)? {
            pass.announce();
            let patched =
                self.inventory.api.patch(Collection::Balancers, balancer.uuid, attribute, &value).await;
            memory.wrote_balancer();
            match patched {
                Err(error) if error.is_refusal() && attribute == "name" => {
                    let asked = quote(&pass.service, keys::NAME).unwrap_or_else(|| "the default name".into());
                    pass.warn_that(&format!("{asked} cannot apply: {error}"));
                }
                other => other?,
            }
        }
        Ok(())
    }

    /// The patches to the load balancer itself. Tags come first: its old name may be all that marks it as ours.
    pub fn relabelling(
        &self,
        service: &Service,
        settings: &Settings,
        balancer: &Balancer,
    ) -> Result<Vec<(&'static str, Value)>, Failure> {
        let tags = self.custody.tags(&service.metadata.uid, &balancer.tags)?;
        let tags = (tags != balancer.tags).then(|| ("tags", json!(tags)));
        let name = (settings.name != balancer.name).then(|| ("name", json!(settings.name)));
        Ok(tags.into_iter().chain(name).collect())
    }
}

/// Refuses to give up the published load balancer for one outside the Service's zone, where it may have no Nodes.
pub fn check_zone(
    service: &Service,
    settings: &Settings,
    keeper: &Balancer,
    surplus: &[Arc<Balancer>],
) -> Result<(), Failure> {
    let zone = &keeper.zone.slug;
    let leaves = !is_published(keeper, service) && surplus.iter().any(|one| is_published(one, service));
    if !leaves || settings.zone.as_ref().is_none_or(|wanted| wanted == zone) {
        return Ok(());
    }
    let [named, wanted] = [keys::UUID, keys::ZONE].map(|key| quote(service, key).unwrap_or_default());
    Err(Failure::Refused(format!("{named} names a load balancer in zone {zone}, which contradicts {wanted}")))
}

/// Writes the load balancer's UUID to the Service, and its zone unless the Service has one.
async fn record(pass: &mut Pass<'_>, balancer: &Balancer) -> Result<(), Failure> {
    let service = pass.service.clone();
    let zone = service.metadata.annotation(keys::ZONE).unwrap_or(&balancer.zone.slug);
    pass.annotate(&[(keys::UUID, Some(&balancer.uuid.to_string())), (keys::ZONE, Some(zone))]).await
}

fn refused_creation(service: &Service, error: &super::api::Error) -> Failure {
    let suspects = [keys::FLAVOR, keys::ZONE, keys::VIP_ADDRESSES, keys::NAME].map(|key| quote(service, key));
    let given: String = suspects.into_iter().flatten().map(|annotation| format!(", {annotation}")).collect();
    Failure::Refused(format!("the load balancer was refused{given}: {error}"))
}
