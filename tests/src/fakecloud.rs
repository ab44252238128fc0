//! A running `lbsim fakecloud`, and a client that sends exactly what it is told to.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// Killed when dropped.
pub struct FakeCloud {
    /// What the `env` file exports.
    pub env: BTreeMap<String, String>,
    child: Child,
    dir: TempDir,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// `Null` unless the body is JSON.
    pub json: Value,
}

impl FakeCloud {
    /// Returns once it listens.
    pub fn start(args: &[&str]) -> Self {
        let dir = TempDir::new().expect("a temporary folder");
        let mut command = crate::lbsim();
        command
            .args(["fakecloud", "--dir"])
            .arg(dir.path())
            .args(args)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut this = Self { env: BTreeMap::new(), child: command.spawn().expect("lbsim starts"), dir };

        let mut said = String::new();
        BufReader::new(this.child.stderr.as_mut().expect("a pipe")).read_line(&mut said).expect("text");
        let env =
            std::fs::read_to_string(this.dir().join("env")).unwrap_or_else(|_| panic!("no env file: {said}"));
        let exports = env.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
        this.env =
            exports.map(|(name, value)| (name.to_owned(), value.trim_matches('\'').to_owned())).collect();
        this
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Such as `127.0.0.1:40123`.
    pub fn address(&self) -> &str {
        self.env["LBSIM_URL"].trim_start_matches("http://")
    }

    /// Sends `line`, such as `GET /v1/servers`, with the token. `None` is a connection that broke without an answer.
    pub fn send(&self, line: &str, body: &str) -> Option<Reply> {
        self.send_with(line, &format!("Host: {}", self.address()), body)
    }

    /// Like [`Self::send`], with these headers in place of `Host`.
    pub fn send_with(&self, line: &str, headers: &str, body: &str) -> Option<Reply> {
        let (token, length) = (&self.env["CLOUDSCALE_API_TOKEN"], body.len());
        let request = format!(
            "{line} HTTP/1.1\r\n{headers}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n\
             Content-Length: {length}\r\nConnection: close\r\n\r\n{body}"
        );
        let mut stream = TcpStream::connect(self.address()).expect("the fake listens");
        stream.set_read_timeout(Some(Duration::from_secs(60))).expect("a timeout");
        stream.write_all(request.as_bytes()).expect("the fake reads the request");
        let mut reply = String::new();
        stream.read_to_string(&mut reply).expect("the fake answers or closes");
        let (head, body) = reply.split_once("\r\n\r\n")?;
        let status = head.split(' ').nth(1).and_then(|status| status.parse().ok()).expect("a status line");
        Some(Reply { status, json: serde_json::from_str(body).unwrap_or_default() })
    }

    pub fn stop(mut self, signal: Signal) -> ExitStatus {
        kill_process(Pid::from_child(&self.child), signal).expect("the fake runs");
        self.child.wait().expect("the fake ends")
    }
}

impl Drop for FakeCloud {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
