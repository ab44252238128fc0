//! The health endpoints of the API servers on control plane nodes. Nothing is dialled.

use std::net::{IpAddr, SocketAddr};

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use http::uri::Authority;

use super::state::State;
use crate::model::cloud::Protocol;
use crate::model::rest;

/// Where a request is going, if that is a device and not one of the APIs.
pub fn target(head: &Parts) -> Option<SocketAddr> {
    let authority: Authority = rest::authority(head)?.parse().ok()?;
    let address: IpAddr = authority.host().trim_matches(['[', ']']).parse().ok()?;
    let default_port = if head.uri.scheme_str() == Some("http") { 80 } else { 443 };
    (!address.is_loopback()).then(|| SocketAddr::new(address, authority.port_u16().unwrap_or(default_port)))
}

pub fn answer(state: &State, target: SocketAddr, path: &str) -> Response {
    match api_server_at(state, target) {
        // A proxy says this when it cannot connect.
        Err(why) => (StatusCode::BAD_GATEWAY, why).into_response(),
        Ok(_) if !matches!(path, "/healthz" | "/livez" | "/readyz") => StatusCode::FORBIDDEN.into_response(),
        Ok(node) if state.network.is_up(node) => "ok".into_response(),
        Ok(node) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{node} is not ready")).into_response(),
    }
}

fn api_server_at(state: &State, target: SocketAddr) -> Result<&str, String> {
    let node = state.running_node_at(target.ip())?;
    let peering = state.peering.lock();
    let cluster = peering.speakers.cluster();
    let is_open = target.port() == cluster.api_server_port()
        || cluster.proxied_at(target.ip(), (target.port(), Protocol::Tcp)).is_some();
    if is_open && cluster.is_control_plane(node) { Ok(node) } else { Err(format!("{node} refuses {target}")) }
}
