//! Which handler serves which method and path.

use axum::response::Response;
use http::Method;

use super::call::Call;
use super::error::{ApiError, Result};
use super::state::State;
use super::{
    balancers, catalog, floating_ips, listeners, members, monitors, networks, pools, servers, subnets,
};

pub type Read = fn(&State, &Call) -> Result<Response>;
pub type Write = fn(&mut State, &Call) -> Result<Response>;

pub enum Handler {
    Read(Read),
    Write(Write),
}

/// The segments after `/v1`, with `*` for a variable one.
type Path = &'static [&'static str];

enum Route {
    /// GET and POST.
    Collection(Path, Read, Write),
    /// GET, PATCH and DELETE.
    Item(Path, Read, Write, Write),
    /// GET.
    Listing(Path, Read),
    /// POST.
    Action(Path, Write),
}

use Route::{Action, Collection, Item, Listing};

const LB: &str = "load-balancers";

/// The first match wins, so the fixed names under `load-balancers` come before its ids.
const ROUTES: &[Route] = &[
    Collection(&[LB, "pools", "*", "members"], members::list, members::create),
    Item(&[LB, "pools", "*", "members", "*"], members::get, members::update, members::delete),
    Collection(&[LB, "pools"], pools::list, pools::create),
    Item(&[LB, "pools", "*"], pools::get, pools::update, pools::delete),
    Collection(&[LB, "listeners"], listeners::list, listeners::create),
    Item(&[LB, "listeners", "*"], listeners::get, listeners::update, listeners::delete),
    Collection(&[LB, "health-monitors"], monitors::list, monitors::create),
    Item(&[LB, "health-monitors", "*"], monitors::get, monitors::update, monitors::delete),
    Collection(&[LB], balancers::list, balancers::create),
    Item(&[LB, "*"], balancers::get, balancers::update, balancers::delete),
    Collection(&["servers"], servers::list, servers::create),
    Item(&["servers", "*"], servers::get, servers::update, servers::delete),
    Action(&["servers", "*", "start"], servers::start),
    Action(&["servers", "*", "stop"], servers::stop),
    Action(&["servers", "*", "reboot"], servers::start),
    Collection(&["floating-ips"], floating_ips::list, floating_ips::create),
    Item(&["floating-ips", "*"], floating_ips::get, floating_ips::update, floating_ips::delete),
    Collection(&["networks"], networks::list, networks::create),
    Item(&["networks", "*"], networks::get, networks::update, networks::delete),
    Collection(&["subnets"], subnets::list, subnets::create),
    Item(&["subnets", "*"], subnets::get, subnets::update, subnets::delete),
    Listing(&["regions"], catalog::regions),
    Listing(&["flavors"], catalog::flavors),
    Listing(&["volumes"], catalog::nothing),
    Listing(&["volume-snapshots"], catalog::nothing),
    Listing(&["server-groups"], catalog::nothing),
    Listing(&["objects-users"], catalog::nothing),
    Listing(&["custom-images"], catalog::nothing),
];

impl Route {
    fn path(&self) -> Path {
        match self {
            Collection(path, ..) | Item(path, ..) | Listing(path, _) | Action(path, _) => path,
        }
    }

    fn matches(&self, segments: &[&str]) -> bool {
        let path = self.path();
        path.len() == segments.len()
            && path.iter().zip(segments).all(|(want, got)| want == got || *want == "*")
    }

    fn handler(&self, method: &Method) -> Option<Handler> {
        match (self, method) {
            (Collection(_, read, _) | Item(_, read, ..) | Listing(_, read), &Method::GET) => {
                Some(Handler::Read(*read))
            }
            (Collection(_, _, write) | Action(_, write), &Method::POST)
            | (Item(_, _, write, _), &Method::PATCH)
            | (Item(_, _, _, write), &Method::DELETE) => Some(Handler::Write(*write)),
            _ => None,
        }
    }
}

/// The handler for a request, and the variable segments of its path.
pub fn find(method: &Method, path: &str) -> Result<(Handler, Vec<String>)> {
    let path = path.strip_prefix("/v1/").filter(|path| !path.ends_with('/')).ok_or(ApiError::NotFound)?;
    let segments: Vec<_> = path.split('/').collect();
    let route = ROUTES.iter().find(|route| route.matches(&segments)).ok_or(ApiError::NotFound)?;
    let handler = route.handler(method).ok_or_else(|| ApiError::MethodNotAllowed(method.clone()))?;
    let ids =
        route.path().iter().zip(segments).filter(|(want, _)| **want == "*").map(|(_, id)| id.to_owned());
    Ok((handler, ids.collect()))
}

/// Every method and path that the API serves, with `*` for a variable segment.
pub fn route_patterns() -> Vec<(Method, String)> {
    let methods = [Method::GET, Method::POST, Method::PATCH, Method::DELETE];
    ROUTES
        .iter()
        .flat_map(|route| {
            let served = methods.iter().filter(|method| route.handler(method).is_some());
            served.map(|method| (method.clone(), format!("/v1/{}", route.path().join("/"))))
        })
        .collect()
}
