//! Keeps out web pages, which can reach loopback from a browser under a name or an origin of their own, and
//! whoever lacks a server's token.

use std::net::{IpAddr, SocketAddr};

use axum::body::Body;
use axum::response::Response;
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderValue, Request, StatusCode};
use tower::{ServiceExt, service_fn};

use crate::faults::Backend;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    #[error("this server takes only requests for its own address, and none from another origin")]
    Foreign,
    #[error("this server takes only requests that bear its token")]
    NoToken,
}

impl Denial {
    pub fn status(self) -> StatusCode {
        match self {
            Self::Foreign => StatusCode::FORBIDDEN,
            Self::NoToken => StatusCode::UNAUTHORIZED,
        }
    }
}

#[derive(Clone)]
pub struct Guard {
    address: SocketAddr,
    token: Option<String>,
}

impl Guard {
    /// For a server that listens on `address`. Beyond loopback it always has a token.
    pub fn new(address: SocketAddr) -> Self {
        let guard = Self { address, token: None };
        if address.ip().is_loopback() { guard } else { guard.with_token() }
    }

    #[expect(clippy::disallowed_methods, reason = "a secret must not follow the seed")]
    pub fn with_token(self) -> Self {
        Self { token: Some(format!("{:032x}", rand::random::<u128>())), ..self }
    }

    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    /// A name other than `localhost` may be one that a web site has pointed here.
    pub fn is_own_host(&self, host: &str) -> bool {
        let is_own = |ip: IpAddr| ip == self.address.ip() || self.address.ip().is_unspecified();
        host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse().is_ok_and(is_own)
    }

    /// Checks `Host` and `Origin`.
    pub fn check_source<B>(&self, request: &Request<B>) -> Result<(), Denial> {
        let in_headers = request.headers().get_all(HOST).into_iter().map(text);
        let mut hosts = in_headers.chain(request.uri().authority().map(Authority::as_str)).peekable();
        if hosts.peek().is_none() || !hosts.all(|host| self.is_own(host)) {
            return Err(Denial::Foreign);
        }
        self.check_origin(request)
    }

    pub fn check_origin<B>(&self, request: &Request<B>) -> Result<(), Denial> {
        // A server that listens on every address cannot tell its own from another machine's.
        let is_as_asked = |origin: &str| {
            !self.address.ip().is_unspecified()
                || request.headers().get(HOST).is_some_and(|host| host == origin)
        };
        let is_own = |origin: &HeaderValue| {
            text(origin)
                .strip_prefix("http://")
                .is_some_and(|origin| self.is_own(origin) && is_as_asked(origin))
        };
        if request.headers().get_all(ORIGIN).iter().all(is_own) { Ok(()) } else { Err(Denial::Foreign) }
    }

    pub fn check_token<B>(&self, request: &Request<B>) -> Result<(), Denial> {
        let Some(token) = &self.token else { return Ok(()) };
        let given =
            request.headers().get(AUTHORIZATION).and_then(|value| text(value).strip_prefix("Bearer "));
        // It looks at every byte, so that the time taken does not tell how many were right.
        let difference = |given: &str| given.bytes().zip(token.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b));
        match given {
            Some(given) if given.len() == token.len() && difference(given) == 0 => Ok(()),
            _ => Err(Denial::NoToken),
        }
    }

    /// Puts every check in front of `server`. `refuse` words a denial as its clients expect.
    pub fn protect(self, server: Backend, refuse: fn(Denial) -> Response) -> Backend {
        Backend::new(service_fn(move |request: Request<Body>| {
            let (verdict, server) =
                (self.check_source(&request).and_then(|()| self.check_token(&request)), server.clone());
            async move {
                match verdict {
                    Ok(()) => server.oneshot(request).await,
                    Err(denial) => Ok(refuse(denial)),
                }
            }
        }))
    }

    fn is_own(&self, authority: &str) -> bool {
        authority.parse().is_ok_and(|authority: Authority| {
            self.is_own_host(authority.host()) && authority.port_u16().unwrap_or(80) == self.address.port()
        })
    }
}

fn text(value: &HeaderValue) -> &str {
    value.to_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(headers: &[(&str, &str)]) -> Request<()> {
        let builder =
            headers.iter().fold(Request::get("/"), |builder, (name, value)| builder.header(*name, *value));
        builder.body(()).unwrap()
    }

    #[test]
    fn beyond_loopback_only_the_token_gets_in() {
        assert_eq!(Guard::new("127.0.0.1:80".parse().unwrap()).check_token(&request(&[])), Ok(()));
        for address in ["0.0.0.0:80", "[::]:80", "192.0.2.1:80"] {
            let guard = Guard::new(address.parse().unwrap());
            let right = format!("Bearer {}", guard.token().unwrap());
            assert_eq!(guard.check_token(&request(&[("authorization", &right)])), Ok(()));
            assert_eq!(guard.check_token(&request(&[])), Err(Denial::NoToken));
            let other = format!("Bearer {}", guard.clone().with_token().token().unwrap());
            for wrong in ["Bearer ", &right[..20], &other] {
                assert_eq!(guard.check_token(&request(&[("authorization", wrong)])), Err(Denial::NoToken));
            }
        }
    }

    #[test]
    fn on_every_address_a_name_or_another_origin_is_still_refused() {
        let (guard, own) = (Guard::new("0.0.0.0:8080".parse().unwrap()), ("host", "192.0.2.1:8080"));
        assert_eq!(guard.check_source(&request(&[own, ("origin", "http://192.0.2.1:8080")])), Ok(()));
        for headers in [
            &[][..],
            &[("host", "page.test:8080")],
            &[own, ("origin", "http://192.0.2.2:8080")],
            &[own, ("origin", "null")],
        ] {
            assert_eq!(guard.check_source(&request(headers)), Err(Denial::Foreign), "{headers:?}");
        }
    }
}
