//! The steps that change something.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::expect::{earlier, pattern};
use super::fields::{Fields, names};
use super::{Reader, nodes};
use crate::format::error::{Problem, Result, suggest};
use crate::format::source::Source;
use crate::format::yaml::{self, Entry, Kind, Node};
use crate::format::{
    CloudAction, CloudStep, Keyword, NodeAction, NodeChange, Port, Process, ServiceStep, Step, grammar,
    limits, manifest, variables,
};

const NODE_VARIABLES: &[&str] = &["id", "public-ip", "private-ip"];

impl Reader<'_> {
    pub(super) fn step(&mut self, node: &Node) -> Result<Step> {
        let Entry { name, key, value } = &name_and_value(node)?;
        value.walk(&mut |node| self.check_variables(node))?;
        Ok(match (&**name, value.is_null()) {
            ("heal", true) => Step::Heal,
            ("release", true) => Step::Release,
            ("settle", true) => Step::Settle { within: None },
            ("heal" | "release", false) => {
                return Err(value
                    .problem(format!("`{name}` takes no value"))
                    .help(format!("write `- {name}`")));
            }
            (_, true) if names(grammar::STEPS).contains(&&**name) => {
                let help = format!("write `{name}: ...`, with what follows indented further than `{name}`");
                return Err(Problem::new(*key, format!("the step `{name}` needs a value")).help(help));
            }
            ("service", _) => Step::Service(service(value, &mut self.hosts)?),
            ("apply", _) => Step::Apply(self.apply(value)?),
            ("patch", _) => patch(value)?,
            ("delete", _) => Step::Delete(value.parsed()?),
            ("node", _) => Step::Node(self.node_action(value)?),
            ("cloud", _) => Step::Cloud(self.cloud_step(value)?),
            ("controller", _) => Step::Process(Process::Controller, value.keyword("action")?),
            ("nodeport", _) => {
                self.require_nodeport(value)?;
                Step::Process(Process::Nodeport, value.keyword("action")?)
            }
            ("token", _) if !self.known.has_projects => {
                let problem = value.problem(format!("{} has no projects or tokens", self.provider));
                return Err(problem.help("remove the step"));
            }
            ("token", _) => Step::Token(value.keyword("project")?),
            ("snapshot", _) => {
                self.snapshots.insert(value.string()?);
                Step::Snapshot(value.string()?)
            }
            ("restore", _) => Step::Restore(earlier(value, "snapshot", &self.snapshots)?),
            ("hand-over", _) => Step::HandOver(value.parsed()?),
            ("fault", _) => Step::Fault(self.fault(value)?),
            ("wait", _) => Step::Wait(value.duration()?),
            ("settle", _) => {
                let fields = Fields::new(value, "`settle`", grammar::SETTLE)?;
                Step::Settle { within: fields.read("within", Node::duration)? }
            }
            ("mark", _) => {
                self.marks.insert(value.string()?);
                Step::Mark(value.string()?)
            }
            ("expect", _) => Step::Expect(self.expect(value)?),
            ("connect", _) => Step::Connect(self.connect(value)?),
            ("keep", _) => Step::Keep(super::expect::keep(value)?),
            _ => {
                let steps = [&names(grammar::STEPS)[..], &["heal", "release"]].concat();
                let help = if name.contains(':') {
                    "put a space after the colon".into()
                } else {
                    suggest(name, &steps)
                };
                return Err(Problem::new(*key, format!("unknown step `{name}`")).help(help));
            }
        })
    }

    fn check_variables(&self, node: &Node) -> Result<()> {
        let Kind::Scalar { text, .. } = &node.kind else { return Ok(()) };
        let paths = variables::paths(text).map_err(|error| {
            node.problem(error.to_string()).help("close it with `}`, or write `$${` for a plain `${`")
        })?;
        let Some(path) = paths.into_iter().find(|path| !self.is_variable(path)) else { return Ok(()) };
        let root = path.split('.').next().unwrap_or_default();
        let help = match root {
            "cloud" => suggest(path, &["cloud.url"]),
            "nodes" => {
                let of = |node| NODE_VARIABLES.iter().map(move |field| format!("nodes.{node}.{field}"));
                suggest(path, &self.nodes.iter().flat_map(of).collect::<Vec<_>>())
            }
            _ => {
                let roots: Vec<_> = self.saved.iter().map(String::as_str).chain(["cloud", "nodes"]).collect();
                format!("no earlier step has `save: {root}`; {}", suggest(root, &roots))
            }
        };
        Err(node.problem(format!("unknown variable `${{{path}}}`")).help(help))
    }

    fn is_variable(&self, path: &str) -> bool {
        match path.split_once('.').unwrap_or((path, "")) {
            ("cloud", field) => field == "url",
            ("nodes", rest) => rest
                .rsplit_once('.')
                .is_some_and(|(node, field)| self.nodes.contains(node) && NODE_VARIABLES.contains(&field)),
            (root, _) => self.saved.contains(root),
        }
    }

    pub(super) fn save(&mut self, fields: Fields<'_>) -> Result<Option<String>> {
        let Some(node) = fields.get("save") else { return Ok(None) };
        let name = node.string()?;
        let is_word =
            !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
        if !is_word || name == "cloud" || name == "nodes" {
            let help = "use letters, digits and hyphens; `cloud` and `nodes` are built in";
            return Err(node.problem(format!("`{name}` cannot name a variable")).help(help));
        }
        self.saved.insert(name.clone());
        Ok(Some(name))
    }

    pub(super) fn known_node(&self, node: &Node) -> Result<String> {
        let name = node.string()?;
        if self.nodes.contains(&name) {
            Ok(name)
        } else {
            Err(node.unknown("node", &Vec::from_iter(&self.nodes)))
        }
    }

    pub(super) fn collection(&self, node: &Node) -> Result<String> {
        node.one_of(&format!("{} collection", self.provider), &self.known.collections)
    }

    fn apply(&mut self, node: &Node) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        for item in node.items().unwrap_or(std::slice::from_ref(node)) {
            match item.kind {
                Kind::Scalar { .. } => {
                    objects.extend(self.applied_file(item)?.into_iter().map(variables::escaped))
                }
                _ => objects.extend(manifest::objects(item)?),
            }
        }
        let nodes = objects.iter().filter(|object| object["kind"] == "Node");
        self.nodes.extend(nodes.filter_map(|node| node["metadata"]["name"].as_str()).map(str::to_owned));
        Ok(objects)
    }

    fn applied_file(&mut self, node: &Node) -> Result<Vec<Value>> {
        let (name, bytes) = self.files.read(node.text()?);
        let bytes = bytes.map_err(|error| {
            node.problem(format!("cannot read {name}: {error}"))
                .help("a path is relative to the scenario's own file")
        })?;
        let source = Source::decode(&name, &bytes)?;
        let documents = yaml::documents(&source.text).map_err(|problem| problem.locate(&source))?;
        for document in &documents {
            document.walk(&mut |value| {
                // Long text weighs as much as the values that would fit in its place.
                self.applied_values += 1 + value.text().map_or(0, |text| text.len() / 32);
                Ok(())
            })?;
        }
        if self.applied_values > limits::APPLIED_VALUES {
            let message = format!("the applied files hold more than {} values", limits::APPLIED_VALUES);
            return Err(node.problem(message).help("split the scenario"));
        }
        Ok(manifest::file(&documents).map_err(|problem| problem.locate(&source))?)
    }

    fn node_action(&mut self, node: &Node) -> Result<NodeAction> {
        Fields::new(node, "`node`", grammar::NODE_STEP)?;
        let [entry] = node.entries()? else {
            return Err(node
                .problem("a `node` step does one thing")
                .help(suggest("", &names(grammar::NODE_STEP))));
        };
        if let Some(change) = NodeChange::from_word(&entry.name) {
            return Ok(NodeAction::Change(change, self.known_node(&entry.value)?));
        }
        let spec = nodes::one(&entry.value)?;
        self.nodes.insert(spec.name.clone());
        if self.nodes.len() > limits::NODES { Err(nodes::too_many(node)) } else { Ok(NodeAction::Add(spec)) }
    }

    fn cloud_step(&mut self, node: &Node) -> Result<CloudStep> {
        let (verb, fields) = Fields::variant(node, "this `cloud` step", grammar::CLOUD_STEP)?;
        let collection = self.collection(fields.need(verb)?)?;
        let with = || fields.need("with").and_then(object).map(Value::Object);
        let action = match verb {
            "create" => CloudAction::Create { with: with()?, owner: fields.read("owner", Node::parsed)? },
            "update" => CloudAction::Update { matches: pattern(fields)?, with: with()? },
            _ => CloudAction::Delete { matches: pattern(fields)? },
        };
        let optional = fields.or_default("optional", Node::flag)?;
        Ok(CloudStep { collection, action, optional, save: self.save(fields)? })
    }
}

