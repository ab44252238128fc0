//! The Kubernetes client.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use http::Uri;
use kube::client::{AuthError, ClientBuilder};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use tokio::time::timeout;
use tower::util::MapErrLayer;
use tracing::info;

use super::proxy::Proxies;
use super::{Env, Failure, variable};
use crate::runtime::host::{BoxError, LeaseThread};
use crate::runtime::program::ClusterAccess;
use crate::runtime::rest::AGENT;

/// The name that an API server's certificate has on every cluster, whatever address it is reached at.
const API_SERVER_NAME: &str = "kubernetes.default.svc";
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// Never falls back to `~/.kube/config`: a controller must not act on whichever cluster is current.
pub async fn config(settings: &ClusterAccess, proxies: &Proxies, env: &Env) -> Result<Config, Failure> {
    let in_pod = variable(env, "KUBERNETES_SERVICE_HOST").is_some();
    let (mut config, names_proxy) = match (&settings.kubeconfig, &settings.server) {
        (Some(path), _) => from_file(path).await.map_err(|error| unusable(path, error))?,
        (None, _) if in_pod => (in_cluster()?, false),
        (None, Some(server)) => (Config::new(server.clone()), false),
        (None, None) => return Err(Failure::Config("not running in a pod: pass --kubeconfig".into())),
    };
    if let Some(server) = &settings.server {
        config.cluster_url = server.clone();
    }
    if !names_proxy {
        // kube would send even loopback through HTTPS_PROXY, which client-go never does.
        let direct = is_loopback(&config.cluster_url) || (in_pod && settings.kubeconfig.is_none());
        config.proxy_url = proxies.url_for(&config.cluster_url).filter(|_| !direct);
    }
    config.default_retry = false;
    config.headers.push((http::header::USER_AGENT, AGENT));
    match &settings.fallback {
        Some(fallback) => or_fallback(config, fallback).await,
        None => Ok(config),
    }
}

/// A pod reaches the API server through kube-proxy, which on a new Node waits for the addresses that this controller
/// has yet to give it. Credentials go to `fallback` only if the cluster's own authority vouches for it.
async fn or_fallback(usual: Config, fallback: &Uri) -> Result<Config, Failure> {
    let answers = async |config: &Config| {
        let reply = timeout(PROBE_TIMEOUT, client(config.clone())?.apiserver_version()).await;
        Ok::<_, Failure>(matches!(reply, Ok(Ok(_) | Err(kube::Error::Api(_)))))
    };
    let mut other = usual.clone();
    (other.cluster_url, other.proxy_url) = (fallback.clone(), None);
    (other.tls_server_name, other.accept_invalid_certs) = (Some(API_SERVER_NAME.into()), false);
    if answers(&usual).await? || !answers(&other).await? {
        return Ok(usual);
    }
    info!(usual = %usual.cluster_url, %fallback, "the API server answers only at the fallback address");
    Ok(other)
}

/// The current runtime drives it.
pub fn client(config: Config) -> Result<Client, Failure> {
    let builder = ClientBuilder::try_from(config).map_err(unbuildable)?;
    Ok(builder.with_layer(&MapErrLayer::new(hide_plugin_output)).build())
}

pub fn lease_thread(config: Config) -> Result<LeaseThread, Failure> {
    let unstarted = |error| Failure::System("start the Lease's thread", error);
    let driver = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unstarted)?;
    let runtime = driver.handle().clone();
    let thread = std::thread::Builder::new().name("lease".into());
    thread.spawn(move || driver.block_on(std::future::pending::<()>())).map_err(unstarted)?;
    let _entered = runtime.enter();
    Ok(LeaseThread { kube: client(config)?, runtime: runtime.clone() })
}

/// Also says whether the file itself names a proxy.
async fn from_file(path: &Path) -> Result<(Config, bool), KubeconfigError> {
    let file = Kubeconfig::read_from(path)?;
    let names_proxy = current_proxy(&file).is_some_and(|url| !url.is_empty());
    Ok((Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?, names_proxy))
}

fn current_proxy(file: &Kubeconfig) -> Option<&String> {
    let context =
        file.contexts.iter().find(|context| Some(&context.name) == file.current_context.as_ref())?;
    let name = &context.context.as_ref()?.cluster;
    file.clusters.iter().find(|cluster| cluster.name == *name)?.cluster.as_ref()?.proxy_url.as_ref()
}

fn in_cluster() -> Result<Config, Failure> {
    Config::incluster()
        .map_err(|error| Failure::Config(format!("cannot use the pod's service account: {error}")))
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn unusable(path: &Path, error: KubeconfigError) -> Failure {
    let reason = match error {
        // The parser's own message quotes the file, tokens included.
        KubeconfigError::Parse(error) => match error.location() {
            Some(place) => format!("it is malformed at line {}, column {}", place.line(), place.column()),
            None => "it is malformed".to_owned(),
        },
        KubeconfigError::ReadConfig(error, _) => error.to_string(),
        error => error.to_string(),
    };
    Failure::Config(format!("cannot use the kubeconfig {}: {reason}", path.display()))
}

fn unbuildable(error: kube::Error) -> Failure {
    let reason = match error {
        // These two quote the proxy's URL, password included.
        kube::Error::ProxyProtocolUnsupported { .. } | kube::Error::ProxyProtocolDisabled { .. } => {
            "proxy-url must start with http:// or https://".to_owned()
        }
        kube::Error::Auth(error) => describe(&error),
        error => error.to_string(),
    };
    Failure::Config(format!("cannot build the Kubernetes client: {reason}"))
}

fn hide_plugin_output(error: BoxError) -> BoxError {
    error.downcast_ref().map(describe).map_or(error, BoxError::from)
}

/// kube's messages quote a credential plugin's environment and output.
fn describe(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { out, .. } => format!("the credential plugin failed ({})", out.status),
        AuthError::AuthExecParse(_) => "the credential plugin's output is malformed".to_owned(),
        error => error.to_string(),
    }
}
