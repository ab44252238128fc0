//! Services: created, edited, retyped, tampered with, deleted, and created again under the same name.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Draft, Recipe, Setting};
use crate::api::Topic;
use crate::explore::hindrances::{drop_finalizers, service_ref};
use crate::format::{Port, ServiceName, ServiceStep, Step};
use crate::objects::SOURCE_RANGES;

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
pub struct Wishes {
    live: BTreeMap<ServiceName, Wish>,
    names: Vec<ServiceName>,
    settings: Vec<Setting>,
    invalid_chance: f64,
    /// The class that the controller serves.
    class: Option<&'static str>,
    node_ports_used: usize,
    /// The Services as they were at the last snapshot.
    snapshot: Option<BTreeMap<ServiceName, Wish>>,
}

/// A Service as its owner wants it.
#[derive(Clone, Default)]
struct Wish {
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

impl Wish {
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
        edit(self, |_, wish| drop(wish.annotations.insert(key, value.into())));
    }

    /// Sets a field of the spec that only a LoadBalancer may have, on one of the Services. `None` removes it.
    pub fn specify(&mut self, field: &str, value: Option<&str>) {
        if value.is_none_or(|value| self.provide(value)) {
            edit(self, |_, wish| {
                wish.balancer_spec.remove(field);
                wish.balancer_spec.extend(value.map(|value| (field.into(), value.into())));
            });
        }
    }
}

pub fn set_up(draft: &mut Draft) {
    let count = draft.dice.pick([1, 2, 2, 4]);
    draft.services.names = NAMES.iter().take(count).filter_map(|name| name.parse().ok()).collect();
    let most = draft.dice.pick([2, 5, 30]);
    draft.services.settings = draft.dice.some(&draft.recipe.generator.settings(), most);
    draft.services.invalid_chance = draft.dice.pick([0.0, 0.1, 0.3]);
    if draft.has(Topic::Types) && draft.dice.chance(0.2) {
        draft.services.class = Some(OWN_CLASS);
        draft.scenario.controller.args.push(format!("--load-balancer-class={OWN_CLASS}"));
    }
}

/// A name that is in use is deleted first.
pub fn create(draft: &mut Draft) {
    let Some(name) = draft.dice.any(&draft.services.names) else { return };
    if draft.services.live.remove(&name).is_some() {
        draft.push(Step::Delete(service_ref(&name)));
    }
    let is_ipv6 = draft.has(Topic::Settings) && draft.dice.chance(0.03);
    let mut wish = Wish { class: class(draft), is_ipv6, ..Wish::default() };
    for _ in 0..draft.dice.pick([1, 1, 2]) {
        add_port(draft, &mut wish);
    }
    for _ in 0..if draft.has(Topic::Settings) { draft.dice.between(0, 3) } else { 0 } {
        set(draft, &mut wish);
    }
    apply(draft, name, wish);
}

pub fn delete(draft: &mut Draft) {
    if let Some((name, _)) = take(draft) {
        draft.push(Step::Delete(service_ref(&name)));
    }
}

pub fn change_ports(draft: &mut Draft) {
    edit(draft, |draft, wish| {
        let (one, last) = (draft.dice.between(0, wish.ports.len() - 1), wish.ports.len() - 1);
        match draft.dice.between(0, 6) {
            0 if last > 0 => drop(wish.ports.remove(one)),
            1 if last > 0 => {
                // Two named ports swap numbers.
                wish.ports.swap(0, last);
                wish.ports.iter_mut().zip(PORT_NAMES).for_each(|(port, name)| port.name = Some(name));
            }
            2 => {
                let is_free = |name: &&str| wish.ports.iter().all(|port| port.name != Some(name));
                wish.ports[one].name =
                    draft.dice.any(&Vec::from_iter(PORT_NAMES.into_iter().filter(is_free)));
            }
            3 => {
                wish.ports[one].node_port = FIXED_NODE_PORTS.clone().nth(draft.services.node_ports_used);
                draft.services.node_ports_used += 1;
            }
            4 => {
                // The name stays, under another number or protocol.
                let name = wish.ports.remove(one).name;
                add_port(draft, wish);
                wish.ports.iter_mut().skip(last).for_each(|port| port.name = name);
            }
            _ if wish.ports.len() < PORT_NAMES.len() => add_port(draft, wish),
            _ => wish.ports.truncate(1),
        }
    });
}

