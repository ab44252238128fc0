//! Faults, and the request patterns that they share with `expect`.

use http::Method;

use super::Reader;
use super::fields::Fields;
use crate::format::error::{Result, suggest};
use crate::format::yaml::Node;
use crate::format::{
    Api, Distortion, Effect, Fault, FaultKind, Process, RequestPattern, Times, WatchEffect, grammar,
    is_dns_label, variables,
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
    pub(super) fn fault(&self, node: &Node) -> Result<Fault> {
        let fields = Fields::new(node, "`fault`", grammar::FAULT)?;
        let process = fields.read("process", |node| node.keyword("process"))?.unwrap_or(Process::Controller);
        if process == Process::Nodeport {
            self.require_nodeport(fields.need("process")?)?;
        }
        let api = fields.read("api", |node| node.keyword("API"))?;
        if process == Process::Nodeport && api == Some(Api::Cloud) {
            let problem = fields.need("api")?.problem("the nodeport updater calls no cloud");
            return Err(problem.help("write `api: kubernetes`"));
        }
        let api = api.or((process == Process::Nodeport).then_some(Api::Kubernetes));
        let kind = match fields.get("watch") {
            Some(resource) => {
                fields.forbid("request", "`watch`")?;
                if api == Some(Api::Cloud) {
                    fields.forbid("watch", "`api: cloud`")?;
                }
                FaultKind::Watch { resource: watched(resource)?, effect: watch_effect(fields)? }
            }
            None => {
                let api = api.unwrap_or(Api::Cloud);
                let effect = effect(fields)?;
                let request = fields.read("request", |node| self.request(node, api))?;
                if let (Effect::Distort(how), Some(false)) =
                    (effect, request.as_ref().map(RequestPattern::may_read))
                {
                    let problem =
                        fields.need("request")?.problem(format!("`{}` strikes only reads", how.name()));
                    return Err(problem.help("write `GET` and a path"));
                }
                FaultKind::Request { api, request, effect }
            }
        };
        Ok(Fault {
            process,
            kind,
            skip: fields.or_default("skip", |node| node.number(0, u32::MAX))?,
            times: fields.read("times", times)?.unwrap_or(Times::Count(1)),
            chance: fields.read("chance", chance)?,
            optional: fields.or_default("optional", Node::flag)?,
        })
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

fn effect(fields: Fields<'_>) -> Result<Effect> {
    let node = fields.need("effect")?;
    let effect = match node.text()? {
        "delay" => return by(fields).map(Effect::Delay),
        "late" => return by(fields).map(Effect::Late),
        "rate-limit" => return by(fields).map(Effect::RateLimit),
        "html-404" => Effect::Html404,
        name if let Some(how) = Distortion::ALL.into_iter().find(|how| how.name() == name) => {
            Effect::Distort(how)
        }
        "lose-request" => Effect::LoseRequest,
        "lose-reply" => Effect::LoseReply,
        "hang" => Effect::Hang,
        "garble" => Effect::Garble,
        "crash-before" => Effect::CrashBefore,
        "crash-after" => Effect::CrashAfter,
        name if grammar::WATCH_EFFECTS.contains(&name) => {
            let help = "add `api: kubernetes` and a resource, such as `watch: services`";
            return Err(node.problem(format!("the effect `{name}` needs `watch`")).help(help));
        }
        name if name.starts_with(|first: char| first.is_ascii_digit()) => {
            Effect::Status(node.number(400, 599)?)
        }
        _ => return Err(node.unknown("effect", grammar::EFFECTS)),
    };
    fields.forbid("by", "this effect").map(|()| effect)
}

fn watch_effect(fields: Fields<'_>) -> Result<WatchEffect> {
    let node = fields.need("effect")?;
    let effect = match node.text()? {
        "lag" => return by(fields).map(WatchEffect::Lag),
        "drop" => WatchEffect::Drop,
        "expire" => WatchEffect::Expire,
        "silent" => WatchEffect::Silent,
        _ => return Err(node.unknown("effect on a watch", grammar::WATCH_EFFECTS)),
    };
    fields.forbid("by", "this effect").map(|()| effect)
}

fn by(fields: Fields<'_>) -> Result<std::time::Duration> {
    let effect = fields.need("effect")?;
    let message = format!("the effect `{}` needs `by`", effect.text()?);
    fields
        .get("by")
        .ok_or_else(|| effect.problem(message).help("say for how long, such as `by: 5s`"))?
        .duration()
}

fn times(node: &Node) -> Result<Times> {
    if node.text()? == "always" {
        return Ok(Times::Always);
    }
    node.number(1, u32::MAX)
        .map(Times::Count)
        .map_err(|problem| problem.help("write a number from 1 up, or `always`"))
}

fn chance(node: &Node) -> Result<f64> {
    let chance = node.text()?.parse().ok().filter(|chance| *chance > 0.0 && *chance <= 1.0);
    chance.ok_or_else(|| {
        node.mistyped("a probability").help("write a number above 0 and at most 1, such as `0.2`")
    })
}
