//! A scenario as short YAML that reads back as the same value. Defaults are left out.

use std::fmt;

use serde_json::Value;

use super::syntax::{self, Text, Whole};
use super::yaml::{Out, Record};
use crate::model::*;

impl Scenario {
    pub fn to_yaml(&self) -> String {
        let Self {
            description,
            tags,
            provider,
            controller,
            companion,
            cloud,
            kubernetes,
            nodes,
            requires,
            expect_failure,
            steps,
        } = self.clone();
        let numbered = (nodes == NodeSpec::numbered(nodes.len())).then_some(nodes.len());
        let file = syntax::File {
            version: None,
            matrix: None,
            description: unless_default(description),
            tags: unless_default(tags),
            provider: provider.to_string(),
            requires: unless_default(requires),
            expect_failure,
            controller: unless_default(controller).map(|ControllerSettings { args, env, replicas }| {
                syntax::Controller {
                    args: unless_default(args),
                    env: unless_default(env),
                    replicas: number(Some(replicas).filter(|count| *count != 1)),
                }
            }),
            companion: companion
                .into_iter()
                .map(|own| (own.name, syntax::Companion { args: unless_default(own.args) }))
                .collect(),
            cloud: unless_default(cloud).map(|cloud| syntax::Cloud {
                provisioning: cloud.provisioning.map(Text),
                delete_lag: cloud.delete_lag.map(Text),
                child_changing: cloud.child_changing.map(Text),
                latency: cloud.latency.map(Text),
                address_quota: number(cloud.address_quota),
                options: cloud.options,
            }),
            kubernetes: unless_default(kubernetes).map(Text),
            nodes: match numbered {
                Some(count) => (count != 3).then_some(syntax::Nodes::Count(Text(Whole(count)))),
                None => Some(syntax::Nodes::List(nodes.into_iter().map(node).collect())),
            },
            steps: serde::de::IgnoredAny,
        };
        let Out::Map(settings) = Out::of(&file) else { return String::new() };
        settings.and("steps", Out::list(steps, step)).to_document("steps")
    }
}

/// One line, as in a file. Applied objects are only named.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Apply(objects) = self {
            let text = |value: &Value| value.as_str().unwrap_or("?").to_lowercase();
            let name =
                |object: &Value| format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"]));
            return write!(f, "apply: {}", Out::list(objects, |object| Out::bare(name(object))));
        }
        match step(self.clone()) {
            Out::Map(record) => record.fmt(f),
            word => word.fmt(f),
        }
    }
}

fn unless_default<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

fn number<const LEAST: usize, const MOST: usize>(number: Option<usize>) -> syntax::Number<LEAST, MOST> {
    number.map(Whole).map(Text)
}

fn object(value: Value) -> syntax::Object {
    if let Value::Object(fields) = value { fields } else { syntax::Object::new() }
}

fn pattern(matches: Value) -> Option<syntax::Object> {
    unless_default(object(matches))
}

fn node(spec: NodeSpec) -> syntax::Node {
    if spec == NodeSpec::named(&spec.name) {
        return syntax::Node::Name(spec.name);
    }
    let taint =
        |Taint { key, value, effect }| syntax::Taint::Full(syntax::TaintFields { key, value, effect });
    syntax::Node::Full(syntax::NodeFields {
        name: spec.name,
        labels: unless_default(spec.labels.into_iter().map(|(key, value)| (key, Some(value))).collect()),
        taints: unless_default(spec.taints).map(|taints| taints.into_iter().map(taint).collect()),
        zone: spec.zone,
        control_plane: unless_default(spec.control_plane),
        server: (!spec.server).then_some(false),
        private_networks: number(Some(spec.private_networks).filter(|count| spec.server && *count != 1)),
        provider_id: spec.provider_id,
    })
}

