//! The cluster of one run, in memory or real, behind one interface.

mod client;
mod editor;
mod merge;
mod neighbour;
mod packets;
pub mod pods;
pub mod real;
mod slices;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use client::{ApiError, Client, exchange, json_body};
pub use editor::{Applied, Editor};
use lbsim_fakecloud::faults::backend;
use lbsim_fakecloud::kubernetes::{self, ApiServer, ObjectChange, Observer, Reversal};
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::network::Network;
pub use neighbour::{Neighbour, behind_webhook};
pub use packets::Packets;
use pods::SharedPods;
use serde_json::Value;
pub use slices::address as pod_address;

use crate::journal::{Event, Journal};
use crate::model::KubernetesVersion;

/// A kind, and the path that lists it across namespaces.
pub type WatchedKind = (&'static str, &'static str);

pub struct Cluster {
    pub editor: Editor,
    pub pods: SharedPods,
    /// The in-memory server needs none: it reports each change as it makes it.
    mirror: Option<real::Mirror>,
    /// Only that one can be put back to an earlier state.
    in_memory: Option<ApiServer>,
}

/// A snapshot of the store, and of what `kubectl apply` would remember in it.
#[derive(Clone)]
pub struct Backup {
    store: kubernetes::Snapshot,
    applied: BTreeMap<String, Value>,
}

impl Cluster {
    pub fn in_memory(version: KubernetesVersion, seed: u64, clock: Clock, observers: Observers) -> Self {
        let journal = observers.journal.clone();
        let (pods, observer) = observers.attach(clock);
        let server = ApiServer::new(kubernetes::Options {
            version: version.to_string(),
            seed,
            clock,
            observer: Some(observer),
        });
        Self {
            editor: Editor::new(Client::new(backend(server.router())), journal, None),
            pods,
            mirror: None,
            in_memory: Some(server),
        }
    }

    /// `None` on a real cluster.
    pub fn back_up(&self) -> Option<Backup> {
        Some(Backup { store: self.in_memory.as_ref()?.snapshot(), applied: self.editor.last_applied() })
    }

    /// `announce` hears of what is about to change.
    pub fn restore(&self, backup: Backup, announce: impl FnOnce(Vec<Reversal>)) {
        let Some(server) = &self.in_memory else { return };
        announce(server.reversals(&backup.store));
        server.restore(&backup.store);
        self.editor.rewind(backup.applied);
    }

    /// A workload that no scheduler picks up, since pods are modelled and a real cluster would run them.
    pub fn harmless(&self, object: &Value) -> Value {
        let mut object = object.clone();
        let pod_spec = if object["kind"] == "Pod" { "/spec" } else { "/spec/template/spec" };
        if let (Some(_), Some(Value::Object(spec))) = (&self.mirror, object.pointer_mut(pod_spec)) {
            spec.insert("schedulerName".into(), "lbsim-modelled".into());
        }
        object
    }

    /// Returns once the modelled pods have heard of every edit so far.
    pub async fn catch_up_pods(&self) -> Result<(), ApiError> {
        if let Some(mirror) = &self.mirror {
            mirror.catch_up(true).await?;
        }
        self.pods.catch_up();
        Ok(())
    }

    /// Returns once the journal shows the cluster as it is.
    pub async fn catch_up(&self) -> Result<(), ApiError> {
        match &self.mirror {
            Some(mirror) => mirror.catch_up(false).await,
            None => Ok(()),
        }
    }
}

/// Whatever follows the cluster's changes.
pub struct Observers {
    pub journal: Journal,
    pub network: Network,
    pub cloud: Option<Observer>,
}

impl Observers {
    /// Returns the model of pods, and what tells it and the others of a change.
    fn attach(self, clock: Clock) -> (SharedPods, Observer) {
        let pods = SharedPods::new(self.network, clock, self.journal.clone());
        let model = pods.clone();
        let observer = move |change: ObjectChange| {
            self.cloud.iter().for_each(|cloud| cloud(change.clone()));
            let event = Event::object(change);
            model.lock().take_in(&event);
            self.journal.record(event);
        };
        (pods, Arc::new(observer))
    }
}