/// A bare word is read as a key without a value.
fn name_and_value(node: &Node) -> Result<Entry> {
    match &node.kind {
        Kind::Scalar { text, .. } if !node.is_null() => {
            let value = Node { kind: Kind::Scalar { text: "".into(), quoted: false }, ..node.clone() };
            Ok(Entry { name: text.clone(), key: node.span, value })
        }
        Kind::Map(entries) if entries.len() == 1 => Ok(entries[0].clone()),
        Kind::Map(entries) if entries.len() > 1 => {
            let (first, second) = (&entries[0].name, &entries[1].name);
            let help = format!(
                "indent `{second}` further if it belongs to `{first}`, or start a new step with `- `"
            );
            Err(Problem::new(entries[1].key, format!("one step has both `{first}` and `{second}`"))
                .help(help))
        }
        _ => Err(node.mistyped("a step").help("write one such as `- settle` or `- wait: 30s`")),
    }
}

fn object(node: &Node) -> Result<Map<String, Value>> {
    Ok(node.entries()?.iter().map(|entry| (entry.name.to_string(), entry.value.to_json())).collect())
}

fn service(node: &Node, hosts: &mut Vec<Node>) -> Result<ServiceStep> {
    let fields = Fields::new(node, "`service`", grammar::SERVICE)?;
    fields.refuse_empty("pods", "[]")?;
    let is_literal = |host: &&Node| host.text().is_ok_and(|name| !name.contains("${"));
    hosts.extend(fields.or_default("pods", Node::items)?.iter().filter(is_literal).cloned());
    let step = ServiceStep {
        name: fields.need("name")?.parsed()?,
        ports: fields.or_default("ports", ports)?,
        annotations: fields.or_default("annotations", annotations)?,
        spec: fields.or_default("spec", object)?,
        pods: fields.read("pods", |pods| pods.each(Node::string))?,
    };
    if step.ports.is_empty() && step.spec.is_empty() {
        return Err(node
            .problem("`service` needs `ports`")
            .help("add `ports: [80]`, or list them under `spec`"));
    }
    Ok(step)
}

fn ports(node: &Node) -> Result<Vec<Port>> {
    let mut seen = BTreeSet::new();
    node.each(|item| match item.parsed::<Port>()? {
        port if seen.insert(port) => Ok(port),
        port => Err(item.problem(format!("the port {port} is listed twice")).help("remove one")),
    })
}

fn annotations(node: &Node) -> Result<BTreeMap<String, String>> {
    manifest::check_strings(node, "an annotation")?;
    let value = |node: &Node| node.string().map_err(|problem| problem.help("write \"\" for an empty value"));
    node.entries()?.iter().map(|entry| Ok((entry.name.to_string(), value(&entry.value)?))).collect()
}

fn patch(node: &Node) -> Result<Step> {
    let fields = Fields::new(node, "`patch`", grammar::PATCH)?;
    let merge = fields.need("merge")?;
    manifest::check_metadata(merge)?;
    Ok(Step::Patch { object: fields.need("object")?.parsed()?, merge: Value::Object(object(merge)?) })
}
