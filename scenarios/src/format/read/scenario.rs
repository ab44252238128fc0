//! The top level of a scenario file, its nodes, and the file that `--known-failures` names.

use serde_json::Value;

use super::{Reader, forbid, inner, listed_at, refuse_empty, whole};
use crate::format::error::{Problem, Result};
use crate::format::load::Files;
use crate::format::syntax;
use crate::format::template::Budget;
use crate::format::yaml::{Language, Node};
use crate::model::*;

/// These would point the controller at a cluster other than the testbed's.
const CLUSTER_VARIABLES: &[&str] = &["KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"];
const CLUSTER_FLAGS: &[&str] = &["kubeconfig", "master"];
const PROXY_VARIABLES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// The scenario, and the line on which each of its steps starts.
pub fn scenario(
    root: &Node,
    files: &dyn Files,
    vocabulary: &Vocabulary,
    budget: &Budget,
) -> Result<(Scenario, Vec<usize>)> {
    // A newer file may have keys that this version lacks, so its version is the thing to report.
    root.get("version").map(version).transpose()?;
    let named = root.get("provider").map(|node| provider(node, vocabulary)).transpose()?;
    let companion = vocabulary.companion.0;
    let mut extra_keys = Vec::from_iter(["x-*", "$schema", companion].map(|key| ("a scenario", key)));
    extra_keys.extend(
        vocabulary.cloud_options.iter().map(|option| ("`cloud`", option.key)).chain([("step", companion)]),
    );
    let language = &Language { extra_keys: &extra_keys, describe: syntax::describe, is_strict: false };
    let file: syntax::File = language.read(root)?;
    refuse_empty(root, "matrix", "{key: [one, other]}")?;
    refuse_empty(root, companion, "{args: [...]}")?;
    let provider = named.map_or_else(|| self::provider(root, vocabulary), Ok)?;
    let nodes = match file.nodes {
        None => NodeSpec::numbered(3),
        Some(syntax::Nodes::Count(count)) => NodeSpec::numbered(count.0.0),
        Some(syntax::Nodes::List(list)) => {
            list.into_iter().zip(listed_at(root, "nodes")).map(node).collect::<Result<_>>()?
        }
    };
    let (known, has_companion) = (&vocabulary.providers[&provider], root.get(companion).is_some());
    let (names, hosts, saved, marks, snapshots, folder, steps) = Default::default();
    let mut reader = Reader {
        files,
        language,
        vocabulary,
        provider,
        known,
        has_companion,
        nodes: names,
        hosts,
        saved,
        marks,
        snapshots,
        budget,
        folder,
        steps,
    };
    for (index, NodeSpec { name, .. }) in nodes.iter().enumerate() {
        let place = listed_at(root, "nodes").get(index).unwrap_or(root);
        if !reader.add_node(name, place)? {
            return Err(place.problem(format!("two nodes are named `{name}`")).help("rename one"));
        }
    }
    let read_companion = |node| {
        language.read::<syntax::Companion>(node)?;
        Ok::<_, Problem>(CompanionSettings { name: companion, args: arguments(node)? })
    };
    let mut scenario = Scenario {
        description: file.description.unwrap_or_default(),
        tags: file.tags.unwrap_or_default(),
        provider,
        controller: file
            .controller
            .map(|own| reader.controller(own, root.at("controller")))
            .transpose()?
            .unwrap_or_default(),
        companion: root.get(companion).map(read_companion).transpose()?,
        cloud: file
            .cloud
            .map(|own| cloud(own, root.at("cloud"), vocabulary))
            .transpose()?
            .unwrap_or_default(),
        kubernetes: inner(file.kubernetes).unwrap_or_default(),
        nodes,
        requires: file.requires.unwrap_or_default(),
        expect_failure: root
            .get("expect-failure")
            .map(|node| node.one_of("check", &vocabulary.checks))
            .transpose()?,
        steps: Vec::new(),
    };
    reader.read_steps(root.at("steps"), 0)?;
    reader.hosts.iter().try_for_each(|host| reader.known_node(host).map(drop))?;
    let lines;
    (scenario.steps, lines) = reader.steps.into_iter().unzip();
    Ok((scenario, lines))
}

/// A file with nothing but comments lists none.
pub fn known_failures(documents: &[Node], vocabulary: &Vocabulary) -> Result<Vec<KnownFailure>> {
    let read = |node: &Node| {
        let syntax::KnownFailure { scenario, message, sometimes, .. } =
            Language { extra_keys: &[], describe: syntax::describe, is_strict: false }.read(node)?;
        let check = node.at("check").one_of("check", &vocabulary.checks)?;
        let explored = node.get("explored").map(|name| provider(name, vocabulary)).transpose()?;
        Ok(KnownFailure {
            scenario,
            check,
            message,
            explored,
            sometimes: sometimes == Some(true),
            line: node.line,
        })
    };
    let lists: Vec<Vec<_>> = documents.iter().map(|list| list.each(read)).collect::<Result<_>>()?;
    Ok(lists.concat())
}

fn version(node: &Node) -> Result<()> {
    match node.number(1, u32::MAX as usize)? {
        syntax::VERSION => Ok(()),
        newer => Err(node
            .problem(format!("this file is in version {newer} of the format"))
            .help(format!("this lbsim reads version {}: upgrade it", syntax::VERSION))),
    }
}

fn provider(node: &Node, vocabulary: &Vocabulary) -> Result<ProviderName> {
    vocabulary.provider(node.text()?).ok_or_else(|| node.unknown("provider", &vocabulary.provider_names()))
}

