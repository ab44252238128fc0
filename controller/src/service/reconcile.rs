//! The executor: one attempt at one Service. It takes the steps of each plan, and guards those that cannot be undone.
//! Every write to the Service applies only to the version that the plan was made from.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::annotations::Rewrites;
use super::operation::{COMPONENT, Operation};
use super::planner::Planner;
use super::{Action, Desired, Failure, Goal, Ingress, LastStatus, LoadBalancers, Next, Progress, Risk};
use super::{SYNC_FAILED, Service, Step};
use crate::runtime::cluster::Part;
use crate::runtime::events::Event;

/// More plans in a row than this mean that they get nowhere.
const ROUNDS_MAX: usize = 16;
/// One cause can have a member refused for each Node and port.
const REFUSALS_TOLD: usize = 3;

type Annotations = Vec<(&'static str, Option<String>)>;

/// What the reconciles of one Service leave for the next.
#[derive(Default)]
pub(super) struct Record<S> {
    state: S,
    /// The operation whose start has been told, and whose end has not.
    pub operation: Option<Operation>,
    last_status: LastStatus,
    /// What the status showed when it was last emptied.
    withdrawn: Vec<Ingress>,
    rewrites: Rewrites,
    /// Since when plans have waited with nothing to do.
    idle_since: Option<Instant>,
}

pub(super) struct Reconcile<'a, P: LoadBalancers> {
    planner: &'a Planner<'a, P>,
    record: &'a mut Record<P::State>,
    operation: Operation,
    pub desired: Desired,
    pub warnings: BTreeSet<Event>,
    /// The Services that hold something which this one asks for, as the plans saw them.
    pub awaited: Vec<Arc<Service>>,
    /// Whether the API server has confirmed the Service during this reconcile.
    confirmed: bool,
    /// Whether this reconcile may restore annotations that someone has removed.
    has_turn: bool,
    /// Why a write to the Service was not made.
    unwritten: Option<Failure>,
    /// As the last plan said.
    shares_status: bool,
}

/// What became of the steps of one plan.
#[derive(Default)]
struct Round {
    acted: bool,
    refused: bool,
    /// The actions that were refused, or skipped for want of another.
    undone: BTreeSet<String>,
    /// Whether an action was refused for the first time, which the plan could not know.
    surprised: bool,
    cut_short: bool,
}

impl<'a, P: LoadBalancers> Reconcile<'a, P> {
    pub fn new(
        planner: &'a Planner<'a, P>,
        record: &'a mut Record<P::State>,
        operation: Operation,
        desired: Desired,
    ) -> Self {
        let (warnings, awaited, confirmed, has_turn, unwritten, shares_status) = Default::default();
        Self {
            planner,
            record,
            operation,
            desired,
            warnings,
            awaited,
            confirmed,
            has_turn,
            unwritten,
            shares_status,
        }
    }

    pub async fn run(&mut self) -> Result<Progress, Failure> {
        let result = match self.converge().await {
            Err(Failure::TooSoon(until)) => Ok(Progress::Waiting(until)),
            other => other,
        };
        if matches!(result, Ok(Progress::Done) | Err(Failure::Refused(_))) {
            self.record.idle_since = None;
        }
        result
    }

    async fn converge(&mut self) -> Result<Progress, Failure> {
        let since = self.desired.since().max(self.desired.nodes.changed);
        self.planner.verify_project(since, !matches!(self.desired.goal, Goal::Serve(_))).await?;
        if matches!(self.desired.goal, Goal::Serve(_)) {
            let bound = self.bind(true, vec![(P::STAMP.0, Some(P::STAMP.1.into()))]).await;
            self.tolerate(bound)?;
        }
        let next = self.follow_plans().await?;
        let refusal = self.desired.refused.values().next().cloned();
        match (next, self.unwritten.take(), refusal) {
            (Next::Wait(until), unwritten, _) => {
                self.record.idle_since.get_or_insert_with(Instant::now);
                self.warn_of(unwritten.as_ref());
                Ok(Progress::Waiting(until))
            }
            (Next::Refuse(why), None, _) => Err(Failure::Refused(why)),
            (next, Some(unwritten), _) => {
                if let Next::Refuse(why) = next {
                    self.warn(&why);
                }
                Err(unwritten)
            }
            // As a failure, it is tried again with backoff.
            (_, None, Some(refusal)) => Err(Failure::Provider(refusal.into())),
            (Next::Again, None, None) => {
                Err(Failure::Provider("the provider's state does not settle".into()))
            }
            (Next::Done, None, None) => self.finish().await.map(|()| Progress::Done),
        }
    }

