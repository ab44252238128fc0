//! The certificate authorities that providers are checked against.

use std::path::Path;

use rustls::RootCertStore;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use tracing::warn;

use super::{Env, Failure, variable};

const SYSTEM_DIRS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/// As in Go, either of `SSL_CERT_FILE` and `SSL_CERT_DIR` adds to the system's roots, and both replace them.
pub fn load(env: &Env) -> Result<RootCertStore, Failure> {
    let (file, dirs) = (variable(env, "SSL_CERT_FILE"), variable(env, "SSL_CERT_DIR"));
    let mut roots = RootCertStore::empty();
    if let Some(file) = file {
        let found = load_certs_from_paths(Some(Path::new(file)), None);
        if roots.add_parsable_certificates(found.certs).0 == 0 {
            let reason =
                found.errors.first().map_or("it holds no PEM certificate".into(), ToString::to_string);
            return Err(Failure::Config(format!("cannot use SSL_CERT_FILE {file}: {reason}")));
        }
    }
    for dir in dirs.iter().flat_map(|dirs| dirs.split(':')).filter(|dir| !dir.is_empty()) {
        let found = load_certs_from_paths(None, Some(Path::new(dir)));
        found.errors.iter().for_each(|error| warn!(%error, "skipping part of SSL_CERT_DIR"));
        roots.add_parsable_certificates(found.certs);
    }
    let system = match (file, dirs) {
        (None, None) => load_native_certs().certs,
        (Some(_), Some(_)) => Vec::new(),
        // With either variable set, `load_native_certs` looks nowhere else.
        _ => SYSTEM_DIRS
            .iter()
            .flat_map(|dir| load_certs_from_paths(None, Some(Path::new(dir))).certs)
            .collect(),
    };
    roots.add_parsable_certificates(system);
    if roots.is_empty() {
        warn!("found no certificate authorities, so HTTPS requests to the provider will fail");
    }
    Ok(roots)
}
