//! Faults, and the request patterns that they share with `expect`.

use std::time::Duration;

use http::Method;

use super::{Reader, forbid, inner, whole};
use crate::format::error::Result;
use crate::format::yaml::Node;
use crate::format::{syntax, variables};
use crate::model::{
    Api, Effect, Fault, FaultKind, Process, RequestPattern, Times, WatchEffect, is_dns_label, suggest,
};

const METHODS: &[Method] = &[Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
const CLUSTER_WIDE: &[&str] = &["componentstatuses", "nodes", "persistentvolumes"];
const NAMESPACED: &[&str] = &[
    "bindings",
    "configmaps",
    "endpoints",
    "events",
    "limitranges",
    "persistentvolumeclaims",
    "pods",
    "podtemplates",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "serviceaccounts",
    "services",
];

impl Reader<'_> {
    pub(super) fn fault(&self, read: syntax::Fault, node: &Node) -> Result<Fault> {
        let (name, title) = self.vocabulary.companion;
        let process = match node.get("process") {
            Some(own) if own.one_of("process", &[Process::Controller.name(), name])? == name => {
                self.companion(own)?
            }
            _ => Process::Controller,
        };
        if process != Process::Controller && read.api == Some(Api::Cloud) {
            return Err(node
                .at("api")
                .problem(format!("the {title} calls no cloud"))
                .help("write `api: kubernetes`"));
        }
        let (by, api) =
            (inner(read.by), read.api.or((process != Process::Controller).then_some(Api::Kubernetes)));
        let kind = match node.get("watch") {
            Some(resource) => {
                forbid(node, "request", "`watch`")?;
                if api == Some(Api::Cloud) {
                    forbid(node, "watch", "`api: cloud`")?;
                }
                let (resource, all) = (watched(resource)?, WatchEffect::named(by.unwrap_or_default()));
                FaultKind::Watch {
                    resource,
                    effect: named(node, "effect on a watch", all, WatchEffect::duration)?,
                }
            }
            None => {
                let (api, effect) = (api.unwrap_or(Api::Cloud), effect(node, by.unwrap_or_default())?);
                let request = node.get("request").map(|node| self.request(node, api)).transpose()?;
                if matches!(effect, Effect::Distort(_)) && request.as_ref().is_some_and(|own| !own.may_read())
                {
                    return Err(node
                        .at("request")
                        .problem(format!("`{effect}` strikes only reads"))
                        .help("write `GET` and a path"));
                }
                FaultKind::Request { api, request, effect }
            }
        };
        let (skip, times) =
            (whole(read.skip).unwrap_or(0) as u32, inner(read.times).unwrap_or(Times::Count(1)));
        let chance = node.get("chance").map(chance).transpose()?;
        Ok(Fault { process, kind, skip, times, chance, optional: read.optional == Some(true) })
    }

    pub(super) fn request(&self, node: &Node, api: Api) -> Result<RequestPattern> {
        let text = node.text()?;
        let pattern: RequestPattern = text.parse().map_err(|error| {
            node.problem(format!("{error}"))
                .help("write a method, WRITE or ANY, then a path: `POST /v1/things/*`")
        })?;
        let outline = outline(&pattern);
        let (in_cloud, in_kubernetes) = (self.is_cloud_route(&outline), is_kubernetes_route(&outline));
        let help = match api {
            Api::Cloud if in_cloud => return Ok(pattern),
            Api::Kubernetes if in_kubernetes => return Ok(pattern),
            Api::Cloud if in_kubernetes => "add `api: kubernetes`".to_owned(),
            Api::Kubernetes if in_cloud => "remove `api: kubernetes`".to_owned(),
            Api::Kubernetes => {
                "paths there look like `/api/v1/namespaces/*/services/*` or `/apis/**`".to_owned()
            }
            Api::Cloud => {
                let routes = self.known.routes.iter().map(|(method, route)| format!("{method} {route}"));
                suggest(text, &routes.collect::<Vec<_>>())
            }
        };
        let name = if api == Api::Cloud { self.provider.to_string() } else { "Kubernetes".to_owned() };
        Err(node.problem(format!("`{text}` matches no route of the {name} API")).help(help))
    }

    fn is_cloud_route(&self, pattern: &RequestPattern) -> bool {
        let routes = &self.known.routes;
        // A misspelt collection would otherwise pass for the id in another route.
        let may_be_id =
            |segment: &str| segment.contains(|letter: char| letter.is_ascii_digit() || letter == '*');
        let is_named =
            |segment: &str| routes.iter().any(|(_, route)| route.split('/').any(|own| own == segment));
        pattern.to_string().split('/').skip(1).all(|segment| may_be_id(segment) || is_named(segment))
            && routes.iter().any(|(method, route)| pattern.overlaps(method, route))
    }
}