pub fn change_setting(draft: &mut Draft) {
    edit(draft, |draft, wish| {
        let keys: Vec<String> = wish.annotations.keys().cloned().collect();
        match draft.dice.any(&keys).filter(|_| draft.dice.chance(0.3)) {
            Some(key) => drop(wish.annotations.remove(&key)),
            None => set(draft, wish),
        }
    });
}

/// Gives a Service that is being served a value that is wrong.
pub fn invalidate(draft: &mut Draft) {
    draft.push(Step::Settle { within: None });
    edit(draft, |draft, wish| {
        if let Some(setting) = draft.dice.any(&draft.recipe.generator.settings()) {
            give(draft, wish, setting.key, setting.invalid);
        }
    });
}

pub fn snapshot_or_restore(draft: &mut Draft) {
    let Recipe { is_simulated, has_updater, generator, .. } = draft.recipe;
    if !is_simulated || *has_updater || !generator.allows_restore() {
        return;
    }
    if draft.services.snapshot.is_none() || draft.dice.chance(0.2) {
        draft.services.snapshot = Some(draft.services.live.clone());
        draft.push(Step::Snapshot(SNAPSHOT.into()));
        if draft.dice.chance(0.7) {
            return;
        }
        for name in LATECOMERS.into_iter().filter_map(|name| name.parse().ok()) {
            if !draft.services.live.contains_key(&name) {
                let mut wish = Wish { class: draft.services.class, ..Wish::default() };
                add_port(draft, &mut wish);
                apply(draft, name, wish);
            }
        }
        draft.push(Step::Settle { within: None });
    }
    draft.services.live = draft.services.snapshot.clone().unwrap_or_default();
    draft.push(Step::Restore(SNAPSHOT.into()));
}

/// A class can only come or go with a change of type.
pub fn retype(draft: &mut Draft) {
    let Some((name, mut wish)) = take(draft) else { return create(draft) };
    if wish.other_type.is_none() {
        wish.other_type = Some(draft.dice.pick(["ClusterIP", "NodePort"]));
        if wish.was_restricted_by_annotation {
            let spec = json!({ "type": wish.other_type, "loadBalancerSourceRanges": null });
            draft.patch(
                service_ref(&name),
                json!({ "metadata": { "annotations": { SOURCE_RANGES: null } }, "spec": spec }),
            );
        }
        apply(draft, name.clone(), wish.clone());
        if draft.dice.chance(0.6) {
            return;
        }
    }
    let wish = Wish { other_type: None, class: class(draft), ..wish };
    apply(draft, name, wish);
}

/// Edits to what the controller wrote.
pub fn tamper(draft: &mut Draft) {
    let Some((name, wish)) = take(draft) else { return create(draft) };
    let object = service_ref(&name);
    let is_doomed = match draft.dice.between(0, 4) {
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
            draft.dice.chance(0.3)
        }
        _ => {
            draft.push(drop_finalizers(&name));
            draft.dice.chance(0.6)
        }
    };
    if is_doomed { draft.push(Step::Delete(object)) } else { drop(draft.services.live.insert(name, wish)) }
}

fn take(draft: &mut Draft) -> Option<(ServiceName, Wish)> {
    let names: Vec<ServiceName> = draft.services.live.keys().cloned().collect();
    draft.services.live.remove_entry(&draft.dice.any(&names)?)
}

fn apply(draft: &mut Draft, name: ServiceName, mut wish: Wish) {
    let prefix = &SOURCE_RANGES[..SOURCE_RANGES.len() - 1];
    wish.was_restricted_by_annotation |= wish.annotations.keys().any(|key| key.starts_with(prefix));
    draft.push(wish.step(name.clone()));
    draft.services.live.insert(name, wish);
}

