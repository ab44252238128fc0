//! HTTP to providers, over real sockets.

use std::error::Error;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, Uri, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connect, Connected, Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tower::{ServiceExt, service_fn};

use super::proxy::{Proxies, is_https};
use super::unverified::Unverified;
use super::{Env, Failure, crypto, roots};
use crate::runtime::host::{AnyCertificate, BoxError, HttpService};
use crate::runtime::rest::AGENT;

const REPLY_MIB_MAX: usize = 32;
/// Shared between a host's addresses, so that one dead address does not use up a request's whole time.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than most servers', since a write on a connection that the server is closing has an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// Builds the transport from the proxy and certificate variables in `env`.
///
/// It follows no redirect, which could carry a token to another host.
pub fn provider_transport(env: &Env) -> Result<HttpService, Failure> {
    let proxies = Arc::new(Proxies::from_env(env)?);
    let builder = ClientConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()
        .map_err(|error| Failure::System("set up TLS", io::Error::other(error)))?;
    let tls = Arc::new(builder.clone().with_root_certificates(roots::load(env)?).with_no_client_auth());
    let lax = builder.dangerous().with_custom_certificate_verifier(Arc::new(Unverified(crypto())));
    let dialer = Dialer::new(proxies.clone(), tls.clone());
    // Two pools, so that no token is ever sent over a connection that a probe opened.
    let (verifying, probing) =
        (client(dialer.clone(), tls), client(dialer, lax.with_no_client_auth().into()));
    Ok(HttpService::new(service_fn(move |request: Request<Bytes>| {
        let client =
            if request.extensions().get::<AnyCertificate>().is_some() { &probing } else { &verifying };
        send(client.clone(), proxies.clone(), request)
    })))
}

fn client(
    dialer: Dialer,
    tls: Arc<ClientConfig>,
) -> Client<impl Connect + Clone + Send + Sync + 'static, Full<Bytes>> {
    let connector = HttpsConnector::from((service_fn(move |target| dialer.clone().dial(target)), tls));
    Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build(connector)
}

async fn send(
    client: Client<impl Connect + Clone + Send + Sync + 'static, Full<Bytes>>,
    proxies: Arc<Proxies>,
    mut request: Request<Bytes>,
) -> Result<Response<Bytes>, BoxError> {
    let proxy = proxies.intercept(request.uri());
    // Inside a tunnel this header would reach the provider.
    let credentials =
        proxy.as_ref().and_then(|proxy| proxy.basic_auth()).filter(|_| !is_https(request.uri()));
    if let Some(credentials) = credentials {
        request.headers_mut().insert(header::PROXY_AUTHORIZATION, credentials.clone());
    }
    request.headers_mut().entry(header::USER_AGENT).or_insert(AGENT);
    let response = client.request(request.map(Full::new)).await.map_err(|error| {
        let causes = causes(error.source().unwrap_or(&error));
        match proxy {
            Some(proxy) => format!("{causes} (through the proxy {})", proxy.uri()),
            None => causes,
        }
    })?;
    let (parts, body) = response.into_parts();
    match Limited::new(body, REPLY_MIB_MAX << 20).collect().await {
        Ok(body) => Ok(Response::from_parts(parts, body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(format!("the reply is over {REPLY_MIB_MAX} MiB").into())
        }
        Err(error) => Err(causes(&*error).into()),
    }
}

/// hyper keeps the part that helps, such as "connection refused", at the end of the chain.
fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Opens the way to a target, up to the point where the target's own TLS begins.
#[derive(Clone)]
struct Dialer {
    proxies: Arc<Proxies>,
    direct: HttpConnector,
    to_proxy: HttpsConnector<HttpConnector>,
}

impl Dialer {
    fn new(proxies: Arc<Proxies>, tls: Arc<ClientConfig>) -> Self {
        let mut direct = HttpConnector::new();
        direct.enforce_http(false);
        direct.set_nodelay(true);
        direct.set_connect_timeout(Some(CONNECT_TIMEOUT));
        Self { proxies, to_proxy: HttpsConnector::from((direct.clone(), tls)), direct }
    }

    async fn dial(self, target: Uri) -> Result<Link, BoxError> {
        let Some(proxy) = self.proxies.intercept(&target) else {
            return Ok(Link { stream: self.direct.oneshot(target).await?.into(), forwards: false });
        };
        if !is_https(&target) {
            return Ok(Link { stream: self.to_proxy.oneshot(proxy.uri().clone()).await?, forwards: true });
        }
        let mut tunnel = Tunnel::new(proxy.uri().clone(), self.to_proxy);
        if let Some(credentials) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        Ok(Link { stream: tunnel.oneshot(target).await?, forwards: false })
    }
}

struct Link {
    stream: MaybeHttpsStream<TokioIo<TcpStream>>,
    /// The other end is a proxy that needs the whole URL in each request line.
    forwards: bool,
}

impl Connection for Link {
    fn connected(&self) -> Connected {
        self.stream.connected().proxy(self.forwards)
    }
}

impl Read for Link {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl Write for Link {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, buffer)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
