//! A running `lbsim demo`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::http::{Reply, exchange, exports};

/// Stopped when dropped.
pub struct Demo {
    /// What the `env` file exports.
    pub env: BTreeMap<String, String>,
    said: Arc<Mutex<Vec<String>>>,
    child: Child,
    dir: TempDir,
}

/// Looks for a minute, and then panics with the last error.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Result<T, String>) -> T {
    #[expect(clippy::disallowed_methods, reason = "the demo runs in real time")]
    let began = Instant::now();
    loop {
        match look() {
            Ok(found) => return found,
            Err(error) => assert!(began.elapsed() < Duration::from_secs(60), "{error}"),
        }
        thread::sleep(Duration::from_millis(100));
    }
}

impl Demo {
    /// Returns once it is ready.
    pub fn start(args: &[&str]) -> Self {
        let dir = TempDir::new().expect("a temporary folder");
        let mut command = crate::lbsim();
        command.args(["demo", "--dir"]).arg(dir.path()).args(args).stdout(Stdio::piped());
        let (mut child, said) =
            (command.spawn().expect("lbsim starts"), Arc::<Mutex<Vec<String>>>::default());
        let (output, lines) = (BufReader::new(child.stdout.take().expect("a pipe")), said.clone());
        thread::spawn(move || {
            output.lines().map_while(Result::ok).for_each(|line| lines.lock().expect("no panic").push(line));
        });
        let mut this = Self { env: BTreeMap::new(), said, child, dir };
        this.wait_for_line("Kubeconfig");
        this.env = exports(&std::fs::read_to_string(this.dir().join("env")).expect("an env file")).collect();
        this
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// The address in the URL that a variable of `env` holds.
    pub fn address_in(&self, variable: &str) -> &str {
        self.env[variable].split('/').nth(2).expect("a URL")
    }

    /// Its standard output so far.
    pub fn said(&self) -> String {
        self.said.lock().expect("no panic").join("\n")
    }

    /// The latest line that has `text` in it.
    #[track_caller]
    pub fn wait_for_line(&self, text: &str) -> String {
        eventually(|| {
            let said = self.said();
            said.lines()
                .rfind(|line| line.contains(text))
                .map(String::from)
                .ok_or(format!("no {text:?} in {said}"))
        })
    }

    /// The socket that the terminal shows for a listener, such as `web port 80`.
    pub fn socket(&self, listener: &str) -> String {
        let line = self.wait_for_line(&format!("service {listener} answers at"));
        line.rsplit('/').next().expect("a URL").into()
    }

    pub fn connect(&self, listener: &str) -> Reply {
        let socket = self.socket(listener);
        exchange(&socket, "GET /", &format!("Host: {socket}"), "").expect("an answer")
    }

    /// Waits until six connections in a row get just these answers.
    #[track_caller]
    pub fn wait_for_answers(&self, listener: &str, nodes: &[&str]) {
        eventually(|| {
            let answers: BTreeSet<_> =
                (0..6).map(|_| self.connect(listener).text.trim().to_owned()).collect();
            if answers.iter().eq(nodes) { Ok(()) } else { Err(format!("{listener} answers {answers:?}")) }
        });
    }

    /// Sends `line` to the page's server.
    pub fn ask(&self, line: &str, body: &str) -> Reply {
        let page = self.address_in("LBSIM_DEMO_URL");
        exchange(page, line, &format!("Host: {page}"), body).expect("an answer")
    }

    /// Presses a button, which must work.
    #[track_caller]
    pub fn act(&self, action: Value) {
        let reply = self.ask("POST /api/actions", &action.to_string());
        assert_eq!(reply.status, 200, "{action}: {}", reply.text);
    }

    /// Waits until the settled checks hold, and requires that no check has broken.
    #[track_caller]
    pub fn assert_checks_hold(&self) {
        eventually(|| {
            let view = self.ask("GET /api/view?since=0", "").json;
            let mut items = view["items"].as_array().into_iter().flatten();
            let served = &items.rfind(|item| item["key"] == "check/served").ok_or("no verdict")?["value"];
            if served["state"] == "holds" { Ok(()) } else { Err(served.to_string()) }
        });
        assert!(!self.said().contains("BROKEN"), "{}", self.said());
    }

    /// As Ctrl-C does.
    pub fn interrupt(&mut self) -> ExitStatus {
        if self.child.try_wait().expect("its status").is_none() {
            kill_process(Pid::from_child(&self.child), Signal::INT).expect("the demo runs");
        }
        self.child.wait().expect("the demo ends")
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        self.interrupt();
    }
}
