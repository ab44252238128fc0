//! haproxy's configuration. It never tries a second target, so that a dead one shows as a failed connection.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};

use crate::model::layout::{Algorithm, Frontend, HttpRequest, Pool, ProxyProtocol};

pub const ADMIN: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 1));
/// What `show servers state` printed before a reload.
pub const STATE_FILE: &str = "haproxy.state";
/// haproxy refuses a time of more than 24 days.
const SECONDS_MAX: u32 = 1_000_000;

/// `show info` has `marker` once this is in force.
pub fn configuration(frontends: &[Frontend], marker: &str) -> String {
    let mut text = format!(
        "global\n description {marker}\n nbthread 1\n maxconn 400\n max-spread-checks 100ms\n \
         stats socket ipv4@{ADMIN}\n server-state-file {STATE_FILE}\n\
         defaults\n mode tcp\n retries 0\n timeout connect 1s\n timeout client 5s\n timeout server 5s\n \
         load-server-state-from-file global\n"
    );
    let mut pools = BTreeMap::new();
    for (index, Frontend { address, allowed, pool, .. }) in frontends.iter().enumerate() {
        let name = name_of((&pool.id, &pool.check));
        let _ = writeln!(text, "frontend front{index}\n bind {}\n default_backend {name}", socket(*address));
        for network in allowed {
            let _ = writeln!(text, " acl allowed src {network}");
        }
        if !allowed.is_empty() {
            text.push_str(" tcp-request connection reject unless allowed\n");
        }
        pools.insert(name, pool);
    }
    pools.into_iter().fold(text, |text, (name, pool)| text + &backend(&name, pool))
}

fn backend(name: &str, pool: &Pool) -> String {
    let balance = match pool.algorithm {
        Algorithm::RoundRobin => "roundrobin",
        Algorithm::LeastConnections => "leastconn",
        Algorithm::SourceAddress => "source",
    };
    let mut text = format!("backend {name}\n balance {balance}\n");
    let mut options = String::from(match pool.proxy_protocol {
        Some(ProxyProtocol::V1) => " send-proxy",
        Some(ProxyProtocol::V2) => " send-proxy-v2",
        None => "",
    });
    if let Some(check) = &pool.check {
        let [interval, timeout] =
            [check.interval_seconds, check.timeout_seconds].map(|own| own.min(SECONDS_MAX));
        let _ = write!(options, " check inter {interval}s rise {} fall {}", check.rise, check.fall);
        let _ = writeln!(text, " timeout check {timeout}s");
        text.extend(check.http.as_ref().map(http_check));
    }
    for target in BTreeMap::from_iter(pool.targets.iter().map(|target| (target.address, target))).values() {
        let port = target.check_port.filter(|_| pool.check.is_some()).map(|port| format!(" port {port}"));
        let _ = writeln!(
            text,
            " server {} {}{options}{}",
            name_of(target),
            socket(target.address),
            port.unwrap_or_default()
        );
    }
    text
}

fn http_check(HttpRequest { method, path, version, host, statuses }: &HttpRequest) -> String {
    // A header's value is a format string. HTTP/1.1 demands a host.
    let host = host.as_deref().or((version == "1.1").then_some("localhost"));
    let host =
        host.map(|host| format!(" hdr Host {}", escaped(&host.replace('%', "%%")))).unwrap_or_default();
    format!(
        " option httpchk\n http-check send meth {method} uri {} ver HTTP/{version}{host}\n http-check expect status {}\n",
        escaped(path),
        statuses.join(",")
    )
}

/// A user's text as one word.
fn escaped(text: &str) -> String {
    text.bytes().map(|byte| format!("\\x{byte:02x}")).collect()
}

/// Health is carried over a reload by name, so a name stands for all that the health depends on.
fn name_of(settings: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    settings.hash(&mut hasher);
    format!("n{:x}", hasher.finish())
}

fn socket(address: SocketAddr) -> String {
    format!("{}@{}:{}", if address.is_ipv4() { "ipv4" } else { "ipv6" }, address.ip(), address.port())
}
