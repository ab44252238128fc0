//! What the commands that serve until Ctrl-C have in common.

use std::fmt::Display;
use std::net::SocketAddr;

use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Error;
use crate::model::quoted;

/// A runtime, and a token that SIGINT, SIGTERM and SIGHUP cancel from now on.
pub fn start() -> Result<(Runtime, CancellationToken), Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let (runtime, stop) = (runtime.map_err(failed("start a runtime"))?, CancellationToken::new());
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let mut signal = runtime.block_on(async { signal(kind) }).map_err(failed("handle signals"))?;
        let stop = stop.clone();
        runtime.spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok((runtime, stop))
}

pub fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    match text.strip_prefix("localhost:") {
        Some(port) => format!("127.0.0.1:{port}").parse(),
        None => text.parse(),
    }
    .map_err(|_| "write an address and a port, such as 127.0.0.1:8080")
}

pub async fn listen(address: SocketAddr) -> Result<TcpListener, Error> {
    TcpListener::bind(address).await.map_err(failed(format!("listen on {address}")))
}

pub fn exports(variables: impl IntoIterator<Item = (&'static str, String)>) -> String {
    variables.into_iter().map(|(name, value)| format!("export {name}={}\n", quoted(&value))).collect()
}

pub fn failed<E: Display>(action: impl Display) -> impl FnOnce(E) -> Error {
    move |error| Error::Environment(format!("cannot {action}: {error}"))
}