    /// Returns what is to follow the last plan, or `Again` if that could not be finished.
    async fn follow_plans(&mut self) -> Result<Next, Failure> {
        for _ in 0..ROUNDS_MAX {
            self.desired.waited = self.record.idle_since.map(|since| since.elapsed()).unwrap_or_default();
            let plan = self.planner.plan(&mut self.desired, &mut self.record.state).await?;
            let is_collecting = self.desired.service().is_none() && plan.has(Risk::Irreversible);
            if is_collecting && self.planner.services.rebind(&self.desired.owner).await? {
                return Ok(Next::Done);
            }
            self.warnings.extend(plan.warnings);
            self.awaited.extend(plan.awaited);
            self.shares_status = plan.shares_status;
            let round = self.take_steps(plan.steps).await?;
            let is_stuck = round.cut_short || round.refused || self.unwritten.is_some() && !round.acted;
            match plan.next {
                _ if round.surprised => {}
                Next::Again if !is_stuck => {}
                _ if round.cut_short => break,
                next => return Ok(next),
            }
        }
        Ok(Next::Again)
    }

    async fn take_steps(&mut self, steps: Vec<Step<P::Action>>) -> Result<Round, Failure> {
        let mut round = Round::default();
        for step in steps {
            let written = match step {
                Step::Act(action) => {
                    self.act(action, &mut round).await?;
                    Ok(())
                }
                // The next plan knows of the refusal, and says whether the address still works.
                Step::Publish(ingress) if round.surprised && !ingress.is_empty() => Ok(()),
                Step::Annotate(_) | Step::Patch(_) | Step::Withdraw | Step::Reclaim if round.surprised => {
                    Ok(())
                }
                Step::Publish(ingress) => self.publish(&ingress).await,
                // They may record something that an earlier write was to bring about.
                Step::Annotate(_) | Step::Patch(_) | Step::Withdraw | Step::Reclaim
                    if self.unwritten.is_some() =>
                {
                    Ok(())
                }
                Step::Withdraw | Step::Reclaim => self.withdraw(matches!(step, Step::Reclaim)).await,
                Step::Annotate(changes) => self.write_metadata(changes, None).await,
                Step::Patch(patch) => self.write(Part::Main, patch).await,
            };
            self.tolerate(written)?;
            if round.cut_short {
                break;
            }
        }
        Ok(round)
    }

    async fn act(&mut self, action: P::Action, round: &mut Round) -> Result<(), Failure> {
        let (provider, risk, text) = (self.planner.provider, action.risk(), action.to_string());
        if round.refused && action.prerequisite().is_some_and(|first| round.undone.contains(&first)) {
            round.undone.insert(text);
            return Ok(());
        }
        match risk {
            Risk::Internal => return provider.apply(&self.desired, action, &mut self.record.state).await,
            Risk::Removal if round.refused => return Ok(()),
            Risk::Irreversible if round.refused || self.unwritten.is_some() => {
                round.cut_short = true;
                return Ok(());
            }
            Risk::Irreversible => self.confirm().await?,
            Risk::Routine | Risk::Removal => self.planner.check_current(&self.desired)?,
        }
        if !self.desired.refused.contains_key(&text) {
            self.emit_start_event();
            match provider.apply(&self.desired, action, &mut self.record.state).await {
                Ok(()) => {
                    match self.desired.service() {
                        Some(service) => tracing::info!(service = %service.metadata, "{text}"),
                        None => tracing::info!(former_service = %self.desired.owner, "{text}"),
                    }
                    (round.acted, self.record.idle_since) = (true, None);
                    return Ok(());
                }
                Err(Failure::Refused(why)) => {
                    let warning = format!("could not {text}: {why}");
                    if self.desired.refused.len() < REFUSALS_TOLD {
                        self.warn(&warning);
                    }
                    self.desired.refused.insert(text.clone(), warning);
                    round.surprised = true;
                }
                Err(Failure::Provider(error)) => {
                    return Err(Failure::Provider(format!("could not {text}: {error}").into()));
                }
                Err(other) => return Err(other),
            }
        }
        round.refused = true;
        round.undone.insert(text);
        round.cut_short = risk == Risk::Irreversible;
        Ok(())
    }

    /// A write to the Service that fails must not keep the targets from following the nodes.
    fn tolerate(&mut self, written: Result<(), Failure>) -> Result<(), Failure> {
        match written {
            Err(Failure::Stale) => return Err(Failure::Stale),
            Err(failure) if self.unwritten.is_none() => self.unwritten = Some(failure),
            other => self.warn_of(other.err().as_ref()),
        }
        Ok(())
    }

    fn warn_of(&mut self, failure: Option<&Failure>) {
        if let Some(failure) = failure.filter(|failure| !matches!(failure, Failure::TooSoon(_))) {
            self.warn(&failure.to_string());
        }
    }

    pub fn warn(&mut self, message: &str) {
        self.warnings.insert(Event::warning(SYNC_FAILED, message));
    }

