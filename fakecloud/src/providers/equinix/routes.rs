//! Which handler serves which method and path.

use axum::response::Response;
use http::Method;

use super::call::Call;
use super::error::{ApiError, Result};
use super::lbaas::{balancers, origins, pools, ports};
use super::metal::{self, assignments, bgp, devices, reservations};
use super::state::State;
use super::{PROJECT_ID, token};

type Handler = fn(&mut State, &Call) -> Result<Response>;

/// A method, a path with `*` for a variable segment, and its handler.
type Route = (&'static str, &'static str, Handler);

const METAL: &[Route] = &[
    ("GET", "/projects/*/ips", reservations::list),
    ("POST", "/projects/*/ips", reservations::create),
    ("GET", "/ips/*", reservations::get),
    ("PATCH", "/ips/*", reservations::update),
    ("DELETE", "/ips/*", reservations::delete),
    ("GET", "/projects/*/devices", devices::list),
    ("POST", "/projects/*/devices", devices::create),
    ("GET", "/devices/*", devices::get),
    ("PUT", "/devices/*", devices::update),
    ("DELETE", "/devices/*", devices::delete),
    ("POST", "/devices/*/actions", devices::act),
    ("GET", "/devices/*/ips", assignments::list),
    ("POST", "/devices/*/ips", assignments::create),
    ("GET", "/projects/*/bgp-config", bgp::get_config),
    ("POST", "/projects/*/bgp-configs", bgp::create_config),
    ("GET", "/projects/*/bgp/sessions", bgp::list_sessions),
    ("GET", "/devices/*/bgp/sessions", bgp::list_device_sessions),
    ("POST", "/devices/*/bgp/sessions", bgp::create_session),
    ("GET", "/devices/*/bgp/neighbors", bgp::list_neighbors),
    ("GET", "/bgp/sessions/*", bgp::get_session),
    ("PATCH", "/bgp/sessions/*", bgp::change_routers),
    ("DELETE", "/bgp/sessions/*", bgp::delete_session),
];

/// The first match wins, so the fixed names under `loadbalancers` come before its ids.
const LBAAS: &[Route] = &[
    ("GET", "/projects/*/loadbalancers", balancers::list),
    ("POST", "/projects/*/loadbalancers", balancers::create),
    ("GET", "/projects/*/loadbalancers/pools", pools::list),
    ("POST", "/projects/*/loadbalancers/pools", pools::create),
    ("GET", "/loadbalancers/pools/origins/*", origins::get),
    ("PATCH", "/loadbalancers/pools/origins/*", origins::update),
    ("DELETE", "/loadbalancers/pools/origins/*", origins::delete),
    ("GET", "/loadbalancers/pools/*/origins", origins::list),
    ("POST", "/loadbalancers/pools/*/origins", origins::create),
    ("GET", "/loadbalancers/pools/*", pools::get),
    ("PATCH", "/loadbalancers/pools/*", pools::update),
    ("DELETE", "/loadbalancers/pools/*", pools::delete),
    ("PATCH", "/loadbalancers/ports/*", ports::update),
    ("DELETE", "/loadbalancers/ports/*", ports::delete),
    ("GET", "/loadbalancers/*/ports", ports::list),
    ("POST", "/loadbalancers/*/ports", ports::create),
    ("GET", "/loadbalancers/*/ports/*", ports::get),
    ("GET", "/loadbalancers/*", balancers::get),
    ("PATCH", "/loadbalancers/*", balancers::update),
    ("DELETE", "/loadbalancers/*", balancers::delete),
];

const TOKEN: &[Route] = &[("POST", "/exchange", token::exchange)];

#[derive(Clone, Copy)]
pub enum Api {
    Metal,
    Lbaas,
    Token,
}

impl Api {
    const ALL: [Self; 3] = [Self::Metal, Self::Lbaas, Self::Token];

    /// The API that a path belongs to, and the rest of the path. Under its old name, Metal has no prefix.
    pub fn of(path: &str) -> (Self, &str) {
        let under =
            |api: Self| Some((api, path.strip_prefix(api.prefix()).filter(|it| it.starts_with('/'))?));
        Self::ALL.into_iter().find_map(under).unwrap_or((Self::Metal, path))
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Metal => metal::PREFIX,
            Self::Lbaas => "/v1",
            Self::Token => "/api-keys",
        }
    }

    fn routes(self) -> &'static [Route] {
        match self {
            Self::Metal => METAL,
            Self::Lbaas => LBAAS,
            Self::Token => TOKEN,
        }
    }
}

/// The handler for a request, and the first variable segment of its path.
pub fn find<'a>(api: Api, method: &Method, path: &'a str) -> Result<(Handler, &'a str)> {
    let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let mut refusal = ApiError::NotFound;
    for (served, pattern, handler) in api.routes() {
        let Some(id) = fit(pattern, &segments) else { continue };
        if pattern.starts_with("/projects/") && id != PROJECT_ID {
            break;
        }
        if method == served {
            return Ok((*handler, id));
        }
        refusal = ApiError::MethodNotAllowed;
    }
    Err(refusal)
}

fn fit<'a>(pattern: &str, segments: &[&'a str]) -> Option<&'a str> {
    let (mut wanted, mut id) = (pattern.split('/').skip(1), None);
    for segment in segments {
        match wanted.next()? {
            "*" => id = id.or(Some(*segment)),
            fixed if fixed == *segment => {}
            _ => return None,
        }
    }
    wanted.next().is_none().then(|| id.unwrap_or_default())
}

/// Every method and path that is served, with `*` for a variable segment. The last is the health probe's.
pub fn route_patterns() -> Vec<(Method, String)> {
    let of = |api: Api| {
        let routes = api.routes().iter();
        routes
            .filter_map(move |(method, path, _)| Some((method.parse().ok()?, [api.prefix(), path].concat())))
    };
    Api::ALL.into_iter().flat_map(of).chain([(Method::GET, "/healthz".to_owned())]).collect()
}
