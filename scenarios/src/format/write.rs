//! A scenario as short YAML that reads back as the same value. Defaults are left out.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::duration::Human;
use super::model::*;
use super::yaml::{Out, Record};

impl Scenario {
    pub fn to_yaml(&self) -> String {
        let nodeport = self.nodeport.as_ref().map(|args| Record::default().unless_empty("args", texts(args)));
        Record::default()
            .and_if(!self.description.is_empty(), "description", Out::text(&self.description))
            .unless_empty("tags", texts(&self.tags))
            .and("provider", Out::text(self.provider))
            .unless_empty("requires", texts(&self.requires))
            .and_some("expect-failure", self.expect_failure.as_ref().map(Out::text))
            .unless_empty("controller", controller(&self.controller))
            .and_some("nodeport", nodeport)
            .unless_empty("cloud", cloud(&self.cloud))
            .and_if(self.kubernetes != KubernetesVersion::default(), "kubernetes", Out::text(self.kubernetes))
            .and_some("nodes", nodes(&self.nodes))
            .and("steps", Out::list(&self.steps, step))
            .to_document("steps")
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
        match step(self) {
            Out::Map(record) => record.fmt(f),
            word => word.fmt(f),
        }
    }
}

fn texts(items: impl IntoIterator<Item: fmt::Display>) -> Out {
    Out::list(items, Out::text)
}

fn time(duration: Duration) -> Out {
    Out::text(Human(duration))
}

fn controller(settings: &ControllerSettings) -> Record {
    Record::default()
        .unless_empty("args", texts(&settings.args))
        .unless_empty("env", Out::map(&settings.env, Out::text))
        .and_if(settings.replicas != 1, "replicas", Out::bare(settings.replicas))
}

fn cloud(settings: &CloudSettings) -> Record {
    Record::default()
        .and_some("provisioning", settings.provisioning.map(time))
        .and_some("delete-lag", settings.delete_lag.map(time))
        .and_some("child-changing", settings.child_changing.map(time))
        .and_some("latency", settings.latency.map(time))
        .and_some("address-quota", settings.address_quota.map(Out::bare))
        .and_some("max-prefix", settings.max_prefix.map(Out::bare))
        .and_if(settings.bgp_under_review, "bgp-under-review", Out::bare(true))
        .and_some("metallb-backend", settings.metallb_backend.map(Out::bare))
        .and_if(settings.speakers_only, "speakers-only", Out::bare(true))
}

fn nodes(nodes: &[NodeSpec]) -> Option<Out> {
    if nodes == NodeSpec::numbered(nodes.len()) {
        return (nodes.len() != 3).then(|| Out::bare(nodes.len()));
    }
    Some(Out::list(nodes, node))
}

fn node(spec: &NodeSpec) -> Out {
    if *spec == NodeSpec::named(&spec.name) {
        return Out::text(&spec.name);
    }
    let taint = |taint: &Taint| {
        let record =
            Record::of("key", Out::text(&taint.key)).and_some("value", taint.value.as_ref().map(Out::text));
        record.and("effect", Out::text(taint.effect)).into()
    };
    Record::of("name", Out::text(&spec.name))
        .unless_empty("labels", Out::map(&spec.labels, Out::text))
        .unless_empty("taints", Out::list(&spec.taints, taint))
        .and_some("zone", spec.zone.as_ref().map(Out::text))
        .and_if(spec.control_plane, "control-plane", Out::bare(true))
        .and_if(!spec.server, "server", Out::bare(false))
        .and_if(
            spec.server && spec.private_networks != 1,
            "private-networks",
            Out::bare(spec.private_networks),
        )
        .and_some("provider-id", spec.provider_id.as_ref().map(Out::text))
        .into()
}

fn step(step: &Step) -> Out {
    Out::from(match step {
        Step::Heal => return Out::bare("heal"),
        Step::Release => return Out::bare("release"),
        Step::Settle { within: None } => return Out::bare("settle"),
        Step::Settle { within: Some(within) } => Record::of("settle", Record::of("within", time(*within))),
        Step::Service(step) => Record::of("service", service(step)),
        Step::Apply(objects) if objects.len() == 1 => Record::of("apply", &objects[0]),
        Step::Apply(objects) => Record::of("apply", Out::list(objects, Out::from)),
        Step::Patch { object, merge } => {
            Record::of("patch", Record::of("object", Out::text(object)).and("merge", merge))
        }
        Step::Delete(object) => Record::of("delete", Out::text(object)),
        Step::Node(NodeAction::Add(spec)) => Record::of("node", Record::of("add", node(spec))),
        Step::Node(NodeAction::Change(change, name)) => {
            Record::of("node", Record::of(change.word(), Out::text(name)))
        }
        Step::Cloud(step) => Record::of("cloud", cloud_step(step)),
        Step::Process(process, action) => Record::of(process.word(), Out::text(action)),
        Step::Token(project) => Record::of("token", Out::text(project)),
        Step::Snapshot(name) => Record::of("snapshot", Out::text(name)),
        Step::Restore(name) => Record::of("restore", Out::text(name)),
        Step::HandOver(object) => Record::of("hand-over", Out::text(object)),
        Step::Fault(step) => Record::of("fault", fault(step)),
        Step::Wait(duration) => Record::of("wait", time(*duration)),
        Step::Mark(name) => Record::of("mark", Out::text(name)),
        Step::Expect(step) => {
            let record = expectation(&step.what).and_some("save", step.save.as_ref().map(Out::text));
            Record::of("expect", timed(record, step.timing))
        }
        Step::Connect(step) => {
            Record::of("connect", timed(probe(&step.probe).and("reaches", texts(&step.reaches)), step.timing))
        }
        Step::Keep(step) => {
            let record = probe(&step.probe).and_if(!step.downtime.is_zero(), "downtime", time(step.downtime));
            Record::of("keep", record.and_some("degraded", step.degraded.map(time)))
        }
    })
}

