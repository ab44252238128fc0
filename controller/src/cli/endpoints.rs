//! Health and metrics over HTTP or HTTPS.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use http::request::Parts;
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::version::{TLS12, TLS13};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;
use tokio_util::task::AbortOnDropHandle;
use tracing::{info, warn};

use super::access::Reviewer;
use super::{Failure, crypto};
use crate::runtime::host::BoxError;
use crate::runtime::metrics::Metrics;
use crate::runtime::serving::{Identity, Listener, METRICS_PATH, Tls};

/// Beyond this the oldest connection is closed, so idle clients can neither use up descriptors nor block a probe.
const CONNECTIONS_MAX: usize = 128;
const CONNECTION_LIFETIME: Duration = Duration::from_secs(10);

type Credentials = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

/// Binds the port, and returns the server to run on it.
pub async fn listen(
    settings: &Listener,
    metrics: Metrics,
    reviewer: Reviewer,
) -> Result<impl Future<Output = ()> + use<>, Failure> {
    let (tls, address) = (settings.tls.as_ref().map(acceptor).transpose()?, settings.address);
    let listener = bind(address).await.map_err(|error| Failure::Listen(address, error))?;
    let (health, metrics) = (settings.serves_health, settings.serves_metrics.then_some(metrics));
    info!(%address, health, metrics = metrics.is_some(), https = tls.is_some(), "serving");
    Ok(accept(
        listener,
        tls,
        Pages { health, metrics, reviewer: settings.reviews_readers.then_some(reviewer) },
    ))
}

/// `[::]` stands for every address, also on a host without IPv6.
async fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    match TcpListener::bind(address).await {
        Err(_) if address.ip() == Ipv6Addr::UNSPECIFIED => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await
        }
        bound => bound,
    }
}

#[derive(Clone)]
struct Pages {
    health: bool,
    metrics: Option<Metrics>,
    reviewer: Option<Reviewer>,
}

fn acceptor(settings: &Tls) -> Result<TlsAcceptor, Failure> {
    let (chain, key) = settings.identity.as_ref().map_or_else(self_signed, Identity::read)?;
    let versions: &[_] = if settings.allow_tls12 { &[&TLS13, &TLS12] } else { &[&TLS13] };
    let config = ServerConfig::builder_with_provider(crypto())
        .with_protocol_versions(versions)
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| Failure::Config(format!("cannot serve with this certificate and key: {error}")))?;
    Ok(Arc::new(config).into())
}

fn self_signed() -> Result<Credentials, Failure> {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])
        .map_err(|error| Failure::System("make a certificate", io::Error::other(error)))?;
    Ok((vec![made.cert.into()], made.signing_key.into()))
}

impl Identity {
    fn read(&self) -> Result<Credentials, Failure> {
        let chain = CertificateDer::pem_file_iter(&self.chain)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
            .map_err(|error| unreadable("certificate", &self.chain, error))?;
        let key =
            PrivateKeyDer::from_pem_file(&self.key).map_err(|error| unreadable("key", &self.key, error))?;
        Ok((chain, key))
    }
}

fn unreadable(what: &str, path: &Path, error: pem::Error) -> Failure {
    Failure::Config(match error {
        pem::Error::Io(error) => format!("cannot read the {what} {}: {error}", path.display()),
        // The parser's own message may quote the key.
        _ => format!("{} holds no valid PEM {what}", path.display()),
    })
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, pages: Pages) {
    let mut connections = VecDeque::<AbortOnDropHandle<_>>::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                connections.retain(|connection| !connection.is_finished());
                if connections.len() == CONNECTIONS_MAX {
                    connections.pop_front();
                }
                let exchange = timeout(CONNECTION_LIFETIME, converse(stream, tls.clone(), pages.clone()));
                connections.push_back(AbortOnDropHandle::new(tokio::spawn(exchange)));
            }
            Err(error) => {
                warn!(%error, "cannot accept a connection");
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, tls: Option<TlsAcceptor>, pages: Pages) -> Result<(), BoxError> {
    let stream = TokioIo::new(match tls {
        Some(tls) => Either::Left(tls.accept(stream).await?),
        None => Either::Right(stream),
    });
    let service =
        service_fn(|request: Request<_>| answer(request.into_parts().0, &pages).map(Ok::<_, Infallible>));
    Ok(http1::Builder::new().keep_alive(false).serve_connection(stream, service).await?)
}

/// A standby is healthy, and a leader that cannot renew exits, so answering at all is the whole check.
async fn answer(request: Parts, pages: &Pages) -> Response<String> {
    const TEXT: &str = "text/plain; charset=utf-8";
    let (status, content_type, body) = match request.uri.path() {
        _ if ![Method::GET, Method::HEAD].contains(&request.method) => {
            (StatusCode::METHOD_NOT_ALLOWED, TEXT, "method not allowed".to_owned())
        }
        "/healthz" | "/livez" | "/readyz" if pages.health => (StatusCode::OK, TEXT, "ok".to_owned()),
        METRICS_PATH if let Some(metrics) = &pages.metrics => {
            if let Some(reviewer) = &pages.reviewer
                && let Err(status) = reviewer.admit(&request.headers).await
            {
                (status, TEXT, status.canonical_reason().unwrap_or_default().to_lowercase())
            } else {
                (StatusCode::OK, Metrics::CONTENT_TYPE, metrics.encode())
            }
        }
        _ => (StatusCode::NOT_FOUND, TEXT, "not found".to_owned()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
