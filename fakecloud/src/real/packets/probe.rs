//! A burst of connections, and which nodes they came in by.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr};

use futures::future::join_all;

use super::client::Socket;
use super::pod::{self, Answer};

/// The connections of one look, ready to be opened.
pub struct Probe {
    pub(super) to: SocketAddr,
    pub(super) sockets: Vec<(IpAddr, Socket)>,
    /// The node that each address of a link belongs to, or that a pod with it is on.
    pub(super) nodes: BTreeMap<IpAddr, String>,
}

#[derive(Default)]
pub struct Findings {
    /// How many were answered, by the node at which they entered and the pod's port.
    pub answered: BTreeMap<(String, u16), usize>,
    /// How many of those told the pod the right client in a PROXY header.
    pub proxied: usize,
    pub failures: Vec<String>,
}

impl Probe {
    pub async fn send(self) -> Findings {
        let (Self { to, sockets, nodes }, mut findings) = (self, Findings::default());
        let (sent, mut failures) = (sockets.len(), BTreeMap::<String, usize>::new());
        let exchanges =
            sockets.into_iter().map(async |(from, socket)| (from, socket.ask(to, pod::REQUEST).await));
        for (from, reply) in join_all(exchanges).await {
            let answer =
                reply.map_err(|error| describe(&error)).and_then(|reply| match Answer::read(&reply) {
                    Some(Answer { client: Some(client), .. }) if client != from => {
                        Err(format!("told the pod that the client is {client}"))
                    }
                    Some(answer) => Ok(answer),
                    None if reply.is_empty() => Err(CLOSED.into()),
                    None => Err("were answered by something that is no pod".into()),
                });
            match answer {
                Ok(Answer { pod, peer, client }) => {
                    // kube-proxy masquerades as the node, unless the policy is Local, and then the pod is on that node.
                    let node = nodes.get(&peer).or(nodes.get(&pod.ip())).cloned().unwrap_or_default();
                    *findings.answered.entry((node, pod.port())).or_default() += 1;
                    findings.proxied += usize::from(client.is_some());
                }
                Err(why) => *failures.entry(why).or_default() += 1,
            }
        }
        findings.failures = failures
            .into_iter()
            .map(|(why, count)| format!("{count} of {sent} real connections to {to} {why}"))
            .collect();
        findings
    }
}

const CLOSED: &str = "were closed without an answer";

fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::TimedOut => "got no answer".into(),
        io::ErrorKind::ConnectionRefused => "were refused".into(),
        io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe => CLOSED.into(),
        kind => format!("failed: {kind}"),
    }
}