fn service(step: &ServiceStep) -> Record {
    Record::of("name", Out::text(&step.name))
        .unless_empty("ports", Out::list(&step.ports, Out::bare))
        .unless_empty("annotations", Out::map(&step.annotations, Out::text))
        .unless_empty("spec", Out::map(&step.spec, Out::from))
        .and_some("pods", step.pods.as_ref().map(texts))
}

fn cloud_step(step: &CloudStep) -> Record {
    let verb = |verb| Record::of(verb, Out::text(&step.collection));
    let record = match &step.action {
        CloudAction::Create { with, owner } => {
            verb("create").and("with", with).and_some("owner", owner.as_ref().map(Out::text))
        }
        CloudAction::Update { matches, with } => {
            verb("update").unless_empty("matches", matches).and("with", with)
        }
        CloudAction::Delete { matches } => verb("delete").unless_empty("matches", matches),
    };
    record
        .and_if(step.optional, "optional", Out::bare(true))
        .and_some("save", step.save.as_ref().map(Out::text))
}

fn fault(fault: &Fault) -> Record {
    let record =
        Record::default().and_if(fault.process != Process::Controller, "process", Out::text(fault.process));
    let (record, (effect, by)) = match &fault.kind {
        FaultKind::Request { api, request, effect } => {
            let record = record.and_if(*api != Api::Cloud, "api", Out::text(api));
            (record.and_some("request", request.as_ref().map(Out::text)), request_effect(*effect))
        }
        FaultKind::Watch { resource, effect } => (
            record.and("api", Out::text(Api::Kubernetes)).and("watch", Out::text(resource)),
            watch_effect(*effect),
        ),
    };
    let times = match fault.times {
        Times::Count(1) => None,
        Times::Count(count) => Some(Out::bare(count)),
        Times::Always => Some(Out::bare("always")),
    };
    record
        .and("effect", effect)
        .and_some("by", by.map(time))
        .and_if(fault.skip > 0, "skip", Out::bare(fault.skip))
        .and_some("times", times)
        .and_some("chance", fault.chance.map(Out::bare))
        .and_if(fault.optional, "optional", Out::bare(true))
}

fn request_effect(effect: Effect) -> (Out, Option<Duration>) {
    match effect {
        Effect::Status(status) => (Out::bare(status), None),
        Effect::LoseRequest => (Out::bare("lose-request"), None),
        Effect::LoseReply => (Out::bare("lose-reply"), None),
        Effect::Hang => (Out::bare("hang"), None),
        Effect::Garble => (Out::bare("garble"), None),
        Effect::Delay(by) => (Out::bare("delay"), Some(by)),
        Effect::Late(by) => (Out::bare("late"), Some(by)),
        Effect::CrashBefore => (Out::bare("crash-before"), None),
        Effect::CrashAfter => (Out::bare("crash-after"), None),
        Effect::Html404 => (Out::bare("html-404"), None),
        Effect::RateLimit(by) => (Out::bare("rate-limit"), Some(by)),
        Effect::Distort(how) => (Out::bare(how.name()), None),
    }
}

fn watch_effect(effect: WatchEffect) -> (Out, Option<Duration>) {
    match effect {
        WatchEffect::Lag(by) => (Out::bare("lag"), Some(by)),
        WatchEffect::Drop => (Out::bare("drop"), None),
        WatchEffect::Expire => (Out::bare("expire"), None),
        WatchEffect::Silent => (Out::bare("silent"), None),
    }
}

fn expectation(what: &Expectation) -> Record {
    match what {
        Expectation::Object { object, matches } => {
            Record::of("object", Out::text(object)).unless_empty("matches", matches)
        }
        Expectation::Absent(object) => Record::of("object", Out::text(object)).and("absent", Out::bare(true)),
        Expectation::Cloud { collection, matches, count } => {
            counted(Record::of("cloud", Out::text(collection)).unless_empty("matches", matches), *count)
        }
        Expectation::Event { object, kind, reason, message } => Record::of("event", Out::text(object))
            .and_some("type", kind.map(Out::text))
            .and_some("reason", reason.as_ref().map(Out::text))
            .and_some("message", message.as_ref().map(Out::text)),
        Expectation::Requests { api, request, since, count } => {
            let record =
                Record::of("requests", Out::text(request)).and_if(*api != Api::Cloud, "api", Out::text(api));
            counted(record.and_some("since", since.as_ref().map(Out::text)), *count)
        }
        Expectation::Log(text) => Record::of("log", Out::text(text)),
    }
}

fn counted(record: Record, count: Count) -> Record {
    match count {
        Count::AtLeastOne => record,
        Count::Exactly(count) => record.and("count", Out::bare(count)),
        Count::AtMost(count) => record.and("at-most", Out::bare(count)),
    }
}

fn timed(record: Record, timing: Timing) -> Record {
    record.and_some("within", timing.within.map(time)).and_some("for", timing.hold.map(time))
}

fn probe(probe: &Probe) -> Record {
    Record::of("service", Out::text(&probe.service))
        .and("port", Out::bare(probe.port))
        .and_some("from", probe.from.as_ref().map(Out::text))
        .and_some("to", probe.to.as_ref().map(Out::text))
}
