//! An HTTP and CONNECT proxy that answers every request itself.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::response::IntoResponse;
use http::header::HOST;
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{Method, Request, Response, StatusCode, Uri};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::{BoxError, ServiceExt, service_fn};

use super::Error;
use super::authority::CertificateAuthority;
use super::listening::{Erased, HttpService, Listening, erase, serve_connection, spawn_until};

/// The first byte that a TLS client sends.
const TLS_HANDSHAKE: u8 = 0x16;

/// What `HTTP_PROXY` and `HTTPS_PROXY` point to. It serves until it is dropped.
pub struct Proxy {
    listening: Listening,
    ca_pem: String,
}

impl Proxy {
    /// `routes` is asked for each request, with its host in lower case and without port or brackets. A request that
    /// is sent straight to the listener goes by its `Host` header. A host without a service gets a 502, or
    /// a 403 if the request was direct.
    ///
    /// A service always sees an absolute URL, with the scheme and port that the client asked for.
    pub fn open<S: HttpService>(
        listener: TcpListener,
        routes: impl Fn(&str) -> Option<S> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let routes = Box::new(move |host: &str| routes(host).map(erase));
        let door = Arc::new(Door {
            routes,
            authority: CertificateAuthority::new()?,
            closed: CancellationToken::new(),
        });
        let (ca_pem, closed) = (door.authority.pem(), door.closed.clone());
        let service = service_fn(move |request| door.clone().receive(request));
        Ok(Self { listening: Listening::until(closed, listener, service)?, ca_pem })
    }

    /// The origin, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        self.listening.url()
    }

    /// What a client must trust to reach `https` URLs through the proxy.
    pub fn ca_pem(&self) -> &str {
        &self.ca_pem
    }
}

type Routes = Box<dyn Fn(&str) -> Option<Erased> + Send + Sync>;
type Reply = io::Result<Response<Body>>;

struct Door {
    routes: Routes,
    authority: CertificateAuthority,
    closed: CancellationToken,
}

impl Door {
    async fn receive(self: Arc<Self>, mut request: Request<Body>) -> Reply {
        let from_header = || Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok();
        let Some(authority) = request.uri().authority().cloned().or_else(from_header) else {
            return Ok((StatusCode::BAD_REQUEST, "The request names no host.\n").into_response());
        };
        if request.uri().authority().is_none() && (self.routes)(&host(&authority)).is_none() {
            return Ok((StatusCode::FORBIDDEN, format!("This server is not {authority}.\n")).into_response());
        }
        if request.method() != Method::CONNECT {
            let scheme = request.uri().scheme().cloned().unwrap_or(Scheme::HTTP);
            return self.deliver(scheme, authority, request).await;
        }
        if (self.routes)(&host(&authority)).is_none() {
            return Ok(no_route(&authority));
        }
        spawn_until(&self.closed, self.clone().tunnel(authority, hyper::upgrade::on(&mut request)));
        Ok(StatusCode::OK.into_response())
    }

    /// Plays the far end of a tunnel. Some clients tunnel plain HTTP too.
    async fn tunnel(self: Arc<Self>, authority: Authority, upgrade: OnUpgrade) -> Result<(), BoxError> {
        let mut stream = BufReader::new(TokioIo::new(upgrade.await?));
        if stream.fill_buf().await?.first() == Some(&TLS_HANDSHAKE) {
            let stream = self.authority.acceptor(vec![host(&authority)])?.accept(stream).await?;
            serve_connection(stream, self.far_end(Scheme::HTTPS, authority)).await;
        } else {
            serve_connection(stream, self.far_end(Scheme::HTTP, authority)).await;
        }
        Ok(())
    }

    fn far_end(self: Arc<Self>, scheme: Scheme, authority: Authority) -> Erased {
        // CONNECT always names a port, even if the client's URL does not.
        let implied = if scheme == Scheme::HTTPS { 443 } else { 80 };
        let bare = authority.host().parse().ok().filter(|_| authority.port_u16() == Some(implied));
        let authority = bare.unwrap_or(authority);
        erase(service_fn(move |request| self.clone().deliver(scheme.clone(), authority.clone(), request)))
    }

    async fn deliver(
        self: Arc<Self>,
        scheme: Scheme,
        authority: Authority,
        mut request: Request<Body>,
    ) -> Reply {
        let Some(target) = (self.routes)(&host(&authority)) else { return Ok(no_route(&authority)) };
        let path = request.uri().path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"));
        *request.uri_mut() = Uri::builder()
            .scheme(scheme)
            .authority(authority)
            .path_and_query(path)
            .build()
            .map_err(io::Error::other)?;
        target.oneshot(request).await
    }
}

fn host(authority: &Authority) -> String {
    authority.host().trim_matches(['[', ']']).to_ascii_lowercase()
}

fn no_route(authority: &Authority) -> Response<Body> {
    (StatusCode::BAD_GATEWAY, format!("lbsim has no fake for {authority}, and never forwards.\n"))
        .into_response()
}
