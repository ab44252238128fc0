//! The top level of a scenario file.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::Fields;
use super::{Reader, nodes};
use crate::format::error::{Problem, Result};
use crate::format::load::Files;
use crate::format::yaml::Node;
use crate::format::{CloudSettings, ControllerSettings, NodeSpec, Scenario, Vocabulary, grammar, limits};

/// These would point the controller at a cluster other than the testbed's.
const CLUSTER_VARIABLES: &[&str] = &["KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"];
const CLUSTER_FLAGS: &[&str] = &["kubeconfig", "master"];
const PROXY_VARIABLES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// The scenario, and the line on which each of its steps starts.
pub fn scenario(root: &Node, files: &dyn Files, vocabulary: &Vocabulary) -> Result<(Scenario, Vec<usize>)> {
    // A newer file may have keys that this version lacks, so its version is the thing to report.
    root.get("version").map(version).transpose()?;
    let is_extra = |name: &str| name.starts_with("x-") || name == "$schema";
    let fields = Fields::with_extras(root, "a scenario", grammar::SCENARIO, is_extra)?;
    fields.refuse_empty("nodeport", "{args: [...]}")?;
    let nodes = fields.read("nodes", nodes::all)?.unwrap_or_else(|| NodeSpec::numbered(3));
    let mut reader = Reader::new(fields, &nodes, files, vocabulary)?;
    let steps = fields.need("steps")?;
    if let Some(excess) = steps.items()?.get(limits::STEPS) {
        return Err(excess.problem(format!("more than {} steps", limits::STEPS)).help("split the scenario"));
    }
    let scenario = Scenario {
        description: fields.or_default("description", Node::string)?,
        tags: fields.or_default("tags", |tags| tags.each(Node::string))?,
        provider: reader.provider,
        controller: fields.or_default("controller", |node| reader.controller(node))?,
        nodeport: fields.read("nodeport", Reader::nodeport)?,
        cloud: fields.or_default("cloud", cloud)?,
        kubernetes: fields.or_default("kubernetes", Node::parsed)?,
        nodes,
        requires: fields.or_default("requires", |list| list.each(|item| item.keyword("requirement")))?,
        expect_failure: fields.read("expect-failure", |node| node.one_of("check", &vocabulary.checks))?,
        steps: steps.each(|step| reader.step(step))?,
    };
    reader.hosts.iter().try_for_each(|host| reader.known_node(host).map(drop))?;
    Ok((scenario, steps.each(|step| Ok(step.line))?))
}

fn version(node: &Node) -> Result<()> {
    match node.number(1, u32::MAX)? {
        grammar::VERSION => Ok(()),
        newer => Err(node
            .problem(format!("this file is in version {newer} of the format"))
            .help(format!("this lbsim reads version {}: upgrade it", grammar::VERSION))),
    }
}

fn cloud(node: &Node) -> Result<CloudSettings> {
    let fields = Fields::new(node, "`cloud`", grammar::CLOUD)?;
    Ok(CloudSettings {
        provisioning: fields.read("provisioning", Node::duration)?,
        delete_lag: fields.read("delete-lag", Node::duration)?,
        child_changing: fields.read("child-changing", Node::duration)?,
        latency: fields.read("latency", Node::duration)?,
        address_quota: fields.read("address-quota", |node| node.number(0, 1_000_000))?,
        max_prefix: fields.read("max-prefix", |node| node.number(0, 1_000_000))?,
        bgp_under_review: fields.or_default("bgp-under-review", Node::flag)?,
        metallb_backend: fields.read("metallb-backend", |node| node.keyword("backend"))?,
        speakers_only: fields.or_default("speakers-only", Node::flag)?,
    })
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

impl<'a> Reader<'a> {
    fn new(
        fields: Fields<'_>,
        nodes: &[NodeSpec],
        files: &'a dyn Files,
        vocabulary: &'a Vocabulary,
    ) -> Result<Self> {
        let node = fields.need("provider")?;
        let provider = node.keyword("provider")?;
        let known = &vocabulary.providers[&provider];
        Ok(Self {
            files,
            provider,
            known,
            has_nodeport: fields.get("nodeport").is_some(),
            nodes: nodes.iter().map(|node| node.name.clone()).collect(),
            hosts: Vec::new(),
            saved: BTreeSet::new(),
            marks: BTreeSet::new(),
            snapshots: BTreeSet::new(),
            applied_values: 0,
        })
    }

    fn controller(&self, node: &Node) -> Result<ControllerSettings> {
        let fields = Fields::new(node, "`controller`", grammar::CONTROLLER)?;
        Ok(ControllerSettings {
            args: fields.or_default("args", |args| args.each(argument))?,
            env: fields.or_default("env", |env| self.env(env))?,
            replicas: fields.read("replicas", |node| node.number(1, limits::REPLICAS))?.unwrap_or(1),
        })
    }

    fn env(&self, node: &Node) -> Result<BTreeMap<String, String>> {
        let mut env = BTreeMap::new();
        for entry in node.entries()? {
            let name = &*entry.name;
            if name.is_empty() || name.contains(['=', '\0']) {
                let message = format!("`{name}` is not the name of an environment variable");
                return Err(Problem::new(entry.key, message).help("write `NAME: value`"));
            }
            let mut taken = PROXY_VARIABLES.iter().chain(CLUSTER_VARIABLES).chain(&self.known.reserved_env);
            if taken.any(|taken| taken.eq_ignore_ascii_case(name)) {
                return Err(reserved(Problem::new(entry.key, format!("a scenario cannot set `{name}`"))));
            }
            env.insert(name.to_owned(), entry.value.string()?);
        }
        Ok(env)
    }

    fn nodeport(node: &Node) -> Result<Vec<String>> {
        Fields::new(node, "`nodeport`", grammar::NODEPORT)?.or_default("args", |args| args.each(argument))
    }

    pub(super) fn require_nodeport(&self, node: &Node) -> Result<()> {
        if !self.has_nodeport {
            Err(node
                .problem("this scenario runs no nodeport updater")
                .help("add `nodeport: {args: [...]}` at the top"))
        } else {
            Ok(())
        }
    }
}
