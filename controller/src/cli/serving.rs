//! The listeners that each program's flags ask for.

use std::net::SocketAddr;

use super::access::METRICS_PATH;
use super::{Failure, endpoints};
use crate::runtime::ccm::table;
use crate::runtime::flags::{Flag, Values};

/// A listen address as controller-runtime takes it: `:8080`, `127.0.0.1:8080`, or `0` for none.
pub fn plain_address(values: &Values, flag: Flag) -> Result<Option<SocketAddr>, Failure> {
    let address = match values.text(flag).rsplit_once(':') {
        None if matches!(values.text(flag), "" | "0") => return Ok(None),
        Some(("", port)) => format!("[::]:{port}"),
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        _ => values.text(flag).into(),
    };
    Ok(Some(
        address
            .parse()
            .map_err(|_| values.invalid(flag, "an address such as :8080 or 127.0.0.1:8080, or 0"))?,
    ))
}

/// The two may share a port. With `secure`, that of the metrics speaks HTTPS, and their readers are reviewed.
pub fn split_serving(
    health: Option<SocketAddr>,
    metrics: Option<SocketAddr>,
    secure: bool,
) -> Vec<endpoints::Settings> {
    let at = |address| endpoints::Settings {
        address,
        serves_health: health == Some(address),
        serves_metrics: metrics == Some(address),
        reviews_readers: secure,
        tls: (secure && metrics == Some(address))
            .then_some(endpoints::Tls { identity: None, allow_tls12: true }),
    };
    health.into_iter().chain(metrics.filter(|_| metrics != health)).map(at).collect()
}

pub fn secure_serving(values: &Values) -> Result<Option<endpoints::Settings>, Failure> {
    let ip = values.parsed(table::BIND_ADDRESS, "an IP address")?;
    let port = values.parsed(table::SECURE_PORT, "a port from 0 to 65535")?;
    let identity = match (values.optional(table::TLS_CERT_FILE), values.optional(table::TLS_KEY_FILE)) {
        (Some(chain), Some(key)) => Some(endpoints::Identity { chain: chain.into(), key: key.into() }),
        (None, None) => None,
        _ => return Err(Failure::Config("--tls-cert-file and --tls-private-key-file go together".into())),
    };
    let allow_tls12 = match values.text(table::TLS_MIN_VERSION) {
        "" | "VersionTLS10" | "VersionTLS11" | "VersionTLS12" => true,
        "VersionTLS13" => false,
        _ => return Err(values.invalid(table::TLS_MIN_VERSION, "VersionTLS12 or VersionTLS13").into()),
    };
    let opens_metrics = |path: &str| {
        path.strip_suffix('*').map_or(path == METRICS_PATH, |start| METRICS_PATH.starts_with(start))
    };
    Ok((port != 0).then_some(endpoints::Settings {
        address: SocketAddr::new(ip, port),
        serves_health: true,
        serves_metrics: true,
        reviews_readers: !values.list(table::OPEN_PATHS).into_iter().any(opens_metrics),
        tls: Some(endpoints::Tls { identity, allow_tls12 }),
    }))
}