/// With `*` for each segment that has a variable in it.
fn outline(pattern: &RequestPattern) -> RequestPattern {
    // Variables go first, as their names may hold a `/`. No pattern has a `?` of its own.
    let masked = variables::masked(&pattern.to_string(), "?").unwrap_or_default();
    let segments = masked.split('/').map(|segment| if segment.contains('?') { "*" } else { segment });
    Vec::from_iter(segments).join("/").parse().unwrap_or_else(|_| pattern.clone())
}

/// The core group is fixed. Any other may be installed, so only the outline of its paths can be checked.
fn is_kubernetes_route(pattern: &RequestPattern) -> bool {
    let below = |root: String, depth| (0..=depth).map(move |depth| format!("{root}{}", "/*".repeat(depth)));
    let in_namespace = NAMESPACED.iter().map(|plural| format!("/api/v1/namespaces/*/{plural}"));
    let in_cluster = CLUSTER_WIDE.iter().map(|plural| format!("/api/v1/{plural}"));
    let namespaces = ["", "/*", "/*/status", "/*/finalize"].map(|rest| format!("/api/v1/namespaces{rest}"));
    let objects = in_namespace.chain(in_cluster).flat_map(|collection| below(collection, 2));
    let mut writable = objects.chain(namespaces).chain(below("/apis".into(), 7));
    let across_namespaces = NAMESPACED.iter().map(|plural| format!("/api/v1/{plural}"));
    let mut readable = across_namespaces.chain(["/api", "/api/v1", "/version"].map(String::from));
    writable.any(|route| METHODS.iter().any(|method| pattern.overlaps(method, &route)))
        || readable.any(|route| pattern.overlaps(&Method::GET, &route))
}

fn watched(node: &Node) -> Result<String> {
    let resource = node.string()?;
    if is_dns_label(&resource) && resource.ends_with('s') {
        return Ok(resource);
    }
    let help = "write the lower-case plural, such as `services` or `nodes`";
    Err(node.problem(format!("`{resource}` is not the name of a Kubernetes resource")).help(help))
}

fn effect(fault: &Node, by: Duration) -> Result<Effect> {
    let node = fault.at("effect");
    match node.text()? {
        name if WatchEffect::named(by).any(|effect| effect.to_string() == name) => {
            let help = "add `api: kubernetes` and a resource, such as `watch: services`";
            Err(node.problem(format!("the effect `{name}` needs `watch`")).help(help))
        }
        name if name.starts_with(|first: char| first.is_ascii_digit()) => {
            let status = Effect::status(node.number(400, 599)?);
            forbid(fault, "by", "this effect").map(|()| status)
        }
        _ => named(fault, "effect", Effect::named(by), Effect::duration),
    }
}

/// The one of `all` that the fault names, which has `by` if and only if it takes time.
fn named<E: Copy + ToString>(
    fault: &Node,
    what: &str,
    all: impl Iterator<Item = E>,
    time: fn(E) -> Option<Duration>,
) -> Result<E> {
    let (node, all) = (fault.at("effect"), Vec::from_iter(all));
    let (name, names) = (node.text()?, Vec::from_iter(all.iter().map(E::to_string)));
    let effect = all[names.iter().position(|own| own == name).ok_or_else(|| node.unknown(what, &names))?];
    match (time(effect), fault.get("by")) {
        (Some(_), None) => Err(node
            .problem(format!("the effect `{name}` needs `by`"))
            .help("say for how long, such as `by: 5s`")),
        (Some(_), Some(_)) => Ok(effect),
        (None, _) => forbid(fault, "by", "this effect").map(|()| effect),
    }
}

fn chance(node: &Node) -> Result<f64> {
    let chance = node.text()?.parse().ok().filter(|chance| *chance > 0.0 && *chance <= 1.0);
    chance.ok_or_else(|| {
        node.mistyped("a probability").help("write a number above 0 and at most 1, such as `0.2`")
    })
}
