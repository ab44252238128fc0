//! The steps that change something.

use std::collections::BTreeSet;

use serde_json::Value;

use super::expect::{earlier, pattern};
use super::{Reader, inner, listed_at, refuse_empty, scenario};
use crate::format::error::Result;
use crate::format::syntax::{self, Text};
use crate::format::yaml::{self, Entry, Kind, Node, name_and_value};
use crate::format::{manifest, variables};
use crate::model::*;

const NODE_VARIABLES: &[&str] = &["id", "public-ip", "private-ip"];

impl Reader<'_> {
    pub(super) fn step(&mut self, step: &Node) -> Result<Step> {
        use syntax::Step as S;
        let Entry { name, value: node, .. } = &name_and_value(step)?;
        node.walk(&mut |node| self.check_variables(node))?;
        if &**name == self.vocabulary.companion.0 {
            return Ok(Step::Process(self.companion(node)?, self.language.read(node)?));
        }
        Ok(match self.language.read(step)? {
            S::Include(_) | S::Repeat(_) => return Err(step.problem("this is no single step")),
            S::Heal => Step::Heal,
            S::Release => Step::Release,
            S::Settle(settle) => Step::Settle { within: settle.and_then(|settle| inner(settle.within)) },
            S::Service(service) => Step::Service(self.service(service, node)?),
            S::Apply(_) => Step::Apply(self.apply(node)?),
            S::Patch(syntax::Patch { object: Text(object), merge }) => {
                manifest::check_metadata(node.at("merge"))?;
                Step::Patch { object, merge: merge.into() }
            }
            S::Delete(Text(object)) => Step::Delete(object),
            S::Node(action) => Step::Node(self.node_action(action, node)?),
            S::Cloud(step) => Step::Cloud(self.cloud_step(step, node)?),
            S::Controller(action) => Step::Process(Process::Controller, action),
            S::Token(_) if !self.known.has_projects => {
                return Err(node
                    .problem(format!("{} has no projects or tokens", self.provider))
                    .help("remove the step"));
            }
            S::Token(project) => Step::Token(project),
            S::Snapshot(name) => {
                self.snapshots.insert(name.clone());
                Step::Snapshot(name)
            }
            S::Restore(_) => Step::Restore(earlier(node, "snapshot", &self.snapshots)?),
            S::HandOver(Text(object)) => Step::HandOver(object),
            S::Fault(fault) => Step::Fault(self.fault(fault, node)?),
            S::Wait(Text(time)) => Step::Wait(time),
            S::Mark(name) => {
                self.marks.insert(name.clone());
                Step::Mark(name)
            }
            S::Expect(expect) => Step::Expect(self.expect(expect, node)?),
            S::Connect(syntax::Connect {
                service: Text(service),
                port: Text(port),
                from,
                to,
                within,
                r#for,
                ..
            }) => Step::Connect(Connect {
                probe: Probe { service, port, from: inner(from), to: inner(to) },
                reaches: node.at("reaches").each(|name| self.known_node(name))?,
                timing: Timing { within: inner(within), hold: inner(r#for) },
            }),
            S::Keep(syntax::Keep {
                service: Text(service),
                port: Text(port),
                from,
                to,
                downtime,
                degraded,
            }) => {
                let probe = Probe { service, port, from: inner(from), to: inner(to) };
                Step::Keep(Keep {
                    probe,
                    downtime: inner(downtime).unwrap_or_default(),
                    degraded: inner(degraded),
                })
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

    pub(super) fn save(&mut self, step: &Node) -> Result<Option<String>> {
        let Some(node) = step.get("save") else { return Ok(None) };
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
        node.one_of(&format!("{} collection", self.provider), self.known.collections)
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
        let source = self.source(node)?;
        let documents = yaml::documents(&source.text).map_err(|problem| problem.locate(&source))?;
        documents
            .iter()
            .try_for_each(|document| document.walk(&mut |value| self.budget.charge(value, node)))?;
        Ok(manifest::file(&documents).map_err(|problem| problem.locate(&source))?)
    }

    fn node_action(&mut self, read: syntax::NodeStep, node: &Node) -> Result<NodeAction> {
        let [Entry { name, value, .. }] = node.entries()? else {
            let choices = [&["add"], &NodeChange::words()[..]].concat();
            return Err(node.problem("a `node` step does one thing").help(suggest("", &choices)));
        };
        if let Some(change) = NodeChange::from_word(name) {
            return Ok(NodeAction::Change(change, self.known_node(value)?));
        }
        let spec = scenario::node((read.add.map_or_else(|| self.language.read(value), Ok)?, value))?;
        self.add_node(&spec.name, node)?;
        Ok(NodeAction::Add(spec))
    }

    fn cloud_step(&mut self, read: syntax::CloudStep, node: &Node) -> Result<CloudStep> {
        let (verb, action, optional) = match read {
            syntax::CloudStep::Create(syntax::Create { with, owner, optional, .. }) => {
                ("create", CloudAction::Create { with: with.into(), owner: inner(owner) }, optional)
            }
            syntax::CloudStep::Update(syntax::Update { matches, with, optional, .. }) => (
                "update",
                CloudAction::Update { matches: pattern(matches, node)?, with: with.into() },
                optional,
            ),
            syntax::CloudStep::Delete(syntax::Delete { matches, optional, .. }) => {
                ("delete", CloudAction::Delete { matches: pattern(matches, node)? }, optional)
            }
        };
        let collection = self.collection(node.at(verb))?;
        Ok(CloudStep { collection, action, optional: optional == Some(true), save: self.save(node)? })
    }

    fn service(&mut self, read: syntax::Service, node: &Node) -> Result<ServiceStep> {
        refuse_empty(node, "pods", "[]")?;
        let is_literal = |host: &&Node| host.text().is_ok_and(|name| !name.contains("${"));
        self.hosts.extend(listed_at(node, "pods").iter().filter(is_literal).cloned());
        let (ports, mut seen) =
            (Vec::from_iter(read.ports.into_iter().flatten().map(|port| port.0)), BTreeSet::new());
        if let Some((port, item)) =
            ports.iter().zip(listed_at(node, "ports")).find(|(port, _)| !seen.insert(*port))
        {
            return Err(item.problem(format!("the port {port} is listed twice")).help("remove one"));
        }
        let spec = read.spec.unwrap_or_default();
        if ports.is_empty() && spec.is_empty() {
            return Err(node
                .problem("`service` needs `ports`")
                .help("add `ports: [80]`, or list them under `spec`"));
        }
        node.get("annotations").map(|map| manifest::check_strings(map, "an annotation")).transpose()?;
        let annotation = |Entry { name, value, .. }: &Entry| {
            Ok((
                name.to_string(),
                value.string().map_err(|problem| problem.help("write \"\" for an empty value"))?,
            ))
        };
        let annotations = node.get("annotations").map_or(Ok(&[][..]), Node::entries)?.iter().map(annotation);
        Ok(ServiceStep {
            name: read.name.0,
            ports,
            annotations: annotations.collect::<Result<_>>()?,
            spec,
            pods: read.pods,
        })
    }
}
