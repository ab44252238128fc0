//! Just enough of a client to tell whether the control plane is ready.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use http::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_util::task::AbortOnDropHandle;
use tower::BoxError;

use super::Error;
use super::credentials::Credentials;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Client {
    pub port: u16,
    authorization: String,
    tls: TlsConnector,
}

impl Client {
    pub fn new(port: u16, credentials: &Credentials) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add(credentials.ca_der.clone())?;
        #[expect(deprecated, reason = "ring lacks post-quantum algorithms, which loopback does not need")]
        let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self {
            port,
            authorization: format!("Bearer {}", credentials.token),
            tls: Arc::new(config).into(),
        })
    }

    pub async fn send(&self, method: Method, path: &str, body: &str) -> Result<StatusCode, BoxError> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(HOST, "localhost")
            .header(AUTHORIZATION, &self.authorization)
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_owned())?;
        timeout(REQUEST_TIMEOUT, self.exchange(request)).await?
    }

    async fn exchange(&self, request: Request<String>) -> Result<StatusCode, BoxError> {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await?;
        let stream = self.tls.connect(ServerName::from(Ipv4Addr::LOCALHOST), socket).await?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let _connection = AbortOnDropHandle::new(tokio::spawn(connection));
        Ok(sender.send_request(request).await?.status())
    }
}
