//! The listeners that each program's flags ask for.

use std::net::SocketAddr;
use std::path::PathBuf;

use super::ccm::table;
use super::flags::{Flag, Values};
use super::program::Error;

pub const METRICS_PATH: &str = "/metrics";

pub struct Listener {
    pub address: SocketAddr,
    pub serves_health: bool,
    pub serves_metrics: bool,
    /// Whether the API server is asked about each reader of the metrics.
    pub reviews_readers: bool,
    /// Without it, plain HTTP.
    pub tls: Option<Tls>,
}

pub struct Tls {
    /// Without one, the certificate is self-signed.
    pub identity: Option<Identity>,
    pub allow_tls12: bool,
}

pub struct Identity {
    pub chain: PathBuf,
    pub key: PathBuf,
}

/// A listen address as controller-runtime takes it: `:8080`, `127.0.0.1:8080`, or `0` for none.
pub fn plain_address(values: &Values, flag: Flag) -> Result<Option<SocketAddr>, Error> {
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
pub fn split_serving(health: Option<SocketAddr>, metrics: Option<SocketAddr>, secure: bool) -> Vec<Listener> {
    let at = |address| Listener {
        address,
        serves_health: health == Some(address),
        serves_metrics: metrics == Some(address),
        reviews_readers: secure,
        tls: (secure && metrics == Some(address)).then_some(Tls { identity: None, allow_tls12: true }),
    };
    health.into_iter().chain(metrics.filter(|_| metrics != health)).map(at).collect()
}

pub fn secure_serving(values: &Values) -> Result<Option<Listener>, Error> {
    let ip = values.parsed(table::BIND_ADDRESS, "an IP address")?;
    let port = values.parsed(table::SECURE_PORT, "a port from 0 to 65535")?;
    let identity = match (values.optional(table::TLS_CERT_FILE), values.optional(table::TLS_KEY_FILE)) {
        (Some(chain), Some(key)) => Some(Identity { chain: chain.into(), key: key.into() }),
        (None, None) => None,
        _ => return Err(Error::Usage("--tls-cert-file and --tls-private-key-file go together".into())),
    };
    let allow_tls12 = match values.text(table::TLS_MIN_VERSION) {
        "" | "VersionTLS10" | "VersionTLS11" | "VersionTLS12" => true,
        "VersionTLS13" => false,
        _ => return Err(values.invalid(table::TLS_MIN_VERSION, "VersionTLS12 or VersionTLS13").into()),
    };
    let opens_metrics = |path: &str| {
        path.strip_suffix('*').map_or(path == METRICS_PATH, |start| METRICS_PATH.starts_with(start))
    };
    Ok((port != 0).then_some(Listener {
        address: SocketAddr::new(ip, port),
        serves_health: true,
        serves_metrics: true,
        reviews_readers: !values.list(table::OPEN_PATHS).into_iter().any(opens_metrics),
        tls: Some(Tls { identity, allow_tls12 }),
    }))
}
