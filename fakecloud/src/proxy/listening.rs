//! One service on one listener.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use futures::{StreamExt, stream};
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};
use tower::util::BoxCloneService;
use tower::{BoxError, Service, ServiceExt};

use super::Error;
use super::authority::CertificateAuthority;

/// A failed accept usually means that file descriptors have run out, which takes a moment to pass.
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

/// How long an upload may send nothing.
const STALL_MAX: Duration = Duration::from_secs(30);

/// Any tower service that speaks HTTP, such as an `axum::Router`.
pub trait HttpService:
    Service<Request<Body>, Response = Response<Body>, Error: Into<BoxError>, Future: Send>
    + Clone
    + Send
    + 'static
{
}

impl<S> HttpService for S where
    S: Service<Request<Body>, Response = Response<Body>, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send
        + 'static
{
}

/// Its error is not a `BoxError`, with which the compiler cannot prove that a connection's future is `Send`.
pub(super) type Erased = BoxCloneService<Request<Body>, Response<Body>, io::Error>;

pub(super) fn erase(service: impl HttpService) -> Erased {
    Erased::new(service.map_err(io::Error::other))
}

/// Serves HTTP/1.1 until it is dropped, which also breaks every open connection.
pub struct Listening {
    url: String,
    ca_pem: Option<String>,
    _close: DropGuard,
}

impl Listening {
    pub fn plain(listener: TcpListener, service: impl HttpService) -> Result<Self, Error> {
        Self::until(CancellationToken::new(), listener, service)
    }

    /// Serves under a certificate for the listener's address and `localhost`, from a CA of its own.
    pub fn tls(listener: TcpListener, service: impl HttpService) -> Result<Self, Error> {
        let (address, authority) = (loopback_address(&listener)?, CertificateAuthority::new()?);
        let acceptor = authority.acceptor(vec![address.ip().to_string(), "localhost".to_owned()])?;
        let (closed, service) = (CancellationToken::new(), erase(service));
        accept(listener, &closed, move |stream| {
            let (handshake, service) = (acceptor.accept(stream), service.clone());
            async move {
                if let Ok(stream) = handshake.await {
                    serve_connection(stream, service).await;
                }
            }
        });
        Ok(Self {
            url: format!("https://{address}"),
            ca_pem: Some(authority.pem()),
            _close: closed.drop_guard(),
        })
    }

    /// Like [`Self::plain`], and cancels `closed` when dropped.
    pub(super) fn until(
        closed: CancellationToken,
        listener: TcpListener,
        service: impl HttpService,
    ) -> Result<Self, Error> {
        let url = format!("http://{}", loopback_address(&listener)?);
        let service = erase(service);
        accept(listener, &closed, move |stream| serve_connection(stream, service.clone()));
        Ok(Self { url, ca_pem: None, _close: closed.drop_guard() })
    }

    /// The origin, such as `https://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// What a client must trust, if this serves TLS.
    pub fn ca_pem(&self) -> Option<&str> {
        self.ca_pem.as_deref()
    }
}

fn loopback_address(listener: &TcpListener) -> Result<SocketAddr, Error> {
    let address = listener.local_addr().map_err(Error::Address)?;
    if address.ip().is_loopback() { Ok(address) } else { Err(Error::NotLoopback(address)) }
}

fn accept<F>(
    listener: TcpListener,
    closed: &CancellationToken,
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) where
    F: Future<Output = ()> + Send + 'static,
{
    let connections_closed = closed.clone();
    spawn_until(closed, async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            };
            // Without it, small writes such as watch events wait 40 ms for an acknowledgement.
            let _ = stream.set_nodelay(true);
            spawn_until(&connections_closed, serve(stream));
        }
    });
}

pub(super) fn spawn_until<F>(closed: &CancellationToken, task: F)
where
    F: Future<Output: Send> + Send + 'static,
{
    tokio::spawn(closed.clone().run_until_cancelled_owned(task));
}

pub(super) async fn serve_connection<Io>(io: Io, service: Erased)
where
    Io: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let service = service.map_request(|request: Request<Incoming>| request.map(unless_stalled));
    let connection =
        http1::Builder::new().serve_connection(TokioIo::new(io), TowerToHyperService::new(service));
    // The client sees a failure as a broken connection, and nobody else needs to know.
    let _ = connection.with_upgrades().await;
}

/// The same body, which fails once it has stalled.
pub fn unless_stalled(body: impl HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static) -> Body {
    if body.is_end_stream() {
        return Body::empty();
    }
    Body::from_stream(stream::try_unfold(Body::new(body).into_data_stream(), async |mut chunks| {
        let next = tokio::time::timeout(STALL_MAX, chunks.next()).await;
        let next = next.map_err(|_| format!("nothing of it came for {STALL_MAX:?}"))?.transpose()?;
        Ok::<_, BoxError>(next.map(|chunk| (chunk, chunks)))
    }))
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_upload_goes_on_and_one_that_stalls_is_refused() {
        let ((mut client, server), began) = (duplex(1024), Instant::now());
        tokio::spawn(serve_connection(
            server,
            erase(axum::Router::new().fallback(async |body: String| body)),
        ));
        client.write_all(b"POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\n").await.unwrap();
        for _ in 0..3 {
            sleep(STALL_MAX / 2).await;
            client.write_all(b"a").await.unwrap();
        }
        let mut reply = String::new();
        client.read_to_string(&mut reply).await.unwrap();
        assert!(reply.starts_with("HTTP/1.1 400") && reply.contains("nothing of it came"), "{reply}");
        assert_eq!(began.elapsed(), STALL_MAX * 5 / 2);
    }
}
