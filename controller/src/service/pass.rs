//! One attempt at one Service: what a provider is told, and how it writes back.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Candidates, Failure, Ingress, LastStatus, SYNC_FAILED, Service, Services};
use crate::runtime::cluster::Part;
use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::moment::Moment;

pub(super) const COMPONENT: &str = "service-controller";

/// A run of passes that changes something, framed by Normal Events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Errand {
    Ensure,
    FollowNodes,
    Delete,
}

impl Errand {
    fn opening(self) -> Option<Event> {
        match self {
            Self::Ensure => Some(Event::normal("EnsuringLoadBalancer", "Ensuring load balancer")),
            Self::FollowNodes => None,
            Self::Delete => Some(Event::normal("DeletingLoadBalancer", "Deleting load balancer")),
        }
    }

    pub fn closing(self) -> Event {
        match self {
            Self::Ensure => Event::normal("EnsuredLoadBalancer", "Ensured load balancer"),
            Self::FollowNodes => Event::normal("UpdatedLoadBalancer", "Updated load balancer with new hosts"),
            Self::Delete => Event::normal("DeletedLoadBalancer", "Deleted load balancer"),
        }
    }
}

/// Every write applies only to the version of the Service that the pass has seen.
pub struct Pass<'a> {
    pub service: Arc<Service>,
    pub nodes: Arc<Candidates>,
    /// When the current resync period began. Drift is repaired by reading nothing older.
    pub resynced: Moment,
    /// When the Service, or one that it waited for, last changed in what it asks for, or `resynced` if that is later.
    pub since: Moment,
    /// When the Service last changed at all.
    pub touched: Moment,
    pub(super) context: &'a Context,
    pub(super) services: &'a Services,
    pub(super) errand: Errand,
    pub(super) announced: &'a mut Option<Errand>,
    pub(super) last_status: &'a mut LastStatus,
    pub(super) warnings: BTreeSet<Event>,
    /// The Services that hold something which this one asks for, as the pass saw them.
    pub(super) awaited: Vec<Arc<Service>>,
    /// Whether the API server has vouched for `service` during this pass.
    pub(super) confirmed: bool,
}

impl Pass<'_> {
    pub fn warn(&mut self, warning: Event) {
        self.warnings.insert(warning);
    }

    /// Asks for another pass, with fresh reads, as soon as `holder` is edited or goes.
    pub fn wait_for(&mut self, holder: Arc<Service>) {
        self.awaited.push(holder);
    }

    /// Warns of something that keeps the Service from being served just as it asks.
    pub fn warn_that(&mut self, message: &str) {
        self.warn(Event::warning(SYNC_FAILED, message));
    }

    /// Says that something is about to change. Passes that change nothing leave no Normal Event.
    pub fn announce(&mut self) {
        let continues = self.errand == Errand::FollowNodes && *self.announced == Some(Errand::Ensure);
        if !continues
            && self.announced.replace(self.errand) != Some(self.errand)
            && let Some(event) = self.errand.opening()
        {
            self.context.events.record(COMPONENT, &*self.service, event);
        }
    }

    /// Fails unless the Service is still as cached. It goes before any step that a stale cache must not cause.
    pub async fn confirm(&mut self) -> Result<(), Failure> {
        self.check_current()?;
        self.confirmed = self.confirmed || self.services.cache.confirm(&self.service).await?;
        if self.confirmed { Ok(()) } else { Err(Failure::Stale) }
    }

    /// Fails if the cache has learnt of a change since the pass began. This costs no request.
    pub fn check_current(&self) -> Result<(), Failure> {
        let meta = &self.service.metadata;
        let cached = self.services.cache.get(&meta.uid).map(|cached| cached.metadata.resource_version);
        if cached == Some(meta.resource_version) { Ok(()) } else { Err(Failure::Stale) }
    }

    /// Sets these annotations, or with `None` removes them.
    pub async fn annotate(&mut self, annotations: &[(&str, Option<&str>)]) -> Result<(), Failure> {
        self.write_metadata(annotations, None).await
    }

    /// Empties the status, unless that is another controller's by now.
    pub async fn withdraw(&mut self) -> Result<(), Failure> {
        if self.services.scope.is_foreign(&self.service) { Ok(()) } else { self.publish(&[]).await }
    }

    pub async fn publish(&mut self, ingress: &[Ingress]) -> Result<(), Failure> {
        if self.service.shows(ingress) {
            return Ok(());
        }
        let patch = self.last_status.patch_for(ingress)?;
        self.announce();
        self.write(Part::Status, patch.clone()).await?;
        *self.last_status = LastStatus::written(&patch);
        Ok(())
    }

    /// Adds or removes the finalizer, in one write with these annotations.
    pub(super) async fn bind(
        &mut self,
        bound: bool,
        annotations: &[(&str, Option<&str>)],
    ) -> Result<(), Failure> {
        let (ours, present) = (&self.services.scope.finalizer, &self.service.metadata.finalizers);
        let finalizers = (present.contains(ours) != bound).then(|| {
            let others = present.iter().filter(|finalizer| *finalizer != ours);
            json!(others.chain(bound.then_some(ours)).collect::<Vec<_>>())
        });
        self.write_metadata(annotations, finalizers).await
    }

    async fn write_metadata(
        &mut self,
        annotations: &[(&str, Option<&str>)],
        finalizers: Option<Value>,
    ) -> Result<(), Failure> {
        let differing =
            annotations.iter().filter(|(key, value)| self.service.metadata.annotation(key) != *value);
        let annotations: Map<_, _> = differing.map(|(key, value)| (key.to_string(), json!(value))).collect();
        let mut metadata = Map::new();
        metadata.extend(finalizers.map(|finalizers| ("finalizers".into(), finalizers)));
        if !annotations.is_empty() {
            metadata.insert("annotations".into(), annotations.into());
        }
        if metadata.is_empty() {
            return Ok(());
        }
        self.write(Part::Main, json!({"metadata": metadata})).await
    }

    pub async fn write(&mut self, part: Part, patch: Value) -> Result<(), Failure> {
        self.service = self.services.cache.patch(&self.service, part, patch).await?;
        self.confirmed = true;
        Ok(())
    }
}
