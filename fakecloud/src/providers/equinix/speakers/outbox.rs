//! The writes to Services that MetalLB or kube-vip has yet to make.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::kubernetes::json::{Json, list_or_null};

/// A merge patch for a Service's `/status`. It applies only to the version that it was made for.
pub struct StatusWrite {
    pub namespace: String,
    pub name: String,
    pub patch: Value,
}

#[derive(Default)]
pub struct Outbox(BTreeMap<String, StatusWrite>);

impl Outbox {
    pub fn set(&mut self, key: &str, service: &Value, ingress: Vec<Value>, annotations: Value) {
        let patch = json!({
            "metadata": {"resourceVersion": service["metadata"]["resourceVersion"], "annotations": annotations},
            "status": {"loadBalancer": {"ingress": list_or_null(ingress)}},
        });
        let write = StatusWrite { namespace: service.namespace().into(), name: service.name().into(), patch };
        self.0.insert(key.into(), write);
    }

    pub fn cancel(&mut self, key: &str) -> bool {
        self.0.remove(key).is_some()
    }

    pub fn pop(&mut self) -> Option<StatusWrite> {
        self.0.pop_first().map(|(_, write)| write)
    }
}
