//! Real connections, opened from inside a namespace.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, UdpSocket};
use tokio::time::timeout;

use super::namespace::Namespace;
use crate::model::cloud::Protocol;

/// A connection that has no answer by then has failed.
const PATIENCE: Duration = Duration::from_millis(900);
pub const DATAGRAM_BYTES_MAX: usize = 1500;

pub enum Socket {
    Tcp(TcpSocket),
    Udp(std::net::UdpSocket),
}

impl Socket {
    /// In the current thread's namespace.
    pub fn bind(from: IpAddr, protocol: Protocol) -> io::Result<Self> {
        if protocol == Protocol::Udp {
            return std::net::UdpSocket::bind((from, 0)).map(Self::Udp);
        }
        let socket = if from.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.bind((from, 0).into()).map(|()| Self::Tcp(socket))
    }

    /// The first packet leaves at the first poll, so that those of one burst take turns at a balancer.
    pub async fn ask(self, to: SocketAddr, question: &str) -> io::Result<String> {
        let exchange = async {
            let mut answer = Vec::new();
            match self {
                Self::Tcp(socket) => {
                    let mut stream = socket.connect(to).await?;
                    stream.write_all(question.as_bytes()).await?;
                    stream.read_to_end(&mut answer).await?;
                }
                Self::Udp(socket) => {
                    socket.connect(to)?;
                    socket.send(question.as_bytes())?;
                    socket.set_nonblocking(true)?;
                    answer.reserve(DATAGRAM_BYTES_MAX);
                    UdpSocket::from_std(socket)?.recv_buf(&mut answer).await?;
                }
            }
            Ok(String::from_utf8_lossy(&answer).into_owned())
        };
        timeout(PATIENCE, exchange).await?
    }
}

/// With a server on the namespace's loopback.
pub async fn exchange(host: &Namespace, to: SocketAddr, question: &str) -> io::Result<String> {
    host.within(|| Socket::bind(to.ip(), Protocol::Tcp))?.ask(to, question).await
}
