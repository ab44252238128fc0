//! What the updater adds to generated scenarios: its flags, a front Service, and Services that ask to be exposed.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::wanted::DEFAULT_KEY;
use crate::explore::{CompanionGenerator, Draft, Topic, service_ref};
use crate::model::{CompanionSettings, ProcessAction, ServiceName, ServiceStep, Step};

const NAMESPACE: &str = "edge";
const OTHER_KEY: &str = "nodeport-proxy.k8s.io/expose-namespaced";
/// Some are named like a port of another, or like a listener. The last makes a port name too long.
const SOURCES: [&str; 7] = [
    "edge/app",
    "edge/app-1",
    "edge/app-30070",
    "edge/app-80",
    "shop/cart",
    "sni/listener",
    "edge/a-name-that-is-too-long-to-fit-into-the-name-of-a-port",
];
const VALUES: [&str; 10] =
    ["true", "true", "true", "NodePort", "NodePort,SNI", " NodePort ", "SNI", "false", "True", "true,SNI"];
/// Below what the API server allocates, and above what other generated Services ask for.
const FIXED_NODE_PORTS: [u16; 4] = [30_070, 30_071, 30_072, 30_073];
/// A source has a port for some of these numbers, or for the number above it.
const SLOTS: [u16; 3] = [80, 443, 5000];

impl CompanionGenerator for super::Program {
    fn begin(&self, draft: &mut Draft) -> Box<dyn FnMut(&mut Draft)> {
        let mut story = Story::begin(draft);
        Box::new(move |draft| story.advance(draft))
    }

    fn routes(&self) -> &'static [&'static str] {
        &["ANY", "GET /api/v1/**/services", "GET /api/v1/**/services/*", "PUT /api/v1/**", "PUT /api/v1/**"]
    }
}

struct Story {
    key: &'static str,
    names: Vec<ServiceName>,
    sources: BTreeMap<ServiceName, Source>,
    /// Node ports that a deleted Service may still hold, behind a finalizer.
    lingering: BTreeSet<u16>,
    has_front: bool,
}

struct Source {
    kind: &'static str,
    was_balanced: bool,
    annotation: Option<(&'static str, &'static str)>,
    /// By slot.
    ports: BTreeMap<u16, SourcePort>,
}

struct SourcePort {
    number: u16,
    protocols: &'static [&'static str],
    node_port: Option<u16>,
}

impl Story {
    fn begin(draft: &mut Draft) -> Self {
        let key = draft.rng.pick([DEFAULT_KEY, DEFAULT_KEY, OTHER_KEY]);
        let mut args = vec![format!("-lb-namespace={NAMESPACE}"), "--lb-name=front".into()];
        args.extend((key != DEFAULT_KEY).then(|| format!("-expose-annotation-key={key}")));
        args.extend(draft.rng.pick([None, None, Some("-namespaced=true")]).map(String::from));
        let sni = draft.rng.pick([None, None, Some(443), Some(6443), Some(FIXED_NODE_PORTS[1])]);
        args.extend(sni.map(|port| format!("-envoy-sni-port={port}")));
        args.extend(draft.rng.pick([None, Some("-envoy-tunneling-port=8088")]).map(String::from));
        draft.scenario.companion = Some(CompanionSettings { name: super::NAME, args });
        let names = draft.rng.some(&SOURCES, 5).into_iter().filter_map(|name| name.parse().ok()).collect();
        let mut story =
            Self { key, names, sources: BTreeMap::new(), lingering: BTreeSet::new(), has_front: false };
        if draft.rng.chance(0.85) {
            story.apply_front(draft);
        }
        story
    }

    fn advance(&mut self, draft: &mut Draft) {
        if draft.has(Topic::Faults) && draft.rng.chance(0.1) {
            let action = draft.rng.pick([ProcessAction::Restart, ProcessAction::Stop]);
            draft.push(Step::Process(super::PROCESS, action));
        }
        match draft.rng.between(0, 11) {
            0..=2 if !self.has_front => self.apply_front(draft),
            0 => self.apply_front(draft),
            1 if draft.rng.chance(0.3) => {
                self.has_front = false;
                draft.push(Step::Delete(service_ref(&front())));
            }
            1 => {
                let merge =
                    json!({ "metadata": { "labels": { "turn": draft.scenario.steps.len().to_string() } } });
                draft.push(Step::Patch { object: service_ref(&front()), merge });
            }
            _ => self.change_source(draft),
        }
    }

