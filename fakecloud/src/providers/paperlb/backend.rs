//! One backend's file, and what nginx makes of it.

use std::net::Ipv6Addr;

use serde::{Deserialize, Serialize};

use crate::model::cloud::Protocol;

/// The ends of names that do not resolve on a proxy: those reserved for that, and those that only a cluster knows.
const UNRESOLVED: [&str; 3] = [".invalid", ".svc", ".cluster.local"];

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Backend {
    pub backend_name: String,
    lb_port: i64,
    lb_protocol: String,
    upstream_servers: Vec<Upstream>,
    proxy_timeout_seconds: i64,
    proxy_connect_timeout_seconds: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct Upstream {
    host: String,
    port: i64,
}

impl Backend {
    /// Any protocol but UDP is TCP. A port that cannot be is 0.
    pub fn listens_on(&self) -> (u16, Protocol) {
        let protocol =
            if self.lb_protocol.eq_ignore_ascii_case("udp") { Protocol::Udp } else { Protocol::Tcp };
        (port(self.lb_port), protocol)
    }

    pub fn servers(&self) -> impl Iterator<Item = (&str, u16)> {
        self.upstream_servers.iter().map(|server| (server.host.as_str(), port(server.port)))
    }

    /// Why nginx would reject the file.
    pub fn flaw(&self) -> Option<String> {
        if !is_word(&self.backend_name) {
            return Some("its name is not one word".into());
        }
        if port(self.lb_port) == 0 {
            return Some(format!("it listens on port {}", self.lb_port));
        }
        if self.upstream_servers.is_empty() {
            return Some("it has no server".into());
        }
        let is_unresolved =
            |host: &str| UNRESOLVED.iter().any(|end| host.trim_end_matches('.').ends_with(end));
        if let Some((host, _)) = self.servers().find(|(host, _)| is_unresolved(host)) {
            return Some(format!("{host} does not resolve"));
        }
        let is_ipv6 = |host: &str| host.strip_prefix('[')?.strip_suffix(']')?.parse::<Ipv6Addr>().ok();
        let mut servers = self.upstream_servers.iter();
        let bad = servers
            .find(|one| port(one.port) == 0 || !(is_word(&one.host) || is_ipv6(&one.host).is_some()))?;
        Some(format!("{}:{} is no address and port", bad.host, bad.port))
    }
}

fn port(number: i64) -> u16 {
    number.try_into().unwrap_or(0)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
