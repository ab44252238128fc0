//! Services: created, edited, retyped, tampered with, deleted, and created again under the same name.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Draft, Recipe, Setting};
use crate::explore::Topic;
use crate::explore::blockers::{drop_finalizers, service_ref};
use crate::model::objects::SOURCE_RANGES;
use crate::model::{Port, ServiceName, ServiceStep, Step};

/// Few, so that they collide.
const NAMES: [&str; 4] = ["web", "api", "shop/web", "dns"];
/// Enough to look like a restored backup when they vanish together.
const LATECOMERS: [&str; 3] = ["late-1", "late-2", "late-3"];
const SNAPSHOT: &str = "backup";
const PORT_NAMES: [&str; 3] = ["a", "b", "c"];
const OWN_CLASS: &str = "example.com/ours";
const OTHER_CLASS: &str = "example.com/other";
/// The API server allocates from above these, as long as it can.
const FIXED_NODE_PORTS: std::ops::Range<u16> = 30_001..30_086;

#[derive(Default)]
pub struct GeneratedServices {
    live: BTreeMap<ServiceName, GeneratedService>,
    names: Vec<ServiceName>,
    settings: Vec<Setting>,
    invalid_chance: f64,
    /// The class that the controller serves.
    class: Option<&'static str>,
    node_ports_used: usize,
    /// The Services as they were at the last snapshot.
    snapshot: Option<BTreeMap<ServiceName, GeneratedService>>,
}

/// A Service as its owner wants it.
#[derive(Clone, Default)]
struct GeneratedService {
    /// `None` is LoadBalancer.
    other_type: Option<&'static str>,
    class: Option<&'static str>,
    ports: Vec<PortWish>,
    annotations: BTreeMap<String, String>,
    is_local: bool,
    /// The first family cannot change.
    is_ipv6: bool,
    /// Fields of the spec that only a LoadBalancer may have.
    balancer_spec: Map<String, Value>,
    pods: Option<Vec<String>>,
    /// A controller may have filled in its source ranges from an annotation, and only a LoadBalancer may have them.
    was_restricted_by_annotation: bool,
}

#[derive(Clone)]
struct PortWish {
    number: u16,
    protocol: &'static str,
    name: Option<&'static str>,
    node_port: Option<u16>,
}

impl GeneratedService {
    fn step(&self, name: ServiceName) -> Step {
        let (mut spec, mut annotations) = (Map::new(), self.annotations.clone());
        match self.other_type {
            Some(other) => {
                spec.insert("type".into(), other.into());
                annotations.remove(SOURCE_RANGES);
            }
            None => {
                spec.extend(self.balancer_spec.clone());
                spec.extend(self.class.map(|class| ("loadBalancerClass".into(), class.into())));
            }
        }
        spec.extend(self.is_ipv6.then(|| ("ipFamilies".into(), json!(["IPv6"]))));
        let is_external = self.other_type != Some("ClusterIP");
        if self.is_local && is_external {
            spec.insert("externalTrafficPolicy".into(), "Local".into());
        }
        let short: Option<Vec<Port>> = self.ports.iter().map(PortWish::short).collect();
        if short.is_none() {
            spec.insert("ports".into(), self.ports.iter().map(|port| port.long(is_external)).collect());
        }
        Step::Service(ServiceStep {
            name,
            ports: short.unwrap_or_default(),
            annotations,
            spec,
            pods: self.pods.clone(),
        })
    }
}

impl PortWish {
    fn short(&self) -> Option<Port> {
        let is_plain = self.name.is_none() && self.node_port.is_none();
        format!("{}/{}", self.number, self.protocol).parse().ok().filter(|_| is_plain)
    }

    fn long(&self, is_external: bool) -> Value {
        let by_default = || format!("{}-{}", self.protocol.to_lowercase(), self.number);
        let mut port =
            json!({ "name": self.name.map_or_else(by_default, String::from), "port": self.number });
        if self.protocol != "TCP" {
            port["protocol"] = self.protocol.into();
        }
        if let Some(node_port) = self.node_port.filter(|_| is_external) {
            port["nodePort"] = node_port.into();
        }
        port
    }
}

