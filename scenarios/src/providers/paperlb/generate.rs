//! What PaperLB adds to generated scenarios: configs, hand-written objects, node addresses and drift.
//!
//! Ranges are small and overlap, so that ports run out and collide.

use lbsim_fakecloud::providers::paperlb::BACKENDS;
use serde_json::{Value, json};

use super::Paperlb;
use super::objects::{BALANCER, CLASS, CONFIG, CONFIG_NAME, NAMESPACE};
use crate::explore::{Draft, Generator, Setting, Topic};
use crate::model::{CloudAction, CloudStep, Effect, NodeAction, ObjectRef, Scenario, Step};

const API_VERSION: &str = "lb.paperlb.com/v1alpha1";
const URL: &str = "${cloud.url}/api/v1/lb";
const OTHER_URL: &str = "http://second.paperlb.invalid:3000/api/v1/lb";
const HOST: &str = "192.0.2.10";

impl Generator for Paperlb {
    fn settings(&self) -> Vec<Setting> {
        vec![Setting {
            key: CONFIG_NAME.into(),
            valid: &["edge", "inner", "inner", ""],
            invalid: &["missing"],
        }]
    }

    fn variable(&self, _: &str, _: &Scenario) -> Option<Step> {
        None
    }

    fn other_zones(&self) -> &'static [&'static str] {
        &[]
    }

    fn servers(&self) -> Option<&'static str> {
        None
    }

    fn useful_routes(&self) -> &'static [&'static str] {
        &["POST /api/v1/lb", "POST /api/v1/lb", "DELETE /api/v1/lb"]
    }

    fn kubernetes_routes(&self) -> &'static [&'static str] {
        &[
            "GET /apis/lb.paperlb.com/**",
            "POST /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers",
            "POST /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers",
            "PATCH /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers/*",
            "PATCH /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers/*",
            "PATCH /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers/*/status",
            "DELETE /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers/*",
        ]
    }

    fn watched(&self) -> &'static [&'static str] {
        &["loadbalancers", "loadbalancers", "loadbalancerconfigs"]
    }

    /// An updater cannot be read back, so nobody could tell that a late write has undone a newer one.
    fn allows(&self, effect: Effect) -> bool {
        !matches!(effect, Effect::Late(_))
    }

    fn meddle(&self, draft: &mut Draft) {
        match draft.rng.between(0, 11) {
            0..=5 => edit_config(draft),
            6..=8 => write_object(draft),
            9 => readdress_node(draft),
            _ => drift(draft),
        }
    }

    fn finish(&self, draft: &mut Draft) {
        // There are no controllers to choose from, and the class is fixed.
        let args = std::mem::take(&mut draft.scenario.controller.args);
        let own_class = args.iter().find_map(|arg| arg.strip_prefix("--load-balancer-class="));
        for step in &mut draft.scenario.steps {
            if let Step::Service(service) = step
                && let Some(class) =
                    service.spec.get_mut("loadBalancerClass").filter(|class| class.as_str() == own_class)
            {
                *class = CLASS.into();
            }
        }
        let cloud = &mut draft.scenario.cloud;
        (cloud.provisioning, cloud.delete_lag, cloud.child_changing) = (None, None, None);
        let high = draft.rng.pick([9000, 9001, 9002, 9010]);
        let edge = json!({ "default": true, "host": HOST, "httpUpdaterURL": URL, "portRange": { "low": 9000, "high": high } });
        let mut configs = vec![object(CONFIG, NAMESPACE, "edge", edge)];
        if draft.has(Topic::Settings) {
            configs.push(object(CONFIG, NAMESPACE, "inner", config_spec(draft, false)));
        }
        let at = draft.rng.pick([0, 0, 0, 0, 3]).min(draft.scenario.steps.len());
        // Not between a step and the next, which may depend on it.
        let follows_apply = at > 0 && matches!(draft.scenario.steps[at - 1], Step::Apply(_));
        draft.scenario.steps.insert(if follows_apply { 0 } else { at }, Step::Apply(configs));
    }
}

fn object(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": API_VERSION, "kind": kind, "metadata": { "namespace": namespace, "name": name }, "spec": spec })
}

/// A host and an updater URL. The two may be shared with another proxy's apart.
fn proxy(draft: &mut Draft) -> (&'static str, &'static str) {
    let host = draft.rng.pick([HOST, HOST, HOST, "192.0.2.20", "lb.example.com", "2001:db8::10"]);
    (host, draft.rng.pick([URL, URL, OTHER_URL]))
}

