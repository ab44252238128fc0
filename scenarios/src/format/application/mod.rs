//! Somebody's manifests, from wherever kubectl would take them, and checked as it would.

mod fields;
mod leftovers;

use std::path::{Path, PathBuf};

use lbsim_fakecloud::kubernetes::Admission;
use serde_json::Value;

use super::error::{Error, Problem};
use super::load::{bytes_of, files_in};
use super::manifest;
use super::source::{Source, read_limited};
use super::yaml::{self, Node};
use crate::model::{DEFAULT_NAMESPACE, Keyword, WorkloadKind, limits, listed, quoted, text};

/// The argument that stands for standard input.
const STDIN: &str = "-";

#[derive(Default)]
pub struct Application {
    pub objects: Vec<Value>,
    /// What was passed over, or read in one of two ways.
    pub notes: Vec<String>,
}

impl Application {
    /// `command` is what a rendered chart or kustomization is to be piped into.
    pub fn load(arguments: &[String], command: &str) -> Result<Self, Error> {
        let (mut application, mut others) = (Self::default(), Vec::new());
        for argument in arguments {
            let path = Path::new(argument);
            if argument == STDIN {
                let (name, bytes) = ("standard input", read_limited(std::io::stdin()));
                let bytes =
                    bytes.map_err(|error| Error::about(name, format!("cannot read it: {error}"), None))?;
                application.add(&Source::decode(name, &bytes)?)?;
                continue;
            }
            let files = if path.is_dir() { files_in(path)? } else { vec![path.into()] };
            files.iter().try_for_each(|file| refuse_unrendered(file, command))?;
            for file in files {
                let source = Source::decode(&file.display().to_string(), &bytes_of(&file)?)?;
                if path.is_dir() && !holds_objects(&source) {
                    others.push(source.name);
                } else {
                    application.add(&source)?;
                }
            }
        }
        if !others.is_empty() {
            let more =
                if others.len() > 3 { format!(" and {} more", others.len() - 3) } else { String::new() };
            application
                .notes
                .push(format!("no Kubernetes objects are in {}{more}", listed(others.iter().take(3))));
        }
        leftovers::remove(&mut application.objects);
        application.objects = application.objects.into_iter().map(manifest::without_server_fields).collect();
        Ok(application)
    }

    fn add(&mut self, source: &Source) -> Result<(), Error> {
        let read = || {
            let (documents, repeated) = yaml::documents_with_repeats(&source.text)?;
            Ok((checked(&documents)?, repeated))
        };
        let (objects, repeated) = read().map_err(|problem: Problem| problem.locate(source))?;
        self.notes.extend(repeated.iter().map(|key| {
            format!(
                "{}:{}: the key `{}` appears twice, and the last wins",
                source.name,
                key.line,
                key.to_json().as_str().unwrap_or_default()
            )
        }));
        self.objects.extend(objects);
        if self.objects.len() > limits::OBJECTS {
            let message = format!("with this, there are more than {} objects", limits::OBJECTS);
            return Err(Error::about(&source.name, message, Some("give one application at a time".into())));
        }
        Ok(())
    }

    pub fn load_balancers(&self) -> impl Iterator<Item = &Value> {
        let services =
            self.objects.iter().filter(|own| own["apiVersion"] == "v1" && own["kind"] == "Service");
        services.filter(|service| service["spec"]["type"] == "LoadBalancer")
    }

    /// What makes or may make the Service's pods, and has no model. `is_inert` knows of kinds that make none.
    pub fn unmodelled_behind(&self, service: &Value, is_inert: impl Fn(&Value) -> bool) -> Vec<&Value> {
        let selector = &service["spec"]["selector"];
        let nearby = self.objects.iter().filter(|own| namespace_of(own) == namespace_of(service));
        let selected = nearby.clone().filter(|own| has_all(pod_labels(own), selector));
        let (modelled, mut others): (Vec<_>, Vec<_>) = selected.partition(|own| modelled_kind(own).is_some());
        // A Job that shares a workload's labels, such as a migration, is soon over.
        others.retain(|own| modelled.is_empty() || !text(&own["apiVersion"]).starts_with("batch/"));
        if modelled.is_empty() && others.is_empty() && selector.is_object() {
            let group =
                |own: &Value| text(&own["apiVersion"]).split('/').next().unwrap_or_default().to_owned();
            let is_custom = |own: &&Value| group(own).contains('.') && !group(own).ends_with(".k8s.io");
            others.extend(nearby.filter(is_custom).filter(|own| pod_labels(own).is_null() && !is_inert(own)));
        }
        others
    }
}

/// The objects as they were written.
pub(super) fn checked(documents: &[Node]) -> Result<Vec<Value>, Problem> {
    let mut admission = Admission::default();
    let check = |(node, object): manifest::Written| {
        fields::check(node, &manifest::without_server_fields(object.clone()), &mut admission).map(|()| object)
    };
    manifest::written(documents)?.into_iter().map(check).collect()
}

/// Whether a file that was found in a folder is meant for a cluster. One that cannot be read says so if it seems to be.
fn holds_objects(source: &Source) -> bool {
    let is_object = |document: &Node| {
        let first = document.items().ok().and_then(<[Node]>::first).unwrap_or(document);
        manifest::is_manifest(document)
            && ["metadata", "items", "spec"].iter().any(|key| first.get(key).is_some())
    };
    match yaml::documents_with_repeats(&source.text) {
        Ok((documents, _)) => documents.iter().any(is_object),
        Err(_) => source.text.contains("apiVersion"),
    }
}

fn refuse_unrendered(file: &Path, command: &str) -> Result<(), Error> {
    let folder =
        file.parent().filter(|own| !own.as_os_str().is_empty()).map_or(PathBuf::from("."), Path::to_owned);
    let (what, renderer, path) = match file.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        "kustomization.yaml" | "kustomization.yml" | "Kustomization" => {
            ("kustomization", "kubectl kustomize", &*folder)
        }
        "Chart.yaml" => ("Helm chart", "helm template", &*folder),
        name if name.ends_with(".tgz") => ("Helm chart", "helm template", file),
        _ => return Ok(()),
    };
    // Helm takes any other relative path for the name of a chart in a repository.
    let path = if path.is_relative() && !path.starts_with(".") && !path.starts_with("..") {
        Path::new(".").join(path)
    } else {
        path.into()
    };
    let help = format!("run: {renderer} {} | {command} {STDIN}", quoted(&path.display().to_string()));
    Err(Error::about(file.display(), format!("this is a {what}, which has to be rendered first"), Some(help)))
}

fn modelled_kind(object: &Value) -> Option<WorkloadKind> {
    WorkloadKind::from_word(text(&object["kind"]))
        .filter(|_| matches!(text(&object["apiVersion"]), "v1" | "apps/v1"))
}

fn namespace_of(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or(DEFAULT_NAMESPACE)
}

/// Those of a Pod, or of the pods that an object makes. They are null for any other.
fn pod_labels(object: &Value) -> &Value {
    let places: &[&str] = match text(&object["kind"]) {
        "Pod" => &["/metadata/labels"],
        _ if object["spec"]["workloadRef"].is_object() => &["/spec/selector/matchLabels"],
        _ => &["/spec/template/metadata/labels", "/spec/jobTemplate/spec/template/metadata/labels"],
    };
    places.iter().find_map(|place| object.pointer(place)).unwrap_or(&Value::Null)
}

fn has_all(labels: &Value, wanted: &Value) -> bool {
    wanted
        .as_object()
        .is_some_and(|wanted| !wanted.is_empty() && wanted.iter().all(|(key, value)| labels[key] == *value))
}
