//! Puts services on loopback sockets: one behind a [`Listening`] port, or many behind a [`Proxy`].
//!
//! A service's error breaks the connection without an answer. Nothing here ever opens a connection.

mod authority;
mod listening;
mod routing;

use std::io;
use std::net::SocketAddr;

pub use listening::{HttpService, Listening, unless_stalled};
pub use routing::Proxy;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not a loopback address, and the fakes listen only on loopback")]
    NotLoopback(SocketAddr),
    #[error("cannot tell the listener's address: {0}")]
    Address(#[source] io::Error),
    #[error("cannot issue a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
}