impl Draft<'_> {
    /// Sets an annotation on one of the Services.
    pub fn annotate(&mut self, key: String, value: &str) {
        edit(self, |_, generated| drop(generated.annotations.insert(key, value.into())));
    }

    /// Sets a field of the spec that only a LoadBalancer may have, on one of the Services. `None` removes it.
    pub fn specify(&mut self, field: &str, value: Option<&str>) {
        if value.is_none_or(|value| self.provide(value)) {
            edit(self, |_, generated| {
                generated.balancer_spec.remove(field);
                generated.balancer_spec.extend(value.map(|value| (field.into(), value.into())));
            });
        }
    }
}

pub fn set_up(draft: &mut Draft) {
    let count = draft.rng.pick([1, 2, 2, 4]);
    draft.services.names = NAMES.iter().take(count).filter_map(|name| name.parse().ok()).collect();
    let most = draft.rng.pick([2, 5, 30]);
    draft.services.settings = draft.rng.some(&draft.recipe.generator.settings(), most);
    draft.services.invalid_chance = draft.rng.pick([0.0, 0.1, 0.3]);
    if draft.has(Topic::Types) && draft.rng.chance(0.2) {
        draft.services.class = Some(OWN_CLASS);
        draft.scenario.controller.args.push(format!("--load-balancer-class={OWN_CLASS}"));
    }
}

/// A name that is in use is deleted first.
pub fn create(draft: &mut Draft) {
    let Some(name) = draft.rng.any(&draft.services.names) else { return };
    if draft.services.live.remove(&name).is_some() {
        draft.push(Step::Delete(service_ref(&name)));
    }
    let is_ipv6 = draft.has(Topic::Settings) && draft.rng.chance(0.03);
    let mut generated = GeneratedService { class: class(draft), is_ipv6, ..GeneratedService::default() };
    for _ in 0..draft.rng.pick([1, 1, 2]) {
        add_port(draft, &mut generated);
    }
    for _ in 0..if draft.has(Topic::Settings) { draft.rng.between(0, 3) } else { 0 } {
        set(draft, &mut generated);
    }
    apply(draft, name, generated);
}

pub fn delete(draft: &mut Draft) {
    if let Some((name, _)) = take(draft) {
        draft.push(Step::Delete(service_ref(&name)));
    }
}

pub fn change_ports(draft: &mut Draft) {
    edit(draft, |draft, generated| {
        let (one, last) = (draft.rng.between(0, generated.ports.len() - 1), generated.ports.len() - 1);
        match draft.rng.between(0, 6) {
            0 if last > 0 => drop(generated.ports.remove(one)),
            1 if last > 0 => {
                // Two named ports swap numbers.
                generated.ports.swap(0, last);
                generated.ports.iter_mut().zip(PORT_NAMES).for_each(|(port, name)| port.name = Some(name));
            }
            2 => {
                let is_free = |name: &&str| generated.ports.iter().all(|port| port.name != Some(name));
                generated.ports[one].name =
                    draft.rng.any(&Vec::from_iter(PORT_NAMES.into_iter().filter(is_free)));
            }
            3 => {
                generated.ports[one].node_port = FIXED_NODE_PORTS.clone().nth(draft.services.node_ports_used);
                draft.services.node_ports_used += 1;
            }
            4 => {
                // The name stays, under another number or protocol.
                let name = generated.ports.remove(one).name;
                add_port(draft, generated);
                generated.ports.iter_mut().skip(last).for_each(|port| port.name = name);
            }
            _ if generated.ports.len() < PORT_NAMES.len() => add_port(draft, generated),
            _ => generated.ports.truncate(1),
        }
    });
}

pub fn change_setting(draft: &mut Draft) {
    edit(draft, |draft, generated| {
        let keys: Vec<String> = generated.annotations.keys().cloned().collect();
        match draft.rng.any(&keys).filter(|_| draft.rng.chance(0.3)) {
            Some(key) => drop(generated.annotations.remove(&key)),
            None => set(draft, generated),
        }
    });
}

