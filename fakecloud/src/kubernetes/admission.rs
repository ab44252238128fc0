//! Whether a cluster would take an object, asked without a run.

use serde_json::Value;

use super::cluster::{Cluster, Target};
use super::json::Json;
use super::kinds::BUILTIN;
use super::{Options, bootstrap, strict};
use crate::model::clock::Clock;

pub struct Refusal {
    /// Such as `spec.ports[0].name`. It is empty if no one field is to blame.
    pub field: String,
    pub message: String,
}

/// A new cluster, in which each object is tried by itself.
pub struct Admission(Cluster);

impl Default for Admission {
    fn default() -> Self {
        let clock = Clock::starting_at(jiff::Timestamp::UNIX_EPOCH);
        let mut cluster = Cluster::new(Options { version: String::new(), seed: 0, clock, observer: None });
        bootstrap::populate(&mut cluster);
        Self(cluster)
    }
}

impl Admission {
    /// As for `kubectl create --dry-run=server`. It passes a kind that is not built in.
    pub fn review(&mut self, object: &Value) -> Result<(), Refusal> {
        let own = BUILTIN
            .iter()
            .find(|kind| object["kind"] == kind.name && object["apiVersion"] == kind.api_version);
        let Some(kind) = own else { return Ok(()) };
        if let Some(field) = strict::unknown_fields(kind, object).into_iter().next() {
            return Err(Refusal { message: format!("a {} has no field `{field}`", kind.name), field });
        }
        let mut object = object.clone();
        kind.shape()
            .normalize(&mut object)
            .map_err(|wrong| Refusal { message: wrong.to_string(), field: wrong.path })?;
        object["metadata"].unset("namespace");
        let namespace = if kind.namespaced { "kube-public" } else { "" };
        match self.0.create(Target { dry_run: true, ..Target::new(kind, namespace, "") }, object) {
            Err(error) if error.code != http::StatusCode::CONFLICT => {
                let field = error.status()["details"]["causes"][0]["field"].text().into();
                Err(Refusal { field, message: error.to_string() })
            }
            _ => Ok(()),
        }
    }
}