fn edit(draft: &mut Draft, change: impl FnOnce(&mut Draft, &mut Wish)) {
    let Some((name, mut wish)) = take(draft) else { return create(draft) };
    change(draft, &mut wish);
    apply(draft, name, wish);
}

fn class(draft: &mut Draft) -> Option<&'static str> {
    match draft.has(Topic::Types) && draft.dice.chance(0.2) {
        true => draft.dice.pick([None, Some(OTHER_CLASS)]),
        false => draft.services.class,
    }
}

fn add_port(draft: &mut Draft, wish: &mut Wish) {
    let protocol = match draft.has(Topic::Ports) {
        true if draft.dice.chance(draft.services.invalid_chance / 2.0) => "SCTP",
        true => draft.dice.pick(["TCP", "TCP", "UDP"]),
        false => "TCP",
    };
    let is_free =
        |number: &u16| !wish.ports.iter().any(|port| (port.number, port.protocol) == (*number, protocol));
    let free: Vec<u16> = [80, 443, 53].into_iter().filter(is_free).collect();
    let port = draft.dice.any(&free).map(|number| PortWish { number, protocol, name: None, node_port: None });
    wish.ports.extend(port);
}

/// Gives a value to one of the provider's annotations, or to a field that every provider reads.
fn set(draft: &mut Draft, wish: &mut Wish) {
    let is_invalid = draft.dice.chance(draft.services.invalid_chance);
    let Some(setting) = draft.dice.any(&draft.services.settings).filter(|_| draft.dice.chance(0.75)) else {
        return set_field(draft, wish, is_invalid);
    };
    match is_invalid {
        true if draft.dice.chance(0.2) => misspell(draft, wish, setting),
        true => give(draft, wish, setting.key, setting.invalid),
        false => give(draft, wish, setting.key, setting.valid),
    }
}

fn give(draft: &mut Draft, wish: &mut Wish, key: String, values: &[&str]) {
    if let Some(value) = draft.dice.any(values).filter(|value| draft.provide(value)) {
        wish.annotations.insert(key, value.into());
    }
}

/// A key loses its last letter. Most often it is one that restricts the Service, where that does the most harm.
fn misspell(draft: &mut Draft, wish: &mut Wish, other: Setting) {
    let restrictions =
        [&[(SOURCE_RANGES, "198.51.100.0/25")], draft.recipe.generator.restrictions()].concat();
    let restriction = draft.dice.any(&restrictions).filter(|_| draft.dice.chance(0.7));
    let (mut key, values) =
        restriction.map_or((other.key, other.valid.to_vec()), |(key, value)| (key.into(), vec![value]));
    // A key may not end in a hyphen.
    key.truncate(key[..key.len() - 1].trim_end_matches('-').len());
    give(draft, wish, key, &values);
}

fn set_field(draft: &mut Draft, wish: &mut Wish, is_invalid: bool) {
    let mut toggle = |field: &str, value: Value| {
        if wish.balancer_spec.remove(field).is_none() {
            wish.balancer_spec.insert(field.into(), value);
        }
    };
    let ranges: &[&str] = draft.dice.pick([&["192.0.2.0/24"][..], &["198.51.100.0/25", "2001:db8::/32"]]);
    match draft.dice.between(0, 7) {
        6 => toggle("sessionAffinity", "ClientIP".into()),
        7 if !wish.is_ipv6 => {
            let policy =
                draft.dice.pick(["SingleStack", "PreferDualStack", "PreferDualStack", "RequireDualStack"]);
            wish.balancer_spec.insert("ipFamilyPolicy".into(), policy.into());
        }
        0 | 1 if is_invalid => toggle("allocateLoadBalancerNodePorts", false.into()),
        0 => toggle("loadBalancerSourceRanges", ranges.into()),
        1 => drop(wish.annotations.insert(SOURCE_RANGES.into(), ranges.join(", "))),
        2 => {
            let nodes: Vec<String> = draft.scenario.nodes.iter().map(|node| node.name.clone()).collect();
            wish.pods = Some(draft.dice.some(&nodes, 2)).filter(|_| wish.pods.is_none());
            wish.is_local = true;
        }
        _ => wish.is_local ^= true,
    }
}
