//! Where a fault can strike: requests by method and route, and the effects that each may meet.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use http::Method;

use super::Generator;
use crate::journal::{Entry, Event, Request};
use crate::model::{Api, Distortion, Effect, Fault, FaultKind, Process, RequestPattern};
use crate::runner::Outcome;

/// What controllers of Services ask of Kubernetes.
pub const KUBERNETES_ROUTES: &[&str] = &[
    "GET /api/v1/services",
    "GET /api/v1/nodes",
    "GET /api/v1/namespaces/*/services/*",
    "WRITE /api/v1/namespaces/*/services/*",
    "WRITE /api/v1/namespaces/*/services/*/status",
    "WRITE /api/v1/nodes/**",
    "WRITE /api/v1/namespaces/*/events/**",
    "ANY /apis/coordination.k8s.io/**",
];

const CONFLICT: Effect = Effect::status(409);

/// Every way to fail honestly, with one status for all of the server's errors.
pub fn effects(server_error: u16, delay: Duration, lateness: Duration) -> [Effect; 11] {
    [
        CONFLICT,
        Effect::status(429),
        Effect::status(server_error),
        Effect::LoseRequest,
        Effect::LoseReply,
        Effect::Hang,
        Effect::Garble,
        Effect::Delay(delay),
        Effect::Late(lateness),
        Effect::CrashBefore,
        Effect::CrashAfter,
    ]
}

/// Every way to answer wrongly.
pub fn wrong_answers(limited_for: Duration) -> [Effect; 9] {
    let [empty, omit, stale, null_fields, missing_fields] = Distortion::ALL.map(Effect::Distort);
    let (unauthorized, forbidden) = (Effect::status(401), Effect::status(403));
    [
        unauthorized,
        forbidden,
        Effect::Html404,
        Effect::RateLimit(limited_for),
        empty,
        omit,
        stale,
        null_fields,
        missing_fields,
    ]
}

/// Those of the bare `methods` that some route of the provider has. A scenario file may name no other.
pub fn offered<'a>(generator: &dyn Generator, methods: &[&'a str]) -> Vec<&'a str> {
    let has_route = |method: &str| generator.useful_routes().iter().any(|route| route.starts_with(method));
    methods.iter().copied().filter(|method| matches!(*method, "ANY" | "WRITE") || has_route(method)).collect()
}

/// A conflict is only honest on a write to Kubernetes. That server is all that a controller knows of its Services, so
/// its replies are not distorted; and a field that one of its own resources lacks is a lie that nobody could see through.
pub fn may_meet(generator: &dyn Generator, api: Api, request: &RequestPattern, effect: Effect) -> bool {
    match (api, effect) {
        (Api::Kubernetes, CONFLICT) => !request.may_read(),
        (Api::Kubernetes, Effect::Distort(_)) | (Api::Cloud, CONFLICT) => false,
        (Api::Kubernetes, _) => true,
        (Api::Cloud, Effect::Distort(Distortion::Empty | Distortion::Stale)) => {
            request.may_read() && !generator.lists().is_empty()
        }
        (Api::Cloud, Effect::Distort(_)) => generator.lists().contains(&request.to_string().as_str()),
        (Api::Cloud, _) => generator.allows(effect),
    }
}

/// A method and a path in which `*` stands for each name or id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub api: Api,
    pub path: String,
    pub method: String,
}

impl Route {
    pub fn pattern(&self) -> RequestPattern {
        format!("{} {}", self.method, self.path).parse().unwrap_or_default()
    }
}