    /// Reconciles that change nothing leave no Normal Event.
    fn emit_start_event(&mut self) {
        let (begun, Some(service)) = (&mut self.record.operation, self.desired.service()) else { return };
        let continues = self.operation == Operation::FollowNodes && *begun == Some(Operation::Ensure);
        if !continues
            && begun.replace(self.operation) != Some(self.operation)
            && let Some(event) = self.operation.start_event()
        {
            self.planner.context.events.record(COMPONENT, &**service, event);
        }
    }

    /// Fails unless the API server has the Service as cached. That one is gone, the planner has checked.
    async fn confirm(&mut self) -> Result<(), Failure> {
        self.planner.check_current(&self.desired)?;
        let Some(service) = self.desired.service() else { return Ok(()) };
        self.confirmed = self.confirmed || self.planner.services.cache.confirm(service).await?;
        if self.confirmed { Ok(()) } else { Err(Failure::Stale) }
    }

    /// Lets a released Service go.
    async fn finish(&mut self) -> Result<(), Failure> {
        if !matches!(self.desired.goal, Goal::Release(_)) {
            return Ok(());
        }
        if !self.shares_status {
            self.withdraw(false).await?;
        }
        let keys = std::iter::once(&P::STAMP.0).chain(P::RECORDS);
        self.bind(false, keys.map(|key| (*key, None)).collect()).await
    }

    async fn withdraw(&mut self, is_ours: bool) -> Result<(), Failure> {
        let is_deleting = self.desired.service().is_some_and(|service| service.metadata.is_deleting());
        let shown = self.desired.service().map(|service| service.ingress().to_vec()).unwrap_or_default();
        if !shown.is_empty() && shown != self.record.withdrawn {
            // It is another address than last time, so nothing has been undone.
            self.record.last_status = LastStatus::default();
            self.record.withdrawn = shown;
        }
        match if is_ours { self.set_status(&[]).await } else { self.publish(&[]).await } {
            // Another program may put an address back for as long as the Service exists.
            Err(Failure::TooSoon(_)) if is_deleting => Ok(()),
            other => other,
        }
    }

    async fn publish(&mut self, ingress: &[Ingress]) -> Result<(), Failure> {
        let scope = &self.planner.services.scope;
        match self.desired.service().is_some_and(|service| scope.is_foreign(service)) {
            true => Ok(()),
            false => self.set_status(ingress).await,
        }
    }

    async fn set_status(&mut self, ingress: &[Ingress]) -> Result<(), Failure> {
        if self.desired.service().is_none_or(|service| service.shows(ingress)) {
            return Ok(());
        }
        let patch = self.record.last_status.patch_for(ingress)?;
        self.emit_start_event();
        self.write(Part::Status, patch.clone()).await?;
        self.record.last_status = LastStatus::written(&patch);
        Ok(())
    }

    /// Adds or removes the finalizer, in one write with these annotations.
    async fn bind(&mut self, bound: bool, annotations: Annotations) -> Result<(), Failure> {
        let Some(service) = self.desired.service() else { return Ok(()) };
        let (ours, present) = (&self.planner.services.scope.finalizer, &service.metadata.finalizers);
        let finalizers = (present.contains(ours) != bound).then(|| {
            let others = present.iter().filter(|finalizer| *finalizer != ours);
            json!(others.chain(bound.then_some(ours)).collect::<Vec<_>>())
        });
        self.write_metadata(annotations, finalizers).await
    }

    async fn write_metadata(
        &mut self,
        mut changes: Annotations,
        finalizers: Option<Value>,
    ) -> Result<(), Failure> {
        let Some(service) = self.desired.service() else { return Ok(()) };
        changes.retain(|(key, value)| service.metadata.annotation(key) != value.as_deref());
        if !self.has_turn && finalizers.is_none() && self.record.rewrites.restores(&changes) {
            let longest = self.desired.resync_period;
            self.record.rewrites.take_turn(Instant::now(), longest).map_err(Failure::TooSoon)?;
            self.has_turn = true;
        }
        let mut metadata = Map::new();
        metadata.extend(finalizers.map(|finalizers| ("finalizers".into(), finalizers)));
        if !changes.is_empty() {
            metadata.insert(
                "annotations".into(),
                changes.iter().map(|(key, value)| (*key, json!(value))).collect(),
            );
        }
        if !metadata.is_empty() {
            self.write(Part::Main, json!({"metadata": metadata})).await?;
            self.record.rewrites.wrote(changes);
        }
        Ok(())
    }

    async fn write(&mut self, part: Part, patch: Value) -> Result<(), Failure> {
        if let Goal::Serve(service) | Goal::Release(service) = &mut self.desired.goal {
            *service = self.planner.services.cache.patch(service, part, patch).await?;
            self.confirmed = true;
        }
        Ok(())
    }
}
