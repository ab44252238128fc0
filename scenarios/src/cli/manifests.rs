//! `lbsim run --provider`: plain Kubernetes manifests as scenarios.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::inputs::Named;
use super::{Error, drills};
use crate::format::{self, Application};
use crate::model::checks::{REACHABLE, SERVED};
use crate::model::*;
use crate::providers;
use crate::runner::{Outcome, ServiceSnapshot, Verdict};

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
    /// With --provider: label the nodes; values separated by commas go to them in turn
    #[arg(long, value_name = "K=V", requires = "provider", value_parser = parse_pair)]
    node_label: Vec<(String, String)>,
    #[command(flatten)]
    pub drills: drills::Args,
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
    /// The run that builds and deletes, and then one for each drill. It also returns what the reader has noted.
    pub fn scenarios(
        &self,
        provider: ProviderName,
        arguments: &[String],
    ) -> Result<(Vec<Named>, Vec<String>), Error> {
        let command = format!("lbsim run {}", self.flags(provider));
        let drills = Vec::from_iter(self.drills.chosen());
        let piped = if drills.is_empty() { command.clone() } else { format!("{command} --drill") };
        let application = Application::load(arguments, &piped)?;
        let services = BTreeSet::from_iter(application.load_balancers().map(reference));
        if services.is_empty() {
            return Err(Error::Usage(format!(
                "there is no Service of type LoadBalancer in {}",
                listed(arguments)
            )));
        }
        let (plugin, mut base) = (providers::find(provider), self.settings(provider)?);
        let mut config = plugin.users_config();
        refuse_unmodelled(&application, |object| {
            plugin.definitions().iter().any(|own| own["spec"]["names"]["kind"] == object["kind"])
        })?;
        config.retain(|default| application.objects.iter().all(|own| own["kind"] != default["kind"]));
        let zone = application.load_balancers().find_map(|service| plugin.zone_named_by(service));
        base.nodes.iter_mut().for_each(|node| node.zone.clone_from(&zone));

        let Application { objects, notes } = application;
        let settle = || Step::Settle { within: None };
        base.steps = Vec::from_iter((!config.is_empty()).then_some(Step::Apply(config)));
        base.steps.extend([
            settle(),
            Step::apply_verbatim(objects),
            settle(),
            Step::Wait(HEALTH_CHECKS),
            settle(),
        ]);
        let stem = Path::new(&arguments[0]).file_stem().filter(|stem| *stem != "-");
        let name = stem.map_or("manifests".into(), |stem| stem.to_string_lossy());
        let argument =
            arguments.iter().fold(self.flags(provider), |words, word| format!("{words} {}", quoted(word)));
        let loaded =
            |name: String, scenario| Loaded { path: listed(arguments), ..Loaded::named(name, scenario) };
        let drills = drills.into_iter().map(|drill| Named {
            drill: Some(drill),
            ..Named::new(
                loaded(format!("{name}-{drill}"), base.clone()),
                format!("{argument}{}", self.drills.flags(drill)),
            )
        });
        let mut whole = base.clone();
        whole.steps.extend(services.into_iter().map(Step::Delete));
        Ok((
            [Named::new(loaded(name.to_string(), whole), &argument)].into_iter().chain(drills).collect(),
            notes,
        ))
    }

    fn flags(&self, provider: ProviderName) -> String {
        let mut words = vec!["--provider".into(), provider.to_string()];
        words.extend(self.nodes.iter().map(|nodes| format!("--nodes={nodes}")));
        words.extend(self.node_label.iter().map(|(key, value)| format!("--node-label={key}={value}")));
        words.extend(self.env.iter().map(|(key, value)| format!("--env={key}={value}")));
        Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ")
    }

    fn settings(&self, provider: ProviderName) -> Result<Scenario, Error> {
        let nodes: Value = match self.nodes.as_deref().map(|nodes| (nodes, nodes.parse::<i64>())) {
            None => NodeSpec::numbered(3).len().into(),
            Some((_, Ok(count))) => count.into(),
            Some((names, Err(_))) => {
                names.split(',').map(|name| serde_json::json!({ "name": name.trim() })).collect()
            }
        };
        let mut scenario = settings(provider, nodes, &self.env)?;
        for (key, values) in &self.node_label {
            for (node, value) in scenario.nodes.iter_mut().zip(values.split(',').cycle()) {
                node.labels.insert(key.clone(), value.trim().into());
            }
        }
        Ok(scenario)
    }
}

/// An answer that left out some of a Service's pods would be a wrong one.
fn refuse_unmodelled(
    application: &Application,
    is_providers: impl Fn(&Value) -> bool,
) -> Result<(), format::Error> {
    for service in application.load_balancers() {
        let unmodelled = application.unmodelled_behind(service, &is_providers);
        let named = |own: &&Value| {
            format!(
                "{} {} ({})",
                text(&own["kind"]),
                text(&own["metadata"]["name"]),
                text(&own["apiVersion"])
            )
        };
        if !unmodelled.is_empty() {
            let message = format!(
                "its pods may come from {}, which lbsim cannot model",
                listed(unmodelled.iter().take(5).map(named))
            );
            let help =
                format!("give a stand-in with the same pods, as one of: {}", listed(WorkloadKind::words()));
            return Err(format::Error::about(
                reference(service),
                message,
                Some(help + " (in apps/v1 or v1)"),
            ));
        }
    }
    Ok(())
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

fn reference(service: &Value) -> ObjectRef {
    let metadata = &service["metadata"];
    let namespace = metadata["namespace"].as_str().filter(|own| *own != DEFAULT_NAMESPACE).map(String::from);
    ObjectRef { kind: "service".into(), namespace, name: text(&metadata["name"]).into() }
}

/// Describes what was built, and fails the outcome if a Service could not be served.
pub fn review(outcome: &mut Outcome) -> String {
    let Some(built) = outcome.measured.snapshots.get(2) else { return String::new() };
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
    let misled = built.services.iter().find_map(|(name, service)| {
        let why = service.mistake.as_ref()?;
        let hint = if why.contains("other labels (") || why.contains("is missing") {
            "; --node-label K=V labels the nodes"
        } else {
            ""
        };
        Some(
            Violation::new(
                REACHABLE,
                format_args!("each port of service {name} leads to a pod"),
                format!("{why}{hint}"),
            )
            .of_input(),
        )
    });
    let unclaimed = || {
        Violation::new(SERVED, "a Service is served", "each has a loadBalancerClass of another controller")
    };
    if let (Verdict::Passed, Some(violation)) =
        (&outcome.verdict, unserved.or(misled).or_else(|| built.services.is_empty().then(unclaimed)))
    {
        outcome.verdict = Verdict::Failed(violation);
    }
    lines.iter().map(|line| printable_line(line) + "\n").collect()
}
