//! A running `lbsim fakecloud`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::http::{Reply, exchange, exports};

/// Killed when dropped.
pub struct FakeCloud {
    /// What the `env` file exports.
    pub env: BTreeMap<String, String>,
    child: Child,
    dir: TempDir,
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
        this.env = exports(&env).collect();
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
        let headers = format!("{headers}\r\nAuthorization: Bearer {}", self.env["CLOUDSCALE_API_TOKEN"]);
        exchange(self.address(), line, &headers, body)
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
