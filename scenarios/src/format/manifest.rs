//! Plain Kubernetes manifests, as written by hand or printed by `kubectl get`.

use serde_json::Value;

use super::error::{Problem, Result, Span};
use super::yaml::{Kind, Node};

const SERVER_METADATA: &[&str] = &[
    "uid",
    "resourceVersion",
    "generation",
    "selfLink",
    "managedFields",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    // Owners are named by UID. In another cluster they do not exist, and the object would be collected.
    "ownerReferences",
];
const SERVER_ANNOTATIONS: &[&str] =
    &["kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision"];
/// The kinds that decide where traffic goes. Misspelt, one would be skipped as a kind that the cluster lacks.
const MODELLED_KINDS: &[(&str, &str)] = &[
    ("v1", "Service"),
    ("v1", "Pod"),
    ("v1", "Node"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "ReplicaSet"),
    ("v1", "ReplicationController"),
    ("policy/v1", "PodDisruptionBudget"),
];
const CLEANUP_FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";

pub fn is_manifest(document: &Node) -> bool {
    let first = document.items().ok().and_then(<[Node]>::first).unwrap_or(document);
    (first.get("apiVersion").is_some() || first.get("kind").is_some()) && !is_scenario(document)
}

fn is_scenario(document: &Node) -> bool {
    document.get("apiVersion").is_none()
        && (document.get("steps").is_some() || document.get("provider").is_some())
}

/// An object, and where it was written.
pub type Written<'a> = (&'a Node, Value);

/// A file's objects, without what only their old cluster could have written.
pub fn file(documents: &[Node]) -> Result<Vec<Value>> {
    Ok(written(documents)?.into_iter().map(|(_, object)| without_server_fields(object)).collect())
}

pub fn written(documents: &[Node]) -> Result<Vec<Written<'_>>> {
    if let Some(scenario) = documents.iter().find(|document| is_scenario(document)) {
        let help = "run it on its own and without --provider: `lbsim run FILE`";
        return Err(scenario.problem("this is a scenario, not a Kubernetes manifest").help(help));
    }
    let mut all = Vec::new();
    documents.iter().try_for_each(|document| collect(document, None, &mut all))?;
    if all.is_empty() {
        return Err(
            Problem::new(Span::default(), "the file holds no objects").help("add one, such as a Service")
        );
    }
    Ok(all)
}

/// The object, or those in a list, a `List` or a `ServiceList`.
pub fn objects(node: &Node) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    collect(node, None, &mut objects)?;
    Ok(objects.into_iter().map(|(_, object)| object).collect())
}

/// The items of a typed list leave out the `apiVersion` and `kind` that it implies.
fn collect<'a>(node: &'a Node, implied: Option<(&str, &str)>, objects: &mut Vec<Written<'a>>) -> Result<()> {
    match &node.kind {
        Kind::List(items) => return items.iter().try_for_each(|item| collect(item, implied, objects)),
        Kind::Map(_) => {}
        Kind::Scalar { .. } => {
            return Err(node
                .mistyped("a Kubernetes object")
                .help("write a map with `apiVersion`, `kind` and `metadata`"));
        }
    }
    let kind = required(node, "kind", implied.map(|(_, kind)| kind))?;
    let version = required(node, "apiVersion", implied.map(|(version, _)| version))?;
    let has_items = node.entries()?.iter().any(|entry| &*entry.name == "items");
    if let Some(item_kind) = kind.strip_suffix("List").filter(|_| has_items) {
        let implied = Some((version, item_kind)).filter(|_| !item_kind.is_empty());
        return node.get("items").map_or(Ok(()), |items| collect(items, implied, objects));
    }
    check_kind(node.get("kind").unwrap_or(node), version, kind)?;
    let metadata = node.get("metadata").unwrap_or(node);
    let name = node.get("metadata").and_then(|metadata| metadata.get("name"));
    let name =
        name.ok_or_else(|| metadata.problem(format!("this {kind} has no name")).help("add `metadata.name`"))?;
    check_string(name, "a name")?;
    metadata.get("namespace").map_or(Ok(()), |namespace| check_string(namespace, "a namespace"))?;
    check_metadata(node)?;
    let mut object = node.to_json();
    object["kind"] = kind.into();
    object["apiVersion"] = version.into();
    objects.push((node, object));
    Ok(())
}

fn required<'a>(object: &'a Node, key: &str, implied: Option<&'a str>) -> Result<&'a str> {
    object.get(key).map(Node::text).transpose()?.or(implied).ok_or_else(|| {
        let help = "every Kubernetes object has `apiVersion`, `kind` and `metadata.name`";
        object.problem(format!("this object has no `{key}`")).help(help)
    })
}

fn check_kind(node: &Node, version: &str, kind: &str) -> Result<()> {
    if !kind.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-') {
        return Err(node
            .problem(format!("`{kind}` is not a kind"))
            .help("use ASCII letters and digits, as in `Service`"));
    }
    let is_built_in = MODELLED_KINDS.iter().any(|(known, _)| known.eq_ignore_ascii_case(version));
    let is_near = |known: &str| strsim::osa_distance(&known.to_lowercase(), &kind.to_lowercase()) <= 1;
    match MODELLED_KINDS.iter().find(|(_, known)| is_built_in && is_near(known)) {
        Some(&meant) if meant != (version, kind) => Err(node
            .problem(format!("`{version}` has no kind `{kind}`"))
            .help(format!("did you mean `apiVersion: {}` and `kind: {}`?", meant.0, meant.1))),
        _ => Ok(()),
    }
}

/// The API server would refuse the same, but without saying where.
pub fn check_metadata(object: &Node) -> Result<()> {
    for (key, what) in [("annotations", "an annotation"), ("labels", "a label")] {
        if let Some(map) = object.get("metadata").and_then(|metadata| metadata.get(key)) {
            check_strings(map, what)?;
        }
    }
    Ok(())
}

pub fn check_strings(map: &Node, what: &str) -> Result<()> {
    let mut values = map.entries()?.iter().map(|entry| &entry.value).filter(|value| !value.is_null());
    values.try_for_each(|value| check_string(value, what))
}

fn check_string(node: &Node, what: &str) -> Result<()> {
    let quoted = match &node.kind {
        Kind::Scalar { .. } if node.literal().is_none() => return Ok(()),
        Kind::Scalar { text, .. } => format!("\"{text}\""),
        _ => format!("'{}'", node.to_json()),
    };
    Err(node.mistyped(&format!("a string as {what}")).help(format!("put it in quotes: {quoted}")))
}

pub fn without_server_fields(mut stripped: Value) -> Value {
    let object = &mut stripped;
    remove(object, "", &["status"]);
    remove(object, "/metadata", SERVER_METADATA);
    remove(object, "/metadata/annotations", SERVER_ANNOTATIONS);
    if let Some(Value::Array(finalizers)) = object.pointer_mut("/metadata/finalizers") {
        finalizers.retain(|finalizer| finalizer != CLEANUP_FINALIZER);
        // Applying an empty list would take away the finalizer that the controller adds.
        if finalizers.is_empty() {
            remove(object, "/metadata", &["finalizers"]);
        }
    }
    if object["kind"] == "Service" && object["spec"]["clusterIP"] != "None" {
        remove(object, "/spec", &["clusterIP", "clusterIPs"]);
    }
    stripped
}

fn remove(object: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(Value::Object(map)) = object.pointer_mut(pointer) {
        map.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
