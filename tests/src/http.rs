//! A client that sends exactly what it is told to.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub text: String,
    /// `Null` unless the body is JSON.
    pub json: Value,
}

/// Sends `line`, such as `GET /`, with `headers`, which must include `Host`. `None` is a connection that broke
/// without an answer.
pub fn exchange(address: &str, line: &str, headers: &str, body: &str) -> Option<Reply> {
    let length = body.len();
    let request = format!(
        "{line} HTTP/1.1\r\n{headers}\r\nContent-Type: application/json\r\n\
         Content-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    );
    let mut stream = TcpStream::connect(address).expect("the server listens");
    stream.set_read_timeout(Some(Duration::from_secs(60))).expect("a timeout");
    stream.write_all(request.as_bytes()).expect("the server reads the request");
    let mut reply = String::new();
    stream.read_to_string(&mut reply).expect("the server answers or closes");
    let (head, body) = reply.split_once("\r\n\r\n")?;
    let status = head.split(' ').nth(1).and_then(|status| status.parse().ok()).expect("a status line");
    Some(Reply { status, text: body.into(), json: serde_json::from_str(body).unwrap_or_default() })
}

/// What an `env` file exports.
pub(crate) fn exports(env: &str) -> impl Iterator<Item = (String, String)> {
    let exports = env.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
    exports.map(|(name, value)| (name.to_owned(), value.trim_matches('\'').to_owned()))
}