fn config_spec(draft: &mut Draft, is_default: bool) -> Value {
    let (host, url) = proxy(draft);
    let (low, high) = draft.rng.pick([(9000, 9000), (9000, 9001), (9001, 9002), (9000, 9010), (9100, 9101)]);
    let mut spec = json!({ "default": is_default, "host": host, "httpUpdaterURL": url, "portRange": { "low": low, "high": high } });
    if draft.rng.chance(0.1) {
        let flaws = [
            json!({ "host": "no host" }),
            json!({ "httpUpdaterURL": "" }),
            json!({ "portRange": { "high": 1 } }),
        ];
        json_patch::merge(&mut spec, &draft.rng.pick(flaws));
    }
    spec
}

fn edit_config(draft: &mut Draft) {
    let name = draft.rng.pick(["edge", "edge", "inner"]);
    let is_default = draft.rng.chance(if name == "edge" { 0.9 } else { 0.3 });
    let config = object(CONFIG, NAMESPACE, name, config_spec(draft, is_default));
    apply_and_perhaps_delete(draft, config, 0.15);
}

/// Under a Service's name it is an edit of that Service's object, or takes the name first.
fn write_object(draft: &mut Draft) {
    let name = draft.rng.pick(["manual", "manual", "other", "web", "web.2"]);
    let was_deleted = |step: &Step| matches!(step, Step::Delete(object) if object.kind == "loadbalancer");
    // An object that is being deleted would hold up the step for as long as the controller is hindered.
    if name.starts_with("web") || draft.scenario.steps.iter().any(was_deleted) {
        draft.push(Step::Settle { within: None });
    }
    let (host, url) = proxy(draft);
    let target = |host: &str| json!([{ "host": host, "port": 8080 }]);
    let spec = json!({
        "host": host,
        "httpUpdater": { "url": url },
        "port": draft.rng.pick([9000, 9000, 9001, 9001, 9002, 9500, 0]),
        "protocol": draft.rng.pick(["TCP", "TCP", "TCP", "udp"]),
        "targets": draft.rng.pick([target("203.0.113.1"), target("203.0.113.1"), target("2001:db8::1"), target("db.invalid"), json!([])]),
    });
    apply_and_perhaps_delete(draft, object(BALANCER, "default", name, spec), 0.3);
}

fn apply_and_perhaps_delete(draft: &mut Draft, object: Value, chance: f64) {
    let is_deleted = draft.rng.chance(chance);
    draft.apply(object, is_deleted);
}

fn readdress_node(draft: &mut Draft) {
    let Some(node) = draft.rng.any(&draft.scenario.nodes) else { return };
    let is_about_it =
        |step: &Step| matches!(step, Step::Node(NodeAction::Change(_, name)) if *name == node.name);
    if draft.scenario.steps.iter().any(is_about_it) {
        return;
    }
    let number = node.name.trim_start_matches("node-");
    let (kind, address) = draft.rng.pick([
        ("InternalIP", format!("203.0.113.10{number}")),
        ("ExternalIP", format!("2001:db8::10{number}")),
        ("Hostname", node.name.clone()),
    ]);
    let merge = json!({ "status": { "addresses": [{ "type": kind, "address": address }] } });
    draft.push(Step::Patch {
        object: ObjectRef { kind: "node".into(), namespace: None, name: node.name },
        merge,
    });
}

/// What is there by then depends on the controller, so the step may find nothing to do.
fn drift(draft: &mut Draft) {
    let (matches, stranger) = (
        draft.rng.pick([json!({}), json!({ "lbPort": 9000 })]),
        json!([{ "host": "203.0.113.9", "port": 80 }]),
    );
    let action = match draft.rng.between(0, 4) {
        0 => CloudAction::Create {
            with: json!({ "backendName": "stranger", "lbPort": 8000, "upstreamServers": stranger }),
            owner: None,
        },
        1 => CloudAction::Update { matches, with: json!({ "upstreamServers": stranger }) },
        2 => CloudAction::Update { matches, with: json!({ "lbPort": 9001 }) },
        _ => CloudAction::Delete { matches },
    };
    draft.push(Step::Cloud(CloudStep { collection: BACKENDS.into(), action, save: None, optional: true }));
}
