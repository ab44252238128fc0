//! The loop over `LoadBalancer` objects, hand-written ones included: it keeps each one's backend at its updater.

mod decide;
mod reconcile;
mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use tokio::time::Instant;

use self::reconcile::{Reconcile, Tracked};
use super::attempts::{Attempts, COMPONENT};
use super::backend::Intent;
use super::resources::Balancer;
use super::stores::Stores;
use super::updater::Client;
use crate::providers::paperlb::pacer::Pacer;
use crate::runtime::context::Context;
use crate::runtime::events::Event;
use crate::runtime::lock::Lock;
use crate::runtime::object::{Name, Version};

pub struct Backends<'a> {
    context: &'a Context,
    stores: &'a Stores,
    client: &'a Client,
    pacer: Pacer,
    entries: Lock<BTreeMap<Name, Entry>>,
}

/// The object's version and intent, if there is an object.
type Input = Option<(Version, Option<Intent>)>;

#[derive(Default)]
struct Entry {
    tracked: Tracked,
    attempts: Attempts,
    /// What a reconcile failed on, and when to try that again.
    backing_off: Option<(Input, Instant)>,
}

impl<'a> Backends<'a> {
    pub fn new(context: &'a Context, stores: &'a Stores, client: &'a Client) -> Self {
        Self { context, stores, client, pacer: Pacer::default(), entries: Lock::default() }
    }

    /// Workers are not limited, or a dead updater could occupy them all. The clients bound the requests.
    pub async fn run(&self) {
        let shutdown = &self.context.shutdown;
        shutdown.run_until_cancelled(self.stores.filled()).await;
        self.stores.index.object_queue.run(usize::MAX, shutdown, |name| self.process(name)).await;
    }

    async fn process(&self, name: Name) {
        let mut entry = self.entries.lock().remove(&name).unwrap_or_default();
        let due = match &entry.backing_off {
            Some((input, due)) if *input == self.input(&name) && *due > Instant::now() => Some(*due),
            _ => self.attempt(&name, &mut entry).await,
        };
        if entry.tracked.object.is_some() || !entry.tracked.state.abandoned.is_empty() {
            self.entries.lock().insert(name.clone(), entry);
            due.into_iter().for_each(|due| self.stores.index.object_queue.add_at(name.clone(), due));
        }
    }

    fn input(&self, name: &Name) -> Input {
        let object = self.stores.objects.named(&name.0, &name.1)?;
        Some((object.metadata.resource_version, self.stores.index.intent(&object)))
    }

    /// Returns when the next is due.
    async fn attempt(&self, name: &Name, entry: &mut Entry) -> Option<Instant> {
        let Self { context, stores, client, .. } = *self;
        let (began, input, object) =
            (Instant::now(), self.input(name), stores.objects.named(&name.0, &name.1));
        let mut reconcile = Reconcile {
            context,
            stores,
            client,
            pacer: &self.pacer,
            name,
            tracked: &mut entry.tracked,
            warnings: BTreeSet::new(),
        };
        let has_failed = !reconcile.run().await;
        context.metrics.reconciled("loadbalancer", !has_failed, began.elapsed());
        let news = entry.attempts.news(reconcile.warnings, context);
        object.iter().for_each(|object| news.iter().for_each(|event| self.tell(object, event)));
        let due = entry.attempts.next_due(has_failed, context);
        entry.backing_off = due.filter(|_| has_failed).map(|due| (input, due));
        due.into_iter().chain(entry.tracked.state.next_due(began).filter(|_| !has_failed)).min()
    }

    /// Tells the Service too, which is where its owner looks.
    fn tell(&self, object: &Balancer, event: &Event) {
        if let Some(service) = object.owner().and_then(|uid| self.stores.services.get(uid)) {
            self.context.events.record(COMPONENT, &*service, event.clone());
        }
        self.context.events.record(COMPONENT, object, event.clone());
    }
}