/// Gives a Service that is being served a value that is wrong.
pub fn invalidate(draft: &mut Draft) {
    draft.push(Step::Settle { within: None });
    edit(draft, |draft, generated| {
        if let Some(setting) = draft.rng.any(&draft.recipe.generator.settings()) {
            give(draft, generated, setting.key, setting.invalid);
        }
    });
}

pub fn snapshot_or_restore(draft: &mut Draft) {
    let Recipe { is_simulated, companion, generator, .. } = draft.recipe;
    if !is_simulated || companion.is_some() || !generator.allows_restore() {
        return;
    }
    if draft.services.snapshot.is_none() || draft.rng.chance(0.2) {
        draft.services.snapshot = Some(draft.services.live.clone());
        draft.push(Step::Snapshot(SNAPSHOT.into()));
        if draft.rng.chance(0.7) {
            return;
        }
        for name in LATECOMERS.into_iter().filter_map(|name| name.parse().ok()) {
            if !draft.services.live.contains_key(&name) {
                let mut generated =
                    GeneratedService { class: draft.services.class, ..GeneratedService::default() };
                add_port(draft, &mut generated);
                apply(draft, name, generated);
            }
        }
        draft.push(Step::Settle { within: None });
    }
    draft.services.live = draft.services.snapshot.clone().unwrap_or_default();
    draft.push(Step::Restore(SNAPSHOT.into()));
}

/// A class can only come or go with a change of type.
pub fn retype(draft: &mut Draft) {
    let Some((name, mut generated)) = take(draft) else { return create(draft) };
    if generated.other_type.is_none() {
        generated.other_type = Some(draft.rng.pick(["ClusterIP", "NodePort"]));
        if generated.was_restricted_by_annotation {
            let spec = json!({ "type": generated.other_type, "loadBalancerSourceRanges": null });
            draft.patch(
                service_ref(&name),
                json!({ "metadata": { "annotations": { SOURCE_RANGES: null } }, "spec": spec }),
            );
        }
        apply(draft, name.clone(), generated.clone());
        if draft.rng.chance(0.6) {
            return;
        }
    }
    let generated = GeneratedService { other_type: None, class: class(draft), ..generated };
    apply(draft, name, generated);
}

/// Edits to what the controller wrote.
pub fn tamper(draft: &mut Draft) {
    let Some((name, generated)) = take(draft) else { return create(draft) };
    let object = service_ref(&name);
    let is_doomed = match draft.rng.between(0, 4) {
        0 => {
            draft.patch(object.clone(), json!({ "metadata": { "annotations": null } }));
            false
        }
        1 => {
            draft.patch(object.clone(), json!({ "status": { "loadBalancer": { "ingress": null } } }));
            false
        }
        2 => {
            draft.patch(object.clone(), json!({ "metadata": { "finalizers": ["example.com/hold"] } }));
            draft.rng.chance(0.3)
        }
        _ => {
            draft.push(drop_finalizers(&name));
            draft.rng.chance(0.6)
        }
    };
    if is_doomed {
        draft.push(Step::Delete(object))
    } else {
        drop(draft.services.live.insert(name, generated))
    }
}

fn take(draft: &mut Draft) -> Option<(ServiceName, GeneratedService)> {
    let names: Vec<ServiceName> = draft.services.live.keys().cloned().collect();
    draft.services.live.remove_entry(&draft.rng.any(&names)?)
}

fn apply(draft: &mut Draft, name: ServiceName, mut generated: GeneratedService) {
    let prefix = &SOURCE_RANGES[..SOURCE_RANGES.len() - 1];
    generated.was_restricted_by_annotation |= generated.annotations.keys().any(|key| key.starts_with(prefix));
    draft.push(generated.step(name.clone()));
    draft.services.live.insert(name, generated);
}

fn edit(draft: &mut Draft, change: impl FnOnce(&mut Draft, &mut GeneratedService)) {
    let Some((name, mut generated)) = take(draft) else { return create(draft) };
    change(draft, &mut generated);
    apply(draft, name, generated);
}

