//! A pod's listener. It answers an HTTP request or a datagram with what it saw of the connection.

use std::io;
use std::net::{IpAddr, SocketAddr};

use ppp::{HeaderResult, PartialResult, v1, v2};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::client::DATAGRAM_BYTES_MAX;
use super::namespace::Namespace;
use crate::model::cloud::Protocol;

pub const REQUEST: &str = "GET / HTTP/1.0\r\n\r\n";

#[derive(Deserialize, Serialize)]
pub struct Answer {
    pub pod: SocketAddr,
    pub peer: IpAddr,
    /// The client that a PROXY header named.
    pub client: Option<IpAddr>,
}

impl Answer {
    pub fn read(reply: &str) -> Option<Self> {
        serde_json::from_str(reply.split_once("\r\n\r\n")?.1).ok()
    }

    fn to_reply(&self) -> String {
        format!("HTTP/1.0 200 OK\r\n\r\n{}", serde_json::json!(self))
    }
}

/// It listens until the handle is dropped.
pub fn listen(
    host: &Namespace,
    pod: SocketAddr,
    protocol: Protocol,
) -> io::Result<AbortOnDropHandle<io::Result<()>>> {
    let task = match protocol {
        Protocol::Tcp => {
            let listener = host.within(|| std::net::TcpListener::bind(pod))?;
            listener.set_nonblocking(true)?;
            tokio::spawn(serve_tcp(TcpListener::from_std(listener)?, pod))
        }
        Protocol::Udp => {
            let socket = host.within(|| std::net::UdpSocket::bind(pod))?;
            socket.set_nonblocking(true)?;
            tokio::spawn(serve_udp(UdpSocket::from_std(socket)?, pod))
        }
    };
    Ok(AbortOnDropHandle::new(task))
}

async fn serve_udp(socket: UdpSocket, pod: SocketAddr) -> io::Result<()> {
    loop {
        let (_, peer) = socket.recv_from(&mut [0; DATAGRAM_BYTES_MAX]).await?;
        // A lost answer is the client's to notice.
        let _ =
            socket.send_to(Answer { pod, peer: peer.ip(), client: None }.to_reply().as_bytes(), peer).await;
    }
}

async fn serve_tcp(listener: TcpListener, pod: SocketAddr) -> io::Result<()> {
    let mut connections = JoinSet::new();
    loop {
        let (stream, peer) = listener.accept().await?;
        while connections.try_join_next().is_some() {}
        connections.spawn(answer(stream, pod, peer.ip()));
    }
}

async fn answer(mut stream: TcpStream, pod: SocketAddr, peer: IpAddr) -> io::Result<()> {
    let mut received = Vec::new();
    while stream.read_buf(&mut received).await? > 0 {
        let header = HeaderResult::parse(&received);
        if received.ends_with(b"\r\n\r\n") && header.is_complete() {
            return stream
                .write_all(Answer { pod, peer, client: client_in(&header) }.to_reply().as_bytes())
                .await;
        }
    }
    Ok(())
}

fn client_in(header: &HeaderResult) -> Option<IpAddr> {
    match header {
        HeaderResult::V1(Ok(v1::Header { addresses: v1::Addresses::Tcp4(both), .. }))
        | HeaderResult::V2(Ok(v2::Header { addresses: v2::Addresses::IPv4(both), .. })) => {
            Some(both.source_address.into())
        }
        HeaderResult::V1(Ok(v1::Header { addresses: v1::Addresses::Tcp6(both), .. }))
        | HeaderResult::V2(Ok(v2::Header { addresses: v2::Addresses::IPv6(both), .. })) => {
            Some(both.source_address.into())
        }
        _ => None,
    }
}
