//! An in-memory Kubernetes API server.
//!
//! ```text
//! wire (HTTP) -> cluster (verbs) -> rules (per kind) -> store -> watches, observer
//!                   ^------- collector, slices ---------/
//! ```
//!
//! `docs/kubernetes-fake.md` says what it covers and where it differs from the real one.

mod admission;
mod apply;
mod bootstrap;
mod cluster;
mod collector;
mod error;
mod expiry;
pub(crate) mod json;
mod kinds;
mod list;
mod patch;
mod rules;
mod selector;
mod shape;
mod shapes;
mod slices;
mod snapshot;
mod store;
mod strict;
mod table;
mod wire;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

pub use self::admission::{Admission, Refusal};
use self::cluster::Cluster;
pub use self::kinds::{BuiltinKind, builtin_kinds};
pub(crate) use self::rules::names::{LABEL_VALUE, QUALIFIED_NAME};
pub use self::selector::LabelSelector;
pub use self::snapshot::{Reversal, Snapshot};
pub use self::wire::protobuf::decode as decode_protobuf;
pub use self::wire::route_patterns;
use crate::model::clock::Clock;

/// Hears of every stored change, in order, before the request that made it is answered.
pub type Observer = Arc<dyn Fn(ObjectChange) + Send + Sync>;

#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct ObjectChange {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// For a deletion, the last stored state.
    pub object: Arc<Value>,
    pub deleted: bool,
}

pub struct Options {
    /// Such as `1.34`, or `1.30+` as some clouds report it.
    pub version: String,
    pub seed: u64,
    pub clock: Clock,
    pub observer: Option<Observer>,
}

/// A handle on one cluster; clones share it. It runs no task of its own.
#[derive(Clone)]
pub struct ApiServer {
    cluster: Arc<Mutex<Cluster>>,
}

impl ApiServer {
    pub fn new(options: Options) -> Self {
        let mut cluster = Cluster::new(options);
        bootstrap::populate(&mut cluster);
        Self { cluster: Arc::new(Mutex::new(cluster)) }
    }

    /// The API. Each watch event is one body frame, holding a line of JSON.
    pub fn router(&self) -> axum::Router {
        axum::Router::new().fallback(wire::serve).with_state(self.clone())
    }

    pub fn snapshot(&self) -> Snapshot {
        self.lock().snapshot()
    }

    /// What [`restore`](Self::restore) would do.
    pub fn reversals(&self, snapshot: &Snapshot) -> Vec<Reversal> {
        self.lock().reversals(snapshot).into_iter().map(|(_, reversal)| reversal).collect()
    }

    pub fn restore(&self, snapshot: &Snapshot) {
        self.lock().restore(snapshot);
    }

    fn lock(&self) -> MutexGuard<'_, Cluster> {
        self.cluster.lock()
    }
}