    /// As its owner would, over whatever the updater has made of it.
    fn apply_front(&mut self, draft: &mut Draft) {
        let port = |name: &str, number: u16| json!({ "name": name, "port": number });
        let choices = [
            draft.rng.pick([
                port("secure", 443),
                port("sni-listener", 7443),
                port("tunneling-listener", 6443),
            ]),
            draft.rng.pick([
                port("healthz", 8002),
                json!({ "name": "healthz", "port": 8002, "targetPort": "web" }),
            ]),
            draft.rng.pick([port("edge-app-80-30070", 30_070), port("edge-app-30070", 30_070)]),
            draft.rng.pick([port("edge-app", 30_071), port("edge-app-30072", 30_073)]),
        ];
        let mut spec = Map::from_iter([("ports".into(), draft.rng.some(&choices, choices.len()).into())]);
        match draft.rng.between(0, 11) {
            0 => spec.insert("type".into(), draft.rng.pick(["NodePort", "ClusterIP"]).into()),
            1 => spec.insert("externalTrafficPolicy".into(), "Local".into()),
            2 => spec.insert("allocateLoadBalancerNodePorts".into(), false.into()),
            _ => None,
        };
        let annotations =
            draft.rng.chance(0.2).then(|| (self.key.into(), "true".into())).into_iter().collect();
        draft.push(Step::Service(ServiceStep {
            name: front(),
            ports: Vec::new(),
            annotations,
            spec,
            pods: None,
        }));
        self.has_front = true;
    }

    fn change_source(&mut self, draft: &mut Draft) {
        let Some(name) = draft.rng.any(&self.names) else { return };
        let Some(mut source) = self.sources.remove(&name) else { return self.create_source(draft, name) };
        let slot = draft.rng.pick(SLOTS);
        match draft.rng.between(0, 7) {
            0 | 1 => {
                self.lingering.extend(source.node_ports().filter(|_| source.was_balanced));
                return draft.push(Step::Delete(service_ref(&name)));
            }
            2 | 3 => source.annotation = self.annotation(draft),
            4 => {
                source.kind = draft.rng.pick(["NodePort", "NodePort", "ClusterIP", "LoadBalancer"]);
                source.was_balanced |= source.kind == "LoadBalancer";
            }
            _ if !source.ports.contains_key(&slot) => self.add_port(draft, &mut source, slot),
            5 | 6 if source.ports.len() > 1 => drop(source.ports.remove(&slot)),
            _ => drop(
                source
                    .ports
                    .entry(slot)
                    .and_modify(|port| port.number = slot + u16::from(port.number == slot)),
            ),
        }
        draft.push(source.step(name.clone()));
        self.sources.insert(name, source);
    }

    fn create_source(&mut self, draft: &mut Draft, name: ServiceName) {
        let annotation = self.annotation(draft);
        let mut source = Source { kind: "NodePort", was_balanced: false, annotation, ports: BTreeMap::new() };
        for slot in draft.rng.some(&SLOTS, 2) {
            self.add_port(draft, &mut source, slot);
        }
        draft.push(source.step(name.clone()));
        self.sources.insert(name, source);
    }

    fn annotation(&self, draft: &mut Draft) -> Option<(&'static str, &'static str)> {
        let key = if draft.rng.chance(0.9) { self.key } else { draft.rng.pick([DEFAULT_KEY, OTHER_KEY]) };
        draft.rng.chance(0.9).then(|| (key, draft.rng.pick(VALUES)))
    }

    fn add_port(&self, draft: &mut Draft, source: &mut Source, slot: u16) {
        let held: BTreeSet<u16> =
            self.sources.values().chain([&*source]).flat_map(Source::node_ports).collect();
        let is_free = |port: &u16| !held.contains(port) && !self.lingering.contains(port);
        let node_port = FIXED_NODE_PORTS.into_iter().find(is_free).filter(|_| draft.rng.chance(0.7));
        let protocols = match draft.rng.between(0, 9) {
            0 => draft.rng.pick([&["UDP"], &["SCTP"]]),
            1 => &["UDP", "TCP"][..],
            _ => &["TCP"],
        };
        source.ports.insert(slot, SourcePort { number: slot, protocols, node_port });
    }
}

impl Source {
    fn node_ports(&self) -> impl Iterator<Item = u16> {
        self.ports.values().filter_map(|port| port.node_port)
    }

    fn step(&self, name: ServiceName) -> Step {
        let mut ports = Vec::new();
        for (slot, port) in &self.ports {
            for protocol in port.protocols {
                let name = format!("{}-{slot}", protocol.to_lowercase());
                let mut entry = json!({ "name": name, "port": port.number, "protocol": protocol });
                if let Some(node_port) = port.node_port.filter(|_| self.kind != "ClusterIP") {
                    entry["nodePort"] = node_port.into();
                }
                ports.push(entry);
            }
        }
        let spec = Map::from_iter([("type".into(), self.kind.into()), ("ports".into(), Value::from(ports))]);
        let annotations =
            self.annotation.map(|(key, value)| (key.into(), value.into())).into_iter().collect();
        Step::Service(ServiceStep { name, ports: Vec::new(), annotations, spec, pods: None })
    }
}

fn front() -> ServiceName {
    ServiceName { namespace: NAMESPACE.into(), name: "front".into() }
}
