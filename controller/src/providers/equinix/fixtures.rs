//! What the table tests share.

use std::sync::Arc;

use serde_json::{Value, json};

use super::config::METAL;
use super::provider::{Equinix, Observed, Plan, State};
use super::tags::{Identity, Owner};
use crate::service::{Desired, LoadBalancers, Service};

pub fn identity() -> Identity {
    Identity::new(&METAL, vec!["here".into()], None)
}

/// A LoadBalancer of the namespace `default` on port 80, whose UID is its name. `more` is merged into it.
pub fn service(name: &str, more: &[Value]) -> Arc<Service> {
    fn merge(into: &mut Value, more: &Value) {
        match more.as_object() {
            Some(fields) => fields.iter().for_each(|(key, value)| merge(&mut into[key], value)),
            None => into.clone_from(more),
        }
    }
    let mut service = json!({
        "metadata": {"namespace": "default", "name": name, "uid": name, "resourceVersion": "1"},
        "spec": {"type": "LoadBalancer", "ports": [{"protocol": "TCP", "port": 80, "nodePort": 30080}]},
    });
    more.iter().for_each(|more| merge(&mut service, more));
    Arc::new(serde_json::from_value(service).unwrap())
}

pub fn owner(name: &str) -> Owner {
    Owner::of(&service(name, &[]).metadata)
}

pub fn annotated(key: &str, value: impl ToString) -> Value {
    json!({"metadata": {"annotations": {key: value.to_string()}}})
}

pub fn showing(ip: &str) -> Value {
    json!({"status": {"loadBalancer": {"ingress": [{"ip": ip}]}}})
}

/// Fails unless the plan has one line for each of `expected`, which contains it. What is presumed gone comes first.
#[track_caller]
pub fn assert_decides(case: &str, desired: &Desired, observed: &Observed, expected: &[&str]) {
    let plan: Plan = Equinix::decide(desired, observed, &State::default());
    let gone = plan.presumed_gone.iter().map(|resource| format!("needs a 404 for {resource}"));
    let lines: Vec<_> = gone.chain(plan.lines()).collect();
    let fits =
        lines.len() == expected.len() && lines.iter().zip(expected).all(|(line, part)| line.contains(part));
    assert!(fits, "{case}: expected {expected:#?}, found {lines:#?}");
}
