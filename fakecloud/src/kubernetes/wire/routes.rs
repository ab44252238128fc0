//! The paths under which objects live.

use std::sync::Arc;

use http::Method;

use crate::kubernetes::kinds::{BUILTIN, Class, Kind};
use crate::kubernetes::rules::Part;

pub struct Route<'a> {
    pub kind: Arc<Kind>,
    pub namespace: &'a str,
    pub name: &'a str,
    pub part: Part,
    pub is_scale: bool,
}

pub fn resolve<'a>(kinds: &[Arc<Kind>], segments: &[&'a str]) -> Option<Route<'a>> {
    let (group, version, rest) = match *segments {
        _ if segments.contains(&"") => return None,
        ["api", version, ref rest @ ..] => ("", version, rest),
        ["apis", group, version, ref rest @ ..] => (group, version, rest),
        _ => return None,
    };
    let (namespace, rest) = match *rest {
        ["namespaces", namespace, next, ..] if next != "status" => (namespace, &rest[2..]),
        _ => ("", rest),
    };
    let (plural, name, part) = match *rest {
        [plural] => (plural, "", Part::Main),
        [plural, name] => (plural, name, Part::Main),
        [plural, name, "status"] => (plural, name, Part::Status),
        [plural, name, "scale"] => (plural, name, Part::Main),
        _ => return None,
    };
    let kind =
        kinds.iter().find(|kind| kind.plural == plural && kind.group == group && kind.version == version)?;
    let scope_fits =
        if kind.namespaced { !namespace.is_empty() || name.is_empty() } else { namespace.is_empty() };
    let is_scale = rest.get(2) == Some(&"scale");
    (scope_fits && (!is_scale || kind.has_scale()) && (part == Part::Main || kind.has_status))
        .then(|| Route { kind: kind.clone(), namespace, name, part, is_scale })
}

/// The built-in routes, with `*` for a variable segment.
pub fn route_patterns() -> Vec<(Method, String)> {
    let mut patterns = Vec::new();
    let mut add = |methods: &[Method], path: &str| {
        patterns.extend(methods.iter().map(|method| (method.clone(), path.to_owned())));
    };
    for path in
        ["/version", "/healthz", "/livez", "/readyz", "/api", "/api/v1", "/apis", "/apis/*", "/apis/*/*"]
    {
        add(&[Method::GET], path);
    }
    for kind in BUILTIN.iter() {
        let root = kind.root();
        let mut collection = format!("/{root}/{}", kind.plural);
        if kind.namespaced {
            add(&[Method::GET], &collection);
            collection = format!("/{root}/namespaces/*/{}", kind.plural);
        }
        add(&[Method::GET, Method::POST], &collection);
        if kind.class != Class::Namespace {
            add(&[Method::DELETE], &collection);
        }
        add(&[Method::GET, Method::PUT, Method::PATCH, Method::DELETE], &format!("{collection}/*"));
        if kind.has_status {
            add(&[Method::GET, Method::PUT, Method::PATCH], &format!("{collection}/*/status"));
        }
    }
    patterns
}
