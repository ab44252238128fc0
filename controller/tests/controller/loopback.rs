//! Servers and proxies on loopback, for the tests that use real sockets.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

/// A self-signed certificate and its key, also on disk.
pub struct Identity {
    pub dir: TempDir,
    acceptor: TlsAcceptor,
}

impl Identity {
    pub fn new(name: &str) -> Self {
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).expect("a certificate");
        let dir = TempDir::new().expect("a directory");
        std::fs::write(dir.path().join("cert.pem"), made.cert.pem()).expect("a file");
        std::fs::write(dir.path().join("key.pem"), made.signing_key.serialize_pem()).expect("a file");
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, which loopback does not need")]
        let config = ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.into()], made.signing_key.into())
            .expect("a matching key");
        Self { dir, acceptor: Arc::new(config).into() }
    }

    pub fn path(&self, file: &str) -> String {
        self.dir.path().join(file).display().to_string()
    }
}

/// Records its requests, and gives them all one reply. As a proxy, it leads every tunnel to one address.
#[derive(Clone)]
pub struct Server {
    pub address: SocketAddr,
    reply: Response<Bytes>,
    tunnel: Option<SocketAddr>,
    seen: Arc<Mutex<Vec<Request<Bytes>>>>,
}

pub fn reply(status: u16, body: impl Into<Bytes>) -> Response<Bytes> {
    Response::builder().status(status).body(body.into()).expect("a valid status")
}

/// An address on which nothing listens.
pub fn free_address() -> SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0")
        .and_then(|listener| listener.local_addr())
        .expect("a free port")
}

impl Server {
    pub async fn start(tls: Option<&Identity>, reply: Response<Bytes>) -> Self {
        Self::listen(tls, reply, None).await
    }

    pub async fn proxy(tls: Option<&Identity>, to: &Server) -> Self {
        Self::listen(tls, reply(200, ""), Some(to.address)).await
    }

    pub fn requests(&self) -> Vec<Request<Bytes>> {
        self.seen.lock().expect("no panic").clone()
    }

    async fn listen(tls: Option<&Identity>, reply: Response<Bytes>, tunnel: Option<SocketAddr>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let address = listener.local_addr().expect("a bound socket");
        let server = Self { address, reply, tunnel, seen: Arc::default() };
        let (this, tls) = (server.clone(), tls.map(|identity| identity.acceptor.clone()));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                match &tls {
                    None => this.serve(stream),
                    Some(tls) => tls.accept(stream).await.into_iter().for_each(|stream| this.serve(stream)),
                }
            }
        });
        server
    }

    fn serve(&self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
        let this = self.clone();
        let service = service_fn(move |request| this.clone().answer(request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades());
    }

    async fn answer(self, mut request: Request<Incoming>) -> hyper::Result<Response<Full<Bytes>>> {
        if let Some(target) = self.tunnel.filter(|_| request.method() == Method::CONNECT) {
            let upgrade = hyper::upgrade::on(&mut request);
            tokio::spawn(async move {
                let mut client = TokioIo::new(upgrade.await.map_err(std::io::Error::other)?);
                copy_bidirectional(&mut client, &mut TcpStream::connect(target).await?).await
            });
        }
        let (parts, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        self.seen.lock().expect("no panic").push(Request::from_parts(parts, body));
        Ok(self.reply.map(Full::new))
    }
}