fn cloud(read: syntax::Cloud, node: &Node, vocabulary: &Vocabulary) -> Result<CloudSettings> {
    let syntax::Cloud { provisioning, delete_lag, child_changing, latency, address_quota, mut options } =
        read;
    for (option, node) in
        vocabulary.cloud_options.iter().filter_map(|option| Some((option, node.get(option.key)?)))
    {
        let value: Value = match option.takes {
            Takes::Number => node.number(0, 1_000_000)?.into(),
            Takes::Flag => node.flag()?.into(),
            Takes::Word(what, words) => node.one_of(what, words)?.into(),
        };
        options.extend((value != false).then_some((option.key, value)));
    }
    let [provisioning, delete_lag, child_changing, latency] =
        [provisioning, delete_lag, child_changing, latency].map(inner);
    Ok(CloudSettings {
        provisioning,
        delete_lag,
        child_changing,
        latency,
        address_quota: whole(address_quota),
        options,
    })
}

fn arguments(settings: &Node) -> Result<Vec<String>> {
    listed_at(settings, "args").iter().map(argument).collect()
}

fn argument(node: &Node) -> Result<String> {
    let text = node.text()?;
    let flag = text.split('=').next().filter(|flag| flag.starts_with('-')).unwrap_or_default();
    if CLUSTER_FLAGS.contains(&flag.trim_start_matches('-')) {
        return Err(reserved(node.problem(format!("a scenario cannot set `{flag}`"))));
    }
    Ok(text.to_owned())
}

fn reserved(problem: Problem) -> Problem {
    problem.help(
        "remove it: the testbed points the controller at its own cluster and fakes, and at nothing else",
    )
}

pub(super) fn node((read, node): (syntax::Node, &Node)) -> Result<NodeSpec> {
    let syntax::NodeFields {
        name,
        labels,
        taints,
        zone,
        control_plane,
        server,
        private_networks,
        provider_id,
    } = match read {
        syntax::Node::Name(name) => syntax::NodeFields { name, ..Default::default() },
        syntax::Node::Full(fields) => fields,
    };
    // The name is also the value of the hostname label, which holds 63 characters.
    if name.len() > 63 || !name.split('.').all(is_dns_label) {
        let help = "use up to 63 lower-case letters, digits, hyphens and dots";
        return Err(node.at("name").problem(format!("`{name}` is not the name of a node")).help(help));
    }
    if server == Some(false) {
        forbid(node, "private-networks", "`server: false`")?;
    }
    Ok(NodeSpec {
        name,
        labels: labels.into_iter().flatten().map(|(key, value)| (key, value.unwrap_or_default())).collect(),
        taints: taints
            .into_iter()
            .flatten()
            .zip(listed_at(node, "taints"))
            .map(taint)
            .collect::<Result<_>>()?,
        zone,
        control_plane: control_plane == Some(true),
        server: server != Some(false),
        private_networks: whole(private_networks).unwrap_or(1),
        provider_id,
    })
}

/// The short form is the one that `kubectl taint` takes.
fn taint((read, node): (syntax::Taint, &Node)) -> Result<Taint> {
    let text = match read {
        syntax::Taint::Full(syntax::TaintFields { key, value, effect }) => {
            return Ok(Taint { key, value, effect });
        }
        syntax::Taint::Short(text) => text,
    };
    let parts =
        text.rsplit_once(':').and_then(|(pair, effect)| Some((pair, TaintEffect::from_word(effect)?)));
    let help =
        || format!("write `key=value:Effect`, where the effect is {}", TaintEffect::words().join(" or "));
    let (pair, effect) = parts.ok_or_else(|| node.mistyped("a taint").help(help()))?;
    let (key, value) =
        pair.split_once('=').map_or((pair, None), |(key, value)| (key, Some(value.to_owned())));
    Ok(Taint { key: key.to_owned(), value, effect })
}

impl Reader<'_> {
    fn controller(&self, read: syntax::Controller, node: &Node) -> Result<ControllerSettings> {
        for entry in node.get("env").map_or(Ok(&[][..]), Node::entries)? {
            let name = &*entry.name;
            if name.is_empty() || name.contains(['=', '\0']) {
                let message = format!("`{name}` is not the name of an environment variable");
                return Err(Problem::new(entry.key, message).help("write `NAME: value`"));
            }
            let mut taken = PROXY_VARIABLES.iter().chain(CLUSTER_VARIABLES).chain(self.known.reserved_env);
            if taken.any(|taken| taken.eq_ignore_ascii_case(name)) {
                return Err(reserved(Problem::new(entry.key, format!("a scenario cannot set `{name}`"))));
            }
        }
        let (env, replicas) = (read.env.unwrap_or_default(), whole(read.replicas).unwrap_or(1));
        Ok(ControllerSettings { args: arguments(node)?, env, replicas })
    }

    /// Returns whether the name is new.
    pub(super) fn add_node(&mut self, name: &str, place: &Node) -> Result<bool> {
        let (is_new, most) = (self.nodes.insert(name.into()), limits::NODES);
        if self.nodes.len() > most {
            Err(place.problem(format!("more than {most} nodes")).help("use fewer"))
        } else {
            Ok(is_new)
        }
    }

    pub(super) fn companion(&self, place: &Node) -> Result<Process> {
        let (name, title) = self.vocabulary.companion;
        let help = format!("add `{name}: {{args: [...]}}` at the top");
        let refusal = || place.problem(format!("this scenario runs no {title}")).help(help);
        self.has_companion.then_some(Process::Companion(name)).ok_or_else(refusal)
    }
}
