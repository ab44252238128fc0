//! nginx's configuration. It never tries a second target, so that a dead one shows as a failed connection.

use std::fmt::Write;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::Path;

use crate::model::cloud::Protocol;
use crate::model::layout::{Algorithm, Frontend};

pub const ADMIN: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 2));
/// Where Debian keeps the module, seen from the program. Other builds have it linked in.
const STREAM_MODULE: &str = "../lib/nginx/modules/ngx_stream_module.so";

/// [`ADMIN`] answers with `marker` once this is in force.
pub fn configuration(program: &Path, frontends: &[Frontend], marker: &str) -> String {
    let module = program.with_file_name(STREAM_MODULE);
    let mut text = if module.exists() { format!("load_module {module:?};\n") } else { String::new() };
    let _ = writeln!(
        text,
        "daemon off; user root; pid nginx.pid; worker_shutdown_timeout 2s; events {{ worker_connections 1000; }}\n\
         stream {{\n proxy_next_upstream off; proxy_connect_timeout 1s; proxy_timeout 5s; proxy_responses 1;\n \
         server {{ listen {ADMIN}; return {marker}; }}"
    );
    // An upstream may not be empty.
    for (index, frontend) in frontends.iter().filter(|frontend| !frontend.pool.targets.is_empty()).enumerate()
    {
        let Frontend { address, protocol, allowed, pool } = frontend;
        let balance = match pool.algorithm {
            Algorithm::RoundRobin => "",
            Algorithm::LeastConnections => "least_conn;",
            Algorithm::SourceAddress => "hash $remote_addr;",
        };
        let servers =
            String::from_iter(pool.targets.iter().map(|own| format!(" server {} max_fails=0;", own.address)));
        let mut access = String::from_iter(allowed.iter().map(|network| format!(" allow {network};")));
        access.extend((!allowed.is_empty()).then_some(" deny all;"));
        let udp = if *protocol == Protocol::Udp { " udp" } else { "" };
        let _ = writeln!(text, " upstream pool{index} {{ {balance}{servers} }}");
        let _ = writeln!(text, " server {{ listen {address}{udp};{access} proxy_pass pool{index}; }}");
    }
    text + "}\n"
}
