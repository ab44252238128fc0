//! From a kubeconfig to a plain HTTP service that reaches its API server.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use axum::body::Body;
use http::{Method, Request, Uri, header};
use http_body_util::BodyExt;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use lbsim_fakecloud::faults::{Backend, BoxError};
use tower::service_fn;

pub const NODES: &str = "/api/v1/nodes";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The parser's own message quotes the file, credentials included.
    #[error("the kubeconfig is malformed")]
    Malformed,
    #[error("cannot use the kubeconfig: {0}")]
    Kubeconfig(String),
    #[error(
        "the API server {0} is not on loopback; lbsim uses only clusters on this machine, such as kind's"
    )]
    Remote(Uri),
}

impl From<KubeconfigError> for Error {
    fn from(error: KubeconfigError) -> Self {
        match error {
            KubeconfigError::Parse(_) => Self::Malformed,
            KubeconfigError::LoadContext(name) => Self::Kubeconfig(format!("it has no context `{name}`")),
            error => Self::Kubeconfig(error.to_string()),
        }
    }
}

pub struct Connection {
    config: kube::Config,
    /// The field selector that is added to each list and watch of Nodes.
    node_selector: Option<Arc<str>>,
}

impl Connection {
    pub async fn from_file(path: &Path) -> Result<Self, Error> {
        Self::new(Kubeconfig::read_from(path)?, None).await
    }

    /// From the user's own kubeconfig, whose current context is never used.
    pub async fn from_context(name: &str) -> Result<Self, Error> {
        Self::new(Kubeconfig::read()?, Some(name.into())).await
    }

    async fn new(file: Kubeconfig, context: Option<String>) -> Result<Self, Error> {
        let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
        let mut config = kube::Config::from_custom_kubeconfig(file, &options).await?;
        let host = config.cluster_url.host().unwrap_or_default();
        if host != "localhost"
            && !host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        {
            return Err(Error::Remote(config.cluster_url));
        }
        config.proxy_url = None;
        config.default_retry = false;
        Ok(Self { config, node_selector: None })
    }

    /// Leaves these Nodes out of every list and watch, so that a scenario has only the nodes that it names.
    pub fn hide_nodes<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let terms = Vec::from_iter(names.map(|name| format!("metadata.name!={name}")));
        self.node_selector = (!terms.is_empty()).then(|| terms.join(",").into());
    }

    /// Works within the current runtime only. Requests are made as `user`, or else with the kubeconfig's rights.
    pub fn backend(&self, user: Option<&str>) -> Result<Backend, Error> {
        let mut config = self.config.clone();
        config.auth_info.impersonate = user.map(String::from).or(config.auth_info.impersonate);
        let client = kube::Client::try_from(config).map_err(|error| Error::Kubeconfig(error.to_string()))?;
        let selector = self.node_selector.clone();
        Ok(Backend::new(service_fn(move |request| forward(client.clone(), selector.clone(), request))))
    }
}

async fn forward(
    client: kube::Client,
    node_selector: Option<Arc<str>>,
    request: Request<Body>,
) -> Result<http::Response<Body>, BoxError> {
    let (mut head, body) = request.into_parts();
    head.uri = match node_selector.filter(|_| head.method == Method::GET && head.uri.path() == NODES) {
        Some(selector) => {
            format!("{NODES}?{}", narrowed(head.uri.query().unwrap_or_default(), &selector)).parse()?
        }
        None => head.uri.path_and_query().map_or("/", |target| target.as_str()).parse()?,
    };
    // The journal reads replies, so they must not be compressed.
    for name in [header::HOST, header::AUTHORIZATION, header::ACCEPT_ENCODING, header::TRANSFER_ENCODING] {
        head.headers.remove(name);
    }
    let body = body.collect().await?.to_bytes();
    let reply = client.send(Request::from_parts(head, body.into())).await;
    Ok(reply.map_err(|error| root_cause(&error))?.map(Body::new))
}

fn narrowed(query: &str, selector: &str) -> String {
    let (own, others): (Vec<_>, Vec<_>) =
        url::form_urlencoded::parse(query.as_bytes()).partition(|(key, _)| key == "fieldSelector");
    let terms = own.iter().map(|(_, terms)| &**terms).filter(|terms| !terms.is_empty()).chain([selector]);
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(others).append_pair("fieldSelector", &Vec::from_iter(terms).join(",")).finish()
}

/// The client's own message is only "client error (Connect)".
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