/// Tells the route of a request.
pub struct Router(&'static [(Method, String)]);

impl Router {
    pub fn of(Outcome { run, .. }: &Outcome) -> Self {
        Self(&run.setup.catalog.vocabulary().providers[&run.loaded.scenario.provider].routes)
    }

    pub fn route(&self, request: &Request) -> Route {
        let (api, path) = (request.api, request.uri.path());
        let path = match api {
            Api::Kubernetes => kubernetes_route(path),
            Api::Cloud => {
                let known =
                    self.0.iter().find(|(method, route)| *method == request.method && fits(route, path));
                known.map_or(path, |(_, route)| route).into()
            }
        };
        Route { api, path, method: request.method.to_string() }
    }
}

fn fits(route: &str, path: &str) -> bool {
    route.split('/').count() == path.split('/').count()
        && route.split('/').zip(path.split('/')).all(|(wanted, found)| wanted == "*" || wanted == found)
}

/// After the group and version, kinds and names take turns.
fn kubernetes_route(path: &str) -> String {
    let first_kind = if path.starts_with("/api/") { 3 } else { 4 };
    let is_name = |index: usize| index > first_kind && (index - first_kind) % 2 == 1;
    let segments =
        path.split('/').enumerate().map(|(index, segment)| if is_name(index) { "*" } else { segment });
    segments.collect::<Vec<_>>().join("/")
}

/// One request of a run, named so that a fault can find it again.
#[derive(Clone)]
pub struct Site {
    /// The step during which it was sent.
    pub step: usize,
    pub process: Process,
    pub route: Route,
    /// How many earlier requests of that step the route's pattern matches too.
    skip: u32,
    /// Whether it is the first of its step on this route. A watch counts apart from a list.
    pub is_first: bool,
    pub was_faulted: bool,
}

impl Site {
    /// Armed just before the step, this strikes the request.
    pub fn fault(&self, effect: Effect) -> Fault {
        let kind = FaultKind::Request { api: self.route.api, request: Some(self.route.pattern()), effect };
        Fault { process: self.process, skip: self.skip, optional: true, ..Fault::once(kind) }
    }
}

pub fn sites(outcome: &Outcome) -> Vec<Site> {
    let (router, mut sites) = (Router::of(outcome), Vec::<Site>::new());
    let (mut seen, mut earlier) = (BTreeSet::new(), Vec::<Arc<Request>>::new());
    for (step, entry) in within_steps(outcome) {
        let Event::Request(request) = entry.event else { continue };
        if sites.last().is_some_and(|last| last.step != step) {
            (seen, earlier) = Default::default();
        }
        let (route, was_faulted) = (router.route(&request), request.fault.is_some());
        let (pattern, process) = (route.pattern(), request.from.process);
        let is_alike = |other: &&Arc<Request>| {
            (other.from.process, other.api) == (process, request.api)
                && pattern.matches(&other.method, other.uri.path())
        };
        let skip = earlier.iter().filter(is_alike).count().try_into().unwrap_or(u32::MAX);
        let is_first = !was_faulted && seen.insert((process, route.clone(), watched(&request).is_some()));
        sites.push(Site { step, process, route, skip, is_first, was_faulted });
        // A request that meets one fault is not counted by the next.
        earlier.extend((!was_faulted).then_some(request));
    }
    sites
}

/// Each step in which a resource that `process` watches changed, with that resource.
pub fn watched_changes(process: Process, outcome: &Outcome) -> BTreeSet<(usize, String)> {
    let watch = |entry: Entry| {
        entry.request().filter(|own| own.from.process == process).and_then(watched).map(String::from)
    };
    let resources: BTreeSet<String> = outcome.entries().filter_map(watch).collect();
    let changed = |(step, entry): (usize, Entry)| {
        let Event::Object { change, .. } = entry.event else { return None };
        Some((step, resources.iter().find(|plural| is_plural_of(&change.kind, plural))?.clone()))
    };
    within_steps(outcome).filter_map(changed).collect()
}

fn is_plural_of(kind: &str, plural: &str) -> bool {
    let kind = kind.to_lowercase();
    let is_regular = plural.strip_prefix(&kind).is_some_and(|ending| matches!(ending, "" | "s" | "es"));
    is_regular || kind.strip_suffix('y').is_some_and(|stem| plural.strip_suffix("ies") == Some(stem))
}

fn watched(request: &Request) -> Option<&str> {
    let is_watch = request.uri.query()?.split('&').any(|pair| matches!(pair, "watch=true" | "watch=1"));
    request.kubernetes_target().filter(|_| is_watch).map(|(resource, _)| resource)
}

/// Each entry with its step. It leaves out the implied steps, in which no fault can be armed.
fn within_steps(outcome: &Outcome) -> impl Iterator<Item = (usize, Entry)> {
    let mut step = None;
    outcome.entries().filter_map(move |entry| {
        if let Event::Step { index, .. } = entry.event {
            step = index;
        }
        Some((step?, entry))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_kubernetes_paths_become_stars() {
        assert_eq!(kubernetes_route("/version"), "/version");
        assert_eq!(kubernetes_route("/api/v1/nodes/a/status"), "/api/v1/nodes/*/status");
        assert_eq!(kubernetes_route("/api/v1/namespaces/a/services/b"), "/api/v1/namespaces/*/services/*");
        assert_eq!(
            kubernetes_route("/apis/g.io/v1/namespaces/a/leases"),
            "/apis/g.io/v1/namespaces/*/leases"
        );
    }
}