fn class(draft: &mut Draft) -> Option<&'static str> {
    match draft.has(Topic::Types) && draft.rng.chance(0.2) {
        true => draft.rng.pick([None, Some(OTHER_CLASS)]),
        false => draft.services.class,
    }
}

fn add_port(draft: &mut Draft, generated: &mut GeneratedService) {
    let protocol = match draft.has(Topic::Ports) {
        true if draft.rng.chance(draft.services.invalid_chance / 2.0) => "SCTP",
        true => draft.rng.pick(["TCP", "TCP", "UDP"]),
        false => "TCP",
    };
    let is_free = |number: &u16| {
        !generated.ports.iter().any(|port| (port.number, port.protocol) == (*number, protocol))
    };
    let free: Vec<u16> = [80, 443, 53].into_iter().filter(is_free).collect();
    let port = draft.rng.any(&free).map(|number| PortWish { number, protocol, name: None, node_port: None });
    generated.ports.extend(port);
}

/// Gives a value to one of the provider's annotations, or to a field that every provider reads.
fn set(draft: &mut Draft, generated: &mut GeneratedService) {
    let is_invalid = draft.rng.chance(draft.services.invalid_chance);
    let Some(setting) = draft.rng.any(&draft.services.settings).filter(|_| draft.rng.chance(0.75)) else {
        return set_field(draft, generated, is_invalid);
    };
    match is_invalid {
        true if draft.rng.chance(0.2) => misspell(draft, generated, setting),
        true => give(draft, generated, setting.key, setting.invalid),
        false => give(draft, generated, setting.key, setting.valid),
    }
}

fn give(draft: &mut Draft, generated: &mut GeneratedService, key: String, values: &[&str]) {
    if let Some(value) = draft.rng.any(values).filter(|value| draft.provide(value)) {
        generated.annotations.insert(key, value.into());
    }
}

/// A key loses its last letter. Most often it is one that restricts the Service, where that does the most harm.
fn misspell(draft: &mut Draft, generated: &mut GeneratedService, other: Setting) {
    let restrictions =
        [&[(SOURCE_RANGES, "198.51.100.0/25")], draft.recipe.generator.restrictions()].concat();
    let restriction = draft.rng.any(&restrictions).filter(|_| draft.rng.chance(0.7));
    let (mut key, values) =
        restriction.map_or((other.key, other.valid.to_vec()), |(key, value)| (key.into(), vec![value]));
    // A key may not end in a hyphen.
    key.truncate(key[..key.len() - 1].trim_end_matches('-').len());
    give(draft, generated, key, &values);
}

fn set_field(draft: &mut Draft, generated: &mut GeneratedService, is_invalid: bool) {
    let mut toggle = |field: &str, value: Value| {
        if generated.balancer_spec.remove(field).is_none() {
            generated.balancer_spec.insert(field.into(), value);
        }
    };
    let ranges: &[&str] = draft.rng.pick([&["192.0.2.0/24"][..], &["198.51.100.0/25", "2001:db8::/32"]]);
    match draft.rng.between(0, 7) {
        6 => toggle("sessionAffinity", "ClientIP".into()),
        7 if !generated.is_ipv6 => {
            let policy =
                draft.rng.pick(["SingleStack", "PreferDualStack", "PreferDualStack", "RequireDualStack"]);
            generated.balancer_spec.insert("ipFamilyPolicy".into(), policy.into());
        }
        0 | 1 if is_invalid => toggle("allocateLoadBalancerNodePorts", false.into()),
        0 => toggle("loadBalancerSourceRanges", ranges.into()),
        1 => drop(generated.annotations.insert(SOURCE_RANGES.into(), ranges.join(", "))),
        2 => {
            let nodes: Vec<String> = draft.scenario.nodes.iter().map(|node| node.name.clone()).collect();
            generated.pods = Some(draft.rng.some(&nodes, 2)).filter(|_| generated.pods.is_none());
            generated.is_local = true;
        }
        _ => generated.is_local ^= true,
    }
}
