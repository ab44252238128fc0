//! `lbsim run --provider`: plain Kubernetes manifests as one scenario.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::Error;
use super::inputs::Named;
use crate::model::checks::SERVED;
use crate::model::{
    Keyword, Loaded, NodeSpec, ObjectRef, ProviderName, Scenario, Step, Violation, listed, printable_line,
    quoted, text,
};
use crate::runner::{Outcome, ServiceSnapshot, Verdict};
use crate::{format, providers};

/// Long enough for new members to pass their first health checks.
const HEALTH_CHECKS: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Take the files as plain Kubernetes manifests: apply them, show what was built, and delete it
    #[arg(long, value_name = "PROVIDER", value_parser = provider, requires = "inputs", conflicts_with = "filter")]
    pub provider: Option<ProviderName>,
    /// With --provider: how many nodes, or their names separated by commas [default: 3]
    #[arg(long, value_name = "COUNT|NAMES", requires = "provider")]
    nodes: Option<String>,
    /// With --provider: set a variable in the controller's environment
    #[arg(long, value_name = "K=V", requires = "provider", value_parser = parse_pair)]
    env: Vec<(String, String)>,
}

pub fn keyword<K: Keyword>(word: &str) -> Result<K, String> {
    K::from_word(word).ok_or_else(|| crate::model::suggest(word, &K::words()))
}

pub fn provider(word: &str) -> Result<ProviderName, String> {
    let vocabulary = providers::vocabulary();
    vocabulary.provider(word).ok_or_else(|| crate::model::suggest(word, &vocabulary.provider_names()))
}

pub fn parse_pair(pair: &str) -> Result<(String, String), &'static str> {
    let (key, value) = pair.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write NAME=value")?;
    Ok((key.into(), value.into()))
}

impl Args {
    pub fn scenario(&self, provider: ProviderName, arguments: &[String]) -> Result<Named, Error> {
        let mut objects = Vec::new();
        for path in arguments.iter().map(PathBuf::from) {
            for file in if path.is_dir() { format::files_in(&path)? } else { vec![path] } {
                objects.extend(format::load_manifests(&file)?);
            }
        }
        let mut services: Vec<ObjectRef> = objects.iter().filter_map(load_balancer_service).collect();
        services.sort();
        services.dedup();
        if services.is_empty() {
            return Err(Error::Usage(format!(
                "there is no Service of type LoadBalancer in {}",
                listed(arguments)
            )));
        }
        let settle = || Step::Settle { within: None };
        let mut steps = vec![Step::apply_verbatim(objects), settle(), Step::Wait(HEALTH_CHECKS), settle()];
        steps.extend(services.into_iter().map(Step::Delete));
        let name = Path::new(&arguments[0]).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let scenario = Scenario { steps, ..self.settings(provider)? };
        let loaded = Loaded { name, path: listed(arguments), scenario, lines: Vec::new() };

        let mut words = vec!["--provider".into(), provider.to_string()];
        words.extend(self.nodes.iter().map(|nodes| format!("--nodes={nodes}")));
        words.extend(self.env.iter().map(|(key, value)| format!("--env={key}={value}")));
        let words: Vec<String> = words.iter().chain(arguments).map(|word| quoted(word)).collect();
        Ok(Named { loaded: loaded.into(), argument: words.join(" ") })
    }

    fn settings(&self, provider: ProviderName) -> Result<Scenario, Error> {
        let nodes: Value = match self.nodes.as_deref().map(|nodes| (nodes, nodes.parse::<i64>())) {
            None => NodeSpec::numbered(3).len().into(),
            Some((_, Ok(count))) => count.into(),
            Some((names, Err(_))) => {
                names.split(',').map(|name| serde_json::json!({ "name": name.trim() })).collect()
            }
        };
        settings(provider, nodes, &self.env)
    }
}

/// Read as a scenario file would be, so that the flags meet the same rules.
pub fn settings(provider: ProviderName, nodes: Value, env: &[(String, String)]) -> Result<Scenario, Error> {
    let env: BTreeMap<_, _> = env.iter().cloned().collect();
    let file = serde_json::json!({
        "provider": provider.to_string(), "nodes": nodes, "controller": { "env": env }, "steps": ["settle"],
    });
    let (text, vocabulary) = (format!("{file:#}"), providers::vocabulary());
    let flags = "--nodes and --env";
    let loaded = format::parse(flags, text.as_bytes(), &format::NoFiles, vocabulary);
    Ok(loaded.map_err(|error| error.moved_to(flags))?.scenario)
}

fn load_balancer_service(object: &Value) -> Option<ObjectRef> {
    let metadata = &object["metadata"];
    let namespace = metadata["namespace"].as_str().map(String::from);
    (object["apiVersion"] == "v1" && object["kind"] == "Service" && object["spec"]["type"] == "LoadBalancer")
        .then(|| ObjectRef { kind: "service".into(), namespace, name: text(&metadata["name"]).into() })
}

/// Describes what was built, and fails the outcome if a Service could not be served.
pub fn review(outcome: &mut Outcome) -> String {
    let Some(built) = outcome.measured.snapshots.get(1) else { return String::new() };
    let mut lines = Vec::new();
    for (name, service) in &built.services {
        lines.push(format!("service {name}: {}", listed(&service.ingress)));
        lines.extend(service.outline.iter().map(|line| format!("  {line}")));
        for (port, nodes) in &service.leads {
            let nodes = nodes.as_ref().map_or_else(|reason| format!("nowhere: {reason}"), listed);
            lines.push(format!("  port {port} -> {nodes}"));
        }
        lines.extend(service.trouble.iter().map(|trouble| format!("  warning: {trouble}")));
    }
    let leads_nowhere = |service: &ServiceSnapshot| service.leads.iter().all(|(_, nodes)| nodes.is_err());
    let unserved =
        built.services.iter().filter(|(_, service)| leads_nowhere(service)).find_map(|(name, service)| {
            let found = format!("it cannot be: {}", service.trouble.as_ref()?);
            Some(Violation::new(SERVED, format_args!("service {name} is served"), found).about(&name.name))
        });
    let unclaimed = || {
        Violation::new(SERVED, "a Service is served", "each has a loadBalancerClass of another controller")
    };
    if let (Verdict::Passed, Some(violation)) =
        (&outcome.verdict, unserved.or_else(|| built.services.is_empty().then(unclaimed)))
    {
        outcome.verdict = Verdict::Failed(violation);
    }
    lines.iter().map(|line| printable_line(line) + "\n").collect()
}
