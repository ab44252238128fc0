//! The provider transport, on real sockets. Every URL is on loopback, so a bypassed proxy reaches nothing else.

use bytes::Bytes;
use http::{Request, Response};
use tower::ServiceExt;

use crate::loopback::{Identity, Server, free_address, reply};

/// `user:p@ss-word`
const BASIC: &str = "Basic dXNlcjpwQHNzLXdvcmQ=";

pub async fn send(env: &[(&str, &str)], request: Request<Bytes>) -> Result<Response<Bytes>, String> {
    let env = env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let transport = lbsim_controller::provider_transport(&env).map_err(|error| error.to_string())?;
    transport.oneshot(request).await.map_err(|error| error.to_string())
}

pub async fn get(env: &[(&str, &str)], url: &str) -> Result<Response<Bytes>, String> {
    send(env, Request::get(url).body(Bytes::new()).expect("a valid URL")).await
}

#[tokio::test]
async fn a_request_is_sent_once_and_its_reply_comes_back_whatever_the_status() {
    let server = Server::start(None, reply(503, "maintenance")).await;
    let request = Request::post(format!("http://{}/v1/x?a=b", server.address))
        .header("authorization", "Bearer t")
        .body(Bytes::from("{}"));
    let response = send(&[], request.unwrap()).await.unwrap();
    assert_eq!((response.status().as_u16(), &response.body()[..]), (503, &b"maintenance"[..]));
    let [seen] = &server.requests()[..] else { panic!("expected one request") };
    assert_eq!((seen.uri().to_string(), seen.body()), ("/v1/x?a=b".into(), &Bytes::from("{}")));
    assert_eq!(seen.headers()["authorization"], "Bearer t");
    assert!(seen.headers()["user-agent"].as_bytes().starts_with(b"lbsim-controller/"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start(None, reply(200, "")).await;
    let redirect =
        Response::builder().status(307).header("location", format!("http://{}/", elsewhere.address));
    let server = Server::start(None, redirect.body(Bytes::new()).unwrap()).await;
    assert_eq!(get(&[], &format!("http://{}/", server.address)).await.unwrap().status(), 307);
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_reply_is_bounded() {
    for (size, outcome) in
        [(32 << 20, Ok(32 << 20)), ((32 << 20) + 1, Err("the reply is over 32 MiB".into()))]
    {
        let server = Server::start(None, reply(200, vec![0; size])).await;
        let response = get(&[], &format!("http://{}/", server.address)).await;
        assert_eq!(response.map(|response| response.body().len()), outcome);
    }
}

#[tokio::test]
async fn a_certificate_must_be_trusted_and_name_the_host() {
    let identity = Identity::new("127.0.0.1");
    let server = Server::start(Some(&identity), reply(200, "")).await;
    let (url, file) = (format!("https://{}/", server.address), identity.path("cert.pem"));
    assert!(get(&[], &url).await.unwrap_err().contains("invalid peer certificate"));
    let other_name = url.replace("127.0.0.1", "localhost");
    assert!(get(&[("SSL_CERT_FILE", &file)], &other_name).await.unwrap_err().contains("not valid for name"));
    assert!(server.requests().is_empty());

    assert_eq!(get(&[("SSL_CERT_FILE", &file)], &url).await.unwrap().status(), 200);
    let dirs = format!("{}:{}", identity.path("missing"), identity.path(""));
    assert_eq!(get(&[("SSL_CERT_DIR", &dirs)], &url).await.unwrap().status(), 200);
}

#[tokio::test]
async fn an_unusable_certificate_file_is_refused_at_start() {
    let (identity, url) = (Identity::new("127.0.0.1"), format!("https://{}/", free_address()));
    for (file, reason) in [("missing", "No such file"), ("key.pem", "no PEM certificate")] {
        let error = get(&[("SSL_CERT_FILE", &identity.path(file))], &url).await.unwrap_err();
        assert!(error.starts_with("cannot use SSL_CERT_FILE") && error.contains(reason), "{error}");
    }
}

#[tokio::test]
async fn plain_http_goes_to_the_proxy_with_its_whole_url() {
    let proxy = Server::start(None, reply(200, "")).await;
    let url = format!("http://{}/v1/servers", free_address());
    for (name, scheme) in [("HTTP_PROXY", "http://"), ("http_proxy", "")] {
        get(&[(name, &format!("{scheme}user:p@ss-word@{}", proxy.address))], &url).await.unwrap();
        let seen = proxy.requests().pop().unwrap();
        assert_eq!(seen.uri().to_string(), url);
        assert_eq!(seen.headers()["proxy-authorization"], BASIC);
    }
}

#[tokio::test]
async fn https_is_tunnelled_and_each_side_sees_only_its_own_credentials() {
    let identity = Identity::new("127.0.0.1");
    for (scheme, tls) in [("http", None), ("https", Some(&identity))] {
        let server = Server::start(Some(&identity), reply(200, "through")).await;
        let (proxy, target) = (Server::proxy(tls, &server).await, free_address());
        let proxy_url = format!("{scheme}://user:p%40ss-word@{}", proxy.address);
        let env = [("HTTPS_PROXY", &*proxy_url), ("SSL_CERT_FILE", &identity.path("cert.pem"))];
        let request = Request::get(format!("https://{target}/v1")).header("authorization", "Bearer t");
        assert_eq!(send(&env, request.body(Bytes::new()).unwrap()).await.unwrap().body(), "through");

        let (outer, inner) = (proxy.requests().remove(0), server.requests().remove(0));
        assert_eq!(format!("{} {}", outer.method(), outer.uri()), format!("CONNECT {target}"));
        assert_eq!(outer.headers()["proxy-authorization"], BASIC);
        assert!(!outer.headers().contains_key("authorization"));
        assert_eq!(inner.uri(), "/v1");
        assert!(!inner.headers().contains_key("proxy-authorization"));
    }
}

#[tokio::test]
async fn no_proxy_exempts_what_it_names() {
    let server = Server::start(None, reply(200, "direct")).await;
    let proxy = Server::start(None, reply(200, "proxied")).await;
    for (exempt, host, route) in [
        ("", "127.0.0.1", "proxied"),
        ("localhost,127.0.0.2", "127.0.0.1", "proxied"),
        ("localhost, 127.0.0.0/8", "127.0.0.1", "direct"),
        ("localhost", "localhost", "direct"),
        ("*", "127.0.0.1", "direct"),
    ] {
        let env = [("HTTP_PROXY", &*proxy.address.to_string()), ("no_proxy", exempt)];
        let response = get(&env, &format!("http://{host}:{}/", server.address.port())).await;
        assert_eq!(response.unwrap().body(), route, "{exempt}");
    }
}

#[tokio::test]
async fn proxy_errors_give_the_cause_and_never_the_password() {
    let (refusing, closed) = (Server::start(None, reply(407, "")).await, free_address());
    for (proxy, cause) in [
        (format!("http://user:hunter2@{}", refusing.address), "proxy authorization required"),
        (format!("http://user:hunter2@{closed}"), "Connection refused"),
        (format!("socks5://user:hunter2@{closed}"), "HTTPS_PROXY must have the form"),
        (format!("http://localhost:1/hunter2@{closed}"), "HTTPS_PROXY must have the form"),
        ("http://user:hunter2@".to_owned(), "HTTPS_PROXY must have the form"),
    ] {
        let error = get(&[("HTTPS_PROXY", &proxy)], &format!("https://{closed}/")).await.unwrap_err();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_probe_takes_any_certificate_and_the_next_request_does_not() {
    let server = Server::start(Some(&Identity::new("kubernetes")), reply(200, "")).await;
    let transport = lbsim_controller::provider_transport(&Default::default()).unwrap();
    let request = || Request::get(format!("https://{}/healthz", server.address));
    let probe = request().extension(lbsim_controller::AnyCertificate).body(Bytes::new()).unwrap();
    assert_eq!(transport.clone().oneshot(probe).await.unwrap().status(), 200);
    let error = transport.oneshot(request().body(Bytes::new()).unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("invalid peer certificate"), "{error}");
}