fn step(step: Step) -> Out {
    use syntax::Step as S;
    Out::of(&match step {
        Step::Heal => S::Heal,
        Step::Release => S::Release,
        Step::Settle { within: None } => return Out::bare("settle"),
        Step::Settle { within } => S::Settle(Some(syntax::Settle { within: within.map(Text) })),
        Step::Service(ServiceStep { name, ports, annotations, spec, pods }) => S::Service(syntax::Service {
            name: Text(name),
            ports: unless_default(ports).map(|ports| ports.into_iter().map(Text).collect()),
            annotations: pattern(annotations.into_iter().collect()),
            spec: unless_default(spec),
            pods,
        }),
        Step::Apply(mut objects) if objects.len() == 1 => S::Apply(objects.remove(0)),
        Step::Apply(objects) => S::Apply(objects.into()),
        Step::Patch { object: target, merge } => {
            S::Patch(syntax::Patch { object: Text(target), merge: object(merge) })
        }
        Step::Delete(object) => S::Delete(Text(object)),
        Step::Node(NodeAction::Add(spec)) => {
            S::Node(syntax::NodeStep { add: Some(node(spec)), ..Default::default() })
        }
        Step::Node(NodeAction::Change(change, name)) => {
            return Record::of("node", Record::of(change.word(), Out::text(name))).into();
        }
        Step::Cloud(step) => S::Cloud(cloud_step(step)),
        Step::Process(process, action) => return Record::of(process.name(), Out::text(action)).into(),
        Step::Token(project) => S::Token(project),
        Step::Snapshot(name) => S::Snapshot(name),
        Step::Restore(name) => S::Restore(name),
        Step::HandOver(object) => S::HandOver(Text(object)),
        Step::Fault(step) => S::Fault(fault(step)),
        Step::Wait(duration) => S::Wait(Text(duration)),
        Step::Mark(name) => S::Mark(name),
        Step::Expect(step) => S::Expect(expect(step)),
        Step::Connect(Connect { probe: Probe { service, port, from, to }, reaches, timing }) => {
            S::Connect(syntax::Connect {
                service: Text(service),
                port: Text(port),
                from: from.map(Text),
                to: to.map(Text),
                reaches: reaches.into_iter().collect(),
                within: timing.within.map(Text),
                r#for: timing.hold.map(Text),
            })
        }
        Step::Keep(Keep { probe: Probe { service, port, from, to }, downtime, degraded }) => {
            S::Keep(syntax::Keep {
                service: Text(service),
                port: Text(port),
                from: from.map(Text),
                to: to.map(Text),
                downtime: unless_default(downtime).map(Text),
                degraded: degraded.map(Text),
            })
        }
    })
}

fn cloud_step(CloudStep { collection, action, optional, save }: CloudStep) -> syntax::CloudStep {
    use syntax::CloudStep::{Create, Delete, Update};
    let optional = unless_default(optional);
    match action {
        CloudAction::Create { with, owner } => Create(syntax::Create {
            create: collection,
            with: object(with),
            owner: owner.map(Text),
            optional,
            save,
        }),
        CloudAction::Update { matches, with } => Update(syntax::Update {
            update: collection,
            matches: pattern(matches),
            with: object(with),
            optional,
            save,
        }),
        CloudAction::Delete { matches } => {
            Delete(syntax::Delete { delete: collection, matches: pattern(matches), optional, save })
        }
    }
}

fn fault(Fault { process, kind, skip, times, chance, optional }: Fault) -> syntax::Fault {
    let (api, request, watch, effect, by) = match kind {
        FaultKind::Request { api, request, effect } => {
            (api, request, None, effect.to_string(), effect.duration())
        }
        FaultKind::Watch { resource, effect } => {
            (Api::Kubernetes, None, Some(resource), effect.to_string(), effect.duration())
        }
    };
    syntax::Fault {
        process: (process != Process::Controller).then(|| process.to_string()),
        api: (api != Api::Cloud).then_some(api),
        request: request.map(|request| request.to_string()),
        watch,
        effect: Text(effect),
        by: by.map(Text),
        skip: number(unless_default(skip as usize)),
        times: (times != Times::Count(1)).then_some(Text(times)),
        chance: chance.map(Value::from),
        optional: unless_default(optional),
    }
}

fn expect(Expect { what, timing, save }: Expect) -> syntax::Expect {
    use syntax::Expect::{Cloud, Event, Log, Object, Requests};
    let (within, r#for) = (timing.within.map(Text), timing.hold.map(Text));
    let bounds = |count| match count {
        Count::AtLeastOne => (None, None),
        Count::Exactly(count) => (number(Some(count)), None),
        Count::AtMost(count) => (None, number(Some(count))),
    };
    match what {
        Expectation::Object { object, matches } => Object(syntax::ExpectObject {
            object: Text(object),
            matches: pattern(matches),
            absent: None,
            save,
            within,
            r#for,
        }),
        Expectation::Absent(object) => Object(syntax::ExpectObject {
            object: Text(object),
            matches: None,
            absent: Some(true),
            save,
            within,
            r#for,
        }),
        Expectation::Cloud { collection: cloud, matches, count } => {
            let (count, at_most) = bounds(count);
            Cloud(syntax::ExpectCloud {
                cloud,
                matches: pattern(matches),
                count,
                at_most,
                save,
                within,
                r#for,
            })
        }
        Expectation::Event { object, kind: r#type, reason, message } => {
            Event(syntax::ExpectEvent { event: Text(object), r#type, reason, message, save, within, r#for })
        }
        Expectation::Requests { api, request, since, count } => {
            let ((count, at_most), api) = (bounds(count), (api != Api::Cloud).then_some(api));
            Requests(syntax::ExpectRequests { requests: request.to_string(), api, since, count, at_most })
        }
        Expectation::Log(log) => Log(syntax::ExpectLog { log, within }),
    }
}
