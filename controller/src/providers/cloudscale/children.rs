//! Reading a load balancer's pools, members, monitors and listeners, and applying a plan to them.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::{try_join_all, try_join3};
use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use super::action::Action;
use super::api::{Collection, Error};
use super::ensure::OVERDUE;
use super::memory::{Known, Memory};
use super::plan::{Backend, Children, Situation};
use super::provider::Cloudscale;
use super::settings::Settings;
use super::targets::{Selection, Targets};
use super::wire::{Balancer, Member, Pool};
use crate::runtime::moment::Moment;
use crate::service::{Failure, Pass, Progress};

/// How long an old pool or member stays at least, while its successor has not passed a health check.
const PATIENCE_MIN: Duration = Duration::from_secs(30);
/// What is still listed this long after its delete is deleted again.
pub const LINGER_MAX: Duration = Duration::from_secs(60);

pub enum Built {
    /// All that can be. The failure says which members the API has refused.
    Done(Option<Failure>),
    NotYet(Progress),
}

impl Cloudscale<'_> {
    /// While the Service is `moving` here from another load balancer, it is not done before traffic can follow.
    pub async fn converge_children(
        &self,
        pass: &mut Pass<'_>,
        settings: &Settings,
        balancer: &Balancer,
        moving: bool,
        memory: &mut Memory,
    ) -> Result<Built, Failure> {
        let servers = self.inventory.servers(pass.nodes.changed.max(pass.resynced)).await?;
        let selection = Selection::new(&pass.service, settings, &pass.nodes.nodes, &servers);
        let (targets, warnings) = selection.targets(&balancer.zone.slug);
        warnings.into_iter().for_each(|warning| pass.warn(warning));
        // It is put back only if every write succeeds and shows in it.
        let mut known = match memory.known.take() {
            Some(known) if known.balancer == balancer.uuid && known.read > pass.since => known,
            _ => self.read_children(balancer.uuid, memory.children.or_later(pass.since), memory).await?,
        };
        warn_of_lingering(pass, &known.children, memory);
        let mut plan = self.situation(settings, &targets, &known, memory).plan();
        plan.warnings.iter().for_each(|warning| pass.warn_that(warning));
        let patches = plan.actions.iter().any(|action| matches!(action, Action::Patch(..)));
        let refusal = self.apply_all(pass, plan.actions, &mut known, memory).await?;
        if let Some(refusal) = &refusal {
            pass.warn_that(&refusal.to_string());
            // The deletes were left out, as they counted on those members.
            plan = Situation { refused: true, ..self.situation(settings, &targets, &known, memory) }.plan();
            plan.actions.retain(|action| matches!(action, Action::Delete(_)));
            self.apply_all(pass, plan.actions, &mut known, memory).await?;
        }
        let now = self.situation(settings, &targets, &known, memory);
        if plan.waiting || moving && now.awaits_probes() {
            return Ok(Built::NotYet(memory.await_children(self.context.resync_period)));
        }
        let cannot_move = moving && now.has_empty_pool();
        let Some(refusal) = refusal else {
            memory.known = (!patches).then_some(known);
            return Ok(Built::Done(None));
        };
        memory.stop_waiting();
        // The load balancer itself may be gone.
        memory.balancers.advance(Moment::now());
        if cannot_move { Err(refusal) } else { Ok(Built::Done(Some(refusal))) }
    }

    fn situation<'s>(
        &self,
        settings: &'s Settings,
        targets: &'s Targets,
        known: &'s Known,
        memory: &'s Memory,
    ) -> Situation<'s> {
        let monitor = &settings.monitor;
        let first_verdict = Duration::from_secs(monitor.delay_s.saturating_mul(monitor.up_threshold + 1));
        let patient = memory.waited() < PATIENCE_MIN.max(first_verdict).min(self.context.resync_period * 4);
        let (children, deleted) = (&known.children, &memory.deleted);
        Situation { settings, targets, children, deleted, patient, refused: false }
    }

    pub async fn read_children(
        &self,
        balancer: Uuid,
        since: Moment,
        memory: &mut Memory,
    ) -> Result<Known, Error> {
        let (inventory, read) = (self.inventory, Moment::now());
        let lists = try_join3(inventory.pools(since), inventory.listeners(since), inventory.monitors(since));
        let (pools, listeners, monitors) = Box::pin(lists).await?;
        memory.deleted.retain(|_, deleted| deleted.elapsed() < LINGER_MAX);
        let pools = pools.of(balancer);
        let members = pools.iter().map(|pool| self.read_members(pool.uuid, memory));
        let members = try_join_all(members.collect::<Vec<_>>()).await?;
        let backend = |(pool, members): (&Pool, _)| Backend {
            pool: pool.clone(),
            members,
            monitor: monitors.of(pool.uuid).first().cloned(),
        };
        let parents = pools.iter().map(|pool| pool.uuid).chain([balancer]);
        let children = Children {
            backends: pools.iter().zip(members).map(backend).collect(),
            listeners: parents.flat_map(|parent| listeners.of(parent)).cloned().collect(),
        };
        Ok(Known { balancer, read, children })
    }

    async fn read_members(&self, pool: Uuid, memory: &Memory) -> Result<Vec<Member>, Error> {
        match memory.deleted.contains_key(&pool) {
            true => Ok(Vec::new()),
            false => self.inventory.api.list(Collection::Members(pool)).await,
        }
    }

    /// One write at a time, as the API takes no more for one load balancer. A member that it refuses is skipped,
    /// and so is every delete after it. The first such refusal is returned.
    async fn apply_all(
        &self,
        pass: &mut Pass<'_>,
        actions: Vec<Action>,
        known: &mut Known,
        memory: &mut Memory,
    ) -> Result<Option<Failure>, Failure> {
        let mut refusal = None;
        for action in actions {
            if refusal.is_some() && matches!(action, Action::Delete(_)) {
                continue;
            }
            pass.check_current()?;
            pass.announce();
            let (label, is_patch) = (action.to_string(), matches!(action, Action::Patch(..)));
            let is_member = matches!(action, Action::CreateMember(..));
            let failure = |error| Failure::Provider(format!("could not {label}: {error}").into());
            let applied = self.apply(action, known, memory).await;
            memory.children.advance(Moment::now());
            match applied {
                Ok(()) => {
                    tracing::info!(service = %pass.service.metadata, "{label}");
                    memory.stop_waiting();
                }
                // Nothing later depends on a patch.
                Err(error) if is_patch && error.is_refusal() => {
                    pass.warn_that(&format!("could not {label}: {error}"))
                }
                Err(error) if is_member && error.is_refusal() => {
                    refusal.get_or_insert_with(|| failure(error));
                }
                Err(error) => {
                    // The load balancer itself may be gone.
                    memory.balancers.advance(Moment::now());
                    return Err(failure(error));
                }
            }
        }
        Ok(refusal)
    }

    async fn apply(&self, action: Action, known: &mut Known, memory: &mut Memory) -> Result<(), Error> {
        let (api, children) = (&self.inventory.api, &mut known.children);
        match action {
            Action::CreatePool(body) => {
                let pool =
                    api.create(Collection::Pools, &under("load_balancer", known.balancer, body)).await?;
                children.backends.push(Backend { pool, members: Vec::new(), monitor: None });
            }
            Action::CreateMember(pool, member) => {
                if let Some(backend) = children.backend(pool) {
                    let collection = Collection::Members(backend.pool.uuid);
                    backend.members.push(api.create(collection, &json!(member)).await?);
                }
            }
            Action::CreateMonitor(pool, body) => {
                if let Some(backend) = children.backend(pool) {
                    let body = under("pool", backend.pool.uuid, body);
                    backend.monitor = Some(api.create(Collection::Monitors, &body).await?);
                }
            }
            Action::CreateListener(pool, body) => {
                if let Some(pool) = children.backend(pool).map(|backend| backend.pool.uuid) {
                    children
                        .listeners
                        .push(api.create(Collection::Listeners, &under("pool", pool, body)).await?);
                }
            }
            Action::Patch(subject, attribute, value) => {
                api.patch(subject.collection, subject.id, attribute, &value).await?;
            }
            Action::Delete(subject) => {
                api.delete(subject.collection, subject.id).await?;
                memory.deleted.insert(subject.id, Instant::now());
                memory.lingering.entry(subject.id).or_insert_with(|| (Instant::now(), subject.to_string()));
            }
        }
        Ok(())
    }
}

fn warn_of_lingering(pass: &mut Pass<'_>, children: &Children, memory: &mut Memory) {
    if memory.lingering.is_empty() {
        return;
    }
    let listed: BTreeSet<_> = children.ids().collect();
    memory.lingering.retain(|id, _| listed.contains(id));
    if let Some((_, what)) = memory.lingering.values().min().filter(|(since, _)| since.elapsed() >= OVERDUE) {
        let minutes = OVERDUE.as_secs() / 60;
        pass.warn_that(&format!("{what} is still listed more than {minutes} minutes after its delete"));
    }
}

fn under(field: &str, parent: Uuid, mut body: Value) -> Value {
    body[field] = json!(parent);
    body
}
