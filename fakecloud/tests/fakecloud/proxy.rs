//! The proxy and the plain listeners, over real loopback sockets.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use http::{Request, Response, Uri};
use lbsim_fakecloud::proxy::{Listening, Proxy};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

async fn listener() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

fn echo(name: &'static str) -> Router {
    Router::new().fallback(async move |uri: Uri| format!("{name} saw {uri}"))
}

async fn door() -> Proxy {
    let routes = |host: &str| match host {
        "one.test" => Some(echo("one")),
        "2001:db8::2" => Some(echo("two")),
        "localhost" => Some(echo("door")),
        _ => None,
    };
    Proxy::open(listener().await, routes).unwrap()
}

async fn connect(url: &str) -> TcpStream {
    TcpStream::connect(url.split_once("://").unwrap().1).await.unwrap()
}

/// Everything that the server sends before it closes the connection.
async fn ask(mut stream: impl AsyncRead + AsyncWrite + Unpin, line: &str, host: &str) -> String {
    let request = format!("{line} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.flush().await.unwrap();
    let mut reply = String::new();
    let _ = stream.read_to_string(&mut reply).await;
    reply
}

async fn tunnel(door: &Proxy, target: &str) -> TcpStream {
    let mut stream = connect(door.url()).await;
    stream
        .write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n").as_bytes())
        .await
        .unwrap();
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap());
    }
    assert!(head.starts_with(b"HTTP/1.1 200"), "{}", String::from_utf8_lossy(&head));
    stream
}

async fn secure(stream: TcpStream, name: &'static str, ca_pem: &str) -> io::Result<TlsStream<TcpStream>> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(ca_pem.as_bytes()).unwrap()).unwrap();
    #[allow(deprecated, reason = "ring lacks post-quantum algorithms, which a loopback test does not need")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    TlsConnector::from(Arc::new(config)).connect(ServerName::try_from(name).unwrap(), stream).await
}

#[track_caller]
fn assert_body(reply: &str, body: &str) {
    assert_eq!(reply.split_once("\r\n\r\n").map(|(_, body)| body), Some(body), "{reply}");
}

#[tokio::test]
async fn proxied_and_direct_requests_go_by_host() {
    let door = door().await;
    for (line, host, body) in [
        ("GET http://ONE.test:81/a?b", "ignored", "one saw http://ONE.test:81/a?b"),
        ("GET http://[2001:db8::2]/", "ignored", "two saw http://[2001:db8::2]/"),
        ("GET /c", "localhost:82", "door saw http://localhost:82/c"),
    ] {
        assert_body(&ask(connect(door.url()).await, line, host).await, body);
    }
}

#[tokio::test]
async fn a_tunnel_carries_tls_under_the_doors_ca_or_plain_http() {
    let door = door().await;
    for (target, name, body) in [
        ("one.test:443", "one.test", "one saw https://one.test/a"),
        ("[2001:db8::2]:6443", "2001:db8::2", "two saw https://[2001:db8::2]:6443/a"),
    ] {
        let stream = secure(tunnel(&door, target).await, name, door.ca_pem()).await.unwrap();
        assert_body(&ask(stream, "GET /a", "ignored").await, body);
    }
    assert_body(
        &ask(tunnel(&door, "one.test:80").await, "GET /a", "ignored").await,
        "one saw http://one.test/a",
    );

    let other = self::door().await;
    assert!(secure(tunnel(&door, "one.test:443").await, "one.test", other.ca_pem()).await.is_err());
}

#[tokio::test]
async fn a_host_without_a_fake_is_refused_although_it_listens() {
    let (door, outside) = (door().await, Listening::plain(listener().await, echo("outside")).unwrap());
    assert_body(&ask(connect(outside.url()).await, "GET /", "any").await, "outside saw /");

    let address = outside.url().trim_start_matches("http://");
    for line in [format!("GET http://{address}/"), format!("CONNECT {address}")] {
        let reply = ask(connect(door.url()).await, &line, address).await;
        assert!(reply.starts_with("HTTP/1.1 502"), "{reply}");
    }
}

#[tokio::test]
async fn a_service_error_breaks_the_connection_without_an_answer() {
    let broken =
        tower::service_fn(async |_: Request<Body>| Err::<Response<Body>, _>(io::Error::other("lost")));
    let door = Proxy::open(listener().await, move |_| Some(broken)).unwrap();
    assert_eq!(ask(connect(door.url()).await, "GET /", "one.test").await, "");
    assert_eq!(ask(tunnel(&door, "one.test:80").await, "GET /", "one.test").await, "");

    let plain = Listening::plain(listener().await, broken).unwrap();
    assert_eq!(ask(connect(plain.url()).await, "GET /", "any").await, "");
}

#[tokio::test]
async fn dropping_the_door_closes_open_tunnels() {
    let door = door().await;
    let mut stream = tunnel(&door, "one.test:80").await;
    drop(door);
    assert!(stream.read_u8().await.is_err());
}

#[tokio::test]
async fn a_tls_listener_is_trusted_by_its_address() {
    let server = Listening::tls(listener().await, echo("secure")).unwrap();
    let stream = secure(connect(server.url()).await, "127.0.0.1", server.ca_pem().unwrap()).await.unwrap();
    assert_body(&ask(stream, "GET /a", "any").await, "secure saw /a");
}
